//! What an entity takes with it when it is withdrawn, and has when it is imported.

use std::sync::Arc;

use statecast::{Audience, ClientId, Departure, EntityId, Visibility};

use super::{Entity, Handle, Model};

impl Entity {
    pub(crate) fn keep_links(&mut self, is_kept: impl Fn(EntityId) -> bool) {
        if self.is_sheltered && self.state.parent.is_some_and(|parent| !is_kept(parent)) {
            self.visibility = Visibility::Hidden;
        }
        let state = Arc::make_mut(&mut self.state);
        [&mut state.parent, &mut state.owner].into_iter().for_each(|link| *link = link.filter(|above| is_kept(*above)));
    }
}

impl Model {
    /// An entity, its children and all that it owns, however deep.
    pub(crate) fn hanging_from(&self, top: Handle) -> Vec<Handle> {
        let mut all = vec![top];
        loop {
            let hangs = |it: &Handle| self[*it].parent.iter().chain(&self[*it].owner).any(|above| all.contains(above));
            let Some(next) = self.living().find(|handle| !all.contains(handle) && hangs(handle)) else { return all };
            all.push(next);
        }
    }

    /// Ends them, and returns them as they will be when they are back.
    pub(crate) fn withdraw(&mut self, handles: &[Handle]) -> Vec<Entity> {
        let exported = handles.iter().map(|handle| self.export(*handle)).collect();
        handles.iter().for_each(|handle| self.leave_pawn(*handle));
        handles.iter().for_each(|handle| self[*handle].ended = Some((Departure::Moved, self.now)));
        exported
    }

    /// A list of clients does not travel, unless it is just the owner.
    fn export(&self, handle: Handle) -> Entity {
        let entity = &self[handle];
        let is_owner = |clients: &[ClientId]| self.owning_client(handle).is_some_and(|owner| clients == [owner]);
        let visibility = match &entity.visibility {
            Visibility::Clients(clients) if is_owner(clients) => Visibility::OwnerOnly,
            Visibility::Clients(_) => Visibility::Hidden,
            rule => rule.clone(),
        };
        let audience = |audience: &Audience| match audience {
            Audience::Clients(clients) if is_owner(clients) => Audience::Owner,
            Audience::Clients(_) => Audience::Clients(Vec::new()),
            audience => audience.clone(),
        };
        let audiences = entity.audiences.iter().map(|(field, it)| (*field, audience(it))).collect();
        let (id, state, radius, is_controller) = (entity.id, entity.state.clone(), entity.radius, entity.is_controller);
        let shelters = |above: &Entity| match &above.visibility {
            _ if above.is_torn => true,
            Visibility::Always | Visibility::Distance => false,
            Visibility::AsParent => above.parent.is_none(),
            rule => *rule != entity.visibility,
        };
        let is_sheltered = self.lineage(handle).skip(1).any(|above| shelters(&self[above]));
        Entity {
            id,
            state,
            radius,
            is_controller,
            is_sheltered,
            visibility,
            audiences,
            is_back: true,
            ..Entity::default()
        }
    }

    /// A mirror has no owner.
    pub(crate) fn mirror(&mut self, originals: &[Entity]) -> Vec<Handle> {
        let mut mirrors: Vec<Entity> = originals.iter().map(|it| Entity { is_mirror: true, ..it.clone() }).collect();
        mirrors.iter_mut().for_each(|mirror| Arc::make_mut(&mut mirror.state).owner = None);
        self.import(mirrors);
        originals.iter().map(|original| self.newest[&original.id]).collect()
    }

    /// Withdraws mirrors, and gives their originals the values that they came to have.
    pub(crate) fn end_mirrors(&mut self, mirrors: &[Handle], originals: &mut [Entity]) {
        for (mirror, original) in self.withdraw(mirrors).into_iter().zip(originals) {
            Arc::make_mut(&mut original.state).parts.clone_from(&mirror.state.parts);
        }
        self.orphan(mirrors);
    }

    pub(crate) fn import(&mut self, entities: Vec<Entity>) {
        let mut links = Vec::new();
        for mut entity in entities {
            let (id, state) = (entity.id, Arc::make_mut(&mut entity.state));
            state.parts.iter_mut().for_each(|part| part.added = self.now);
            state.holder = None;
            let (parent, owner) = (state.parent.take(), state.owner.take());
            let handle = self.add(entity);
            self.newest.insert(id, handle);
            links.push((handle, parent, owner));
        }
        for (handle, parent, owner) in links {
            let found = parent.and_then(|parent| self.find(parent));
            self.set_parent(handle, found.filter(|parent| self[*parent].is_mirror == self[handle].is_mirror));
            self.set_owner(handle, owner.and_then(|owner| self.find(owner)));
            let is_pawn = self[handle].owner.is_some_and(|owner| self[owner].state.pawn == Some(self[handle].id));
            let entity = &mut self[handle];
            if entity.is_sheltered && parent.is_some() && entity.parent.is_none() {
                let is_shown = is_pawn && entity.visibility != Visibility::Hidden;
                entity.visibility = if is_shown { Visibility::OwnerOnly } else { Visibility::Hidden };
            }
        }
    }
}
