//! The step function: what one tick of a player's input does (`docs/prediction.md`).
//!
//! The server runs it for every client. Each client runs it too, a few ticks ahead, so its own moves show at once. Bots
//! call this very function; a page runs its twin in `web/rules.js`. If the two sides ever differ, the server is
//! right, and the client rolls back and replays.

use statecast::{Error, Replicate, Step, World};

use crate::cart::{self, Cart};
use crate::{shoot, walk};

/// What a player presses on one tick. It is all that a client says about its pawn, so it cannot cheat by much.
#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    /// Where to go.
    #[net(range = -1.0..=1.0, precision = 0.01)]
    pub direction: [f64; 2],
    /// Where to look and shoot.
    #[net(angle, bits = 12)]
    pub aim: f64,
    /// Whether the trigger is pulled.
    pub fire: bool,
}

impl Controls {
    /// The direction, cut to a length of 1 so that diagonals are no faster.
    pub fn heading(&self) -> [f64; 2] {
        let [x, y] = self.direction;
        // `sqrt` gives the same bits in Rust and in every browser. `hypot` need not.
        let length = (x * x + y * y).sqrt().max(1.0);
        [x / length, y / length]
    }
}

/// What a step did beside writing to the world.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outcome {
    /// The gun went off. Only the server can say what it hit.
    pub has_fired: bool,
}

/// Runs one tick of one player.
pub fn step(world: &mut World, step: &Step, controls: &Controls) -> Result<Outcome, Error> {
    let Some(pawn) = step.pawn else { return Ok(Outcome::default()) };
    if world.has::<Cart>(pawn) {
        cart::drive(world, step, pawn, controls)?;
        return Ok(Outcome::default());
    }
    walk::walk(world, step, pawn, controls)?;
    Ok(Outcome { has_fired: shoot::pull_trigger(world, step, pawn, controls)? })
}
