//! One tick's work: from the world's changes to every client's packets.

use std::time::Duration;

use super::dispatch::{Dispatch, withdraw_lapsed};
use super::graves::Graves;
use super::intake::Intake;
use super::interest::{Grid, Interest};
use super::peers::Peers;
use super::send::{Changes, Frame, Pacing, Sender, Target};
use super::view::Scratch;
use super::{ServerEvent, ServerSettings};
use crate::base::{Run, Tick, Time};
use crate::link::Socket;
use crate::schema::FieldId;
use crate::world::State;

#[derive(Debug)]
pub(super) struct Replicator {
    pub(super) interest: Interest,
    pub(super) pacing: Pacing,
    pub(super) dispatch: Dispatch,
    pub(super) graves: Graves,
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
            written: Vec::new(),
            changes: Changes::default(),
            sender: Sender::default(),
            scratch: Scratch::default(),
        }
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
        let lives = state.finish_step(|event| intake.push(ServerEvent::World(event)));
        self.list_changes(state);
        self.interest.prepare(state, &lives);
        self.graves.dig(&lives, now);

        // A round trip longer than this never gets a baseline, and a silent client's log grows no longer.
        let patience = settings.ticks(Duration::from_secs(4)).max(256);
        for (index, (_, session, _)) in peers.sessions_mut().enumerate() {
            session
                .view
                .flight
                .take_sample()
                .into_iter()
                .for_each(|sent| session.messages.round_trip.sample(time.since(sent)));
            session.view.resolve(now, patience, &mut self.scratch);
            session.share_schema(&state.schema);
            self.interest.update(state, index, &mut session.view);
        }
        self.interest.finish(&lives);
        self.dispatch.tick(state, &self.interest.viewers, peers, time, intake);

        let (keep_alive, linger) = (Socket::keep_alive(settings.timeout), settings.ticks(settings.linger));
        let frame =
            Frame { state, interest: &self.interest, pacing: &self.pacing, changes: &self.changes, time, keep_alive };
        self.sender.begin_tick();
        // Neighbours see the same entities, so serving them in turn finds those in the processor's cache.
        let mut sessions: Vec<_> = peers.sessions_mut().enumerate().collect();
        sessions
            .sort_by_cached_key(|(index, _)| self.interest.grid.locality(self.interest.viewers.eyes(*index).through));
        let mut loaded = Vec::new();
        for (index, (client, session, socket)) in sessions {
            let eyes = self.interest.viewers.eyes(index);
            self.graves.clear_view(state, session, linger);
            socket.stats.calls_dropped += withdraw_lapsed(state, eyes.own, session) as u64;
            if self.pacing.sends_on(now) {
                session.loose.drain(..).for_each(|(_, call)| session.messages.send_loose(&call));
            }
            if session.report_loading() {
                loaded.push(client);
            }
            let (view, flow, messages) = (&mut session.view, &mut session.flow, &mut session.messages);
            self.sender.send(&frame, Target { eyes, view, flow, messages, socket });
        }

        loaded.sort_unstable();
        loaded.into_iter().for_each(|client| intake.push(ServerEvent::Loaded { client }));
        self.pacing.finish_tick();
        self.forget(state, peers);
        state.store.now = Tick(now.0 + 1);
    }

    fn list_changes(&mut self, state: &mut State) {
        state.store.take_changes(|field, run| self.written.push((field, run)));
        self.changes.begin(state.store.now);
        self.written.sort_by_key(|written| written.0);
        for runs in self.written.chunk_by(|a, b| a.0 == b.0) {
            let (field, runs) = (runs[0].0, runs.iter().map(|written| written.1));
            self.interest.notice(state, field, runs.clone());
            if !self.interest.viewers.all.is_empty() {
                self.changes.add(state, &self.interest.audiences, &self.pacing, field, runs);
            }
        }
        self.written.clear();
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
