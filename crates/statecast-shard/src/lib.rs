//! Joins several statecast servers into one game, such as a surface and its caves.
//!
//! Each server has a [`Shard`]. Shards call each other, publish entities to each other, and hand entities and players
//! over. They meet in a [`Cluster`], which is either this process or a NATS server; the game's code is the same.
//!
//! A shard's own save is the truth. What it sends is saved with the change that caused it, and sent again until the
//! receiver has saved it. So an entity that persists lives in at most one place, whichever process is killed.
//!
//! ```
//! use statecast::{Replicate, Server, ServerSettings, Time, Value};
//! use statecast_shard::{Cluster, Shard, ShardSettings};
//!
//! #[derive(Replicate, Default)]
//! struct Bat;
//!
//! let cluster = Cluster::local();
//! let mut surface = Server::new(ServerSettings::default().origin(1))?;
//! let mut caves = Server::new(ServerSettings::default().origin(2))?;
//! let mut above = Shard::join(&mut surface, &cluster, ShardSettings::new("surface"), None)?;
//! let mut below = Shard::join(&mut caves, &cluster, ShardSettings::new("caves"), None)?;
//!
//! let bat = surface.world_mut().spawn(Bat)?;
//! above.hand_over(&surface, bat, "caves", &Value::Nil)?;
//! while !caves.world().contains(bat) {
//!     for (server, shard) in [(&mut surface, &mut above), (&mut caves, &mut below)] {
//!         while let Some(event) = shard.poll_event(server) {
//!             println!("{event:?}");
//!         }
//!         shard.update(server);
//!         server.tick(Time::ZERO);
//!     }
//! }
//! assert!(!surface.world().contains(bat));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! - `nats` (default): clusters that span processes and machines.

mod cluster;
mod error;
mod event;
mod handover;
pub mod limits;
mod message;
mod mirrors;
mod post;
mod shard;
mod travellers;

#[cfg(feature = "nats")]
pub use cluster::NatsSettings;
pub use cluster::{Cluster, ShardInfo};
pub use error::{Error, ErrorKind};
pub use event::{OfferId, ShardEvent};
pub use mirrors::Published;
pub use shard::{Shard, ShardSettings, ToShards};
