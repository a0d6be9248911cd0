//! `--record`, and the two commands that read what it writes.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use statecast::{Client, ClientSettings, Replicate};
use statecast_net::{ClientNet, Clock};
use tempfile::{TempDir, tempdir};

use crate::program::{clean_run, command, refusal, rows};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/samples/skirmish.csv");

#[derive(Replicate, Default)]
struct Body {
    #[net(precision = 0.01)]
    position: [f64; 3],
}

fn record(folder: &TempDir) -> PathBuf {
    let path = folder.path().join("skirmish.screc");
    clean_run(command(SAMPLE, "--rate 20 --loss 10 --record").arg(&path));
    path
}

fn statecast(verb: &str, file: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_statecast"));
    command.arg(verb).arg(file);
    command
}

fn export(file: &Path) -> (Vec<Value>, String) {
    let output = statecast("export", file).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let lines = output.stdout.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
    (lines.collect(), String::from_utf8(output.stderr).unwrap())
}

/// Whether these are the places of the sample's entities on a tick, each to the centimetre.
fn is_the_traces(tick: i64, mut places: Vec<[f64; 3]>) -> bool {
    let take = |(_, real): (_, [f64; 4])| {
        let is_close = |place: &[f64; 3]| (0..3).all(|axis| (place[axis] - real[axis]).abs() < 0.005001);
        places.iter().position(is_close).map(|index| places.swap_remove(index)).is_some()
    };
    rows(SAMPLE).into_iter().filter(|((at, _), _)| *at == tick).all(take) && places.is_empty()
}

#[test]
fn u13_the_export_of_a_recorded_trace_has_the_traces_state_on_every_tick() {
    let folder = tempdir().unwrap();
    let (lines, notes) = export(&record(&folder));
    let [first, last] = ["tick", "last_tick"].map(|key| lines[0][key].as_i64().unwrap());
    assert_eq!((&lines[0]["type"], last - first, &*notes), (&"recording".into(), 199, ""));

    let mut places = BTreeMap::<String, [f64; 3]>::new();
    for tick in first..=last {
        for line in lines.iter().filter(|line| line["tick"] == tick) {
            let entity = line["entity"].as_str().unwrap_or_default().to_owned();
            if let Ok(place) = serde_json::from_value(line["components"]["Body"]["position"].clone()) {
                places.insert(entity, place);
            } else if line["type"] == "leave" {
                places.remove(&entity).unwrap();
            }
        }
        assert!(is_the_traces(tick - first, places.values().copied().collect()), "tick {}", tick - first);
    }
}

#[test]
fn a_recording_that_was_cut_short_exports_up_to_the_cut_and_a_damaged_one_is_refused() {
    let folder = tempdir().unwrap();
    let path = record(&folder);
    let (mut bytes, (whole, _)) = (std::fs::read(&path).unwrap(), export(&path));
    let middle = bytes.len() / 2;

    std::fs::write(&path, &bytes[..middle]).unwrap();
    let (lines, notes) = export(&path);
    assert!(notes.contains("cut short") && lines[0]["cut_short"] == true, "{notes}");
    assert!(lines.len() > whole.len() / 3 && lines[1..] == whole[1..lines.len()]);

    bytes[middle] ^= 1;
    std::fs::write(&path, &bytes).unwrap();
    for verb in ["export", "replay"] {
        assert!(refusal(&mut statecast(verb, &path)).contains("it is damaged at byte"));
        assert!(refusal(&mut statecast(verb, Path::new(SAMPLE))).contains("it is not a statecast recording"));
    }
    assert!(refusal(command(SAMPLE, "--rate 20 --record").arg(&path)).contains("is never overwritten"));
    assert_eq!(std::fs::read(&path).unwrap(), bytes);
}

struct Cinema {
    program: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Cinema {
    /// What follows `start` on the next line that has it.
    fn line(&mut self, start: &str) -> String {
        self.lines.find_map(|line| line.unwrap().strip_prefix(start).map(String::from)).unwrap()
    }

    fn tell(&mut self, order: &str) {
        writeln!(self.program.stdin.as_ref().unwrap(), "{order}").unwrap();
    }
}

impl Drop for Cinema {
    fn drop(&mut self) {
        self.program.kill().and_then(|()| self.program.wait()).ok();
    }
}

#[test]
fn u13_a_replay_serves_the_traces_states_to_an_ordinary_client_through_seeks_and_speeds() {
    let folder = tempdir().unwrap();
    let mut replay = statecast("replay", &record(&folder));
    let mut program = replay.arg("--paused").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut cinema = Cinema { lines: BufReader::new(program.stdout.take().unwrap()).lines(), program };
    let mut net = ClientNet::connect(&cinema.line("join at ").parse().unwrap()).unwrap();
    assert!(cinema.line("inspector: ").starts_with("http://127.0.0.1:"));

    let (mut client, mut clock) = (Client::new(ClientSettings::default()), Clock::new(30.0).unwrap());
    client.world_mut().register::<Body>().unwrap();
    for (orders, tick) in [("status", 0), ("seek 5s", 100), ("seek 1.5s", 30), ("speed 20\nplay", 199)] {
        cinema.tell(orders);
        let start = Instant::now();
        while !is_the_traces(tick, client.world().iter::<Body>().map(|(_, body)| body.position).collect()) {
            assert!(start.elapsed() < Duration::from_secs(120), "the client never had tick {tick}");
            net.receive(&mut client);
            while client.poll_event().is_some() {}
            client.tick(clock.now());
            net.send(&mut client);
            clock.wait();
        }
    }

    cinema.tell("speed 0");
    assert_eq!(cinema.line("a speed is "), "from 0.01 to 100, not 0");
    cinema.tell("rewind");
    assert!(cinema.line("\"rewind\" is not a command").contains("seek 90s"));
    cinema.tell("quit");
    assert!(cinema.program.wait().unwrap().success());
}
