//! What one client may see, and what it provably holds: one baseline for the whole client, and a list of exceptions.
//!
//! Nothing here reads a value or a stamp, only masks of slots, so a hidden value cannot affect what a client is sent.

mod baselines;
mod flight;
mod lively;
mod owed;
mod transfers;

pub(super) use baselines::{Baselines, Phase, Standing};
pub(super) use flight::{Carried, Flight};
use lively::Lively;
pub(super) use owed::Owed;
pub(super) use transfers::Transfers;

use crate::base::{Run, Slot, SlotSet, Tick, prefetch, tidy};
use crate::world::Departure;

/// Sets that are empty between uses, shared by all views.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    unheard: SlotSet,
    missed: SlotSet,
    runs: Vec<Run>,
    lost: Vec<Run>,
    held_back: Vec<Run>,
}

#[derive(Debug)]
pub(super) struct View {
    pub(super) visible: SlotSet,
    /// Slots that the client has been sent, or waits for, and has not yet acknowledged the end of.
    pub(super) known: SlotSet,
    pub(super) lively: Lively,
    /// What has come into view on this tick, for `lively`.
    pub(super) entered: Vec<Run>,
    /// While it is captured: the slots that have entered, left or changed their fields' audiences.
    pub(super) stirred: Option<Vec<Run>>,
    pub(super) baselines: Baselines,
    pub(super) owed: Owed,
    pub(super) flight: Flight,
    pub(super) transfers: Transfers,
    /// Slots that jump the queue until the client has them as of a tick.
    pub(super) rushed: SlotSet,
    rushes: Vec<(Slot, Tick)>,
    /// How many ticks an update has lately had to wait. A record that is lost keeps half of that as credit: with all of
    /// it every priority would be retried at once, and loss would level their shares.
    pub(super) round: u64,
}

impl View {
    pub(super) fn new(now: Tick) -> View {
        View {
            visible: SlotSet::default(),
            known: SlotSet::default(),
            lively: Lively::default(),
            entered: Vec::new(),
            stirred: None,
            baselines: Baselines::new(Tick(now.0 - 1)),
            owed: Owed::default(),
            flight: Flight::default(),
            transfers: Transfers::default(),
            rushed: SlotSet::default(),
            rushes: Vec::new(),
            round: 0,
        }
    }

    /// Gives back what a burst made each list take beyond room for `spare` entries. A server has them for each client.
    pub(super) fn trim(&mut self, spare: usize) {
        self.baselines.trim(spare);
        self.owed.trim(spare);
        self.flight.trim(spare);
    }

    /// Asks for the lists that every tick uses.
    pub(super) fn prefetch(&self) {
        let own = if self.lively.sees_all_news { &[] } else { self.lively.runs() };
        prefetch::slice(own);
        prefetch::slice(self.baselines.behind());
        prefetch::slice(self.owed.debts());
        self.flight.prefetch(own.len());
    }

    /// Starts entities afresh: only a record from now on counts.
    fn restart(&mut self, run: Run, now: Tick, phase: impl Fn(Option<Standing>) -> Option<(Phase, Option<Tick>)>) {
        if run.mask == 0 {
            return;
        }
        self.stirred.iter_mut().for_each(|stirred| stirred.push(run));
        let horizon = self.baselines.horizon();
        self.baselines.replace(run, |old| {
            let (phase, otherwise) = phase(old)?;
            let held = old.map_or(otherwise.unwrap_or(horizon), |old| old.ticks[0]);
            Some(Standing { phase, since: now, ticks: [held, Tick(0), Tick(0)] })
        });
        self.owed.add(run, now);
        self.transfers.abort(run, &mut self.owed, now);
    }

    /// These have become visible.
    pub(super) fn enter(&mut self, run: Run, now: Tick) {
        self.entered.extend(Some(run).filter(|run| run.mask != 0));
        self.restart(run, now, |_| Some((Phase::Entering, Some(Tick(now.0 - 1)))));
    }

    /// These are visible, and are sent afresh. What the client was last known to hold of them still stands, so a tie
    /// that it may have missed still binds them.
    pub(super) fn enter_again(&mut self, run: Run, now: Tick) {
        self.restart(run, now, |_| Some((Phase::Entering, None)));
    }

    /// These are no longer visible. The client is told of those that it may hold.
    pub(super) fn leave(&mut self, run: Run, why: Departure, now: Tick) {
        if run.mask == 0 {
            return;
        }
        self.lively.remove(run);
        let known = self.known.page(run.page);
        self.restart(run.only(known), now, |_| Some((Phase::Leaving(why), None)));
        self.restart(run.only(!known), now, |_| None);
    }

    /// Which of their fields the client may see has changed.
    pub(super) fn refresh(&mut self, run: Run, now: Tick) {
        self.restart(run.only(self.visible.page(run.page)), now, |old| {
            Some((
                if old.is_some_and(|old| old.phase == Phase::Entering) { Phase::Entering } else { Phase::Refreshing },
                None,
            ))
        });
    }

    /// Makes sure that the client gets some record of a visible slot from this tick or later.
    pub(super) fn touch(&mut self, slot: Slot, now: Tick) {
        self.known.add(slot.run());
        self.owed.add(slot.run(), now);
        self.rush(slot, now);
    }

    pub(super) fn rush(&mut self, slot: Slot, now: Tick) {
        self.rushed.add(slot.run());
        self.rushes.push((slot, now));
    }

    /// Whether the client may lack what a slot was at `tick`.
    pub(super) fn lacks(&self, slot: Slot, tick: Tick) -> bool {
        let matters = self.visible.contains(slot) || self.known.contains(slot);
        matters && self.baselines.standing(slot).map_or(self.baselines.horizon(), |standing| standing.ticks[0]) < tick
    }

    /// Nothing is waiting to be sent.
    pub(super) fn is_settled(&self) -> bool {
        self.owed.is_empty() && self.transfers.is_empty()
    }

    /// Every slot of which the client may lack the newest state, apart from this tick's changes.
    pub(super) fn pending(&self) -> impl Iterator<Item = Run> {
        let all = self.baselines.stale().chain(self.owed.runs()).chain(self.flight.runs());
        all.map(|run| run.only(self.visible.page(run.page) | self.known.page(run.page)))
    }

    /// Accounts for whole ticks, in order, as far as the acknowledgements allow.
    pub(super) fn resolve(&mut self, now: Tick, patience: u64, scratch: &mut Scratch) {
        if now.0.is_multiple_of(1024) {
            self.trim(1024);
        }
        while let Some(tick) = self.flight.resolvable(now, patience) {
            self.baselines.advance(Tick(tick.0 - 1));
            self.flight.take_roll();
            if self.baselines.behind().is_empty() && self.flight.is_flawless() {
                self.baselines.advance(tick);
                self.flight.pop(|_, _| {});
            } else {
                self.resolve_oldest(tick, scratch);
            }
        }
        if self.flight.is_empty() {
            self.baselines.advance(Tick(now.0 - 1));
        }
        if !self.rushes.is_empty() {
            let mut rushes = std::mem::take(&mut self.rushes);
            rushes.iter().for_each(|(slot, _)| self.rushed.remove(slot.run()));
            rushes.sort_unstable_by_key(|(slot, tick)| (*slot, std::cmp::Reverse(*tick)));
            rushes.dedup_by_key(|rush| rush.0);
            rushes.retain(|(slot, tick)| self.lacks(*slot, *tick));
            rushes.iter().for_each(|(slot, _)| self.rushed.add(slot.run()));
            self.rushes = rushes;
        }
    }

    fn resolve_oldest(&mut self, tick: Tick, scratch: &mut Scratch) {
        let Scratch { unheard, missed, runs, lost, held_back } = scratch;
        // Only the exceptions that await a record need to hear of one, and seldom are there many.
        runs.extend(self.baselines.awaiting(tick));
        let overlaps = |runs: &[Run], (low, high): (u32, u32)| {
            runs.get(runs.partition_point(|run| run.page < low)).is_some_and(|run| run.page <= high)
        };
        let arrived = self.flight.oldest_runs(true, |pages| overlaps(runs, pages));
        runs.iter().for_each(|run| unheard.add(*run));
        arrived.for_each(|run| unheard.remove(*run));
        lost.extend(self.flight.oldest_runs(false, |_| true));
        self.flight.pop(|carried, arrived| match carried {
            Carried::Fragment(fragment) => self.transfers.resolve(fragment, arrived),
            Carried::HeldBack(run) => held_back.push(run),
        });
        held_back.extend(&*lost);
        tidy(held_back);
        self.baselines.resolve(tick, |page| !unheard.page(page), (held_back, &self.visible), &mut self.known);
        runs.drain(..).for_each(|run| unheard.remove(run));
        held_back.clear();

        // A lost record is not sent again. Its entity is owed, unless a newer record of it is already on the way.
        if !lost.is_empty() {
            tidy(lost);
            lost.iter().for_each(|run| missed.add(*run));
            self.flight.sent_among(|pages| overlaps(lost, pages)).for_each(|run| missed.remove(*run));
            for run in lost.drain(..) {
                self.owed.add(run.only(missed.page(run.page)), Tick(tick.0.saturating_sub(self.round / 2)));
                missed.remove(run);
            }
        }

        while let Some((pinned, members)) = self.transfers.pop_done() {
            self.owed.runs().for_each(|run| missed.add(run));
            for run in members {
                let (visible, changed) = (self.visible.page(run.page), missed.page(run.page));
                self.known.remove(run.only(!visible));
                self.baselines.replace(run.only(!visible), |_| None);
                self.baselines.replace(run.only(visible & changed), |_| Some(Standing::held(pinned)));
                self.baselines.replace(run.only(visible & !changed), |_| Some(Standing::held(tick)));
            }
            missed.clear();
        }
    }
}
