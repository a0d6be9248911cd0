//! What a random game does with each step's events and datagrams: checks them, follows them in the model, and answers.

use statecast::{ClientEvent, ClientId, DropReason, ServerEvent};

use super::game::Game;
use super::ledger::{answer, has_right};
use super::moves;
use super::traffic::fingerprint;
use crate::Direction;
use crate::checker::{Verdict, brief, require};

pub(super) fn after_client(game: &mut Game, id: ClientId) -> Verdict {
    let (now, sent) = (game.model.now, game.sim.sent(id, Direction::ToClient));
    game.judge.sent.extend(sent.iter().map(|datagram| ((id, fingerprint(datagram)), now)));
    for direction in [Direction::ToClient, Direction::ToServer] {
        game.recording.tape.add(now, id, direction, game.sim.sent(id, direction));
    }
    let (bytes, events) = (sent.iter().map(Vec::len).sum(), game.sim.events(id));
    if let Some(story) = game.story.as_mut().filter(|_| bytes + events.len() > 0) {
        let complete = game.sim.client(id).complete_tick().unwrap_or_default();
        story.push(format!("tick {now}: client {id} is sent {bytes} bytes, and is complete to {complete}"));
        story.extend(events.iter().map(|event| format!("    {}", brief(event))));
    }
    events.iter().try_for_each(|event| game.dealings.hear(id, event))?;
    let desync = events.iter().find(|event| matches!(event, ClientEvent::Desync { .. }));
    require!(desync.is_none(), Converges, "a checksum did not match: {desync:?}");
    if let Some(scene) = game.judge.scenes.get_mut(&id).filter(|_| game.judge.violation.is_none()) {
        *game.moves.entry("bind an object").or_default() += scene.play_frame(game.sim.client(id))?;
    }
    let Some(seat) = game.seats.get_mut(&id).filter(|seat| seat.closes_in.is_none()) else { return Ok(()) };
    let ended = events.iter().find(|event| matches!(event, ClientEvent::Disconnected { .. }));
    if ended.is_some() {
        require!(seat.booking.is_some_and(|it| it.is_superseded), Api, "its connection ended by itself: {ended:?}");
        return Ok(());
    }
    seat.meter.as_mut().map_or(Ok(()), |meter| meter.tick(bytes))?;
    // No client is sent an entity before it has acknowledged the definitions that it needs.
    let has_schema = game.steps > game.schema_grew + 2;
    let is_due = has_schema && game.profile.send_every == 1 && game.sim.client(id).complete_tick().is_some();
    if let Some(viewer) = game.model.viewers.get(&id).filter(|_| seat.is_local && is_due) {
        // A large family comes in parts, each once the last is acknowledged.
        let seen = viewer.visible.iter().map(|handle| &game.model[*handle]);
        let mut seen = seen.filter(|entity| entity.ended.is_none() && entity.parent.is_none());
        let late = seen.find(|entity| !game.sim.client(id).world().contains(entity.id)).map(|entity| entity.id);
        require!(late.is_none(), OneCodePath, "the host's own player has to wait for {late:?}");
    }
    let overflowed = game.sim.link(id, Direction::ToClient).stats().overflowed;
    require!(overflowed == 0, Bounded, "it was sent more than its transport had room for");
    match &mut game.judge.checker {
        Some(checker) if game.judge.violation.is_none() && !game.judge.checked.contains(&id) => {
            checker.check(id, game.sim.client(id), &[], None)
        }
        _ => Ok(()),
    }
}

pub(super) fn after_server(game: &mut Game) {
    let (automatic, events) = (moves::follow_automatic(game), game.sim.take_server_events());
    let new = events.iter().filter(|event| matches!(event, ServerEvent::Request(_))).count();
    for event in events {
        if !matches!(event, ServerEvent::World(_)) {
            game.tell(format_args!("the server has {}", brief(&event)));
        }
        let verdict = server_event(game, event);
        game.judge.note(verdict);
    }
    moves::answer_some(game, game.dealings.open.len().saturating_sub(new), &automatic);
}

fn server_event(game: &mut Game, event: ServerEvent) -> Verdict {
    match event {
        ServerEvent::Joined { client, controller, .. } => moves::follow_joining(game, client, controller)?,
        ServerEvent::Left { client, reason, .. } => moves::follow_leaving(game, client, &reason)?,
        ServerEvent::Ready { client, .. } => {
            _ = game.model.viewers.entry(client).and_modify(|viewer| viewer.waiting = None)
        }
        ServerEvent::Request(request) => game.dealings.arrive(&game.model, request)?,
        ServerEvent::Refused(refused) => game.dealings.open.retain(|open| open.0.id != refused.id),
        ServerEvent::Call(call) => {
            game.judge.ledger.ran_on_server(&game.model, &call)?;
            if expects_reply(game, &call.name) {
                let replied = game.sim.server_mut().reply(&call, &answer(&call.args));
                game.accept(replied);
            }
        }
        ServerEvent::Reply(reply) => game.judge.ledger.replied(None, &reply)?,
        ServerEvent::CallDropped(dropped) => {
            game.judge.ledger.dropped(None, &dropped)?;
            let is_refused =
                matches!(dropped.reason, DropReason::NotOwner | DropReason::NoEntity | DropReason::Spectating);
            if let Some((client, entity)) = dropped.client.zip(dropped.entity).filter(|_| is_refused) {
                let is_open = game.call_defs.iter().any(|def| def.is_open && dropped.name.ends_with(&*def.name));
                require!(!has_right(&game.model, client, entity, is_open), Calls, "with the right to it, {dropped}");
            }
        }
        _ => {}
    }
    Ok(())
}

fn expects_reply(game: &Game, name: &str) -> bool {
    game.call_defs.iter().any(|def| def.name == *name && def.reply.is_some())
}

pub(super) fn reply_on_clients(game: &mut Game) {
    for (id, call) in std::mem::take(&mut game.judge.ran) {
        if expects_reply(game, &call.name) && game.sim.client(id).id().is_some() {
            let replied = game.sim.client_mut(id).reply(&call, &answer(&call.args));
            game.accept(replied);
        }
    }
}
