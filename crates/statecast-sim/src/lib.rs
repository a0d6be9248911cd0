//! Tests a game that uses statecast on simulated networks: no sockets, no clock, and the same run for the same seed.

mod link;

pub use link::{Link, LinkSettings, LinkSettingsError, LinkStats, LinkTrace, LinkTraceError, Oversized};
