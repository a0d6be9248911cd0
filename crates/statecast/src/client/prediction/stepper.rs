//! Decides what a predicting client does next: roll back, replay a tick, or run a new one.

use std::collections::VecDeque;
use std::time::Duration;

use super::outbox::Outbox;
use super::tracks::Tracks;
use super::{Cause, Next};
use crate::base::{EntityId, Moment, Tick, Time, Within};
use crate::client::ClientEvent;
use crate::client::replica::Replica;
use crate::client::timeline::{Clock, Pace};
use crate::link::{Messages, Packer};
use crate::schema::{FieldId, Schema};
use crate::wire::{Aim, Input, Report, Welcome, window};
use crate::world::{Sample, State, Step};

/// How much is believed of a round trip that may include a stall or a wait for admission. A lead that is too short is
/// put right by the first reports, and one from this is never so long that it causes another reset.
const DOUBTFUL_TRIP: Duration = Duration::from_millis(300);

/// The rest of the client, as one call needs it.
pub(super) struct Context<'a> {
    pub(super) state: &'a mut State,
    pub(super) replica: &'a Replica,
    pub(super) messages: &'a mut Messages,
    pub(super) clock: &'a Clock,
    pub(super) welcome: Welcome,
    pub(super) newest: Tick,
    /// What the last frame showed of the entities that are not predicted.
    pub(super) screen: Moment,
    pub(super) fade: Duration,
    /// From the first hello to the first answer.
    pub(super) handshake: Duration,
    pub(super) now: Time,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Frame {
    pub(super) now: Time,
    /// The tick to step to is this moment's.
    pub(super) moment: Moment,
    lead: f64,
    fade: Duration,
}

/// What one entity was drawn as: a share of the way between two ticks.
pub(super) type Sighting = (EntityId, (Tick, Tick, f64));

#[derive(Debug, Default)]
pub(crate) struct Stepper {
    pub(super) outbox: Outbox,
    pub(super) tracks: Tracks,
    pub(super) pace: Option<Pace>,
    pub(super) frame: Option<Frame>,
    is_in_frame: bool,
    /// The tick of the step under way, or else the last. In a replay it is behind the outbox's latest.
    pub(super) head: Tick,
    pub(super) open: Option<Step>,
    is_replaying: bool,
    is_far_ahead: bool,
    pub(super) asked: Option<Tick>,
    /// What was on the screen when the input in hand was set, if no tick has had it yet.
    pub(super) screen: Option<Moment>,
    pub(super) aims: Vec<Sighting>,
    pub(crate) rollbacks: u64,
    pub(crate) replayed: u64,
}

impl Stepper {
    pub(super) fn next(&mut self, cx: &mut Context) -> Option<Next> {
        self.seal(cx.state);
        self.tracks.tidy(cx.state, cx.welcome.controller);
        let is_new = !self.is_in_frame || self.frame.is_none_or(|frame| frame.now != cx.now);
        let begun = if is_new { self.begin_frame(cx) } else { None };
        let asked = self.asked.take().map(|to| (to.max(self.tracks.floor).min(self.head), Cause::Asked));
        let reasons = [begun, self.tracks.check(cx.state, cx.replica, self.head), asked];
        if let Some((to, cause)) = reasons.into_iter().flatten().min_by_key(|reason| reason.0) {
            if !std::mem::replace(&mut self.is_replaying, true) {
                self.tracks.remember(cx.state);
            }
            self.tracks.roll_back(cx.state, to, cause);
            self.head = to;
            self.rollbacks += u64::from(cause != Cause::Asked);
            return Some(Next::Rollback { to, cause });
        }

        let (frame, is_replay) = (self.frame?, self.head < self.outbox.latest);
        if !is_replay && std::mem::take(&mut self.is_replaying) {
            self.tracks.end_replay(cx.state, (cx.now, cx.fade));
        }
        if !is_replay && self.head >= frame.moment.tick() {
            self.end_frame(cx);
            return None;
        }
        self.head.0 += 1;
        self.replayed += u64::from(is_replay);
        if !is_replay {
            let screen = self.screen.take().unwrap_or(cx.screen);
            self.outbox.push(self.input(screen), frame.lead, window(cx.welcome.tick_rate));
        }
        let step = Step {
            tick: self.head,
            seconds: cx.welcome.tick_rate.recip() as f32,
            client: cx.welcome.client,
            controller: cx.welcome.controller,
            pawn: cx.replica.pawn.filter(|pawn| self.tracks.all.contains_key(pawn)),
            is_replay,
            is_missing: is_replay && self.outbox.at(self.head).is_none(),
        };
        Some(Next::Step(*self.open.insert(step)))
    }

    /// Reads the clock and chooses what to predict. Returns the rollback that this calls for.
    fn begin_frame(&mut self, cx: &mut Context) -> Option<(Tick, Cause)> {
        let (rate, newest) = (cx.welcome.tick_rate.within(0.1, 1000.0), cx.newest);
        let must_reset = self.pace.is_none() || newest > self.outbox.latest || self.is_far_ahead;
        if must_reset {
            // An idle server's newest packet may be old. After a stall it is the clock that may be wrong.
            let arriving = cx.clock.expected(cx.now).filter(|_| self.pace.is_none());
            let arriving = arriving.unwrap_or(Moment::new(newest, rate));
            self.pace = Some(Pace::new(cx.now, cx.clock, arriving, self.first_lead(cx), rate));
            self.tracks.clear(cx.state);
            self.outbox.restart(newest);
            (self.head, self.tracks.floor, self.is_far_ahead, self.is_replaying) = (newest, newest, false, false);
        }
        let pace = self.pace.as_mut()?;
        let (moment, lead) = pace.advance(cx.now, cx.clock, newest);
        let furthest = Moment::new(Tick(newest.0 + window(rate)), rate).plus_ticks(0.999);
        let moment = if moment.ticks_since(furthest) > 0.0 { furthest } else { moment };
        (self.frame, self.is_in_frame) = (Some(Frame { now: cx.now, moment, lead, fade: cx.fade }), true);
        // Inputs for the ticks that a stall missed would come too late, so those are run as the server will run them.
        if must_reset || moment.tick().0.saturating_sub(self.outbox.latest.0) as f64 > pace.stall() + 1.0 {
            (self.outbox.latest.0 + 1..moment.tick().0).for_each(|_| self.outbox.push(None, lead, window(rate)));
        }
        let begun = self.tracks.select(cx.state, (cx.replica, cx.messages), cx.welcome.controller, self.head);
        if must_reset { Some((newest, Cause::Reset)) } else { begun }
    }

    fn first_lead(&self, cx: &Context) -> f64 {
        let guess = |round_trip: Duration| Pace::guess(round_trip.as_secs_f64() * cx.welcome.tick_rate);
        let measured = cx.messages.round_trip.known();
        match (&self.pace, measured) {
            (Some(pace), _) if !self.is_far_ahead => pace.lead(),
            (None, Some(round_trip)) => guess(round_trip),
            // The server has stalled. Each tick of margin here is one that it must run with no input.
            (Some(_), Some(round_trip)) => round_trip.min(DOUBTFUL_TRIP).as_secs_f64() * cx.welcome.tick_rate + 1.0,
            _ => guess(cx.handshake.min(DOUBTFUL_TRIP)),
        }
    }

    fn end_frame(&mut self, cx: &mut Context) {
        // Over budget no tick is complete, but a predicted spawn is sent first, so it would have come by then.
        let patience = self.pace.as_ref().map_or(0.0, Pace::stall) as u64 * 2;
        let settled = cx.replica.arrivals.complete.max(Tick(cx.newest.0.saturating_sub(patience)));
        let unpaired = cx.state.marks.withdraw(|mark| mark.tick <= settled);
        self.tracks.withdraw(cx.state, unpaired);
        let oldest = Tick(self.head.0.saturating_sub(window(cx.welcome.tick_rate)));
        self.tracks.prune(cx.state, oldest, cx.newest.min(self.head));
        self.is_in_frame = false;
    }

    /// Ends the step under way, if there is one.
    pub(crate) fn seal(&mut self, state: &mut State) {
        let Some(step) = self.open.take() else { return };
        self.tracks.all.retain(|entity, track| state.predicted_face(*entity) == Some(track.face));
        self.tracks.record(state, step.tick);
        if !step.is_replay {
            self.aims.clear();
        }
    }

    /// The input in hand, for the tick at `head`.
    fn input(&self, screen: Moment) -> Option<Input> {
        let (component, values) = self.outbox.held.clone()?;
        let before = |later: Tick, earlier: Tick| later.0.saturating_sub(earlier.0).min(u16::MAX.into()) as u16;
        let lag = ((f64::from(before(self.head, screen.tick())) - screen.fraction()) * Input::TICK).round() as u16;
        let aims = self.aims.iter().map(|&(entity, (from, to, share))| Aim {
            entity,
            to: before(self.head, to),
            gap: before(to, from),
            share: (share * Aim::WHOLE).round() as u16,
        });
        Some(Input { component, values, lag, aims: aims.collect() })
    }

    /// The game has changed the input in hand. A new step that is under way takes it, and otherwise the next.
    pub(super) fn amend(&mut self, screen: Moment) {
        match self.open {
            Some(step) if !step.is_replay => self.outbox.amend(self.input(screen)),
            _ => self.screen = Some(screen),
        }
    }

    /// Takes the server's report, from a packet of that tick.
    pub(crate) fn hear(&mut self, tick: Tick, report: Report) {
        let Some(((input, lead), pace)) = self.outbox.hear(tick, report).zip(self.pace.as_mut()) else { return };
        pace.measure(input, lead - f64::from(report.margin) + f64::from(report.dip));
        // The server has stalled. To wait until it caught up would freeze the player for as long again.
        self.is_far_ahead |= f64::from(report.margin) > 2.0 * pace.stall() + 2.0;
    }

    /// Acts on a packet's state, before its events are made.
    pub(crate) fn notice(&mut self, state: &mut State, welcome: &Welcome, events: &mut VecDeque<ClientEvent>) {
        if !self.tracks.all.is_empty() {
            self.tracks.tidy(state, welcome.controller);
            if !state.lives.born.is_empty() {
                self.tracks.pair(state, welcome.client, events);
            }
        }
    }

    pub(crate) fn write(&mut self, schema: &Schema, newest: Tick, packer: &mut Packer) {
        self.outbox.write(schema, newest, packer);
    }

    /// What to draw for a field; `None` unless the entity is predicted and has it.
    pub(crate) fn sample(&self, state: &State, entity: EntityId, field: FieldId) -> Option<Sample> {
        let (track, frame) = (self.tracks.all.get(&entity)?, self.frame?);
        let value = state.value(state.store.cell(state.predicted_face(entity)?, field)?);
        let fraction = frame.moment.ticks_after(self.head).within(0.0, 1.0);
        Some(track.sample(state, field, value, fraction, (frame.now, frame.fade)))
    }

    /// The connection is over.
    pub(crate) fn stop(&mut self, state: &mut State) {
        self.tracks.clear(state);
        (self.pace, self.frame, self.open) = (None, None, None);
    }
}
