//! Inputs, the clock, prediction and lag compensation, with a small game on the simulator.

mod arena;
mod clock;
mod connections;
mod hostile;
mod inputs;
mod random;
mod replays;
mod rewind;
mod rollback;
mod smoothing;
mod spawns;
