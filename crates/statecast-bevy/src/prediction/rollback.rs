//! State that is not replicated, and goes back with a rollback all the same.

use bevy_app::App;
use bevy_ecs::prelude::*;
use statecast::{History, Tick};

use super::{Predicted, Prediction};
use crate::NetClient;
use crate::entities::edit;

#[derive(Clone, Copy)]
pub(super) struct Port {
    pub(super) save: fn(&mut World),
    pub(super) restore: fn(&mut World, Tick),
    pub(super) clear: fn(&mut World),
}

#[derive(Resource)]
struct Past<S: Send + Sync + 'static>(History<S>);

/// Each predicted entity, with its component if it had one.
type Components<C> = Vec<(Entity, Option<C>)>;

fn add<S: Send + Sync + 'static>(app: &mut App, save: fn(&mut World), restore: fn(&mut World, Tick)) {
    if !app.world().contains_resource::<Past<S>>() {
        let clear = |world: &mut World| world.insert_resource(Past::<S>(History::default()));
        clear(app.world_mut());
        app.world_mut().resource_mut::<Prediction>().histories.push(Port { save, restore, clear });
    }
}

pub(crate) fn add_component_history<C: Component + Clone>(app: &mut App) {
    fn save<C: Component + Clone>(
        predicted: Query<(Entity, Option<&C>), With<Predicted>>,
        client: Res<NetClient>,
        mut past: ResMut<Past<Components<C>>>,
    ) {
        past.0.save(&client, predicted.iter().map(|(entity, component)| (entity, component.cloned())).collect());
    }
    let restore = |world: &mut World, to| {
        let saved = world.resource_mut::<Past<Components<C>>>().0.restore(to).cloned();
        for (entity, component) in saved.into_iter().flatten() {
            edit(world, entity, |entity| match component {
                Some(component) => _ = entity.insert(component),
                None => _ = entity.remove::<C>(),
            });
        }
    };
    add::<Components<C>>(app, |world| _ = world.run_system_cached(save::<C>), restore);
}

pub(crate) fn add_resource_history<R: Resource + Clone>(app: &mut App) {
    fn save<R: Resource + Clone>(resource: Option<Res<R>>, client: Res<NetClient>, mut past: ResMut<Past<Option<R>>>) {
        past.0.save(&client, resource.as_deref().cloned());
    }
    let restore = |world: &mut World, to| match world.resource_mut::<Past<Option<R>>>().0.restore(to).cloned() {
        Some(Some(resource)) => world.insert_resource(resource),
        Some(None) => _ = world.remove_resource::<R>(),
        None => {}
    };
    add::<Option<R>>(app, |world| _ = world.run_system_cached(save::<R>), restore);
}
