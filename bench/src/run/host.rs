//! A game around a library's server. Both passes tick it here, so they make the same calls.

use std::time::Duration;

use anyhow::Result;

use super::tape::{Inbox, Step};
use crate::{
    library::{Packet, Server, Setup},
    scene::{Pose, Scene, Sights, State},
    workload::{TICK_RATE, Workload},
};

pub const HEALTH: Option<u8> = Some(100);

pub struct Host<S: Server> {
    pub setup: Setup,
    pub scene: Scene,
    pub server: S,
    /// The library's id for each entity of the scene.
    pub ids: Vec<S::Id>,
    ticks: u32,
    writes: Vec<(S::Id, Pose)>,
    crossings: Vec<(usize, usize, bool)>,
    sights: Sights,
}

impl<S: Server> Host<S> {
    /// Spawns the scene and runs one tick without clients, so that a join does not pay for the spawning.
    pub fn new(workload: &Workload, scene: Scene) -> Result<Self> {
        let setup = Setup::of(workload);
        let mut server = S::new(setup)?;
        let ids =
            scene.poses().iter().map(|&pose| server.spawn(State { pose, health: HEALTH })).collect::<Result<_>>()?;
        server.tick(Duration::ZERO, |_, _| {})?;
        let sights = Sights::new(workload);
        Ok(Self { setup, scene, server, ids, ticks: 0, writes: Vec::new(), crossings: Vec::new(), sights })
    }

    /// The time of the latest tick.
    pub fn now(&self) -> Duration {
        Duration::from_secs_f64(f64::from(self.ticks) / TICK_RATE)
    }

    /// The game's part of a tick, which is not timed.
    pub fn advance(&mut self, step: Step) {
        self.ticks += 1;
        self.writes.clear();
        if step == Step::Move {
            self.scene.advance();
            self.writes.extend(self.scene.movers().map(|entity| (self.ids[entity], self.scene.poses()[entity])));
        }
        self.crossings = if S::IS_PEER && step != Step::Rest { self.sights.crossings(&self.scene) } else { Vec::new() };
    }

    /// The server's part of the same tick.
    pub fn serve(&mut self, step: Step, received: &Inbox, send: impl FnMut(usize, Packet<'_>)) -> Result<()> {
        if step == Step::Connect {
            for client in 0..self.setup.clients {
                self.server.connect(self.setup.view_radius.map(|_| self.ids[self.scene.followed_by(client)]))?;
            }
        }
        for (client, packet) in received.iter() {
            self.server.receive(client, packet);
        }
        self.server.write(&self.writes)?;
        for &(client, entity, inside) in &self.crossings {
            self.server.set_in_radius(client, self.ids[entity], inside);
        }
        self.server.tick(self.now(), send)
    }
}
