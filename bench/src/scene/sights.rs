//! Who should see what, as the scene moves.

use super::{Grid, Pose, Scene};
use crate::workload::Workload;

/// The radius query that peers are given.
pub struct Sights {
    radius: Option<f32>,
    /// What each client was last told is in its radius.
    inside: Vec<Vec<usize>>,
}

impl Sights {
    pub fn new(workload: &Workload) -> Self {
        Self { radius: workload.view_radius, inside: vec![Vec::new(); workload.clients] }
    }

    /// Each client and entity that have crossed the radius since the last query, and whether inwards.
    pub fn crossings(&mut self, scene: &Scene) -> Vec<(usize, usize, bool)> {
        let Some(radius) = self.radius else { return Vec::new() };
        let grid = Grid::new(scene.poses(), radius);
        let mut crossings = Vec::new();
        for (client, before) in self.inside.iter_mut().enumerate() {
            let after = grid.near(scene.followed_by(client));
            for (these, others, inside) in [(&after, &*before, true), (&*before, &after, false)] {
                let only_here = these.iter().filter(|entity| others.binary_search(entity).is_err());
                crossings.extend(only_here.map(|&entity| (client, entity, inside)));
            }
            *before = after;
        }
        crossings
    }
}

impl Scene {
    pub fn rounded_movers(&self) -> Vec<Pose> {
        self.movers().map(|entity| self.poses()[entity].rounded()).collect()
    }

    /// The entities that have changed since `rounded_movers` gave `before`, once for each client that should see them.
    pub fn updates(&self, before: Vec<Pose>, clients: usize, radius: Option<f32>) -> u64 {
        let mut changed = vec![false; self.poses().len()];
        for (entity, before) in self.movers().zip(before) {
            changed[entity] = self.poses()[entity].rounded() != before;
        }
        let Some(radius) = radius else { return (changed.iter().filter(|&&changed| changed).count() * clients) as u64 };
        let grid = Grid::new(self.poses(), radius);
        (0..clients).flat_map(|client| grid.near(self.followed_by(client))).filter(|&entity| changed[entity]).count()
            as u64
    }
}
