//! Parents, owners and ties.

use std::collections::BTreeSet;

use super::{State, World};
use crate::base::limits::MAX_ANCESTORS;
use crate::base::{ClientId, EntityId, Error, ErrorKind, FIRST_LOCAL_PAGE, Slot};
use crate::graph::TieId;
use crate::schema::{HOLDER, OWNER, PARENT, PAWN, Stored};

impl World {
    /// Makes an entity a child of another, or of none.
    ///
    /// A child is visible only with its parent, appears after it, disappears before it, and is despawned with it.
    pub fn set_parent(&mut self, child: EntityId, parent: Option<EntityId>) -> Result<(), Error> {
        let state = &mut self.state;
        let slot = state.disposable(child, "send it a call")?;
        state.check_not_controller(slot, "given a parent")?;
        let above = parent
            .map(|parent| state.disposable(parent, "send it a call").map_err(|error| error.about("parent")))
            .transpose()?;
        if let Some((above, parent)) = above.zip(parent) {
            let links = &state.graph.parents;
            if links.tree(slot).iter().any(|below| below.0 == above) {
                let text = format_args!("entity {child} cannot be a child of {parent}: it would be its own ancestor");
                return Err(Error::new(ErrorKind::Cycle, text));
            }
            let living = links.tree(slot).into_iter().filter(|below| state.store.pages.alive.contains(below.0));
            let height = living.map(|below| below.1).max().unwrap_or(0);
            if links.chain(above).take(MAX_ANCESTORS).count() + 1 + height > MAX_ANCESTORS {
                let text = format_args!("under {parent}, an entity would have more than {MAX_ANCESTORS} ancestors");
                return Err(Error::new(ErrorKind::TooLarge, text));
            }
        }
        state.link_parent(slot, above);
        Ok(())
    }

    /// An entity's parent.
    pub fn parent(&self, entity: EntityId) -> Option<EntityId> {
        self.state.link(self.state.store.pages.slot(entity)?, PARENT)
    }

    /// Those of an entity's children that are here.
    pub fn children(&self, entity: EntityId) -> impl Iterator<Item = EntityId> {
        let pages = &self.state.store.pages;
        let below = pages.slot(entity).into_iter().flat_map(|slot| self.state.graph.parents.below(slot));
        below.filter(|slot| pages.alive.contains(*slot)).map(|slot| pages.id(slot))
    }

    /// Links an entity to an owner, or to none. The client whose controller tops the chain owns all below it.
    ///
    /// Taking a pawn from its controller unpossesses it.
    pub fn set_owner(&mut self, entity: EntityId, owner: Option<EntityId>) -> Result<(), Error> {
        let state = &mut self.state;
        state.check_is_server("set an owner")?;
        let slot = state.writable(entity)?;
        state.check_not_controller(slot, "given an owner")?;
        let above = owner.map(|owner| state.slot(owner).map_err(|error| error.about("owner"))).transpose()?;
        if let Some((_, owner)) = above.zip(owner).filter(|(above, _)| state.graph.owners.would_cycle(slot, *above)) {
            let text = format_args!("entity {entity} cannot be owned by {owner}: it would own itself");
            return Err(Error::new(ErrorKind::Cycle, text));
        }
        state.link_owner(slot, above);
        Ok(())
    }

    /// The next link in an entity's chain of owners. A client may not have that entity.
    pub fn owner(&self, entity: EntityId) -> Option<EntityId> {
        self.state.link(self.state.store.pages.slot(entity)?, OWNER)
    }

    /// Whether an entity is a controller, with or without a client.
    pub fn is_controller(&self, entity: EntityId) -> bool {
        self.state.store.pages.slot(entity).is_some_and(|slot| self.state.is_controller(slot))
    }

    /// The controller whose pawn an entity is, if that is here.
    pub fn possessor(&self, entity: EntityId) -> Option<EntityId> {
        let pawn = |owner: &EntityId| self.state.link(self.state.store.pages.slot(*owner)?, PAWN);
        self.owner(entity).filter(|owner| pawn(owner) == Some(entity))
    }

    /// On a server, the client that owns an entity. A client asks [`Client::owns`](crate::Client::owns).
    pub fn owning_client(&self, entity: EntityId) -> Option<ClientId> {
        self.state.graph.owning(self.state.store.pages.slot(entity)?)
    }

    /// The controller of the client that has authority over an entity, or `None` if no client has. It names that client
    /// on every machine, though others may not have the controller itself.
    pub fn authority(&self, entity: EntityId) -> Option<EntityId> {
        let slot = self.state.store.pages.slot(entity)?;
        self.state.link(slot, HOLDER).filter(|_| slot.page() < FIRST_LOCAL_PAGE && !self.state.is_kept)
    }

    /// Makes each client see the changes to these entities in the same step, from this tick until they are untied.
    ///
    /// An entity may be in several ties. A tie ends by itself when its last member is despawned.
    pub fn tie(&mut self, entities: &[EntityId]) -> Result<TieId, Error> {
        self.state.check_is_server("tie entities")?;
        let members = entities.iter().map(|entity| self.state.slot(*entity)).collect::<Result<_, _>>()?;
        Ok(self.state.graph.ties.tie(members))
    }

    /// Ends a tie after this tick. So tie, write and untie at once to make one change atomic.
    pub fn untie(&mut self, tie: TieId) {
        self.state.graph.ties.untie(tie, self.state.store.now);
    }
}

impl State {
    /// On a server, these and all that hangs from them by parents and owners, each once.
    pub(crate) fn belongings(&self, tops: impl IntoIterator<Item = Slot>) -> Vec<Slot> {
        let (mut seen, mut next) = (BTreeSet::new(), 0);
        let mut all: Vec<Slot> = tops.into_iter().filter(|slot| seen.insert(*slot)).collect();
        while let Some(&slot) = all.get(next) {
            let below = self.graph.parents.below(slot).chain(self.graph.owners.below(slot));
            all.extend(below.filter(|slot| self.store.pages.alive.contains(*slot) && seen.insert(*slot)));
            next += 1;
        }
        all
    }

    /// Whether any client has ever had authority here.
    pub(crate) fn has_authorities(&self) -> bool {
        !self.store.holders(self.schema.info(HOLDER).component).is_empty()
    }

    pub(crate) fn is_controller(&self, slot: Slot) -> bool {
        self.store.cell(slot, PAWN).is_some()
    }

    /// Gives an entity the built-in component by which any copy of the world knows it for a controller.
    pub(crate) fn mark_controller(&mut self, slot: Slot) {
        let presence = self.schema.component_info(self.schema.info(PAWN).component).presence();
        self.write(slot, presence, &Stored::present());
    }

    fn check_is_server(&self, action: &str) -> Result<(), Error> {
        if self.is_server() {
            return Ok(());
        }
        Err(Error::new(ErrorKind::NotAllowed, format_args!("only the server can {action}")))
    }

    pub(crate) fn link_parent(&mut self, slot: Slot, parent: Option<Slot>) {
        if self.graph.parents.above(slot) == parent {
            return;
        }
        self.graph.set_parent(slot, parent);
        self.set_link(slot, PARENT, parent.map(|parent| self.store.pages.id(parent)));
        if self.is_server() {
            self.graph.relinked.push(slot);
            if !self.store.pages.unborn.contains(slot) {
                self.graph.ties.reparented.insert(slot, self.store.now);
            }
        }
    }

    pub(crate) fn link_owner(&mut self, slot: Slot, owner: Option<Slot>) {
        if self.graph.owners.above(slot) != owner {
            self.leave_pawn(slot);
            self.graph.set_owner(slot, owner);
            self.set_link(slot, OWNER, owner.map(|owner| self.store.pages.id(owner)));
        }
    }
}
