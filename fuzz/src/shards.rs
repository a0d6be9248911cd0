//! What one shard is told by another. An input is messages, each after two bytes of length.

use std::time::Duration;

use statecast::{Client, ClientSettings, DynamicCall, Replicate, Server, ServerSettings, Time, Timer, Value};
use statecast_save::Persist;
use statecast_shard::{Cluster, Error, Published, Shard, ShardEvent, ShardSettings, ToShards};

use crate::game::read_everything;
use crate::{take, take_number};

#[derive(Replicate, Default)]
struct Crate {
    label: String,
    goods: Vec<u16>,
    spoils: Timer,
}

struct Node {
    server: Server,
    shard: Shard,
    turn: u32,
}

impl Node {
    fn new(cluster: &Cluster, name: &str, origin: u32) -> Result<Node, Error> {
        let mut server = Server::new(ServerSettings::default().origin(origin))?;
        let shard = Shard::join(&mut server, cluster, ShardSettings::new(name).address(name), None)?;
        Ok(Node { server, shard, turn: 0 })
    }

    /// Returns whether every message was understood.
    fn tick(&mut self) -> bool {
        let events: Vec<_> = std::iter::from_fn(|| self.shard.poll_event(&mut self.server)).collect();
        self.shard.update(&mut self.server);
        self.turn += 1;
        self.server.tick(Time::from(self.turn * Duration::from_millis(33)));
        while self.server.poll_event().is_some() {}
        !events.iter().any(|event| matches!(event, ShardEvent::Failed(_)))
    }
}

pub(crate) fn run(mut input: &[u8]) -> bool {
    let mut caves = Node::new(&Cluster::local(), "caves", 2).expect("it is the only shard");
    let mut is_valid = true;
    while !input.is_empty() && caves.turn < 32 {
        let len = take_number(&mut input).into();
        caves.shard.edit_inbox(|messages| messages.push(take(&mut input, len).to_vec()));
        is_valid &= caves.tick();
    }
    read_everything(caves.server.world());
    is_valid
}

/// What a shard hears while another publishes, calls, and hands over a player: each message alone, and then all.
pub(crate) fn seeds() -> Vec<Vec<u8>> {
    let heard = overhear().expect("the game is valid");
    let mut seeds: Vec<_> = heard.iter().map(|it| [&(it.len() as u16).to_le_bytes()[..], it].concat()).collect();
    seeds.push(seeds.concat());
    seeds
}

fn overhear() -> Result<Vec<Vec<u8>>, Error> {
    let cluster = Cluster::local();
    let (mut surface, mut caves) = (Node::new(&cluster, "surface", 1)?, Node::new(&cluster, "caves", 2)?);
    let (server, mut client) = (&mut surface.server, Client::new(ClientSettings::default()));
    let player = server.connect();
    client.tick(Time::ZERO);
    client.poll_transmit().into_iter().for_each(|hello| server.handle_datagram(player, hello));
    surface.tick();

    let world = surface.server.world_mut();
    let cargo = || Crate { label: "figs".into(), goods: vec![1, 2], ..Crate::default() };
    let (sun, ray) = (world.spawn((cargo(), Published))?, world.spawn(Published)?);
    let (pawn, bag) = (world.spawn((cargo(), Persist))?, world.spawn(cargo())?);
    world.set_parent(ray, Some(sun)).and(world.set_parent(bag, Some(pawn)))?;
    surface.server.possess(player, pawn)?;
    surface
        .shard
        .call_dynamic(ToShards::All, &DynamicCall::new("mod", "hail", Value::record([("to", pawn.into())])))?;
    surface.shard.hand_over(&surface.server, pawn, "caves", &"the well".into())?;
    caves.shard.call_dynamic(ToShards::All, &DynamicCall::new("mod", "hail", Value::Nil))?;
    let mut heard = Vec::new();
    for _ in 0..6 {
        caves.shard.edit_inbox(|messages| heard.extend(messages.iter().cloned()));
        for node in [&mut caves, &mut surface] {
            node.tick();
            node.shard.save_mut().flush(&mut node.server)?;
        }
    }
    assert!(caves.server.world().contains(bag) && caves.server.is_mirror(ray));
    Ok(heard)
}
