export type * from "./api.js";
export { Hived, type ClientOptions } from "./client.js";
export { HivedError, type ErrorCode } from "./errors.js";
export type { CallOptions } from "./transport.js";
