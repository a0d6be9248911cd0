//! C6, and C3 for calls: every call that was made, who may run it, and what became of it.

use std::collections::{BTreeMap, BTreeSet};

use statecast::{
    CallDef, CallId, Client, ClientId, DropReason, DroppedCall, EntityId, IncomingCall, Reply, Tick, Value, Visibility,
};

use super::model::{Handle, Model};
use crate::checker::{Verdict, brief, require};
use crate::{Promise, Violation};

/// A client, or with `None` the server.
pub(super) type End = Option<ClientId>;

/// Which clients a server's call is for.
#[derive(Clone, Debug)]
pub(super) enum Addressee {
    Named(Vec<ClientId>),
    All,
    Group(&'static str),
    /// The client that owned the entity when the call was made.
    Owner(Handle, ClientId),
    Viewers(Handle),
}

#[derive(Debug)]
pub(super) struct Made {
    pub(super) def: CallDef,
    pub(super) id: CallId,
    pub(super) from: End,
    pub(super) on: Option<EntityId>,
    pub(super) args: Value,
    pub(super) tick: Tick,
    pub(super) to: Addressee,
    /// The entities whose state must arrive first.
    pub(super) names: Vec<Handle>,
    pub(super) fates: BTreeMap<End, Fate>,
}

/// What became of a call at one of its receivers.
#[derive(Debug, Default)]
pub(super) struct Fate {
    ran: bool,
    replied: bool,
    told: Option<DropReason>,
    /// The first tick on which the receiver was certainly outside the audience.
    lapsed: Option<Tick>,
    /// Whether it may have been outside at some time.
    may_lapse: bool,
    /// The named entities that it could see, and whether each may have left it since.
    waits: Vec<(Handle, EntityId, bool)>,
}

impl Made {
    fn is_open(&self, fate: &Fate) -> bool {
        let is_done = if self.def.reply.is_some() { fate.replied } else { fate.ran };
        self.def.channel.is_some() && !is_done && fate.told.is_none()
    }
}

#[derive(Debug, Default)]
pub(super) struct Ledger {
    /// By the serial number in their arguments.
    pub(super) calls: Vec<Made>,
    /// The last serial number that ran, by sender, receiver and channel.
    last_run: BTreeMap<(End, End, u8), usize>,
    /// The ticks from which each client has been handed a datagram.
    pub(super) delivered: BTreeSet<(ClientId, Tick)>,
    /// Senders that can no longer be told anything.
    pub(super) crashed: BTreeSet<ClientId>,
}

/// What each receiver answers to a call.
pub(super) fn answer(call: &Value) -> Value {
    call.member("serial").cloned().unwrap_or_default()
}

impl Ledger {
    /// Settles the receivers of the calls of the tick that the model has just ended, and follows those of the others.
    pub(super) fn tick(&mut self, model: &Model, lingers_long: bool) {
        for call in self.calls.iter_mut().filter(|call| call.from.is_none()) {
            let includes = |client: ClientId| {
                model.viewers.get(&client).is_some_and(|viewer| match &call.to {
                    Addressee::Named(clients) => clients.contains(&client),
                    Addressee::All => true,
                    Addressee::Group(group) => viewer.groups.contains(group),
                    Addressee::Owner(handle, owner) => client == *owner && model.owning_client(*handle) == Some(client),
                    Addressee::Viewers(handle) => viewer.visible.contains(handle),
                })
            };
            if call.tick == model.now {
                let receivers = match &call.to {
                    Addressee::Named(clients) => clients.clone(),
                    Addressee::Owner(_, owner) => vec![*owner],
                    _ => model.viewers.keys().copied().filter(|client| includes(*client)).collect(),
                };
                for client in receivers {
                    let sees =
                        |handle: &&Handle| model.viewers.get(&client).is_some_and(|it| it.visible.contains(handle));
                    let waits = call.names.iter().filter(sees).map(|handle| (*handle, model[*handle].id, false));
                    call.fates.insert(Some(client), Fate { waits: waits.collect(), ..Fate::default() });
                }
            }
            let on = match call.to {
                Addressee::Owner(handle, _) | Addressee::Viewers(handle) => Some(handle),
                _ => None,
            };
            // An entity that has ended waits for the calls on it. Other rules than `Always` may hide it meanwhile.
            let is_uncertain = |handle: Handle| {
                let entity = &model[handle];
                let is_plain = entity.visibility == Visibility::Always && entity.parent.is_none();
                let waits = lingers_long && is_plain && matches!(call.to, Addressee::Viewers(on) if on == handle);
                entity.ended.is_some() && !waits
            };
            for (end, fate) in call.fates.iter_mut().filter(|fate| !fate.1.ran) {
                let Some(client) = *end else { continue };
                fate.lapsed = fate.lapsed.or((!includes(client)).then_some(model.now));
                fate.may_lapse |= fate.lapsed.is_some() || on.is_some_and(is_uncertain);
                for (handle, _, may_be_gone) in &mut fate.waits {
                    let sees = model.viewers.get(&client).is_some_and(|viewer| viewer.visible.contains(handle));
                    *may_be_gone |= !sees || is_uncertain(*handle);
                }
            }
        }
    }

    /// A call has come out of a queue of events. Returns its serial number.
    fn run(&mut self, at: End, call: &IncomingCall) -> Result<usize, Violation> {
        let serial = if let Value::Int(serial) = answer(&call.args) { serial as usize } else { usize::MAX };
        let Some(made) = self.calls.get_mut(serial).filter(|made| made.args == call.args && made.def.name == call.name)
        else {
            return Err(Violation::new(Promise::Calls, format_args!("nobody made {}", brief(call))));
        };
        let is_sender = at.is_some() || call.sender == made.from;
        require!(is_sender && call.entity == made.on, Calls, "{} was made otherwise: {}", brief(call), brief(made));
        let Some(fate) = made.fates.get_mut(&at) else {
            return Err(Violation::new(Promise::NeverLeaks, format_args!("call {serial} ran outside {:?}", made.to)));
        };
        require!(!std::mem::replace(&mut fate.ran, true), Calls, "call {serial} ran twice");
        let told = fate.told.as_ref().filter(|reason| reason.is_certain());
        require!(told.is_none(), Calls, "call {serial} ran, though its sender was told {told:?}");
        if let Some(channel) = made.def.channel.filter(|_| made.from != at) {
            let last = self.last_run.insert((made.from, at, channel), serial);
            require!(last < Some(serial), Calls, "call {serial} ran after call {last:?} on channel {channel}");
        }
        Ok(serial)
    }

    pub(super) fn ran_on_client(&mut self, id: ClientId, client: &Client, call: &IncomingCall) -> Verdict {
        let serial = self.run(Some(id), call)?;
        let (made, fate) = (&self.calls[serial], &self.calls[serial].fates[&Some(id)]);
        if let Some(lapsed) = fate.lapsed {
            let could = self.delivered.range((id, made.tick)..(id, lapsed)).next().is_some();
            require!(could, NeverLeaks, "call {serial} was sent after the client left its audience on tick {lapsed}");
        }
        for &(_, entity, may_be_gone) in fate.waits.iter().filter(|_| made.def.channel.is_some()) {
            // A maker's own copy, which no tick has confirmed, stays until the verdict says that the server's is gone.
            let has = client.confirmed_tick(entity).filter(|tick| tick.get() > 0);
            if !has.map_or(may_be_gone, |confirmed| confirmed >= made.tick) {
                let text = format_args!("call {serial} ran before the state written before it; the client has {has:?}");
                return Err(Violation::new(Promise::Calls, text).entity(entity).at(made.tick));
            }
        }
        Ok(())
    }

    pub(super) fn ran_on_server(&mut self, model: &Model, call: &IncomingCall) -> Verdict {
        let serial = self.run(None, call)?;
        let Some((client, entity)) = call.sender.zip(call.entity) else { return Ok(()) };
        let may = has_right(model, client, entity, self.calls[serial].def.is_open);
        require!(may, Calls, "call {serial} ran, though client {client} may not make it on {entity}");
        Ok(())
    }

    /// The call of `from` with that id, and its fate at `at`. For a client, that is wherever it went.
    fn find(&mut self, from: End, id: CallId, at: End) -> Result<(usize, &Value, &mut Fate), Violation> {
        let found = self.calls.iter_mut().enumerate().find(|(_, made)| made.from == from && made.id == id);
        let found = found.and_then(|(serial, made)| {
            let fate = if from.is_some() { made.fates.values_mut().next() } else { made.fates.get_mut(&at) };
            Some((serial, &made.args, fate?))
        });
        found.ok_or_else(|| Violation::new(Promise::Calls, format_args!("news of id {id}, which never went to {at:?}")))
    }

    pub(super) fn dropped(&mut self, from: End, dropped: &DroppedCall) -> Verdict {
        let Some(id) = dropped.id else { return Ok(()) };
        let ((serial, _, fate), reason) = (self.find(from, id, dropped.client)?, &dropped.reason);
        require!(fate.told.replace(reason.clone()).is_none() && !fate.replied, Calls, "call {serial} failed twice");
        require!(!(fate.ran && reason.is_certain()), Calls, "call {serial} ran, and its sender was told: {dropped}");
        require!(
            *reason != DropReason::LeftAudience || fate.may_lapse,
            Calls,
            "call {serial} had its audience: {dropped}"
        );
        Ok(())
    }

    pub(super) fn replied(&mut self, from: End, reply: &Reply) -> Verdict {
        let (serial, args, fate) = self.find(from, reply.id, reply.sender)?;
        let is_first = !std::mem::replace(&mut fate.replied, true) && fate.told.is_none();
        require!(is_first && fate.ran && reply.value == answer(args), Calls, "call {serial} got the stray {reply:?}");
        Ok(())
    }

    /// Whether every reliable call has run, and been answered if it asks to be, or else its sender has been told.
    pub(super) fn check_settled(&self) -> Verdict {
        let told =
            self.calls.iter().enumerate().filter(|(_, made)| made.from.is_none_or(|it| !self.crashed.contains(&it)));
        for (serial, made) in told {
            if let Some((at, fate)) = made.fates.iter().find(|fate| made.is_open(fate.1)) {
                let text = format_args!("call {serial} (`{}`) has no outcome: {fate:?}", made.def.name);
                return Err(Violation {
                    client: at.or(made.from),
                    entity: made.on,
                    ..Violation::new(Promise::Calls, text).at(made.tick)
                });
            }
        }
        Ok(())
    }
}

pub(super) fn has_right(model: &Model, client: ClientId, entity: EntityId, is_open: bool) -> bool {
    model.find(entity).is_some_and(|handle| {
        let player = model.viewers.get(&client).filter(|viewer| viewer.spectates.is_none());
        model.owning_client(handle) == Some(client) || is_open && player.is_some_and(|it| it.visible.contains(&handle))
    })
}
