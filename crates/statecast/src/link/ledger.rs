//! The fate of reliable calls. Arriving is not running, so a receiver reports each call as settled or dropped, and a
//! sender keeps it until then. Both number a channel's messages by counting them.

use std::collections::VecDeque;
use std::ops::Range;

use super::Messages;
use crate::base::limits::{CALL_CHANNELS, MAX_OPEN_CALL_BYTES, MAX_OPEN_CALLS};
use crate::base::{EntityId, Order, SortedMap, SortedSet, Time};
use crate::bits::Malformed;
use crate::calls::{CallId, DropReason, DroppedCall, IncomingCall, Reply, ReplyTo};
use crate::schema::{CallIndex, Schema};
use crate::wire::{CallMessage, Control};

const CHANNELS: usize = CALL_CHANNELS as usize;

/// A call whose outcome is not yet known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Open {
    pub(crate) id: CallId,
    pub(crate) call: CallIndex,
    pub(crate) entity: Option<EntityId>,
}

impl Open {
    pub(crate) fn dropped(self, schema: &Schema, reason: DropReason) -> DroppedCall {
        DroppedCall::new(Some(self.id), schema.calls[self.call.0 as usize].def.title(), self.entity, reason)
    }
}

/// Calls that wait for replies, by tag.
#[derive(Debug, Default)]
pub(crate) struct Replies {
    waiting: SortedMap<u64, (Open, Time)>,
    deadlines: SortedSet<(Time, u64)>,
    tags: u64,
}

impl Replies {
    /// Starts waiting, if the call expects a reply, and returns the tag.
    pub(crate) fn expect(&mut self, schema: &Schema, open: Open, now: Time) -> Option<u64> {
        let (_, timeout) = schema.call(open.call)?.def.reply.as_ref()?;
        self.tags += 1;
        self.waiting.insert(self.tags, (open, now + *timeout));
        self.deadlines.insert((now + *timeout, self.tags));
        Some(self.tags)
    }

    /// The call as it is to run on the side that made it, which then waits for its own reply.
    pub(crate) fn call_locally(&mut self, schema: &Schema, open: Open, args: &[u8], now: Time) -> Option<IncomingCall> {
        let call = IncomingCall::decode(schema, open.call, args).ok()?;
        let reply_to = self.expect(schema, open, now).map(ReplyTo::Local);
        Some(IncomingCall { entity: open.entity, reply_to, ..call })
    }

    /// The reply that these bytes are, unless the call was answered or failed before.
    pub(crate) fn answer(&mut self, schema: &Schema, tag: u64, bytes: &[u8]) -> Result<Option<Reply>, Malformed> {
        self.take(tag).map(|open| Reply::decode(schema, open.call, open.id, bytes)).transpose()
    }

    /// Stops waiting. `None` if the call was answered or failed before.
    fn take(&mut self, tag: u64) -> Option<Open> {
        let (open, deadline) = self.waiting.remove(&tag)?;
        self.deadlines.remove(&(deadline, tag));
        Some(open)
    }

    pub(crate) fn pop_expired(&mut self, now: Time) -> Option<Open> {
        let &(_, tag) = self.deadlines.first().filter(|first| first.0 <= now)?;
        self.take(tag)
    }
}

#[derive(Debug)]
struct Entry<T> {
    /// None for a reply, and for a call whose failure has been reported.
    open: Option<Open>,
    tag: Option<u64>,
    segments: Range<u64>,
    /// What the sender needs in order to tell whether the receiver may still have it. None once it may not.
    audience: Option<T>,
}

/// The sender's side.
#[derive(Debug)]
pub(crate) struct Ledger<T> {
    /// For each channel: how many messages are settled, and the rest.
    channels: [(u64, VecDeque<Entry<T>>); CHANNELS],
    len: usize,
    pub(crate) replies: Replies,
}

impl<T> Default for Ledger<T> {
    fn default() -> Ledger<T> {
        Ledger { channels: Default::default(), len: 0, replies: Replies::default() }
    }
}

impl<T> Ledger<T> {
    pub(crate) fn has_room(&self, messages: &Messages, bytes: usize) -> bool {
        self.len < MAX_OPEN_CALLS && messages.call_backlog() + bytes <= MAX_OPEN_CALL_BYTES
    }

    /// Sends a call, or with no `open` a reply.
    pub(crate) fn send(
        &mut self,
        messages: &mut Messages,
        channel: u8,
        message: &CallMessage,
        open: Option<Open>,
        audience: T,
    ) {
        let (segments, tag) = (messages.send_reliable(channel, message), message.tag.filter(|_| open.is_some()));
        self.channels[usize::from(channel)].1.push_back(Entry { open, tag, segments, audience: Some(audience) });
        self.len += 1;
    }

    pub(crate) fn settle(&mut self, channel: u8, count: u64) {
        let (settled, entries) = &mut self.channels[usize::from(channel)];
        while *settled < count && entries.pop_front().is_some() {
            *settled += 1;
            self.len -= 1;
        }
    }

    /// The call that the receiver says it dropped, unless its failure has been reported already.
    pub(crate) fn take_dropped(&mut self, channel: u8, number: u64) -> Option<Open> {
        let (settled, entries) = &mut self.channels[usize::from(channel)];
        let entry = entries.get_mut(number.checked_sub(*settled)?.try_into().ok()?)?;
        entry.open.take().filter(|_| entry.tag.is_none_or(|tag| self.replies.take(tag).is_some()))
    }

    /// Withdraws whatever the receiver may no longer have.
    pub(crate) fn withdraw_unless(&mut self, messages: &mut Messages, may_have: impl Fn(&T) -> bool) {
        for (channel, (_, entries)) in (0..).zip(&mut self.channels).take_while(|_| self.len > 0) {
            for entry in entries {
                if entry.audience.take_if(|audience| !may_have(audience)).is_some() {
                    messages.withdraw(channel, entry.segments.clone());
                }
            }
        }
    }

    /// The audiences of the calls that are unsettled and not withdrawn.
    pub(crate) fn audiences(&self) -> impl Iterator<Item = &T> {
        self.channels.iter().flat_map(|channel| &channel.1).filter_map(|entry| entry.audience.as_ref())
    }

    /// Every call whose outcome will now never be known, oldest first.
    pub(crate) fn abandon(&mut self) -> Vec<Open> {
        let Ledger { channels, replies, .. } = std::mem::take(self);
        let entries = channels.into_iter().flat_map(|channel| channel.1).filter(|entry| entry.tag.is_none());
        let mut open: Vec<Open> = entries.filter_map(|entry| entry.open).collect();
        open.extend(replies.waiting.into_values().map(|waiting| waiting.0));
        open.order_by_key(|open| open.id);
        open
    }
}

/// The receiver's side.
#[derive(Debug, Default)]
pub(crate) struct Receipts {
    arrived: [u64; CHANNELS],
    /// The numbers of messages that have arrived and are waiting to run.
    waiting: [VecDeque<u64>; CHANNELS],
    reported: [u64; CHANNELS],
    has_news: bool,
}

impl Receipts {
    /// Numbers a message, which counts as settled unless it is [held](Self::hold).
    pub(crate) fn arrive(&mut self, channel: u8) -> u64 {
        self.has_news = true;
        self.arrived[usize::from(channel)] += 1;
        self.arrived[usize::from(channel)] - 1
    }

    pub(crate) fn hold(&mut self, channel: u8, number: u64) {
        self.waiting[usize::from(channel)].push_back(number);
    }

    /// Settles the oldest message that is held, and returns its number.
    pub(crate) fn release(&mut self, channel: u8) -> u64 {
        self.has_news = true;
        self.waiting[usize::from(channel)].pop_front().unwrap_or_default()
    }

    /// Drops share the control channel with this report, so the sender always hears of them first.
    pub(crate) fn report(&mut self, messages: &mut Messages) {
        if !std::mem::take(&mut self.has_news) {
            return;
        }
        for channel in 0..CHANNELS {
            let count = self.waiting[channel].front().copied().unwrap_or(self.arrived[channel]);
            if std::mem::replace(&mut self.reported[channel], count) < count {
                messages.send_control(&Control::Settled { channel: channel as u8, count });
            }
        }
    }
}
