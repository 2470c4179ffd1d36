// Who is signed in, what they may do, and which collection they work in.

import { api, storedKey } from "./api.js";

const COLLECTION = "kedface.collection";
// Each role, with those whose rights it has.
const RIGHTS = {
  monitor: [],
  report: ["report"],
  match: ["match"],
  enroll: ["match", "enroll"],
  admin: ["report", "match", "enroll", "admin"],
};

export const session = {
  get key() {
    return storedKey.get();
  },
  status: null,
  collections: [],
};

export async function refresh() {
  session.status = await api.get("status");
  const readsCollections = hasRole("match") || hasRole("report");
  session.collections = readsCollections ? (await api.get("collections")).items : [];
}

export async function signInWith(key) {
  storedKey.set(key);
  try {
    await api.get("status");
  } catch (error) {
    storedKey.forget();
    throw error;
  }
}

export function signOut() {
  storedKey.forget();
  sessionStorage.removeItem(COLLECTION);
}

const hasRole = (role) => RIGHTS[session.status.key.role].includes(role);

/** `need` is a role, "nothing", or "everything": an admin who is limited to no collections. */
export function can(need) {
  if (need === "nothing") return true;
  if (need === "everything") return hasRole("admin") && session.status.key.collections === null;
  return hasRole(need) && session.collections.length > 0;
}

/**
 * The collection with this id or, without one, the collection last used. One that has been deleted
 * gives undefined: no other stands in for it, not even a new one of the same name.
 */
export function findCollection(id = JSON.parse(sessionStorage.getItem(COLLECTION))) {
  const { collections } = session;
  if (id !== null) return collections.find((collection) => collection.id === id);
  return collections.find(({ name }) => name === "default") ?? collections[0];
}

export const chooseCollection = (id) => sessionStorage.setItem(COLLECTION, JSON.stringify(id));
