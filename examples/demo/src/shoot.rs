//! Shoot: **lag compensation** (`docs/prediction.md`).
//!
//! A player sees the targets a little in the past, and the shot reaches the server later still. So the server judges it
//! against the world as that player's screen showed it, and nobody has to aim ahead.

use statecast::{Call, EntityId, Error, PrefabDef, Replicate, Server, Step, World};

use crate::body::{Body, Point, distance};
use crate::map::Land;
use crate::step::Controls;
use crate::{player, view};

const COOLDOWN_TICKS: u8 = 8;
/// How far a shot goes, in tiles.
pub const RANGE: f64 = 12.0;
const TARGET_RADIUS: f64 = 0.5;
/// How finely a shot's path is searched.
const STRIDE: f64 = 0.1;
/// How far a target swings to each side.
const SWING: f64 = 2.6;

/// The state of a player's gun. The step function writes it, so it is predicted.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Gun {
    /// Ticks until it can fire again.
    #[net(to = owner)]
    pub cooldown: u8,
}

/// Something to shoot at.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Target {
    /// The middle of its track.
    #[net(to = server)]
    pub anchor: Point,
}

/// Tells those who see a player, which includes that player, of its shot. It has a channel of its own so that it and
/// chat never wait for each other.
#[derive(Call, Debug)]
#[net(to = viewers, channel = 1)]
pub struct Shot {
    /// Where it ended.
    #[net(precision = 0.01)]
    pub end: Point,
    /// The target that it hit, if any.
    pub target: EntityId,
}

pub(crate) fn set_up(server: &mut Server) -> Result<(), Error> {
    let world = server.world_mut();
    world.add_prefab(PrefabDef::new("target").with(Body::default()).with(Target::default()))?;
    world.add_call(Shot::definition())?;
    let land = Land::of(world);
    land.find("O").try_for_each(|anchor| view::spawn(server, "target", (Body::at(anchor), Target { anchor })).map(drop))
}

/// The gun's part of the step function. Returns whether it fired.
pub(crate) fn pull_trigger(world: &mut World, step: &Step, pawn: EntityId, controls: &Controls) -> Result<bool, Error> {
    world.update(pawn, |gun: &mut Gun| {
        // A missing input repeats the last one, which is fine for walking but would fire a shot that nobody aimed.
        let fires = controls.fire && !step.is_missing && gun.cooldown == 0;
        gun.cooldown = if fires { COOLDOWN_TICKS } else { gun.cooldown.saturating_sub(1) };
        fires
    })
}

/// Works out what a shot hit.
pub(crate) fn judge(server: &mut Server, step: &Step, aim: f64) -> Result<(), Error> {
    let Some(shooter) = step.pawn else { return Ok(()) };
    let seen = server.rewind(step.client)?;
    let targets = seen.iter::<Body>().filter(|(entity, _)| server.world().has::<Target>(*entity));
    let start = server.world().get_field(shooter, Body::POSITION)?;
    let shot = trace(Land::of(server.world()), start, aim, &targets.collect::<Vec<_>>());
    if shot.target != EntityId::NONE {
        player::award(server.world_mut(), shooter, 1)?;
    }
    server.call_on(shooter, &shot).map(drop)
}

/// Follows a shot to the first target, wall, tree or rock.
fn trace(land: Land, start: Point, aim: f64, targets: &[(EntityId, Body)]) -> Shot {
    let (sin, cos) = aim.sin_cos();
    let mut end = start;
    while distance(start, end) < RANGE && !"#TRK".contains(land.tile(end)) {
        end = [end[0] + cos * STRIDE, end[1] + sin * STRIDE];
        if let Some((target, _)) = targets.iter().find(|(_, body)| distance(body.position, end) < TARGET_RADIUS) {
            return Shot { end, target: *target };
        }
    }
    Shot { end, target: EntityId::NONE }
}

/// Swings the targets, each at its own pace.
pub(crate) fn tick(server: &mut Server) -> Result<(), Error> {
    let seconds = server.current_tick().get() as f64 / server.tick_rate();
    let world = server.world_mut();
    for (index, (entity, Target { anchor })) in world.iter::<Target>().enumerate().collect::<Vec<_>>() {
        let swing = (seconds * (1.6 - 0.3 * index as f64)).sin() * SWING;
        world.set_field(entity, Body::POSITION, [anchor[0] + swing, anchor[1]])?;
    }
    Ok(())
}
