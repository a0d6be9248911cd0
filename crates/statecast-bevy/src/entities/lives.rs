//! Entities gaining and losing their ids.

use bevy_app::App;
use bevy_ecs::prelude::*;
use statecast::{EntityId, Error};

use super::{NetEntities, edit, id_of};
use crate::channels::{self, Backlog, Precision};
use crate::components::PlayerMarkers;
use crate::error::attempt;
use crate::{NetClient, NetId, NetServer, Predicted, Replica, Replicated, home, links, player, server};

/// The entities that have gained or lost [`Replicated`] since statecast last heard.
#[derive(Resource, Default)]
pub(crate) struct Marks {
    pub(crate) marked: Vec<Entity>,
    unmarked: Vec<Entity>,
}

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<NetEntities>().init_resource::<Marks>().add_observer(note_marked).add_observer(note_unmarked);
}

/// While nothing runs, nothing is noted: starting looks for all that are marked.
fn note_marked(
    add: On<Add, Replicated>,
    running: (Option<Res<NetServer>>, Option<Res<NetClient>>),
    mut marks: ResMut<Marks>,
) {
    if running.0.is_some() || running.1.is_some() {
        marks.marked.push(add.entity);
    }
}

fn note_unmarked(remove: On<Remove, Replicated>, entities: Res<NetEntities>, mut marks: ResMut<Marks>) {
    marks.unmarked.extend(entities.id(remove.entity).map(|_| remove.entity));
}

/// Tells statecast all that the game has done to the Bevy world.
pub(crate) fn flush(world: &mut World) {
    adopt(world);
    // A child that was moved away from a despawned parent must be moved in statecast first.
    links::apply(world);
    for entity in std::mem::take(&mut world.resource_mut::<Marks>().unmarked) {
        if let Some(id) = id_of(world, entity).filter(|_| world.get::<Replicated>(entity).is_none()) {
            let end = if world.contains_resource::<NetServer>() { server::end } else { player::end };
            attempt(world, Some(entity), |world| end(world, entity, id));
            part(world, entity);
        }
    }
    channels::store_all(world);
    player::finish_making(world);
}

/// Gives an id to each entity that is marked and has none.
pub(crate) fn adopt(world: &mut World) {
    let make: fn(&mut World, Entity) -> Result<Option<EntityId>, Error> = match home::remote(world) {
        Some(_) => player::make,
        None if world.contains_resource::<NetServer>() => server::make,
        None => return,
    };
    for entity in std::mem::take(&mut world.resource_mut::<Marks>().marked) {
        let is_new = id_of(world, entity).is_none() && world.get::<Replicated>(entity).is_some();
        if is_new && let Some(id) = attempt(world, Some(entity), |world| make(world, entity)).flatten() {
            pair(world, entity, id);
            world.resource_mut::<Backlog>().fresh.push((entity, id));
            links::note_all(world, entity);
        }
    }
}

pub(crate) fn pair(world: &mut World, entity: Entity, id: EntityId) {
    if world.get_entity(entity).is_ok() {
        world.resource_mut::<NetEntities>().insert(id, entity);
        edit(world, entity, |entity| _ = entity.insert((NetId(id), Replicated)));
    }
}

/// Makes an entity the Bevy side of one that statecast has, with its links and components.
pub(crate) fn materialise(world: &mut World, entity: Entity, id: EntityId) {
    super::mark(world, entity, Replica, home::remote(world).is_some());
    pair(world, entity, id);
    links::mirror_all(world, entity);
    channels::load_all(world, entity, id, Precision::Exact);
}

/// Takes an entity's id away, and leaves it in the Bevy world.
pub(crate) fn part(world: &mut World, entity: Entity) {
    world.resource_mut::<NetEntities>().remove(entity);
    edit(world, entity, |entity| _ = entity.remove::<(NetId, Replica, Predicted, PlayerMarkers)>());
}

/// Despawns an entity that statecast no longer has. Its replicated children have their own fates, and are spared.
pub(crate) fn despawn(world: &mut World, entity: Entity) {
    world.resource_mut::<NetEntities>().remove(entity);
    let children = world.get::<Children>(entity).map(|children| children.to_vec()).unwrap_or_default();
    for child in children {
        if id_of(world, child).is_some() {
            edit(world, child, |child| _ = child.remove::<ChildOf>());
        }
    }
    _ = world.try_despawn(entity);
}
