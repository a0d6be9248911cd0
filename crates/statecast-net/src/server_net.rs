use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use statecast::{ClientId, DisconnectReason, Server};

use crate::signal::Signal;
use crate::{PeerId, PeerInfo, ServerTransport, TransportEvent};

/// Joins one [`Server`] to one or more transports.
///
/// Each tick, call [`receive`](Self::receive), then `Server::tick`, then [`send`](Self::send). Neither blocks. To stop,
/// call `Server::shutdown` and `send`, and drop this.
pub struct ServerNet {
    lanes: Vec<Lane>,
    signal: Arc<Signal>,
}

/// A transport, and who its connections are to the server.
struct Lane {
    transport: Box<dyn ServerTransport>,
    clients: BTreeMap<PeerId, ClientId>,
}

impl ServerNet {
    /// Serves over `transport`, usually a [`Listener`](crate::Listener).
    pub fn new(transport: impl ServerTransport) -> ServerNet {
        let mut net = ServerNet { lanes: Vec::new(), signal: Arc::default() };
        net.add(transport);
        net
    }

    /// Serves over one more transport, at any time. Its clients join the same game.
    pub fn add(&mut self, mut transport: impl ServerTransport) {
        transport.set_waker(self.signal.clone().into());
        self.lanes.push(Lane { transport: Box::new(transport), clients: BTreeMap::new() });
    }

    /// The first transport of type `T`.
    pub fn transport<T: ServerTransport>(&self) -> Option<&T> {
        self.lanes.iter().find_map(|lane| (&*lane.transport as &dyn Any).downcast_ref())
    }

    /// The first transport of type `T`, to change its settings.
    pub fn transport_mut<T: ServerTransport>(&mut self) -> Option<&mut T> {
        self.lanes.iter_mut().find_map(|lane| (&mut *lane.transport as &mut dyn Any).downcast_mut())
    }

    /// What the transport knows of a client's connection, such as its address. Ask when the client applies or joins:
    /// the answer is `None` once that connection has ended, even if the client resumes on another.
    pub fn peer(&self, client: ClientId) -> Option<PeerInfo> {
        self.lanes.iter().find_map(|lane| {
            // Those who apply are the newest.
            let (&peer, _) = lane.clients.iter().rfind(|&(_, &id)| id == client)?;
            Some(lane.transport.peer(peer))
        })
    }

    /// Gives the server what has arrived, and tells it how much each connection can carry on the next tick.
    pub fn receive(&mut self, server: &mut Server) {
        // Cleared first, so that what arrives from here on ends the next wait.
        self.signal.clear();
        self.lanes.iter_mut().for_each(|lane| lane.receive(server));
    }

    /// Sends what the server has to send, and closes the connections that it has ended.
    pub fn send(&mut self, server: &mut Server) {
        self.lanes.iter_mut().for_each(|lane| lane.send(server));
    }

    /// Blocks until there may be something to [`receive`](Self::receive), or for `timeout`. False if it timed out.
    pub fn wait(&mut self, timeout: Duration) -> bool {
        self.signal.wait(timeout)
    }

    /// Like [`wait`](Self::wait), for any async runtime. It can be cancelled, and nothing is lost.
    pub async fn ready(&mut self) {
        self.signal.raised().await
    }
}

impl Lane {
    fn receive(&mut self, server: &mut Server) {
        self.transport.receive(&mut |peer, event| match event {
            TransportEvent::Opened => {
                if let Some(old) = self.clients.remove(&peer) {
                    server.handle_close(old, DisconnectReason::Transport("the peer opened a new connection".into()));
                }
                self.clients.insert(peer, server.connect());
            }
            TransportEvent::Datagram(datagram) => {
                if let Some(&client) = self.clients.get(&peer) {
                    server.handle_datagram(client, datagram);
                }
            }
            TransportEvent::Closed(reason) => {
                if let Some(client) = self.clients.remove(&peer) {
                    server.handle_close(client, reason);
                }
            }
        });
        for (&peer, &client) in &self.clients {
            server.set_capacity(client, self.transport.capacity(peer));
        }
    }

    fn send(&mut self, server: &mut Server) {
        self.clients.retain(|&peer, &mut client| {
            while let Some(datagram) = server.poll_transmit(client) {
                self.transport.send(peer, datagram);
            }
            let Some(reason) = server.poll_close(client) else { return true };
            self.transport.close(peer, &reason);
            false
        });
        self.transport.flush();
    }
}

impl fmt::Debug for ServerNet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let connections: Vec<_> = self.lanes.iter().map(|lane| lane.clients.len()).collect();
        f.debug_struct("ServerNet").field("connections", &connections).finish_non_exhaustive()
    }
}
