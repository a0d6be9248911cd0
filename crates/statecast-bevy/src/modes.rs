//! Which halves of the game run in this app, and going from one choice to another.

use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use bevy_state::prelude::*;
use bevy_time::{Fixed, Time};
use statecast::{Client, Error, LocalLink, Server};
use statecast_net::{ClientNet, ServerNet};

use crate::calls::{Calls, Side};
use crate::channels::{self, Backlog};
use crate::entities::{self, Marks};
use crate::error::attempt;
use crate::links::{self, Links};
use crate::player::{self, Link, Reports};
use crate::prediction::{self, InputPort};
use crate::{NetClient, NetEntities, NetServer, NetSettings, Placed, Predicted, Replicated, home, server};

/// What this app is. Change it with [`NetCommands`](crate::NetCommands), not with `NextState`.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// No game is running, as in a menu.
    #[default]
    Idle,
    /// A server and its own player, whom nobody can join.
    Offline,
    /// A server, its own player and others.
    Host,
    /// A server with no player of its own.
    Server,
    /// A player on another's server. It stays so when the connection ends, until the game chooses what is next.
    Client,
}

/// How this app's own player stands with its server, in every mode.
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ClientState {
    /// There is no player, or its connection is over.
    #[default]
    Disconnected,
    /// It is not admitted yet, by its first server or by one that it has been sent on to.
    Connecting,
    /// It is playing.
    Connected,
    /// Its link has failed, and it is trying to come back.
    Resuming,
}

/// A run condition for the game's rules: this app is offline, a host or a server.
pub fn has_server(server: Option<Res<NetServer>>) -> bool {
    server.is_some()
}

/// A run condition for input, sound and drawing: this app is offline, a host or a client.
pub fn has_player(client: Option<Res<NetClient>>) -> bool {
    client.is_some()
}

pub(crate) enum Wish {
    Idle(String),
    Offline,
    Host(ServerNet),
    Server(ServerNet),
    Client(ClientNet),
}

#[derive(Resource, Default)]
pub(crate) struct NextMode(pub(crate) Option<SyncCell<Wish>>);

pub(crate) fn switch(world: &mut World) {
    let Some(wish) = world.resource_mut::<NextMode>().0.take().map(SyncCell::to_inner) else { return };
    let (mode, net) = match wish {
        Wish::Idle(why) => return stop(world, &why),
        Wish::Client(net) => {
            stop(world, "joining another game");
            start_player(world, Some(net));
            mark_afresh(world);
            return world.resource_mut::<NextState<Mode>>().set(Mode::Client);
        }
        Wish::Offline => (Mode::Offline, None),
        Wish::Host(net) => (Mode::Host, Some(net)),
        Wish::Server(net) => (Mode::Server, Some(net)),
    };
    if !world.contains_resource::<NetServer>() && attempt(world, None, start_server).is_none() {
        return;
    }
    if mode == Mode::Server {
        stop_player(world, "the host has stopped playing", false);
    } else if !world.contains_resource::<NetClient>() {
        start_player(world, None);
    }
    let local = world.get_resource::<NetClient>().and_then(NetClient::local_id);
    world.resource_mut::<NetServer>().set_net(net, local, "the game is closed to the network");
    world.resource_mut::<NextState<Mode>>().as_mut().set_if_neq(mode);
}

/// A client's entities go on under the new server, as the same Bevy entities.
fn start_server(world: &mut World) -> Result<(), Error> {
    let mut server = Server::new(world.resource::<NetSettings>().server.clone())?;
    channels::ports(world).iter().try_for_each(|port| (port.register)(server.world_mut()).map(drop))?;
    world.resource::<Calls>().defs.iter().try_for_each(|def| server.world_mut().add_call(def.clone()))?;
    world.get_resource::<InputPort>().map(|port| (port.register)(&mut server)).transpose()?;
    if let Some(client) = home::remote(world).filter(|client| !client.world().is_empty()) {
        server.restore(&client.world().snapshot())?;
    }
    stop_player(world, "going on without the server", true);
    reset(world);
    world.resource_mut::<Time<Fixed>>().set_timestep_hz(server.tick_rate());
    world.insert_resource(NetServer::new(server));
    for (id, entity) in world.resource::<NetEntities>().sorted() {
        entities::mark(world, entity, Predicted, false);
        server::take_up(world, Some(entity), id);
        links::note_policy(world, entity);
    }
    mark_afresh(world);
    Ok(())
}

fn start_player(world: &mut World, net: Option<ClientNet>) {
    let mut client = Client::new(world.resource::<NetSettings>().client.clone());
    world.resource::<Reports>().watch(client.world_mut());
    let link = match net {
        Some(net) => {
            channels::ports(world).iter().for_each(|port| (port.watch)(client.world_mut()));
            Link::Remote(SyncCell::new(net))
        }
        None => Link::Local(LocalLink::new(&mut world.resource_mut::<NetServer>(), &mut client)),
    };
    world.insert_resource(NetClient::new(client, link));
    world.resource_mut::<NextState<ClientState>>().set(ClientState::Connecting);
}

fn stop_player(world: &mut World, why: &str, is_handed_on: bool) {
    player::stop(world, why, is_handed_on);
    world.resource_mut::<Calls>().abandon(Side::Player);
    world.resource_mut::<NextState<ClientState>>().as_mut().set_if_neq(ClientState::Disconnected);
}

/// What was placed with the level stays, for the next game.
fn stop(world: &mut World, why: &str) {
    stop_player(world, why, false);
    if let Some(mut server) = world.get_resource_mut::<NetServer>() {
        server.shutdown(why);
        server.send();
        server::handle_events(world);
        world.remove_resource::<NetServer>();
    }
    for (_, entity) in world.resource::<NetEntities>().sorted().into_iter().rev() {
        match world.get::<Placed>(entity) {
            Some(_) => entities::part(world, entity),
            None => entities::despawn(world, entity),
        }
    }
    reset(world);
    world.resource_mut::<NextState<Mode>>().as_mut().set_if_neq(Mode::Idle);
}

/// Forgets what belongs to the last server.
pub(crate) fn reset(world: &mut World) {
    prediction::reset(world);
    channels::ports(world).iter().for_each(|port| (port.reset)(world));
    world.resource_mut::<Calls>().abandon(Side::Server);
    world.insert_resource(Backlog::default());
    world.insert_resource(Links::default());
}

/// Notes every entity that was marked while nothing was running.
fn mark_afresh(world: &mut World) {
    let mut marked: Vec<_> =
        world.query_filtered::<Entity, (With<Replicated>, Allow<Disabled>)>().iter(world).collect();
    marked.sort_unstable_by_key(|entity| entity.index_u32());
    world.resource_mut::<Marks>().marked = marked;
}

/// Says goodbye, so that the other side need not wait for a timeout.
pub(crate) fn leave_on_exit(
    mut exits: MessageReader<bevy_app::AppExit>,
    server: Option<ResMut<NetServer>>,
    client: Option<ResMut<NetClient>>,
    mut commands: Commands,
) {
    if exits.read().count() == 0 {
        return;
    }
    if let Some(mut server) = server {
        server.shutdown("the server has quit");
        server.send();
    } else if let Some(mut client) = client {
        client.disconnect("the player has quit");
        commands.queue(player::carry);
    }
}
