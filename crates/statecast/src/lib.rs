//! Keeps a multiplayer game's state in step between a server and its clients.

mod base;
#[allow(dead_code, unused_imports)]
mod bits;
#[allow(dead_code, unused_imports)]
mod codec;

pub use base::{Capacity, ClientId, DisconnectReason, Stats, Tick, Time, limits};
