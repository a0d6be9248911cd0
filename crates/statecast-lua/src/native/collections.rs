//! Edits of lists, sets and maps in place. Lists count from 1.

use mlua::Value as LuaValue;
use statecast::{EntityId, FieldId, Type, Value};

use super::args::Args;
use super::entities::type_of;
use super::{Answer, Native, done};
use crate::host::{Fault, Host};
use crate::values::from_lua;

pub(super) const ALL: &[(&str, Native)] = &[
    ("count", |host, args| {
        let (entity, field) = (args.entity()?, args.field(host)?);
        Ok((host.world().count(entity, field)? as u64).into())
    }),
    ("get_item", get_item),
    ("set_item", set_item),
    ("insert_item", insert_item),
    ("remove_item", remove_item),
];

fn collection(host: &mut Host, args: &mut Args) -> Result<(EntityId, FieldId, Type), Fault> {
    let (entity, field) = (args.entity()?, args.field(host)?);
    Ok((entity, field, type_of(host.world(), field).clone()))
}

fn index(args: &mut Args) -> Result<usize, Fault> {
    args.whole::<usize>("an index from 1")?.checked_sub(1).ok_or_else(|| "a list's first index is 1".into())
}

fn unsuited(ty: &Type, instead: &str) -> Answer {
    Err(format!("the field is a {ty}, and this needs {instead}").into())
}

fn get_item(host: &mut Host, args: &mut Args) -> Answer {
    let ((entity, field, ty), world) = (collection(host, args)?, host.world());
    Ok(match &ty {
        Type::List(_) => match index(args)? {
            index if index < world.count(entity, field)? => world.list_get(entity, field, index)?,
            _ => Value::Nil,
        },
        Type::Set(item) => world.set_contains(entity, field, &from_lua(item, &args.any())?)?.into(),
        Type::Map(key, _) => world.map_get(entity, field, &from_lua(key, &args.any())?)?.unwrap_or_default(),
        _ => return unsuited(&ty, "a list, set or map"),
    })
}

fn set_item(host: &mut Host, args: &mut Args) -> Answer {
    let ((entity, field, ty), world) = (collection(host, args)?, host.world());
    Ok(match &ty {
        Type::List(item) => done(world.list_set(entity, field, index(args)?, from_lua(item, &args.any())?)?),
        Type::Map(key, item) => match (from_lua(key, &args.any())?, args.any()) {
            (key, LuaValue::Nil) => done(world.map_remove(entity, field, &key)?),
            (key, value) => done(world.map_insert(entity, field, key, from_lua(item, &value)?)?),
        },
        _ => return unsuited(&ty, "a list or map; for a set use `insert_item`"),
    })
}

fn insert_item(host: &mut Host, args: &mut Args) -> Answer {
    let ((entity, field, ty), world) = (collection(host, args)?, host.world());
    Ok(match &ty {
        Type::List(item) => match (from_lua(item, &args.any())?, args.optional(index)?) {
            (item, Some(index)) => done(world.list_insert(entity, field, index, item)?),
            (item, None) => done(world.list_push(entity, field, item)?),
        },
        Type::Set(item) => done(world.set_insert(entity, field, from_lua(item, &args.any())?)?),
        _ => return unsuited(&ty, "a list or set; for a map use `set_item`"),
    })
}

fn remove_item(host: &mut Host, args: &mut Args) -> Answer {
    let ((entity, field, ty), world) = (collection(host, args)?, host.world());
    Ok(match &ty {
        Type::List(_) => world.list_remove(entity, field, index(args)?)?,
        Type::Set(item) => world.set_remove(entity, field, &from_lua(item, &args.any())?)?.into(),
        Type::Map(key, _) => world.map_remove(entity, field, &from_lua(key, &args.any())?)?.unwrap_or_default(),
        _ => return unsuited(&ty, "a list, set or map"),
    })
}
