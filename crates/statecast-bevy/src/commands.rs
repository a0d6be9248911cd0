//! What a game does through `Commands`. One that fails raises a [`NetError`](crate::NetError).

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use bevy_ecs::prelude::*;
use bevy_platform::cell::SyncCell;
use statecast::{Call, Client, EntityId, Error, Replicate, RequestKind};
use statecast_net::{ClientNet, ServerNet};

use crate::calls::{self, Target};
use crate::error::{attempt, not_allowed};
use crate::modes::{NextMode, Wish};
use crate::sealed::Sealed;
use crate::{Called, HasAuthority, NetClient, NetEntities, NetServer, Requested, To, entities, home, server};

/// statecast's part of `Commands`. A change of [`Mode`](crate::Mode) happens at the start of the next frame.
pub trait NetCommands: Sealed {
    /// Runs the game for this app's own player alone. A game that is running goes on, without its other players, and a
    /// client goes on with what it has of its server's world.
    fn play_offline(&mut self);

    /// Like [`play_offline`](Self::play_offline), and others can join through `net`.
    fn host(&mut self, net: ServerNet);

    /// Like [`host`](Self::host), with no player of its own.
    fn serve(&mut self, net: ServerNet);

    /// Joins a server. Any game that is running is [left](Self::leave) first.
    fn join(&mut self, net: ClientNet);

    /// Ends the game, and despawns its replicated entities. The other side is told `why`.
    fn leave(&mut self, why: impl Into<String>);

    /// Makes a call as this app's own player, on its controller.
    fn call(&mut self, call: impl Call + Send + Sync + 'static);

    /// On a server, sends a call to players.
    fn call_to(&mut self, to: To, call: impl Call + Send + Sync + 'static);

    /// Answers a call that expects a reply.
    fn reply<C: Send + Sync>(&mut self, called: &Called<C>, value: impl Replicate + Send + 'static);

    /// Does what a player asks. To amend it, insert into what this returns.
    ///
    /// If the request no longer holds, as when its sender has lost the authority, the player is told that instead.
    fn accept(&mut self, requested: &Requested) -> Amendment<'_>;

    /// Refuses a request. Its player is told `why`, and returns to the server's values.
    fn refuse(&mut self, requested: &Requested, why: impl Into<String>);
}

/// Changes the entity of a request that was [accepted](NetCommands::accept). If the request no longer held, or the
/// entity is gone, nothing happens.
pub struct Amendment<'a> {
    entity: EntityCommands<'a>,
    is_accepted: Arc<AtomicBool>,
}

impl Amendment<'_> {
    /// The entity, which for a spawn is new.
    pub fn id(&self) -> Entity {
        self.entity.id()
    }

    /// Adds or replaces components.
    pub fn insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.edit(|entity| _ = entity.insert(bundle))
    }

    /// Removes components.
    pub fn remove<B: Bundle>(&mut self) -> &mut Self {
        self.edit(|entity| _ = entity.remove::<B>())
    }

    fn edit(&mut self, change: impl FnOnce(&mut EntityWorldMut) + Send + 'static) -> &mut Self {
        let (entity, is_accepted) = (self.id(), self.is_accepted.clone());
        self.entity.commands().queue(move |world: &mut World| {
            if is_accepted.load(Relaxed) {
                entities::edit(world, entity, change);
            }
        });
        self
    }
}

impl std::fmt::Debug for Amendment<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Amendment").field(&self.id()).finish()
    }
}

fn wish(commands: &mut Commands, wish: Wish) {
    commands.queue(|world: &mut World| world.resource_mut::<NextMode>().0 = Some(SyncCell::new(wish)));
}

fn try_to(
    commands: &mut Commands,
    entity: Option<Entity>,
    act: impl FnOnce(&mut World) -> Result<(), Error> + Send + 'static,
) {
    commands.queue(move |world: &mut World| _ = attempt(world, entity, act));
}

impl NetCommands for Commands<'_, '_> {
    fn play_offline(&mut self) {
        wish(self, Wish::Offline);
    }

    fn host(&mut self, net: ServerNet) {
        wish(self, Wish::Host(net));
    }

    fn serve(&mut self, net: ServerNet) {
        wish(self, Wish::Server(net));
    }

    fn join(&mut self, net: ClientNet) {
        wish(self, Wish::Client(net));
    }

    fn leave(&mut self, why: impl Into<String>) {
        wish(self, Wish::Idle(why.into()));
    }

    fn call(&mut self, call: impl Call + Send + Sync + 'static) {
        try_to(self, None, |world| calls::make(world, Target::Controller, call));
    }

    fn call_to(&mut self, to: To, call: impl Call + Send + Sync + 'static) {
        try_to(self, None, |world| calls::make(world, Target::Players(to), call));
    }

    fn reply<C: Send + Sync>(&mut self, called: &Called<C>, value: impl Replicate + Send + 'static) {
        let origin = called.origin.clone();
        try_to(self, None, move |world| calls::reply(world, origin, &value));
    }

    fn accept(&mut self, requested: &Requested) -> Amendment<'_> {
        let promised = (requested.kind == RequestKind::Spawn).then(|| self.spawn_empty().id());
        let request = requested.request.clone();
        let is_accepted = Arc::new(AtomicBool::new(false));
        let verdict = is_accepted.clone();
        self.queue(move |world: &mut World| verdict.store(server::accept(world, &request, promised), Relaxed));
        Amendment { entity: self.entity(promised.unwrap_or(requested.entity)), is_accepted }
    }

    fn refuse(&mut self, requested: &Requested, why: impl Into<String>) {
        let (id, why) = (requested.request.id, why.into());
        // It fails only if the request has been answered or its player has left, and then there is nothing to refuse.
        self.queue(move |world: &mut World| {
            _ = world.get_resource_mut::<NetServer>().map(|mut it| it.refuse(id, &why))
        });
    }
}

/// statecast's part of `EntityCommands`.
pub trait NetEntityCommands: Sealed {
    /// Makes a call on the entity, which goes where its `to` says. A player needs to own the entity, unless the call is
    /// `open`.
    fn call(&mut self, call: impl Call + Send + Sync + 'static) -> &mut Self;

    /// Asks for authority over the entity, as this app's own player.
    fn request_authority(&mut self) -> &mut Self;

    /// Gives that authority back, after the writes made so far.
    fn release_authority(&mut self) -> &mut Self;
}

fn as_player(commands: &mut EntityCommands, act: fn(&mut Client, EntityId) -> Result<(), Error>) {
    let entity = commands.id();
    try_to(&mut commands.commands(), Some(entity), move |world| {
        if home::remote(world).is_some() {
            entities::flush(world);
        }
        let id = world.resource::<NetEntities>().require(entity)?;
        let text = "only a player can ask for authority or give it back; a server sets `Authority`";
        act(world.get_resource_mut::<NetClient>().ok_or_else(|| not_allowed(text))?.into_inner(), id)
    });
}

impl NetEntityCommands for EntityCommands<'_> {
    fn call(&mut self, call: impl Call + Send + Sync + 'static) -> &mut Self {
        let entity = self.id();
        try_to(&mut self.commands(), Some(entity), move |world| calls::make(world, Target::Entity(entity), call));
        self
    }

    fn request_authority(&mut self) -> &mut Self {
        as_player(self, |client, id| client.request_authority(id).map(drop));
        self
    }

    fn release_authority(&mut self) -> &mut Self {
        as_player(self, Client::release_authority);
        self.try_remove::<HasAuthority>()
    }
}
