//! The game that every library replicates: where things are, how they move, and who is near them.

mod grid;
mod motion;
mod pose;
mod recording;
mod script;
mod sights;

pub use grid::Grid;
pub use motion::Scene;
pub use pose::{Pose, State};
pub use recording::Recording;
pub use script::{script, updates};
pub use sights::Sights;
