//! Clients' requests and authority: what is checked, what is accepted unasked, and what accepting does.

mod desk;
mod effects;
mod front;
mod grant;
mod leases;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub(super) use desk::{Desk, Entry};
use effects::Subject;
use grant::Grant;
use leases::Leases;

use super::peers::{Peers, Session};
use super::replicator::Replicator;
use super::send::Pacing;
use super::{ServerEvent, ServerSettings};
use crate::base::{ClientId, EntityId, Slot, SlotSet, Tick, Time};
use crate::requests::{Ask, Refusal, RefusedRequest, Request, RequestId, Write};
use crate::schema::{Audience, ComponentId, EPOCH, HOLDER, Stored};
use crate::world::{State, World};

/// A game's check of the requests that are accepted automatically.
pub(super) type Validator<'a> = &'a mut dyn FnMut(&Request, &World) -> Result<(), String>;

/// Who sent a request, and what deciding it needs.
#[derive(Debug)]
pub(super) struct Sender<'a> {
    client: ClientId,
    session: &'a mut Session,
    is_spectating: bool,
    level: u64,
    torn: &'a SlotSet,
    pacing: &'a mut Pacing,
}

impl<'a> Sender<'a> {
    pub(super) fn new(client: ClientId, session: &'a mut Session, replicator: &'a mut Replicator) -> Sender<'a> {
        let viewers = &replicator.interest.viewers;
        let is_spectating = viewers.index(client).is_some_and(|index| viewers.all[index].spectates.is_some());
        let (level, torn) = (replicator.level.number, &replicator.interest.rules.torn);
        Sender { client, session, is_spectating, level, torn, pacing: &mut replicator.pacing }
    }
}

#[derive(Debug, Default)]
pub(super) struct Requests {
    grants: BTreeMap<Slot, Grant>,
    /// The entities and the components whose changes are accepted unasked. The id tells when a slot was reused.
    trusted: BTreeMap<Slot, EntityId>,
    trusted_components: BTreeSet<ComponentId>,
    /// When each request that the game was asked about is refused for lack of an answer, earliest first.
    deadlines: VecDeque<(Tick, RequestId)>,
    /// The last epoch of any entity that was withdrawn. One that is back goes on from there, so that writes under an
    /// authority of its earlier life are not taken for new ones (C7).
    retired: u32,
}

fn over_limit(text: impl ToString) -> Refusal {
    Refusal::OverLimit(text.to_string())
}

impl Requests {
    /// Deals with a request as it leaves the queue, and returns what the game must be told.
    pub(super) fn surface(
        &mut self,
        world: &mut World,
        mut sender: Sender,
        mut entry: Entry,
        (settings, now): (&ServerSettings, Time),
        validate: Option<Validator>,
    ) -> Option<ServerEvent> {
        let id = RequestId { client: sender.client, number: entry.number };
        sender.session.desk.surfaced = entry.number + 1;
        let checked = self.check(&world.state, &mut sender, &mut entry);
        let mut verdict = checked.and_then(|()| admit(&world.state, &mut sender.session.desk, &entry, settings, now));
        if verdict.is_ok() && !self.is_automatic(&world.state, &sender, &entry) {
            let request = describe(&world.state, id, &entry);
            self.deadlines.push_back((Tick(world.state.store.now.0 + settings.ticks(settings.request_timeout)), id));
            sender.session.desk.open.insert(entry.number, entry);
            return Some(ServerEvent::Request(request));
        }
        if let Some(validate) = validate.filter(|_| verdict.is_ok() && matches!(entry.proposal.ask, Ask::Change(_))) {
            verdict = validate(&describe(&world.state, id, &entry), world).map_err(Refusal::Declined);
        }
        let refused = self.decide(&mut world.state, &mut sender, entry, verdict).err()?;
        Some(ServerEvent::Refused(refused))
    }

    /// Whether the client may ask for this as things stand. It is asked again on accepting, since they may have changed.
    fn check(&mut self, state: &State, sender: &mut Sender, entry: &mut Entry) -> Result<(), Refusal> {
        let (entity, ask) = (entry.proposal.entity, entry.proposal.ask);
        if let Ask::Spawn(_) = ask {
            return if entry.level == sender.level { Ok(()) } else { Err(Refusal::OldLevel) };
        }
        // A client gets the same answer about an entity that is hidden from it as about one that does not exist.
        let slot =
            state.store.pages.slot(entity).filter(|slot| !sender.torn.contains(*slot)).ok_or(Refusal::NoEntity)?;
        let grant = self.grants.get_mut(&slot).filter(|grant| grant.client == sender.client);
        let is_owner = state.graph.owning(slot) == Some(sender.client);
        match (ask, grant) {
            (_, None) if !is_owner && !sender.session.view.visible.contains(slot) => Err(Refusal::NoEntity),
            (Ask::Release(epoch), Some(grant)) if grant.epoch == epoch => Ok(()),
            _ if entry.level != sender.level => Err(Refusal::OldLevel),
            (Ask::Change(epoch), Some(grant)) if grant.epoch == epoch => {
                grant.review(state, slot, &mut sender.session.desk);
                if grant.sift(entry) { Ok(()) } else { Err(Refusal::Overruled) }
            }
            (Ask::Change(_) | Ask::Release(_), _) => Err(Refusal::NoAuthority),
            _ if state.is_controller(slot) => Err(Refusal::NotAllowed("that is a controller".into())),
            _ if state.mirrors.contains(slot) => Err(Refusal::NotAllowed("that is another shard's".into())),
            (Ask::Despawn, None) if !is_owner => Err(Refusal::NoAuthority),
            (Ask::Authority, None) if !is_owner && sender.is_spectating => {
                Err(Refusal::NotAllowed("the client is spectating, so it may ask only for what it owns".into()))
            }
            _ => Ok(()),
        }
    }

    fn is_automatic(&self, state: &State, sender: &Sender, entry: &Entry) -> bool {
        let (proposal, slot) = (&entry.proposal, state.store.pages.slot(entry.proposal.entity));
        match proposal.ask {
            Ask::Change(_) if sender.session.desk.would_overtake(proposal) => false,
            Ask::Change(_) => {
                let is_trusted =
                    |write: &(_, Write)| self.trusted_components.contains(&state.schema.info(write.0).component);
                slot.and_then(|slot| self.trusted.get(&slot)) == Some(&proposal.entity)
                    || proposal.writes.iter().all(is_trusted)
            }
            Ask::Authority => slot.and_then(|slot| self.holder(slot)) == Some(sender.client),
            Ask::Release(_) => true,
            Ask::Spawn(_) | Ask::Despawn => false,
        }
    }

    /// Carries out a verdict. An acceptance can still fail, and is then a refusal.
    fn decide(
        &mut self,
        state: &mut State,
        sender: &mut Sender,
        entry: Entry,
        verdict: Result<(), Refusal>,
    ) -> Result<(), RefusedRequest> {
        let verdict = verdict.and_then(|()| self.apply(state, sender, &entry));
        refuse_or_accept(sender.client, &mut sender.session.desk, &entry, verdict)
    }

    fn apply(&mut self, state: &mut State, sender: &mut Sender, entry: &Entry) -> Result<(), Refusal> {
        let (proposal, controller) = (&entry.proposal, sender.session.controller);
        Subject::new(state, proposal).check_sizes().map_err(over_limit)?;
        let slot = match proposal.ask {
            Ask::Spawn(prefab) => {
                state.place(prefab, proposal.writes.first().map(|write| write.0)).map_err(over_limit)?
            }
            _ => state.store.pages.slot(proposal.entity).ok_or(Refusal::NoEntity)?,
        };
        match proposal.ask {
            Ask::Spawn(prefab) => {
                state.arrive(slot, proposal.entity, prefab);
                effects::apply(state, slot, &proposal.writes);
                state.link_owner(slot, state.store.pages.slot(controller));
                sender.session.desk.note_unechoed(state, slot, entry.number);
            }
            Ask::Change(_) => {
                effects::apply(state, slot, &proposal.writes);
                self.grants.entry(slot).and_modify(|grant| grant.record(state, slot, entry, &mut sender.session.desk));
            }
            Ask::Despawn => state.despawn(slot),
            Ask::Authority => self.set_authority(state, sender.pacing, slot, Some((sender.client, controller))),
            Ask::Release(_) => self.set_authority(state, sender.pacing, slot, None),
        }
        Ok(())
    }

    pub(super) fn holder(&self, slot: Slot) -> Option<ClientId> {
        self.grants.get(&slot).map(|grant| grant.client)
    }

    /// `holder` is a client and its controller.
    pub(super) fn set_authority(
        &mut self,
        state: &mut State,
        pacing: &mut Pacing,
        slot: Slot,
        holder: Option<(ClientId, EntityId)>,
    ) {
        if self.holder(slot) == holder.map(|holder| holder.0) {
            return;
        }
        let last = state.stored(slot, EPOCH).lanes()[0];
        let epoch = if last == 0 { self.retired } else { last }.wrapping_add(1);
        state.set_link(slot, HOLDER, holder.map(|holder| holder.1));
        state.write(slot, EPOCH, &Stored::Lanes([epoch][..].into()));
        pacing.hurry(slot);
        match holder {
            Some((client, _)) => self.grants.insert(slot, Grant::new(client, epoch)),
            None => self.grants.remove(&slot),
        };
    }

    /// For an entity that has ended, and may come back.
    pub(super) fn retire(&mut self, state: &State, slot: Slot) {
        self.retired = self.retired.max(state.stored(slot, EPOCH).lanes()[0]);
    }

    /// Takes back all that a client has authority over.
    pub(super) fn revoke(&mut self, state: &mut State, pacing: &mut Pacing, client: ClientId) {
        let is_held = |slot: &Slot| self.holder(*slot) == Some(client) && state.store.pages.alive.contains(*slot);
        for slot in self.grants.keys().copied().filter(is_held).collect::<Vec<_>>() {
            self.set_authority(state, pacing, slot, None);
        }
    }

    /// Overrules what the server has written on this tick, and refuses what the game has left unanswered for too long.
    pub(super) fn tick(&mut self, state: &State, peers: &mut Peers) -> Vec<RefusedRequest> {
        self.grants.retain(|slot, grant| {
            let session = peers.session_mut(grant.client).ok().filter(|_| state.store.pages.alive.contains(*slot));
            session.map(|session| grant.review(state, *slot, &mut session.desk)).is_some()
        });
        let overdue = std::iter::from_fn(|| self.deadlines.pop_front_if(|deadline| deadline.0 <= state.store.now));
        let refuse = |(_, id): (Tick, RequestId)| {
            let desk = &mut peers.session_mut(id.client).ok()?.desk;
            let entry = desk.open.remove(&id.number)?;
            refuse_or_accept(id.client, desk, &entry, Err(Refusal::Unanswered)).err()
        };
        overdue.filter_map(refuse).collect()
    }
}

/// The checks that are made once: the limits, the lease, and what no client may write.
fn admit(state: &State, desk: &mut Desk, entry: &Entry, settings: &ServerSettings, now: Time) -> Result<(), Refusal> {
    let proposal = &entry.proposal;
    let cost = 1.0 + (Subject::new(state, proposal).work() / 1024) as f64;
    if !matches!(proposal.ask, Ask::Release(_)) && !desk.afford(cost, now, settings.request_rate) {
        return Err(over_limit("the client passed the server's `request_rate`"));
    }
    if let Some((field, _)) =
        proposal.writes.iter().find(|write| state.schema.info(write.0).def.audience == Audience::Server)
    {
        return Err(Refusal::NotAllowed(format!("{} is for the server only", state.schema.title(*field))));
    }
    if let Ask::Spawn(_) = proposal.ask {
        if state.store.pages.slot(proposal.entity).is_some() || !desk.leases.spend(proposal.entity) {
            return Err(Refusal::NotAllowed("its id was not lent to the client, is too old, or has been used".into()));
        }
        if desk.made.len() >= settings.max_client_entities {
            let waiting: BTreeSet<EntityId> = desk.open.values().map(|open| open.proposal.entity).collect();
            desk.made.retain(|entity| state.store.pages.slot(*entity).is_some() || waiting.contains(entity));
        }
        if desk.made.len() >= settings.max_client_entities {
            let most = settings.max_client_entities;
            return Err(over_limit(format_args!(
                "the client has made {most} entities, the server's `max_client_entities`"
            )));
        }
        desk.made.insert(proposal.entity);
    }
    Ok(())
}

fn refuse_or_accept(
    client: ClientId,
    desk: &mut Desk,
    entry: &Entry,
    verdict: Result<(), Refusal>,
) -> Result<(), RefusedRequest> {
    desk.conclude(entry, verdict.clone());
    let (id, proposal) = (RequestId { client, number: entry.number }, &entry.proposal);
    let refused =
        verdict.map_err(|reason| RefusedRequest { id, entity: proposal.entity, kind: proposal.ask.kind(), reason });
    refused.inspect_err(|refused| tracing::debug!("{refused}"))
}

fn describe(state: &State, id: RequestId, entry: &Entry) -> Request {
    let proposal = &entry.proposal;
    let prefab = if let Ask::Spawn(prefab) = proposal.ask { prefab } else { None };
    let changes = Subject::new(state, proposal).changes();
    Request { id, sender: id.client, entity: proposal.entity, kind: proposal.ask.kind(), prefab, changes }
}
