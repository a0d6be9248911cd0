//! Values as Lua has them, and back. The field's type decides, so a mod writes plain values.

use mlua::{LightUserData, Lua, Table, Value as LuaValue};
use statecast::limits::{MAX_NAME, MAX_NESTING, MAX_PARTS, MAX_VALUE};
use statecast::{EntityId, Name, Type, Value};

use crate::host::Fault;

// An id does not fit a Lua number. As light userdata it costs no memory, and equal ids are equal keys.
const _: () = assert!(usize::BITS >= 64, "statecast-lua needs a 64-bit target");

pub(crate) fn entity_of(data: LightUserData) -> EntityId {
    EntityId::from_bits(data.0.addr() as u64)
}

pub(crate) fn to_lua(lua: &Lua, value: &Value) -> mlua::Result<LuaValue> {
    let table = |pairs: &mut dyn Iterator<Item = (mlua::Result<LuaValue>, &Value)>| {
        let table = lua.create_table_with_capacity(0, pairs.size_hint().0)?;
        for (key, item) in pairs {
            // A peer may send a key that Lua has no place for.
            Some(key?).filter(|key| !key.is_nil()).map(|key| table.raw_set(key, to_lua(lua, item)?)).transpose()?;
        }
        Ok(LuaValue::Table(table))
    };
    let text = |bytes: &[u8]| lua.create_string(bytes).map(LuaValue::String);
    match value {
        Value::Bool(flag) => Ok(LuaValue::Boolean(*flag)),
        Value::Int(number) => Ok(LuaValue::Number(*number as f64)),
        Value::Float(number) => Ok(LuaValue::Number(*number)),
        Value::Text(string) => text(string.as_bytes()),
        Value::Bytes(bytes) => text(bytes),
        Value::Entity(entity) if *entity != EntityId::NONE => {
            Ok(LuaValue::LightUserData(LightUserData(std::ptr::without_provenance_mut(entity.to_bits() as usize))))
        }
        Value::List(items) => {
            let list = lua.create_table_with_capacity(items.len(), 0)?;
            for (index, item) in items.iter().enumerate() {
                list.raw_seti(index + 1, to_lua(lua, item)?)?;
            }
            if items.iter().any(|item| matches!(item, Value::Nil | Value::Entity(EntityId::NONE))) {
                list.raw_set("n", items.len())?;
            }
            Ok(LuaValue::Table(list))
        }
        Value::Map(pairs) => table(&mut pairs.iter().map(|(key, item)| (to_lua(lua, key), item))),
        Value::Record(members) => table(&mut members.iter().map(|(name, member)| (text(name.as_bytes()), member))),
        Value::Variant(name, data) if **data == Value::Nil => text(name.as_bytes()),
        Value::Variant(name, data) => {
            to_lua(lua, &Value::record([("type", name.as_str().into()), ("value", (**data).clone())]))
        }
        _ => Ok(LuaValue::Nil),
    }
}

/// A value that does not suit its type is passed on as it is, for the core to refuse in its own words.
pub(crate) fn from_lua(ty: &Type, value: &LuaValue) -> Result<Value, Fault> {
    Reader { parts: 0, bytes: 0 }.value(ty, value, 0)
}

pub(crate) fn record_from_lua<'a>(
    types: impl Iterator<Item = (&'a Name, &'a Type)> + Clone,
    value: &LuaValue,
) -> Result<Value, Fault> {
    let type_of = |name: &str| types.clone().find(|member| *member.0 == *name).map(|member| member.1);
    match value {
        LuaValue::Nil => Ok(Value::Record(Vec::new())),
        LuaValue::Table(table) => Reader { parts: 0, bytes: 0 }.record(&type_of, table, 0),
        other => Err(format!("expected a table of values by name, found {}", sort(other)).into()),
    }
}

pub(crate) fn sort(value: &LuaValue) -> String {
    match value {
        LuaValue::Nil => "nil".into(),
        LuaValue::Integer(_) => "a number".into(),
        LuaValue::LightUserData(_) => "an entity".into(),
        other => format!("a {}", other.type_name()),
    }
}

/// It counts, since a small table that holds another twice over can unfold without end.
struct Reader {
    parts: usize,
    bytes: usize,
}

impl Reader {
    fn value(&mut self, ty: &Type, value: &LuaValue, depth: usize) -> Result<Value, Fault> {
        self.parts += 1;
        self.bytes += value.as_string().map_or(0, |string| string.as_bytes().len());
        if self.parts > MAX_PARTS || self.bytes > MAX_VALUE {
            return Err(format!("a value may have {MAX_PARTS} parts and {MAX_VALUE} bytes; send less at once").into());
        }
        Ok(match (ty, value) {
            (Type::Entity, LuaValue::Nil) => Value::Entity(EntityId::NONE),
            (_, LuaValue::Nil) => Value::Nil,
            (Type::Option(item), _) => self.value(item, value, depth)?,
            (_, LuaValue::Boolean(flag)) => Value::Bool(*flag),
            (Type::Float(_) | Type::Angle { .. }, LuaValue::Integer(number)) => Value::Float(*number as f64),
            (_, LuaValue::Integer(number)) => Value::Int((*number).into()),
            (_, LuaValue::Number(number)) if *number == 0.0 => Value::Int(0),
            (_, LuaValue::Number(number)) => Value::Float(*number),
            (_, LuaValue::LightUserData(data)) => Value::Entity(entity_of(*data)),
            (Type::Bytes | Type::Custom(_), LuaValue::String(bytes)) => Value::Bytes(bytes.as_bytes().to_vec()),
            (Type::Enum(_), LuaValue::String(name)) => Value::Variant(name.to_string_lossy().into(), Box::default()),
            (_, LuaValue::String(string)) => match String::from_utf8(string.as_bytes().to_vec()) {
                Ok(text) => Value::Text(text),
                Err(error) => Value::Bytes(error.into_bytes()),
            },
            (_, LuaValue::Table(_)) if depth >= MAX_NESTING => {
                return Err(format!("a table contains itself, or nests more than {MAX_NESTING} deep").into());
            }
            (_, LuaValue::Table(table)) => self.table(ty, table, depth + 1)?,
            (_, other) => {
                let sorts = "nil, booleans, numbers, strings, entities and tables of these";
                return Err(format!("{} cannot be sent; use {sorts}", sort(other)).into());
            }
        })
    }

    fn table(&mut self, ty: &Type, table: &Table, depth: usize) -> Result<Value, Fault> {
        let part = |parts: &'_ [(Name, Type)], name: &str| parts.iter().position(|part| part.0 == *name);
        match ty {
            Type::List(item) | Type::Set(item) | Type::Array(item, _) => self.list(item, table, depth),
            Type::Quaternion { .. } => self.list(&Type::Dynamic, table, depth),
            Type::Map(key, item) => self.pairs((key, item), table, depth).map(Value::Map),
            Type::Struct(members) => self.record(&|name| Some(&members[part(members, name)?].1), table, depth),
            Type::Enum(variants) => {
                let name: String = table.raw_get("type").map_err(|_| "a variant is its name, or { type, value }")?;
                let ty = part(variants, &name).map_or(&Type::Dynamic, |index| &variants[index].1);
                Ok(Value::Variant(name.into(), Box::new(self.value(ty, &table.raw_get("value")?, depth)?)))
            }
            _ => self.pairs((&Type::Dynamic, &Type::Dynamic), table, depth).map(plainest),
        }
    }

    /// With `n`, as `table.pack` sets it, a list may hold nil.
    fn list(&mut self, item: &Type, table: &Table, depth: usize) -> Result<Value, Fault> {
        let len = table.raw_get::<Option<usize>>("n")?.unwrap_or_else(|| table.raw_len());
        if len == 0 && !table.is_empty() && !table.contains_key("n")? {
            return Err("expected a list, such as { 1, 2 }, found a table with other keys".into());
        }
        (1..=len)
            .map(|index| self.value(item, &table.raw_get(index)?, depth))
            .collect::<Result<_, _>>()
            .map(Value::List)
    }

    fn pairs(
        &mut self,
        (key, item): (&Type, &Type),
        table: &Table,
        depth: usize,
    ) -> Result<Vec<(Value, Value)>, Fault> {
        let pair = |pair: mlua::Result<(LuaValue, LuaValue)>| {
            let pair = pair?;
            Ok((self.value(key, &pair.0, depth)?, self.value(item, &pair.1, depth)?))
        };
        table.pairs().map(pair).collect()
    }

    fn record<'a>(
        &mut self,
        type_of: &dyn Fn(&str) -> Option<&'a Type>,
        table: &Table,
        depth: usize,
    ) -> Result<Value, Fault> {
        let member = |pair: mlua::Result<(LuaValue, LuaValue)>| {
            let (key, value) = pair?;
            let name =
                key.as_string().ok_or("expected values by name, such as { x = 1 }, found a list")?.to_string_lossy();
            let value = self.value(type_of(&name).unwrap_or(&Type::Dynamic), &value, depth);
            Ok((Name::from(name.as_str()), value.map_err(|fault| format!("{name}: {}", fault.0))?))
        };
        table.pairs().map(member).collect::<Result<_, Fault>>().map(Value::Record)
    }
}

/// A table as a list or a record if it can be one, and in one order, so that an equal table is no change.
fn plainest(mut pairs: Vec<(Value, Value)>) -> Value {
    let index = |key: &Value| if let Value::Int(index) = key { *index } else { 0 };
    if pairs.iter().all(|(key, _)| (1..=pairs.len() as i128).contains(&index(key))) {
        pairs.sort_by_key(|(key, _)| index(key));
        return Value::List(pairs.into_iter().map(|(_, item)| item).collect());
    }
    pairs.sort_by_cached_key(|(key, _)| format!("{key:?}"));
    let name = |key: &Value| match key {
        Value::Text(text) if (1..=MAX_NAME).contains(&text.len()) && !text.contains(char::is_control) => {
            Some(Name::from(text.as_str()))
        }
        _ => None,
    };
    match pairs.iter().map(|(key, _)| name(key)).collect::<Option<Vec<_>>>() {
        Some(names) => Value::Record(names.into_iter().zip(pairs).map(|(name, (_, item))| (name, item)).collect()),
        None => Value::Map(pairs),
    }
}
