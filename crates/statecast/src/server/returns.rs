//! Entities that end in one slot and come back in another: from a shard, from a save, or after a replay's seek.

use super::interest::Viewers;
use super::peers::Peers;
use crate::base::{EntityId, Map, Slot};
use crate::world::State;

/// Lets a client have one life of an entity at a time (C4): it must have acknowledged the end of the first before it is
/// sent the second.
#[derive(Debug, Default)]
pub(super) struct Returns {
    /// The slots in which such entities have ended, oldest first, until they are reused.
    graves: Map<EntityId, Vec<Slot>>,
}

impl Returns {
    pub(super) fn expect(&mut self, entity: EntityId, grave: Slot) {
        self.graves.entry(entity).or_default().push(grave);
    }

    pub(super) fn hold_back(&mut self, state: &State, viewers: &mut Viewers, peers: &Peers) {
        let pages = &state.store.pages;
        self.graves.retain(|&entity, graves| {
            graves.retain(|&slot| pages.used.contains(slot) && !pages.alive.contains(slot) && pages.id(slot) == entity);
            // One that has ended on this tick can still come into view, for the sake of a call.
            let lives = || graves.iter().copied().chain(pages.slot(entity));
            if graves.len() > 1 || pages.slot(entity).is_some() {
                for (viewer, (_, session)) in viewers.all.iter_mut().zip(peers.sessions()) {
                    let view = &session.view;
                    let held = lives().find(|slot| view.visible.contains(*slot) || view.known.contains(*slot));
                    let shown = held.or(lives().next_back());
                    for slot in lives() {
                        if viewer.held_back.contains(slot) != (shown != Some(slot)) {
                            viewer.held_back.set(slot, shown != Some(slot));
                            viewer.dirty.push(slot.run());
                        }
                    }
                }
            }
            !graves.is_empty()
        });
    }
}
