//! Writes a [block](super::block) from the store. It depends only on its slots, its form and who is looking.

use super::entries::{Extent, write_entries};
use super::pick::{Block, Pick, Picker, Sights};
use super::{Form, Labels, Samples};
use crate::base::{Slot, ones};
use crate::bits::BitWriter;
use crate::codec::{self, Lane, Past};
use crate::schema::{FIRST_OWN_FIELD, FieldId, Layout, Schema, Stored, Type, write_text};
use crate::store::{Recent, Store};

/// Space to work in, so that encoding does not allocate.
#[derive(Debug)]
pub(crate) struct Encoder {
    /// Only while traffic is counted.
    pub(crate) labels: Option<Labels>,
    picker: Picker,
    now: Vec<Lane>,
    newer: Vec<Lane>,
    older: Vec<Lane>,
}

impl Default for Encoder {
    fn default() -> Encoder {
        // Enough for identities. Few games have a field of the most lanes, and a process may hold many encoders.
        let lanes = || vec![[0; 64]; 3];
        Encoder { labels: None, picker: Picker::default(), now: lanes(), newer: lanes(), older: lanes() }
    }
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
        self.picker.pick(&block);

        let mut next = 0;
        for index in 0..self.picker.picks.len() {
            let pick = self.picker.picks[index];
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
            for index in 0..self.picker.picks.len() {
                let pick = self.picker.picks[index];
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

    fn write_forced<S>(&self, block: &Block<S>, pick: Pick, w: &mut BitWriter) {
        w.bit(pick.forced != 0);
        for index in ones(if pick.forced != 0 { pick.outright } else { 0 }) {
            let tick = block.store.column(pick.field).forced(self.picker.rows[pick.rows].rows[index] as usize);
            w.uint(tick.filter(|_| pick.forced >> index & 1 != 0).map_or(0, |tick| block.store.now.0 - tick.0 + 1));
        }
    }

    fn write_outright<S>(&mut self, block: &Block<S>, pick: Pick, limit: usize, w: &mut BitWriter) -> Option<()> {
        let (info, column) = (block.schema.info(pick.field), block.store.column(pick.field));
        let entities =
            || ones(pick.outright).map(|index| (1u64 << index, self.picker.rows[pick.rows].rows[index] as usize));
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
        let (info, rows) = (block.schema.info(pick.field), &self.picker.rows[pick.rows]);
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
