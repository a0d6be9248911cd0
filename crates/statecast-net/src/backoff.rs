use std::time::{Duration, Instant};

use crate::identity::random;
use crate::limits;

const FIRST_WAIT: Duration = Duration::from_millis(250);

/// When to dial again: at once, and then after waits that double.
#[derive(Debug, Default)]
pub(crate) struct Backoff {
    wait: Duration,
    due: Option<Instant>,
}

impl Backoff {
    /// Whether to dial now. Ask only while there is no connection: a wait starts at the first question after a dial.
    pub(crate) fn is_due(&mut self, now: Instant) -> bool {
        let wait = self.wait;
        // From half of the wait to all of it, so that clients who were cut off together do not return together.
        let jittered = || wait / 2 + wait / 2 * u32::from(random().map_or(0, u8::from_le_bytes)) / 255;
        if now < *self.due.get_or_insert_with(|| now + jittered()) {
            return false;
        }
        *self = Backoff { wait: (wait * 2).clamp(FIRST_WAIT, limits::REDIAL_WAIT), due: None };
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_dial_is_at_once_and_the_waits_double_up_to_the_limit() {
        let (mut backoff, mut now) = (Backoff::default(), Instant::now());
        for longest in [0, 250, 500, 1000, 2000, 2000] {
            let waited = (0..).find(|&ms| backoff.is_due(now + Duration::from_millis(ms))).unwrap();
            assert!((longest / 2..=longest).contains(&waited), "{waited} ms of {longest}");
            now += Duration::from_secs(5);
        }
    }
}
