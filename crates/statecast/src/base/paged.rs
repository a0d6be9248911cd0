use super::limits::MAX_ENTITIES;

/// A server uses the pages before this one, so a replica keeps entities of its own from here on.
pub(crate) const FIRST_LOCAL_PAGE: u32 = (MAX_ENTITIES / 64) as u32;

/// A value for each page, with no room spent on the gap before the local pages.
#[derive(Clone, Debug, Default)]
pub(crate) struct Paged<T> {
    shared: Vec<T>,
    local: Vec<T>,
}

impl<T: Default> Paged<T> {
    #[inline]
    pub(crate) fn get(&self, page: u32) -> Option<&T> {
        self.shared.get(page as usize).or_else(|| self.local.get(page.wrapping_sub(FIRST_LOCAL_PAGE) as usize))
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, page: u32) -> Option<&mut T> {
        self.shared.get_mut(page as usize).or_else(|| self.local.get_mut(page.wrapping_sub(FIRST_LOCAL_PAGE) as usize))
    }

    /// Makes room for the page if need be.
    #[inline]
    pub(crate) fn entry(&mut self, page: u32) -> &mut T {
        let (values, index) = match page.checked_sub(FIRST_LOCAL_PAGE) {
            Some(index) => (&mut self.local, index as usize),
            None => (&mut self.shared, page as usize),
        };
        if index >= values.len() {
            // A server has several of these for each client, so they do not double.
            if index >= values.capacity() {
                values.reserve_exact(index + 1 + index / 8 - values.len());
            }
            values.resize_with(index + 1, T::default);
        }
        &mut values[index]
    }

    /// How many values it has room for.
    pub(crate) fn len(&self) -> usize {
        self.shared.len() + self.local.len()
    }

    /// The first page from `first` on that it has no room for. `first` is zero or the first local page.
    pub(crate) fn end(&self, first: u32) -> u32 {
        first + if first == 0 { self.shared.len() } else { self.local.len() } as u32
    }

    /// The values of the pages that a server uses.
    #[inline]
    pub(crate) fn shared(&self) -> &[T] {
        &self.shared
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..).zip(&self.shared).chain((FIRST_LOCAL_PAGE..).zip(&self.local))
    }

    pub(crate) fn reset(&mut self) {
        self.shared.iter_mut().chain(&mut self.local).for_each(|value| *value = T::default());
    }
}
