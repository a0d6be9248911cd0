import type { Events, WatchEvent } from "./events.js";
import type { Prediction } from "./prediction.js";
import type { AnySchema, CallName, ComponentName, EntityId, SchemaInfo, Untyped } from "./schema.js";
import type { Shown, World } from "./world.js";

export type Transport = "webtransport" | "websocket";

/** What a client adds to its link in each direction, to try a game on a poor one. */
export interface Conditions {
  /** In milliseconds, so the round trip grows by twice this. */
  delay: number;
  /** Up to this many milliseconds more, at random. */
  jitter: number;
  /** The share of datagrams that is lost, from 0 to 1. */
  loss: number;
}

/** Bytes are without the transport's headers. */
export interface Stats {
  /** In milliseconds. It is measured on calls, and on a ping every five seconds. */
  roundTrip: number;
  /** The share of the server's recent packets that did not arrive in time, from 0 to 1. */
  loss: number;
  bytesSent: number;
  bytesReceived: number;
  datagramsSent: number;
  datagramsReceived: number;
  callsDropped: number;
  rollbacks: number;
  replayedSteps: number;
}

/** A promise of the reply, for a call that has one. */
export type CallResult<Call> = 0 extends 1 & Call ? Untyped : Call extends { reply: infer R } ? Promise<R> : undefined;

/** What a call's handler returns. */
export type HandlerResult<Call> = Call extends { reply: infer R } ? R | Promise<R> : unknown;

/** A connection to a server, and the world that it sends. `on`, `watch` and `handle` return a function that stops them. */
export interface Client<S extends AnySchema = AnySchema> {
  readonly world: World<S>;
  readonly shown: Shown<S>;
  /** This client's number on the server. Like the controller and the tick rate, it may change after `moving`. */
  readonly id: number;
  /** The entity that the server made for this client. */
  readonly controller: EntityId;
  /** The entity that this client possesses, once it is here. */
  readonly pawn: EntityId | null;
  /** How many of the server's ticks make a second. */
  readonly tickRate: number;
  readonly state: "connected" | "resuming" | "moving" | "disconnected";
  /** It may change when the client resumes or moves. */
  readonly transport: Transport;
  /** The join address, with the server's newest certificate hashes. */
  readonly address: string;
  /** How much of what the client could see when it joined has arrived, from 0 to 1. */
  readonly progress: number;
  readonly level: string | null;
  /** A copy of the server's schema as it is now. */
  readonly schema: SchemaInfo;
  readonly stats: Stats;
  get conditions(): Readonly<Conditions>;
  /** Replaces them all: what is left out is zero. */
  set conditions(conditions: Partial<Conditions>);

  /**
   * Tells listeners what has happened, runs the steps that are due, moves `shown` on, and sends. Call it once a frame,
   * before drawing. While nothing calls it, as in a hidden tab, the client does all but the steps by itself.
   */
  update(): void;
  /** Resolves once the `loaded` event has come, and rejects if the connection ends first. */
  loaded(): Promise<void>;
  /** Tells the server that the game has loaded the level. */
  ready(): void;
  /** Asks for all that this client may see afresh. */
  resync(): void;
  /** Ends the connection, and tells the server these words. */
  disconnect(why?: string): void;

  on<T extends keyof Events>(type: T, listener: (event: Events[T] & { type: T }) => void): () => void;
  /** Listens for a component's changes. An entity that appears raises none for its first values. */
  watch<C extends ComponentName<S>>(
    component: C,
    listener: (event: WatchEvent<S["components"][C]>) => void,
  ): () => void;

  /**
   * Makes a call on the controller. A call in a namespace is `"namespace.name"`, and an argument that is left out is
   * zero. If the call is dropped, `callDropped` is raised, and the promise of its reply rejects.
   */
  call<N extends CallName<S>>(name: N, args?: Partial<S["calls"][N]["args"]>): CallResult<S["calls"][N]>;
  /** Makes a call on an entity that this client owns, or sees if the call is open. */
  callOn<N extends CallName<S>>(
    entity: EntityId,
    name: N,
    args?: Partial<S["calls"][N]["args"]>,
  ): CallResult<S["calls"][N]>;
  /** Runs a call from the server. What the handler returns is the reply. A call has one handler at a time. */
  handle<N extends CallName<S>>(
    name: N,
    handler: (args: S["calls"][N]["args"], call: { entity: EntityId | null }) => HandlerResult<S["calls"][N]>,
  ): () => void;

  owns(entity: EntityId | null): boolean;
  owned(): EntityId[];
  /** Whether this client writes the entity, controls it, or follows the server. */
  role(entity: EntityId | null): "authority" | "autonomous" | "simulated" | null;
  hasAuthority(entity: EntityId | null): boolean;
  /** Asks the server to replicate an entity that this client spawned. If it refuses, the entity disappears. */
  replicate(entity: EntityId): Promise<void>;
  requestAuthority(entity: EntityId): Promise<void>;
  requestDespawn(entity: EntityId): Promise<void>;
  /** Gives authority back, after the writes made so far. */
  releaseAuthority(entity: EntityId): void;

  /** From now on `update` sends an input for each tick, and runs the step ahead of the server, or of the next. */
  startPrediction<I extends ComponentName<S>>(prediction: Prediction<S, I>): void;
  /** Makes an exception to the prediction's scope, or with `null` ends it. */
  predict(entity: EntityId, isPredicted: boolean | null): void;
  isPredicted(entity: EntityId | null): boolean;
  /** Says that this tick's input is aimed at an entity, so that the server rewinds it exactly as it was drawn. */
  aimAt(entity: EntityId): void;
  /** Makes the next `update` replay from a tick. */
  rollBack(tick: number): void;
  /** The earliest tick that a rollback may yet go back to. Older copies of the game's own state can go. */
  readonly oldestRollback: number | null;
}
