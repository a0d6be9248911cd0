//! Saves, on real files.

mod fixture;
mod ledger;
mod players;
mod random;
mod random_users;
mod refusals;
mod schemas;
mod world;

use std::path::{Path, PathBuf};
use std::time::Duration;

use statecast::{Admission, Client, ClientId, ClientSettings, EntityId, Replicate, Server, ServerSettings, Time};
use statecast_save::{Save, SaveSettings};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Chest {
    coins: u32,
    #[net(to = server)]
    code: String,
    key: Option<EntityId>,
}

fn chest(coins: u32) -> Chest {
    Chest { coins, ..Chest::default() }
}

/// A path in a folder that lasts as long as the first of the pair.
fn place() -> (tempfile::TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.save");
    (folder, path)
}

fn new_server() -> Server {
    Server::new(ServerSettings::default().admission(Admission::Ask)).unwrap()
}

struct Game {
    server: Server,
    save: Save,
}

impl Game {
    fn open(path: &Path) -> Game {
        Game::with(new_server(), path, SaveSettings::default())
    }

    fn with(mut server: Server, path: &Path, settings: SaveSettings) -> Game {
        Game { save: Save::open(&mut server, path, settings).unwrap(), server }
    }

    fn step(&mut self) {
        while self.server.poll_event().is_some() {}
        self.save.update(&mut self.server);
        self.server.tick(Time::from(Duration::from_millis(self.server.current_tick().get())));
    }

    /// Admits a client, without welcoming it.
    fn admit(&mut self, user: Option<&str>) -> ClientId {
        let (mut client, id) = (Client::new(ClientSettings::default()), self.server.connect());
        client.tick(Time::ZERO);
        self.server.handle_datagram(id, client.poll_transmit().unwrap());
        self.server.admit(id, user).unwrap();
        id
    }

    /// The client, and whether its user has been here before.
    fn join(&mut self, user: &str) -> (ClientId, bool) {
        let id = self.admit(Some(user));
        (id, self.save.welcome(&mut self.server, id).unwrap())
    }

    fn leave(&mut self, client: ClientId) {
        self.server.kick(client, "bye");
        (0..2).for_each(|_| self.step());
    }

    /// The process ends just after a checkpoint.
    fn kill(mut self) {
        self.save.flush(&mut self.server).unwrap();
    }

    fn close(mut self) {
        self.save.close(&mut self.server).unwrap();
    }
}
