//! One tick's work: from the world's changes to every client's packets.

use super::capture::{Captures, Scene};
use super::dispatch::{Dispatch, withdraw_lapsed};
use super::graves::Graves;
use super::inputs::Reception;
use super::intake::Intake;
use super::interest::{Grid, Interest};
use super::peers::{Peers, Session};
use super::returns::Returns;
use super::send::{Changes, Frame, Pacing, Sender, Target};
use super::tracker::Trackers;
use super::view::Scratch;
use super::{ServerEvent, ServerSettings};
use crate::base::{ClientId, Run, Tick, Time, prefetch};
use crate::calls::{DropReason, DroppedCall};
use crate::link::Socket;
use crate::schema::FieldId;
use crate::wire::Level;
use crate::world::State;

/// From this many clients on, a row is read often enough to be worth copying first.
const MANY_CLIENTS: usize = 3;

#[derive(Debug)]
pub(super) struct Replicator {
    pub(super) interest: Interest,
    pub(super) pacing: Pacing,
    pub(super) dispatch: Dispatch,
    pub(super) graves: Graves,
    pub(super) level: Level,
    pub(super) inputs: Reception,
    pub(super) captures: Captures,
    pub(super) returns: Returns,
    pub(super) trackers: Trackers,
    written: Vec<(FieldId, Run)>,
    changes: Changes,
    sender: Sender,
    scratch: Scratch,
}

impl Replicator {
    pub(super) fn new(settings: &ServerSettings) -> Replicator {
        Replicator {
            interest: Interest::new(Grid::new(settings.space, settings.view_radius, settings.hysteresis)),
            pacing: Pacing::new(settings.tick_rate, settings.send_rate),
            dispatch: Dispatch::default(),
            graves: Graves::default(),
            level: Level::default(),
            inputs: Reception::default(),
            captures: Captures::default(),
            returns: Returns::default(),
            trackers: Trackers::default(),
            written: Vec::new(),
            changes: Changes::default(),
            sender: Sender::default(),
            scratch: Scratch::default(),
        }
    }

    /// Sets whether blocks are labelled for clients' meters, and returns whether they were.
    pub(super) fn set_metered(&mut self, is_metered: bool) -> bool {
        std::mem::replace(&mut self.sender.is_metered, is_metered)
    }

    pub(super) fn tick(
        &mut self,
        state: &mut State,
        peers: &mut Peers,
        intake: &mut Intake,
        settings: &ServerSettings,
        time: Time,
    ) {
        let now = state.store.now;
        let span = tracing::debug_span!("changes").entered();
        let lives = state.finish_step(|event| intake.push(ServerEvent::World(event)));
        self.list_changes(state);
        self.trackers.tick(state, &lives, &self.written);
        drop(span);
        self.returns.hold_back(state, &lives, &mut self.interest.viewers, peers);
        tracing::debug_span!("interest").in_scope(|| self.interest.prepare(state, &lives));
        self.graves.dig(&lives, now);
        self.inputs.begin_tick(state, &lives);

        // Calls and captures depend on the views. Without them, each client is finished while it is in the cache.
        let span = tracing::debug_span!("calls").entered();
        let needs_views = self.dispatch.has_calls() || self.captures.follow_clients();
        if needs_views {
            for (index, (_, session, _)) in peers.sessions_mut().enumerate() {
                self.update_view(state, index, session, settings, time);
            }
        }
        let (interest, dispatch, level, written) = (&self.interest, &self.dispatch, &self.level, &self.written[..]);
        let scene = Scene { state, lives: &lives, written, interest, dispatch, level };
        self.captures.tick(&scene, peers);
        self.written.clear();
        self.dispatch.send(state, &self.interest.viewers, peers, time, intake);
        drop(span);
        let span = tracing::debug_span!("packets", clients = self.interest.viewers.all.len()).entered();
        if self.interest.viewers.all.len() >= MANY_CLIENTS {
            state.store.tabulate();
        }
        self.sender.begin_tick();
        // Neighbours see the same entities, so serving them in turn finds those in the cache too.
        let mut sessions: Vec<_> = peers.sessions_mut().enumerate().collect();
        sessions
            .sort_by_cached_key(|(index, _)| self.interest.grid.locality(self.interest.viewers.eyes(*index).through));
        let mut events = Vec::new();
        let mut rest = &mut sessions[..];
        while let Some((&mut (index, (client, ref mut session, ref mut socket)), later)) = rest.split_first_mut() {
            self.prefetch(later);
            rest = later;
            if !needs_views {
                self.update_view(state, index, session, settings, time);
            }
            while let Some(open) = session.ledger.replies.pop_expired(time) {
                let dropped = DroppedCall { client: Some(client), ..open.dropped(&state.schema, DropReason::TimedOut) };
                events.push((client, ServerEvent::CallDropped(dropped)));
            }
            self.send(state, (index, session, socket), (settings, time), |event| events.push((client, event)));
        }
        drop(span);
        events.sort_by_key(|event| event.0);
        events.into_iter().for_each(|event| intake.push(event.1));

        state.store.clear_tables();
        self.dispatch.expire(&state.schema, time, intake);
        self.interest.finish(&lives);
        self.pacing.finish_tick();
        self.forget(state, peers);
        state.store.now = Tick(now.0 + 1);
    }

    /// Asks for the lists of the next client, and for the fields that point to those of the one after.
    fn prefetch(&self, later: &[(usize, (ClientId, &mut Session, &mut Socket))]) {
        if let Some((index, (_, session, socket))) = later.get(1) {
            session.prefetch();
            prefetch::value::<Socket>(socket);
            prefetch::value(&self.interest.viewers.all[*index]);
        }
        if let Some((index, (_, session, socket))) = later.first() {
            session.view.prefetch();
            socket.prefetch();
            self.interest.viewers.all[*index].prefetch(&session.view.visible, &session.view.known);
        }
    }

    /// Accounts for a client's acknowledgements, and decides what it sees.
    fn update_view(
        &mut self,
        state: &State,
        index: usize,
        session: &mut Session,
        settings: &ServerSettings,
        time: Time,
    ) {
        // A round trip longer than this never gets a baseline, and a silent client's log grows no longer.
        let patience = ((4.0 * settings.tick_rate) as u64).max(256);
        session.view.flight.read_short_ack();
        if let Some(sent) = session.view.flight.take_sample() {
            session.messages.round_trip.sample(sent, time);
        }
        session.view.resolve(state.store.now, patience, &mut self.scratch);
        session.share_schema(&state.schema);
        self.interest.update(state, index, &mut session.view);
    }

    /// Makes a client's packets.
    fn send(
        &mut self,
        state: &State,
        (index, session, socket): (usize, &mut Session, &mut Socket),
        (settings, time): (&ServerSettings, Time),
        mut raise: impl FnMut(ServerEvent),
    ) {
        let eyes = self.interest.viewers.eyes(index);
        self.graves.clear_view(state, session, settings);
        socket.stats.calls_dropped += withdraw_lapsed(state, eyes.own, session) as u64;
        if !session.loose.is_empty() && self.pacing.sends_on(state.store.now) {
            session.loose.drain(..).for_each(|(_, call)| session.messages.send_loose(&call));
        }
        let (client, now) = (eyes.own.id, state.store.now);
        if session.repairs.is_busy()
            && let Some(done) = session.repairs.resync(&mut session.view, (now, time), eyes.own.is_successor)
        {
            session.messages.send_control(&done);
            raise(ServerEvent::Resynced { client });
        }
        if session.report_loading() {
            raise(ServerEvent::Loaded { client });
        }
        if session.desk.has_verdicts() {
            session.desk.report(state, &mut session.view, &mut session.messages, time);
        }
        if settings.checksums > 0.0 && self.pacing.sends_on(now) {
            let count = settings.checksums * self.pacing.period().as_secs_f64();
            session.repairs.choose(state, &mut session.view, count, &mut self.sender.audited);
        }
        let sends = self.pacing.sends_on(now);
        let report = self.inputs.finish_tick(state, (client, session, &mut socket.stats), sends, settings);
        let keep_alive = Socket::keep_alive(settings.timeout);
        let frame =
            Frame { state, interest: &self.interest, pacing: &self.pacing, changes: &self.changes, time, keep_alive };
        let (view, flow, messages) = (&mut session.view, &mut session.flow, &mut session.messages);
        self.sender.send(&frame, Target { eyes, view, flow, messages, socket, report });
    }

    fn list_changes(&mut self, state: &mut State) {
        state.store.take_changes(|field, run| self.written.push((field, run)));
        self.changes.begin(state.store.now);
        self.written.sort_by_key(|written| written.0);
        for runs in self.written.chunk_by(|a, b| a.0 == b.0) {
            let (field, runs) = (runs[0].0, runs.iter().map(|written| written.1));
            self.interest.notice(state, field, runs.clone());
            if self.interest.successor.is_some() {
                self.changes.everything.extend(runs.clone());
            }
            if !self.interest.viewers.all.is_empty() {
                self.changes.add(state, &self.interest.audiences, &self.pacing, field, runs);
            }
        }
        self.changes.seal();
    }

    /// Frees what no client needs any more.
    fn forget(&mut self, state: &mut State, peers: &Peers) {
        let views = || peers.sessions().map(|(_, session)| &session.view);
        let held = |page: u32| views().fold(0, |held, view| held | view.known.page(page) | view.visible.page(page));
        self.graves.release(state.store.now, held, |run| {
            self.interest.release(run);
            self.pacing.release(run);
            run.slots().for_each(|slot| state.release(slot));
        });
        state.graph.ties.forget_settled(|slot, tick| views().any(|view| view.lacks(slot, tick)));
    }
}
