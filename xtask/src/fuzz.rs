//! `cargo xtask fuzz`: the targets in `fuzz/`, under libFuzzer. It needs a C++ compiler, and Linux or macOS.

use std::ffi::OsString;
use std::fs;

use crate::step::{Step, root};

const TARGETS: [&str; 10] = [
    "to-server",
    "to-client",
    "handshake",
    "conversation",
    "login",
    "browser",
    "recording",
    "save",
    "shard",
    "inspector",
];

/// Coverage, on a stable compiler. There is no unsafe code for a sanitiser to watch. Comparisons are not traced: that
/// halves the pace, and their operands seldom stand in a packet as whole bytes.
const FLAGS: [&str; 4] = [
    "-Cpasses=sancov-module",
    "-Cllvm-args=-sanitizer-coverage-level=3",
    "-Cllvm-args=-sanitizer-coverage-inline-8bit-counters",
    "-Cllvm-args=-sanitizer-coverage-pc-table",
];

pub(crate) fn run(arguments: &[OsString]) -> Result<(), String> {
    let (mut seconds, mut chosen) = (600, Vec::new());
    let mut words = arguments.iter().map(|argument| argument.to_string_lossy());
    while let Some(word) = words.next() {
        if word == "--seconds" {
            let number = words.next().and_then(|number| number.parse::<u32>().ok()).filter(|number| *number > 0);
            seconds = number.ok_or("`--seconds` takes a whole number above zero")?;
        } else {
            let unknown = || format!("there is no fuzz target {word:?}; they are {}", TARGETS.join(", "));
            chosen.push(*TARGETS.iter().find(|name| **name == word).ok_or_else(unknown)?);
        }
    }
    // With a target named, the flags stay off build scripts and macros.
    let host = Step::new("rustc").with(["--print", "host-tuple"]).output().ok_or("rustc does not run")?;
    let folder = root().join("target/fuzz");
    for name in if chosen.is_empty() { &TARGETS[..] } else { &chosen } {
        let (corpus, findings) = (folder.join("corpus").join(name), root().join("fuzz/findings").join(name));
        for folder in [&corpus, &findings] {
            fs::create_dir_all(folder).map_err(|error| format!("{} cannot be made: {error}", folder.display()))?;
        }
        Step::cargo(["run", "--release", "--manifest-path", "fuzz/driver/Cargo.toml", "--target", host.trim()])
            .with(["--target-dir".as_ref(), folder.as_os_str(), "--".as_ref(), corpus.as_os_str()])
            .with([format!("-max_total_time={seconds}"), format!("-artifact_prefix={}/", findings.display())])
            .with(["-timeout=40", "-rss_limit_mb=2048", "-max_len=16384", "-entropic=0", "-print_final_stats=1"])
            .env("CARGO_ENCODED_RUSTFLAGS", FLAGS.join("\x1f"))
            .env("FUZZ_TARGET", name)
            .env("FUZZ_CORPUS", &corpus)
            .inside(&root())
            .run()
            .map_err(|error| {
                format!("{error}. An input that failed is in fuzz/findings/{name}, where the tests run it")
            })?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_target_is_listed_here_and_has_a_seeded_test() {
        let [lib, tests] =
            ["src/lib.rs", "tests/seeded.rs"].map(|file| fs::read_to_string(root().join("fuzz").join(file)));
        let (lib, tests) = (lib.unwrap(), tests.unwrap());
        let names: Vec<_> = lib.split("name: \"").skip(1).filter_map(|rest| rest.split('"').next()).collect();
        assert_eq!(names, TARGETS);
        assert!(TARGETS.iter().all(|name| tests.contains(&format!("survives({name:?})"))));
    }
}
