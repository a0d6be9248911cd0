//! C7: the requests that clients have made, the game's verdicts, and what both must lead to.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::{Arc, Mutex, PoisonError};

use statecast::{Access, ClientEvent, ClientId, EntityId, FieldId, Refusal, Request, RequestId, RequestKind, Value};

use super::audit::read;
use super::model::Model;
use super::traffic::fingerprint;
use crate::checker::state::{State, title};
use crate::checker::{Verdict, brief, require};
use crate::{Promise, Sim, Violation};

/// The words of every refusal that the game makes.
pub(super) const DECLINED: &str = "at random";

/// A request other than a change, until its client hears the verdict.
#[derive(Debug)]
pub(super) struct Asked {
    pub(super) entity: EntityId,
    pub(super) kind: RequestKind,
    /// For a spawn, the entity as its maker read it.
    pub(super) made: Option<State>,
    /// Whether the game accepted it, once it has answered.
    pub(super) is_accepted: Option<bool>,
}

/// What the validation hook shares with the game.
#[derive(Debug, Default)]
struct Hook {
    is_lenient: bool,
    accepted: Vec<Request>,
}

#[derive(Debug, Default)]
pub(super) struct Dealings {
    pub(super) asked: BTreeMap<RequestId, Asked>,
    /// The requests that wait for the game, each with how many holders its entity had had when it came.
    pub(super) open: Vec<(Request, u32)>,
    /// The authorities that clients have given back. The server takes them with no event.
    pub(super) released: BTreeSet<(ClientId, EntityId)>,
    /// The clients that have yet to ask for something whose verdict shows that all their earlier requests are settled.
    pub(super) unflushed: BTreeSet<ClientId>,
    /// While nothing else writes and nothing is refused: what each holder last wrote.
    pub(super) undisputed: Option<BTreeMap<(ClientId, EntityId, FieldId), Value>>,
    hook: Arc<Mutex<Hook>>,
}

impl Dealings {
    /// Gives the simulator a hook that refuses one automatic change in eight.
    pub(super) fn new(sim: &mut Sim) -> Dealings {
        let dealings = Dealings::default();
        let shared = dealings.hook.clone();
        sim.validate_changes(move |request, _| {
            let mut hook = shared.lock().unwrap_or_else(PoisonError::into_inner);
            if !hook.is_lenient && is_unlucky(&request.id) {
                return Err(DECLINED.into());
            }
            hook.accepted.push(request.clone());
            Ok(())
        });
        dealings
    }

    /// From now on every change is accepted at once, and the server writes nothing.
    pub(super) fn end_disputes(&mut self) {
        self.hook.lock().unwrap_or_else(PoisonError::into_inner).is_lenient = true;
        self.undisputed = Some(BTreeMap::new());
    }

    /// The changes that have been accepted automatically since the last call, in order.
    pub(super) fn take_automatic(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.hook.lock().unwrap_or_else(PoisonError::into_inner).accepted)
    }

    /// A request has reached the game. It must be one that its sender made.
    pub(super) fn arrive(&mut self, model: &Model, request: Request) -> Verdict {
        let is_true = request.sender == request.id.client()
            && match self.asked.get(&request.id) {
                Some(asked) => (asked.entity, asked.kind, asked.is_accepted) == (request.entity, request.kind, None),
                None => request.kind == RequestKind::Change,
            };
        require!(is_true, OneWriter, "nobody made {}", brief(&request));
        let holders = model.find(request.entity).map_or(0, |handle| model[handle].holders);
        self.open.push((request, holders));
        Ok(())
    }

    /// A client must hear the verdict that the game gave.
    pub(super) fn hear(&mut self, client: ClientId, event: &ClientEvent) -> Verdict {
        match event {
            ClientEvent::Accepted { request, entity, kind, .. } => {
                let asked = self.asked.remove(request);
                // Asking for an authority that one has is accepted with no event.
                let fits = asked.as_ref().is_some_and(|asked| {
                    (asked.entity, asked.kind) == (*entity, *kind)
                        && asked.is_accepted.unwrap_or(*kind == RequestKind::Authority)
                });
                require!(fits, OneWriter, "request {request} is said to be accepted, and was {}", brief(&asked));
            }
            ClientEvent::Refused(refused) if refused.reason == Refusal::Disconnected => {}
            ClientEvent::Refused(refused) if refused.kind == RequestKind::Change => {
                let is_excused = self.undisputed.is_none() || refused.reason == Refusal::NoEntity;
                require!(is_excused, OneWriter, "with nothing against it, {refused}");
            }
            ClientEvent::Refused(refused) => {
                let answer = self.asked.remove(&refused.id).map(|asked| asked.is_accepted);
                let expected = (refused.reason == Refusal::Declined(DECLINED.into())).then_some(false);
                require!(answer == Some(expected), OneWriter, "{refused}, and the game's answer was {answer:?}");
            }
            ClientEvent::AuthorityLost { entity, .. } => {
                self.undisputed
                    .iter_mut()
                    .for_each(|written| written.retain(|key, _| (key.0, key.1) != (client, *entity)));
            }
            _ => {}
        }
        Ok(())
    }

    /// A writer is never pulled back by its own accepted writes.
    pub(super) fn check_writers(&self, sim: &Sim) -> Verdict {
        for (&(client, entity, field), written) in self.undisputed.iter().flatten() {
            let reads = read(sim.client(client).world(), entity, field);
            if reads.as_ref() != Some(written) {
                let text = format_args!("it wrote {}, and reads {}", brief(written), brief(&reads));
                return Err(violation(text, sim, (client, entity, field)));
            }
        }
        Ok(())
    }

    /// Whether every client that is staying has had all its verdicts.
    pub(super) fn check_answered(&self, stays: impl Fn(ClientId) -> bool) -> Verdict {
        let waiting = self.asked.iter().find(|asked| stays(asked.0.client()));
        require!(waiting.is_none(), OneWriter, "a request has no verdict: {}", brief(&waiting));
        let stuck = self.unflushed.iter().find(|client| stays(**client));
        require!(stuck.is_none(), OneWriter, "client {stuck:?} never has room for a request");
        Ok(())
    }
}

fn is_unlucky(what: &impl Hash) -> bool {
    fingerprint(what).is_multiple_of(8)
}

fn violation(
    text: std::fmt::Arguments,
    sim: &Sim,
    (client, entity, field): (ClientId, EntityId, FieldId),
) -> Violation {
    Violation::new(Promise::OneWriter, text).client(client).entity(entity).field(title(sim.world().schema(), field))
}

/// Once all verdicts are in, a holder reads the server's value of each field that it is sent.
pub(super) fn check_drafts(sim: &Sim) -> Verdict {
    for client in sim.clients() {
        let world = sim.client(client).world();
        for entity in world.entities().filter(|entity| sim.client(client).has_authority(*entity)) {
            let (draft, home) = (State::read_draft(world, entity), State::read(sim.world(), entity));
            for field in draft.cells().chain(home.cells()).map(|cell| cell.field) {
                let [reads, had] = [&draft, &home].map(|state| state.cell(field).map(|cell| &cell.value));
                let is_sent = had.is_none() || sim.server().access(client, entity, field) == Ok(Access::Full);
                if is_sent && reads != had {
                    let text = format_args!("its holder reads {}, and the server has {}", brief(&reads), brief(&had));
                    return Err(violation(text, sim, (client, entity, field)));
                }
            }
        }
    }
    Ok(())
}
