//! The harness on small worlds, with every library in the build.

use std::{fmt::Write, time::Duration};

use anyhow::Result;

use super::{Record, Replay, Trace, Traffic};
use crate::{
    library::{Job, Library, Packet, Server, Setup},
    scene::{Pose, Recording, State},
    workload::{Sampling, Timed, WORKLOADS, Workload},
};

fn small(name: &str) -> Workload {
    let workload = Workload::named(name).unwrap();
    Workload { rooms: workload.rooms.min(3), clients: 5, entities: 200, side: 400.0, ..workload }
}

fn record(library: Library, workload: Workload) -> (Traffic, Vec<u8>) {
    let mut tape = Vec::new();
    (library.run(Record { workload, tape: &mut tape }).unwrap(), tape)
}

#[test]
fn every_workload_ends_right_and_replays_to_the_same_bytes() {
    for library in Library::built() {
        let has_tape = |workload: &Workload| workload.timed != Timed::Live && library.can_run(workload);
        for workload in WORKLOADS.into_iter().filter(has_tape).map(|workload| small(workload.name)) {
            let (traffic, tape) = record(library, workload);
            assert!(traffic.ticks > 0);
            library.run(Replay { workload, tape: tape.as_slice() }).unwrap();
        }
    }
}

#[test]
fn updates_are_the_changed_entities_that_each_client_should_see() {
    for library in Library::built() {
        let per_tick = |name| {
            let (traffic, _) = record(library, small(name));
            traffic.updates as f64 / f64::from(traffic.ticks)
        };
        assert_eq!([per_tick("arena"), per_tick("sparse"), per_tick("idle")], [5.0 * 200.0, 5.0 * 2.0, 0.0]);
        assert_eq!(per_tick("rooms"), 3.0 * 5.0 * 40.0);
        // Of the 40 movers, a client sees the one that it follows and at most a fifth of the square.
        assert!((5.0..5.0 * 15.0).contains(&per_tick("world")));
        assert_eq!(record(library, small("join")).0.updates, 5 * 200);
    }
}

#[test]
fn a_replay_that_sends_other_bytes_does_not_count() {
    for library in Library::built() {
        let (_, tape) = record(library, small("arena"));
        let workload = Workload { side: 399.0, ..small("arena") };
        let error = library.run(Replay { workload, tape: tape.as_slice() }).unwrap_err();
        assert!(error.to_string().contains("sent other bytes"), "{error:#}");
    }
}

/// Entity 1 walks throughout. Entity 2 leaves and returns. Tick 30 is empty.
fn recording() -> Recording {
    let mut text = String::from("tick,entity,x,y,z,yaw\n");
    for tick in (0..60).filter(|&tick| tick != 30) {
        for entity in 1..=if tick % 20 < 10 { 2 } else { 1 } {
            writeln!(text, "{tick},{entity},{},{entity},0,{}", tick as f32 * 0.13, tick as f32 * -0.2).unwrap();
        }
    }
    Recording::decode(text.as_bytes()).unwrap()
}

#[test]
fn a_trace_with_leavers_and_empty_ticks_replicates() {
    for library in Library::built() {
        assert!(library.run(Trace { recording: &recording(), rate: 25.0 }).unwrap() > 60);
    }
}

const IGNORES_WRITES: u8 = 0;
const FALLS_SILENT: u8 = 1;
const SEES_TOO_FAR: u8 = 2;

/// A real server with one fault, which the comparison has to find.
struct Faulty<S, const FAULT: u8> {
    server: S,
    writes: usize,
}

impl<S: Server, const FAULT: u8> Server for Faulty<S, FAULT> {
    type Id = S::Id;
    type Client = S::Client;

    const IS_PEER: bool = S::IS_PEER;

    fn sampling(_: &Workload) -> Sampling {
        Sampling { warm_up: 10, measured: 10, settle: 60, replays: 1 }
    }

    fn new(setup: Setup) -> Result<Self> {
        let view_radius = setup.view_radius.filter(|_| FAULT != SEES_TOO_FAR);
        Ok(Self { server: S::new(Setup { view_radius, ..setup })?, writes: 0 })
    }

    fn spawn(&mut self, state: State) -> Result<S::Id> {
        self.server.spawn(state)
    }

    fn despawn(&mut self, entity: S::Id) -> Result<()> {
        self.server.despawn(entity)
    }

    fn write(&mut self, poses: &[(S::Id, Pose)]) -> Result<()> {
        self.writes += usize::from(!poses.is_empty());
        if FAULT == IGNORES_WRITES { Ok(()) } else { self.server.write(poses) }
    }

    fn connect(&mut self, follows: Option<S::Id>) -> Result<()> {
        self.server.connect(follows.filter(|_| FAULT != SEES_TOO_FAR))
    }

    fn receive(&mut self, client: usize, packet: Packet<'_>) {
        self.server.receive(client, packet);
    }

    fn tick(&mut self, now: Duration, mut send: impl FnMut(usize, Packet<'_>)) -> Result<()> {
        let silent = FAULT == FALLS_SILENT && self.writes > 15;
        self.server.tick(now, |client, packet| {
            if !silent {
                send(client, packet);
            }
        })
    }

    fn state(&self, entity: S::Id) -> Option<State> {
        self.server.state(entity)
    }
}

struct WithFault<J, const FAULT: u8>(J);

impl<J: Job, const FAULT: u8> Job for WithFault<J, FAULT> {
    type Output = J::Output;

    fn run<S: Server>(self) -> Result<J::Output> {
        self.0.run::<Faulty<S, FAULT>>()
    }
}

fn assert_fails<const FAULT: u8, J: Job>(job: impl Fn() -> J, cause: &str) {
    for library in Library::built() {
        let error = library.run(WithFault::<J, FAULT>(job())).err().expect("the fault went unnoticed");
        assert!(format!("{error:#}").contains(cause), "{library}: {error:#}");
    }
}

#[test]
fn a_run_whose_server_drops_writes_does_not_count() {
    assert_fails::<IGNORES_WRITES, _>(|| Record { workload: small("arena"), tape: Vec::new() }, "but the game wrote");
}

#[test]
fn a_run_that_leaves_a_client_stale_does_not_count() {
    assert_fails::<FALLS_SILENT, _>(|| Record { workload: small("arena"), tape: Vec::new() }, "client 0 differs");
    assert_fails::<FALLS_SILENT, _>(|| Record { workload: small("rooms"), tape: Vec::new() }, "room 0: client 0");
    let recording = recording();
    assert_fails::<FALLS_SILENT, _>(|| Trace { recording: &recording, rate: 25.0 }, "the client differs");
}

#[test]
fn a_run_that_sends_beyond_the_radius_does_not_count() {
    assert_fails::<SEES_TOO_FAR, _>(|| Record { workload: small("world"), tape: Vec::new() }, "holds 200 entities");
}
