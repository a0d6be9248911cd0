//! Servers with mods, real saves and a local cluster, whose clients reach a shard by its name.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use statecast::{Admission, Client, ClientId, ClientSettings, Server, ServerEvent, ServerSettings, Time, Value};
use statecast_lua::{ClientMods, Mod, ModSettings, Output, ServerMods, ShardSetup};
use statecast_save::{Save, SaveSettings};
use statecast_shard::Cluster;

const NAMES: [&str; 3] = ["surface", "caves", "sky"];

struct Player {
    user: &'static str,
    client: Client,
    mods: ClientMods,
    /// The shard that it dials, and its connection there.
    at: String,
    connection: Option<ClientId>,
}

pub(crate) struct Realm {
    /// Those of the servers and clients that start next.
    pub(crate) mods: Vec<Mod>,
    cluster: Cluster,
    folder: tempfile::TempDir,
    shards: BTreeMap<&'static str, (Server, ServerMods)>,
    players: Vec<Player>,
    /// Lines such as `caves: text` and `ann error: text`, which the test has yet to expect.
    said: Vec<String>,
    steps: u32,
}

/// A mod's files, as a shard runs them. `Realm::tell` calls one of its global functions.
pub(crate) fn new_mod(files: &[(&str, &str)]) -> Mod {
    let listen = "require('statecast').on('tell', function(name) env[name]() end)\n";
    let own = files.iter().find(|file| file.0 == "modmain.lua").map_or("", |file| file.1);
    let modmain = format!("{listen}{own}");
    let rest = files.iter().copied().filter(|file| file.0 != "modmain.lua");
    Mod::new("m", rest.chain([("modmain.lua", modmain.as_str())])).unwrap()
}

fn settings() -> ModSettings {
    ModSettings::default().time_limit(Duration::from_secs(60))
}

fn line(who: &str, output: Output) -> String {
    let sort = if let Output::Print(_) = output { "" } else { " error" };
    format!("{who}{sort}: {}", output.text().replace('\t', " "))
}

impl Realm {
    pub(crate) fn new(files: &[(&str, &str)], shards: usize) -> Realm {
        let (mods, folder) = (vec![new_mod(files)], tempfile::tempdir().unwrap());
        let (cluster, running, players, said) = Default::default();
        let mut realm = Realm { mods, cluster, folder, shards: running, players, said, steps: 0 };
        NAMES[..shards].iter().for_each(|name| realm.start(name, ServerSettings::default()));
        realm
    }

    pub(crate) fn start(&mut self, name: &'static str, server: ServerSettings) {
        let origin = 1 + NAMES.iter().position(|known| *known == name).unwrap() as u32;
        let mut server = Server::new(server.origin(origin).admission(Admission::Ask)).unwrap();
        let save = Save::prepare(&mut server, self.path(name), SaveSettings::default()).unwrap();
        let setup = ShardSetup::new(name).save(save).cluster(&self.cluster).address(name);
        let mods = ServerMods::start_with(&mut server, &self.mods, &settings(), setup).unwrap();
        self.shards.insert(name, (server, mods));
    }

    pub(crate) fn path(&self, name: &str) -> std::path::PathBuf {
        self.folder.path().join(name)
    }

    /// Its players are gone too.
    pub(crate) fn stop(&mut self, name: &str) {
        let (mut server, mut mods) = self.shards.remove(name).unwrap();
        mods.close(&mut server).unwrap();
        self.said.extend(std::iter::from_fn(|| mods.poll_output()).map(|output| line(name, output)));
        self.players.retain(|player| player.at != name);
    }

    pub(crate) fn restart(&mut self, name: &'static str) {
        self.stop(name);
        self.start(name, ServerSettings::default());
    }

    /// With an empty user id it is a guest.
    pub(crate) fn join(&mut self, user: &'static str, at: &str) {
        let mut client = Client::new(ClientSettings::default());
        client.set_credentials(user.as_bytes()).unwrap();
        let mods = ClientMods::new(&self.mods, &settings()).unwrap();
        self.players.push(Player { user, client, mods, at: at.into(), connection: None });
    }

    pub(crate) fn leave(&mut self, user: &str) {
        let index = self.players.iter().position(|player| player.user == user).unwrap();
        self.players[index].client.disconnect("bye");
        self.step();
        self.players.remove(index);
    }

    /// Calls a global function of the mod on a shard or a user's client.
    pub(crate) fn tell(&mut self, who: &str, function: &str) {
        if let Some((server, mods)) = self.shards.get_mut(who) {
            return mods.emit(server, "tell", Value::from(function));
        }
        let Player { client, mods, .. } = self.players.iter_mut().find(|player| player.user == who).unwrap();
        mods.emit(client, "tell", Value::from(function));
    }

    pub(crate) fn server(&self, name: &str) -> &Server {
        &self.shards[name].0
    }

    /// Runs until a line with these words has been said, and takes it.
    #[track_caller]
    pub(crate) fn expect(&mut self, words: &str) -> String {
        let start = Instant::now();
        loop {
            if let Some(index) = self.said.iter().position(|line| line.contains(words)) {
                return self.said.remove(index);
            }
            assert!(start.elapsed() < Duration::from_secs(60), "nobody said {words:?}, but only {:#?}", self.said);
            self.step();
        }
    }

    /// Runs for three of the game's seconds, after which nothing may be left unexpected.
    #[track_caller]
    pub(crate) fn assert_quiet(&mut self) {
        (0..90).for_each(|_| self.step());
        assert_eq!(self.said, [""; 0]);
    }

    fn step(&mut self) {
        self.steps += 1;
        let now = Time::from(Duration::from_secs(self.steps.into()) / 30);
        for (name, (server, mods)) in &mut self.shards {
            while let Some(event) = server.poll_event() {
                mods.handle(server, &event);
                if let ServerEvent::Applied { client, credentials, .. } = event {
                    let user = str::from_utf8(credentials.as_bytes()).ok().filter(|user| !user.is_empty());
                    server.admit(client, user).unwrap();
                }
            }
            mods.tick(server);
            // So that the game's clock does not run away from a slow disk.
            if let Some(mut shard) = mods.shard().filter(|shard| shard.unconfirmed() > 0) {
                shard.save_mut().flush(server).unwrap();
            }
            server.tick(now);
            self.said.extend(std::iter::from_fn(|| mods.poll_output()).map(|output| line(name, output)));
        }
        for player in &mut self.players {
            player.exchange(&mut self.shards.get_mut(player.at.as_str()).unwrap().0, now);
            self.said.extend(std::iter::from_fn(|| player.mods.poll_output()).map(|output| line(player.user, output)));
        }
    }
}

impl Player {
    fn exchange(&mut self, server: &mut Server, now: Time) {
        let (client, id) = (&mut self.client, *self.connection.get_or_insert_with(|| server.connect()));
        while let Some(datagram) = server.poll_transmit(id) {
            client.handle_datagram(datagram);
        }
        while let Some(event) = client.poll_event() {
            self.mods.handle(client, &event).unwrap();
        }
        self.mods.frame(client, now);
        client.tick(now);
        while let Some(datagram) = client.poll_transmit() {
            server.handle_datagram(id, datagram);
        }
        if let Some(reason) = client.poll_close() {
            server.handle_close(id, reason);
            (self.at, self.connection) = (client.destination().unwrap_or(&self.at).to_owned(), None);
        }
    }
}
