//! The contract under random games, and the shortest stories that break it in a core that is wrong.

mod found;
mod shortcuts;
mod story;
mod worlds;
