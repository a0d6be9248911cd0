//! What goes first when not everything fits.
//!
//! A client's controller and pawn arrive before all else. The rest of the room is shared equally between three classes,
//! so that none can starve another: what is urgent (departures, arrivals that the client owns, forced updates and what
//! a call waits for), other updates, and other arrivals. Within each, the rank is priority times waiting time, scaled
//! by distance.

use super::blocks::{Blocks, Context};
use super::units::Units;
use crate::base::{Run, Slot, Tick, append};
use crate::schema::PAWN;
use crate::server::view::Phase;
use crate::store::Cell;
use crate::wire::Access;

const URGENT: usize = 0;
const UPDATES: usize = 1;
const ARRIVALS: usize = 2;

/// What one client's records have lately cost, in bits, by class.
#[derive(Debug)]
pub(super) struct Estimates {
    bits: [f32; 3],
    /// The class that goes first, which rotates so that the smallest budget serves all.
    turn: usize,
    /// The last attempt to send everything failed.
    overflowed: bool,
}

impl Default for Estimates {
    fn default() -> Estimates {
        Estimates { bits: [32.0, 48.0, 160.0], turn: UPDATES, overflowed: false }
    }
}

impl Estimates {
    fn count(context: &Context, due: &[Run]) -> (f32, f32) {
        let behind = context.view.baselines.behind().iter().filter(|entry| entry.1.phase == Phase::Entering);
        let all: usize = due.iter().map(|run| run.len()).sum();
        let arrivals = behind.map(|entry| entry.0.len()).sum::<usize>().min(all);
        ((all - arrivals) as f32, arrivals as f32)
    }

    pub(super) fn would_fit(&self, context: &Context, due: &[Run]) -> bool {
        let (updates, arrivals) = Estimates::count(context, due);
        !self.overflowed && updates * self.bits[UPDATES] + arrivals * self.bits[ARRIVALS] <= context.room() as f32
    }

    /// Learns from an attempt to send everything.
    pub(super) fn learn(&mut self, context: &Context, due: &[Run], bits: usize, placed: bool) {
        self.overflowed = !placed;
        if placed && context.limit != usize::MAX {
            let (updates, arrivals) = Estimates::count(context, due);
            self.sample(UPDATES, bits as f32 / (updates + arrivals).max(1.0));
        }
    }

    fn sample(&mut self, class: usize, bits: f32) {
        self.bits[class] = (self.bits[class] + (bits - self.bits[class]) / 2.0).max(1.0);
    }
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    rank: f32,
    waited: u32,
    /// For a unit, its highest-ranking member, which breaks ties.
    slot: Slot,
    unit: Option<u32>,
}

#[derive(Debug, Default)]
pub(super) struct Ranking {
    classes: [Vec<Candidate>; 3],
    chosen: Vec<Run>,
}

/// The client's controller and pawn.
fn own_slots(context: &Context) -> [Option<Slot>; 2] {
    let (controller, state) = (context.eyes.own.controller, context.frame.state);
    [Some(controller), state.link(controller, PAWN).and_then(|pawn| state.store.pages.slot(pawn))]
}

/// The class and rank of each slot of a run.
fn rank(context: &Context, run: Run, is_due: impl Fn(Slot) -> bool, mut found: impl FnMut(usize, Candidate)) {
    let (frame, view) = (context.frame, &*context.view);
    let (now, grid) = (frame.state.store.now, &frame.interest.grid);
    let entering = view.baselines.in_phase(run.page, |phase| phase == Phase::Entering);
    let urgent =
        entering & context.eyes.own.owned.page(run.page) | !view.visible.page(run.page) | view.rushed.page(run.page);
    let debts = &view.owed.debts()[view.owed.debts().partition_point(|debt| debt.0.page < run.page)..];
    // The order of sending must not give away a position that the client may not see.
    let is_place_known = |slot: Slot| {
        let audience = |cell: Cell| frame.interest.audiences.of(&frame.state.schema, slot, cell.field);
        grid.cell(frame.state, slot).is_some_and(|cell| audience(cell).access(&context.eyes, slot) == Access::Full)
    };
    for slot in run.slots() {
        let mut page = debts.iter().take_while(|debt| debt.0.page == run.page);
        let since = page.find(|debt| debt.0.mask & slot.bit() != 0).map(|debt| debt.1).filter(|since| *since <= now);
        let Some(Tick(since)) = since.or(is_due(slot).then_some(now)) else { continue };
        // The floor keeps the farthest entity from waiting more than twenty times as long as the nearest.
        let nearest = grid.nearest(frame.state, context.eyes.through, slot).filter(|_| is_place_known(slot));
        let nearness =
            nearest.map_or(1.0, |(distance, _)| 0.05 + 0.95 / (1.0 + 4.0 * distance / grid.default_radius()) as f32);
        let class = match slot.bit() {
            bit if urgent & bit != 0 => URGENT,
            bit if entering & bit != 0 => ARRIVALS,
            _ => UPDATES,
        };
        let is_own = || own_slots(context).contains(&Some(slot));
        let rank = frame.pacing.priority(slot) * (now.0 - since + 1) as f32 * nearness;
        let rank = if entering & slot.bit() != 0 && class == URGENT && is_own() { f32::INFINITY } else { rank };
        found(class, Candidate { rank, waited: (now.0 - since).min(u32::MAX.into()) as u32, slot, unit: None });
    }
}

impl Ranking {
    /// Where the room has no end, only the controller and the pawn need go first. That spares ranking a whole world.
    pub(super) fn send_all(&mut self, context: &mut Context, blocks: &mut Blocks, free: &[Run]) -> bool {
        let own = own_slots(context).into_iter().flatten();
        let first = |page: u32| own.clone().filter(|slot| slot.page() == page).fold(0, |mask, slot| mask | slot.bit());
        let mut placed = true;
        for others in [0, u64::MAX] {
            self.chosen.clear();
            self.chosen.extend(free.iter().map(|run| run.only(first(run.page) ^ others)).filter(|run| run.mask != 0));
            placed &= self.chosen.is_empty() || blocks.send(context, &self.chosen, &[]);
        }
        placed
    }

    /// Sends the best of what is due while there is room, and returns whether that was all of it.
    pub(super) fn send(
        &mut self,
        context: &mut Context,
        blocks: &mut Blocks,
        estimates: &mut Estimates,
        fresh: &[Run],
        free: &[Run],
        units: &Units,
    ) -> bool {
        let units: Vec<&[Run]> = units.all().collect();
        self.list(context, fresh, free, &units);
        let (mut placed, whole) = (true, context.room());
        estimates.turn = (1..=3)
            .map(|step| (estimates.turn + step) % 3)
            .find(|class| !self.classes[*class].is_empty())
            .unwrap_or(URGENT);
        // Sending crumbs wastes headers, and what is left is saved for the next tick.
        while context.room() > whole / 8 && self.classes.iter().any(|class| !class.is_empty()) {
            let turns = [0, 1, 2].map(|step| (estimates.turn + step) % 3);
            let has_own = self.classes[URGENT].iter().any(|candidate| candidate.rank == f32::INFINITY);
            let order = if has_own { &[URGENT] } else { &turns[..] };
            let share = context.room() / order.iter().filter(|class| !self.classes[**class].is_empty()).count();
            for &class in order {
                let candidates = &mut self.classes[class];
                if candidates.is_empty() || context.room() == 0 {
                    continue;
                }
                let own = candidates.iter().filter(|candidate| candidate.rank == f32::INFINITY).count();
                let fitting = (0.95 * share as f32 / estimates.bits[class]) as usize;
                let count = if own > 0 { own } else { fitting.clamp(1, candidates.len()) };
                let rest = candidates.len() - count;
                if rest > 0 {
                    candidates.select_nth_unstable_by(rest, |a, b| a.rank.total_cmp(&b.rank).then(b.slot.cmp(&a.slot)));
                }
                candidates[rest..].sort_unstable_by_key(|candidate| candidate.slot);
                let chosen_units: Vec<&[Run]> =
                    candidates[rest..].iter().filter_map(|c| Some(units[c.unit? as usize])).collect();
                let waited = candidates[rest..].iter().map(|candidate| candidate.waited).max();
                context.view.round = waited.filter(|_| class == UPDATES).map_or(context.view.round, u64::from);
                self.chosen.clear();
                let alone = candidates.drain(rest..).filter(|candidate| candidate.unit.is_none());
                alone.for_each(|candidate| append(&mut self.chosen, candidate.slot.run()));

                let before = context.packer.used();
                let fitted = blocks.send(context, &self.chosen, &chosen_units);
                let each = (context.packer.used() - before) as f32 / count as f32;
                // What did not fit was cut off by slot and not by rank, so fewer are tried next time.
                estimates.sample(class, if fitted { each } else { 2.0 * each.max(estimates.bits[class]).min(8192.0) });
                placed &= fitted;
            }
        }
        placed &= self.classes.iter().all(Vec::is_empty);
        estimates.overflowed = !placed;
        placed
    }

    fn list(&mut self, context: &Context, fresh: &[Run], free: &[Run], units: &[&[Run]]) {
        self.classes.iter_mut().for_each(Vec::clear);
        for run in free {
            rank(context, *run, |_| true, |class, candidate| self.classes[class].push(candidate));
        }
        let is_fresh = |slot: Slot| {
            fresh.binary_search_by_key(&slot.page(), |run| run.page).is_ok_and(|at| fresh[at].mask & slot.bit() != 0)
        };
        for (index, unit) in (0..).zip(units) {
            let mut best: Option<(usize, Candidate)> = None;
            for run in *unit {
                rank(context, *run, is_fresh, |class, member| {
                    if best.is_none_or(|(known, best)| class < known || class == known && member.rank > best.rank) {
                        best = Some((class, Candidate { unit: Some(index), ..member }));
                    }
                });
            }
            best.into_iter().for_each(|(class, candidate)| self.classes[class].push(candidate));
        }
    }
}
