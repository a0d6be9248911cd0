//! Runs a game's own `App`s on `statecast-sim`'s links: no sockets, no clock, and the same faults for the same seed.

mod transport;

use std::time::Duration;

use bevy_app::{App, PluginsState};
use bevy_ecs::prelude::*;
use bevy_time::TimeUpdateStrategy;
use statecast_net::{ClientNet, ServerNet};
pub use statecast_sim::LinkSettings;
use transport::Network;

use crate::{NetClient, NetCommands, NetEntities, NetServer};

/// The simulated time after which waiting for something fails the test.
const PATIENCE: Duration = Duration::from_secs(120);

/// One of an [`AppSim`]'s apps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct AppId(usize);

/// Apps that are updated in turn, 60 times a simulated second, and the links between them.
///
/// Each app needs [`StatecastPlugin`](crate::StatecastPlugin). A link can fail for a while, but has no connection that
/// could drop, so a client that times out does not resume.
///
/// # Panics
///
/// It is made for tests, so it panics on impossible link settings, and when something takes two simulated minutes.
#[derive(Debug)]
pub struct AppSim {
    apps: Vec<App>,
    network: Network,
    frame: Duration,
}

/// Setting up.
impl AppSim {
    /// No apps yet. The seed decides what the links do.
    pub fn new(seed: u64) -> AppSim {
        AppSim { apps: Vec::new(), network: Network::new(seed), frame: Duration::from_secs(1) / 60 }
    }

    /// Sets how long a frame is from now on.
    pub fn set_frame_time(&mut self, frame: Duration) {
        self.frame = frame;
    }

    /// Adds an app that is [`Idle`](crate::Mode::Idle).
    pub fn add(&mut self, mut app: App) -> AppId {
        if app.plugins_state() != PluginsState::Cleaned {
            app.finish();
            app.cleanup();
        }
        self.apps.push(app);
        AppId(self.apps.len() - 1)
    }

    /// Adds an app as a dedicated server.
    pub fn serve(&mut self, app: App) -> AppId {
        let id = self.add(app);
        let net = self.listen(id);
        self.command(id, |commands| commands.serve(net));
        id
    }

    /// Adds an app as a host, and steps until its own player is connected.
    #[track_caller]
    pub fn host(&mut self, app: App) -> AppId {
        let id = self.add(app);
        let net = self.listen(id);
        self.command(id, |commands| commands.host(net));
        self.connect(id)
    }

    /// Adds an app as a client, with such a link each way, and steps until it is connected.
    #[track_caller]
    pub fn join(&mut self, app: App, server: AppId, link: LinkSettings) -> AppId {
        let id = self.add(app);
        let net = self.dial(id, server, link);
        self.command(id, |commands| commands.join(net));
        self.connect(id)
    }

    #[track_caller]
    fn connect(&mut self, app: AppId) -> AppId {
        self.run_until(|sim| sim.world(app).get_resource::<NetClient>().is_some_and(|client| client.id().is_some()));
        app
    }

    /// A transport for an app to [`host`](NetCommands::host) or [`serve`](NetCommands::serve) with. It replaces its last.
    pub fn listen(&mut self, app: AppId) -> ServerNet {
        ServerNet::new(self.network.listen(app))
    }

    /// A transport for an app to [`join`](NetCommands::join) a server with.
    #[track_caller]
    pub fn dial(&mut self, app: AppId, server: AppId, link: LinkSettings) -> ClientNet {
        ClientNet::new(self.network.dial(app, server, link))
    }

    /// The address by which a server [directs](statecast::Server::direct) a client to this one. The client gets a link
    /// like its last.
    pub fn address(&self, server: AppId) -> String {
        server.0.to_string()
    }

    /// Changes a client's link, both ways.
    #[track_caller]
    pub fn set_link(&mut self, client: AppId, link: LinkSettings) {
        self.network.set_link(client, link);
    }
}

/// Looking and acting.
impl AppSim {
    /// An app's world.
    pub fn world(&self, app: AppId) -> &World {
        self.apps[app.0].world()
    }

    /// An app's world, to change.
    pub fn world_mut(&mut self, app: AppId) -> &mut World {
        self.apps[app.0].world_mut()
    }

    /// Gives commands in an app, and applies them.
    pub fn command<T>(&mut self, app: AppId, give: impl FnOnce(&mut Commands) -> T) -> T {
        let world = self.world_mut(app);
        let result = give(&mut world.commands());
        world.flush();
        result
    }

    /// The entity in app `to` that is the same as one in app `from`, if it has it.
    pub fn counterpart(&self, from: AppId, entity: Entity, to: AppId) -> Option<Entity> {
        self.world(to).resource::<NetEntities>().entity(self.world(from).resource::<NetEntities>().id(entity)?)
    }

    /// The entity that stands for an app's player on its server.
    pub fn controller(&self, player: AppId, server: AppId) -> Option<Entity> {
        let id = self.world(player).get_resource::<NetClient>()?.controller()?;
        self.world(server).resource::<NetEntities>().entity(id)
    }
}

/// Letting time pass.
impl AppSim {
    /// One frame of each app, in the order in which they were added.
    pub fn step(&mut self) {
        self.network.advance(self.frame);
        for app in &mut self.apps {
            app.insert_resource(TimeUpdateStrategy::ManualDuration(self.frame)).update();
        }
    }

    /// That many frames.
    pub fn run(&mut self, frames: u64) {
        (0..frames).for_each(|_| self.step());
    }

    /// Steps until `done`, and returns how many frames that took.
    #[track_caller]
    pub fn run_until(&mut self, mut done: impl FnMut(&AppSim) -> bool) -> u64 {
        let (end, mut frames) = (self.network.now() + PATIENCE, 0);
        while !done(self) {
            assert!(self.network.now() < end, "still waiting after {PATIENCE:?} of simulated time");
            self.step();
            frames += 1;
        }
        frames
    }

    /// Steps until every connected player has all that its server has written so far.
    ///
    /// It waits for state. For calls, requests and what is shown a little later, use [`run_until`](Self::run_until).
    #[track_caller]
    pub fn settle(&mut self) {
        self.step();
        let due = |app: AppId| {
            let server =
                if self.world(app).contains_resource::<NetServer>() { app } else { self.network.server_of(app)? };
            Some((app, self.world(server).get_resource::<NetServer>()?.current_tick()))
        };
        let due: Vec<_> = (0..self.apps.len()).map(AppId).filter_map(due).collect();
        self.run_until(|sim| {
            due.iter().all(|&(app, tick)| {
                let client = sim.world(app).get_resource::<NetClient>().filter(|client| client.id().is_some());
                client.is_none_or(|client| client.complete_tick() >= Some(tick))
            })
        });
    }
}
