//! Whole games over QUIC.

use std::net::UdpSocket;
use std::time::Duration;

use statecast::{DisconnectReason, Replicate, Time};
use statecast_net::{ClientNet, Connection, ConnectionSettings};

use crate::assert_says;
use crate::game::{Game, Player, Score, TIMEOUT, noise, server_settings};
use crate::relay::Path;

fn assert_nothing_dropped(game: &Game) {
    assert_eq!(game.listener().datagrams_dropped(), 0);
    assert_eq!(game.players[0].net.transport::<Connection>().unwrap().datagrams_dropped(), 0);
}

#[test]
fn c1_twenty_clients_follow_a_changing_world_and_both_ends_count_the_traffic() {
    let mut game = Game::new(server_settings());
    game.players = (0..20).map(|_| Player::over_quic(&game.listener().address())).collect();
    let entity = game.server.world_mut().spawn(Score::default()).unwrap();
    for points in 1..=5 {
        game.server.world_mut().set(entity, Score { points }).unwrap();
        game.converge();
    }
    for player in &game.players {
        let (ours, theirs) = (game.server.stats(player.client.id().unwrap()).unwrap(), player.client.stats());
        assert!((1..=ours.bytes_sent).contains(&theirs.bytes_received), "{ours:?} {theirs:?}");
        assert!((1..=theirs.bytes_sent).contains(&ours.bytes_received), "{ours:?} {theirs:?}");
        assert!(ours.round_trip > Duration::ZERO);
    }
}

#[test]
fn c1_a_value_of_one_mebibyte_arrives() {
    #[derive(Replicate, Clone, Default, PartialEq)]
    struct Map {
        text: String,
    }
    let map = Map { text: (0..1 << 20).map(|index| char::from(b'!' + (noise(index) % 90) as u8)).collect() };
    let mut game = Game::new(server_settings());
    game.join();
    let entity = game.server.world_mut().spawn(map.clone()).unwrap();
    game.until("the value is there", |game| game.players[0].client.world().has::<Map>(entity));
    assert!(game.players[0].client.world().get::<Map>(entity).unwrap() == map);
    assert_nothing_dropped(&game);
}

#[test]
fn c8_a_late_joiner_loads_a_world_of_100_000_entities() {
    let mut game = Game::new(server_settings());
    for index in 0..100_000 {
        game.server.world_mut().spawn(Score { points: noise(index) }).unwrap();
    }
    game.step();
    game.join();
    game.converge();
    assert_eq!(game.players[0].client.world().iter::<Score>().count(), 100_000);
    assert_nothing_dropped(&game);
}

#[test]
fn c9_a_slow_link_gets_less_state_and_not_a_queue_and_holds_up_nobody() {
    const ENTITIES: u64 = 2000;
    const TICKS: u64 = 60;
    let mut game = Game::new(server_settings());
    let fast = game.join();
    let (slow, relay) = game.join_by_relay();
    relay.set(Path { rate: Some(30_000), delay: Duration::from_millis(20), cut: false });
    let entities: Vec<_> = (0..ENTITIES).map(|_| game.server.world_mut().spawn(Score::default()).unwrap()).collect();
    let start = game.now();
    for tick in 0..TICKS {
        for (index, &entity) in (tick * ENTITIES..).zip(&entities) {
            game.server.world_mut().set(entity, Score { points: noise(index) }).unwrap();
        }
        game.step();
    }
    // The changes are 8 bytes each, near a megabyte in all. The slow client may be sent what the link has carried, and
    // what was on its way when QUIC learnt the link's speed.
    let sent = |client| game.server.stats(client).unwrap().bytes_sent;
    let carried = (game.now().since(start).as_secs_f64() * 30_000.0) as u64;
    assert!(sent(slow) < carried + 200_000, "{} bytes for a link that carried {carried}", sent(slow));
    assert!(sent(fast) > sent(slow));
    game.converge();
    assert_nothing_dropped(&game);
}

#[test]
fn c1_a_client_catches_up_after_an_outage() {
    let mut game = Game::new(server_settings());
    let (_, relay) = game.join_by_relay();
    relay.set(Path { cut: true, ..Path::default() });
    for index in 0..30 * 500 {
        game.server.world_mut().spawn(Score { points: noise(index) }).unwrap();
        if index % 500 == 0 {
            game.step();
        }
    }
    assert_eq!(game.players[0].client.world().iter::<Score>().count(), 0);
    relay.set(Path::default());
    game.converge();
    assert_nothing_dropped(&game);
}

#[test]
fn a_kick_reaches_that_client_with_its_words_and_the_other_plays_on() {
    let mut game = Game::new(server_settings());
    let (kicked, _) = (game.join(), game.join());
    game.server.kick(kicked, "no cheating");
    game.until("the client hears it", |game| game.players[0].reason.is_some());
    let reason = DisconnectReason::Kicked("no cheating".into());
    assert_eq!(game.players.remove(0).reason, Some(reason.clone()));
    assert_eq!(game.left, [(kicked, reason)]);
    game.server.world_mut().spawn(Score { points: 1 }).unwrap();
    game.converge();
}

#[test]
fn a_shutdown_reaches_every_client_although_the_listener_is_dropped_at_once() {
    let mut game = Game::new(server_settings());
    (0..3).for_each(|_| _ = game.join());
    let now = game.now();
    game.server.shutdown("back in five");
    game.net.send(&mut game.server);
    drop(game.net);
    for player in &mut game.players {
        assert_eq!(player.until_disconnected(now), DisconnectReason::Shutdown("back in five".into()));
    }
}

#[test]
fn a_leaving_client_is_heard_although_it_is_dropped_at_once() {
    let mut game = Game::new(server_settings());
    let id = game.join();
    let mut player = game.players.remove(0);
    player.client.disconnect("dinner");
    player.net.send(&mut player.client);
    drop(player);
    game.until("the server hears it", |game| !game.left.is_empty());
    assert_eq!(game.left, [(id, DisconnectReason::Left("dinner".into()))]);
}

#[test]
fn a_full_server_refuses_with_a_reason() {
    let mut game = Game::new(server_settings().max_clients(1));
    game.join();
    game.players.push(Player::over_quic(&game.listener().address()));
    game.until("the second is refused", |game| game.players[1].reason.is_some());
    assert_says(game.players[1].reason.as_ref().unwrap(), "refused: the server is full");
}

#[test]
fn an_idle_connection_outlives_the_timeout() {
    let mut game = Game::new(server_settings());
    let id = game.join();
    let heard = |game: &Game| {
        [game.server.stats(id).expect("still connected"), game.players[0].client.stats()].map(|s| s.datagrams_received)
    };
    while game.skipped < 3 * TIMEOUT {
        let before = heard(&game);
        game.skipped += TIMEOUT / 6;
        game.until("each side has heard from the other", |game| (0..2).all(|end| heard(game)[end] > before[end]));
    }
    assert_eq!((&game.players[0].reason, game.left.len()), (&None, 0));
}

#[test]
fn a_dead_link_times_out_at_both_ends() {
    let mut game = Game::new(server_settings().grace(Duration::ZERO));
    let (id, relay) = game.join_by_relay();
    relay.set(Path { cut: true, ..Path::default() });
    while game.left.is_empty() || game.players[0].reason.is_none() {
        assert!(game.skipped < 100 * TIMEOUT, "no timeout");
        game.skipped += TIMEOUT;
        game.step();
    }
    assert_eq!(game.left, [(id, DisconnectReason::TimedOut)]);
    assert_eq!(game.players[0].reason, Some(DisconnectReason::TimedOut));
}

#[test]
fn a_client_whose_game_froze_is_told_that_it_timed_out() {
    let mut game = Game::new(server_settings().grace(Duration::ZERO));
    let id = game.join();
    let (mut frozen, then) = (game.players.remove(0), game.now());
    while game.left.is_empty() {
        assert!(game.skipped < 100 * TIMEOUT, "no timeout");
        game.skipped += TIMEOUT;
        game.step();
    }
    assert_eq!(game.left, [(id, DisconnectReason::TimedOut)]);
    assert_eq!(frozen.until_disconnected(then), DisconnectReason::TimedOut);
}

#[test]
fn a_wrong_hash_or_an_unreachable_server_reaches_the_game_as_the_reason() {
    let game = Game::new(server_settings());
    let wrong = format!("{}#{}", game.listener().local_addr(), "00".repeat(32)).parse().unwrap();
    assert_says(Player::over_quic(&wrong).until_disconnected(Time::ZERO), "matches no hash");

    let silent = UdpSocket::bind("127.0.0.1:0").unwrap();
    let settings = ConnectionSettings::default().connect_timeout(Duration::from_millis(100));
    let connection = Connection::open_with(&silent.local_addr().unwrap().to_string().parse().unwrap(), settings);
    let reason = Player::new(ClientNet::new(connection.unwrap())).until_disconnected(Time::ZERO);
    assert_says(reason, "cannot reach the server");
}
