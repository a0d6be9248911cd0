//! Players who outlast their clients: controllers that are held, handed over, inherited with a ticket or reclaimed.

use statecast::{
    Client, ClientId, DisconnectReason, EntityId, Error, SecondLogin, Server, ServerSettings, Ticket, Time,
};

use super::{lives, moving, network};
use crate::checker::{Verdict, require};
use crate::random::game::Game;
use crate::random::model::Handle;

/// What a client's ticket was issued for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Booking {
    user: u64,
    /// The controller that waits for it, until it has joined.
    awaited: Option<EntityId>,
    /// Its user has logged in again, so its connection may end at any time.
    pub(crate) is_superseded: bool,
    /// The controller that it had when that happened.
    displaced: Option<EntityId>,
}

/// Has a client join another server, which sends it on with a ticket.
fn pass_through_lobby(client: &mut Client, ticket: Ticket, now: Time) -> Result<(), Error> {
    let mut lobby = Server::new(ServerSettings::default().origin(600))?;
    let id = lobby.connect();
    for is_sent_on in [false, true] {
        client.tick(now);
        while let Some(datagram) = client.poll_transmit() {
            lobby.handle_datagram(id, datagram);
        }
        if is_sent_on {
            lobby.send_away(id).and_then(|()| lobby.direct(id, "here", ticket))?;
        }
        lobby.tick(now);
        while let Some(datagram) = lobby.poll_transmit(id) {
            client.handle_datagram(datagram);
        }
        while client.poll_event().is_some() {}
    }
    while client.poll_transmit().is_some() {}
    client.poll_close();
    Ok(())
}

fn bring_ticket(game: &mut Game, user: u64, awaited: Option<EntityId>) -> Option<()> {
    let (ticket, now) = (Ticket(u128::from(game.dice.bits()).to_le_bytes()), game.sim.now());
    let client = network::join_after(game, Some(&|client| pass_through_lobby(client, ticket, now)))?;
    game.tell(format_args!("client {client} has a ticket as user {user}, for {awaited:?}"));
    game.seats.get_mut(&client)?.booking = Some(Booking { user, awaited, is_superseded: false, displaced: None });
    let issued = game.sim.server_mut().issue_ticket(ticket, Some(&user.to_string()), awaited);
    game.accept(issued)
}

fn vacant(game: &mut Game) -> Option<Handle> {
    game.dice.pick(game.model.own().filter(|it| game.model[*it].is_controller && game.model[*it].controls.is_none()))
}

fn is_awaited(game: &Game, handle: Handle) -> bool {
    game.seats.values().any(|seat| seat.booking.is_some_and(|it| it.awaited == Some(game.model[handle].id)))
}

pub(super) fn come_back(game: &mut Game) -> Option<()> {
    let awaited = vacant(game).filter(|handle| !is_awaited(game, *handle)).map(|handle| game.model[handle].id);
    let user = awaited.is_some().then(|| game.dice.bits()).or_else(|| game.dice.maybe(0.1, |dice| dice.bits()))?;
    bring_ticket(game, user, awaited)
}

pub(super) fn log_in_again(game: &mut Game) -> Option<()> {
    let may_be_ousted = |client: &ClientId| game.seats[client].booking.is_some_and(|it| !it.is_superseded);
    let older = game.dice.pick(game.model.viewers.keys().copied().filter(may_be_ousted))?;
    bring_ticket(game, game.seats[&older].booking?.user, None)?;
    game.seats.get_mut(&older)?.booking.as_mut()?.is_superseded = true;
    Some(())
}

/// Follows a `Left` that the game did not cause itself.
pub(crate) fn follow_leaving(game: &mut Game, client: ClientId, reason: &DisconnectReason) -> Verdict {
    let controller = game.model.viewers.get(&client).map(|viewer| game.model[viewer.controller].id);
    game.model.leave(client);
    let Some(seat) = game.seats.get_mut(&client) else { return Ok(()) };
    let ousted = seat.booking.as_mut().filter(|it| it.is_superseded && matches!(reason, DisconnectReason::Kicked(_)));
    if let Some(booking) = ousted.filter(|_| controller.is_some()) {
        booking.displaced = controller;
        seat.closes_in = seat.closes_in.or(Some(10));
    }
    require!(seat.closes_in.is_some(), Api, "the server ended the connection of client {client} by itself: {reason}");
    Ok(())
}

pub(crate) fn follow_joining(game: &mut Game, client: ClientId, controller: EntityId) -> Verdict {
    let booking = game.seats.get_mut(&client).and_then(|seat| seat.booking.as_mut());
    let (user, awaited) = booking.map(|booking| (booking.user, booking.awaited.take())).unzip();
    let same_user = game.seats.values_mut().filter_map(|seat| seat.booking.as_mut().filter(|it| Some(it.user) == user));
    let displaced = same_user.filter_map(|booking| booking.displaced.take()).next();
    let due = displaced.filter(|_| game.profile.second_login == SecondLogin::TakeOver).or(awaited.flatten());
    let due = due.and_then(|due| game.model.find(due));
    require!(game.model.find(controller) == due, Api, "client {client} has the controller {controller}, not {due:?}");
    match due {
        Some(handle) => game.model.inherit(client, handle),
        None => game.model.join(client, controller),
    }
    Ok(())
}

/// What a save does for each user.
pub(super) fn hold(game: &mut Game) -> Option<()> {
    let handle = game.dice.pick(game.model.own().filter(|it| game.model[*it].is_controller))?;
    let controller = game.model[handle].id;
    game.tell(format_args!("hold the controller {controller}"));
    game.model[handle].is_held = true;
    let held = game.sim.server_mut().hold_controller(controller);
    game.accept(held)
}

pub(super) fn release(game: &mut Game) -> Option<()> {
    let handle = game.dice.pick(game.model.own().filter(|it| game.model[*it].is_held))?;
    let controller = game.model[handle].id;
    game.model[handle].is_held = false;
    if game.model[handle].controls.is_none() && !is_awaited(game, handle) {
        lives::part_belongings(game, handle);
        game.model.apply_leave_policy(handle, game.profile.leave_policy);
    }
    game.tell(format_args!("release the controller {controller}"));
    game.sim.server_mut().release_controller(controller);
    Some(())
}

/// What a shard does with a player who is going to another.
pub(super) fn hand_over(game: &mut Game) -> Option<()> {
    let client = network::choose_leaver(game, |seat| !seat.is_local)?;
    let controller = game.model.viewers[&client].controller;
    game.tell(format_args!("client {client} is sent away"));
    let sent = game.sim.server_mut().send_away(client);
    game.model.leave(client);
    game.accept(sent)?;
    moving::withdraw_from(game, controller)
}

pub(super) fn reclaim(game: &mut Game) -> Option<()> {
    let (client, leaver) = (game.client()?, game.dice.pick(game.model.leavers.iter().copied()));
    let handle = leaver.filter(|it| game.model[*it].ended.is_none()).or_else(|| vacant(game))?;
    // Values that are copied to another entity would carry a twin's secrets with them.
    if game.profile.has_twin && !game.model[handle].state.parts.is_empty() {
        return None;
    }
    let controller = game.model[handle].id;
    game.tell(format_args!("client {client} reclaims {controller}"));
    game.model.reclaim(client, handle);
    let reclaimed = game.sim.server_mut().reclaim(client, controller);
    game.accept(reclaimed)
}
