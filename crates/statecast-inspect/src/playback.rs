//! The controls of a server that plays a recording.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::http::{Failure, Request, Status};
use crate::lock;

/// How many commands may wait to be polled.
const MAX_COMMANDS: usize = 64;

/// Where the playing of a recording has got to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Playback {
    /// The recording's first tick.
    pub first: u64,
    /// Its last tick.
    pub last: u64,
    /// The tick that the world shows.
    pub tick: u64,
    /// How many times faster than life it plays.
    pub speed: f64,
    /// Whether it stands still.
    pub is_paused: bool,
}

/// What someone did with the playback controls.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    /// Stand still.
    Pause,
    /// Go on.
    Play,
    /// Play this many times faster than life, from 0.01 to 100.
    Speed(f64),
    /// Go to this tick, which is within the recording.
    Seek(u64),
}

#[derive(Debug, Default)]
pub(crate) struct Player {
    playback: Mutex<Option<Playback>>,
    commands: Mutex<VecDeque<Command>>,
}

impl Player {
    pub(crate) fn show(&self, playback: Playback) {
        *lock(&self.playback) = Some(playback);
    }

    pub(crate) fn playback(&self) -> Option<Playback> {
        *lock(&self.playback)
    }

    pub(crate) fn poll(&self) -> Option<Command> {
        lock(&self.commands).pop_front()
    }

    pub(crate) fn submit(&self, request: &Request) -> Result<(), Failure> {
        let Playback { first, last, .. } =
            self.playback().ok_or(Failure::new(Status::NOT_FOUND, "this server is not playing a recording"))?;
        let command = match request.text("do") {
            Some("pause") => Command::Pause,
            Some("play") => Command::Play,
            Some("speed") => Command::Speed(
                (request.number("to")?.filter(|speed| (0.01..=100.0).contains(speed)))
                    .ok_or(Failure::bad("`to` must be a speed from 0.01 to 100"))?,
            ),
            Some("seek") => Command::Seek(
                (request.number("to")?.filter(|tick| (first..=last).contains(tick)))
                    .ok_or_else(|| Failure::bad(format!("`to` must be a tick from {first} to {last}")))?,
            ),
            _ => return Err(Failure::bad("`do` must be pause, play, speed or seek")),
        };
        let mut commands = lock(&self.commands);
        // Of a slider's drag, only where it has got to matters.
        commands.pop_back_if(|last| matches!((*last, command), (Command::Seek(_), Command::Seek(_))));
        if commands.len() == MAX_COMMANDS {
            return Err(Failure::new(Status::UNAVAILABLE, "the server is not calling `poll_command`"));
        }
        commands.push_back(command);
        Ok(())
    }
}
