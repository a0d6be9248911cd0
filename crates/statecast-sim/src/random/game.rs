//! One run of a random world: storms of moves and faults, each followed by a calm in which everything must settle.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use statecast::{CallDef, ClientId, ClientSettings, EntityId, Error, FieldId, Server, Tick, TieId, Value};

use super::aftermath;
use super::audit::Audit;
use super::dealings::{Dealings, check_drafts};
use super::dice::Dice;
use super::judge::Judge;
use super::model::{Handle, Model};
use super::moves::{self, Away, Booking, Checkpoints, Deck};
use super::profile::{Profile, SMALLEST_BUDGET, TIMEOUT};
use super::traffic::{Meter, Tape};
use super::values::Source;
use crate::checker::{Checker, Knowledge, Sight, Standing, Verdict, require};
use crate::{Direction, Promise, Sim, Violation};

/// How long a calm may take, beyond the time in which the smallest budget carries the whole world once.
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
    pub(super) booking: Option<Booking>,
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
    pub(super) checkpoints: Option<Checkpoints>,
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
            checkpoints: None,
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
        let (first, mut written, mut loading) = (self.steps, self.model.now, None);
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
            let overtime = (self.steps - first) as f64 / self.profile.tick_rate - PATIENCE_SECONDS;
            let is_late = overtime > 0.0 && overtime > *loading.get_or_insert_with(|| self.seconds_to_load());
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

    fn seconds_to_load(&self) -> f64 {
        let bytes = self.sim.server().snapshot().to_bytes().map_or(0, |bytes| bytes.len());
        bytes as f64 / SMALLEST_BUDGET as f64
    }

    pub(super) fn step(&mut self) -> Verdict {
        self.judge.violation.take().map_or(Ok(()), Err)?;
        moves::close_connections(self);
        moves::play_frames(self);
        self.end_models_tick();
        self.sim.step_with(&mut self.judge);
        self.steps += 1;
        for id in self.sim.clients().collect::<Vec<_>>() {
            let verdict = aftermath::after_client(self, id);
            self.judge.note(verdict.map_err(|violation| violation.client(id)));
        }
        self.model.now = self.sim.server().current_tick();
        aftermath::after_server(self);
        moves::load_levels(self);
        aftermath::reply_on_clients(self);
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
        self.dice.pick(self.model.own())
    }

    /// An entity that is not a controller.
    pub(super) fn thing(&mut self) -> Option<Handle> {
        self.dice.pick(self.model.own().filter(|handle| !self.model[*handle].is_controller))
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
