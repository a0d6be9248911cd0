use std::collections::VecDeque;
use std::time::Duration;

use super::allowance::Allowance;
use crate::base::limits::{MAX_DATAGRAM, MIN_DATAGRAM};
use crate::base::{Capacity, DisconnectReason, Stats, Time, prefetch};
use crate::bits::Malformed;
use crate::wire::write_bye;

/// A goodbye is not acknowledged, so it is repeated. If every copy is lost, the peer times out.
const GOODBYES: usize = 3;

/// The most bytes of datagrams that are kept from one tick to the next for a transport that does not take them.
const MOST_UNTAKEN: usize = 64 << 20;

/// What lies between the protocol and a transport: datagrams waiting to go, counts, and the end.
#[derive(Debug, Default)]
pub(crate) struct Socket {
    pub(crate) capacity: Capacity,
    pub(crate) stats: Stats,
    /// The other end is in this process, so silence means a pause and never a failure.
    pub(crate) is_local: bool,
    /// Of what the client sends, on either end.
    pub(crate) allowance: Allowance,
    bytes: Vec<u8>,
    /// Where each waiting datagram ends, and where the first starts.
    ends: VecDeque<usize>,
    start: usize,
    /// Datagrams arrive without a time, so the next tick dates them.
    heard: Option<Time>,
    closing: Option<DisconnectReason>,
}

impl Socket {
    /// How long an end may stay silent. Several fit in any timeout.
    pub(crate) fn keep_alive(timeout: Duration) -> Duration {
        (timeout / 8).min(Duration::from_secs(1))
    }

    pub(crate) fn receive(&mut self, datagram: &[u8]) -> Result<(), Malformed> {
        self.stats.bytes_received += datagram.len() as u64;
        self.stats.datagrams_received += 1;
        self.heard = None;
        if datagram.len() > MAX_DATAGRAM { Err(Malformed("a datagram passes `MAX_DATAGRAM`")) } else { Ok(()) }
    }

    /// Starts a tick, and says why the connection must end if it must.
    ///
    /// Datagrams that the transport left for too long are dropped, as a full link would drop them.
    pub(crate) fn tick(&mut self, now: Time, timeout: Duration) -> Option<DisconnectReason> {
        if self.ends.is_empty() || self.bytes.len() > MOST_UNTAKEN {
            self.discard();
        }
        if self.capacity.datagram < MIN_DATAGRAM {
            let size = self.capacity.datagram;
            return Some(DisconnectReason::Transport(format!(
                "it carries {size} bytes at once, and {MIN_DATAGRAM} are needed"
            )));
        }
        let is_silent = now.since(*self.heard.get_or_insert(now)) > timeout;
        (is_silent && !self.is_local).then_some(DisconnectReason::TimedOut)
    }

    pub(crate) fn prefetch(&self) {
        prefetch::range(&self.bytes, self.bytes.len(), 256);
        prefetch::slice(self.ends.as_slices().0);
    }

    fn discard(&mut self) {
        // A join can leave a large buffer behind.
        if self.bytes.capacity() > 4 * self.bytes.len().max(16 << 10) {
            self.bytes = Vec::new();
        }
        self.bytes.clear();
        self.ends.clear();
        self.start = 0;
    }

    /// Queues the datagram that `write` appends, and returns its length.
    pub(crate) fn send(&mut self, write: impl FnOnce(&mut Vec<u8>)) -> usize {
        let before = self.bytes.len();
        write(&mut self.bytes);
        self.ends.push_back(self.bytes.len());
        self.bytes.len() - before
    }

    pub(crate) fn close(&mut self, reason: DisconnectReason) {
        let goodbye = write_bye(&reason);
        (0..GOODBYES).for_each(|_| _ = self.send(|bytes| bytes.extend_from_slice(&goodbye)));
        self.closing = Some(reason);
    }

    /// For when the peer has ended it: the transport should close, and nothing more need be said.
    pub(crate) fn close_quietly(&mut self, reason: DisconnectReason) {
        self.discard();
        self.closing = Some(reason);
    }

    /// For a change of connection: what was waiting is lost, and silence counts from now.
    pub(crate) fn restart(&mut self, capacity: Capacity) {
        self.discard();
        (self.capacity, self.heard) = (capacity, None);
    }

    pub(crate) fn poll_transmit(&mut self) -> Option<&[u8]> {
        let end = self.ends.pop_front()?;
        let datagram = &self.bytes[std::mem::replace(&mut self.start, end)..end];
        self.stats.bytes_sent += datagram.len() as u64;
        self.stats.datagrams_sent += 1;
        Some(datagram)
    }

    pub(crate) fn poll_close(&mut self) -> Option<DisconnectReason> {
        self.closing.take()
    }

    /// Whether the transport has yet to hear that it must close.
    pub(crate) fn is_closing(&self) -> bool {
        self.closing.is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn c9_past_64_mebibytes_the_datagrams_that_a_transport_has_not_taken_are_dropped() {
        for (len, is_kept) in [(MOST_UNTAKEN, true), (MOST_UNTAKEN + 1, false)] {
            let mut socket = Socket::default();
            socket.send(|bytes| bytes.resize(len, 0));
            socket.tick(Time::ZERO, Duration::from_secs(1));
            assert_eq!(socket.poll_transmit().is_some(), is_kept);
        }
    }
}
