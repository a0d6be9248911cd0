//! One field of a block, against samples that the client holds.
//!
//! Each value is expected at its newer sample plus some of the way that it would go at its last speed. Each lane names
//! its [`Trust`] in those speeds, unless they are all zero, and then gives its residuals.

use super::few::{FEW, read_few, write_few};
use super::integer::{Width, log2_128ths};
use super::past::{FRACTION, Past, round};
use super::residuals::{Guess, Plan, read_lane};
use super::{Lane, MAX_ENTITIES, MAX_LANES};
use crate::base::wide;
use crate::bits::{BitReader, BitWriter, Malformed};

/// The quarters of an expected speed that come from the value's own speed, and from its lane's mean pace taken in the
/// value's own direction.
#[derive(Debug, Clone, Copy)]
struct Trust {
    own: i32,
    pace: i32,
}

const TRUST: [Trust; 4] = [
    // Smooth motion.
    Trust { own: 4, pace: 0 },
    // Things that go about as fast as each other, where the mean evens out each one's rounding and jitter.
    Trust { own: 2, pace: 2 },
    // Noisy motion.
    Trust { own: 2, pace: 0 },
    // Values that jump: a plain difference.
    Trust { own: 0, pace: 0 },
];
const TRUST_BITS: u32 = TRUST.len().ilog2();

/// What both ends know of how one lane has been moving.
struct Motion<'a> {
    width: Width,
    newer: &'a [u32],
    speeds: &'a [i32],
    moving: bool,
    /// The distances of a quarter of one step of speed, and of a quarter of the mean pace.
    quarter: i32,
    quarter_pace: i32,
}

impl<'a> Motion<'a> {
    #[inline(always)]
    fn new(past: &'a Past<'_>, lane: usize, width: u8, speeds: &'a mut [i32]) -> Self {
        let (width, (newer, older)) = (Width::new(width), past.samples(lane, speeds.len()));
        let (mut total, mut movers) = (0u32, 0);
        for ((speed, &newer), &older) in speeds.iter_mut().zip(newer).zip(older) {
            *speed = width.difference(newer, older);
            total = total.wrapping_add(speed.unsigned_abs());
            movers += u32::from(*speed != 0);
        }
        let quarter = past.reach() / 4;
        let quarter_pace = (total.wrapping_mul(quarter as u32) / movers.max(1)) as i32;
        Self { width, newer, speeds, moving: movers > 0, quarter, quarter_pace }
    }

    /// The index of the trust whose residuals have the least sum of logarithms, which stands in for their length.
    #[inline(always)]
    fn choose_trust(&self, now: &[u32]) -> usize {
        let [quarter, pace] =
            [self.quarter, self.quarter_pace].map(|distance| distance as f32 / (1 << FRACTION) as f32);
        let mut costs = [0; TRUST.len()];
        for ((&now, &newer), &speed) in now.iter().zip(self.newer).zip(self.speeds) {
            let (went, own) = (self.width.difference(now, newer) as f32, speed as f32 * quarter);
            let pace = if speed == 0 { 0.0 } else { pace.copysign(own) };
            for (cost, trust) in costs.iter_mut().zip(TRUST) {
                let error = went - own * trust.own as f32;
                let error = if trust.pace == 0 { error } else { error - pace * trust.pace as f32 };
                *cost += log2_128ths(error.abs() + 2.0);
            }
        }
        let best = (0..).zip(costs).fold(u32::MAX, |best, (index, cost)| best.min(cost << TRUST_BITS | index));
        best as usize % TRUST.len()
    }

    #[inline(always)]
    fn guess(&self, trust: Trust, expected: &'a mut [u32]) -> Guess<'a> {
        let (own, pace) = (self.quarter * trust.own, self.quarter_pace.wrapping_mul(trust.pace));
        for ((expected, &newer), &speed) in expected.iter_mut().zip(self.newer).zip(self.speeds) {
            let pace = (pace & -i32::from(speed > 0)).wrapping_sub(pace & -i32::from(speed < 0));
            *expected = newer.wrapping_add_signed(round(speed.wrapping_mul(own).wrapping_add(pace)));
        }
        Guess { width: self.width, expected, anchor: self.newer }
    }
}

/// Writes a field of `count` entities. `widths` has the bits of each lane, and every value must fit its lane.
pub(crate) fn write_changes(w: &mut BitWriter, widths: &[u8], count: usize, now: &[Lane], past: &Past<'_>) {
    debug_assert!((1..=MAX_LANES).contains(&widths.len()) && (1..=MAX_ENTITIES).contains(&count));
    if count <= FEW { write_few(w, widths, count, now, past) } else { write_many(w, widths, count, now, past) }
}

wide! {
    fn write_many(w: &mut BitWriter, widths: &[u8], count: usize, now: &[Lane], past: &Past<'_>) {
        let (mut speeds, mut expected) = ([0; MAX_ENTITIES], [0; MAX_ENTITIES]);
        let (mut plan, mut previous) = (Plan::new(), None);
        for (lane, &width) in widths.iter().enumerate() {
            let (now, motion) = (&now[lane][..count], Motion::new(past, lane, width, &mut speeds[..count]));
            let mut trust = 0;
            if motion.moving {
                trust = motion.choose_trust(now);
                w.bits(trust as u64, TRUST_BITS);
            }
            let guess = motion.guess(TRUST[trust], &mut expected[..count]);
            plan.choose(now, guess, previous);
            plan.write(w, now, guess, &mut previous);
        }
    }
}

/// Fills the first `count` values of a lane of `out` for each of `widths`. They always fit their widths.
pub(crate) fn read_changes(
    r: &mut BitReader<'_>,
    widths: &[u8],
    count: usize,
    past: &Past<'_>,
    out: &mut [Lane],
) -> Result<(), Malformed> {
    if count <= FEW {
        return read_few(r, widths, count, past, out);
    }
    let (mut speeds, mut expected, mut previous) = ([0; MAX_ENTITIES], [0; MAX_ENTITIES], None);
    for (lane, &width) in widths.iter().enumerate() {
        let motion = Motion::new(past, lane, width, &mut speeds[..count]);
        let trust = if motion.moving { r.bits(TRUST_BITS)? as usize } else { 0 };
        read_lane(r, motion.guess(TRUST[trust], &mut expected[..count]), &mut previous, &mut out[lane][..count])?;
    }
    Ok(())
}
