//! Turns a workload and a library into a row, with each pass in a child process of its own.

use std::{
    env,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

use crate::{
    library::{Library, colyseus::Colyseus},
    report::{Packets, PerRoom, Row},
    run::{
        Cost, Traffic,
        live::{self, Served, Watched},
    },
    scene,
    workload::{Sampling, Timed, Workload},
};

pub fn measure(workload: Workload, library: Library) -> Result<Row> {
    let own = |pass: &str| {
        let mut child = Command::new(env::current_exe().unwrap_or_default());
        child.args([pass, workload.name]);
        child
    };
    let colyseus = Library::COLYSEUS.contains(&library).then(|| Colyseus::new(&workload, library)).transpose()?;
    let (traffic, costs) = match (colyseus, workload.timed) {
        (Some(peer), Timed::Live) => return live_row(workload, library, peer.sampling, |pass| peer.command(pass)),
        (None, Timed::Live) => return live_row(workload, library, live::SAMPLING, own),
        (Some(peer), _) => peer.run(&workload)?,
        (None, _) => {
            let folder = tempfile::tempdir().context("cannot make a folder for the tape")?;
            let pass = |name| {
                let mut child = own(name);
                child.arg(library.to_string()).arg(folder.path().join("tape"));
                child
            };
            let traffic: Traffic = output(pass("record"))?;
            let costs = (0..traffic.replays).map(|_| output(pass("replay"))).collect::<Result<_>>()?;
            (traffic, costs)
        }
    };
    Ok(row(workload, library, &traffic, costs))
}

/// What a child process prints.
pub fn output<T: DeserializeOwned>(mut child: Command) -> Result<T> {
    let output = child.stderr(Stdio::inherit()).output().with_context(|| format!("cannot start {child:?}"))?;
    ensure!(output.status.success(), "{child:?} failed ({})", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// [`live`] gives what the two ends say.
fn live_row(workload: Workload, library: Library, sampling: Sampling, end: impl Fn(&str) -> Command) -> Result<Row> {
    let start = |child: &mut Command| child.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut server = start(&mut end("serve")).context("cannot start the server")?;
    let mut lines = BufReader::new(server.stdout.take().context("the server has no output")?).lines();
    let mut line = || lines.next().context("the server failed")?.context("cannot hear the server");
    let clients = start(end("watch").arg(line()?)).context("cannot start the clients")?;
    let rested = line();
    let watched = clients.wait_with_output()?;
    drop(server.stdin.take());
    let served = rested.and_then(|_| line());
    server.wait()?;
    ensure!(watched.status.success(), "the clients failed ({})", watched.status);

    let (Served { bytes, received, cost }, Watched { sent }) =
        (serde_json::from_str(&served?)?, serde_json::from_slice(&watched.stdout)?);
    let updates = scene::updates(&workload, sampling);
    let traffic = Traffic { ticks: sampling.measured, bytes, updates, ..Traffic::default() };
    let packets = Some(Packets { client_packets_sent: sent, client_packets_received: received });
    Ok(Row { packets, ..row(workload, library, &traffic, vec![cost]) })
}

/// Time and memory are those of the replay with the median time.
fn row(workload: Workload, library: Library, traffic: &Traffic, mut costs: Vec<Cost>) -> Row {
    costs.sort_by_key(|cost| cost.cpu);
    let cost = &costs[costs.len() / 2];
    let ticks = match workload.timed {
        Timed::Ticks | Timed::Live => f64::from(traffic.ticks),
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
        wall_ms_per_tick: cost.wall.map(|wall| wall.as_secs_f64() * 1e3 / ticks),
        client_ms_per_tick: traffic
            .decoding
            .map(|all| all.as_secs_f64() * 1e3 / workload.clients as f64 / rooms / ticks),
        per_room,
        packets: None,
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::{Value, json};

    use super::*;

    fn json_row(name: &str, updates: u64) -> Value {
        let costs = [9, 1, 2].map(|n| Cost {
            cpu: Duration::from_secs(n),
            wall: None,
            own: None,
            peak_bytes: Some(n * 1_000_000),
        });
        let traffic = Traffic { ticks: 10, bytes: 5_000, updates, replays: 3, decoding: Some(Duration::from_secs(4)) };
        json!(row(Workload::named(name).unwrap(), Library::BevyReplicon, &traffic, costs.into()))
    }

    #[test]
    fn a_row_is_the_mean_tick_of_the_median_replay() {
        let expected = json!({
            "workload": "arena", "library": "bevy_replicon", "server_ms_per_tick": 200.0, "bits_per_update": 40.0,
            "bytes_per_client_tick": 5.0, "peak_mb": 2.0, "ticks": 10, "client_ms_per_tick": 4.0,
        });
        assert_eq!(json_row("arena", 1_000), expected);
    }

    #[test]
    fn rooms_are_reported_together_and_each() {
        let expected = json!({
            "workload": "rooms", "library": "bevy_replicon", "server_ms_per_tick": 200.0, "bits_per_update": 40.0,
            "bytes_per_client_tick": 0.125, "peak_mb": 2.0, "ticks": 10, "client_ms_per_tick": 0.1,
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
