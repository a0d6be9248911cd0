use std::collections::BTreeMap;

use statecast::{Client, ClientEvent, ClientId, EntityId, Error, Server, ServerEvent, Step};
use statecast_demo::bot::Bot;
use statecast_demo::map::Land;
use statecast_demo::{game, player};
use statecast_sim::{Game, LinkSettings, Sim};

pub(crate) struct Island {
    pub(crate) sim: Sim,
    pub(crate) bots: Bots,
}

#[derive(Default)]
pub(crate) struct Bots(pub(crate) BTreeMap<ClientId, Bot>);

impl Game for Bots {
    fn tick(&mut self, server: &mut Server) -> Result<(), Error> {
        game::tick(server)
    }

    fn step(&mut self, client: &mut Client, step: &Step) -> Result<(), Error> {
        client.id().and_then(|id| self.0.get(&id)).map_or(Ok(()), |bot| bot.step(client, step))
    }
}

impl Island {
    pub(crate) fn new(seed: u64) -> Island {
        let mut sim = Sim::with_server(game::new_server(Land::Island).unwrap(), seed);
        sim.validate(game::check_call);
        sim.validate_changes(game::check_change);
        Island { sim, bots: Bots::default() }
    }

    /// A client and its avatar.
    pub(crate) fn join(&mut self, link: LinkSettings) -> (ClientId, EntityId) {
        let client = self.sim.add_client(link);
        while self.sim.client(client).pawn().is_none() {
            self.run(1);
        }
        (client, self.sim.client(client).pawn().unwrap())
    }

    pub(crate) fn run(&mut self, ticks: u32) {
        for _ in 0..ticks {
            for event in self.sim.take_server_events() {
                match event {
                    ServerEvent::Applied { client, .. } => self.sim.server_mut().admit(client, None).unwrap(),
                    // The simulator has one server, and so no shard to welcome a client.
                    ServerEvent::Joined { client, .. } => player::join(self.sim.server_mut(), client).unwrap(),
                    // An answer fails if its request no longer holds, and the program only logs that.
                    ServerEvent::Request(_) => _ = game::handle(self.sim.server_mut(), event),
                    event => game::handle(self.sim.server_mut(), event).unwrap(),
                }
            }
            self.sim.play(&mut self.bots, 1);
            for (client, bot) in &mut self.bots.0 {
                bot.act(self.sim.client_mut(*client)).unwrap();
            }
        }
    }

    /// Why the server has said no to a client, after a while.
    pub(crate) fn refusals(&mut self, client: ClientId) -> String {
        self.run(15);
        let reason = |event| match event {
            ClientEvent::Refused(request) => Some(request.reason.to_string()),
            ClientEvent::CallDropped(call) => Some(call.reason.to_string()),
            _ => None,
        };
        self.sim.take_events(client).into_iter().filter_map(reason).collect()
    }
}
