//! Commands that write to the world.

use statecast::{ComponentId, EntityId, Error, ErrorKind, PrefabId, Value, World};

use crate::args::{Args, component, unknown};
use crate::js::Js;
use crate::schema::{component_name, fields_from_js};

pub(crate) fn run(world: &mut World, command: &str, args: &mut Args) -> Result<Js, Error> {
    if command == "spawn" {
        return spawn(world, args, &|world, prefab| match prefab {
            Some(prefab) => world.spawn_prefab(prefab, ()),
            None => world.spawn(()),
        });
    }
    let entity = args.entity()?;
    match command {
        "set" | "insert" => {
            let component = args.component(world.schema())?;
            if command == "set" {
                check_has(world, entity, component)?;
            }
            let fields = fields_from_js(world.schema(), component, args.next())?;
            world.insert_values(entity, component, &fields)
        }
        "remove" => world.remove_component(entity, args.component(world.schema())?),
        "despawn" => world.despawn(entity),
        "teleport" => world.teleport(entity),
        "force" => world.force(entity, args.field(world)?),
        _ => Err(unknown("command", command)),
    }
    .map(Js::from)
}

fn check_has(world: &World, entity: EntityId, component: ComponentId) -> Result<(), Error> {
    if !world.contains(entity) || world.components(entity).any(|has| has == component) {
        return Ok(());
    }
    let name = component_name(world.schema(), component);
    Err(Error::new(ErrorKind::NoComponent, format_args!("entity {entity} has no `{name}`; `insert` it first")))
}

type Make<'a> = &'a dyn Fn(&mut World, Option<PrefabId>) -> Result<EntityId, Error>;

/// Makes an entity and gives it its components. If one is refused, the entity goes before any event tells of it.
pub(crate) fn spawn(world: &mut World, args: &mut Args, make: Make) -> Result<Js, Error> {
    let mut components: Vec<(ComponentId, Value)> = Vec::new();
    for (name, fields) in args.members("an object of components by name")? {
        let component = component(world.schema(), &name)?;
        components.push((component, fields_from_js(world.schema(), component, fields)?));
    }
    let entity = make(world, args.prefab(world.schema())?)?;
    for (component, fields) in &components {
        if let Err(error) = world.insert_values(entity, *component, fields) {
            return world.despawn(entity).and(Err(error));
        }
    }
    Ok(entity.into())
}
