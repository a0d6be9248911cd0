//! Clients joining and leaving, and what becomes of their controllers.

use std::collections::BTreeMap;

use statecast::{Audience, ClientId, EntityId, LeavePolicy, Spectate, Type, Visibility};

use super::{Handle, Model, Viewer};

impl Model {
    pub(crate) fn join(&mut self, client: ClientId, id: EntityId) {
        let controller = self.spawn(id, None);
        (self[controller].is_controller, self[controller].visibility) = (true, Visibility::OwnerOnly);
        self.inherit(client, controller);
    }

    pub(crate) fn inherit(&mut self, client: ClientId, controller: Handle) {
        self.vacate(controller);
        self[controller].controls = Some(client);
        self.viewers.insert(client, Viewer::new(controller, self.has_level));
    }

    pub(crate) fn leave(&mut self, client: ClientId) {
        for held in self.living().filter(|handle| self.holder(*handle) == Some(client)).collect::<Vec<_>>() {
            self.set_holder(held, None);
        }
        self.successor.take_if(|successor| *successor == client);
        self.leavers.extend(self.viewers.remove(&client).map(|viewer| viewer.controller));
        for viewer in self.viewers.values_mut() {
            viewer.spectates.take_if(|it| [Spectate::Public(client), Spectate::Private(client)].contains(it));
        }
    }

    /// What a controller owns, itself included, with each one's distance from it.
    pub(crate) fn belongings(&self, controller: Handle) -> BTreeMap<Handle, usize> {
        let depth = |handle| Some((handle, self.owners(handle).position(|owner| owner == controller)?));
        self.living().filter_map(depth).collect()
    }

    pub(super) fn release_leavers(&mut self, policy: LeavePolicy) {
        for controller in std::mem::take(&mut self.leavers) {
            self.apply_leave_policy(controller, if self[controller].is_held { LeavePolicy::Keep } else { policy });
        }
    }

    pub(crate) fn apply_leave_policy(&mut self, controller: Handle, policy: LeavePolicy) {
        if policy == LeavePolicy::Keep {
            return self.vacate(controller);
        }
        self[controller].controls = None;
        let mut doomed: Vec<(Handle, usize)> = self.belongings(controller).into_iter().collect();
        doomed.retain(|(_, depth)| policy == LeavePolicy::Despawn || *depth == 0);
        doomed.sort_by_key(|(_, depth)| std::cmp::Reverse(*depth));
        doomed.into_iter().for_each(|(handle, _)| self.despawn(handle));
    }

    /// What was for its client alone is then for its owner.
    fn vacate(&mut self, controller: Handle) {
        self.leavers.retain(|leaver| *leaver != controller);
        let Some(former) = self[controller].controls.take() else { return };
        let owned = self.current.iter().copied().filter(|it| self.owners(*it).any(|owner| owner == controller));
        for handle in owned.collect::<Vec<_>>() {
            let entity = &mut self[handle];
            if entity.visibility == Visibility::Clients(vec![former]) {
                entity.visibility = Visibility::OwnerOnly;
            }
            let theirs = entity.audiences.values_mut().filter(|it| **it == Audience::Clients(vec![former]));
            theirs.for_each(|audience| *audience = Audience::Owner);
        }
    }

    pub(crate) fn reclaim(&mut self, client: ClientId, vacant: Handle) {
        self.vacate(vacant);
        let (controller, old) = (self.viewers[&client].controller, self[vacant].clone());
        let pawn = old.state.pawn.and_then(|pawn| self.find(pawn));
        for handle in self.living().collect::<Vec<_>>() {
            if self[handle].parent == Some(vacant) {
                self.set_parent(handle, Some(controller));
            }
            if self[handle].owner == Some(vacant) {
                self.set_owner(handle, Some(controller));
            }
        }
        old.state.parts.iter().for_each(|part| self.insert(controller, part.component, &[]));
        for cell in old.state.cells() {
            if self.fields[&cell.field].ty != Type::Trigger {
                let was_local = self[controller].locals.contains_key(&cell.field);
                self.store(controller, cell.field, cell.value.clone(), was_local.into());
            }
            let audience = old.audiences.get(&cell.field).unwrap_or(&self.fields[&cell.field].audience).clone();
            self[controller].audiences.insert(cell.field, audience);
        }
        let own = old.audiences.into_iter().filter(|(field, audience)| *audience != self.fields[field].audience);
        self.entities[controller.0].audiences.extend(own);
        if pawn.is_some() {
            self.possess(client, pawn);
        }
        self.despawn(vacant);
    }
}
