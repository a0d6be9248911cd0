//! Each distinct block is encoded once a tick, however many clients need it.

use std::hash::BuildHasher;
use std::ops::Range;

use crate::base::{Map, Run, Slot};
use crate::bits::BitWriter;
use crate::server::interest::{Looker, Sight};
use crate::wire::{Encoder, Form, Labels, Roll, RollCall};
use crate::world::State;

/// All that a block's bits depend on, apart from its slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) form: Form,
    pub(super) sight: Sight,
}

/// Where a block's parts are in the arena.
#[derive(Debug)]
pub(super) struct Entry {
    key: Key,
    limit: usize,
    runs: Range<usize>,
    /// Its slots spelt out, once some client has needed that.
    slots: Option<Range<usize>>,
    /// None if it is longer than the limit.
    pub(super) body: Option<Range<usize>>,
}

impl Entry {
    pub(super) fn slots(&mut self, runs: &[Run], call: &mut RollCall, arena: &mut BitWriter) -> Range<usize> {
        let spell = || {
            let start = arena.len();
            Roll::write_plainly(matches!(self.key.form, Form::Update { .. }), runs, call, arena);
            start..arena.len()
        };
        self.slots.get_or_insert_with(spell).clone()
    }
}

#[derive(Debug, Default)]
pub(super) struct Memo {
    encoder: Encoder,
    /// Each hash's entry. Two blocks with one hash just take turns in it.
    places: Map<u32, u32>,
    entries: Vec<Entry>,
    runs: Vec<Run>,
    slots: Vec<Slot>,
}

impl Memo {
    /// What the tick's blocks are made of, if it is metered.
    pub(super) fn labels(&self) -> Option<&Labels> {
        self.encoder.labels.as_ref()
    }

    pub(super) fn clear(&mut self, is_metered: bool) {
        self.encoder.labels = is_metered.then(Labels::default);
        self.places.clear();
        self.places.shrink_to(2 * self.entries.len() + 256);
        self.entries.clear();
        self.runs.clear();
    }

    /// Encodes a block's body into `arena`, in at most `limit` bits, unless that has been done.
    pub(super) fn block(
        &mut self,
        state: &State,
        (key, runs): (Key, &[Run]),
        looker: &Looker,
        limit: usize,
        arena: &mut BitWriter,
    ) -> &mut Entry {
        let mix = |hash: u64, run: &Run| {
            hash.rotate_left(7) ^ (run.mask ^ u64::from(run.page)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let hash = self.places.hasher().hash_one((key, limit, runs.iter().fold(0, mix))) as u32;
        let place = self.places.entry(hash).or_insert(u32::MAX);
        let is_same =
            |entry: &Entry| entry.key == key && entry.limit == limit && self.runs[entry.runs.clone()] == *runs;
        if self.entries.get(*place as usize).is_some_and(is_same) {
            return &mut self.entries[*place as usize];
        }
        *place = self.entries.len() as u32;
        self.slots.clear();
        for run in runs {
            run.slots().for_each(|slot| self.slots.push(slot));
        }
        let (start, source) = (arena.len(), (&state.schema, &state.store));
        let fits = self.encoder.block(source, (key.form, &self.slots), looker, start.saturating_add(limit), arena);
        if fits.is_none() {
            arena.truncate(start);
            self.encoder.labels.iter_mut().for_each(|labels| labels.forget_from(start));
        }
        self.runs.extend_from_slice(runs);
        let runs = self.runs.len() - runs.len()..self.runs.len();
        self.entries.push_mut(Entry { key, limit, runs, slots: None, body: fits.map(|()| start..arena.len()) })
    }
}
