//! Entities that end in one slot and come back in another: from a shard, from a save, or after a replay's seek.

use std::collections::BTreeSet;

use super::interest::Viewers;
use super::peers::Peers;
use super::view::View;
use crate::base::{EntityId, FIRST_LOCAL_PAGE, Map, Slot};
use crate::world::{Departure, Lives, State};

/// Lets a client have one life of an entity at a time (C4): it must have acknowledged the end of the first before it is
/// sent the second.
#[derive(Debug, Default)]
pub(super) struct Returns {
    /// The slots in which such entities have ended, oldest first, until they are reused.
    graves: Map<EntityId, Vec<Slot>>,
}

impl Returns {
    pub(super) fn expect(&mut self, entity: EntityId, grave: Slot) {
        let graves = self.graves.entry(entity).or_default();
        graves.extend((!graves.contains(&grave)).then_some(grave));
    }

    /// Looks for the graves of entities that are about to arrive, since they may have been despawned and not withdrawn.
    pub(super) fn search(&mut self, state: &State, entities: impl Iterator<Item = EntityId>) {
        let pages = &state.store.pages;
        if pages.used.runs().all(|run| run.mask == pages.alive.page(run.page)) {
            return;
        }
        let new: BTreeSet<EntityId> = entities.filter(|entity| pages.slot(*entity).is_none()).collect();
        let ended = pages.used.runs().take_while(|_| !new.is_empty());
        for grave in ended.flat_map(|run| run.only(!pages.alive.page(run.page)).slots()) {
            if grave.page() < FIRST_LOCAL_PAGE && new.contains(&pages.id(grave)) {
                self.expect(pages.id(grave), grave);
            }
        }
    }

    /// The graves that a client may still have.
    pub(super) fn held(&self, state: &State, view: &View) -> impl Iterator<Item = (EntityId, Slot)> {
        let is_held = move |entity, slot| is_grave(state, entity, slot) && may_have(view, slot);
        self.graves.iter().filter_map(move |(&entity, graves)| {
            Some((entity, graves.iter().copied().find(|slot| is_held(entity, *slot))?))
        })
    }

    pub(super) fn hold_back(&mut self, state: &State, lives: &Lives, viewers: &mut Viewers, peers: &Peers) {
        if self.graves.is_empty() {
            return;
        }
        let pages = &state.store.pages;
        let mut torn = BTreeSet::new();
        for &(slot, why) in lives.ended.iter().filter(|ended| ended.0.page() < FIRST_LOCAL_PAGE) {
            if let Some(graves) = self.graves.get_mut(&pages.id(slot)) {
                // It is the newest, even if an earlier life had the same slot and is still listed.
                graves.retain(|grave| *grave != slot);
                graves.push(slot);
                torn.extend((why == Departure::TornOff).then_some(pages.id(slot)));
            }
        }
        self.graves.retain(|&entity, graves| {
            // The last one may have been held back for the sake of one that has just been freed.
            let were_several = graves.len() > 1;
            graves.retain(|&slot| is_grave(state, entity, slot));
            // What lives on of one that has just been torn off is the server's own, and must not hide its last moment.
            let living = pages.slot(entity).filter(|slot| slot.page() < FIRST_LOCAL_PAGE && !torn.contains(&entity));
            // One that has ended on this tick can still come into view, for the sake of a call.
            let lives = || graves.iter().copied().chain(living);
            if were_several || living.is_some() {
                for (viewer, (_, session)) in viewers.all.iter_mut().zip(peers.sessions()) {
                    let held = lives().find(|slot| may_have(&session.view, *slot));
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

fn is_grave(state: &State, entity: EntityId, slot: Slot) -> bool {
    let pages = &state.store.pages;
    pages.used.contains(slot) && !pages.alive.contains(slot) && pages.id(slot) == entity
}

fn may_have(view: &View, slot: Slot) -> bool {
    view.visible.contains(slot) || view.known.contains(slot)
}
