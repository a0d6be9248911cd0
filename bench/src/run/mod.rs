//! Running one library on one workload.
//!
//! A run has two passes. [`record`] plays the workload with real clients, counts the traffic, compares every client
//! with the server, and keeps what the server received on a tape. [`replay`] feeds that tape to a server that is alone
//! in its process, so that no client touches its caches or its memory, and checks that it sends the same bytes.

mod audience;
mod compare;
mod host;
pub mod live;
mod record;
mod replay;
mod tape;
#[cfg(test)]
mod tests;
mod trace;

pub use host::Host;
pub use record::{Record, Traffic};
pub use replay::{Cost, Replay};
pub use tape::{Inbox, Step};
pub use trace::Trace;
