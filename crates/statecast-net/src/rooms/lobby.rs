//! The connections that have not yet named a room.

use std::collections::BTreeMap;
use std::time::Instant;

use statecast::DisconnectReason;

use crate::{PeerId, limits};

/// When each came. The router numbers connections in that order, so the first is the oldest.
#[derive(Debug, Default)]
pub(super) struct Lobby(BTreeMap<PeerId, Instant>);

impl Lobby {
    pub(super) fn enter(&mut self, id: PeerId, now: Instant) {
        self.0.insert(id, now);
    }

    pub(super) fn leave(&mut self, id: PeerId) {
        self.0.remove(&id);
    }

    /// The next that must go. When it is crowded that is the oldest: a real client names its room within a round trip,
    /// so those who say nothing cannot keep it out. Neither reason is a refusal, so a client that resumes tries again.
    pub(super) fn expel(&mut self, now: Instant) -> Option<(PeerId, DisconnectReason)> {
        let (&id, &since) = self.0.first_key_value()?;
        let reason = if now.saturating_duration_since(since) > limits::LOBBY_TIME {
            DisconnectReason::TimedOut
        } else if self.0.len() > limits::MAX_LOBBY {
            DisconnectReason::Transport("too many connections have not named a room. Try again".into())
        } else {
            return None;
        };
        self.leave(id);
        Some((id, reason))
    }
}
