/** The name of a gRPC status, which is the same through every interface. */
export type ErrorCode =
  | "INVALID_ARGUMENT"
  | "UNAUTHENTICATED"
  | "PERMISSION_DENIED"
  | "NOT_FOUND"
  | "FAILED_PRECONDITION"
  | "RESOURCE_EXHAUSTED"
  | "UNAVAILABLE"
  | "DEADLINE_EXCEEDED"
  | "UNIMPLEMENTED"
  | "INTERNAL"
  | "UNKNOWN";

/** A failed call. After UNAVAILABLE or DEADLINE_EXCEEDED, a write may or may not have happened. */
export class HivedError extends Error {
  override readonly name = "HivedError";
  /** The HTTP status, if there was a reply. */
  readonly status: number | undefined;
  /** The wait that the daemon asked for, if it did. */
  readonly retryAfterMs: number | undefined;

  constructor(
    readonly code: ErrorCode,
    message: string,
    details: { status?: number; retryAfterMs?: number | undefined; cause?: unknown } = {},
  ) {
    super(message, "cause" in details ? { cause: details.cause } : undefined);
    this.status = details.status;
    this.retryAfterMs = details.retryAfterMs;
  }
}
