//! The commands for Lua mods.

pub(crate) mod bots;
mod certificate;
mod console;
pub(crate) mod join;
pub(crate) mod new;
pub(crate) mod serve;
mod settings;
pub(crate) mod simulate;

use std::path::PathBuf;
use std::time::Duration;

pub(crate) use console::escape;
use statecast_lua::{Error, Mod};

fn load(folders: &[PathBuf]) -> Result<Vec<Mod>, Error> {
    folders.iter().map(Mod::load).collect()
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=1e9).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds, such as 30")
}
