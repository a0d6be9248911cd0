use super::{Malformed, low_bits};

const ENDED: Malformed = Malformed("the data ends in the middle of a value");
const TOO_LARGE: Malformed = Malformed("an integer does not fit 64 bits");

/// Reads what a [`BitWriter`](super::BitWriter) wrote. No bytes can make it panic.
#[derive(Debug, Clone)]
pub(crate) struct BitReader<'a> {
    bytes: &'a [u8],
    /// Never past the end.
    position: usize,
}

impl<'a> BitReader<'a> {
    /// How many bits [`Self::peek`] is sure to give.
    pub(crate) const PEEK: u32 = 57;

    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        // Positions count bits, so on a 32-bit target only the first 512 MB can be addressed.
        Self { bytes: &bytes[..bytes.len().min(usize::MAX / 8)], position: 0 }
    }

    /// The number of bits read.
    #[inline]
    pub(crate) fn position(&self) -> usize {
        self.position
    }

    /// The number of bits left, padding included.
    #[inline]
    pub(crate) fn remaining(&self) -> usize {
        self.bytes.len() * 8 - self.position
    }

    /// At least the next [`Self::PEEK`] bits, without moving on. Those past the end read as zero.
    #[inline]
    pub(crate) fn peek(&self) -> u64 {
        let rest = &self.bytes[self.position / 8..];
        let word = match rest.first_chunk() {
            Some(&word) => u64::from_le_bytes(word),
            None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (self.position % 8)
    }

    #[inline]
    pub(crate) fn skip(&mut self, count: u32) -> Result<(), Malformed> {
        if count as usize > self.remaining() {
            return Err(ENDED);
        }
        self.position += count as usize;
        Ok(())
    }

    #[inline]
    pub(crate) fn bit(&mut self) -> Result<bool, Malformed> {
        Ok(self.bits(1)? == 1)
    }

    /// Reads `count` bits, at most 64.
    #[inline]
    pub(crate) fn bits(&mut self, count: u32) -> Result<u64, Malformed> {
        if count > Self::PEEK {
            return self.many_bits(count);
        }
        let value = low_bits(self.peek(), count);
        self.skip(count)?;
        Ok(value)
    }

    fn many_bits(&mut self, count: u32) -> Result<u64, Malformed> {
        if count > 64 {
            return Err(TOO_LARGE);
        }
        Ok(self.bits(32)? | self.bits(count - 32)? << 32)
    }

    #[inline]
    pub(crate) fn uint(&mut self) -> Result<u64, Malformed> {
        self.golomb(0)
    }

    #[inline]
    pub(crate) fn golomb(&mut self, order: u32) -> Result<u64, Malformed> {
        let ahead = self.peek();
        let zeros = ahead.trailing_zeros();
        let head = 2 * zeros + 1;
        if head.saturating_add(order) > Self::PEEK {
            return self.long_golomb(order);
        }
        self.skip(head + order)?;
        let quotient = (1 << zeros | low_bits(ahead >> (zeros + 1), zeros)) - 1;
        Ok(quotient << order | low_bits(ahead >> head, order))
    }

    #[cold]
    fn long_golomb(&mut self, order: u32) -> Result<u64, Malformed> {
        let mut zeros = self.peek().trailing_zeros().min(Self::PEEK);
        self.skip(zeros)?;
        while !self.bit()? {
            zeros += 1;
            if zeros > 64 {
                return Err(TOO_LARGE);
            }
        }
        let quotient = (1 << zeros | u128::from(self.bits(zeros)?)) - 1;
        let low = self.bits(order)?;
        if quotient >> (64 - order) != 0 {
            return Err(TOO_LARGE);
        }
        Ok((quotient << order) as u64 | low)
    }

    #[inline]
    pub(crate) fn int(&mut self) -> Result<i64, Malformed> {
        let folded = self.uint()?;
        Ok((folded >> 1) as i64 ^ -((folded & 1) as i64))
    }

    /// Reads `len` bytes. A length beyond the end of the data is refused before anything is allocated.
    pub(crate) fn bytes(&mut self, len: usize) -> Result<Vec<u8>, Malformed> {
        self.bytes_in(len, Vec::new())
    }

    /// The same, in the memory of `out`.
    pub(crate) fn bytes_in(&mut self, len: usize, mut out: Vec<u8>) -> Result<Vec<u8>, Malformed> {
        if len > self.remaining() / 8 {
            return Err(ENDED);
        }
        let (rest, shift) = (&self.bytes[self.position / 8..], self.position % 8);
        self.position += len * 8;
        out.clear();
        if shift == 0 {
            out.extend_from_slice(&rest[..len]);
        } else {
            out.extend(rest[..len].iter().zip(&rest[1..]).map(|(low, high)| low >> shift | high << (8 - shift)));
        }
        Ok(out)
    }
}
