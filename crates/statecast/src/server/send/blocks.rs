//! Cuts what is due into blocks, and places those in packets.

use std::ops::Range;
use std::sync::Arc;

use super::Frame;
use super::groups::{Groups, Standings};
use super::memo::{Key, Memo, Shelves};
use crate::base::{Map, Run, tidy};
use crate::bits::BitWriter;
use crate::link::Packer;
use crate::server::interest::{Eyes, Looker};
use crate::server::view::View;
use crate::wire::{Form, RollCall, Samples, Traffic};

/// The most entities in a block.
const BLOCK: usize = 64;

/// One client, in the middle of being sent state.
#[derive(Debug)]
pub(super) struct Context<'a, 'b> {
    pub(super) frame: &'a Frame<'b>,
    pub(super) eyes: Eyes<'b>,
    pub(super) view: &'a mut View,
    pub(super) packer: &'a mut Packer,
    /// Nothing is started once the packer has used this many bits.
    pub(super) limit: usize,
    pub(super) traffic: Option<&'a mut Traffic>,
}

impl Context<'_, '_> {
    pub(super) fn room(&self) -> usize {
        self.limit.saturating_sub(self.packer.used())
    }

    /// Returns the packet that the pieces went in. Once the transport is full, nothing more is started.
    #[inline]
    fn place(&mut self, pieces: &[Range<usize>]) -> Option<usize> {
        let packet = self.packer.place(pieces);
        self.limit = if packet.is_some() { self.limit } else { 0 };
        packet
    }
}

/// Cuts between pages, never within one, so clients that differ in a few pages still share the other blocks.
pub(super) fn cut(mut runs: &[Run]) -> impl Iterator<Item = &[Run]> {
    std::iter::from_fn(move || {
        let mut entities = 0;
        let len = runs.iter().position(|run| {
            entities += run.len();
            entities > BLOCK
        });
        runs.split_off(..len.unwrap_or(runs.len())).filter(|block| !block.is_empty())
    })
}

#[derive(Debug, Default)]
pub(super) struct Blocks {
    memo: Memo,
    call: RollCall,
    groups: Groups,
    /// The runs of blocks that are not all held alike.
    mixed: Vec<Run>,
    shelves: Shelves,
    pieces: Vec<Range<usize>>,
    /// This tick's large units by where their blocks are in the arena, so that clients share one copy.
    large: Map<Vec<Range<usize>>, Arc<[u8]>>,
    /// What the client at hand had pinned on this tick.
    pub(super) pinned: Vec<Run>,
}

impl Blocks {
    pub(super) fn begin_tick(&mut self, is_metered: bool) {
        self.memo.clear(is_metered);
        self.large.clear();
        self.shelves.clear();
    }

    /// Sends entities that are free of each other, and units whose entities must share a packet. Returns whether all
    /// were placed or pinned.
    pub(super) fn send(&mut self, context: &mut Context, free: &[Run], units: &[&[Run]]) -> bool {
        let mut placed = true;
        units.chunks(BLOCK / 2).for_each(|units| placed &= self.send_units(context, units));
        let (mut standings, mut mixed) = (Standings::new(context), std::mem::take(&mut self.mixed));
        let has_roll = context.view.flight.roll.is_usable(context.frame.state.store.now);
        let shared = context.frame.changes.shared_cut(free).filter(|_| !has_roll);
        let (mut start, mut index) = (0, 0);
        while let Some(block) = match shared {
            Some(ends) => ends.get(index).map(|end| &free[start..*end as usize]),
            None => cut(&free[start..]).next(),
        } {
            match (standings.key(context, block), shared) {
                (Some(key), Some(ends)) => placed &= self.send_shared(context, key, block, (index, ends)),
                (Some(key), None) => placed &= self.send_block(context, key, block),
                (None, _) => mixed.extend_from_slice(block),
            }
            (start, index) = (start + block.len(), index + 1);
        }
        if !mixed.is_empty() {
            let mut groups = std::mem::take(&mut self.groups);
            groups.sort(context, &mixed);
            for (key, runs) in groups.lists() {
                cut(runs).for_each(|block| placed &= self.send_block(context, *key, block));
            }
            self.groups = groups;
        }
        mixed.clear();
        self.mixed = mixed;
        placed
    }

    /// [`send_block`](Self::send_block) for one of so many blocks of the list that all who see everything share.
    #[inline]
    fn send_shared(&mut self, context: &mut Context, key: Key, runs: &[Run], (index, ends): (usize, &[u32])) -> bool {
        if context.room() == 0 {
            return false;
        }
        let label = (key, context.view.baselines.horizon(), context.packer.largest());
        let Some(place) = self.shelves.find(label, ends.len()).map(|start| start + index) else {
            return self.send_block(context, key, runs);
        };
        if self.shelves.blocks[place].is_none() {
            self.pieces.clear();
            if self.encode(context, key, runs, label.2).is_none() || !self.pieces_fit(context) {
                return self.send_block(context, key, runs);
            }
            let whole = context.packer.join(&self.pieces);
            self.shelves.blocks[place] = self.pieces.first_chunk().cloned().map(|pieces| (whole, pieces));
        }
        let Some((whole, pieces)) = &self.shelves.blocks[place] else { return false };
        let Some(packet) = context.place(std::slice::from_ref(whole)) else { return false };
        let end = ends[index] as usize;
        context.view.flight.log_shared(packet, context.frame.changes.news(), end - runs.len()..end);
        self.meter(context, pieces);
        true
    }

    /// Adds a block to `pieces`, unless it takes more than `limit` bits.
    fn encode(&mut self, context: &mut Context, key: Key, runs: &[Run], limit: usize) -> Option<()> {
        let Frame { state, interest, .. } = context.frame;
        let ticks = (state.store.now, context.view.baselines.horizon());
        let usual = Samples::usual(ticks.0, ticks.1);
        let looker =
            Looker { schema: &state.schema, audiences: &interest.audiences, eyes: context.eyes, sight: key.sight };
        let arena = &mut context.packer.arena;
        let (body, list) = self.memo.block(context.frame, (key, runs), &looker, limit, arena);
        let (body, start) = (body?, arena.len());
        key.form.write(usual, arena);
        let form = start..arena.len();
        // A pinned block has no limit, and may arrive when the roll has been forgotten.
        let may_use_roll = matches!(key.form, Form::Update { .. }) && limit != usize::MAX;
        let is_shorter =
            may_use_roll.then(|| context.view.flight.roll.write(ticks, runs, &mut self.call, arena)).flatten();
        let by_roll = is_shorter.map(|_| form.end..arena.len());
        let slots = by_roll.clone().filter(|_| is_shorter == Some(true)).unwrap_or_else(|| {
            let plain = list.slots(key.form, runs, &mut self.call, arena);
            by_roll.filter(|by_roll| by_roll.len() < plain.len()).unwrap_or(plain)
        });
        self.pieces.extend([form, slots, body]);
        Some(())
    }

    fn pieces_fit(&self, context: &Context) -> bool {
        self.pieces.iter().map(Range::len).sum::<usize>() <= context.packer.largest()
    }

    fn place(&mut self, context: &mut Context, runs: &[Run]) -> bool {
        let Some(packet) = context.place(&self.pieces) else { return false };
        context.view.flight.log_records(packet, runs);
        self.meter(context, &self.pieces);
        true
    }

    #[inline]
    fn meter(&self, context: &mut Context, pieces: &[Range<usize>]) {
        let Some(traffic) = &mut context.traffic else { return };
        let Some(labels) = self.memo.labels() else { return };
        for [_form, slots, body] in pieces.as_chunks().0 {
            traffic.ids += slots.len() as u64;
            labels.count(&context.frame.state.schema, body.clone(), traffic);
        }
    }

    fn send_block(&mut self, context: &mut Context, key: Key, runs: &[Run]) -> bool {
        if context.room() == 0 {
            return false;
        }
        self.pieces.clear();
        if self.encode(context, key, runs, context.packer.largest()).is_some() && self.pieces_fit(context) {
            let placed = self.place(context, runs);
            if placed && matches!(key.form, Form::Enter { .. }) {
                runs.iter().for_each(|run| context.view.known.add(*run));
            }
            return placed;
        }
        let slots: Vec<Run> = runs.iter().flat_map(|run| run.slots()).map(|slot| slot.run()).collect();
        if slots.len() == 1 {
            return self.pin(context, runs);
        }
        slots.chunks(slots.len().div_ceil(2)).fold(true, |placed, half| {
            let mut half = half.to_vec();
            tidy(&mut half);
            self.send_block(context, key, &half) && placed
        })
    }

    /// Fills `pieces` with the blocks of `runs`. With no limit they are for pinning, and so use no samples.
    fn encode_all(&mut self, context: &mut Context, runs: &[Run], limit: Option<usize>) -> Option<()> {
        let mut groups = Groups::default();
        groups.sort(context, runs);
        self.pieces.clear();
        for (key, runs) in groups.lists() {
            let form = if limit.is_some() { key.form } else { key.form.without_samples() };
            for block in cut(runs) {
                self.encode(context, Key { form, ..*key }, block, limit.unwrap_or(usize::MAX))?;
                if limit.is_some() && !self.pieces_fit(context) {
                    return None;
                }
            }
        }
        Some(())
    }

    /// Units that fit one packet together share their blocks.
    fn send_units(&mut self, context: &mut Context, units: &[&[Run]]) -> bool {
        if context.room() == 0 {
            return false;
        }
        let mut runs = units.concat();
        tidy(&mut runs);
        if self.encode_all(context, &runs, Some(context.packer.largest())).is_some() {
            let placed = self.place(context, &runs);
            runs.iter().filter(|_| placed).for_each(|run| context.view.known.add(*run));
            return placed;
        }
        if units.len() == 1 {
            return self.pin(context, &runs);
        }
        let (front, back) = units.split_at(units.len() / 2);
        self.send_units(context, front) & self.send_units(context, back)
    }

    fn pin(&mut self, context: &mut Context, runs: &[Run]) -> bool {
        if !context.view.transfers.has_room() || self.encode_all(context, runs, None).is_none() {
            return false;
        }
        // Each block is a form, its slots and a body, of which the first is written for each client.
        let bodies = self.pieces.chunks(3).flat_map(|block| &block[1..]).cloned().collect();
        let bytes = self.large.entry(bodies).or_insert_with(|| {
            let mut unit = BitWriter::new();
            self.pieces.iter().for_each(|piece| unit.append_range(&context.packer.arena, piece.clone()));
            unit.to_bytes().into()
        });
        context.view.transfers.start(context.frame.state.store.now, bytes.clone(), runs);
        runs.iter().for_each(|run| context.view.known.add(*run));
        self.pinned.extend_from_slice(runs);
        self.meter(context, &self.pieces);
        true
    }
}
