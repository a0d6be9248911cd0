//! What an entity takes with it when it is withdrawn, and has when it is imported.

use std::sync::Arc;

use statecast::{Audience, ClientId, Departure, Visibility};

use super::{Entity, Handle, Model};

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
        let (id, state, radius) = (entity.id, entity.state.clone(), entity.radius);
        Entity { id, state, radius, visibility, audiences, is_back: true, ..Entity::default() }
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
            self.set_parent(handle, parent.and_then(|parent| self.find(parent)));
            self.set_owner(handle, owner.and_then(|owner| self.find(owner)));
        }
    }
}
