//! The long form of an acknowledgement, for when some packet is missing.

use std::ops::Range;

use super::Kind;
use super::header::{Header, read_past_tick, write_past_tick};
use crate::base::Tick;
use crate::bits::{BitReader, BitWriter, Longest, Malformed};

/// Which of one tick's packets arrived.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Received {
    pub(crate) tick: Tick,
    /// Sorted, and not touching.
    pub(crate) ranges: smallvec::SmallVec<[Range<u32>; 2]>,
    /// How many there were, once the last has arrived.
    pub(crate) count: Option<u32>,
}

impl Received {
    pub(crate) fn is_whole(&self) -> bool {
        matches!((&self.ranges[..], self.count), ([only], Some(count)) if *only == (0..count))
    }

    /// Returns whether it is new.
    pub(crate) fn insert(&mut self, index: u32) -> bool {
        let at = self.ranges.partition_point(|range| range.end < index);
        match self.ranges.get_mut(at) {
            Some(range) if range.contains(&index) => return false,
            Some(range) if range.end == index => range.end += 1,
            Some(range) if range.start == index + 1 => range.start = index,
            _ => self.ranges.insert(at, index..index + 1),
        }
        if self.ranges.get(at + 1).is_some_and(|next| next.start == self.ranges[at].end) {
            self.ranges[at].end = self.ranges.remove(at + 1).end;
        }
        true
    }
}

#[derive(Debug)]
pub(crate) struct Ack;

impl Ack {
    /// What does not fit is left out, and so counts as lost.
    const LONGEST_BITS: usize = 8 * 300;
    /// A writer finishes the range that takes it past that.
    const LONGEST: Longest = Longest(332, "an ack is longer than 332 bytes");

    /// `ticks` runs from newest to oldest.
    pub(crate) fn write<'a>(ticks: impl Iterator<Item = &'a Received>, w: &mut BitWriter) {
        let limit = w.len() + Ack::LONGEST_BITS;
        let mut newer = None;
        Kind::Ack.write(w);
        for received in ticks {
            match newer.replace(received.tick) {
                None => write_past_tick(received.tick, w),
                Some(_) if w.len() > limit => break,
                Some(newer) => {
                    w.bit(true);
                    w.uint(newer.0 - received.tick.0 - 1);
                }
            }
            w.bit(received.is_whole());
            if !received.is_whole() {
                let mut end = 0;
                for range in &received.ranges {
                    if w.len() > limit {
                        break;
                    }
                    w.bit(true);
                    w.uint((range.start - end).into());
                    w.uint((range.end - range.start - 1).into());
                    end = range.end;
                }
                w.bit(false);
            }
        }
        w.bit(false);
    }

    /// Reports each range of packets that arrived. A whole tick's range is wider than it needs to be.
    pub(crate) fn read(
        r: &mut BitReader,
        now: Tick,
        mut arrived: impl FnMut(Tick, Range<usize>),
    ) -> Result<(), Malformed> {
        let (start, mut tick) = (r.position(), read_past_tick(r, now)?);
        let has_more = |r: &mut BitReader| {
            let has_more = r.bit()?;
            Ack::LONGEST.check((r.position() - start).div_ceil(8)).map(|()| has_more)
        };
        loop {
            let mut report = |range| tick.into_iter().for_each(|tick| arrived(tick, Range::clone(&range)));
            if r.bit()? {
                report(0..Header::MAX_PACKETS);
            } else {
                let mut end = 0;
                while has_more(r)? {
                    let start = end + super::read_below(r, Header::MAX_PACKETS, "an ack of too many packets")?;
                    end = start + 1 + super::read_below(r, Header::MAX_PACKETS, "an ack of too many packets")?;
                    report(start..end);
                }
            }
            if !has_more(r)? {
                return Ok(());
            }
            let gap = r.uint()?;
            tick = tick.and_then(|tick| tick.0.checked_sub(gap)?.checked_sub(1)).map(Tick);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(w: &BitWriter) -> Result<(), Malformed> {
        let bytes = w.to_bytes();
        let r = &mut BitReader::new(&bytes);
        Kind::read(r)?;
        Ack::read(r, Tick(5000), |_, _| {})
    }

    #[test]
    fn c9_the_longest_ack_that_a_client_writes_is_read_and_a_longer_one_is_refused() {
        let gaps = |tick| Received {
            tick: Tick(tick),
            ranges: (0..20).map(|at| 3000 * at..3000 * at + 900).collect(),
            count: None,
        };
        let (ticks, mut w) = ((1..5000).rev().step_by(100).map(gaps).collect::<Vec<_>>(), BitWriter::new());
        Ack::write(ticks.iter(), &mut w);
        assert!(w.len() > Ack::LONGEST_BITS && read(&w).is_ok());
    }

    #[test]
    fn c9_an_ack_has_332_bytes_whether_of_many_ticks_or_of_many_ranges() {
        // Whole ticks in a row; and one tick's packets, one at a time. Each repeat is three bits.
        let shapes: [[fn(&mut BitWriter); 3]; 2] = [
            [
                |w| w.bit(true),
                |w| {
                    w.bit(true);
                    w.uint(0);
                    w.bit(true);
                },
                |w| w.bit(false),
            ],
            [
                |w| w.bit(false),
                |w| {
                    w.bit(true);
                    w.uint(0);
                    w.uint(0);
                },
                |w| w.bits(0, 2),
            ],
        ];
        for ([first, repeat, last], repeats) in shapes.into_iter().flat_map(|shape| (870..890).map(move |n| (shape, n)))
        {
            let mut w = BitWriter::new();
            Kind::Ack.write(&mut w);
            let start = w.len();
            write_past_tick(Tick(4999), &mut w);
            first(&mut w);
            (0..repeats).for_each(|_| repeat(&mut w));
            last(&mut w);
            let is_too_long = w.len() - start > 8 * 332;
            assert!(is_too_long != (repeats == 870) || (871..889).contains(&repeats), "{repeats} miss the limit");
            assert_eq!(read(&w).err(), is_too_long.then_some(Malformed("an ack is longer than 332 bytes")));
        }
    }
}
