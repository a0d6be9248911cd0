//! Where the plugin's work falls in a frame.

use bevy_app::prelude::*;
use bevy_ecs::prelude::*;
use bevy_state::app::{AppExtStates, StatesPlugin};
use bevy_time::TimePlugin;
use statecast::{ClientSettings, ServerSettings};

use crate::{
    ClientState, Mode, calls, channels, entities, error, has_player, has_server, links, modes, player, prediction,
    server,
};

/// Adds statecast to an app. Nothing runs until the game chooses a [`Mode`].
///
/// Add it after `DefaultPlugins` or `MinimalPlugins`: it adds `TimePlugin` and `StatesPlugin` if they are missing.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct StatecastPlugin(NetSettings);

impl StatecastPlugin {
    /// The settings for this app's servers. Starting one sets `Time<Fixed>` to its tick rate.
    pub fn server(self, server: ServerSettings) -> StatecastPlugin {
        StatecastPlugin(NetSettings { server, ..self.0 })
    }

    /// The settings for this app's player.
    pub fn client(self, client: ClientSettings) -> StatecastPlugin {
        StatecastPlugin(NetSettings { client, ..self.0 })
    }
}

/// The settings that the next server and player start with.
#[derive(Resource, Clone, Debug, Default)]
#[non_exhaustive]
pub struct NetSettings {
    /// The server's.
    pub server: ServerSettings,
    /// The player's.
    pub client: ClientSettings,
}

/// The plugin's systems, to order a game's own against.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NetSystems {
    /// Takes in what has arrived, and runs observers. A player's is in `PreUpdate`, and a server's in `FixedFirst`.
    Receive,
    /// Runs [`PredictedUpdate`](crate::PredictedUpdate). A server's is in `FixedUpdate`. A client's is in
    /// `RunFixedMainLoop` after the fixed loop, and also sets what is [`Smooth`](crate::Smooth).
    Step,
    /// A server's [feeds](crate::NetApp::feed) and resources, in `FixedPostUpdate`.
    Feed,
    /// Sends what the game has changed. A player's is in `PostUpdate`, and a server's in `FixedLast`.
    Send,
}

impl Plugin for StatecastPlugin {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<TimePlugin>() {
            app.add_plugins(TimePlugin);
        }
        if !app.is_plugin_added::<StatesPlugin>() {
            app.add_plugins(StatesPlugin);
        }
        app.insert_resource(self.0.clone()).init_state::<Mode>().init_state::<ClientState>();
        app.init_resource::<modes::NextMode>().init_resource::<error::Logged>();
        app.init_resource::<calls::Calls>().init_resource::<player::Reports>();
        app.add_plugins((entities::plugin, channels::plugin, links::plugin, prediction::plugin));

        let after_fixed_loop = player::advance
            .after(RunFixedMainLoopSystems::FixedMainLoop)
            .before(RunFixedMainLoopSystems::AfterFixedMainLoop);
        app.add_systems(
            PreUpdate,
            (modes::switch, player::receive.run_if(has_player)).chain().in_set(NetSystems::Receive),
        )
        .add_systems(RunFixedMainLoop, after_fixed_loop.run_if(has_player).in_set(NetSystems::Step))
        .add_systems(PostUpdate, player::send.run_if(has_player).in_set(NetSystems::Send))
        .add_systems(FixedFirst, server::receive.run_if(has_server).in_set(NetSystems::Receive))
        .add_systems(FixedUpdate, prediction::run_server.run_if(has_server).in_set(NetSystems::Step))
        .add_systems(FixedLast, server::tick.run_if(has_server).in_set(NetSystems::Send))
        .add_systems(Last, modes::leave_on_exit);
    }
}
