//! The game's rules, on the simulator with the contract checked.

mod bots;
mod cheats;
mod support;
