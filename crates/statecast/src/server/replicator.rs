//! One tick's work: from the world's changes to every client's packets.

use super::capture::{Captures, Scene};
use super::dispatch::Dispatch;
use super::graves::Graves;
use super::inputs::Reception;
use super::intake::Intake;
use super::interest::{Grid, Interest};
use super::peers::Peers;
use super::returns::Returns;
use super::send::{Changes, Frame, Pacing};
use super::threads::share;
use super::tracker::Trackers;
use super::worker::{Pass, Shared, Turn, Worker, recycle};
use super::{ServerEvent, ServerSettings};
use crate::base::{Run, Tick, Time};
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
    /// One for each thread.
    workers: Vec<Worker>,
    /// Empty between passes.
    turns: Vec<Turn<'static>>,
    is_metered: bool,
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
            workers: std::iter::repeat_with(Worker::default).take(settings.threads).collect(),
            turns: Vec::new(),
            is_metered: false,
        }
    }

    /// Sets whether blocks are labelled for clients' meters, and returns whether they were.
    pub(super) fn set_metered(&mut self, is_metered: bool) -> bool {
        std::mem::replace(&mut self.is_metered, is_metered)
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
        tracing::debug_span!("interest").in_scope(|| self.interest.prepare(state, &lives, settings.threads));
        self.graves.dig(&lives, now);
        self.inputs.begin_tick(state, &lives);

        // Calls and captures depend on the views. Without them, each client is finished while it is in the cache.
        let span = tracing::debug_span!("calls").entered();
        let needs_views = self.dispatch.has_calls() || self.captures.follow_clients();
        if needs_views {
            self.serve(Pass::Views, state, peers, settings, time);
        }
        let (interest, dispatch, level, written) = (&self.interest, &self.dispatch, &self.level, &self.written[..]);
        let scene = Scene { state, lives: &lives, written, interest, dispatch, level };
        self.captures.tick(&scene, peers);
        self.written.clear();
        self.dispatch.send(state, &self.interest.viewers, peers, time, intake);
        drop(span);
        let span = tracing::debug_span!("packets", clients = self.interest.viewers.all.len()).entered();
        self.workers.iter_mut().for_each(|worker| worker.sender.begin_tick(self.is_metered));
        self.serve(if needs_views { Pass::Packets } else { Pass::Both }, state, peers, settings, time);
        drop(span);
        let mut events: Vec<_> = self.workers.iter_mut().flat_map(|worker| worker.events.drain(..)).collect();
        events.sort_by_key(|event| event.0);
        events.into_iter().for_each(|event| intake.push(event.1));

        self.dispatch.expire(&state.schema, time, intake);
        self.interest.finish(&lives);
        self.pacing.finish_tick();
        self.forget(state, peers);
        state.store.now = Tick(now.0 + 1);
    }

    fn serve(&mut self, pass: Pass, state: &State, peers: &mut Peers, settings: &ServerSettings, time: Time) {
        let (interest, keep_alive) = (&self.interest, Socket::keep_alive(settings.timeout));
        let frame = Frame { state, interest, pacing: &self.pacing, changes: &self.changes, time, keep_alive };
        let shared = Shared { frame, settings, graves: &self.graves, inputs: &self.inputs };
        let mut turns = recycle(std::mem::take(&mut self.turns));
        turns.extend(peers.sessions_mut().enumerate().map(|(index, (client, session, socket))| Turn {
            locality: interest.viewers.eyes(index).through.locality,
            index,
            client,
            session,
            socket,
        }));
        // Neighbours see the same entities, so serving them in turn finds those in the cache too.
        turns.sort_unstable_by_key(|turn| u64::from(turn.locality) << 32 | turn.index as u64);
        share(&mut self.workers, &mut turns, |worker, turns| worker.serve(&shared, pass, turns));
        self.turns = recycle(turns);
    }

    fn list_changes(&mut self, state: &mut State) {
        state.store.take_changes(|field, run| self.written.push((field, run)));
        self.changes.begin(state.store.now);
        self.written.sort_unstable_by_key(|(field, run)| u64::from(field.0) << 32 | u64::from(run.page));
        match self.interest.viewers.all.len() {
            MANY_CLIENTS.. => self.changes.recent.advance(&state.store, &self.written),
            _ => self.changes.recent.clear(),
        }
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
