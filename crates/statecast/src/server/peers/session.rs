//! One admitted client.

use std::collections::VecDeque;

use crate::base::{ClientId, EntityId, Name, Run, Slot, Tick, Time, prefetch};
use crate::bits::{BitReader, Longest, Malformed};
use crate::link::{Ledger, Messages};
use crate::schema::Schema;
use crate::server::ServerSettings;
use crate::server::dispatch::Addressee;
use crate::server::inputs::{Queue, Reception};
use crate::server::intake::Gate;
use crate::server::repairs::Repairs;
use crate::server::requests::Desk;
use crate::server::send::{Budget, Flow, Pacing};
use crate::server::view::{Phase, View};
use crate::wire::{Ack, Batch, CallMessage, Control, Header, Hello, Kind, Level, ResumeKey, Ticket, Welcome};
use crate::world::State;

/// The longest control message that a client has reason to send.
const LONGEST_CONTROL: Longest = Longest(512, "a control message is longer than 512 bytes");
/// How far a client may fall behind on receipts, beyond the schema, in bytes.
const RECEIPT_BACKLOG: usize = 4 << 20;

#[derive(Debug)]
struct Loading {
    left: Vec<Run>,
    total: u64,
    reported: u64,
}

#[derive(Debug)]
pub(crate) struct Session {
    pub(crate) controller: EntityId,
    pub(crate) user: Option<Name>,
    pub(super) key: Option<ResumeKey>,
    /// The one that it came with.
    pub(super) ticket: Option<Ticket>,
    pub(crate) view: View,
    pub(crate) flow: Flow,
    pub(crate) messages: Messages,
    pub(crate) ledger: Ledger<Addressee>,
    /// Unreliable calls that wait for the next send.
    pub(crate) loose: Vec<(Addressee, CallMessage)>,
    pub(crate) gate: Gate,
    pub(crate) desk: Desk,
    pub(crate) repairs: Repairs,
    /// Made when the client first sends an input or predicts.
    pub(crate) inputs: Option<Box<Queue>>,
    /// Despawned entities that the client still sees, with the ticks at which they ended.
    pub(crate) lingering: Vec<(Slot, Tick)>,
    /// How many definitions the client has or has been sent, and how many it will have at each control mark.
    definitions: u32,
    marks: VecDeque<(u64, u32)>,
    schema_backlog: usize,
    loading: Option<Loading>,
}

impl Session {
    pub(crate) fn new(
        (client, controller): (ClientId, EntityId),
        hello: &Hello,
        (state, level): (&mut State, &Level),
        settings: &ServerSettings,
        budget: Budget,
    ) -> Session {
        let (ids, mut desk) = (state.lend_ids(), Desk::default());
        ids.into_iter().for_each(|first| desk.leases.add(first));
        let (schema, now) = (&state.schema, state.store.now);
        let keep_schema = schema.hash(hello.definitions) == Some(hello.hash);
        let (tick_rate, max_call, definitions) = (settings.tick_rate, settings.max_call_size, schema.len());
        let mut messages = Messages::default();
        let (max_requests, grace) = (settings.max_requests, settings.grace);
        let every = Pacing::new(tick_rate, settings.send_rate).interval(settings.send_rate);
        let welcome = Welcome {
            client,
            controller,
            tick_rate,
            every,
            keep_schema,
            definitions,
            max_call,
            max_requests,
            grace,
            ids,
        };
        if level.name.is_some() {
            messages.send_control(&Control::Level(level.clone()));
        }
        let mark = messages.send_control(&Control::Welcome(welcome));
        let definitions = if keep_schema { hello.definitions } else { Schema::BUILT_IN };
        Session {
            controller,
            user: None,
            key: hello.key,
            ticket: hello.ticket,
            desk,
            repairs: Repairs::default(),
            inputs: None,
            view: View::new(now),
            flow: Flow::new(budget, level.name.is_none()),
            messages,
            ledger: Ledger::default(),
            loose: Vec::new(),
            gate: Gate::new(settings),
            lingering: Vec::new(),
            definitions,
            // With nothing more to send, the welcome itself ends the handshake.
            marks: (definitions == schema.len()).then_some((mark, definitions)).into_iter().collect(),
            schema_backlog: 0,
            loading: None,
        }
    }

    /// It is on a new connection.
    pub(super) fn restart(&mut self) {
        self.messages.restart();
        self.view.flight.restart();
        self.flow.restart();
    }

    pub(super) fn renew_lease(&mut self, state: &mut State, now: Time) {
        if let Some(first) = self.desk.leases.grant_wish(now, || state.lend_ids()) {
            self.messages.send_control(&Control::Ids(first));
        }
    }

    /// What it was loading is gone with the level.
    pub(crate) fn stop_loading(&mut self) {
        (self.flow.is_loading, self.loading) = (false, None);
    }

    /// Asks for the parts that every tick uses.
    pub(crate) fn prefetch(&self) {
        prefetch::value(&self.view);
        prefetch::value(&self.flow);
        prefetch::value(&self.lingering);
        prefetch::value(&self.loose);
        prefetch::value(&self.repairs);
        prefetch::value(&self.inputs);
        self.desk.prefetch();
        prefetch::value(&self.ledger.replies);
        prefetch::value(&self.messages.round_trip);
    }

    /// Takes in a packet's acknowledgements, and leaves its messages to be polled.
    pub(crate) fn read(
        &mut self,
        r: &mut BitReader,
        (state, reception): (&State, &Reception),
        settings: &ServerSettings,
    ) -> Result<(), Malformed> {
        let now = state.store.now;
        Header::read_client(r, now)?.into_iter().for_each(|tick| self.view.flight.ack_all_through(tick));
        let call = (settings.max_call_size + CallMessage::OVERHEAD).max(Batch::LONGEST);
        let longest = [LONGEST_CONTROL, Longest(call, "a message passes `max_call_size` and `MAX_REQUEST`")];
        let (mut acked, mut has_inputs) = (false, false);
        self.messages.begin_packet();
        while let Some(kind) = Kind::read(r)? {
            if kind == Kind::Ack && !std::mem::replace(&mut acked, true) {
                Ack::read(r, now, |tick, packets| self.view.flight.ack(tick, packets))?;
            } else if kind == Kind::Input && !std::mem::replace(&mut has_inputs, true) {
                reception.read(r, self.inputs.get_or_insert_default(), state, settings)?;
            } else if !self.messages.read(kind, r, longest)? {
                return Err(Malformed("a client sent what only a server may"));
            }
        }
        if self.messages.control_backlog() > self.schema_backlog + RECEIPT_BACKLOG {
            return Err(Malformed("the client has not acknowledged 4 MiB of receipts"));
        }
        Ok(())
    }

    /// Sends the definitions that the client lacks, and notes those that it has acknowledged.
    pub(crate) fn share_schema(&mut self, schema: &Schema) {
        if self.flow.definitions == schema.len() {
            return;
        }
        let (before, new) = (self.messages.control_backlog(), self.definitions..schema.len());
        let marks = new.map(|index| self.messages.send_control(&Control::Definition(schema.encoded(index).to_vec())));
        self.marks.extend(marks.max().map(|mark| (mark, schema.len())));
        self.definitions = schema.len();
        self.schema_backlog += self.messages.control_backlog() - before;
        while let Some((_, count)) = self.marks.pop_front_if(|mark| self.messages.has_delivered(mark.0)) {
            self.flow.definitions = count;
        }
    }

    /// Tells the client how far it has got with what it could see at the start. Returns true once, when that is done.
    pub(crate) fn report_loading(&mut self) -> bool {
        if !self.flow.is_loading || self.flow.definitions == 0 {
            return false;
        }
        let count = |runs: &[Run]| runs.iter().map(|run| run.len() as u64).sum::<u64>();
        let loading = self.loading.get_or_insert_with(|| {
            let left: Vec<Run> = self.view.visible.runs().collect();
            Loading { total: count(&left), reported: count(&left), left }
        });
        loading.left.retain_mut(|run| {
            run.mask &= self.view.baselines.in_phase(run.page, |phase| phase == Phase::Entering);
            run.mask != 0
        });
        let (left, total) = (count(&loading.left), loading.total);
        if left == 0 || (loading.reported - left) * 50 >= total {
            loading.reported = left;
            self.messages.send_control(&Control::Loading { left, total });
        }
        self.flow.is_loading = self.loading.take_if(|_| left == 0).is_none();
        if left == 0 {
            self.view.trim(0);
        }
        left == 0
    }
}
