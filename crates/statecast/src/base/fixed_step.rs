use std::time::Duration;

use super::{Error, ErrorKind, Time};
use crate::base::Within;

/// Fits a server's ticks into a loop that runs at another rate, such as a host's frames.
///
/// Ticks that a slow frame missed are made up, to a quarter of a second's worth. Those of a longer stall are skipped.
///
/// ```
/// use statecast::{FixedStep, Time};
///
/// let mut ticks = FixedStep::new(30.0)?;
/// let mut count = 0;
/// for frame in 0..=144 {
///     let now = Time::from_micros(frame * 1_000_000 / 144);
///     while ticks.take(now) {
///         count += 1; // Step the game, and call `server.tick(now)`.
///     }
/// }
/// assert_eq!(count, 31);
/// # Ok::<(), statecast::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct FixedStep {
    rate: f64,
    start: Option<Time>,
    /// Counted from the start, so that rounding does not add up.
    taken: u64,
}

impl FixedStep {
    const CATCH_UP: Duration = Duration::from_millis(250);

    /// That many ticks a second, from 0.1 to 1,000. The first is due at once.
    pub fn new(rate: f64) -> Result<FixedStep, Error> {
        if !(0.1..=1000.0).contains(&rate) {
            return Err(Error::new(
                ErrorKind::Invalid,
                format_args!("a tick rate must be from 0.1 to 1,000, not {rate}"),
            ));
        }
        Ok(FixedStep { rate, start: None, taken: 0 })
    }

    /// Whether a tick is due. It says so once for each.
    pub fn take(&mut self, now: Time) -> bool {
        self.start.get_or_insert(now);
        let due = self.ticks(now) as u64 + 1;
        let most = (FixedStep::CATCH_UP.as_secs_f64() * self.rate).ceil() as u64;
        self.taken = self.taken.max(due.saturating_sub(most));
        let is_due = self.taken < due;
        self.taken += u64::from(is_due);
        is_due
    }

    /// How far it is from the last tick to the next, from 0 to 1, for drawing between the two.
    pub fn fraction(&self, now: Time) -> f64 {
        (self.ticks(now) + 1.0 - self.taken as f64).within(0.0, 1.0)
    }

    fn ticks(&self, now: Time) -> f64 {
        self.start.map_or(0.0, |start| now.since(start).as_secs_f64() * self.rate)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_frame_is_made_up_and_a_stall_is_skipped() {
        let mut ticks = FixedStep::new(20.0).unwrap();
        let mut frame = |ms: u64| std::iter::from_fn(|| ticks.take(Time::from_micros(ms * 1000)).then_some(())).count();
        assert_eq!([7, 30, 60, 210, 9010, 9030, 9060].map(&mut frame), [1, 0, 1, 3, 5, 0, 1]);
        assert!((ticks.fraction(Time::from_micros(9_082_000)) - 0.5).abs() < 1e-6);
    }

    #[test]
    fn a_rate_out_of_range_is_an_error_that_shows_it() {
        for rate in [0.0, -1.0, f64::NAN, 1001.0] {
            assert!(FixedStep::new(rate).unwrap_err().to_string().ends_with(&format!("not {rate}")));
        }
    }
}
