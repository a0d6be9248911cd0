import type { StatecastError } from "./errors.js";
import type { EntityId, Untyped } from "./schema.js";

/** Why an entity is no longer here. */
export type Departure =
  "despawned" | "outOfView" | "tornOff" | "moved" | "disconnected" | "refused" | "replaced" | "mispredicted";

export type RequestKind = "spawn" | "change" | "despawn" | "authority";

interface About {
  entity: EntityId;
}

interface Relinked extends About {
  old: EntityId | null;
  new: EntityId | null;
}

interface InField extends About {
  component: string;
  field: string;
}

/** What `client.on` listens for. Each event also has its name as `type`. */
export interface Events {
  /** All that the client could see when it joined, or was ready for the level, has arrived. */
  loaded: object;
  /** Load this level, and then call `client.ready()`. */
  levelChanged: { level: string };
  /** The link has failed, and the client is trying to come back. Calls and requests wait. */
  interrupted: { error: StatecastError };
  resumed: object;
  /**
   * The client is following its player to another server. Every entity has disappeared first. Calls and requests throw
   * until `connected`; listeners, handlers and prediction stay.
   */
  moving: { address: string };
  /** The server that it was moving to has admitted it. `loaded` follows, as at the first. */
  connected: object;
  /** The connection is over. Every entity has disappeared first, unless the world is kept. */
  disconnected: { error: StatecastError };
  /** The entity did not match the server's checksum, and will be sent afresh. */
  desync: About;
  resynced: object;

  /** An entity is here, with all of its visible state. */
  appeared: About;
  disappeared: About & { reason: Departure };
  parentChanged: Relinked;
  ownerChanged: Relinked;
  /** Each holder is named by its controller, and the server by `null`. */
  authorityChanged: Relinked;
  triggered: InField & { times: number };
  /** The entity that a field names has appeared. */
  resolved: InField & { target: EntityId };

  /** The moment shown has reached an interpolated entity's arrival: start drawing it. */
  shownAppeared: About;
  shownDisappeared: About & { reason: Departure };
  shownParentChanged: Relinked;
  shownTeleported: About;
  shownTriggered: InField & { times: number };

  /** The server's entity for a predicted spawn has arrived, and takes the stand-in's place. */
  spawnPaired: About & { predicted: EntityId };
  ownershipGained: About;
  ownershipLost: About;
  possessed: { pawn: EntityId | null };
  authorityGained: About;
  authorityLost: About;
  /** The server accepted a request. Accepted changes raise no event. */
  accepted: About & { kind: RequestKind };
  /** What the request had changed here is back to the server's values. */
  refused: About & { kind: RequestKind; error: StatecastError };
  /** Any call to this client, after its handler if it has one. */
  call: { name: string; entity: EntityId | null; args: Untyped };
  /** A call that this client made did not run, or may not have. */
  callDropped: { name: string; entity: EntityId | null; error: StatecastError };
}

type KeyOf<V> = V extends Map<infer K, unknown> | Set<infer K> ? K : number;
type ItemOf<V> = V extends Map<unknown, infer T> | Set<infer T> | (infer T)[] ? T : never;

/** `key` is a map's key, a set's item or a list's index. */
type ItemEvent<K, T> =
  | { type: "itemAdded"; key: K; new: T }
  | { type: "itemChanged"; key: K; old: T; new: T }
  | { type: "itemRemoved"; key: K; old: T };

type FieldEvent<V> =
  | { type: "changed"; old: V; new: V }
  | (0 extends 1 & V
      ? ItemEvent<Untyped, Untyped>
      : [ItemOf<V>] extends [never]
        ? never
        : ItemEvent<KeyOf<V>, ItemOf<V>>);

/** What `client.watch` tells of a component. A list, set or map reports its items, and `changed` only if forced. */
export type WatchEvent<C = Untyped> = About & { component: string } & (
    | { type: "added" | "removed"; field?: undefined }
    | { [F in keyof C & string]: { field: F } & FieldEvent<C[F]> }[keyof C & string]
  );
