//! The cast and the shorthand that the stories share.

use std::time::Duration;

use statecast::{
    Call, ClientEvent, ClientId, Departure, EntityId, Error, Replicate, Server, ServerSettings, WorldEvent,
};
use statecast_sim::{LinkSettings, Sim};

pub(crate) type Outcome<T = ()> = Result<T, Error>;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Ball(pub(crate) i32);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Chest {
    pub(crate) items: Vec<String>,
    #[net(to = owner)]
    pub(crate) gold: u32,
}

#[derive(Call, Debug, PartialEq)]
#[net(to = viewers)]
pub(crate) struct Flash;

pub(crate) fn chest(gold: u32) -> Chest {
    Chest { items: vec!["rope".into()], gold }
}

pub(crate) fn slow() -> LinkSettings {
    LinkSettings::default().delay(Duration::from_millis(50))
}

/// Loses a quarter, repeats a tenth and reorders a fifth.
pub(crate) fn rough() -> LinkSettings {
    let ms = Duration::from_millis;
    slow().jitter(ms(20)).loss(0.25).duplication(0.1).reordering(0.2, ms(120))
}

/// A server whose ids are of that origin.
pub(crate) fn server(origin: u32) -> Server {
    Server::new(ServerSettings::default().origin(origin)).unwrap()
}

/// A checked game with one client.
pub(crate) fn game(link: LinkSettings, seed: u64) -> (Sim, ClientId) {
    let mut sim = Sim::new(seed);
    let world = sim.world_mut();
    world.register::<Ball>().and(world.register::<Chest>()).unwrap();
    world.add_call(Flash::definition()).unwrap();
    sim.check_contract();
    let client = sim.join(link);
    (sim, client)
}

/// `None` for each time that an entity appeared to a client, and the reason for each time that it disappeared.
pub(crate) fn lives(sim: &Sim, client: ClientId, of: EntityId) -> Vec<Option<Departure>> {
    let life = |event: &ClientEvent| match *event {
        ClientEvent::World(WorldEvent::Appeared { entity, .. }) if entity == of => Some(None),
        ClientEvent::World(WorldEvent::Disappeared { entity, reason, .. }) if entity == of => Some(Some(reason)),
        _ => None,
    };
    sim.events(client).iter().filter_map(life).collect()
}

#[track_caller]
pub(crate) fn assert_says<T: std::fmt::Debug>(result: Outcome<T>, words: &str) {
    let text = result.unwrap_err().to_string();
    assert!(text.contains(words), "{text:?} does not say {words:?}");
}
