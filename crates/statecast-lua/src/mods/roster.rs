//! The server's list of its mods. It is the default of a field, so it reaches a client with the schema, and a client that
//! runs no mods can pass over it.

use statecast::{ComponentDef, FieldDef, Schema, Type, Value, World};

use crate::{Error, Mod};

const COMPONENT: &str = "statecast.Mods";
/// No entity has it. It is in the schema of a server whose clients may load before they have their players.
const SHARD: &str = "statecast.Shard";

pub(crate) fn check_names(mods: &[Mod]) -> Result<(), Error> {
    match mods.iter().enumerate().find(|(index, one)| mods[..*index].iter().any(|other| other.name == one.name)) {
        Some((_, twice)) => Err(Error::new(format_args!("two mods are named {:?}; rename a folder", twice.name))),
        None => Ok(()),
    }
}

pub(crate) fn publish(world: &mut World, mods: &[Mod]) -> Result<(), Error> {
    let versions = Value::List(mods.iter().map(|one| [one.name(), one.version()].into()).collect());
    let field = FieldDef::new("versions", Type::Text.array(2).list()).default(versions);
    let added = world.add_component(ComponentDef::new(COMPONENT).field(field));
    added.map(drop).map_err(|error| Error::new(format_args!("this server has had other mods: {error}")))
}

pub(crate) fn announce_shard(world: &mut World) -> Result<(), Error> {
    world.add_component(ComponentDef::new(SHARD)).map(drop).map_err(Error::new)
}

pub(crate) fn is_shard(schema: &Schema) -> bool {
    schema.find_component(SHARD).is_some()
}

/// A client's mods in the order in which it must run them: the server's, and then any of its own.
pub(crate) fn compare(schema: &Schema, mods: &[Mod]) -> Result<Vec<Mod>, Error> {
    let listed = schema.find_component(COMPONENT).and_then(|component| schema.component(component)?.fields.first());
    let Some(Value::List(versions)) = listed.map(|field| &field.default) else { return Ok(mods.to_vec()) };
    let (mut ordered, mut rest, mut differences) = (Vec::new(), mods.to_vec(), Vec::new());
    for pair in versions {
        let Value::List(pair) = pair else { continue };
        let [Value::Text(name), Value::Text(version)] = &pair[..] else { continue };
        match rest.iter().position(|own| own.name == *name).map(|index| rest.remove(index)) {
            None => differences
                .push(format!("the server runs the mod {name:?} (version {version:?}), which this client lacks")),
            Some(own) if own.version == *version => ordered.push(own),
            Some(Mod { version: own, .. }) => {
                differences.push(format!(
                    "the server has version {version:?} of the mod {name:?}, and this client has {own:?}"
                ));
            }
        }
    }
    if !differences.is_empty() {
        return Err(Error::new(format_args!("{}. Get the server's copy, and join with it", differences.join("; "))));
    }
    Ok([ordered, rest].concat())
}
