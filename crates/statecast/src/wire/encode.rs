//! Writes a [block](super::block) from the store. It depends only on its slots, its form and who is looking.

use super::entries::{Extent, write_entries};
use super::{Form, Labels, Samples};
use crate::base::{Slot, Tick, ones};
use crate::bits::BitWriter;
use crate::codec::{self, Lane, Past};
use crate::schema::{
    Audience, ComponentId, FIRST_OWN_FIELD, FieldId, FieldInfo, Layout, Schema, Stored, Type, write_text,
};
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
struct Rows {
    /// Left at zero if the table of recent samples has all that is needed.
    rows: [u32; 64],
    /// In that table, where it has every change since the baseline. Only the entities that it lists then `exist`.
    places: [u32; 64],
    exist: u64,
    present: u64,
}

/// Which entities carry one field, and how.
#[derive(Clone, Copy, Debug)]
struct Pick {
    field: FieldId,
    /// Index into `Encoder::rows`.
    rows: usize,
    outright: u64,
    changes: u64,
    /// Of `outright`: sent as the default, sent whole, and marked as forced.
    blank: u64,
    whole: u64,
    forced: u64,
}

/// Space to work in, so that encoding does not allocate.
#[derive(Debug)]
pub(crate) struct Encoder {
    /// Only while traffic is counted.
    pub(crate) labels: Option<Labels>,
    components: Vec<ComponentId>,
    rows: Vec<Rows>,
    picks: Vec<Pick>,
    now: Vec<Lane>,
    newer: Vec<Lane>,
    older: Vec<Lane>,
}

impl Default for Encoder {
    fn default() -> Encoder {
        // Enough for identities. Few games have a field of the most lanes, and a process may hold many encoders.
        let lanes = || vec![[0; 64]; 3];
        Encoder {
            labels: None,
            components: vec![],
            rows: vec![],
            picks: vec![],
            now: lanes(),
            newer: lanes(),
            older: lanes(),
        }
    }
}

struct Block<'a, S> {
    schema: &'a Schema,
    store: &'a Store,
    recent: &'a Recent,
    slots: &'a [Slot],
    form: Form,
    sights: &'a S,
    /// They enter, and are all of one prefab or of none.
    is_alike: bool,
}

fn select(among: u64, test: impl Fn(usize) -> bool) -> u64 {
    ones(among).fold(0, |mask, index| mask | u64::from(test(index)) << index)
}

impl Encoder {
    /// Writes all that follows the block's form and slots. Gives up, with `None`, once `w` would be longer than `limit`.
    pub(crate) fn block(
        &mut self,
        (schema, store, recent): (&Schema, &Store, &Recent),
        (form, slots): (Form, &[Slot]),
        sights: &impl Sights,
        limit: usize,
        w: &mut BitWriter,
    ) -> Option<()> {
        let prefab = |slot: &Slot| store.pages.prefab(*slot);
        let is_alike = matches!(form, Form::Enter { .. }) && slots.iter().all(|slot| prefab(slot) == prefab(&slots[0]));
        let (block, start) = (Block { schema, store, recent, slots, form, sights, is_alike }, w.len());

        match form {
            Form::Leave(_) => return Some(()),
            Form::Enter { .. } => self.write_identities(&block, w),
            _ => {}
        }
        self.pick(&block);

        let mut next = 0;
        for index in 0..self.picks.len() {
            let pick = self.picks[index];
            self.widen(schema.info(pick.field).default.lanes().len());
            if pick.outright != 0 {
                write_field(pick.field, &mut next, pick.outright, slots.len(), w);
                self.write_forced(&block, pick, w);
                let values = w.len();
                self.write_outright(&block, pick, limit, w)?;
                self.label(values, Some(pick.field), w);
            }
        }
        w.bit(false);
        if let Form::Update { samples: Some(samples), .. } = form {
            let mut next = FIRST_OWN_FIELD.0;
            for index in 0..self.picks.len() {
                let pick = self.picks[index];
                if pick.changes != 0 {
                    write_field(pick.field, &mut next, pick.changes, slots.len(), w);
                    let values = w.len();
                    self.write_changes(&block, pick, samples, w);
                    self.label(values, Some(pick.field), w);
                }
            }
            w.bit(false);
        }
        if let Form::Enter { .. } = form {
            self.label(start, None, w);
        }
        (w.len() <= limit).then_some(())
    }

    #[inline]
    fn label(&mut self, start: usize, field: Option<FieldId>, w: &BitWriter) {
        if let Some(labels) = &mut self.labels {
            labels.add(start..w.len(), field);
        }
    }

    #[inline]
    fn widen(&mut self, lanes: usize) {
        if self.now.len() < lanes {
            [&mut self.now, &mut self.newer, &mut self.older].into_iter().for_each(|all| all.resize(lanes, [0; 64]));
        }
    }

    fn write_identities<S>(&mut self, block: &Block<S>, w: &mut BitWriter) {
        let pages = &block.store.pages;
        for (index, slot) in block.slots.iter().enumerate() {
            [self.now[0][index], self.now[1][index]] = pages.id(*slot).to_lanes();
            self.now[2][index] = pages.prefab(*slot).map_or(0, |prefab| prefab.0 + 1);
        }
        codec::write_values(w, &[32, 32], block.slots.len(), &self.now[..2], &super::decode::USUAL_ID);
        codec::write_values(w, &[17], block.slots.len(), &self.now[2..3], &[0]);
    }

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

    fn pick(&mut self, block: &Block<impl Sights>) {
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

    fn write_forced<S>(&self, block: &Block<S>, pick: Pick, w: &mut BitWriter) {
        w.bit(pick.forced != 0);
        for index in ones(if pick.forced != 0 { pick.outright } else { 0 }) {
            let tick = block.store.column(pick.field).forced(self.rows[pick.rows].rows[index] as usize);
            w.uint(tick.filter(|_| pick.forced >> index & 1 != 0).map_or(0, |tick| block.store.now.0 - tick.0 + 1));
        }
    }

    fn write_outright<S>(&mut self, block: &Block<S>, pick: Pick, limit: usize, w: &mut BitWriter) -> Option<()> {
        let (info, column) = (block.schema.info(pick.field), block.store.column(pick.field));
        let entities = || ones(pick.outright).map(|index| (1u64 << index, self.rows[pick.rows].rows[index] as usize));
        match (&info.layout, &info.default) {
            (Layout::Lanes(widths), default) => {
                let blank = if matches!(info.def.ty, Type::Trigger) { &[Type::UNTOLD] } else { default.lanes() };
                for (index, (bit, row)) in entities().enumerate() {
                    scatter(&mut self.now, index, if pick.blank & bit != 0 { blank } else { column.lanes(row) });
                }
                codec::write_values(w, widths, pick.outright.count_ones() as usize, &self.now, default.lanes());
            }
            (_, Stored::Items(default)) => {
                let ty = &info.def.ty;
                for (bit, row) in entities() {
                    let edits = match block.form {
                        Form::Update { baseline, .. } | Form::Refresh { baseline, .. } if pick.whole & bit == 0 => {
                            column.collection(row).edits_since(baseline)
                        }
                        Form::Enter { .. } => {
                            match block.base(block.slots[bit.trailing_zeros() as usize], pick.field) {
                                Stored::Items(base) => column.collection(row).edits_from(base),
                                _ => None,
                            }
                        }
                        _ => None,
                    };
                    if pick.blank & bit != 0 {
                        let entries = default.iter().map(|item| (&item.0[..], Some(&item.1[..])));
                        write_entries(ty, Extent::Whole, entries, limit, w)?;
                    } else if let Some(edits) = edits {
                        write_entries(ty, Extent::Edits, edits.iter().copied(), limit, w)?;
                    } else {
                        let entries = column.collection(row).iter().map(|(key, value)| (key, Some(value)));
                        write_entries(ty, Extent::Whole, entries, limit, w)?;
                    }
                }
            }
            (_, default) => {
                for (bit, row) in entities() {
                    let bytes = match default {
                        Stored::Blob(default) if pick.blank & bit != 0 => default,
                        _ => column.blob(row),
                    };
                    (w.len() + 8 * bytes.len() <= limit).then(|| write_text(w, bytes))?;
                }
            }
        }
        (w.len() <= limit).then_some(())
    }

    fn write_changes<S>(&mut self, block: &Block<S>, pick: Pick, samples: Samples, w: &mut BitWriter) {
        let (info, rows) = (block.schema.info(pick.field), &self.rows[pick.rows]);
        let Layout::Lanes(widths) = &info.layout else { return };
        let ticks = samples.ticks(block.store.now);
        let table = block.table(info.component).filter(|table| table.reaches(ticks.1));
        let (all, mut some) = (if table.is_some() { &rows.places } else { &rows.rows }, [0; 64]);
        let chosen = if pick.changes & pick.changes.wrapping_add(1) == 0 {
            &all[..pick.changes.trailing_ones() as usize]
        } else {
            let count = ones(pick.changes).zip(&mut some).map(|(index, one)| *one = all[index & 63]).count();
            &some[..count]
        };
        let (count, out) = (chosen.len(), [&mut self.now[..], &mut self.newer, &mut self.older]);
        match table {
            Some(table) => table.gather(pick.field, chosen, ticks, out),
            None => block.store.column(pick.field).gather(chosen, ticks, out),
        }
        let past = Past { newer: &self.newer, older: &self.older, age: samples.age.into(), gap: samples.gap.into() };
        codec::write_changes(w, widths, count, &self.now, &past);
    }
}

#[inline]
fn scatter(columns: &mut [Lane], index: usize, lanes: &[u32]) {
    columns.iter_mut().zip(lanes).for_each(|(column, lane)| column[index & 63] = *lane);
}

fn write_field(field: FieldId, next: &mut u32, carriers: u64, count: usize, w: &mut BitWriter) {
    w.bit(true);
    w.uint((field.0 - std::mem::replace(next, field.0 + 1)).into());
    codec::write_subset(w, carriers, count);
}

impl<'a, S> Block<'a, S> {
    #[inline]
    fn table(&self, component: ComponentId) -> Option<&'a RecentTable> {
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
    fn base(&self, slot: Slot, field: FieldId) -> &'a Stored {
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
