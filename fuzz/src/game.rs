//! A short game that puts every sort of item on the wire, between a server, a suspect and a bystander.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use statecast::{
    Call, Client, ClientEvent, ClientId, ClientSettings, EntityId, Error, PrefabDef, Replicate, Server, ServerEvent,
    ServerSettings, Step, Time, Trigger, Value, World,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    ToServer,
    ToClient,
}

#[derive(Replicate, Clone, Default)]
enum Mood {
    #[default]
    Calm,
    Chasing(EntityId, String),
}

#[derive(Replicate, Clone, Default)]
struct Beast {
    #[net(precision = 0.01, interpolate)]
    place: [f32; 3],
    #[net(quaternion, interpolate)]
    turn: [f32; 4],
    #[net(range = 0..=100)]
    health: Option<u8>,
    mass: f64,
    mood: Mood,
    roar: Trigger,
    #[net(to = owner)]
    tricks: BTreeMap<String, u16>,
    herd: BTreeSet<EntityId>,
    script: Value,
}

#[derive(Replicate, Clone, Default)]
struct Bag {
    items: Vec<u32>,
    letter: Vec<u8>,
}

#[derive(Replicate, Default)]
struct Reins {
    #[net(range = -1.0..=1.0, precision = 0.1)]
    pull: f32,
}

#[derive(Call)]
#[net(to = server, reply = bool)]
struct Tame(Mood, Vec<f32>, Value);

#[derive(Call)]
#[net(to = server, unreliable)]
struct Whistle(u8);

#[derive(Call)]
#[net(to = viewers, in_step, channel = 1, reply = u8)]
struct Growl(EntityId);

fn ride(world: &mut World, step: &Step, reins: &Reins) -> Result<(), Error> {
    step.pawn.map_or(Ok(()), |pawn| world.update(pawn, |beast: &mut Beast| beast.place[1] += reins.pull))
}

/// Reads all that a game might, since bad state could also panic later.
pub(crate) fn read_everything(world: &World) {
    for entity in world.entities() {
        let fields = world.components(entity).flat_map(|component| world.schema().fields_of(component));
        fields.for_each(|field| _ = world.get_field(entity, field));
        _ = (world.get::<Beast>(entity), world.children(entity).count(), world.owning_client(entity));
    }
}

pub(crate) struct Game {
    server: Server,
    /// The suspect, whose datagrams are tampered with, and perhaps the bystander.
    clients: Vec<(ClientId, Client)>,
    beasts: Vec<EntityId>,
    pub(crate) turn: u16,
}

impl Game {
    /// The suspect may keep a mebibyte of each thing that a client keeps.
    pub(crate) fn new(has_bystander: bool) -> Result<Game, Error> {
        let mut server = Server::new(ServerSettings::default().checksums(60.0))?;
        server.add_input::<Reins>()?;
        server.world_mut().add_call(Tame::definition())?;
        server.world_mut().add_call(Whistle::definition())?;
        server.world_mut().watch::<Beast>();
        let mut clients = Vec::new();
        for _ in 0..=usize::from(has_bystander) {
            let mut client = Client::new(ClientSettings::default().memory_limit(1 << 20));
            client.set_credentials(b"let me in").and(client.set_room("den")).and(client.set_resume_key([3; 16]))?;
            client.world_mut().watch::<Beast>();
            client.world_mut().watch::<Bag>();
            clients.push((server.connect(), client));
        }
        Ok(Game { server, clients, beasts: Vec::new(), turn: 0 })
    }

    /// Whether both ends still hold the suspect's connection.
    pub(crate) fn is_connected(&self) -> bool {
        self.clients[0].1.id().is_some() && self.server.stats(self.clients[0].0).is_some()
    }

    /// One tick. `carry` may change the suspect's datagrams, each way. Any move may rightly fail after that.
    pub(crate) fn play(&mut self, carry: impl FnMut(Direction, &mut Vec<Vec<u8>>)) {
        _ = self.move_beasts();
        self.move_suspect();
        self.exchange(carry);
    }

    /// Panics unless the bystander comes to what the server has, whatever the suspect did.
    pub(crate) fn finish(&mut self) {
        read_everything(self.server.world());
        read_everything(self.clients[0].1.world());
        if self.clients.len() > 1 {
            (0..5).for_each(|_| self.exchange(|_, datagrams| datagrams.clear()));
            let (world, seen) = (self.server.world(), self.clients[1].1.world());
            for beast in world.entities().filter(|beast| self.server.sees(self.clients[1].0, *beast)) {
                assert_eq!(seen.get_field(beast, Beast::MASS).ok(), world.get_field(beast, Beast::MASS).ok());
            }
            assert!(self.clients[1].1.id().is_some(), "the bystander was disconnected");
        }
    }

    fn exchange(&mut self, mut carry: impl FnMut(Direction, &mut Vec<Vec<u8>>)) {
        self.turn += 1;
        let (now, server) = (Time::from(u32::from(self.turn) * Duration::from_micros(33_333)), &mut self.server);
        server.tick(now);
        for (index, (id, client)) in self.clients.iter_mut().enumerate() {
            let mut carried = |direction, mut datagrams: Vec<Vec<u8>>| {
                (index == 0).then(|| carry(direction, &mut datagrams));
                datagrams
            };
            let sent = std::iter::from_fn(|| server.poll_transmit(*id).map(<[u8]>::to_vec)).collect();
            for datagram in carried(Direction::ToClient, sent) {
                client.handle_datagram(&datagram);
                handle_events(client);
            }
            _ = client.run_steps(now, || Reins { pull: 0.5 }, ride);
            client.tick(now);
            handle_events(client);
            client.shown_iter::<Beast>().for_each(drop);
            let sent = std::iter::from_fn(|| client.poll_transmit().map(<[u8]>::to_vec)).collect();
            for datagram in carried(Direction::ToServer, sent) {
                _ = Server::room_of(&datagram);
                server.handle_datagram(*id, &datagram);
            }
        }
        while let Some(event) = server.poll_event() {
            _ = match event {
                ServerEvent::Request(request) if self.turn.is_multiple_of(3) => server.refuse(request.id, "no"),
                ServerEvent::Request(request) => server.accept(request.id),
                ServerEvent::Call(call) => server.reply(&call, &call.get::<Tame>().is_some()),
                _ => Ok(()),
            };
        }
    }

    fn move_beasts(&mut self) -> Result<(), Error> {
        let Game { server, beasts, turn, .. } = self;
        let (suspect, turn) = (self.clients[0].0, *turn);
        for (step, reins) in server.inputs::<Reins>()? {
            _ = server.rewind(step.client).map(|seen| seen.iter::<Beast>().count());
            _ = ride(server.world_mut(), &step, &reins);
        }
        let (world, bag) = (server.world_mut(), Bag { items: vec![1], letter: Vec::new() });
        let prefab = world.add_prefab(PrefabDef::new("beast").with(Beast::default()).with(bag))?;
        let newest = world.spawn_prefab(prefab, ())?;
        beasts.retain(|beast| world.contains(*beast));
        for &beast in beasts.iter().rev().take(6) {
            _ = world.update(beast, |beast: &mut Beast| {
                beast.place[usize::from(turn % 3)] += f32::from(turn);
                beast.turn[usize::from(turn % 4)] += 0.3;
                (beast.health, beast.mass) = (Some(turn as u8), turn.into());
                if turn % 4 == 1 {
                    beast.mood = Mood::Chasing(newest, turn.to_string());
                    beast.roar.fire();
                    beast.tricks.insert(turn.to_string(), turn);
                    beast.herd = [newest].into();
                    beast.script = Value::record([("prey", vec![newest.into(), 0.5.into()].into())]);
                }
            });
        }
        beasts.push(newest);
        let (oldest, second) = (beasts[0], beasts[1.min(beasts.len() - 1)]);
        _ = match turn % 6 {
            0 => world.list_insert(oldest, Bag::ITEMS, 1, turn.into()),
            1 => world.set_parent(newest, Some(oldest)),
            2 => world.set_field(newest, Bag::LETTER, vec![7; 1300]),
            3 => world.despawn(second),
            4 => server.tear_off(second),
            _ => server.possess(suspect, newest),
        };
        _ = server.call_on(newest, &Growl(newest));
        _ = server.set_authority(oldest, Some(suspect));
        match turn {
            8 => server.resync(suspect),
            13 => server.change_level("den", &server.world().entities().collect::<Vec<_>>()),
            _ => Ok(()),
        }
    }

    fn move_suspect(&mut self) {
        let Some((&oldest, &newest)) = self.beasts.first().zip(self.beasts.last()) else { return };
        let (client, turn) = (&mut self.clients[0].1, self.turn);
        _ = client.call(&Tame(Mood::Chasing(newest, "x".into()), vec![1.0], [1, 2].into()));
        _ = client.call(&Whistle(1));
        _ = client.aim_at(oldest);
        _ = client.world_mut().list_insert(oldest, Bag::ITEMS, 0, turn.into());
        _ = client.world_mut().update(oldest, |beast: &mut Beast| {
            beast.place[0] += 1.0;
            beast.tricks.insert("sit".into(), turn);
            beast.roar.fire();
        });
        let seen = client.world().entities().last().unwrap_or(newest);
        _ = match turn % 4 {
            0 => client.world_mut().spawn(Beast::default()).and_then(|pet| client.replicate(pet)).map(drop),
            1 => client.request_authority(seen).map(drop),
            2 => client.resync(),
            _ => client.request_despawn(seen).map(drop),
        };
    }
}

fn handle_events(client: &mut Client) {
    while let Some(event) = client.poll_event() {
        _ = match event {
            ClientEvent::LevelChanged { .. } => client.ready(),
            ClientEvent::Call(call) => client.reply(&call, &u8::from(call.get::<Growl>().is_some())),
            _ => Ok(()),
        };
    }
}
