//! Streams of bits, least significant first, and the integer codes that need no parameters of their own.
//!
//! The Exp-Golomb code of order `k` writes a value `v` through `q = (v >> k) + 1`: one zero for each bit of `q` below
//! its top bit, a one, those lower bits of `q`, and the low `k` bits of `v`.

mod reader;
#[cfg(test)]
mod tests;
mod writer;

pub(crate) use reader::BitReader;
pub(crate) use writer::BitWriter;

/// Bytes that no writer could have produced, and what was wrong with them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Malformed(pub &'static str);

/// The low `count` bits of `value`; all of them from 64 up.
#[inline]
pub(crate) fn low_bits(value: u64, count: u32) -> u64 {
    if count < 64 { value & ((1 << count) - 1) } else { value }
}
