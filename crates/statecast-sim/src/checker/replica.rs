//! All that a game can read from a client at one moment, as plain values.

use std::collections::BTreeMap;

use statecast::{Client, ClientEvent, Departure, EntityId, Role, Tick, WorldEvent};

use super::state::State;

#[derive(Clone, Debug)]
pub(crate) struct Held {
    pub(crate) state: State,
    pub(crate) confirmed: Tick,
    pub(crate) owned: bool,
    /// Sorted.
    pub(crate) children: Vec<EntityId>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Replica {
    /// Those that are still the server's.
    pub(crate) entities: BTreeMap<EntityId, Held>,
    /// Those that the latest events tore off. After that they are the client's own business.
    pub(crate) torn: BTreeMap<EntityId, Held>,
    pub(crate) complete: Option<Tick>,
    pub(crate) controller: Option<EntityId>,
    pub(crate) pawn: Option<EntityId>,
}

impl Replica {
    pub(crate) fn read(client: &Client, events: &[ClientEvent]) -> Replica {
        let world = client.world();
        let is_servers = |entity: &EntityId| client.role(*entity) != Some(Role::Authority);
        let held = |entity: EntityId| {
            let mut children: Vec<EntityId> = world.children(entity).filter(is_servers).collect();
            children.sort_unstable();
            let (state, confirmed) = (State::read(world, entity), client.confirmed_tick(entity).unwrap_or_default());
            (entity, Held { state, confirmed, owned: client.owns(entity), children })
        };
        let torn = events.iter().filter_map(|event| match event {
            ClientEvent::World(WorldEvent::Disappeared { entity, reason: Departure::TornOff, .. }) => Some(*entity),
            _ => None,
        });
        Replica {
            entities: world.entities().filter(is_servers).map(held).collect(),
            torn: torn.filter(|entity| !is_servers(entity)).map(held).collect(),
            complete: client.complete_tick(),
            controller: client.controller(),
            pawn: client.pawn(),
        }
    }
}
