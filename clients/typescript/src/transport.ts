/** One attempt at a call: a request becomes HTTP, and the reply a value or a HivedError. */

import { HivedError, type ErrorCode } from "./errors.js";

export interface Route {
  name: string;
  method: "GET" | "POST" | "PATCH" | "DELETE";
  /** A name in braces is a field of the request. */
  path: string;
  /** Whether doing it twice is harmless. */
  repeat: "safe" | "withRequestId" | "unsafe";
}

export interface CallOptions {
  /** The time for a call with its retries. By default 30 seconds, and 5 minutes for bulk work. */
  timeoutMs?: number | undefined;
  /** How many more attempts a call may get, where repeating it is harmless. Default 4. */
  retries?: number | undefined;
  /** Abandons the call, which then rejects with the signal's reason. */
  signal?: AbortSignal | undefined;
}

export function encode(route: Route, request: object): { target: string; body: string | null } {
  const fields: Record<string, unknown> = { ...request };
  const path = route.path.replace(/{(\w+)}/g, (_, name: string) => {
    const value = fields[name];
    // As part of a URL, these would name some other route.
    if (typeof value !== "string" || /^\.{0,2}$|\/|\p{Surrogate}/u.test(value)) {
      throw new HivedError("INVALID_ARGUMENT", `${name} is missing or malformed. Give it as hived returned it.`);
    }
    delete fields[name];
    return encodeURIComponent(value);
  });
  if (route.method === "POST" || route.method === "PATCH") {
    return { target: path, body: JSON.stringify(fields, refuseLostValues) };
  }
  const query = new URLSearchParams();
  for (const [name, values] of Object.entries(JSON.parse(JSON.stringify(fields, refuseLostValues)))) {
    if (values && typeof values === "object" && !Array.isArray(values)) {
      for (const [label, value] of Object.entries(values)) query.append(`${name}[${label}]`, String(value));
    } else {
      for (const value of [values ?? []].flat()) query.append(name, String(value));
    }
  }
  return { target: `${path}?${query}`.replace(/\?$/, ""), body: null };
}

/** JSON makes null of NaN and of an invalid Date. hived reads null as "no filter", which would widen a forget. */
function refuseLostValues(this: Record<string, unknown>, name: string, value: unknown): unknown {
  if ((typeof value === "number" && !Number.isFinite(value)) || (value === null && this[name] instanceof Date)) {
    throw new HivedError("INVALID_ARGUMENT", `${name} is ${String(this[name])}.`);
  }
  return value;
}

export async function send(fetcher: typeof fetch, url: string, init: RequestInit): Promise<unknown> {
  let response: Response, text: string;
  try {
    // A redirect is not followed: it would carry the request, and perhaps the key, somewhere else.
    response = await fetcher(url, { ...init, redirect: "manual" });
    text = await response.text();
  } catch (cause) {
    const advice = "Check that it is running, and that this is its HTTP port.";
    throw new HivedError("UNAVAILABLE", `Cannot reach hived at ${new URL(url).origin}. ${advice}`, { cause });
  }
  const reply = parse(text);
  if (response.ok && reply) return reply;

  const { status } = response;
  const waitS = Number(response.headers.get("retry-after") ?? NaN);
  const details = { status, retryAfterMs: Number.isNaN(waitS) ? undefined : waitS * 1000 };
  if (reply?.error?.code) throw new HivedError(reply.error.code, reply.error.message, details);
  const code = status >= 502 && status <= 504 ? "UNAVAILABLE" : status === 429 ? "RESOURCE_EXHAUSTED" : "UNKNOWN";
  throw new HivedError(code, `${new URL(url).origin} sent an HTTP ${status} that is not hived's.`, details);
}

function parse(text: string): { error?: { code: ErrorCode; message: string } } | undefined {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
