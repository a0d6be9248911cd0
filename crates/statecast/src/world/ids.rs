//! The ids that a client may give to the entities that it makes.

use std::collections::VecDeque;
use std::ops::Range;

use crate::base::limits::ID_LEASE;
use crate::base::{EntityId, Error, ErrorKind};

/// Unused ids, as their bits, oldest lease first.
#[derive(Debug, Default)]
pub(crate) struct Ids(VecDeque<Range<u64>>);

impl Ids {
    /// Adds the block that starts with `first`. A client needs two at most, and ignores more.
    pub(crate) fn lend(&mut self, first: EntityId) {
        if self.0.len() < 2 && first != EntityId::NONE {
            self.0.push_back(first.to_bits()..first.to_bits().saturating_add(ID_LEASE));
        }
    }

    /// All the ids of an origin that nobody else uses.
    pub(super) fn of_origin(origin: u32) -> Ids {
        let [first, end] = [1, EntityId::MAX_COUNTER].map(|counter| EntityId::new(origin, counter).to_bits());
        Ids(std::iter::once(first..end).collect())
    }

    pub(crate) fn origin(&self) -> Option<u32> {
        self.0.back().map(|block| EntityId::from_bits(block.start).origin())
    }

    pub(crate) fn run_low(&self) -> bool {
        self.0.iter().map(|block| block.end - block.start).sum::<u64>() < ID_LEASE / 2
    }

    pub(super) fn take(&mut self) -> Result<EntityId, Error> {
        let bits = self.0.front_mut().and_then(Iterator::next);
        self.0.pop_front_if(|block| block.is_empty());
        bits.map(EntityId::from_bits).ok_or_else(|| {
            let text = format_args!("this client has no ids left; a connected one is lent {ID_LEASE} more each second");
            Error::new(ErrorKind::TooLarge, text)
        })
    }
}
