// The REST API and the key. The key lives in this tab's session storage and travels only in the authorization header.
// Paths are relative, so the console also works behind a proxy that serves it under a prefix.

const STORED_KEY = "hived.key";
let signedOut = () => {};

export const hasKey = () => sessionStorage.getItem(STORED_KEY) !== null;

export function keepKey(key) {
  sessionStorage.setItem(STORED_KEY, key);
}

export function onSignOut(listener) {
  signedOut = listener;
}

export function signOut(reason) {
  sessionStorage.removeItem(STORED_KEY);
  signedOut(reason);
}

/** A template tag that keeps each value within one path segment. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export async function reach(url, options) {
  try {
    return await fetch(url, { cache: "no-store", ...options });
  } catch {
    throw new Error("The daemon did not answer. Check that it is running, then try again.");
  }
}

/** One call, with `key` or the one that this tab holds. A refusal of the latter signs out. */
export async function call(method, route, { body, key } = {}) {
  const sent = key ?? sessionStorage.getItem(STORED_KEY);
  const response = await reach(`v1/${route}`, {
    method,
    headers: {
      authorization: `Bearer ${sent}`,
      "content-type": "application/json",
    },
    body: body && JSON.stringify(body),
  });
  // A proxy in front of the daemon may answer with a page of its own.
  const reply = await response.json().catch(() => null);
  if (response.ok && reply) return reply;
  const message = reply?.error?.message ?? `Expected the daemon's reply, but got HTTP ${response.status}.`;
  if (response.status === 401 && hasKey() && sent === sessionStorage.getItem(STORED_KEY))
    signOut("That key no longer works. Sign in with another.");
  throw new Error(message);
}

/** The fields that hold something: the API gives an absent field its default. */
export const present = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null && value.length !== 0));

export const get = (route, query = {}) => call("GET", `${route}?${new URLSearchParams(present(query))}`);
export const post = (route, body = {}) => call("POST", route, { body });
export const patch = (route, body) => call("PATCH", route, { body });
export const remove = (route) => call("DELETE", route);
