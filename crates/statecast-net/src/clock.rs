use std::thread;
use std::time::{Duration, Instant};

use statecast::Time;

use crate::Error;

/// Real time for a game loop: what time it is, and when the next tick is due.
///
/// Ticks fall on a fixed grid, so the time that the game spends in a tick does not slow the rate. Ticks that a stall
/// made it miss are skipped, not made up in a rush.
///
/// ```
/// let mut clock = statecast_net::Clock::new(100.0)?;
/// clock.wait();
/// assert!(clock.now().as_micros() >= 10_000);
/// # Ok::<(), statecast_net::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Clock {
    start: Instant,
    period: Duration,
    /// When the next tick is due, from `start`.
    next: Duration,
}

impl Clock {
    /// A clock that starts now and has `rate` ticks a second, from 0.001 to 100,000.
    pub fn new(rate: f64) -> Result<Clock, Error> {
        if !(0.001..=100_000.0).contains(&rate) {
            return Err(Error::Setting(format!("a clock's rate must be 0.001 to 100000 ticks a second, not {rate}")));
        }
        let period = Duration::from_secs_f64(rate.recip());
        Ok(Clock { start: Instant::now(), period, next: period })
    }

    /// The time since the clock was made, for `Server::tick` and `Client::tick`.
    pub fn now(&self) -> Time {
        self.start.elapsed().into()
    }

    /// Sleeps until the next tick is due, and takes it.
    pub fn wait(&mut self) {
        while !self.take_tick() {
            thread::sleep(self.until_tick());
        }
    }

    /// How long until the next tick is due; zero if it is. For a loop that does its own waiting.
    pub fn until_tick(&self) -> Duration {
        self.next.saturating_sub(self.start.elapsed())
    }

    /// Whether a tick is due. It says so once for each tick.
    pub fn take_tick(&mut self) -> bool {
        self.take_tick_at(self.start.elapsed())
    }

    fn take_tick_at(&mut self, now: Duration) -> bool {
        let Some(late) = now.checked_sub(self.next) else { return false };
        self.next = now + self.period - Duration::from_nanos_u128(late.as_nanos() % self.period.as_nanos());
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_stay_on_the_grid_and_missed_ones_are_skipped() {
        let mut clock = Clock::new(10.0).unwrap();
        let due = [99, 130, 199, 200, 750, 760, 800].map(|ms| clock.take_tick_at(Duration::from_millis(ms)));
        assert_eq!(due, [false, true, false, true, true, false, true]);
    }

    #[test]
    fn a_rate_out_of_range_is_an_error_that_shows_it() {
        for rate in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e-300] {
            assert!(Clock::new(rate).unwrap_err().to_string().ends_with(&format!("not {rate}")));
        }
    }
}
