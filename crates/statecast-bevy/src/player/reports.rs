//! [`Updated`] events. Bevy keeps no old values, and a host's component is the server's, so each has a copy.

use bevy_app::App;
use bevy_ecs::prelude::*;
use statecast::{ComponentId, EntityId, Name};

use super::NetClient;
use crate::channels::Sent;
use crate::entities::edit;
use crate::events::raise;
use crate::{NetEntities, Updated};

/// Reports an entity's component if it has changed. With no id, it forgets what was reported.
type Report = fn(&mut World, Entity, Option<EntityId>);

#[derive(Resource, Default)]
pub(crate) struct Reports(Vec<(Name, Report)>);

#[derive(Component)]
#[component(clone_behavior = Ignore)]
struct Reported<W: Sent>(W);

impl Reports {
    pub(crate) fn watch(&self, home: &mut statecast::World) {
        self.0.iter().for_each(|(name, _)| home.watch_named(name.clone()));
    }
}

pub(crate) fn add_report<W: Sent + Clone>(app: &mut App) {
    let (name, mut reports) = (W::definition().name, app.world_mut().resource_mut::<Reports>());
    reports.0.retain(|report| report.0 != name);
    reports.0.push((name, report::<W>));
}

fn report<W: Sent + Clone>(world: &mut World, entity: Entity, id: Option<EntityId>) {
    let read = |id| world.resource::<NetEntities>().mapped(|| world.resource::<NetClient>().world().get::<W>(id).ok());
    let (old, new) = (world.get::<Reported<W>>(entity).map(|old| old.0.clone()), id.and_then(read));
    match new {
        _ if old == new || world.get_entity(entity).is_err() => {}
        None => edit(world, entity, |entity| _ = entity.remove::<Reported<W>>()),
        Some(new) => {
            edit(world, entity, |entity| _ = entity.insert(Reported(new.clone())));
            raise(world, Updated { entity, old, new });
        }
    }
}

pub(super) fn find(world: &World, component: ComponentId) -> Option<Report> {
    let name = &world.resource::<NetClient>().world().schema().component(component)?.name;
    world.resource::<Reports>().0.iter().find(|report| report.0 == *name).map(|report| report.1)
}

fn each(world: &mut World, entity: Entity, id: Option<EntityId>) {
    for index in 0..world.resource::<Reports>().0.len() {
        (world.resource::<Reports>().0[index].1)(world, entity, id);
    }
}

pub(super) fn all(world: &mut World, entity: Entity, id: EntityId) {
    each(world, entity, Some(id));
}

pub(super) fn forget(world: &mut World, entity: Entity) {
    each(world, entity, None);
}
