mod connection;
pub mod limits;
mod time;

pub use connection::{Capacity, ClientId, DisconnectReason, Stats};
pub use time::{Tick, Time};
