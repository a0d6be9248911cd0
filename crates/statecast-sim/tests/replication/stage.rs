//! What the stories share: a few components, links, and events as lines of text.

use std::time::Duration;

use statecast::{
    Client, ClientEvent, ClientId, ClientSettings, Component, DisconnectReason, EntityId, Error, ErrorKind, FieldId,
    Replicate, Server, ServerEvent, ServerSettings, Value, World, WorldEvent,
};
use statecast_sim::{Direction, LinkSettings, Sim};

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Score {
    pub(crate) points: i32,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Label {
    pub(crate) text: String,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Bag {
    pub(crate) items: Vec<u32>,
}

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Aim {
    pub(crate) target: EntityId,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct File {
    pub(crate) bytes: Vec<u8>,
}

pub(crate) fn score(points: i32) -> Score {
    Score { points }
}

pub(crate) fn label(text: &str) -> Label {
    Label { text: text.into() }
}

/// Bytes in which a misplaced piece shows.
pub(crate) fn file(len: usize, salt: u64) -> File {
    File { bytes: (0..len as u64).map(|at| ((at + salt).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 56) as u8).collect() }
}

pub(crate) fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn perfect() -> LinkSettings {
    LinkSettings::default()
}

/// A round trip of 100 ms, and no other fault.
pub(crate) fn distant() -> LinkSettings {
    perfect().delay(ms(50))
}

/// Loses a fifth of the datagrams, and repeats and reorders others.
pub(crate) fn rough() -> LinkSettings {
    distant().jitter(ms(20)).loss(0.2).duplication(0.1).reordering(0.1, ms(150))
}

pub(crate) fn sim_with(settings: ServerSettings) -> Sim {
    Sim::with_server(Server::new(settings).unwrap(), 1)
}

pub(crate) fn new_client() -> Client {
    Client::new(ClientSettings::default())
}

/// A server with one client that has loaded, and empty logs.
pub(crate) fn pair(link: LinkSettings) -> (Sim, ClientId) {
    seeded_pair(1, link)
}

pub(crate) fn seeded_pair(seed: u64, link: LinkSettings) -> (Sim, ClientId) {
    let mut sim = Sim::new(seed);
    let client = sim.join(link);
    sim.rest();
    (sim, client)
}

pub(crate) trait Story {
    /// Settles, lets loading end and the last acknowledgements arrive, and empties the logs.
    fn rest(&mut self);
    fn replica(&self, client: ClientId) -> &World;
    /// Watches a component on the server and on every client.
    fn watch<T: Component>(&mut self);
    /// The bytes sent to a client since the logs were emptied.
    fn bytes_to(&self, client: ClientId) -> usize;
    /// The bytes of the packets that carry a write, headers included. The link must be perfect.
    fn cost(&mut self, client: ClientId, write: impl FnOnce(&mut World)) -> usize;
    fn told(&self, client: ClientId) -> Vec<String>;
    fn told_server(&self) -> Vec<String>;
    fn farewell(&self, client: ClientId) -> Option<DisconnectReason>;
    fn farewell_on_server(&self, client: ClientId) -> Option<DisconnectReason>;
}

impl Story for Sim {
    #[track_caller]
    fn rest(&mut self) {
        self.settle();
        self.run_until(|sim| sim.clients().all(|id| sim.client(id).progress() == 1.0 || sim.client(id).id().is_none()));
        self.run(30);
        self.clear_logs();
    }

    fn replica(&self, client: ClientId) -> &World {
        self.client(client).world()
    }

    fn watch<T: Component>(&mut self) {
        self.world_mut().watch::<T>();
        for client in self.clients().collect::<Vec<_>>() {
            self.client_mut(client).world_mut().watch::<T>();
        }
    }

    fn bytes_to(&self, client: ClientId) -> usize {
        self.sent(client, Direction::ToClient).iter().map(Vec::len).sum()
    }

    fn cost(&mut self, client: ClientId, write: impl FnOnce(&mut World)) -> usize {
        self.rest();
        // Just after a keep-alive, the next is not due.
        self.run_until(|sim| sim.bytes_to(client) > 0);
        self.clear_logs();
        write(self.world_mut());
        self.step();
        let cost = self.bytes_to(client);
        self.run(3);
        assert_eq!(contents(self.replica(client)), contents(self.world()), "one tick did not carry it all");
        cost
    }

    fn told(&self, client: ClientId) -> Vec<String> {
        let line = |event: &ClientEvent| match event {
            ClientEvent::World(event) => Some(line(self.replica(client), event)),
            _ => None,
        };
        self.events(client).iter().filter_map(line).collect()
    }

    fn told_server(&self) -> Vec<String> {
        let line = |event: &ServerEvent| match event {
            ServerEvent::World(event) => Some(line(self.world(), event)),
            _ => None,
        };
        self.server_events().iter().filter_map(line).collect()
    }

    fn farewell(&self, client: ClientId) -> Option<DisconnectReason> {
        self.events(client).iter().find_map(|event| match event {
            ClientEvent::Disconnected { reason, .. } => Some(reason.clone()),
            _ => None,
        })
    }

    fn farewell_on_server(&self, id: ClientId) -> Option<DisconnectReason> {
        self.server_events().iter().find_map(|event| match event {
            ServerEvent::Left { client, reason, .. } if *client == id => Some(reason.clone()),
            _ => None,
        })
    }
}

/// Events cannot be built outside the library, so stories compare them as text.
fn line(world: &World, event: &WorldEvent) -> String {
    let component = |id| &world.schema().component(id).unwrap().name;
    let field = |id: FieldId| &world.schema().field(id).unwrap().1.name;
    let link = |link: &Option<EntityId>| link.map_or("none".into(), |entity| entity.to_string());
    let what = match event {
        WorldEvent::Appeared { .. } => "appeared".into(),
        WorldEvent::Disappeared { reason, .. } => format!("{reason:?}").to_lowercase(),
        WorldEvent::ParentChanged { old, new, .. } => format!("parent {} -> {}", link(old), link(new)),
        WorldEvent::OwnerChanged { old, new, .. } => format!("owner {} -> {}", link(old), link(new)),
        WorldEvent::Added { component: id, .. } => format!("gained {}", component(*id)),
        WorldEvent::Removed { component: id, .. } => format!("lost {}", component(*id)),
        WorldEvent::Changed { field: id, old, new, .. } => format!("{} {} -> {}", field(*id), show(old), show(new)),
        WorldEvent::ItemAdded { field: id, key, new, .. } => format!("{}[{}] + {}", field(*id), show(key), show(new)),
        WorldEvent::ItemRemoved { field: id, key, old, .. } => format!("{}[{}] - {}", field(*id), show(key), show(old)),
        WorldEvent::ItemChanged { field: id, key, old, new, .. } => {
            format!("{}[{}] {} -> {}", field(*id), show(key), show(old), show(new))
        }
        WorldEvent::Triggered { field: id, times, .. } => format!("{} x{times}", field(*id)),
        WorldEvent::Resolved { field: id, target, .. } => format!("{} resolved to {target}", field(*id)),
        other => format!("{other:?}"),
    };
    format!("{} {what}", event.entity())
}

fn show(value: &Value) -> String {
    match value {
        Value::Nil => "nil".into(),
        Value::Int(number) => number.to_string(),
        Value::Float(number) => number.to_string(),
        Value::Text(text) => text.clone(),
        Value::Entity(entity) => entity.to_string(),
        other => format!("{other:?}"),
    }
}

/// Lines of events, with names filled in as by `format!`.
macro_rules! lines {
    ($($line:literal),* $(,)?) => { Vec::<String>::from([$(format!($line)),*]) };
}
pub(crate) use lines;

/// Every value in a world, by entity and field name.
pub(crate) fn contents(world: &World) -> Vec<(EntityId, String, Value)> {
    let mut all = Vec::new();
    for entity in world.entities() {
        for component in world.components(entity) {
            let name = &world.schema().component(component).unwrap().name;
            all.push((entity, format!("{name} under"), world.parent(entity).into()));
            for field in world.schema().fields_of(component) {
                let title = format!("{name}.{}", world.schema().field(field).unwrap().1.name);
                all.push((entity, title, world.get_field(entity, field).unwrap()));
            }
        }
    }
    all.sort_by(|a, b| (a.0, &a.1).cmp(&(b.0, &b.1)));
    all
}

#[track_caller]
pub(crate) fn assert_refused<T>(result: Result<T, Error>, kind: ErrorKind, naming: &str) {
    let Err(error) = result else { panic!("it was accepted; expected {kind:?} naming {naming}") };
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(naming), "{error:?} does not name {naming}");
}
