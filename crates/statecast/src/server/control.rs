//! The server's front for who owns what, who sees what, and what goes first. All of it takes effect at the next tick.

use super::interest::Grid;
use super::{Forced, Server, Spectate, Viewpoint, Visibility};
use crate::base::{ClientId, EntityId, Error, ErrorKind, Slot};
use crate::schema::{Audience, ComponentId, PAWN, check_name};
use crate::world::{FieldKey, World};

fn require(holds: bool, text: &str) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::new(ErrorKind::Invalid, text)) }
}

/// Ownership. Links between entities are the world's: see [`World::set_owner`].
impl Server {
    /// The entity that was made for a client. The client owns all that hangs from it.
    pub fn controller(&self, client: ClientId) -> Option<EntityId> {
        self.peers.session(client).ok().map(|session| session.controller)
    }

    /// The entity that a client possesses.
    pub fn pawn(&self, client: ClientId) -> Option<EntityId> {
        self.world.state.link(self.world.state.store.pages.slot(self.controller(client)?)?, PAWN)
    }

    /// Makes an entity a client's pawn, owned by its controller. Its last pawn, and the entity's last client, are
    /// unpossessed.
    pub fn possess(&mut self, client: ClientId, pawn: EntityId) -> Result<(), Error> {
        let (controller, last) = (self.peers.session(client)?.controller, self.pawn(client));
        self.world.set_owner(pawn, Some(controller))?;
        last.filter(|last| *last != pawn).map_or(Ok(()), |last| self.world.set_owner(last, None))?;
        let state = &mut self.world.state;
        state.set_link(state.slot(controller)?, PAWN, Some(pawn));
        Ok(())
    }

    /// Takes a client's pawn from it, and leaves that entity with no owner.
    pub fn unpossess(&mut self, client: ClientId) -> Result<(), Error> {
        self.peers.session(client)?;
        self.pawn(client).map_or(Ok(()), |pawn| self.world.set_owner(pawn, None))
    }
}

/// Who sees what.
impl Server {
    /// The slot of an entity whose sending is for this server to decide. A mirror's is its original's.
    fn governed(&self, entity: EntityId) -> Result<Slot, Error> {
        self.check_replicated(entity).and_then(|()| self.world.state.writable(entity))
    }

    fn check_replicated(&self, entity: EntityId) -> Result<(), Error> {
        if self.is_torn_off(entity) {
            let text = format_args!("entity {entity} was torn off; say who is sent it before `tear_off`");
            return Err(Error::new(ErrorKind::NotAllowed, text));
        }
        Ok(())
    }

    /// Sets which clients see an entity. It is [`Always`](Visibility::Always) at first, but an entity is sent to nobody
    /// before the tick, so it is safe to spawn it and then call this.
    pub fn set_visibility(&mut self, entity: EntityId, visibility: Visibility) -> Result<(), Error> {
        let slot = self.governed(entity)?;
        self.replicator.interest.set_visibility(slot, visibility);
        self.record_policy(slot);
        Ok(())
    }

    /// Makes an exception to an entity's visibility for one client, or with `None` ends it.
    pub fn force_visibility(
        &mut self,
        entity: EntityId,
        client: ClientId,
        forced: Option<Forced>,
    ) -> Result<(), Error> {
        let slot = self.world.state.slot(entity)?;
        self.check_replicated(entity)?;
        let viewer = self.replicator.interest.viewers.get(client)?;
        viewer.forced_on.set(slot, forced == Some(Forced::On));
        viewer.forced_off.set(slot, forced == Some(Forced::Off));
        viewer.dirty.push(slot.run());
        Ok(())
    }

    /// Asks `rule` about every client and every entity whose visibility is [`Rule`](Visibility::Rule). The answers hold
    /// until the next time, and a new entity or client starts with "no". Call it before each tick, or when it matters.
    pub fn apply_rule(&mut self, mut rule: impl FnMut(&World, ClientId, EntityId) -> bool) {
        let pages = &self.world.state.store.pages;
        self.replicator.interest.judge(&pages.alive, |client, slot| rule(&self.world, client, pages.id(slot)));
    }

    /// Puts a client in a group, such as a team or a room. Groups decide visibility, audiences and calls.
    pub fn join_group(&mut self, client: ClientId, group: &str) -> Result<(), Error> {
        check_name(group).map_err(|error| error.about("group"))?;
        self.replicator.interest.set_member(&self.world.state, client, group, true)
    }

    /// Takes a client out of a group.
    pub fn leave_group(&mut self, client: ClientId, group: &str) -> Result<(), Error> {
        self.replicator.interest.set_member(&self.world.state, client, group, false)
    }

    /// Sets who is sent one field of one entity, in place of what the schema says. A client that loses the field reads
    /// its default, and one that gains it gets the current value.
    pub fn set_audience(&mut self, entity: EntityId, field: impl FieldKey, audience: Audience) -> Result<(), Error> {
        self.governed(entity)?;
        let (cell, state) = (self.world.readable_cell(entity, field)?, &self.world.state);
        if state.schema.info(cell.field).def.audience == Audience::Server {
            let error =
                Error::new(ErrorKind::NotAllowed, "it is for the server only; declare it `to = chosen` instead");
            return Err(error.about(state.schema.title(cell.field)));
        }
        self.replicator.interest.set_audience(state, (cell.slot, cell.field), audience);
        self.record_policy(cell.slot);
        Ok(())
    }

    /// Switches the sending of one component's changes off or on for one entity, so that each side's own physics or
    /// animation can drive it. While it is off, clients keep what they have, and new ones get its values once.
    pub fn set_sync(&mut self, entity: EntityId, component: ComponentId, sync: bool) -> Result<(), Error> {
        let (state, slot) = (&self.world.state, self.world.state.slot(entity)?);
        state.presence(component)?;
        self.replicator.interest.set_sync(state, slot, component, sync);
        Ok(())
    }

    /// Sets the places from which a client sees by distance. It sees what is in range of any.
    pub fn set_viewpoints(&mut self, client: ClientId, viewpoints: &[Viewpoint]) -> Result<(), Error> {
        require(
            viewpoints.iter().all(Viewpoint::is_valid),
            "a viewpoint needs a finite place and a radius above zero",
        )?;
        self.replicator.interest.viewers.get(client)?.set_viewpoints(viewpoints);
        Ok(())
    }

    /// Sets how far away an entity is seen from, in place of each viewpoint's radius.
    pub fn set_radius(&mut self, entity: EntityId, radius: Option<f64>) -> Result<(), Error> {
        require(radius.is_none_or(Grid::is_radius), "a radius must be a number above zero")?;
        let slot = self.governed(entity)?;
        self.replicator.interest.grid.set_radius(slot, radius);
        self.record_policy(slot);
        Ok(())
    }

    /// Lets a client see as another does, until that one leaves or this is called with `None`. It still sees what it
    /// owns, and may make calls only on that. If the other is spectating too, that is not passed on.
    pub fn spectate(&mut self, client: ClientId, spectate: Option<Spectate>) -> Result<(), Error> {
        require(spectate.is_none_or(|spectate| spectate.target() != client), "a client cannot spectate itself")?;
        spectate.map(|spectate| self.peers.session(spectate.target())).transpose()?;
        self.replicator.interest.spectate(client, spectate)
    }

    /// Stops replicating an entity and its children for good. Clients that have them get their state as it is now and
    /// then keep them as their own; later ones never see them. They stay on the server, under its authority, and the
    /// entity loses its parent.
    pub fn tear_off(&mut self, entity: EntityId) -> Result<(), Error> {
        let state = &mut self.world.state;
        let slot = state.writable(entity)?;
        state.check_not_controller(slot, "torn off")?;
        for slot in state.living_tree(slot) {
            self.requests.set_authority(state, &mut self.replicator.pacing, slot, None);
        }
        let earlier = state.lives.moved.len();
        state.tear_off(slot)?;
        for &(old, new) in &state.lives.moved[earlier..] {
            self.replicator.interest.rules.torn.add(new.run());
            // A save has the server's copy, and the game may show that again.
            self.replicator.interest.copy_audiences(state, old, new);
        }
        Ok(())
    }
}

/// What goes first.
impl Server {
    /// Sets one client's bytes a second, in place of the settings' `budget`.
    pub fn set_budget(&mut self, client: ClientId, budget: Option<u64>) -> Result<(), Error> {
        require(budget != Some(0), "a budget must be above zero, or `None`")?;
        self.peers.session_mut(client)?.flow.budget.set(budget);
        Ok(())
    }

    /// Sets an entity's share of a budget that is too small. It is 1 at first, and 2 is sent twice as often.
    pub fn set_priority(&mut self, entity: EntityId, priority: f32) -> Result<(), Error> {
        require((0.001..=1000.0).contains(&priority), "a priority must be from 0.001 to 1,000")?;
        let slot = self.governed(entity)?;
        self.replicator.pacing.set_priority(slot, priority);
        self.record_policy(slot);
        Ok(())
    }

    /// Sets how many times a second, at most, an entity's changes are sent, in place of its components' rates.
    pub fn set_send_rate(&mut self, entity: EntityId, per_second: Option<f64>) -> Result<(), Error> {
        require(per_second.is_none_or(|rate| rate > 0.0), "a send rate must be a number above zero")?;
        let slot = self.governed(entity)?;
        self.replicator.pacing.set_rate(slot, per_second);
        self.record_policy(slot);
        Ok(())
    }

    /// Sends an entity's changes with the next packets, whatever its send rate.
    pub fn force_update(&mut self, entity: EntityId) -> Result<(), Error> {
        self.replicator.pacing.hurry(self.world.state.slot(entity)?);
        Ok(())
    }
}
