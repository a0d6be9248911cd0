//! The first pass: the workload with real clients.

use std::io::Write;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::{
    audience::Audience,
    compare::{RADIUS_TOLERANCE, compare},
    host::Host,
    tape::{Checksum, Frame, Step},
};
use crate::{
    library::{Client, Job, Server},
    scene::{Grid, Pose, Scene},
    workload::{Timed, Workload},
};

const LOSS: f64 = 0.02;
/// Round trips in ticks, dealt to the clients in turn. A lone client gets the middle one.
const ROUND_TRIPS: [usize; 5] = [4, 5, 6, 2, 3];
const MAX_LOADING_TICKS: u32 = 3_000;

/// What the server sent in the timed ticks.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Traffic {
    pub ticks: u32,
    /// Lost packets count.
    pub bytes: u64,
    /// Changed entities, once for each client that should see them. In a join, every entity.
    pub updates: u64,
    /// How many times the library wants its tape replayed.
    pub replays: usize,
}

/// Plays a workload and writes its tape. Fails unless every client ends with the right state.
pub struct Record<W> {
    pub workload: Workload,
    pub tape: W,
}

impl<W: Write> Job for Record<W> {
    type Output = Traffic;

    fn run<S: Server>(self) -> Result<Traffic> {
        let Self { workload, tape } = self;
        let sampling = S::sampling(&workload);
        let joining = workload.timed == Timed::Join;
        let host = Host::<S>::new(&workload, Scene::new(&workload))?;
        let audience = if S::IS_PEER {
            Audience::new(host.setup, |_| 1, 0.0)?
        } else {
            let loss = if joining { 0.0 } else { LOSS };
            Audience::new(host.setup, |client| ROUND_TRIPS[client % ROUND_TRIPS.len()], loss)?
        };
        let traffic = Traffic { replays: sampling.replays, ..Traffic::default() };
        let mut recorder = Recorder { host, audience, tape, traffic };

        recorder.load(joining)?;
        if joining {
            recorder.traffic.updates = (workload.entities * workload.clients) as u64;
        } else {
            (0..sampling.warm_up).try_for_each(|_| recorder.tick(Step::Move, false))?;
            (0..sampling.measured).try_for_each(|_| recorder.measured_tick())?;
        }
        (0..sampling.settle).try_for_each(|_| recorder.tick(Step::Rest, false))?;
        compare(&recorder.host, &recorder.audience.clients)?;
        recorder.tape.flush()?;
        Ok(recorder.traffic)
    }
}

struct Recorder<S: Server, W> {
    host: Host<S>,
    audience: Audience<S::Client>,
    tape: W,
    traffic: Traffic,
}

impl<S: Server, W: Write> Recorder<S, W> {
    fn tick(&mut self, step: Step, timed: bool) -> Result<()> {
        let received = self.audience.arrivals();
        let (mut sent, mut bytes) = (Checksum::default(), 0);
        self.host.tick(step, &received, |client, packet| {
            sent.add(client, packet);
            bytes += packet.bytes.len() as u64;
            self.audience.deliver(client, packet);
        })?;
        self.audience.tick(self.host.now())?;
        if timed {
            self.traffic.ticks += 1;
            self.traffic.bytes += bytes;
        }
        serde_json::to_writer(&mut self.tape, &Frame { step, timed, received, sent })?;
        Ok(writeln!(self.tape)?)
    }

    /// Connects the clients, and ticks a still world until they hold it and the server has read their answers.
    fn load(&mut self, timed: bool) -> Result<()> {
        let (scene, setup) = (&self.host.scene, self.host.setup);
        let grid = setup.view_radius.map(|radius| Grid::new(scene.poses(), radius - RADIUS_TOLERANCE));
        let due = |client| grid.as_ref().map_or(scene.poses().len(), |grid| grid.near(scene.followed_by(client)).len());
        let mut loading: Vec<_> = (0..setup.clients).map(|client| (client, due(client))).collect();

        self.tick(Step::Connect, timed)?;
        for _ in 0..MAX_LOADING_TICKS {
            // Counting can be slow, so stop at the first client that still waits.
            while loading.pop_if(|(client, due)| self.audience.clients[*client].entities() >= *due).is_some() {}
            if loading.is_empty() {
                return (0..self.audience.ticks_in_flight()).try_for_each(|_| self.tick(Step::Rest, timed));
            }
            self.tick(Step::Rest, timed)?;
        }
        let (client, due) = loading[loading.len() - 1];
        let held = self.audience.clients[client].entities();
        bail!("after {MAX_LOADING_TICKS} ticks, client {client} holds {held} of its {due} entities")
    }

    fn measured_tick(&mut self) -> Result<()> {
        let scene = &self.host.scene;
        let before: Vec<Pose> = scene.movers().map(|entity| scene.poses()[entity].rounded()).collect();
        self.tick(Step::Move, true)?;

        let (scene, setup) = (&self.host.scene, self.host.setup);
        let mut changed = vec![false; scene.poses().len()];
        for (entity, before) in scene.movers().zip(before) {
            changed[entity] = scene.poses()[entity].rounded() != before;
        }
        let updates = match setup.view_radius {
            None => changed.iter().filter(|&&changed| changed).count() * setup.clients,
            Some(radius) => {
                let grid = Grid::new(scene.poses(), radius);
                let seen = (0..setup.clients).flat_map(|client| grid.near(scene.followed_by(client)));
                seen.filter(|&entity| changed[entity]).count()
            }
        };
        self.traffic.updates += updates as u64;
        Ok(())
    }
}
