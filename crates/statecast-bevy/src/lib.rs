//! Replicates a Bevy game: add a plugin, register components, and mark an entity.
//!
//! ```
//! use bevy_app::prelude::*;
//! use bevy_ecs::prelude::*;
//! use statecast_bevy::prelude::*;
//! use statecast_bevy::sim::{AppSim, LinkSettings};
//!
//! #[derive(Component, Replicate, Clone, Debug, PartialEq)]
//! struct Health(u8);
//!
//! fn game() -> App {
//!     let mut app = App::new();
//!     app.add_plugins(StatecastPlugin::default()).replicate::<Health>();
//!     app
//! }
//!
//! let mut sim = AppSim::new(7);
//! let server = sim.serve(game());
//! let client = sim.join(game(), server, LinkSettings::default().loss(0.2));
//!
//! let troll = sim.world_mut(server).spawn((Replicated, Health(80))).id();
//! sim.settle();
//! let seen = sim.counterpart(server, troll, client).unwrap();
//! assert_eq!(sim.world(client).get(seen), Some(&Health(80)));
//! ```
//!
//! A real game starts with [`NetCommands::host`] or [`NetCommands::join`] in place of the simulator.
//!
//! # Features
//!
//! - `sim`: the `sim` module, which runs a game's own `App`s on simulated links.
//! - `serde`: `#[net(serde)]` fields and arguments.

mod calls;
mod channels;
mod commands;
mod components;
mod convert;
mod entities;
mod error;
mod events;
mod home;
mod links;
mod modes;
mod player;
mod plugin;
mod prediction;
mod register;
mod resources;
mod sealed;
mod server;
#[cfg(feature = "sim")]
pub mod sim;

pub use statecast;
pub use statecast_derive::{BevyCall as Call, BevyReplicate as Replicate};
pub use statecast_net as net;

pub use calls::{Called, Replied, To};
pub use commands::{Amendment, NetCommands, NetEntityCommands};
pub use components::{
    AutoAccept, Controller, HasAuthority, Loading, LocalController, NetId, Owned, Placed, Possessed, Replica,
    Replicated, Smooth,
};
pub use convert::Replicable;
pub use entities::NetEntities;
pub use error::NetError;
pub use events::{
    Accepted, Activated, Connected, CoreEvent, Disappeared, Disconnected, Joined, Left, Refused, Triggered, Updated,
};
pub use links::{Authority, NetVisibility, Owner, Owns, Pawn, PawnOf, Priority, SendRate};
pub use modes::{ClientState, Mode, has_player, has_server};
pub use player::NetClient;
pub use plugin::{NetSettings, NetSystems, StatecastPlugin};
pub use prediction::{
    CurrentStep, LocalInput, Predict, Predicted, PredictedSpawn, PredictedUpdate, Stepped, is_new_step,
};
pub use register::NetApp;
pub use server::{NetServer, Proposals, Requested};

/// What most games use.
pub mod prelude {
    pub use statecast::{ClientSettings, RequestKind, ServerSettings};
    pub use statecast_net::{ClientNet, JoinAddress, Listener, ServerNet};

    pub use crate::{
        Accepted, Activated, Authority, AutoAccept, Call, Called, ClientState, Connected, Controller, CoreEvent,
        CurrentStep, Disappeared, Disconnected, HasAuthority, Joined, Left, Loading, LocalController, LocalInput, Mode,
        NetApp, NetClient, NetCommands, NetEntities, NetEntityCommands, NetError, NetId, NetServer, NetSettings,
        NetSystems, NetVisibility, Owned, Owner, Owns, Pawn, PawnOf, Placed, Possessed, Predict, Predicted,
        PredictedSpawn, PredictedUpdate, Priority, Proposals, Refused, Replica, Replicate, Replicated, Replied,
        Requested, SendRate, Smooth, StatecastPlugin, Stepped, To, Triggered, Updated, has_player, has_server,
        is_new_step,
    };
}

/// What the derives expand to. It is not part of the API.
#[doc(hidden)]
pub mod __derive {
    pub use crate::convert::{Convert, Each, Leaf, Pairs, Same, zero};
    pub use crate::entities::Reference;
}
