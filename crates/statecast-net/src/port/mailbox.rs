//! All that the game's thread and a network thread share.

use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::Waker;

use statecast::DisconnectReason;

use super::batch::{Batch, Entry};
use crate::signal::{Signal, lock};
use crate::{PeerId, limits};

#[derive(Debug, Default)]
pub(crate) struct Mailbox {
    pub(crate) inbox: Mutex<Inbox>,
    pub(crate) outbox: Mutex<Outbox>,
    pub(crate) waker: Mutex<Option<Waker>>,
    /// Raised when the network thread has ended.
    pub(crate) finished: Signal,
    dropped: AtomicU64,
}

impl Mailbox {
    /// Hands the game an entry, or counts it as dropped.
    pub(crate) fn report(&self, peer: PeerId, share: &mut Share, entry: Entry<&[u8]>) {
        let taken = lock(&self.inbox).push(peer, share, entry);
        if !taken {
            self.count_drop(peer, "the inbox is full. The peer floods, or the game does not call `receive`");
        }
    }

    /// Moves what the game has sent to `orders`. Returns a reason if the thread is to close everything and end.
    pub(crate) fn take_orders(&self, orders: &mut Batch) -> Option<DisconnectReason> {
        let mut outbox = lock(&self.outbox);
        orders.append(&mut outbox.batch);
        outbox.stop.clone()
    }

    /// Wakes the game if anything waits for it.
    pub(crate) fn notify(&self) {
        if !lock(&self.inbox).batch.is_empty() {
            self.wake();
        }
    }

    pub(crate) fn wake(&self) {
        let waker = lock(&self.waker).clone();
        if let Some(waker) = waker {
            waker.wake();
        }
    }

    /// Counts a dropped datagram. A peer can cause these, so the log gets ever fewer of them.
    pub(crate) fn count_drop(&self, peer: PeerId, why: &str) {
        let dropped = self.dropped.fetch_add(1, Relaxed) + 1;
        if dropped.is_power_of_two() {
            tracing::warn!(peer = peer.0, dropped, "datagram dropped: {why}");
        }
    }

    pub(crate) fn dropped(&self) -> u64 {
        self.dropped.load(Relaxed)
    }
}

/// From the game to the network thread. Each connection's `Backlog` bounds it.
#[derive(Debug, Default)]
pub(crate) struct Outbox {
    pub(crate) batch: Batch,
    /// Close every connection with this reason, after the batch, and end.
    pub(crate) stop: Option<DisconnectReason>,
}

/// From the network thread to the game, which always takes all of it.
#[derive(Debug, Default)]
pub(crate) struct Inbox {
    batch: Batch,
    /// How many times it has been emptied.
    round: u64,
    bytes: usize,
    opened: usize,
    /// Set when the thread ends by itself: every connection that is still open has ended for this reason.
    pub(crate) failure: Option<DisconnectReason>,
}

/// One connection's use of the inbox.
#[derive(Debug)]
pub(crate) struct Share {
    limit: usize,
    round: u64,
    bytes: usize,
}

impl Share {
    pub(crate) fn new(limit: usize) -> Share {
        Share { limit, round: 0, bytes: 0 }
    }
}

impl Inbox {
    /// Adds an entry, unless it is a datagram past the limits.
    pub(crate) fn push(&mut self, peer: PeerId, share: &mut Share, entry: Entry<&[u8]>) -> bool {
        match entry {
            Entry::Opened(_) => self.opened += 1,
            Entry::Closed(_) => {}
            Entry::Datagram(datagram) => {
                let cost = datagram.len() + limits::ENTRY_COST;
                let crowded = self.bytes + cost > limits::MAX_SERVER_INBOX_TOTAL;
                let used = if share.round == self.round { share.bytes } else { 0 };
                if used + cost > if crowded { limits::SERVER_INBOX_RESERVE } else { share.limit } {
                    return false;
                }
                (share.round, share.bytes) = (self.round, used + cost);
                self.bytes += cost;
            }
        }
        self.batch.push(peer, entry);
        true
    }

    /// How many new connections the game has yet to hear of.
    pub(crate) fn opened(&self) -> usize {
        self.opened
    }

    pub(crate) fn take(&mut self, into: &mut Batch) {
        into.append(&mut self.batch);
        (self.round, self.bytes, self.opened) = (self.round + 1, 0, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DATAGRAM: [u8; 1024 - limits::ENTRY_COST] = [0; _];

    /// The bytes that fit.
    fn fill(inbox: &mut Inbox, share: &mut Share) -> usize {
        1024 * (0..40_000).filter(|_| inbox.push(PeerId(1), share, Entry::Datagram(&DATAGRAM))).count()
    }

    #[test]
    fn c9_a_connection_has_its_share_of_the_inbox_until_the_game_empties_it() {
        let (mut inbox, mut share) = (Inbox::default(), Share::new(limits::MAX_SERVER_INBOX));
        assert_eq!(fill(&mut inbox, &mut share), limits::MAX_SERVER_INBOX);
        assert!(inbox.push(PeerId(1), &mut share, Entry::Closed(DisconnectReason::TimedOut)));
        inbox.take(&mut Batch::default());
        assert_eq!(fill(&mut inbox, &mut share), limits::MAX_SERVER_INBOX);
        assert_eq!(fill(&mut inbox, &mut Share::new(limits::MAX_CLIENT_INBOX)), limits::MAX_CLIENT_INBOX);
    }

    #[test]
    fn c9_clients_that_fill_the_inbox_leave_each_other_client_its_reserve() {
        let mut inbox = Inbox::default();
        let mut another = || fill(&mut inbox, &mut Share::new(limits::MAX_SERVER_INBOX));
        let total: usize = (0..limits::MAX_SERVER_INBOX_TOTAL / limits::MAX_SERVER_INBOX).map(|_| another()).sum();
        assert_eq!(total, limits::MAX_SERVER_INBOX_TOTAL);
        assert_eq!(another(), limits::SERVER_INBOX_RESERVE);
    }
}
