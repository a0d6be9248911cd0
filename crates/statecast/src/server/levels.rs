//! The server's front for changing level.

use super::{Server, ServerEvent};
use crate::base::{ClientId, EntityId, Error, Run, SlotSet};
use crate::schema::check_name;
use crate::wire::{Control, Level};

/// Levels.
impl Server {
    /// Goes to another level, or starts this one again, and keeps every connection.
    ///
    /// Everything is despawned but the controllers, mirrors, the entities in `keep` and their children. A kept entity
    /// whose parent goes is left with none, so its own rule alone then decides who sees it.
    /// Each client, and each that joins later, gets
    /// [`LevelChanged`](crate::ClientEvent::LevelChanged), and is sent nothing new until it says that it is
    /// [`ready`](crate::Client::ready). Calls and requests from the old level that are still on their way are dropped.
    pub fn change_level(&mut self, name: &str, keep: &[EntityId]) -> Result<(), Error> {
        check_name(name).map_err(|error| error.about("level"))?;
        let state = &mut self.world.state;
        let mut tops = keep.iter().map(|entity| state.slot(*entity)).collect::<Result<Vec<_>, _>>()?;
        tops.extend(state.store.pages.alive.runs().flat_map(Run::slots).filter(|slot| state.is_controller(*slot)));
        tops.extend(state.mirrors.runs().flat_map(|run| run.only(state.store.pages.alive.page(run.page)).slots()));
        let mut kept = SlotSet::default();
        tops.iter().flat_map(|top| state.graph.parents.tree(*top)).for_each(|(slot, _)| kept.add(slot.run()));
        for top in tops {
            if state.graph.parents.above(top).is_some_and(|parent| !kept.contains(parent)) {
                state.link_parent(top, None);
            }
        }
        let doomed = state.store.pages.alive.runs().flat_map(|run| run.only(!kept.page(run.page)).slots());
        for slot in doomed.collect::<Vec<_>>() {
            if state.store.pages.alive.contains(slot) {
                state.despawn(slot);
            }
        }
        let level = Level { number: self.replicator.level.number + 1, name: Some(name.into()) };
        for ((_, session, _), viewer) in self.peers.sessions_mut().zip(&mut self.replicator.interest.viewers.all) {
            session.messages.send_control(&Control::Level(level.clone()));
            session.stop_loading();
            viewer.waiting = Some(session.view.visible.clone());
        }
        (self.replicator.dispatch.level, self.replicator.level) = (level.number, level);
        Ok(())
    }

    /// The level that was last changed to.
    pub fn level(&self) -> Option<&str> {
        self.replicator.level.name.as_deref()
    }

    /// Whether a client is being sent the current level: it has said that it is ready, or there is no level.
    pub fn is_ready(&self, client: ClientId) -> bool {
        let viewers = &self.replicator.interest.viewers;
        viewers.index(client).is_some_and(|index| viewers.all[index].waiting.is_none())
    }

    /// A client is ready for a level, which may have ended since.
    pub(super) fn enter_level(&mut self, client: ClientId, level: u64) {
        let Ok(viewer) = self.replicator.interest.viewers.get(client) else { return };
        if viewer.waiting.take_if(|_| level == self.replicator.level.number).is_some() {
            viewer.all_dirty = true;
            self.peers.session_mut(client).into_iter().for_each(|session| session.flow.is_loading = true);
            self.intake.push(ServerEvent::Ready { client });
        }
    }
}
