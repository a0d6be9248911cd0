//! From the Bevy world to statecast.

use bevy_ecs::entity::Entities;
use bevy_ecs::prelude::*;
use bevy_ecs::system::{SystemChangeTick, SystemParam};
use statecast::{Client, EntityId, Error, ErrorKind, Role};

use super::{Backlog, Channel, Sent};
use crate::entities::Rule;
use crate::error::not_allowed;
use crate::{NetClient, NetEntities, NetId, NetServer};

#[derive(SystemParam)]
pub(super) struct Outlet<'w> {
    server: Option<ResMut<'w, NetServer>>,
    client: Option<ResMut<'w, NetClient>>,
    entities: Res<'w, NetEntities>,
    living: &'w Entities,
    backlog: ResMut<'w, Backlog>,
}

pub(super) fn store<C: Component, W: Sent>(
    changed: Query<(Entity, &NetId, Ref<C>), Changed<C>>,
    components: Query<&C>,
    mut channel: ResMut<Channel<C, W>>,
    mut outlet: Outlet,
    ticks: SystemChangeTick,
) {
    let (channel, outlet) = (&mut *channel, &mut outlet);
    for entity in std::mem::take(&mut channel.removed).into_iter().filter(|entity| !components.contains(*entity)) {
        channel.dangling.remove(&entity);
        match outlet.entities.id(entity) {
            Some(id) => channel.write(outlet, entity, id, None),
            None => _ = channel.shared.remove(&entity),
        }
    }
    let mut whole = outlet.backlog.fresh.clone();
    if !whole.is_empty() {
        whole.extend(channel.dangling.iter().filter_map(|entity| Some((*entity, outlet.entities.id(*entity)?))));
    }
    for (entity, id) in whole {
        components.get(entity).into_iter().for_each(|component| channel.write(outlet, entity, id, Some(component)));
    }
    changed.iter().for_each(|(entity, id, component)| {
        if channel.is_games_write(entity, &component) {
            channel.write(outlet, entity, id.0, Some(&component));
        }
    });
    channel.loaded.clear();
    channel.stored_at = ticks.this_run();
}

pub(super) fn store_one<C: Component, W: Sent>(
    In(entity): In<Entity>,
    components: Query<(&NetId, Option<Ref<C>>)>,
    mut channel: ResMut<Channel<C, W>>,
    mut outlet: Outlet,
    ticks: SystemChangeTick,
) {
    match components.get(entity) {
        Ok((id, Some(component)))
            if component.last_changed().is_newer_than(channel.stored_at, ticks.this_run())
                && channel.is_games_write(entity, &component) =>
        {
            channel.write(&mut outlet, entity, id.0, Some(&component));
            channel.loaded.insert(entity, component.last_changed());
        }
        Ok((id, None)) => channel.write(&mut outlet, entity, id.0, None),
        _ => {}
    }
}

/// Why a client may not write to an entity now.
fn objection(client: &Client, id: EntityId, is_stepping: bool) -> Option<&'static str> {
    match client.is_predicted(id) {
        true if is_stepping => None,
        true => Some("the entity is predicted, so change it only in `PredictedUpdate`"),
        false if client.role(id) == Some(Role::Authority) => None,
        false if is_stepping => Some("the entity is not predicted here; filter the query with `Stepped`"),
        false => Some("this client has no authority over the entity; run the system only if `has_server`"),
    }
}

impl<C: Component, W: Sent> Channel<C, W> {
    #[inline]
    fn is_games_write(&self, entity: Entity, component: &Ref<C>) -> bool {
        self.loaded.is_empty() || self.loaded.get(&entity) != Some(&component.last_changed())
    }

    /// `component` is `None` if the game has removed it.
    fn write(&mut self, outlet: &mut Outlet, entity: Entity, id: EntityId, component: Option<&C>) {
        let Outlet { server, client, entities, living, backlog } = outlet;
        let home = match (server, client) {
            (Some(server), _) => server.world_mut(),
            (None, Some(client)) => {
                if let Some(why) = objection(client, id, backlog.is_stepping) {
                    let is_unchanged = |component| self.is_as_received(client, entities, id, component);
                    if self.shared.contains(&entity) && !component.is_some_and(is_unchanged) {
                        let text = format_args!("a change to `{}` was undone: {why}", W::definition().name);
                        backlog.errors.push((entity, not_allowed(text)));
                        backlog.reloads.push((entity, id, self.index));
                    }
                    return;
                }
                _ = if component.is_some() { self.shared.insert(entity) } else { self.shared.remove(&entity) };
                client.world_mut()
            }
            (None, None) => return,
        };
        let written = match component {
            // A change of level or a leaver took it, and the Bevy entity is about to follow.
            _ if !home.contains(id) => return,
            Some(component) => self.assign(home, (entities, living), entity, id, &(self.send)(component)),
            None if home.has::<W>(id) => home.remove::<W>(id),
            None => return,
        };
        // Both sides must go on from the same rounded values, and a trigger must not fire again with the next write.
        if written.is_ok() && (backlog.is_stepping || self.has_triggers) {
            backlog.reloads.push((entity, id, self.index));
        }
        backlog.errors.extend(written.err().map(|error| (entity, error)));
    }

    /// Whether only skipped fields differ from what the plugin gave the component.
    fn is_as_received(&self, client: &Client, entities: &NetEntities, id: EntityId, component: &C) -> bool {
        let given = entities.mapped(|| [client.world().get::<W>(id), client.shown::<W>(id)]);
        let is_same = |given| (self.send)(&(self.receive)(given, Some(component))) == (self.send)(component);
        given.into_iter().flatten().any(is_same)
    }

    /// A field that names an entity with no id is sent as naming none, so the other fields are not held up. That is an
    /// error unless the entity was despawned.
    fn assign(
        &mut self,
        home: &mut statecast::World,
        (entities, living): (&NetEntities, &Entities),
        entity: Entity,
        id: EntityId,
        value: &W,
    ) -> Result<(), Error> {
        let assign = |home: &mut statecast::World, rule| entities.mapped_with(rule, || home.assign(id, value));
        let (mut written, mut unreplicated) = assign(home, Rule::Lenient);
        if written.as_ref().is_err_and(|error| error.kind() == ErrorKind::NoEntity) {
            // It names an entity that statecast has lost already, or that this side cannot see.
            let (_, mut named) = assign(home, Rule::Survey);
            named.retain(|named| entities.named(*named).is_some_and(|id| !home.contains(id)));
            (written, unreplicated) = assign(home, Rule::Without(named));
        }
        unreplicated.retain(|named| living.contains_spawned(*named));
        if unreplicated.is_empty() {
            if !self.dangling.is_empty() {
                self.dangling.remove(&entity);
            }
            return written;
        }
        // This try fails, and so changes nothing. It is for the error, which names the field.
        if self.dangling.insert(entity) { written.and(assign(home, Rule::Refusing(unreplicated)).0) } else { written }
    }
}
