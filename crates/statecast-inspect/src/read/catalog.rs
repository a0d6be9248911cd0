//! What to call an entity.

use std::collections::BTreeMap;

use serde::Serialize;
use statecast::{ClientId, ComponentId, EntityId, FieldId, PrefabId, Server, Type, Value, World};

use crate::cut;

/// A longer text is neither a label nor searched.
const LONGEST_TEXT: usize = 1024;
const LONGEST_LABEL: usize = 80;

/// What entities that look alike on the map have in common.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Controller,
    Prefab(PrefabId),
    Components(Vec<ComponentId>),
}

impl Kind {
    pub(super) fn name(&self, world: &World) -> String {
        let schema = world.schema();
        match self {
            Kind::Controller => "controller".into(),
            Kind::Prefab(prefab) => schema.prefab(*prefab).map(|def| def.name.to_string()).unwrap_or_default(),
            Kind::Components(components) if components.is_empty() => "empty".into(),
            Kind::Components(components) => {
                let names = components.iter().take(16).filter_map(|id| Some(schema.component(*id)?.name.as_str()));
                cut(names.collect::<Vec<_>>().join(" + "), LONGEST_LABEL)
            }
        }
    }
}

/// Enough to name an entity and link to it.
#[derive(Debug, Serialize)]
pub(super) struct Mention {
    id: String,
    kind: String,
    label: Option<String>,
}

#[derive(Debug)]
pub(super) struct Catalog {
    /// The field by which a component names its entity.
    names: BTreeMap<ComponentId, FieldId>,
    controllers: BTreeMap<EntityId, ClientId>,
}

impl Catalog {
    pub(super) fn new(server: &Server) -> Catalog {
        let schema = server.world().schema();
        let names = schema.components().filter_map(|(component, def)| {
            let mut texts = schema.fields_of(component).zip(&def.fields).filter(|field| field.1.ty == Type::Text);
            Some((component, texts.find(|field| field.1.name == *"name" || def.name == *"Name")?.0))
        });
        let controllers = server.clients().filter_map(|client| Some((server.controller(client)?, client)));
        Catalog { names: names.collect(), controllers: controllers.collect() }
    }

    pub(super) fn is_controller(&self, entity: EntityId) -> bool {
        self.controllers.contains_key(&entity)
    }

    pub(super) fn kind(&self, world: &World, entity: EntityId) -> Kind {
        match world.prefab(entity) {
            Some(prefab) => Kind::Prefab(prefab),
            None if self.is_controller(entity) => Kind::Controller,
            None => Kind::Components(world.components(entity).collect()),
        }
    }

    pub(super) fn label(&self, world: &World, entity: EntityId) -> Option<String> {
        let mut fields = world.components(entity).filter_map(|component| self.names.get(&component));
        let name = fields.find_map(|field| short_text(world, entity, *field).filter(|name| !name.is_empty()));
        name.map(|name| cut(name, LONGEST_LABEL))
    }

    pub(super) fn client_name(&self, server: &Server, client: ClientId) -> Option<String> {
        let mut own = server.pawn(client).into_iter().chain(server.controller(client));
        // A longer user is an id, such as the hash of a key, and no name.
        let user = server.user(client).filter(|user| user.len() <= 32);
        own.find_map(|entity| self.label(server.world(), entity)).or_else(|| user.map(Into::into))
    }

    pub(super) fn mention(&self, server: &Server, entity: EntityId) -> Mention {
        let world = server.world();
        let label = self.label(world, entity).or_else(|| self.client_name(server, *self.controllers.get(&entity)?));
        Mention { id: entity.to_string(), kind: self.kind(world, entity).name(world), label }
    }
}

/// A field's value, if the entity has it and it is quick to read.
pub(super) fn short_value(world: &World, entity: EntityId, field: FieldId) -> Option<Value> {
    (world.field_size(entity, field).ok()? <= LONGEST_TEXT).then(|| world.get_field(entity, field).ok())?
}

pub(super) fn short_text(world: &World, entity: EntityId, field: FieldId) -> Option<String> {
    if let Value::Text(text) = short_value(world, entity, field)? { Some(text) } else { None }
}
