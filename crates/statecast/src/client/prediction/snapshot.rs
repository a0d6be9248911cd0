//! One entity's predicted values at one tick, and how they are held against the server's.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use crate::base::{Map, Slot, SortedSet};
use crate::schema::{Audience, ComponentId, FieldId, Schema, Stored, Type, Value};
use crate::world::State;

/// What the game has said about components and fields.
#[derive(Debug, Default)]
pub(super) struct Rules {
    pub(super) followed: SortedSet<ComponentId>,
    pub(super) tolerances: Map<FieldId, f64>,
    pub(super) snaps: Map<FieldId, f64>,
}

impl Rules {
    /// Whether a field of a predicted entity is just a copy of the server's.
    pub(super) fn follows(&self, schema: &Schema, field: FieldId) -> bool {
        self.followed.contains(&schema.info(field).component)
    }

    fn predicts(&self, schema: &Schema, field: FieldId) -> bool {
        schema.info(field).def.ty != Type::Trigger && !self.follows(schema, field)
    }
}

/// Whether the server keeps this client up to date on a field. The rest is the client's own, and only rolls back.
fn is_sent(audience: &Audience, is_owner: bool) -> bool {
    match audience {
        Audience::Server | Audience::FirstSend => false,
        Audience::Owner | Audience::FirstSendThenOwner => is_owner,
        Audience::AllButOwner => !is_owner,
        Audience::Everyone | Audience::Group(_) | Audience::Clients(_) => true,
    }
}

/// The greatest difference between two numbers in the same place; infinite if anything else differs.
pub(super) fn distance(ty: &Type, a: &Value, b: &Value) -> f64 {
    let most = |a: f64, b: f64| a.max(b);
    match (ty, a, b) {
        _ if a == b => 0.0,
        (Type::Angle { .. }, Value::Float(a), Value::Float(b)) => ((a - b + PI).rem_euclid(TAU) - PI).abs(),
        (Type::Int { .. } | Type::Float(_), _, _) => {
            a.number().zip(b.number()).map_or(f64::INFINITY, |(a, b)| (a - b).abs().max(f64::MIN_POSITIVE))
        }
        (Type::Quaternion { .. }, Value::List(a), Value::List(b)) => {
            let dot: f64 = a.iter().zip(b).filter_map(|(a, b)| Some(a.number()? * b.number()?)).sum();
            2.0 * dot.abs().min(1.0).acos()
        }
        (Type::Option(item), _, _) => distance(item, a, b),
        (Type::Array(item, _) | Type::List(item), Value::List(a), Value::List(b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(a, b)| distance(item, a, b)).fold(0.0, most)
        }
        (Type::Struct(members), Value::Record(a), Value::Record(b)) => {
            members.iter().zip(a.iter().zip(b)).map(|(member, (a, b))| distance(&member.1, &a.1, &b.1)).fold(0.0, most)
        }
        _ => f64::INFINITY,
    }
}

/// The default is an entity with no components: one that is not yet spawned, or is despawned.
#[derive(Clone, Debug, Default)]
pub(super) struct Snapshot {
    /// Sorted, presence included. A value that lasts is shared from tick to tick.
    fields: Vec<(FieldId, Arc<Stored>)>,
    /// The step teleported it.
    pub(super) has_jumped: bool,
}

impl Snapshot {
    pub(super) fn take(state: &State, slot: Slot, rules: &Rules, last: Option<&Snapshot>) -> Snapshot {
        let fields = state.fields_of(&[slot], []).into_iter().filter(|field| rules.predicts(&state.schema, *field));
        let value = |field: FieldId| match last.and_then(|last| last.get(field)) {
            Some(value) if state.holds(slot, field, value) => (field, value.clone()),
            _ => (field, Arc::new(state.stored(slot, field))),
        };
        Snapshot { fields: fields.map(value).collect(), has_jumped: false }
    }

    fn get(&self, field: FieldId) -> Option<&Arc<Stored>> {
        self.fields.binary_search_by_key(&field, |entry| entry.0).ok().map(|index| &self.fields[index].1)
    }

    /// `None` if the entity lacked the component.
    pub(super) fn value(&self, schema: &Schema, field: FieldId) -> Option<Value> {
        self.get(field).map(|value| schema.info(field).def.ty.load(value))
    }

    fn or_default<'a>(&'a self, schema: &'a Schema, field: FieldId) -> &'a Stored {
        self.get(field).map_or(&schema.info(field).default, |value| value)
    }

    /// The predicted fields that it or a slot has.
    fn fields_with(&self, state: &State, slot: Slot, rules: &Rules) -> Vec<FieldId> {
        let mut fields = state.fields_of(&[slot], self.fields.iter().map(|entry| state.schema.info(entry.0).component));
        fields.retain(|field| rules.predicts(&state.schema, *field));
        fields
    }

    pub(super) fn restore(&self, state: &mut State, face: Slot, rules: &Rules) {
        for field in self.fields_with(state, face, rules) {
            let has_place = state.schema.is_presence(field) || state.store.cell(face, field).is_some();
            let value = self.or_default(&state.schema, field);
            if has_place && !state.holds(face, field, value) {
                let (value, cell) = (value.clone(), state.store.cell_or_make(face, field));
                state.store.put(cell, &value);
            }
        }
    }

    /// The first field in which the server differs by more than its tolerance.
    pub(super) fn mismatch(&self, state: &State, home: Slot, is_owner: bool, rules: &Rules) -> Option<FieldId> {
        self.fields_with(state, home, rules).into_iter().find(|&field| {
            let (def, own) = (&state.schema.info(field).def, self.or_default(&state.schema, field));
            // Equal lists may have different places, so what the store tells apart is compared as values too.
            is_sent(&def.audience, is_owner) && !state.holds(home, field, own) && {
                let distance = distance(&def.ty, &def.ty.load(own), &def.ty.load(&state.stored(home, field)));
                distance > rules.tolerances.get(&field).copied().unwrap_or(0.0)
            }
        })
    }

    /// Takes the server's word for all that it sends.
    pub(super) fn correct(&mut self, state: &State, home: Slot, is_owner: bool, rules: &Rules) {
        let schema = &state.schema;
        let value = |field: FieldId| match self.get(field) {
            Some(own) if !is_sent(&schema.info(field).def.audience, is_owner) => own.clone(),
            _ => Arc::new(state.stored(home, field)),
        };
        let is_present = |field: &FieldId| {
            *value(schema.component_info(schema.info(*field).component).presence()) == Stored::present()
        };
        let fields = self.fields_with(state, home, rules).into_iter().filter(is_present);
        self.fields = fields.map(|field| (field, value(field))).collect();
    }
}
