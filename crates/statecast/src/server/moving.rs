//! The server's front for taking entities out of a running world, and putting them into one.

use std::collections::BTreeMap;

use super::Server;
use crate::base::{ClientId, EntityId, Error, ErrorKind, SlotSet};
use crate::snapshot::{Migration, Plan, Snapshot};
use crate::world::{Departure, Side};

/// Moving entities. `statecast-save` and `statecast-shard` do all of this for a game.
impl Server {
    /// Those of these that are here, and then their children and all that they own, however deep, each once.
    pub fn belongings(&self, entities: &[EntityId]) -> Vec<EntityId> {
        let (state, pages) = (&self.world.state, &self.world.state.store.pages);
        let slots = state.belongings(entities.iter().filter_map(|entity| pages.slot(*entity)));
        slots.into_iter().map(|slot| pages.id(slot)).collect()
    }

    /// A [`snapshot`](Self::snapshot) of those of these entities that are here. What is classified to the client that
    /// owns it will be for its owner; what is classified to any other, for nobody.
    pub fn export(&self, entities: &[EntityId]) -> Snapshot {
        let state = &self.world.state;
        let slots = entities.iter().filter_map(|entity| state.store.pages.slot(*entity));
        let mut snapshot = Snapshot::of_slots(&self.world, slots, |slot| self.exported_policy(slot));
        snapshot.level = self.replicator.level.name.clone().map(|name| (self.replicator.level.number, name));
        snapshot
    }

    /// Ends these entities as [`Moved`](Departure::Moved), so that they may be [imported](Self::import) again. Children
    /// that are not listed are despawned. A controller's client must have left or been [sent away](Self::send_away).
    pub fn withdraw(&mut self, entities: &[EntityId]) -> Result<(), Error> {
        let (state, mut listed) = (&mut self.world.state, SlotSet::default());
        for entity in entities {
            let slot = state.slot(*entity)?;
            if !self.vacancies.leavers.contains(&slot) {
                state.check_has_no_client(slot, "withdrawn; send the client away first")?;
            }
            listed.add(slot.run());
        }
        let slots: Vec<_> = listed.runs().flat_map(|run| run.slots()).collect();
        let below = slots.iter().flat_map(|slot| state.living_tree(*slot)).filter(|slot| !listed.contains(*slot));
        let mut others: Vec<_> = below.collect();
        others.sort_unstable();
        others.dedup();
        state.end_all(&others, Departure::Despawned);
        state.end_all(&slots, Departure::Moved);
        for slot in slots {
            let entity = state.store.pages.id(slot);
            self.replicator.returns.expect(entity, slot);
            self.requests.retire(state, slot);
            self.vacancies.held.remove(&entity);
        }
        Ok(())
    }

    /// The entities that were withdrawn, or have ended and are back, whose end a client has yet to acknowledge; and how
    /// each ended. Until it has, it does not [see](Self::sees) their next life.
    ///
    /// It is for `statecast-sim`'s checker, and not part of the API.
    #[doc(hidden)]
    pub fn earlier_lives(&self, client: ClientId) -> BTreeMap<EntityId, Departure> {
        let (state, replicator) = (&self.world.state, &self.replicator);
        let held =
            self.peers.session(client).into_iter().flat_map(|session| replicator.returns.held(state, &session.view));
        held.map(|(entity, grave)| (entity, replicator.graves.cause(state, grave))).collect()
    }

    /// Adds a snapshot's entities to this world, under their own ids. If it fails, nothing has changed.
    ///
    /// `migrate`, if given, can alter each entity first. Components, fields and prefabs are then matched by name:
    ///
    /// - A value is converted to its field's type, and it is an error if it does not fit.
    /// - A field that the snapshot lacks takes the prefab's value or the default.
    /// - A component or prefab that this schema lacks is added to it, so register the game's own first.
    /// - A field, or a member of a struct, that this schema lacks is kept in the server-only component
    ///   `statecast.Kept`, and comes back when the entity is next imported by a program that has it.
    ///
    /// A link to a parent or an owner that is neither in the snapshot nor here is left out, and so is a parent that is
    /// a mirror. An entity that loses its parent so is [`Hidden`](crate::Visibility::Hidden), or if it is a pawn
    /// `OwnerOnly`, unless its ancestors were visible always, by distance or by its own rule. Controllers are vacant.
    pub fn import(&mut self, snapshot: &Snapshot, migrate: Option<Migrate>) -> Result<(), Error> {
        self.check_absent(snapshot)?;
        self.carry_out(snapshot.plan(&self.world, migrate)?)
    }

    /// The error that [`import`](Self::import) would give.
    #[doc(hidden)]
    pub fn check_import(&self, snapshot: &Snapshot, migrate: Option<Migrate>) -> Result<(), Error> {
        self.check_absent(snapshot)?;
        snapshot.plan(&self.world, migrate).map(drop)
    }

    /// Imports another server's entities as mirrors, or brings those that are here up to date. Clients are sent them as
    /// usual, but nothing here can write to them, set their visibility or audiences, or be their parent or child.
    /// [`withdraw`](Self::withdraw) ends one.
    pub fn mirror(&mut self, snapshot: &Snapshot, migrate: Option<Migrate>) -> Result<(), Error> {
        if let Some(own) = snapshot.entities().find(|id| self.world.contains(*id) && !self.is_mirror(*id)) {
            return Err(Error::new(ErrorKind::NotAllowed, format_args!("entity {own} is this server's own")));
        }
        if let Some(controller) = snapshot.entities().find(|entity| snapshot.is_controller(*entity)) {
            return Err(Error::new(ErrorKind::NotAllowed, format_args!("entity {controller} is a controller")));
        }
        let plan = snapshot.plan(&self.world, migrate)?;
        let plan = plan.for_mirrors(|entity| self.world.contains(entity) && !self.is_mirror(entity));
        // Only this may write to them.
        let mirrors = std::mem::take(&mut self.world.state.mirrors);
        let outcome = self.carry_out(plan);
        let state = &mut self.world.state;
        state.mirrors = mirrors;
        outcome?;
        snapshot.entities().filter_map(|id| state.store.pages.slot(id)).for_each(|slot| state.mirrors.add(slot.run()));
        Ok(())
    }

    /// Whether an entity is a [mirror](Self::mirror).
    pub fn is_mirror(&self, entity: EntityId) -> bool {
        self.world.state.store.pages.slot(entity).is_some_and(|slot| self.world.state.mirrors.contains(slot))
    }

    fn check_absent(&self, snapshot: &Snapshot) -> Result<(), Error> {
        let Some(entity) = snapshot.entities().find(|entity| self.world.contains(*entity)) else { return Ok(()) };
        Err(Error::new(ErrorKind::NotAllowed, format_args!("entity {entity} is here already")))
    }

    pub(super) fn carry_out(&mut self, plan: Plan) -> Result<(), Error> {
        self.replicator.returns.search(&self.world.state, plan.entities());
        for (entity, policy) in plan.carry_out(&mut self.world)? {
            self.adopt_policy(entity, &policy);
            // Without a save, a server that has started again may be handed an entity that it made before.
            if let Side::Server { next, lent, .. } = &mut self.world.state.side
                && entity.origin() == next.origin()
            {
                match entity.counter() {
                    counter if counter > EntityId::MAX_COUNTER / 2 => *lent = counter.min(*lent),
                    counter => *next = EntityId::new(next.origin(), next.counter().max(counter + 1)),
                }
            }
        }
        Ok(())
    }
}

/// A hook that alters each entity as it is [imported](Server::import). Its error stops the import.
pub type Migrate<'a> = &'a dyn Fn(&mut Migration) -> Result<(), Error>;
