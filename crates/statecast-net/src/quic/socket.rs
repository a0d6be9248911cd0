//! The UDP socket, with the system's batching and offloads.

use std::io::{self, ErrorKind, IoSliceMut};
use std::net::SocketAddr;
use std::time::Duration;

use mio::{Events, Interest, Poll, Token};
use quinn_proto::Transmit;
use quinn_udp::{EcnCodepoint, RecvMeta, UdpSocketState};
use socket2::{Domain, Protocol, Type};

const SOCKET: Token = Token(0);

/// The usual default loses packets from about 300 connections on.
const SYSTEM_BUFFER: usize = 4 << 20;
/// The system may join one sender's packets into a message of up to this size.
const MESSAGE: usize = 64 << 10;
const MESSAGES_PER_READ: usize = 16;
/// Joined packets must fit one UDP message, and a longer run would be a burst on the path.
const PACKETS_PER_SEND: usize = 16;

/// A bound socket that no thread drives yet.
#[derive(Debug)]
pub(crate) struct Bound {
    socket: std::net::UdpSocket,
    state: UdpSocketState,
    pub(crate) address: SocketAddr,
    /// Whether the system granted less receive buffer than was asked for.
    pub(crate) cramped: bool,
}

impl Bound {
    /// `[::]` takes IPv4 as well, whatever the system's default.
    pub(crate) fn new(address: SocketAddr) -> io::Result<Bound> {
        let socket = socket2::Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
        if address.is_ipv6()
            && let Err(error) = socket.set_only_v6(false)
        {
            tracing::warn!(%error, "this system's IPv6 sockets do not take IPv4");
        }
        // Linux cuts a size that is too large down; other systems refuse it.
        for set in [socket2::Socket::set_recv_buffer_size, socket2::Socket::set_send_buffer_size] {
            (0..5).find(|halvings| set(&socket, SYSTEM_BUFFER >> halvings).is_ok());
        }
        let cramped = socket.recv_buffer_size()? < SYSTEM_BUFFER;
        socket.bind(&address.into())?;
        let socket = std::net::UdpSocket::from(socket);
        let state = UdpSocketState::new((&socket).into())?;
        Ok(Bound { address: socket.local_addr()?, socket, state, cramped })
    }
}

/// Where [`Socket::read`] puts packets.
pub(super) struct ReadBuffer(Vec<u8>);

impl ReadBuffer {
    pub(super) fn new() -> ReadBuffer {
        ReadBuffer(vec![0; MESSAGE * MESSAGES_PER_READ])
    }
}

pub(super) struct Socket {
    socket: mio::net::UdpSocket,
    state: UdpSocketState,
    poll: Poll,
    events: Events,
    /// Readiness is reported once, so this stays set until a read finds nothing.
    readable: bool,
    /// The one send that the system had no room for. Nothing else is encoded until it has gone.
    held: Option<(Transmit, Vec<u8>)>,
    /// Why a send last failed, to explain a connection that never opened.
    pub(super) send_error: Option<io::Error>,
}

impl Socket {
    pub(super) fn new(bound: Bound, poll: Poll) -> io::Result<Socket> {
        let mut socket = mio::net::UdpSocket::from_std(bound.socket);
        poll.registry().register(&mut socket, SOCKET, Interest::READABLE)?;
        let events = Events::with_capacity(4);
        Ok(Socket { socket, state: bound.state, poll, events, readable: true, held: None, send_error: None })
    }

    pub(super) fn is_blocked(&self) -> bool {
        self.held.is_some()
    }

    pub(super) fn packets_per_send(&self) -> usize {
        self.state.max_gso_segments().min(PACKETS_PER_SEND)
    }

    /// Sleeps until there is something to read, a held send can go, the game wakes it or `timeout` has passed.
    pub(super) fn wait(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        match self.poll.poll(&mut self.events, if self.readable { Some(Duration::ZERO) } else { timeout }) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => self.readable |= self.events.iter().any(|event| event.token() == SOCKET),
        }
        if let Some((transmit, bytes)) = self.held.take() {
            if self.try_send(&transmit, &bytes) {
                self.poll.registry().reregister(&mut self.socket, SOCKET, Interest::READABLE)?;
            } else {
                self.held = Some((transmit, bytes));
            }
        }
        Ok(())
    }

    /// Nothing is known to be waiting, to be read or sent.
    pub(super) fn is_idle(&self) -> bool {
        !self.readable && !self.is_blocked()
    }

    /// Sleeps until the game wakes it or `time` has passed, whatever arrives.
    pub(super) fn nap(&mut self, time: Duration) {
        if !time.is_zero() {
            std::thread::park_timeout(time);
        }
        self.readable = true;
    }

    /// Reads one batch. The result is `None` once there is nothing more.
    pub(super) fn read<'a>(
        &mut self,
        buffer: &'a mut ReadBuffer,
    ) -> Option<impl Iterator<Item = (RecvMeta, &'a [u8])> + use<'a>> {
        if !self.readable {
            return None;
        }
        let mut metas = [RecvMeta::default(); MESSAGES_PER_READ];
        let mut messages = buffer.0.chunks_mut(MESSAGE);
        let mut slices: [_; MESSAGES_PER_READ] =
            std::array::from_fn(|_| IoSliceMut::new(messages.next().unwrap_or_default()));
        let count = match self.socket.try_io(|| self.state.recv((&self.socket).into(), &mut slices, &mut metas)) {
            Ok(count) => count,
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.readable = false;
                return None;
            }
            // Such as an ICMP report about one peer, which must not end the other peers' connections.
            Err(error) => {
                tracing::debug!(%error, "a read failed");
                0
            }
        };
        let messages = metas.into_iter().zip(buffer.0.chunks(MESSAGE)).take(count);
        Some(messages.flat_map(|(meta, bytes)| {
            bytes[..meta.len.min(MESSAGE)].chunks(meta.stride.max(1)).map(move |packet| (meta, packet))
        }))
    }

    /// Sends or holds the packets. While blocked it drops them, which only replies that keep no state run into.
    pub(super) fn send(&mut self, transmit: Transmit, bytes: &[u8]) -> io::Result<()> {
        if self.is_blocked() || self.try_send(&transmit, bytes) {
            return Ok(());
        }
        self.held = Some((transmit, bytes.to_vec()));
        // Asked for only now: it would wake the thread after every send.
        self.poll.registry().reregister(&mut self.socket, SOCKET, Interest::READABLE | Interest::WRITABLE)
    }

    /// False if the system has no room. Any other failure is packet loss to QUIC.
    fn try_send(&mut self, transmit: &Transmit, bytes: &[u8]) -> bool {
        let transmit = quinn_udp::Transmit {
            destination: transmit.destination,
            ecn: transmit.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8)),
            contents: &bytes[..transmit.size],
            segment_size: transmit.segment_size,
            src_ip: transmit.src_ip,
        };
        match self.socket.try_io(|| self.state.try_send((&self.socket).into(), &transmit)) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
            Err(error) => {
                tracing::debug!(%error, to = %transmit.destination, "a send failed");
                self.send_error = Some(error);
            }
        }
        true
    }
}
