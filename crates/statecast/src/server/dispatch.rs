//! The server's own calls. Who gets one is settled at the tick, once it is known who sees what.

use super::ServerEvent;
use super::intake::Intake;
use super::interest::{Viewer, Viewers};
use super::peers::{Peers, Session};
use super::view::View;
use crate::base::{ClientId, EntityId, Error, ErrorKind, Name, Slot, Tick, Time};
use crate::calls::{CallId, DropReason, Encoded, ReplyTo};
use crate::link::{Open, Replies};
use crate::schema::{Route, Schema};
use crate::snapshot::Called;
use crate::wire::{CallMessage, Waits};
use crate::world::State;

/// Which clients a server's call goes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum To<'a> {
    /// One client.
    Client(ClientId),
    /// Each of these, once.
    Clients(&'a [ClientId]),
    /// The clients in a group.
    Group(&'a str),
    /// The client that owns an entity, if one does.
    Owner(EntityId),
    /// The clients that see an entity.
    Viewers(EntityId),
    /// Every client.
    All,
}

/// Why a client may have a call. It is asked again before every resend.
#[derive(Clone, Debug)]
pub(super) enum Addressee {
    Named,
    Member(Name),
    Owner(Slot, EntityId),
    Viewer(Slot),
}

impl Addressee {
    fn includes(&self, state: &State, viewer: &Viewer, view: &View) -> bool {
        match self {
            Addressee::Named => true,
            Addressee::Member(group) => viewer.groups.contains(group),
            Addressee::Owner(slot, entity) => viewer.owned.contains(*slot) && state.store.pages.id(*slot) == *entity,
            Addressee::Viewer(slot) => view.visible.contains(*slot),
        }
    }

    /// The entity that the call was made on.
    pub(super) fn slot(&self) -> Option<Slot> {
        match self {
            Addressee::Owner(slot, _) | Addressee::Viewer(slot) => Some(*slot),
            Addressee::Named | Addressee::Member(_) => None,
        }
    }
}

#[derive(Debug)]
struct Outgoing {
    /// A call's id, or the tag of the call that this answers.
    purpose: Result<CallId, u64>,
    encoded: Encoded,
    entity: Option<EntityId>,
    addressee: Addressee,
    /// The only clients that are considered, if not all are.
    among: Option<Vec<ClientId>>,
    /// The entities that it names, as they were when it was made.
    slots: Vec<Slot>,
    level: u64,
}

#[derive(Debug, Default)]
pub(super) struct Dispatch {
    outgoing: Vec<Outgoing>,
    made: u64,
    /// The number of the level that calls are now made in.
    pub(super) level: u64,
    /// Calls that ran on the server itself and wait for its reply.
    local: Replies,
}

impl Dispatch {
    pub(super) fn next_id(&mut self) -> CallId {
        self.made += 1;
        CallId(self.made)
    }

    fn queue(&mut self, state: &State, mut call: Outgoing) {
        call.slots =
            call.entity.iter().chain(&call.encoded.named).filter_map(|id| state.store.pages.slot(*id)).collect();
        call.slots.sort_unstable();
        call.slots.dedup();
        self.outgoing.push(call);
    }

    /// Queues a call for clients.
    pub(super) fn call(&mut self, state: &State, peers: &Peers, to: To, encoded: Encoded) -> Result<CallId, Error> {
        let def = &state.schema.calls[encoded.index.0 as usize].def;
        let about = |error: Error| error.about(format_args!("call `{}`", def.title()));
        if def.route == Route::Server {
            return Err(about(Error::new(
                ErrorKind::NotAllowed,
                "it is declared `to = server`, so no client can get it",
            )));
        }
        let named = |clients: &[ClientId]| {
            clients.iter().try_for_each(|client| peers.session(*client).map(drop)).map_err(about)?;
            let mut clients = clients.to_vec();
            clients.sort_unstable();
            clients.dedup();
            Ok::<_, Error>((None, Addressee::Named, Some(clients)))
        };
        let (entity, addressee, among) = match to {
            To::Client(client) => named(&[client])?,
            To::Clients(clients) => named(clients)?,
            To::Group(group) => (None, Addressee::Member(group.into()), None),
            To::All => (None, Addressee::Named, None),
            To::Viewers(entity) => (Some(entity), Addressee::Viewer(state.slot(entity).map_err(about)?), None),
            To::Owner(entity) => {
                let slot = state.slot(entity).map_err(about)?;
                let text = format_args!("no client owns entity {entity}; `call_on` runs such a call on the server");
                let owner = state.graph.owning(slot).ok_or_else(|| about(Error::new(ErrorKind::NoClient, text)))?;
                (Some(entity), Addressee::Owner(slot, entity), Some(vec![owner]))
            }
        };
        let id = self.next_id();
        self.queue(
            state,
            Outgoing { purpose: Ok(id), encoded, entity, addressee, among, slots: Vec::new(), level: self.level },
        );
        Ok(id)
    }

    /// Runs a call on the server, by way of its queue of events.
    pub(super) fn call_locally(&mut self, schema: &Schema, open: Open, bytes: &[u8], now: Time, intake: &mut Intake) {
        if let Some(call) = self.local.call_locally(schema, open, bytes, now) {
            intake.push(ServerEvent::Call(call));
        }
    }

    pub(super) fn reply(
        &mut self,
        state: &State,
        client: Option<ClientId>,
        (encoded, to): (Encoded, ReplyTo),
        intake: &mut Intake,
    ) {
        match to {
            ReplyTo::Peer(tag) => {
                let (addressee, among) = (Addressee::Named, Some(client.into_iter().collect()));
                self.queue(
                    state,
                    Outgoing {
                        purpose: Err(tag),
                        encoded,
                        entity: None,
                        addressee,
                        among,
                        slots: Vec::new(),
                        level: self.level,
                    },
                );
            }
            ReplyTo::Local(tag) => {
                if let Ok(Some(reply)) = self.local.answer(&state.schema, tag, &encoded.bytes) {
                    intake.push(ServerEvent::Reply(reply));
                }
            }
        }
    }

    pub(super) fn has_calls(&self) -> bool {
        !self.outgoing.is_empty()
    }

    /// This tick's calls, or those for one client, each with the slots that it names. Replies are left out.
    pub(super) fn pending(
        &self,
        state: &State,
        client: Option<(&Viewer, &View)>,
    ) -> impl Iterator<Item = (Called, &[Slot])> {
        let is_wanted = move |call: &&Outgoing| {
            call.purpose.is_ok()
                && client.is_none_or(|(viewer, view)| {
                    call.among.as_ref().is_none_or(|among| among.contains(&viewer.id))
                        && call.addressee.includes(state, viewer, view)
                })
        };
        self.outgoing.iter().filter(is_wanted).map(move |call| {
            let is_open = call.among.is_none() && matches!(call.addressee, Addressee::Named | Addressee::Viewer(_));
            let (index, args, is_private) =
                (call.encoded.index, call.encoded.bytes.clone(), client.is_none() && !is_open);
            (Called { index, entity: call.entity, args, is_private }, &call.slots[..])
        })
    }

    /// Hands this tick's calls to their clients' channels.
    pub(super) fn send(&mut self, state: &State, viewers: &Viewers, peers: &mut Peers, now: Time, intake: &mut Intake) {
        for call in self.outgoing.drain(..) {
            let mut offer = |client: ClientId, session: Option<&mut Session>| {
                let sent = match session.zip(viewers.index(client)) {
                    None => Err(DropReason::Disconnected),
                    Some((session, index)) if call.addressee.includes(state, &viewers.all[index], &session.view) => {
                        call.send(state, session, now)
                    }
                    Some(_) if call.among.is_some() => Err(DropReason::LeftAudience),
                    Some(_) => Ok(()),
                };
                let Err(reason) = sent else { return false };
                match call.open() {
                    Some(open) => intake.push_dropped(Some(client), open.dropped(&state.schema, reason)),
                    None => tracing::debug!("a reply to client {client} was dropped: {reason}"),
                }
                true
            };
            let clients = call.among.clone().unwrap_or_else(|| peers.sessions().map(|session| session.0).collect());
            for client in clients {
                if offer(client, peers.session_mut(client).ok()) {
                    peers.all.modify(client, |peer| peer.socket.stats.calls_dropped += 1);
                }
            }
        }
    }

    /// Reports the calls that ran on the server and whose replies are overdue.
    pub(super) fn expire(&mut self, schema: &Schema, now: Time, intake: &mut Intake) {
        while let Some(open) = self.local.pop_expired(now) {
            intake.push_dropped(None, open.dropped(schema, DropReason::TimedOut));
        }
    }
}

/// Withdraws whatever a client may no longer have, and returns how many unreliable calls that drops.
pub(super) fn withdraw_lapsed(state: &State, viewer: &Viewer, session: &mut Session) -> usize {
    session.ledger.withdraw_unless(&mut session.messages, |addressee| addressee.includes(state, viewer, &session.view));
    session.loose.extract_if(.., |(addressee, _)| !addressee.includes(state, viewer, &session.view)).count()
}

impl Outgoing {
    fn open(&self) -> Option<Open> {
        self.purpose.ok().map(|id| Open { id, call: self.encoded.index, entity: self.entity })
    }

    fn send(&self, state: &State, session: &mut Session, now: Time) -> Result<(), DropReason> {
        let (call, tick) = (self.encoded.index, state.store.now);
        let (is_reply, bytes) = (self.purpose.is_err(), self.encoded.bytes.clone());
        let is_in_step = !is_reply && state.schema.calls[call.0 as usize].def.is_in_step;
        let mut message = CallMessage {
            call,
            is_reply,
            tag: self.purpose.err(),
            entity: self.entity,
            waits: Waits { tick: if is_in_step { tick } else { Tick(0) }, slots: Vec::new() },
            level: self.level,
            after: 0,
            bytes,
        };
        let Some(channel) = state.schema.calls[call.0 as usize].def.channel else {
            session.flow.meter.iter_mut().for_each(|meter| meter.sent(&message));
            session.loose.push((self.addressee.clone(), message));
            return Ok(());
        };
        if !session.ledger.has_room(&session.messages, message.bytes.len()) {
            return Err(DropReason::QueueFull);
        }
        let slots = self.slots.iter().copied().filter(|slot| session.view.visible.contains(*slot));
        message.waits.slots = slots.collect();
        if !message.waits.slots.is_empty() {
            message.waits.tick = tick;
        }
        message.waits.slots.iter().for_each(|slot| session.view.touch(*slot, tick));
        if let Some(open) = self.open() {
            message.tag = session.ledger.replies.expect(&state.schema, open, now);
        }
        session.flow.meter.iter_mut().for_each(|meter| meter.sent(&message));
        session.ledger.send(&mut session.messages, channel, &message, self.open(), self.addressee.clone());
        Ok(())
    }
}
