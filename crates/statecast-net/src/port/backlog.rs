//! How much a connection can take on the next tick.
//!
//! State that waits in a queue goes stale, while state that the core holds back is sent as it is by then. So the queue
//! gets only what the link should clear within the *horizon*, about two ticks: one tick's worth would leave the link
//! idle at times, and a congestion window grows only while it is full.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use crate::{PeerInfo, limits};

/// What the network thread knows of a link, for the game's thread to read.
#[derive(Debug)]
pub(crate) struct Gauge {
    /// The largest datagram.
    pub(crate) datagram: usize,
    pub(crate) peer: PeerInfo,
    /// How many datagrams have left the send queue.
    sent: AtomicU64,
    window: AtomicUsize,
    round_trip_micros: AtomicU64,
}

impl Gauge {
    pub(crate) fn new(datagram: usize, peer: PeerInfo) -> Gauge {
        Gauge { datagram, peer, sent: 0.into(), window: 0.into(), round_trip_micros: 0.into() }
    }

    pub(crate) fn set(&self, sent: u64, window: u64, round_trip: Duration) {
        self.sent.store(sent, Relaxed);
        self.window.store(usize::try_from(window).unwrap_or(usize::MAX), Relaxed);
        self.round_trip_micros.store(u64::try_from(round_trip.as_micros()).unwrap_or(u64::MAX), Relaxed);
    }
}

/// The datagrams that the game has sent on one connection and that are not yet on the wire.
#[derive(Debug)]
pub(crate) struct Backlog {
    gauge: Arc<Gauge>,
    /// The cost of each, and since when it waits.
    waiting: VecDeque<(usize, Instant)>,
    bytes: usize,
    /// How many have been taken off `waiting`.
    sent: u64,
    /// How often its room is asked for. Each of many rooms behind one listener has a tick rate of its own.
    pub(crate) pace: Pace,
}

impl Backlog {
    /// QUIC's pacer lets this many datagrams go at once.
    const BURST: usize = 10;

    pub(crate) fn new(gauge: Arc<Gauge>) -> Backlog {
        Backlog { gauge, waiting: VecDeque::new(), bytes: 0, sent: 0, pace: Pace::default() }
    }

    pub(crate) fn peer(&self) -> &PeerInfo {
        &self.gauge.peer
    }

    pub(crate) fn datagram(&self) -> usize {
        self.gauge.datagram
    }

    /// Counts a datagram in, unless it is too large or the queue is full.
    pub(crate) fn admit(&mut self, length: usize, now: Instant) -> bool {
        self.settle();
        let cost = length + limits::ENTRY_COST;
        let fits = length <= self.gauge.datagram && self.bytes + cost <= limits::MAX_SEND_QUEUE;
        if fits {
            self.waiting.push_back((cost, now));
            self.bytes += cost;
        }
        fits
    }

    pub(crate) fn room(&mut self, now: Instant, horizon: Duration) -> usize {
        self.settle();
        let window = self.gauge.window.load(Relaxed);
        let round_trip = self.gauge.round_trip_micros.load(Relaxed).max(1);
        let expected =
            (window as u128 * horizon.as_micros() / u128::from(round_trip)).min(limits::MAX_TICK_BYTES as u128);
        let expected = expected as usize;
        match self.waiting.front() {
            None => expected.max(window.min(Self::BURST * self.gauge.datagram)),
            // The window and the round trip tell of the past. A queue that does not move tells of an outage now.
            Some(&(_, since)) if now.saturating_duration_since(since) > horizon => 0,
            Some(_) => expected.saturating_sub(self.bytes),
        }
    }

    fn settle(&mut self) {
        let sent = self.gauge.sent.load(Relaxed);
        while self.sent < sent
            && let Some((cost, _)) = self.waiting.pop_front()
        {
            self.sent += 1;
            self.bytes -= cost;
        }
    }
}

/// Learns the horizon from how often the game sends.
#[derive(Debug, Default)]
pub(crate) struct Pace {
    last: Option<Instant>,
    interval: Duration,
}

impl Pace {
    /// A game may send more often than it ticks, and a queue this short does no harm.
    const SHORTEST: Duration = Duration::from_millis(50);
    const LONGEST: Duration = Duration::from_secs(1);

    pub(crate) fn mark(&mut self, now: Instant) {
        if let Some(last) = self.last.replace(now) {
            self.interval = (self.interval * 3 + now.saturating_duration_since(last).min(Self::LONGEST)) / 4;
        }
    }

    pub(crate) fn horizon(&self) -> Duration {
        (self.interval * 2).clamp(Self::SHORTEST, Self::LONGEST)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HORIZON: Duration = Duration::from_millis(50);
    const ROUND_TRIP: Duration = Duration::from_millis(100);
    const COST: usize = 1000 + limits::ENTRY_COST;

    fn link(window: u64, round_trip: Duration) -> (Arc<Gauge>, Backlog, Instant) {
        let gauge = Arc::new(Gauge::new(1100, PeerInfo::default()));
        gauge.set(0, window, round_trip);
        (gauge.clone(), Backlog::new(gauge), Instant::now())
    }

    #[test]
    fn room_is_what_the_link_clears_in_the_horizon_less_what_waits() {
        let (gauge, mut backlog, now) = link(100_000, ROUND_TRIP);
        assert_eq!(backlog.room(now, HORIZON), 50_000);
        assert!((0..10).all(|_| backlog.admit(1000, now)));
        assert_eq!(backlog.room(now, HORIZON), 50_000 - 10 * COST);
        gauge.set(7, 100_000, ROUND_TRIP);
        assert_eq!(backlog.room(now, HORIZON), 50_000 - 3 * COST);
    }

    #[test]
    fn a_queue_that_does_not_move_leaves_no_room_however_fast_the_link_was() {
        let (gauge, mut backlog, now) = link(u64::MAX, Duration::ZERO);
        assert!(backlog.admit(1000, now));
        assert_eq!(backlog.room(now + 2 * HORIZON, HORIZON), 0);
        gauge.set(1, u64::MAX, Duration::ZERO);
        assert_eq!(backlog.room(now + 2 * HORIZON, HORIZON), limits::MAX_TICK_BYTES);
    }

    #[test]
    fn an_idle_link_takes_a_window_however_long_its_round_trip() {
        let (_, mut backlog, now) = link(2400, Duration::from_secs(2));
        assert_eq!(backlog.room(now, HORIZON), 2400);
    }

    #[test]
    fn the_queue_takes_nothing_past_its_limits() {
        let (_, mut backlog, now) = link(100_000, ROUND_TRIP);
        assert!(!backlog.admit(1101, now));
        assert_eq!((0..10_000).filter(|_| backlog.admit(1000, now)).count(), limits::MAX_SEND_QUEUE / COST);
    }

    #[test]
    fn the_horizon_follows_a_slow_tick_rate() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        assert_eq!(pace.horizon(), HORIZON);
        (0..100).for_each(|tick| pace.mark(start + Duration::from_millis(200) * tick));
        assert!(pace.horizon().abs_diff(Duration::from_millis(400)) < Duration::from_millis(1));
    }
}
