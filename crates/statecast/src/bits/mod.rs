//! Streams of bits, least significant first, and the integer codes that need no parameters of their own.
//!
//! The Exp-Golomb code of order `k` writes a value `v` through `q = (v >> k) + 1`: one zero for each bit of `q` below
//! its top bit, a one, those lower bits of `q`, and the low `k` bits of `v`.

mod reader;
#[cfg(test)]
mod tests;
mod writer;

use crate::base::limits;
pub(crate) use reader::BitReader;
pub(crate) use writer::BitWriter;

/// Bytes that no writer could have produced, and what was wrong with them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Malformed(pub &'static str);

/// The most bytes that a peer may send of something, and the complaint that names that limit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Longest(pub usize, pub &'static str);

impl Longest {
    pub(crate) const VALUE: Longest = Longest(limits::MAX_VALUE, "a value passes `MAX_VALUE`");
    pub(crate) const NAME: Longest = Longest(limits::MAX_NAME, "a name passes `MAX_NAME`");
    pub(crate) const REASON: Longest = Longest(limits::MAX_REASON, "a reason passes `MAX_REASON`");
    pub(crate) const SCHEMA: Longest = Longest(limits::MAX_SCHEMA, "the schema passes `MAX_SCHEMA`");
    pub(crate) const INPUT: Longest = Longest(limits::MAX_INPUT, "an input passes `MAX_INPUT`");
    pub(crate) const REQUEST: Longest = Longest(limits::MAX_REQUEST, "a request passes `MAX_REQUEST`");
    pub(crate) const UNRELIABLE_CALL: Longest =
        Longest(limits::MAX_UNRELIABLE_CALL, "a call passes `MAX_UNRELIABLE_CALL`");

    /// For a message that has up to this many bytes around it.
    pub(crate) const fn and(self, more: usize) -> Longest {
        Longest(self.0 + more, self.1)
    }

    pub(crate) fn check(self, len: usize) -> Result<(), Malformed> {
        if len <= self.0 { Ok(()) } else { Err(Malformed(self.1)) }
    }
}

/// The low `count` bits of `value`; all of them from 64 up.
#[inline]
pub(crate) fn low_bits(value: u64, count: u32) -> u64 {
    if count < 64 { value & ((1 << count) - 1) } else { value }
}
