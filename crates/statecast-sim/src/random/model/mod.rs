//! A naive copy of the server: what was written, and who may see it. It asks the server only for ids, and for which
//! withdrawals a client has yet to acknowledge.

mod moving;
mod players;
mod rounding;
mod sight;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use rounding::distance;
pub(super) use rounding::{number, round};
pub(super) use sight::{Eye, Source as EyeSource, Viewer};
use statecast::{
    Audience, ClientId, ComponentId, Departure, EntityId, FieldDef, FieldId, PrefabId, Tick, Type, Value, Visibility,
};

use crate::checker::state::{Cell, Part, State};

/// An entity's place in the model. One that is torn off has two: the one that clients knew, and the server's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Handle(usize);

#[derive(Clone, Debug, Default)]
pub(super) struct Entity {
    pub(super) id: EntityId,
    pub(super) state: Arc<State>,
    /// An entity that has ended keeps its links, which still decide who sees the last of it.
    pub(super) parent: Option<Handle>,
    pub(super) owner: Option<Handle>,
    pub(super) is_controller: bool,
    pub(super) controls: Option<ClientId>,
    /// It is a controller that the leave policy spares.
    pub(super) is_held: bool,
    pub(super) ended: Option<(Departure, Tick)>,
    /// It is the server's own copy of one that was torn off.
    pub(super) is_torn: bool,
    /// It was imported, after an earlier life.
    pub(super) is_back: bool,
    /// It was exported from under an ancestor whose rule kept it from somebody.
    is_sheltered: bool,
    /// It is a copy of another server's.
    pub(super) is_mirror: bool,
    /// A call has been made on it.
    pub(super) is_called: bool,
    pub(super) visibility: Visibility,
    pub(super) radius: Option<f64>,
    pub(super) audiences: BTreeMap<FieldId, Audience>,
    /// The components whose sync is off.
    pub(super) unsynced: BTreeSet<ComponentId>,
    /// How often its authority has changed hands.
    pub(super) holders: u32,
    pub(super) locals: BTreeMap<FieldId, Value>,
    /// What each field held before its last change.
    pub(super) previous: BTreeMap<FieldId, Value>,
}

#[derive(Debug, Default)]
pub(super) struct Model {
    /// The tick that writes belong to.
    pub(super) now: Tick,
    /// Rises with each change to an entity.
    pub(super) edits: u64,
    pub(super) components: BTreeMap<ComponentId, Vec<FieldId>>,
    /// With their defaults rounded.
    pub(super) fields: BTreeMap<FieldId, FieldDef>,
    pub(super) prefabs: BTreeMap<PrefabId, State>,
    entities: Vec<Entity>,
    /// Those that some client may still have, and those that the server has.
    current: BTreeSet<Handle>,
    pub(super) viewers: BTreeMap<ClientId, Viewer>,
    /// The controllers of those who have left since the last tick.
    pub(super) leavers: Vec<Handle>,
    pub(super) successor: Option<ClientId>,
    has_level: bool,
    /// The newest life of each entity that has had several.
    newest: BTreeMap<EntityId, Handle>,
}

impl Index<Handle> for Model {
    type Output = Entity;

    fn index(&self, handle: Handle) -> &Entity {
        &self.entities[handle.0]
    }
}

impl IndexMut<Handle> for Model {
    fn index_mut(&mut self, handle: Handle) -> &mut Entity {
        &mut self.entities[handle.0]
    }
}

/// Values.
impl Model {
    fn state_mut(&mut self, handle: Handle) -> &mut State {
        self.edits += 1;
        Arc::make_mut(&mut self[handle].state)
    }

    pub(super) fn default_part(&self, component: ComponentId) -> Part {
        let cell = |&field: &FieldId| Cell { field, value: self.fields[&field].default.clone(), signals: 0 };
        Part { component, added: self.now, cells: self.components[&component].iter().map(cell).collect() }
    }

    /// Adds the component if the entity lacks it, and writes some of its fields.
    pub(super) fn insert(&mut self, handle: Handle, component: ComponentId, values: &[(FieldId, Value)]) {
        if self[handle].state.part(component).is_some() {
            return values.iter().for_each(|(field, value)| self.write(handle, *field, value));
        }
        let part = self.default_part(component);
        self.state_mut(handle).add(part);
        for (field, value) in values {
            self.store(handle, *field, round(&self.fields[field].ty, value), 0);
        }
    }

    pub(super) fn remove(&mut self, handle: Handle, component: ComponentId) {
        self.state_mut(handle).parts.retain(|part| part.component != component);
        for field in &self.components[&component] {
            self.entities[handle.0].locals.remove(field);
        }
    }

    pub(super) fn value(&self, handle: Handle, field: FieldId) -> &Value {
        &self[handle].state.cell(field).expect("moves choose fields that the entity has").value
    }

    pub(super) fn write(&mut self, handle: Handle, field: FieldId, value: &Value) {
        let (def, is_local) = (&self.fields[&field], self[handle].locals.contains_key(&field));
        let rounded = round(&def.ty, value);
        match (&def.ty, value) {
            (Type::Trigger, Value::Int(times)) => self.store(handle, field, rounded, *times as u64),
            _ if !is_local && distance(&def.ty, self.value(handle, field), &rounded) < def.threshold => {}
            _ => self.store(handle, field, rounded, is_local.into()),
        }
    }

    pub(super) fn force(&mut self, handle: Handle, field: FieldId) {
        self.store(handle, field, self.value(handle, field).clone(), 1);
    }

    pub(super) fn store(&mut self, handle: Handle, field: FieldId, value: Value, signals: u64) {
        let cell = self.state_mut(handle).cell_mut(field).expect("moves choose fields that the entity has");
        cell.signals += signals;
        let old = std::mem::replace(&mut cell.value, value);
        self[handle].previous.insert(field, old);
        self[handle].locals.remove(&field);
    }
}

/// Lives and links.
impl Model {
    /// Every entity that the server has.
    pub(super) fn living(&self) -> impl Iterator<Item = Handle> {
        self.current.iter().copied().filter(|handle| self[*handle].ended.is_none())
    }

    /// Those that it may change.
    pub(super) fn own(&self) -> impl Iterator<Item = Handle> {
        self.living().filter(|handle| !self[*handle].is_mirror)
    }

    /// Every entity that there has been.
    pub(super) fn all(&self) -> impl Iterator<Item = Handle> + use<> {
        (0..self.entities.len()).map(Handle)
    }

    pub(super) fn find(&self, id: EntityId) -> Option<Handle> {
        self.living().find(|handle| self[*handle].id == id)
    }

    fn add(&mut self, entity: Entity) -> Handle {
        self.entities.push(entity);
        self.current.insert(Handle(self.entities.len() - 1));
        Handle(self.entities.len() - 1)
    }

    pub(super) fn spawn(&mut self, id: EntityId, prefab: Option<PrefabId>) -> Handle {
        let state = prefab.map_or_else(State::default, |id| State { prefab, ..self.prefabs[&id].clone() });
        self.add(Entity { id, state: Arc::new(state), ..Entity::default() })
    }

    /// An entity, then its parent, and so on.
    pub(super) fn lineage(&self, handle: Handle) -> impl Iterator<Item = Handle> {
        std::iter::successors(Some(handle), |handle| self[*handle].parent)
    }

    /// An entity, then its owner, and so on.
    pub(super) fn owners(&self, handle: Handle) -> impl Iterator<Item = Handle> {
        std::iter::successors(Some(handle), |handle| self[*handle].owner)
    }

    pub(super) fn owning_client(&self, handle: Handle) -> Option<ClientId> {
        self[self.owners(handle).last()?].controls
    }

    pub(super) fn set_parent(&mut self, child: Handle, parent: Option<Handle>) {
        self[child].parent = parent;
        self.state_mut(child).parent = parent.map(|parent| self[parent].id);
    }

    pub(super) fn set_owner(&mut self, handle: Handle, owner: Option<Handle>) {
        if self[handle].owner != owner {
            self.leave_pawn(handle);
            self[handle].owner = owner;
            self.state_mut(handle).owner = owner.map(|owner| self[owner].id);
        }
    }

    pub(super) fn holder(&self, handle: Handle) -> Option<ClientId> {
        self[self.find(self[handle].state.holder?)?].controls
    }

    pub(super) fn set_holder(&mut self, handle: Handle, client: Option<ClientId>) {
        let holder = client.map(|client| self[self.viewers[&client].controller].id);
        if self[handle].state.holder != holder {
            self.state_mut(handle).holder = holder;
            self[handle].holders += 1;
        }
    }

    fn leave_pawn(&mut self, pawn: Handle) {
        if let Some(controller) = self[pawn].owner.filter(|owner| self[*owner].state.pawn == Some(self[pawn].id)) {
            self.state_mut(controller).pawn = None;
        }
    }

    pub(super) fn pawn(&self, client: ClientId) -> Option<Handle> {
        self.find(self[self.viewers[&client].controller].state.pawn?)
    }

    pub(super) fn possess(&mut self, client: ClientId, pawn: Option<Handle>) {
        let controller = self.viewers[&client].controller;
        self.pawn(client).filter(|last| Some(*last) != pawn).into_iter().for_each(|last| self.set_owner(last, None));
        pawn.into_iter().for_each(|pawn| self.set_owner(pawn, Some(controller)));
        self.state_mut(controller).pawn = pawn.map(|pawn| self[pawn].id);
    }

    /// Ends an entity and its descendants, and returns them.
    fn end(&mut self, top: Handle, why: Departure) -> Vec<Handle> {
        let tree: Vec<Handle> = self.living().filter(|handle| self.lineage(*handle).any(|it| it == top)).collect();
        tree.iter().for_each(|handle| self.leave_pawn(*handle));
        tree.iter().for_each(|handle| self[*handle].ended = Some((why, self.now)));
        tree
    }

    pub(super) fn despawn(&mut self, top: Handle) {
        let tree = self.end(top, Departure::Despawned);
        self.orphan(&tree);
    }

    fn orphan(&mut self, ended: &[Handle]) {
        let is_orphan = |handle: &Handle| self[*handle].owner.is_some_and(|owner| ended.contains(&owner));
        for orphan in self.living().filter(is_orphan).collect::<Vec<_>>() {
            self.set_owner(orphan, None);
        }
    }

    pub(super) fn tear_off(&mut self, top: Handle) {
        self.state_mut(top).parent = None;
        let mut copies = BTreeMap::new();
        for old in self.end(top, Departure::TornOff) {
            self.set_holder(old, None);
            let parent = self[old].parent.filter(|_| old != top);
            copies.insert(old, self.add(Entity { parent, ended: None, is_torn: true, ..self[old].clone() }));
        }
        for handle in self.living().collect::<Vec<_>>() {
            let Entity { parent, owner, .. } = &mut self[handle];
            parent.iter_mut().chain(owner).for_each(|link| *link = *copies.get(link).unwrap_or(link));
        }
    }

    pub(super) fn change_level(&mut self) {
        self.has_level = true;
        self.viewers.values_mut().for_each(|viewer| viewer.waiting = Some(viewer.visible.clone()));
    }
}
