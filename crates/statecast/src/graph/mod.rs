//! How entities relate: parents, owners and ties.
//!
//! A despawned entity keeps its own links until its slot is released, because clients may hold it until then.

mod links;
mod ties;

pub(crate) use links::Links;
#[cfg(feature = "server")]
pub(crate) use ties::Tie;
pub use ties::TieId;
pub(crate) use ties::Ties;

use crate::base::{ClientId, Map, Slot, SlotSet};

/// An entity changed hands.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handover {
    pub(crate) slot: Slot,
    pub(crate) from: Option<ClientId>,
    pub(crate) to: Option<ClientId>,
}

#[derive(Debug, Default)]
pub(crate) struct Graph {
    pub(crate) parents: Links,
    pub(crate) owners: Links,
    pub(crate) ties: Ties,
    /// Slots whose entity has or ever had a parent or a child.
    pub(crate) family: SlotSet,
    controllers: Map<Slot, ClientId>,
    /// The client at the top of each entity's chain of owners, where there is one.
    owning: Map<Slot, ClientId>,
    /// For the server's next tick: the entities whose links changed, and those that changed hands.
    pub(crate) relinked: Vec<Slot>,
    pub(crate) handovers: Vec<Handover>,
}

impl Graph {
    pub(crate) fn owning(&self, slot: Slot) -> Option<ClientId> {
        self.owning.get(&slot).copied()
    }

    pub(crate) fn controls(&self, slot: Slot) -> Option<ClientId> {
        self.controllers.get(&slot).copied()
    }

    pub(crate) fn set_parent(&mut self, child: Slot, parent: Option<Slot>) {
        self.parents.set(child, parent);
        parent.into_iter().flat_map(|parent| [parent, child]).for_each(|slot| self.family.add(slot.run()));
    }

    pub(crate) fn set_owner(&mut self, slot: Slot, owner: Option<Slot>) {
        self.owners.set(slot, owner);
        self.relinked.push(slot);
        self.hand_over(slot, owner.and_then(|owner| self.owning(owner)));
    }

    pub(crate) fn set_controller(&mut self, slot: Slot, client: Option<ClientId>) {
        match client {
            Some(client) => self.controllers.insert(slot, client),
            None => self.controllers.remove(&slot),
        };
        self.hand_over(slot, client);
    }

    fn hand_over(&mut self, top: Slot, to: Option<ClientId>) {
        let from = self.owning(top);
        if from == to {
            return;
        }
        for (slot, _) in self.owners.tree(top) {
            match to {
                Some(client) => self.owning.insert(slot, client),
                None => self.owning.remove(&slot),
            };
            self.handovers.push(Handover { slot, from, to });
        }
    }

    pub(crate) fn release(&mut self, slot: Slot) {
        self.parents.remove(slot);
        self.owners.remove(slot);
        self.ties.release(slot);
        self.family.remove(slot.run());
        self.owning.remove(&slot);
    }
}
