//! Tests a game that uses statecast on simulated networks: no sockets, no clock, and the same run for the same seed.
//!
//! [`Sim`] runs a server and its clients. [`Link`] is one direction of a network path, for use on its own too.
//! [`Sim::check_contract`] checks statecast's promises while your game runs, and [`RandomWorld`] on games of its own.

mod checker;
mod frames;
mod link;
mod peer;
mod play;
mod probe;
mod random;
mod route;
mod sim;

pub use checker::{Promise, Violation};
pub use link::{Link, LinkSettings, LinkSettingsError, LinkStats, LinkTrace, LinkTraceError, Oversized};
pub use play::Game;
pub use probe::Probe;
pub use random::{RandomWorld, Report};
pub use route::{Direction, Fate};
pub use sim::{Noticed, Sim};
