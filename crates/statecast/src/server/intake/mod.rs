//! The server's one queue of events, and the checks on what clients put in it.

mod gate;

use std::collections::VecDeque;

pub(super) use gate::Gate;

use super::interest::Viewers;
use super::peers::{Peers, Session, Stage};
use super::{ServerEvent, ServerSettings};
use crate::base::{ClientId, EntityId, Stats};
use crate::bits::Malformed;
use crate::calls::{DropReason, DroppedCall, IncomingCall, Reply, ReplyTo};
use crate::link::Delivery;
use crate::schema::{CallIndex, Route, Schema};
use crate::wire::{CallMessage, Control};
use crate::world::World;

/// A client's call. It stays as bytes until it is polled, so the queue holds no more than what was sent.
#[derive(Debug)]
struct Waiting {
    client: ClientId,
    entity: EntityId,
    channel: Option<u8>,
    message: CallMessage,
}

#[derive(Debug)]
enum Queued {
    Event(ServerEvent),
    Call(Box<Waiting>),
}

/// What came of a client's call that could not even be read.
#[derive(Debug)]
pub(super) struct Violation(pub(super) ClientId, pub(super) Malformed);

#[derive(Debug, Default)]
pub(super) struct Intake {
    queue: VecDeque<Queued>,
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

    /// Takes in the messages that a client's packet completed.
    pub(super) fn receive(
        &mut self,
        client: ClientId,
        (session, stats): (&mut Session, &mut Stats),
        schema: &Schema,
        settings: &ServerSettings,
    ) -> Result<(), Malformed> {
        while let Some(delivery) = session.messages.poll() {
            let (place, message) = match delivery {
                Delivery::Control(Control::Settled { channel, count }) => {
                    session.ledger.settle(channel, count);
                    continue;
                }
                Delivery::Control(Control::Dropped { channel, number, .. }) => {
                    if let Some(open) = session.ledger.take_dropped(channel, number) {
                        stats.calls_dropped += 1;
                        self.push_dropped(Some(client), open.dropped(schema, DropReason::LeftAudience));
                    }
                    continue;
                }
                Delivery::Control(Control::Ping) => continue,
                Delivery::Control(_) | Delivery::Reliable(_, None) => return Err(NOT_FOR_CLIENTS),
                Delivery::Reliable(channel, Some(message)) => (Some((channel, session.gate.arrive(channel))), message),
                Delivery::Loose(message) => (None, message),
            };
            let def = &schema.call(message.call).ok_or(Malformed("an unknown call"))?.def;
            let channel = place.map(|place| place.0);
            if def.channel != channel || def.reply.is_some() != message.tag.is_some() || !message.waits.slots.is_empty()
            {
                return Err(Malformed("a call that does not match its definition"));
            }
            if let Some(tag) = message.tag.filter(|_| message.is_reply) {
                if let Some(reply) = session.ledger.replies.answer(schema, tag, &message.bytes)? {
                    self.push(ServerEvent::Reply(Reply { sender: Some(client), ..reply }));
                }
            } else if def.route != Route::Server {
                return Err(NOT_FOR_CLIENTS);
            } else if session.gate.admit(place, &message, &mut session.messages, settings) {
                let entity = message.entity.unwrap_or(session.controller);
                self.queue.push_back(Queued::Call(Box::new(Waiting { client, entity, channel, message })));
            } else {
                stats.calls_dropped += 1;
            }
        }
        Ok(())
    }

    /// The next event. A call is checked as it leaves the queue, since an earlier one may have changed who owns what.
    pub(super) fn poll(
        &mut self,
        world: &World,
        (peers, viewers): (&mut Peers, &Viewers),
        validate: impl FnOnce(&IncomingCall, &World) -> Result<(), String>,
    ) -> Option<Result<ServerEvent, Violation>> {
        if self.queue.is_empty() && self.queue.capacity() > 4096 {
            self.queue = VecDeque::new();
        }
        let Waiting { client, entity, channel, message } = match self.queue.pop_front()? {
            Queued::Event(event) => return Some(Ok(event)),
            Queued::Call(waiting) => *waiting,
        };
        let call = match IncomingCall::decode(world.schema(), message.call, &message.bytes) {
            Ok(call) => IncomingCall {
                sender: Some(client),
                entity: Some(entity),
                reply_to: message.tag.map(ReplyTo::Peer),
                ..call
            },
            Err(malformed) => return Some(Err(Violation(client, malformed))),
        };
        let refusal = refusal(world, (peers, viewers), client, entity, message.call)
            .or_else(|| validate(&call, world).err().map(DropReason::Refused));
        if let Some((Stage::Playing(session), socket)) =
            peers.all.get_mut(&client).map(|peer| (&mut peer.stage, &mut peer.socket))
        {
            session.gate.leave(channel, &message, refusal.clone(), &mut session.messages);
            socket.stats.calls_dropped += u64::from(refusal.is_some());
        }
        let Some(reason) = refusal else { return Some(Ok(ServerEvent::Call(call))) };
        let name = world.schema().calls[message.call.0 as usize].def.title();
        let owner = world.owning_client(entity);
        let dropped = DroppedCall { client: Some(client), owner, ..DroppedCall::new(None, name, Some(entity), reason) };
        tracing::debug!("{dropped}");
        Some(Ok(ServerEvent::CallDropped(dropped)))
    }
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
        None
    } else if !peers.session(client).is_ok_and(|session| session.view.visible.contains(slot)) {
        Some(DropReason::NoEntity)
    } else if viewers.index(client).is_some_and(|index| viewers.all[index].spectates.is_some()) {
        // What a spectator sees is another's sight, which gives it no right even to open calls.
        Some(if state.schema.calls[call.0 as usize].def.is_open {
            DropReason::Spectating
        } else {
            DropReason::NotOwner
        })
    } else {
        (!state.schema.calls[call.0 as usize].def.is_open).then_some(DropReason::NotOwner)
    }
}
