//! A server and its players in one loop.

use std::time::Duration;

use statecast::{
    Call, Client, ClientEvent, ClientId, ClientSettings, DisconnectReason, EntityId, Replicate, Server, ServerEvent,
    ServerSettings, Time,
};
use statecast_net::{
    ClientNet, Clock, Connection, Doorkeeper, JoinAddress, Listener, Login, ServerNet, ServerTransport,
};

use crate::relay::Relay;
use crate::until;
use crate::wire::patient;

/// So long that only a test which skips time reaches it.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Score {
    pub(crate) points: u64,
}

/// Each end counts up, so that a call that is lost, repeated or out of order shows.
#[derive(Call)]
#[net(to = server)]
pub(crate) struct Up {
    pub(crate) number: u32,
}

#[derive(Call)]
#[net(to = clients)]
pub(crate) struct Down {
    pub(crate) number: u32,
}

pub(crate) fn server_settings() -> ServerSettings {
    ServerSettings::default().timeout(TIMEOUT).budget(None)
}

/// With a grace that outlasts the time which a test skips.
pub(crate) fn forgiving() -> ServerSettings {
    server_settings().grace(100 * TIMEOUT)
}

pub(crate) struct Player {
    pub(crate) client: Client,
    pub(crate) net: ClientNet,
    pub(crate) reason: Option<DisconnectReason>,
    pub(crate) numbers: Vec<u32>,
    pub(crate) resumed: usize,
    pub(crate) moves: Vec<String>,
    /// Added to the game's time, for this client alone.
    pub(crate) skipped: Duration,
}

impl Player {
    pub(crate) fn new(net: ClientNet) -> Player {
        let client = Client::new(ClientSettings::default().timeout(TIMEOUT));
        Player {
            client,
            net,
            reason: None,
            numbers: Vec::new(),
            resumed: 0,
            moves: Vec::new(),
            skipped: Duration::ZERO,
        }
    }

    pub(crate) fn with_login(address: &JoinAddress, login: Login) -> Player {
        Player::new(Player::over_quic(address).net.with_login(login).unwrap())
    }

    pub(crate) fn over_quic(address: &JoinAddress) -> Player {
        Player::new(ClientNet::new(Connection::open_with(address, patient()).unwrap()))
    }

    pub(crate) fn step(&mut self, now: Time) {
        self.net.receive(&mut self.client);
        while let Some(event) = self.client.poll_event() {
            match event {
                ClientEvent::Disconnected { reason, .. } => {
                    assert_eq!(self.reason.replace(reason), None, "a client is disconnected once");
                }
                ClientEvent::Resumed => self.resumed += 1,
                ClientEvent::Moving { address, .. } => self.moves.push(address),
                ClientEvent::Call(call) => self.numbers.extend(call.get().map(|Down { number }| number)),
                ClientEvent::CallDropped(call) => assert!(self.client.id().is_none(), "{call:?}"),
                _ => {}
            }
        }
        self.client.tick(now + self.skipped);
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
    pub(crate) joined: Vec<(ClientId, Option<String>)>,
    pub(crate) interrupted: Vec<ClientId>,
    pub(crate) numbers: Vec<u32>,
    pub(crate) door: Option<Doorkeeper>,
    /// The events that nothing here handles.
    pub(crate) others: Vec<ServerEvent>,
    /// Added to real time.
    pub(crate) skipped: Duration,
    clock: Clock,
}

impl Game {
    pub(crate) fn new(settings: ServerSettings) -> Game {
        Game::over(Listener::bind("127.0.0.1:0").unwrap(), settings)
    }

    pub(crate) fn over(transport: impl ServerTransport, settings: ServerSettings) -> Game {
        let mut server = Server::new(settings).unwrap();
        server.world_mut().add_call(Up::definition()).unwrap();
        server.world_mut().add_call(Down::definition()).unwrap();
        Game {
            server,
            net: ServerNet::new(transport),
            joined: Vec::new(),
            interrupted: Vec::new(),
            numbers: Vec::new(),
            door: None,
            others: Vec::new(),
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
        let relay = Relay::to(&self.listener().address());
        (self.admit(Player::over_quic(&relay.address)), relay)
    }

    /// The user id under which a player gets in, or why it does not.
    pub(crate) fn try_join(&mut self, player: Player) -> Result<Option<String>, DisconnectReason> {
        self.players.push(player);
        self.until("the player is in or out", |game| {
            game.players.last().is_some_and(|player| player.client.id().is_some() || player.reason.is_some())
        });
        match self.players.pop_if(|player| player.reason.is_some()) {
            Some(refused) => Err(refused.reason.unwrap()),
            None => Ok(self.joined.last().unwrap().1.clone()),
        }
    }

    /// Lets time pass for one player alone, until it finds that its link is dead.
    pub(crate) fn time_out(&mut self, player: usize) {
        until("the client has noticed the drop", || {
            self.step();
            let player = &mut self.players[player];
            player.client.is_resuming().then_some(()).or_else(|| {
                player.skipped += TIMEOUT / 2;
                None
            })
        });
    }

    pub(crate) fn step(&mut self) {
        self.clock.wait();
        let now = self.now();
        self.net.receive(&mut self.server);
        while let Some(event) = self.server.poll_event() {
            match (event, &self.door) {
                (ServerEvent::Applied { client, credentials, .. }, Some(door)) => {
                    door.answer(&mut self.server, &self.net, client, &credentials)
                }
                (ServerEvent::Joined { client, user, .. }, _) => {
                    self.joined.push((client, user.map(|user| user.to_string())))
                }
                (ServerEvent::Interrupted { client, .. }, _) => self.interrupted.push(client),
                (ServerEvent::Left { client, reason, .. }, _) => self.left.push((client, reason)),
                (ServerEvent::Call(call), _) => self.numbers.extend(call.get().map(|Up { number }| number)),
                (ServerEvent::World(_), _) => {}
                (other, _) => self.others.push(other),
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
