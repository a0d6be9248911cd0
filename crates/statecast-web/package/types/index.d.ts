import type { Client, Conditions, Transport } from "./client.js";
import type { AnySchema } from "./schema.js";

export type * from "./client.js";
export * from "./errors.js";
export type * from "./events.js";
export type * from "./prediction.js";
export type * from "./schema.js";
export type * from "./world.js";

/**
 * Joins a server. It resolves once the schema is here, and listeners that are added before the next `await` miss no
 * event. It rejects with a `StatecastError` that says why not.
 *
 * @param address A join address, as the server prints it: `host:port/room#hashes`.
 * @typeParam S What `statecast schema ADDRESS --typescript` prints. Without it, names and values are not checked.
 */
export function connect<S extends AnySchema = AnySchema>(address: string, options?: Options): Promise<Client<S>>;

/** Times are in milliseconds. */
export interface Options {
  login?: Login;
  /** The default, `"auto"`, tries WebTransport and then WebSocket. */
  transport?: Transport | "auto";
  /**
   * Where the WebSocket is, if not at the address's host and port: behind a proxy, say. A URL is for the first server
   * only. A function is given each join address, also those that the client is sent on to.
   */
  websocketUrl?: string | URL | ((address: string) => string | URL | undefined);
  /** How long WebTransport may be silent before WebSocket is tried beside it. The default is 1,500. */
  fallbackAfter?: number;
  /** How long the server may be silent. The default is 10,000. */
  timeout?: number;
  /** Delay and loss to add from the start. */
  conditions?: Partial<Conditions>;
  /** How long a correction to a predicted entity takes to fade. The default is 200. */
  correctionTime?: number;
  interpolation?: {
    /** The bounds within which the delay adapts to the link. The defaults are 0 and 500. */
    minDelay?: number;
    maxDelay?: number;
    /** How long a moving entity goes on when its samples run out. The default is 100. */
    extrapolation?: number;
  };
  /** How many times a second writes under authority are sent. The default is the server's tick rate. */
  sendRate?: number;
  /** Whether the entities stay, as the client's own, when the connection ends. */
  keepWorld?: boolean;
  /** Roughly how many bytes the server may make this client keep. The default is 256 MiB, and the most 1 GiB. */
  memoryLimit?: number;
  /** Gives up joining. It does nothing once the client has joined. */
  signal?: AbortSignal;
  /** Where `statecast.wasm` is, if it is not beside the package's `src` folder. */
  wasm?: string | URL | WebAssembly.Module;
}

/** What the server's `Doorkeeper` is shown. */
export interface Login {
  /** A join token from the game's backend. */
  token?: string;
  password?: string;
  /**
   * Makes a secret for this server and keeps it, so that the player is the same user after a reload: in one tab, or in
   * all of this browser's. Without storage, as in Node, it lasts as long as the program.
   */
  remember?: "tab" | "browser";
  /** A secret that the game keeps itself: 32 random bytes in base64url. Show it to one server only. */
  secret?: string;
}
