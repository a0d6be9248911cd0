import type { AnySchema, Bundle, ComponentName, EntityId, FieldName } from "./schema.js";
import type { World } from "./world.js";

export interface Prediction<S extends AnySchema = AnySchema, I extends ComponentName<S> = ComponentName<S>> {
  /** The component that the server added as an input. */
  input: I;
  /** Reads the player's controls, once for each new tick. Fields that it leaves out have their defaults. */
  sample(): Partial<S["components"][I]>;
  /**
   * Does what the server's step does, from the world and the input alone: it runs again after a correction. The input
   * is rounded as the server will get it. Without a step, inputs are sent and nothing is predicted.
   */
  step?(world: World<S>, step: Step<S>, input: S["components"][I]): void;
  /** The predicted entities are as tick `to` left them, and replays follow. Put any state of the game's own back too. */
  rollback?(rollback: Rollback): void;
  /** What is predicted: all that the client owns (the default), its pawn, or only what `predict` names. */
  scope?: "owned" | "pawn" | "chosen";
  /** Components that the step does not write. They follow the server, and never cause a rollback. */
  follow?: ComponentName<S>[];
  /** How far the server's value of a field may differ with no rollback. */
  tolerances?: { [F in FieldName<S>]?: number };
  /** A correction to a field that is larger than this shows at once. */
  snapDistances?: { [F in FieldName<S>]?: number };
}

/** One tick of the game. It is good only until the step function returns. */
export interface Step<S extends AnySchema = AnySchema> {
  readonly tick: number;
  /** How long a tick is. */
  readonly seconds: number;
  readonly controller: EntityId;
  /** The pawn, if it is predicted. */
  readonly pawn: EntityId | null;
  /** The tick's input is settled: the client has run it before, or is catching up. */
  readonly isReplay: boolean;
  /** The input stands in for one that the client never made. */
  readonly isMissing: boolean;
  /** Whether the entity is predicted, and so the step's to write to. */
  mayWrite(entity: EntityId | null): boolean;
  /** Whether to play an effect: false if an earlier run of this tick did. A whole number tells effects apart. */
  once(key: number): boolean;
  /** Spawns a stand-in for the entity that the server's step spawns with the same key, from 0 to 65,535. */
  spawn(key: number, components?: Bundle<S>, prefab?: S["prefabs"]): EntityId;
}

export type Rollback = { to: number } & (
  | { cause: "mismatch"; entity: EntityId; component: string; field: string }
  | { cause: "began"; entity: EntityId }
  | { cause: "reset" | "asked" }
);
