//! Saves a statecast world and its players, records a game to a file, and replays it to ordinary clients.
//!
//! A [`Save`] keeps the entities that are marked to [`Persist`](struct@Persist) from one run of a server to the next.
//!
//! A [`Recorder`] writes a server's world, or one client's view of it. A [`Recording`] reads the file, tick by tick or
//! from any point, and a [`Replay`] plays it into a server. Every later release opens the files that this one writes.
//!
//! ```
//! use statecast::{Replicate, Server, ServerSettings, Subject, Tick, Time};
//! use statecast_save::{Recorder, Recording, Replay};
//!
//! #[derive(Replicate, Default)]
//! struct Score(u32);
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("match.screc");
//! let mut server = Server::new(ServerSettings::default())?;
//! let mut recorder = Recorder::create(&mut server, Subject::World, &path)?;
//! let board = server.world_mut().spawn(Score(0))?;
//! for points in 1..=100 {
//!     server.world_mut().set(board, Score(points))?;
//!     server.tick(Time::ZERO);
//!     recorder.write()?;
//! }
//! recorder.finish()?;
//!
//! let mut replay = Replay::new(Recording::open(&path)?)?;
//! let mut server = Server::new(replay.server_settings())?;
//! replay.seek(Tick::new(60));
//! replay.step(&mut server)?;
//! assert_eq!(server.world().get::<Score>(board)?.0, 60);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod recording;
mod save;

pub use error::{Error, ErrorKind};
pub use recording::{Recorder, Recording, Replay};
pub use save::{Persist, PreparedSave, Save, SaveEvent, SaveFile, SaveSettings};
