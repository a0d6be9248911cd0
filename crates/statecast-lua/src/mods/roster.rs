//! The server's list of its mods. It is the default of a field, so it reaches a client with the schema, and a client that
//! runs no mods can pass over it.

use statecast::{ComponentDef, FieldDef, Schema, Type, Value, World};

use crate::{Error, Mod};

const COMPONENT: &str = "statecast.Mods";

pub(crate) fn check_names(mods: &[Mod]) -> Result<(), Error> {
    match mods.iter().enumerate().find(|(index, one)| mods[..*index].iter().any(|other| other.name == one.name)) {
        Some((_, twice)) => Err(Error::new(format_args!("two mods are named {:?}; rename a folder", twice.name))),
        None => Ok(()),
    }
}

pub(crate) fn publish(world: &mut World, mods: &[Mod]) -> Result<(), Error> {
    let versions = Value::Map(mods.iter().map(|one| (one.name().into(), one.version().into())).collect());
    let field = FieldDef::new("versions", Type::Map(Type::Text.into(), Type::Text.into())).default(versions);
    let added = world.add_component(ComponentDef::new(COMPONENT).field(field));
    added.map(drop).map_err(|error| Error::new(format_args!("this server has had other mods: {error}")))
}

/// A client may have further mods of its own.
pub(crate) fn compare(schema: &Schema, mods: &[Mod]) -> Result<(), Error> {
    let listed = schema.find_component(COMPONENT).and_then(|component| schema.component(component)?.fields.first());
    let Some(Value::Map(versions)) = listed.map(|field| &field.default) else { return Ok(()) };
    let difference = |pair: &(Value, Value)| {
        let (Value::Text(name), Value::Text(version)) = pair else { return None };
        match mods.iter().find(|own| own.name == *name) {
            None => Some(format!("the server runs the mod {name:?} (version {version:?}), which this client lacks")),
            Some(own) if own.version == *version => None,
            Some(own) => Some(format!(
                "the server has version {version:?} of the mod {name:?}, and this client has {:?}",
                own.version
            )),
        }
    };
    match versions.iter().filter_map(difference).collect::<Vec<_>>().join("; ") {
        text if text.is_empty() => Ok(()),
        text => Err(Error::new(format_args!("{text}. Get the server's copy, and join with it"))),
    }
}
