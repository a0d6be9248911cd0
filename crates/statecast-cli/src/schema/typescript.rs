//! A schema as TypeScript. The types are those of the values that `statecast-web` gives.

use statecast::{CallDef, ComponentDef, Name, Schema, Type};

/// JavaScript's numbers are exact up to here.
const SAFE: u128 = (1 << 53) - 1;

/// A longer array is not spelt out as a tuple, and nor is one of long types, which would multiply the output.
const LONGEST_TUPLE: u32 = 16;
const LONGEST_PART: usize = 80;

const EMPTY: &str = "Record<never, never>";

pub(super) fn describe(schema: &Schema) -> String {
    let components = block(schema.components().map(|(_, def)| component(def)), "  ");
    let calls = block(schema.calls().map(call), "  ");
    let prefabs = union(schema.prefabs().map(|(_, def)| quoted(&def.name)));
    let body = format!("  components: {components};\n  calls: {calls};\n  prefabs: {prefabs};\n");
    let import = "import type { EntityId } from \"statecast-web\";\n\n";
    let import = if body.contains("EntityId | null") { import } else { "" };
    format!("// Written by `statecast schema ADDRESS --typescript`.\n\n{import}export type Schema = {{\n{body}}};\n")
}

/// An object type from whole lines.
fn block(lines: impl Iterator<Item = String>, indent: &str) -> String {
    let lines: String = lines.collect();
    if lines.is_empty() { EMPTY.into() } else { format!("{{\n{lines}{indent}}}") }
}

fn component(def: &ComponentDef) -> String {
    let fields = def.fields.iter().map(|field| {
        let note = super::text::audience(field).map(|whom| format!("      /** Sent to {whom}. */\n"));
        format!("{}      {}: {};\n", note.unwrap_or_default(), key(&field.name), ty(&field.ty))
    });
    format!("    {}: {};\n", key(&def.name), block(fields, "    "))
}

fn call(def: &CallDef) -> String {
    let reply = def.reply.as_ref().map(|(reply, _)| format!("; reply: {}", ty(reply))).unwrap_or_default();
    format!("    {}: {{ args: {}{reply} }};\n", key(&def.title()), record(&def.args))
}

fn ty(of: &Type) -> String {
    match of {
        Type::Bool => "boolean".into(),
        Type::Int { min, max } if min.unsigned_abs().max(max.unsigned_abs()) > SAFE => "bigint".into(),
        Type::Int { .. } | Type::Float(_) | Type::Angle { .. } | Type::NameHash | Type::Trigger => "number".into(),
        Type::Quaternion { .. } => "[number, number, number, number]".into(),
        Type::Text => "string".into(),
        Type::Bytes | Type::Custom(_) => "Uint8Array".into(),
        Type::Entity => "EntityId | null".into(),
        Type::Option(item) => format!("{} | null", ty(item).trim_end_matches(" | null")),
        Type::Array(item, length) => match ty(item) {
            item if *length > LONGEST_TUPLE || item.len() > LONGEST_PART => list(&item),
            item => format!("[{}]", vec![item; *length as usize].join(", ")),
        },
        Type::List(item) => list(&ty(item)),
        Type::Set(item) => format!("Set<{}>", ty(item)),
        Type::Map(key, item) => format!("Map<{}, {}>", ty(key), ty(item)),
        Type::Struct(members) => record(members),
        Type::Enum(variants) if variants.iter().all(|(_, data)| is_unit(data)) => {
            union(variants.iter().map(|(name, _)| quoted(name)))
        }
        Type::Enum(variants) => union(variants.iter().map(|(name, data)| match is_unit(data) {
            true => format!("{{ type: {} }}", quoted(name)),
            false => format!("{{ type: {}; value: {} }}", quoted(name), ty(data)),
        })),
        _ => "unknown".into(),
    }
}

fn is_unit(ty: &Type) -> bool {
    matches!(ty, Type::Struct(members) if members.is_empty())
}

fn list(item: &str) -> String {
    if item.contains(" | ") { format!("({item})[]") } else { format!("{item}[]") }
}

fn record(members: &[(Name, Type)]) -> String {
    let members: Vec<String> = members.iter().map(|(name, member)| format!("{}: {}", key(name), ty(member))).collect();
    if members.is_empty() { EMPTY.into() } else { format!("{{ {} }}", members.join("; ")) }
}

fn union(choices: impl Iterator<Item = String>) -> String {
    let choices: Vec<String> = choices.collect();
    if choices.is_empty() { "never".into() } else { choices.join(" | ") }
}

/// The names are the server's, so any that is not plainly an identifier becomes a string.
fn key(name: &str) -> String {
    let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    if is_plain && !name.starts_with(|first: char| first.is_ascii_digit()) { name.into() } else { quoted(name) }
}

fn quoted(name: &str) -> String {
    serde_json::Value::from(name).to_string()
}
