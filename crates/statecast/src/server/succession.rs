//! A successor: the client that is sent everything, so that it can host the game when the server is gone.

use super::Server;
use crate::base::{ClientId, Error, Run};
use crate::wire::Control;

/// Succession.
impl Server {
    /// Names the client that is sent every entity and every field, or with `None` names none.
    ///
    /// That includes what is hidden and what is for the server only, so name only a client that may know it all. It
    /// also gets the calls to an entity's viewers, and may make open calls on anything. Once all has arrived, its world
    /// [is whole](crate::World::is_whole), and both ends raise `Resynced`.
    pub fn set_successor(&mut self, successor: Option<ClientId>) -> Result<(), Error> {
        successor.map(|client| self.peers.session(client)).transpose()?;
        let former = self.successor();
        if former == successor {
            return Ok(());
        }
        self.replicator.interest.set_successor(successor);
        for client in former.into_iter().chain(successor) {
            let session = self.peers.session_mut(client)?;
            session.messages.send_control(&Control::NotWhole);
            session.repairs.order();
        }
        let pages = &self.world.state.store.pages;
        pages
            .alive
            .runs()
            .flat_map(Run::slots)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|slot| self.record_policy(slot));
        Ok(())
    }

    /// The client that is sent everything.
    pub fn successor(&self) -> Option<ClientId> {
        self.replicator.interest.successor
    }
}
