//! Chooses what a [block](super::block) carries: which entities carry each field, and whether whole or as changes.

use super::Form;
use crate::base::{Slot, Tick, ones};
use crate::schema::{Audience, ComponentId, FIRST_OWN_FIELD, FieldId, FieldInfo, Layout, Schema, Stored, Type};
use crate::store::{Recent, RecentTable, Store};

/// An entity that enters again still reports changes that were forced this many ticks ago.
const FORCED_MEMORY: u64 = 1024;

/// How much of a field a client is sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// Nothing, so it reads the default.
    Hidden,
    /// Its value when the entity or component arrives, and no changes.
    First,
    /// Its value and its changes.
    Full,
}

/// Who a block is for.
pub(crate) trait Sights {
    /// Whether any of the block's entities may have an audience of its own for a field.
    fn has_overrides(&self) -> bool;

    /// Whether it is for a successor.
    fn sees_all(&self) -> bool;
    fn access(&self, slot: Slot, field: FieldId) -> Access;
    fn is_overridden(&self, slot: Slot, field: FieldId) -> bool;
}

/// The rows of a block's entities in one component. Masks here and in `Pick` count entities within the block.
#[derive(Debug)]
pub(super) struct Rows {
    /// Left at zero if the table of recent samples has all that is needed.
    pub(super) rows: [u32; 64],
    /// In that table, where it has every change since the baseline. Only the entities that it lists then `exist`.
    pub(super) places: [u32; 64],
    exist: u64,
    present: u64,
}

/// Which entities carry one field, and how.
#[derive(Clone, Copy, Debug)]
pub(super) struct Pick {
    pub(super) field: FieldId,
    /// Index into `Picker::rows`.
    pub(super) rows: usize,
    pub(super) outright: u64,
    pub(super) changes: u64,
    /// Of `outright`: sent as the default, sent whole, and marked as forced.
    pub(super) blank: u64,
    pub(super) whole: u64,
    pub(super) forced: u64,
}

pub(super) struct Block<'a, S> {
    pub(super) schema: &'a Schema,
    pub(super) store: &'a Store,
    pub(super) recent: &'a Recent,
    pub(super) slots: &'a [Slot],
    pub(super) form: Form,
    pub(super) sights: &'a S,
    /// They enter, and are all of one prefab or of none.
    pub(super) is_alike: bool,
}

fn select(among: u64, test: impl Fn(usize) -> bool) -> u64 {
    ones(among).fold(0, |mask, index| mask | u64::from(test(index)) << index)
}

/// The choices for the last block, in order of field.
#[derive(Debug, Default)]
pub(super) struct Picker {
    components: Vec<ComponentId>,
    pub(super) rows: Vec<Rows>,
    pub(super) picks: Vec<Pick>,
}

impl Picker {
    /// Lists the components that the block may have something to say about.
    fn list_components<S>(&mut self, block: &Block<S>) {
        self.components.clear();
        if let Form::Update { baseline, .. } = block.form
            && let Some(stirring) = block.store.stirring(baseline)
        {
            return self.components.extend(stirring);
        }
        let mut last: &[ComponentId] = &[];
        for page in block.slots.chunk_by(|a, b| a.page() == b.page()) {
            let components = block.store.pages.components(page[0].page());
            if !components.iter().eq(std::mem::replace(&mut last, components)) {
                self.components.extend_from_slice(components);
            }
        }
        self.components.sort_unstable();
        self.components.dedup();
    }

    pub(super) fn pick(&mut self, block: &Block<impl Sights>) {
        let Block { schema, store, form, .. } = *block;
        self.list_components(block);
        self.rows.clear();
        self.picks.clear();
        for &component in &self.components {
            let info = schema.component_info(component);
            let fields = info.fields.clone().map(FieldId);
            let is_quiet =
                |field| matches!(form, Form::Update { baseline, .. } if store.column(field).latest() <= baseline);
            if fields.clone().all(is_quiet) {
                continue;
            }
            let (index, table) = (self.rows.len(), block.table(component));
            let rows = self.rows.push_mut(Rows { rows: [0; 64], places: [0; 64], exist: u64::MAX, present: u64::MAX });
            if let Some(table) = table {
                rows.exist = table.find(block.slots, &mut rows.places);
                rows.present = rows.exist;
            }
            let is_tabled = |table| fields.clone().all(|field| is_quiet(field) || block.is_tabled(table, field));
            match table.filter(|table| is_tabled(*table)) {
                Some(table) => block.prefetch(table, rows),
                None => block.find_rows(component, rows),
            }
            let added = match form {
                Form::Update { baseline, .. } | Form::Refresh { baseline, .. } => {
                    block.changed_after(info.presence(), (rows, table), rows.exist, baseline)
                }
                _ => 0,
            };
            for field in fields.filter(|field| added != 0 || !is_quiet(*field)) {
                let among = if field == info.presence() { rows.exist } else { rows.present };
                let pick = block.pick(field, (rows, table), among, added);
                if pick.outright | pick.changes != 0 {
                    self.picks.push(Pick { rows: index, ..pick });
                }
            }
        }
    }
}

impl<'a, S> Block<'a, S> {
    #[inline]
    pub(super) fn table(&self, component: ComponentId) -> Option<&'a RecentTable> {
        let Form::Update { baseline, .. } = self.form else { return None };
        self.recent.table(component, baseline)
    }

    /// Whether a field can only be sent as changes from samples that the table has.
    #[inline]
    fn is_tabled(&self, table: &RecentTable, field: FieldId) -> bool {
        let Form::Update { baseline, samples: Some(samples) } = self.form else { return false };
        table.reaches(samples.ticks(self.store.now).1)
            && self.takes_changes(field)
            && self.store.column(field).latest_forced() <= baseline
    }

    #[inline]
    fn takes_changes(&self, field: FieldId) -> bool {
        matches!(self.schema.info(field).layout, Layout::Lanes(_))
            && field >= FIRST_OWN_FIELD
            && !self.schema.is_presence(field)
    }

    /// The processor finds neighbours by itself.
    #[inline]
    fn prefetch(&self, table: &RecentTable, rows: &Rows) {
        let places = &rows.places[..self.slots.len()];
        if let Form::Update { samples: Some(samples), .. } = self.form
            && places[places.len() - 1].abs_diff(places[0]) > 128
        {
            table.prefetch(places, samples.ticks(self.store.now));
        }
    }

    #[inline]
    fn changed_after(
        &self,
        field: FieldId,
        (rows, table): (&Rows, Option<&RecentTable>),
        among: u64,
        tick: Tick,
    ) -> u64 {
        let (column, count) = (self.store.column(field), 64 - among.leading_zeros() as usize);
        match table {
            _ if column.latest() <= tick => 0,
            Some(table) => among & table.changed_after(field, &rows.places[..count], tick),
            None => among & column.changed_after(&rows.rows[..count], tick),
        }
    }

    /// The same as `base`, if all the entities are of one prefab.
    fn shared_base(&self, field: FieldId) -> Option<&'a Stored> {
        self.is_alike.then(|| self.base(self.slots[0], field))
    }

    /// What a field of an entering entity starts as.
    pub(super) fn base(&self, slot: Slot, field: FieldId) -> &'a Stored {
        let prefab = self.store.pages.prefab(slot).map(|prefab| &self.schema.prefabs[prefab.0 as usize]);
        self.schema.base(prefab, field)
    }
}

impl<S: Sights> Block<'_, S> {
    fn find_rows(&self, component: ComponentId, rows: &mut Rows) {
        let (mut exist, mut present) = (0, 0);
        for (index, slot) in (0..64).zip(self.slots) {
            if let Some((first, holders)) = self.store.rows(component, slot.page()) {
                rows.rows[index] = (first + slot.index()) as u32;
                exist |= 1 << index;
                present |= (holders >> slot.index() & 1) << index;
            }
        }
        (rows.exist, rows.present) = (rows.exist & exist, rows.present & present);
    }

    /// Of `among`: the entities with full access to a field, and those with access to its first value.
    fn access(&self, field: FieldId, info: &FieldInfo, among: u64) -> (u64, u64) {
        let with = |access| select(among, |index| self.sights.access(self.slots[index], field) == access);
        match info.def.audience {
            _ if self.sights.sees_all() => (among, 0),
            Audience::Server => (0, 0),
            Audience::Everyone if !self.sights.has_overrides() => (among, 0),
            _ => (with(Access::Full), with(Access::First)),
        }
    }

    /// `added` are the entities whose presence in the component changed after the baseline.
    fn pick(&self, field: FieldId, found: (&Rows, Option<&RecentTable>), among: u64, added: u64) -> Pick {
        let (info, column) = (self.schema.info(field), self.store.column(field));
        let row = |index: usize| found.0.rows[index] as usize;
        let (full, first) = self.access(field, info, among);
        let is_trigger = matches!(info.def.ty, Type::Trigger) && info.def.audience != Audience::Server;
        let first = if is_trigger { 0 } else { first };
        let hidden = among & !(full | first);
        let forced_after = |among: u64, tick: Tick| match column.latest_forced() > tick {
            true => select(among, |index| column.forced(row(index)).is_some_and(|forced| forced > tick)),
            false => 0,
        };
        let mut pick = Pick { field, rows: 0, outright: 0, changes: 0, blank: 0, whole: first, forced: 0 };
        match self.form {
            Form::Update { baseline, samples } => {
                let changed = self.changed_after(field, found, full, baseline);
                pick.forced = forced_after(changed, baseline);
                if samples.is_some() && self.takes_changes(field) {
                    pick.changes = changed & !pick.forced;
                }
                pick.blank = if is_trigger { hidden & added } else { 0 };
                pick.outright = changed & !pick.changes | first & added | pick.blank;
            }
            Form::Refresh { baseline, .. } => {
                let varies = match info.def.audience {
                    Audience::Server => 0,
                    Audience::Everyone => select(among, |index| self.sights.is_overridden(self.slots[index], field)),
                    _ => among,
                };
                pick.forced = forced_after(full, baseline);
                (pick.blank, pick.whole) = (hidden & varies, first | varies);
                pick.outright = self.changed_after(field, found, full, baseline) | varies & !first | first & added;
            }
            _ => {
                let shared = self.shared_base(field);
                let base = |index: usize| shared.unwrap_or_else(|| self.base(self.slots[index], field));
                pick.forced = forced_after(full, Tick(self.store.now.0.saturating_sub(FORCED_MEMORY)));
                pick.blank = select(hidden, |index| is_trigger || *base(index) != info.default);
                pick.outright = select(full | first, |index| !column.holds(row(index), base(index)));
                pick.outright |= pick.blank | pick.forced;
            }
        }
        pick
    }
}
