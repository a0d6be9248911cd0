//! One client's limits on calls, and its receipts.

use std::time::Duration;

use crate::calls::DropReason;
use crate::link::{Messages, Receipts};
use crate::server::{Limit, ServerSettings};
use crate::wire::{CallMessage, Control};

#[derive(Debug)]
pub(crate) struct Gate {
    receipts: Receipts,
    /// How many more calls it may make now.
    allowance: f64,
    /// Its calls in the server's queue, and their bytes.
    queued: (usize, usize),
    /// Since the last tick: the last limit that it passed, with how many calls passed any.
    excess: Option<(Limit, u64)>,
    /// The same for unreliable calls alone, as the client will be told.
    loose_excess: Option<Control>,
}

impl Gate {
    pub(crate) fn new(settings: &ServerSettings) -> Gate {
        let allowance = settings.call_rate.max(1.0);
        Gate { receipts: Receipts::default(), allowance, queued: (0, 0), excess: None, loose_excess: None }
    }

    /// Numbers a reliable message.
    pub(super) fn arrive(&mut self, channel: u8) -> u64 {
        self.receipts.arrive(channel)
    }

    /// Whether a call may join the queue. `place` is a reliable one's channel and number.
    pub(super) fn admit(
        &mut self,
        place: Option<(u8, u64)>,
        call: &CallMessage,
        messages: &mut Messages,
        settings: &ServerSettings,
    ) -> bool {
        let queued = (self.queued.0 + 1, self.queued.1 + call.bytes.len());
        let (limit, reason) = if self.allowance < 1.0 {
            (Limit::CallRate, DropReason::TooFast)
        } else if queued.0 > settings.call_queue || queued.1 > (4 * settings.max_call_size).max(1 << 20) {
            (Limit::CallQueue, DropReason::QueueFull)
        } else {
            (self.allowance, self.queued) = (self.allowance - 1.0, queued);
            place.into_iter().for_each(|(channel, number)| self.receipts.hold(channel, number));
            return true;
        };
        self.excess = Some((limit, self.excess.as_ref().map_or(0, |excess| excess.1) + 1));
        if let Some((channel, number)) = place {
            messages.send_control(&Control::Dropped { channel, number, reason });
        } else {
            let times = if let Some(Control::DroppedLoose { times, .. }) = self.loose_excess { times + 1 } else { 1 };
            self.loose_excess = Some(Control::DroppedLoose { call: call.call, entity: call.entity, reason, times });
        }
        false
    }

    /// A call has left the queue, to run unless there is a `refusal`.
    pub(super) fn leave(
        &mut self,
        channel: Option<u8>,
        call: &CallMessage,
        refusal: Option<DropReason>,
        messages: &mut Messages,
    ) {
        self.queued = (self.queued.0 - 1, self.queued.1 - call.bytes.len());
        let place = channel.map(|channel| (channel, self.receipts.release(channel)));
        let Some(reason) = refusal else { return };
        messages.send_control(&match place {
            Some((channel, number)) => Control::Dropped { channel, number, reason },
            None => Control::DroppedLoose { call: call.call, entity: call.entity, reason, times: 1 },
        });
    }

    /// Sends the tick's receipts, and returns what passed a limit since the last one.
    pub(crate) fn tick(
        &mut self,
        elapsed: Duration,
        messages: &mut Messages,
        settings: &ServerSettings,
    ) -> Option<(Limit, u64)> {
        self.allowance = (self.allowance + settings.call_rate * elapsed.as_secs_f64()).min(settings.call_rate.max(1.0));
        self.loose_excess.take().into_iter().for_each(|excess| _ = messages.send_control(&excess));
        self.receipts.report(messages);
        self.excess.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::CallIndex;

    #[test]
    fn c9_the_calls_that_wait_have_four_times_max_call_size_or_a_mebibyte() {
        for (max_call_size, most) in [(1 << 10, 1 << 20), (2 << 20, 8 << 20)] {
            let settings = ServerSettings::default().max_call_size(max_call_size).call_rate(1e6).call_queue(1 << 16);
            let (mut gate, mut messages) = (Gate::new(&settings), Messages::default());
            let mut admits = |len| {
                let (call, waits, bytes) = (CallIndex(0), Default::default(), vec![0; len]);
                let call =
                    CallMessage { call, is_reply: false, tag: None, entity: None, waits, level: 0, after: 0, bytes };
                gate.admit(None, &call, &mut messages, &settings)
            };
            assert!((0..most / max_call_size).all(|_| admits(max_call_size)) && !admits(1));
            assert_eq!(gate.excess, Some((Limit::CallQueue, 1)));
        }
    }
}
