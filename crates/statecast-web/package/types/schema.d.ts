/** Names one entity on every machine, as in `"1:52"`. It is a string, since a number cannot hold its 64 bits. */
export type EntityId = `${number}:${number}`;

// biome-ignore lint/suspicious/noExplicitAny: a game that gives no schema type reads values without casts
export type Untyped = any;

/** The shape of what `statecast schema ADDRESS --typescript` prints. */
export interface AnySchema {
  components: Record<string, Untyped>;
  calls: Record<string, Untyped>;
  prefabs: string;
}

export type ComponentName<S extends AnySchema> = keyof S["components"] & string;
export type CallName<S extends AnySchema> = keyof S["calls"] & string;

/** A field, as in `"Body.position"`. */
export type FieldName<S extends AnySchema> = {
  [C in ComponentName<S>]: `${C}.${keyof S["components"][C] & string}`;
}[ComponentName<S>];

/** Components by name, each with any of its fields. The other fields have their defaults. */
export type Bundle<S extends AnySchema> = { [C in keyof S["components"]]?: Partial<S["components"][C]> };

/** A server's schema as data, for tools that show any game. */
export interface SchemaInfo {
  components: { name: string; fields: FieldInfo[] }[];
  prefabs: string[];
  calls: {
    name: string;
    route: "server" | "owner" | "viewers" | "clients";
    args: NamedType[];
    reply: TypeInfo | null;
  }[];
}

export interface NamedType {
  name: string;
  type: TypeInfo;
}

export interface FieldInfo extends NamedType {
  default: unknown;
  audience: "everyone" | "owner" | "allButOwner" | "firstSend" | "firstSendThenOwner" | "group" | "clients" | "server";
  interpolation: "none" | "step" | "linear" | "angle" | "slerp" | "custom";
  isPosition: boolean;
}

export type TypeInfo =
  | { kind: "bool" | "angle" | "quaternion" | "text" | "bytes" | "nameHash" | "entity" | "trigger" | "dynamic" }
  | { kind: "int"; min: number | bigint; max: number | bigint }
  | { kind: "float"; precision?: number; min?: number; max?: number }
  | { kind: "array"; item: TypeInfo; length: number }
  | { kind: "option" | "list" | "set"; item: TypeInfo }
  | { kind: "map"; key: TypeInfo; item: TypeInfo }
  | { kind: "struct"; members: NamedType[] }
  | { kind: "enum"; variants: NamedType[] }
  | { kind: "custom"; codec: string };
