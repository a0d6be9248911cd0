//! Running a game that predicts, on machines that do not keep perfect time.

use std::time::Duration;

use statecast::{ClientId, Time};

use super::{Sim, known};
use crate::frames::Frames;
use crate::play::{Player, succeed};
use crate::{Game, Probe};

const USUAL_FRAME_RATE: f64 = 60.0;

#[derive(Debug)]
pub(super) struct Timing {
    /// The time so far, in the server's stated ticks. Whole numbers add exactly, so rounding does not build up.
    elapsed: f64,
    pub(super) speed: f64,
    stall: Duration,
    checks_replays: bool,
}

impl Default for Timing {
    fn default() -> Timing {
        Timing { elapsed: 0.0, speed: 1.0, stall: Duration::ZERO, checks_replays: false }
    }
}

/// Games that predict.
impl Sim {
    /// Runs a game for that many of the server's ticks. A client without a [frame rate](Self::set_frame_rate) gets one
    /// of 60. It panics if the game returns an error.
    pub fn play(&mut self, game: &mut impl Game, ticks: u64) {
        for peer in self.peers.values_mut() {
            peer.frames.get_or_insert_with(|| Frames::new(self.now, USUAL_FRAME_RATE));
        }
        let mut player = Player { game, checks_replays: self.timing.checks_replays };
        for _ in 0..ticks {
            self.sit_out_stall(&mut player);
            for event in &self.server_events[self.played_events..] {
                succeed(player.game.server_event(&mut self.server, event));
            }
            self.played_events = self.server_events.len();
            succeed(player.game.tick(&mut self.server));
            self.step_with(&mut player);
        }
    }

    /// From now on, [`play`](Self::play) has each client roll back every new tick and run it again, and panics with the
    /// first field that differs. That finds a step function that uses state, time or chance which does not roll back.
    pub fn check_replays(&mut self) {
        self.timing.checks_replays = true;
    }

    /// Leaves out a client's frames for a while, from now, so that it neither steps nor sends.
    #[track_caller]
    pub fn freeze(&mut self, id: ClientId, time: Duration) {
        let frames = &mut known(self.peers.get_mut(&id), id).frames;
        frames.get_or_insert_with(|| Frames::new(self.now, USUAL_FRAME_RATE)).skip_to(self.now + time);
    }

    /// Makes the server's next tick that much late. It does not make up the ticks that it missed.
    pub fn stall_server(&mut self, time: Duration) {
        self.timing.stall += time;
    }

    /// Makes the server tick that many times as fast as it says, from 0.5 to 2, as one whose clock drifts does.
    #[track_caller]
    pub fn set_server_speed(&mut self, speed: f64) {
        assert!((0.5..=2.0).contains(&speed), "a server's speed is from 0.5 to 2, not {speed}");
        self.timing.speed = speed;
    }

    pub(super) fn sit_out_stall(&mut self, probe: &mut impl Probe) {
        let stall = std::mem::take(&mut self.timing.stall);
        if !stall.is_zero() {
            self.pass(stall.as_secs_f64() * self.server.tick_rate(), probe);
        }
    }

    /// Lets that many ticks' time pass, with no tick.
    pub(super) fn pass(&mut self, ticks: f64, probe: &mut impl Probe) {
        self.timing.elapsed += ticks;
        let end = Time::from_micros((self.timing.elapsed * 1e6 / self.server.tick_rate()).round() as u64);
        self.deliver_until(end, probe);
        self.now = end;
    }
}
