//! The cast, and games that keep a log of what their binders say.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use statecast::{
    BindEvent, Bundle, Call, Client, ClientBinder, ClientEvent, ClientId, ClientSettings, EntityId, Error, LocalLink,
    Replicate, Server, ServerBinder, ServerEvent, ServerSettings, Time, Trigger, World, WorldEvent,
};
use statecast_sim::{LinkSettings, Probe, Sim};

pub(crate) type Outcome<T = ()> = Result<T, Error>;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Health(pub(crate) u32);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Bag {
    pub(crate) items: Vec<u32>,
}

#[derive(Replicate, Clone, Default)]
pub(crate) struct Horn {
    pub(crate) honk: Trigger,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Follow {
    pub(crate) target: Option<EntityId>,
    pub(crate) speed: u32,
}

#[derive(Call, Debug, PartialEq)]
#[net(to = viewers)]
pub(crate) struct Bang(pub(crate) u32);

#[derive(Call, Debug, PartialEq)]
#[net(to = clients)]
pub(crate) struct Point(pub(crate) u32, pub(crate) Option<EntityId>);

#[derive(Call, Debug, PartialEq)]
#[net(to = clients, channel = 1)]
pub(crate) struct Chat(pub(crate) u32);

pub(crate) fn clean() -> LinkSettings {
    LinkSettings::default()
}

/// Loses a quarter, repeats a tenth and reorders a fifth.
pub(crate) fn rough() -> LinkSettings {
    let ms = Duration::from_millis;
    clean().delay(ms(40)).jitter(ms(20)).loss(0.25).duplication(0.1).reordering(0.2, ms(120))
}

pub(crate) fn server() -> Server {
    Server::new(ServerSettings::default()).unwrap()
}

pub(crate) fn watchful(settings: ClientSettings) -> Client {
    let mut client = Client::new(settings);
    client.world_mut().watch::<Health>();
    client.world_mut().watch::<Bag>();
    client.world_mut().watch::<Follow>();
    client
}

/// An event of either side in a few words, without its entity.
pub(crate) fn world_words(world: &World, event: &WorldEvent) -> String {
    let name = |id| &world.schema().component(id).unwrap().name;
    match event {
        WorldEvent::Appeared { .. } => "appeared".into(),
        WorldEvent::Disappeared { reason, .. } => format!("disappeared {reason:?}"),
        WorldEvent::Added { component, .. } => format!("added {}", name(*component)),
        WorldEvent::Removed { component, .. } => format!("removed {}", name(*component)),
        WorldEvent::Changed { old, new, .. } => format!("changed {old:?} to {new:?}"),
        WorldEvent::ItemAdded { new, .. } => format!("item {new:?}"),
        WorldEvent::Triggered { .. } => "triggered".into(),
        WorldEvent::ParentChanged { .. } => "reparented".into(),
        WorldEvent::Resolved { .. } => "resolved".into(),
        other => format!("{other:?}"),
    }
}

pub(crate) type Line = (Option<EntityId>, String);

pub(crate) trait Wordy {
    fn words(&self, world: &World) -> Line;
}

impl Wordy for ClientEvent {
    fn words(&self, world: &World) -> Line {
        match self {
            ClientEvent::World(event) => (Some(event.entity()), world_words(world, event)),
            ClientEvent::Call(call) => (call.entity, format!("{} {:?}", call.name, call.args.member("0").unwrap())),
            ClientEvent::OwnershipGained { entity, .. } => (Some(*entity), "owned".into()),
            ClientEvent::AuthorityGained { entity, .. } => (Some(*entity), "authority".into()),
            ClientEvent::Possessed { pawn, .. } => (*pawn, "possessed".into()),
            other => (None, format!("{other:?}").split([' ', '(']).next().unwrap().into()),
        }
    }
}

impl Wordy for ServerEvent {
    fn words(&self, world: &World) -> Line {
        match self {
            ServerEvent::World(event) => (Some(event.entity()), world_words(world, event)),
            other => (None, format!("{other:?}").split([' ', '(']).next().unwrap().into()),
        }
    }
}

impl<E: Wordy> Wordy for BindEvent<u32, E> {
    fn words(&self, world: &World) -> Line {
        match self {
            BindEvent::Spawn { entity, name: None, .. } => (Some(*entity), "spawn".into()),
            BindEvent::Spawn { entity, name: Some(name), .. } => (Some(*entity), format!("spawn {name}")),
            BindEvent::Made { entity, object, .. } => (Some(*entity), format!("made {object}")),
            BindEvent::ComponentBound { entity, component, .. } => {
                (Some(*entity), format!("bound {}", world.schema().component(component.id).unwrap().name))
            }
            BindEvent::Activated { entity, .. } => (Some(*entity), "activated".into()),
            BindEvent::Cancelled { entity, .. } => (Some(*entity), "cancelled".into()),
            BindEvent::Unbound { entity, object, disposal, .. } => (Some(*entity), format!("{disposal:?} {object}")),
            BindEvent::Gone { name, object, .. } => (None, format!("gone {name} {object}")),
            BindEvent::Stranded(event) => (event.words(world).0, format!("stranded {}", event.words(world).1)),
            BindEvent::Other(event) => event.words(world),
            _ => unreachable!("a binder raised an event that these tests do not know"),
        }
    }
}

/// What a binder has said.
pub(crate) struct Log<E> {
    pub(crate) events: Vec<BindEvent<u32, E>>,
    lines: Vec<Line>,
}

impl<E> Default for Log<E> {
    fn default() -> Log<E> {
        Log { events: Vec::new(), lines: Vec::new() }
    }
}

impl<E: Wordy> Log<E> {
    pub(crate) fn push(&mut self, world: &World, event: BindEvent<u32, E>) {
        self.lines.push(event.words(world));
        self.events.push(event);
    }

    /// Takes out the lines about one entity.
    pub(crate) fn about(&mut self, entity: EntityId) -> Vec<String> {
        self.lines.extract_if(.., |line| line.0 == Some(entity)).map(|line| line.1).collect()
    }

    /// The lines that start with any of these words.
    pub(crate) fn only(&self, words: &[&str]) -> Vec<String> {
        let lines = self.lines.iter().map(|line| line.1.clone());
        lines.filter(|line| words.iter().any(|word| line.starts_with(word))).collect()
    }

    /// The entities of the lines that are this word.
    pub(crate) fn who(&self, word: &str) -> Vec<EntityId> {
        self.lines.iter().filter(|line| line.1 == word).filter_map(|line| line.0).collect()
    }

    pub(crate) fn clear(&mut self) {
        *self = Log::default();
    }
}

/// A client's game, which skips entities that have no components and leaves every other `Spawn` to the test.
#[derive(Default)]
pub(crate) struct Player {
    pub(crate) binder: ClientBinder<u32>,
    pub(crate) log: Log<ClientEvent>,
}

impl Player {
    pub(crate) fn handle(&mut self, world: &World, event: BindEvent<u32, ClientEvent>) {
        if let BindEvent::Spawn { entity, .. } = event
            && world.components(entity).next().is_none()
        {
            self.binder.skip(entity);
        }
        self.log.push(world, event);
    }

    fn read(&mut self, world: &World, events: &[ClientEvent]) {
        let mut events = events.iter().cloned();
        while let Some(event) = self.binder.poll_from(world, &mut events) {
            self.handle(world, event);
        }
    }
}

#[derive(Default)]
pub(crate) struct Players(pub(crate) BTreeMap<ClientId, Player>);

impl Probe for Players {
    fn handled(&mut self, id: ClientId, client: &Client, events: &[ClientEvent]) {
        self.0.entry(id).or_default().read(client.world(), events);
    }
}

/// A host's own player, or an offline one.
pub(crate) struct Own {
    pub(crate) client: Client,
    pub(crate) link: LocalLink,
    pub(crate) player: Player,
    pub(crate) shares: bool,
}

/// A simulator with a binder at every end.
pub(crate) struct Game {
    sim: Sim,
    pub(crate) binder: ServerBinder<u32>,
    pub(crate) log: Log<ServerEvent>,
    pub(crate) players: Players,
    pub(crate) own: Option<Own>,
}

impl Deref for Game {
    type Target = Sim;

    fn deref(&self) -> &Sim {
        &self.sim
    }
}

impl DerefMut for Game {
    fn deref_mut(&mut self) -> &mut Sim {
        &mut self.sim
    }
}

impl Game {
    pub(crate) fn on(server: Server) -> Game {
        let (sim, binder) = (Sim::with_server(server, 1), ServerBinder::default());
        Game { sim, binder, log: Log::default(), players: Players::default(), own: None }
    }

    /// A game with one client that has loaded it.
    pub(crate) fn with_client() -> (Game, ClientId) {
        Game::with_binder(ClientBinder::default())
    }

    pub(crate) fn with_binder(binder: ClientBinder<u32>) -> (Game, ClientId) {
        let mut game = Game::on(server());
        let client = game.add(ClientSettings::default(), binder);
        game.player(client).log.clear();
        (game, client)
    }

    pub(crate) fn add(&mut self, settings: ClientSettings, binder: ClientBinder<u32>) -> ClientId {
        let id = self.sim.add_client_with(watchful(settings), clean());
        self.players.0.insert(id, Player { binder, log: Log::default() });
        self.play();
        id
    }

    pub(crate) fn add_own(&mut self, shares: bool) -> ClientId {
        let mut client = watchful(ClientSettings::default());
        let link = LocalLink::new(self.sim.server_mut(), &mut client);
        let id = link.client();
        self.own = Some(Own { client, link, player: Player::default(), shares });
        self.play();
        id
    }

    pub(crate) fn own(&mut self) -> &mut Own {
        self.own.as_mut().unwrap()
    }

    pub(crate) fn player(&mut self, id: ClientId) -> &mut Player {
        self.players.0.get_mut(&id).unwrap()
    }

    pub(crate) fn story(&mut self, id: ClientId, entity: EntityId) -> Vec<String> {
        self.player(id).log.about(entity)
    }

    /// Runs long enough for anything to cross a clean link and be answered.
    pub(crate) fn play(&mut self) {
        (0..10).for_each(|_| self.frame());
    }

    pub(crate) fn frame(&mut self) {
        let now = self.sim.now();
        self.sim.step_with(&mut self.players);
        self.own_frame(now);
        let mut events = self.sim.take_server_events().into_iter();
        while let Some(event) = self.binder.poll_with(self.sim.server_mut(), |_| events.next()) {
            self.log.push(self.sim.world(), event);
        }
        for id in self.sim.clients() {
            self.players.handled(id, self.sim.client(id), &[]);
        }
    }

    fn own_frame(&mut self, now: Time) {
        let Some(Own { client, link, player, shares }) = &mut self.own else { return };
        link.carry(self.sim.server_mut(), client);
        while let Some(event) =
            if *shares { player.binder.poll_shared(client, &self.binder) } else { player.binder.poll(client) }
        {
            player.handle(client.world(), event);
        }
        client.tick(now);
        link.carry(self.sim.server_mut(), client);
    }

    /// Spawns an entity with no object, and lets it arrive.
    pub(crate) fn arrive(&mut self, components: impl Bundle) -> EntityId {
        let entity = self.sim.world_mut().spawn(components).unwrap();
        self.play();
        entity
    }

    #[track_caller]
    pub(crate) fn provide(&mut self, id: ClientId, entity: EntityId, object: u32) {
        self.player(id).binder.provide(entity, object).unwrap();
        self.play();
    }

    /// An entity whose object is active on a client, with an empty story so far.
    pub(crate) fn active(&mut self, id: ClientId, object: u32, components: impl Bundle) -> EntityId {
        let entity = self.arrive(components);
        self.provide(id, entity, object);
        self.story(id, entity);
        entity
    }

    /// Does something on the server, and lets it arrive.
    #[track_caller]
    pub(crate) fn serve<T>(&mut self, act: impl FnOnce(&mut Server) -> Outcome<T>) -> T {
        let result = act(self.sim.server_mut()).unwrap();
        self.play();
        result
    }

    pub(crate) fn with_server_binder<T>(&mut self, act: impl FnOnce(&mut ServerBinder<u32>, &mut World) -> T) -> T {
        act(&mut self.binder, self.sim.world_mut())
    }

    pub(crate) fn with_client_binder<T>(
        &mut self,
        id: ClientId,
        act: impl FnOnce(&mut ClientBinder<u32>, &mut Client) -> T,
    ) -> T {
        act(&mut self.players.0.get_mut(&id).unwrap().binder, self.sim.client_mut(id))
    }

    /// Places an object that has health on the server.
    #[track_caller]
    pub(crate) fn place(&mut self, name: &str, object: u32) -> EntityId {
        self.binder.place(self.sim.world_mut(), name, object, Health(object)).unwrap().unwrap()
    }

    /// Accepts every request that the server's log has.
    pub(crate) fn accept_all(&mut self) {
        for event in std::mem::take(&mut self.log.events) {
            if let BindEvent::Other(ServerEvent::Request(request)) = event {
                self.sim.server_mut().accept(request.id).unwrap();
            }
        }
        self.play();
    }
}

/// A client's binder with the objects of a level.
pub(crate) fn placed(objects: &[(&str, u32)]) -> ClientBinder<u32> {
    let mut binder = ClientBinder::default();
    objects.iter().for_each(|(name, object)| binder.place(name, *object).unwrap());
    binder
}

#[track_caller]
pub(crate) fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}

pub(crate) const NOTHING: [&str; 0] = [];
