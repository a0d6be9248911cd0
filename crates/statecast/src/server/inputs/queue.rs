//! One client's inputs, from their arrival to their tick.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::limits::MAX_PREDICTED;
use crate::base::{EntityId, Stats, Tick};
use crate::bits::Malformed;
use crate::wire::{Input, Inputs, Report};

#[derive(Debug, Default)]
pub(crate) struct Queue {
    /// For this tick and later ones, within the window.
    waiting: BTreeMap<Tick, Input>,
    /// The newest whose tick has passed, which may have come too late to be used.
    last: Option<(Tick, Input)>,
    /// The client's epoch, and the newest tick that it has claimed in it.
    newest: Option<(u8, Tick)>,
    /// When an input last came.
    heard: Tick,
    /// The least margin since the last report.
    least: Option<i16>,
    /// What the client predicts, and so must be told of even when nothing changes.
    pub(super) predicted: BTreeSet<EntityId>,
}

impl Queue {
    /// The first input for a tick stands, and those beyond the window are ignored, so more gain nothing.
    pub(super) fn receive(&mut self, item: Inputs, now: Tick, window: u64) {
        let Some(newest) = item.newest else { return };
        self.newest = Some(match self.newest.map(|(epoch, known)| (item.epoch.wrapping_sub(epoch) % 4, known)) {
            Some((0, known)) => (item.epoch, known.max(newest)),
            Some((3, _)) => return,
            _ => {
                // The game may have taken this tick's already.
                self.waiting.retain(|tick, _| *tick == now);
                (item.epoch, newest)
            }
        });
        self.heard = now;
        for (tick, input) in (0..=newest.0).rev().map(Tick).zip(item.inputs) {
            if (now.0..=now.0 + window).contains(&tick.0) {
                self.waiting.entry(tick).or_insert(input);
            } else if tick < now && self.last.as_ref().is_none_or(|last| last.0 < tick) {
                self.last = Some((tick, input));
            }
        }
    }

    pub(crate) fn set_predicted(&mut self, entity: EntityId, is_predicted: bool) -> Result<(), Malformed> {
        _ = if is_predicted { self.predicted.insert(entity) } else { self.predicted.remove(&entity) };
        if self.predicted.len() > MAX_PREDICTED { Err(Malformed("the client passes `MAX_PREDICTED`")) } else { Ok(()) }
    }

    pub(super) fn on_time(&self, now: Tick) -> Option<&Input> {
        self.waiting.get(&now)
    }

    /// The newest input before this tick, with its own.
    pub(super) fn last(&self) -> Option<(Tick, &Input)> {
        self.last.as_ref().map(|(tick, input)| (*tick, input))
    }

    /// Ends a tick, and returns the report if it is one on which the server sends and the client is still at it.
    pub(super) fn finish_tick(&mut self, now: Tick, (window, sends): (u64, bool), stats: &mut Stats) -> Option<Report> {
        let (epoch, newest) = self.newest?;
        let input = self.waiting.remove(&now);
        let is_active = self.heard.0 + window >= now.0;
        if input.is_some() || is_active && self.last.is_some() {
            stats.inputs += 1;
            stats.late_inputs += u64::from(input.is_none());
        }
        self.last = input.map(|input| (now, input)).or(self.last.take());
        let margin = (i128::from(newest.0) - i128::from(now.0)).clamp(i16::MIN.into(), i16::MAX.into()) as i16;
        let least = self.least.take().map_or(margin, |least| least.min(margin));
        self.least = Some(least).filter(|_| !sends);
        (sends && is_active).then_some(Report { epoch, margin, dip: margin.abs_diff(least) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::ComponentId;

    #[test]
    fn c9_an_input_is_kept_up_to_64_ticks_or_a_second_ahead() {
        for (tick_rate, most) in [(30.0, 64), (120.0, 120)] {
            let (mut queue, input) =
                (Queue::default(), Input { component: ComponentId(0), values: [].into(), lag: 0, aims: Vec::new() });
            let inputs = Inputs { epoch: 0, newest: Some(Tick(101 + most)), inputs: vec![input; 2] };
            queue.receive(inputs, Tick(100), crate::wire::window(tick_rate));
            assert_eq!([100, 101].map(|tick| queue.on_time(Tick(tick + most)).is_some()), [true, false]);
        }
    }

    #[test]
    fn c9_a_client_that_claims_to_predict_257_entities_is_refused() {
        let mut queue = Queue::default();
        let refusal =
            (1..300).find_map(|count| Some((count, queue.set_predicted(EntityId::new(1, count), true).err()?)));
        assert_eq!(refusal, Some((257, Malformed("the client passes `MAX_PREDICTED`"))));
    }
}
