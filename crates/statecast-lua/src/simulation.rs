use std::collections::BTreeMap;

use statecast::{Client, ClientEvent, ClientId, Time};
use statecast_sim::{LinkSettings, Probe, Sim};

use crate::{ClientMods, Error, Mod, ModSettings, Output, ServerMods};

/// Clients draw this many frames for each of the server's ticks.
const FRAMES: f64 = 2.0;

/// Mods on the [simulator](Sim): a server and clients that all run them. It is what `statecast simulate` uses.
///
/// ```
/// # use statecast_lua::{Mod, ModSettings, Output, Simulation};
/// # use statecast_sim::{LinkSettings, Sim};
/// let hello = Mod::new("hello", [("client.lua", "print(ThePlayer.name)")])?;
/// let mut simulation = Simulation::new(Sim::new(7), &[hello], &ModSettings::default())?;
/// let client = simulation.add_client(LinkSettings::default().loss(0.1))?;
/// (0..60).for_each(|_| simulation.step());
/// assert_eq!(simulation.take_output(), [(Some(client), Output::Print("Player 1".into()))]);
/// # Ok::<(), statecast_lua::Error>(())
/// ```
#[derive(Debug)]
pub struct Simulation {
    sim: Sim,
    server: ServerMods,
    clients: Clients,
    mods: Vec<Mod>,
    settings: ModSettings,
}

#[derive(Debug, Default)]
struct Clients {
    mods: BTreeMap<ClientId, ClientMods>,
    output: Vec<(Option<ClientId>, Output)>,
}

impl Simulation {
    /// Starts the mods on the server of a simulator that has no clients yet.
    pub fn new(mut sim: Sim, mods: &[Mod], settings: &ModSettings) -> Result<Simulation, Error> {
        let server = ServerMods::start(sim.server_mut(), mods, settings)?;
        Ok(Simulation { sim, server, clients: Clients::default(), mods: mods.to_vec(), settings: settings.clone() })
    }

    /// Adds a client with the same mods, which starts to connect on the next step.
    pub fn add_client(&mut self, link: LinkSettings) -> Result<ClientId, Error> {
        let mut settings = self.settings.clone();
        settings.seed = settings.seed.map(|seed| seed ^ (self.clients.mods.len() as u64 + 1) << 16);
        let (mods, id) = (ClientMods::new(&self.mods, &settings)?, self.sim.add_client(link));
        self.sim.set_frame_rate(id, Some(self.sim.server().tick_rate() * FRAMES));
        self.clients.mods.insert(id, mods);
        Ok(id)
    }

    /// One tick of the server, and all that the clients do until the next. It clears the simulator's logs first.
    pub fn step(&mut self) {
        for event in self.sim.take_server_events() {
            self.server.handle(self.sim.server_mut(), &event);
        }
        self.server.tick(self.sim.server_mut());
        self.collect();
        self.sim.clear_logs();
        self.sim.step_with(&mut self.clients);
    }

    /// What the mods have printed or got wrong, in order, each with its client or `None` for the server.
    pub fn take_output(&mut self) -> Vec<(Option<ClientId>, Output)> {
        self.collect();
        std::mem::take(&mut self.clients.output)
    }

    /// The simulator.
    pub fn sim(&self) -> &Sim {
        &self.sim
    }

    /// The simulator, to change links or add clients that run no mods.
    pub fn sim_mut(&mut self) -> &mut Sim {
        &mut self.sim
    }

    fn collect(&mut self) {
        self.clients.output.extend(std::iter::from_fn(|| Some((None, self.server.poll_output()?))));
    }
}

impl Clients {
    fn run(&mut self, id: ClientId, work: impl FnOnce(&mut ClientMods) -> Result<(), Error>) {
        let Some(mods) = self.mods.get_mut(&id) else { return };
        let failure = work(mods).err().map(|error| Output::Error(error.to_string()));
        self.output.extend(std::iter::from_fn(|| mods.poll_output()).chain(failure).map(|output| (Some(id), output)));
    }
}

impl Probe for Clients {
    fn react(&mut self, id: ClientId, client: &mut Client, events: &[ClientEvent]) {
        self.run(id, |mods| events.iter().try_for_each(|event| mods.handle(client, event)));
    }

    fn frame(&mut self, id: ClientId, client: &mut Client, now: Time) {
        self.run(id, |mods| {
            mods.frame(client, now);
            Ok(())
        });
    }
}
