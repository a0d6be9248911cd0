//! Seeded motion over rolling ground.

use std::f32::consts::{PI, TAU};

use fastrand::Rng;

use super::Pose;
use crate::workload::{TICK_RATE, Workload};

const SEED: u64 = 1;
/// Metres a second.
const SPEEDS: (f32, f32) = (1.5, 6.0);
/// Radians a second.
const MAX_TURN_RATE: f32 = 1.5;
/// The most that a turn rate changes in one tick, in radians a second.
const WANDER: f32 = 0.2;

pub struct Scene {
    rng: Rng,
    /// The square is centred on the origin, which keeps variable-length integers short for libraries that use them.
    half_side: f32,
    poses: Vec<Pose>,
    movers: Vec<Mover>,
}

struct Mover {
    entity: usize,
    speed: f32,
    turn_rate: f32,
}

impl Scene {
    /// Each room has motion of its own.
    pub fn new(workload: &Workload, room: usize) -> Self {
        let mut rng = Rng::with_seed(SEED + room as u64);
        let half_side = workload.side / 2.0;
        let poses = (0..workload.entities)
            .map(|_| on_ground(within(&mut rng, half_side), within(&mut rng, half_side), rng.f32() * TAU))
            .collect();
        let moving = workload.mover_stride.into_iter().flat_map(|stride| (0..workload.entities).step_by(stride));
        let movers = moving
            .map(|entity| Mover {
                entity,
                speed: SPEEDS.0 + rng.f32() * (SPEEDS.1 - SPEEDS.0),
                turn_rate: within(&mut rng, MAX_TURN_RATE),
            })
            .collect();
        Self { rng, half_side, poses, movers }
    }

    /// Every entity's pose. Elsewhere, an entity is named by its index here.
    pub fn poses(&self) -> &[Pose] {
        &self.poses
    }

    pub fn movers(&self) -> impl Iterator<Item = usize> {
        self.movers.iter().map(|mover| mover.entity)
    }

    /// The mover that a client follows, where clients have a view radius.
    pub fn followed_by(&self, client: usize) -> usize {
        self.movers[client].entity
    }

    /// Moves every mover on by one tick. At the edge of the square it bounces.
    pub fn advance(&mut self) {
        let seconds = 1.0 / TICK_RATE as f32;
        for mover in &mut self.movers {
            let pose = &mut self.poses[mover.entity];
            mover.turn_rate = (mover.turn_rate + within(&mut self.rng, WANDER)).clamp(-MAX_TURN_RATE, MAX_TURN_RATE);
            let [x, y, _] = pose.position;
            let stride = mover.speed * seconds;
            let mut yaw = pose.yaw + mover.turn_rate * seconds;
            if (x + stride * yaw.cos()).abs() > self.half_side {
                yaw = PI - yaw;
            }
            if (y + stride * yaw.sin()).abs() > self.half_side {
                yaw = -yaw;
            }
            *pose = on_ground(x + stride * yaw.cos(), y + stride * yaw.sin(), yaw.rem_euclid(TAU));
        }
    }
}

fn within(rng: &mut Rng, limit: f32) -> f32 {
    (rng.f32() * 2.0 - 1.0) * limit
}

/// Hills 6 m from trough to crest, with slopes of up to 15%.
fn on_ground(x: f32, y: f32, yaw: f32) -> Pose {
    Pose { position: [x, y, 3.0 * (x / 20.0).sin() * (y / 27.0).cos()], yaw }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scene() -> Scene {
        Scene::new(
            &Workload { entities: 50, side: 20.0, mover_stride: Some(5), ..Workload::named("arena").unwrap() },
            0,
        )
    }

    #[test]
    fn movers_keep_to_their_speeds_and_the_square_and_the_rest_stand_still() {
        let mut scene = scene();
        for _ in 0..600 {
            let before = scene.poses().to_vec();
            scene.advance();
            for (entity, (old, new)) in before.iter().zip(scene.poses()).enumerate() {
                let speed = old.ground_distance(new) * TICK_RATE as f32;
                assert!(if entity % 5 == 0 { (1.49..6.01).contains(&speed) } else { old == new }, "{entity}: {speed}");
                assert!(new.position[..2].iter().all(|metres| metres.abs() <= 10.001), "{entity}: {new:?}");
            }
        }
    }

    #[test]
    fn every_run_sees_the_same_motion() {
        let (mut first, mut second) = (scene(), scene());
        for _ in 0..30 {
            first.advance();
            second.advance();
        }
        assert_eq!(first.poses(), second.poses());
    }
}
