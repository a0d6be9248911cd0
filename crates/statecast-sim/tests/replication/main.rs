//! What a game can rely on from the schema, the store and replication, as short stories on the simulator.

mod bad_input;
mod collections;
mod connections;
mod crowds;
mod definitions;
mod events;
mod family;
mod field_types;
mod large;
mod limits;
mod mangled;
mod prefabs;
mod promises;
mod scenarios;
mod stage;
mod versions;
mod writing;
