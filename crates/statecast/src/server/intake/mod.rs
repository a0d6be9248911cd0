//! The server's one queue of events, and the checks on what clients put in it.

mod gate;

use std::collections::{BTreeMap, VecDeque};

pub(super) use gate::Gate;

use super::interest::Viewers;
use super::peers::{Peers, Session, Stage};
use super::requests::{Desk, Entry};
use super::{ServerEvent, ServerSettings};
use crate::base::limits::CALL_CHANNELS;
use crate::base::{ClientId, EntityId, Stats};
use crate::bits::Malformed;
use crate::calls::{DropReason, DroppedCall, IncomingCall, Reply, ReplyTo};
use crate::link::Delivery;
use crate::schema::{CallIndex, Route, Schema};
use crate::wire::{CallMessage, Control};
use crate::world::World;

/// A game's check of clients' calls.
pub(super) type Validator<'a> = &'a mut dyn FnMut(&IncomingCall, &World) -> Result<(), String>;

/// A client's call. It stays as bytes until it is polled, so the queue holds no more than what was sent.
#[derive(Debug)]
struct Waiting {
    entity: EntityId,
    channel: Option<u8>,
    message: CallMessage,
    /// The entities that it names, once it has been found to wait for a verdict.
    named: Vec<EntityId>,
}

#[derive(Debug)]
enum Sent {
    Call(Box<Waiting>),
    /// Requests that are still bytes, and one that has been read.
    Batch(Vec<u8>),
    Request(Box<Entry>),
}

impl Sent {
    fn channel(&self) -> Option<u8> {
        if let Sent::Call(call) = self { call.channel } else { Some(0) }
    }

    /// A call follows the writes to the entities that it names, and so does a request that writes nothing.
    fn must_wait(&self, desk: &Desk) -> bool {
        match self {
            Sent::Call(call) => desk.holds_up(call.message.after, &call.named),
            Sent::Request(entry) => desk.is_behind(&entry.proposal),
            Sent::Batch(_) => false,
        }
    }
}

#[derive(Debug)]
enum Queued {
    Event(ServerEvent),
    Sent(ClientId, Sent),
}

#[derive(Debug)]
pub(super) enum Polled {
    Event(ServerEvent),
    Request(ClientId, Box<Entry>),
    /// What a client sent could not even be read.
    Violation(ClientId, Malformed),
}

#[derive(Debug, Default)]
pub(super) struct Intake {
    queue: VecDeque<Queued>,
    /// By client and channel: something that waits for a verdict, and all that came after it.
    parked: BTreeMap<(ClientId, u8), VecDeque<Sent>>,
}

impl Intake {
    #[inline]
    pub(super) fn push(&mut self, event: ServerEvent) {
        self.queue.push_back(Queued::Event(event));
    }

    pub(super) fn push_dropped(&mut self, client: Option<ClientId>, dropped: DroppedCall) {
        let dropped = DroppedCall { client, ..dropped };
        tracing::debug!("{dropped}");
        self.push(ServerEvent::CallDropped(dropped));
    }

    /// Takes in the messages that a client's packet completed, and returns those that are not its business.
    pub(super) fn receive(
        &mut self,
        client: ClientId,
        (session, stats): (&mut Session, &mut Stats),
        schema: &Schema,
        settings: &ServerSettings,
    ) -> Result<Vec<Control>, Malformed> {
        let mut others = Vec::new();
        while let Some(delivery) = session.messages.poll() {
            let (place, message) = match delivery {
                Delivery::Control(Control::Settled { channel, count }) => {
                    session.ledger.settle(channel, count);
                    continue;
                }
                Delivery::Control(Control::Dropped { channel, number, reason }) => {
                    let reason = if reason == DropReason::OldLevel { reason } else { DropReason::LeftAudience };
                    if let Some(open) = session.ledger.take_dropped(channel, number) {
                        stats.calls_dropped += 1;
                        self.push_dropped(Some(client), open.dropped(schema, reason));
                    }
                    continue;
                }
                Delivery::Control(Control::Ping) => continue,
                Delivery::Control(control) => {
                    others.push(control);
                    continue;
                }
                Delivery::Requests(batch) => {
                    session.desk.arrive(&batch, settings)?;
                    self.queue.push_back(Queued::Sent(client, Sent::Batch(batch)));
                    continue;
                }
                Delivery::Reliable(_, None) => return Err(NOT_FOR_CLIENTS),
                Delivery::Reliable(channel, Some(message)) => (Some((channel, session.gate.arrive(channel))), message),
                Delivery::Loose(message) => (None, message),
            };
            let def = &schema.call(message.call).ok_or(Malformed("an unknown call"))?.def;
            let channel = place.map(|place| place.0);
            if def.channel != channel || def.reply.is_some() != message.tag.is_some() || !message.waits.slots.is_empty()
            {
                return Err(Malformed("a call that does not match its definition"));
            }
            if message.bytes.len() > settings.max_call_size {
                return Err(Malformed("a call passes `max_call_size`"));
            }
            session.flow.meter.iter_mut().for_each(|meter| meter.received(&message));
            if let Some(tag) = message.tag.filter(|_| message.is_reply) {
                if let Some(reply) = session.ledger.replies.answer(schema, tag, &message.bytes)? {
                    self.push(ServerEvent::Reply(Reply { sender: Some(client), ..reply }));
                }
            } else if def.route != Route::Server {
                return Err(NOT_FOR_CLIENTS);
            } else if session.gate.admit(place, &message, &mut session.messages, settings) {
                let entity = message.entity.unwrap_or(session.controller);
                let call = Waiting { entity, channel, message, named: Vec::new() };
                self.queue.push_back(Queued::Sent(client, Sent::Call(Box::new(call))));
            } else {
                stats.calls_dropped += 1;
            }
        }
        Ok(others)
    }

    /// Puts back, at the front of the queue, whatever of a client's no longer has to wait.
    pub(super) fn unpark(&mut self, client: ClientId, desk: &Desk) {
        self.release(client, |first| !first.must_wait(desk));
    }

    /// For a client that has left. What it sent is dealt with, in its order, as any leaver's is.
    pub(super) fn forget(&mut self, client: ClientId) {
        self.release(client, |_| true);
    }

    fn release(&mut self, client: ClientId, is_free: impl Fn(&Sent) -> bool) {
        let channels = (client, 0)..(client, CALL_CHANNELS);
        for (_, parked) in self.parked.extract_if(channels, |_, parked| parked.front().is_none_or(&is_free)) {
            parked.into_iter().rev().for_each(|sent| self.queue.push_front(Queued::Sent(client, sent)));
        }
    }

    /// What comes next. A call is checked as it leaves the queue, since an earlier one may have changed who owns what.
    pub(super) fn poll(
        &mut self,
        world: &World,
        peers: &mut Peers,
        sights: (&Viewers, u64),
        validate: Validator,
    ) -> Option<Polled> {
        loop {
            // A burst, such as the spawning of a level, must not keep its memory: a process may hold many servers.
            if self.queue.is_empty() && self.queue.capacity() > 8 {
                self.queue.shrink_to((self.queue.capacity() / 2).min(4096));
            }
            let (client, mut sent) = match self.queue.pop_front()? {
                Queued::Event(event) => return Some(Polled::Event(event)),
                Queued::Sent(client, sent) => (client, sent),
            };
            if let Some(parked) = sent.channel().and_then(|channel| self.parked.get_mut(&(client, channel))) {
                parked.push_back(sent);
                continue;
            }
            let call = match &mut sent {
                Sent::Call(waiting) => match read_call(world.schema(), client, waiting) {
                    Ok(call) => Some(call),
                    Err(malformed) => return Some(Polled::Violation(client, malformed)),
                },
                _ => None,
            };
            let desk = peers.session_mut(client).ok().map(|session| &mut session.desk);
            if let Some(channel) = sent.channel().filter(|_| desk.as_ref().is_some_and(|desk| sent.must_wait(desk))) {
                self.parked.insert((client, channel), [sent].into());
                continue;
            }
            match (sent, call, desk) {
                (Sent::Call(waiting), Some(call), _) => {
                    return Some(Polled::Event(judge(world, peers, sights, (&waiting, call), validate)));
                }
                (Sent::Request(entry), ..) => return Some(Polled::Request(client, entry)),
                (Sent::Batch(bytes), _, Some(desk)) => match desk.read(world.schema(), &bytes) {
                    Ok(entries) => {
                        let requests = entries.into_iter().rev().map(|entry| Sent::Request(Box::new(entry)));
                        requests.for_each(|request| self.queue.push_front(Queued::Sent(client, request)));
                    }
                    Err(malformed) => return Some(Polled::Violation(client, malformed)),
                },
                _ => {}
            }
        }
    }
}

fn read_call(schema: &Schema, client: ClientId, waiting: &mut Waiting) -> Result<IncomingCall, Malformed> {
    let Waiting { entity, message, named, .. } = waiting;
    let call = IncomingCall::decode(schema, message.call, &message.bytes)?;
    if message.after > 0 && named.is_empty() {
        named.push(*entity);
        call.args.references(named);
        named.sort_unstable();
    }
    Ok(IncomingCall { sender: Some(client), entity: Some(*entity), reply_to: message.tag.map(ReplyTo::Peer), ..call })
}

/// Lets a call run, or drops it and says why.
fn judge(
    world: &World,
    peers: &mut Peers,
    (viewers, level): (&Viewers, u64),
    (waiting, call): (&Waiting, IncomingCall),
    validate: Validator,
) -> ServerEvent {
    let (Waiting { entity, channel, message, .. }, client) = (waiting, call.sender.unwrap_or(ClientId(0)));
    let refusal = match () {
        () if message.level != level => Some(DropReason::OldLevel),
        // The requests that it follows went with the client.
        () if message.after > 0 && peers.session(client).is_err() => Some(DropReason::Disconnected),
        () => refusal(world, (peers, viewers), client, *entity, message.call),
    };
    let refusal = refusal.or_else(|| validate(&call, world).err().map(DropReason::Refused));
    if let Some((Stage::Playing(session), socket)) =
        peers.all.get_mut(&client).map(|peer| (&mut peer.stage, &mut peer.socket))
    {
        session.gate.leave(*channel, message, refusal.clone(), &mut session.messages);
        socket.stats.calls_dropped += u64::from(refusal.is_some());
    }
    let Some(reason) = refusal else { return ServerEvent::Call(call) };
    let (name, owner) = (world.schema().calls[message.call.0 as usize].def.title(), world.owning_client(*entity));
    let dropped = DroppedCall { client: Some(client), owner, ..DroppedCall::new(None, name, Some(*entity), reason) };
    tracing::debug!("{dropped}");
    ServerEvent::CallDropped(dropped)
}

const NOT_FOR_CLIENTS: Malformed = Malformed("a client sent what only a server may");

/// A client gets the same answer about an entity that is hidden from it as about one that does not exist.
fn refusal(
    world: &World,
    (peers, viewers): (&Peers, &Viewers),
    client: ClientId,
    entity: EntityId,
    call: CallIndex,
) -> Option<DropReason> {
    let state = &world.state;
    let Some(slot) = state.store.pages.slot(entity) else { return Some(DropReason::NoEntity) };
    if state.graph.owning(slot) == Some(client) {
        return None;
    }
    // What it could see went with it.
    let Ok(session) = peers.session(client) else { return Some(DropReason::Disconnected) };
    if !session.view.visible.contains(slot) {
        Some(DropReason::NoEntity)
    } else if !state.schema.calls[call.0 as usize].def.is_open {
        Some(DropReason::NotOwner)
    } else {
        // What a spectator sees is another's sight, which gives it no right even to open calls.
        let is_spectating = viewers.index(client).is_some_and(|index| viewers.all[index].spectates.is_some());
        is_spectating.then_some(DropReason::Spectating)
    }
}
