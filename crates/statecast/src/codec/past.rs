//! The samples that a client holds, and how far they say that a value will go.

use super::Lane;

/// The one or two samples of a field that the client holds, a lane for each of the field's.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Past<'a> {
    pub(crate) newer: &'a [Lane],
    /// Not read if `gap` is 0.
    pub(crate) older: &'a [Lane],
    /// Ticks from `newer` to now, 1 to 63.
    pub(crate) age: u32,
    /// Ticks from `older` to `newer`, up to 62; 0 if there is no older sample.
    pub(crate) gap: u32,
}

/// The bits after the point in a distance before it is rounded.
pub(super) const FRACTION: u32 = 8;

impl Past<'_> {
    /// The newer and older samples of a lane. With no older sample, nothing has moved.
    #[inline]
    pub(super) fn samples(&self, lane: usize, count: usize) -> (&[u32], &[u32]) {
        let older = if self.gap == 0 { self.newer } else { self.older };
        (&self.newer[lane][..count], &older[lane][..count])
    }

    /// What turns a *speed*, the difference between the samples, into a distance with [`FRACTION`] bits.
    #[inline]
    pub(super) fn reach(&self) -> i32 {
        ((self.age << FRACTION) / self.gap.max(1)) as i32
    }
}

/// Rounds a distance to whole steps. Distances wrap: both ends then make the same poor guess, which costs only bits.
#[inline]
pub(super) fn round(distance: i32) -> i32 {
    distance.wrapping_add(1 << (FRACTION - 1)) >> FRACTION
}
