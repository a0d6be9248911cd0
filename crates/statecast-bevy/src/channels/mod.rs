//! A channel copies one component between the Bevy world and statecast's, in both directions.

mod load;
mod store;

use std::sync::Arc;

use bevy_app::App;
use bevy_ecs::change_detection::Tick;
use bevy_ecs::entity::{EntityHashMap, EntityHashSet};
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{ScheduleLabel, SingleThreadedExecutor};
use bevy_platform::collections::HashMap;
use statecast::{ComponentId, EntityId, Error, Name, Type};

use crate::{NetId, error};

/// The type that a component is sent as.
pub(crate) trait Sent: statecast::Component + PartialEq + Send + Sync {}

impl<T: statecast::Component + PartialEq + Send + Sync> Sent for T {}

/// Whether a value that this side may write is replaced by statecast's rounded one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precision {
    /// Only if they differ once rounded, so that slow motion adds up. A [`Smooth`](crate::Smooth) one gets what is shown.
    Keep,
    Exact,
}

/// Makes the component from what was sent, given the one that the entity has.
pub(crate) type Receive<C, W> = Box<dyn Fn(W, Option<&C>) -> C + Send + Sync>;

/// The channel of component `C`, which is sent as `W`.
#[derive(Resource)]
pub(crate) struct Channel<C: Component, W: Sent> {
    send: fn(&C) -> W,
    receive: Receive<C, W>,
    /// Runs when statecast's side loses the component.
    pub(crate) on_loss: fn(&mut World),
    index: usize,
    has_triggers: bool,
    /// When the plugin itself wrote the component, which is then no news for statecast.
    loaded: EntityHashMap<Tick>,
    stored_at: Tick,
    removed: Vec<Entity>,
    /// On a client, the entities whose component statecast has too. On any other it is the client's own business.
    shared: EntityHashSet,
    /// The entities whose component names an entity that is not replicated yet.
    dangling: EntityHashSet,
}

/// A channel, without its types.
#[derive(Clone, Copy)]
pub(crate) struct Port {
    pub(crate) register: fn(&mut statecast::World) -> Result<ComponentId, Error>,
    pub(crate) watch: fn(&mut statecast::World),
    pub(crate) load: fn(&mut World, Entity, EntityId, Precision),
    /// Stores one entity's component now, if the game has changed it.
    pub(crate) store: fn(&mut World, Entity),
    pub(crate) reset: fn(&mut World),
    pub(crate) is_interpolated: bool,
}

#[derive(Resource, Default)]
pub(crate) struct Ports {
    pub(crate) all: Arc<[Port]>,
    by_name: HashMap<Name, usize>,
}

/// What storing has yet to do, and what it leaves for afterwards, since its systems may not run observers.
#[derive(Resource, Default)]
pub(crate) struct Backlog {
    /// Entities that have just been given ids. All their components are stored, changed or not.
    pub(crate) fresh: Vec<(Entity, EntityId)>,
    /// The writes at hand are those of a step.
    pub(crate) is_stepping: bool,
    reloads: Vec<(Entity, EntityId, usize)>,
    errors: Vec<(Entity, Error)>,
}

#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
struct Store;

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<Ports>().init_resource::<Backlog>();
    app.edit_schedule(Store, |schedule| _ = schedule.set_executor(SingleThreadedExecutor::new()));
}

/// # Panics
///
/// If another component is sent under the same name.
pub(crate) fn add<C: Component, W: Sent>(app: &mut App, send: fn(&C) -> W, receive: Receive<C, W>) {
    if app.world().contains_resource::<Channel<C, W>>() {
        return;
    }
    let (def, mut ports) = (W::definition(), app.world_mut().resource_mut::<Ports>());
    let index = ports.all.len();
    let is_taken = ports.by_name.insert(def.name.clone(), index).is_some();
    assert!(!is_taken, "two components are replicated as `{}`; give one `#[net(name = \"..\")]`", def.name);
    let port = Port {
        register: statecast::World::register::<W>,
        watch: statecast::World::watch::<W>,
        load: load::load::<C, W>,
        store: |world, entity| _ = world.run_system_cached_with(store::store_one::<C, W>, entity),
        reset: |world| world.resource_mut::<Channel<C, W>>().reset(),
        is_interpolated: def.is_interpolated(),
    };
    ports.all = ports.all.iter().copied().chain([port]).collect();
    app.insert_resource(Channel {
        send,
        receive,
        on_loss: |_| {},
        index,
        has_triggers: def.fields.iter().any(|field| field.ty == Type::Trigger),
        loaded: EntityHashMap::default(),
        stored_at: Tick::new(0),
        removed: Vec::new(),
        shared: EntityHashSet::default(),
        dangling: EntityHashSet::default(),
    });
    app.add_systems(Store, store::store::<C, W>).add_observer(note_removal::<C, W>);
}

/// `RemovedComponents` forgets after two frames, and a tick may be further off.
fn note_removal<C: Component, W: Sent>(
    remove: On<Remove, C>,
    replicated: Query<(), With<NetId>>,
    mut channel: ResMut<Channel<C, W>>,
) {
    if replicated.contains(remove.entity) || channel.shared.contains(&remove.entity) {
        channel.removed.push(remove.entity);
    }
}

impl<C: Component, W: Sent> Channel<C, W> {
    fn reset(&mut self) {
        self.removed.clear();
        self.shared.clear();
        self.dangling.clear();
    }
}

impl Ports {
    pub(crate) fn find(&self, home: &statecast::World, component: ComponentId) -> Option<Port> {
        self.by_name.get(&home.schema().component(component)?.name).map(|index| self.all[*index])
    }
}

pub(crate) fn ports(world: &World) -> Arc<[Port]> {
    world.resource::<Ports>().all.clone()
}

/// Writes every component that the game has changed to statecast.
pub(crate) fn store_all(world: &mut World) {
    world.run_schedule(Store);
    let mut backlog = world.resource_mut::<Backlog>();
    backlog.fresh.clear();
    let (reloads, errors) = (std::mem::take(&mut backlog.reloads), std::mem::take(&mut backlog.errors));
    let ports = ports(world);
    for (entity, id, index) in reloads {
        (ports[index].load)(world, entity, id, Precision::Exact);
    }
    for (entity, error) in errors {
        error::report(world, Some(entity), error);
    }
}

/// Brings each of an entity's components up to date with statecast.
pub(crate) fn load_all(world: &mut World, entity: Entity, id: EntityId, precision: Precision) {
    ports(world).iter().for_each(|port| (port.load)(world, entity, id, precision));
}
