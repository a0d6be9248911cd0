//! Each distinct block is encoded once a tick, however many clients need it.

use std::hash::BuildHasher;
use std::ops::Range;

use crate::base::{Map, Run, Slot};
use crate::bits::BitWriter;
use crate::server::interest::{Looker, Sight};
use crate::wire::{Encoder, Form};
use crate::world::State;

/// All that a block's bits depend on, apart from its slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) form: Form,
    pub(super) sight: Sight,
}

#[derive(Debug)]
struct Entry {
    key: Key,
    limit: usize,
    runs: Range<usize>,
    /// Where it is in the arena, or `None` if it is longer than the limit.
    bits: Option<Range<usize>>,
}

#[derive(Debug, Default)]
pub(super) struct Memo {
    encoder: Encoder,
    /// By hash. Two blocks with one hash just take turns in it.
    entries: Map<u64, Entry>,
    runs: Vec<Run>,
    slots: Vec<Slot>,
}

impl Memo {
    pub(super) fn clear(&mut self) {
        self.entries.clear();
        self.runs.clear();
    }

    /// Where in `arena` the block is, or `None` if it takes more than `limit` bits.
    pub(super) fn block(
        &mut self,
        state: &State,
        (key, runs): (Key, &[Run]),
        looker: &Looker,
        limit: usize,
        arena: &mut BitWriter,
    ) -> Option<Range<usize>> {
        let mix = |hash: u64, run: &Run| {
            hash.rotate_left(7) ^ (run.mask ^ u64::from(run.page)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let hash = self.entries.hasher().hash_one((key, limit, runs.iter().fold(0, mix)));
        let is_same =
            |entry: &&Entry| entry.key == key && entry.limit == limit && self.runs[entry.runs.clone()] == *runs;
        if let Some(entry) = self.entries.get(&hash).filter(is_same) {
            return entry.bits.clone();
        }
        self.slots.clear();
        runs.iter().for_each(|run| self.slots.extend(run.slots()));
        let (start, source) = (arena.len(), (&state.schema, &state.store));
        let fits = self.encoder.block(source, (key.form, &self.slots), looker, start.saturating_add(limit), arena);
        if fits.is_none() {
            arena.truncate(start);
        }
        let bits = fits.map(|()| start..arena.len());
        self.runs.extend_from_slice(runs);
        let runs = self.runs.len() - runs.len()..self.runs.len();
        self.entries.insert(hash, Entry { key, limit, runs, bits: bits.clone() });
        bits
    }
}
