//! Commands that read entities: as the world has them, as they are shown, or as the server sent them.

use statecast::{Client, ComponentId, EntityId, Error, Transform};

use crate::args::{Args, unknown};
use crate::js::{Js, array, object, word};
use crate::schema::component_name;
use crate::values::to_js;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Layer {
    World,
    Shown,
    Replicated,
}

pub(crate) struct Reader<'a> {
    pub(crate) client: &'a Client,
    pub(crate) layer: Layer,
}

impl Reader<'_> {
    pub(crate) fn run(&self, command: &str, args: &mut Args) -> Result<Js, Error> {
        let (client, world, is_shown) = (self.client, self.client.world(), self.layer == Layer::Shown);
        let schema = world.schema();
        match command {
            "entities" => return Ok(array(self.entities())),
            "query" => return self.query(args),
            _ => {}
        }
        let entity = args.entity()?;
        Ok(match command {
            "get" => {
                args.any_component(schema)?.and_then(|component| self.get(entity, component)).unwrap_or(Js::Undefined)
            }
            "has" => args.any_component(schema)?.is_some_and(|component| self.has(entity, component)).into(),
            "contains" if is_shown => client.is_shown(entity).into(),
            "contains" => world.contains(entity).into(),
            "parent" if is_shown => client.shown_parent(entity).into(),
            "parent" => world.parent(entity).into(),
            "globalTransform" => {
                let found =
                    if is_shown { client.shown_global_transform(entity) } else { world.global_transform(entity) };
                found.map_or(Js::Undefined, transform)
            }
            "components" => array(world.components(entity).map(|component| component_name(schema, component))),
            "prefab" => world.prefab(entity).and_then(|prefab| schema.prefab(prefab)).map(|def| &def.name).into(),
            "children" => array(world.children(entity)),
            "owner" => world.owner(entity).into(),
            "authority" => world.authority(entity).into(),
            "owns" => client.owns(entity).into(),
            "hasAuthority" => client.has_authority(entity).into(),
            "role" => client.role(entity).map(|role| word(&role)).into(),
            "isPredicted" => client.is_predicted(entity).into(),
            "confirmedTick" => client.confirmed_tick(entity).into(),
            "isStarved" => client.is_starved(entity).into(),
            _ => return Err(unknown("command", command)),
        })
    }

    fn entities(&self) -> Vec<EntityId> {
        match self.layer {
            Layer::Shown => self.client.shown_entities().collect(),
            Layer::World | Layer::Replicated => self.client.world().entities().collect(),
        }
    }

    fn has(&self, entity: EntityId, component: ComponentId) -> bool {
        match self.layer {
            Layer::Shown => self.client.shows_component(entity, component),
            Layer::World | Layer::Replicated => self.client.world().components(entity).any(|has| has == component),
        }
    }

    fn get(&self, entity: EntityId, component: ComponentId) -> Option<Js> {
        let (world, schema) = (self.client.world(), self.client.world().schema());
        let mut fields = schema.fields_of(component).peekable();
        // Reading a field fails where its component is missing, so only a marker has to be looked for.
        if fields.peek().is_none() && !self.has(entity, component) {
            return None;
        }
        let member = |field| {
            let value = match self.layer {
                Layer::World => world.get_field(entity, field),
                Layer::Shown => self.client.shown_field(entity, field),
                Layer::Replicated => world.get_replicated(entity, field),
            };
            let (_, def) = schema.field(field)?;
            Some((def.name.clone(), to_js(&def.ty, value.ok()?)))
        };
        fields.map(member).collect::<Option<_>>().map(Js::Object)
    }

    /// A row of the entity and its components, for each entity that has them all.
    fn query(&self, args: &mut Args) -> Result<Js, Error> {
        let mut components = Vec::new();
        while !args.is_empty() {
            let Some(component) = args.any_component(self.client.world().schema())? else {
                return Ok(Js::Array(Vec::new()));
            };
            components.push(component);
        }
        let row = |entity: EntityId| {
            let values = components.iter().map(|component| self.get(entity, *component));
            std::iter::once(Some(entity.into())).chain(values).collect::<Option<_>>().map(Js::Array)
        };
        let has_all = |entity: &EntityId| components.iter().all(|component| self.has(*entity, *component));
        Ok(array(self.entities().into_iter().filter(has_all).filter_map(row)))
    }
}

fn transform(Transform { translation, rotation, scale }: Transform) -> Js {
    let numbers = |parts: &[f32]| array(parts.iter().copied().map(f64::from));
    object([("translation", numbers(&translation)), ("rotation", numbers(&rotation)), ("scale", numbers(&scale))])
}
