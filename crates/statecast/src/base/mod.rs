//! Ids, time, limits and errors: what every other part stands on.

mod compact;
mod connection;
mod entity;
mod error;
mod fixed_step;
pub mod limits;
mod moment;
mod name;
mod paged;
pub(crate) mod prefetch;
mod slots;
mod time;
mod wide;

pub(crate) use compact::{Figure, IS_COMPACT, Order, SortedMap, SortedSet, Within};
pub use connection::{Capacity, ClientId, Credentials, DisconnectReason, Stats};
pub use entity::EntityId;
pub use error::{Error, ErrorKind};
pub use fixed_step::FixedStep;
pub use moment::Moment;
pub use name::Name;
pub(crate) use paged::{FIRST_LOCAL_PAGE, Paged};
pub(crate) use slots::{Run, Slot, SlotSet, append, ones, tidy};
pub use time::{Tick, Time};
pub(crate) use wide::wide;

/// Seeded alike everywhere. Even so, nothing that is sent or reported may follow its order.
pub(crate) type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
