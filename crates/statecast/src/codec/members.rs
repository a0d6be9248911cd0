//! Which entities a block holds, and which of them carry a field.
//!
//! Both are increasing numbers within known bounds, in the binary interpolative code: the middle number as one of the
//! values that leave room for the others, then each half within its narrower bounds. A run that fills its bounds
//! takes no bits and no time, clusters are cheap, and there is no parameter to choose.
//!
//! Slots are a count, the first slot, the number of holes between the first and the last, and the slots between. A
//! subset is one bit for "all", or else a count and the positions of whichever are fewer, members or the rest.

use super::MAX_ENTITIES;
use super::integer::{read_choice, read_tiered, write_choice, write_tiered};
use crate::bits::{BitReader, BitWriter, Malformed, low_bits};

const SLOT_BITS: u32 = 24;

/// The lowest free slots are used first, so several entities often start at or near slot 0. One alone may be anywhere.
fn first_tiers(count: u32) -> &'static [u32] {
    if count == 1 { &[6, 11, 16, SLOT_BITS] } else { &[0, 2, 6, 11, 16, SLOT_BITS] }
}

/// From fewer holes than entities, to entities scattered over a large world.
fn hole_tiers(count: u32) -> [u32; 5] {
    let dense = count.ilog2();
    [dense, dense + 2, dense + 6, 16, SLOT_BITS]
}

/// Writes 1 to 64 strictly increasing slots below 2^24, and their count.
pub(crate) fn write_slots(w: &mut BitWriter, slots: &[u32]) {
    debug_assert!((1..=MAX_ENTITIES).contains(&slots.len()));
    debug_assert!(slots.is_sorted_by(|a, b| a < b) && slots[slots.len() - 1] >> SLOT_BITS == 0);
    let count = slots.len() as u32;
    w.bit(count > 1);
    if count > 1 {
        write_choice(w, count - 2, MAX_ENTITIES as u32 - 1);
    }
    write_tiered(w, slots[0], first_tiers(count));
    if let &[first, ref between @ .., last] = slots {
        write_tiered(w, last - first + 1 - count, &hole_tiers(count));
        write_increasing(w, between, first + 1, last);
    }
}

/// Replaces the contents of `out` with 1 to 64 strictly increasing slots below 2^24.
pub(crate) fn read_slots(r: &mut BitReader<'_>, out: &mut Vec<u32>) -> Result<(), Malformed> {
    out.clear();
    let count = if r.bit()? { read_choice(r, MAX_ENTITIES as u32 - 1)? + 2 } else { 1 };
    let first = read_tiered(r, first_tiers(count))?;
    let holes = if count > 1 { read_tiered(r, &hole_tiers(count))? } else { 0 };
    let last = first + holes + count - 1;
    if last >> SLOT_BITS != 0 {
        return Err(Malformed("a slot number is too large"));
    }
    out.resize(count as usize, last);
    out[0] = first;
    match out.as_mut_slice() {
        [_, between @ .., _] => read_increasing(r, between, first + 1, last),
        _ => Ok(()),
    }
}

/// Writes which of `count` entities carry a field: at least one, and none beyond `count`.
#[inline]
pub(crate) fn write_subset(w: &mut BitWriter, mask: u64, count: usize) {
    let count = count as u32;
    let all = low_bits(u64::MAX, count);
    debug_assert!(mask != 0 && mask & !all == 0);
    if count > 1 {
        w.bit(mask == all);
    }
    if mask == all {
        return;
    }
    let missing = count - mask.count_ones();
    write_choice(w, missing - 1, count - 1);
    let mut listed = if 2 * missing < count { all ^ mask } else { mask };
    let mut positions = [0; MAX_ENTITIES / 2];
    let positions = &mut positions[..missing.min(count - missing) as usize];
    for position in positions.iter_mut() {
        *position = listed.trailing_zeros();
        listed &= listed - 1;
    }
    write_increasing(w, positions, 0, count);
}

/// The mask is never empty and has no bit beyond `count`, which is 1 to 64.
pub(crate) fn read_subset(r: &mut BitReader<'_>, count: usize) -> Result<u64, Malformed> {
    debug_assert!((1..=MAX_ENTITIES).contains(&count));
    let count = count as u32;
    let all = low_bits(u64::MAX, count);
    if count == 1 || r.bit()? {
        return Ok(all);
    }
    let missing = read_choice(r, count - 1)? + 1;
    let mut positions = [0; MAX_ENTITIES / 2];
    let positions = &mut positions[..missing.min(count - missing) as usize];
    read_increasing(r, positions, 0, count)?;
    let listed = positions.iter().fold(0, |mask, position| mask | 1 << position);
    Ok(if 2 * missing < count { all ^ listed } else { listed })
}

/// The numbers lie in `start..end`.
fn write_increasing(w: &mut BitWriter, mut numbers: &[u32], mut start: u32, end: u32) {
    while !numbers.is_empty() && end - start > numbers.len() as u32 {
        let middle = numbers.len() / 2;
        let number = numbers[middle];
        write_choice(w, number - start - middle as u32, end - start - numbers.len() as u32 + 1);
        if middle > 0 {
            write_increasing(w, &numbers[..middle], start, number);
        }
        (numbers, start) = (&numbers[middle + 1..], number + 1);
    }
}

/// `start..end` must have room for the numbers. Every choice leaves room for the rest, so any bits give a valid list.
fn read_increasing(r: &mut BitReader<'_>, numbers: &mut [u32], start: u32, end: u32) -> Result<(), Malformed> {
    let holes = end - start - numbers.len() as u32;
    if holes == 0 || numbers.is_empty() {
        numbers.iter_mut().zip(start..end).for_each(|(number, next)| *number = next);
        return Ok(());
    }
    let middle = numbers.len() / 2;
    let number = start + middle as u32 + read_choice(r, holes + 1)?;
    numbers[middle] = number;
    read_increasing(r, &mut numbers[..middle], start, number)?;
    read_increasing(r, &mut numbers[middle + 1..], number + 1, end)
}
