//! Resources and server-only components, each as an ordinary replicated component that a system keeps up to date.

use bevy_app::{App, FixedPostUpdate};
use bevy_ecs::prelude::*;

use crate::channels::{self, Channel};
use crate::{NetSystems, Replica, Replicable, Replicated, has_server};

/// A resource's value, on an entity that every player sees.
#[derive(Component)]
struct Carried<R: Resource>(R);

pub(crate) fn add_resource<R: Resource + Replicable + Clone + PartialEq>(app: &mut App) {
    let receive = |new, old: Option<&Carried<R>>| Carried(merge(new, old.map(|old| &old.0)));
    channels::add(app, |carried: &Carried<R>| carried.0.clone(), Box::new(receive));
    app.world_mut().resource_mut::<Channel<Carried<R>, R>>().on_loss = |world| _ = world.remove_resource::<R>();
    app.add_observer(unload::<R>).add_systems(FixedPostUpdate, carry::<R>.in_set(NetSystems::Feed).run_if(has_server));
}

/// The new value, with the old one's skipped fields.
pub(crate) fn merge<T: Replicable + Clone>(new: T, old: Option<&T>) -> T {
    let Some(mut merged) = old.cloned() else { return new };
    merged.take_replicated(new);
    merged
}

/// A carrier that loses its resource stays, since a client keeps the resource of one that merely disappears.
fn carry<R: Resource + Clone>(
    resource: Option<Res<R>>,
    mut loaded: Query<(Entity, &mut Carried<R>), With<Replicated>>,
    mut emptied: Local<Option<Entity>>,
    replicated: Query<(), With<Replicated>>,
    mut commands: Commands,
) {
    match (resource, loaded.iter_mut().next()) {
        (Some(resource), Some((_, mut carried))) if resource.is_changed() => carried.0 = resource.clone(),
        (Some(resource), None) => match emptied.take().filter(|carrier| replicated.contains(*carrier)) {
            Some(carrier) => _ = commands.entity(carrier).insert(Carried(resource.clone())),
            None => _ = commands.spawn((Replicated, Carried(resource.clone()))),
        },
        (None, Some((carrier, _))) => *emptied = Some(commands.entity(carrier).remove::<Carried<R>>().id()),
        _ => {}
    }
}

fn unload<R: Resource + Replicable + Clone>(
    insert: On<Insert, Carried<R>>,
    carriers: Query<&Carried<R>, With<Replica>>,
    resource: Option<Res<R>>,
    mut commands: Commands,
) {
    if let Ok(carried) = carriers.get(insert.entity) {
        commands.insert_resource(merge(carried.0.clone(), resource.as_deref()));
    }
}

pub(crate) fn add_feed<S: Component, C: Component + PartialEq>(app: &mut App, view: fn(&S) -> C) {
    let feed = move |sources: Query<(Entity, &S, Option<&C>), Changed<S>>, mut commands: Commands| {
        for (entity, source, old) in &sources {
            let new = view(source);
            if old != Some(&new) {
                commands.entity(entity).try_insert(new);
            }
        }
    };
    let starve = |remove: On<Remove, S>, sources: Query<(), Without<Replica>>, mut commands: Commands| {
        if sources.contains(remove.entity) {
            commands.entity(remove.entity).try_remove::<C>();
        }
    };
    app.add_observer(starve).add_systems(FixedPostUpdate, feed.in_set(NetSystems::Feed).run_if(has_server));
}
