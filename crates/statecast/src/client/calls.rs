//! A client's calls, in both directions.

use std::collections::VecDeque;

use super::ClientEvent;
use super::interpolation::Interpolator;
use crate::base::limits::{CALL_CHANNELS, MAX_OPEN_CALLS};
use crate::base::{EntityId, Error, ErrorKind, Time};
use crate::bits::Malformed;
use crate::calls::{CallId, DropReason, DroppedCall, Encoded, IncomingCall, ReplyTo};
use crate::link::{Ledger, Messages, Open, Receipts, Replies};
use crate::schema::{Route, Schema};
use crate::wire::{CallMessage, Control, Waits};
use crate::world::State;

type Events = VecDeque<ClientEvent>;

#[derive(Debug, Default)]
pub(super) struct Calls {
    /// The largest arguments that the server takes.
    pub(super) max_size: usize,
    pub(super) dropped: u64,
    ledger: Ledger<()>,
    /// Calls that ran on this client itself and wait for its reply.
    local: Replies,
    made: u64,
    /// The level that calls are made in, and the one whose calls may run here.
    pub(super) level: u64,
    pub(super) ready_for: u64,
    receipts: Receipts,
    /// By channel: what waits for state or for its definition. `None` stands for a call that was withdrawn.
    waiting: [VecDeque<Option<CallMessage>>; CALL_CHANNELS as usize],
    /// How many wait, and their bytes.
    load: (usize, usize),
    loose: Vec<CallMessage>,
    /// Unreliable calls that wait for their tick to be shown.
    unshown: VecDeque<CallMessage>,
}

fn size(message: &Option<CallMessage>) -> usize {
    message.as_ref().map_or(0, |message| message.bytes.len() + size_of_val(&message.waits.slots[..]))
}

impl Calls {
    /// Sends a call to the server. One that is routed anywhere else runs here.
    pub(super) fn make(
        &mut self,
        (schema, messages, events): (&Schema, &mut Messages, &mut Events),
        (entity, after): (Option<EntityId>, u64),
        encoded: Encoded,
        now: Time,
    ) -> Result<CallId, Error> {
        let open = Open { id: CallId(self.made + 1), call: encoded.index, entity };
        if schema.calls[encoded.index.0 as usize].def.route == Route::Server {
            self.check_room(schema, messages, &encoded)?;
            let tag = self.ledger.replies.expect(schema, open, now);
            self.send(schema, messages, (Some(open), tag, after), encoded);
        } else {
            events.extend(self.local.call_locally(schema, open, &encoded.bytes, now).map(ClientEvent::Call));
        }
        self.made += 1;
        Ok(open.id)
    }

    pub(super) fn reply(
        &mut self,
        (schema, messages, events): (&Schema, &mut Messages, &mut Events),
        (encoded, to): (Encoded, ReplyTo),
    ) -> Result<(), Error> {
        match to {
            ReplyTo::Peer(tag) => {
                self.check_room(schema, messages, &encoded)?;
                self.send(schema, messages, (None, Some(tag), 0), encoded);
            }
            ReplyTo::Local(tag) => {
                events.extend(self.local.answer(schema, tag, &encoded.bytes).ok().flatten().map(ClientEvent::Reply));
            }
        }
        Ok(())
    }

    fn check_room(&self, schema: &Schema, messages: &Messages, encoded: &Encoded) -> Result<(), Error> {
        let (def, len) = (&schema.calls[encoded.index.0 as usize].def, encoded.bytes.len());
        let problem = if len > self.max_size {
            format!("it is {len} bytes, and the server's `max_call_size` is {}", self.max_size)
        } else if def.channel.is_some() && !self.ledger.has_room(messages, len) {
            format!("{}; try again later", DropReason::QueueFull)
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::TooLarge, format_args!("call `{}`: {problem}", def.title())))
    }

    /// Without `open` it is a reply.
    fn send(
        &mut self,
        schema: &Schema,
        messages: &mut Messages,
        (open, tag, after): (Option<Open>, Option<u64>, u64),
        encoded: Encoded,
    ) {
        let (call, entity) = (encoded.index, open.and_then(|open| open.entity));
        let message = CallMessage {
            call,
            is_reply: open.is_none(),
            tag,
            entity,
            waits: Waits::default(),
            level: self.level,
            after,
            bytes: encoded.bytes,
        };
        match schema.calls[call.0 as usize].def.channel {
            Some(channel) => self.ledger.send(messages, channel, &message, open, ()),
            None => messages.send_loose(&message),
        }
    }

    pub(super) fn receive(
        &mut self,
        channel: Option<u8>,
        message: Option<CallMessage>,
        memory: usize,
    ) -> Result<(), Malformed> {
        let Some(channel) = channel else {
            self.loose.extend(message);
            return Ok(());
        };
        self.load = (self.load.0 + 1, self.load.1 + size(&message));
        self.waiting[usize::from(channel)].push_back(message);
        if self.load.0 > MAX_OPEN_CALLS || self.load.1 > memory {
            return Err(Malformed("waiting calls pass `MAX_OPEN_CALLS`, or this client's `memory_limit`"));
        }
        Ok(())
    }

    /// Takes in what the server says became of this client's calls.
    pub(super) fn receipt(&mut self, schema: &Schema, receipt: Control, events: &mut Events) -> Result<(), Malformed> {
        match receipt {
            Control::Settled { channel, count } => self.ledger.settle(channel, count),
            Control::Dropped { channel, number, reason } => {
                let dropped = self.ledger.take_dropped(channel, number).map(|open| open.dropped(schema, reason));
                dropped.into_iter().for_each(|dropped| self.report(dropped, 1, events));
            }
            Control::DroppedLoose { call, entity, reason, times } => {
                let name = schema.call(call).ok_or(Malformed("an unknown call"))?.def.title();
                self.report(DroppedCall::new(None, name, entity, reason), times, events);
            }
            _ => return Err(Malformed("a control message that is out of place")),
        }
        Ok(())
    }

    fn report(&mut self, dropped: DroppedCall, times: u64, events: &mut Events) {
        tracing::warn!("{dropped}");
        self.dropped = self.dropped.saturating_add(times);
        events.push_back(ClientEvent::CallDropped(dropped));
    }

    /// Whether any call waits, and so may be released by time passing.
    pub(super) fn is_waiting(&self) -> bool {
        self.load.0 > 0 || !self.unshown.is_empty()
    }

    /// Raises the calls whose state has arrived and, if they are in step, has been shown.
    pub(super) fn release(
        &mut self,
        (state, interpolator): (&State, &Interpolator),
        messages: &mut Messages,
        events: &mut Events,
    ) -> Result<(), Malformed> {
        let is_known = |message: &CallMessage| state.schema.call(message.call).is_some();
        let (level, ready_for) = (self.level, self.ready_for);
        let is_old = |message: &CallMessage| !message.is_reply && message.level < level;
        let is_early = |message: &CallMessage| !message.is_reply && message.level > ready_for;
        let is_unshown = |message: &CallMessage| {
            let is_in_step = !message.is_reply && state.schema.call(message.call).is_some_and(|it| it.def.is_in_step);
            is_in_step && !interpolator.has_shown(state, message.entity, message.waits.tick)
        };
        let is_ready = |message: &mut Option<CallMessage>| {
            message.as_mut().filter(|message| !is_old(message)).is_none_or(|message| {
                let Waits { tick, slots } = &mut message.waits;
                while slots.pop_if(|slot| state.store.pages.seen(*slot) >= *tick).is_some() {}
                slots.is_empty() && is_known(message) && !is_early(message) && !is_unshown(message)
            })
        };
        for channel in (0..CALL_CHANNELS).filter(|_| self.load.0 > 0).collect::<Vec<_>>() {
            while let Some(front) = self.waiting[usize::from(channel)].front_mut() {
                let before = size(front);
                let ready = is_ready(front);
                self.load.1 -= before - size(front);
                let Some(message) = self.waiting[usize::from(channel)].pop_front_if(|_| ready) else { break };
                self.load = (self.load.0 - 1, self.load.1 - size(&message));
                let number = self.receipts.arrive(channel);
                match message {
                    Some(message) if !is_old(&message) => self.raise(&state.schema, message, events)?,
                    dropped => {
                        let reason = dropped.map_or(DropReason::LeftAudience, |_| DropReason::OldLevel);
                        messages.send_control(&Control::Dropped { channel, number, reason });
                    }
                }
            }
        }
        // An unreliable call does not wait, so it is lost if it outruns its entity.
        let has_entity =
            |message: &CallMessage| message.entity.is_none_or(|entity| state.store.pages.slot(entity).is_some());
        while let Some(message) = self.unshown.pop_front_if(|message| is_old(message) || !is_unshown(message)) {
            if is_old(&message) {
                self.dropped += 1;
            } else {
                self.raise(&state.schema, message, events)?;
            }
        }
        for message in std::mem::take(&mut self.loose) {
            if is_known(&message) && has_entity(&message) && !is_old(&message) && !is_early(&message) {
                match is_unshown(&message) && self.unshown.len() < MAX_OPEN_CALLS {
                    true => self.unshown.push_back(message),
                    false => self.raise(&state.schema, message, events)?,
                }
            } else {
                tracing::debug!(
                    "dropped an unreliable call that came before its entity or its definition, or outside its level"
                );
                self.dropped += 1;
            }
        }
        Ok(())
    }

    fn raise(&mut self, schema: &Schema, message: CallMessage, events: &mut Events) -> Result<(), Malformed> {
        if let Some(tag) = message.tag.filter(|_| message.is_reply) {
            events.extend(self.ledger.replies.answer(schema, tag, &message.bytes)?.map(ClientEvent::Reply));
        } else {
            let call = IncomingCall::decode(schema, message.call, &message.bytes)?;
            let reply_to = message.tag.map(ReplyTo::Peer);
            events.push_back(ClientEvent::Call(IncomingCall { entity: message.entity, reply_to, ..call }));
        }
        Ok(())
    }

    /// Sends receipts, and reports the calls whose replies are overdue.
    pub(super) fn tick(&mut self, (schema, messages, events): (&Schema, &mut Messages, &mut Events), now: Time) {
        self.receipts.report(messages);
        while let Some(open) = self.ledger.replies.pop_expired(now).or_else(|| self.local.pop_expired(now)) {
            self.report(open.dropped(schema, DropReason::TimedOut), 1, events);
        }
    }

    /// The connection is over.
    pub(super) fn abandon(&mut self, schema: &Schema, events: &mut Events) {
        let mut open = self.ledger.abandon();
        open.extend(std::iter::from_fn(|| self.local.pop_expired(Time::from_micros(u64::MAX))));
        events.extend(
            open.into_iter().map(|open| ClientEvent::CallDropped(open.dropped(schema, DropReason::Disconnected))),
        );
        *self = Calls { dropped: self.dropped, ..Calls::default() };
    }
}
