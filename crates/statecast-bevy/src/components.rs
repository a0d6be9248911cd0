//! The markers that a game puts on entities, and those that the plugin does.

use bevy_ecs::prelude::*;
use statecast::{ClientId, EntityId, Name};

/// Replicates an entity, with those of its components that are [registered](crate::NetApp::replicate).
///
/// On a client it asks the server to, which gets a [`Requested`](crate::Requested). Removing it is a despawn to
/// everyone else. The entities that a client is sent have it too.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Replicated;

/// Names an entity that both sides spawn with the level, so that the server's binds to a client's own.
///
/// A client despawns its own if the server's is gone. Where the server changes level, spawn them after each
/// `LevelChanged` and before `ready`.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[component(immutable)]
#[require(Replicated)]
pub struct Placed(pub Name);

/// On a client, draws an entity smoothly: its interpolated components hold what is to be shown on this frame.
///
/// Another's entity is shown a little in the past, between two of the server's ticks. A predicted one is shown between
/// its last two steps, with corrections faded out; [`PredictedUpdate`](crate::PredictedUpdate) still sees its true
/// values. Beside a server it does nothing.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Smooth;

/// Holds back an entity's [activation](crate::Activated), with its changes and calls, until it is removed.
///
/// Add it as the entity arrives: as a required component, or from an observer of `Add`.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct Loading;

/// On a server, accepts the changes that the entity's [`Authority`](crate::Authority) makes, with no
/// [`Requested`](crate::Requested).
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct AutoAccept;

/// An entity's name on every machine. The plugin adds it.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(immutable, clone_behavior = Ignore)]
pub struct NetId(pub(crate) EntityId);

impl NetId {
    /// The id, for the methods of [`NetServer`](crate::NetServer) and [`NetClient`](crate::NetClient).
    pub fn get(self) -> EntityId {
        self.0
    }
}

/// The entity is a copy of a remote server's. A host has none.
#[derive(Component, Clone, Copy, Debug)]
#[component(clone_behavior = Ignore)]
pub struct Replica;

/// On a server, the entity that stands for a connected player. Only that player sees it.
#[derive(Component, Clone, Debug, PartialEq, Eq)]
#[component(immutable, clone_behavior = Ignore)]
#[non_exhaustive]
pub struct Controller {
    /// Its id, for the methods of [`NetServer`](crate::NetServer).
    pub client: ClientId,
    /// Who it was admitted as.
    pub user: Option<Name>,
}

/// The controller of this app's own player.
#[derive(Component, Clone, Copy, Debug)]
#[component(clone_behavior = Ignore)]
pub struct LocalController;

/// This app's own player owns the entity.
#[derive(Component, Clone, Copy, Debug)]
#[component(clone_behavior = Ignore)]
pub struct Owned;

/// The pawn of this app's own player.
#[derive(Component, Clone, Copy, Debug)]
#[component(clone_behavior = Ignore)]
pub struct Possessed;

/// This app's own player has authority over the entity, so what it writes is sent.
#[derive(Component, Clone, Copy, Debug)]
#[component(clone_behavior = Ignore)]
pub struct HasAuthority;

/// What says how an entity stands to this app's own player.
pub(crate) type PlayerMarkers = (LocalController, Owned, Possessed, HasAuthority);
