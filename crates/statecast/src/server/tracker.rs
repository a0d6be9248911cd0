//! Which entities have changed, for whatever copies the world now and then.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Server;
use crate::base::{EntityId, Run, Slot, SlotSet};
use crate::schema::FieldId;
use crate::world::{Lives, State};

/// Gathers the entities that change, for as long as it is kept. It costs a few instructions for each 64 that do.
///
/// ```
/// use statecast::{Server, ServerSettings, Time};
///
/// let mut server = Server::new(ServerSettings::default())?;
/// let mut tracker = server.track();
/// let ball = server.world_mut().spawn(())?;
/// server.tick(Time::ZERO);
/// assert_eq!(tracker.take(&server), [ball]);
/// assert_eq!(tracker.take(&server), []);
/// # Ok::<(), statecast::Error>(())
/// ```
#[derive(Debug)]
pub struct Tracker(Arc<Mutex<Noted>>);

#[derive(Debug, Default)]
struct Noted {
    written: SlotSet,
    /// Those whose rule or links have changed, and with that who sees their descendants.
    tops: SlotSet,
    ended: Vec<EntityId>,
}

impl Noted {
    fn add(&mut self, state: &State, lives: &Lives, written: impl Iterator<Item = (FieldId, Run)>) {
        lives.born.iter().chain(lives.moved.iter().map(|moved| &moved.1)).for_each(|slot| self.written.add(slot.run()));
        self.ended.extend(lives.ended.iter().map(|ended| state.store.pages.id(ended.0)));
        // What is classified to a client is exported as its owner's only while that client owns it.
        state.graph.handovers.iter().for_each(|handover| self.written.add(handover.slot.run()));
        state.graph.relinked.iter().for_each(|slot| self.tops.add(slot.run()));
        written.for_each(|(_, run)| self.written.add(run));
    }
}

impl Tracker {
    /// In the order of their ids, the entities that have begun, ended or changed since the last call: in values,
    /// links or who sees them.
    ///
    /// Those of the tick that is under way are listed now, and once more after it.
    pub fn take(&mut self, server: &Server) -> Vec<EntityId> {
        let (state, mut noted) = (&server.world.state, std::mem::take(&mut *self.noted()));
        noted.add(state, &state.lives, state.store.changes());
        let pages = &state.store.pages;
        let living = |run: Run| run.only(pages.alive.page(run.page)).slots();
        let trees = noted.tops.runs().flat_map(living).flat_map(|top| state.graph.parents.tree(top));
        trees.for_each(|(slot, _)| noted.written.add(slot.run()));
        let mut entities = noted.ended;
        entities.extend(noted.written.runs().flat_map(living).map(|slot| pages.id(slot)));
        entities.sort_unstable();
        entities.dedup();
        entities
    }

    fn noted(&self) -> MutexGuard<'_, Noted> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Tracking.
impl Server {
    /// Starts to gather the entities that change, from the current tick on.
    pub fn track(&mut self) -> Tracker {
        let noted = Arc::<Mutex<Noted>>::default();
        self.replicator.trackers.0.push(Tracker(noted.clone()));
        Tracker(noted)
    }
}

#[derive(Debug, Default)]
pub(super) struct Trackers(Vec<Tracker>);

impl Trackers {
    pub(super) fn tick(&mut self, state: &State, lives: &Lives, written: &[(FieldId, Run)]) {
        self.0.retain(|tracker| Arc::strong_count(&tracker.0) > 1);
        self.0.iter().for_each(|tracker| tracker.noted().add(state, lives, written.iter().copied()));
    }

    /// For a change that is not in the store.
    pub(super) fn touch(&self, slot: Slot) {
        self.0.iter().for_each(|tracker| tracker.noted().tops.add(slot.run()));
    }
}
