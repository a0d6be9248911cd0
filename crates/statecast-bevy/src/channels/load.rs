//! From statecast to the Bevy world.

use bevy_ecs::prelude::*;
use statecast::{Client, EntityId, Error, Role};

use super::{Channel, Precision, Sent};
use crate::entities::{Rule, edit};
use crate::{NetEntities, Smooth, error, home};

enum News<C> {
    None,
    Value(C),
    Absent,
}

/// Brings one component up to date. It is left unwritten if it is, so that change detection tells the truth.
pub(super) fn load<C: Component, W: Sent>(world: &mut World, entity: Entity, id: EntityId, precision: Precision) {
    let read = || read::<C, W>(world, entity, id, precision);
    let (news, _) = world.resource::<NetEntities>().mapped_with(Rule::Lenient, read);
    let (tick, is_remote) = (world.change_tick(), home::remote(world).is_some());
    let has_it = world.get::<C>(entity).is_some();
    let mut channel = world.resource_mut::<Channel<C, W>>();
    match news {
        Ok(News::None) if is_remote && has_it => _ = channel.shared.insert(entity),
        Ok(News::None) => {}
        Ok(News::Value(component)) => {
            channel.loaded.insert(entity, tick);
            channel.shared.extend(is_remote.then_some(entity));
            edit(world, entity, |entity| _ = entity.insert(component));
            // What the game writes next, in an observer or a command, must not share this tick.
            world.increment_change_tick();
        }
        Ok(News::Absent) if channel.shared.remove(&entity) || !is_remote && has_it => {
            (channel.on_loss)(world);
            edit(world, entity, |entity| _ = entity.remove::<C>());
        }
        Ok(News::Absent) => {}
        Err(error) => error::report(world, Some(entity), error),
    }
}

fn read<C: Component, W: Sent>(
    world: &World,
    entity: Entity,
    id: EntityId,
    precision: Precision,
) -> Result<News<C>, Error> {
    let Some((home, entity)) = home::world(world).zip(world.get_entity(entity).ok()) else { return Ok(News::None) };
    let (channel, client) = (world.resource::<Channel<C, W>>(), home::remote(world));
    let screen = client.filter(|_| precision == Precision::Keep && entity.contains::<Smooth>());
    let is_there = match screen {
        Some(client) => home.component_id::<W>().is_ok_and(|component| client.shows_component(id, component)),
        None => home.has::<W>(id),
    };
    if !is_there {
        return Ok(if home.contains(id) { News::Absent } else { News::None });
    }
    let old = entity.get::<C>();
    let sent = old.map(channel.send);
    let is_writer = |client: &Client| client.role(id) == Some(Role::Authority) && !client.is_predicted(id);
    let is_current = |sent: &W| {
        let (holds, outdated) = world.resource::<NetEntities>().mapped_with(Rule::Strict, || home.holds(id, sent));
        holds && outdated.is_empty()
    };
    if precision == Precision::Keep && client.is_none_or(is_writer) && sent.as_ref().is_some_and(is_current) {
        return Ok(News::None);
    }
    let new = (channel.receive)(screen.map_or_else(|| home.get(id), |client| client.shown(id))?, old);
    Ok(if sent.is_some_and(|sent| sent == (channel.send)(&new)) { News::None } else { News::Value(new) })
}
