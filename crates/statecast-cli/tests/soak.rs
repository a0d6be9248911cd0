//! `statecast soak`, run as a user runs it.

use std::process::Command;

use serde_json::Value;

/// Whether it succeeded, and what it printed to each stream.
fn soak(args: &[&str]) -> (bool, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_statecast")).arg("soak").args(args).output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn json_counts_the_seeds_and_the_violations_and_is_the_same_each_time() {
    let (succeeded, out, err) = soak(&["--seeds", "3..9", "--json"]);
    assert!(succeeded, "{out}{err}");
    let json: Value = serde_json::from_str(&out).unwrap();
    assert_eq!((json["seeds"].as_u64(), json["violations"].as_u64()), (Some(6), Some(0)));
    assert!(json["packets"].as_u64() > Some(100));
    assert_eq!(soak(&["--seeds", "3..9", "--json"]).1, out);
}

#[test]
fn a_story_tells_the_moves_of_the_same_game() {
    let ((_, plain, _), (succeeded, story, _)) = (soak(&["--seeds", "5"]), soak(&["--seeds", "5..6", "--story"]));
    assert!(succeeded && story.contains("client 1 connects") && story.contains("the links heal"));
    assert!(plain.starts_with("seeds: 1, ") && story.ends_with(&plain), "{plain}");
}

#[test]
fn bad_seeds_are_refused_with_advice() {
    for (args, advice) in [
        (&["--seeds", "7..7"][..], "for one seed, give 7"),
        (&["--seeds", "9..2"], "it has no seeds"),
        (&["--seeds", "1-5"], "such as 0..2000"),
        (&["--seeds", "0.."], "such as 0..2000"),
        (&["--seeds", "18446744073709551615"], "is not a seed"),
        (&["--seeds", "0..2", "--story"], "--story tells of one seed"),
    ] {
        let (succeeded, out, err) = soak(args);
        assert!(!succeeded && out.is_empty() && err.contains(advice), "{args:?}: {err}");
    }
}
