//! The codes inside a block: 1 to 64 entities that share a baseline, encoded once and copied to many clients.
//!
//! A block is laid out by column. A field is 1 to 16 *lanes*, each an integer of 1 to 32 bits that wraps at its width:
//! a position is three lanes and an angle is one. Like values thus stand together, share a code, and are handled in
//! loops that vectorise.
//!
//! | Part | Module | Idea |
//! |---|---|---|
//! | The block's slots; who carries a field | [`members`] | Interpolative code: runs are free, clusters cheap |
//! | A field against the client's samples | [`changes`] | Extrapolate each lane as far as its motion deserves |
//! | The same, for up to four entities | [`few`] | No lane headers: each value's speed sets its code |
//! | A field with no samples | [`values`] | Against the default, a centre or the value before |
//! | One lane of either | [`residuals`] | A Rice code with a short escape, or a fixed width |
//!
//! Every parameter is chosen from the block's own values and sent in it, or follows from the samples that both ends
//! hold. Nothing carries over between blocks: state per client would defeat encoding once, and shared state would leak
//! hidden values and break under loss. The codes are whole bits rather than arithmetic, which gives up a tenth of a
//! bit or so per value, to be written in a few nanoseconds.
//!
//! Floating point only guides the writer's choices; a reader needs integers alone. Readers accept any bytes: they
//! return [`Malformed`](crate::bits::Malformed) or values within the stated bounds. Counts, widths and the number of
//! lanes are the caller's to get right.

mod changes;
mod few;
mod integer;
mod members;
mod past;
mod residuals;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use changes::{read_changes, write_changes};
pub(crate) use members::{read_slots, read_subset, write_slots, write_subset};
pub(crate) use past::Past;
pub(crate) use values::{read_values, write_values};

/// The most entities in a block.
const MAX_ENTITIES: usize = 64;

/// The most lanes in a field.
pub(crate) const MAX_LANES: usize = 16;

/// One integer coordinate of one field, for each entity that carries the field, packed from index 0.
pub(crate) type Lane = [u32; MAX_ENTITIES];
