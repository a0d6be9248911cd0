//! One field of a block, against samples that the client holds.
//!
//! Each value is expected at its newer sample plus a share of the way that it would go at its last speed. The field
//! names that share, its *trust*: all for smooth motion, a part for noisy motion, none for values that jump. Then
//! each lane follows as residuals.
//!
//! A field of very few entities cannot repay a header per lane. It says only whether it is extrapolated, a plain
//! difference or absolute, and each residual is in an Exp-Golomb code whose order follows from that value's speed.

use super::integer::{Width, bit_length, read_choice, read_unary, write_choice, write_unary};
use super::residuals::{Guess, Plan, log2_128ths, read_lane};
use super::{Lane, MAX_ENTITIES, MAX_LANES};
use crate::bits::{BitReader, BitWriter, Malformed};

/// The one or two samples of a field that the client holds, a lane for each of the field's.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Past<'a> {
    pub(crate) newer: &'a [Lane],
    /// Not read if `gap` is 0.
    pub(crate) older: &'a [Lane],
    /// Ticks from `newer` to now, 1 to 63.
    pub(crate) age: u32,
    /// Ticks from `older` to `newer`, up to 62; 0 if there is no older sample.
    pub(crate) gap: u32,
}

/// The choices of trust, in quarters.
const TRUST: [u32; 4] = [4, 3, 2, 0];
/// The bits after the point in a factor from one gap's movement to the expected movement.
const FRACTION: u32 = 8;
/// The most entities that are written without lane headers.
const FEW: usize = 2;

impl Past<'_> {
    /// With no older sample, nothing has moved.
    #[inline]
    fn samples(&self, lane: usize, count: usize) -> (&[u32], &[u32]) {
        let older = if self.gap == 0 { self.newer } else { self.older };
        (&self.newer[lane][..count], &older[lane][..count])
    }

    #[inline]
    fn factor(&self, quarters: u32) -> i32 {
        ((self.age * quarters) << (FRACTION - 2)).checked_div(self.gap).unwrap_or(0) as i32
    }

    /// Whether trust makes any difference. If not, it is not sent.
    #[inline]
    fn moved(&self, lanes: usize, count: usize) -> bool {
        (0..lanes).any(|lane| {
            let (newer, older) = self.samples(lane, count);
            newer.iter().zip(older).any(|(newer, older)| newer != older)
        })
    }

    #[inline]
    fn guess<'a>(&'a self, lane: usize, width: Width, factor: i32, expected: &'a mut [u32]) -> Guess<'a> {
        let (newer, older) = self.samples(lane, expected.len());
        for ((expected, &newer), &older) in expected.iter_mut().zip(newer).zip(older) {
            *expected = newer.wrapping_add_signed(travel(width.difference(newer, older), factor));
        }
        Guess { width, expected, anchor: newer }
    }
}

/// How far a value is expected to go. An overflow gives both ends the same poor guess, which costs only bits.
#[inline]
fn travel(speed: i32, factor: i32) -> i32 {
    speed.wrapping_mul(factor).wrapping_add(1 << (FRACTION - 1)) >> FRACTION
}

/// Writes a field of `count` entities. `widths` has the bits of each lane, and every value must fit its lane.
pub(crate) fn write_changes(w: &mut BitWriter, widths: &[u8], count: usize, now: &[Lane], past: &Past<'_>) {
    debug_assert!((1..=MAX_LANES).contains(&widths.len()) && (1..=MAX_ENTITIES).contains(&count));
    if count <= FEW {
        return write_few(w, widths, count, now, past);
    }
    let mut factor = 0;
    if past.moved(widths.len(), count) {
        let trust = choose_trust(widths, count, now, past);
        write_choice(w, trust as u32, TRUST.len() as u32);
        factor = past.factor(TRUST[trust]);
    }
    let (mut plan, mut expected, mut previous) = (Plan::new(), [0; MAX_ENTITIES], None);
    for (lane, &width) in widths.iter().enumerate() {
        let guess = past.guess(lane, Width::new(width), factor, &mut expected[..count]);
        plan.choose(&now[lane][..count], guess, previous);
        plan.write(w, &now[lane][..count], guess, &mut previous);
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
    let mut factor = 0;
    if past.moved(widths.len(), count) {
        factor = past.factor(TRUST[read_choice(r, TRUST.len() as u32)? as usize]);
    }
    let (mut expected, mut previous) = ([0; MAX_ENTITIES], None);
    for (lane, &width) in widths.iter().enumerate() {
        let guess = past.guess(lane, Width::new(width), factor, &mut expected[..count]);
        read_lane(r, guess, &mut previous, &mut out[lane][..count])?;
    }
    Ok(())
}

/// The index of the trust whose residuals have the least sum of logarithms, which stands in for their length.
fn choose_trust(widths: &[u8], count: usize, now: &[Lane], past: &Past<'_>) -> usize {
    let factors = TRUST.map(|quarters| (past.age * quarters) as f32 / (4 * past.gap) as f32);
    let mut costs = [0; TRUST.len()];
    for (lane, &width) in widths.iter().enumerate() {
        let (width, (newer, older)) = (Width::new(width), past.samples(lane, count));
        for ((&now, &newer), &older) in now[lane].iter().zip(newer).zip(older) {
            let (went, speed) = (width.difference(now, newer) as f32, width.difference(newer, older) as f32);
            for (cost, factor) in costs.iter_mut().zip(factors) {
                *cost += log2_128ths((went - speed * factor).abs() + 2.0);
            }
        }
    }
    (0..TRUST.len()).min_by_key(|&trust| costs[trust]).unwrap_or(0)
}

/// How a field of few entities is written, in the order of its unary code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Form {
    Extrapolated,
    Difference,
    Absolute,
}

impl Form {
    /// The forms worth telling apart for this field.
    #[inline]
    fn choices(widths: &[u8], count: usize, past: &Past<'_>) -> &'static [Self] {
        if absolute_bits(widths, count) <= 4 {
            &[Self::Absolute]
        } else if past.moved(widths.len(), count) {
            &[Self::Extrapolated, Self::Difference, Self::Absolute]
        } else {
            &[Self::Difference, Self::Absolute]
        }
    }
}

#[inline]
fn absolute_bits(widths: &[u8], count: usize) -> u32 {
    widths.iter().map(|&width| u32::from(width)).sum::<u32>() * count as u32
}

/// The value expected by extrapolation, and the order for its residual. Errors grow with the way travelled but more
/// slowly, so the order is that of its square root.
#[inline]
fn extrapolate(newer: u32, older: u32, width: Width, factor: i32) -> (u32, u32) {
    let travel = travel(width.difference(newer, older), factor);
    (newer.wrapping_add_signed(travel), bit_length(travel.unsigned_abs()) / 2)
}

#[inline]
fn golomb_length(value: u32, order: u32) -> u32 {
    2 * (u64::from(value >> order) + 1).ilog2() + 1 + order
}

fn write_few(w: &mut BitWriter, widths: &[u8], count: usize, now: &[Lane], past: &Past<'_>) {
    let factor = past.factor(4);
    let mut costs = [0, 0, absolute_bits(widths, count)];
    let mut codes = [[(0, 0); 2]; FEW * MAX_LANES];
    for (lane, &width) in widths.iter().enumerate() {
        let (width, (newer, older)) = (Width::new(width), past.samples(lane, count));
        for index in 0..count {
            let (expected, order) = extrapolate(newer[index], older[index], width, factor);
            let pair = [expected, newer[index]].map(|from| (width.residual(now[lane][index], from), order));
            costs[0] += golomb_length(pair[0].0, order);
            costs[1] += golomb_length(pair[1].0, order);
            codes[lane * count + index] = pair;
        }
    }
    let choices = Form::choices(widths, count, past);
    let choice = (0..choices.len()).min_by_key(|&choice| costs[choices[choice] as usize]).unwrap_or(0);
    write_unary(w, choice as u32, choices.len() as u32);
    match choices[choice] {
        Form::Absolute => {
            for (lane, &width) in now.iter().zip(widths) {
                lane[..count].iter().for_each(|&value| w.bits(value.into(), width.into()));
            }
        }
        form => {
            for pair in &codes[..widths.len() * count] {
                let (residual, order) = pair[form as usize];
                w.golomb(residual.into(), order);
            }
        }
    }
}

fn read_few(
    r: &mut BitReader<'_>,
    widths: &[u8],
    count: usize,
    past: &Past<'_>,
    out: &mut [Lane],
) -> Result<(), Malformed> {
    let choices = Form::choices(widths, count, past);
    let form = choices[read_unary(r, choices.len() as u32)? as usize];
    let factor = past.factor(4);
    for (lane, &width) in widths.iter().enumerate() {
        let (width, (newer, older)) = (Width::new(width), past.samples(lane, count));
        for ((value, &newer), &older) in out[lane].iter_mut().zip(newer).zip(older) {
            let (expected, order) = extrapolate(newer, older, width, factor);
            *value = match form {
                Form::Extrapolated => width.restore(r.golomb(order)? as u32, expected),
                Form::Difference => width.restore(r.golomb(order)? as u32, newer),
                Form::Absolute => r.bits(width.bits())? as u32,
            };
        }
    }
    Ok(())
}
