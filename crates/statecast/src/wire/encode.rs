//! Writes a [block](super::block) from the store. It depends only on its slots, its form and who is looking.

use super::entries::{Extent, write_entries};
use super::{Form, Labels, Samples};
use crate::base::{Slot, Tick, ones};
use crate::bits::BitWriter;
use crate::codec::{self, Lane, Past};
use crate::schema::{
    Audience, ComponentId, FIRST_OWN_FIELD, FieldId, FieldInfo, Layout, Schema, Stored, Type, write_text,
};
use crate::store::{Column, Store};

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
    rows: [u32; 64],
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
    slots: &'a [Slot],
    form: Form,
    sights: &'a S,
}

fn select(among: u64, test: impl Fn(usize) -> bool) -> u64 {
    ones(among).fold(0, |mask, index| mask | u64::from(test(index)) << index)
}

impl Encoder {
    /// Writes all that follows the block's form and slots. Gives up, with `None`, once `w` would be longer than `limit`.
    pub(crate) fn block(
        &mut self,
        (schema, store): (&Schema, &Store),
        (form, slots): (Form, &[Slot]),
        sights: &impl Sights,
        limit: usize,
        w: &mut BitWriter,
    ) -> Option<()> {
        let (block, start) = (Block { schema, store, slots, form, sights }, w.len());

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
            let rows = block.rows(component);
            let added = match form {
                Form::Update { baseline, .. } | Form::Refresh { baseline, .. } => {
                    changed_after(store.column(info.presence()), &rows, rows.exist, baseline)
                }
                _ => 0,
            };
            for field in fields.filter(|field| added != 0 || !is_quiet(*field)) {
                let among = if field == info.presence() { rows.exist } else { rows.present };
                let pick = block.pick(field, &rows, among, added);
                if pick.outright | pick.changes != 0 {
                    self.picks.push(Pick { rows: self.rows.len(), ..pick });
                }
            }
            self.rows.push(rows);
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
        let Layout::Lanes(widths) = &block.schema.info(pick.field).layout else { return };
        let (column, rows) = (block.store.column(pick.field), &self.rows[pick.rows].rows);
        let (newer, older) = samples.ticks(block.store.now);
        let mut chosen = [0; 64];
        let count = ones(pick.changes).zip(&mut chosen).map(|(index, row)| *row = rows[index]).count();
        column.gather(&chosen[..count], (newer, older), [&mut self.now, &mut self.newer, &mut self.older]);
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

fn changed_after(column: &Column, rows: &Rows, among: u64, baseline: Tick) -> u64 {
    if column.latest() <= baseline {
        return 0;
    }
    among & column.changed_after(&rows.rows[..64 - among.leading_zeros() as usize], baseline)
}

impl<'a, S> Block<'a, S> {
    /// What a field of an entering entity starts as.
    fn base(&self, slot: Slot, field: FieldId) -> &'a Stored {
        let prefab = self.store.pages.prefab(slot).map(|prefab| &self.schema.prefabs[prefab.0 as usize]);
        self.schema.base(prefab, field)
    }
}

impl<S: Sights> Block<'_, S> {
    fn rows(&self, component: ComponentId) -> Rows {
        let mut rows = Rows { rows: [0; 64], exist: 0, present: 0 };
        for (index, slot) in self.slots.iter().enumerate() {
            if let Some((first, present)) = self.store.rows(component, slot.page()) {
                rows.rows[index] = (first + slot.index()) as u32;
                rows.exist |= 1 << index;
                rows.present |= (present >> slot.index() & 1) << index;
            }
        }
        rows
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
    fn pick(&self, field: FieldId, rows: &Rows, among: u64, added: u64) -> Pick {
        let (info, column) = (self.schema.info(field), self.store.column(field));
        let row = |index: usize| rows.rows[index] as usize;
        let (full, first) = self.access(field, info, among);
        let is_trigger = matches!(info.def.ty, Type::Trigger) && info.def.audience != Audience::Server;
        let first = if is_trigger { 0 } else { first };
        let hidden = among & !(full | first);
        let forced_after = |among: u64, tick: Tick| match column.has_forced() {
            true => select(among, |index| column.forced(row(index)).is_some_and(|forced| forced > tick)),
            false => 0,
        };
        let mut pick = Pick { field, rows: 0, outright: 0, changes: 0, blank: 0, whole: first, forced: 0 };
        match self.form {
            Form::Update { baseline, samples } => {
                let changed = changed_after(column, rows, full, baseline);
                pick.forced = forced_after(changed, baseline);
                let has_samples = samples.is_some() && matches!(info.layout, Layout::Lanes(_));
                if has_samples && field >= FIRST_OWN_FIELD && !self.schema.is_presence(field) {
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
                pick.outright = changed_after(column, rows, full, baseline) | varies & !first | first & added;
            }
            _ => {
                let base = |index: usize| self.base(self.slots[index], field);
                pick.forced = forced_after(full, Tick(self.store.now.0.saturating_sub(FORCED_MEMORY)));
                pick.blank = select(hidden, |index| is_trigger || *base(index) != info.default);
                pick.outright = select(full | first, |index| !column.holds(row(index), base(index)));
                pick.outright |= pick.blank | pick.forced;
            }
        }
        pick
    }
}
