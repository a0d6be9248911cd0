//! A transport as a user would write one, here over channels.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, TryRecvError, channel};

use statecast::{Capacity, DisconnectReason, Ticket, limits};
use statecast_net::{
    ClientNet, ClientTransport, JoinRefusal, Login, PeerId, PlayerKey, Rooms, ServerTransport, TransportEvent,
};

use crate::assert_says;
use crate::game::{Game, Player, Score, Up, forgiving, noise, server_settings};

const ROOM: usize = 2000;

struct Pipe {
    outgoing: Sender<Vec<u8>>,
    incoming: Receiver<Vec<u8>>,
}

impl Pipe {
    /// Returns whether the other end is still there.
    fn receive(&mut self, report: &mut dyn FnMut(TransportEvent<'_>)) -> bool {
        loop {
            match self.incoming.try_recv() {
                Ok(datagram) => report(TransportEvent::Datagram(&datagram)),
                Err(TryRecvError::Empty) => return true,
                Err(TryRecvError::Disconnected) => {
                    report(TransportEvent::Closed(DisconnectReason::Transport("the pipe broke".into())));
                    return false;
                }
            }
        }
    }

    fn send(&self, datagram: &[u8]) {
        self.outgoing.send(datagram.to_vec()).ok();
    }
}

/// The client's end.
struct Dial {
    server: Sender<Pipe>,
    pipe: Option<Pipe>,
}

impl ClientTransport for Dial {
    fn receive(&mut self, report: &mut dyn FnMut(TransportEvent<'_>)) {
        self.pipe.take_if(|pipe| !pipe.receive(report));
    }

    fn send(&mut self, datagram: &[u8]) {
        self.pipe.iter().for_each(|pipe| pipe.send(datagram));
    }

    // The core's last datagram tells the other side why.
    fn close(&mut self, _reason: &DisconnectReason) {
        self.pipe = None;
    }

    fn can_reopen(&self) -> bool {
        true
    }

    fn reopen(&mut self) {
        let ((up, from_client), (down, from_server)) = (channel(), channel());
        self.server.send(Pipe { outgoing: down, incoming: from_client }).ok();
        self.pipe = Some(Pipe { outgoing: up, incoming: from_server });
    }
}

/// The server's end.
struct Pipes {
    pipes: BTreeMap<PeerId, Pipe>,
    door: (Sender<Pipe>, Receiver<Pipe>),
    made: u64,
    sent_this_tick: usize,
}

impl Pipes {
    fn new() -> Pipes {
        Pipes { pipes: BTreeMap::new(), door: channel(), made: 0, sent_this_tick: 0 }
    }

    fn connect(&mut self) -> ClientNet {
        let mut dial = Dial { server: self.door.0.clone(), pipe: None };
        dial.reopen();
        ClientNet::new(dial)
    }
}

impl ServerTransport for Pipes {
    fn receive(&mut self, report: &mut dyn FnMut(PeerId, TransportEvent<'_>)) {
        for pipe in self.door.1.try_iter() {
            self.made += 1;
            self.pipes.insert(PeerId(self.made), pipe);
            report(PeerId(self.made), TransportEvent::Opened);
        }
        self.pipes.retain(|&peer, pipe| pipe.receive(&mut |event| report(peer, event)));
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.sent_this_tick += datagram.len();
        assert!(datagram.len() <= limits::MIN_DATAGRAM && self.sent_this_tick <= ROOM, "past the capacity");
        self.pipes[&peer].send(datagram);
    }

    fn close(&mut self, peer: PeerId, _reason: &DisconnectReason) {
        self.pipes.remove(&peer);
    }

    fn capacity(&mut self, _peer: PeerId) -> Capacity {
        Capacity::new(limits::MIN_DATAGRAM, ROOM)
    }

    fn flush(&mut self) {
        self.sent_this_tick = 0;
    }
}

#[test]
fn c10_one_game_is_served_over_quic_and_a_users_transport_together() {
    let mut game = Game::new(server_settings());
    let over_quic = game.join();
    game.net.add(Pipes::new());
    let pipe = game.net.transport_mut::<Pipes>().unwrap().connect();
    let over_pipe = game.admit(Player::new(pipe));
    assert_eq!(game.server.clients().collect::<Vec<_>>(), [over_quic, over_pipe]);

    for index in 0..2000 {
        game.server.world_mut().spawn(Score { points: noise(index) }).unwrap();
    }
    game.converge();

    game.server.shutdown("good night");
    game.until("both hear it", |game| game.players.iter().all(|player| player.reason.is_some()));
    for player in &game.players {
        assert_eq!(player.reason, Some(DisconnectReason::Shutdown("good night".into())));
    }
    assert!(game.net.transport::<Pipes>().unwrap().pipes.is_empty());
}

#[test]
fn c6_a_client_resumes_over_a_users_transport_even_from_a_drop_right_after_its_welcome() {
    let mut pipes = Pipes::new();
    let player = Player::new(pipes.connect());
    let mut game = Game::over(pipes, forgiving());
    let id = game.admit(player);

    game.players[0].client.call(&Up { number: 7 }).unwrap();
    let pipes = game.net.transport_mut::<Pipes>().unwrap();
    // The client's end breaks, and the server's only falls silent.
    pipes.pipes.values_mut().for_each(|pipe| pipe.outgoing = channel().0);
    let silent = channel();
    pipes.pipes.values_mut().next().unwrap().incoming = silent.1;
    game.until("the call has run", |game| !game.numbers.is_empty() && game.players[0].resumed == 1);
    assert_eq!((game.players[0].client.id(), &game.numbers[..]), (Some(id), &[7][..]));
    assert_eq!(game.net.transport::<Pipes>().unwrap().pipes.keys().collect::<Vec<_>>(), [&PeerId(2)]);
}

#[test]
fn a_client_that_is_sent_on_over_a_transport_that_cannot_redirect_ends_with_words_that_say_so() {
    let mut pipes = Pipes::new();
    let player = Player::new(pipes.connect());
    let mut game = Game::over(pipes, server_settings());
    let id = game.admit(player);
    game.server.send_away(id).unwrap();
    game.server.direct(id, "caves", Ticket([7; 16])).unwrap();
    game.until("the player has given up", |game| game.players[0].reason.is_some());
    assert_says(game.players[0].reason.as_ref().unwrap(), "does not implement `ClientTransport::redirect`");
}

#[test]
fn rooms_route_a_users_transport_and_their_refusals_reach_it() {
    let rooms = Rooms::new(Pipes::new()).unwrap();
    let mut game = Game::over(rooms.open("kitchen").unwrap(), server_settings());
    let mut join = |code| {
        let mut player = Player::new(rooms.with_transport(Pipes::connect).unwrap());
        player.client.set_room(code).unwrap();
        game.try_join(player).map_err(|reason| JoinRefusal::of(&reason))
    };
    assert_eq!([join("kitchen"), join("cellar")], [Ok(None), Err(Some(JoinRefusal::UnknownRoom))]);
}

#[test]
fn a_player_key_over_a_transport_without_a_binding_ends_with_words_that_say_so() {
    let mut pipes = Pipes::new();
    let net = pipes.connect().with_login(Login::default().key(PlayerKey::generate().unwrap())).unwrap();
    assert_says(Game::over(pipes, server_settings()).try_join(Player::new(net)).unwrap_err(), "gives a binding");
}
