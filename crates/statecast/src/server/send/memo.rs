//! Each distinct block is encoded once a tick, however many clients need it.

use std::ops::Range;

use super::Frame;
use crate::base::{Map, Run, Slot, Tick};
use crate::bits::BitWriter;
use crate::server::interest::{Looker, Sight};
use crate::wire::{Encoder, Form, Labels, Roll, RollCall};

/// All that a block's bits depend on, apart from its slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) form: Form,
    pub(super) sight: Sight,
}

/// The slots of a block, and the bodies that have been made for them.
#[derive(Debug)]
pub(super) struct List {
    runs: Range<usize>,
    /// Where they are spelt out in the arena, for an update and for the other forms, once some client has needed that.
    spelt: [Option<Range<usize>>; 2],
    /// Its newest body.
    body: u32,
}

impl List {
    pub(super) fn slots(
        &mut self,
        form: Form,
        runs: &[Run],
        call: &mut RollCall,
        arena: &mut BitWriter,
    ) -> Range<usize> {
        let is_update = matches!(form, Form::Update { .. });
        let spell = || {
            let start = arena.len();
            Roll::write_plainly(is_update, runs, call, arena);
            start..arena.len()
        };
        self.spelt[usize::from(is_update)].get_or_insert_with(spell).clone()
    }
}

#[derive(Debug)]
struct Body {
    key: Key,
    limit: usize,
    /// None if it is longer than the limit.
    bits: Option<Range<usize>>,
    /// The one before it of the same list.
    earlier: u32,
}

const NONE: u32 = u32::MAX;
/// A search gives up after this many bodies of one list, as when every client has its own sight of it.
const SEARCHED: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Memo {
    encoder: Encoder,
    /// Each hash's list. Two lists with one hash just take turns in it.
    places: Map<u32, u32>,
    lists: Vec<List>,
    bodies: Vec<Body>,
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
        if self.places.capacity() > 16 * self.lists.len() + 1024 {
            self.places.shrink_to(2 * self.lists.len());
        }
        self.lists.clear();
        self.bodies.clear();
        self.runs.clear();
    }

    /// Encodes a block's body into `arena`, in at most `limit` bits, unless that has been done.
    pub(super) fn block(
        &mut self,
        frame: &Frame,
        (key, runs): (Key, &[Run]),
        looker: &Looker,
        limit: usize,
        arena: &mut BitWriter,
    ) -> (Option<Range<usize>>, &mut List) {
        let mix = |hash: u64, run: &Run| {
            hash.rotate_left(7) ^ (run.mask ^ u64::from(run.page)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let hash = runs.iter().fold(0, mix);
        let place = self.places.entry((hash ^ hash >> 32) as u32).or_insert(NONE);
        if self.lists.get(*place as usize).is_none_or(|list| self.runs[list.runs.clone()] != *runs) {
            *place = self.lists.len() as u32;
            let start = self.runs.len();
            self.runs.extend_from_slice(runs);
            self.lists.push(List { runs: start..self.runs.len(), spelt: [None, None], body: NONE });
        }
        let list = &mut self.lists[*place as usize];
        let bodies =
            std::iter::successors(self.bodies.get(list.body as usize), |body| self.bodies.get(body.earlier as usize));
        if let Some(body) = bodies.take(SEARCHED).find(|body| body.key == key && body.limit == limit) {
            return (body.bits.clone(), list);
        }
        self.slots.clear();
        for run in runs {
            match run.mask {
                u64::MAX => self.slots.extend((0..64).map(|index| Slot::at(run.page, index))),
                _ => run.slots().for_each(|slot| self.slots.push(slot)),
            }
        }
        let (start, source) = (arena.len(), (&frame.state.schema, &frame.state.store, &frame.changes.recent));
        let fits = self.encoder.block(source, (key.form, &self.slots), looker, start.saturating_add(limit), arena);
        if fits.is_none() {
            arena.truncate(start);
            self.encoder.labels.iter_mut().for_each(|labels| labels.forget_from(start));
        }
        let earlier = std::mem::replace(&mut list.body, self.bodies.len() as u32);
        (self.bodies.push_mut(Body { key, limit, bits: fits.map(|()| start..arena.len()), earlier }).bits.clone(), list)
    }
}

/// A block's key, the client's horizon, and the bits that its packets hold.
type Label = (Key, Tick, usize);

/// Each has room for the whole list, however little of it is used.
const SHELVES: usize = 64;

/// A block in one piece, and its form, slots and body.
type Shelved = (Range<usize>, [Range<usize>; 3]);

/// The finished pieces of the blocks of the shared list, found by their number with no hashing of their slots.
#[derive(Debug, Default)]
pub(super) struct Shelves {
    starts: Map<Label, usize>,
    last: Option<(Label, usize)>,
    pub(super) blocks: Vec<Option<Shelved>>,
}

impl Shelves {
    pub(super) fn clear(&mut self) {
        self.starts.clear();
        self.blocks.clear();
        self.last = None;
    }

    /// Where the pieces of `count` blocks start, unless there are too many shelves.
    #[inline]
    pub(super) fn find(&mut self, label: Label, count: usize) -> Option<usize> {
        if let Some((_, start)) = self.last.filter(|last| last.0 == label) {
            return Some(start);
        }
        if self.starts.len() >= SHELVES && !self.starts.contains_key(&label) {
            return None;
        }
        let start = *self.starts.entry(label).or_insert(self.blocks.len());
        self.blocks.resize(self.blocks.len().max(start + count), None);
        self.last = Some((label, start));
        Some(start)
    }
}
