//! Ordered maps, sorting and printed floats that take little code in a browser.
//!
//! The standard library compiles a B-tree or a sort afresh for each type, and those came to a sixth of what a player
//! downloads. A client-only wasm build gets the plain ones here, and every other build the standard ones. So use these
//! names wherever a client can reach, unless a map may grow large in no order: a flat one then takes quadratic time.

#[cfg(any(test, all(target_family = "wasm", not(feature = "server"))))]
#[allow(dead_code, reason = "tests compare only the methods that have logic of their own")]
mod flat;
mod floats;
mod order;

#[cfg(not(all(target_family = "wasm", not(feature = "server"))))]
pub(crate) use std::collections::{BTreeMap as SortedMap, BTreeSet as SortedSet};

#[cfg(all(target_family = "wasm", not(feature = "server")))]
pub(crate) use flat::{FlatMap as SortedMap, FlatSet as SortedSet};
pub(crate) use floats::{Figure, Within};
pub(crate) use order::Order;

/// Also leaves out fast paths that only repeat a general one.
pub(crate) const IS_COMPACT: bool = cfg!(all(target_family = "wasm", not(feature = "server")));
