//! Connections that fail, and clients that dial again.

use std::time::Duration;

use statecast::{ClientId, DisconnectReason};

use super::{Sim, known};
use crate::Direction;

/// Whose transport reports at once that a connection has been [cut](Sim::cut). An end that is not told finds out by its
/// timeout, or, if it is the server, when the client is back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Noticed {
    /// Neither's, as when a cable is pulled.
    ByNeither,
    /// The client's, as when it changes networks.
    ByClient,
    /// The server's.
    ByServer,
    /// Both ends'.
    ByBoth,
}

/// Dropping connections.
impl Sim {
    /// Breaks a client's connection for good. What is on its way or held is lost, and so is all that is sent on it later.
    ///
    /// A client that has a [resume key](statecast::Client::set_resume_key) dials again on the step after it notices,
    /// over the same links. Cutting again tells an end that was not told before.
    ///
    /// ```
    /// # use std::time::Duration;
    /// # use statecast::{Client, ClientEvent, ClientSettings};
    /// # use statecast_sim::{LinkSettings, Noticed, Sim};
    /// let mut client = Client::new(ClientSettings::default());
    /// client.set_resume_key([7; 16])?;
    /// let mut sim = Sim::new(7);
    /// let player = sim.add_client_with(client, LinkSettings::default());
    /// sim.settle();
    ///
    /// sim.cut(player, Noticed::ByBoth);
    /// sim.keep_away(player, Duration::from_secs(5));
    /// sim.settle();
    /// assert!(sim.events(player).contains(&ClientEvent::Resumed));
    /// # Ok::<(), statecast::Error>(())
    /// ```
    #[track_caller]
    pub fn cut(&mut self, id: ClientId, noticed: Noticed) {
        let peer = known(self.peers.get_mut(&id), id);
        let reason = || DisconnectReason::Transport("the connection was cut".into());
        peer.sever();
        if let Some(connection) = peer.connection.take_if(|_| matches!(noticed, Noticed::ByServer | Noticed::ByBoth)) {
            self.server.handle_close(connection, reason());
        }
        if matches!(noticed, Noticed::ByClient | Noticed::ByBoth) && std::mem::take(&mut peer.is_open) {
            peer.client.handle_close(reason());
        }
    }

    /// Makes a client's attempts to dial again fail for that long, from now. A connection that it has is not affected.
    #[track_caller]
    pub fn keep_away(&mut self, id: ClientId, time: Duration) {
        known(self.peers.get_mut(&id), id).away_until = self.now + time;
    }

    /// Dials for the clients that are resuming, and tells the server what each connection can carry.
    pub(super) fn prepare_connections(&mut self) {
        for peer in self.peers.values_mut() {
            if !peer.is_open && peer.client.is_resuming() {
                if self.now < peer.away_until {
                    peer.client.handle_close(DisconnectReason::Transport("the server cannot be reached".into()));
                } else {
                    self.abandoned.extend(peer.connection.take());
                    peer.open(self.server.connect());
                }
            }
            let capacity = peer.routes[Direction::ToClient as usize].link.capacity(self.now);
            peer.connection.into_iter().for_each(|connection| self.server.set_capacity(connection, capacity));
        }
    }
}
