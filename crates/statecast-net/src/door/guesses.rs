//! Slows the guessing of a password.
//!
//! Guesses are counted by address, so that one guesser does not lock the other players out.

use std::collections::HashMap;
use std::net::IpAddr;
use std::time::Instant;

use super::JoinRefusal;
use crate::limits;

#[derive(Debug, Default)]
pub(super) struct Guesses {
    /// When each source will have all its guesses back. `None` stands for all whose address is unknown or finds no
    /// place here.
    rested_at: HashMap<Option<IpAddr>, Instant>,
}

impl Guesses {
    /// A source without guesses learns nothing: not even the right password passes.
    pub(super) fn guess(
        &mut self,
        address: Option<IpAddr>,
        now: Instant,
        is_right: impl FnOnce() -> bool,
    ) -> Result<(), JoinRefusal> {
        if self.rested_at.len() >= limits::GUESSERS {
            self.rested_at.retain(|_, rested_at| *rested_at > now);
        }
        let has_place =
            |source: &IpAddr| self.rested_at.len() < limits::GUESSERS || self.rested_at.contains_key(&Some(*source));
        let source = address.map(source).filter(has_place);
        let rested_at = self.rested_at.get(&source).map_or(now, |&rested_at| rested_at.max(now));
        if rested_at - now > limits::GUESS_TIME * (limits::GUESSES - 1) {
            return Err(JoinRefusal::TooManyGuesses);
        }
        if is_right() {
            return Ok(());
        }
        self.rested_at.insert(source, rested_at + limits::GUESS_TIME);
        Err(JoinRefusal::WrongPassword)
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

    /// How many wrong guesses are answered before the source must wait.
    fn spend(guesses: &mut Guesses, address: &str, now: Instant) -> u32 {
        let mut guess = || guesses.guess(address.parse().ok(), now, || false);
        (0..100).take_while(|_| guess() == Err(JoinRefusal::WrongPassword)).count() as u32
    }

    #[test]
    fn a_guesser_gets_a_few_guesses_then_one_at_a_time_and_holds_up_nobody_else() {
        let (mut guesses, now) = (Guesses::default(), Instant::now());
        assert_eq!(spend(&mut guesses, "192.0.2.1", now), limits::GUESSES);
        assert_eq!(guesses.guess("192.0.2.1".parse().ok(), now, || true), Err(JoinRefusal::TooManyGuesses));
        assert_eq!(guesses.guess("192.0.2.2".parse().ok(), now, || true), Ok(()));
        assert_eq!(spend(&mut guesses, "192.0.2.1", now + limits::GUESS_TIME / 2), 0);
        assert_eq!(spend(&mut guesses, "192.0.2.1", now + limits::GUESS_TIME), 1);
        assert_eq!(spend(&mut guesses, "192.0.2.1", now + limits::GUESS_TIME * 1000), limits::GUESSES);
    }

    #[test]
    fn another_address_of_the_same_household_brings_no_new_guesses() {
        let (mut guesses, now) = (Guesses::default(), Instant::now());
        let addresses = ["2001:db8::1", "2001:db8:0:ff::2", "2001:db8:0:100::1", "192.0.2.1", "::ffff:192.0.2.1"];
        assert_eq!(addresses.map(|address| spend(&mut guesses, address, now) / limits::GUESSES), [1, 0, 1, 1, 0]);
    }

    #[test]
    fn c9_addresses_past_the_limit_share_one_count_until_places_are_free() {
        let (mut guesses, now) = (Guesses::default(), Instant::now());
        let addresses = (0..3 * limits::GUESSERS as u32).map(|number| Ipv4Addr::from_bits(number).to_string());
        let answered: u32 = addresses.map(|address| spend(&mut guesses, &address, now)).sum();
        assert_eq!(answered, (limits::GUESSERS as u32 + 1) * limits::GUESSES);
        assert_eq!(spend(&mut guesses, "192.0.2.1", now + limits::GUESS_TIME * limits::GUESSES), limits::GUESSES);
        assert_eq!(guesses.rested_at.len(), 1);
    }
}
