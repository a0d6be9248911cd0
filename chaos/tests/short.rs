//! Short runs of the program.

use std::process::Command;

use serde_json::Value;

fn run(arguments: &[&str]) -> Value {
    let output = Command::new(env!("CARGO_BIN_EXE_statecast-chaos")).args(arguments).arg("--json").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn c12_every_player_and_item_exists_once_and_every_call_ran_once_after_shards_and_nats_were_killed() {
    let result = run(&["--handovers", "500"]);
    let [handovers, kills, lost, duplicated, calls, follows] =
        ["handovers", "kills", "lost", "duplicated", "calls", "follows"].map(|key| result[key].as_u64().unwrap());
    assert!(handovers >= 500 && kills >= 4 && calls > 0 && follows > 0, "{result}");
    assert_eq!((lost, duplicated), (0, 0));
}

#[test]
fn the_benchmark_of_a_handover_measures_a_pause() {
    let rows = run(&["pause", "--handovers", "3"]);
    assert!(rows[0]["pause_ticks"].as_f64().unwrap() > 0.0 && rows[0]["handovers"] == 3, "{rows}");
}
