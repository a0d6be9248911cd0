//! Walk: **prediction** (`docs/prediction.md`).
//!
//! This runs on both sides, so it uses nothing but the world and the input.

use statecast::{EntityId, Error, Step, World};

use crate::body::{Body, Point};
use crate::door;
use crate::map::Land;
use crate::step::Controls;

/// Tiles a second.
const SPEED: f64 = 5.0;

/// Half the width of a walker or a cart. The last 0.005 keeps a position clear of a wall when it is rounded to 0.01.
const HALF_WIDTH: f64 = 0.305;

pub(crate) fn walk(world: &mut World, step: &Step, pawn: EntityId, controls: &Controls) -> Result<(), Error> {
    let mut body: Body = world.get(pawn)?;
    slide(world, step, &mut body.position, controls.heading().map(|part| part * SPEED));
    if !step.is_missing {
        body.facing = controls.aim;
    }
    world.set(pawn, body)
}

/// Moves for one tick, one axis at a time so as to slide along walls. Returns which axes were blocked.
pub(crate) fn slide(world: &World, step: &Step, position: &mut Point, velocity: [f64; 2]) -> [bool; 2] {
    [0, 1].map(|axis| {
        let mut next = *position;
        next[axis] += velocity[axis] * f64::from(step.seconds);
        let is_blocked = is_blocked(world, next);
        if !is_blocked {
            *position = next;
        }
        is_blocked
    })
}

fn is_blocked(world: &World, [x, y]: Point) -> bool {
    let (west, east, north, south) = (x - HALF_WIDTH, x + HALF_WIDTH, y - HALF_WIDTH, y + HALF_WIDTH);
    let corners = [[west, north], [east, north], [west, south], [east, south]];
    let land = Land::of(world);
    corners.into_iter().any(|corner| land.is_solid(corner) || door::is_shut_at(world, corner))
}
