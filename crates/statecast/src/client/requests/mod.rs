//! A client's requests: the entities that it offers, the writes that it makes under authority, and their verdicts.

mod draft;
mod front;
mod outbox;

use std::collections::VecDeque;

use draft::Draft;
pub(super) use outbox::Link;
use outbox::{Open, Outbox};

use super::ClientEvent;
use crate::base::limits::MAX_REQUEST;
use crate::base::{ClientId, EntityId, Error, ErrorKind, FIRST_LOCAL_PAGE, Run, Slot, SlotSet, SortedMap, SortedSet};
use crate::bits::Malformed;
use crate::requests::{Ask, Proposal, Refusal, RefusedRequest, RequestId, RequestKind};
use crate::schema::{EPOCH, FieldId, HOLDER, OWNER, PARENT};
use crate::wire::{Verdict, Waits, Welcome};
use crate::world::{Departure, State};

/// How many messages of verdicts may wait for state, beyond two for each open request: its own and a departure's.
const SPARE_VERDICTS: usize = 4096;

#[derive(Debug, Default)]
pub(super) struct Requests {
    /// This client and its controller.
    me: Option<(ClientId, EntityId)>,
    outbox: Outbox,
    drafts: SortedMap<EntityId, Draft>,
    /// The entities whose drafts may have writes to send, and those whose homes may have news.
    written: SortedSet<EntityId>,
    stirred: SortedSet<EntityId>,
    /// The first whose writes found no room last time.
    unserved: Option<EntityId>,
    /// In order, each with the state that it waits for.
    verdicts: VecDeque<(Waits, Vec<Verdict>)>,
    /// What the game is told after the step's own events: the authorities that begin then, and the verdicts.
    gaining: Vec<(EntityId, u32)>,
    news: Vec<ClientEvent>,
}

fn not_allowed(text: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::NotAllowed, text)
}

/// Sending.
impl Requests {
    pub(super) fn begin(&mut self, welcome: &Welcome) {
        (self.me, self.outbox.most) = (Some((welcome.client, welcome.controller)), welcome.max_requests);
    }

    fn id(&self, number: u64) -> RequestId {
        RequestId { client: self.me.map_or(ClientId(0), |me| me.0), number }
    }

    /// The epoch under which this client may write to an entity.
    pub(super) fn epoch(&self, state: &State, entity: EntityId) -> Option<u32> {
        self.drafts.get(&entity)?.epoch.filter(|_| state.writable(entity).is_ok())
    }

    fn replicate(&mut self, state: &mut State, entity: EntityId, link: &mut Link) -> Result<RequestId, Error> {
        let slot = state.slot(entity)?;
        if !state.drafts.private.contains(slot) {
            return Err(not_allowed(format_args!(
                "entity {entity} is not this client's alone, so it cannot be replicated"
            )));
        }
        let has_children = state.graph.parents.below(slot).any(|child| state.store.pages.alive.contains(child));
        if has_children || state.link(slot, PARENT).is_some() {
            return Err(not_allowed(format_args!(
                "entity {entity} has a parent or children, and links are the server's; name the other in a field instead"
            )));
        }
        for cell in state.store.cells(slot).filter(|cell| state.schema.info(cell.field).has_references) {
            let mut named = Vec::new();
            state
                .store
                .column(cell.field)
                .value(cell.row, &state.schema.info(cell.field).def.ty)
                .references(&mut named);
            named.retain(|named| *named != entity);
            state.check_shared(cell.field, &named)?;
        }
        let mut draft = Draft::spawned(state, slot);
        let proposal =
            Proposal { entity, ask: Ask::Spawn(state.store.pages.prefab(slot)), writes: draft.unsent(state, slot) };
        let id = self.send_now(state, &proposal, link)?;
        draft.mark_sent(state, slot, id.number, &[]);
        self.drafts.insert(entity, draft);
        state.drafts.private.remove(slot.run());
        state.drafts.offered.add(slot.run());
        Ok(id)
    }

    fn ask(&mut self, state: &State, entity: EntityId, ask: Ask, link: &mut Link) -> Result<RequestId, Error> {
        let slot = state.slot(entity)?;
        if slot.page() >= FIRST_LOCAL_PAGE && !state.drafts.offered.contains(slot) {
            return Err(not_allowed(format_args!(
                "entity {entity} is this client's alone, so there is nothing to ask"
            )));
        }
        self.send_now(state, &Proposal::bare(entity, ask), link)
    }

    fn release(&mut self, state: &mut State, entity: EntityId, link: &mut Link) -> Result<(), Error> {
        let home = state.slot(entity)?;
        let lacking = || not_allowed(format_args!("this client does not have authority over entity {entity}"));
        let proposal = Proposal::bare(entity, Ask::Release(self.epoch(state, entity).ok_or_else(lacking)?));
        self.check_sent(entity)?;
        self.send_now(state, &proposal, link)?;
        // The draft stays until the server has heard, or the game would read older values for a round trip.
        state.drafts.locked.add(state.face(home).run());
        Ok(())
    }

    fn send_now(&mut self, state: &State, proposal: &Proposal, link: &mut Link) -> Result<RequestId, Error> {
        self.outbox.check_room(proposal)?;
        let number = self.outbox.add(&state.schema, proposal, 0, link);
        self.outbox.send(link);
        Ok(self.id(number))
    }

    /// Refuses to let something overtake an entity's writes that are waiting for room.
    fn check_sent(&self, entity: EntityId) -> Result<(), Error> {
        if self.written.contains(&entity) && self.drafts.get(&entity).is_some_and(|draft| draft.epoch.is_some()) {
            let text = format_args!("writes to entity {entity} are waiting for verdicts on others; try again later");
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        Ok(())
    }

    /// How many requests the server must have seen before a call that names these entities, or zero.
    pub(super) fn before_call(&self, named: impl Iterator<Item = EntityId> + Clone) -> Result<u64, Error> {
        named.clone().try_for_each(|entity| self.check_sent(entity))?;
        let named: SortedSet<EntityId> = named.take_while(|_| !self.outbox.open.is_empty()).collect();
        Ok(self.outbox.open.iter().rfind(|open| named.contains(&open.1.entity)).map_or(0, |open| open.0 + 1))
    }

    pub(super) fn has_changes(&self) -> bool {
        !self.written.is_empty()
    }

    /// Makes a request of each entity's unsent writes. Those that there is no room for wait, and gather later ones.
    pub(super) fn send_changes(&mut self, state: &mut State, link: &mut Link) {
        self.notice_drafts(state);
        // With little room, those that were sent last time must not take it all again.
        let mut served = std::mem::take(&mut self.written);
        let waiting = self.unserved.take().map(|first| served.split_off(&first)).unwrap_or_default();
        for entity in waiting.into_iter().chain(served) {
            let Some((draft, home)) = self.drafts.get_mut(&entity).zip(state.store.pages.slot(entity)) else {
                continue;
            };
            let (Some(epoch), slot) = (draft.epoch, state.face(home)) else { continue };
            let proposal = Proposal { entity, ask: Ask::Change(epoch), writes: draft.unsent(state, slot) };
            let fields: Vec<FieldId> = proposal.writes.iter().map(|write| write.0).collect();
            match self.outbox.check_room(&proposal) {
                _ if fields.is_empty() => {
                    // Its writes have undone each other, and no verdict will bring the news that they held off.
                    draft.mark_sent(state, slot, 0, &[]);
                    self.stirred.insert(entity);
                }
                Ok(()) => {
                    let stream = *draft.stream.get_or_insert_with(|| self.outbox.take_stream());
                    draft.mark_sent(state, slot, self.outbox.add(&state.schema, &proposal, stream, link), &fields);
                }
                Err(error) if proposal.weight() > MAX_REQUEST => {
                    draft.follow(state, home, &fields);
                    // It is never sent, so it has a number that no request has.
                    self.refused(u64::MAX, entity, RequestKind::Change, Refusal::OverLimit(error.to_string()));
                }
                Err(_) => {
                    self.written.insert(entity);
                    self.unserved.get_or_insert(entity);
                }
            }
        }
        self.outbox.send(link);
    }

    fn notice_drafts(&mut self, state: &State) {
        if !self.drafts.is_empty() {
            state.store.changes().for_each(|(field, run)| self.notice(state, field, run));
        }
    }
}

/// Receiving. A step is [`notice`](Self::notice), [`settle`](Self::settle), the world's events, and
/// [`finish_step`](Self::finish_step).
impl Requests {
    pub(super) fn receive(&mut self, waits: Waits, verdicts: Vec<Verdict>) -> Result<(), Malformed> {
        self.verdicts.push_back((waits, verdicts));
        if self.verdicts.len() > 2 * self.outbox.open.len() + SPARE_VERDICTS {
            return Err(Malformed("over 4096 verdicts are waiting for state"));
        }
        Ok(())
    }

    pub(super) fn has_verdicts(&self) -> bool {
        !self.verdicts.is_empty()
    }

    fn notice(&mut self, state: &State, field: FieldId, run: Run) {
        let ids = |set: &SlotSet| run.only(set.page(run.page)).slots().map(|slot| state.store.pages.id(slot));
        if run.page >= FIRST_LOCAL_PAGE {
            self.written.extend(ids(&state.drafts.offered));
        } else {
            self.stirred.extend(ids(if [HOLDER, EPOCH].contains(&field) {
                &state.store.pages.alive
            } else {
                &state.drafts.homes
            }));
        }
    }

    /// Brings the drafts in line with the server's state and verdicts.
    pub(super) fn settle(&mut self, state: &mut State, events: &mut VecDeque<ClientEvent>) {
        if self.me.is_none() || self.drafts.is_empty() && self.verdicts.is_empty() && !state.has_authorities() {
            return;
        }
        state.store.changes().for_each(|(field, run)| self.notice(state, field, run));
        let held = state.lives.born.iter().filter(|slot| state.link(**slot, HOLDER).is_some());
        self.stirred.extend(held.map(|slot| state.store.pages.id(*slot)));
        for index in 0..state.lives.adopted.len() {
            self.adopt(state, state.lives.adopted[index]);
        }
        let is_ready =
            |state: &State, waits: &Waits| waits.slots.iter().all(|slot| state.store.pages.seen(*slot) >= waits.tick);
        while let Some((_, verdicts)) = self.verdicts.pop_front_if(|front| is_ready(state, &front.0)) {
            verdicts.into_iter().for_each(|verdict| self.obey(state, verdict));
        }
        self.stirred.extend(
            state
                .lives
                .ended
                .iter()
                .map(|ended| state.store.pages.id(ended.0))
                .filter(|id| self.drafts.contains_key(id)),
        );
        for entity in std::mem::take(&mut self.stirred) {
            self.review(state, entity, events);
        }
    }

    /// An entity that this client made has come from the server, which shows that its spawn was accepted.
    fn adopt(&mut self, state: &mut State, home: Slot) {
        let (entity, me) = (state.store.pages.id(home), self.me.map(|me| me.1));
        let Some(draft) = self.drafts.get_mut(&entity) else { return };
        draft.adopt(state, home, state.link(home, OWNER) == me);
        self.stirred.insert(entity);
        let is_spawn = |open: &Open| open.entity == entity && matches!(open.ask, Ask::Spawn(_));
        let spawn = self.outbox.open.iter_mut().find(|open| is_spawn(open.1));
        if let Some((&number, open)) = spawn {
            open.is_reported = true;
            self.news.push(ClientEvent::Accepted { request: self.id(number), entity, kind: RequestKind::Spawn });
        }
    }

    fn obey(&mut self, state: &mut State, verdict: Verdict) {
        match verdict {
            Verdict::Accepted(numbers) => {
                let numbers: Vec<u64> = self.outbox.open.range(numbers).map(|open| *open.0).collect();
                numbers.into_iter().for_each(|number| self.conclude(state, number, Ok(Departure::OutOfView)));
            }
            Verdict::Unseen { number, is_despawned: true } => self.conclude(state, number, Ok(Departure::Despawned)),
            Verdict::Unseen { number, .. } => self.conclude(state, number, Ok(Departure::OutOfView)),
            Verdict::Refused(number, reason) => self.conclude(state, number, Err(reason)),
            Verdict::Overruled(entity, fields) => {
                self.outbox.heard += 1;
                self.reset(state, entity, &fields);
            }
        }
    }

    /// Closes a request. An accepted spawn whose entity has not come is removed here, for the reason that is given.
    fn conclude(&mut self, state: &mut State, number: u64, verdict: Result<Departure, Refusal>) {
        let Some(Open { entity, ask, fields, is_reported, .. }) = self.outbox.close(number) else { return };
        match (ask, self.drafts.get_mut(&entity)) {
            (Ask::Change(epoch), Some(draft)) if draft.epoch == Some(epoch) => {
                let fields = draft.settle(number, fields);
                self.stirred.insert(entity);
                if verdict.is_err() {
                    self.reset(state, entity, &fields);
                }
            }
            (Ask::Spawn(_), Some(_)) => {
                let own = state.store.pages.slot(entity).filter(|slot| state.drafts.offered.contains(*slot));
                own.into_iter().for_each(|own| state.end(own, *verdict.as_ref().unwrap_or(&Departure::Refused)));
            }
            _ => {}
        }
        match (verdict, ask) {
            (_, Ask::Release(_)) | (Ok(_), Ask::Change(_)) => {}
            _ if is_reported => {}
            (Ok(_), _) => self.news.push(ClientEvent::Accepted { request: self.id(number), entity, kind: ask.kind() }),
            (Err(reason), _) => self.refused(number, entity, ask.kind(), reason),
        }
    }

    fn refused(&mut self, number: u64, entity: EntityId, kind: RequestKind, reason: Refusal) {
        let refused = RefusedRequest { id: self.id(number), entity, kind, reason };
        tracing::debug!("{refused}");
        self.news.push(ClientEvent::Refused(refused));
    }

    fn reset(&mut self, state: &mut State, entity: EntityId, fields: &[FieldId]) {
        let home = state.store.pages.slot(entity).filter(|home| state.drafts.of(*home).is_some());
        if let Some((draft, home)) = self.drafts.get_mut(&entity).zip(home) {
            draft.follow(state, home, fields);
        }
    }

    /// Starts, follows or ends an entity's draft, as its home says.
    fn review(&mut self, state: &mut State, entity: EntityId, events: &mut VecDeque<ClientEvent>) {
        let home = state.store.pages.slot(entity).filter(|slot| slot.page() < FIRST_LOCAL_PAGE);
        let mine = home.filter(|home| self.me.is_some_and(|me| state.link(*home, HOLDER) == Some(me.1)));
        let epoch = mine.map(|home| state.stored(home, EPOCH).lanes()[0]);
        match (self.drafts.get_mut(&entity), mine.zip(epoch)) {
            (Some(draft), Some((home, epoch))) if draft.epoch.is_none_or(|held| held == epoch) => {
                if draft.epoch.replace(epoch).is_none() {
                    self.written.insert(entity);
                    self.gaining.push((entity, epoch));
                }
                draft.follow(state, home, &[]);
            }
            _ => {
                self.drop_draft(entity, events)
                    .into_iter()
                    .flat_map(|()| home)
                    .for_each(|home| state.close_draft(home));
                self.gaining.extend(epoch.map(|epoch| (entity, epoch)));
            }
        }
    }

    fn drop_draft(&mut self, entity: EntityId, events: &mut VecDeque<ClientEvent>) -> Option<()> {
        let draft = self.drafts.remove(&entity)?;
        self.outbox.free_stream(draft.stream);
        events.extend(draft.epoch.map(|_| ClientEvent::AuthorityLost { entity }));
        Some(())
    }

    pub(super) fn finish_step(&mut self, state: &mut State, events: &mut VecDeque<ClientEvent>) {
        for (entity, epoch) in std::mem::take(&mut self.gaining) {
            let Some(home) = state.store.pages.slot(entity) else { continue };
            #[allow(clippy::map_entry, reason = "a browser's map has no vacant entries")]
            if !self.drafts.contains_key(&entity) {
                // There are as many local slots as a server has, so only this client's own entities can fill them.
                let Ok(slot) = state.open_draft(home) else { continue };
                state.reset_draft(home);
                state.drafts.offered.add(slot.run());
                self.drafts.insert(entity, Draft::copied(state, home, epoch));
            }
            events.push_back(ClientEvent::AuthorityGained { entity });
        }
        events.extend(self.news.drain(..));
    }

    /// The connection is over. An entity whose spawn was waiting stays, as the client's own.
    pub(super) fn abandon(&mut self, state: &mut State, events: &mut VecDeque<ClientEvent>) {
        for entity in self.drafts.keys().copied().collect::<Vec<_>>() {
            self.drop_draft(entity, events);
        }
        state.drafts.offered.clear();
        for (number, open) in std::mem::take(&mut self.outbox).open {
            if !(open.is_reported || matches!(open.ask, Ask::Change(_) | Ask::Release(_))) {
                self.refused(number, open.entity, open.ask.kind(), Refusal::Disconnected);
            }
        }
        *self = Requests { news: std::mem::take(&mut self.news), ..Requests::default() };
    }
}
