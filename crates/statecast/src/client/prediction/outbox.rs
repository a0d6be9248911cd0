//! A client's inputs: the one in hand, and those of recent ticks, for repeats and replays.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::base::Tick;
use crate::link::Packer;
use crate::schema::{ComponentId, Schema, Stored};
use crate::wire::{Input, Inputs, Report};

#[derive(Debug)]
struct Record {
    /// `None` if the tick was skipped, or came before the game's first input.
    input: Option<Input>,
    /// How far ahead of the clock it was made.
    lead: f64,
}

#[derive(Debug, Default)]
pub(super) struct Outbox {
    /// What the game last set, which goes for every tick until it sets another.
    pub(super) held: Option<(ComponentId, Arc<[Stored]>)>,
    /// Up to `latest`.
    records: VecDeque<Record>,
    pub(super) latest: Tick,
    acked: Tick,
    epoch: u8,
    /// The server has reported on this epoch, so it will know the next from the last.
    is_epoch_known: bool,
    is_unsent: bool,
}

impl Outbox {
    /// Starts again after a tick. Going back withdraws the inputs of later ticks from the server.
    pub(super) fn restart(&mut self, after: Tick) {
        if after < self.latest && std::mem::take(&mut self.is_epoch_known) {
            self.epoch = (self.epoch + 1) % 4;
        }
        self.records.clear();
        (self.latest, self.acked, self.is_unsent) = (after, after, false);
    }

    /// Adds the next tick.
    pub(super) fn push(&mut self, input: Option<Input>, lead: f64, window: u64) {
        self.is_unsent = input.is_some();
        self.records.push_back(Record { input, lead });
        self.latest.0 += 1;
        self.records.drain(..self.records.len().saturating_sub(2 * window as usize));
    }

    /// Replaces the latest tick's, which has not been sent.
    pub(super) fn amend(&mut self, input: Option<Input>) {
        self.is_unsent = input.is_some();
        self.records.back_mut().into_iter().zip([input]).for_each(|(record, input)| record.input = input);
    }

    fn record(&self, tick: Tick) -> Option<&Record> {
        self.records.iter().nth_back(self.latest.0.checked_sub(tick.0)?.try_into().ok()?)
    }

    pub(super) fn at(&self, tick: Tick) -> Option<&Input> {
        self.record(tick)?.input.as_ref()
    }

    /// Returns the newest input that the server had on that tick, and the lead with which it was made.
    pub(super) fn hear(&mut self, tick: Tick, report: Report) -> Option<(Tick, f64)> {
        let newest = Tick(tick.0.checked_add_signed(report.margin.into())?);
        let lead = self.record(newest).filter(|record| report.epoch == self.epoch && record.input.is_some())?.lead;
        (self.acked, self.is_epoch_known) = (newest, true);
        Some((newest, lead))
    }

    /// Adds those that the server may lack and can still use, if one is new or a packet is going anyway.
    pub(super) fn write(&mut self, schema: &Schema, server: Tick, packer: &mut Packer) {
        if self.latest <= self.acked || self.at(self.latest).is_none() || !self.is_unsent && packer.packets() == 0 {
            return;
        }
        let wanted = self.latest.0.saturating_sub(self.acked.max(server).0).max(1) as usize;
        let inputs = self.records.iter().rev().take(wanted).map_while(|record| record.input.as_ref());
        self.is_unsent &= packer.put(|w| Inputs::write((self.epoch, self.latest), inputs, schema, w)).is_none();
    }
}
