// Calls on the HTTP API. Addresses are relative, so the console also works under a path prefix.

import { write } from "./writes.js";

const KEY = "kedface.key";
const PATIENCE_MS = 120_000;
// After these a change may have been stored, although its answer never came.
const UNCERTAIN = ["unreachable", "replica_failed", "database_unavailable"];

/** The key lasts as long as the tab does, and travels only in a header. */
export const storedKey = {
  get: () => sessionStorage.getItem(KEY),
  set: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

/** A problem from the service, or one of the console's own in the same shape. */
export class Problem extends Error {
  constructor(members) {
    super(members.detail);
    Object.assign(this, members);
  }
}

/** For `catch`: gives null for a problem with one of these codes, and passes any other on. */
export const ignoring =
  (...codes) =>
  (error) =>
    codes.includes(error.code) ? null : Promise.reject(error);

/** Pairs of name and value. An array gives a pair for each item, and null gives none. */
const pairs = (values) =>
  Object.entries(values).flatMap(([name, value]) => [value ?? []].flat().map((v) => [name, v]));

const route = (path, query = {}) => `v1/${path}?${new URLSearchParams(pairs(query))}`;

/** Gives the response's `headers`, and its `body` as a blob. */
export async function request(method, path, { json, fields } = {}) {
  const headers = { "X-API-Key": storedKey.get() };
  let sent;
  if (json) {
    headers["Content-Type"] = "application/json";
    sent = JSON.stringify(json);
  } else if (fields) {
    sent = new FormData();
    for (const field of pairs(fields)) sent.append(...field);
  }
  let response, body;
  try {
    const signal = AbortSignal.timeout(PATIENCE_MS);
    response = await fetch(path, { method, headers, body: sent, signal });
    body = await response.blob();
  } catch {
    throw new Problem({ code: "unreachable" });
  }
  if (response.ok) return { headers: response.headers, body };
  if (body.type === "application/problem+json") throw new Problem(JSON.parse(await body.text()));
  throw new Problem({ code: response.status === 413 ? "proxy_limit" : "unreachable" });
}

async function answer(...call) {
  const { body } = await request(...call);
  return body.size ? JSON.parse(await body.text()) : null;
}

const change = (...call) =>
  write(() => answer(...call)).catch((error) => {
    throw UNCERTAIN.includes(error.code) ? new Problem({ code: "unconfirmed" }) : error;
  });

export const api = {
  get: (path, query) => answer("GET", route(path, query)),
  file: async (path) => (await request("GET", route(path))).body,
  /** A call that takes a photo and stores nothing. */
  examine: (call, fields) => answer("POST", route(call), { fields }),

  enroll: (fields) => change("POST", route("enroll"), { fields }),
  post: (path, json) => change("POST", route(path), { json }),
  patch: (path, json, query) => change("PATCH", route(path, query), { json }),
  delete: (path, query) => change("DELETE", route(path, query)),
};
