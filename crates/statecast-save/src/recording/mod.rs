//! Recordings. `docs/recording-format.md` specifies the file.

mod format;
mod index;
mod reader;
mod recorder;
mod replay;
mod source;
mod writer;

pub use reader::Recording;
pub use recorder::Recorder;
pub use replay::Replay;
