use std::ops::Range;

use super::low_bits;

/// A growing string of bits.
#[derive(Debug, Clone, Default)]
pub(crate) struct BitWriter {
    words: Vec<u64>,
    /// The bits after the last whole word. Everything above `fill` is zero.
    tail: u64,
    /// Always below 64.
    fill: u32,
}

impl BitWriter {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    /// The number of bits written.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.words.len() * 64 + self.fill as usize
    }

    /// Forgets the bits and keeps the allocation.
    #[inline]
    pub(crate) fn clear(&mut self) {
        self.words.clear();
        (self.tail, self.fill) = (0, 0);
    }

    /// Keeps the first `bits` bits, or all of them if there are fewer.
    pub(crate) fn truncate(&mut self, bits: usize) {
        if bits < self.len() {
            self.fill = (bits % 64) as u32;
            self.tail = low_bits(self.word(bits / 64), self.fill);
            self.words.truncate(bits / 64);
        }
    }

    #[inline]
    pub(crate) fn bit(&mut self, bit: bool) {
        self.put(u64::from(bit), 1);
    }

    /// Writes the low `count` bits of `value`, at most 64.
    #[inline]
    pub(crate) fn bits(&mut self, value: u64, count: u32) {
        debug_assert!(count <= 64);
        self.put(low_bits(value, count), count);
    }

    /// Writes `(value, count)` pairs, each with a count below 64 and no bit set above it. Faster than repeated calls
    /// to [`Self::bits`], because the unfinished word stays in registers.
    #[inline]
    pub(crate) fn codes(&mut self, codes: impl Iterator<Item = (u64, u32)>) {
        let (mut tail, mut fill) = (self.tail, self.fill);
        for (value, count) in codes {
            debug_assert!(count < 64 && value >> count == 0);
            tail |= value << fill;
            fill += count;
            if fill >= 64 {
                self.words.push(tail);
                fill -= 64;
                tail = value >> (count - fill);
            }
        }
        (self.tail, self.fill) = (tail, fill);
    }

    /// [`codes`](Self::codes) of at most 15 bits each. It takes four at a time, with no branch to mispredict.
    #[inline(always)]
    pub(crate) fn short_codes(&mut self, codes: &[u32; 64], lengths: &[u32; 64]) {
        let (mut pairs, mut sums) = ([0; 32], [0; 32]);
        for index in 0..32 {
            pairs[index] = codes[2 * index] | codes[2 * index + 1] << (lengths[2 * index] & 15);
            sums[index] = lengths[2 * index] + lengths[2 * index + 1];
        }
        let (mut words, mut whole, mut tail, mut fill) = ([0; 16], 0, self.tail, self.fill);
        for index in 0..16 {
            let code = u64::from(pairs[2 * index]) | u64::from(pairs[2 * index + 1]) << (sums[2 * index] & 31);
            let end = fill + sums[2 * index] + sums[2 * index + 1];
            words[whole & 15] = tail | code << fill;
            tail = std::hint::select_unpredictable(end >= 64, overflow(code, fill), tail | code << fill);
            (whole, fill) = (whole + (end / 64) as usize, end % 64);
        }
        self.words.extend_from_slice(&words[..whole]);
        (self.tail, self.fill) = (tail, fill);
    }

    /// Writes `value` in the Exp-Golomb code of order 0.
    #[inline]
    pub(crate) fn uint(&mut self, value: u64) {
        self.golomb(value, 0);
    }

    /// Writes `value` in the Exp-Golomb code of `order`, which is below 64.
    #[inline(always)]
    pub(crate) fn golomb(&mut self, value: u64, order: u32) {
        debug_assert!(order < 64);
        let quotient = (value >> order).saturating_add(1);
        let zeros = quotient.ilog2();
        let head = 2 * zeros + 1;
        if head + order >= 64 {
            return self.long_golomb(value, order);
        }
        let rest = quotient ^ 1 << zeros;
        self.put(low_bits(value, order) << head | (rest << 1 | 1) << zeros, head + order);
    }

    #[cold]
    fn long_golomb(&mut self, value: u64, order: u32) {
        // Only the largest value wraps, and the 64 bits below its lost top bit are indeed zero.
        let quotient = (value >> order).wrapping_add(1);
        let zeros = quotient.checked_ilog2().unwrap_or(64);
        self.put(0, zeros);
        self.put(1, 1);
        self.bits(quotient, zeros);
        self.bits(value, order);
    }

    /// Writes 0, -1, 1, -2 and so on as [`Self::uint`] writes 0, 1, 2, 3.
    #[inline]
    pub(crate) fn int(&mut self, value: i64) {
        self.uint(((value << 1) ^ (value >> 63)) as u64);
    }

    /// Writes the bytes where the stream stands, with no length and no padding.
    pub(crate) fn bytes(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        self.put_words(words.iter().map(|&word| u64::from_le_bytes(word)));
        self.codes(rest.iter().map(|&byte| (u64::from(byte), 8)));
    }

    /// Appends the bits of `other` in `range`, which must lie within it.
    #[inline(always)]
    pub(crate) fn append_range(&mut self, other: &Self, range: Range<usize>) {
        debug_assert!(range.start <= range.end && range.end <= other.len());
        let (first, last) = (range.start / 64, range.end / 64);
        let (skip, keep) = ((range.start % 64) as u32, (range.end % 64) as u32);
        let head = other.word(first) >> skip;
        if first == last {
            self.bits(head, keep - skip);
        } else {
            self.put(head, 64 - skip);
            // Each word comes from two of the source, with nothing carried along, so that this vectorises.
            let words = &other.words[first + 1..last];
            if let Some((front, back)) = words.first().zip(words.last()) {
                let fill = self.fill;
                self.words.push(self.tail | front << fill);
                let start = self.words.len();
                self.words.extend_from_slice(&words[1..]);
                for (high, low) in self.words[start..].iter_mut().zip(words) {
                    *high = overflow(*low, fill) | *high << fill;
                }
                self.tail = overflow(*back, fill);
            }
            self.bits(other.word(last), keep);
        }
    }

    /// Appends the bits to `out`, padded with zeros to a whole byte.
    pub(crate) fn write_to(&self, out: &mut Vec<u8>) {
        let start = out.len();
        out.resize(start + 8 * self.words.len(), 0);
        out[start..]
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(&self.words)
            .for_each(|(bytes, word)| *bytes = word.to_le_bytes());
        out.extend_from_slice(&self.tail.to_le_bytes()[..self.fill.div_ceil(8) as usize]);
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write_to(&mut bytes);
        bytes
    }

    #[inline]
    fn word(&self, index: usize) -> u64 {
        self.words.get(index).copied().unwrap_or(self.tail)
    }

    /// `value` has no bit set above `count`.
    #[inline]
    fn put(&mut self, value: u64, count: u32) {
        self.tail |= value << self.fill;
        if self.fill + count >= 64 {
            self.words.push(self.tail);
            self.tail = overflow(value, self.fill);
        }
        self.fill = (self.fill + count) % 64;
    }

    #[inline]
    fn put_words(&mut self, words: impl Iterator<Item = u64>) {
        let (mut tail, fill) = (self.tail, self.fill);
        self.words.extend(words.map(|word| std::mem::replace(&mut tail, overflow(word, fill)) | word << fill));
        self.tail = tail;
    }
}

/// The bits that `value << shift` loses. Two shifts, since one by 64 is not defined.
#[inline]
fn overflow(value: u64, shift: u32) -> u64 {
    value >> 1 >> (63 - shift)
}
