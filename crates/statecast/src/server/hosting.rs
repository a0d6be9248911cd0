//! The server's front for taking over a world, and for giving its players back what they had.

use super::{Server, Visibility};
use crate::base::{ClientId, EntityId, Error, ErrorKind, Slot};
use crate::schema::{PAWN, Schema, Type};
use crate::snapshot::Snapshot;
use crate::world::Side;

/// Hosting a world that another server ran.
impl Server {
    /// A copy of the world, with each entity's visibility and audiences, as [`export`](Self::export) gives them.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = Snapshot::of(&self.world, |slot| self.exported_policy(slot));
        snapshot.level = self.replicator.level.name.clone().map(|name| (self.replicator.level.number, name));
        snapshot
    }

    /// Fills a new server with a snapshot's entities, under their own ids. New ones get an origin that the snapshot
    /// has not used: the settings' if that is later. If it fails, nothing has changed.
    ///
    /// Register the game's components and prefabs first. They are matched as for [`import`](Self::import), and the
    /// snapshot's others are added.
    /// Where a snapshot [is not whole](Snapshot::is_whole), a field that its client was not sent takes the prefab's
    /// value, and every entity is visible to all until [`set_visibility`](Self::set_visibility) says otherwise.
    ///
    /// The server has authority over everything. The old controllers stay, [vacant](Self::vacant_controllers), with
    /// all that they owned.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), Error> {
        if !self.world.state.store.pages.is_unused() {
            let text = "this server has had entities or clients; restore a snapshot into a new one";
            return Err(Error::new(ErrorKind::NotAllowed, text));
        }
        let plan = snapshot.plan_whole(&self.world).map_err(|error| error.about("the snapshot was not restored"))?;
        if let Side::Server { next, .. } = &mut self.world.state.side {
            *next = EntityId::new(snapshot.origin_after(next.origin()), next.counter());
        }
        self.carry_out(plan)?;
        for controller in self.vacant_controllers().collect::<Vec<_>>() {
            self.set_visibility(controller, Visibility::OwnerOnly)?;
        }
        Ok(())
    }

    /// The controllers that have no client: those of a [restored](Self::restore) world, and those that
    /// [`LeavePolicy::Keep`](crate::LeavePolicy::Keep) kept. Despawn one whose player is not coming back.
    ///
    /// Where the snapshot lacked an owner, as it does other players' controllers unless it is whole, an empty one with
    /// that id stands in.
    pub fn vacant_controllers(&self) -> impl Iterator<Item = EntityId> {
        let (store, graph) = (&self.world.state.store, &self.world.state.graph);
        let runs = store.holders(self.world.schema().info(PAWN).component).iter();
        let slots = runs.flat_map(|run| run.only(store.pages.alive.page(run.page)).slots());
        slots.filter(|slot| graph.controls(*slot).is_none()).map(|slot| store.pages.id(slot))
    }

    /// Gives a client all that a vacant controller had: what it owned, its pawn if that is known, its children and its
    /// components, with their audiences. The vacant one is despawned.
    ///
    /// Any client can learn an old controller's id, so it is for the game to decide whose it was.
    pub fn reclaim(&mut self, client: ClientId, vacant: EntityId) -> Result<(), Error> {
        let controller = self.peers.session(client)?.controller;
        let new = self.world.state.slot(vacant).and(self.world.state.slot(controller))?;
        let Some(old) = self.take_vacant(vacant) else {
            let text = format_args!("entity {vacant} is not one of `vacant_controllers`");
            return Err(Error::new(ErrorKind::NotAllowed, text));
        };
        let state = &self.world.state;
        let pawn = state.link(old, PAWN).filter(|pawn| self.world.owner(*pawn) == Some(vacant));
        let owned: Vec<_> =
            state.graph.owners.below(old).filter(|slot| state.store.pages.alive.contains(*slot)).collect();
        for child in self.world.children(vacant).collect::<Vec<_>>() {
            self.world.set_parent(child, Some(controller))?;
        }
        self.copy_components(old, new);
        owned.into_iter().for_each(|slot| self.world.state.link_owner(slot, Some(new)));
        pawn.map_or(Ok(()), |pawn| self.possess(client, pawn))?;
        self.vacancies.held.remove(&vacant);
        self.world.despawn(vacant)
    }

    /// A field's audience goes with its value, or a secret would be told.
    fn copy_components(&mut self, from: Slot, to: Slot) {
        let (state, interest) = (&mut self.world.state, &mut self.replicator.interest);
        for cell in state.store.cells(from).collect::<Vec<_>>() {
            let info = state.schema.info(cell.field);
            if Schema::is_built_in(info.component) {
                continue;
            }
            if info.def.ty != Type::Trigger {
                let value = state.store.column(cell.field).stored(cell.row);
                state.write(to, cell.field, &value);
            }
            let audience = interest.audiences.of(&state.schema, from, cell.field).clone();
            interest.set_audience(state, (to, cell.field), audience);
        }
        interest.copy_audiences(state, from, to);
        self.record_policy(to);
    }
}
