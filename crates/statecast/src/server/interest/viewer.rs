//! What makes one client's sight its own.

use std::collections::BTreeSet;

use super::grid::{Eye, Viewpoint};
use crate::base::{ClientId, Error, Name, Run, Slot, SlotSet, prefetch};

/// An exception to an entity's visibility for one client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Forced {
    /// The client sees it, if it sees its parent.
    On,
    /// The client does not.
    Off,
}

/// Whose sight a spectator borrows. It never borrows the right to make calls, and is not sent the other's calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Spectate {
    /// That client's viewpoints, groups and rules, without what it sees by owning, by being chosen or by force.
    Public(ClientId),
    /// All that the client sees, owner fields included.
    Private(ClientId),
}

impl Spectate {
    pub(crate) fn target(self) -> ClientId {
        let (Spectate::Public(target) | Spectate::Private(target)) = self;
        target
    }
}

#[derive(Debug)]
pub(crate) struct Viewer {
    pub(crate) id: ClientId,
    pub(crate) controller: Slot,
    pub(crate) groups: BTreeSet<Name>,
    pub(crate) owned: SlotSet,
    pub(crate) forced_on: SlotSet,
    pub(crate) forced_off: SlotSet,
    /// Entities that are back, while it may still have their earlier lives.
    pub(crate) held_back: SlotSet,
    /// What the game's own rule approved.
    pub(crate) judged: SlotSet,
    pub(crate) eyes: Vec<Eye>,
    pub(crate) spectates: Option<Spectate>,
    pub(crate) is_successor: bool,
    /// Until it is ready for the level, the most that it may see: what it saw when the level changed.
    pub(crate) waiting: Option<SlotSet>,
    /// Slots to decide again, and slots whose fields' audiences have changed for it.
    pub(crate) dirty: Vec<Run>,
    pub(crate) all_dirty: bool,
    pub(crate) refresh: Vec<Run>,
    /// Its groups, or whom it spectates, have changed on this tick.
    pub(super) has_new_audiences: bool,
    /// A number that is close for viewers that are close.
    pub(crate) locality: u32,
}

impl Viewer {
    pub(crate) fn near(&self, page: u32) -> u64 {
        self.eyes.iter().fold(0, |near, eye| near | eye.near.page(page))
    }

    /// Each keeps what the viewpoint before it in the list had in sight, so a moving camera has hysteresis too.
    pub(crate) fn set_viewpoints(&mut self, viewpoints: &[Viewpoint]) {
        self.dirty.extend(self.eyes.iter().skip(viewpoints.len()).flat_map(|eye| eye.near.runs()));
        self.eyes.resize_with(viewpoints.len(), Eye::of_pawn);
        self.eyes.iter_mut().zip(viewpoints).for_each(|(eye, viewpoint)| eye.set_viewpoint(*viewpoint));
    }

    /// Asks for what deciding its first few dirty slots will read.
    pub(crate) fn prefetch(&self, visible: &SlotSet, known: &SlotSet) {
        prefetch::slice(&self.eyes);
        for run in self.dirty.iter().take(4) {
            let sets = [visible, known].into_iter().chain(self.eyes.first().map(|eye| &eye.near));
            sets.for_each(|set| prefetch::item(set.words(), run.page as usize));
        }
    }

    /// Its view has been brought up to date.
    pub(super) fn finish(&mut self) {
        (self.all_dirty, self.has_new_audiences) = (false, false);
        self.refresh.clear();
        self.dirty.clear();
        self.dirty.shrink_to(64);
    }

    pub(super) fn hand_over(&mut self, slot: Slot, owns: bool) {
        self.owned.set(slot, owns);
        self.dirty.push(slot.run());
        self.refresh.push(slot.run());
    }

    pub(super) fn release(&mut self, run: Run) {
        for set in [&mut self.owned, &mut self.forced_on, &mut self.forced_off, &mut self.held_back, &mut self.judged]
            .into_iter()
            .chain(&mut self.waiting)
        {
            set.remove(run);
        }
        self.eyes.iter_mut().for_each(|eye| eye.near.remove(run));
    }
}

/// A client's sight, which may be partly another's.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Eyes<'a> {
    pub(crate) own: &'a Viewer,
    /// Whose viewpoints, groups and rule count.
    pub(crate) through: &'a Viewer,
    /// Whose private sight counts beside its own.
    private: &'a Viewer,
}

impl Eyes<'_> {
    #[inline]
    pub(crate) fn as_owner(&self, page: u32) -> u64 {
        self.own.owned.page(page) | self.private.owned.page(page)
    }

    pub(crate) fn is_among(&self, clients: &[ClientId]) -> bool {
        clients.contains(&self.own.id) || clients.contains(&self.private.id)
    }

    pub(crate) fn forced_on(&self, page: u32) -> u64 {
        self.own.forced_on.page(page) | self.private.forced_on.page(page)
    }

    pub(crate) fn forced_off(&self, page: u32) -> u64 {
        self.own.forced_off.page(page) | self.through.forced_off.page(page) & !self.own.forced_on.page(page)
    }

    /// What it sees whether or not it sees the owner.
    pub(super) fn granted(&self, page: u32) -> u64 {
        if self.own.is_successor { u64::MAX } else { self.as_owner(page) | self.forced_on(page) }
    }
}

/// Sorted by id.
#[derive(Debug, Default)]
pub(crate) struct Viewers {
    pub(crate) all: Vec<Viewer>,
}

impl Viewers {
    pub(crate) fn index(&self, client: ClientId) -> Option<usize> {
        self.all.binary_search_by_key(&client, |viewer| viewer.id).ok()
    }

    pub(crate) fn get(&mut self, client: ClientId) -> Result<&mut Viewer, Error> {
        self.index(client).map(|index| &mut self.all[index]).ok_or_else(|| Error::not_connected(client))
    }

    pub(crate) fn add(&mut self, id: ClientId, controller: Slot, is_waiting: bool) {
        let viewer = Viewer {
            id,
            controller,
            groups: BTreeSet::new(),
            owned: SlotSet::default(),
            forced_on: SlotSet::default(),
            forced_off: SlotSet::default(),
            held_back: SlotSet::default(),
            judged: SlotSet::default(),
            eyes: vec![Eye::of_pawn()],
            spectates: None,
            is_successor: false,
            waiting: is_waiting.then(SlotSet::default),
            dirty: Vec::new(),
            all_dirty: true,
            refresh: Vec::new(),
            has_new_audiences: false,
            locality: 0,
        };
        let index = self.all.partition_point(|viewer| viewer.id < id);
        self.all.insert(index, viewer);
    }

    pub(crate) fn eyes(&self, index: usize) -> Eyes<'_> {
        let own = &self.all[index];
        let through = own.spectates.and_then(|spectate| self.index(spectate.target())).map_or(own, |at| &self.all[at]);
        Eyes { own, through, private: if matches!(own.spectates, Some(Spectate::Private(_))) { through } else { own } }
    }

    /// Whatever has changed for a client has changed for those who watch through it.
    pub(super) fn share_with_spectators(&mut self) {
        let mut shares = Vec::new();
        for (index, viewer) in self.all.iter().enumerate() {
            if let Some(target) = viewer.spectates.and_then(|spectate| self.index(spectate.target())) {
                let target = &self.all[target];
                shares.push((index, target.all_dirty, target.dirty.clone(), target.refresh.clone()));
            }
        }
        for (index, all_dirty, dirty, refresh) in shares {
            let spectator = &mut self.all[index];
            spectator.all_dirty |= all_dirty;
            spectator.dirty.extend(dirty);
            spectator.refresh.extend(refresh);
        }
    }
}
