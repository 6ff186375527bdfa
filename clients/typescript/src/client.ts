/** The client: its settings, each call's deadline, and retries. A call is repeated only where that is harmless. */

import { Operations, type ExportRequest, type ListRequest, type ListResponse, type Memory } from "./api.js";
import { HivedError } from "./errors.js";
import { encode, send, type CallOptions, type Route } from "./transport.js";

export interface ClientOptions extends Omit<CallOptions, "signal"> {
  /** The daemon's HTTP address. By default HIVED_URL, or http://127.0.0.1:7421. */
  url?: string | undefined;
  /** By default HIVED_API_KEY. */
  apiKey?: string | undefined;
  /** Stands in for the global fetch, to add a proxy or tracing. */
  fetch?: typeof fetch | undefined;
}

const BULK = new Set([
  "RememberBatch", "Import", "ForgetMany", "AssignUser", "IngestSession", "Prune", "DeleteOrg", "Backup", "Compact",
]);
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export class Hived extends Operations {
  readonly url: string;
  readonly #headers: Record<string, string>;
  readonly #options: ClientOptions;

  constructor(options: ClientOptions = {}) {
    super();
    const env = (globalThis as { process?: { env?: Record<string, string> } }).process?.env;
    this.url = (options.url ?? (env?.HIVED_URL || "http://127.0.0.1:7421")).trim().replace(/\/+$/, "");
    if (!/^https?:\/\/[^@?#]+$/i.test(this.url) || !URL.canParse(this.url)) {
      throw new HivedError("INVALID_ARGUMENT", "url must be hived's HTTP address, such as http://127.0.0.1:7421.");
    }
    const apiKey = (options.apiKey ?? env?.HIVED_API_KEY ?? "").trim();
    // fetch would refuse it too, in an error that quotes the key.
    if (/[^!-~]/.test(apiKey)) {
      throw new HivedError("UNAUTHENTICATED", "The API key holds a character that no key has. Copy it again.");
    }
    this.#headers = { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) };
    this.#options = options;
  }

  /** Every memory that `list` would return, page after page. */
  listAll(request: ListRequest = {}, options?: CallOptions): AsyncGenerator<Memory> {
    return memories((page) => this.list(page, options), request);
  }

  /** Every memory that `export` would return, page after page. */
  exportAll(request: ExportRequest = {}, options?: CallOptions): AsyncGenerator<Memory> {
    return memories((page) => this.export(page, options), request);
  }

  protected override async call<Reply>(route: Route, request: object, options: CallOptions = {}): Promise<Reply> {
    const timeoutMs = options.timeoutMs ?? this.#options.timeoutMs ?? (BULK.has(route.name) ? 300_000 : 30_000);
    const retries = options.retries ?? this.#options.retries ?? 4;
    // Every attempt carries the same id, so the daemon does the write once.
    const needsId = route.repeat === "withRequestId" && !(request as { requestId?: string }).requestId;
    const { target, body } = encode(route, needsId ? { ...request, requestId: crypto.randomUUID() } : request);

    options.signal?.throwIfAborted();
    const deadline = performance.now() + timeoutMs;
    const ended = new AbortController();
    const timeOut = () => ended.abort(new HivedError("DEADLINE_EXCEEDED", `hived did not answer in ${timeoutMs} ms.`));
    const timer = setTimeout(timeOut, Math.min(timeoutMs, LONGEST_TIMER_MS));
    const abandon = () => ended.abort(options.signal?.reason);
    options.signal?.addEventListener("abort", abandon);
    const init = { method: route.method, headers: this.#headers, body, signal: ended.signal };
    try {
      for (let attempt = 0; ; attempt++) {
        try {
          return (await send(this.#options.fetch ?? fetch, this.url + target, init)) as Reply;
        } catch (error) {
          ended.signal.throwIfAborted();
          if (!(error instanceof HivedError) || attempt >= retries || !canRepeat(route, error)) throw error;
          // The jitter keeps a fleet that failed together from coming back together.
          const waitMs = Math.max(error.retryAfterMs ?? 0, Math.min(100 * 2 ** attempt, 2000)) * (1 + Math.random() / 3);
          if (performance.now() + waitMs >= deadline) throw error;
          await pause(waitMs, ended.signal);
        }
      }
    } finally {
      clearTimeout(timer);
      options.signal?.removeEventListener("abort", abandon);
    }
  }
}

function canRepeat(route: Route, error: HivedError): boolean {
  // A full queue did nothing, and says when to come back. A spent allowance does not.
  if (error.code === "RESOURCE_EXHAUSTED") return error.retryAfterMs !== undefined;
  return error.code === "UNAVAILABLE" && route.repeat !== "unsafe";
}

function pause(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal.addEventListener("abort", wake);
  });
}

async function* memories<Request extends ExportRequest>(
  fetchPage: (request: Request) => Promise<ListResponse>,
  request: Request,
): AsyncGenerator<Memory> {
  let { pageToken } = request;
  do {
    const page = await fetchPage({ ...request, pageSize: request.pageSize ?? 1000, pageToken });
    yield* page.memories;
    pageToken = page.nextPageToken;
  } while (pageToken);
}
