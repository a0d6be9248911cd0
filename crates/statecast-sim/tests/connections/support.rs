//! The cast and the shorthand that the stories share.

use std::time::Duration;

use statecast::{
    Call, Client, ClientEvent, ClientId, ClientSettings, DisconnectReason, Error, Replicate, Server, ServerSettings,
};
use statecast_sim::{Direction, LinkSettings, Sim};

pub(crate) type Outcome<T = ()> = Result<T, Error>;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Ball(pub(crate) i32);

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
pub(crate) struct Chest {
    pub(crate) items: Vec<String>,
    #[net(to = owner)]
    pub(crate) gold: u32,
    #[net(to = first_send)]
    pub(crate) made: u32,
}

#[derive(Call, Debug, PartialEq)]
#[net(to = server)]
pub(crate) struct Up(pub(crate) u32);

#[derive(Call, Debug, PartialEq)]
#[net(to = clients)]
pub(crate) struct Down(pub(crate) u32);

pub(crate) fn slow() -> LinkSettings {
    LinkSettings::default().delay(Duration::from_millis(50))
}

/// Loses a quarter, repeats a tenth and reorders a fifth.
pub(crate) fn rough() -> LinkSettings {
    let ms = Duration::from_millis;
    slow().jitter(ms(20)).loss(0.25).duplication(0.1).reordering(0.2, ms(120))
}

pub(crate) fn game(settings: ServerSettings, seed: u64) -> Sim {
    let mut sim = Sim::with_server(Server::new(settings).unwrap(), seed);
    let world = sim.world_mut();
    world.register::<Ball>().and(world.register::<Chest>()).unwrap();
    world.add_call(Up::definition()).and(world.add_call(Down::definition())).unwrap();
    sim
}

/// A client that can resume.
pub(crate) fn keyed(key: u8) -> Client {
    let mut client = Client::new(ClientSettings::default());
    client.set_resume_key([key; 16]).unwrap();
    client
}

pub(crate) fn bytes_to(sim: &Sim, client: ClientId) -> usize {
    sim.sent(client, Direction::ToClient).iter().map(Vec::len).sum()
}

pub(crate) fn ending(sim: &Sim, client: ClientId) -> Option<DisconnectReason> {
    sim.events(client).iter().find_map(|event| match event {
        ClientEvent::Disconnected { reason, .. } => Some(reason.clone()),
        _ => None,
    })
}

/// The name of each event's variant.
pub(crate) fn names(events: &[impl std::fmt::Debug]) -> Vec<String> {
    let name = |text: String| text.trim_start_matches("World(").chars().take_while(|c| c.is_alphabetic()).collect();
    events.iter().map(|event| name(format!("{event:?}"))).collect()
}
