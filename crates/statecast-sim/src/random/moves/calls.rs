//! Making calls.

use statecast::{CallDef, DynamicCall, EntityId, Route, To, Value};

use super::lives;
use crate::random::definitions::GROUPS;
use crate::random::game::Game;
use crate::random::ledger::{Addressee, End, Fate, Made};
use crate::random::model::Handle;

/// The next call's arguments, which may name `about`.
fn arguments(game: &mut Game, def: &CallDef, from: End, about: Option<Handle>) -> (DynamicCall, Value) {
    let serial = Value::from(game.judge.ledger.calls.len() as u64);
    let about = Value::Entity(about.map_or(EntityId::NONE, |handle| game.model[handle].id));
    let args =
        Value::record([("serial", serial), ("about", about), ("payload", game.payload(from, def.channel.is_some()))]);
    (DynamicCall::new(def.namespace.clone(), def.name.clone(), args.clone()), args)
}

fn enter(game: &mut Game, made: Made) {
    let Made { def, from, on, to, args, .. } = &made;
    let (serial, about) = (game.judge.ledger.calls.len(), args.member("about"));
    game.tell(format_args!("call {serial}: `{}` from {from:?} on {on:?} to {to:?} about {about:?}", def.name));
    game.judge.ledger.calls.push(made);
}

pub(super) fn from_server(game: &mut Game) -> Option<()> {
    let (def, handle) = (game.dice.pick(&game.call_defs)?.clone(), game.entity()?);
    server_call(game, def, handle)
}

/// The last thing that an entity does, and sometimes the only thing.
pub(super) fn call_and_despawn(game: &mut Game) -> Option<()> {
    let def =
        game.dice.pick(game.call_defs.iter().filter(|def| matches!(def.route, Route::Viewers | Route::Owner)))?.clone();
    let handle = if game.dice.chance(0.4) { lives::spawn_entity(game) } else { game.thing() }?;
    server_call(game, def, handle)?;
    lives::despawn_entity(game, handle)
}

fn server_call(game: &mut Game, def: CallDef, handle: Handle) -> Option<()> {
    let about = game.entity().filter(|_| game.dice.chance(0.6));
    let ((call, args), entity) = (arguments(game, &def, None, about), game.model[handle].id);
    let (clients, group, nobody) = (game.some_clients(), game.dice.one_of(GROUPS), Addressee::Named(Vec::new()));
    // A leaver still owns its things until the tick.
    let owner = game.model.owning_client(handle).map(|client| Addressee::Owner(handle, client));
    let server = game.sim.server_mut();
    let (made, to, is_on, runs_here) = match (def.route, game.dice.count(0..=5), &clients[..]) {
        (Route::Server, ..) => (server.call_on(entity, &call), nobody, true, true),
        (Route::Owner, ..) => (server.call_on(entity, &call), owner.clone().unwrap_or(nobody), true, owner.is_none()),
        (Route::Viewers, ..) => (server.call_on(entity, &call), Addressee::Viewers(handle), true, true),
        (_, 0, _) => (server.call(To::Viewers(entity), &call), Addressee::Viewers(handle), true, false),
        (_, 1, _) if owner.is_none() => {
            let made = server.call(To::Owner(entity), &call);
            return game.accept_if(false, made.map(drop));
        }
        (_, 1, _) => (server.call(To::Owner(entity), &call), owner.unwrap_or(nobody), true, false),
        (_, 2, _) => (server.call(To::Group(group), &call), Addressee::Group(group), false, false),
        (_, 3, _) => (server.call(To::All, &call), Addressee::All, false, false),
        (_, _, &[client]) => (server.call(To::Client(client), &call), Addressee::Named(clients), false, false),
        _ => (server.call(To::Clients(&clients), &call), Addressee::Named(clients), false, false),
    };
    let id = game.accept(made)?;
    game.model[handle].is_called |= is_on;
    let (on, names) = (is_on.then_some(entity), about.into_iter().chain(is_on.then_some(handle)).collect());
    let fates = runs_here.then(|| (None, Fate::default())).into_iter().collect();
    enter(game, Made { def, id, from: None, on, args, tick: game.model.now, to, names, fates });
    Some(())
}

pub(super) fn from_client(game: &mut Game) -> Option<()> {
    let (client, any_route) = (game.client()?, game.dice.chance(0.1));
    let def = game.dice.pick(game.call_defs.iter().filter(|def| any_route || def.route == Route::Server))?.clone();
    let owned = game.model.living().filter(|handle| game.model.owning_client(*handle) == Some(client));
    // Clients also try entities that are not theirs, that they cannot see, and that are gone.
    let targets = [None, game.dice.pick(owned), game.entity(), game.dice.pick(game.model.all())];
    let (on, about) = (game.dice.one_of(targets).map(|handle| game.model[handle].id), game.entity());
    let (call, args) = arguments(game, &def, Some(client), about);

    let caller = game.stays(client).then(|| game.sim.client_mut(client))?;
    let controller = caller.controller()?;
    caller.world().schema().calls().find(|known| known.name == def.name)?;
    let made = if let Some(entity) = on { caller.call_on(entity, &call) } else { caller.call(&call) };
    let (id, from) = (game.accept_unless_busy(made)?, Some(client));
    let (on, at) = if def.route == Route::Server { (on.or(Some(controller)), None) } else { (on, from) };
    let (to, fates) = (Addressee::Named(Vec::new()), [(at, Fate::default())].into());
    enter(game, Made { def, id, from, on, args, tick: game.model.now, to, names: Vec::new(), fates });
    Some(())
}
