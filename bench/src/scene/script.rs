//! A workload's motion as a file, for a peer that is not written in Rust.
//!
//! It is all 32-bit integers, in this machine's byte order:
//!
//! ```text
//! clients, entities, movers, the largest coordinate, whether there is a radius, ticks of warm-up
//! each mover's entity; each entity's x, y, z and yaw
//! for connecting, and then for each tick: each mover's x, y, z and yaw; a count; that many of client, entity, inwards
//! ```

use super::{Pose, Scene, Sights, pose::POSITION_STEP};
use crate::workload::{Sampling, Workload};

fn steps(pose: &Pose) -> [i32; 4] {
    let [x, y, z] = pose.position_steps();
    [x, y, z, pose.yaw_steps().into()]
}

pub fn script(workload: &Workload, sampling: Sampling) -> Vec<u8> {
    let (mut scene, mut sights) = (Scene::new(workload, 0), Sights::new(workload));
    let (reach, has_radius) = ((workload.side / 2.0 / POSITION_STEP).ceil() as usize, workload.view_radius.is_some());
    let head = [workload.clients, workload.entities, scene.movers().count(), reach, has_radius.into()];
    let head = head.into_iter().chain([sampling.warm_up as usize]).chain(scene.movers());
    let mut words: Vec<i32> = head.map(|word| word as i32).chain(scene.poses().iter().flat_map(steps)).collect();
    for _ in 0..=sampling.warm_up + sampling.measured {
        let crossings = sights.crossings(&scene);
        words.extend(scene.movers().flat_map(|entity| steps(&scene.poses()[entity])));
        words.push(crossings.len() as i32);
        words.extend(
            crossings.iter().flat_map(|&(client, entity, inside)| [client as i32, entity as i32, inside.into()]),
        );
        scene.advance();
    }
    words.into_iter().flat_map(i32::to_ne_bytes).collect()
}

/// The updates that clients should see in the measured ticks.
pub fn updates(workload: &Workload, sampling: Sampling) -> u64 {
    let mut scene = Scene::new(workload, 0);
    (0..sampling.warm_up).for_each(|_| scene.advance());
    let tick = |_| {
        let before = scene.rounded_movers();
        scene.advance();
        scene.updates(before, workload.clients, workload.view_radius)
    };
    (0..sampling.measured).map(tick).sum()
}
