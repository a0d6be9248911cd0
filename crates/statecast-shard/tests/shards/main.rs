//! Shards in one process, and on a real NATS server.

mod calls;
mod crashes;
mod fixture;
mod handover;
mod mirrors;
#[cfg(feature = "nats")]
mod nats;
mod players;
mod realm;
