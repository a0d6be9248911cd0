//! The cast and the shorthand that the stories share.

use std::time::Duration;

pub(crate) use bevy_app::prelude::*;
pub(crate) use bevy_ecs::prelude::*;
pub(crate) use bevy_math::prelude::*;
pub(crate) use bevy_transform::prelude::*;
pub(crate) use statecast_bevy::prelude::*;
pub(crate) use statecast_bevy::sim::{AppId, AppSim, LinkSettings};

#[derive(Component, Replicate, Clone, Debug, PartialEq)]
pub(crate) struct Health(pub(crate) u8);

#[derive(Component, Replicate, Clone, Debug, PartialEq)]
pub(crate) struct Hunter {
    pub(crate) prey: Option<Entity>,
    pub(crate) arrows: u8,
}

/// What an app's observers have seen, and its errors.
#[derive(Resource, Default)]
pub(crate) struct Log {
    pub(crate) lines: Vec<String>,
    pub(crate) errors: Vec<String>,
}

impl Log {
    pub(crate) fn say(&mut self, line: impl ToString) {
        self.lines.push(line.to_string());
    }
}

pub(crate) fn app() -> App {
    app_with(StatecastPlugin::default())
}

pub(crate) fn app_with(plugin: StatecastPlugin) -> App {
    let mut app = App::new();
    app.add_plugins(plugin).init_resource::<Log>().replicate::<Health>().replicate::<Hunter>().replicate_transform();
    app.add_observer(|error: On<NetError>, mut log: ResMut<Log>| log.errors.push(error.error.to_string()));
    app
}

/// A round trip of 100 ms or more, on which a tenth is lost and some is repeated or reordered.
pub(crate) fn lossy() -> LinkSettings {
    let ms = Duration::from_millis;
    LinkSettings::default().delay(ms(50)).jitter(ms(15)).loss(0.1).duplication(0.05).reordering(0.05, ms(60))
}

/// A dedicated server and two clients.
pub(crate) fn served(game: impl Fn() -> App) -> (AppSim, AppId, [AppId; 2]) {
    let mut sim = AppSim::new(1);
    let server = sim.serve(game());
    let clients = [(); 2].map(|()| sim.join(game(), server, lossy()));
    sim.settle();
    (sim, server, clients)
}

/// A host and one client.
pub(crate) fn hosted(game: impl Fn() -> App) -> (AppSim, AppId, AppId) {
    let mut sim = AppSim::new(1);
    let host = sim.host(game());
    let client = sim.join(game(), host, lossy());
    sim.settle();
    (sim, host, client)
}

pub(crate) trait Story {
    fn spawn(&mut self, app: AppId, bundle: impl Bundle) -> Entity;
    fn put(&mut self, app: AppId, entity: Entity, bundle: impl Bundle);
    /// An entity of one app's, in another that must have it.
    fn seen(&self, from: AppId, entity: Entity, to: AppId) -> Entity;
    /// A component of that, if there is one.
    fn read<C: Component + Clone>(&self, from: AppId, entity: Entity, to: AppId) -> Option<C>;
    fn all<C: Component>(&mut self, app: AppId) -> Vec<Entity>;
    fn lines(&mut self, app: AppId) -> Vec<String>;
    fn errors(&mut self, app: AppId) -> Vec<String>;
    /// Three seconds, which is time enough for any verdict or call.
    fn rest(&mut self);
}

impl Story for AppSim {
    fn spawn(&mut self, app: AppId, bundle: impl Bundle) -> Entity {
        self.world_mut(app).spawn((Replicated, bundle)).id()
    }

    fn put(&mut self, app: AppId, entity: Entity, bundle: impl Bundle) {
        self.world_mut(app).entity_mut(entity).insert(bundle);
    }

    #[track_caller]
    fn seen(&self, from: AppId, entity: Entity, to: AppId) -> Entity {
        self.counterpart(from, entity, to).expect("the app has the entity")
    }

    fn read<C: Component + Clone>(&self, from: AppId, entity: Entity, to: AppId) -> Option<C> {
        self.world(to).get(self.counterpart(from, entity, to)?).cloned()
    }

    fn all<C: Component>(&mut self, app: AppId) -> Vec<Entity> {
        let world = self.world_mut(app);
        world.query_filtered::<Entity, With<C>>().iter(world).collect()
    }

    fn lines(&mut self, app: AppId) -> Vec<String> {
        std::mem::take(&mut self.world_mut(app).resource_mut::<Log>().lines)
    }

    fn errors(&mut self, app: AppId) -> Vec<String> {
        std::mem::take(&mut self.world_mut(app).resource_mut::<Log>().errors)
    }

    fn rest(&mut self) {
        self.run(180);
        self.settle();
    }
}

pub(crate) const NONE: [&str; 0] = [];

#[track_caller]
pub(crate) fn assert_one_says(errors: Vec<String>, words: &[&str]) {
    assert!(errors.len() == 1 && words.iter().all(|words| errors[0].contains(words)), "{errors:?} for {words:?}");
}
