//! Entities that clients make, and authority, as short stories on the simulator.

mod authority;
mod changes;
mod limits;
mod order;
mod spawns;
mod support;
