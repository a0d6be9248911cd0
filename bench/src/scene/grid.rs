//! The benchmark's own radius query. It says what clients should see, and serves peers that have none.

use std::collections::HashMap;

use super::Pose;

pub struct Grid<'a> {
    poses: &'a [Pose],
    radius: f32,
    cells: HashMap<[i32; 2], Vec<usize>>,
}

impl<'a> Grid<'a> {
    pub fn new(poses: &'a [Pose], radius: f32) -> Self {
        let mut cells = HashMap::<_, Vec<_>>::new();
        for (entity, pose) in poses.iter().enumerate() {
            cells.entry(cell(pose, radius)).or_default().push(entity);
        }
        Self { poses, radius, cells }
    }

    /// The entities within the radius of `centre` over the ground, itself included, in ascending order.
    pub fn near(&self, centre: usize) -> Vec<usize> {
        let centre = &self.poses[centre];
        let [x, y] = cell(centre, self.radius);
        let around = (x - 1..=x + 1).flat_map(|x| (y - 1..=y + 1).map(move |y| [x, y]));
        let candidates = around.filter_map(|cell| self.cells.get(&cell)).flatten().copied();
        let mut near: Vec<_> =
            candidates.filter(|&entity| self.poses[entity].ground_distance(centre) <= self.radius).collect();
        near.sort();
        near
    }
}

fn cell(pose: &Pose, size: f32) -> [i32; 2] {
    [0, 1].map(|axis| (pose.position[axis] / size).floor() as i32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{scene::Scene, workload::Workload};

    #[test]
    fn the_grid_finds_what_a_scan_of_everything_finds() {
        let scene = Scene::new(&Workload { entities: 300, ..Workload::named("arena").unwrap() }, 0);
        let poses = scene.poses();
        let grid = Grid::new(poses, 20.0);
        for (centre, pose) in poses.iter().enumerate() {
            let scan: Vec<_> = (0..poses.len()).filter(|&other| poses[other].ground_distance(pose) <= 20.0).collect();
            assert_eq!(grid.near(centre), scan);
        }
    }
}
