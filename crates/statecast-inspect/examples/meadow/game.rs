//! Shepherds walk among sheep and trees, as simulated clients. Some of them try what they may not.

use std::time::Duration;

use statecast::{
    Call, ClientId, EntityId, Error, PrefabDef, Replicate, Server, ServerEvent, ServerSettings, To, Visibility,
};
use statecast_sim::{LinkSettings, Sim};

/// The last would run as a script on a page that took names for markup.
const NAMES: [&str; 4] = ["Ada", "Bram", "Chiyo", "<img src=x onerror=alert(1)>"];
const MOST_SHEEP: usize = 2000;

#[derive(Replicate, Default)]
struct Body {
    #[net(position, precision = 0.01)]
    position: [f64; 2],
}

#[derive(Replicate, Default)]
struct Shepherd {
    name: String,
    #[net(to = owner)]
    coins: u32,
    dog: EntityId,
}

#[derive(Replicate, Default)]
struct Fleece {
    wool: u8,
}

#[derive(Call)]
#[net(to = server)]
struct Shear;

#[derive(Call)]
#[net(to = clients)]
struct Chat(String);

pub(crate) struct Meadow {
    pub(crate) sim: Sim,
    /// What moves, with the middle and the radius of its round.
    walkers: Vec<(EntityId, [f64; 2], f64)>,
    sheep: Vec<EntityId>,
    clients: Vec<ClientId>,
}

/// A number from -1 to 1 that looks random.
fn noise(seed: usize) -> f64 {
    let mixed = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as f64 / f64::from(1 << 23) - 1.0
}

impl Meadow {
    /// `size` counts the sheep and the trees.
    pub(crate) fn new(size: usize, shepherds: usize) -> Result<Meadow, Error> {
        let mut sim = Sim::with_server(Server::new(ServerSettings::default().view_radius(60.0))?, 1);
        let world = sim.world_mut();
        world.add_call(Shear::definition())?;
        let body = |name: &str| PrefabDef::new(name).with(Body::default());
        let (tree, dog) = (world.add_prefab(body("tree"))?, world.add_prefab(body("dog"))?);
        let ewe = world.add_prefab(body("sheep").with(Fleece::default()))?;
        let person = world.add_prefab(body("shepherd").with(Shepherd::default()))?;
        let (mut walkers, mut sheep, mut clients) = (Vec::new(), Vec::new(), Vec::new());
        let reach = 7.0 * (size as f64).sqrt();

        for index in 0..size {
            let is_sheep = index % 3 == 0 && sheep.len() < MOST_SHEEP;
            let position = [0, 1].map(|axis| reach * noise(2 * index + axis));
            let entity = sim.world_mut().spawn_prefab(if is_sheep { ewe } else { tree }, Body { position })?;
            sim.server_mut().set_visibility(entity, Visibility::Distance)?;
            if is_sheep {
                walkers.push((entity, position, 4.0));
                sheep.push(entity);
            }
        }
        for (index, name) in NAMES.iter().cycle().take(shepherds).enumerate() {
            let poor = index as u32 % 4;
            let client =
                sim.join(LinkSettings::default().delay(Duration::from_millis(20) * poor).loss(0.02 * f64::from(poor)));
            let dog = sim.world_mut().spawn_prefab(dog, ())?;
            let pawn = sim.world_mut().spawn_prefab(person, Shepherd { name: name.to_string(), coins: 12, dog })?;
            sim.server_mut().possess(client, pawn)?;
            sim.world_mut().set_owner(dog, Some(pawn))?;
            sim.server_mut().set_authority(dog, Some(client))?;
            let middle = [0, 1].map(|axis| 0.6 * reach * noise(7 + 2 * index + axis));
            for (entity, radius) in [(pawn, 25.0), (dog, 40.0)] {
                sim.server_mut().set_visibility(entity, Visibility::Distance)?;
                walkers.push((entity, middle, radius));
            }
            clients.push(client);
        }
        Ok(Meadow { sim, walkers, sheep, clients })
    }

    /// Makes the world what it is at that tick of the story, and does all of a step but the simulator's.
    pub(crate) fn play(&mut self, tick: u64) -> Result<(), Error> {
        for (index, &(entity, [x, y], radius)) in self.walkers.iter().enumerate() {
            let (sin, cos) = (tick as f64 * (1.5 + noise(index)) / 200.0 + index as f64).sin_cos();
            self.sim.world_mut().set(entity, Body { position: [x + radius * cos, y + radius * sin] })?;
        }
        for (index, &sheep) in self.sheep.iter().enumerate() {
            self.sim.world_mut().set(sheep, Fleece { wool: ((tick + 37 * index as u64) / 20 % 100) as u8 })?;
        }
        for event in self.sim.take_server_events() {
            if let ServerEvent::Request(request) = event {
                self.sim.server_mut().refuse(request.id, "that sheep is not <b>yours</b>")?;
            }
        }
        self.sim.clear_logs();

        let now = self.sim.server().current_tick().get() as usize;
        let Some(&client) = self.clients.iter().cycle().nth(now / 30 % 64) else { return Ok(()) };
        let near = self.sheep.iter().find(|sheep| self.sim.client(client).world().contains(**sheep));
        match (now % 30, near) {
            (0, _) => _ = self.sim.server_mut().call(To::All, &Chat(format!("client {client} whistles")))?,
            (10, Some(&sheep)) => _ = self.sim.client_mut(client).call_on(sheep, &Shear)?,
            (20, Some(&sheep)) => _ = self.sim.client_mut(client).request_authority(sheep)?,
            _ => {}
        }
        Ok(())
    }
}
