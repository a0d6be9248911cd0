//! Components, prefabs and calls, from tables. A client has its server's, so there these only check their tables.

use std::cell::Cell;
use std::time::Duration;

use mlua::{FromLua, Table, Value as LuaValue};
use statecast::limits::MAX_NESTING;
use statecast::{
    Audience, CallDef, ComponentDef, FieldDef, Float, Interpolation, Name, NameHash, PrefabDef, Route, Type,
};

use super::args::{Args, choose};
use super::entities::records;
use super::{Answer, Native, done};
use crate::host::{Fault, Host};
use crate::values::{from_lua, sort};

/// In one type, counting those inside it.
const MOST_TYPES: usize = 1 << 16;

pub(super) const ALL: &[(&str, Native)] = &[
    ("add_component", add_component),
    ("add_prefab", add_prefab),
    ("add_call", add_call),
    ("has_call", |host, args| Ok(host.call(&args.text()?).is_ok().into())),
    ("hash", |_, args| Ok(NameHash::of(&args.text()?).get().into())),
    ("field", |host, args| {
        let field = args.field(host)?;
        let known = host.fields.iter().position(|known| *known == field);
        host.fields.extend(known.is_none().then_some(field));
        Ok((known.unwrap_or(host.fields.len() - 1) as u64).into())
    }),
];

pub(super) const AUDIENCES: [Audience; 6] = [
    Audience::Everyone,
    Audience::Owner,
    Audience::AllButOwner,
    Audience::FirstSend,
    Audience::FirstSendThenOwner,
    Audience::Server,
];

fn add_component(host: &mut Host, args: &mut Args) -> Answer {
    let mut def = ComponentDef::new(args.text()?);
    for (name, spec) in members(args.optional(Args::table)?)? {
        def.fields.push(field(name.clone(), &spec).map_err(|fault| format!("{}.{name}: {}", def.name, fault.0))?);
    }
    Ok(done(host.server().ok().map(|server| server.world_mut().add_component(def)).transpose()?))
}

fn add_prefab(host: &mut Host, args: &mut Args) -> Answer {
    let (mut def, components) = (PrefabDef::new(args.text()?), args.optional(Args::table)?);
    if host.server().is_ok() {
        for (_, name, values) in records(host, components)? {
            def = def.with_values(name, values);
        }
        host.world().add_prefab(def)?;
    }
    Ok(done(()))
}

fn add_call(host: &mut Host, args: &mut Args) -> Answer {
    let (title, spec) = (args.text()?, args.table()?);
    check_keys(&spec, &["to", "args", "reply", "timeout", "channel", "unreliable", "open"])?;
    let to = option::<String>(&spec, "to")?.ok_or("say where it runs, as in { to = \"server\" }")?;
    let (namespace, name) = title.split_once('.').unwrap_or(("", &title));
    let mut def =
        CallDef::new(namespace, name, choose(&to, [Route::Server, Route::Owner, Route::Viewers, Route::Clients])?);
    for (name, spec) in members(option(&spec, "args")?)? {
        def = def.arg(name, type_of(&spec)?);
    }
    if let Some(reply) = option::<LuaValue>(&spec, "reply")? {
        let timeout = Duration::try_from_secs_f64(option(&spec, "timeout")?.unwrap_or(10.0))?;
        def = def.reply(type_of(&reply)?, timeout);
    }
    def.channel = Some(option(&spec, "channel")?.unwrap_or(0));
    def.channel.take_if(|_| spec.raw_get("unreliable").unwrap_or(false));
    def.is_open = spec.raw_get("open")?;
    Ok(done(host.server().ok().map(|server| server.world_mut().add_call(def)).transpose()?))
}

/// In the order of their names, so that the same table always gives the same definition.
pub(super) fn members(table: Option<Table>) -> Result<Vec<(Name, LuaValue)>, Fault> {
    let member = |pair: mlua::Result<(LuaValue, LuaValue)>| match pair? {
        (LuaValue::String(name), value) => Ok((Name::from(name.to_string_lossy()), value)),
        (key, _) => Err(Fault(format!("expected names as keys, found {}", sort(&key)))),
    };
    let mut members = table.iter().flat_map(Table::pairs).map(member).collect::<Result<Vec<_>, _>>()?;
    members.sort_by(|a, b| a.0.as_str().cmp(&b.0));
    Ok(members)
}

fn check_keys(spec: &Table, known: &[&str]) -> Result<(), Fault> {
    match members(Some(spec.clone()))?.iter().find(|(name, _)| !known.contains(&name.as_str())) {
        Some((name, _)) => Err(format!("there is no option {name:?}; choose from {}", known.join(", ")).into()),
        None => Ok(()),
    }
}

fn option<T: FromLua>(spec: &Table, name: &str) -> Result<Option<T>, Fault> {
    spec.raw_get(name).map_err(|error| format!("`{name}`: {error}").into())
}

fn field(name: Name, spec: &LuaValue) -> Result<FieldDef, Fault> {
    let Some(spec) = spec.as_table().filter(|spec| spec.raw_len() == 0) else {
        return Ok(FieldDef::new(name, type_of(spec)?));
    };
    check_keys(spec, &["type", "default", "to", "threshold", "position", "interpolate"])?;
    let mut def = FieldDef::new(name, type_of(&spec.raw_get("type")?)?);
    if let Some(default) = option(spec, "default")? {
        def.default = from_lua(&def.ty, &default)?;
    }
    def.audience = match option::<String>(spec, "to")?.as_deref() {
        Some("chosen") => Audience::Clients(Vec::new()),
        word => choose(word.unwrap_or("everyone"), AUDIENCES)?,
    };
    (def.threshold, def.is_position) = (option(spec, "threshold")?.unwrap_or(0.0), spec.raw_get("position")?);
    if spec.raw_get("interpolate")? {
        def.interpolation = Interpolation::of(&def.ty);
    }
    Ok(def)
}

/// A word such as `"bool"`, or a word with its parameters, such as `{ "int", 0, 100 }`.
fn type_of(spec: &LuaValue) -> Result<Type, Fault> {
    nested_type(spec, 0, &Cell::new(0))
}

fn nested_type(spec: &LuaValue, depth: usize, count: &Cell<usize>) -> Result<Type, Fault> {
    count.update(|count| count + 1);
    let parts = match spec {
        _ if depth >= MAX_NESTING || count.get() > MOST_TYPES => {
            return Err("a type holds itself, or is too large".into());
        }
        LuaValue::Table(table) => table.sequence_values().collect::<Result<Vec<LuaValue>, _>>()?,
        word => vec![word.clone()],
    };
    let word = parts.first().and_then(LuaValue::as_string).map(|word| word.to_string_lossy()).unwrap_or_default();
    let inner = |spec| nested_type(spec, depth + 1, count).map(Box::new);
    let bits = |bits: i64| u8::try_from(bits).unwrap_or(u8::MAX);
    use LuaValue::Integer;
    Ok(match (word.as_str(), parts.get(1..).unwrap_or_default()) {
        ("bool", []) => Type::Bool,
        ("int", []) => Type::int(i32::MIN.into()..=i32::MAX.into()),
        ("int", &[Integer(min), Integer(max)]) => Type::int(min.into()..=max.into()),
        ("float", []) => Type::Float(Float::Single),
        ("float", [step]) => Type::stepped(super::args::number(step).unwrap_or(f64::NAN)),
        ("double", []) => Type::Float(Float::Double),
        ("angle", []) => Type::Angle { bits: 16 },
        ("angle", &[Integer(count)]) => Type::Angle { bits: bits(count) },
        ("quaternion", []) => Type::Quaternion { bits: 12 },
        ("text", []) => Type::Text,
        ("bytes", []) => Type::Bytes,
        ("hash", []) => Type::NameHash,
        ("entity", []) => Type::Entity,
        ("trigger", []) => Type::Trigger,
        ("value", []) => Type::Dynamic,
        ("array", [item, Integer(len)]) => Type::Array(inner(item)?, u32::try_from(*len).unwrap_or(u32::MAX)),
        ("optional", [item]) => Type::Option(inner(item)?),
        ("list", [item]) => Type::List(inner(item)?),
        ("set", [item]) => Type::Set(inner(item)?),
        ("map", [key, item]) => Type::Map(inner(key)?, inner(item)?),
        ("struct", [LuaValue::Table(parts)]) => {
            let member = |(name, spec): (Name, LuaValue)| Ok((name, nested_type(&spec, depth + 1, count)?));
            Type::Struct(members(Some(parts.clone()))?.into_iter().map(member).collect::<Result<_, Fault>>()?)
        }
        ("enum", names) if names.iter().all(LuaValue::is_string) => {
            let names = names.iter().filter_map(LuaValue::as_string).map(|name| name.to_string_lossy().into());
            Type::Enum(names.map(|name| (name, Type::Struct(Vec::new()))).collect())
        }
        _ => {
            let examples = r#""bool", "text", { "int", 0, 100 }, { "float", 0.01 } or { "list", "entity" }"#;
            return Err(format!("that is not a type; write one such as {examples}").into());
        }
    })
}
