use std::collections::BTreeSet;

use crate::base::{Map, Slot};

/// A forest: each slot has at most one link up, and links can be followed both ways.
#[derive(Debug, Default)]
pub(crate) struct Links {
    up: Map<Slot, Slot>,
    down: BTreeSet<(Slot, Slot)>,
}

impl Links {
    pub(crate) fn above(&self, slot: Slot) -> Option<Slot> {
        self.up.get(&slot).copied()
    }

    /// Nearest first. A broken server can give a replica a cycle, so replicas bound this.
    pub(crate) fn chain(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        std::iter::successors(self.above(slot), |slot| self.above(*slot))
    }

    pub(crate) fn below(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        self.down.range((slot, Slot(0))..=(slot, Slot(u32::MAX))).map(|link| link.1)
    }

    /// `top` and all below it, with their depths, each after the one above it.
    pub(crate) fn tree(&self, top: Slot) -> Vec<(Slot, usize)> {
        let mut tree = vec![(top, 0)];
        let mut next = 0;
        while let Some(&(slot, depth)) = tree.get(next) {
            tree.extend(self.below(slot).filter(|slot| *slot != top).map(|slot| (slot, depth + 1)));
            next += 1;
        }
        tree
    }

    pub(crate) fn would_cycle(&self, slot: Slot, above: Slot) -> bool {
        slot == above || self.below(slot).next().is_some() && self.chain(above).any(|link| link == slot)
    }

    pub(crate) fn set(&mut self, slot: Slot, above: Option<Slot>) {
        if let Some(old) = self.up.remove(&slot) {
            self.down.remove(&(old, slot));
        }
        if let Some(above) = above {
            self.up.insert(slot, above);
            self.down.insert((above, slot));
        }
    }

    /// Drops every link to or from a slot.
    pub(crate) fn remove(&mut self, slot: Slot) {
        if !self.up.is_empty() {
            self.set(slot, None);
            self.below(slot).collect::<Vec<_>>().into_iter().for_each(|below| self.set(below, None));
        }
    }
}
