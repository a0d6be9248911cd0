// Written by `statecast schema ADDRESS --typescript`.

import type { EntityId } from "statecast-web";

export type Schema = {
  components: {
    Controls: {
      direction: [number, number];
      aim: number;
      fire: boolean;
    };
    "statecast.Predicted": {
      /** Sent to the owner. */
      step: bigint;
    };
    Map: {
      rows: string[];
    };
    Signpost: {
      land: "Island" | "Cave";
    };
    Body: {
      position: [number, number];
      facing: number;
    };
    Player: {
      name: string;
      hue: number;
      score: number;
      is_away: boolean;
    };
    Gun: {
      /** Sent to the owner. */
      cooldown: number;
    };
    Voice: {
      /** Sent to the server. */
      lines: number;
    };
    Traveller: {
      /** Sent to the server. */
      stage: "Outside" | "Leaving" | "Barred";
    };
    Door: {
      is_open: boolean;
      /** Sent to the server. */
      shuts_in: number;
    };
    Cart: {
      /** Sent to the owner. */
      velocity: [number, number];
      driver: EntityId | null;
    };
    Home: {
      /** Sent to the server. */
      position: [number, number];
      /** Sent to the server. */
      idle: number;
    };
    Bag: {
      stones: ("Ruby" | "Emerald" | "Sapphire" | "Topaz")[];
    };
    Gem: {
      stone: "Ruby" | "Emerald" | "Sapphire" | "Topaz";
    };
    Marker: {
      hue: number;
    };
    Ball: {
      goals: number;
    };
    Target: {
      /** Sent to the server. */
      anchor: [number, number];
    };
    Day: {
      minute: number;
    };
    "statecast.Published": {
      /** Sent to the server. */
      secret: boolean;
    };
    "statecast.Persist": {
      /** Sent to the server. */
      secret: boolean;
    };
  };
  calls: {
    Rename: { args: { name: string } };
    Open: { args: { door: EntityId | null } };
    Board: { args: { cart: EntityId | null } };
    Alight: { args: Record<never, never> };
    Shot: { args: { end: [number, number]; target: EntityId | null } };
    Say: { args: { text: string } };
    Said: { args: { speaker: EntityId | null; name: string; hue: number; text: string } };
    Barred: { args: { why: string } };
  };
  prefabs: "map" | "player" | "door" | "cart" | "bag" | "gem" | "marker" | "ball" | "target" | "day";
};
