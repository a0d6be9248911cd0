use std::collections::BTreeMap;
use std::f64::consts::{PI, TAU};
use std::io::Read;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;

pub(crate) fn command(file: impl AsRef<Path>, flags: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_statecast"));
    command.arg("trace").arg(file.as_ref()).args(flags.split_whitespace());
    command
}

/// The JSON of a run that must succeed, with no violation.
#[track_caller]
pub(crate) fn clean_run(command: &mut Command) -> Value {
    let Output { status, stdout, stderr } = command.arg("--json").output().unwrap();
    assert!(status.success(), "{command:?}\n{}{}", String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    let report: Value = serde_json::from_slice(&stdout).unwrap();
    assert_eq!(report["violations"], 0);
    report
}

/// The message of a run that must fail without a result.
#[track_caller]
pub(crate) fn refusal(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(matches!(status.code(), Some(1 | 2)) && stdout.is_empty(), "{command:?}: {status}");
    String::from_utf8(stderr).unwrap()
}

pub(crate) fn kbit(report: &Value) -> f64 {
    report["kbit_per_client"].as_f64().unwrap()
}

/// A clean trace's values by tick and id, read without the program's own reader.
pub(crate) fn rows(path: impl AsRef<Path>) -> BTreeMap<(i64, String), [f64; 4]> {
    let mut bytes = std::fs::read(&path).unwrap();
    if path.as_ref().extension().unwrap() == "gz" {
        let packed = std::mem::take(&mut bytes);
        flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    }
    let mut table = csv::Reader::from_reader(&bytes[..]);
    assert_eq!(table.headers().unwrap(), &vec!["tick", "entity", "x", "y", "z", "yaw"]);
    let mut rows = BTreeMap::new();
    for row in table.deserialize() {
        let (tick, id, values) = row.unwrap();
        assert_eq!(rows.insert((tick, id), values), None, "a second row for tick {tick}");
    }
    rows
}

/// How much of a trace is in a dump, from 0 to 1.
pub(crate) struct Shares {
    pub(crate) all: f64,
    /// Of the rows that are over a centimetre from the tick before. Each arrives unless its own datagram is lost, while
    /// a resting entity is confirmed only when no earlier datagram is missing either.
    pub(crate) moving: f64,
}

/// Checks that each dumped row is the trace's own, rounded.
#[track_caller]
pub(crate) fn compare(dump: &Path, trace: &Path) -> Shares {
    let (dumped, original) = (rows(dump), rows(trace));
    for (key, got) in &dumped {
        let real = original.get(key).unwrap_or_else(|| panic!("the trace has no row {key:?}"));
        let turn = (got[3] - real[3] + PI).rem_euclid(TAU) - PI;
        let close = (0..3).all(|axis| (got[axis] - real[axis]).abs() < 0.005001) && turn.abs() < 0.00308;
        assert!(close, "{key:?}: dumped {got:?}, but the trace has {real:?}");
    }
    let moving = original.iter().filter(|((tick, id), now)| {
        original.get(&(tick - 1, id.clone())).is_some_and(|before| (before[0] - now[0]).abs() > 0.011)
    });
    let arrived: Vec<bool> = moving.map(|(key, _)| dumped.contains_key(key)).collect();
    Shares {
        all: dumped.len() as f64 / original.len() as f64,
        moving: arrived.iter().filter(|&&arrived| arrived).count() as f64 / arrived.len() as f64,
    }
}
