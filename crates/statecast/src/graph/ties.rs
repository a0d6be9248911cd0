use crate::base::{Slot, SlotSet, SortedMap, SortedSet, Tick};

/// Names a group of entities that clients see change together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TieId(u64);

#[derive(Debug)]
pub(crate) struct Tie {
    pub(crate) members: SortedSet<Slot>,
    /// The tick on which it was untied. It binds a client until that client has every member as of then.
    pub(crate) until: Option<Tick>,
}

#[derive(Debug, Default)]
pub(crate) struct Ties {
    ties: SortedMap<TieId, Tie>,
    memberships: SortedSet<(Slot, TieId)>,
    untied: Vec<TieId>,
    made: u64,
    /// Members of any tie.
    pub(crate) tied: SlotSet,
    /// Entities that changed parent, and when they last did, until every client has that.
    pub(crate) reparented: SortedMap<Slot, Tick>,
}

impl Ties {
    pub(crate) fn tie(&mut self, members: SortedSet<Slot>) -> TieId {
        self.made += 1;
        let id = TieId(self.made);
        for member in members.iter() {
            self.memberships.insert((*member, id));
            self.tied.add(member.run());
        }
        if !members.is_empty() {
            self.ties.insert(id, Tie { members, until: None });
        }
        id
    }

    pub(crate) fn untie(&mut self, id: TieId, now: Tick) {
        if let Some(tie) = self.ties.get_mut(&id).filter(|tie| tie.until.is_none()) {
            tie.until = Some(now);
            self.untied.push(id);
        }
    }

    pub(crate) fn of(&self, slot: Slot) -> impl Iterator<Item = (TieId, &Tie)> {
        let ids = self.memberships.range((slot, TieId(0))..=(slot, TieId(u64::MAX)));
        ids.map(|(_, id)| (*id, &self.ties[id]))
    }

    /// Forgets the unties and changes of parent that no client lacks. `lacks` asks about one slot as of one tick.
    pub(crate) fn forget_settled(&mut self, lacks: impl Fn(Slot, Tick) -> bool) {
        self.reparented.retain(|slot, tick| lacks(*slot, *tick));
        for id in std::mem::take(&mut self.untied) {
            let Some(Tie { members, until: Some(until) }) = self.ties.get(&id) else { continue };
            if members.iter().any(|member| lacks(*member, *until)) {
                self.untied.push(id);
            } else {
                members.clone().into_iter().for_each(|member| self.leave(member, id));
            }
        }
    }

    fn leave(&mut self, slot: Slot, id: TieId) {
        self.memberships.remove(&(slot, id));
        if self.ties.get_mut(&id).is_some_and(|tie| tie.members.remove(&slot) && tie.members.is_empty()) {
            self.ties.remove(&id);
        }
        let still_tied = self.of(slot).next().is_some();
        self.tied.set(slot, still_tied);
    }

    pub(super) fn release(&mut self, slot: Slot) {
        self.reparented.remove(&slot);
        if self.tied.contains(slot) {
            self.of(slot).map(|tie| tie.0).collect::<Vec<_>>().into_iter().for_each(|id| self.leave(slot, id));
        }
    }
}
