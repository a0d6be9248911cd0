// The package's types, with this game's schema filled in. A misspelt component, field or call is then a type error.

import type * as statecast from "statecast-web";
import type { Schema } from "./schema.js";

export type { EntityId } from "statecast-web";
export type { Schema };
export type Client = statecast.Client<Schema>;
export type World = statecast.World<Schema>;
export type Step = statecast.Step<Schema>;
export type Controls = Schema["components"]["Controls"];

/** East and south of the map's corner, in tiles. */
export type Point = [number, number];

/** What the E key would do now. */
export interface Offer {
  words: string;
  take(): void;
}

/** One file of `features`. */
export interface Feature {
  /** Runs on every frame on which the player has a pawn, which is `here`. */
  frame?(here: Point): void;
  offer?(here: Point): Offer | undefined;
}
