//! Lists, maps and sets, all as entries sorted by key, each with the tick of its last change.

use std::collections::VecDeque;

use imara_diff::{Algorithm, Diff, InternedInput};

use crate::base::{Order, Tick};
use crate::schema::{Bytes, Item, list_key};

/// A key with its new value, or with none to remove it.
pub(crate) type Edit<B = Bytes> = (B, Option<B>);

#[derive(Clone, Debug)]
struct Entry {
    key: Bytes,
    value: Bytes,
    stamp: Tick,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Collection {
    entries: VecDeque<Entry>,
    /// Oldest first. There are never many more than entries: past that, sending the whole is cheaper.
    removals: VecDeque<(Bytes, Tick)>,
    /// The tick of the newest removal that was forgotten.
    forgotten: Tick,
    key_bytes: usize,
    value_bytes: usize,
}

impl Collection {
    pub(super) fn new(items: &[Item]) -> Collection {
        let mut collection = Collection::default();
        collection.apply(collection.edits_to(items), None, |_, _| {});
        collection
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The total length of its keys, and of its values.
    pub(crate) fn bytes(&self) -> (usize, usize) {
        (self.key_bytes, self.value_bytes)
    }

    pub(crate) fn footprint(&self) -> usize {
        self.key_bytes + self.value_bytes + (self.entries.len() + self.removals.len()) * size_of::<Entry>()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&[u8], &[u8])> + Clone {
        self.entries.iter().map(|entry| (&entry.key[..], &entry.value[..]))
    }

    pub(crate) fn at(&self, index: usize) -> Option<(&[u8], &[u8])> {
        self.entries.get(index).map(|entry| (&entry.key[..], &entry.value[..]))
    }

    /// Where a key is, or where it would go.
    pub(crate) fn find(&self, key: &[u8]) -> Result<usize, usize> {
        self.entries.binary_search_by(|entry| entry.key[..].cmp(key))
    }

    pub(crate) fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.find(key).ok().map(|index| &self.entries[index].value[..])
    }

    /// The edits, sorted by key, that bring any state that it has had since `baseline` up to date, if it still knows.
    pub(crate) fn edits_since(&self, baseline: Tick) -> Option<Vec<Edit<&[u8]>>> {
        if baseline < self.forgotten {
            return None;
        }
        let written = self.entries.iter().filter(|entry| entry.stamp > baseline);
        let mut edits: Vec<_> = written.map(|entry| (&entry.key[..], Some(&entry.value[..]))).collect();
        let removed = self.removals.iter().rev().take_while(|removal| removal.1 > baseline);
        edits.extend(removed.map(|removal| (&removal.0[..], None)));
        // The sort is stable, so a key that came back keeps its value.
        edits.order_by_key(|edit| edit.0);
        edits.dedup_by_key(|edit| edit.0);
        Some(edits)
    }

    /// The edits, sorted by key, that turn `base` into it, if they are fewer than its entries.
    pub(crate) fn edits_from<'a>(&'a self, base: &'a [Item]) -> Option<Vec<Edit<&'a [u8]>>> {
        let is_in_base = |(key, value): &(&[u8], &[u8])| {
            base.binary_search_by(|item| item.0[..].cmp(key)).is_ok_and(|index| base[index].1[..] == **value)
        };
        let written = self.iter().take(if base.is_empty() { 0 } else { usize::MAX }).filter(|entry| !is_in_base(entry));
        let mut edits: Vec<_> = written.map(|(key, value)| (key, Some(value))).collect();
        edits.extend(base.iter().filter(|item| self.find(&item.0).is_err()).map(|item| (&item.0[..], None)));
        edits.order_unstable();
        Some(edits).filter(|edits| !base.is_empty() && edits.len() < self.len())
    }

    /// The edits, sorted by key, that turn `base` into it.
    pub(crate) fn edits_since_items(&self, base: &[Item]) -> Vec<Edit> {
        let undo = self.edits_to(base).into_iter();
        undo.map(|(key, _)| (key.clone(), self.get(&key).map(Bytes::from_slice))).collect()
    }

    /// The edits that make it hold exactly `items`.
    pub(crate) fn edits_to(&self, items: &[Item]) -> Vec<Edit> {
        let mut edits = Vec::new();
        let mut old = self.entries.iter().peekable();
        for (key, value) in items {
            while let Some(entry) = old.next_if(|entry| entry.key < *key) {
                edits.push((entry.key.clone(), None));
            }
            if old.next_if(|entry| entry.key == *key).is_none_or(|entry| entry.value != *value) {
                edits.push((key.clone(), Some(value.clone())));
            }
        }
        edits.extend(old.map(|entry| (entry.key.clone(), None)));
        edits
    }

    /// Few edits that make a list hold the values of `items` in order: items that stay keep their places.
    pub(crate) fn list_edits_to(&self, items: &[Item]) -> Vec<Edit> {
        self.keeping_places(items).unwrap_or_else(|| self.edits_to(items))
    }

    fn keeping_places(&self, items: &[Item]) -> Option<Vec<Edit>> {
        let mut input = InternedInput::default();
        input.update_before(self.iter().map(|entry| entry.1));
        input.update_after(items.iter().map(|item| &item.1[..]));
        let key = |index: usize| self.entries.get(index).map(|entry| &entry.key);
        let mut edits: Vec<Edit> = Vec::new();
        for hunk in Diff::compute(Algorithm::Myers, &input).hunks() {
            let (start, end) = (hunk.before.start as usize, hunk.before.end as usize);
            let mut values =
                items[hunk.after.start as usize..hunk.after.end as usize].iter().map(|item| item.1.clone());
            for index in start..end {
                edits.push((key(index)?.clone(), values.next()));
            }
            let mut before = end.checked_sub(1).and_then(key).cloned();
            if let (None, Some(first)) = (&before, key(0)) {
                // Whole numbers are the shortest places, so count back far enough for all that goes in front.
                before = Some(list_key::whole(list_key::split(first).0.checked_sub(values.len() as u32 + 1)?));
            }
            for value in values {
                let place = list_key::between(before.as_deref(), key(end).map(|key| &key[..]))?;
                edits.push((place.clone(), Some(value)));
                before = Some(place);
            }
        }
        Some(edits)
    }

    /// Applies edits that are sorted by key, and tells `note` each key that really changed, with its old value.
    pub(super) fn apply(&mut self, edits: Vec<Edit>, now: Option<Tick>, mut note: impl FnMut(&Bytes, Option<&Bytes>)) {
        // Many edits are merged in one pass: `rest` holds the entries that are still to come.
        let mut rest = if edits.len() > 16 { std::mem::take(&mut self.entries) } else { VecDeque::new() };
        for (key, value) in edits {
            while let Some(entry) = rest.pop_front_if(|entry| entry.key <= key) {
                self.entries.push_back(entry);
            }
            let found = self.find(&key);
            let old = found.ok().map(|index| &self.entries[index].value);
            if old == value.as_ref() {
                continue;
            }
            note(&key, old);
            if let Some(old) = found.ok().and_then(|index| self.entries.remove(index)) {
                self.key_bytes -= old.key.len();
                self.value_bytes -= old.value.len();
            }
            match value {
                Some(value) => {
                    self.key_bytes += key.len();
                    self.value_bytes += value.len();
                    let (Ok(index) | Err(index)) = found;
                    self.entries.insert(index, Entry { key, value, stamp: now.unwrap_or_default() });
                }
                None => self.removals.extend(now.map(|now| (key, now))),
            }
        }
        self.entries.append(&mut rest);
        while self.removals.len() > self.entries.len() + 8 {
            self.forgotten = self.removals.pop_front().map_or(self.forgotten, |removal| removal.1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assign(list: &mut Collection, values: &[u16]) -> usize {
        let place = |index: u32| list_key::whole(list_key::FIRST + index);
        let items: Vec<Item> =
            (0..).zip(values).map(|(at, value)| (place(at), value.to_le_bytes()[..].into())).collect();
        let edits = list.list_edits_to(&items);
        assert!(edits.is_sorted_by(|a, b| a.0 < b.0));
        let count = edits.len();
        list.apply(edits, Some(Tick(1)), |_, _| {});
        assert!(list.iter().map(|entry| entry.1).eq(items.iter().map(|item| &item.1[..])));
        count
    }

    #[test]
    fn u28_a_queue_that_moves_on_by_one_takes_two_edits() {
        let mut list = Collection::default();
        assign(&mut list, &(0..1000).collect::<Vec<_>>());
        assert_eq!(assign(&mut list, &(1..1001).collect::<Vec<_>>()), 2);
    }

    #[test]
    fn a_list_stays_in_order_when_one_gap_is_split_until_places_run_out() {
        let (mut list, mut values) = (Collection::default(), vec![0, 1]);
        let mut renumbered = 0;
        for value in 2..1200 {
            values.insert(values.len() / 2, value);
            renumbered += usize::from(assign(&mut list, &values) > 2);
            assert!(list.iter().all(|entry| entry.0.len() <= list_key::LONGEST));
        }
        assert!((1..30).contains(&renumbered), "{renumbered}");
    }
}
