//! Why a client does or does not have an entity, in words.

use std::fmt::Write;

use super::interest::{Eyes, Interest};
use super::peers::Session;
use super::view::Phase;
use super::{Server, Visibility};
use crate::base::{ClientId, EntityId, Error, Slot};
use crate::schema::{Audience, Schema};
use crate::wire::Access;
use crate::world::{FieldKey, State};

impl Server {
    /// Whether an entity was in a client's view at the last tick. It may not have arrived yet.
    pub fn sees(&self, client: ClientId, entity: EntityId) -> bool {
        let found = self.peers.session(client).ok().zip(self.world.state.store.pages.slot(entity));
        found.is_some_and(|(session, slot)| session.view.visible.contains(slot))
    }

    /// How much of a field a client is sent while it [`sees`](Self::sees) the entity.
    pub fn access(&self, client: ClientId, entity: EntityId, field: impl FieldKey) -> Result<Access, Error> {
        let (cell, interest) = (self.world.readable_cell(entity, field)?, &self.replicator.interest);
        let eyes = interest.viewers.eyes(interest.viewers.index(client).ok_or_else(|| Error::not_connected(client))?);
        Ok(interest.audiences.access(self.world.schema(), &eyes, cell.slot, cell.field))
    }

    /// Whether an entity has been [torn off](Self::tear_off).
    pub fn is_torn_off(&self, entity: EntityId) -> bool {
        self.world.state.store.pages.slot(entity).is_some_and(|slot| self.replicator.interest.rules.torn.contains(slot))
    }

    /// Says why a client does or does not have an entity and each of its fields, and when it was last sent. It tells of
    /// the last tick, and is for people: the wording may change.
    pub fn explain(&self, client: ClientId, entity: EntityId) -> String {
        let (state, interest) = (&self.world.state, &self.replicator.interest);
        let (session, slot) = match self.peers.session(client).and_then(|session| Ok((session, state.slot(entity)?))) {
            Ok(found) => found,
            Err(error) => return format!("{error}."),
        };
        let eyes = interest.viewers.eyes(interest.viewers.index(client).unwrap_or_default());
        let sees = session.view.visible.contains(slot);
        let (verdict, why) = decide(state, interest, &eyes, session, slot);
        let mut text = match (sees, verdict) {
            (true, true) => format!("Client {client} sees entity {entity}: {why}."),
            (false, false) => format!("Client {client} does not see entity {entity}: {why}."),
            (false, true) => format!("Client {client} will see entity {entity} from the next tick: {why}."),
            (true, false) => format!("Client {client} will stop seeing entity {entity} at the next tick: {why}."),
        };
        if let Some(holder) = self.authority(entity) {
            _ = write!(text, " Client {holder} has authority over it.");
        }
        if self.is_interrupted(client) {
            text += " The client is cut off, and is sent nothing until it resumes.";
        }
        if eyes.through.id != client {
            _ = write!(text, " It spectates client {}.", eyes.through.id);
        }
        if sees {
            _ = write!(text, "\n{}", delivery(state, session, slot));
            let fields = state.store.cells(slot).map(|cell| cell.field);
            let own = fields.filter(|field| {
                !state.schema.is_presence(*field) && !Schema::is_built_in(state.schema.info(*field).component)
            });
            for field in own {
                let audience = interest.audiences.of(&state.schema, slot, field);
                let access = match interest.audiences.access(&state.schema, &eyes, slot, field) {
                    Access::Full => "sent",
                    Access::First if interest.audiences.is_frozen(slot, field) => {
                        "sent only on arrival, since its sync is off"
                    }
                    Access::First => "sent only on arrival",
                    Access::Hidden => "not sent, so it reads the default",
                };
                _ = write!(
                    text,
                    "\n- {}: {access}; it is for {}.",
                    state.schema.title(field),
                    describe(audience, state, slot)
                );
            }
        }
        text
    }
}

fn owner(state: &State, slot: Slot) -> String {
    state.graph.owning(slot).map_or("no client".into(), |client| format!("client {client}"))
}

fn list(clients: &[ClientId]) -> String {
    match clients {
        [] => "nobody yet".into(),
        [client] => format!("client {client}"),
        _ => format!("clients {}", clients.iter().map(ClientId::to_string).collect::<Vec<_>>().join(", ")),
    }
}

fn describe(audience: &Audience, state: &State, slot: Slot) -> String {
    match audience {
        Audience::Everyone => "everyone".into(),
        Audience::Owner => format!("the owner ({})", owner(state, slot)),
        Audience::AllButOwner => format!("all but the owner ({})", owner(state, slot)),
        Audience::FirstSend => "the first send only".into(),
        Audience::FirstSendThenOwner => format!("the first send, and then the owner ({})", owner(state, slot)),
        Audience::Group(group) => format!("group {group:?}"),
        Audience::Clients(clients) => list(clients),
        Audience::Server => "the server only".into(),
    }
}

/// Follows the order that [`Visibility`] documents.
fn decide(state: &State, interest: &Interest, eyes: &Eyes, session: &Session, slot: Slot) -> (bool, String) {
    let has = |mask: u64| mask & slot.bit() != 0;
    let (page, id) = (slot.page(), |slot| state.store.pages.id(slot));
    let wanted = interest.rules.wanted(state, eyes, slot.run()) != 0;
    let unseen = |link: Option<Slot>| {
        link.filter(|link| !session.view.visible.contains(*link) && !state.store.pages.unborn.contains(*link))
    };
    if let Some(parent) = unseen(state.graph.parents.above(slot)) {
        return (false, format!("it does not see its parent, entity {}", id(parent)));
    }
    let not = |holds: bool| if holds { "" } else { "not " };
    let why = match interest.rules.get(slot) {
        _ if slot == eyes.own.controller => "that is its controller".into(),
        _ if interest.rules.torn.contains(slot) => "it was torn off".into(),
        _ if eyes.own.held_back.contains(slot) => "it is back, and the client has yet to acknowledge its going".into(),
        _ if eyes.own.waiting.as_ref().is_some_and(|seen| !seen.contains(slot)) => {
            "the client is not ready for the level".into()
        }
        _ if eyes.own.is_successor => "the client is the successor".into(),
        _ if has(eyes.forced_off(page)) => "it is forced off for this client".into(),
        _ if has(eyes.forced_on(page)) => "it is forced on for this client".into(),
        Visibility::Hidden => "it is hidden".into(),
        Visibility::Clients(clients) => format!("it is classified to {}", list(clients)),
        _ if has(eyes.as_owner(page)) => format!("it is owned by {}", owner(state, slot)),
        Visibility::Always => "it is always visible".into(),
        Visibility::OwnerOnly => format!("it is for its owner only, and {} owns it", owner(state, slot)),
        Visibility::AsParent => {
            format!("it is visible as its parent is, and it has {}", if wanted { "one" } else { "none" })
        }
        Visibility::AsOwner => match (state.graph.owners.above(slot), unseen(state.graph.owners.above(slot))) {
            (_, Some(owner)) => return (false, format!("it does not see its owner, entity {}", id(owner))),
            (Some(owner), _) => format!("it sees its owner, entity {}", id(owner)),
            (None, _) => "it is visible as its owner is, and it has none".into(),
        },
        Visibility::Group(group) => format!("it is for group {group:?}, which the client is {}in", not(wanted)),
        Visibility::Rule => format!("the game's rule has {}approved it", not(wanted)),
        Visibility::Distance => match interest.grid.nearest(state, eyes.through, slot) {
            Some((distance, radius)) if wanted && distance > radius => {
                format!(
                    "it is {distance:.2} from the nearest viewpoint, past the radius of {radius} but not far enough to leave"
                )
            }
            Some((distance, radius)) => {
                format!("it is {distance:.2} from the nearest viewpoint, and the radius is {radius}")
            }
            None if eyes.through.eyes.iter().all(|eye| eye.position.is_none()) => {
                "it is visible by distance, and the client has no viewpoint: give it a pawn with a position".into()
            }
            None => "it is visible by distance, and has no `#[net(position)]` field".into(),
        },
    };
    (wanted, why)
}

/// A server keeps no tick per client and entity, so a past send is told by the change that caused it.
fn delivery(state: &State, session: &Session, slot: Slot) -> String {
    let view = &session.view;
    let standing = view.baselines.standing(slot);
    let mut text = match (view.flight.last_sent(slot.run()), standing.map(|standing| standing.phase)) {
        _ if view.transfers.pinned.contains(slot) => {
            "It is larger than a datagram, and is on its way in fragments.".into()
        }
        (Some(tick), _) => format!("It was last sent at tick {tick}, which is not yet acknowledged."),
        (None, Some(Phase::Entering)) => "It has not reached the client yet.".into(),
        (None, _) => {
            let held = standing.map_or(view.baselines.horizon(), |standing| standing.ticks[0]);
            let changed = state.store.cells(slot).map(|cell| state.store.column(cell.field).changed(cell.row).0).max();
            match changed.filter(|changed| *changed > 0) {
                Some(changed) if changed <= held.0 => {
                    format!("The client holds it as of tick {held}; it last changed at tick {changed}.")
                }
                Some(changed) => format!("The client holds it as of tick {held}; it changed again at tick {changed}."),
                None => format!("The client holds it as of tick {held}; it has not changed since it was spawned."),
            }
        }
    };
    let debts = view.owed.debts().iter().filter(|debt| debt.0.page == slot.page() && debt.0.mask & slot.bit() != 0);
    _ = match debts.map(|debt| debt.1).min() {
        Some(due) if due >= state.store.now => write!(text, " Its send rate holds a change until tick {due}."),
        Some(due) if session.flow.definitions < state.schema.len() => {
            write!(text, " It has been due since tick {due}, and the client has yet to acknowledge the schema.")
        }
        Some(due) => write!(text, " It has been due since tick {due}, and waits for room in the client's budget."),
        None => Ok(()),
    };
    text
}
