//! A server and its players in one loop.

use std::time::Duration;

use statecast::{
    Client, ClientEvent, ClientId, ClientSettings, DisconnectReason, EntityId, Replicate, Server, ServerEvent,
    ServerSettings, Time,
};
use statecast_net::{ClientNet, Clock, Connection, JoinAddress, Listener, ServerNet};

use crate::relay::Relay;
use crate::until;
use crate::wire::patient;

/// So long that only a test which skips time reaches it.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Score {
    pub(crate) points: u64,
}

pub(crate) fn server_settings() -> ServerSettings {
    ServerSettings::default().timeout(TIMEOUT).budget(None)
}

pub(crate) struct Player {
    pub(crate) client: Client,
    pub(crate) net: ClientNet,
    pub(crate) reason: Option<DisconnectReason>,
}

impl Player {
    pub(crate) fn new(net: ClientNet) -> Player {
        Player { client: Client::new(ClientSettings::default().timeout(TIMEOUT)), net, reason: None }
    }

    pub(crate) fn over_quic(address: &JoinAddress) -> Player {
        Player::new(ClientNet::new(Connection::open_with(address, patient()).unwrap()))
    }

    pub(crate) fn step(&mut self, now: Time) {
        self.net.receive(&mut self.client);
        while let Some(event) = self.client.poll_event() {
            if let ClientEvent::Disconnected { reason, .. } = event {
                assert_eq!(self.reason.replace(reason), None, "a client is disconnected once");
            }
        }
        self.client.tick(now);
        self.net.send(&mut self.client);
    }

    pub(crate) fn until_disconnected(&mut self, now: Time) -> DisconnectReason {
        until("the client is disconnected", || {
            self.step(now);
            self.reason.clone()
        })
    }

    pub(crate) fn score(&self, entity: EntityId) -> Option<u64> {
        self.client.world().get::<Score>(entity).ok().map(|score| score.points)
    }
}

pub(crate) struct Game {
    pub(crate) server: Server,
    pub(crate) net: ServerNet,
    pub(crate) players: Vec<Player>,
    pub(crate) left: Vec<(ClientId, DisconnectReason)>,
    /// Added to real time.
    pub(crate) skipped: Duration,
    clock: Clock,
}

impl Game {
    pub(crate) fn new(settings: ServerSettings) -> Game {
        Game {
            server: Server::new(settings).unwrap(),
            net: ServerNet::new(Listener::bind("127.0.0.1:0").unwrap()),
            players: Vec::new(),
            left: Vec::new(),
            skipped: Duration::ZERO,
            clock: Clock::new(30.0).unwrap(),
        }
    }

    pub(crate) fn listener(&self) -> &Listener {
        self.net.transport().unwrap()
    }

    pub(crate) fn now(&self) -> Time {
        self.clock.now() + self.skipped
    }

    pub(crate) fn admit(&mut self, player: Player) -> ClientId {
        self.players.push(player);
        self.until("the player has joined", |game| game.players.last().unwrap().client.id().is_some());
        self.players.last().unwrap().client.id().unwrap()
    }

    pub(crate) fn join(&mut self) -> ClientId {
        self.admit(Player::over_quic(&self.listener().address()))
    }

    pub(crate) fn join_by_relay(&mut self) -> (ClientId, Relay) {
        let relay = Relay::to(self.listener());
        (self.admit(Player::over_quic(&relay.address)), relay)
    }

    pub(crate) fn step(&mut self) {
        self.clock.wait();
        let now = self.now();
        self.net.receive(&mut self.server);
        while let Some(event) = self.server.poll_event() {
            if let ServerEvent::Left { client, reason, .. } = event {
                self.left.push((client, reason));
            }
        }
        self.server.tick(now);
        self.net.send(&mut self.server);
        self.players.iter_mut().for_each(|player| player.step(now));
    }

    #[track_caller]
    pub(crate) fn until(&mut self, what: &str, done: impl Fn(&Game) -> bool) {
        until(what, || {
            self.step();
            done(self).then_some(())
        });
    }

    /// Plays until every player holds the server's scores.
    #[track_caller]
    pub(crate) fn converge(&mut self) {
        let scores: Vec<_> = self.server.world().iter::<Score>().collect();
        self.until("every player has every score", |game| {
            game.players.iter().all(|player| {
                assert_eq!(player.reason, None);
                scores.iter().all(|&(entity, score)| player.score(entity) == Some(score.points))
                    && player.client.world().iter::<Score>().count() == scores.len()
            })
        });
    }
}

/// A number that does not compress.
pub(crate) fn noise(seed: u64) -> u64 {
    let mixed = (seed + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}
