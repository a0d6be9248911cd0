//! Clients that lose their link, and dial again on their own.

use statecast::{Admission, ClientId, DisconnectReason, To};
use statecast_net::{Doorkeeper, JoinRefusal, Login, PlayerKey};

use crate::game::{Down, Game, Player, Score, TIMEOUT, Up, forgiving, noise, server_settings};
use crate::relay::{Path, Relay};
use crate::until;

/// The server and the first player each call the other with the next number.
#[derive(Default)]
pub(crate) struct Talk(u32);

impl Talk {
    pub(crate) fn go_on(&mut self, game: &mut Game, id: ClientId, ticks: u64) {
        for _ in 0..ticks {
            game.players[0].client.call(&Up { number: self.0 }).unwrap();
            game.server.call(To::Client(id), &Down { number: self.0 }).unwrap();
            self.0 += 1;
            game.step();
        }
    }

    #[track_caller]
    pub(crate) fn assert_all_heard_once(&mut self, game: &mut Game, id: ClientId) {
        self.go_on(game, id, 1);
        let all: Vec<_> = (0..self.0).collect();
        game.until("the last calls have run", |game| {
            assert_eq!(game.players[0].reason, None);
            game.numbers.last() == all.last() && game.players[0].numbers.last() == all.last()
        });
        assert_eq!((&game.numbers, &game.players[0].numbers), (&all, &all));
    }
}

#[test]
fn c6_c8_a_client_resumes_although_the_server_has_not_noticed_and_is_sent_only_what_it_missed() {
    let mut game = Game::new(forgiving());
    let spawn = |index| game.server.world_mut().spawn(Score { points: noise(index) }).unwrap();
    let entities: Vec<_> = (0..5000).map(spawn).collect();
    let ((id, relay), mut talk) = (game.join_by_relay(), Talk::default());
    game.converge();
    talk.assert_all_heard_once(&mut game, id);
    talk.assert_all_heard_once(&mut game, id);
    let (controller, loaded) = (game.players[0].client.controller(), game.server.stats(id).unwrap().bytes_sent);

    relay.sever();
    game.server.world_mut().set(entities[0], Score { points: 1 }).unwrap();
    game.server.world_mut().despawn(entities[1]).unwrap();
    talk.go_on(&mut game, id, 5);
    game.time_out(0);
    assert_eq!(game.interrupted, []);
    talk.assert_all_heard_once(&mut game, id);
    game.converge();

    let client = &game.players[0].client;
    assert_eq!((client.id(), client.controller(), game.players[0].resumed), (Some(id), controller, 1));
    assert_eq!((game.joined.len(), game.left.len()), (1, 0));
    let again = game.server.stats(id).unwrap().bytes_sent - loaded;
    assert!(again < loaded / 4, "{again} bytes to resume, after {loaded} to load");
}

#[test]
fn c6_c8_a_client_keeps_dialling_through_an_outage_that_both_ends_noticed_and_needs_no_new_login() {
    let mut game = Game::new(forgiving().admission(Admission::Ask));
    game.door = Some(Doorkeeper::default().player_keys());
    let (relay, key) = (Relay::to(&game.listener().address()), PlayerKey::generate().unwrap());
    let id = game.admit(Player::with_login(&relay.address, Login::default().key(key.clone())));
    let mut talk = Talk::default();
    game.door = None;

    relay.set(Path { cut: true, ..Path::default() });
    while game.interrupted.is_empty() || relay.connections() < 4 {
        assert!(game.skipped < 90 * TIMEOUT, "it has stopped dialling");
        game.skipped += TIMEOUT / 2;
        talk.go_on(&mut game, id, 3);
    }
    relay.set(Path::default());
    talk.assert_all_heard_once(&mut game, id);
    assert_eq!((game.server.user(id), game.players[0].resumed), (Some(key.user().as_str()), 1));
    assert_eq!((&game.interrupted[..], game.left.len()), (&[id][..], 0));
}

#[test]
fn c6_no_call_is_lost_or_repeated_however_the_drops_fall() {
    let mut game = Game::new(forgiving());
    let entity = game.server.world_mut().spawn(Score::default()).unwrap();
    let ((id, relay), mut talk) = (game.join_by_relay(), Talk::default());
    for round in 0..8 {
        game.server.world_mut().set(entity, Score { points: noise(round) }).unwrap();
        talk.go_on(&mut game, id, noise(round) % 6);
        relay.sever();
        talk.go_on(&mut game, id, noise(round + 100) % 3);
        game.time_out(0);
        game.until("the client is back", |game| !game.players[0].client.is_resuming());
    }
    talk.assert_all_heard_once(&mut game, id);
    game.converge();
    assert_eq!((game.players[0].resumed, game.joined.len(), game.left.len()), (8, 1, 0));
}

#[test]
fn an_outage_that_outlasts_the_grace_ends_the_connection_at_both_ends() {
    let mut game = Game::new(server_settings().grace(3 * TIMEOUT));
    let (id, relay) = game.join_by_relay();
    relay.set(Path { cut: true, ..Path::default() });
    while game.left.is_empty() || game.players[0].reason.is_none() {
        assert!(game.skipped < 100 * TIMEOUT, "no timeout");
        game.skipped += TIMEOUT / 2;
        game.step();
    }
    assert!(game.skipped >= 4 * TIMEOUT);
    assert_eq!((game.interrupted, game.left), (vec![id], vec![(id, DisconnectReason::TimedOut)]));
    assert_eq!(game.players[0].reason, Some(DisconnectReason::TimedOut));
}

#[test]
fn a_client_that_was_kicked_while_it_was_away_is_refused_and_stops_dialling() {
    let mut game = Game::new(forgiving());
    let (id, relay) = game.join_by_relay();
    relay.sever();
    game.server.kick(id, "gone");
    game.time_out(0);
    let reason = until("the client has given up", || {
        game.step();
        game.players[0].reason.clone()
    });
    assert_eq!(JoinRefusal::of(&reason), Some(JoinRefusal::PlaceGone));
    (0..20).for_each(|_| game.step());
    assert_eq!((relay.connections(), game.server.clients().count()), (2, 0));
}
