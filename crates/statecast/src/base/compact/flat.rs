//! Sorted vectors, with those methods of `BTreeMap` and `BTreeSet` that the core uses.

use std::ops::{Bound, Index, RangeBounds, RangeFull};

#[derive(Clone, Debug)]
pub(crate) struct FlatMap<K, V>(Vec<(K, V)>);

pub(crate) struct Entry<'a, K, V>(&'a mut FlatMap<K, V>, K);

impl<K, V> Default for FlatMap<K, V> {
    fn default() -> Self {
        FlatMap(Vec::new())
    }
}

impl<K: Ord, V> FlatMap<K, V> {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    fn find(&self, key: &K) -> Result<usize, usize> {
        self.0.binary_search_by(|entry| entry.0.cmp(key))
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn contains_key(&self, key: &K) -> bool {
        self.find(key).is_ok()
    }

    pub(crate) fn get(&self, key: &K) -> Option<&V> {
        Some(&self.0.get(self.find(key).ok()?)?.1)
    }

    pub(crate) fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        let index = self.find(key).ok()?;
        Some(&mut self.0.get_mut(index)?.1)
    }

    pub(crate) fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.find(&key) {
            Ok(index) => return Some(std::mem::replace(&mut self.0[index].1, value)),
            Err(index) => self.0.insert(index, (key, value)),
        }
        None
    }

    pub(crate) fn remove(&mut self, key: &K) -> Option<V> {
        Some(self.0.remove(self.find(key).ok()?).1)
    }

    pub(crate) fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        Entry(self, key)
    }

    pub(crate) fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        self.0.retain_mut(|(key, value)| keep(key, value));
    }

    pub(crate) fn extract_if(
        &mut self,
        _: RangeFull,
        mut goes: impl FnMut(&K, &mut V) -> bool,
    ) -> impl Iterator<Item = (K, V)> {
        self.0.extract_if(.., move |(key, value)| goes(key, value))
    }

    pub(crate) fn range<R: RangeBounds<K>>(&self, range: R) -> impl Iterator<Item = (&K, &V)> + use<'_, K, V, R> {
        let start = match range.start_bound() {
            Bound::Included(key) => self.find(key).unwrap_or_else(|index| index),
            Bound::Excluded(key) => self.find(key).map_or_else(|index| index, |index| index + 1),
            Bound::Unbounded => 0,
        };
        self.0[start..].iter().take_while(move |entry| range.contains(&entry.0)).map(|(key, value)| (key, value))
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &V)> {
        self.into_iter()
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (&K, &mut V)> {
        self.0.iter_mut().map(|(key, value)| (&*key, value))
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &K> {
        self.0.iter().map(|entry| &entry.0)
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &V> {
        self.0.iter().map(|entry| &entry.1)
    }

    pub(crate) fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        self.0.iter_mut().map(|entry| &mut entry.1)
    }

    pub(crate) fn into_keys(self) -> impl Iterator<Item = K> {
        self.0.into_iter().map(|entry| entry.0)
    }

    pub(crate) fn into_values(self) -> impl Iterator<Item = V> {
        self.0.into_iter().map(|entry| entry.1)
    }
}

impl<'a, K: Ord, V> Entry<'a, K, V> {
    pub(crate) fn or_insert(self, value: V) -> &'a mut V {
        let Entry(map, key) = self;
        let index = map.find(&key).unwrap_or_else(|index| {
            map.0.insert(index, (key, value));
            index
        });
        &mut map.0[index].1
    }

    pub(crate) fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert(V::default())
    }
}

impl<K: Ord, V> Index<&K> for FlatMap<K, V> {
    type Output = V;

    fn index(&self, key: &K) -> &V {
        self.get(key).expect("the map has the key")
    }
}

impl<K: Ord, V> Extend<(K, V)> for FlatMap<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        entries.into_iter().for_each(|(key, value)| _ = self.insert(key, value));
    }
}

impl<K: Ord, V> FromIterator<(K, V)> for FlatMap<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<K, V> IntoIterator for FlatMap<K, V> {
    type Item = (K, V);
    type IntoIter = std::vec::IntoIter<(K, V)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, K, V> IntoIterator for &'a FlatMap<K, V> {
    type Item = (&'a K, &'a V);
    type IntoIter = std::iter::Map<std::slice::Iter<'a, (K, V)>, fn(&'a (K, V)) -> Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter().map(|(key, value)| (key, value))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct FlatSet<K>(FlatMap<K, ()>);

impl<K> Default for FlatSet<K> {
    fn default() -> Self {
        FlatSet(FlatMap::default())
    }
}

impl<K: Ord> FlatSet<K> {
    pub(crate) fn new() -> Self {
        Self::default()
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn contains(&self, key: &K) -> bool {
        self.0.contains_key(key)
    }

    pub(crate) fn insert(&mut self, key: K) -> bool {
        self.0.insert(key, ()).is_none()
    }

    pub(crate) fn remove(&mut self, key: &K) -> bool {
        self.0.remove(key).is_some()
    }

    pub(crate) fn first(&self) -> Option<&K> {
        self.iter().next()
    }

    pub(crate) fn pop_first(&mut self) -> Option<K> {
        (!self.is_empty()).then(|| self.0.0.remove(0).0)
    }

    pub(crate) fn split_off(&mut self, key: &K) -> Self {
        let index = self.0.find(key).unwrap_or_else(|index| index);
        FlatSet(FlatMap(self.0.0.split_off(index)))
    }

    pub(crate) fn extract_if(&mut self, all: RangeFull, mut goes: impl FnMut(&K) -> bool) -> impl Iterator<Item = K> {
        self.0.extract_if(all, move |key, ()| goes(key)).map(|entry| entry.0)
    }

    pub(crate) fn range<R: RangeBounds<K>>(&self, range: R) -> impl Iterator<Item = &K> + use<'_, K, R> {
        self.0.range(range).map(|entry| entry.0)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &K> {
        self.0.keys()
    }
}

impl<K: Ord> Extend<K> for FlatSet<K> {
    fn extend<I: IntoIterator<Item = K>>(&mut self, keys: I) {
        keys.into_iter().for_each(|key| _ = self.insert(key));
    }
}

impl<K: Ord> FromIterator<K> for FlatSet<K> {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        FlatSet(keys.into_iter().map(|key| (key, ())).collect())
    }
}

impl<K> IntoIterator for FlatSet<K> {
    type Item = K;
    type IntoIter = std::iter::Map<std::vec::IntoIter<(K, ())>, fn((K, ())) -> K>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter().map(|entry| entry.0)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, BTreeSet};

    use super::*;

    #[test]
    fn they_answer_as_the_standard_ones_do_through_random_edits() {
        let (mut flat, mut tree) = (FlatMap::new(), BTreeMap::new());
        for step in 0..20_000u64 {
            let dice = (step + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23).wrapping_mul(step | 1);
            let key = dice >> 58;
            match (dice >> 40) % 8 {
                0..=2 => assert_eq!(flat.insert(key, step), tree.insert(key, step)),
                3 | 4 => assert_eq!(flat.entry(key).or_insert(step), tree.entry(key).or_insert(step)),
                5 | 6 => assert_eq!(flat.remove(&key), tree.remove(&key)),
                _ => assert!(flat.extract_if(.., |it, _| it / 2 == key).eq(tree.extract_if(.., |it, _| it / 2 == key))),
            }
            assert!(flat.iter().eq(&tree) && flat.get(&key) == tree.get(&key));
            assert!(flat.range(key..key + 9).eq(tree.range(key..key + 9)));
            let after = (Bound::Excluded(key), Bound::Included(key + 9));
            assert!(flat.range(after).eq(tree.range(after)));

            let (mut flat, mut tree): (FlatSet<_>, BTreeSet<_>) = (flat.keys().collect(), tree.keys().collect());
            assert!(flat.split_off(&&key).into_iter().eq(tree.split_off(&&key)));
            assert_eq!((flat.pop_first(), flat.first(), flat.len()), (tree.pop_first(), tree.first(), tree.len()));
        }
    }
}
