//! The cast and the shorthand that the stories share.

use std::time::Duration;

use statecast::{
    Bundle, Call, Client, ClientEvent, ClientId, Departure, DropReason, DroppedCall, EntityId, Error, FieldKey,
    IncomingCall, Replicate, Server, ServerEvent, ServerSettings, Visibility, WorldEvent,
};
use statecast_sim::{Direction, Fate, LinkSettings, Probe, Sim};

pub(crate) type Outcome<T = ()> = Result<T, Error>;

#[derive(Replicate, Clone, Default)]
pub(crate) struct Body {
    #[net(position)]
    pub(crate) position: [f64; 3],
}

#[derive(Replicate, Clone, Default)]
pub(crate) struct Chest {
    pub(crate) label: u32,
    #[net(to = owner)]
    pub(crate) gold: u32,
}

#[derive(Call, Debug, PartialEq)]
#[net(to = server)]
pub(crate) struct Use(pub(crate) u32);

#[derive(Call, Debug, PartialEq)]
#[net(to = server, open)]
pub(crate) struct Knock;

#[derive(Call, Debug, PartialEq)]
#[net(to = owner)]
pub(crate) struct Hint(pub(crate) u32);

#[derive(Call, Debug, PartialEq)]
#[net(to = viewers)]
pub(crate) struct Bang(pub(crate) u32);

#[derive(Call, Debug, PartialEq)]
#[net(to = clients)]
pub(crate) struct News(pub(crate) u32);

pub(crate) fn clean() -> LinkSettings {
    LinkSettings::default()
}

/// Loses a quarter, repeats a tenth and reorders a fifth.
pub(crate) fn rough() -> LinkSettings {
    let ms = Duration::from_millis;
    clean().delay(ms(40)).jitter(ms(20)).loss(0.25).duplication(0.1).reordering(0.2, ms(120))
}

/// A game that knows the shared cast, with `N` clients that have loaded it.
pub(crate) fn game<const N: usize>() -> (Sim, [ClientId; N]) {
    game_with(ServerSettings::default(), clean(), 1)
}

pub(crate) fn game_with<const N: usize>(
    settings: ServerSettings,
    link: LinkSettings,
    seed: u64,
) -> (Sim, [ClientId; N]) {
    let mut sim = Sim::with_server(Server::new(settings).unwrap(), seed);
    sim.world_mut().register::<Body>().unwrap();
    sim.world_mut().register::<Chest>().unwrap();
    for call in [Use::definition(), Knock::definition(), Hint::definition(), Bang::definition(), News::definition()] {
        sim.world_mut().add_call(call).unwrap();
    }
    let clients = [(); N].map(|()| sim.join(link.clone()));
    sim.run_until(|sim| clients.iter().all(|client| sim.events(*client).contains(&ClientEvent::Loaded)));
    sim.settle();
    sim.clear_logs();
    (sim, clients)
}

/// A number that looks random, so that the codec cannot predict it.
pub(crate) fn noise(seed: u64) -> u32 {
    let mixed = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
}

/// Looks at a client after each datagram that it handles.
pub(crate) struct Watch<F: FnMut(&Client, &[ClientEvent])>(pub(crate) F);

impl<F: FnMut(&Client, &[ClientEvent])> Probe for Watch<F> {
    fn handled(&mut self, _: ClientId, client: &Client, events: &[ClientEvent]) {
        self.0(client, events);
    }
}

pub(crate) trait Story {
    fn spawn(&mut self, components: impl Bundle) -> EntityId;
    fn spawn_as(&mut self, visibility: Visibility, components: impl Bundle) -> EntityId;
    /// An entity that is visible by distance.
    fn place(&mut self, position: [f64; 3]) -> EntityId;
    /// Gives a client a pawn that is visible by distance.
    fn pawn_at(&mut self, client: ClientId, position: [f64; 3]) -> EntityId;
    fn give(&mut self, entity: EntityId, client: ClientId);
    fn write<F: FieldKey>(&mut self, entity: EntityId, field: F, value: F::Value);
    fn read<F: FieldKey>(&self, client: ClientId, entity: EntityId, field: F) -> F::Value;
    fn sees(&self, client: ClientId, entity: EntityId) -> bool;
    /// Settles, and lists the clients that then have the entity.
    fn viewers(&mut self, entity: EntityId) -> Vec<ClientId>;
    fn departures(&self, client: ClientId, entity: EntityId) -> Vec<Departure>;
    fn incoming(&self, client: ClientId) -> Vec<IncomingCall>;
    fn incoming_on_server(&self) -> Vec<IncomingCall>;
    fn ran<C: Call>(&self, client: ClientId) -> Vec<C>;
    fn ran_on_server<C: Call>(&self) -> Vec<C>;
    fn drops(&self, client: ClientId) -> Vec<DroppedCall>;
    fn drops_on_server(&self) -> Vec<DroppedCall>;
    fn bytes_to(&self, client: ClientId) -> usize;
    /// Loses all that is sent one way, until it is released.
    fn block(&mut self, client: ClientId, direction: Direction);
}

impl Story for Sim {
    #[track_caller]
    fn spawn(&mut self, components: impl Bundle) -> EntityId {
        self.world_mut().spawn(components).unwrap()
    }

    #[track_caller]
    fn spawn_as(&mut self, visibility: Visibility, components: impl Bundle) -> EntityId {
        let entity = self.spawn(components);
        self.server_mut().set_visibility(entity, visibility).unwrap();
        entity
    }

    fn place(&mut self, position: [f64; 3]) -> EntityId {
        self.spawn_as(Visibility::Distance, Body { position })
    }

    fn pawn_at(&mut self, client: ClientId, position: [f64; 3]) -> EntityId {
        let pawn = self.place(position);
        self.server_mut().possess(client, pawn).unwrap();
        pawn
    }

    #[track_caller]
    fn give(&mut self, entity: EntityId, client: ClientId) {
        let controller = self.server().controller(client).unwrap();
        self.world_mut().set_owner(entity, Some(controller)).unwrap();
    }

    #[track_caller]
    fn write<F: FieldKey>(&mut self, entity: EntityId, field: F, value: F::Value) {
        self.world_mut().set_field(entity, field, value).unwrap();
    }

    #[track_caller]
    fn read<F: FieldKey>(&self, client: ClientId, entity: EntityId, field: F) -> F::Value {
        self.client(client).world().get_field(entity, field).unwrap()
    }

    fn sees(&self, client: ClientId, entity: EntityId) -> bool {
        self.client(client).world().contains(entity)
    }

    fn viewers(&mut self, entity: EntityId) -> Vec<ClientId> {
        self.settle();
        self.clients().filter(|client| self.sees(*client, entity)).collect()
    }

    fn departures(&self, client: ClientId, of: EntityId) -> Vec<Departure> {
        let departure = |event: &ClientEvent| match event {
            ClientEvent::World(WorldEvent::Disappeared { entity, reason, .. }) if *entity == of => Some(*reason),
            _ => None,
        };
        self.events(client).iter().filter_map(departure).collect()
    }

    fn incoming(&self, client: ClientId) -> Vec<IncomingCall> {
        let call = |event: &ClientEvent| if let ClientEvent::Call(call) = event { Some(call.clone()) } else { None };
        self.events(client).iter().filter_map(call).collect()
    }

    fn incoming_on_server(&self) -> Vec<IncomingCall> {
        let call = |event: &ServerEvent| if let ServerEvent::Call(call) = event { Some(call.clone()) } else { None };
        self.server_events().iter().filter_map(call).collect()
    }

    fn ran<C: Call>(&self, client: ClientId) -> Vec<C> {
        self.incoming(client).iter().filter_map(IncomingCall::get).collect()
    }

    fn ran_on_server<C: Call>(&self) -> Vec<C> {
        self.incoming_on_server().iter().filter_map(IncomingCall::get).collect()
    }

    fn drops(&self, client: ClientId) -> Vec<DroppedCall> {
        let dropped = |event: &ClientEvent| match event {
            ClientEvent::CallDropped(dropped) => Some(dropped.clone()),
            _ => None,
        };
        self.events(client).iter().filter_map(dropped).collect()
    }

    fn drops_on_server(&self) -> Vec<DroppedCall> {
        let dropped = |event: &ServerEvent| match event {
            ServerEvent::CallDropped(dropped) => Some(dropped.clone()),
            _ => None,
        };
        self.server_events().iter().filter_map(dropped).collect()
    }

    fn bytes_to(&self, client: ClientId) -> usize {
        self.sent(client, Direction::ToClient).iter().map(Vec::len).sum()
    }

    fn block(&mut self, client: ClientId, direction: Direction) {
        self.filter(client, direction, |_| Fate::Drop);
    }
}

pub(crate) fn reasons(drops: Vec<DroppedCall>) -> Vec<DropReason> {
    drops.into_iter().map(|dropped| dropped.reason).collect()
}

#[track_caller]
pub(crate) fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
