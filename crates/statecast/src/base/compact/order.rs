use std::cmp::Ordering;

use super::IS_COMPACT;

/// The slice's own sorts, with `order` for `sort`.
pub(crate) trait Order<T> {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);
    fn order_by_cached_key<K: Ord>(&mut self, key: impl Fn(&T) -> K);
    fn order_unstable_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K);
    fn order_unstable(&mut self)
    where
        T: Ord;

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        if IS_COMPACT {
            permute(sources(self.len(), &|a, b| compare(&self[a], &self[b])), &mut |a, b| self.swap(a, b));
        } else {
            self.sort_by(compare);
        }
    }

    fn order_by_cached_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        if IS_COMPACT {
            let keys: Vec<K> = self.iter().map(key).collect();
            permute(sources(keys.len(), &|a, b| keys[a].cmp(&keys[b])), &mut |a, b| self.swap(a, b));
        } else {
            self.sort_by_cached_key(key);
        }
    }

    #[inline]
    fn order_unstable_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        if IS_COMPACT { self.order_by_key(key) } else { self.sort_unstable_by_key(key) }
    }

    #[inline]
    fn order_unstable(&mut self)
    where
        T: Ord,
    {
        if IS_COMPACT { self.order_by(T::cmp) } else { self.sort_unstable() }
    }
}

/// For each place, the index of the item that belongs there; nothing if all are in place. It is stable.
fn sources(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    if (1..len).all(|index| compare(index - 1, index).is_le()) {
        return Vec::new();
    }
    let mut sources: Vec<usize> = (0..len).collect();
    sources.sort_unstable_by(|a, b| compare(*a, *b).then(a.cmp(b)));
    sources
}

fn permute(mut sources: Vec<usize>, swap: &mut dyn FnMut(usize, usize)) {
    for start in 0..sources.len() {
        let mut place = start;
        while sources[place] != start {
            let source = std::mem::replace(&mut sources[place], place);
            swap(place, source);
            place = source;
        }
        sources[place] = place;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_compact_sort_gives_what_the_stable_one_does_for_every_short_list() {
        for number in 0..4usize.pow(6) {
            let mut items: Vec<_> = (0..6).map(|place| (number >> (2 * place) & 3, place)).collect();
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            permute(sources(6, &|a, b| items[a].0.cmp(&items[b].0)), &mut |a, b| items.swap(a, b));
            assert_eq!(items, expected);
        }
    }
}
