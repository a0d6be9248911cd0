//! The second pass: the server alone, timed.

use std::{
    fs,
    io::BufRead,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use cpu_time::{ProcessTime, ThreadTime};
use serde::{Deserialize, Serialize};

use super::{
    host::Host,
    tape::{Checksum, Frame, Step},
};
use crate::{
    library::{Job, Server},
    scene::Scene,
    workload::Workload,
};

#[derive(Debug, Serialize, Deserialize)]
pub struct Cost {
    /// The CPU time of all timed ticks together.
    pub cpu: Duration,
    /// The same by the clock.
    pub wall: Option<Duration>,
    /// The part of the CPU time that was the ticking thread's.
    pub own: Option<Duration>,
    /// The process's highest resident memory, less what it held before it made the servers. Known on Linux only.
    pub peak_bytes: Option<u64>,
}

/// Feeds a tape to a new server. Fails unless the server sends what it sent to the real clients.
pub struct Replay<R> {
    pub workload: Workload,
    pub tape: R,
}

impl<R: BufRead> Job for Replay<R> {
    type Output = Cost;

    fn run<S: Server>(self) -> Result<Cost> {
        let Self { workload, tape } = self;
        let scenes: Vec<_> = (0..workload.rooms).map(|room| Scene::new(&workload, room)).collect();
        let before = resident();
        let mut hosts = scenes.into_iter().map(|scene| Host::<S>::new(&workload, scene)).collect::<Result<Vec<_>>>()?;
        let (mut cpu, mut wall, mut own) = (None, None, None);
        for (tick, line) in (1..).zip(tape.lines()) {
            let frame: Frame = serde_json::from_str(&line?).with_context(|| format!("line {tick} is not a frame"))?;
            ensure!(
                (frame.step == Step::Connect) == (tick == 1)
                    && frame.rooms.len() == hosts.len()
                    && frame
                        .rooms
                        .iter()
                        .flat_map(|room| room.received.iter())
                        .all(|(client, _)| client < workload.clients),
                "line {tick} of the tape was not recorded on this workload"
            );
            hosts.iter_mut().for_each(|host| host.advance(frame.step));
            let thread = ThreadTime::now();
            let (mut is_same, start, clock) = (true, ProcessTime::now(), Instant::now());
            for (host, room) in hosts.iter_mut().zip(&frame.rooms) {
                let mut sent = Checksum::default();
                host.serve(frame.step, &room.received, |client, packet| sent.add(client, packet))?;
                is_same &= sent == room.sent;
            }
            let (waited, spent, ticking) = (clock.elapsed(), start.elapsed(), thread.elapsed());
            ensure!(
                is_same,
                "at tick {tick} the server sent other bytes than on the tape: either the tape is from another \
                 workload or build, or the server is not deterministic"
            );
            if frame.timed {
                *cpu.get_or_insert_default() += spent;
                *wall.get_or_insert_default() += waited;
                *own.get_or_insert_default() += ticking;
            }
        }
        Ok(Cost { cpu: cpu.context("the tape has no timed tick")?, wall, own, peak_bytes: peak_over(before) })
    }
}

pub fn resident() -> Option<u64> {
    memory("VmRSS:")
}

pub fn peak_over(resident: Option<u64>) -> Option<u64> {
    Some(memory("VmHWM:")?.saturating_sub(resident?))
}

/// One of the kernel's memory figures for this process, in bytes.
fn memory(label: &str) -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(label))?;
    Some(value.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1_024)
}
