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
fn the_benchmark_of_a_handover_measures_a_pause_on_nats() {
    let rows = run(&["pause", "--handovers", "3"]);
    assert!(rows[0]["pause_ticks"].as_f64().unwrap() > 0.0 && rows[0]["handovers"] == 3, "{rows}");
}

/// The run fails if an honest client is cut off or cannot join, or a client changes what it may not. Its pace is for
/// `cargo xtask siege` to show.
#[test]
fn c9_honest_clients_play_and_join_through_every_attack_and_each_meets_its_refusal() {
    let rows = run(&["siege", "--seconds", "4"]);
    let count = |attack: &str, what: &str| {
        let row = rows.as_array().unwrap().iter().find(|row| row["attack"] == attack).unwrap();
        assert!(row["updates_per_second"].as_f64() > Some(0.0), "{row}");
        assert!(row["heap_mb"].as_array().unwrap().iter().all(|heap| heap.as_f64() < Some(100.0)), "{row}");
        row["counts"][what].as_u64().unwrap_or(0)
    };
    for (attack, what) in [
        ("calls", "past call_rate"),
        ("requests", "requests past a limit"),
        ("half-open", "addresses proved"),
        ("forged-acks", "past MAX_UPLOAD_RATE"),
        ("forged-ids", "forged ids"),
        ("forged-ids", "forged epochs"),
        ("never-reads", "messages sent"),
        ("reused-ticket", "tickets refused"),
    ] {
        assert!(count(attack, what) > 0, "{attack} had no {what}: {rows}");
    }
    assert_eq!(count("forged-ids", "spawns accepted") + count("forged-ids", "changes accepted"), 0);
    assert_eq!(count("requests", "spawns accepted"), 4 * 256);
    assert_eq!(count("reused-ticket", "tickets taken"), 1);
}
