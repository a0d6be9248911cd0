//! All that a game can read from a client at one moment, as plain values.

use std::collections::{BTreeMap, BTreeSet};

use statecast::{Client, ClientEvent, Departure, EntityId, Role, Tick, WorldEvent};

use super::state::State;

#[derive(Clone, Debug)]
pub(crate) struct Held {
    /// The server's values.
    pub(crate) state: State,
    /// What the game reads in their place, while it has authority over the entity or predicts it.
    pub(crate) draft: Option<State>,
    pub(crate) confirmed: Tick,
    pub(crate) owned: bool,
    pub(crate) has_authority: bool,
    /// Sorted.
    pub(crate) children: Vec<EntityId>,
}

impl Held {
    /// What its events tell of.
    pub(crate) fn face(&self) -> &State {
        self.draft.as_ref().unwrap_or(&self.state)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Replica {
    /// Those that are the server's.
    pub(crate) entities: BTreeMap<EntityId, Held>,
    /// The rest, which are the client's own business: it made them, or was left with them.
    pub(crate) own: BTreeSet<EntityId>,
    /// Those of the rest that the latest events tore off.
    pub(crate) torn: BTreeMap<EntityId, Held>,
    pub(crate) complete: Option<Tick>,
    pub(crate) controller: Option<EntityId>,
    pub(crate) pawn: Option<EntityId>,
}

impl Replica {
    pub(crate) fn read(client: &Client, events: &[ClientEvent]) -> Replica {
        let (world, controller) = (client.world(), client.controller());
        let is_servers =
            |entity: &EntityId| client.role(*entity) != Some(Role::Authority) || client.has_authority(*entity);
        let held = |entity: EntityId| {
            let mut children: Vec<EntityId> = world.children(entity).filter(is_servers).collect();
            children.sort_unstable();
            let has_authority = client.has_authority(entity);
            // A draft outlasts `release_authority` until the server has heard.
            let is_holder = controller.is_some() && world.authority(entity) == controller;
            let draft =
                (has_authority || is_holder || client.is_predicted(entity)).then(|| State::read_draft(world, entity));
            let state = if draft.is_some() { State::read_home(world, entity) } else { State::read(world, entity) };
            let confirmed = client.confirmed_tick(entity).unwrap_or_default();
            (entity, Held { state, draft, confirmed, owned: client.owns(entity), has_authority, children })
        };
        let torn = events.iter().filter_map(|event| match event {
            ClientEvent::World(WorldEvent::Disappeared { entity, reason: Departure::TornOff, .. }) => Some(*entity),
            _ => None,
        });
        Replica {
            entities: world.entities().filter(is_servers).map(held).collect(),
            own: world.entities().filter(|entity| !is_servers(entity)).collect(),
            torn: torn.filter(|entity| !is_servers(entity)).map(held).collect(),
            complete: client.complete_tick(),
            controller,
            pawn: client.pawn(),
        }
    }

    pub(crate) fn has_draft(&self, entity: EntityId) -> bool {
        self.entities.get(&entity).is_some_and(|held| held.draft.is_some())
    }
}
