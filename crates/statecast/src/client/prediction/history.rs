use std::collections::VecDeque;

use crate::base::Tick;
use crate::client::Client;

/// Copies of a game's own state, such as a physics world, for the ticks that a rollback may go back to.
///
/// [`save`](Self::save) after every step, replays included. On a [`Rollback`](crate::Next::Rollback),
/// [`restore`](Self::restore), and then copy the predicted entities' values into it, since those are the corrected ones.
#[derive(Clone, Debug)]
pub struct History<S>(VecDeque<(Tick, S)>);

impl<S> Default for History<S> {
    fn default() -> History<S> {
        History(VecDeque::new())
    }
}

impl<S> History<S> {
    /// Keeps the state that the client's current step has left, and drops those that can no longer be needed.
    pub fn save(&mut self, client: &Client, state: S) {
        let Some((tick, oldest)) = client.predicted_tick().zip(client.oldest_rollback()) else { return };
        while self.0.pop_back_if(|saved| saved.0 >= tick).is_some() {}
        self.0.push_back((tick, state));
        while self.0.get(1).is_some_and(|next| next.0 <= oldest) {
            self.0.pop_front();
        }
    }

    /// The state as tick `to` left it. After a [`Reset`](crate::Cause::Reset) there may be none, and this gives the
    /// nearest; `None` only if nothing was ever saved.
    pub fn restore(&mut self, to: Tick) -> Option<&S> {
        while self.0.len() > 1 && self.0.pop_back_if(|saved| saved.0 > to).is_some() {}
        let (tick, state) = self.0.back_mut()?;
        *tick = to;
        Some(state)
    }

    /// How many states it holds.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
