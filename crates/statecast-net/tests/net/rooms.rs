//! Many servers behind one listener.

use std::thread;
use std::time::Duration;

use statecast::{Client, ClientSettings, DisconnectReason, Time};
use statecast_net::{ClientTransport, JoinAddress, JoinRefusal, Listener, Rooms, ServerNet};

use crate::game::{Game, Player, Score, forgiving};
use crate::relay::Relay;
use crate::resume::Talk;
use crate::wire::{Caller, patient};
use crate::{PATIENCE, assert_says};

struct House {
    rooms: Rooms,
    address: JoinAddress,
}

impl House {
    fn new() -> House {
        let listener = Listener::bind("127.0.0.1:0").unwrap();
        House { address: listener.address(), rooms: Rooms::new(listener).unwrap() }
    }

    fn open(&self, code: &str) -> Game {
        Game::over(self.rooms.open(code).unwrap(), forgiving())
    }

    /// Through text, as a player would get it.
    fn address(&self, code: &str) -> JoinAddress {
        self.address.clone().with_room(code).unwrap().to_string().parse().unwrap()
    }

    fn visitor(&self, code: &str) -> Player {
        Player::over_quic(&self.address(code))
    }
}

fn refusal(mut player: Player) -> Option<JoinRefusal> {
    JoinRefusal::of(&player.until_disconnected(Time::ZERO))
}

#[test]
fn c3_rooms_on_several_threads_each_serve_their_own_players_and_no_others() {
    let house = House::new();
    thread::scope(|scope| {
        for number in 1..=4 {
            let house = &house;
            scope.spawn(move || {
                let code = format!("room-{number}");
                let mut game = house.open(&code);
                for _ in 0..number * 100 {
                    game.server.world_mut().spawn(Score { points: number }).unwrap();
                }
                let id = game.admit(house.visitor(&code));
                game.admit(house.visitor(&code));
                let mut talk = Talk::default();
                talk.go_on(&mut game, id, 5 * number);
                talk.assert_all_heard_once(&mut game, id);
                game.converge();
                assert_eq!(game.joined.len(), 2);
            });
        }
    });
    assert_eq!(house.rooms.datagrams_dropped(), 0);
}

#[test]
fn an_unknown_room_or_none_is_refused_although_no_room_ticks() {
    let house = House::new();
    let _idle = house.rooms.open("kitchen").unwrap();
    assert_eq!(refusal(house.visitor("Kitchen")), Some(JoinRefusal::UnknownRoom));
    assert_eq!(refusal(Player::over_quic(&house.address)), Some(JoinRefusal::NoRoom));
}

#[test]
fn a_client_of_another_version_is_told_so_by_a_router_and_by_a_server() {
    let mut client = Client::new(ClientSettings::default());
    client.tick(Time::ZERO);
    let mut hello = client.poll_transmit().unwrap().to_vec();
    // In every version, the version follows the first byte.
    hello[1] ^= 0x40;

    let (house, mut game) = (House::new(), Game::new(forgiving()));
    for address in [house.address.clone(), game.listener().address()] {
        let mut caller = Caller::dial(&address, patient()).unwrap();
        caller.connection.send(&hello);
        caller.connection.flush();
        let reason = crate::until("the client is refused", || {
            game.step();
            caller.receive().closed.clone()
        });
        assert_eq!(JoinRefusal::of(&reason), Some(JoinRefusal::WrongVersion), "{reason}");
    }
}

#[test]
fn a_closed_room_tells_its_players_and_frees_its_code_while_another_plays_on() {
    let house = House::new();
    let (mut kitchen, mut cellar) = (house.open("kitchen"), house.open("cellar"));
    kitchen.admit(house.visitor("kitchen"));
    cellar.admit(house.visitor("cellar"));
    assert_says(house.rooms.open("kitchen").unwrap_err(), "\"kitchen\" is open already");
    assert_says(house.rooms.open("").unwrap_err(), "a room code has");

    let now = kitchen.now();
    drop(kitchen.net);
    assert_eq!(kitchen.players[0].until_disconnected(now), DisconnectReason::Shutdown("the room was closed".into()));
    assert_eq!(refusal(house.visitor("kitchen")), Some(JoinRefusal::UnknownRoom));
    house.open("kitchen").admit(house.visitor("kitchen"));
    cellar.server.world_mut().spawn(Score { points: 1 }).unwrap();
    cellar.converge();
}

#[test]
fn a_rooms_last_words_arrive_although_it_and_the_listener_are_dropped_at_once() {
    let house = House::new();
    let (mut game, visitor) = (house.open("kitchen"), house.visitor("kitchen"));
    drop(house);
    game.admit(visitor);
    let now = game.now();
    game.server.shutdown("time is up");
    game.net.send(&mut game.server);
    drop(game.net);
    assert_eq!(game.players[0].until_disconnected(now), DisconnectReason::Shutdown("time is up".into()));
}

#[test]
fn c6_a_resuming_client_finds_its_room() {
    let house = House::new();
    let (_other, mut game) = (house.open("cellar"), house.open("kitchen"));
    let (relay, mut talk) = (Relay::to(&house.address("kitchen")), Talk::default());
    let id = game.admit(Player::over_quic(&relay.address));
    relay.sever();
    talk.go_on(&mut game, id, 3);
    game.time_out(0);
    talk.assert_all_heard_once(&mut game, id);
    assert_eq!((game.players[0].resumed, game.joined.len()), (1, 1));
}

#[test]
fn a_resuming_client_does_not_slip_into_a_new_room_with_its_old_rooms_code() {
    let house = House::new();
    let (mut old, relay) = (house.open("kitchen"), Relay::to(&house.address("kitchen")));
    old.admit(Player::over_quic(&relay.address));
    relay.sever();
    drop(old.net);
    let mut new = house.open("kitchen");
    new.admit(house.visitor("kitchen"));
    new.players.append(&mut old.players);
    new.time_out(1);
    new.until("it is refused", |game| game.players[1].reason.is_some());
    assert_eq!(new.players[1].reason.as_ref().and_then(JoinRefusal::of), Some(JoinRefusal::PlaceGone));
    assert_eq!((new.joined.len(), new.players[0].resumed, &new.players[0].reason), (1, 0, &None));
}

#[test]
fn among_a_thousand_rooms_only_the_one_that_is_called_is_woken() {
    let house = House::new();
    let mut nets: Vec<_> = (0..1000).map(|code| ServerNet::new(house.rooms.open(&code.to_string()).unwrap())).collect();
    let mut player = house.visitor("617");
    assert!(player.net.wait(PATIENCE));
    player.step(Time::ZERO);
    assert!(nets[617].wait(PATIENCE));
    assert_eq!(nets.iter_mut().map(|net| net.wait(Duration::ZERO)).filter(|&woken| woken).count(), 1);
}
