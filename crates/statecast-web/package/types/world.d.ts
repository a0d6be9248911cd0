import type { AnySchema, Bundle, ComponentName, EntityId, FieldName } from "./schema.js";

export interface Transform {
  translation: [number, number, number];
  rotation: [number, number, number, number];
  scale: [number, number, number];
}

/** Reads give copies. One of an entity that is not here, or of `null`, finds nothing and does not throw. */
export interface Entities<S extends AnySchema = AnySchema> {
  entities(): EntityId[];
  contains(entity: EntityId | null): boolean;
  has(entity: EntityId | null, component: ComponentName<S>): boolean;
  get<C extends ComponentName<S>>(entity: EntityId | null, component: C): S["components"][C] | undefined;
  /**
   * Each entity that has all these components, and then each of them.
   *
   * @example for (const [entity, body, name] of world.query("Body", "Name")) draw(body.position, name.text);
   */
  query<const C extends ComponentName<S>[]>(
    ...components: C
  ): [EntityId, ...{ [I in keyof C]: S["components"][C[I]] }][];
  parent(entity: EntityId | null): EntityId | null;
  /** Where an entity with a `statecast.Transform` is in the world: its own, within those of its ancestors. */
  globalTransform(entity: EntityId | null): Transform | undefined;
}

/** What to draw: others a little in the past and interpolated, and predicted entities smoothed. */
export interface Shown<S extends AnySchema = AnySchema> extends Entities<S> {
  /** The server's tick that is shown, with a fraction. It never goes back. */
  readonly moment: number | null;
  /** How many milliseconds after their mean arrival ticks are shown. It adapts to jitter and loss. */
  readonly delay: number;
  /** Whether a moving entity has run out of samples, so that what is shown of it is a guess. */
  isStarved(entity: EntityId | null): boolean;
}

/** The newest state. The client may write to what it made, has authority over or, in a step, predicts. */
export interface World<S extends AnySchema = AnySchema> extends Entities<S> {
  components(entity: EntityId | null): ComponentName<S>[];
  prefab(entity: EntityId | null): S["prefabs"] | null;
  children(entity: EntityId | null): EntityId[];
  /** The next link in the entity's chain of owners, which may not be here. */
  owner(entity: EntityId | null): EntityId | null;
  /** The controller of the client that has authority over the entity, or `null` for the server. */
  authority(entity: EntityId | null): EntityId | null;
  /** The newest tick at which the entity is known to have had the server's values that are here. */
  confirmedTick(entity: EntityId | null): number | null;
  /** A component as the server sent it, beneath a prediction and this client's own writes. */
  replicated<C extends ComponentName<S>>(entity: EntityId | null, component: C): S["components"][C] | undefined;

  /** Makes an entity, which is this client's alone until it asks to `replicate` it. */
  spawn(components?: Bundle<S>, prefab?: S["prefabs"]): EntityId;
  despawn(entity: EntityId): void;
  /** Sets the fields that are given, of a component that the entity has. If one is refused, none is set. */
  set<C extends ComponentName<S>>(entity: EntityId, component: C, fields: Partial<S["components"][C]>): void;
  /** Like `set`, and adds the component if the entity lacks it. */
  insert<C extends ComponentName<S>>(entity: EntityId, component: C, fields?: Partial<S["components"][C]>): void;
  remove(entity: EntityId, component: ComponentName<S>): void;
  /** Fires a trigger, or makes another field count as changed. */
  force(entity: EntityId, field: FieldName<S>): void;
  /** Says that what was just written is a jump, so that others do not show it gliding there. */
  teleport(entity: EntityId): void;
}
