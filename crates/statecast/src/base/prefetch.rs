//! Hints that memory will soon be read. They change no result.
//!
//! A large server's tick goes through far more memory than the cache holds, a little in each of many places. Asking for
//! those ahead of time lets the processor fetch them side by side.

use prefetch_index::prefetch_index;

const LINE: usize = 64;
/// Beyond this many bytes of one place, the processor's own prefetching takes over.
const MOST: usize = 24 * LINE;

#[inline(always)]
pub(crate) fn item<T>(items: &[T], index: usize) {
    prefetch_index(items, index);
}

/// `len` items from `start`, which need not be within the slice: a list is often about to grow there.
#[inline(always)]
pub(crate) fn range<T>(items: &[T], start: usize, len: usize) {
    // Counting in bytes from an empty slice reaches every line of an item that is longer than one.
    let bytes = items.as_ptr().wrapping_add(start).cast::<u8>();
    let origin: &[u8] = &[];
    let offset = bytes.addr().wrapping_sub(origin.as_ptr().addr());
    for line in 0..=(len * size_of::<T>()).min(MOST) / LINE {
        prefetch_index(origin, offset.wrapping_add(line * LINE));
    }
}

#[inline(always)]
pub(crate) fn slice<T>(items: &[T]) {
    range(items, 0, items.len());
}

#[inline(always)]
pub(crate) fn value<T>(value: &T) {
    slice(std::slice::from_ref(value));
}
