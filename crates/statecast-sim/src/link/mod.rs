//! One direction of a network path.

mod emulator;
mod recorded;
mod settings;

pub use emulator::{Link, LinkStats, Oversized};
pub use recorded::{LinkTrace, LinkTraceError};
pub use settings::{LinkSettings, LinkSettingsError};
