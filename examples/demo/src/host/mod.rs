//! What the program runs beside the game's server.

mod bots;
mod mods;
mod site;

pub(crate) use bots::run_bots;
pub(crate) use mods::Mods;
pub(crate) use site::Site;
