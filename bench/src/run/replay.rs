//! The second pass: the server alone, timed.

use std::{fs, io::BufRead, time::Duration};

use anyhow::{Context, Result, ensure};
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
    /// The process's highest resident memory, less what it held before it made the server. Known on Linux only.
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
        let scene = Scene::new(&self.workload);
        let before = memory("VmRSS:");
        let mut host = Host::<S>::new(&self.workload, scene)?;
        let mut cpu = None;
        for (tick, line) in (1..).zip(self.tape.lines()) {
            let frame: Frame = serde_json::from_str(&line?).with_context(|| format!("line {tick} is not a frame"))?;
            ensure!(
                (frame.step == Step::Connect) == (tick == 1)
                    && frame.received.iter().all(|(client, _)| client < self.workload.clients),
                "line {tick} of the tape was not recorded on this workload"
            );
            let mut sent = Checksum::default();
            let spent = host.tick(frame.step, &frame.received, |client, packet| sent.add(client, packet))?;
            ensure!(
                sent == frame.sent,
                "at tick {tick} the server sent other bytes than on the tape: either the tape is from another \
                 workload or build, or the server is not deterministic"
            );
            if frame.timed {
                *cpu.get_or_insert_default() += spent;
            }
        }
        let peak_bytes = memory("VmHWM:").zip(before).map(|(peak, before)| peak.saturating_sub(before));
        Ok(Cost { cpu: cpu.context("the tape has no timed tick")?, peak_bytes })
    }
}

/// One of the kernel's memory figures for this process, in bytes.
fn memory(label: &str) -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let value = status.lines().find_map(|line| line.strip_prefix(label))?;
    Some(value.trim().strip_suffix(" kB")?.parse::<u64>().ok()? * 1_024)
}
