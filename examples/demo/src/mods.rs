//! Let others add to the game: **Lua mods** (`docs/mods.md`).
//!
//! A mod finds the game's components, prefabs and calls by name, with no code here. This adds the rules that are not in
//! the schema. `examples/mods/gem_rain` uses them.

use std::path::PathBuf;

use statecast::{Replicate, Server, Value};
use statecast_lua::{Error, Mod, ModSettings, ServerMods};

use crate::body::Point;
use crate::map::Land;

/// Runs the mods in these folders. Pass them each event before the game has it, and tick them with the game.
pub fn start(server: &mut Server, folders: &[PathBuf]) -> Result<ServerMods, Error> {
    let land = Land::of(server.world());
    let settings = ModSettings::default().function("is_open_ground", move |_, args| {
        let place = args.first().and_then(Point::from_value).ok_or("give a place, as { x, y }")?;
        Ok(Value::Bool(!land.is_solid(place)))
    });
    ServerMods::start(server, &folders.iter().map(Mod::load).collect::<Result<Vec<_>, _>>()?, &settings)
}
