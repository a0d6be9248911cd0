//! The schedule that a server runs on each tick, and a client ahead of it and again when it was wrong.

mod inputs;
mod rollback;

use std::time::Duration;

use bevy_app::App;
use bevy_ecs::entity::EntityHashMap;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use bevy_time::Time;
use statecast::{Next, Step, Tick};

pub use inputs::LocalInput;
pub(crate) use inputs::{InputPort, add_input};
pub(crate) use rollback::{add_component_history, add_resource_history};

use crate::channels::{self, Backlog, Precision};
use crate::entities::{self, entity_of, mark};
use crate::{NetClient, NetId, NetServer, Replica, Replicated, home, player};

/// The fixed schedule that is predicted. Its systems are ordinary ones, and `Res<Time>` gives the length of a tick.
///
/// A server runs it once a tick. Once the game has an [input](crate::NetApp::add_input), a client runs it too, ahead of
/// the server, and runs it again from the server's values when those differ. So a system may use only the input,
/// replicated components and what is [rolled back](crate::NetApp::roll_back). What it writes is rounded after each run.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct PredictedUpdate;

/// A query filter for the entities that [`PredictedUpdate`] may write to: all but a client's copies that it does not
/// predict.
pub type Stepped = Or<(With<Predicted>, Without<Replica>)>;

/// On a client, the entity is predicted. Those that the player owns are, and those marked [`Predict`].
#[derive(Component, Clone, Copy, Debug)]
#[component(clone_behavior = Ignore)]
pub struct Predicted;

/// Has a client predict an entity that it does not own, such as a ball or another player. Those get no input.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Predict;

/// Marks an entity that [`PredictedUpdate`] spawns because of a player's input, such as a shot.
///
/// That player has it at once, and keeps the same entity when the server's arrives. It owns it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[require(Replicated)]
pub struct PredictedSpawn {
    /// The entity that has the input.
    pub by: Entity,
    /// Tells kinds of spawn apart, within one step.
    pub key: u16,
}

/// The run of [`PredictedUpdate`] that is under way, or else the last.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CurrentStep {
    /// The server's tick that it belongs to.
    pub tick: Tick,
    /// A client has run this tick before, or is catching up.
    pub is_replay: bool,
}

/// A run condition for effects, such as sounds, that a replay must not repeat.
pub fn is_new_step(step: Res<CurrentStep>) -> bool {
    !step.is_replay
}

#[derive(Resource, Default)]
pub(crate) struct Prediction {
    /// The entities that have inputs, each with its player's step.
    steered: EntityHashMap<Step>,
    /// On a client, those that were chosen with `Predict`.
    chosen: Vec<statecast::EntityId>,
    histories: Vec<rollback::Port>,
}

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<Prediction>().init_resource::<CurrentStep>();
}

/// Forgets what belongs to the last server.
pub(crate) fn reset(world: &mut World) {
    world.get_resource::<InputPort>().copied().into_iter().for_each(|port| (port.clear)(world));
    world.resource_mut::<Prediction>().chosen.clear();
    world.resource::<Prediction>().histories.clone().into_iter().for_each(|history| (history.clear)(world));
}

/// The step and key under which an entity is a predicted spawn, if it is one.
pub(crate) fn spawning_step(world: &World, entity: Entity) -> Option<(Step, u16)> {
    let spawn = world.get::<PredictedSpawn>(entity).filter(|_| world.resource::<Backlog>().is_stepping)?;
    Some((*world.resource::<Prediction>().steered.get(&spawn.by)?, spawn.key))
}

pub(crate) fn run_server(world: &mut World) {
    let (port, has_systems) = (world.get_resource::<InputPort>().copied(), has_systems(world));
    if port.is_some() || has_systems {
        entities::flush(world);
    }
    port.into_iter().for_each(|port| (port.serve)(world));
    if has_systems {
        let server = world.resource::<NetServer>();
        run(world, CurrentStep { tick: server.current_tick(), is_replay: false }, server.tick_rate());
    }
}

pub(crate) fn run_client(world: &mut World) {
    let Some(port) = world.get_resource::<InputPort>().copied() else { return };
    entities::flush(world);
    choose(world);
    let (now, histories) = (home::now(world), world.resource::<Prediction>().histories.clone());
    // Between frames, the components of a predicted entity may hold what is drawn.
    let (mut is_loaded, mut has_rolled_back) = (false, false);
    while let Some(next) = world.resource_mut::<NetClient>().next_step(now) {
        match next {
            Next::Rollback { to, .. } => {
                histories.iter().for_each(|history| (history.restore)(world, to));
                (is_loaded, has_rolled_back) = (false, true);
            }
            Next::Step(step) => {
                if !std::mem::replace(&mut is_loaded, true) {
                    load_predicted(world);
                }
                (port.predict)(world, step);
                let rate = world.resource::<NetClient>().tick_rate().unwrap_or(1.0);
                run(world, CurrentStep { tick: step.tick, is_replay: step.is_replay }, rate);
                histories.iter().for_each(|history| (history.save)(world));
            }
            _ => {}
        }
    }
    if has_rolled_back && !is_loaded {
        load_predicted(world);
    }
}

fn has_systems(world: &World) -> bool {
    world.resource::<Schedules>().contains(PredictedUpdate)
}

/// One step, with a clock that is the same on every machine.
fn run(world: &mut World, step: CurrentStep, tick_rate: f64) {
    // The rate is the server's word, and a time that overflows would panic.
    let length = Duration::from_secs_f64(tick_rate.clamp(0.1, 1000.0).recip());
    let mut time = Time::<()>::default();
    time.advance_to(Duration::from_nanos(step.tick.get().saturating_sub(1).saturating_mul(length.as_nanos() as u64)));
    time.advance_by(length);
    let outer = std::mem::replace(&mut *world.resource_mut::<Time>(), time);
    *world.resource_mut::<CurrentStep>() = step;
    world.resource_mut::<Backlog>().is_stepping = true;
    _ = world.try_run_schedule(PredictedUpdate);
    entities::flush(world);
    world.resource_mut::<Backlog>().is_stepping = false;
    *world.resource_mut::<Time>() = outer;
}

fn choose(world: &mut World) {
    let choose =
        |wanted: Query<&NetId, With<Predict>>, mut client: ResMut<NetClient>, mut state: ResMut<Prediction>| {
            let wanted: Vec<_> = wanted.iter().map(|id| id.0).collect();
            std::mem::take(&mut state.chosen).into_iter().for_each(|id| _ = client.predict(id, None));
            wanted.iter().for_each(|id| _ = client.predict(*id, Some(true)));
            state.chosen = wanted;
        };
    _ = world.run_system_cached(choose);
}

/// Marks the predicted entities, and gives them their predicted values.
fn load_predicted(world: &mut World) {
    let lapsed = |marked: Query<(Entity, &NetId), With<Predicted>>, client: Res<NetClient>| {
        marked.iter().map(|(entity, id)| (entity, id.0)).filter(|it| !client.is_predicted(it.1)).collect::<Vec<_>>()
    };
    for (entity, id) in world.run_system_cached(lapsed).unwrap_or_default() {
        mark(world, entity, Predicted, false);
        channels::load_all(world, entity, id, Precision::Keep);
    }
    for id in world.resource::<NetClient>().predicted().collect::<Vec<_>>() {
        player::revive(world, id);
        if let Some(entity) = entity_of(world, id) {
            mark(world, entity, Predicted, true);
            channels::load_all(world, entity, id, Precision::Exact);
        }
    }
}
