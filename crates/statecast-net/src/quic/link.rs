//! One QUIC connection, on the network thread.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use quinn_proto::{Connection, ConnectionError, Event};
use statecast::DisconnectReason;

use super::backlog::Gauge;
use super::batch::Entry;
use super::mailbox::{Mailbox, Share};
use super::socket::Socket;
use super::{reason, window};
use crate::signal::lock;
use crate::{PeerId, PeerInfo, limits};

/// How long a close waits for the datagrams before it.
const FLUSH_TIME: Duration = Duration::from_millis(500);
/// The sends that a link makes before the next has its turn.
const SENDS_PER_TURN: usize = 4;
/// From RFC 9266.
const BINDING_LABEL: &[u8] = b"EXPORTER-Channel-Binding";

pub(super) struct Link {
    pub(super) quic: Connection,
    pub(super) peer: PeerId,
    phase: Phase,
    share: Share,
    /// Datagrams that quinn took, and that it refused.
    queued: u64,
    refused: u64,
}

enum Phase {
    Handshake {
        deadline: Instant,
    },
    Open(Arc<Gauge>),
    /// The game has closed it, and its last datagrams are leaving.
    Flushing {
        reason: DisconnectReason,
        deadline: Instant,
    },
    /// Our close is out. quinn repeats it for each packet that still arrives.
    Closing,
    /// Nobody is left to tell.
    Ended,
}

/// How a handshake came out.
pub(super) enum Outcome {
    Opened,
    Failed(ConnectionError),
}

impl Link {
    pub(super) fn new(quic: Connection, peer: PeerId, deadline: Instant, inbox_limit: usize) -> Link {
        Link { quic, peer, phase: Phase::Handshake { deadline }, share: Share::new(inbox_limit), queued: 0, refused: 0 }
    }

    pub(super) fn is_handshaking(&self) -> bool {
        matches!(self.phase, Phase::Handshake { .. })
    }

    /// Whether the other side knows of the end, so that the socket may go.
    pub(super) fn is_finished(&self) -> bool {
        match self.phase {
            Phase::Ended => true,
            Phase::Closing => self.quic.stats().frame_rx.connection_close > 0,
            _ => false,
        }
    }

    pub(super) fn send(&mut self, datagram: &[u8], mailbox: &Mailbox) {
        if let Phase::Open(_) = self.phase {
            match self.quic.datagrams().send(Bytes::copy_from_slice(datagram), false) {
                Ok(()) => self.queued += 1,
                Err(error) => {
                    self.refused += 1;
                    mailbox.count_drop(self.peer, &error.to_string());
                }
            }
        }
    }

    /// Does nothing if it is already closing: the first reason stands.
    pub(super) fn close(&mut self, reason: &DisconnectReason, now: Instant) {
        match self.phase {
            Phase::Handshake { .. } => self.close_now(reason, now, Phase::Ended),
            Phase::Open(_) => self.phase = Phase::Flushing { reason: reason.clone(), deadline: now + FLUSH_TIME },
            _ => {}
        }
    }

    fn close_now(&mut self, reason: &DisconnectReason, now: Instant, then: Phase) {
        tracing::debug!(peer = self.peer.0, reason = ?reason, "closing");
        let (code, text) = reason.to_parts();
        self.quic.close(now, code.into(), Bytes::copy_from_slice(text.as_bytes()));
        window::lift(&self.quic);
        self.phase = then;
    }

    /// Tells the game what the last packet or timer brought.
    pub(super) fn deliver(&mut self, now: Instant, mailbox: &Mailbox) -> Option<Outcome> {
        let (mut outcome, mut lost) = (None, None);
        while let Some(event) = self.quic.poll() {
            match event {
                Event::Connected if self.is_handshaking() => {
                    self.open(mailbox);
                    outcome = Some(Outcome::Opened);
                }
                Event::ConnectionLost { reason } => lost = Some(reason),
                _ => {}
            }
        }
        while let Some(datagram) = self.quic.datagrams().recv() {
            if let Phase::Open(_) = self.phase {
                self.report(Entry::Datagram(&datagram), mailbox);
            }
        }
        if let Some(error) = lost {
            window::lift(&self.quic);
            match std::mem::replace(&mut self.phase, Phase::Ended) {
                Phase::Handshake { .. } => outcome = Some(Outcome::Failed(error)),
                Phase::Open(_) => self.report(Entry::Closed(reason::of_loss(&error)), mailbox),
                _ => {}
            }
        }
        if matches!(self.phase, Phase::Handshake { deadline } if deadline <= now) {
            self.close(&DisconnectReason::TimedOut, now);
            outcome = Some(Outcome::Failed(ConnectionError::TimedOut));
        }
        outcome
    }

    fn open(&mut self, mailbox: &Mailbox) {
        // If the other side takes no datagrams, the core sees a size of zero and ends the connection.
        let datagram = self.quic.datagrams().max_size().unwrap_or(0).min(limits::DATAGRAM);
        let mut binding = [0; 32];
        let exported = self.quic.crypto_session().export_keying_material(&mut binding, BINDING_LABEL, &[]);
        let (address, binding) = (Some(self.quic.remote_address()), exported.ok().map(|()| binding));
        let gauge = Arc::new(Gauge::new(datagram, PeerInfo { address, binding, room: None }));
        self.phase = Phase::Open(gauge.clone());
        self.measure();
        tracing::debug!(peer = self.peer.0, remote = %self.quic.remote_address(), "connection opened");
        self.report(Entry::Opened(gauge), mailbox);
    }

    fn report(&mut self, entry: Entry<&[u8]>, mailbox: &Mailbox) {
        let taken = lock(&mailbox.inbox).push(self.peer, &mut self.share, entry);
        if !taken {
            mailbox.count_drop(self.peer, "the inbox is full. The peer floods, or the game does not call `receive`");
        }
    }

    /// Updates the gauge, and returns whether datagrams still wait.
    fn measure(&self) -> bool {
        let stats = self.quic.stats();
        if let Phase::Open(gauge) = &self.phase {
            gauge.set(stats.frame_tx.datagram + self.refused, stats.path.cwnd, stats.path.rtt);
        }
        stats.frame_tx.datagram < self.queued
    }

    /// Takes one turn at the socket.
    pub(super) fn transmit(&mut self, now: Instant, socket: &mut Socket, buffer: &mut Vec<u8>) -> io::Result<Next> {
        let mut exhausted = false;
        for _ in 0..SENDS_PER_TURN {
            if socket.is_blocked() {
                break;
            }
            buffer.clear();
            let Some(transmit) = self.quic.poll_transmit(now, socket.packets_per_send(), buffer) else {
                exhausted = true;
                break;
            };
            socket.send(transmit, buffer)?;
        }
        let waiting = self.measure();
        let own_deadline = match &self.phase {
            Phase::Flushing { reason, deadline } if !waiting || *deadline <= now => {
                self.close_now(&reason.clone(), now, Phase::Closing);
                return Ok(Next::Again);
            }
            Phase::Handshake { deadline } | Phase::Flushing { deadline, .. } => Some(*deadline),
            Phase::Open(_) if waiting => Some(now + window::PROBE),
            _ => None,
        };
        Ok(if exhausted {
            Next::At(self.quic.poll_timeout().into_iter().chain(own_deadline).min())
        } else {
            Next::Again
        })
    }
}

/// When a link needs its next turn, unless a packet or the game gives it one sooner.
pub(super) enum Next {
    Again,
    At(Option<Instant>),
}
