use std::ops::RangeInclusive;
use std::time::Duration;

use rand_xoshiro::SplitMix64;
use rand_xoshiro::rand_core::{Rng, SeedableRng};

#[derive(Clone, Debug)]
pub(super) struct Dice(SplitMix64);

impl Dice {
    pub(super) fn new(seed: u64) -> Dice {
        Dice(SplitMix64::seed_from_u64(seed))
    }

    pub(super) fn bits(&mut self) -> u64 {
        self.0.next_u64()
    }

    /// Other dice, however many throws of which leave these as they are.
    pub(super) fn fork(&mut self) -> Dice {
        Dice::new(self.bits())
    }

    pub(super) fn count(&mut self, range: RangeInclusive<usize>) -> usize {
        range.start() + (self.bits() % (range.end() - range.start() + 1) as u64) as usize
    }

    pub(super) fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (self.bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub(super) fn millis(&mut self, range: RangeInclusive<usize>) -> Duration {
        Duration::from_millis(self.count(range) as u64)
    }

    pub(super) fn chance(&mut self, chance: f64) -> bool {
        self.between(0.0, 1.0) < chance
    }

    pub(super) fn maybe<T>(&mut self, chance: f64, make: impl FnOnce(&mut Dice) -> T) -> Option<T> {
        self.chance(chance).then(|| make(self))
    }

    pub(super) fn one_of<T: Clone, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.count(0..=N - 1)].clone()
    }

    pub(super) fn pick<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices: Vec<T> = choices.into_iter().collect();
        let index = self.count(0..=choices.len().checked_sub(1)?);
        Some(choices.swap_remove(index))
    }

    /// Each of `choices`, with that chance.
    pub(super) fn some<T>(&mut self, chance: f64, choices: impl IntoIterator<Item = T>) -> Vec<T> {
        choices.into_iter().filter(|_| self.chance(chance)).collect()
    }

    pub(super) fn many<T>(&mut self, count: RangeInclusive<usize>, mut make: impl FnMut(&mut Dice) -> T) -> Vec<T> {
        (0..self.count(count)).map(|_| make(self)).collect()
    }
}
