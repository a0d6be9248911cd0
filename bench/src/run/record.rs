//! The first pass: the workload with real clients.

use std::{io::Write, mem, time::Duration};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::{
    audience::Audience,
    compare::{RADIUS_TOLERANCE, compare},
    host::Host,
    tape::{Checksum, Exchange, Frame, Step},
};
use crate::{
    library::{Client, Job, Server},
    scene::{Grid, Scene},
    workload::{Timed, Workload},
};

pub const LOSS: f64 = 0.02;
/// Round trips in ticks, dealt to the clients in turn. A lone client gets the middle one.
pub const ROUND_TRIPS: [usize; 5] = [4, 5, 6, 2, 3];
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
    /// What all clients spent on reading those packets and answering them.
    pub decoding: Option<Duration>,
}

/// Plays a workload and writes its tape. Fails unless every client ends with the right state.
pub struct Record<W> {
    pub workload: Workload,
    pub tape: W,
}

impl<W: Write> Job for Record<W> {
    type Output = Traffic;

    fn run<S: Server>(self) -> Result<Traffic> {
        // On one thread, so that a replay on several shows that they send the same bytes.
        let (workload, tape) = (Workload { threads: 1, ..self.workload }, self.tape);
        let sampling = S::sampling(&workload);
        let joining = workload.timed == Timed::Join;
        let rooms = (0..workload.rooms).map(|number| Room::<S>::new(&workload, number)).collect::<Result<_>>()?;
        let traffic = Traffic { replays: sampling.replays, ..Traffic::default() };
        let mut recorder = Recorder { rooms, tape, traffic };

        recorder.load(joining)?;
        if joining {
            recorder.traffic.updates = (workload.entities * workload.clients * workload.rooms) as u64;
        } else {
            (0..sampling.warm_up).try_for_each(|_| recorder.tick(Step::Move, false))?;
            (0..sampling.measured).try_for_each(|_| recorder.measured_tick())?;
        }
        (0..sampling.settle).try_for_each(|_| recorder.tick(Step::Rest, false))?;
        for (number, room) in recorder.rooms.iter().enumerate() {
            compare(&room.host, &room.audience.clients).with_context(|| format!("room {number}"))?;
        }
        recorder.tape.flush()?;
        Ok(recorder.traffic)
    }
}

/// One server and its clients.
struct Room<S: Server> {
    host: Host<S>,
    audience: Audience<S::Client>,
}

impl<S: Server> Room<S> {
    fn new(workload: &Workload, number: usize) -> Result<Self> {
        let host = Host::<S>::new(workload, Scene::new(workload, number))?;
        let audience = if S::IS_PEER {
            Audience::new(host.setup, number, |_| 1, 0.0)?
        } else {
            let loss = if workload.timed == Timed::Join { 0.0 } else { LOSS };
            let round_trip = |client| ROUND_TRIPS[(number * workload.clients + client) % ROUND_TRIPS.len()];
            Audience::new(host.setup, number, round_trip, loss)?
        };
        Ok(Self { host, audience })
    }

    /// Adds what the server sends to `bytes`.
    fn tick(&mut self, step: Step, bytes: &mut u64) -> Result<Exchange> {
        let (received, mut sent) = (self.audience.arrivals(), Checksum::default());
        self.host.advance(step);
        self.host.serve(step, &received, |client, packet| {
            sent.add(client, packet);
            *bytes += packet.bytes.len() as u64;
            self.audience.deliver(client, packet);
        })?;
        self.audience.tick(self.host.now())?;
        Ok(Exchange { received, sent })
    }

    /// How many entities each client must hold.
    fn dues(&self) -> Vec<usize> {
        let (scene, setup) = (&self.host.scene, self.host.setup);
        let grid = setup.view_radius.map(|radius| Grid::new(scene.poses(), radius - RADIUS_TOLERANCE));
        let due = |client| grid.as_ref().map_or(scene.poses().len(), |grid| grid.near(scene.followed_by(client)).len());
        (0..setup.clients).map(due).collect()
    }
}

struct Recorder<S: Server, W> {
    rooms: Vec<Room<S>>,
    tape: W,
    traffic: Traffic,
}

impl<S: Server, W: Write> Recorder<S, W> {
    fn tick(&mut self, step: Step, timed: bool) -> Result<()> {
        let mut bytes = 0;
        let rooms = self.rooms.iter_mut().map(|room| room.tick(step, &mut bytes)).collect::<Result<_>>()?;
        let decoding: Duration = self.rooms.iter_mut().map(|room| mem::take(&mut room.audience.spent)).sum();
        if timed {
            *self.traffic.decoding.get_or_insert_default() += decoding;
            self.traffic.ticks += 1;
            self.traffic.bytes += bytes;
        }
        serde_json::to_writer(&mut self.tape, &Frame { step, timed, rooms })?;
        Ok(writeln!(self.tape)?)
    }

    /// Connects the clients, and ticks a still world until they hold it and the server has read their answers.
    fn load(&mut self, timed: bool) -> Result<()> {
        let mut loading = Vec::new();
        for (number, room) in self.rooms.iter().enumerate() {
            loading.extend(room.dues().into_iter().enumerate().map(|(client, due)| (number, client, due)));
        }
        let held = |rooms: &[Room<S>], room: usize, client: usize| rooms[room].audience.clients[client].entities();

        self.tick(Step::Connect, timed)?;
        for _ in 0..MAX_LOADING_TICKS {
            // Counting can be slow, so stop at the first client that still waits.
            while loading.pop_if(|(room, client, due)| held(&self.rooms, *room, *client) >= *due).is_some() {}
            if loading.is_empty() {
                let in_flight = self.rooms.iter().map(|room| room.audience.ticks_in_flight()).fold(0, usize::max);
                return (0..in_flight).try_for_each(|_| self.tick(Step::Rest, timed));
            }
            self.tick(Step::Rest, timed)?;
        }
        let (room, client, due) = loading[loading.len() - 1];
        let held = held(&self.rooms, room, client);
        bail!("after {MAX_LOADING_TICKS} ticks, client {client} of room {room} holds {held} of its {due} entities")
    }

    fn measured_tick(&mut self) -> Result<()> {
        let before: Vec<_> = self.rooms.iter().map(|room| room.host.scene.rounded_movers()).collect();
        self.tick(Step::Move, true)?;
        for (Room { host, .. }, before) in self.rooms.iter().zip(before) {
            self.traffic.updates += host.scene.updates(before, host.setup.clients, host.setup.view_radius);
        }
        Ok(())
    }
}
