//! Changes of policy, each of which marks just what it may affect.

use super::{Interest, Spectate, Visibility};
use crate::base::{ClientId, Error, Run, Slot, SlotSet, append};
use crate::schema::{Audience, ComponentId, FieldId};
use crate::store::Cell;
use crate::world::State;

impl Interest {
    pub(crate) fn set_visibility(&mut self, slot: Slot, visibility: Visibility) {
        if *self.rules.get(slot) == visibility {
            return;
        }
        if self.rules.ranged.contains(slot) != (visibility == Visibility::Distance) {
            self.grid.moved(slot.run());
        }
        if self.rules.judged.contains(slot) {
            self.viewers.all.iter_mut().for_each(|viewer| viewer.judged.remove(slot.run()));
        }
        self.rules.set(slot, visibility);
        append(&mut self.dirty, slot.run());
    }

    pub(crate) fn judge(&mut self, alive: &SlotSet, mut rule: impl FnMut(ClientId, Slot) -> bool) {
        for viewer in &mut self.viewers.all {
            for run in self.rules.judged.runs().map(|run| run.only(alive.page(run.page))) {
                let approved =
                    run.slots().filter(|slot| rule(viewer.id, *slot)).fold(0, |mask, slot| mask | slot.bit());
                let flipped = run.only(approved ^ viewer.judged.page(run.page));
                if flipped.mask != 0 {
                    *viewer.judged.page_mut(run.page) ^= flipped.mask;
                    viewer.dirty.push(flipped);
                }
            }
        }
    }

    pub(crate) fn set_member(
        &mut self,
        state: &State,
        client: ClientId,
        group: &str,
        is_member: bool,
    ) -> Result<(), Error> {
        let viewer = self.viewers.get(client)?;
        if !(if is_member { viewer.groups.insert(group.into()) } else { viewer.groups.remove(group) }) {
            return Ok(());
        }
        viewer.dirty.extend(self.rules.naming_groups());
        viewer.has_new_audiences = true;
        let is_for_group = |cell: Cell| matches!(self.audiences.of(&state.schema, cell.slot, cell.field), Audience::Group(name) if *name == *group);
        let slots = self.audiences.customised().flat_map(Run::slots);
        viewer.refresh.extend(slots.filter(|slot| state.store.cells(*slot).any(is_for_group)).map(Slot::run));
        Ok(())
    }

    /// Only the clients whose access changes hear of it.
    pub(crate) fn set_audience(&mut self, state: &State, (slot, field): (Slot, FieldId), audience: Audience) {
        let old = self.audiences.of(&state.schema, slot, field);
        if *old == audience {
            return;
        }
        // Who owns the entity may have changed on this tick, but those clients get it afresh anyway.
        let differs = |index: &usize| {
            let eyes = self.viewers.eyes(*index);
            old.access(&eyes, slot) != audience.access(&eyes, slot)
        };
        for index in (0..self.viewers.all.len()).filter(differs).collect::<Vec<_>>() {
            self.viewers.all[index].refresh.push(slot.run());
        }
        self.audiences.set(slot, field, audience);
    }

    /// Gives an entity the audiences that another has of its own, whether or not they have those components.
    pub(crate) fn copy_audiences(&mut self, state: &State, from: Slot, to: Slot) {
        let own: Vec<_> = self.audiences.own(&state.schema, from).map(|(field, it)| (field, it.clone())).collect();
        own.into_iter().for_each(|(field, audience)| self.set_audience(state, (to, field), audience));
    }

    /// Switching sync on sends the fields afresh. Switching it off only stops their changes.
    pub(crate) fn set_sync(&mut self, state: &State, slot: Slot, component: ComponentId, sync: bool) {
        let fields = state
            .schema
            .fields_of(component)
            .filter(|field| state.schema.info(*field).def.audience != Audience::Server);
        if fields.filter(|field| self.audiences.set_frozen(&state.schema, slot, *field, !sync)).count() > 0 {
            self.viewers.all.iter_mut().for_each(|viewer| viewer.refresh.push(slot.run()));
        }
    }

    pub(crate) fn set_successor(&mut self, successor: Option<ClientId>) {
        self.successor = successor;
        for viewer in &mut self.viewers.all {
            let is_successor = successor == Some(viewer.id);
            viewer.all_dirty |= std::mem::replace(&mut viewer.is_successor, is_successor) != is_successor;
        }
    }

    pub(crate) fn spectate(&mut self, client: ClientId, spectate: Option<Spectate>) -> Result<(), Error> {
        let viewer = self.viewers.get(client)?;
        if std::mem::replace(&mut viewer.spectates, spectate) != spectate {
            (viewer.all_dirty, viewer.has_new_audiences) = (true, true);
            viewer.refresh.extend(self.audiences.varied());
        }
        Ok(())
    }

    /// Returns its controller.
    pub(crate) fn remove_viewer(&mut self, client: ClientId) -> Option<Slot> {
        let viewer = self.viewers.all.remove(self.viewers.index(client)?);
        self.successor.take_if(|successor| *successor == client);
        let watching =
            self.viewers.all.iter().filter(|other| other.spectates.is_some_and(|spectate| spectate.target() == client));
        for spectator in watching.map(|spectator| spectator.id).collect::<Vec<_>>() {
            self.spectate(spectator, None).ok();
        }
        Some(viewer.controller)
    }
}
