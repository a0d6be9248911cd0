use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::task::Waker;

use statecast::{Capacity, DisconnectReason};

use super::driver::{Driver, socket_failed};
use super::gate::Gate;
use super::port::Port;
use super::socket::{Bound, Socket};
use super::{config, tls};
use crate::{Error, Identity, JoinAddress, PeerId, PeerInfo, ServerTransport, TransportEvent};

/// Settings for [`Listener::bind_with`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ListenerSettings {
    identity: Option<Identity>,
    max_connections: usize,
}

impl Default for ListenerSettings {
    fn default() -> ListenerSettings {
        ListenerSettings { identity: None, max_connections: 8192 }
    }
}

impl ListenerSettings {
    /// The certificate to show. By default the listener makes one, so its join address is new each time.
    pub fn identity(self, identity: Identity) -> ListenerSettings {
        ListenerSettings { identity: Some(identity), ..self }
    }

    /// The most connections, counting those that are opening or closing; 8,192 by default.
    ///
    /// This bounds memory. To limit players, set the server's `max_clients`.
    pub fn max_connections(self, max_connections: usize) -> ListenerSettings {
        ListenerSettings { max_connections, ..self }
    }
}

/// Takes QUIC connections on a UDP port, for a [`ServerNet`](crate::ServerNet).
///
/// It runs on a thread of its own. Dropping it closes its connections, and waits until the clients have heard why:
/// about a round trip, and never more than [`limits::CLOSE_TIME`](crate::limits::CLOSE_TIME).
///
/// ```
/// let listener = statecast_net::Listener::bind("127.0.0.1:0")?;
/// println!("join at {}", listener.address());
/// # Ok::<(), statecast_net::Error>(())
/// ```
pub struct Listener {
    port: Port,
    local: SocketAddr,
    address: JoinAddress,
    shown: Arc<tls::Shown>,
}

impl Listener {
    /// Listens with a new certificate. `"0.0.0.0:4433"` takes IPv4, `"[::]:4433"` takes both IPv4 and IPv6, and
    /// port 0 is any free port. Of a name's addresses, the first that can be bound is used.
    pub fn bind(address: impl ToSocketAddrs + fmt::Debug) -> Result<Listener, Error> {
        Listener::bind_with(address, ListenerSettings::default())
    }

    /// Like [`bind`](Self::bind), with settings.
    pub fn bind_with(address: impl ToSocketAddrs + fmt::Debug, settings: ListenerSettings) -> Result<Listener, Error> {
        if settings.max_connections == 0 {
            return Err(Error::Setting("a listener's max_connections must be at least 1".into()));
        }
        let bound = bind_first(&address)
            .map_err(|cause| Error::Bind { address: format!("{address:?}").trim_matches('"').into(), cause })?;
        if bound.cramped {
            tracing::warn!("the socket has a small buffer: for hundreds of clients, raise the system's limit to 4 MiB");
        }
        let identity = settings.identity.map_or_else(Identity::generate, Ok)?;
        let shown = Arc::new(tls::Shown::new(&identity));
        let endpoint = config::endpoint(Some(config::server(tls::server(shown.clone())?)?));
        let local = bound.address;
        let port = Port::spawn(DisconnectReason::Shutdown("the listener was closed".into()), move |poll, mailbox| {
            let socket = Socket::new(bound, poll).map_err(socket_failed)?;
            Driver::new(Gate::new(settings.max_connections), endpoint, socket, mailbox).run()
        })?;
        Ok(Listener { port, local, address: JoinAddress::of_listener(local, identity.hashes()), shown })
    }

    /// The address to give to clients.
    ///
    /// A listener on every interface cannot know by which name players reach it, and gives `127.0.0.1`: put the name
    /// in with [`JoinAddress::with_host`].
    pub fn address(&self) -> JoinAddress {
        self.address.clone()
    }

    /// The address of the socket.
    pub fn local_addr(&self) -> SocketAddr {
        self.local
    }

    /// Shows another certificate from now on, and updates the join address. Open connections stay.
    pub fn set_identity(&mut self, identity: &Identity) {
        self.shown.set(identity);
        self.address = JoinAddress::of_listener(self.local, identity.hashes());
    }

    /// How many datagrams, in either direction, have been dropped because a queue was at its [limit](crate::limits).
    pub fn datagrams_dropped(&self) -> u64 {
        self.port.dropped()
    }
}

fn bind_first(address: &impl ToSocketAddrs) -> io::Result<Bound> {
    let mut last = io::Error::new(ErrorKind::NotFound, "it stands for no address");
    for address in address.to_socket_addrs()? {
        match Bound::new(address) {
            Ok(bound) => return Ok(bound),
            Err(error) => last = error,
        }
    }
    Err(last)
}

impl ServerTransport for Listener {
    fn receive(&mut self, report: &mut dyn FnMut(PeerId, TransportEvent<'_>)) {
        self.port.receive(report);
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.port.send(peer, datagram);
    }

    fn close(&mut self, peer: PeerId, reason: &DisconnectReason) {
        self.port.close(peer, reason);
    }

    fn capacity(&mut self, peer: PeerId) -> Capacity {
        self.port.capacity(peer)
    }

    fn peer(&self, peer: PeerId) -> PeerInfo {
        self.port.peer(peer)
    }

    fn flush(&mut self) {
        self.port.flush();
    }

    fn set_waker(&mut self, waker: Waker) {
        self.port.set_waker(waker);
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener").field("address", &self.address).finish_non_exhaustive()
    }
}
