//! One thread's part of a tick: the views and packets of some of the clients.
//!
//! Workers share only what they read, so the bytes do not depend on how many there are.

use super::dispatch::withdraw_lapsed;
use super::graves::Graves;
use super::inputs::Reception;
use super::interest::Deciding;
use super::peers::Session;
use super::send::{Frame, Sender, Target};
use super::view::Scratch;
use super::{ServerEvent, ServerSettings};
use crate::base::{ClientId, prefetch};
use crate::calls::{DropReason, DroppedCall};
use crate::link::Socket;

/// One client, waiting to be served.
#[derive(Debug)]
pub(super) struct Turn<'a> {
    /// Close for clients that see the same.
    pub(super) locality: u32,
    /// Its place among the viewers.
    pub(super) index: usize,
    pub(super) client: ClientId,
    pub(super) session: &'a mut Session,
    pub(super) socket: &'a mut Socket,
}

/// Empties a list of turns, and keeps its memory for those of another tick.
pub(super) fn recycle<'b>(mut turns: Vec<Turn<'_>>) -> Vec<Turn<'b>> {
    turns.clear();
    turns.into_iter().map_while(|_| None).collect()
}

/// All that workers read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shared<'a> {
    pub(super) frame: Frame<'a>,
    pub(super) settings: &'a ServerSettings,
    pub(super) graves: &'a Graves,
    pub(super) inputs: &'a Reception,
}

#[derive(Debug, Default)]
pub(super) struct Worker {
    pub(super) sender: Sender,
    scratch: Scratch,
    deciding: Deciding,
    pub(super) events: Vec<(ClientId, ServerEvent)>,
}

/// What is done for each client on one pass over them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pass {
    Views,
    Packets,
    Both,
}

impl Worker {
    pub(super) fn serve(&mut self, shared: &Shared, pass: Pass, mut turns: &mut [Turn]) {
        while let Some((turn, later)) = turns.split_first_mut() {
            prefetch_next(shared, later);
            if pass != Pass::Packets {
                self.update_view(shared, turn);
            }
            if pass != Pass::Views {
                self.send(shared, turn);
            }
            turns = later;
        }
    }

    /// Accounts for a client's acknowledgements, and decides what it sees.
    fn update_view(&mut self, shared: &Shared, Turn { index, session, .. }: &mut Turn) {
        let Frame { state, interest, time, .. } = shared.frame;
        // A round trip longer than this never gets a baseline, and a silent client's log grows no longer.
        let patience = ((4.0 * shared.settings.tick_rate) as u64).max(256);
        session.view.flight.read_short_ack();
        if let Some(sent) = session.view.flight.take_sample() {
            session.messages.round_trip.sample(sent, time);
        }
        session.view.resolve(state.store.now, patience, &mut self.scratch);
        session.share_schema(&state.schema);
        interest.update(state, *index, &mut session.view, &mut self.deciding);
    }

    /// Makes a client's packets.
    fn send(&mut self, shared: &Shared, Turn { index, client, session, socket, .. }: &mut Turn) {
        let (Frame { state, interest, pacing, time, .. }, settings) = (shared.frame, shared.settings);
        let (eyes, client, now) = (interest.viewers.eyes(*index), *client, state.store.now);
        let (mut raise, sends) = (|event| self.events.push((client, event)), pacing.sends_on(now));
        while let Some(open) = session.ledger.replies.pop_expired(time) {
            let dropped = DroppedCall { client: Some(client), ..open.dropped(&state.schema, DropReason::TimedOut) };
            raise(ServerEvent::CallDropped(dropped));
        }
        shared.graves.clear_view(state, session, settings);
        socket.stats.calls_dropped += withdraw_lapsed(state, eyes.own, session) as u64;
        if !session.loose.is_empty() && sends {
            session.loose.drain(..).for_each(|(_, call)| session.messages.send_loose(&call));
        }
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
            session.desk.report(state, (&mut session.view, &session.lingering), &mut session.messages, time);
        }
        if settings.checksums > 0.0 && sends {
            let count = settings.checksums * pacing.period().as_secs_f64();
            session.repairs.choose(state, &mut session.view, count, &mut self.sender.audited);
        }
        let report = shared.inputs.finish_tick(state, (client, session, &mut socket.stats), sends, settings);
        let (view, flow, messages) = (&mut session.view, &mut session.flow, &mut session.messages);
        self.sender.send(&shared.frame, Target { eyes, view, flow, messages, socket, report });
    }
}

/// Asks for the lists of the next client, and for the fields that point to those of the one after.
fn prefetch_next(shared: &Shared, later: &[Turn]) {
    let viewers = &shared.frame.interest.viewers.all;
    if let Some(Turn { index, session, socket, .. }) = later.get(1) {
        session.prefetch();
        prefetch::value::<Socket>(socket);
        prefetch::value(&viewers[*index]);
    }
    if let Some(Turn { index, session, socket, .. }) = later.first() {
        session.view.prefetch();
        socket.prefetch();
        viewers[*index].prefetch(&session.view.visible, &session.view.known);
    }
}
