//! The cast and the shorthand that the stories share.

use std::collections::BTreeMap;
use std::time::Duration;

use statecast::{
    Bundle, Call, ClientEvent, ClientId, EntityId, Error, FieldKey, Refusal, Replicate, Request, RequestKind, Server,
    ServerEvent, ServerSettings, Trigger, World, WorldEvent,
};
use statecast_sim::{LinkSettings, Sim};

pub(crate) type Outcome<T = ()> = Result<T, Error>;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Ball {
    pub(crate) x: i32,
    pub(crate) spin: i32,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Sign {
    pub(crate) text: String,
    pub(crate) lines: Vec<u32>,
    pub(crate) marks: BTreeMap<String, u32>,
    pub(crate) about: Option<EntityId>,
    pub(crate) flash: Trigger,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Aim {
    #[net(to = all_but_owner)]
    pub(crate) angle: i32,
    #[net(to = server)]
    pub(crate) cheats: u32,
}

#[derive(Call, Debug, PartialEq)]
#[net(to = server)]
pub(crate) struct Kick(pub(crate) EntityId);

#[derive(Call, Debug, PartialEq)]
#[net(to = server, channel = 3)]
pub(crate) struct Shout(pub(crate) EntityId);

pub(crate) fn ball(x: i32) -> Ball {
    Ball { x, spin: 0 }
}

/// A round trip of 100 ms.
pub(crate) fn slow() -> LinkSettings {
    LinkSettings::default().delay(Duration::from_millis(50))
}

/// Loses a quarter, repeats a tenth and reorders a fifth.
pub(crate) fn rough() -> LinkSettings {
    let ms = Duration::from_millis;
    slow().jitter(ms(20)).loss(0.25).duplication(0.1).reordering(0.2, ms(120))
}

pub(crate) fn game<const N: usize>(link: LinkSettings) -> (Sim, [ClientId; N]) {
    game_with(ServerSettings::default(), link, 1)
}

/// A game that knows the shared cast, with `N` clients that watch it.
pub(crate) fn game_with<const N: usize>(
    settings: ServerSettings,
    link: LinkSettings,
    seed: u64,
) -> (Sim, [ClientId; N]) {
    let mut sim = Sim::with_server(Server::new(settings).unwrap(), seed);
    let world = sim.world_mut();
    (world.register::<Ball>().and(world.register::<Sign>()).and(world.register::<Aim>())).unwrap();
    world.add_call(Kick::definition()).and(world.add_call(Shout::definition())).unwrap();
    let clients = [(); N].map(|()| sim.join(link.clone()));
    clients.iter().for_each(|client| sim.at(*client).watch::<Ball>());
    sim.settle();
    sim.clear_logs();
    (sim, clients)
}

pub(crate) trait Story {
    /// A client's world.
    fn at(&mut self, client: ClientId) -> &mut World;
    fn read<F: FieldKey>(&self, client: ClientId, entity: EntityId, field: F) -> F::Value;
    /// Has a client make an entity and ask to replicate it.
    fn offer(&mut self, client: ClientId, components: impl Bundle) -> EntityId;
    /// Spawns an entity on the server, and waits until a client has authority over it.
    fn lend(&mut self, client: ClientId, components: impl Bundle) -> EntityId;
    /// Takes the requests out of the server's log.
    fn requests(&mut self) -> Vec<Request>;
    /// Waits for the only request.
    fn request(&mut self) -> Request;
    /// Steps for three seconds, which is time enough for any verdict, and accepts every request as it comes.
    fn accept_all(&mut self) -> Vec<Request>;
    fn rest(&mut self);
    fn refusals(&self, client: ClientId) -> Vec<(RequestKind, Refusal)>;
    fn world_events(&self, client: ClientId, entity: EntityId) -> Vec<WorldEvent>;
    /// True for each authority that a client gained, and false for each that it lost.
    fn authorities(&self, client: ClientId) -> Vec<bool>;
}

impl Story for Sim {
    fn at(&mut self, client: ClientId) -> &mut World {
        self.client_mut(client).world_mut()
    }

    fn read<F: FieldKey>(&self, client: ClientId, entity: EntityId, field: F) -> F::Value {
        self.client(client).world().get_field(entity, field).unwrap()
    }

    fn offer(&mut self, client: ClientId, components: impl Bundle) -> EntityId {
        let entity = self.at(client).spawn(components).unwrap();
        self.client_mut(client).replicate(entity).unwrap();
        entity
    }

    fn lend(&mut self, client: ClientId, components: impl Bundle) -> EntityId {
        let entity = self.world_mut().spawn(components).unwrap();
        self.server_mut().set_authority(entity, Some(client)).unwrap();
        self.settle();
        self.clear_logs();
        entity
    }

    fn requests(&mut self) -> Vec<Request> {
        let request = |event| if let ServerEvent::Request(request) = event { Some(request) } else { None };
        self.take_server_events().into_iter().filter_map(request).collect()
    }

    fn request(&mut self) -> Request {
        self.run_until(|sim| sim.server_events().iter().any(|event| matches!(event, ServerEvent::Request(_))));
        let [request] = self.requests().try_into().expect("one request");
        request
    }

    fn accept_all(&mut self) -> Vec<Request> {
        let mut all = Vec::new();
        for _ in 0..90 {
            let requests = self.requests();
            requests.iter().for_each(|request| self.server_mut().accept(request.id).unwrap());
            all.extend(requests);
            self.step();
        }
        all
    }

    fn rest(&mut self) {
        self.run(90);
        self.settle();
    }

    fn refusals(&self, client: ClientId) -> Vec<(RequestKind, Refusal)> {
        let refusal = |event: &ClientEvent| match event {
            ClientEvent::Refused(refused) => Some((refused.kind, refused.reason.clone())),
            _ => None,
        };
        self.events(client).iter().filter_map(refusal).collect()
    }

    fn world_events(&self, client: ClientId, entity: EntityId) -> Vec<WorldEvent> {
        let about = |event: &ClientEvent| match event {
            ClientEvent::World(event) if event.entity() == entity => Some(event.clone()),
            _ => None,
        };
        self.events(client).iter().filter_map(about).collect()
    }

    fn authorities(&self, client: ClientId) -> Vec<bool> {
        let change = |event: &ClientEvent| match event {
            ClientEvent::AuthorityGained { .. } => Some(true),
            ClientEvent::AuthorityLost { .. } => Some(false),
            _ => None,
        };
        self.events(client).iter().filter_map(change).collect()
    }
}

#[track_caller]
pub(crate) fn assert_says<T: std::fmt::Debug>(result: Outcome<T>, words: &str) {
    let text = result.unwrap_err().to_string();
    assert!(text.contains(words), "{text:?} does not say {words:?}");
}
