/** Something was refused, and nothing has changed. */
export type UsageCode =
  | "noEntity"
  | "noComponent"
  | "noClient"
  | "unknown"
  | "notFinite"
  | "outOfRange"
  | "tooLarge"
  | "wrongType"
  | "invalid"
  | "cycle"
  | "notAllowed"
  | "unsupported";

/** Why a connection ended, or could not be made. */
export type DisconnectCode =
  "timedOut" | "left" | "kicked" | "shutdown" | "refused" | "protocol" | "transport" | "internal";

/** Why a call did not run. After `timedOut` and `disconnected` it may have. */
export type DropCode =
  | "notOwner"
  | "spectating"
  | "noEntity"
  | "refused"
  | "tooFast"
  | "queueFull"
  | "leftAudience"
  | "oldLevel"
  | "timedOut"
  | "disconnected";

/** Why a request was refused. */
export type RefusalCode =
  | "declined"
  | "unanswered"
  | "noEntity"
  | "noAuthority"
  | "overruled"
  | "notAllowed"
  | "overLimit"
  | "oldLevel"
  | "disconnected";

export type ErrorCode = UsageCode | DisconnectCode | DropCode | RefusalCode;

/** Every error of this package. Its message says what happened, to what, and what to do. */
export class StatecastError extends Error {
  constructor(code: ErrorCode, message: string, details?: { reason?: string; cause?: unknown });
  readonly name: "StatecastError";
  readonly code: ErrorCode;
  /** The other end's own words, if it gave any: why it kicked the client, or refused a call or a request. */
  readonly reason: string | undefined;
}
