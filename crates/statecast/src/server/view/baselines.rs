//! The ticks at which a client holds each entity.

use crate::base::{Run, Slot, SlotSet, Tick};
use crate::wire::Samples;
use crate::world::Departure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    Held,
    Entering,
    /// Its audiences changed.
    Refreshing,
    Leaving(Departure),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Standing {
    pub(crate) phase: Phase,
    /// When the phase began; zero for `Held`. An acknowledgement of an earlier record does not end it.
    pub(crate) since: Tick,
    /// The newest ticks at which the client is known to have been right about it, or zero.
    pub(crate) ticks: [Tick; 3],
}

impl Standing {
    pub(super) fn held(tick: Tick) -> Standing {
        Standing::holding([tick, Tick(0), Tick(0)])
    }

    fn holding(ticks: [Tick; 3]) -> Standing {
        Standing { phase: Phase::Held, since: Tick(0), ticks }
    }

    fn and(self, tick: Tick) -> Standing {
        Standing::holding([tick, self.ticks[0], self.ticks[1]])
    }

    fn is_current(&self, horizon: Tick) -> bool {
        self.phase == Phase::Held && self.ticks[0] == horizon
    }
}

#[derive(Debug)]
pub(crate) struct Baselines {
    horizon: Tick,
    /// Sorted by page, with no slot twice. The client holds every other visible entity as it was at the horizon and at
    /// the two ticks before.
    behind: Vec<(Run, Standing)>,
    spare: Vec<(Run, Standing)>,
}

impl Baselines {
    pub(super) fn new(horizon: Tick) -> Baselines {
        Baselines { horizon, behind: Vec::new(), spare: Vec::new() }
    }

    /// The newest tick whose packets are all acknowledged or declared lost.
    pub(crate) fn horizon(&self) -> Tick {
        self.horizon
    }

    pub(crate) fn behind(&self) -> &[(Run, Standing)] {
        &self.behind
    }

    pub(crate) fn of_page(&self, page: u32) -> &[(Run, Standing)] {
        let from = &self.behind[self.behind.partition_point(|entry| entry.0.page < page)..];
        &from[..from.iter().take_while(|entry| entry.0.page == page).count()]
    }

    pub(crate) fn standing(&self, slot: Slot) -> Option<Standing> {
        self.of_page(slot.page()).iter().find(|entry| entry.0.mask & slot.bit() != 0).map(|entry| entry.1)
    }

    /// Those of a page's slots whose phase passes `test`.
    pub(crate) fn in_phase(&self, page: u32, test: impl Fn(Phase) -> bool) -> u64 {
        self.of_page(page).iter().filter(|entry| test(entry.1.phase)).fold(0, |mask, entry| mask | entry.0.mask)
    }

    /// The slots whose departure the client has not acknowledged, each with the tick on which it left.
    pub(crate) fn leaving(&self) -> impl Iterator<Item = (Slot, Tick)> {
        let leaving = self.behind.iter().filter(|entry| matches!(entry.1.phase, Phase::Leaving(_)));
        leaving.flat_map(|(run, standing)| run.slots().map(|slot| (slot, standing.since)))
    }

    /// The slots that the client does not hold as of the horizon.
    pub(super) fn stale(&self) -> impl Iterator<Item = Run> {
        self.behind.iter().filter(|entry| !entry.1.is_current(self.horizon)).map(|entry| entry.0)
    }

    /// Gives slots new standings, where `None` is the usual one.
    pub(super) fn replace(&mut self, run: Run, change: impl Fn(Option<Standing>) -> Option<Standing>) {
        let start = self.behind.partition_point(|entry| entry.0.page < run.page);
        let old = start..start + self.of_page(run.page).len();
        let mut usual = run.mask;
        for &(known, standing) in &self.behind[old.clone()] {
            self.spare.push((known.only(!run.mask), standing));
            self.spare.extend(change(Some(standing)).map(|standing| (known.only(run.mask), standing)));
            usual &= !known.mask;
        }
        self.spare.extend(change(None).map(|standing| (run.only(usual), standing)));
        merge(&mut self.spare);
        self.behind.splice(old, self.spare.drain(..));
    }

    /// Moves the horizon over ticks on which nothing was missed.
    pub(super) fn advance(&mut self, to: Tick) {
        let from = std::mem::replace(&mut self.horizon, to);
        if from < to {
            self.behind.retain_mut(|(_, standing)| {
                if standing.is_current(from) {
                    *standing =
                        (from.0.max(to.0.saturating_sub(3)) + 1..=to.0).map(Tick).fold(*standing, Standing::and);
                }
                *standing != Standing::holding(Samples::usual_ticks(to))
            });
        }
    }

    pub(super) fn trim(&mut self, spare: usize) {
        self.behind.shrink_to(2 * self.behind.len() + spare);
        self.spare.shrink_to(2 * self.spare.len() + spare);
    }

    /// The exceptions that a record of the tick after the horizon would move on, by page.
    pub(super) fn awaiting(&self, tick: Tick) -> impl Iterator<Item = Run> {
        let awaits = move |entry: &&(Run, Standing)| !entry.1.is_current(self.horizon) && entry.1.since <= tick;
        self.behind.iter().filter(awaits).map(|entry| entry.0)
    }

    /// Moves the horizon to the next tick. `acked` tells, of a page's [awaiting](Self::awaiting) slots, whose records
    /// arrived. `missed` is those whose changes did not, sorted with one run to a page, and is used up.
    pub(super) fn resolve(
        &mut self,
        tick: Tick,
        acked: impl Fn(u32) -> u64,
        (missed, visible): (&mut [Run], &SlotSet),
        known: &mut SlotSet,
    ) {
        let previous = std::mem::replace(&mut self.horizon, tick);
        let (usual, before, mut at) = (Standing::holding(Samples::usual_ticks(tick)), self.behind.len(), 0);
        for index in 0..before {
            let (run, standing) = self.behind[index];
            at += missed[at..].iter().take_while(|missed| missed.page < run.page).count();
            let lacking = missed.get_mut(at).filter(|missed| missed.page == run.page).map_or(0, |missed| {
                let mask = missed.mask;
                missed.mask &= !run.mask;
                mask
            });
            let (arrived, next) = match standing.phase {
                Phase::Held if standing.is_current(previous) => (!lacking, standing.and(tick)),
                Phase::Held => (acked(run.page), standing.and(tick)),
                _ if standing.since > tick => continue,
                Phase::Leaving(_) => {
                    known.remove(run.only(acked(run.page)));
                    (acked(run.page), usual)
                }
                Phase::Entering | Phase::Refreshing => (acked(run.page), Standing::held(tick)),
            };
            let moved_on = (run.only(if next == usual { 0 } else { arrived }), next);
            self.behind[index].0.mask &= !arrived;
            match self.behind[index].0.mask {
                0 => self.behind[index] = moved_on,
                _ if moved_on.0.mask != 0 => self.behind.push(moved_on),
                _ => {}
            }
        }
        let fell_behind = Standing::holding(Samples::usual_ticks(previous));
        self.behind.extend(missed.iter().map(|run| (run.only(visible.page(run.page)), fell_behind)));
        merge(&mut self.behind);
    }
}

fn merge(entries: &mut Vec<(Run, Standing)>) {
    entries.retain(|entry| entry.0.mask != 0);
    if entries.is_sorted_by(|a, b| a.0.page < b.0.page) {
        return;
    }
    entries.sort_unstable_by(|a, b| a.0.page.cmp(&b.0.page).then_with(|| a.1.cmp(&b.1)));
    entries.dedup_by(|next, kept| next.1 == kept.1 && kept.0.absorb(next.0));
}
