//! Calls: made by commands, and run by observers.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_platform::collections::HashMap;
use statecast::{Call, CallDef, CallId, ClientId, Error, ErrorKind, IncomingCall, Name, Replicate, Reply, Route, Time};

use crate::error::{not_allowed, report};
use crate::events::raise;
use crate::server::controller_of;
use crate::{Controller, NetClient, NetEntities, NetServer, entities, home};

/// A call to run here. It reads as its arguments.
#[derive(EntityEvent, Debug)]
pub struct Called<C: Send + Sync + 'static> {
    /// The entity that it was made on. That is the controller for a player's plain call, and `Entity::PLACEHOLDER` for a
    /// server's.
    pub entity: Entity,
    /// On a server, the controller of the player that really sent it. `None` if the server made it.
    pub sender: Option<Entity>,
    /// Its arguments. Their ranges have been checked; an `Entity` has not, and may be any or none.
    pub args: C,
    pub(crate) origin: (Side, IncomingCall),
}

impl<C: Send + Sync> Deref for Called<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.args
    }
}

/// The answer to a call that this app made.
#[derive(Event, Debug)]
#[non_exhaustive]
pub struct Replied<C: Send + Sync + 'static, R: Send + Sync + 'static> {
    /// The call.
    pub call: Arc<C>,
    /// On a server, the controller of the player that answered.
    pub sender: Option<Entity>,
    /// The answer.
    pub reply: R,
}

/// Which players a server's call goes to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum To {
    /// The player of this controller.
    Client(Entity),
    /// Those of these controllers.
    Clients(Vec<Entity>),
    /// Those in this [group](statecast::Server::join_group).
    Group(Name),
    /// Every player.
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Server,
    Player,
}

pub(crate) enum Target {
    Controller,
    Entity(Entity),
    Players(To),
}

type Arguments = Arc<dyn Any + Send + Sync>;
type Run = fn(&mut World, Side, IncomingCall);
type Answer = fn(&mut World, Arguments, &Reply);

#[derive(Resource, Default)]
pub(crate) struct Calls {
    pub(crate) defs: Vec<CallDef>,
    by_type: HashMap<TypeId, (usize, Option<Answer>)>,
    by_name: HashMap<(Name, Name), (Route, Run)>,
    /// The calls that may yet be answered, by several players, and until when.
    open: BTreeMap<(Side, CallId), (Time, Arguments, Answer)>,
}

impl Calls {
    pub(crate) fn abandon(&mut self, side: Side) {
        self.open.retain(|key, _| key.0 != side);
    }
}

pub(crate) fn add<C: Call + Send + Sync + 'static>(app: &mut App, answer: Option<Answer>) {
    let (def, mut calls) = (C::definition(), app.world_mut().resource_mut::<Calls>());
    let index = calls.defs.len();
    calls.by_type.insert(TypeId::of::<C>(), (index, answer));
    calls.by_name.insert((def.namespace.clone(), def.name.clone()), (def.route, run_as::<C>));
    calls.defs.push(def);
}

fn misfit(what: std::fmt::Arguments) -> Error {
    Error::new(ErrorKind::WrongType, format_args!("{what} does not fit this program's type"))
}

fn run_as<C: Call + Send + Sync + 'static>(world: &mut World, side: Side, call: IncomingCall) {
    let entities = world.resource::<NetEntities>();
    let entity = call.entity.map_or(Entity::PLACEHOLDER, |id| entities.name(id));
    let sender = call.sender.map(|client| controller_of(world, client));
    match entities.mapped(|| call.get::<C>()) {
        Some(args) => raise(world, Called { entity, sender, args, origin: (side, call) }),
        None => report(world, None, misfit(format_args!("call `{}`", C::NAME))),
    }
}

pub(crate) fn answer_as<C, R>(world: &mut World, call: Arguments, reply: &Reply)
where
    C: Call + Send + Sync + 'static,
    R: Replicate + Send + Sync + 'static,
{
    let sender = reply.sender.map(|client| controller_of(world, client));
    match call.downcast::<C>().ok().zip(world.resource::<NetEntities>().mapped(|| reply.get::<R>())) {
        Some((call, reply)) => raise(world, Replied { call, sender, reply }),
        None => report(world, None, misfit(format_args!("the reply to `{}`", C::NAME))),
    }
}

pub(crate) fn run(world: &mut World, side: Side, call: IncomingCall) {
    match world.resource::<Calls>().by_name.get(&(call.namespace.clone(), call.name.clone())).copied() {
        // It has run in this app already, on the server's side.
        Some((Route::Viewers, _)) if side == Side::Player && home::remote(world).is_none() => {}
        Some((_, run)) => run(world, side, call),
        None if side == Side::Server => raise(world, crate::CoreEvent(statecast::ServerEvent::Call(call))),
        None => raise(world, crate::CoreEvent(statecast::ClientEvent::Call(call))),
    }
}

pub(crate) fn answer(world: &mut World, side: Side, reply: Reply) {
    match world.resource::<Calls>().open.get(&(side, reply.id)).cloned() {
        Some((_, call, answer)) => answer(world, call, &reply),
        None if side == Side::Server => raise(world, crate::CoreEvent(statecast::ServerEvent::Reply(reply))),
        None => raise(world, crate::CoreEvent(statecast::ClientEvent::Reply(reply))),
    }
}

/// A call to the server is the player's to make, and any other the server's, as far as this app has them.
pub(crate) fn make<C: Call + Send + Sync + 'static>(world: &mut World, target: Target, call: C) -> Result<(), Error> {
    let refuse = |why: &str| not_allowed(format_args!("call `{}` {why}", C::NAME));
    let calls = world.resource::<Calls>();
    let (index, answer) = *calls.by_type.get(&TypeId::of::<C>()).ok_or_else(|| refuse("needs `app.add_call` first"))?;
    let (route, timeout) = (calls.defs[index].route, calls.defs[index].reply.as_ref().map(|reply| reply.1));
    let side = match (world.contains_resource::<NetServer>(), world.contains_resource::<NetClient>(), &target) {
        (false, _, Target::Players(_)) => return Err(refuse("is to players, and only a server can make it")),
        (_, false, Target::Controller) => return Err(refuse("is a player's, and this app has none")),
        (false, false, _) => return Err(refuse("was made with no game running")),
        (false, true, _) | (_, true, Target::Controller) => Side::Player,
        (true, true, Target::Entity(_)) if route == Route::Server => Side::Player,
        (true, ..) => Side::Server,
    };
    // A call follows the writes before it. A server's are all stored before its tick sends anything.
    if home::remote(world).is_some() {
        entities::flush(world)
    } else {
        entities::adopt(world)
    }
    let id = send(world, side, target, &call)?;
    if let Some((timeout, answer)) = timeout.zip(answer) {
        let (now, mut calls) = (home::now(world), world.resource_mut::<Calls>());
        // Ids count up, so a side's oldest come first.
        while let Some((&key, _)) = calls.open.range(..(side, id)).find(|it| it.0.0 == side).filter(|it| it.1.0 <= now)
        {
            calls.open.remove(&key);
        }
        // statecast gives up first, and says so.
        calls.open.insert((side, id), (now + timeout + Duration::from_secs(60), Arc::new(call), answer));
    }
    Ok(())
}

fn send(world: &mut World, side: Side, target: Target, call: &impl Call) -> Result<CallId, Error> {
    let entities = world.resource::<NetEntities>().clone();
    entities.mapped(|| match (side, target) {
        (Side::Player, Target::Entity(entity)) => {
            world.resource_mut::<NetClient>().call_on(entities.require(entity)?, call)
        }
        (Side::Server, Target::Entity(entity)) => {
            // Who owns it decides where it goes.
            crate::links::apply(world);
            world.resource_mut::<NetServer>().call_on(entities.require(entity)?, call)
        }
        (_, Target::Controller) => world.resource_mut::<NetClient>().call(call),
        (_, Target::Players(to)) => {
            let players = match &to {
                To::Client(player) => std::slice::from_ref(player),
                To::Clients(players) => players,
                To::Group(_) | To::All => &[],
            };
            let clients = players.iter().map(|player| client_of(world, *player)).collect::<Result<Vec<_>, _>>()?;
            let to = match &to {
                To::Client(_) | To::Clients(_) => statecast::To::Clients(&clients),
                To::Group(group) => statecast::To::Group(group),
                To::All => statecast::To::All,
            };
            world.resource_mut::<NetServer>().call(to, call)
        }
    })
}

pub(crate) fn client_of(world: &World, controller: Entity) -> Result<ClientId, Error> {
    let unknown =
        || Error::new(ErrorKind::NoClient, format_args!("entity {controller} is not a player's `Controller`"));
    world.get::<Controller>(controller).map(|controller| controller.client).ok_or_else(unknown)
}

pub(crate) fn reply(
    world: &mut World,
    (side, call): (Side, IncomingCall),
    value: &impl Replicate,
) -> Result<(), Error> {
    if home::remote(world).is_some() {
        entities::flush(world)
    } else {
        entities::adopt(world)
    }
    world.resource::<NetEntities>().clone().mapped(|| match side {
        Side::Server => world.get_resource_mut::<NetServer>().map_or(Ok(()), |mut server| server.reply(&call, value)),
        Side::Player => world.get_resource_mut::<NetClient>().map_or(Ok(()), |mut client| client.reply(&call, value)),
    })
}
