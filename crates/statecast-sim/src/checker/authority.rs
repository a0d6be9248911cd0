//! C7, as far as one client shows it: which entities it may write to, and the verdicts that it hears.

use std::collections::BTreeSet;

use statecast::{ClientEvent, EntityId, Refusal, RequestId, RequestKind};

use super::replica::Replica;
use super::violation::{Promise, Verdict, Violation, require};

#[derive(Clone, Debug, Default)]
pub(super) struct Authorities {
    /// Those that its events say it has.
    held: BTreeSet<EntityId>,
    answered: BTreeSet<RequestId>,
}

impl Authorities {
    /// Who the holder is at each entity's confirmed tick is checked with its values, so no two clients hold one at once.
    pub(super) fn check(&mut self, (before, after): (&Replica, &Replica), events: &[ClientEvent]) -> Verdict {
        events.iter().try_for_each(|event| self.hear(event, after))?;
        let fail = |entity, text: &str| Err(Violation::new(Promise::OneWriter, text).entity(entity));
        if let Some(gone) = self.held.iter().find(|entity| !after.entities.contains_key(entity)) {
            return fail(*gone, "it left without `AuthorityLost`");
        }
        for (&entity, held) in &after.entities {
            let is_holder = held.state.holder.is_some() && held.state.holder == after.controller;
            if held.has_authority && !is_holder {
                return fail(entity, "the client may write to it, and is not its holder");
            }
            if self.held.contains(&entity) != is_holder {
                return fail(entity, "its events and its holder disagree on whether the client has authority");
            }
            let accepts = |event: &ClientEvent| matches!(event, ClientEvent::Accepted { entity: made, kind: RequestKind::Spawn, .. } if *made == entity);
            if before.own.contains(&entity) && !events.iter().any(accepts) {
                return fail(entity, "it was the client's own and is now the server's, with no `Accepted`");
            }
        }
        Ok(())
    }

    fn hear(&mut self, event: &ClientEvent, after: &Replica) -> Verdict {
        match event {
            ClientEvent::AuthorityGained { entity, .. } => {
                require!(self.held.insert(*entity), OneWriter, "it gained authority over {entity}, which it had");
            }
            ClientEvent::AuthorityLost { entity, .. } => {
                require!(self.held.remove(entity), OneWriter, "it lost authority over {entity}, which it lacked");
            }
            ClientEvent::Accepted { request, .. } => {
                require!(self.answered.insert(*request), OneWriter, "request {request} had a second verdict");
            }
            ClientEvent::Refused(refused) => {
                // Writes that are too large to send have no id of their own.
                let may_be_unsent =
                    refused.kind == RequestKind::Change && matches!(refused.reason, Refusal::OverLimit(_));
                require!(self.answered.insert(refused.id) || may_be_unsent, OneWriter, "a second verdict: {refused}");
                let must_go = refused.kind == RequestKind::Spawn && refused.reason != Refusal::Disconnected;
                let is_here = after.own.contains(&refused.entity) || after.entities.contains_key(&refused.entity);
                require!(!(must_go && is_here), OneWriter, "its entity is still here, though {refused}");
            }
            _ => {}
        }
        Ok(())
    }
}
