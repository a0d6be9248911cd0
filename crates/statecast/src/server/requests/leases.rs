//! The ids that one client has been lent, and which of them it has used.

use std::collections::VecDeque;
use std::time::Duration;

use crate::base::limits::{ID_LEASE, MAX_LEASES};
use crate::base::{EntityId, Time};

const INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(crate) struct Leases {
    /// Each block's first id, and a bit for each id of it that has been asked for.
    blocks: VecDeque<(EntityId, Vec<u64>)>,
    pub(crate) is_wanted: bool,
    last: Option<Time>,
}

impl Leases {
    pub(crate) fn add(&mut self, first: EntityId) {
        if self.blocks.len() >= MAX_LEASES {
            self.blocks.pop_front();
        }
        self.blocks.push_back((first, Vec::new()));
    }

    /// Lends another block, if one is wanted and due. The wish stands until there is one to lend.
    pub(crate) fn grant_wish(&mut self, now: Time, lend: impl FnOnce() -> Option<EntityId>) -> Option<EntityId> {
        let is_due = self.is_wanted && self.last.is_none_or(|last| now.since(last) >= INTERVAL);
        let first = is_due.then(lend)??;
        (self.is_wanted, self.last) = (false, Some(now));
        self.add(first);
        Some(first)
    }

    /// Uses up an id, if it was lent and is unused.
    pub(super) fn spend(&mut self, entity: EntityId) -> bool {
        let place = |first: EntityId| entity.to_bits().checked_sub(first.to_bits()).filter(|place| *place < ID_LEASE);
        let Some((place, used)) = self.blocks.iter_mut().find_map(|(first, used)| Some((place(*first)?, used))) else {
            return false;
        };
        let (word, bit) = (place as usize / 64, 1 << (place % 64));
        used.resize(used.len().max(word + 1), 0);
        let is_unused = used[word] & bit == 0;
        used[word] |= bit;
        is_unused
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first(lease: usize) -> EntityId {
        EntityId::new(1, 1 + lease as u64 * ID_LEASE)
    }

    #[test]
    fn c9_a_client_is_lent_one_block_a_second_and_can_use_its_last_64() {
        let mut leases = Leases::default();
        let mut wish = |millis, lease| {
            leases.is_wanted = true;
            leases.grant_wish(Time::from(Duration::from_millis(millis)), || Some(first(lease))).is_some()
        };
        assert_eq!([wish(0, 0), wish(999, 1), wish(1000, 1)], [true, false, true]);
        assert!((2..=MAX_LEASES).all(|lease| wish(1000 * lease as u64, lease)));
        assert_eq!([0, 1].map(|lease| leases.spend(first(lease))), [false, true]);
    }
}
