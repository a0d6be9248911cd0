//! How often each address may do something, so that one which does it too often holds up no other.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use crate::limits;

#[derive(Debug)]
pub(crate) struct Allowances {
    burst: u32,
    interval: Duration,
    /// When each source will have its whole burst back. `None` stands for all whose address is unknown or finds no
    /// place here.
    rested_at: HashMap<Option<IpAddr>, Instant>,
    /// A flood from many addresses keeps the table full, and must not have it searched each time.
    next_sweep: Option<Instant>,
}

impl Allowances {
    /// Each source has `burst` turns, and earns another in each `interval`.
    pub(crate) fn new(burst: u32, interval: Duration) -> Allowances {
        Allowances { burst, interval, rested_at: HashMap::new(), next_sweep: None }
    }

    /// For beginning handshakes, each of which takes a thread as long as dozens of packets do.
    pub(crate) fn of_handshakes() -> Allowances {
        Allowances::new(limits::MAX_HANDSHAKE_BURST, Duration::from_secs(1) / limits::MAX_HANDSHAKE_RATE)
    }

    /// Whether an address has a turn left. If so, `counts` says whether this uses it.
    pub(crate) fn take(&mut self, address: Option<IpAddr>, now: Instant, counts: impl FnOnce() -> bool) -> bool {
        if self.rested_at.len() >= limits::MAX_SOURCES && self.next_sweep.is_none_or(|due| due <= now) {
            self.next_sweep = Some(now + self.interval);
            self.rested_at.retain(|_, rested_at| *rested_at > now);
        }
        let has_place =
            |source: &IpAddr| self.rested_at.len() < limits::MAX_SOURCES || self.rested_at.contains_key(&Some(*source));
        let source = address.map(source).filter(has_place);
        let rested_at = self.rested_at.get(&source).map_or(now, |&rested_at| rested_at.max(now));
        let has_turn = rested_at - now <= self.interval * (self.burst - 1);
        if has_turn && counts() {
            self.rested_at.insert(source, rested_at + self.interval);
        }
        has_turn
    }
}

/// A household has one IPv4 address, but often a whole /56 of IPv6.
fn source(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => IpAddr::V6((address.to_bits() >> 72 << 72).into()),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    const BURST: u32 = limits::MAX_GUESSES;
    const INTERVAL: Duration = limits::GUESS_TIME;

    /// How many turns the source gets before it must wait.
    fn spend(allowances: &mut Allowances, address: &str, now: Instant) -> u32 {
        (0..100).take_while(|_| allowances.take(address.parse().ok(), now, || true)).count() as u32
    }

    #[test]
    fn c9_a_source_gets_its_burst_then_one_at_a_time_and_holds_up_nobody_else() {
        let (mut allowances, now) = (Allowances::new(BURST, INTERVAL), Instant::now());
        assert_eq!(spend(&mut allowances, "192.0.2.1", now), BURST);
        assert!(!allowances.take("192.0.2.1".parse().ok(), now, || unreachable!()));
        assert!((0..100).all(|_| allowances.take("192.0.2.2".parse().ok(), now, || false)));
        assert_eq!(spend(&mut allowances, "192.0.2.1", now + INTERVAL - Duration::from_millis(1)), 0);
        assert_eq!(spend(&mut allowances, "192.0.2.1", now + INTERVAL), 1);
        assert_eq!(spend(&mut allowances, "192.0.2.1", now + INTERVAL * 1000), BURST);
    }

    #[test]
    fn another_address_of_the_same_household_brings_no_new_turns() {
        let (mut allowances, now) = (Allowances::new(BURST, INTERVAL), Instant::now());
        let addresses = ["2001:db8::1", "2001:db8:0:ff::2", "2001:db8:0:100::1", "192.0.2.1", "::ffff:192.0.2.1"];
        assert_eq!(addresses.map(|address| spend(&mut allowances, address, now) / BURST), [1, 0, 1, 1, 0]);
    }

    #[test]
    fn c9_addresses_past_the_limit_share_one_count_until_places_are_free() {
        let (mut allowances, now) = (Allowances::new(BURST, INTERVAL), Instant::now());
        let addresses = (0..3 * limits::MAX_SOURCES as u32).map(|number| Ipv4Addr::from_bits(number).to_string());
        let answered: u32 = addresses.map(|address| spend(&mut allowances, &address, now)).sum();
        assert_eq!(answered, (limits::MAX_SOURCES as u32 + 1) * BURST);
        assert_eq!(spend(&mut allowances, "192.0.2.1", now + INTERVAL * BURST), BURST);
        assert_eq!(allowances.rested_at.len(), 1);
    }
}
