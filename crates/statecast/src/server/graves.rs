//! Entities that have ended. A client may go on seeing one for a while, and its slot is reused only when every client
//! has acknowledged its end.

use std::collections::{BTreeSet, VecDeque};

use super::ServerSettings;
use super::peers::Session;
use crate::base::{Run, Slot, SlotSet, Tick, tidy};
use crate::world::{Departure, Lives, State};

/// A slot rests for at least this many ticks. Clients nearly always acknowledge sooner, so which slot an entity gets
/// does not tell one client about another's traffic.
const REST: u64 = 16;
const _: () = assert!(REST as usize >= crate::store::RECENT_TICKS, "the recent table would confuse a slot's entities");

#[derive(Debug, Default)]
pub(super) struct Graves {
    /// This tick's.
    fresh: Vec<Run>,
    /// Oldest first.
    resting: VecDeque<(Run, Tick)>,
    /// Those that have rested and that some client has yet to let go of.
    overdue: Vec<(Run, Tick)>,
    torn: SlotSet,
    /// Those that a replay took away, and may bring back.
    withdrawn: SlotSet,
    moved: SlotSet,
}

impl Graves {
    pub(super) fn dig(&mut self, lives: &Lives, now: Tick) {
        self.fresh.clear();
        for &(slot, why) in &lives.ended {
            self.fresh.push(slot.run());
            self.torn.set(slot, why == Departure::TornOff);
            self.withdrawn.set(slot, why == Departure::OutOfView);
            self.moved.set(slot, why == Departure::Moved);
        }
        tidy(&mut self.fresh);
        self.resting.extend(self.fresh.iter().map(|run| (*run, now)));
    }

    /// Why the entity in a grave ended.
    pub(super) fn cause(&self, state: &State, grave: Slot) -> Departure {
        let fresh = state.lives.ended.iter().find(|ended| ended.0 == grave).map(|ended| ended.1);
        let sets = [
            (&self.torn, Departure::TornOff),
            (&self.withdrawn, Departure::OutOfView),
            (&self.moved, Departure::Moved),
        ];
        fresh.or(sets.iter().find(|set| set.0.contains(grave)).map(|set| set.1)).unwrap_or(Departure::Despawned)
    }

    /// Takes ended entities out of a client's view. One lingers, frozen, until the calls on it have run or the time
    /// to `linger` has passed, and one that was torn off until its last state has arrived; its ancestors linger with it.
    pub(super) fn clear_view(&self, state: &State, session: &mut Session, settings: &ServerSettings) {
        let (now, view) = (state.store.now, &mut session.view);
        let fresh = self.fresh.iter().flat_map(|run| run.only(view.visible.page(run.page)).slots());
        session.lingering.extend(fresh.map(|slot| (slot, now)));
        if session.lingering.is_empty() {
            return;
        }
        let linger = settings.ticks(settings.linger);
        let called: BTreeSet<Slot> = session
            .ledger
            .audiences()
            .chain(session.loose.iter().map(|loose| &loose.0))
            .filter_map(|addressee| addressee.slot())
            .collect();
        let mut kept = BTreeSet::new();
        session.lingering.retain(|(slot, _)| view.visible.contains(*slot));
        for &(slot, ended) in &session.lingering {
            if self.torn.contains(slot) && view.lacks(slot, ended) || called.contains(&slot) && now.0 - ended.0 < linger
            {
                kept.extend(state.graph.parents.chain(slot).chain([slot]));
            }
        }
        let leaving = session.lingering.extract_if(.., |(slot, _)| !kept.contains(slot));
        let mut runs: Vec<Run> = leaving.map(|(slot, _)| slot.run()).collect();
        tidy(&mut runs);
        for run in runs {
            view.visible.remove(run);
            let [torn, withdrawn, moved] = [&self.torn, &self.withdrawn, &self.moved].map(|set| set.page(run.page));
            view.leave(run.only(torn), Departure::TornOff, now);
            view.leave(run.only(withdrawn), Departure::OutOfView, now);
            view.leave(run.only(moved), Departure::Moved, now);
            view.leave(run.only(!(torn | withdrawn | moved)), Departure::Despawned, now);
        }
    }

    /// Reports the slots that may be reused. `held` gives those of a page that some client still has.
    pub(super) fn release(&mut self, now: Tick, held: impl Fn(u32) -> u64, mut release: impl FnMut(Run)) {
        self.overdue.extend(std::iter::from_fn(|| self.resting.pop_front_if(|grave| now.0 - grave.1.0 >= REST)));
        self.overdue.retain_mut(|(run, _)| {
            let free = run.only(!held(run.page));
            if free.mask != 0 {
                release(free);
            }
            run.mask &= !free.mask;
            run.mask != 0
        });
    }

    /// Whether a client still holds an entity that ended before `tick`, and so keeps its slot from reuse.
    pub(super) fn is_held_since(&self, tick: Tick, session: &Session) -> bool {
        let mut old = self.overdue.iter().take_while(|grave| grave.1 < tick);
        old.any(|(run, _)| run.mask & (session.view.known.page(run.page) | session.view.visible.page(run.page)) != 0)
    }
}
