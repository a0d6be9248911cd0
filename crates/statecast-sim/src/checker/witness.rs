//! Makes the record for any game, by reading all of its server's world after each tick.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use statecast::{Access, ClientId, Departure, EntityId, Server, Tick};

use super::state::State;
use super::{Checker, Knowledge, Sight, Standing, View};

#[derive(Clone, Debug)]
pub(crate) struct Witness {
    pub(crate) checker: Checker,
    /// The entities that were replicated at the last tick.
    states: BTreeMap<EntityId, Arc<State>>,
    clients: BTreeSet<ClientId>,
}

impl Witness {
    pub(crate) fn new(server: &Server) -> Witness {
        let checker = Checker::new(Knowledge::Ticks, server.world().schema());
        Witness { checker, states: BTreeMap::new(), clients: BTreeSet::new() }
    }

    /// Records the tick that the server has just ended, for those of its clients that pass `is_simulated`.
    pub(crate) fn record(&mut self, server: &Server, is_simulated: impl Fn(ClientId) -> bool) {
        let world = server.world();
        self.checker.begin(Tick::new(server.current_tick().get() - 1), world.schema());
        let pawns: BTreeMap<_, _> = server.clients().map(|id| (server.controller(id), server.pawn(id))).collect();
        let is_under_way = !self.clients.is_empty();
        let mut ended = std::mem::take(&mut self.states);
        for entity in world.entities().filter(|entity| !server.is_torn_off(*entity)) {
            let state = State { pawn: pawns.get(&Some(entity)).copied().flatten(), ..State::read(world, entity) };
            let same = ended.remove(&entity).filter(|old| **old == state);
            self.states.insert(entity, same.unwrap_or_else(|| Arc::new(state)));
        }
        for client in server.clients().filter(|client| is_simulated(*client)) {
            if self.clients.insert(client) && is_under_way {
                self.checker.came_late(client);
            }
            // These may have ended and come back since the last tick, or have begun since too.
            let earlier = server.earlier_lives(client);
            for (&entity, &why) in &earlier {
                self.checker.record(client, entity, Standing::Lingering(why, None));
            }
            for (&entity, state) in self.states.iter().filter(|known| !earlier.contains_key(known.0)) {
                self.checker.record(client, entity, standing(server, client, entity, state));
            }
            for &entity in ended.keys().filter(|entity| !earlier.contains_key(entity)) {
                let why = if world.contains(entity) { Departure::TornOff } else { Departure::Despawned };
                self.checker.record(client, entity, Standing::Lingering(why, None));
            }
        }
    }
}

fn standing(server: &Server, client: ClientId, entity: EntityId, state: &Arc<State>) -> Standing {
    if !server.sees(client, entity) {
        return Standing::Unseen;
    }
    let sights = state.cells().map(|cell| match server.access(client, entity, cell.field) {
        Ok(Access::Full) => Sight::Full,
        Ok(Access::First) => Sight::First,
        _ => Sight::Hidden,
    });
    let owned = Some(server.world().owning_client(entity) == Some(client));
    let is_whole = server.successor() == Some(client);
    Standing::Seen(View { state: state.clone(), sights: sights.collect(), owned, is_whole })
}
