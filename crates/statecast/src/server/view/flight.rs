//! The ticks whose packets are neither acknowledged nor declared lost.
//!
//! A packet is declared lost as soon as one from a later tick is acknowledged. That is exact, since a client does not
//! use state that comes late, and it needs no timer, so a round trip that jumps causes no needless repeats.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;

use super::transfers::FragmentId;
use crate::base::{Run, Tick, Time, prefetch};
use crate::wire::Roll;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Carried {
    Fragment(FragmentId),
    /// These changed on the tick and were not sent.
    HeldBack(Run),
}

#[derive(Clone, Copy, Debug)]
struct Sent {
    tick: Tick,
    at: Time,
    /// How many packets were logged before its own, on the whole connection.
    first: u64,
    packets: usize,
    held_back: usize,
}

#[derive(Clone, Copy, Debug)]
struct Packet {
    runs: u32,
    shared: u32,
    fragments: u32,
    /// The lowest and the highest page among its runs.
    pages: (u32, u32),
    acked: bool,
}

impl Default for Packet {
    fn default() -> Packet {
        Packet { runs: 0, shared: 0, fragments: 0, pages: (u32::MAX, 0), acked: false }
    }
}

impl Packet {
    #[inline]
    fn covering(&mut self, runs: &[Run]) -> &mut Packet {
        self.pages = (self.pages.0.min(runs[0].page), self.pages.1.max(runs[runs.len() - 1].page));
        self
    }
}

/// Each queue holds its part of every unresolved tick, oldest first.
#[derive(Debug, Default)]
pub(crate) struct Flight {
    ticks: VecDeque<Sent>,
    packets: VecDeque<Packet>,
    runs: VecDeque<Run>,
    /// More runs, as parts of lists that many clients were sent.
    shared: VecDeque<(Arc<Vec<Run>>, Range<usize>)>,
    fragments: VecDeque<FragmentId>,
    held_back: VecDeque<Run>,
    /// How many of `packets` and `held_back` belong to the tick that is being sent.
    open: (usize, usize),
    /// The newest tick of which any packet is acknowledged, and the newest up to which all are.
    heard: Option<Tick>,
    all_through: Tick,
    short_ack: Option<Tick>,
    /// When the newest acknowledged packet was sent, until the next tick measures it.
    sample: Option<Time>,
    /// When the oldest packet since the last news was sent.
    waiting_since: Option<Time>,
    loss: f32,
    pub(crate) roll: Roll,
}

impl Flight {
    pub(crate) fn is_empty(&self) -> bool {
        self.ticks.is_empty()
    }

    /// Asks for both ends of the log, where a tick has about that many runs.
    pub(super) fn prefetch(&self, runs: usize) {
        let (ticks, packets, (oldest, newest)) =
            (self.ticks.as_slices(), self.packets.as_slices(), self.runs.as_slices());
        [ticks.0, ticks.1].into_iter().for_each(prefetch::slice);
        [packets.0, packets.1].into_iter().for_each(prefetch::slice);
        let newest = if newest.is_empty() { oldest } else { newest };
        prefetch::range(oldest, 0, runs);
        prefetch::range(newest, newest.len(), runs);
        self.roll.prefetch();
    }

    pub(super) fn trim(&mut self, spare: usize) {
        self.runs.shrink_to(2 * self.runs.len() + spare);
        self.held_back.shrink_to(2 * self.held_back.len() + spare);
    }

    pub(crate) fn heard(&self) -> Option<Tick> {
        self.heard
    }

    /// Whether a packet has gone unanswered since long ago.
    pub(crate) fn is_waiting_since(&self, is_long_ago: impl FnOnce(Time) -> bool) -> bool {
        let has_news = || self.short_ack > self.heard && self.short_ack.is_some_and(|tick| self.has_sent(tick));
        self.waiting_since.is_some_and(is_long_ago) && !has_news()
    }

    fn has_sent(&self, tick: Tick) -> bool {
        self.ticks.iter().any(|sent| sent.tick == tick && sent.packets > 0)
    }

    /// On a new connection, the wait for an answer starts afresh.
    pub(crate) fn restart(&mut self) {
        self.waiting_since = None;
    }

    pub(crate) fn has_packets(&self) -> bool {
        !self.packets.is_empty()
    }

    pub(crate) fn loss(&self) -> f32 {
        self.loss
    }

    pub(crate) fn take_sample(&mut self) -> Option<Time> {
        self.sample.take()
    }

    /// The records in flight.
    fn sent(&self) -> impl Iterator<Item = Run> {
        self.sent_among(|_| true).copied()
    }

    /// The records in flight, and the changes that were held back meanwhile.
    pub(crate) fn runs(&self) -> impl Iterator<Item = Run> {
        self.sent().chain(self.held_back.iter().copied())
    }

    /// The records of the tick that is being sent.
    pub(crate) fn sent_now(&self) -> impl Iterator<Item = Run> {
        let open = self.packets.iter().rev().take(self.open.0);
        let (own, shared) =
            open.fold((0, 0), |sum, packet| (sum.0 + packet.runs as usize, sum.1 + packet.shared as usize));
        let parts = self.shared.range(self.shared.len() - shared..).flat_map(|(list, part)| &list[part.clone()]);
        self.runs.range(self.runs.len() - own..).chain(parts).copied()
    }

    /// The newest unresolved tick with a record of any of these slots.
    pub(crate) fn last_sent(&self, slots: Run) -> Option<Tick> {
        let mut parcels = self.parcels();
        let carries = |sent: &&Sent| {
            let runs = parcels.by_ref().take(sent.packets).flat_map(|parcel| parcel.1);
            runs.filter(|run| run.page == slots.page && run.mask & slots.mask != 0).count() > 0
        };
        self.ticks.iter().filter(carries).last().map(|sent| sent.tick)
    }

    /// The log of this tick's packet `index`, which is the last so far or a later one.
    #[inline]
    fn packet(&mut self, index: usize) -> &mut Packet {
        (self.open.0..index + 1).for_each(|_| self.packets.push_back(Packet::default()));
        self.open.0 = index + 1;
        let last = self.packets.len() - 1;
        &mut self.packets[last]
    }

    /// `runs` are sorted, and at least one.
    pub(crate) fn log_records(&mut self, packet: usize, runs: &[Run]) {
        self.packet(packet).covering(runs).runs += runs.len() as u32;
        self.runs.extend(runs);
    }

    /// The same for a part of a list, which is not copied.
    #[inline]
    pub(crate) fn log_shared(&mut self, packet: usize, list: &Arc<Vec<Run>>, part: Range<usize>) {
        let has_parts = self.packet(packet).covering(&list[part.clone()]).shared > 0;
        match self.shared.back_mut().filter(|last| has_parts && last.1.end == part.start) {
            Some(last) => last.1.end = part.end,
            None => {
                self.packet(packet).shared += 1;
                self.shared.push_back((list.clone(), part));
            }
        }
    }

    pub(crate) fn log_fragment(&mut self, packet: usize, fragment: FragmentId) {
        self.packet(packet).fragments += 1;
        self.fragments.push_back(fragment);
    }

    pub(crate) fn log_held_back(&mut self, run: Run) {
        if run.mask != 0 {
            self.held_back.push_back(run);
            self.open.1 += 1;
        }
    }

    /// Closes the log of a tick.
    pub(crate) fn finish(&mut self, tick: Tick, at: Time, packets: usize) {
        if let Some(last) = packets.checked_sub(1) {
            self.packet(last);
            self.waiting_since.get_or_insert(at);
        }
        let (packets, held_back) = std::mem::take(&mut self.open);
        if packets + held_back > 0 {
            let first = self.ticks.back().map_or(0, |last| last.first + last.packets as u64);
            self.ticks.push_back(Sent { tick, at, first, packets, held_back });
        }
    }

    /// Notes news of a tick, and returns where its packets are. A tick that sent none cannot be acknowledged.
    fn hear(&mut self, tick: Tick) -> Option<Range<usize>> {
        let index = self.ticks.binary_search_by_key(&tick, |sent| sent.tick).ok()?;
        let sent = Some(self.ticks[index]).filter(|sent| sent.packets > 0)?;
        if self.heard < Some(tick) {
            (self.heard, self.sample) = (Some(tick), Some(sent.at));
            self.waiting_since = self.ticks.range(index + 1..).find(|later| later.packets > 0).map(|later| later.at);
        }
        let first = (sent.first - self.ticks[0].first) as usize;
        Some(first..first + sent.packets)
    }

    /// It is only noted, since the next tick will have the log at hand anyway.
    pub(crate) fn ack_all_through(&mut self, tick: Tick) {
        self.short_ack = self.short_ack.max(Some(tick));
    }

    pub(crate) fn read_short_ack(&mut self) {
        if let Some(tick) = self.short_ack.take().filter(|tick| self.hear(*tick).is_some()) {
            self.all_through = self.all_through.max(tick);
        }
    }

    pub(crate) fn ack(&mut self, tick: Tick, indices: Range<usize>) {
        if let Some(packets) = self.hear(tick) {
            let [from, to] = [indices.start, indices.end].map(|index| packets.start + index.min(packets.len()));
            self.packets.range_mut(from..to).for_each(|packet| packet.acked = true);
        }
    }

    fn all_arrived(&self, oldest: &Sent) -> bool {
        oldest.tick <= self.all_through || self.packets.range(..oldest.packets).all(|packet| packet.acked)
    }

    /// The oldest tick, if its fate is known. After `patience` ticks it is given up, which bounds the log.
    pub(super) fn resolvable(&self, now: Tick, patience: u64) -> Option<Tick> {
        let oldest = self.ticks.front()?;
        (self.heard > Some(oldest.tick) || now.0 - oldest.tick.0 > patience || self.all_arrived(oldest))
            .then_some(oldest.tick)
    }

    /// Each packet with its runs, oldest first.
    fn parcels(&self) -> impl Iterator<Item = (&Packet, impl Iterator<Item = &Run>)> {
        self.packets.iter().scan((0, 0), |(own, shared), packet| {
            let runs = self.runs.range(*own..*own + packet.runs as usize);
            let parts = self.shared.range(*shared..*shared + packet.shared as usize);
            (*own, *shared) = (*own + runs.len(), *shared + parts.len());
            Some((packet, runs.chain(parts.flat_map(|(list, part)| &list[part.clone()]))))
        })
    }

    /// The runs of those packets of the oldest tick that did arrive, or did not, and whose pages are `wanted`.
    pub(super) fn oldest_runs(&self, arrived: bool, wanted: impl Fn((u32, u32)) -> bool) -> impl Iterator<Item = &Run> {
        let (count, all) = self.ticks.front().map_or((0, false), |sent| (sent.packets, sent.tick <= self.all_through));
        self.parcels()
            .take(count)
            .filter(move |parcel| (all || parcel.0.acked) == arrived && wanted(parcel.0.pages))
            .flat_map(|parcel| parcel.1)
    }

    /// The records in flight, in packets whose pages are `wanted`.
    pub(super) fn sent_among(&self, wanted: impl Fn((u32, u32)) -> bool) -> impl Iterator<Item = &Run> {
        self.parcels().filter(move |parcel| wanted(parcel.0.pages)).flat_map(|parcel| parcel.1)
    }

    /// Makes the oldest tick the roll, if all its packets arrived.
    pub(super) fn take_roll(&mut self) {
        if let Some(oldest) = self.ticks.front().filter(|oldest| self.all_arrived(oldest)) {
            let count = |part: fn(&Packet) -> u32| self.packets.range(..oldest.packets).map(part).sum::<u32>() as usize;
            let (own, parts) = (count(|packet| packet.runs), self.shared.range(..count(|packet| packet.shared)));
            let count = own + parts.clone().map(|shared| shared.1.len()).sum::<usize>();
            let runs = self.runs.range(..own).chain(parts.flat_map(|(list, part)| &list[part.clone()]));
            self.roll.replace(oldest.tick, count, runs);
        }
    }

    /// Whether all that changed on the oldest tick arrived, with no fragments to account for.
    pub(super) fn is_flawless(&self) -> bool {
        self.fragments.is_empty()
            && self.ticks.front().is_some_and(|oldest| oldest.held_back == 0 && self.all_arrived(oldest))
    }

    /// Forgets the oldest tick, and reports what it carried beside records, and whether that arrived.
    pub(super) fn pop(&mut self, mut report: impl FnMut(Carried, bool)) {
        let Some(oldest) = self.ticks.pop_front() else { return };
        for _ in 0..oldest.packets {
            let packet = self.packets.pop_front().unwrap_or_default();
            let arrived = packet.acked || oldest.tick <= self.all_through;
            self.runs.drain(..packet.runs as usize);
            (0..packet.shared).for_each(|_| _ = self.shared.pop_front());
            self.fragments.drain(..packet.fragments as usize).for_each(|id| report(Carried::Fragment(id), arrived));
            self.count_loss(arrived);
        }
        self.held_back.drain(..oldest.held_back).for_each(|run| report(Carried::HeldBack(run), false));
    }

    fn count_loss(&mut self, arrived: bool) {
        // Rounding a tiny share to zero keeps it out of the slow, subnormal floats.
        self.loss =
            if arrived && self.loss < 1e-6 { 0.0 } else { self.loss + (f32::from(!arrived) - self.loss) / 128.0 };
    }
}
