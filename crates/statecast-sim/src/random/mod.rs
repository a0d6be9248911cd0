//! Random games, each from one seed, played against a naive model of the server.

mod aftermath;
mod audit;
mod dealings;
mod definitions;
mod dice;
mod game;
mod judge;
mod ledger;
mod model;
mod moves;
mod onlooker;
mod profile;
mod scene;
#[cfg(test)]
mod tests;
mod traffic;
mod values;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use game::{Game, Run};

use crate::checker::Verdict;
use crate::{Promise, Violation};

/// A game that follows from one seed: its schema, settings, writes, calls, clients and network faults.
///
/// Every client is compared, after every packet, with a naive model that shares no code with the server. Then the links
/// heal, and everything must settle. Some seeds are run again to compare the bytes (C3, C11). A seed gives the same game
/// only within one version of this crate.
///
/// ```
/// let report = statecast_sim::RandomWorld::new(7).run();
/// assert_eq!(report.violation, None);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RandomWorld {
    seed: u64,
    is_told: bool,
}

/// What came of a [`RandomWorld`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The first broken promise, at which the run stopped. A panic counts as one.
    pub violation: Option<Violation>,
    /// How many ticks it ran for.
    pub ticks: u64,
    /// How many packets clients were checked after.
    pub packets: u64,
    /// How often each sort of move was made.
    pub moves: BTreeMap<&'static str, u64>,
    /// Every move and event, a line each, if the [story](RandomWorld::story) was asked for.
    pub story: Vec<String>,
}

impl RandomWorld {
    /// The game of that seed.
    pub fn new(seed: u64) -> RandomWorld {
        RandomWorld { seed, is_told: false }
    }

    /// Whether the report tells all that happened. The game is the same either way.
    pub fn story(self, is_told: bool) -> RandomWorld {
        RandomWorld { is_told, ..self }
    }

    /// Plays it.
    pub fn run(&self) -> Report {
        self.run_with(|_| {})
    }

    /// Plays it, and calls `after_tick` after each of the server's ticks, to try what watches or records a server on
    /// random games. It must not change the game.
    pub fn run_with(&self, after_tick: impl FnMut(&mut statecast::Server) + 'static) -> Report {
        let mut game = Game::new(self.seed, Run::First, self.is_told);
        game.judge.onlooker = Some(judge::Onlooker(Box::new(after_tick)));
        let violation = play(&mut game).and_then(|()| self.rerun(&mut game)).err();
        let (ticks, packets) = (game.steps, game.judge.packets);
        Report { violation, ticks, packets, moves: game.moves, story: game.story.unwrap_or_default() }
    }

    fn rerun(&self, first: &mut Game) -> Verdict {
        let recording = &first.recording;
        let (run, only, promise, name) = if first.profile.has_twin {
            (Run::Twin(recording), recording.observer, Promise::NeverLeaks, "a run with other secrets")
        } else if first.profile.is_repeated {
            (Run::Repeat(recording), None, Promise::Repeatable, "a second run")
        } else {
            return Ok(());
        };
        first.moves.insert(name, 1);
        let mut second = Game::new(self.seed, run, self.is_told);
        if let Run::Repeat(_) = run {
            second.sim.server_mut().observe(onlooker::Onlooker::default());
        }
        let verdict =
            play(&mut second).and_then(|()| recording.tape.compare(&second.recording.tape, only, promise, name));
        if let Some((story, more)) = first.story.as_mut().zip(second.story).filter(|_| verdict.is_err()) {
            story.extend(more.into_iter().map(|line| format!("in {name}, {line}")));
        }
        verdict
    }
}

fn play(game: &mut Game) -> Verdict {
    catch_unwind(AssertUnwindSafe(|| game.play())).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        let text = format_args!("a panic: {}", text.unwrap_or("it has no message"));
        Err(game.judge.violation.take().unwrap_or_else(|| Violation::new(Promise::Api, text).at(game.model.now)))
    })
}
