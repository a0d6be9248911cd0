//! What joins the game's thread to a network thread, whichever kind of socket that drives.
//!
//! The game's thread only copies bytes into and out of a `mailbox`, in `batch`es, and keeps a `backlog` for each
//! connection, which tells the room on it.

mod backlog;
mod batch;
mod mailbox;

use std::collections::BTreeMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::task::Waker;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use statecast::{Capacity, DisconnectReason};

pub(crate) use backlog::Gauge;
use backlog::{Backlog, Pace};
pub(crate) use batch::{Batch, Entry};
pub(crate) use mailbox::{Mailbox, Share};

use crate::signal::lock;
use crate::{Error, PeerId, PeerInfo, TransportEvent, limits};

/// The token by which the game's thread interrupts the network thread's wait.
pub(crate) const WAKE: mio::Token = mio::Token(1);
/// How long a close waits for the datagrams before it.
pub(crate) const FLUSH_TIME: Duration = Duration::from_millis(500);
/// How long a browser is given to answer a close.
pub(crate) const PARTING_TIME: Duration = Duration::from_secs(1);
/// Ends the thread before the game gives up waiting for it.
pub(crate) const STOP_TIME: Duration = limits::CLOSE_TIME.saturating_sub(Duration::from_millis(500));

pub(crate) fn socket_failed(error: io::Error) -> DisconnectReason {
    DisconnectReason::Transport(format!("the socket failed: {error}"))
}

/// The game's end of a network thread.
#[derive(Debug)]
pub(crate) struct Port {
    mailbox: Arc<Mailbox>,
    wake_thread: mio::Waker,
    thread: Option<JoinHandle<()>>,
    /// The connections that the game has seen open and not seen close.
    peers: BTreeMap<PeerId, Backlog>,
    pace: Pace,
    incoming: Batch,
    outgoing: Batch,
    /// What the other side is told if this is dropped with connections open.
    farewell: DisconnectReason,
}

impl Port {
    /// Starts a thread for `run`, which returns `Ok` once it has been stopped.
    pub(crate) fn spawn(
        farewell: DisconnectReason,
        run: impl FnOnce(mio::Poll, Arc<Mailbox>) -> Result<(), DisconnectReason> + Send + 'static,
    ) -> Result<Port, Error> {
        let start = || -> io::Result<Port> {
            let poll = mio::Poll::new()?;
            let wake_thread = mio::Waker::new(poll.registry(), WAKE)?;
            let mailbox = Arc::new(Mailbox::default());
            let shared = mailbox.clone();
            let thread = thread::Builder::new().name("statecast-net".into()).spawn(move || {
                let outcome = catch_unwind(AssertUnwindSafe(|| run(poll, shared.clone())))
                    .unwrap_or_else(|_| Err(DisconnectReason::Transport("the network thread panicked".into())));
                if let Err(reason) = outcome {
                    tracing::warn!(%reason, "the network thread ended");
                    lock(&shared.inbox).failure = Some(reason);
                    shared.wake();
                }
                shared.finished.raise();
            })?;
            Ok(Port {
                mailbox,
                wake_thread,
                thread: Some(thread),
                peers: BTreeMap::new(),
                pace: Pace::default(),
                incoming: Batch::default(),
                outgoing: Batch::default(),
                farewell,
            })
        };
        start().map_err(Error::System)
    }

    /// Reports what has arrived. If the thread has failed, closes every connection and returns why, once.
    pub(crate) fn receive(&mut self, report: &mut dyn FnMut(PeerId, TransportEvent<'_>)) -> Option<DisconnectReason> {
        let failure = {
            let mut inbox = lock(&self.mailbox.inbox);
            inbox.take(&mut self.incoming);
            inbox.failure.take()
        };
        self.incoming.drain(|peer, entry| match entry {
            Entry::Opened(gauge) => {
                self.peers.insert(peer, Backlog::new(gauge));
                report(peer, TransportEvent::Opened);
            }
            Entry::Datagram(datagram) => {
                if self.peers.contains_key(&peer) {
                    report(peer, TransportEvent::Datagram(datagram));
                }
            }
            Entry::Closed(reason) => {
                if self.peers.remove(&peer).is_some() {
                    report(peer, TransportEvent::Closed(reason));
                }
            }
        });
        let reason = failure?;
        for peer in std::mem::take(&mut self.peers).into_keys() {
            report(peer, TransportEvent::Closed(reason.clone()));
        }
        Some(reason)
    }

    pub(crate) fn capacity(&mut self, peer: PeerId) -> Capacity {
        match self.peers.get_mut(&peer) {
            Some(backlog) => {
                let now = Instant::now();
                backlog.pace.mark(now);
                let horizon = self.pace.horizon().max(backlog.pace.horizon());
                Capacity::new(backlog.datagram(), backlog.room(now, horizon))
            }
            None => Capacity::new(limits::MAX_DATAGRAM, 0),
        }
    }

    pub(crate) fn peer(&self, peer: PeerId) -> PeerInfo {
        self.peers.get(&peer).map(|backlog| backlog.peer().clone()).unwrap_or_default()
    }

    pub(crate) fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        let Some(backlog) = self.peers.get_mut(&peer) else { return };
        if backlog.admit(datagram.len(), Instant::now()) {
            self.outgoing.push(peer, Entry::Datagram(datagram));
        } else {
            self.mailbox.count_drop(peer, "it is past the connection's capacity. Send no more than that");
        }
    }

    pub(crate) fn close(&mut self, peer: PeerId, reason: &DisconnectReason) {
        if self.peers.remove(&peer).is_some() {
            self.outgoing.push(peer, Entry::Closed(reason.clone()));
        }
    }

    /// Hands the thread all that was sent, with one wake-up.
    pub(crate) fn flush(&mut self) {
        self.pace.mark(Instant::now());
        if !self.outgoing.is_empty() {
            let mut outbox = lock(&self.mailbox.outbox);
            // Whoever filled it has woken the thread already.
            let is_first = outbox.batch.is_empty();
            outbox.batch.append(&mut self.outgoing);
            drop(outbox);
            if is_first {
                self.wake_thread();
            }
        }
    }

    /// Has the thread close every connection and end. The first reason stands.
    pub(crate) fn stop(&mut self, reason: DisconnectReason) {
        self.flush();
        self.peers.clear();
        lock(&self.mailbox.outbox).stop.get_or_insert(reason);
        self.wake_thread();
    }

    /// Lets the thread end in its own time, for a connection whose other end is probably out of reach.
    pub(crate) fn abandon(mut self) {
        self.thread = None;
    }

    pub(crate) fn set_waker(&mut self, waker: Waker) {
        *lock(&self.mailbox.waker) = Some(waker.clone());
        // Something may have happened while there was nobody to wake.
        if lock(&self.mailbox.inbox).failure.is_some() {
            waker.wake();
        }
        self.mailbox.notify();
    }

    pub(crate) fn dropped(&self) -> u64 {
        self.mailbox.dropped()
    }

    fn wake_thread(&self) {
        self.thread.iter().for_each(|thread| thread.thread().unpark());
        if let Err(error) = self.wake_thread.wake() {
            tracing::debug!(%error, "cannot wake the network thread");
        }
    }
}

/// Waits for the thread, because the process may exit next and take the unsent reasons with it.
impl Drop for Port {
    fn drop(&mut self) {
        self.stop(self.farewell.clone());
        // A name lookup cannot be interrupted, so the thread may outlast the wait. It ends when that returns.
        if let Some(thread) = self.thread.take()
            && self.mailbox.finished.wait(limits::CLOSE_TIME)
        {
            thread.join().ok();
        }
    }
}
