// Calls on the HTTP API. Addresses are relative, so the console also works under a path prefix.

const KEY = "kedface.key";

/** The key lasts as long as the tab does, and travels only in a header. */
export const storedKey = {
  get: () => sessionStorage.getItem(KEY),
  set: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

/** A problem from the service, or one of the console's own in the same shape. */
export class Problem extends Error {
  constructor({ code, detail, field, faces, request_id: requestId }) {
    super(detail);
    Object.assign(this, { code, field, faces, requestId });
  }
}

const given = (values) => Object.entries(values).filter(([, v]) => v !== undefined && v !== null);

export async function request(method, path, { json, body } = {}) {
  const headers = { "X-API-Key": storedKey.get() };
  if (json) headers["Content-Type"] = "application/json";
  let response;
  try {
    response = await fetch(path, { method, headers, body: json ? JSON.stringify(json) : body });
  } catch {
    throw new Problem({ code: "unreachable" });
  }
  if (response.ok) return response;
  if (response.headers.get("Content-Type") === "application/problem+json") {
    throw new Problem(await response.json());
  }
  const code = response.status === 413 ? "proxy_limit" : "unreachable";
  throw new Problem({ code });
}

export function form(fields) {
  const body = new FormData();
  for (const field of given(fields)) body.append(...field);
  return body;
}

const answer = async (...call) => (await request(...call)).json();

export const api = {
  get: (path, query = {}) => answer("GET", `v1/${path}?${new URLSearchParams(given(query))}`),
  post: (path, json) => answer("POST", `v1/${path}`, { json }),
  patch: (path, json) => answer("PATCH", `v1/${path}`, { json }),
  delete: (path) => request("DELETE", `v1/${path}`),
  file: async (path) => (await request("GET", `v1/${path}`)).blob(),
  send: (call, fields) => answer("POST", `v1/${call}`, { body: form(fields) }),
};
