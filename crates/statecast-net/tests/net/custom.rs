//! A transport as a user would write one, here over channels.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};

use statecast::{Capacity, DisconnectReason, limits};
use statecast_net::{ClientNet, ClientTransport, PeerId, ServerTransport, TransportEvent};

use crate::game::{Game, Player, Score, noise, server_settings};

const ROOM: usize = 2000;

struct Pipe {
    outgoing: Sender<Vec<u8>>,
    incoming: Receiver<Vec<u8>>,
}

impl ClientTransport for Pipe {
    fn receive(&mut self, report: &mut dyn FnMut(TransportEvent<'_>)) {
        self.incoming.try_iter().for_each(|datagram| report(TransportEvent::Datagram(&datagram)));
    }

    fn send(&mut self, datagram: &[u8]) {
        self.outgoing.send(datagram.to_vec()).ok();
    }

    // The core's last datagram tells the other side.
    fn close(&mut self, _reason: &DisconnectReason) {}
}

#[derive(Default)]
struct Pipes {
    pipes: BTreeMap<PeerId, Pipe>,
    new: Vec<PeerId>,
    made: u64,
    sent_this_tick: usize,
}

impl Pipes {
    fn connect(&mut self) -> Pipe {
        let ((up, from_client), (down, from_server)) = (channel(), channel());
        self.made += 1;
        self.pipes.insert(PeerId(self.made), Pipe { outgoing: down, incoming: from_client });
        self.new.push(PeerId(self.made));
        Pipe { outgoing: up, incoming: from_server }
    }
}

impl ServerTransport for Pipes {
    fn receive(&mut self, report: &mut dyn FnMut(PeerId, TransportEvent<'_>)) {
        self.new.drain(..).for_each(|peer| report(peer, TransportEvent::Opened));
        for (&peer, pipe) in &mut self.pipes {
            pipe.receive(&mut |event| report(peer, event));
        }
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.sent_this_tick += datagram.len();
        assert!(datagram.len() <= limits::MIN_DATAGRAM && self.sent_this_tick <= ROOM, "past the capacity");
        self.pipes.get_mut(&peer).unwrap().send(datagram);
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
    game.net.add(Pipes::default());
    let pipe = game.net.transport_mut::<Pipes>().unwrap().connect();
    let over_pipe = game.admit(Player::new(ClientNet::new(pipe)));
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
