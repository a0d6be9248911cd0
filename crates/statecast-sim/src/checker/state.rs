//! One entity as plain values.

use std::cmp::Ordering;

use statecast::{
    Audience, ComponentId, EntityId, Error, FieldDef, FieldId, PrefabId, Schema, Tick, Type, Value, World,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct State {
    pub(crate) parent: Option<EntityId>,
    pub(crate) owner: Option<EntityId>,
    /// The controller of the client that has authority over it.
    pub(crate) holder: Option<EntityId>,
    pub(crate) prefab: Option<PrefabId>,
    /// What it possesses, if it is a controller.
    pub(crate) pawn: Option<EntityId>,
    /// Sorted by component.
    pub(crate) parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Part {
    pub(crate) component: ComponentId,
    /// When it was last added, for a record that knows of every write.
    pub(crate) added: Tick,
    pub(crate) cells: Vec<Cell>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cell {
    pub(crate) field: FieldId,
    /// With its sets and maps [sorted](sort).
    pub(crate) value: Value,
    /// How often it has been forced or fired, for a record that knows of every write.
    pub(crate) signals: u64,
}

impl State {
    /// The server's values of an entity that has no draft.
    pub(crate) fn read(world: &World, entity: EntityId) -> State {
        State::gather(world, entity, world.components(entity), |field| world.get_replicated(entity, field))
    }

    /// The server's values beneath a draft. There is no telling which components without fields it has.
    pub(crate) fn read_home(world: &World, entity: EntityId) -> State {
        let (schema, read) = (world.schema(), |field| world.get_replicated(entity, field));
        let has = |component: &ComponentId| schema.fields_of(*component).next().is_some_and(|it| read(it).is_ok());
        State::gather(world, entity, schema.components().map(|known| known.0).filter(has), read)
    }

    /// What the game reads.
    pub(crate) fn read_draft(world: &World, entity: EntityId) -> State {
        State::gather(world, entity, world.components(entity), |field| world.get_field(entity, field))
    }

    fn gather(
        world: &World,
        entity: EntityId,
        components: impl Iterator<Item = ComponentId>,
        read: impl Fn(FieldId) -> Result<Value, Error>,
    ) -> State {
        let cell = |field| {
            let mut value = read(field).expect("the entity has the field's component");
            sort(&definition(world.schema(), field).ty, &mut value);
            Cell { field, value, signals: 0 }
        };
        let cells = |component| world.schema().fields_of(component).map(cell).collect();
        let part = |component| Part { component, added: Tick::default(), cells: cells(component) };
        let mut parts: Vec<Part> = components.map(part).collect();
        parts.sort_by_key(|part| part.component);
        State {
            parent: world.parent(entity),
            owner: world.owner(entity),
            holder: world.authority(entity),
            prefab: world.prefab(entity),
            pawn: None,
            parts,
        }
    }

    pub(crate) fn part(&self, component: ComponentId) -> Option<&Part> {
        self.parts.iter().find(|part| part.component == component)
    }

    pub(crate) fn add(&mut self, part: Part) {
        self.parts.insert(self.parts.partition_point(|other| other.component < part.component), part);
    }

    pub(crate) fn cells(&self) -> impl Iterator<Item = &Cell> {
        self.parts.iter().flat_map(|part| &part.cells)
    }

    pub(crate) fn cell(&self, field: FieldId) -> Option<&Cell> {
        self.cells().find(|cell| cell.field == field)
    }

    pub(crate) fn cell_mut(&mut self, field: FieldId) -> Option<&mut Cell> {
        self.parts.iter_mut().flat_map(|part| &mut part.cells).find(|cell| cell.field == field)
    }
}

pub(crate) fn definition(schema: &Schema, field: FieldId) -> &FieldDef {
    schema.field(field).expect("a client's schema is the start of its server's").1
}

/// `Component.field`.
pub(crate) fn title(schema: &Schema, field: FieldId) -> String {
    let names = schema.field(field).and_then(|(component, def)| Some((&schema.component(component)?.name, &def.name)));
    names.map_or_else(|| format!("{field:?}"), |(component, field)| format!("{component}.{field}"))
}

pub(crate) fn is_server_only(schema: &Schema, component: ComponentId) -> bool {
    let fields = schema.component(component).map_or(&[][..], |def| &def.fields);
    !fields.is_empty() && fields.iter().all(|field| field.audience == Audience::Server)
}

/// Sorts every set and map in a value, whose order means nothing, so that equal values compare equal.
pub(crate) fn sort(ty: &Type, value: &mut Value) {
    match (ty, value) {
        (Type::Array(item, _) | Type::List(item), Value::List(items)) => {
            items.iter_mut().for_each(|value| sort(item, value));
        }
        (Type::Set(item), Value::List(items)) => {
            items.iter_mut().for_each(|value| sort(item, value));
            items.sort_by(order);
        }
        (Type::Map(key, item), Value::Map(pairs)) => {
            for pair in pairs.iter_mut() {
                sort(key, &mut pair.0);
                sort(item, &mut pair.1);
            }
            pairs.sort_by(|a, b| order(&a.0, &b.0));
        }
        (Type::Option(item), value) => sort(item, value),
        (Type::Struct(members), Value::Record(values)) => {
            members.iter().zip(values).for_each(|(member, value)| sort(&member.1, &mut value.1));
        }
        (Type::Enum(variants), Value::Variant(name, data)) => {
            variants.iter().filter(|variant| variant.0 == *name).for_each(|variant| sort(&variant.1, data));
        }
        _ => {}
    }
}

/// Some total order of the values of one type.
pub(crate) fn order(a: &Value, b: &Value) -> Ordering {
    let rank = |value: &Value| match value {
        Value::Int(_) => 0,
        Value::Text(_) => 1,
        Value::Entity(_) => 2,
        _ => 3,
    };
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Text(a), Value::Text(b)) => a.cmp(b),
        (Value::Entity(a), Value::Entity(b)) => a.cmp(b),
        _ => rank(a).cmp(&rank(b)).then_with(|| format!("{a:?}").cmp(&format!("{b:?}"))),
    }
}

/// Adds every entity that a value names.
pub(crate) fn references(value: &Value, out: &mut Vec<EntityId>) {
    match value {
        Value::Entity(entity) if *entity != EntityId::NONE => out.push(*entity),
        Value::List(items) => items.iter().for_each(|item| references(item, out)),
        Value::Map(pairs) => pairs.iter().flat_map(|(key, item)| [key, item]).for_each(|part| references(part, out)),
        Value::Record(members) => members.iter().for_each(|member| references(&member.1, out)),
        Value::Variant(_, data) => references(data, out),
        _ => {}
    }
}
