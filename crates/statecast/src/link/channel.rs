//! Reliable, ordered messages, cut into numbered segments that are sent again until they are acknowledged.
//!
//! Segments are acknowledged by number, not by packet, so a late packet still delivers them.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use super::RoundTrip;
use crate::base::{SortedMap, Time};
use crate::bits::{BitReader, BitWriter, Longest, Malformed};
use crate::wire::{read_below, restore};

const SEGMENT: usize = 256;
/// How far past the oldest unacknowledged segment a sender may go, which bounds what a receiver keeps.
const WINDOW: usize = 1024;
pub(super) const NUMBER_BITS: u32 = 24;
/// Numbers start just short of wrapping on the wire, so that every connection exercises the wrap.
pub(super) const FIRST_NUMBER: u64 = (1 << NUMBER_BITS) - 8;
const MAX_RANGES: usize = 48;
/// A backlog of this many segments is too short to fill a queue.
const SHORT: usize = 4;

/// How soon an eager segment is repeated: late enough for another packet, and for a quick link to have acknowledged it.
const EAGER: Duration = Duration::from_millis(10);

#[derive(Debug)]
struct Segment {
    /// None once it is withdrawn.
    bytes: Option<(Arc<[u8]>, Range<usize>)>,
    is_last: bool,
    acked: bool,
    first_sent: Time,
    sent: Time,
    tries: u32,
    /// It is sent twice without waiting, since a loss would hold up a stream of others for a round trip.
    is_eager: bool,
}

#[derive(Debug, Default)]
pub(super) struct Sender {
    /// Counted from zero, whereas the wire counts from `FIRST_NUMBER`.
    first: u64,
    segments: VecDeque<Segment>,
    /// When a segment was last acknowledged. Acks arrive without a time, so the next send fills it in.
    progress: Option<Time>,
    /// What was last sent before this is lost: a later segment has been acknowledged, or the timer has run out on it.
    lost_before: Time,
    /// How many acknowledgements in a row were only of segments that had been repeated.
    ambiguous: u32,
}

impl Sender {
    /// Roughly the bytes that are not yet acknowledged.
    pub(super) fn backlog(&self) -> usize {
        self.segments.len() * SEGMENT
    }

    /// How many segments have been acknowledged, with none missing.
    pub(super) fn acked(&self) -> u64 {
        self.first
    }

    /// Whether the last acknowledgement was of a repeated segment, and so may hide a longer round trip.
    pub(super) fn is_in_doubt(&self) -> bool {
        self.ambiguous > 0
    }

    /// Returns the numbers of its segments. A message is never empty.
    pub(super) fn push(&mut self, message: Vec<u8>, is_eager: bool) -> Range<u64> {
        let (start, message) = (self.first + self.segments.len() as u64, Arc::<[u8]>::from(message));
        self.segments.extend((0..message.len()).step_by(SEGMENT).map(|from| {
            let to = message.len().min(from + SEGMENT);
            let bytes = Some((message.clone(), from..to));
            Segment {
                bytes,
                is_last: to == message.len(),
                acked: false,
                first_sent: Time::ZERO,
                sent: Time::ZERO,
                tries: 0,
                is_eager,
            }
        }));
        start..self.first + self.segments.len() as u64
    }

    /// Makes all that is unacknowledged due at once. When it was last sent says nothing of a new connection.
    pub(super) fn restart(&mut self) {
        self.segments.iter_mut().filter(|segment| !segment.acked).for_each(|segment| segment.tries = 0);
    }

    /// From now on these go as empty placeholders. The receiver drops a message if it gets one in place of any part.
    pub(super) fn withdraw(&mut self, numbers: Range<u64>) {
        let [from, to] = [numbers.start, numbers.end].map(|number| number.saturating_sub(self.first) as usize);
        self.segments.range_mut(from..to).for_each(|segment| segment.bytes = None);
    }

    /// Offers the next segment that is due, from `cursor` on, to `put`. Returns whether there was one and it was taken.
    pub(super) fn send_next(
        &mut self,
        cursor: &mut usize,
        (now, round_trip): (Time, &RoundTrip),
        put: impl FnOnce(&dyn Fn(&mut BitWriter)) -> bool,
    ) -> bool {
        // While acknowledgements keep coming, a long transfer may just be queued, so its timer starts from the last one.
        // A segment that a later one has overtaken is lost, and a few segments cost little to repeat early.
        let (progress, lost_before) = (*self.progress.get_or_insert(now), self.lost_before);
        let is_short = self.segments.len() <= SHORT;
        let is_due = |segment: &Segment| {
            let backoff = 1 << segment.tries.saturating_sub(4).min(4);
            let wait = |base: Duration| (base * backoff).min(base.max(Duration::from_secs(1)));
            let is_likely_lost = is_short || segment.sent < lost_before;
            !segment.acked
                && (segment.tries == 0
                    || segment.is_eager && segment.tries == 1 && now.since(segment.sent) >= EAGER
                    || is_likely_lost && now.since(segment.sent) >= wait(round_trip.soon())
                    || now.since(segment.sent.max(progress)) >= wait(round_trip.patience()))
        };
        let end = self.segments.len().min(WINDOW);
        *cursor = (*cursor..end).find(|index| is_due(&self.segments[*index])).unwrap_or(end);
        let Some(segment) = self.segments.get_mut(*cursor).filter(|_| *cursor < end) else { return false };
        let taken = put(&|w| {
            let bytes = segment.bytes.as_ref().map_or(&[][..], |(message, range)| &message[range.clone()]);
            w.bits(FIRST_NUMBER + self.first + *cursor as u64, NUMBER_BITS);
            w.bit(segment.is_last);
            w.bits(bytes.len() as u64, 9);
            w.bytes(bytes);
        });
        if taken {
            // A small budget repeats only a few at once, and their acknowledgements must not restart the others' timer.
            if segment.tries > 0 && now.since(progress) >= round_trip.patience() {
                let overdue = now.as_micros().saturating_sub(round_trip.patience().as_micros() as u64);
                self.lost_before = lost_before.max(Time::from_micros(overdue));
            }
            segment.first_sent = if segment.tries == 0 { now } else { segment.first_sent };
            (segment.sent, segment.tries) = (now, segment.tries.saturating_add(1));
            *cursor += 1;
        }
        taken
    }

    /// Returns when a segment that this acknowledges was sent, if that measures the round trip.
    pub(super) fn read_ack(&mut self, r: &mut BitReader) -> Result<Option<Time>, Malformed> {
        let base = FIRST_NUMBER + self.first;
        let next = restore(r.bits(NUMBER_BITS)?, NUMBER_BITS, base + WINDOW as u64).unwrap_or(0);
        let (mut sample, mut first_sent) = (None, None);
        let mut ack = |numbers: Range<u64>| {
            let [from, to] = [numbers.start, numbers.end].map(|at| at.saturating_sub(base).min(WINDOW as u64) as usize);
            for segment in self.segments.iter_mut().take(to).skip(from).filter(|segment| segment.tries > 0) {
                if !std::mem::replace(&mut segment.acked, true) {
                    (self.progress, first_sent) = (None, first_sent.max(Some(segment.first_sent)));
                    // An eager segment's second copy is close behind the first, so it hardly spoils the measure.
                    let is_measure = segment.tries <= 1 + u32::from(segment.is_eager);
                    sample = sample.max(is_measure.then_some(segment.first_sent));
                }
            }
        };
        ack(0..next);
        let mut end = next;
        for _ in 0..read_below(r, MAX_RANGES + 1, "an ack has too many ranges")? {
            let start = end + 1 + read_below(r, WINDOW, "an ack is out of range")? as u64;
            end = start + 1 + read_below(r, WINDOW, "an ack is out of range")? as u64;
            ack(start..end);
        }
        while self.segments.pop_front_if(|segment| segment.acked).is_some() {
            self.first += 1;
        }
        self.lost_before = self.lost_before.max(first_sent.unwrap_or_default());
        // If the round trip has grown, everything is repeated too soon, and only the first sending can show it.
        self.ambiguous = if sample.is_some() { 0 } else { self.ambiguous.saturating_add(first_sent.is_some().into()) };
        Ok(sample.or(first_sent.filter(|_| self.ambiguous >= 3)))
    }
}

#[derive(Debug, Default)]
pub(super) struct Receiver {
    next: u64,
    /// Segments that came early, and whether each ends a message.
    early: SortedMap<u64, (Vec<u8>, bool)>,
    partial: Vec<u8>,
    /// A short message that has been read, whose memory serves the next segment. Pings then allocate nothing.
    spare: Vec<u8>,
    withdrawn: bool,
}

impl Receiver {
    pub(super) fn read_segment(&mut self, r: &mut BitReader) -> Result<(), Malformed> {
        let number = restore(r.bits(NUMBER_BITS)?, NUMBER_BITS, FIRST_NUMBER + self.next + WINDOW as u64 - 1);
        let (is_last, len) = (r.bit()?, r.bits(9)? as usize);
        if len > SEGMENT {
            return Err(Malformed("a segment is too long"));
        }
        let bytes = r.bytes_in(len, std::mem::take(&mut self.spare))?;
        if let Some(number) = number.and_then(|number| number.checked_sub(FIRST_NUMBER)).filter(|at| *at >= self.next) {
            self.early.entry(number).or_insert((bytes, is_last));
        }
        Ok(())
    }

    /// The next whole message, which is `None` inside if it was withdrawn.
    pub(super) fn pop(&mut self, longest: Longest) -> Result<Option<Option<Vec<u8>>>, Malformed> {
        while let Some((bytes, is_last)) = self.early.remove(&self.next) {
            self.next += 1;
            self.withdrawn |= bytes.is_empty();
            longest.check(self.partial.len() + bytes.len())?;
            if self.partial.is_empty() {
                self.partial = bytes;
            } else {
                self.partial.extend_from_slice(&bytes);
            }
            if is_last {
                let message = std::mem::take(&mut self.partial);
                return Ok(Some((!std::mem::take(&mut self.withdrawn)).then_some(message)));
            }
        }
        Ok(None)
    }

    pub(super) fn recycle(&mut self, message: Vec<u8>) {
        if message.capacity() <= SEGMENT {
            self.spare = message;
        }
    }

    /// Every whole message must have been popped, so that `next` itself is missing.
    pub(super) fn write_ack(&self, w: &mut BitWriter) {
        let mut ranges: Vec<Range<u64>> = Vec::new();
        for &number in self.early.keys() {
            match ranges.last_mut() {
                Some(range) if range.end == number => range.end += 1,
                _ => ranges.push(number..number + 1),
            }
        }
        ranges.truncate(MAX_RANGES);
        w.bits(FIRST_NUMBER + self.next, NUMBER_BITS);
        w.uint(ranges.len() as u64);
        let mut end = self.next;
        for range in ranges {
            w.uint((range.start - end).saturating_sub(1));
            w.uint(range.end - range.start - 1);
            end = range.end;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn c9_once_the_timer_has_run_out_lost_segments_follow_each_other_however_few_go_at_a_time() {
        let (mut sender, mut receiver, mut round_trip) = (Sender::default(), Receiver::default(), RoundTrip::default());
        let at = |millis: u64| Time::from_micros(1000 * millis);
        round_trip.sample(at(0), at(1000));
        let send = |sender: &mut Sender, millis| {
            let mut w = BitWriter::new();
            let put = |segment: &dyn Fn(&mut BitWriter)| {
                segment(&mut w);
                true
            };
            sender.send_next(&mut 0, (at(millis), &round_trip), put).then(|| w.to_bytes())
        };
        sender.push(vec![7; 20 * SEGMENT], false);
        while send(&mut sender, 1000).is_some() {}
        assert_eq!(send(&mut sender, 3000), None);
        for turn in 0..20 {
            let segment = send(&mut sender, 5000 + 30 * turn).expect("it waits for another timeout");
            receiver.read_segment(&mut BitReader::new(&segment)).unwrap();
            let (whole, mut ack) = (receiver.pop(Longest::VALUE).unwrap(), BitWriter::new());
            receiver.write_ack(&mut ack);
            sender.read_ack(&mut BitReader::new(&ack.to_bytes())).unwrap();
            assert_eq!(whole.is_some(), turn == 19);
        }
    }
}
