use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use rand_xoshiro::Xoshiro256PlusPlus;
use rand_xoshiro::rand_core::{Rng, SeedableRng};
use statecast::{Capacity, Time};

use super::{LinkSettings, LinkSettingsError};

/// One direction of a simulated network path. The same settings, seed and calls give the same deliveries.
///
/// [`send`](Self::send) datagrams, with times that never go back, and [`receive`](Self::receive) those that are due.
///
/// ```
/// # use std::time::Duration;
/// # use statecast::Time;
/// # use statecast_sim::{Link, LinkSettings};
/// let delay = Duration::from_millis(50);
/// let mut link = Link::new(LinkSettings::default().delay(delay), 7)?;
/// link.send(Time::ZERO, b"hello")?;
/// assert_eq!(link.receive(Time::ZERO), None);
/// assert_eq!(link.receive(Time::ZERO + delay), Some(b"hello".to_vec()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Link {
    settings: LinkSettings,
    random: Xoshiro256PlusPlus,
    /// By arrival time before any stall, then by the order of sending. Stalls apply on the way out, so that ending one
    /// early frees what it holds.
    in_flight: BTreeMap<(Time, u64), Vec<u8>>,
    launched: u64,
    /// When each datagram in the bandwidth queue has left it, and its size.
    queue: VecDeque<(Time, usize)>,
    /// No datagram sent from now on arrives before this.
    last_arrival: Time,
    burst_left: u32,
    stats: LinkStats,
}

/// What a [`Link`] has done with its datagrams.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkStats {
    /// Datagrams that it took, whatever became of them.
    pub sent: u64,
    /// Their bytes.
    pub bytes_sent: u64,
    /// Those lost at random, in a burst, in an outage or with their connection.
    pub lost: u64,
    /// Those dropped because the queue was full.
    pub overflowed: u64,
    /// Extra copies made.
    pub duplicated: u64,
    /// Datagrams received, copies included.
    pub delivered: u64,
}

/// A datagram was larger than its link carries, and was not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a datagram of {size} bytes was refused: the link carries at most {limit}")]
#[non_exhaustive]
pub struct Oversized {
    /// The datagram's bytes.
    pub size: usize,
    /// The most that the link carries.
    pub limit: usize,
}

impl Link {
    /// An empty link with its own stream of random numbers. Give each link another seed.
    pub fn new(settings: LinkSettings, seed: u64) -> Result<Link, LinkSettingsError> {
        settings.validate()?;
        Ok(Link {
            settings,
            random: Xoshiro256PlusPlus::seed_from_u64(seed),
            in_flight: BTreeMap::new(),
            launched: 0,
            queue: VecDeque::new(),
            last_arrival: Time::ZERO,
            burst_left: 0,
            stats: LinkStats::default(),
        })
    }

    /// Its current settings.
    pub fn settings(&self) -> &LinkSettings {
        &self.settings
    }

    /// Changes the link from now on. Datagrams on their way keep their delay; a burst of loss or a stall ends.
    pub fn set_settings(&mut self, settings: LinkSettings) -> Result<(), LinkSettingsError> {
        settings.validate()?;
        self.settings = settings;
        self.burst_left = 0;
        Ok(())
    }

    /// Its counts so far.
    pub fn stats(&self) -> LinkStats {
        self.stats
    }

    /// How many datagrams are on their way.
    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    /// The bytes that can be sent at `now` without overflowing the queue: `usize::MAX` with no bandwidth limit.
    fn room(&self, now: Time) -> usize {
        let Some(bandwidth) = self.settings.bandwidth else { return usize::MAX };
        let queued: usize = self.queue.iter().filter(|(left, _)| *left > now).map(|(_, size)| size).sum();
        bandwidth.queue.saturating_sub(queued)
    }

    /// What a transport on this link would tell the core at `now`.
    pub fn capacity(&self, now: Time) -> Capacity {
        Capacity::new(self.settings.max_datagram, self.room(now))
    }

    /// Puts a datagram on the link. As on a real network, the sender is not told of a loss.
    pub fn send(&mut self, now: Time, datagram: &[u8]) -> Result<(), Oversized> {
        if datagram.len() > self.settings.max_datagram {
            return Err(Oversized { size: datagram.len(), limit: self.settings.max_datagram });
        }
        self.stats.sent += 1;
        self.stats.bytes_sent += datagram.len() as u64;

        // Every datagram draws the same numbers, so that turning one fault on or off does not move the others.
        let [loss, burst, burst_length, jitter, copy, reorder, lateness, copy_reorder, copy_lateness] =
            std::array::from_fn(|_| (self.random.next_u64() >> 11) as f64 / (1u64 << 53) as f64);

        let Some(departure) = self.enqueue(now, datagram.len()) else {
            self.stats.overflowed += 1;
            return Ok(());
        };
        if self.burst_left == 0 && burst < self.settings.burst_chance {
            self.burst_left = 1 + (burst_length * f64::from(self.settings.longest_burst)) as u32;
        }
        let in_burst = self.burst_left > 0;
        self.burst_left = self.burst_left.saturating_sub(1);
        let in_outage = self.settings.outage.is_some_and(|outage| outage.end_after(now).is_some());
        if in_burst || in_outage || loss < self.settings.loss {
            self.stats.lost += 1;
            return Ok(());
        }

        let recorded = self.settings.recorded.as_ref().map_or(Duration::ZERO, |trace| trace.round_trip(departure) / 2);
        let arrival = departure + self.settings.delay + recorded + share(self.settings.jitter, jitter);
        self.last_arrival = self.last_arrival.max(arrival);
        self.launch(datagram, reorder, lateness);
        if copy < self.settings.duplication {
            self.stats.duplicated += 1;
            self.launch(datagram, copy_reorder, copy_lateness);
        }
        Ok(())
    }

    /// When the next datagram arrives. It can be in the past, if nobody has received it or a stall was ended early.
    pub fn next_arrival(&self) -> Option<Time> {
        let (&(arrival, _), _) = self.in_flight.first_key_value()?;
        Some(self.settings.stall.and_then(|stall| stall.end_after(arrival)).unwrap_or(arrival))
    }

    /// Takes the next datagram that has arrived at or before `now`.
    pub fn receive(&mut self, now: Time) -> Option<Vec<u8>> {
        if self.next_arrival()? > now {
            return None;
        }
        self.stats.delivered += 1;
        self.in_flight.pop_first().map(|(_, datagram)| datagram)
    }

    /// Loses all that is on its way.
    pub(crate) fn empty(&mut self) {
        self.stats.lost += self.in_flight.len() as u64;
        self.in_flight.clear();
        self.queue.clear();
        self.last_arrival = Time::ZERO;
    }

    /// When a datagram's last byte leaves the queue, or `None` if it does not fit in it.
    fn enqueue(&mut self, now: Time, size: usize) -> Option<Time> {
        let Some(bandwidth) = self.settings.bandwidth else { return Some(now) };
        while self.queue.pop_front_if(|(left, _)| *left <= now).is_some() {}
        if size > self.room(now) {
            return None;
        }
        let start = self.queue.back().map_or(now, |(left, _)| *left);
        let departure = start + Duration::from_micros((size as u64 * 1_000_000).div_ceil(bandwidth.bytes_per_second));
        self.queue.push_back((departure, size));
        Some(departure)
    }

    fn launch(&mut self, datagram: &[u8], reorder: f64, lateness: f64) {
        let mut arrival = self.last_arrival;
        if reorder < self.settings.reorder_chance {
            arrival += share(self.settings.reorder_delay, lateness);
        }
        self.in_flight.insert((arrival, self.launched), datagram.to_vec());
        self.launched += 1;
    }
}

/// Unlike `Duration::mul_f64`, this cannot overflow.
fn share(whole: Duration, part: f64) -> Duration {
    Duration::from_micros((whole.as_micros() as f64 * part) as u64)
}
