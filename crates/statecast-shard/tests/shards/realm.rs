//! A small game of several shards with real saves, whose clients reach a shard by its name.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use statecast::{
    Admission, Call, Client, ClientEvent, ClientId, ClientSettings, DisconnectReason, EntityId, Replicate, Server,
    ServerEvent, ServerSettings, Time, Value,
};
use statecast_save::{Persist, Save, SaveSettings};
use statecast_shard::{Cluster, Error, Shard, ShardEvent, ShardSettings};

pub(crate) const NAMES: [&str; 3] = ["surface", "caves", "sky"];

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Item(pub(crate) String);

/// Each shard's saved list of the calls that it has run.
#[derive(Replicate, Default)]
struct Diary(Vec<String>);

#[derive(Call)]
#[net(to = server)]
pub(crate) struct Tell {
    pub(crate) word: String,
}

pub(crate) struct Node {
    pub(crate) server: Server,
    pub(crate) shard: Shard,
    pub(crate) events: Vec<ShardEvent>,
    pub(crate) refusal: Option<&'static str>,
}

impl Node {
    pub(crate) fn poll(&mut self) {
        let Node { server, shard, .. } = self;
        while let Some(event) = server.poll_event() {
            match event {
                ServerEvent::Applied { client, credentials, .. } => {
                    _ = server
                        .admit(client, str::from_utf8(credentials.as_bytes()).ok().filter(|user| !user.is_empty()));
                }
                ServerEvent::Joined { client, .. } => shard.welcome(server, client),
                _ => {}
            }
        }
        while let Some(event) = shard.poll_event(server) {
            match &event {
                ShardEvent::Welcomed { client, is_new: true, .. } => {
                    let name = server.user(*client).unwrap_or("guest").to_owned();
                    let world = server.world_mut();
                    let [pawn, bag] =
                        ["", "'s bag"].map(|end| world.spawn((Item(format!("{name}{end}")), Persist)).unwrap());
                    world.set_owner(bag, Some(pawn)).unwrap();
                    server.possess(*client, pawn).unwrap();
                }
                ShardEvent::Call { from, call, .. } => {
                    let (diary, line) = (diary(server).0, format!("{from}: {}", call.get::<Tell>().unwrap().word));
                    server.world_mut().update(diary, |diary: &mut Diary| diary.0.push(line)).unwrap();
                }
                ShardEvent::Offered { offer, .. } => {
                    self.refusal.iter().for_each(|why| shard.refuse(*offer, why).unwrap())
                }
                ShardEvent::Save(_) => continue,
                _ => {}
            }
            self.events.push(event);
        }
    }

    pub(crate) fn update(&mut self) {
        self.shard.update(&mut self.server);
    }

    /// So that what a test sees does not depend on how fast the disk is.
    pub(crate) fn flush(&mut self) {
        self.shard.save_mut().flush(&mut self.server).unwrap();
    }

    pub(crate) fn diary(&self) -> Vec<String> {
        diary(&self.server).1.0
    }

    pub(crate) fn hand_over(&mut self, entity: EntityId, to: &str) -> Result<(), Error> {
        self.shard.hand_over(&self.server, entity, to, &Value::from("the well"))
    }

    pub(crate) fn spawn(&mut self, name: &str) -> EntityId {
        self.server.world_mut().spawn((Item(name.into()), Persist)).unwrap()
    }

    /// Why the last handover did not happen.
    pub(crate) fn stayed(&self) -> Option<Error> {
        self.events.iter().rev().find_map(|event| match event {
            ShardEvent::Stayed { reason, .. } | ShardEvent::Returned { reason, .. } => Some(reason.clone()),
            _ => None,
        })
    }
}

fn diary(server: &Server) -> (EntityId, Diary) {
    server.world().iter().next().unwrap()
}

pub(crate) struct Player {
    pub(crate) client: Client,
    /// The shard that it dials, and its connection there.
    pub(crate) at: String,
    connection: Option<ClientId>,
    pub(crate) is_cut_off: bool,
    pub(crate) ended: Option<DisconnectReason>,
}

pub(crate) struct Realm {
    pub(crate) cluster: Cluster,
    folder: tempfile::TempDir,
    pub(crate) nodes: BTreeMap<&'static str, Node>,
    pub(crate) players: Vec<Player>,
    steps: u32,
}

impl Realm {
    pub(crate) fn new(shards: usize) -> Realm {
        Realm::on(Cluster::local(), shards)
    }

    pub(crate) fn on(cluster: Cluster, shards: usize) -> Realm {
        let mut realm = Realm {
            cluster,
            folder: tempfile::tempdir().unwrap(),
            nodes: BTreeMap::new(),
            players: Vec::new(),
            steps: 0,
        };
        NAMES[..shards].iter().for_each(|name| realm.start(name));
        realm
    }

    pub(crate) fn start(&mut self, name: &'static str) {
        self.start_with(name, ServerSettings::default(), SaveSettings::default());
    }

    pub(crate) fn start_with(&mut self, name: &'static str, settings: ServerSettings, saving: SaveSettings) {
        let origin = 1 + NAMES.iter().position(|known| *known == name).unwrap() as u32;
        let mut server = Server::new(settings.origin(origin).admission(Admission::Ask)).unwrap();
        let save = Save::open(&mut server, self.path(name), saving).unwrap();
        if save.is_new() {
            server.world_mut().spawn((Diary::default(), Persist)).unwrap();
        }
        let shard =
            Shard::join(&mut server, &self.cluster, ShardSettings::new(name).address(name), Some(save)).unwrap();
        self.nodes.insert(name, Node { server, shard, events: Vec::new(), refusal: None });
    }

    /// Whatever has not reached a checkpoint is lost.
    pub(crate) fn kill(&mut self, name: &str) {
        self.nodes.remove(name);
        for player in self.players.iter_mut().filter(|player| player.at == name && player.connection.is_some()) {
            player.connection = None;
            player.client.handle_close(DisconnectReason::Transport("the server is gone".into()));
        }
    }

    pub(crate) fn node(&mut self, name: &str) -> &mut Node {
        self.nodes.get_mut(name).unwrap()
    }

    pub(crate) fn path(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }

    /// With an empty user id it is a guest.
    pub(crate) fn dial(&mut self, user: &str, at: &str) -> usize {
        let mut client = Client::new(ClientSettings::default());
        client.set_credentials(user.as_bytes()).unwrap();
        client.set_resume_key([self.players.len() as u8; 16]).unwrap();
        self.players.push(Player { client, at: at.into(), connection: None, is_cut_off: false, ended: None });
        self.players.len() - 1
    }

    /// The player, once it has its pawn.
    pub(crate) fn log_in(&mut self, user: &str, at: &str) -> (usize, EntityId) {
        let player = self.dial(user, at);
        self.until("the player has a pawn", |realm| realm.players[player].client.pawn().is_some());
        (player, self.players[player].client.pawn().unwrap())
    }

    /// Every server's tick, and every client's.
    pub(crate) fn tick(&mut self) {
        self.steps += 1;
        let now = Time::from(Duration::from_secs(self.steps.into()) / 30);
        self.nodes.values_mut().for_each(|node| node.server.tick(now));
        for player in &mut self.players {
            player.exchange(&mut self.nodes, now);
        }
    }

    pub(crate) fn step(&mut self) {
        for node in self.nodes.values_mut() {
            node.poll();
            node.update();
            if node.shard.unconfirmed() > 0 || self.steps.is_multiple_of(4) {
                node.flush();
            }
        }
        self.tick();
    }

    pub(crate) fn run(&mut self, steps: u32) {
        (0..steps).for_each(|_| self.step());
    }

    #[track_caller]
    pub(crate) fn until(&mut self, what: &str, holds: impl Fn(&mut Realm) -> bool) {
        let (start, first) = (Instant::now(), self.steps);
        while !holds(self) {
            let events: Vec<_> = self.nodes.iter().map(|(name, node)| (name, &node.events)).collect();
            assert!(start.elapsed() < Duration::from_secs(60), "it never came to be that {what}: {events:#?}");
            self.step();
            // Only NATS takes this long, and the game's clock must not run away from it.
            std::thread::sleep(Duration::from_millis(if self.steps - first > 20 { 10 } else { 0 }));
        }
    }

    #[track_caller]
    pub(crate) fn settle(&mut self) {
        self.run(4);
        self.until("all is confirmed", |realm| realm.nodes.values().all(|node| node.shard.unconfirmed() == 0));
    }

    pub(crate) fn homes(&self, entity: EntityId) -> Vec<&'static str> {
        self.nodes.iter().filter(|node| node.1.server.world().contains(entity)).map(|node| *node.0).collect()
    }

    #[track_caller]
    pub(crate) fn until_playing(&mut self, player: usize, pawn: EntityId, at: &str) {
        self.until("the client has followed", |realm| {
            let player = &realm.players[player];
            assert_eq!(player.ended, None);
            player.at == at && player.client.pawn() == Some(pawn) && player.client.destination().is_none()
        });
    }
}

impl Player {
    fn exchange(&mut self, nodes: &mut BTreeMap<&str, Node>, now: Time) {
        let mut server = nodes.get_mut(self.at.as_str()).map(|node| &mut node.server);
        let client = &mut self.client;
        if let Some((server, id)) = server.as_mut().zip(self.connection) {
            while let Some(datagram) = server.poll_transmit(id).filter(|_| !self.is_cut_off) {
                client.handle_datagram(datagram);
            }
            let cut = self.is_cut_off.then(|| DisconnectReason::Transport("cut off".into()));
            if let Some(reason) = cut.or_else(|| server.poll_close(id)) {
                server.handle_close(id, reason.clone());
                client.handle_close(reason);
                self.connection = None;
            }
        }
        while let Some(event) = client.poll_event() {
            if let ClientEvent::Disconnected { reason, .. } = event {
                self.ended = Some(reason);
            }
        }
        client.tick(now);
        let may_dial = self.ended.is_none() && !self.is_cut_off;
        self.connection =
            self.connection.or_else(|| server.as_mut().filter(|_| may_dial).map(|server| server.connect()));
        while let Some(datagram) = client.poll_transmit() {
            server
                .as_mut()
                .zip(self.connection)
                .into_iter()
                .for_each(|(server, id)| server.handle_datagram(id, datagram));
        }
        if let Some(reason) = client.poll_close() {
            server
                .zip(self.connection.take())
                .into_iter()
                .for_each(|(server, id)| server.handle_close(id, reason.clone()));
            self.at = client.destination().unwrap_or(&self.at).to_owned();
        }
    }
}
