//! The server's end of the built-in transports.

mod settings;

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::Arc;
use std::task::Waker;

use statecast::{Capacity, DisconnectReason};

pub use settings::ListenerSettings;

use crate::identity::Shown;
use crate::origin::Origins;
use crate::port::Port;
use crate::quic::{self, Bound};
use crate::{Error, Identity, JoinAddress, PeerId, PeerInfo, ServerTransport, TransportEvent, websocket};

/// How many free UDP ports are tried in search of one that is free for TCP too.
const PORT_TRIES: usize = 32;

/// What a listener's network threads go by.
#[derive(Debug)]
pub(crate) struct Rules {
    pub(crate) shown: Arc<Shown>,
    pub(crate) max_connections: usize,
    pub(crate) origins: Origins,
    pub(crate) proxies: Vec<IpAddr>,
}

/// Takes connections for a [`ServerNet`](crate::ServerNet): QUIC and WebTransport on a UDP port, and WebSocket on the
/// TCP port of the same number.
///
/// It runs on threads of its own. Dropping it closes its connections, and waits until the clients have heard why:
/// about a round trip, and never more than [`limits::CLOSE_TIME`](crate::limits::CLOSE_TIME).
///
/// ```
/// let listener = statecast_net::Listener::bind("127.0.0.1:0")?;
/// println!("join at {}", listener.address());
/// # Ok::<(), statecast_net::Error>(())
/// ```
pub struct Listener {
    quic: Port,
    websocket: Option<Port>,
    local: SocketAddr,
    shown: Arc<Shown>,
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
        let (udp, tcp) = bind_first(&address, &settings)
            .map_err(|cause| Error::Bind { address: format!("{address:?}").trim_matches('"').into(), cause })?;
        if udp.cramped {
            tracing::warn!("the socket has a small buffer: for hundreds of clients, raise the system's limit to 4 MiB");
        }
        let ListenerSettings { identity, max_connections, origins, proxies, clock, .. } = settings;
        let shown = Arc::new(Shown::new(identity.map_or_else(Identity::generate, Ok)?, clock));
        let rules = Arc::new(Rules { shown: shown.clone(), max_connections, origins, proxies });
        let local = udp.address;
        let quic = quic::listen(udp, rules.clone(), farewell())?;
        let websocket = tcp.map(|tcp| websocket::listen(tcp, rules, farewell())).transpose()?;
        Ok(Listener { quic, websocket, local, shown })
    }

    /// The address to give to clients of every kind. With a self-made certificate it serves browsers for at least
    /// [`limits::RENEWAL_PERIOD`](crate::limits::RENEWAL_PERIOD), so ask again each time that you hand it out.
    ///
    /// A listener on every interface cannot know by which name players reach it, and gives `127.0.0.1`: put the name
    /// in with [`JoinAddress::with_host`].
    pub fn address(&self) -> JoinAddress {
        JoinAddress::of_listener(self.local, self.shown.hashes().to_vec())
    }

    /// The address of the sockets.
    pub fn local_addr(&self) -> SocketAddr {
        self.local
    }

    /// Shows another certificate from now on, and updates the join address. Open connections stay.
    pub fn set_identity(&mut self, identity: &Identity) {
        self.shown.set(identity);
    }

    /// How many datagrams, in either direction, have been dropped because a queue was at its [limit](crate::limits).
    pub fn datagrams_dropped(&self) -> u64 {
        self.quic.dropped() + self.websocket.as_ref().map_or(0, Port::dropped)
    }

    fn ports(&mut self) -> impl Iterator<Item = &mut Port> {
        std::iter::once(&mut self.quic).chain(&mut self.websocket)
    }

    fn port_of(&mut self, peer: PeerId) -> &mut Port {
        self.websocket.as_mut().filter(|_| peer >= websocket::FIRST_PEER).unwrap_or(&mut self.quic)
    }
}

fn farewell() -> DisconnectReason {
    DisconnectReason::Shutdown("the listener was closed".into())
}

fn bind_first(address: &impl ToSocketAddrs, settings: &ListenerSettings) -> io::Result<(Bound, Option<TcpListener>)> {
    let mut last = io::Error::new(ErrorKind::NotFound, "it stands for no address");
    for address in address.to_socket_addrs()? {
        for _ in 0..if address.port() == 0 { PORT_TRIES } else { 1 } {
            match bind_both(address, settings) {
                Ok(both) => return Ok(both),
                Err(error) => last = error,
            }
        }
    }
    Err(last)
}

fn bind_both(address: SocketAddr, settings: &ListenerSettings) -> io::Result<(Bound, Option<TcpListener>)> {
    let udp = Bound::new(address)?;
    let tcp = settings.has_websocket.then(|| websocket::bind(udp.address)).transpose().map_err(|error| {
        io::Error::new(error.kind(), format!("{error} on TCP, which it needs unless it is `without_websocket`"))
    })?;
    Ok((udp, tcp))
}

impl ServerTransport for Listener {
    fn receive(&mut self, report: &mut dyn FnMut(PeerId, TransportEvent<'_>)) {
        self.ports().for_each(|port| _ = port.receive(report));
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.port_of(peer).send(peer, datagram);
    }

    fn close(&mut self, peer: PeerId, reason: &DisconnectReason) {
        self.port_of(peer).close(peer, reason);
    }

    fn capacity(&mut self, peer: PeerId) -> Capacity {
        self.port_of(peer).capacity(peer)
    }

    fn peer(&self, peer: PeerId) -> PeerInfo {
        self.websocket.as_ref().filter(|_| peer >= websocket::FIRST_PEER).unwrap_or(&self.quic).peer(peer)
    }

    fn flush(&mut self) {
        self.ports().for_each(Port::flush);
    }

    fn set_waker(&mut self, waker: Waker) {
        self.ports().for_each(|port| port.set_waker(waker.clone()));
    }
}

/// Both threads take their leave at once, before either is waited for.
impl Drop for Listener {
    fn drop(&mut self) {
        self.ports().for_each(|port| port.stop(farewell()));
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Listener").field("address", &self.address()).finish_non_exhaustive()
    }
}
