//! Clients that are sent on to another server, and follow on their own.

use std::net::UdpSocket;

use statecast::{Admission, ClientId, DisconnectReason, EntityId, LeavePolicy, Ticket};
use statecast_net::{Doorkeeper, Listener, Login, Rooms};

use crate::game::{Game, Player, Score, TIMEOUT, forgiving};
use crate::relay::Relay;
use crate::resume::Talk;
use crate::{assert_says, until};

const TICKET: Ticket = Ticket([7; 16]);

/// A server that admits nobody without a ticket, and has issued one.
fn expecting(controller: Option<EntityId>, mut game: Game) -> Game {
    game.server.issue_ticket(TICKET, Some("ann"), controller).unwrap();
    game
}

fn second() -> Game {
    expecting(None, Game::new(forgiving().admission(Admission::Ask)))
}

fn send_on(game: &mut Game, id: ClientId, address: impl ToString) {
    game.server.send_away(id).unwrap();
    game.server.direct(id, &address.to_string(), TICKET).unwrap();
}

/// Runs both servers until the first one's player is in or out, and makes it the second's.
fn follow(first: &mut Game, second: &mut Game) -> Result<ClientId, DisconnectReason> {
    let moves = first.players[0].moves.len();
    let outcome = until("the player has followed", || {
        first.step();
        second.step();
        let player = &first.players[0];
        player.reason.clone().map(Err).or(player.client.id().filter(|_| player.moves.len() > moves).map(Ok))
    });
    second.players.insert(0, first.players.remove(0));
    outcome
}

#[test]
fn a_client_follows_with_no_new_login_and_has_the_user_and_controller_of_its_ticket() {
    let mut first = Game::new(forgiving().admission(Admission::Ask));
    first.door = Some(Doorkeeper::default().password("swordfish").unwrap());
    let id = first.admit(Player::with_login(&first.listener().address(), Login::default().password("swordfish")));
    first.server.world_mut().spawn(Score { points: 1 }).unwrap();
    first.converge();

    let mut second = Game::new(forgiving().leave_policy(LeavePolicy::Keep));
    second.join();
    let controller = second.players.remove(0).client.controller();
    second.until("the controller is vacant", |game| game.server.is_abandoned(controller.unwrap()));
    second.server.world_mut().spawn(Score { points: 2 }).unwrap();
    let mut second = expecting(controller, second);

    send_on(&mut first, id, second.listener().address());
    let new_id = follow(&mut first, &mut second).unwrap();
    second.converge();
    let player = &second.players[0];
    assert_eq!((player.client.controller(), second.server.user(new_id)), (controller, Some("ann")));
    assert_eq!(player.moves, [second.listener().address().to_string()]);
    Talk::default().assert_all_heard_once(&mut second, new_id);

    first.until("the first server has let go", |game| game.net.peer(id).is_none());
    assert_eq!(first.server.needs_directions(id), None);
    assert_eq!((first.left, first.interrupted), (vec![(id, DisconnectReason::Moved)], vec![]));
}

#[test]
fn a_client_follows_into_a_room_and_back_out() {
    let listener = Listener::bind("127.0.0.1:0").unwrap();
    let address = listener.address().with_room("attic").unwrap();
    let rooms = Rooms::new(listener).unwrap();
    let mut first = Game::new(forgiving());
    let mut second = expecting(None, Game::over(rooms.open("attic").unwrap(), forgiving().admission(Admission::Ask)));
    let id = first.join();
    send_on(&mut first, id, address);
    let id = follow(&mut first, &mut second).unwrap();

    let mut first = expecting(None, first);
    send_on(&mut second, id, first.listener().address());
    let id = follow(&mut second, &mut first).unwrap();
    assert_eq!(first.server.user(id), Some("ann"));
}

#[test]
fn a_game_that_reads_its_events_late_still_follows() {
    let (mut first, mut second) = (Game::new(forgiving()), second());
    let id = first.join();
    send_on(&mut first, id, second.listener().address());
    let mut player = first.players.remove(0);
    let mut frames_since = 0;
    until("the move has waited for some frames", || {
        first.step();
        player.net.receive(&mut player.client);
        player.client.tick(first.now());
        player.net.send(&mut player.client);
        frames_since += usize::from(player.client.destination().is_some());
        (frames_since > 10).then_some(())
    });
    first.players.push(player);
    follow(&mut first, &mut second).unwrap();
}

#[test]
fn a_ticket_that_was_used_is_refused() {
    let (mut first, mut second) = (Game::new(forgiving()), second());
    let outcomes = [first.join(), first.join()].map(|id| {
        send_on(&mut first, id, second.listener().address());
        follow(&mut first, &mut second)
    });
    let [Ok(_), Err(DisconnectReason::Refused(words))] = outcomes else { panic!("{outcomes:?}") };
    assert_says(words, "the ticket is unknown, too old or used");
    assert_eq!((second.joined.len(), second.left.len()), (1, 0));
}

#[test]
fn a_client_that_is_cut_off_while_it_is_sent_away_resumes_and_then_follows() {
    let (mut first, mut second) = (Game::new(forgiving()), second());
    let (id, relay) = first.join_by_relay();
    relay.sever();
    send_on(&mut first, id, second.listener().address());
    first.time_out(0);
    first.until("it asks the way again", |game| game.server.needs_directions(id) == Some(true));
    first.server.direct(id, &second.listener().address().to_string(), TICKET).unwrap();
    let id = follow(&mut first, &mut second).unwrap();
    assert_eq!(second.server.user(id), Some("ann"));
}

#[test]
fn a_client_that_has_followed_resumes_at_the_second_server() {
    let (mut first, mut second) = (Game::new(forgiving()), second());
    let (id, relay) = (first.join(), Relay::to(&second.listener().address()));
    send_on(&mut first, id, &relay.address);
    let (id, mut talk) = (follow(&mut first, &mut second).unwrap(), Talk::default());
    talk.assert_all_heard_once(&mut second, id);
    relay.sever();
    second.time_out(0);
    talk.assert_all_heard_once(&mut second, id);
    assert_eq!((second.players[0].resumed, second.joined.len(), second.left.len()), (1, 1, 0));
}

#[test]
fn a_client_dials_again_when_a_connection_to_the_next_server_fails() {
    let (mut first, mut second) = (Game::new(forgiving()), second());
    let (id, relay) = (first.join(), Relay::to(&second.listener().address()));
    // The relay leads to a server with another certificate, so each try fails at once.
    let wrong = first.listener().address().with_port(relay.address.port()).unwrap();
    send_on(&mut first, id, wrong);
    until("it has tried three times", || {
        first.step();
        second.step();
        (relay.connections() >= 3).then_some(())
    });
    assert_eq!((&first.players[0].reason, second.joined.len()), (&None, 0));
}

#[test]
fn an_address_that_does_not_answer_ends_the_client_at_its_timeout() {
    let (mut game, silent) = (Game::new(forgiving()), UdpSocket::bind("127.0.0.1:0").unwrap());
    let id = game.join();
    let address = game.listener().address().with_port(silent.local_addr().unwrap().port()).unwrap();
    send_on(&mut game, id, address);
    game.until("the player is moving", |game| game.players[0].moves.len() == 1);
    game.players[0].skipped += 2 * TIMEOUT;
    game.until("the player has given up", |game| game.players[0].reason.is_some());
    assert_eq!(game.players[0].reason, Some(DisconnectReason::TimedOut));
}

#[test]
fn an_address_that_is_not_one_ends_the_client_and_is_named() {
    let mut game = Game::new(forgiving());
    let id = game.join();
    send_on(&mut game, id, "caves");
    game.until("the player has given up", |game| game.players[0].reason.is_some());
    let reason = game.players[0].reason.as_ref().unwrap();
    assert_says(reason, "cannot follow to the next server: bad join address \"caves\": it has no port");
}
