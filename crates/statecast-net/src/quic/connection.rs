use std::collections::VecDeque;
use std::net::SocketAddr;
use std::path::Path;
use std::task::Waker;
use std::time::Duration;
use std::{fmt, io};

use quinn_proto::ClientConfig;
use rustls::RootCertStore;
use statecast::{Capacity, DisconnectReason};

use super::dialer::Dialer;
use super::{config, tls};
use crate::identity::read_certificates;
use crate::port::Port;
use crate::{ClientTransport, Error, JoinAddress, PeerId, PeerInfo, TransportEvent, limits};

/// How many datagrams are kept, the newest, while the handshake runs.
const EARLY_DATAGRAMS: usize = 4;

/// Settings for [`Connection::open_with`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ConnectionSettings {
    timeout: Duration,
    roots: RootCertStore,
}

impl Default for ConnectionSettings {
    fn default() -> ConnectionSettings {
        ConnectionSettings { timeout: Duration::from_secs(5), roots: RootCertStore::empty() }
    }
}

impl ConnectionSettings {
    /// How long to try to reach the server: 5 seconds by default, and at most an hour.
    ///
    /// Keep it under the client's own timeout, which would otherwise come first and say only "timed out".
    pub fn connect_timeout(self, timeout: Duration) -> ConnectionSettings {
        ConnectionSettings { timeout, ..self }
    }

    /// Trusts the certificate authorities in a PEM file beside the public ones, for addresses without hashes.
    pub fn trust_roots(mut self, path: impl AsRef<Path>) -> Result<ConnectionSettings, Error> {
        let path = path.as_ref();
        for certificate in read_certificates(path)? {
            self.roots
                .add(certificate)
                .map_err(|error| Error::Pem { path: path.into(), problem: error.to_string() })?;
        }
        Ok(self)
    }
}

/// A QUIC connection to a [`Listener`](crate::Listener), for a [`ClientNet`](crate::ClientNet).
///
/// It runs on a thread of its own. Dropping it closes the connection, and waits until the server has heard why: about
/// a round trip, and never more than [`limits::CLOSE_TIME`].
pub struct Connection {
    port: Port,
    state: State,
    target: Target,
    waker: Option<Waker>,
    is_reopened: bool,
    /// By the ports before this one.
    dropped: u64,
}

/// All that it takes to dial.
struct Target {
    address: JoinAddress,
    config: ClientConfig,
    settings: ConnectionSettings,
}

impl Target {
    fn new(address: JoinAddress, settings: ConnectionSettings) -> Result<Target, Error> {
        let config = config::client(tls::client(address.hashes(), &settings.roots.roots)?)?;
        Ok(Target { address, config, settings })
    }

    fn dial(
        &self,
        resolve: impl FnOnce(&JoinAddress) -> io::Result<Vec<SocketAddr>> + Send + 'static,
    ) -> Result<Port, Error> {
        let address = self.address.clone();
        let dialer = Dialer::new(address.clone(), self.config.clone(), self.settings.timeout);
        let farewell = DisconnectReason::Left("the connection was closed".into());
        Port::spawn(farewell, move |poll, mailbox| dialer.run(resolve(&address), poll, mailbox))
    }
}

#[derive(Debug)]
enum State {
    Connecting {
        early: VecDeque<Vec<u8>>,
    },
    Open(PeerId),
    /// It could not be reopened, and has yet to say so.
    Failed(DisconnectReason),
    Closed,
}

impl Connection {
    /// Starts to connect, and returns at once. An unknown host, an unreachable server or a wrong certificate reaches
    /// the game later, as the reason why the client was disconnected.
    pub fn open(address: &JoinAddress) -> Result<Connection, Error> {
        Connection::open_with(address, ConnectionSettings::default())
    }

    /// Like [`open`](Self::open), with settings.
    pub fn open_with(address: &JoinAddress, settings: ConnectionSettings) -> Result<Connection, Error> {
        Connection::start(address, settings, JoinAddress::resolve)
    }

    fn start(
        address: &JoinAddress,
        settings: ConnectionSettings,
        resolve: impl FnOnce(&JoinAddress) -> io::Result<Vec<SocketAddr>> + Send + 'static,
    ) -> Result<Connection, Error> {
        let timeout = settings.timeout;
        if timeout.is_zero() || timeout > Duration::from_secs(3600) {
            return Err(Error::Setting(format!(
                "connect_timeout must be above 0 and at most an hour, not {timeout:?}"
            )));
        }
        let target = Target::new(address.clone(), settings)?;
        let (port, state) = (target.dial(resolve)?, State::Connecting { early: VecDeque::new() });
        Ok(Connection { port, state, target, waker: None, is_reopened: false, dropped: 0 })
    }

    /// The server that it is for: the one that it was opened to, or the last that its client was sent on to.
    pub fn address(&self) -> &JoinAddress {
        &self.target.address
    }

    /// How many datagrams, in either direction, have been dropped because a queue was at its [limit](crate::limits).
    pub fn datagrams_dropped(&self) -> u64 {
        self.dropped + self.port.dropped()
    }
}

impl ClientTransport for Connection {
    fn receive(&mut self, report: &mut dyn FnMut(TransportEvent<'_>)) {
        if let State::Failed(_) | State::Closed = self.state {
            if let State::Failed(reason) = std::mem::replace(&mut self.state, State::Closed) {
                report(TransportEvent::Closed(reason));
            }
            return;
        }
        let mut unsent = VecDeque::new();
        let failure = self.port.receive(&mut |peer, event| {
            match (&event, &mut self.state) {
                (TransportEvent::Opened, State::Connecting { early }) => {
                    unsent = std::mem::take(early);
                    self.state = State::Open(peer);
                }
                (TransportEvent::Closed(_), _) => self.state = State::Closed,
                _ => {}
            }
            report(event);
        });
        if let (Some(reason), State::Connecting { .. }) = (failure, &self.state) {
            self.state = State::Closed;
            report(TransportEvent::Closed(match reason {
                // A refusal is final, but a listener that has no place now may have one before the grace ends.
                DisconnectReason::Refused(text) if self.is_reopened => DisconnectReason::Transport(text),
                reason => reason,
            }));
        }
        unsent.iter().for_each(|datagram| self.send(datagram));
    }

    fn send(&mut self, datagram: &[u8]) {
        match &mut self.state {
            State::Connecting { early } => {
                if early.len() == EARLY_DATAGRAMS {
                    early.pop_front();
                }
                early.push_back(datagram.to_vec());
            }
            State::Open(peer) => self.port.send(*peer, datagram),
            State::Failed(_) | State::Closed => {}
        }
    }

    fn close(&mut self, reason: &DisconnectReason) {
        self.state = State::Closed;
        self.port.stop(reason.clone());
    }

    fn capacity(&mut self) -> Capacity {
        match self.state {
            State::Open(peer) => self.port.capacity(peer),
            _ => Capacity::new(limits::MAX_DATAGRAM, 0),
        }
    }

    fn peer(&self) -> Option<PeerInfo> {
        let State::Open(peer) = self.state else { return None };
        Some(PeerInfo { room: self.target.address.room().map(Into::into), ..self.port.peer(peer) })
    }

    fn can_reopen(&self) -> bool {
        true
    }

    /// It looks the name up again and takes a new socket, since the machine may be on another network by now.
    fn reopen(&mut self) {
        self.close(&DisconnectReason::Transport("the connection was replaced".into()));
        match self.target.dial(JoinAddress::resolve) {
            Ok(mut port) => {
                if let Some(waker) = self.waker.clone() {
                    port.set_waker(waker);
                }
                self.dropped = self.datagrams_dropped();
                std::mem::replace(&mut self.port, port).abandon();
                (self.state, self.is_reopened) = (State::Connecting { early: VecDeque::new() }, true);
            }
            Err(error) => self.state = State::Failed(DisconnectReason::Transport(error.to_string())),
        }
    }

    /// The address is a [`JoinAddress`], and the settings stay as they were.
    fn redirect(&mut self, address: &str) -> Result<(), String> {
        let address = address.parse::<JoinAddress>().map_err(|error| error.to_string())?;
        self.target = Target::new(address, self.target.settings.clone()).map_err(|error| error.to_string())?;
        self.reopen();
        Ok(())
    }

    fn flush(&mut self) {
        self.port.flush();
    }

    fn set_waker(&mut self, waker: Waker) {
        self.waker = Some(waker.clone());
        self.port.set_waker(waker);
    }
}

impl fmt::Debug for Connection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Connection").field("state", &self.state).finish_non_exhaustive()
    }
}

/// What needs a name with chosen addresses, which no test can put into the system's resolver.
#[cfg(test)]
mod tests {
    use std::net::UdpSocket;
    use std::thread;

    use super::*;
    use crate::Listener;

    /// `None` if it opened.
    fn failure(address: JoinAddress, found: io::Result<Vec<SocketAddr>>) -> Option<DisconnectReason> {
        let settings = ConnectionSettings::default().connect_timeout(Duration::from_secs(60));
        let address = address.with_host("game.example").unwrap();
        let mut connection = Connection::start(&address, settings, |_| found).unwrap();
        let mut outcome = None;
        while outcome.is_none() {
            thread::sleep(Duration::from_millis(2));
            connection.receive(&mut |event| match event {
                TransportEvent::Closed(reason) => outcome = Some(Some(reason)),
                _ => outcome = Some(None),
            });
        }
        outcome.flatten()
    }

    #[test]
    fn a_name_connects_although_its_first_addresses_are_silent_or_another_server() {
        let (listener, other) = (Listener::bind("127.0.0.1:0").unwrap(), Listener::bind("127.0.0.1:0").unwrap());
        let silent = UdpSocket::bind("[::1]:0").or_else(|_| UdpSocket::bind("127.0.0.1:0")).unwrap();
        let found = vec![silent.local_addr().unwrap(), other.local_addr(), listener.local_addr()];
        assert_eq!(failure(listener.address(), Ok(found)), None);
    }

    #[test]
    fn an_unknown_host_is_named_in_the_reason() {
        let reason = failure("localhost:1".parse().unwrap(), Err(io::Error::other("no such name"))).unwrap();
        assert!(reason.to_string().contains("cannot find the host game.example: no such name"), "{reason}");
    }
}
