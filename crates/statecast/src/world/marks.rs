//! What a client's steps did that a replay must not do again: effects, and spawns.

use crate::base::{EntityId, Tick};
use crate::schema::PrefabId;

/// By how many ticks a correction may move something, and it still be the same.
const SLIP: u64 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Made {
    Effect(u64),
    Spawn(u16, Option<PrefabId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Claim {
    Held,
    /// It was rolled back, and no step has come to it again.
    Open,
    /// It was just before the rollback, so the correction may have put it off.
    Doubtful,
}

#[derive(Debug)]
pub(crate) struct Mark {
    pub(crate) made: Made,
    pub(crate) tick: Tick,
    pub(crate) entity: EntityId,
    /// `entity` is the server's, which fixes the tick.
    pub(crate) is_paired: bool,
    claim: Claim,
}

impl Mark {
    fn is_stand_in(&self) -> bool {
        matches!(self.made, Made::Spawn(..)) && !self.is_paired
    }
}

/// Oldest first.
#[derive(Debug, Default)]
pub(crate) struct Marks(Vec<Mark>);

impl Marks {
    pub(super) fn add(&mut self, made: Made, tick: Tick, entity: EntityId) {
        self.0.push(Mark { made, tick, entity, is_paired: false, claim: Claim::Held });
    }

    /// Takes the nearest that an earlier run left, and returns its entity.
    pub(super) fn claim(&mut self, made: Made, tick: Tick) -> Option<EntityId> {
        let distance = |mark: &Mark| mark.tick.0.abs_diff(tick.0);
        let free = self.0.iter_mut().filter(|mark| mark.made == made && mark.claim != Claim::Held);
        let near = free.filter(|mark| distance(mark) <= if mark.is_paired { 0 } else { SLIP });
        let mark = near.min_by_key(|mark| (distance(mark), mark.claim == Claim::Doubtful))?;
        (mark.tick, mark.claim) = (tick, Claim::Held);
        Some(mark.entity)
    }

    /// `is_correction` says that tick `to` itself has turned out differently.
    pub(crate) fn roll_back(&mut self, to: Tick, is_correction: bool) {
        for mark in &mut self.0 {
            if mark.tick > to {
                mark.claim = Claim::Open;
            } else if is_correction && mark.claim == Claim::Held && mark.tick.0 + SLIP > to.0 {
                mark.claim = Claim::Doubtful;
            }
        }
    }

    /// Returns the stand-ins that the replay did not come to. An effect stays open for the next few ticks.
    pub(crate) fn end_replay(&mut self) -> Vec<EntityId> {
        self.0.iter_mut().filter(|mark| mark.claim == Claim::Doubtful).for_each(|mark| mark.claim = Claim::Held);
        self.withdraw(|mark| mark.claim == Claim::Open)
    }

    /// Forgets some stand-ins, and returns them.
    pub(crate) fn withdraw(&mut self, is_over: impl Fn(&Mark) -> bool) -> Vec<EntityId> {
        self.0.extract_if(.., |mark| mark.is_stand_in() && is_over(mark)).map(|mark| mark.entity).collect()
    }

    /// Forgets what no replay from `floor` on can come to.
    pub(crate) fn prune(&mut self, floor: Tick) {
        self.0.retain(|mark| mark.is_stand_in() || mark.tick.0 + SLIP > floor.0);
    }

    /// Forgets all, and returns the stand-ins.
    pub(crate) fn clear(&mut self) -> Vec<EntityId> {
        let stand_ins = self.withdraw(|_| true);
        self.0.clear();
        stand_ins
    }

    pub(crate) fn stand_ins(&mut self) -> impl Iterator<Item = &mut Mark> {
        self.0.iter_mut().filter(|mark| mark.is_stand_in())
    }
}
