//! The server's side of the game, put together from its features.
//!
//! All of the game's state is in the world, and none of this knows of sockets or clocks. So `realm.rs` runs it on a
//! real network, and the tests run it on the simulator.

use std::time::Duration;

use statecast::{Error, IncomingCall, Request, RequestKind, Server, ServerEvent, ServerSettings, World};

use crate::map::Land;
use crate::step::{Controls, step};
use crate::verdict::Verdict;
use crate::{bag, ball, cart, chat, day, door, home, map, marker, player, portal, shoot, view};

/// Ticks a second.
pub const TICK_RATE: u16 = 30;

/// Makes a land's server. Both have the same rules, and their maps say what is in them.
pub fn new_server(land: Land) -> Result<Server, Error> {
    let settings = ServerSettings::default()
        // Each shard makes ids of its own, so an entity can keep its id on the other.
        .origin(1 + land as u32)
        .tick_rate(TICK_RATE.into())
        // Enough for the longest delay that the page's slider adds.
        .max_rewind(Duration::from_secs(1))
        // The defaults suit any game. This one's clients need much less.
        .max_clients(128)
        .max_call_size(4096)
        .call_rate(30.0)
        .request_rate(300.0);
    let mut server = Server::new(view::settings(player::settings(settings)))?;
    server.add_input::<Controls>()?;
    map::set_up(&mut server, land)?;
    player::set_up(&mut server)?;
    door::set_up(&mut server)?;
    cart::set_up(&mut server)?;
    bag::set_up(&mut server)?;
    marker::set_up(&mut server)?;
    ball::set_up(&mut server)?;
    shoot::set_up(&mut server)?;
    chat::set_up(&mut server)?;
    portal::set_up(&mut server)?;
    day::set_up(&mut server)?;
    Ok(server)
}

/// Judges each call before it is handled. It is the first hook of [`Server::poll_validated`].
pub fn check_call(call: &IncomingCall, world: &World) -> Verdict {
    let Some(client) = call.sender else { return Ok(()) };
    let avatar = player::avatar(world, client).ok_or("you have no player here")?;
    player::check(call)?;
    door::check(call, world, avatar)?;
    cart::check(call, world, avatar)?;
    portal::check(call, world, avatar)?;
    chat::check(call, world, avatar)
}

/// Judges the writes of clients that have authority, which is only ever over the ball. It is the second hook.
pub fn check_change(request: &Request, world: &World) -> Verdict {
    ball::check_move(request, world)
}

/// Acts on an event.
pub fn handle(server: &mut Server, event: ServerEvent) -> Result<(), Error> {
    match event {
        ServerEvent::Interrupted { client, .. } => player::set_away(server, client, true),
        ServerEvent::Resumed { client, .. } => player::set_away(server, client, false),
        ServerEvent::Left { controller, pawn: Some(pawn), .. } => cart::leave_behind(server, controller, pawn),
        ServerEvent::Call(call) => {
            let Some(client) = call.sender else { return Ok(()) };
            let Some(avatar) = player::avatar(server.world(), client) else { return Ok(()) };
            player::run(server, &call, avatar)?;
            door::run(server, &call)?;
            cart::run(server, &call, client, avatar)?;
            chat::run(server, &call, avatar)
        }
        ServerEvent::Request(request) => match request.kind {
            RequestKind::Spawn => marker::answer_spawn(server, &request),
            RequestKind::Despawn => marker::answer_despawn(server, &request),
            RequestKind::Authority => ball::answer(server, &request),
            _ => server.refuse(request.id, "this game has no such request"),
        },
        _ => Ok(()),
    }
}

/// Moves the game on by one tick. Call it after the events and before [`Server::tick`].
pub fn tick(server: &mut Server) -> Result<(), Error> {
    for (now, controls) in server.inputs::<Controls>()? {
        if step(server.world_mut(), &now, &controls)?.has_fired {
            shoot::judge(server, &now, controls.aim)?;
        }
    }
    cart::tick(server)?;
    door::tick(server)?;
    bag::tick(server)?;
    ball::tick(server)?;
    shoot::tick(server)?;
    chat::tick(server)?;
    day::tick(server)?;
    home::tick(server)
}
