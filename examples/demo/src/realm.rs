//! One land on the network: its server, its listener and its **shard** (`docs/shards.md`).
//!
//! `main.rs` runs two in one loop, which meet in `Cluster::local`. With a cluster over NATS, each could be a process.

use statecast::{Server, ServerEvent, Time};
use statecast_net::{Doorkeeper, JoinAddress, Listener, ServerNet};
use statecast_shard::{Cluster, Shard, ShardSettings};

use crate::map::Land;
use crate::{game, portal};

/// A running land. On each tick, call [`play`](Self::play) and then [`send`](Self::send).
#[derive(Debug)]
pub struct Realm {
    /// Its server.
    pub server: Server,
    net: ServerNet,
    shard: Shard,
    doorkeeper: Doorkeeper,
    address: JoinAddress,
}

impl Realm {
    /// Starts a land on a free port of 127.0.0.1.
    pub fn open(land: Land, cluster: &Cluster) -> anyhow::Result<Realm> {
        let mut server = game::new_server(land)?;
        // One listener takes native QUIC, WebTransport and WebSocket.
        let listener = Listener::bind("127.0.0.1:0")?;
        let address = listener.address();
        // The other shard sends clients to this address. Nothing is saved, so each run starts afresh.
        let settings = ShardSettings::new(portal::shard_name(land)).address(&address);
        let shard = Shard::join(&mut server, cluster, settings, None)?;
        // Anyone may join, and is known again by a key or a secret of their own making.
        let doorkeeper = Doorkeeper::default().player_keys();
        Ok(Realm { server, net: ServerNet::new(listener), shard, doorkeeper, address })
    }

    /// Where clients join it.
    pub fn address(&self) -> &JoinAddress {
        &self.address
    }

    /// Acts on what has come, and moves the game on. `mods` has each event first, and says whether it has answered it.
    pub fn play(&mut self, mut mods: impl FnMut(&mut Server, &ServerEvent) -> bool) -> anyhow::Result<()> {
        let Realm { server, net, shard, doorkeeper, .. } = self;
        net.receive(server);
        while let Some(event) = server.poll_validated(game::check_call, game::check_change) {
            match event {
                _ if mods(server, &event) => {}
                ServerEvent::Applied { client, credentials, .. } => {
                    doorkeeper.answer(server, net, client, &credentials);
                }
                // Either `Welcomed` follows, or the client is sent to the land where its user's player is.
                ServerEvent::Joined { client, .. } => shard.welcome(server, client),
                event => game::handle(server, event).unwrap_or_else(warn),
            }
        }
        while let Some(event) = shard.poll_event(server) {
            portal::handle(server, shard, event).unwrap_or_else(warn);
        }
        game::tick(server)?;
        Ok(portal::tick(server, shard)?)
    }

    /// Ends the tick, and sends it to the other shard and to the clients.
    pub fn send(&mut self, now: Time) -> anyhow::Result<()> {
        self.shard.update(&mut self.server);
        self.server.tick(now);
        self.net.send(&mut self.server);
        // The address holds the certificate's hash, which changes when the listener renews it.
        if let Some(address) = self.net.transport::<Listener>().map(Listener::address)
            && address != self.address
        {
            self.shard.set_address(&address)?;
            self.address = address;
        }
        Ok(())
    }

    /// Tells its clients that the game is over.
    pub fn stop(&mut self) {
        self.server.shutdown("the demo has stopped");
        self.net.send(&mut self.server);
    }
}

/// A client can be gone by the time that it is answered, which is no reason to stop the others' game.
fn warn(error: impl std::fmt::Display) {
    eprintln!("warning: {error}");
}
