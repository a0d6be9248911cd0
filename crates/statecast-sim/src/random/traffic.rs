//! The bytes themselves: C9's budget, and the fingerprints that C3 and C11 compare between runs.

use std::hash::{DefaultHasher, Hash, Hasher};

use statecast::{ClientId, Tick};

use crate::checker::{Verdict, require};
use crate::{Direction, Promise, Violation};

/// What headers and acknowledgements, which go out whatever the budget, may add to an overdraft.
const OVERHEAD: f64 = 100.0;

/// A leaky bucket: what a client has been sent beyond its budget, over whichever stretch of time that is most.
#[derive(Clone, Copy, Debug)]
pub(super) struct Meter {
    per_tick: f64,
    limit: f64,
    level: f64,
}

impl Meter {
    pub(super) fn new(per_second: u64, tick_rate: f64, send_every: u64, datagram: usize) -> Meter {
        let per_tick = per_second as f64 / tick_rate;
        Meter { per_tick, limit: 2.0 * send_every as f64 * per_tick + datagram as f64 + OVERHEAD, level: 0.0 }
    }

    pub(super) fn tick(&mut self, bytes: usize) -> Verdict {
        self.level = (self.level - self.per_tick).max(0.0) + bytes as f64;
        let Meter { per_tick, limit, level } = *self;
        require!(
            level <= limit,
            Bounded,
            "it is {level:.0} bytes ahead of {per_tick:.0} a tick; the most is {limit:.0}"
        );
        Ok(())
    }
}

pub(super) fn fingerprint(bytes: &(impl Hash + ?Sized)) -> u64 {
    let mut hasher = DefaultHasher::new();
    bytes.hash(&mut hasher);
    hasher.finish()
}

/// A fingerprint of what went each way on each connection on each tick.
#[derive(Clone, Debug, Default)]
pub(super) struct Tape(Vec<(Tick, ClientId, Direction, u64)>);

impl Tape {
    pub(super) fn add(&mut self, tick: Tick, client: ClientId, direction: Direction, datagrams: &[Vec<u8>]) {
        self.0.extend((!datagrams.is_empty()).then(|| (tick, client, direction, fingerprint(datagrams))));
    }

    /// Fails with `promise` where the two first differ, on one client's connection or on any.
    pub(super) fn compare(&self, other: &Tape, only: Option<ClientId>, promise: Promise, run: &str) -> Verdict {
        let [mut a, mut b] = [self, other].map(|tape| tape.0.iter().filter(move |it| only.is_none_or(|id| it.1 == id)));
        let mut pairs = std::iter::from_fn(|| Some([a.next(), b.next()]).filter(|pair| *pair != [None, None]));
        let differing = pairs.find(|[a, b]| a != b).and_then(|pair| pair.into_iter().flatten().min_by_key(|it| it.0));
        differing.map_or(Ok(()), |&(tick, client, direction, _)| {
            let text = format_args!("the bytes {direction:?} differ in {run}");
            Err(Violation::new(promise, text).client(client).at(tick))
        })
    }
}
