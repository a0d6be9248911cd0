//! Runs the target that `FUZZ_TARGET` names under libFuzzer, after writing its seeds to the folder `FUZZ_CORPUS`.

#![no_main]

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs, panic};

use statecast_fuzz::{TARGETS, Target};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let (name, names) = (env::var("FUZZ_TARGET").unwrap_or_default(), TARGETS.map(|target| target.name));
    TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| panic!("the targets are {names:?}"))
});

fn prepare() {
    for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        env::var_os("FUZZ_CORPUS")
            .iter()
            .for_each(|it| fs::write(Path::new(it).join(index.to_string()), seed).unwrap());
    }
    // libFuzzer's hook ends the process at any panic, and a save turns its database's into errors.
    if TARGET.name == "save" {
        drop(panic::take_hook());
    }
}

libfuzzer_sys::fuzz_target!(init: prepare(), |input: &[u8]| {
    let _ = (TARGET.run)(input);
});
