//! The controls of a server that plays a recording.

use std::collections::VecDeque;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use statecast::Tick;

use crate::http::{Failure, Request, Status};
use crate::lock;

/// How many commands may wait to be polled.
const MAX_COMMANDS: usize = 64;

/// Where the playing of a recording has got to.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Playback {
    /// The recording's first tick.
    pub first: Tick,
    /// Its last tick.
    pub last: Tick,
    /// The tick that the world shows.
    pub tick: Tick,
    /// How many times faster than life it plays.
    pub speed: f64,
    /// Whether it stands still.
    pub is_paused: bool,
}

impl Playback {
    /// A recording of these ticks that plays at the first, as fast as life.
    pub fn new(ticks: RangeInclusive<Tick>) -> Playback {
        let (first, last) = ticks.into_inner();
        Playback { first, last, tick: first, speed: 1.0, is_paused: false }
    }
}

/// What someone did with the playback controls.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum PlaybackCommand {
    /// Stand still.
    Pause,
    /// Go on.
    Play,
    /// Play this many times faster than life, from 0.01 to 100.
    Speed(f64),
    /// Go to this tick, which is within the recording.
    Seek(Tick),
}

#[derive(Debug, Default)]
pub(crate) struct Player {
    playback: Mutex<Option<Playback>>,
    commands: Mutex<VecDeque<PlaybackCommand>>,
}

impl Player {
    pub(crate) fn show(&self, playback: Playback) {
        *lock(&self.playback) = Some(playback);
    }

    pub(crate) fn playback(&self) -> Option<Playback> {
        *lock(&self.playback)
    }

    pub(crate) fn poll(&self) -> Option<PlaybackCommand> {
        lock(&self.commands).pop_front()
    }

    pub(crate) fn submit(&self, request: &Request) -> Result<(), Failure> {
        let Playback { first, last, .. } =
            self.playback().ok_or(Failure::new(Status::NOT_FOUND, "this server is not playing a recording"))?;
        let command = match request.text("do") {
            Some("pause") => PlaybackCommand::Pause,
            Some("play") => PlaybackCommand::Play,
            Some("speed") => PlaybackCommand::Speed(
                (request.number("to")?.filter(|speed| (0.01..=100.0).contains(speed)))
                    .ok_or(Failure::bad("`to` must be a speed from 0.01 to 100"))?,
            ),
            Some("seek") => PlaybackCommand::Seek(
                (request.number("to")?.map(Tick::new).filter(|tick| (first..=last).contains(tick)))
                    .ok_or_else(|| Failure::bad(format!("`to` must be a tick from {first} to {last}")))?,
            ),
            _ => return Err(Failure::bad("`do` must be pause, play, speed or seek")),
        };
        let mut commands = lock(&self.commands);
        // Of a slider's drag, only where it has got to matters.
        commands.pop_back_if(|last| matches!((*last, command), (PlaybackCommand::Seek(_), PlaybackCommand::Seek(_))));
        if commands.len() == MAX_COMMANDS {
            return Err(Failure::new(Status::UNAVAILABLE, "the server is not calling `poll_command`"));
        }
        commands.push_back(command);
        Ok(())
    }
}
