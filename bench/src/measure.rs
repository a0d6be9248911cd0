//! Turns a workload and a library into a row, with each pass in a child process of its own.

use std::{
    env,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use crate::{
    library::Library,
    report::{PerRoom, Row},
    run::{Cost, Traffic},
    workload::{Timed, Workload},
};

pub fn measure(workload: Workload, library: Library) -> Result<Row> {
    let folder = tempfile::tempdir().context("cannot make a folder for the tape")?;
    let tape = folder.path().join("tape");
    let traffic: Traffic = pass("record", workload, library, &tape)?;
    let costs = (0..traffic.replays).map(|_| pass("replay", workload, library, &tape)).collect::<Result<_>>()?;
    Ok(row(workload, library, &traffic, costs))
}

fn pass<T: DeserializeOwned>(name: &str, workload: Workload, library: Library, tape: &Path) -> Result<T> {
    let mut child = Command::new(env::current_exe()?);
    child.args([name, workload.name, &library.to_string()]).arg(tape).stderr(Stdio::inherit());
    let output = child.output().context("cannot start a child process")?;
    ensure!(output.status.success(), "{} on {library} failed in its {name} pass ({})", workload.name, output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Time and memory are those of the replay with the median time.
fn row(workload: Workload, library: Library, traffic: &Traffic, mut costs: Vec<Cost>) -> Row {
    costs.sort_by_key(|cost| cost.cpu);
    let cost = &costs[costs.len() / 2];
    let ticks = match workload.timed {
        Timed::Ticks => f64::from(traffic.ticks),
        Timed::Join => 1.0,
    };
    let (seconds, rooms) = (cost.cpu.as_secs_f64() / ticks, workload.rooms as f64);
    let per_room = (workload.rooms > 1).then(|| PerRoom {
        rooms: workload.rooms,
        us_per_room_tick: seconds * 1e6 / rooms,
        kb_per_room: cost.peak_bytes.map(|bytes| bytes as f64 / 1e3 / rooms),
    });
    Row {
        workload: workload.name,
        library,
        server_ms_per_tick: seconds * 1e3,
        bits_per_update: (traffic.updates > 0).then(|| traffic.bytes as f64 * 8.0 / traffic.updates as f64),
        bytes_per_client_tick: traffic.bytes as f64 / workload.clients as f64 / rooms / ticks,
        peak_mb: cost.peak_bytes.map(|bytes| bytes as f64 / 1e6),
        ticks: traffic.ticks,
        per_room,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::{Value, json};

    use super::*;

    fn json_row(name: &str, updates: u64) -> Value {
        let costs = [9, 1, 2].map(|n| Cost { cpu: Duration::from_secs(n), peak_bytes: Some(n * 1_000_000) });
        let traffic = Traffic { ticks: 10, bytes: 5_000, updates, replays: 3 };
        json!(row(Workload::named(name).unwrap(), Library::BevyReplicon, &traffic, costs.into()))
    }

    #[test]
    fn a_row_is_the_mean_tick_of_the_median_replay() {
        let expected = json!({
            "workload": "arena", "library": "bevy_replicon", "server_ms_per_tick": 200.0, "bits_per_update": 40.0,
            "bytes_per_client_tick": 5.0, "peak_mb": 2.0, "ticks": 10,
        });
        assert_eq!(json_row("arena", 1_000), expected);
    }

    #[test]
    fn rooms_are_reported_together_and_each() {
        let expected = json!({
            "workload": "rooms", "library": "bevy_replicon", "server_ms_per_tick": 200.0, "bits_per_update": 40.0,
            "bytes_per_client_tick": 0.125, "peak_mb": 2.0, "ticks": 10,
            "rooms": 1_000, "us_per_room_tick": 200.0, "kb_per_room": 2.0,
        });
        assert_eq!(json_row("rooms", 1_000), expected);
    }

    #[test]
    fn a_join_is_reported_whole() {
        let row = json_row("join", 1_000);
        assert_eq!((&row["server_ms_per_tick"], &row["bytes_per_client_tick"]), (&json!(2_000.0), &json!(5_000.0)));
    }

    #[test]
    fn without_updates_there_are_no_bits_per_update() {
        assert_eq!(json_row("idle", 0)["bits_per_update"], Value::Null);
    }
}
