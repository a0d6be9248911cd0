//! One client's requests, from their arrival until their verdicts are sent.
//!
//! A client keeps within the limits by counting the requests whose verdicts it has not had, so it always counts at
//! least as many as this does, and one that passes them has broken the protocol.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Leases;
use crate::base::limits::MAX_OPEN_REQUEST_BYTES;
use crate::base::{EntityId, Slot, Tick, Time};
use crate::bits::{BitReader, Malformed};
use crate::link::Messages;
use crate::requests::{Ask, Proposal, Refusal, Write};
use crate::schema::{Audience, FieldId, Schema, Stored, Type};
use crate::server::ServerSettings;
use crate::server::view::{Phase, View};
use crate::wire::{Batch, Control, Streams, Verdict, Waits};
use crate::world::State;

/// A client has little use for hearing that its changes were accepted, so those verdicts gather for this long.
const GATHER: Duration = Duration::from_millis(100);

/// A request that has been read.
#[derive(Debug)]
pub(crate) struct Entry {
    pub(crate) number: u64,
    pub(crate) proposal: Proposal,
    pub(super) level: u64,
    /// How many overrulings the client had obeyed.
    pub(super) heard: u64,
    weight: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Desk {
    pub(crate) leases: Leases,
    /// The requests that wait for the game's verdict.
    pub(super) open: BTreeMap<u64, Entry>,
    /// How many requests have been read, and how many of those have left the queue.
    read: u64,
    pub(super) surfaced: u64,
    heard: u64,
    /// How many overrulings the client has been sent.
    pub(super) overrulings: u64,
    /// The entities that it has made or asked to make. Some may have been despawned since.
    pub(super) made: BTreeSet<EntityId>,
    /// What it has spent of its `request_rate`, and when.
    spent: (f64, Time),
    streams: Streams,
    /// The requests with no verdict sent; the bytes of those that are unread; and the weight of the undecided.
    unanswered: usize,
    unread: usize,
    weight: usize,
    /// Verdicts to send, with the entities whose state they wait for, and whether any is worth sending at once.
    verdicts: Vec<Verdict>,
    about: BTreeSet<EntityId>,
    is_urgent: bool,
    reported: Time,
    /// Accepted spawns. Each verdict waits until the entity has reached its maker, or will not.
    spawns: Vec<(u64, EntityId)>,
    /// For each of those, its number and what it proposed for the fields that an owner is not sent.
    pub(super) unechoed: BTreeMap<EntityId, (u64, Vec<(FieldId, Stored)>)>,
}

impl Desk {
    /// Counts a batch that has arrived.
    pub(crate) fn arrive(&mut self, batch: &[u8], settings: &ServerSettings) -> Result<(), Malformed> {
        self.unanswered += Batch::read(&mut BitReader::new(batch))?.count;
        self.unread += batch.len();
        match (self.unanswered, self.unread) {
            (count, _) if count > settings.max_requests => Err(Malformed("more requests are open than `max_requests`")),
            (_, bytes) if bytes > MAX_OPEN_REQUEST_BYTES => Err(TOO_HEAVY),
            _ => Ok(()),
        }
    }

    /// Reads the oldest batch that has arrived.
    pub(crate) fn read(&mut self, schema: &Schema, bytes: &[u8]) -> Result<Vec<Entry>, Malformed> {
        let r = &mut BitReader::new(bytes);
        let Batch { count, level, heard } = Batch::read(r)?;
        (self.unread, self.heard) = (self.unread - bytes.len(), self.heard.saturating_add(heard));
        if self.heard > self.overrulings {
            return Err(Malformed("the client claims to have heard what it was not told"));
        }
        let read = |_| {
            let proposal = self.streams.read(schema, r)?;
            let weight = proposal.weight();
            (self.read, self.weight) = (self.read + 1, self.weight + weight);
            let entry = Entry { number: self.read - 1, proposal, level, heard: self.heard, weight };
            if self.weight > MAX_OPEN_REQUEST_BYTES { Err(TOO_HEAVY) } else { Ok(entry) }
        };
        (0..count).map(read).collect()
    }

    /// Whether something that follows `after` requests, and names these sorted entities, must wait for a verdict.
    pub(crate) fn holds_up(&self, after: u64, named: &[EntityId]) -> bool {
        after > self.surfaced
            || self.open.range(..after).any(|open| named.binary_search(&open.1.proposal.entity).is_ok())
    }

    /// Whether a request must wait for the verdicts on the writes to its entity. Writes never wait, since they keep coming.
    pub(crate) fn is_behind(&self, request: &Proposal) -> bool {
        let writes = |proposal: &Proposal| matches!(proposal.ask, Ask::Spawn(_) | Ask::Change(_));
        !writes(request)
            && self.open.values().any(|open| open.proposal.entity == request.entity && writes(&open.proposal))
    }

    /// Whether a change touches a collection that an open request edits. Edits build on each other, so accepting the
    /// later one first would leave what the client never had.
    pub(super) fn would_overtake(&self, change: &Proposal) -> bool {
        let earlier = self.open.values().map(|open| &open.proposal).filter(|open| open.entity == change.entity);
        let mut edited = earlier.flat_map(|open| &open.writes).filter(|write| matches!(write.1, Write::Edits(_)));
        edited.any(|edit| change.writes.iter().any(|write| write.0 == edit.0))
    }

    /// Takes a request's cost from the client's allowance, if that is not used up.
    pub(super) fn afford(&mut self, cost: f64, now: Time, rate: f64) -> bool {
        let spent = (self.spent.0 - rate * now.since(self.spent.1).as_secs_f64()).max(0.0);
        self.spent = (if spent < rate { spent + cost } else { spent }, now);
        spent < rate
    }

    pub(super) fn conclude(&mut self, entry: &Entry, verdict: Result<(), Refusal>) {
        let (number, Proposal { entity, ask, .. }) = (entry.number, &entry.proposal);
        self.weight -= entry.weight;
        self.is_urgent |= verdict.is_err() || !matches!(ask, Ask::Change(_) | Ask::Spawn(_));
        match (verdict, ask) {
            (Ok(()), Ask::Spawn(_)) => return self.spawns.push((number, *entity)),
            (Ok(()), _) => self.accepted(number),
            (Err(reason), _) => self.verdicts.push(Verdict::Refused(number, reason)),
        }
        self.about.insert(*entity);
    }

    /// For a spawn that has just been applied. Its maker keeps these values, since it cannot tell an amendment to the
    /// default from not being sent them.
    pub(super) fn note_unechoed(&mut self, state: &State, slot: Slot, number: u64) {
        let unechoed = |field: FieldId| {
            let info = state.schema.info(field);
            let is_unsent = info.def.audience == Audience::AllButOwner && info.def.ty != Type::Trigger;
            (is_unsent && !state.holds(slot, field, &info.default)).then(|| (field, state.stored(slot, field)))
        };
        let values: Vec<_> = state.store.cells(slot).filter_map(|cell| unechoed(cell.field)).collect();
        self.unechoed.extend((!values.is_empty()).then_some((state.store.pages.id(slot), (number, values))));
    }

    fn accepted(&mut self, number: u64) {
        match self.verdicts.last_mut() {
            Some(Verdict::Accepted(numbers)) if numbers.end == number => numbers.end += 1,
            _ => self.verdicts.push(Verdict::Accepted(number..number + 1)),
        }
    }

    /// Tells the client to take the server's values, and returns the number of this overruling.
    pub(super) fn overrule(&mut self, entity: EntityId, fields: Vec<FieldId>) -> u64 {
        self.verdicts.push(Verdict::Overruled(entity, fields));
        self.about.insert(entity);
        (self.is_urgent, self.overrulings) = (true, self.overrulings + 1);
        self.overrulings
    }

    /// Asks for what `has_verdicts` reads.
    pub(crate) fn prefetch(&self) {
        crate::base::prefetch::value(&self.verdicts);
        crate::base::prefetch::value(&self.spawns);
    }

    #[inline]
    pub(crate) fn has_verdicts(&self) -> bool {
        !(self.verdicts.is_empty() && self.spawns.is_empty())
    }

    /// Sends the verdicts that are due. The client acts on them once it has this tick's state of their entities, or has
    /// heard that they have gone: until then its homes hold older values, which its drafts would follow.
    pub(crate) fn report(
        &mut self,
        state: &State,
        (view, lingering): (&mut View, &[(Slot, Tick)]),
        messages: &mut Messages,
        now: Time,
    ) {
        let (tick, pages) = (state.store.now, &state.store.pages);
        for (number, entity) in std::mem::take(&mut self.spawns) {
            match pages.slot(entity) {
                Some(slot) if !view.visible.contains(slot) => {
                    self.verdicts.push(Verdict::Unseen { number, is_despawned: false })
                }
                Some(slot)
                    if view.baselines.standing(slot).is_some_and(|standing| standing.phase == Phase::Entering) =>
                {
                    self.spawns.push((number, entity));
                }
                Some(_) => self.accepted(number),
                None => self.verdicts.push(Verdict::Unseen { number, is_despawned: true }),
            }
        }
        self.unechoed.retain(|entity, (number, _)| self.spawns.contains(&(*number, *entity)));
        if self.verdicts.is_empty() || !self.is_urgent && now.since(self.reported) < GATHER {
            return;
        }
        let about = std::mem::take(&mut self.about);
        let living = about.iter().filter_map(|entity| pages.slot(*entity));
        let mut slots: Vec<Slot> = living.filter(|slot| view.visible.contains(*slot)).collect();
        if slots.len() < about.len() {
            let is_meant = |slot: &Slot| about.contains(&pages.id(*slot));
            slots.extend(lingering.iter().map(|ended| ended.0).filter(is_meant));
            slots.sort_unstable();
            // A departure is not sent afresh, so each is awaited as of its own tick. Later verdicts queue behind these.
            for (slot, tick) in view.baselines.leaving().filter(|left| is_meant(&left.0)).collect::<Vec<_>>() {
                view.rush(slot, tick);
                messages.send_control(&Control::Verdicts(Waits { tick, slots: vec![slot] }, Vec::new()));
            }
        }
        slots.iter().for_each(|slot| view.touch(*slot, tick));
        let verdicts = std::mem::take(&mut self.verdicts);
        let count = |verdict: &Verdict| match verdict {
            Verdict::Accepted(numbers) => (numbers.end - numbers.start) as usize,
            Verdict::Unseen { .. } | Verdict::Refused(..) => 1,
            Verdict::Overruled(..) => 0,
        };
        self.unanswered -= verdicts.iter().map(count).sum::<usize>();
        messages.send_control(&Control::Verdicts(Waits { tick, slots }, verdicts));
        (self.is_urgent, self.reported) = (false, now);
    }
}

const TOO_HEAVY: Malformed = Malformed("more bytes of requests are open than `MAX_OPEN_REQUEST_BYTES`");

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bits::BitWriter;

    #[test]
    fn c9_a_clients_unread_requests_have_4_mebibytes() {
        for (last, outcome) in [(1 << 20, Ok(())), ((1 << 20) + 1, Err(TOO_HEAVY))] {
            let (mut desk, mut w) = (Desk::default(), BitWriter::new());
            Batch { count: 1, level: 0, heard: 0 }.write(&mut w);
            let arrive = |len| {
                let mut batch = w.to_bytes();
                batch.resize(len, 0);
                desk.arrive(&batch, &ServerSettings::default())
            };
            assert_eq!([1 << 20, 1 << 20, 1 << 20, last].map(arrive), [Ok(()), Ok(()), Ok(()), outcome]);
        }
    }
}
