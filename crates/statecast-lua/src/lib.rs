//! Runs Lua mods on a statecast server and its clients, in a sandbox. `docs/mods.md` is the modder's manual.
//!
//! A game hands its events to [`ServerMods`] or [`ClientMods`], and gives them a turn before each tick:
//!
//! ```
//! use statecast::{Server, ServerSettings, Time, Value};
//! use statecast_lua::{Mod, ModSettings, Output, ServerMods};
//!
//! let greeter = Mod::new("greeter", [("server.lua", r#"print(require("game").motto())"#)])?;
//! let settings = ModSettings::default().function("motto", |_, _| Ok(Value::from("Keep moving")));
//!
//! let mut server = Server::new(ServerSettings::default())?;
//! let mut mods = ServerMods::start(&mut server, &[greeter], &settings)?;
//! while let Some(event) = server.poll_event() {
//!     if !mods.handle(&mut server, &event) {
//!         // The game's own handling.
//!     }
//! }
//! mods.tick(&mut server);
//! server.tick(Time::ZERO);
//! assert_eq!(mods.poll_output(), Some(Output::Print("Keep moving".into())));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod client;
mod events;
mod host;
mod mods;
mod native;
mod server;
mod settings;
mod setup;
mod simulation;
mod values;
mod vm;

pub use client::ClientMods;
pub use mods::Mod;
#[doc(hidden)]
pub use mods::STARTER;
pub use server::ServerMods;
pub use settings::{ModSettings, Side};
pub use setup::ShardSetup;
pub use simulation::Simulation;
pub use vm::Output;

/// Why mods cannot be read or started. A script's own errors are [`Output`], and stop nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(text: impl std::fmt::Display) -> Error {
        Error(text.to_string())
    }
}
