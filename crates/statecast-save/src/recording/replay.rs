use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::time::Duration;

use statecast::{EntityId, Server, ServerSettings, Snapshot, Tick};

use super::Recording;
use crate::{Error, ErrorKind};

/// Where the search for an origin starts. Games count theirs up from 1, or down from the top.
const ORIGIN: u32 = 0xAB_CDEF;

/// A world's values may take this much memory, and this many bytes more for each byte of the file. That is ample for
/// what a recorder writes, and stops a small forged file from describing a huge world.
const MEMORY: u64 = 256 << 20;
const MEMORY_PER_BYTE: u64 = 256;

fn memory_limit(file_size: u64) -> usize {
    usize::try_from(MEMORY.saturating_add(file_size.saturating_mul(MEMORY_PER_BYTE))).unwrap_or(usize::MAX)
}

/// Plays a [`Recording`] into a server, whose clients watch it as they would a game. See the [crate](crate) for an example.
///
/// Make a server with [`server_settings`](Self::server_settings), register nothing, and call [`step`](Self::step) before
/// each of its ticks. It goes on ticking while the replay is paused.
#[derive(Debug)]
pub struct Replay {
    recording: Recording,
    origin: u32,
    position: Tick,
    /// How far it is towards the next tick.
    fraction: f64,
    speed: f64,
    is_paused: bool,
    /// Whether the server has yet to jump to `position`.
    is_seeking: bool,
    /// Whether the server has the recording's state.
    has_begun: bool,
}

impl Replay {
    /// The speeds that it plays at.
    pub const SPEEDS: RangeInclusive<f64> = 0.01..=100.0;

    /// Ready to play from the first tick, at the game's own speed.
    pub fn new(mut recording: Recording) -> Result<Replay, Error> {
        let position = *recording.ticks().start();
        recording.seek(position)?;
        let taken: BTreeSet<u32> = recording.state().entities().map(EntityId::origin).collect();
        let origin = (1..=ORIGIN).rfind(|origin| !taken.contains(origin)).unwrap_or(ORIGIN);
        let (fraction, speed) = (0.0, 1.0);
        Ok(Replay {
            recording,
            origin,
            position,
            fraction,
            speed,
            is_paused: false,
            is_seeking: true,
            has_begun: false,
        })
    }

    /// Settings with the recording's tick rate and first tick, and an origin of their own. Change any others.
    pub fn server_settings(&self) -> ServerSettings {
        let (rate, first) = (self.recording.tick_rate(), *self.recording.ticks().start());
        let timeout = Duration::from_secs_f64((4.0 / rate).max(10.0));
        ServerSettings::default().tick_rate(rate).first_tick(first).origin(self.origin).timeout(timeout)
    }

    /// The recording. Its state is what the server was last given.
    pub fn recording(&self) -> &Recording {
        &self.recording
    }

    /// The recording's tick that is shown.
    pub fn position(&self) -> Tick {
        self.position
    }

    /// Jumps to a tick on the next step, forwards or back. The triggers and calls in between are not played, and what
    /// moves is teleported.
    pub fn seek(&mut self, tick: Tick) {
        let (first, last) = self.recording.ticks().into_inner();
        (self.position, self.fraction, self.is_seeking) = (tick.clamp(first, last), 0.0, true);
    }

    /// Whether it stands still. It pauses by itself at the end.
    pub fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// Stands still.
    pub fn pause(&mut self) {
        self.is_paused = true;
    }

    /// Goes on, or at the end, starts again.
    pub fn play(&mut self) {
        if self.position == *self.recording.ticks().end() {
            self.seek(*self.recording.ticks().start());
        }
        self.is_paused = false;
    }

    /// How many of the recording's ticks a step plays.
    pub fn speed(&self) -> f64 {
        self.speed
    }

    /// Sets the speed, within [`SPEEDS`](Self::SPEEDS).
    pub fn set_speed(&mut self, speed: f64) -> Result<(), Error> {
        if !Replay::SPEEDS.contains(&speed) {
            let (least, most) = Replay::SPEEDS.into_inner();
            return Err(Error::new(ErrorKind::Invalid, format_args!("a speed is from {least} to {most}, not {speed}")));
        }
        self.speed = speed;
        Ok(())
    }

    /// Writes what is due to the server's world. After an error that world is not the recording's, so stop.
    pub fn step(&mut self, server: &mut Server) -> Result<(), Error> {
        let limit = memory_limit(self.recording.size());
        let mut play = |changes: &statecast::Changes| {
            let played = server.play(changes, limit);
            played.map_err(|error| Error::from(error).during(format_args!("cannot replay tick {}", changes.tick())))
        };
        let last = *self.recording.ticks().end();
        if std::mem::take(&mut self.is_seeking) {
            let has_begun = std::mem::replace(&mut self.has_begun, true);
            let shown = if has_begun { self.recording.state().clone() } else { Snapshot::default() };
            self.recording.seek(self.position)?;
            play(&shown.changes_to(self.recording.state())?)?;
        } else if !self.is_paused {
            let due = self.fraction + self.speed;
            (self.position, self.fraction) =
                (Tick::new(self.position.get().saturating_add(due as u64)).min(last), due.fract());
            while self.recording.next_tick().is_some_and(|next| next <= self.position) {
                self.recording.advance()?.iter().try_for_each(&mut play)?;
            }
        }
        self.is_paused |= self.position == last;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replay_may_take_256_mebibytes_and_256_bytes_for_each_of_the_files() {
        assert_eq!([0, 1, 1 << 20, u64::MAX].map(memory_limit), [256 << 20, (256 << 20) + 256, 512 << 20, usize::MAX]);
    }
}
