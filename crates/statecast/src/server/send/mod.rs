//! Makes one client's packets for a tick: what is due, in what order, within what room.
//!
//! No game code runs here, and the only thing that clients share is a cache, so the bytes do not depend on the order
//! in which clients are served.

mod blocks;
mod budget;
mod changes;
mod groups;
mod memo;
mod meter;
mod pacing;
mod ranking;
mod units;

pub(super) use budget::Budget;
pub(super) use changes::Changes;
pub(super) use pacing::Pacing;

use blocks::{Blocks, Context};
use meter::Meter;
use ranking::{Estimates, Ranking};
use units::Units;

use super::interest::{Eyes, Interest};
use super::view::View;
use crate::base::{Run, Slot, SlotSet, Tick, Time};
use crate::link::{Messages, Packer, Socket};
use crate::wire::{Checksum, Header, Report};
use crate::world::State;

/// What every client's packets of one tick are made from.
#[derive(Clone, Copy, Debug)]
pub(super) struct Frame<'a> {
    pub(super) state: &'a State,
    pub(super) interest: &'a Interest,
    pub(super) pacing: &'a Pacing,
    pub(super) changes: &'a Changes,
    pub(super) time: Time,
    pub(super) keep_alive: std::time::Duration,
}

/// What sending remembers of one client.
#[derive(Debug)]
pub(super) struct Flow {
    pub(super) budget: Budget,
    /// How many definitions the client has acknowledged. It is sent no state before the first.
    pub(super) definitions: u32,
    /// Everything is ranked while the first view loads, so that the controller and the pawn go first.
    pub(super) is_loading: bool,
    pub(super) meter: Option<Box<Meter>>,
    estimates: Estimates,
    last_packet: Option<(Tick, Option<Time>)>,
    /// The last packets carried state, so an empty one should say that it has stopped.
    was_active: bool,
    /// The last tick that carried state, and how long after the one before.
    beat: (Tick, u64),
    /// Calls and fragments left state no room last time.
    state_first: bool,
}

impl Flow {
    pub(super) fn new(budget: Budget, is_loading: bool) -> Flow {
        let estimates = Estimates::default();
        Flow {
            budget,
            definitions: 0,
            is_loading,
            meter: None,
            estimates,
            last_packet: None,
            was_active: false,
            beat: (Tick(0), 0),
            state_first: false,
        }
    }

    /// Lets `write` add to the packets, and counts that as messages.
    #[inline]
    fn put_messages(&mut self, packer: &mut Packer, write: impl FnOnce(&mut Packer)) {
        let before = packer.used();
        write(packer);
        if let Some(meter) = &mut self.meter {
            meter.traffic.messages += (packer.used() - before) as u64;
        }
    }

    /// On a new connection, the next tick sends a packet even if it has nothing to say.
    pub(super) fn restart(&mut self) {
        self.last_packet = self.last_packet.map(|(tick, _)| (tick, None));
    }
}

/// One client's parts that sending uses.
#[derive(Debug)]
pub(super) struct Target<'a> {
    pub(super) eyes: Eyes<'a>,
    pub(super) view: &'a mut View,
    pub(super) flow: &'a mut Flow,
    pub(super) messages: &'a mut Messages,
    pub(super) socket: &'a mut Socket,
    pub(super) report: Option<Report>,
}

/// Working space, and the tick's cache of blocks.
#[derive(Debug, Default)]
pub(super) struct Sender {
    packer: Packer,
    blocks: Blocks,
    units: Units,
    ranking: Ranking,
    /// For the client at hand: this tick's changes that are due now and later, and all that is due.
    fresh: Vec<Run>,
    later: Vec<(Run, Tick)>,
    due: Vec<Run>,
    sent: SlotSet,
    /// The entities whose checksums it is to be sent.
    pub(super) audited: Vec<Slot>,
}

impl Sender {
    pub(super) fn begin_tick(&mut self, is_metered: bool) {
        self.packer.arena.clear();
        self.blocks.begin_tick(is_metered);
    }

    pub(super) fn send(&mut self, frame: &Frame, mut target: Target) {
        let (now, mut room) = (frame.state.store.now, std::mem::take(&mut self.fresh));
        self.packer.begin(target.socket.capacity);
        self.blocks.pinned.clear();
        let fresh = frame.changes.collect(frame, &target.eyes, target.view, &mut room, &mut self.later);
        self.later.iter().for_each(|(run, due)| target.view.owed.add(*run, *due));
        if !frame.pacing.urgent.is_empty() {
            target.view.owed.hurry(&frame.pacing.urgent_set, now);
            frame.pacing.urgent.iter().for_each(|slot| target.view.rush(*slot, now));
        }
        target.view.owed.tidy(&target.view.visible, &target.view.known);

        let sends = frame.pacing.sends_on(now);
        let all_sent = sends && self.fill(frame, &mut target, fresh);
        self.audited.clear();
        self.keep_accounts(target.view, fresh, now, all_sent);
        self.fresh = room;
        if sends {
            self.finish_packets(frame, &mut target);
        }
        target.view.flight.finish(now, frame.time, self.packer.packets());
    }

    /// Fills packets within the budget, and returns whether all the state that was due is in them.
    ///
    /// Calls, fragments and state each get a share, and then whatever the others left. An item is started while there is
    /// any room, and what it overruns is taken from later ticks, so nothing is too large for a small budget.
    fn fill(&mut self, frame: &Frame, target: &mut Target, fresh: &[Run]) -> bool {
        let now = frame.state.store.now;
        let capacity = target.socket.capacity;
        let room = target.flow.budget.bits(frame.time, capacity.datagram).min(capacity.room.saturating_mul(8));
        let others = |packer: &mut Packer, target: &mut Target, share: usize| {
            let limit = |packer: &Packer| packer.used() + room.saturating_sub(packer.used()).div_ceil(share);
            target.flow.put_messages(packer, |packer| target.messages.write(frame.time, packer, limit(packer)));
            target.view.transfers.write(now, packer, &mut target.view.flight, limit(packer));
        };
        target.flow.put_messages(&mut self.packer, |packer| target.messages.write_acks(frame.time, packer));
        if !target.flow.state_first {
            others(&mut self.packer, target, 2);
        }
        let before = self.packer.used();
        let all_sent = target.flow.definitions > 0 && self.fill_with_state(frame, target, fresh, room);
        let carried_state = self.packer.used() > before;
        if carried_state && !self.audited.is_empty() {
            self.write_checksums(frame, target);
        }
        if room > 0 {
            if let Some(report) = target.report {
                target.flow.put_messages(&mut self.packer, |packer| _ = packer.put(|w| report.write(w)));
            }
            target.flow.state_first = !all_sent && !carried_state;
        }
        others(&mut self.packer, target, 1);
        target.socket.stats.calls_dropped += target.messages.drop_loose() as u64;
        if carried_state {
            (target.flow.was_active, target.flow.beat) = (true, (now, now.0 - target.flow.beat.0.0));
        }
        all_sent
    }

    fn write_checksums(&mut self, frame: &Frame, target: &Target) {
        let (state, audiences) = (frame.state, &frame.interest.audiences);
        target.view.flight.sent_now().for_each(|run| self.sent.add(run));
        for &slot in self.audited.iter().filter(|slot| self.sent.contains(**slot)) {
            let checksum =
                Checksum::of(state, slot, |field| audiences.access(&state.schema, &target.eyes, slot, field));
            checksum.into_iter().for_each(|checksum| _ = self.packer.put(|w| checksum.write(w)));
        }
        target.view.flight.sent_now().for_each(|run| self.sent.remove(run));
    }

    fn fill_with_state(&mut self, frame: &Frame, target: &mut Target, fresh: &[Run], room: usize) -> bool {
        let (now, view) = (frame.state.store.now, &mut *target.view);
        self.due.clear();
        if !view.owed.is_empty() {
            let owed = view.owed.debts().iter().filter(|debt| debt.1 <= now).map(|debt| debt.0);
            units::merge(owed, fresh, &mut self.due);
        }
        let due = if view.owed.is_empty() { fresh } else { &self.due };
        if due.is_empty() || self.packer.used() >= room {
            return due.is_empty();
        }
        let is_plain = self.units.plan(frame.state, view, target.flow.definitions, due);
        let free = if is_plain { due } else { &self.units.free };
        let traffic = target.flow.meter.as_mut().map(|meter| &mut meter.traffic);
        let mut context = Context { frame, eyes: target.eyes, view, packer: &mut self.packer, limit: room, traffic };
        let estimates = &mut target.flow.estimates;
        let is_roomy = !target.flow.is_loading && (room == usize::MAX || estimates.would_fit(&context, due));
        let placed = if is_roomy {
            let before = context.packer.used();
            context.view.round = 0;
            let placed = self.blocks.send(&mut context, free, &self.units.all().collect::<Vec<_>>());
            estimates.learn(&context, due, context.packer.used() - before, placed);
            placed
        } else if room == usize::MAX && self.units.all().next().is_none() {
            self.ranking.send_all(&mut context, &mut self.blocks, free)
        } else {
            self.ranking.send(&mut context, &mut self.blocks, estimates, fresh, free, &self.units)
        };
        placed && !self.units.held_any && self.blocks.pinned.is_empty()
    }

    /// Works out what is still owed, and logs the changes that were held back.
    fn keep_accounts(&mut self, view: &mut View, fresh: &[Run], now: Tick, all_sent: bool) {
        if all_sent && self.later.is_empty() {
            return view.owed.pay(|_, since| if since <= now { u64::MAX } else { 0 });
        }
        view.flight.sent_now().for_each(|run| self.sent.add(run));
        let changed = fresh.iter().chain(self.later.iter().map(|later| &later.0));
        changed
            .chain(&self.blocks.pinned)
            .for_each(|run| view.flight.log_held_back(run.only(!self.sent.page(run.page))));
        self.blocks.pinned.iter().for_each(|run| self.sent.add(*run));
        fresh.iter().for_each(|run| view.owed.add(run.only(!self.sent.page(run.page)), now));
        view.owed.pay(|run, _| self.sent.page(run.page));
        view.flight.sent_now().chain(self.blocks.pinned.iter().copied()).for_each(|run| self.sent.remove(run));
    }

    fn finish_packets(&mut self, frame: &Frame, target: &mut Target) {
        let Target { view, flow, messages, socket, .. } = target;
        let (now, settled) = (frame.state.store.now, view.is_settled());
        if self.packer.packets() == 0 {
            // Loss is noticed only by acknowledgements of later packets, so there must be some.
            let wait = if view.flight.has_packets() { messages.round_trip.patience() } else { frame.keep_alive };
            let is_overdue = flow
                .last_packet
                .and_then(|last| last.1)
                .is_none_or(|at| frame.time.since(at) >= wait.min(frame.keep_alive));
            // While something else is owed, a client that interpolates could not tell a stop from a loss.
            let misses_beat = frame.state.schema.interpolates && flow.beat.0.0 + flow.beat.1 == now.0;
            if is_overdue || flow.was_active && (settled || misses_beat) {
                self.packer.place(&[]);
                flow.was_active &= !settled;
            }
        }
        let (count, previous) = (self.packer.packets(), flow.last_packet.map_or(Tick(0), |last| last.0));
        for index in 0..count {
            let horizon = view.baselines.horizon();
            let header = Header { tick: now, horizon, previous, index, is_last: index + 1 == count, settled };
            let bytes = socket.send(|out| self.packer.assemble(index, |w| header.write(view.flight.heard(), w), out));
            flow.budget.spend(bytes);
            if let Some(meter) = &mut flow.meter {
                meter.traffic.total += 8 * bytes as u64;
            }
            flow.last_packet = Some((now, Some(frame.time)));
        }
    }
}
