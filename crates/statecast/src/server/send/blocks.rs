//! Sorts entities by how the client holds them, cuts them into blocks, and places those in packets.

use std::ops::Range;
use std::sync::Arc;

use super::Frame;
use super::memo::{Key, Memo};
use crate::base::{Map, Run, append, tidy};
use crate::bits::BitWriter;
use crate::link::Packer;
use crate::server::interest::{Eyes, Looker, Sight};
use crate::server::view::{Phase, Standing, View};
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
}

/// Runs by key. The lists are kept between uses for their capacity.
#[derive(Debug, Default)]
struct Groups {
    lists: Vec<(Key, Vec<Run>)>,
    len: usize,
}

impl Groups {
    #[inline]
    fn list(&mut self, key: Key) -> &mut Vec<Run> {
        let index = self.lists[..self.len].iter().position(|list| list.0 == key).unwrap_or(self.len);
        if index == self.len {
            self.len += 1;
            self.lists.resize_with(self.lists.len().max(self.len), || (key, Vec::new()));
            self.lists[index].0 = key;
            self.lists[index].1.clear();
        }
        &mut self.lists[index].1
    }

    #[inline]
    fn add(&mut self, key: Key, run: Run) {
        if run.mask != 0 {
            append(self.list(key), run);
        }
    }

    #[inline]
    fn add_by_sight(&mut self, context: &Context, form: Form, run: Run) {
        let (audiences, eyes) = (&context.frame.interest.audiences, &context.eyes);
        if audiences.are_uniform(eyes) || matches!(form, Form::Leave(_)) {
            return self.add(Key { form, sight: Sight::Others }, run);
        }
        if eyes.own.is_successor {
            return self.add(Key { form, sight: Sight::Everything }, run);
        }
        let custom = audiences.custom(run.page);
        let owner = audiences.private(run.page) & eyes.as_owner(run.page) & !custom;
        self.add(Key { form, sight: Sight::Others }, run.only(!owner & !custom));
        self.add(Key { form, sight: Sight::Owner }, run.only(owner));
        self.add(Key { form, sight: Sight::Client(eyes.own.id) }, run.only(custom));
    }

    /// `runs` is sorted, with one run to a page, and so is each group.
    fn sort(&mut self, context: &Context, runs: &[Run]) {
        let (now, baselines) = (context.frame.state.store.now, &context.view.baselines);
        let (audiences, eyes) = (&context.frame.interest.audiences, &context.eyes);
        let usual = usual_form(context);
        self.len = 0;
        let mut behind = baselines.behind();
        let mut runs = runs;
        while let Some((&run, after)) = runs.split_first() {
            behind = &behind[behind.iter().take_while(|entry| entry.0.page < run.page).count()..];
            let next_behind = behind.first().map_or(u32::MAX, |entry| entry.0.page);
            if run.page < next_behind && audiences.are_uniform(eyes) {
                let plain;
                (plain, runs) = runs.split_at(runs.iter().take_while(|run| run.page < next_behind).count());
                self.list(Key { form: usual, sight: Sight::Others }).extend_from_slice(plain);
                continue;
            }
            let mut add = |form: Form, run: Run| self.add_by_sight(context, form, run);
            let mut rest = run.mask;
            runs = after;
            for &(among, Standing { phase, ticks, .. }) in behind.iter().take_while(|entry| entry.0.page == run.page) {
                let (part, baseline) = (run.only(among.mask), ticks[0]);
                let mut by_owner = |form: &dyn Fn(bool) -> Form| {
                    let owned = eyes.own.owned.page(run.page);
                    add(form(true), part.only(owned));
                    add(form(false), part.only(!owned));
                };
                match phase {
                    _ if part.mask == 0 => {}
                    Phase::Entering => by_owner(&|owned| Form::Enter { owned }),
                    Phase::Refreshing => by_owner(&|owned| Form::Refresh { baseline, owned }),
                    Phase::Held => add(Form::Update { baseline, samples: Samples::choose(now, ticks) }, part),
                    Phase::Leaving(why) => add(Form::Leave(why), part),
                }
                rest &= !among.mask;
            }
            add(usual, run.only(rest));
        }
    }
}

fn usual_form(context: &Context) -> Form {
    let horizon = context.view.baselines.horizon();
    Form::Update { baseline: horizon, samples: Samples::usual(context.frame.state.store.now, horizon) }
}

/// Cuts between pages, never within one, so clients that differ in a few pages still share the other blocks.
fn cut(mut runs: &[Run]) -> impl Iterator<Item = &[Run]> {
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
    }

    /// Sends entities that are free of each other, and units whose entities must share a packet. Returns whether all
    /// were placed or pinned.
    pub(super) fn send(&mut self, context: &mut Context, free: &[Run], units: &[&[Run]]) -> bool {
        let mut placed = true;
        units.chunks(BLOCK / 2).for_each(|units| placed &= self.send_units(context, units));
        if context.view.baselines.is_usual() && context.frame.interest.audiences.are_uniform(&context.eyes) {
            let key = Key { form: usual_form(context), sight: Sight::Others };
            cut(free).for_each(|block| placed &= self.send_block(context, key, block));
        } else {
            let mut groups = std::mem::take(&mut self.groups);
            groups.sort(context, free);
            for (key, runs) in &groups.lists[..groups.len] {
                cut(runs).for_each(|block| placed &= self.send_block(context, *key, block));
            }
            self.groups = groups;
        }
        placed
    }

    /// Adds a block to `pieces`, unless it takes more than `limit` bits.
    fn encode(&mut self, context: &mut Context, key: Key, runs: &[Run], limit: usize) -> Option<()> {
        let Frame { state, interest, .. } = context.frame;
        let ticks = (state.store.now, context.view.baselines.horizon());
        let usual = Samples::usual(ticks.0, ticks.1);
        let looker =
            Looker { schema: &state.schema, audiences: &interest.audiences, eyes: context.eyes, sight: key.sight };
        let arena = &mut context.packer.arena;
        let entry = self.memo.block(state, (key, runs), &looker, limit, arena);
        let (body, start) = (entry.body.clone()?, arena.len());
        key.form.write(usual, arena);
        let form = start..arena.len();
        // A pinned block has no limit, and may arrive when the roll has been forgotten.
        let may_use_roll = matches!(key.form, Form::Update { .. }) && limit != usize::MAX;
        let is_shorter =
            may_use_roll.then(|| context.view.flight.roll.write(ticks, runs, &mut self.call, arena)).flatten();
        let by_roll = is_shorter.map(|_| form.end..arena.len());
        let slots = by_roll.clone().filter(|_| is_shorter == Some(true)).unwrap_or_else(|| {
            let plain = entry.slots(runs, &mut self.call, arena);
            by_roll.filter(|by_roll| by_roll.len() < plain.len()).unwrap_or(plain)
        });
        self.pieces.extend([form, slots, body]);
        Some(())
    }

    fn pieces_fit(&self, context: &Context) -> bool {
        self.pieces.iter().map(Range::len).sum::<usize>() <= context.packer.largest()
    }

    fn place(&mut self, context: &mut Context, runs: &[Run]) -> bool {
        let Some(packet) = context.packer.place(&self.pieces) else {
            context.limit = 0;
            return false;
        };
        context.view.flight.log_records(packet, runs);
        self.meter(context);
        true
    }

    #[inline]
    fn meter(&self, context: &mut Context) {
        let Some(traffic) = &mut context.traffic else { return };
        let Some(labels) = self.memo.labels() else { return };
        for [_form, slots, body] in self.pieces.as_chunks().0 {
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
        for (key, runs) in &groups.lists {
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
        self.meter(context);
        true
    }
}
