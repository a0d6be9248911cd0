//! A bound on the congestion window that follows delay.
//!
//! Cubic slows down only when a packet is lost, and a router with a deep queue loses none until seconds of state are
//! waiting in it. So when a whole round's packets were late, the window is cut to what the link delivered in that round.

use std::time::{Duration, Instant};

/// The delay that counts as a queue. It is more than an acknowledgement's wait for the other end's next tick.
const QUEUE: Duration = Duration::from_millis(60);
const SHORTEST_ROUND: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Debug)]
pub(super) struct Ceiling {
    pub(super) bytes: u64,
    /// The round trip of the path with no queue.
    base: Duration,
    round: Option<Round>,
    /// What was sent before the last cut says nothing of the window since.
    cut_at: Option<Instant>,
}

#[derive(Clone, Copy, Debug)]
struct Round {
    start: Instant,
    delivered: u64,
    quickest: Duration,
}

impl Ceiling {
    pub(super) const NONE: Ceiling = Ceiling { bytes: u64::MAX, base: Duration::MAX, round: None, cut_at: None };

    /// A packet was acknowledged. `floor` is the least window.
    pub(super) fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, floor: u64) {
        let trip = now.saturating_duration_since(sent);
        self.base = self.base.min(trip);
        let Some(round) = &mut self.round else {
            let is_telling = self.cut_at.is_none_or(|cut| sent >= cut);
            self.round = is_telling.then_some(Round { start: now, delivered: 0, quickest: trip });
            return;
        };
        (round.delivered, round.quickest) = (round.delivered + bytes, round.quickest.min(trip));
        let (length, Round { delivered, quickest, .. }) = (now.saturating_duration_since(round.start), *round);
        if length < SHORTEST_ROUND.max(self.base) {
            return;
        }
        self.round = None;
        if quickest < self.base + QUEUE {
            self.bytes = self.bytes.saturating_add(self.bytes / 4);
        } else if self.bytes <= floor {
            // The delay is not of our making: the route has changed, or others keep the queue full.
            self.base = quickest;
        } else {
            let fitting = delivered as f64 * (self.base + QUEUE / 2).div_duration_f64(length);
            (self.bytes, self.cut_at) = ((fitting as u64).min(self.bytes - self.bytes / 8).max(floor), Some(now));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use super::*;

    const MS: Duration = Duration::from_millis(1);

    /// A game that has a packet of 1,000 bytes every 5 ms, on a link that never loses one.
    struct Link {
        ceiling: Ceiling,
        now: Instant,
        free_at: Instant,
        flight: VecDeque<(Instant, Instant)>,
    }

    impl Link {
        fn new() -> Link {
            let mut link =
                Link { ceiling: Ceiling::NONE, now: Instant::now(), free_at: Instant::now(), flight: VecDeque::new() };
            assert_eq!(link.run(5, MS, 50 * MS).0, 198, "a link with room is not held back");
            link
        }

        /// The packets a second that arrive, and their longest round trip.
        fn run(&mut self, seconds: u32, each: Duration, trip: Duration) -> (u32, Duration) {
            let (mut count, mut longest) = (0u32, Duration::ZERO);
            for _ in 0..200 * seconds {
                self.now += 5 * MS;
                while let Some((sent, _)) = self.flight.pop_front_if(|packet| packet.1 <= self.now) {
                    self.ceiling.on_ack(self.now, sent, 1000, 2000);
                    (count, longest) = (count + 1, longest.max(self.now - sent));
                }
                if (self.flight.len() as u64 + 1) * 1000 <= self.ceiling.bytes {
                    self.free_at = self.free_at.max(self.now) + each;
                    self.flight.push_back((self.now, self.free_at + trip));
                }
            }
            (count.div_ceil(seconds), longest)
        }
    }

    #[test]
    fn a_link_whose_capacity_falls_stays_busy_with_a_short_queue_and_is_used_again_when_it_rises() {
        let mut link = Link::new();
        link.run(3, 20 * MS, 50 * MS);
        let (rate, longest) = link.run(60, 20 * MS, 50 * MS);
        assert!(rate >= 45 && longest <= 250 * MS, "{rate} a second, within {longest:?}");
        link.run(3, MS, 50 * MS);
        assert_eq!(link.run(5, MS, 50 * MS).0, 200);
    }

    #[test]
    fn a_longer_route_is_not_taken_for_a_queue_for_long() {
        let mut link = Link::new();
        link.run(15, MS, 200 * MS);
        assert_eq!(link.run(5, MS, 200 * MS).0, 200);
    }
}
