// Who is signed in. The daemon enforces roles; the console only leaves out what would be refused.

import { call, keepKey } from "./api.js";

export const ROLES = ["viewer", "contributor", "admin", "owner"];

/** The reply of GetStatus. */
export let caller;

/** Signs in with `key`, or without one with the key that this tab holds. */
export async function signIn(key) {
  caller = await call("GET", "status", { key });
  if (key) keepKey(key);
}

export const may = (role) =>
  role === "operator" ? Boolean(caller.key.operator) : ROLES.indexOf(caller.key.role) >= ROLES.indexOf(role);
