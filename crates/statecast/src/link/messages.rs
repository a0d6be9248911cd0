//! All that is not state: the control channel, the channels of reliable calls, and unreliable calls.

use std::collections::VecDeque;
use std::ops::Range;

use super::channel::{FIRST_NUMBER, NUMBER_BITS, Receiver, Sender};
use super::{Packer, RoundTrip};
use crate::base::limits::CALL_CHANNELS;
use crate::base::{Time, ones};
use crate::bits::{BitReader, Longest, Malformed};
use crate::schema::{read_text, write_text};
use crate::wire::{Batch, CallMessage, Control, Kind, read_below, restore};

/// The control channel, and then those of calls.
const CHANNELS: usize = 1 + CALL_CHANNELS as usize;

/// A batch of up to this many bytes costs less to send twice than to wait for.
const SMALL_BATCH: usize = 64;

#[derive(Debug)]
pub(crate) enum Delivery {
    Requests(Vec<u8>),
    Control(Control),
    /// A call or reply on a channel, or `None` in place of one that its sender withdrew.
    Reliable(u8, Option<CallMessage>),
    Loose(CallMessage),
}

#[derive(Debug, Default)]
pub(crate) struct Messages {
    pub(crate) round_trip: RoundTrip,
    senders: [Sender; CHANNELS],
    receivers: [Receiver; CHANNELS],
    /// When the newest acknowledged segment was sent. Acks arrive without a time, so the next tick measures it.
    sample: Option<Time>,
    /// Where this tick's search for due segments has got to in each channel, and which channel goes next.
    cursors: [usize; CHANNELS],
    turn: usize,
    /// A bit for each channel that has segments to deliver, and for each that owes an acknowledgement.
    busy: u16,
    owed_acks: u16,
    /// The same for those whose acknowledgement the packet at hand has had.
    acks_read: u16,
    loose: VecDeque<Vec<u8>>,
    loose_sent: u64,
    /// One more than the newest unreliable call's number, and a bit for each before that which has arrived.
    loose_seen: (u64, u128),
    delivered: VecDeque<Delivery>,
}

impl Messages {
    /// Returns a mark for [`has_delivered`](Self::has_delivered).
    pub(crate) fn send_control(&mut self, message: &Control) -> u64 {
        self.busy |= 1;
        self.senders[0].push(message.to_bytes(), false).end
    }

    /// Whether the peer has acted on every control message up to a mark.
    pub(crate) fn has_delivered(&self, mark: u64) -> bool {
        self.senders[0].acked() >= mark
    }

    pub(crate) fn doubts_round_trip(&self) -> bool {
        self.senders[0].is_in_doubt()
    }

    pub(crate) fn control_backlog(&self) -> usize {
        self.senders[0].backlog()
    }

    pub(crate) fn call_backlog(&self) -> usize {
        self.senders[1..].iter().map(Sender::backlog).sum()
    }

    pub(crate) fn send_reliable(&mut self, channel: u8, message: &CallMessage) -> Range<u64> {
        self.busy |= 2 << channel;
        self.senders[1 + usize::from(channel)].push(message.to_bytes(), false)
    }

    /// Requests share channel 0 with calls, so that they keep their order, and are not counted among them.
    pub(crate) fn send_requests(&mut self, batch: Vec<u8>) {
        let is_small = batch.len() <= SMALL_BATCH;
        self.busy |= 2;
        self.senders[1].push(batch, is_small);
    }

    /// For a new connection to the same peer.
    pub(crate) fn restart(&mut self) {
        self.senders.iter_mut().for_each(Sender::restart);
        (self.sample, self.round_trip) = (None, RoundTrip::default());
    }

    pub(crate) fn withdraw(&mut self, channel: u8, segments: Range<u64>) {
        self.senders[1 + usize::from(channel)].withdraw(segments);
    }

    /// It goes in the next packets or never: by any later, its audience might have changed.
    pub(crate) fn send_loose(&mut self, message: &CallMessage) {
        self.loose.push_back(message.to_bytes());
    }

    /// Drops the unreliable calls that found no room, and returns how many.
    pub(crate) fn drop_loose(&mut self) -> usize {
        if !self.loose.is_empty() {
            tracing::debug!(
                "dropped {} unreliable calls, for which the budget or the link had no room",
                self.loose.len()
            );
        }
        self.loose.drain(..).count()
    }

    /// Starts a tick's packets with the acknowledgements that are owed.
    pub(crate) fn write_acks(&mut self, now: Time, packer: &mut Packer) {
        self.sample.take().into_iter().for_each(|sent| self.round_trip.sample(sent, now));
        ones(self.busy.into()).for_each(|channel| self.cursors[channel] = 0);
        for channel in ones(self.owed_acks.into()) {
            let placed = packer.put(|w| {
                Kind::SegmentAck.write(w);
                w.uint(channel as u64);
                self.receivers[channel].write_ack(w);
            });
            self.owed_acks &= !(u16::from(placed.is_some()) << channel);
        }
    }

    /// Writes what is due while the packer has used fewer than `limit` bits. Channels take turns, a segment each.
    pub(crate) fn write(&mut self, now: Time, packer: &mut Packer, limit: usize) {
        let mut idle = if self.busy == 0 { CHANNELS } else { 0 };
        while packer.used() < limit && (idle < CHANNELS || !self.loose.is_empty()) {
            if !self.write_loose(packer) {
                break;
            }
            while idle < CHANNELS && packer.used() < limit {
                let channel = self.turn;
                self.turn = (channel + 1) % CHANNELS;
                let timing = (now, &self.round_trip);
                let sent = self.senders[channel].send_next(&mut self.cursors[channel], timing, |segment| {
                    let placed = packer.put(|w| {
                        Kind::Segment.write(w);
                        w.uint(channel as u64);
                        segment(w);
                    });
                    placed.is_some()
                });
                idle = if sent { 0 } else { idle + 1 };
                if sent {
                    break;
                }
            }
        }
    }

    /// Writes one, if any waits. Returns false if there was no room.
    fn write_loose(&mut self, packer: &mut Packer) -> bool {
        let Some(message) = self.loose.front() else { return true };
        let placed = packer.put(|w| {
            Kind::Loose.write(w);
            w.bits(FIRST_NUMBER + self.loose_sent, NUMBER_BITS);
            write_text(w, message);
        });
        if placed.is_some() {
            self.loose_sent += 1;
            self.loose.pop_front();
        }
        placed.is_some()
    }

    pub(crate) fn begin_packet(&mut self) {
        self.acks_read = 0;
    }

    /// Reads an item if it is one of ours. `longest` bounds a control message and a call.
    pub(crate) fn read(&mut self, kind: Kind, r: &mut BitReader, longest: [Longest; 2]) -> Result<bool, Malformed> {
        match kind {
            Kind::SegmentAck => {
                let channel = read_below(r, CHANNELS, "an unknown channel")?;
                // Each may go through a whole window.
                if self.acks_read >> channel & 1 == 1 {
                    return Err(Malformed("a packet acknowledges a channel twice"));
                }
                self.acks_read |= 1 << channel;
                self.sample = self.sample.max(self.senders[channel].read_ack(r)?);
                self.busy &= !(u16::from(self.senders[channel].backlog() == 0) << channel);
            }
            Kind::Segment => {
                let channel = read_below(r, CHANNELS, "an unknown channel")?;
                self.receivers[channel].read_segment(r)?;
                self.owed_acks |= 1 << channel;
                while let Some(message) = self.receivers[channel].pop(longest[channel.min(1)])? {
                    self.delivered.push_back(match channel.checked_sub(1) {
                        None => {
                            let control = Control::read(message.as_deref().unwrap_or_default())?;
                            self.receivers[0].recycle(message.unwrap_or_default());
                            Delivery::Control(control)
                        }
                        Some(0) if message.as_deref().is_some_and(Batch::is_one) => {
                            Delivery::Requests(message.unwrap_or_default())
                        }
                        Some(channel) => {
                            Delivery::Reliable(channel as u8, message.as_deref().map(CallMessage::read).transpose()?)
                        }
                    });
                }
            }
            Kind::Loose => {
                let newest = FIRST_NUMBER + self.loose_seen.0 + (1 << (NUMBER_BITS - 2));
                let number =
                    restore(r.bits(NUMBER_BITS)?, NUMBER_BITS, newest).and_then(|n| n.checked_sub(FIRST_NUMBER));
                let message = CallMessage::read(&read_text(r, Longest::UNRELIABLE_CALL.and(CallMessage::OVERHEAD))?)?;
                Longest::UNRELIABLE_CALL.check(message.bytes.len())?;
                if number.is_some_and(|number| self.is_new_loose(number)) {
                    self.delivered.push_back(Delivery::Loose(message));
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// One that is too old to tell counts as a repeat.
    fn is_new_loose(&mut self, number: u64) -> bool {
        let (end, seen) = &mut self.loose_seen;
        if number >= *end {
            *seen = seen.unbounded_shl((number + 1 - *end).min(128) as u32);
            *end = number + 1;
        }
        let bit = 1u128.unbounded_shl((*end - 1 - number).min(128) as u32);
        bit & !std::mem::replace(seen, *seen | bit) != 0
    }

    pub(crate) fn poll(&mut self) -> Option<Delivery> {
        self.delivered.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::BitWriter;

    #[test]
    fn c9_a_packet_acknowledges_each_channel_once() {
        let (mut messages, mut w) = (Messages::default(), BitWriter::new());
        w.uint(1);
        Receiver::default().write_ack(&mut w);
        let read = |messages: &mut Messages| {
            messages.read(Kind::SegmentAck, &mut BitReader::new(&w.to_bytes()), [Longest::VALUE; 2])
        };
        assert_eq!(read(&mut messages), Ok(true));
        assert_eq!(read(&mut messages), Err(Malformed("a packet acknowledges a channel twice")));
        messages.begin_packet();
        assert_eq!(read(&mut messages), Ok(true));
    }
}
