//! Reads one tick's changes from the store, as the server has them or as one client may see them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Scene, Told};
use crate::base::{EntityId, Run, Slot, Tick, tidy};
use crate::schema::{Audience, Bytes, ComponentId, FieldId, Layout, Recorded, Schema, Stored, Type, VISIBILITY};
use crate::server::interest::Eyes;
use crate::server::view::View;
use crate::snapshot::{Changes, Known, Links, Op, Patch, Signal};
use crate::store::Cell;
use crate::wire::Access;
use crate::world::Departure;

pub(super) struct Lens<'a> {
    pub(super) scene: &'a Scene<'a>,
    pub(super) client: Option<(Eyes<'a>, &'a View)>,
}

/// Who comes and goes on a tick.
#[derive(Default)]
struct Traffic {
    entering: BTreeMap<EntityId, Slot>,
    leaving: BTreeMap<EntityId, (Slot, Departure)>,
    /// Those that stay, and whose fields' audiences may have changed. They are sorted.
    refreshed: Vec<Slot>,
}

impl Lens<'_> {
    pub(super) fn changes(&self, told: &mut Told) -> Changes {
        let Scene { state, level, dispatch, .. } = *self.scene;
        let (schema, pages) = (&state.schema, &state.store.pages);
        let mut changes = Changes { tick: state.store.now, known: told.definitions, ..Changes::default() };
        if told.definitions != Known::of(schema) {
            // A client is told only the starting values that are for everyone.
            let is_told = |audience: &Audience| self.client.is_none() || *audience == Audience::Everyone;
            changes.definitions =
                told.definitions.rest(schema, |field| field.recorded != Recorded::Never && is_told(&field.audience));
            told.definitions = Known::of(schema);
        }
        if std::mem::replace(&mut told.level, level.number) != level.number {
            changes.level = level.name.clone().map(|name| (level.number, name));
        }
        let mut called = BTreeSet::new();
        for (call, slots) in dispatch.pending(state, self.client.map(|(eyes, view)| (eyes.own, view))) {
            changes.calls.push(call);
            called.extend(slots);
        }

        let mut traffic = self.traffic(told, &called);
        for (slot, fields, is_refreshed) in self.stirred(told, &traffic.refreshed) {
            let id = pages.id(slot);
            changes.signals.extend(fields.iter().filter_map(|field| self.signal(slot, *field)));
            if !traffic.entering.contains_key(&id) {
                changes.patches.extend(self.patch(slot, &fields, is_refreshed));
            }
        }
        traffic.leaving.values().for_each(|(slot, _)| told.slots.remove(slot.run()));
        for (&id, &slot) in &traffic.entering {
            let mut patch = self.whole(slot);
            if !pages.alive.contains(slot) {
                changes.left.push((id, Departure::Despawned));
            } else if let Some((old, _)) = traffic.leaving.remove(&id) {
                self.restate(&mut patch, old, slot);
            }
            told.slots.set(slot, pages.alive.contains(slot));
            changes.patches.push(patch);
        }
        changes.left.extend(traffic.leaving.iter().map(|(id, (_, why))| (*id, *why)));
        changes.patches.sort_unstable_by_key(|patch| patch.id);
        changes.signals.sort_unstable_by_key(|signal| (signal.entity, signal.field));
        changes.left.sort_unstable();
        changes
    }

    fn is_visible(&self, slot: Slot) -> bool {
        self.client.is_none_or(|(_, view)| view.visible.contains(slot))
    }

    fn traffic(&self, told: &mut Told, called: &BTreeSet<Slot>) -> Traffic {
        let (pages, lives) = (&self.scene.state.store.pages, self.scene.lives);
        let ended: BTreeMap<Slot, Departure> = lives.ended.iter().copied().collect();
        let mut runs: Vec<Run> = ended.keys().map(|slot| slot.run()).collect();
        // Becoming the successor, or ceasing to be, changes the access to every field.
        let is_successor = self.client.is_some_and(|(eyes, _)| eyes.own.is_successor);
        if std::mem::replace(&mut told.is_successor, is_successor) != is_successor {
            runs.extend(pages.alive.runs());
        }
        match self.client {
            _ if !std::mem::replace(&mut told.has_begun, true) => runs.extend(pages.alive.runs()),
            Some((_, view)) => runs.extend(view.stirred.iter().flatten()),
            None => runs.extend(lives.born.iter().chain(lives.moved.iter().map(|it| &it.1)).map(|slot| slot.run())),
        }
        tidy(&mut runs);
        let mut traffic = Traffic::default();
        let mut brief = Vec::new();
        for slot in runs.into_iter().flat_map(Run::slots) {
            let (id, is_alive) = (pages.id(slot), pages.alive.contains(slot));
            match (told.slots.contains(slot), self.is_visible(slot)) {
                (false, true) if is_alive => _ = traffic.entering.insert(id, slot),
                // It lived within the tick, and counts only for the sake of a call.
                (false, true) if ended.contains_key(&slot) && called.contains(&slot) => brief.push((id, slot)),
                (false, _) => {}
                (true, true) if is_alive => traffic.refreshed.push(slot),
                (true, is_visible) => {
                    let why = match ended.get(&slot).filter(|_| is_visible) {
                        // In the world it goes on in another slot, unless it was despawned there.
                        Some(Departure::TornOff) if self.client.is_none() => Departure::Despawned,
                        why => why.copied().unwrap_or(Departure::OutOfView),
                    };
                    traffic.leaving.insert(id, (slot, why));
                }
            }
        }
        for (id, slot) in brief.into_iter().filter(|(id, _)| !traffic.leaving.contains_key(id)) {
            traffic.entering.entry(id).or_insert(slot);
        }
        traffic
    }

    /// Each known and visible slot that was written or refreshed, with the fields that were written, in order.
    fn stirred(&self, told: &Told, refreshed: &[Slot]) -> impl Iterator<Item = (Slot, Vec<FieldId>, bool)> {
        let mut cells: Vec<(Slot, Option<FieldId>)> = refreshed.iter().map(|slot| (*slot, None)).collect();
        for &(field, run) in self.scene.written {
            let visible = self.client.map_or(u64::MAX, |(_, view)| view.visible.page(run.page));
            cells.extend(run.only(told.slots.page(run.page) & visible).slots().map(|slot| (slot, Some(field))));
        }
        cells.sort();
        let mut cells = cells.into_iter().peekable();
        std::iter::from_fn(move || {
            let (slot, first) = cells.next()?;
            let rest = std::iter::from_fn(|| cells.next_if(|cell| cell.0 == slot)).filter_map(|cell| cell.1);
            Some((slot, first.into_iter().chain(rest).collect(), first.is_none()))
        })
    }

    fn access(&self, slot: Slot, field: FieldId) -> Access {
        let schema = &self.scene.state.schema;
        match &self.client {
            _ if schema.info(field).def.recorded == Recorded::Never => Access::Hidden,
            Some((eyes, _)) => self.scene.interest.audiences.access(schema, eyes, slot, field),
            None => Access::Full,
        }
    }

    /// Whether a field is one of the game's with a value, and not a link, a policy or a trigger.
    fn has_value(&self, field: FieldId) -> bool {
        let info = self.scene.state.schema.info(field);
        !Schema::is_built_in(info.component) && !matches!(info.def.ty, Type::Trigger)
    }

    fn set(&self, cell: Cell) -> Op {
        Op::Set(self.scene.state.store.column(cell.field).stored(cell.row))
    }

    /// An entity that enters.
    fn whole(&self, slot: Slot) -> Patch {
        let state = self.scene.state;
        let cells = state.store.cells(slot).filter(|cell| self.has_value(cell.field));
        let shown = cells.filter(|cell| self.access(slot, cell.field) != Access::Hidden);
        Patch {
            id: state.store.pages.id(slot),
            birth: Some(state.store.pages.prefab(slot)),
            links: Some(Links::of(state, slot)).filter(|links| *links != Links::default()),
            ops: shown.map(|cell| (cell.field, self.set(cell))).collect(),
        }
    }

    /// Turns an entity's entrance into a change, since it has only moved to another slot.
    fn restate(&self, patch: &mut Patch, old: Slot, new: Slot) {
        let state = self.scene.state;
        (patch.birth, patch.links) = (None, Some(Links::of(state, new)));
        for &component in state.store.pages.components(old.page()) {
            let presence = state.schema.component_info(component).presence();
            if self.has_value(presence) && state.store.cell(new, presence).is_none() {
                patch.ops.push((presence, Op::Unset));
            }
        }
        patch.ops.sort_by_key(|op| op.0);
    }

    /// An entity that was already known.
    fn patch(&self, slot: Slot, written: &[FieldId], is_refreshed: bool) -> Option<Patch> {
        let state = self.scene.state;
        let (schema, store) = (&state.schema, &state.store);
        let is_written = |field: FieldId| written.binary_search(&field).is_ok();
        let mut components: Vec<ComponentId> = written.iter().map(|field| schema.info(*field).component).collect();
        if is_refreshed {
            components.extend(store.components(slot));
            components.sort_unstable();
        }
        components.dedup();
        let mut ops = Vec::new();
        for component in components.into_iter().filter(|component| !Schema::is_built_in(*component)) {
            let info = schema.component_info(component);
            let is_added = is_written(info.presence());
            let is_shown = self.access(slot, info.presence()) != Access::Hidden;
            // Only a successor is shown a component that is all the server's, and it may have just ceased to be one.
            let may_flip = is_refreshed && info.def.is_server_only();
            let Some(first) = store.cell(slot, info.presence()).filter(|_| is_shown) else {
                ops.extend((is_added && is_shown || may_flip).then_some((info.presence(), Op::Unset)));
                continue;
            };
            ops.extend((is_added || may_flip).then(|| (info.presence(), Op::Set(Stored::present()))));
            for field in info.own_fields().filter(|field| self.has_value(*field)) {
                let (cell, varies) = (Cell { field, ..first }, is_refreshed && self.may_vary(slot, field));
                if !(is_added || varies || is_written(field)) {
                    continue;
                }
                let op = match self.access(slot, field) {
                    Access::Hidden if varies => Op::Unset,
                    Access::Hidden => continue,
                    Access::First if !is_added => continue,
                    _ if is_added || varies => self.set(cell),
                    _ => self.edits(cell).unwrap_or_else(|| self.set(cell)),
                };
                ops.push((field, op));
            }
        }
        // The fields of the links come before the policy's presence.
        let links = written.first().filter(|field| field.0 < VISIBILITY.0 - 1).map(|_| Links::of(state, slot));
        (links.is_some() || !ops.is_empty()).then(|| Patch { id: store.pages.id(slot), birth: None, links, ops })
    }

    fn may_vary(&self, slot: Slot, field: FieldId) -> bool {
        let def = &self.scene.state.schema.info(field).def;
        let is_overridden = || self.scene.interest.audiences.overriding(slot.run(), field) != 0;
        def.recorded != Recorded::Never && (def.audience != Audience::Everyone || is_overridden())
    }

    fn edits(&self, cell: Cell) -> Option<Op> {
        let state = self.scene.state;
        let Layout::Items = state.schema.info(cell.field).layout else { return None };
        let edits = state.store.column(cell.field).collection(cell.row).edits_since(Tick(state.store.now.0 - 1))?;
        Some(Op::Edit(edits.into_iter().map(|(key, value)| (key.into(), value.map(Bytes::from_slice))).collect()))
    }

    /// A written field's firings or forced change, if it had either.
    fn signal(&self, slot: Slot, field: FieldId) -> Option<Signal> {
        let (schema, store) = (&self.scene.state.schema, &self.scene.state.store);
        let (info, column, before) = (schema.info(field), store.column(field), Tick(store.now.0 - 1));
        let cell = store.cell(slot, field).filter(|cell| column.forced(cell.row) == Some(store.now))?;
        // A component that has just been added raises no events for its fields.
        let was_present = store.column(schema.component_info(info.component).presence()).lanes_at(cell.row, before)[0];
        if was_present == 0 || Schema::is_built_in(info.component) || self.access(slot, field) != Access::Full {
            return None;
        }
        let firings =
            || (column.lanes(cell.row)[0] + Type::UNTOLD - column.lanes_at(cell.row, before)[0]) % Type::UNTOLD;
        let times = match info.def.ty {
            // A count that went back was reset, by removing the component and adding it again.
            Type::Trigger => Some(firings()).filter(|times| (1..=Type::UNTOLD / 2).contains(times)).unwrap_or(1),
            _ => 0,
        };
        (!schema.is_presence(field)).then(|| Signal { entity: store.pages.id(slot), field, times })
    }
}
