//! A field's value as JavaScript has it, and back. The field's type decides, so a game writes plain values.

use statecast::{Error, ErrorKind, Name, Type, Value};

use crate::args::{entity, expected};
use crate::js::{Js, object};

/// The greatest integer that a JavaScript number holds exactly.
const MAX_SAFE: i128 = (1 << 53) - 1;

fn is_safe(number: i128) -> bool {
    (-MAX_SAFE..=MAX_SAFE).contains(&number)
}

fn is_unit(ty: &Type) -> bool {
    matches!(ty, Type::Struct(members) if members.is_empty())
}

fn part<'a>(parts: &'a [(Name, Type)], name: &str) -> Option<&'a Type> {
    parts.iter().find(|part| part.0 == *name).map(|part| &part.1)
}

/// The types of a collection's keys and items, as its events give them.
pub(crate) fn entry_types(ty: &Type) -> (&Type, &Type) {
    match ty {
        Type::Map(key, item) => (key, item),
        Type::Set(item) => (item, item),
        Type::List(item) | Type::Array(item, _) => (&Type::Dynamic, item),
        _ => (&Type::Dynamic, &Type::Dynamic),
    }
}

pub(crate) fn to_js(ty: &Type, value: Value) -> Js {
    let (key_type, item_type) = entry_types(ty);
    let all = |items: Vec<Value>| items.into_iter().map(|item| to_js(item_type, item)).collect();
    match (ty, value) {
        (_, Value::Nil) => Js::Null,
        (Type::Option(item), value) => to_js(item, value),
        (Type::Int { min, max }, Value::Int(number)) if !is_safe(*min) || !is_safe(*max) => Js::BigInt(number),
        (_, Value::Int(number)) if is_safe(number) => Js::Number(number as f64),
        (_, Value::Int(number)) => Js::BigInt(number),
        (_, Value::Bool(flag)) => Js::Bool(flag),
        (_, Value::Float(number)) => Js::Number(number),
        (_, Value::Text(text)) => Js::Text(text),
        (_, Value::Bytes(bytes)) => Js::Bytes(bytes),
        (Type::Entity, Value::Entity(entity)) => entity.into(),
        (_, Value::Entity(entity)) => object([("$entity", entity.into())]),
        (Type::Set(_), Value::List(items)) => Js::Set(all(items)),
        (_, Value::List(items)) => Js::Array(all(items)),
        (_, Value::Map(pairs)) => {
            Js::Map(pairs.into_iter().map(|(key, item)| (to_js(key_type, key), to_js(item_type, item))).collect())
        }
        (Type::Struct(parts), value) => record_to_js(&|name| part(parts, name), value),
        (_, value @ Value::Record(_)) => record_to_js(&|_| None, value),
        (Type::Enum(variants), Value::Variant(name, _)) if variants.iter().all(|part| is_unit(&part.1)) => {
            (&name).into()
        }
        (Type::Enum(variants), Value::Variant(name, data)) => match part(variants, &name).filter(|ty| !is_unit(ty)) {
            Some(ty) => object([("type", (&name).into()), ("value", to_js(ty, *data))]),
            None => object([("type", (&name).into())]),
        },
        (_, Value::Variant(name, data)) => {
            object([("$variant", (&name).into()), ("value", to_js(&Type::Dynamic, *data))])
        }
        _ => Js::Undefined,
    }
}

pub(crate) fn record_to_js<'a>(type_of: &dyn Fn(&str) -> Option<&'a Type>, record: Value) -> Js {
    let Value::Record(members) = record else { return Js::Object(Vec::new()) };
    let member = |(name, value): (Name, Value)| {
        let value = to_js(type_of(&name).unwrap_or(&Type::Dynamic), value);
        (name, value)
    };
    Js::Object(members.into_iter().map(member).collect())
}

/// A value that does not suit its type is passed on as it is, for the core to refuse in its own words.
pub(crate) fn from_js(ty: &Type, value: Js) -> Result<Value, Error> {
    let (key_type, item_type) = entry_types(ty);
    let is_whole = |number: f64| number.fract() == 0.0 && is_safe(number as i128);
    Ok(match (ty, value) {
        (Type::Option(_), Js::Null | Js::Undefined) => Value::Nil,
        (Type::Option(item), value) => from_js(item, value)?,
        (Type::Entity, value) => Value::Entity(entity(&value)?),
        (Type::Enum(variants), value) => variant_from_js(variants, value)?,
        (Type::Struct(parts), value @ Js::Object(_)) => record_from_js(&|name| part(parts, name), value, "")?,
        (Type::Int { .. }, value @ Js::Number(number)) if !is_whole(number) => {
            return Err(expected("a whole number, or past 2^53 a bigint", &value));
        }
        (Type::Float(_) | Type::Angle { .. }, Js::Number(number)) => Value::Float(number),
        (_, Js::Number(number)) if is_whole(number) => Value::Int(number as i128),
        (_, Js::Number(number)) => Value::Float(number),
        (_, Js::BigInt(number)) => Value::Int(number),
        (_, Js::Null | Js::Undefined) => Value::Nil,
        (_, Js::Bool(flag)) => Value::Bool(flag),
        (_, Js::Text(text)) => Value::Text(text),
        (_, Js::Bytes(bytes)) => Value::Bytes(bytes),
        (_, Js::Entity(entity)) => Value::Entity(entity),
        (_, Js::Array(items) | Js::Set(items)) => {
            Value::List(items.into_iter().map(|item| from_js(item_type, item)).collect::<Result<_, _>>()?)
        }
        (_, Js::Map(pairs)) => {
            let pair = |(key, item)| Ok((from_js(key_type, key)?, from_js(item_type, item)?));
            Value::Map(pairs.into_iter().map(pair).collect::<Result<_, Error>>()?)
        }
        (_, Js::Object(mut members)) => match (take(&mut members, "$entity"), take(&mut members, "$variant")) {
            (Js::Undefined, Js::Undefined) => record_from_js(&|_| None, Js::Object(members), "")?,
            (Js::Undefined, name) => variant(name, &[], take(&mut members, "value"))?,
            (id, _) => Value::Entity(entity(&id)?),
        },
    })
}

/// Members that are `undefined` are left out. An error names the member, after `prefix`.
pub(crate) fn record_from_js<'a>(
    type_of: &dyn Fn(&str) -> Option<&'a Type>,
    record: Js,
    prefix: &str,
) -> Result<Value, Error> {
    let members = match record {
        Js::Object(members) => members,
        Js::Undefined => Vec::new(),
        other => return Err(about(prefix.trim_end_matches(['.', ':', ' ']), expected("an object", &other))),
    };
    let member = |(name, value): (Name, Js)| match from_js(type_of(&name).unwrap_or(&Type::Dynamic), value) {
        Ok(value) => Ok((name, value)),
        Err(error) => Err(about(&format!("{prefix}{name}"), error)),
    };
    members
        .into_iter()
        .filter(|member| !matches!(member.1, Js::Undefined))
        .map(member)
        .collect::<Result<_, _>>()
        .map(Value::Record)
}

fn about(subject: &str, error: Error) -> Error {
    Error::new(error.kind(), format_args!("{subject}: {error}"))
}

fn take(members: &mut Vec<(Name, Js)>, name: &str) -> Js {
    members.iter().position(|member| member.0 == *name).map_or(Js::Undefined, |at| members.remove(at).1)
}

fn variant_from_js(variants: &[(Name, Type)], value: Js) -> Result<Value, Error> {
    let Js::Object(mut members) = value else { return variant(value, variants, Js::Undefined) };
    let (name, data) = (take(&mut members, "type"), take(&mut members, "value"));
    if let Some((extra, _)) = members.first() {
        let text = format_args!("a variant is {{ type, value }}, and has no member {extra:?}");
        return Err(Error::new(ErrorKind::WrongType, text));
    }
    variant(name, variants, data)
}

fn variant(name: Js, variants: &[(Name, Type)], data: Js) -> Result<Value, Error> {
    let Js::Text(name) = name else { return Err(expected("a variant's name", &name)) };
    let data = from_js(part(variants, &name).unwrap_or(&Type::Dynamic), data).map_err(|error| about(&name, error))?;
    Ok(Value::Variant(name.into(), Box::new(data)))
}
