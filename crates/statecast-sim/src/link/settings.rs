use std::time::Duration;

use statecast::Time;

use super::LinkTrace;

/// How a [`Link`](crate::Link) behaves. The default is perfect: instant, lossless and unlimited, with datagrams of up
/// to 1,100 bytes.
///
/// Delays are one way, and chances go from 0 to 1.
///
/// ```
/// # use std::time::Duration;
/// # use statecast_sim::LinkSettings;
/// let ms = Duration::from_millis;
/// let phone = LinkSettings::default().delay(ms(40)).jitter(ms(15)).loss(0.02).bandwidth(32_000, 8_000);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct LinkSettings {
    pub(super) delay: Duration,
    pub(super) jitter: Duration,
    pub(super) loss: f64,
    pub(super) burst_chance: f64,
    pub(super) longest_burst: u32,
    pub(super) duplication: f64,
    pub(super) reorder_chance: f64,
    pub(super) reorder_delay: Duration,
    pub(super) bandwidth: Option<Bandwidth>,
    pub(super) outage: Option<Window>,
    pub(super) stall: Option<Window>,
    pub(super) recorded: Option<LinkTrace>,
    pub(super) max_datagram: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bandwidth {
    pub(super) bytes_per_second: u64,
    pub(super) queue: usize,
}

/// A stretch of time, which may repeat.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Window {
    start: Time,
    lasting: Duration,
    every: Option<Duration>,
}

impl Window {
    /// It closes each period, so that a link starts out working.
    fn repeating(every: Duration, lasting: Duration) -> Window {
        Window { start: Time::from(every.saturating_sub(lasting)), lasting, every: Some(every) }
    }

    /// When the stretch that holds `now` ends, if one does.
    pub(super) fn end_after(self, now: Time) -> Option<Time> {
        let mut into = now.as_micros().checked_sub(self.start.as_micros())?;
        if let Some(every) = self.every {
            into %= Time::from(every).as_micros();
        }
        let left = Time::from(self.lasting).as_micros().saturating_sub(into);
        (left > 0).then(|| now + Duration::from_micros(left))
    }
}

/// A [`LinkSettings`] value that no link can have.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("link setting `{setting}` {problem}")]
pub struct LinkSettingsError {
    setting: &'static str,
    problem: String,
}

impl Default for LinkSettings {
    fn default() -> LinkSettings {
        LinkSettings {
            delay: Duration::ZERO,
            jitter: Duration::ZERO,
            loss: 0.0,
            burst_chance: 0.0,
            longest_burst: 1,
            duplication: 0.0,
            reorder_chance: 0.0,
            reorder_delay: Duration::ZERO,
            bandwidth: None,
            outage: None,
            stall: None,
            recorded: None,
            max_datagram: 1100,
        }
    }
}

impl LinkSettings {
    /// Every datagram takes this long.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Each datagram takes up to this much longer, at random. As on a real path, none overtakes another.
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter, ..self }
    }

    /// Each datagram is lost with this chance. 1 cuts the link.
    pub fn loss(self, chance: f64) -> Self {
        Self { loss: chance, ..self }
    }

    /// With this chance, a datagram starts a run of 1 to `longest` lost ones.
    pub fn bursts(self, chance: f64, longest: u32) -> Self {
        Self { burst_chance: chance, longest_burst: longest, ..self }
    }

    /// Each datagram arrives twice with this chance. With [`reordering`](Self::reordering), the copy may come late.
    pub fn duplication(self, chance: f64) -> Self {
        Self { duplication: chance, ..self }
    }

    /// With this chance, a datagram takes up to `longest` longer, and later ones overtake it.
    pub fn reordering(self, chance: f64, longest: Duration) -> Self {
        Self { reorder_chance: chance, reorder_delay: longest, ..self }
    }

    /// The link carries this many bytes a second. Up to `queue` bytes wait their turn; what does not fit is dropped.
    pub fn bandwidth(self, bytes_per_second: u64, queue: usize) -> Self {
        Self { bandwidth: Some(Bandwidth { bytes_per_second, queue }), ..self }
    }

    /// What is sent in this stretch of time is lost. It replaces any outage set before.
    pub fn outage(self, start: Time, lasting: Duration) -> Self {
        Self { outage: Some(Window { start, lasting, every: None }), ..self }
    }

    /// An [`outage`](Self::outage) at the end of every period, counted from time zero.
    pub fn outages(self, every: Duration, lasting: Duration) -> Self {
        Self { outage: Some(Window::repeating(every, lasting)), ..self }
    }

    /// What would arrive in this stretch of time arrives at its end, all at once. It replaces any stall set before.
    pub fn stall(self, start: Time, lasting: Duration) -> Self {
        Self { stall: Some(Window { start, lasting, every: None }), ..self }
    }

    /// A [`stall`](Self::stall) at the end of every period, counted from time zero.
    pub fn stalls(self, every: Duration, lasting: Duration) -> Self {
        Self { stall: Some(Window::repeating(every, lasting)), ..self }
    }

    /// Each datagram also takes half the round trip that was recorded for the moment at which it is sent.
    pub fn recorded(self, trace: LinkTrace) -> Self {
        Self { recorded: Some(trace), ..self }
    }

    /// The largest datagram that the link takes, in bytes.
    pub fn max_datagram(self, bytes: usize) -> Self {
        Self { max_datagram: bytes, ..self }
    }

    pub(super) fn validate(&self) -> Result<(), LinkSettingsError> {
        let refuse = |setting, problem| Err(LinkSettingsError { setting, problem });
        let chances = [
            ("loss", self.loss),
            ("bursts", self.burst_chance),
            ("duplication", self.duplication),
            ("reordering", self.reorder_chance),
        ];
        for (setting, chance) in chances {
            if !(0.0..=1.0).contains(&chance) {
                return refuse(setting, format!("has a chance of {chance}: give one from 0 to 1, such as 0.05 for 5%"));
            }
        }
        if self.longest_burst == 0 {
            return refuse("bursts", "has a longest run of 0: give at least 1".into());
        }
        if let Some(Bandwidth { bytes_per_second, queue }) = self.bandwidth {
            if bytes_per_second == 0 {
                return refuse("bandwidth", "is 0 bytes a second: to cut a link, use `loss(1.0)`".into());
            }
            if queue < self.max_datagram {
                let needed = self.max_datagram;
                return refuse("bandwidth", format!("has a queue of {queue} bytes: one datagram needs {needed}"));
            }
        }
        for (setting, window) in [("outages", self.outage), ("stalls", self.stall)] {
            if let Some(Window { lasting, every: Some(every), .. }) = window
                && Time::from(lasting) >= Time::from(every)
            {
                return refuse(setting, format!("lasts {lasting:?} of every {every:?}: make the period longer"));
            }
        }
        Ok(())
    }
}
