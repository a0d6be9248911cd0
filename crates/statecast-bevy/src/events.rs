//! What observers are told of lives and connections. All come in the order in which they happened.

use bevy_ecs::prelude::*;
use statecast::{Departure, DisconnectReason, FieldId, RefusedRequest, RequestKind};

/// On a server: a player has joined.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Joined {
    /// Its entity, which has a [`Controller`](crate::Controller).
    #[event_target]
    pub controller: Entity,
    /// It has [taken over](statecast::SecondLogin::TakeOver) this controller, with its pawn and all that it owns.
    pub is_takeover: bool,
}

/// On a server: a player is gone. Its entities stay until the end of the tick.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Left {
    /// Its entity.
    #[event_target]
    pub controller: Entity,
    /// Why.
    pub reason: DisconnectReason,
}

/// This app's player was admitted, and may make calls. It comes again at each server that the player is sent on to.
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct Connected;

/// This app's player has lost its server for good, or could not join.
#[derive(Event, Clone, Debug)]
#[non_exhaustive]
pub struct Disconnected {
    /// Why.
    pub reason: DisconnectReason,
}

/// For a player: an entity has come into view, with all of its components and its parent, and is not
/// [`Loading`](crate::Loading).
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Activated {
    /// Which.
    pub entity: Entity,
}

/// For a player: an entity that was activated, or that the player made, is no longer replicated to it.
///
/// On a client it is despawned next, unless it was torn off or [`Placed`](crate::Placed). A host's is the server's, and
/// may be gone already.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Disappeared {
    /// Which.
    pub entity: Entity,
    /// Why.
    pub reason: Departure,
}

/// For a player: a component that is [reported](crate::NetApp::watch) has a new value.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Updated<T: Send + Sync + 'static> {
    /// Whose.
    pub entity: Entity,
    /// What was last reported. It is `None` when the entity or the component arrives.
    pub old: Option<T>,
    /// The value as the player has it, which is rounded.
    pub new: T,
}

/// For a player: a [`Trigger`](statecast::Trigger) field was fired.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Triggered {
    /// Whose.
    pub entity: Entity,
    /// Which, in the schema of [`NetClient`](crate::NetClient)'s world.
    pub field: FieldId,
    /// How often.
    pub times: u32,
}

/// For a player: the server accepted its request, and the result is here. Accepted changes raise none.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Accepted {
    /// What it was about.
    pub entity: Entity,
    /// What it asked for.
    pub kind: RequestKind,
}

/// For a player: a request was refused, and what it changed is back to the server's values.
#[derive(EntityEvent, Clone, Debug)]
#[non_exhaustive]
pub struct Refused {
    /// What it was about. After a refused spawn, that has [disappeared](Disappeared).
    pub entity: Entity,
    /// The request and the reason. Its `Display` explains it.
    pub request: RefusedRequest,
}

/// A [`ServerEvent`](statecast::ServerEvent) or a [`ClientEvent`](statecast::ClientEvent) that has no event or component
/// of its own here, such as `Applied`, `LevelChanged`, `Loaded`, `Moving` or `CallDropped`.
#[derive(Event, Clone, Debug)]
pub struct CoreEvent<E: Send + Sync + 'static>(pub E);

/// Runs an event's observers, and then the commands that they gave, so that the next event finds those done.
pub(crate) fn raise<'a, E: Event<Trigger<'a>: Default>>(world: &mut World, event: E) {
    world.trigger(event);
    world.flush();
}
