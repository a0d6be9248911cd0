//! How often, and how urgently, each entity wants to be sent.

use crate::base::{Map, Run, Slot, SlotSet, Tick};

#[derive(Debug)]
pub(crate) struct Pacing {
    tick_rate: f64,
    /// The server sends on every so many ticks.
    every: u64,
    priorities: Map<Slot, f32>,
    intervals: Map<Slot, u64>,
    paced: SlotSet,
    /// Entities whose send rate is waived on this tick.
    pub(super) urgent: Vec<Slot>,
    pub(super) urgent_set: SlotSet,
}

impl Pacing {
    pub(crate) fn new(tick_rate: f64, send_rate: Option<f64>) -> Pacing {
        let (priorities, intervals) = (Map::default(), Map::default());
        let (paced, urgent_set) = (SlotSet::default(), SlotSet::default());
        let pacing = Pacing { tick_rate, every: 1, priorities, intervals, paced, urgent: Vec::new(), urgent_set };
        Pacing { every: pacing.interval(send_rate), ..pacing }
    }

    /// The fewest whole ticks between sends that keep within a rate.
    pub(crate) fn interval(&self, rate: Option<f64>) -> u64 {
        rate.map_or(1, |rate| (self.tick_rate / rate - 1e-9).ceil().clamp(1.0, 1e9) as u64)
    }

    /// How many ticks apart the changes to one component of an entity are sent, given that component's rate.
    pub(crate) fn interval_of(&self, slot: Slot, rate: Option<f64>) -> u64 {
        self.intervals.get(&slot).copied().unwrap_or_else(|| self.interval(rate)).next_multiple_of(self.every)
    }

    pub(crate) fn period(&self) -> std::time::Duration {
        std::time::Duration::from_secs_f64(self.every as f64 / self.tick_rate)
    }

    pub(crate) fn sends_on(&self, tick: Tick) -> bool {
        tick.0.is_multiple_of(self.every)
    }

    pub(crate) fn priority(&self, slot: Slot) -> f32 {
        if self.priorities.is_empty() { 1.0 } else { self.priorities.get(&slot).copied().unwrap_or(1.0) }
    }

    /// The entity's own send rate, as it was rounded.
    pub(crate) fn rate(&self, slot: Slot) -> Option<f64> {
        self.paced.contains(slot).then(|| self.intervals.get(&slot))?.map(|interval| self.tick_rate / *interval as f64)
    }

    pub(crate) fn set_priority(&mut self, slot: Slot, priority: f32) {
        self.priorities.insert(slot, priority);
    }

    pub(crate) fn set_rate(&mut self, slot: Slot, rate: Option<f64>) {
        self.paced.set(slot, rate.is_some());
        match rate {
            Some(_) => self.intervals.insert(slot, self.interval(rate)),
            None => self.intervals.remove(&slot),
        };
    }

    pub(crate) fn hurry(&mut self, slot: Slot) {
        self.urgent.push(slot);
        self.urgent_set.add(slot.run());
    }

    /// Splits changed slots by the tick at which they are due. That is a multiple of the interval, not a time since the
    /// last send, so it is the same for all clients and says nothing of changes that one may not see.
    #[inline]
    pub(super) fn schedule(&self, run: Run, interval: u64, now: Tick, mut due: impl FnMut(Run, Tick)) {
        let (urgent, paced) = (self.urgent_set.page(run.page), self.paced.page(run.page));
        let after = |interval: u64| if interval == 1 { now } else { Tick(now.0.next_multiple_of(interval)) };
        let own = run.only(paced & !urgent).slots().map(|slot| (slot.run(), after(self.intervals[&slot])));
        let all = [(run.only(urgent), now), (run.only(!urgent & !paced), after(interval))].into_iter().chain(own);
        all.filter(|part| part.0.mask != 0).for_each(|(run, tick)| due(run, tick));
    }

    pub(crate) fn finish_tick(&mut self) {
        self.urgent.drain(..).for_each(|slot| self.urgent_set.remove(slot.run()));
    }

    pub(crate) fn release(&mut self, run: Run) {
        for slot in
            run.slots().filter(|_| !self.priorities.is_empty() || !self.intervals.is_empty()).collect::<Vec<_>>()
        {
            self.priorities.remove(&slot);
            self.set_rate(slot, None);
        }
    }
}
