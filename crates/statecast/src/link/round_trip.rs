use std::time::Duration;

use crate::base::Time;

/// A smoothed round trip, with the gains of RFC 6298. A sample after a silence counts for more, since a client that makes
/// no calls has only its pings to go by.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RoundTrip {
    smoothed: Option<Duration>,
    variation: Duration,
    sampled: Time,
}

impl RoundTrip {
    pub(crate) fn sample(&mut self, sent: Time, now: Time) {
        let sample = now.since(sent).min(Duration::from_secs(60));
        let eighths = now.since(std::mem::replace(&mut self.sampled, now)).as_secs().saturating_add(1).min(6) as u32;
        (self.smoothed, self.variation) = match self.smoothed {
            None => (Some(sample), sample / 2),
            Some(old) => {
                (Some((old * (8 - eighths) + sample * eighths) / 8), (self.variation * 3 + old.abs_diff(sample)) / 4)
            }
        };
    }

    pub(crate) fn known(&self) -> Option<Duration> {
        self.smoothed
    }

    /// Zero until there is a sample.
    pub(crate) fn get(&self) -> Duration {
        self.smoothed.unwrap_or_default()
    }

    /// A little more than a round trip: how long to wait where there is other reason to suspect a loss.
    pub(crate) fn soon(&self) -> Duration {
        self.smoothed.map_or(self.patience(), |smoothed| smoothed + (smoothed / 4).max(Duration::from_millis(20)))
    }

    /// How long to wait for an acknowledgement before sending something again.
    pub(crate) fn patience(&self) -> Duration {
        let margin = (self.variation * 4).max(Duration::from_millis(20));
        self.smoothed.map_or(Duration::from_millis(300), |smoothed| smoothed + margin.max(smoothed / 4))
    }
}
