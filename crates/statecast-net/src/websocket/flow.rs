//! How much a WebSocket may have on the way.
//!
//! TCP takes whatever fits its buffers, and so do a proxy and the browser: together many seconds of state, which all
//! arrives late. None of them says how much it holds. But a ping waits in line with the data, and every client answers
//! it unasked. So pings mark places in the stream, their round trips show the queues all along the way, and a window
//! keeps those queues short. What does not fit stays in the link's own queue, where it counts against the room.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::limits;

const FIRST_WINDOW: u64 = 16 << 10;
const LEAST_WINDOW: u64 = 4 << 10;
/// The wait in queues that the window aims to stay under.
const TARGET: Duration = Duration::from_millis(50);
/// Steady traffic is marked this often.
const MARK_INTERVAL: Duration = Duration::from_millis(50);
/// After this long the shortest round trip may be that of a route which is gone.
const BASE_AGE: Duration = Duration::from_secs(10);

pub(super) struct Flow {
    /// Bytes since the start: those written, those before the last mark, and those known to have been read.
    written: u64,
    marked: u64,
    read: u64,
    marks: VecDeque<Mark>,
    last_mark: Option<Instant>,
    window: u64,
    /// The round trip with empty queues, and when it was seen.
    base: Option<(Duration, Instant)>,
    round_trip: Duration,
}

struct Mark {
    place: u64,
    in_flight: u64,
    time: Instant,
}

impl Flow {
    pub(super) fn new() -> Flow {
        Flow {
            written: 0,
            marked: 0,
            read: 0,
            marks: VecDeque::new(),
            last_mark: None,
            window: FIRST_WINDOW,
            base: None,
            round_trip: TARGET,
        }
    }

    /// The window, and the time in which it is cleared. However near the peer, a tick's room is then a few windows:
    /// that is what a stall finds waiting.
    pub(super) fn rate(&self) -> (u64, Duration) {
        (self.window, self.round_trip.max(TARGET / 2))
    }

    pub(super) fn may_write(&self, now: Instant) -> bool {
        // The window may be wide from an earlier burst, and would take long to fill when the reader stops.
        let is_stalled = self.marks.front().zip(self.base).is_some_and(|(oldest, (base, _))| {
            now.saturating_duration_since(oldest.time) > base + limits::WEBSOCKET_STALL
        });
        self.written - self.read < self.window && !is_stalled && !self.is_draining(now)
    }

    /// A window that has shrunk to its least means a slow path or a route that has grown longer. Only a ping with
    /// nothing before it tells which, so now and then the path is left to empty for one.
    fn is_draining(&self, now: Instant) -> bool {
        let is_probing = self.marks.front().is_some_and(|mark| mark.in_flight == 0);
        self.window == LEAST_WINDOW && !is_probing && self.base.is_some_and(|(_, seen)| now > seen + BASE_AGE)
    }

    pub(super) fn wrote(&mut self, bytes: usize) {
        self.written += bytes as u64;
    }

    /// What to put in a ping, if one is due. One is always on the way while writing is held up.
    pub(super) fn mark(&mut self, now: Instant) -> Option<u64> {
        let unmarked = self.written - self.marked;
        // A pong frees as much as lies between two marks, at once, so on a long path they are closer together.
        let share = TARGET.div_duration_f64(self.round_trip * 4).min(0.25);
        let is_due =
            |last| unmarked as f64 >= self.window as f64 * share || unmarked > 0 && now >= last + MARK_INTERVAL;
        let is_wanted = self.is_draining(now) && (unmarked > 0 || self.marks.is_empty());
        (is_wanted || self.last_mark.is_none_or(is_due)).then(|| {
            (self.marked, self.last_mark) = (self.written, Some(now));
            self.marks.push_back(Mark { place: self.written, in_flight: self.written - self.read, time: now });
            self.written
        })
    }

    /// Takes a pong, which also answers the pings before its own.
    pub(super) fn answered(&mut self, place: u64, now: Instant) {
        let Ok(index) = self.marks.binary_search_by_key(&place, |mark| mark.place) else { return };
        let Some(Mark { in_flight, time, .. }) = self.marks.drain(..=index).next_back() else { return };
        let freed = place - self.read;
        (self.read, self.round_trip) = (place, now.saturating_duration_since(time));

        let is_outdated = |seen| now > seen + BASE_AGE && in_flight == 0;
        let kept = self.base.filter(|&(base, seen)| base < self.round_trip && !is_outdated(seen));
        let (base, _) = *self.base.insert(kept.unwrap_or((self.round_trip, now)));

        // What would have waited for just the target, at the rate at which this went.
        let fitting = (in_flight as f64 * (base + TARGET).div_duration_f64(self.round_trip)) as u64;
        let window = if self.round_trip <= base + TARGET {
            // It grows in step with what is freed: a jump would leave as one burst, which is a queue of its own.
            let is_empty = self.round_trip <= base + TARGET / 2;
            let wanted = if is_empty { 2 * in_flight } else { fitting.min(2 * in_flight) };
            wanted.clamp(self.window, self.window + freed / 2)
        } else {
            fitting.clamp(self.window / 2, self.window)
        };
        self.window = window.clamp(LEAST_WINDOW, limits::MAX_TICK_BYTES as u64);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A sender that always has more, on a path with endless buffers. Time goes in milliseconds.
    struct Path {
        flow: Flow,
        now: Instant,
        free_at: Instant,
        pongs: VecDeque<(Instant, u64)>,
    }

    impl Path {
        fn new() -> Path {
            Path { flow: Flow::new(), now: Instant::now(), free_at: Instant::now(), pongs: VecDeque::new() }
        }

        /// The share of `rate` that was used, and the longest wait in the queue.
        fn run(&mut self, seconds: u64, rate: u32, round_trip: u64) -> (f64, Duration) {
            let (before, mut longest) = (self.flow.written, Duration::ZERO);
            for _ in 0..seconds * 1000 {
                self.now += Duration::from_millis(1);
                self.free_at = self.free_at.max(self.now);
                while let Some((_, place)) = self.pongs.pop_front_if(|(due, _)| *due <= self.now) {
                    self.flow.answered(place, self.now);
                }
                loop {
                    let due = self.free_at + Duration::from_millis(round_trip);
                    self.pongs.extend(self.flow.mark(self.now).map(|place| (due, place)));
                    if !self.flow.may_write(self.now) {
                        break;
                    }
                    self.flow.wrote(1000);
                    self.free_at += Duration::from_secs(1000) / rate;
                }
                longest = longest.max(self.free_at - self.now);
            }
            ((self.flow.written - before) as f64 / (seconds * u64::from(rate)) as f64, longest)
        }
    }

    #[test]
    fn a_path_is_kept_busy_and_its_queue_short_for_minutes() {
        for (rate, round_trip) in [(50_000, 20), (250_000, 100), (250_000, 600), (5_000_000, 2), (5_000_000, 150)] {
            let mut path = Path::new();
            path.run(10, rate, round_trip);
            let (used, wait) = path.run(120, rate, round_trip);
            assert!(used > 0.85 && wait < 4 * TARGET, "{rate} B/s, {round_trip} ms: used {used}, waited {wait:?}");
        }
    }

    #[test]
    fn it_settles_again_when_the_path_gets_slower_or_longer() {
        for (rate, round_trip) in [(50_000, 20), (1_000_000, 400)] {
            let mut path = Path::new();
            path.run(5, 1_000_000, 20);
            path.run(20, rate, round_trip);
            let (used, wait) = path.run(20, rate, round_trip);
            assert!(used > 0.85 && wait < 4 * TARGET, "{rate} B/s, {round_trip} ms: used {used}, waited {wait:?}");
        }
    }

    #[test]
    fn an_unanswered_ping_stops_the_writing_however_wide_the_window() {
        let (mut flow, now) = (Flow::new(), Instant::now());
        let first = flow.mark(now).unwrap();
        flow.answered(first, now);
        flow.wrote(10);
        let now = now + MARK_INTERVAL;
        let (place, later) = (flow.mark(now).unwrap(), now + limits::WEBSOCKET_STALL + Duration::from_millis(1));
        assert!(flow.may_write(now + limits::WEBSOCKET_STALL) && !flow.may_write(later));
        flow.answered(place + 1, later);
        assert!(!flow.may_write(later), "a pong that answers no ping counts for nothing");
        flow.answered(place, later);
        assert!(flow.may_write(later));
    }
}
