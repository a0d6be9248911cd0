//! Codes for single integers, and arithmetic that wraps at a lane's width.

use crate::bits::{BitReader, BitWriter, Malformed};

/// The width of a lane, 1 to 32 bits.
#[derive(Debug, Clone, Copy)]
pub(super) struct Width {
    unused: u32,
}

impl Width {
    #[inline]
    pub(super) fn new(bits: u8) -> Self {
        debug_assert!((1..=32).contains(&bits));
        Self { unused: 32 - u32::from(bits) }
    }

    #[inline]
    pub(super) fn bits(self) -> u32 {
        32 - self.unused
    }

    #[inline]
    pub(super) fn wrap(self, value: u32) -> u32 {
        value & u32::MAX >> self.unused
    }

    /// The shorter way round from `from` to `to`.
    #[inline]
    pub(super) fn difference(self, to: u32, from: u32) -> i32 {
        (to.wrapping_sub(from) << self.unused) as i32 >> self.unused
    }

    /// The difference with its sign folded in: 0, -1, 1, -2 become 0, 1, 2, 3. It fits the width.
    #[inline]
    pub(super) fn residual(self, value: u32, expected: u32) -> u32 {
        let difference = self.difference(value, expected);
        (difference << 1 ^ difference >> 31) as u32
    }

    /// Undoes [`Self::residual`]. Whatever the arguments, the result fits the width.
    #[inline]
    pub(super) fn restore(self, residual: u32, expected: u32) -> u32 {
        self.wrap(expected.wrapping_add(residual >> 1 ^ (residual & 1).wrapping_neg()))
    }
}

#[inline]
pub(super) fn bit_length(value: u32) -> u32 {
    32 - value.leading_zeros()
}

/// The base-2 logarithm of a number from 1 up, in 128ths, read from its exponent and top bits. It is at most 0.09 too
/// low, the same on every machine, and unlike an integer logarithm it vectorises on every target.
#[inline]
pub(super) fn log2_128ths(value: f32) -> u32 {
    (value.to_bits() >> 16).wrapping_sub(127 << 7)
}

/// The truncated binary code of one of `choices` values, and its length. A single choice takes no bits.
#[inline]
pub(super) fn choice_code(value: u32, choices: u32) -> (u64, u32) {
    debug_assert!(value < choices);
    let bits = choices.ilog2();
    // Values from `short` up to `half` share their low bits with those from `half` up, so they need one bit more.
    let (half, short) = (1 << bits, (2 << bits) - choices);
    let code = if value < half { value } else { value + short };
    (u64::from(code), bits + u32::from(value >= short))
}

#[inline]
pub(super) fn write_choice(w: &mut BitWriter, value: u32, choices: u32) {
    let (code, length) = choice_code(value, choices);
    w.bits(code, length);
}

/// Always below `choices`.
#[inline]
pub(super) fn read_choice(r: &mut BitReader<'_>, choices: u32) -> Result<u32, Malformed> {
    let bits = choices.ilog2();
    let (half, short) = (1 << bits, (2 << bits) - choices);
    let low = r.bits(bits)? as u32;
    Ok(if low >= short && r.bit()? { low + half - short } else { low })
}

/// The code of a value of unknown size that fits `width`: its bit length, then the bits below its top one.
#[inline]
pub(super) fn sized_code(value: u32, width: Width) -> (u64, u32) {
    let length = bit_length(value);
    let (code, head) = choice_code(length, width.bits() + 1);
    let rest = length.saturating_sub(1);
    (code | u64::from(value & ((1 << rest) - 1)) << head, head + rest)
}

pub(super) fn read_sized(r: &mut BitReader<'_>, width: Width) -> Result<u32, Malformed> {
    match read_choice(r, width.bits() + 1)? {
        0 => Ok(0),
        length => Ok(1 << (length - 1) | r.bits(length - 1)? as u32),
    }
}

/// Writes which of `choices` this is in unary: that many zeros, and a one unless it is the last.
#[inline]
pub(super) fn write_unary(w: &mut BitWriter, value: u32, choices: u32) {
    w.bits(1 << value, (value + 1).min(choices - 1));
}

#[inline]
pub(super) fn read_unary(r: &mut BitReader<'_>, choices: u32) -> Result<u32, Malformed> {
    let value = r.peek().trailing_zeros().min(choices - 1);
    r.skip((value + 1).min(choices - 1))?;
    Ok(value)
}

/// Writes, in unary, which of several consecutive ranges holds `value`, then its place there. `tiers` gives their
/// sizes in bits; the last must be large enough.
#[inline]
pub(super) fn write_tiered(w: &mut BitWriter, mut value: u32, tiers: &[u32]) {
    let mut tier = 0;
    while value >> tiers[tier] != 0 {
        value -= 1 << tiers[tier];
        tier += 1;
    }
    write_unary(w, tier as u32, tiers.len() as u32);
    w.bits(value.into(), tiers[tier]);
}

pub(super) fn read_tiered(r: &mut BitReader<'_>, tiers: &[u32]) -> Result<u32, Malformed> {
    let tier = read_unary(r, tiers.len() as u32)? as usize;
    Ok(tiers[..tier].iter().map(|bits| 1 << bits).sum::<u32>() + r.bits(tiers[tier])? as u32)
}
