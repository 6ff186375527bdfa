// The REST API and the key. The key lives in this tab's session storage and travels only in the authorization header.
// Paths are relative, so the console also works behind a proxy that serves it under a prefix.

import { Refusal } from "./refusal.js";
import { whileWaiting } from "./ui/toast.js";

const STORED_KEY = "hived.key";
// Only reads are given up on. A write may yet be done, so its outcome is awaited however long it takes.
const READ_TIMEOUT_MS = 20_000;
const NO_ANSWER = "The daemon did not answer. Check that it is running, then try again.";
const OUTCOME_UNKNOWN = "The daemon did not answer, so this may or may not have been done. Look before you try again.";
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

/** A response's status and whole text. Give `timeoutMs` only for a request that changes nothing. */
export async function reach(url, { timeoutMs, ...options }) {
  try {
    const signal = timeoutMs && AbortSignal.timeout(timeoutMs);
    const response = await fetch(url, { cache: "no-store", signal, ...options });
    return { ok: response.ok, status: response.status, text: await response.text() };
  } catch {
    throw new Error(timeoutMs ? NO_ANSWER : OUTCOME_UNKNOWN);
  }
}

/** One call, with `key` or the one that this tab holds. A refusal of the latter signs out. */
export async function call(method, route, { body, key, reads = method === "GET" } = {}) {
  const sent = key ?? sessionStorage.getItem(STORED_KEY);
  const { ok, status, text } = await whileWaiting(
    reach(`v1/${route}`, {
      method,
      headers: { authorization: `Bearer ${sent}`, "content-type": "application/json" },
      body: body && JSON.stringify(body),
      timeoutMs: reads ? READ_TIMEOUT_MS : undefined,
    }),
  );
  const reply = parse(text);
  if (ok && reply) return reply;
  if (status === 401 && hasKey() && sent === sessionStorage.getItem(STORED_KEY))
    signOut("That key no longer works. Sign in with another.");
  throw Refusal.fromDaemon(status, reply?.error?.message ?? `Expected the daemon's reply, but got HTTP ${status}.`);
}

/** Null for what is not JSON: a proxy in front of the daemon may answer with a page of its own. */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

/** The fields that hold something: the API gives an absent field its default. */
export const present = (fields) =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null && value.length !== 0));

export function get(route, { metadata = {}, ...query } = {}) {
  const pairs = Object.entries(metadata).map(([label, value]) => [`metadata[${label}]`, value]);
  return call("GET", `${route}?${new URLSearchParams([...Object.entries(present(query)), ...pairs])}`);
}
export const post = (route, body = {}) => call("POST", route, { body });
/** A POST that changes nothing: a recall, or a dry run. */
export const ask = (route, body) => call("POST", route, { body, reads: true });
export const patch = (route, body) => call("PATCH", route, { body });
export const remove = (route, query) => call("DELETE", query ? `${route}?${new URLSearchParams(query)}` : route);
