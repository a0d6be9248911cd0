//! Plays a trace into a server's world, as a game would.

use std::collections::{BTreeMap, HashMap};
use std::f64::consts::TAU;

use anyhow::{Context, Result};
use statecast::{EntityId, Replicate, Server, Tick};

use crate::motion::{Motion, Row};

/// Wide floats keep centimetres exact on a map grid, and cost nothing more on the wire.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Body {
    #[net(precision = 0.01, position)]
    pub(super) position: [f64; 3],
    #[net(angle, bits = 10)]
    pub(super) yaw: f32,
}

impl From<&Row> for Body {
    fn from(&Row { position, yaw, .. }: &Row) -> Body {
        Body { position, yaw: (yaw % TAU) as f32 }
    }
}

/// One stay of a trace's entity in the world. An id that leaves and returns is a new entity to the server.
#[derive(Clone, Copy, Debug)]
pub(super) struct Life {
    pub(super) entity: usize,
    /// The first and the latest step played on which it had a row.
    pub(super) first: u64,
    pub(super) last: u64,
}

#[derive(Debug)]
pub(super) struct Player<'a> {
    pub(super) motion: &'a Motion,
    /// The server's tick for step 0.
    start: Tick,
    played: u64,
    present: BTreeMap<usize, EntityId>,
    lives: HashMap<EntityId, Life>,
}

impl<'a> Player<'a> {
    /// The first step must be played before the server's next tick, and then one before each tick.
    pub(super) fn new(motion: &'a Motion, server: &Server) -> Player<'a> {
        let start = server.current_tick();
        Player { motion, start, played: 0, present: BTreeMap::new(), lives: HashMap::new() }
    }

    /// Writes the next step.
    pub(super) fn play(&mut self, server: &mut Server) -> Result<()> {
        let (step, world) = (self.played, server.world_mut());
        let rows = self.motion.at(step);
        let left = |entity: &usize, _: &mut EntityId| rows.binary_search_by_key(entity, |row| row.entity).is_err();
        for (_, id) in self.present.extract_if(.., left) {
            world.despawn(id)?;
        }
        for row in rows {
            let written = match self.present.get(&row.entity) {
                Some(&id) => world.set(id, Body::from(row)).map(|()| id),
                None => world.spawn(Body::from(row)),
            };
            let id = written.with_context(|| format!("cannot write {}", self.motion.describe(step, row.entity)))?;
            self.present.insert(row.entity, id);
            self.lives.entry(id).or_insert(Life { entity: row.entity, first: step, last: step }).last = step;
        }
        self.played += 1;
        Ok(())
    }

    pub(super) fn latest_step(&self) -> u64 {
        self.played.saturating_sub(1)
    }

    /// The step that the world showed on a tick. After the last step played it stands still.
    pub(super) fn step_at(&self, tick: Tick) -> Option<u64> {
        Some(tick.get().checked_sub(self.start.get())?.min(self.latest_step()))
    }

    pub(super) fn life(&self, id: EntityId) -> Option<Life> {
        self.lives.get(&id).copied()
    }

    pub(super) fn appearances(&self) -> usize {
        self.lives.len()
    }

    /// The entities of the latest step.
    pub(super) fn present(&self) -> impl ExactSizeIterator<Item = EntityId> {
        self.present.values().copied()
    }
}
