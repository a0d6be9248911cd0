//! What a way of carrying datagrams must offer.

use std::any::Any;
use std::net::SocketAddr;
use std::task::Waker;

use statecast::{Capacity, DisconnectReason};

/// A transport's own name for one of its connections. Different transports may use the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PeerId(pub u64);

/// What a transport knows of one connection. Start from the default, and fill in what is known.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PeerInfo {
    /// Where the other end was when the connection opened. Wrong passwords are counted by it.
    pub address: Option<SocketAddr>,
    /// What a [`PlayerKey`](crate::PlayerKey) signs. Both ends must have the same value, and no other server may be
    /// able to give a connection of its own that value. Over QUIC it is the TLS channel binding of RFC 9266.
    pub binding: Option<[u8; 32]>,
    /// The room that the connection leads to.
    pub room: Option<String>,
}

/// Something that happened on one connection.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransportEvent<'a> {
    /// The connection is open. This comes first; a client's transport may leave it out.
    Opened,
    /// A datagram arrived.
    Datagram(&'a [u8]),
    /// The other side or the link ended the connection. This comes last.
    Closed(DisconnectReason),
}

/// The server's end of a way to carry datagrams, for a [`ServerNet`](crate::ServerNet).
///
/// Datagrams may be lost, repeated or reordered: the core repairs that, and keeps connections alive and times them
/// out. They must arrive whole, unaltered and from whom they claim, so encryption is the transport's job. No method
/// may block.
pub trait ServerTransport: Any + Send {
    /// Reports what has happened since the last call. It must return even if datagrams keep arriving.
    fn receive(&mut self, report: &mut dyn FnMut(PeerId, TransportEvent<'_>));

    /// Sends a datagram, at the latest in the next [`flush`](Self::flush).
    fn send(&mut self, peer: PeerId, datagram: &[u8]);

    /// Ends a connection after what was sent on it, and forgets it. The core's last datagram holds the reason too, so
    /// a transport with no close message of its own can ignore it.
    fn close(&mut self, peer: PeerId, reason: &DisconnectReason);

    /// What a connection can carry on the next tick. A transport that queues should count its queue against the room,
    /// so that a slow link gets less state, not older state.
    fn capacity(&mut self, _peer: PeerId) -> Capacity {
        Capacity::default()
    }

    /// What is known of an open connection.
    fn peer(&self, _peer: PeerId) -> PeerInfo {
        PeerInfo::default()
    }

    /// Ends one round of sends and closes, for a transport that sends in batches.
    fn flush(&mut self) {}

    /// Takes what to wake whenever there is something to [`receive`](Self::receive). A transport that never wakes it
    /// still works, but does not cut [`ServerNet::wait`](crate::ServerNet::wait) short.
    fn set_waker(&mut self, _waker: Waker) {}
}

/// A client's end of a way to carry datagrams, for a [`ClientNet`](crate::ClientNet).
///
/// The rules are those of [`ServerTransport`].
pub trait ClientTransport: Any + Send {
    /// Reports what has happened since the last call. It must return even if datagrams keep arriving.
    fn receive(&mut self, report: &mut dyn FnMut(TransportEvent<'_>));

    /// Sends a datagram, at the latest in the next [`flush`](Self::flush). While still connecting it may drop it.
    fn send(&mut self, datagram: &[u8]);

    /// Ends the connection after what was sent on it.
    fn close(&mut self, reason: &DisconnectReason);

    /// What the connection can carry on the next tick.
    fn capacity(&mut self) -> Capacity {
        Capacity::default()
    }

    /// What is known of the connection; `None` until it is open. The client does not say hello before that.
    fn peer(&self) -> Option<PeerInfo> {
        Some(PeerInfo::default())
    }

    /// Whether [`reopen`](Self::reopen) is implemented. Only then does the client resume after a drop.
    fn can_reopen(&self) -> bool {
        false
    }

    /// Starts a new connection to the same server, after the last one was closed by either end. A failure is reported
    /// as [`Closed`](TransportEvent::Closed). The server's transport must see it as a new connection.
    fn reopen(&mut self) {}

    /// Starts a new connection to another server, after the last one was closed, for a client that is
    /// [moving](statecast::ClientEvent::Moving) there. From then on that is the server to [`reopen`](Self::reopen).
    ///
    /// An error says why the address is of no use, and ends the client. A connection that fails is reported as
    /// [`Closed`](TransportEvent::Closed), and this is called again.
    fn redirect(&mut self, _address: &str) -> Result<(), String> {
        Err("its transport does not implement `ClientTransport::redirect`".into())
    }

    /// Ends one round of sends, for a transport that sends in batches.
    fn flush(&mut self) {}

    /// Takes what to wake whenever there is something to [`receive`](Self::receive).
    fn set_waker(&mut self, _waker: Waker) {}
}
