//! The world without its Rust types, and the one path by which values are written to it.

use std::f64::consts::{PI, TAU};

use super::drafts::Drafts;
use super::events::Events;
use super::ids::Ids;
use super::lives::Lives;
use super::marks::Marks;
use crate::base::{EntityId, Error, ErrorKind, FIRST_LOCAL_PAGE, Name, Order, Slot, SortedSet};
use crate::graph::Graph;
use crate::schema::{ComponentId, FieldId, HOLDER, OWNER, PARENT, Schema, Stored, Type, Value};
use crate::store::{Cell, Edit, Store};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Server {
        /// The id of the next entity.
        next: EntityId,
        /// The counters from here up are for clients.
        lent: u64,
        /// A save has reserved the server's own counters below the first, and clients' from the second up.
        reserved: (u64, u64),
    },
    /// A client that has not connected, whose schema is still its own.
    Unconnected,
    Replica,
}

/// Values that have been checked and rounded, and are not yet written.
pub(crate) type Staged = Vec<(FieldId, Stored)>;

#[derive(Debug)]
pub(crate) struct State {
    pub(crate) side: Side,
    pub(crate) schema: Schema,
    pub(crate) store: Store,
    pub(crate) graph: Graph,
    pub(crate) lives: Lives,
    pub(crate) events: Events,
    pub(crate) drafts: Drafts,
    pub(crate) marks: Marks,
    pub(crate) ids: Ids,
    /// Whether it has every entity and field of its game.
    pub(crate) is_whole: bool,
    /// Whether it is a replica that has outlived its server, and is now all the client's.
    pub(crate) is_kept: bool,
    /// Read-only copies of other servers' entities.
    #[cfg(feature = "server")]
    pub(crate) mirrors: crate::base::SlotSet,
    watched: SortedSet<Name>,
    /// How many of the schema's components the store has.
    grown: usize,
    pub(super) staged: Staged,
}

impl State {
    pub(super) fn new(side: Side) -> State {
        let mut state = State {
            side,
            schema: Schema::new(),
            store: Store::default(),
            graph: Graph::default(),
            lives: Lives::default(),
            events: Events::default(),
            drafts: Drafts::default(),
            marks: Marks::default(),
            ids: Ids::default(),
            is_whole: matches!(side, Side::Server { .. }),
            is_kept: false,
            #[cfg(feature = "server")]
            mirrors: Default::default(),
            watched: SortedSet::new(),
            grown: 0,
            staged: Staged::new(),
        };
        state.grow();
        state
    }

    /// Starts again with an empty schema, and the same wishes for events.
    pub(super) fn restart(&mut self) {
        *self = State { watched: std::mem::take(&mut self.watched), ..State::new(self.side) };
    }

    pub(super) fn is_server(&self) -> bool {
        matches!(self.side, Side::Server { .. })
    }

    pub(super) fn grow(&mut self) {
        self.store.grow(&self.schema);
        for component in (self.grown..self.schema.components.len()).map(|index| ComponentId(index as u32)) {
            self.choose_notes(component);
        }
        self.grown = self.schema.components.len();
    }

    pub(super) fn watch(&mut self, name: Name) {
        let component = self.schema.find_component(&name);
        self.watched.insert(name);
        component.into_iter().for_each(|component| self.choose_notes(component));
    }

    fn choose_notes(&mut self, component: ComponentId) {
        let info = self.schema.component_info(component);
        let watched = self.watched.contains(&info.def.name);
        self.events.set_watched(component, watched);
        for field in info.fields.clone().map(FieldId) {
            let info = self.schema.info(field);
            let indexed = info.has_references && !self.is_server() && !Schema::is_built_in(component);
            let always = [PARENT, OWNER, HOLDER].contains(&field) || info.def.ty == Type::Trigger;
            if watched || indexed || always {
                self.store.note_writes(field);
                self.store.note_writes(self.schema.component_info(component).presence());
            }
        }
    }

    pub(super) fn check_schema_is_ours(&self) -> Result<(), Error> {
        if self.side == Side::Replica && !self.is_kept {
            return Err(Error::new(ErrorKind::NotAllowed, "a connected client has the server's schema; add it there"));
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn slot(&self, entity: EntityId) -> Result<Slot, Error> {
        self.store.pages.slot(entity).ok_or_else(|| self.no_entity(entity))
    }

    #[cold]
    fn no_entity(&self, entity: EntityId) -> Error {
        let why = if self.is_server() { "was despawned or never existed" } else { "is not on this client" };
        Error::new(ErrorKind::NoEntity, format_args!("entity {entity} {why}"))
    }

    /// The slot whose values the game reads.
    #[inline]
    pub(super) fn readable(&self, entity: EntityId) -> Result<Slot, Error> {
        self.slot(entity).map(|slot| self.face(slot))
    }

    /// The write rule: a server may write to all but mirrors, and a client to its own entities and to its drafts.
    #[inline]
    pub(crate) fn writable(&self, entity: EntityId) -> Result<Slot, Error> {
        let slot = self.slot(entity)?;
        if self.is_server() || self.is_kept {
            return self.unmirrored(slot);
        }
        match self.face(slot) {
            face if face.page() >= FIRST_LOCAL_PAGE && !self.drafts.locked.contains(face) => Ok(face),
            _ => Err(self.no_authority(slot)),
        }
    }

    #[inline]
    fn unmirrored(&self, slot: Slot) -> Result<Slot, Error> {
        #[cfg(feature = "server")]
        if self.mirrors.contains(slot) {
            return Err(self.read_only(slot));
        }
        Ok(slot)
    }

    #[cold]
    #[cfg(feature = "server")]
    fn read_only(&self, slot: Slot) -> Error {
        let entity = self.store.pages.id(slot);
        let text = format_args!("entity {entity} mirrors one of another shard, and is read-only; call that shard");
        Error::new(ErrorKind::NotAllowed, text)
    }

    #[cold]
    fn no_authority(&self, slot: Slot) -> Error {
        let is_given_back = self.drafts.of(slot).is_some();
        let holder = if self.link(slot, HOLDER).is_some() && !is_given_back { "another client" } else { "the server" };
        let (entity, advice) =
            (self.store.pages.id(slot), "send a call, ask with `request_authority`, or use `set_local`");
        Error::new(ErrorKind::NotAllowed, format_args!("{holder} has authority over entity {entity}; {advice}"))
    }

    /// The rule for an entity's life and links, which a client decides only if the server has no part in it.
    pub(super) fn disposable(&self, entity: EntityId, advice: &str) -> Result<Slot, Error> {
        let slot = self.slot(entity)?;
        if self.is_server() || self.is_kept || slot.page() >= FIRST_LOCAL_PAGE && !self.drafts.offered.contains(slot) {
            return self.unmirrored(slot);
        }
        let text = format_args!("the server has authority over the life and links of entity {entity}; {advice}");
        Err(Error::new(ErrorKind::NotAllowed, text))
    }

    #[inline]
    pub(crate) fn cell(&self, slot: Slot, field: FieldId) -> Result<Cell, Error> {
        self.store.cell(slot, field).ok_or_else(|| {
            let name = &self.schema.component_info(self.schema.info(field).component).def.name;
            let text = format_args!("entity {} has no `{name}`; add it with `insert`", self.store.pages.id(slot));
            Error::new(ErrorKind::NoComponent, text)
        })
    }

    /// What a game reads: a local value if there is one.
    pub(crate) fn value(&self, cell: Cell) -> Value {
        let (ty, column) = (&self.schema.info(cell.field).def.ty, self.store.column(cell.field));
        match column.local(cell.row) {
            _ if *ty == Type::Trigger => ty.zero(),
            Some(local) => ty.load(local),
            None => column.value(cell.row, ty),
        }
    }

    /// The entity in one of the built-in link fields.
    pub(crate) fn link(&self, slot: Slot, field: FieldId) -> Option<EntityId> {
        let lanes = self.store.column(field).lanes(self.store.cell(slot, field)?.row);
        EntityId::from_lanes(lanes[0], lanes[1]).some()
    }

    pub(crate) fn set_link(&mut self, slot: Slot, field: FieldId, target: Option<EntityId>) {
        if self.link(slot, field) != target {
            let presence = self.schema.component_info(self.schema.info(field).component).presence();
            self.write(slot, presence, &Stored::present());
            self.write(slot, field, &Stored::Lanes(target.unwrap_or_default().to_lanes()[..].into()));
        }
    }

    /// Refuses a new reference to an entity that is not here. One that the field already holds may have gone stale.
    pub(super) fn check_references(&self, field: FieldId, new: &Value, holder: Option<Slot>) -> Result<(), Error> {
        let (mut stale, cell) = (Vec::new(), holder.and_then(|holder| self.store.cell(holder, field)));
        new.references(&mut stale);
        if holder.is_some_and(|holder| self.drafts.offered.contains(holder)) {
            self.check_shared(field, &stale)?;
        }
        stale.retain(|entity| self.store.pages.slot(*entity).is_none());
        let mut held = Vec::new();
        if let Some(cell) = cell.filter(|_| !stale.is_empty()) {
            self.store.column(field).value(cell.row, &self.schema.info(field).def.ty).references(&mut held);
            held.order_unstable();
        }
        let new = stale.into_iter().find(|entity| held.binary_search(entity).is_err());
        new.map_or(Ok(()), |entity| Err(self.no_entity(entity).about(self.schema.title(field))))
    }

    /// Refuses to tell the server of an entity that only this client has.
    pub(crate) fn check_shared(&self, field: FieldId, named: &[EntityId]) -> Result<(), Error> {
        let is_private = |slot: Slot| self.drafts.private.contains(slot);
        let Some(entity) = named.iter().find(|entity| self.store.pages.slot(**entity).is_some_and(is_private)) else {
            return Ok(());
        };
        let text = format_args!("entity {entity} is on this client alone; `replicate` it first");
        Err(Error::new(ErrorKind::NoEntity, text).about(self.schema.title(field)))
    }

    #[inline]
    pub(super) fn check_staged(&self, slot: Option<Slot>, staged: &[(FieldId, Stored)]) -> Result<(), Error> {
        for (field, value) in staged.iter().filter(|(field, _)| self.schema.info(*field).has_references) {
            let cell = slot.and_then(|slot| self.store.cell(slot, *field));
            if cell.is_none_or(|cell| !self.store.column(*field).holds(cell.row, value)) {
                self.check_references(*field, &self.schema.info(*field).def.ty.load(value), slot)?;
            }
        }
        Ok(())
    }

    /// Writes all of it or none. A component's presence comes before its fields.
    #[inline]
    pub(super) fn commit(&mut self, slot: Slot, staged: &[(FieldId, Stored)]) -> Result<(), Error> {
        self.check_staged(Some(slot), staged)?;
        let mut added = None;
        for (field, value) in staged {
            let info = self.schema.info(*field);
            if self.schema.is_presence(*field) && self.store.cell(slot, *field).is_none() {
                added = Some(info.component);
            }
            // A threshold spares the network small changes. A component's first value is not a change.
            if info.def.threshold == 0.0 || added == Some(info.component) || !self.is_too_small(slot, *field, value) {
                self.write(slot, *field, value);
            }
        }
        Ok(())
    }

    pub(super) fn is_too_small(&self, slot: Slot, field: FieldId, value: &Stored) -> bool {
        let (def, column) = (&self.schema.info(field).def, self.store.column(field));
        let distance: fn(f64, f64) -> f64 = match def.ty.scalar() {
            Type::Angle { .. } => |a, b| ((a - b + PI).rem_euclid(TAU) - PI).abs(),
            _ => |a, b| (a - b).abs(),
        };
        let cell = self.store.cell(slot, field).filter(|cell| column.local(cell.row).is_none());
        cell.is_some_and(|cell| def.ty.load(value).is_within(def.threshold, &column.value(cell.row, &def.ty), distance))
    }

    /// Writes a checked value, if it is a change. After a local value, any write is one.
    #[inline]
    pub(crate) fn write(&mut self, slot: Slot, field: FieldId, value: &Stored) {
        let cell = self.store.cell_or_make(slot, field);
        let column = self.store.column(field);
        let was_local = column.local(cell.row).is_some();
        match (&self.schema.info(field).def.ty, value) {
            (Type::Trigger, _) => self.fire(cell, value.lanes()[0]),
            (Type::List(_), Stored::Items(items)) => self.edit(cell, column.collection(cell.row).list_edits_to(items)),
            _ if column.holds(cell.row, value) => {}
            _ => self.store.put(cell, value),
        }
        if was_local {
            self.store.force(cell);
        }
    }

    pub(crate) fn fire(&mut self, cell: Cell, times: u32) {
        // A predicted trigger is heard from the server, or each replay would fire it again.
        if times > 0 && !self.drafts.predicted.contains(cell.slot) {
            let count = self.store.column(cell.field).lanes(cell.row)[0];
            self.store.put_lanes(cell, &[(count + times) % Type::UNTOLD]);
            self.store.force(cell);
        }
    }

    pub(crate) fn edit(&mut self, cell: Cell, edits: Vec<Edit>) {
        if !edits.is_empty() {
            self.store.edit(cell, edits);
        }
    }
}
