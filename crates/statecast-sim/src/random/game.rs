//! One run of a random world: storms of moves and faults, each followed by a calm in which everything must settle.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use statecast::{
    CallDef, ClientEvent, ClientId, ClientSettings, DropReason, EntityId, Error, FieldId, Server, ServerEvent, Tick,
    TieId, Value,
};

use super::audit::Audit;
use super::dealings::{Dealings, check_drafts};
use super::dice::Dice;
use super::judge::Judge;
use super::ledger::{answer, has_right};
use super::model::{Handle, Model};
use super::moves::{self, Away, Deck};
use super::profile::{Profile, TIMEOUT};
use super::traffic::{Meter, Tape, fingerprint};
use super::values::Source;
use crate::checker::{Checker, Knowledge, Sight, Standing, Verdict, require};
use crate::{Direction, Promise, Sim, Violation};

/// How long a calm may take. The smallest budget carries some 180 kB in that time.
const PATIENCE_SECONDS: f64 = 120.0;

/// What a run leaves for another to be compared with.
#[derive(Clone, Debug, Default)]
pub(super) struct Recording {
    pub(super) tape: Tape,
    /// The steps that each calm took.
    calms: Vec<usize>,
    /// The first client.
    pub(super) observer: Option<ClientId>,
    /// The fields and the calls that it had a right to at some time. All others are secrets.
    pub(super) fields: BTreeSet<(EntityId, FieldId)>,
    calls: BTreeSet<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Run<'a> {
    First,
    Repeat(&'a Recording),
    /// The same moves, with other values wherever the observer may never look.
    Twin(&'a Recording),
}

/// A connection, from when it is opened until both ends have closed it.
#[derive(Debug, Default)]
pub(super) struct Seat {
    pub(super) datagram: usize,
    /// Whether it has faults and small budgets.
    pub(super) is_troubled: bool,
    /// It is a host's own player.
    pub(super) is_local: bool,
    pub(super) can_resume: bool,
    /// It has been cut off, and does not know.
    pub(super) is_unaware: bool,
    pub(super) meter: Option<Meter>,
    /// It is leaving, and after that many more steps the transport tells both ends, in case the goodbye was lost.
    pub(super) closes_in: Option<usize>,
}

#[derive(Debug)]
pub(super) struct Game<'a> {
    run: Run<'a>,
    pub(super) profile: Profile,
    pub(super) dice: Dice,
    pub(super) sim: Sim,
    pub(super) model: Model,
    pub(super) judge: Judge,
    pub(super) audit: Audit,
    pub(super) dealings: Dealings,
    /// Requests are answered, and levels loaded, at once.
    pub(super) is_calm: bool,
    pub(super) seats: BTreeMap<ClientId, Seat>,
    pub(super) call_defs: Vec<CallDef>,
    /// The ties that are in force, with their places in the checker's list.
    pub(super) ties: Vec<(TieId, usize)>,
    pub(super) velocities: BTreeMap<Handle, [f64; 3]>,
    pub(super) away: Vec<Away>,
    pub(super) recording: Recording,
    pub(super) steps: u64,
    /// The last step before which a definition was added.
    pub(super) schema_grew: u64,
    pub(super) moves: BTreeMap<&'static str, u64>,
    pub(super) story: Option<Vec<String>>,
}

impl<'a> Game<'a> {
    pub(super) fn new(seed: u64, run: Run<'a>, is_told: bool) -> Game<'a> {
        let mut dice = Dice::new(seed);
        let profile = Profile::new(&mut dice);
        let threads = if matches!(run, Run::Repeat(_)) { 3 } else { 1 };
        let server = Server::new(profile.settings().threads(threads)).expect("every profile has valid settings");
        let mut sim = Sim::with_server(server, dice.bits());
        let checker = matches!(run, Run::First).then(|| Checker::new(Knowledge::Writes, sim.world().schema()));
        if profile.is_witnessed {
            sim.check_contract();
        }
        let (dealings, mut model) = (Dealings::new(&mut sim), Model::default());
        model.now = sim.server().current_tick();
        let (audit, seats, call_defs, ties, velocities, recording, moves) = Default::default();
        let (judge, story) = (Judge::new(checker), is_told.then(|| vec![format!("{profile:?}")]));
        Game {
            run,
            profile,
            dice,
            sim,
            model,
            judge,
            audit,
            dealings,
            is_calm: false,
            seats,
            call_defs,
            ties,
            velocities,
            away: Vec::new(),
            recording,
            steps: 0,
            schema_grew: 0,
            moves,
            story,
        }
    }

    pub(super) fn play(&mut self) -> Verdict {
        let deck = Deck::new(&mut self.dice);
        moves::set_up(self);
        for ticks in self.profile.storms {
            moves::trouble_all(self);
            for _ in 0..ticks {
                let before: Vec<ClientId> = self.model.viewers.keys().copied().collect();
                deck.play_tick(self);
                self.step()?;
                let joined = self.model.viewers.keys().copied().filter(|client| !before.contains(client));
                joined.collect::<Vec<_>>().into_iter().for_each(|client| moves::welcome(self, client));
            }
            self.settle()?;
        }
        if self.profile.has_requests {
            self.dealings.end_disputes();
            moves::trouble_all(self);
            for _ in 0..self.profile.storms[1] {
                (0..self.profile.pace).for_each(|_| _ = moves::write_as_holder(self));
                self.step()?;
            }
            self.settle()?;
        }
        let calls = self.judge.ledger.calls.iter().enumerate();
        self.recording.calls =
            calls.filter(|it| it.1.fates.contains_key(&self.recording.observer)).map(|it| it.0).collect();
        Ok(())
    }

    /// Ends a storm.
    fn settle(&mut self) -> Verdict {
        moves::heal_all(self);
        self.is_calm = true;
        self.calm()?;
        if self.profile.has_requests {
            self.dealings.unflushed = self.model.viewers.keys().copied().collect();
            self.calm()?;
            self.dealings.released.clear();
            check_drafts(&self.sim).map_err(|violation| violation.at(self.model.now))?;
        }
        self.is_calm = false;
        Ok(())
    }

    pub(super) fn calm(&mut self) -> Verdict {
        if let Run::Repeat(first) | Run::Twin(first) = self.run {
            let steps = first.calms[self.recording.calms.len()];
            self.recording.calms.push(steps);
            return (0..steps).try_for_each(|_| self.step());
        }
        let (first, mut written) = (self.steps, self.model.now);
        loop {
            let answered = self.dealings.check_answered(|client| self.stays(client));
            // Joining, leaving, loading a level, showing what is back and answering a request are writes too.
            if self.seats.iter().any(|(id, seat)| seat.closes_in.is_some() || !self.model.viewers.contains_key(id))
                || !self.model.leavers.is_empty()
                || self.model.viewers.values().any(|viewer| viewer.waiting.is_some())
                || self.sim.is_holding_back()
                || answered.is_err()
            {
                written = Tick::new(self.model.now.get() + 1);
            }
            let edits = self.model.edits;
            self.step()?;
            if self.model.edits > edits {
                written = self.model.now;
            }
            let converged = self.judge.checker.as_ref().map_or(Ok(()), |checker| checker.check_converged(written));
            let is_late = (self.steps - first) as f64 > PATIENCE_SECONDS * self.profile.tick_rate;
            let is_heard = self.sim.clients().all(|id| self.sim.link(id, Direction::ToServer).in_flight() == 0);
            match answered.and(converged).and_then(|()| self.judge.ledger.check_settled()) {
                Ok(()) if is_heard && written < self.model.now => break,
                Err(violation) if is_late => return Err(violation),
                _ => require!(!is_late, Converges, "the clients never all join and fall quiet"),
            }
        }
        self.step()?;
        self.recording.calms.push((self.steps - first) as usize);
        if let Some(checker) = &mut self.judge.checker {
            self.seats.keys().for_each(|id| checker.acknowledged(*id, written));
        }
        Ok(())
    }

    pub(super) fn step(&mut self) -> Verdict {
        self.judge.violation.take().map_or(Ok(()), Err)?;
        moves::close_connections(self);
        moves::play_frames(self);
        self.end_models_tick();
        self.sim.step_with(&mut self.judge);
        self.steps += 1;
        for id in self.sim.clients().collect::<Vec<_>>() {
            let verdict = self.after_client(id);
            self.judge.note(verdict.map_err(|violation| violation.client(id)));
        }
        self.model.now = self.sim.server().current_tick();
        self.after_server();
        moves::load_levels(self);
        for (id, call) in std::mem::take(&mut self.judge.ran) {
            if self.expects_reply(&call.name) && self.sim.client(id).id().is_some() {
                let replied = self.sim.client_mut(id).reply(&call, &answer(&call.args));
                self.accept(replied);
            }
        }
        let audited = self.audit.check(&self.model, &self.sim).and_then(|()| self.dealings.check_writers(&self.sim));
        self.judge.note(audited);
        self.judge.checked.clear();
        self.sim.clear_logs();
        self.judge.violation.take().map_or(Ok(()), Err)
    }

    fn end_models_tick(&mut self) {
        let Game { judge, model, recording, sim, profile, .. } = self;
        judge.now = model.now;
        if let Some(checker) = &mut judge.checker {
            checker.begin(model.now, sim.world().schema());
            sim.clients().collect::<Vec<_>>().into_iter().for_each(|id| checker.watch(sim.client_mut(id)));
        }
        for (client, viewer) in &mut model.viewers {
            viewer.unacknowledged = sim.server().earlier_lives(*client).into_keys().collect();
        }
        model.tick(profile, |client, entity, standing| {
            let Some(checker) = &mut judge.checker else { return };
            let is_observed = profile.has_twin && recording.observer == Some(client);
            for view in Standing::view(&standing).into_iter().filter(|_| is_observed) {
                let shown = view.cells().filter(|cell| cell.2 != Sight::Hidden);
                recording.fields.extend(shown.map(|cell| (entity, cell.1.field)));
            }
            if !judge.ledger.crashed.contains(&client) {
                checker.record(client, entity, standing);
            }
        });
        judge.ledger.tick(model, profile.lingers_long);
    }

    fn after_client(&mut self, id: ClientId) -> Verdict {
        let (now, sent) = (self.model.now, self.sim.sent(id, Direction::ToClient));
        self.judge.sent.extend(sent.iter().map(|datagram| ((id, fingerprint(datagram)), now)));
        for direction in [Direction::ToClient, Direction::ToServer] {
            self.recording.tape.add(now, id, direction, self.sim.sent(id, direction));
        }
        let (bytes, events) = (sent.iter().map(Vec::len).sum(), self.sim.events(id));
        if let Some(story) = self.story.as_mut().filter(|_| bytes + events.len() > 0) {
            let complete = self.sim.client(id).complete_tick().unwrap_or_default();
            story.push(format!("tick {now}: client {id} is sent {bytes} bytes, and is complete to {complete}"));
            story.extend(events.iter().map(|event| format!("    {}", crate::checker::brief(event))));
        }
        events.iter().try_for_each(|event| self.dealings.hear(id, event))?;
        let desync = events.iter().find(|event| matches!(event, ClientEvent::Desync { .. }));
        require!(desync.is_none(), Converges, "a checksum did not match: {desync:?}");
        let Some(seat) = self.seats.get_mut(&id).filter(|seat| seat.closes_in.is_none()) else { return Ok(()) };
        let ended = events.iter().find(|event| matches!(event, ClientEvent::Disconnected { .. }));
        require!(ended.is_none(), Api, "its connection ended by itself: {ended:?}");
        seat.meter.as_mut().map_or(Ok(()), |meter| meter.tick(bytes))?;
        // No client is sent an entity before it has acknowledged the definitions that it needs.
        let has_schema = self.steps > self.schema_grew + 2;
        let is_due = has_schema && self.profile.send_every == 1 && self.sim.client(id).complete_tick().is_some();
        if let Some(viewer) = self.model.viewers.get(&id).filter(|_| seat.is_local && is_due) {
            // A large family comes in parts, each once the last is acknowledged.
            let seen = viewer.visible.iter().map(|handle| &self.model[*handle]);
            let mut seen = seen.filter(|entity| entity.ended.is_none() && entity.parent.is_none());
            let late = seen.find(|entity| !self.sim.client(id).world().contains(entity.id)).map(|entity| entity.id);
            require!(late.is_none(), OneCodePath, "the host's own player has to wait for {late:?}");
        }
        let overflowed = self.sim.link(id, Direction::ToClient).stats().overflowed;
        require!(overflowed == 0, Bounded, "it was sent more than its transport had room for");
        match &mut self.judge.checker {
            Some(checker) if self.judge.violation.is_none() && !self.judge.checked.contains(&id) => {
                checker.check(id, self.sim.client(id), &[], None)
            }
            _ => Ok(()),
        }
    }

    fn after_server(&mut self) {
        let (automatic, events) = (moves::follow_automatic(self), self.sim.take_server_events());
        let new = events.iter().filter(|event| matches!(event, ServerEvent::Request(_))).count();
        for event in events {
            if !matches!(event, ServerEvent::World(_)) {
                self.tell(format_args!("the server has {}", crate::checker::brief(&event)));
            }
            let verdict = self.server_event(event);
            self.judge.note(verdict);
        }
        moves::answer_some(self, self.dealings.open.len().saturating_sub(new), &automatic);
    }

    fn server_event(&mut self, event: ServerEvent) -> Verdict {
        match event {
            ServerEvent::Joined { client, controller, .. } => {
                self.model.join(client, controller);
            }
            ServerEvent::Left { client, reason, .. } => {
                let is_meant = self.seats.get(&client).is_none_or(|seat| seat.closes_in.is_some());
                require!(is_meant, Api, "the server ended the connection of client {client} by itself: {reason}");
                self.model.leave(client);
            }
            ServerEvent::Ready { client, .. } => {
                _ = self.model.viewers.entry(client).and_modify(|viewer| viewer.waiting = None)
            }
            ServerEvent::Request(request) => self.dealings.arrive(&self.model, request)?,
            ServerEvent::Refused(refused) => self.dealings.open.retain(|open| open.0.id != refused.id),
            ServerEvent::Call(call) => {
                self.judge.ledger.ran_on_server(&self.model, &call)?;
                if self.expects_reply(&call.name) {
                    let replied = self.sim.server_mut().reply(&call, &answer(&call.args));
                    self.accept(replied);
                }
            }
            ServerEvent::Reply(reply) => self.judge.ledger.replied(None, &reply)?,
            ServerEvent::CallDropped(dropped) => {
                self.judge.ledger.dropped(None, &dropped)?;
                let is_refused =
                    matches!(dropped.reason, DropReason::NotOwner | DropReason::NoEntity | DropReason::Spectating);
                if let Some((client, entity)) = dropped.client.zip(dropped.entity).filter(|_| is_refused) {
                    let is_open = self.call_defs.iter().any(|def| def.is_open && dropped.name.ends_with(&*def.name));
                    require!(
                        !has_right(&self.model, client, entity, is_open),
                        Calls,
                        "with the right to it, {dropped}"
                    );
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn expects_reply(&self, name: &str) -> bool {
        self.call_defs.iter().any(|def| def.name == *name && def.reply.is_some())
    }
}

/// What moves use.
impl Game<'_> {
    pub(super) fn client_settings() -> ClientSettings {
        ClientSettings::default().timeout(TIMEOUT)
    }

    pub(super) fn tell(&mut self, what: fmt::Arguments) {
        self.story.iter_mut().for_each(|story| story.push(format!("tick {}: {what}", self.model.now)));
    }

    /// The outcome of something that is valid, and so must not be refused.
    pub(super) fn accept<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        let refused = |error| Violation::new(Promise::Api, format_args!("a valid move was refused: {error}"));
        result.map_err(|error| self.judge.note(Err(refused(error)))).ok()
    }

    /// The same for a client's move, which may also have to wait for verdicts on its requests.
    pub(super) fn accept_unless_busy<T>(&mut self, result: Result<T, Error>) -> Option<T> {
        let is_busy = self.profile.has_requests
            && result.as_ref().is_err_and(|error| error.to_string().ends_with("try again later"));
        if is_busy { None } else { self.accept(result) }
    }

    /// Requires that something is refused exactly if it is not valid, and returns `Some` if it was done.
    #[track_caller]
    pub(super) fn accept_if(&mut self, is_valid: bool, result: Result<(), Error>) -> Option<()> {
        if !is_valid && result.is_ok() {
            let text = format!("a move that is not valid was accepted, at {}", std::panic::Location::caller());
            self.judge.note(Err(Violation::new(Promise::Api, text)));
        }
        if is_valid { self.accept(result) } else { None }
    }

    pub(super) fn entity(&mut self) -> Option<Handle> {
        self.dice.pick(self.model.living())
    }

    /// An entity that is not a controller.
    pub(super) fn thing(&mut self) -> Option<Handle> {
        self.dice.pick(self.model.living().filter(|handle| self.model[*handle].controls.is_none()))
    }

    pub(super) fn client(&mut self) -> Option<ClientId> {
        self.dice.pick(self.model.viewers.keys().copied())
    }

    /// Whether a client is running, and not on its way out.
    pub(super) fn stays(&self, client: ClientId) -> bool {
        self.seats.get(&client).is_some_and(|seat| seat.closes_in.is_none())
    }

    pub(super) fn some_clients(&mut self) -> Vec<ClientId> {
        self.dice.some(0.5, self.model.viewers.keys().copied())
    }

    fn source(&mut self, is_secret: impl FnOnce(&Recording) -> bool) -> Source {
        let differs = matches!(self.run, Run::Twin(first) if is_secret(first));
        let entities = self.model.living().map(|handle| self.model[handle].id).collect();
        Source {
            dice: Dice::new(self.dice.bits() ^ u64::from(differs)),
            entities,
            may_be_large: self.profile.has_large_values,
        }
    }

    /// Every choice that depends on a field's value must come from here, or a twin would make other moves.
    pub(super) fn source_for(&mut self, handle: Handle, field: FieldId) -> Source {
        // A position decides who sees the entity.
        let (key, is_position) = ((self.model[handle].id, field), self.model.fields[&field].is_position);
        self.source(|first| !is_position && !first.fields.contains(&key))
    }

    /// The payload of the next call.
    pub(super) fn payload(&mut self, from: Option<ClientId>, may_be_large: bool) -> Value {
        let serial = self.judge.ledger.calls.len();
        let mut source = self.source(|first| from.is_none() && !first.calls.contains(&serial));
        source.may_be_large &= may_be_large;
        Value::Bytes(source.bytes())
    }
}
