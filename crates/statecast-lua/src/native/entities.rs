//! Entities and their values.

use mlua::{Table, Value as LuaValue};
use statecast::{ComponentId, EntityId, Error, ErrorKind, FieldId, Name, Type, Value, World};

use super::args::{Args, Part};
use super::definitions::members;
use super::{Answer, Native, done};
use crate::host::{Fault, Host};
use crate::values::{entity_of, from_lua, record_from_lua};

pub(super) const ALL: &[(&str, Native)] = &[
    ("spawn", |host, args| {
        let (records, prefab) = (records(host, args.optional(Args::table)?)?, args.optional(|args| args.prefab(host))?);
        let world = host.world();
        let entity = if let Some(prefab) = prefab { world.spawn_prefab(prefab, ())? } else { world.spawn(())? };
        fill(world, entity, &records)
    }),
    ("despawn", |host, args| Ok(done(host.world().despawn(args.entity()?)?))),
    ("contains", |host, args| Ok(host.world().contains(args.entity()?).into())),
    ("entities", |host, args| {
        let wanted = args.optional(Args::text)?.map(|name| host.world().schema().find_component(&name));
        let world = &*host.world();
        let is_wanted = |entity: &EntityId| wanted.is_none_or(|wanted| has(world, *entity, wanted));
        Ok(Value::List(world.entities().filter(is_wanted).map(Value::from).collect()))
    }),
    ("prefab", |host, args| {
        let world = host.world();
        let def = world.prefab(args.entity()?).and_then(|prefab| world.schema().prefab(prefab));
        Ok(def.map(|def| def.name.as_str()).into())
    }),
    ("components", |host, args| {
        let world = &*host.world();
        let defs = world.components(args.entity()?).filter_map(|component| world.schema().component(component));
        Ok(Value::List(defs.map(|def| def.name.as_str().into()).collect()))
    }),
    ("has", |host, args| {
        let (world, entity) = (host.world(), args.entity()?);
        Ok(has(world, entity, world.schema().find_component(&args.text()?)).into())
    }),
    ("insert", |host, args| {
        let (entity, component) = (args.entity()?, args.component(host)?);
        let values = record(host.world(), component, &args.any())?;
        Ok(done(host.world().insert_values(entity, component, &values)?))
    }),
    ("remove", |host, args| {
        let (entity, component) = (args.entity()?, args.component(host)?);
        Ok(done(host.world().remove_component(entity, component)?))
    }),
    ("get", |host, args| {
        let (entity, part) = (args.entity()?, args.part(host)?);
        let world = &*host.world();
        read(world, part, has_of(world, entity), |field| world.get_field(entity, field))
    }),
    ("set", set),
    ("set_many", set_many),
    ("set_local", |host, args| {
        let (entity, field) = (args.entity()?, args.field(host)?);
        let value = from_lua(type_of(host.world(), field), &args.any())?;
        Ok(done(host.world().set_local(entity, field, value)?))
    }),
    ("force", |host, args| {
        let (entity, field) = (args.entity()?, args.field(host)?);
        Ok(done(host.world().force(entity, field)?))
    }),
    ("tie", |host, args| {
        let entities = args.table()?.sequence_values().map(|id| id.map(entity_of)).collect::<Result<Vec<_>, _>>();
        let tie = host.world().tie(&entities.map_err(|_| "give a list of entities")?)?;
        host.world().untie(tie);
        Ok(Value::Nil)
    }),
    ("teleport", |host, args| Ok(done(host.world().teleport(args.entity()?)?))),
    ("watch", |host, args| {
        let name = Name::from(args.text()?);
        if name.len() <= statecast::limits::MAX_NAME && host.watched.insert(name.clone()) {
            host.world().watch_named(name);
        }
        Ok(Value::Nil)
    }),
    ("set_parent", |host, args| Ok(done(host.world().set_parent(args.entity()?, args.optional(Args::entity)?)?))),
    ("parent", |host, args| Ok(host.world().parent(args.entity()?).into())),
    ("children", |host, args| Ok(Value::List(host.world().children(args.entity()?).map(Value::from).collect()))),
];

pub(super) type Records = Vec<(ComponentId, Name, Value)>;

fn has(world: &World, entity: EntityId, wanted: Option<ComponentId>) -> bool {
    world.components(entity).any(|component| Some(component) == wanted)
}

pub(super) fn has_of(world: &World, entity: EntityId) -> impl Fn(ComponentId) -> bool {
    move |component| has(world, entity, Some(component))
}

pub(super) fn type_of(world: &World, field: FieldId) -> &Type {
    world.schema().field(field).map_or(&Type::Dynamic, |(_, def)| &def.ty)
}

pub(super) fn record(world: &World, component: ComponentId, values: &LuaValue) -> Answer {
    let fields = world.schema().component(component).map_or(&[][..], |def| &def.fields);
    record_from_lua(fields.iter().map(|field| (&field.name, &field.ty)), values)
}

/// From `{ Body = { yaw = 1 } }`.
pub(super) fn records(host: &mut Host, components: Option<Table>) -> Result<Records, Fault> {
    let convert = |(name, values): (Name, LuaValue)| {
        let component = host.component(&name)?;
        let values = record(host.world(), component, &values).map_err(|fault| format!("{name}: {}", fault.0))?;
        Ok((component, name, values))
    };
    members(components)?.into_iter().map(convert).collect()
}

/// Gives a new entity its components, or leaves nothing of it.
pub(super) fn fill(world: &mut World, entity: EntityId, records: &Records) -> Answer {
    let filled = records.iter().try_for_each(|(component, _, values)| world.insert_values(entity, *component, values));
    if filled.is_err() {
        world.despawn(entity)?;
    }
    Ok(filled.map(|()| entity)?.into())
}

/// A field or a whole component, or nil if it is not here.
pub(super) fn read(
    world: &World,
    part: Part,
    has: impl Fn(ComponentId) -> bool,
    get: impl Fn(FieldId) -> Result<Value, Error>,
) -> Answer {
    let schema = world.schema();
    let value = match part {
        Part::Field(field) => get(field),
        Part::Component(component) if !has(component) => Ok(Value::Nil),
        Part::Component(component) => {
            let fields = schema.fields_of(component).filter_map(|field| Some((field, schema.field(field)?.1)));
            fields.map(|(field, def)| Ok((def.name.clone(), get(field)?))).collect::<Result<_, _>>().map(Value::Record)
        }
    };
    match value {
        Err(error) if matches!(error.kind(), ErrorKind::NoEntity | ErrorKind::NoComponent) => Ok(Value::Nil),
        value => Ok(value?),
    }
}

fn set(host: &mut Host, args: &mut Args) -> Answer {
    let (entity, part, value) = (args.entity()?, args.part(host)?, args.any());
    let world = host.world();
    match part {
        Part::Field(field) => world.set_field(entity, field, from_lua(type_of(world, field), &value)?)?,
        Part::Component(component) if world.contains(entity) && !has(world, entity, Some(component)) => {
            return Err(format!("entity {entity} lacks that component; `insert` it first").into());
        }
        Part::Component(component) => world.insert_values(entity, component, &record(world, component, &value)?)?,
    }
    Ok(Value::Nil)
}

fn set_many(host: &mut Host, args: &mut Args) -> Answer {
    let (field, entities, values) = (args.field(host)?, args.table()?, args.table()?);
    let (world, mut ids) = (host.world(), Vec::with_capacity(entities.raw_len()));
    let listed = entities.for_each_value(|id| {
        ids.push(entity_of(id));
        Ok(())
    });
    if listed.is_err() || ids.len() != values.raw_len() {
        return Err("give a list of entities, and a list of as many values".into());
    }
    let (ty, mut ids, mut failure) = (type_of(world, field).clone(), ids.into_iter(), None);
    let mut write = |entity, value: &LuaValue| match world.set_field(entity, field, from_lua(&ty, value)?) {
        Err(error) if matches!(error.kind(), ErrorKind::NoEntity | ErrorKind::NoComponent) => Ok(()),
        written => written.map_err(Fault::from),
    };
    values.for_each_value(|value: LuaValue| {
        if let Some(entity) = ids.next().filter(|_| failure.is_none()) {
            failure = write(entity, &value).err();
        }
        Ok(())
    })?;
    failure.map_or(Ok(Value::Nil), Err)
}
