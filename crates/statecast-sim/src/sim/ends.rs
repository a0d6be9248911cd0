//! The server, the clients and their logs.

use statecast::{Client, ClientEvent, ClientId, Server, ServerEvent, Time, World};

use super::{Sim, known};
use crate::Direction;
use crate::peer::Peer;

/// Reaching the two ends.
impl Sim {
    /// The simulated time, at which the next step will tick.
    pub fn now(&self) -> Time {
        self.now
    }

    /// The server.
    pub fn server(&self) -> &Server {
        &self.server
    }

    /// The server, to kick, call or shut down.
    pub fn server_mut(&mut self) -> &mut Server {
        &mut self.server
    }

    /// The server's world.
    pub fn world(&self) -> &World {
        self.server.world()
    }

    /// The server's world, to write to.
    pub fn world_mut(&mut self) -> &mut World {
        self.server.world_mut()
    }

    /// Every client that has been added and not removed, connected or not, oldest first.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.peers.keys().copied()
    }

    /// One client.
    #[track_caller]
    pub fn client(&self, id: ClientId) -> &Client {
        &self.peer(id).client
    }

    /// One client, to call or disconnect.
    #[track_caller]
    pub fn client_mut(&mut self, id: ClientId) -> &mut Client {
        &mut known(self.peers.get_mut(&id), id).client
    }

    /// The server's events, in order.
    pub fn server_events(&self) -> &[ServerEvent] {
        &self.server_events
    }

    /// Empties the log of the server's events.
    pub fn take_server_events(&mut self) -> Vec<ServerEvent> {
        self.played_events = 0;
        std::mem::take(&mut self.server_events)
    }

    /// A client's events, in order.
    #[track_caller]
    pub fn events(&self, id: ClientId) -> &[ClientEvent] {
        &self.peer(id).events
    }

    /// Empties the log of a client's events.
    #[track_caller]
    pub fn take_events(&mut self, id: ClientId) -> Vec<ClientEvent> {
        std::mem::take(&mut known(self.peers.get_mut(&id), id).events)
    }

    /// The exact datagrams that one end has sent, whatever became of them.
    #[track_caller]
    pub fn sent(&self, id: ClientId, direction: Direction) -> &[Vec<u8>] {
        &self.peer(id).routes[direction as usize].sent
    }

    /// Forgets all logged events and sent datagrams: before the part of a story that matters, or to bound a long run.
    pub fn clear_logs(&mut self) {
        self.take_server_events();
        for peer in self.peers.values_mut() {
            peer.events.clear();
            peer.routes.iter_mut().for_each(|route| route.sent.clear());
        }
    }

    #[track_caller]
    pub(super) fn peer(&self, id: ClientId) -> &Peer {
        known(self.peers.get(&id), id)
    }
}
