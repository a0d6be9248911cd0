//! A successor: the client that is sent everything, so that it can host the game when the server is gone.
//!
//! What is secret must stay so on the next server. So while there is a successor, each entity's visibility and audiences
//! are also kept in a built-in component, in words that outlive this server's client ids and field numbers.

use super::{Server, Visibility};
use crate::base::{ClientId, Error, Run, Slot};
use crate::schema::{AUDIENCES, Audience, FieldId, Stored, VISIBILITY, Value};
use crate::wire::Control;

const RULES: [(&str, Visibility); 6] = [
    ("", Visibility::Always),
    ("owner", Visibility::OwnerOnly),
    ("as owner", Visibility::AsOwner),
    ("as parent", Visibility::AsParent),
    ("distance", Visibility::Distance),
    ("rule", Visibility::Rule),
];

const NAMED_AUDIENCES: [(&str, Audience); 5] = [
    ("", Audience::Everyone),
    ("owner", Audience::Owner),
    ("all but owner", Audience::AllButOwner),
    ("first send", Audience::FirstSend),
    ("first send, then owner", Audience::FirstSendThenOwner),
];

const GROUP: &str = "group ";

/// Whatever names clients becomes "nobody".
fn word<T: PartialEq>(table: &[(&str, T)], rule: &T, group: Option<&str>) -> Value {
    let listed = table.iter().find(|entry| entry.1 == *rule).map_or("nobody", |entry| entry.0);
    group.map_or(listed.into(), |group| format!("{GROUP}{group}").into())
}

fn meaning<T: Clone>(table: &[(&str, T)], word: &Value, group: fn(crate::Name) -> T, nobody: T) -> T {
    let Value::Text(word) = word else { return nobody };
    let listed = table.iter().find(|entry| entry.0 == word).map(|entry| entry.1.clone());
    listed.or(word.strip_prefix(GROUP).map(|name| group(name.into()))).unwrap_or(nobody)
}

/// Succession.
impl Server {
    /// Names the client that is sent every entity and every field, or with `None` names none.
    ///
    /// That includes what is hidden and what is for the server only, so name only a client that may know it all. It
    /// also gets the calls to an entity's viewers, and may make open calls on anything. Once all has arrived, its world
    /// [is whole](crate::World::is_whole), and both ends raise `Resynced`.
    pub fn set_successor(&mut self, successor: Option<ClientId>) -> Result<(), Error> {
        successor.map(|client| self.peers.session(client)).transpose()?;
        let former = self.successor();
        if former == successor {
            return Ok(());
        }
        self.replicator.interest.set_successor(successor);
        for client in former.into_iter().chain(successor) {
            let session = self.peers.session_mut(client)?;
            session.messages.send_control(&Control::NotWhole);
            session.repairs.order();
        }
        let pages = &self.world.state.store.pages;
        pages
            .alive
            .runs()
            .flat_map(Run::slots)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|slot| self.record_policy(slot));
        Ok(())
    }

    /// The client that is sent everything.
    pub fn successor(&self) -> Option<ClientId> {
        self.replicator.interest.successor
    }

    /// For when an entity's visibility or audiences have changed.
    pub(super) fn record_policy(&mut self, slot: Slot) {
        if self.successor().is_none() {
            return;
        }
        for (field, stored) in self.policy(slot) {
            let state = &mut self.world.state;
            if !state.holds(slot, field, &stored) {
                let presence = state.schema.component_info(state.schema.info(field).component).presence();
                state.write(slot, presence, &Stored::present());
                state.write(slot, field, &stored);
            }
        }
    }

    /// An entity's visibility and audiences, as the built-in fields hold them.
    pub(super) fn policy(&self, slot: Slot) -> Vec<(FieldId, Stored)> {
        let (state, interest) = (&self.world.state, &self.replicator.interest);
        let rule = if interest.rules.torn.contains(slot) { &Visibility::Hidden } else { interest.rules.get(slot) };
        let visibility = word(&RULES, rule, if let Visibility::Group(name) = rule { Some(name) } else { None });
        let audiences = interest.audiences.overrides(slot).map(|(field, audience)| {
            let group = if let Audience::Group(name) = audience { Some(name.as_str()) } else { None };
            (state.schema.title(field).into(), word(&NAMED_AUDIENCES, audience, group))
        });
        let words = [(VISIBILITY, visibility), (AUDIENCES, Value::Map(audiences.collect()))].into_iter();
        words.filter_map(|(field, value)| Some((field, state.schema.store(field, &value).ok()?))).collect()
    }

    /// Gives each entity the visibility and audiences that were recorded on it by an earlier server.
    pub(crate) fn adopt_policies(&mut self) {
        let state = &self.world.state;
        let holders = state.store.holders(state.schema.info(VISIBILITY).component).iter();
        for slot in holders.flat_map(|run| run.only(state.store.pages.alive.page(run.page)).slots()) {
            let read = |field| state.schema.info(field).def.ty.load(&state.stored(slot, field));
            let interest = &mut self.replicator.interest;
            interest.set_visibility(slot, meaning(&RULES, &read(VISIBILITY), Visibility::Group, Visibility::Hidden));
            let Value::Map(audiences) = read(AUDIENCES) else { continue };
            for (title, audience) in audiences {
                let Value::Text(title) = title else { continue };
                if let Ok(field) = crate::FieldKey::id(title.as_str(), &self.world) {
                    let audience = meaning(&NAMED_AUDIENCES, &audience, Audience::Group, Audience::Clients(Vec::new()));
                    interest.audiences.set(slot, field, audience);
                }
            }
        }
    }
}
