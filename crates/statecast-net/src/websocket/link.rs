//! One WebSocket, on the network thread.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use mio::net::TcpStream;
use statecast::DisconnectReason;
use statecast::limits::MAX_DATAGRAM;
use tungstenite::protocol::{Role, WebSocketConfig};
use tungstenite::{Error, Message, WebSocket};

use super::flow::Flow;
use super::handshake::{self, Answer, Handshake};
use super::reason;
use super::stream::Stream;
use crate::listener::Rules;
use crate::port::{Entry, FLUSH_TIME, Gauge, Mailbox, PARTING_TIME, Share};
use crate::{PeerId, PeerInfo, limits};

/// The most that a frame's header adds to a datagram.
const HEADER: usize = 4;
/// The bytes that are handed to the system at once.
const WRITE: usize = 16 << 10;

/// What all the links of a thread share.
pub(super) struct Context {
    pub(super) rules: Arc<Rules>,
    pub(super) tls: Arc<rustls::ServerConfig>,
    pub(super) mailbox: Arc<Mailbox>,
}

pub(super) struct Link {
    socket: WebSocket<Stream>,
    peer: PeerId,
    remote: SocketAddr,
    phase: Phase,
    /// When the phase ends at the latest.
    pub(super) deadline: Option<Instant>,
    /// The deadline as the driver has it on its list.
    pub(super) timer: Option<Instant>,
    /// Readiness is reported once, so this stays set until a read finds nothing.
    pub(super) is_readable: bool,
    /// Whether the game was ever told of it.
    pub(super) was_opened: bool,
    share: Share,
    flow: Flow,
    /// `Backlog` bounds it.
    queue: VecDeque<Bytes>,
    /// How many datagrams have left the queue.
    sent: u64,
}

enum Phase {
    Handshake(Handshake),
    Open(Arc<Gauge>),
    /// The game has closed it, and its last datagrams are leaving.
    Flushing(DisconnectReason),
    /// Our last bytes are leaving.
    Closing,
    /// They have left, and the peer has yet to hang up.
    Parting,
    Ended,
}

impl Link {
    pub(super) fn new(tcp: TcpStream, peer: PeerId, remote: SocketAddr, now: Instant) -> Link {
        let config = WebSocketConfig::default()
            .read_buffer_size(4096)
            .write_buffer_size(2 * WRITE)
            // Past it, pongs are no longer queued for a peer that pings and does not read.
            .max_write_buffer_size(4 * WRITE)
            .max_message_size(Some(MAX_DATAGRAM))
            .max_frame_size(Some(MAX_DATAGRAM));
        Link {
            socket: WebSocket::from_raw_socket(Stream::new(tcp), Role::Server, Some(config)),
            peer,
            remote,
            phase: Phase::Handshake(Handshake::default()),
            deadline: Some(now + limits::HANDSHAKE_TIME),
            timer: None,
            is_readable: true,
            was_opened: false,
            share: Share::new(limits::MAX_SERVER_INBOX),
            flow: Flow::new(),
            queue: VecDeque::new(),
            sent: 0,
        }
    }

    pub(super) fn has_ended(&self) -> bool {
        matches!(self.phase, Phase::Ended)
    }

    pub(super) fn send(&mut self, datagram: &[u8]) {
        if let Phase::Open(_) = self.phase {
            self.queue.push_back(Bytes::copy_from_slice(datagram));
        }
    }

    /// Does nothing if it is already closing: the first reason stands.
    pub(super) fn close(&mut self, reason: &DisconnectReason, now: Instant) {
        match self.phase {
            Phase::Handshake(_) => self.phase = Phase::Ended,
            Phase::Open(_) => (self.phase, self.deadline) = (Phase::Flushing(reason.clone()), Some(now + FLUSH_TIME)),
            _ => {}
        }
    }

    /// Reads and writes what it can. `is_full` says that the listener has no place for another open link.
    pub(super) fn take_turn(&mut self, context: &Context, is_full: bool) {
        let now = Instant::now();
        self.socket.get_mut().begin_turn();
        if self.is_readable {
            let outcome = self.read(context, is_full, now);
            self.is_readable = self.socket.get_ref().has_more();
            self.settle(outcome, context);
        }
        if self.deadline.is_some_and(|deadline| deadline <= now) {
            match &self.phase {
                Phase::Flushing(_) => self.queue.clear(),
                Phase::Handshake(_) => self.settle(Err(io::Error::from(ErrorKind::TimedOut).into()), context),
                _ => self.phase = Phase::Ended,
            }
        }
        let outcome = self.write(now);
        self.settle(outcome, context);
        if let Phase::Open(gauge) = &self.phase {
            let (window, round_trip) = self.flow.rate();
            gauge.set(self.sent, window, round_trip);
        }
    }

    /// Goes on until the socket has no more, which is an error too.
    fn read(&mut self, context: &Context, is_full: bool, now: Instant) -> Result<(), Error> {
        loop {
            match &mut self.phase {
                Phase::Handshake(handshake) => {
                    let answer = handshake.advance(self.socket.get_mut(), context)?;
                    self.open(answer, context, is_full, now);
                }
                Phase::Open(_) | Phase::Flushing(_) => match self.socket.read() {
                    Ok(message) => self.take(message, context, now),
                    Err(error) => self.end(DisconnectReason::Protocol(reason::violation(error)?), context, now),
                },
                Phase::Closing | Phase::Parting => {
                    self.socket.get_mut().discard()?;
                    // A peer that has only stopped sending still gets our last bytes.
                    self.write(now).ok();
                    self.phase = Phase::Ended;
                }
                Phase::Ended => return Ok(()),
            }
        }
    }

    fn open(&mut self, answer: Answer, context: &Context, is_full: bool, now: Instant) {
        let verdict = match answer {
            Answer::Upgraded(_) if is_full => {
                // Not a refusal, which is final: a client that is resuming should try again.
                Err(DisconnectReason::Transport("the server takes no more connections now".into()))
            }
            Answer::Upgraded(request) => {
                handshake::judge(&request, self.remote, self.socket.get_ref().is_encrypted(), &context.rules)
            }
            Answer::Rejected(problem) => {
                self.log_failure(&problem);
                (self.phase, self.deadline) = (Phase::Closing, Some(now + PARTING_TIME));
                return;
            }
        };
        match verdict {
            Ok(address) => {
                tracing::debug!(peer = self.peer.0, remote = %address, "WebSocket opened");
                let peer = PeerInfo { address: Some(address), ..PeerInfo::default() };
                let (gauge, (window, round_trip)) =
                    (Arc::new(Gauge::new(limits::MAX_DATAGRAM, peer)), self.flow.rate());
                gauge.set(0, window, round_trip);
                (self.phase, self.deadline, self.was_opened) = (Phase::Open(gauge.clone()), None, true);
                context.mailbox.report(self.peer, &mut self.share, Entry::Opened(gauge));
            }
            Err(reason) => {
                self.log_failure(&reason.to_string());
                self.close_now(&reason, now);
            }
        }
    }

    fn take(&mut self, message: Message, context: &Context, now: Instant) {
        match message {
            Message::Binary(datagram) => self.report(Entry::Datagram(&datagram), context),
            Message::Pong(place) => {
                if let Ok(place) = place[..].try_into() {
                    self.flow.answered(u64::from_be_bytes(place), now);
                }
            }
            Message::Close(frame) => self.end(reason::of_close(frame), context, now),
            Message::Text(_) => {
                self.end(DisconnectReason::Protocol("a WebSocket message must be binary".into()), context, now);
            }
            Message::Ping(_) | Message::Frame(_) => {}
        }
    }

    fn write(&mut self, now: Instant) -> Result<(), Error> {
        if let Phase::Open(_) | Phase::Flushing(_) = self.phase {
            let outcome = self.write_queue(now);
            match &self.phase {
                Phase::Flushing(reason) if self.queue.is_empty() => self.close_now(&reason.clone(), now),
                _ => return outcome,
            }
        }
        if let Phase::Closing = self.phase {
            match self.socket.flush() {
                // The second means that the peer's close has been answered.
                Ok(()) | Err(Error::ConnectionClosed | Error::AlreadyClosed) => self.socket.get_mut().finish()?,
                Err(error) => return Err(error),
            }
            self.phase = Phase::Parting;
        }
        Ok(())
    }

    fn write_queue(&mut self, now: Instant) -> Result<(), Error> {
        loop {
            self.socket.flush()?;
            let mut bytes = 0;
            while bytes < WRITE {
                let message = if let Some(place) = self.flow.mark(now) {
                    Message::Ping(place.to_be_bytes().to_vec().into())
                } else if let Some(datagram) = self.queue.pop_front_if(|_| self.flow.may_write(now)) {
                    self.flow.wrote(datagram.len() + HEADER);
                    self.sent += 1;
                    Message::Binary(datagram)
                } else {
                    return self.socket.flush();
                };
                bytes += message.len() + HEADER;
                self.socket.write(message)?;
            }
        }
    }

    /// Ends it on the peer's account, and tells both sides why.
    fn end(&mut self, reason: DisconnectReason, context: &Context, now: Instant) {
        self.report(Entry::Closed(reason.clone()), context);
        self.close_now(&reason, now);
    }

    fn close_now(&mut self, reason: &DisconnectReason, now: Instant) {
        tracing::debug!(peer = self.peer.0, reason = ?reason, "closing");
        // The frame is queued whatever the socket says, and the next write meets the same error.
        self.socket.close(Some(reason::to_close(reason))).ok();
        (self.phase, self.deadline) = (Phase::Closing, Some(now + PARTING_TIME));
        self.queue = VecDeque::new();
    }

    /// Ends it if the socket has failed.
    fn settle(&mut self, outcome: Result<(), Error>, context: &Context) {
        let problem = match outcome {
            Ok(()) => return,
            Err(Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => return,
            Err(Error::Io(error)) => error.to_string(),
            Err(error) => error.to_string(),
        };
        if let Phase::Handshake(_) = self.phase {
            self.log_failure(&problem);
        }
        self.report(Entry::Closed(DisconnectReason::Transport(format!("the WebSocket was lost: {problem}"))), context);
        self.phase = Phase::Ended;
    }

    /// The game hears nothing of a link that it has not seen open, or has closed.
    fn report(&mut self, entry: Entry<&[u8]>, context: &Context) {
        if let Phase::Open(_) = self.phase {
            context.mailbox.report(self.peer, &mut self.share, entry);
        }
    }

    fn log_failure(&self, problem: &str) {
        tracing::info!(remote = %self.remote, error = ?problem, "a WebSocket handshake failed");
    }
}
