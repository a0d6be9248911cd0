//! The server's front for going on where an earlier run stopped.

use super::Server;
use crate::base::{EntityId, Error, ErrorKind, Tick};
use crate::wire::Header;
use crate::world::Side;

/// How far a server has come through the ids of its origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[doc(hidden)]
pub struct IdCount {
    /// The counters below this are those of the server's own entities.
    pub made: u64,
    /// This many counters, from the top down, are clients'.
    pub lent: u64,
}

/// For saves, which must see that no id is issued twice.
impl Server {
    /// The id space of the entities that it and its clients make.
    pub fn origin(&self) -> u32 {
        if let Side::Server { next, .. } = self.world.state.side { next.origin() } else { 0 }
    }

    /// The ids that it has issued or skipped.
    #[doc(hidden)]
    pub fn ids_used(&self) -> IdCount {
        match self.world.state.side {
            Side::Server { next, lent, .. } => IdCount { made: next.counter(), lent: EntityId::MAX_COUNTER - lent },
            _ => IdCount::default(),
        }
    }

    /// Counts these ids as used, if they are not yet.
    #[doc(hidden)]
    pub fn skip_ids(&mut self, used: IdCount) {
        if let Side::Server { next, lent, .. } = &mut self.world.state.side {
            *next = EntityId::new(next.origin(), used.made.clamp(next.counter(), EntityId::MAX_COUNTER));
            *lent = (*lent).min(EntityId::MAX_COUNTER.saturating_sub(used.lent));
        }
    }

    /// Issues no id beyond these, until this is called again. A spawn then fails, and a client waits for its ids.
    #[doc(hidden)]
    pub fn limit_ids(&mut self, most: IdCount) {
        if let Side::Server { reserved, .. } = &mut self.world.state.side {
            *reserved = (most.made, EntityId::MAX_COUNTER.saturating_sub(most.lent));
        }
    }

    /// Makes a later tick the current one, so that saved timers go on. It is an error once there have been entities.
    #[doc(hidden)]
    pub fn skip_to(&mut self, tick: Tick) -> Result<(), Error> {
        let store = &mut self.world.state.store;
        if !store.pages.is_unused() {
            return Err(Error::new(ErrorKind::NotAllowed, "this server has had entities or clients; use a new one"));
        }
        if tick.0 >= Header::LAST_START {
            return Err(Error::new(ErrorKind::OutOfRange, "a tick must be below 2^61"));
        }
        store.now = store.now.max(tick);
        Ok(())
    }
}
