//! Who sees an entity, in words that outlive this server's client ids and field numbers.
//!
//! What is secret must stay so on the next server. So a snapshot has these words in a built-in component, and so has the
//! world itself while there is a successor.

use super::{Server, Visibility};
use crate::base::{ClientId, EntityId, Error, Slot};
use crate::schema::{AUDIENCES, Audience, FieldId, Stored, VISIBILITY, Value};
use crate::snapshot::Policy;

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
const RADIUS: &str = "radius";
const PRIORITY: &str = "priority";
const RATE: &str = "send rate";
const SHELTERED: &str = "without its parent";

/// Whatever names clients becomes "nobody".
fn word<T: PartialEq>(table: &[(&str, T)], rule: &T, group: Option<&str>) -> Value {
    let listed = table.iter().find(|entry| entry.1 == *rule).map_or("nobody", |entry| entry.0);
    group.map_or(listed.into(), |group| format!("{GROUP}{group}").into())
}

fn meaning<T: Clone>(table: &[(&str, T)], word: &str, group: fn(crate::Name) -> T, nobody: T) -> T {
    // Nearly every word is empty, and comparing with an empty `String` is slow where `memcmp` makes a masked load.
    let is_it = |listed: &str| if word.is_empty() { listed.is_empty() } else { listed == word };
    let listed = table.iter().find(|entry| is_it(entry.0)).map(|entry| entry.1.clone());
    listed.or(word.strip_prefix(GROUP).map(|name| group(name.into()))).unwrap_or(nobody)
}

impl Server {
    /// For when an entity's visibility or audiences have changed.
    pub(super) fn record_policy(&mut self, slot: Slot) {
        self.replicator.trackers.touch(slot);
        if self.successor().is_none() {
            return;
        }
        for (field, stored) in self.policy(slot, None, false) {
            let state = &mut self.world.state;
            if !state.holds(slot, field, &stored) {
                let presence = state.schema.component_info(state.schema.info(field).component).presence();
                state.write(slot, presence, &Stored::present());
                state.write(slot, field, &stored);
            }
        }
    }

    /// For a snapshot that may be imported without the entity's parent, or its owner's client.
    pub(super) fn exported_policy(&self, slot: Slot) -> Vec<(FieldId, Stored)> {
        self.policy(slot, self.world.state.graph.owning(slot), self.is_sheltered(slot))
    }

    /// Whether an ancestor's rule may be all that keeps it from somebody. Distance is not taken for a secret.
    fn is_sheltered(&self, slot: Slot) -> bool {
        let (rules, parents) = (&self.replicator.interest.rules, &self.world.state.graph.parents);
        parents.chain(slot).any(|above| match rules.get(above) {
            _ if rules.torn.contains(above) => true,
            Visibility::Always | Visibility::Distance => false,
            Visibility::AsParent => parents.above(above).is_none(),
            rule => rule != rules.get(slot),
        })
    }

    /// Hides an entity that has lost the parent which sheltered it. A player keeps sight of its pawn.
    fn seclude(&mut self, entity: EntityId, slot: Slot) {
        if *self.replicator.interest.rules.get(slot) != Visibility::Hidden {
            let rule = self.world.possessor(entity).map_or(Visibility::Hidden, |_| Visibility::OwnerOnly);
            tracing::warn!("entity {entity} has lost a parent that not all could see, so its visibility is {rule:?}");
            self.replicator.interest.set_visibility(slot, rule);
        }
    }

    /// Takes an entity from its parent, and hides it as [`import`](Self::import) would without that.
    #[doc(hidden)]
    pub fn set_down(&mut self, entity: EntityId) -> Result<(), Error> {
        let slot = self.world.state.slot(entity)?;
        let was_sheltered = self.is_sheltered(slot);
        self.world.set_parent(entity, None)?;
        if was_sheltered {
            self.seclude(entity, slot);
            self.record_policy(slot);
        }
        Ok(())
    }

    /// An entity's visibility and audiences, as the built-in fields hold them. What is for `owner` alone is for its
    /// owner. The audiences are by fields' titles, which have a dot; the other settings share their map.
    fn policy(&self, slot: Slot, owner: Option<ClientId>, is_sheltered: bool) -> Vec<(FieldId, Stored)> {
        let (state, interest, pacing) = (&self.world.state, &self.replicator.interest, &self.replicator.pacing);
        let is_owner = |clients: &[ClientId]| owner.is_some_and(|owner| clients == [owner]);
        let visibility = match interest.rules.get(slot) {
            _ if interest.rules.torn.contains(slot) => word(&RULES, &Visibility::Hidden, None),
            Visibility::Clients(clients) if is_owner(clients) => word(&RULES, &Visibility::OwnerOnly, None),
            rule => word(&RULES, rule, if let Visibility::Group(name) = rule { Some(name) } else { None }),
        };
        let audiences = interest.audiences.own(&state.schema, slot).map(|(field, audience)| {
            let word = match audience {
                Audience::Clients(clients) if is_owner(clients) => word(&NAMED_AUDIENCES, &Audience::Owner, None),
                Audience::Group(name) => word(&NAMED_AUDIENCES, audience, Some(name)),
                _ => word(&NAMED_AUDIENCES, audience, None),
            };
            (state.schema.title(field).into(), word)
        });
        let priority = Some(f64::from(pacing.priority(slot))).filter(|priority| *priority != 1.0);
        let numbers = [(RADIUS, interest.grid.radius(slot)), (PRIORITY, priority), (RATE, pacing.rate(slot))];
        let numbers = numbers.into_iter().filter_map(|(name, number)| Some((name.into(), number?.to_string().into())));
        let shelter = is_sheltered.then(|| (SHELTERED.into(), word(&RULES, &Visibility::Hidden, None)));
        let words =
            [(VISIBILITY, visibility), (AUDIENCES, Value::Map(audiences.chain(numbers).chain(shelter).collect()))];
        let stored = |(field, value): (FieldId, Value)| match &value {
            Value::Text(text) if text.is_empty() => Some((field, state.schema.info(field).default.clone())),
            Value::Map(pairs) if pairs.is_empty() => Some((field, state.schema.info(field).default.clone())),
            _ => Some((field, state.schema.store(field, &value).ok()?)),
        };
        words.into_iter().filter_map(stored).collect()
    }

    /// Gives an entity the visibility and audiences that another server recorded.
    pub(super) fn adopt_policy(&mut self, entity: EntityId, policy: &Policy) {
        let Some(slot) = self.world.state.store.pages.slot(entity) else { return };
        let interest = &mut self.replicator.interest;
        interest.set_visibility(slot, meaning(&RULES, &policy.visibility, Visibility::Group, Visibility::Hidden));
        // A mirror may have had what its original has since given up.
        let lacks = |name: &str| policy.audiences.iter().all(|entry| entry.0 != name);
        if lacks(RADIUS) && interest.grid.radius(slot).is_some() {
            interest.grid.set_radius(slot, None);
        }
        let schema = &self.world.state.schema;
        let stale = interest.audiences.own(schema, slot).map(|own| own.0).filter(|field| lacks(&schema.title(*field)));
        for field in stale.collect::<Vec<_>>() {
            interest.set_audience(&self.world.state, (slot, field), schema.info(field).def.audience.clone());
        }
        let pacing = &mut self.replicator.pacing;
        if lacks(PRIORITY) && pacing.priority(slot) != 1.0 {
            pacing.set_priority(slot, 1.0);
        }
        if lacks(RATE) && pacing.rate(slot).is_some() {
            pacing.set_rate(slot, None);
        }
        for (title, word) in &policy.audiences {
            let (state, number) = (&self.world.state, word.parse::<f64>().ok());
            match title.as_str() {
                RADIUS => _ = self.set_radius(entity, number),
                PRIORITY => _ = self.set_priority(entity, number.unwrap_or(1.0) as f32),
                RATE => _ = self.set_send_rate(entity, number),
                SHELTERED if self.world.parent(entity).is_none() => self.seclude(entity, slot),
                title => {
                    let audience = meaning(&NAMED_AUDIENCES, word, Audience::Group, Audience::Clients(Vec::new()));
                    let field = crate::FieldKey::id(title, &self.world).ok();
                    match field.filter(|field| state.schema.info(*field).def.audience != Audience::Server) {
                        Some(field) => self.replicator.interest.set_audience(state, (slot, field), audience),
                        None => continue,
                    }
                }
            }
        }
        self.record_policy(slot);
    }
}
