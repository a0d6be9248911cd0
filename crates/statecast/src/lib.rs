//! Keeps a multiplayer game's state in step between a server and its clients.

mod base;

pub use base::{Capacity, ClientId, DisconnectReason, Stats, Tick, Time, limits};
