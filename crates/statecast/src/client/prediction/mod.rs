//! Inputs and prediction: the client runs the game's step ahead of the server, and goes back when it was wrong.
//!
//! A predicted entity's values are in its draft, and those of recent ticks in its track. No game code is stored: the
//! game asks what comes next, and does it.

mod front;
mod history;
mod outbox;
mod smoothing;
mod snapshot;
mod stepper;
mod track;
mod tracks;

pub use history::History;
pub(super) use stepper::Stepper;

use crate::base::{EntityId, Tick};
use crate::schema::FieldId;
use crate::world::Step;

/// What a game must do next, from [`Client::next_step`](crate::Client::next_step).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Next {
    /// The predicted entities are now as tick `to` left them, corrections included. Put any state of the game's own back
    /// too. Steps from the tick after follow, if there are any.
    #[non_exhaustive]
    Rollback { to: Tick, cause: Cause },
    /// Run the step function once.
    Step(Step),
}

/// Why a client rolls back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Cause {
    /// The server had another value in this field, or disagreed on whether the entity has its component.
    #[non_exhaustive]
    Mismatch { entity: EntityId, field: FieldId },
    /// An entity has begun to be predicted, and must catch up.
    #[non_exhaustive]
    Began { entity: EntityId },
    /// Prediction is starting, or starting again from the server's state after a stall.
    Reset,
    /// The game asked, with [`Client::roll_back`](crate::Client::roll_back).
    Asked,
}

/// Which entities a client predicts, besides its own spawns and the [exceptions](crate::Client::predict).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scope {
    /// All that it owns, apart from its controller.
    #[default]
    Owned,
    /// Its pawn.
    Pawn,
    /// None.
    Chosen,
}
