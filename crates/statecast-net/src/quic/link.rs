//! One QUIC connection, on the network thread.

use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use quinn_proto::crypto::rustls::HandshakeData;
use quinn_proto::{Connection, ConnectionError, Event};
use statecast::DisconnectReason;

use super::session::{self, Said, Session};
use super::socket::Socket;
use super::{reason, window};
use crate::listener::Rules;
use crate::port::{Entry, FLUSH_TIME, Gauge, Mailbox, PARTING_TIME, Share};
use crate::{CertificateHash, PeerId, PeerInfo, limits};

/// Chromium answers the end of a session first, and tells the page a moment later. If QUIC closed in between, the page
/// would get an error in place of the reason.
const ANSWERED_TIME: Duration = Duration::from_millis(200);
/// The sends that a link makes before the next has its turn.
const SENDS_PER_TURN: usize = 4;
/// From RFC 9266.
const BINDING_LABEL: &[u8] = b"EXPORTER-Channel-Binding";

pub(super) struct Link {
    pub(super) quic: Connection,
    pub(super) peer: PeerId,
    phase: Phase,
    /// A client's link has none.
    rules: Option<Arc<Rules>>,
    /// Set if the peer is a browser.
    session: Option<Session>,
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
    /// A browser has been sent the end of its session. QUIC's own close would overtake that.
    Parting {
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
    /// QUIC's part went well, and WebTransport's did not.
    NoSession(DisconnectReason),
}

impl Link {
    pub(super) fn new(quic: Connection, peer: PeerId, deadline: Instant, rules: Option<Arc<Rules>>) -> Link {
        let share = Share::new(if rules.is_some() { limits::MAX_SERVER_INBOX } else { limits::MAX_CLIENT_INBOX });
        Link { quic, peer, phase: Phase::Handshake { deadline }, rules, session: None, share, queued: 0, refused: 0 }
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
            let datagram =
                if self.session.is_some() { session::wrap(datagram) } else { Bytes::copy_from_slice(datagram) };
            match self.quic.datagrams().send(datagram, false) {
                Ok(()) => self.queued += 1,
                Err(error) => {
                    self.refused += 1;
                    mailbox.count_drop(self.peer, &error.to_string());
                }
            }
        }
    }

    pub(super) fn announce(&mut self, hashes: &[CertificateHash]) {
        if let (Phase::Open(_), Some(_)) = (&self.phase, &self.session) {
            session::announce(&mut self.quic, hashes);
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
        let code = if self.session.is_some() { session::NO_ERROR } else { code.into() };
        self.quic.close(now, code.into(), Bytes::copy_from_slice(text.as_bytes()));
        window::lift(&self.quic);
        self.phase = then;
    }

    fn end_session(&mut self, reason: &DisconnectReason, now: Instant) {
        session::close(&mut self.quic, reason);
        self.phase = Phase::Parting { deadline: now + PARTING_TIME };
    }

    /// Tells the game what the last packet or timer brought.
    pub(super) fn deliver(&mut self, now: Instant, mailbox: &Mailbox) -> Option<Outcome> {
        let (mut outcome, mut lost, mut has_stream_news) = (None, None, false);
        while let Some(event) = self.quic.poll() {
            match event {
                Event::Connected if self.is_handshaking() && self.speaks_http() => {
                    (self.session, has_stream_news) = (Some(Session::start(&mut self.quic)), true);
                }
                Event::Stream(_) => has_stream_news = true,
                Event::Connected if self.is_handshaking() => {
                    self.open(mailbox);
                    outcome = Some(Outcome::Opened);
                }
                Event::ConnectionLost { reason } => lost = Some(reason),
                _ => {}
            }
        }
        while let Some(datagram) = self.quic.datagrams().recv() {
            let datagram = if self.session.is_some() { session::unwrap(&datagram) } else { Some(&datagram[..]) };
            if let (Phase::Open(_), Some(datagram)) = (&self.phase, datagram) {
                self.report(Entry::Datagram(datagram), mailbox);
            }
        }
        while has_stream_news
            && !matches!(self.phase, Phase::Closing | Phase::Ended)
            && let Some(said) = self.session.as_mut().and_then(|session| session.poll(&mut self.quic))
        {
            outcome = self.hear(said, now, mailbox).or(outcome);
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

    fn speaks_http(&self) -> bool {
        let data = self.quic.crypto_session().handshake_data().and_then(|data| data.downcast::<HandshakeData>().ok());
        data.is_some_and(|data| data.protocol.as_deref() == Some(session::PROTOCOL))
    }

    fn hear(&mut self, said: Said, now: Instant, mailbox: &Mailbox) -> Option<Outcome> {
        match said {
            Said::Request(origin) => {
                let rules = self.rules.clone()?;
                session::accept(&mut self.quic);
                if let Err(reason) = rules.origins.check(origin.as_deref(), &rules.shown) {
                    self.end_session(&reason, now);
                    return Some(Outcome::NoSession(reason));
                }
                self.open(mailbox);
                self.announce(&rules.shown.hashes());
                Some(Outcome::Opened)
            }
            Said::Closed(reason) => {
                if let Phase::Parting { deadline } = &mut self.phase {
                    *deadline = (now + ANSWERED_TIME).min(*deadline);
                    return None;
                }
                let outcome = self.is_handshaking().then(|| Outcome::NoSession(reason.clone()));
                if let Phase::Open(_) = self.phase {
                    self.report(Entry::Closed(reason.clone()), mailbox);
                }
                self.close_now(&reason, now, Phase::Ended);
                outcome
            }
        }
    }

    fn open(&mut self, mailbox: &Mailbox) {
        // If the other side takes no datagrams, the core sees a size of zero and ends the connection.
        let datagram =
            self.quic.datagrams().max_size().unwrap_or(0).saturating_sub(session::OVERHEAD).min(limits::MAX_DATAGRAM);
        let mut binding = [0; 32];
        let exported = self.quic.crypto_session().export_keying_material(&mut binding, BINDING_LABEL, &[]);
        // A page cannot read the binding.
        let binding = (exported.is_ok() && self.session.is_none()).then_some(binding);
        let address = Some(self.quic.remote_address());
        let gauge = Arc::new(Gauge::new(datagram, PeerInfo { address, binding, room: None }));
        self.phase = Phase::Open(gauge.clone());
        self.measure();
        tracing::debug!(peer = self.peer.0, remote = %self.quic.remote_address(), "connection opened");
        self.report(Entry::Opened(gauge), mailbox);
    }

    fn report(&mut self, entry: Entry<&[u8]>, mailbox: &Mailbox) {
        mailbox.report(self.peer, &mut self.share, entry);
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
                match self.session {
                    Some(_) => self.end_session(&reason.clone(), now),
                    None => self.close_now(&reason.clone(), now, Phase::Closing),
                }
                return Ok(Next::Again);
            }
            Phase::Parting { deadline } if *deadline <= now => {
                self.close_now(&DisconnectReason::TimedOut, now, Phase::Ended);
                return Ok(Next::Again);
            }
            Phase::Handshake { deadline } | Phase::Flushing { deadline, .. } | Phase::Parting { deadline } => {
                Some(*deadline)
            }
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
