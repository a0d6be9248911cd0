use std::ops::RangeInclusive;
use std::time::Duration;

/// How late a [`Client`](crate::Client) shows the world, and how far it guesses.
#[derive(Clone, Debug)]
#[must_use]
pub struct InterpolationSettings {
    pub(super) delay: RangeInclusive<Duration>,
    pub(super) extrapolation: Duration,
}

impl Default for InterpolationSettings {
    fn default() -> InterpolationSettings {
        let (delay, extrapolation) = (Duration::ZERO..=Duration::from_millis(500), Duration::from_millis(100));
        InterpolationSettings { delay, extrapolation }
    }
}

impl InterpolationSettings {
    /// The bounds within which the delay adapts to the link. It is counted from the mean arrival of packets. Equal
    /// bounds fix it, and the upper one wins if they cross. The default is from zero to 500 ms.
    pub fn delay(self, delay: RangeInclusive<Duration>) -> InterpolationSettings {
        InterpolationSettings { delay, ..self }
    }

    /// For how long a moving entity goes on when its samples run out. Then it stands. The default is 100 ms.
    pub fn extrapolation(self, extrapolation: Duration) -> InterpolationSettings {
        InterpolationSettings { extrapolation, ..self }
    }
}
