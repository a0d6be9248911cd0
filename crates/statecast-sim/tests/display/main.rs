//! What a player sees: interpolation and animation, as short stories on the simulator.

mod animation;
mod delay;
mod in_step;
mod lives;
mod modes;
mod motion;
mod random;
mod support;
mod transform;
