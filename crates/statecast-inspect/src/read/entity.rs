//! All about one entity, and what one client has of it.

use serde::{Serialize, Serializer};
use statecast::{Access, ClientId, ComponentId, EntityId, Server, Value};

use super::catalog::{Catalog, Mention};
use super::{find_client, parse_entity, words};
use crate::desk::Desk;
use crate::http::{Failure, Request, Response, Status};

/// How many bytes of one field are read, and of all an entity's. Larger values are shown by their size alone.
const LARGEST_VALUE: usize = 8 << 10;
const LARGEST_ENTITY: usize = 32 << 10;
/// How many owners and children are named.
const MAX_LINKS: usize = 32;

#[derive(Serialize)]
struct Field {
    name: String,
    #[serde(rename = "type")]
    ty: String,
    size: usize,
    #[serde(serialize_with = "in_words")]
    value: Option<Value>,
    /// For the client that was asked about, if it sees the entity.
    access: Option<&'static str>,
}

#[derive(Serialize)]
struct Component {
    name: String,
    fields: Vec<Field>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Detail {
    #[serde(flatten)]
    mention: Mention,
    position: Option<[f64; 3]>,
    /// The nearest first.
    owners: Vec<Mention>,
    owner: Option<u64>,
    authority: Option<u64>,
    parent: Option<Mention>,
    children: Vec<Mention>,
    child_count: usize,
    seen_by: Vec<u64>,
    explain: Option<String>,
    components: Vec<Component>,
}

fn in_words<S: Serializer>(value: &Option<Value>, serializer: S) -> Result<S::Ok, S::Error> {
    value.as_ref().map(words::value).serialize(serializer)
}

pub(crate) fn entity(desk: &Desk, request: &Request) -> Result<Response, Failure> {
    let entity =
        request.text("id").and_then(parse_entity).ok_or(Failure::bad("`id` must be an entity's, like 1:52"))?;
    let client = request.number("client")?;
    Ok(Response::json(&desk.ask(move |server, _| read(server, entity, find_client(server, client)?))?))
}

fn read(server: &Server, entity: EntityId, client: Option<ClientId>) -> Result<Detail, Failure> {
    let (world, catalog) = (server.world(), Catalog::new(server));
    if !world.contains(entity) {
        return Err(Failure::new(Status::NOT_FOUND, format!("entity {entity} is not in the world")));
    }
    let mention = |entity| catalog.mention(server, entity);
    let (viewer, mut room) = (client.filter(|client| server.sees(*client, entity)), LARGEST_ENTITY);
    Ok(Detail {
        mention: mention(entity),
        position: server.position(entity),
        owners: std::iter::successors(world.owner(entity), |it| world.owner(*it))
            .take(MAX_LINKS)
            .map(mention)
            .collect(),
        owner: world.owning_client(entity).map(ClientId::get),
        authority: server.authority(entity).map(ClientId::get),
        parent: world.parent(entity).map(mention),
        children: world.children(entity).take(MAX_LINKS).map(mention).collect(),
        child_count: world.children(entity).count(),
        seen_by: server.clients().filter(|client| server.sees(*client, entity)).map(ClientId::get).collect(),
        explain: client.map(|client| server.explain(client, entity)),
        components: world
            .components(entity)
            .filter_map(|id| component(server, entity, id, viewer, &mut room))
            .collect(),
    })
}

fn component(
    server: &Server,
    entity: EntityId,
    component: ComponentId,
    viewer: Option<ClientId>,
    room: &mut usize,
) -> Option<Component> {
    let (world, schema) = (server.world(), server.world().schema());
    let def = schema.component(component)?;
    let fields = schema.fields_of(component).zip(&def.fields).map(|(field, def)| {
        let size = world.field_size(entity, field).unwrap_or(0);
        let value = (size <= LARGEST_VALUE.min(*room)).then(|| world.get_field(entity, field).ok()).flatten();
        *room -= value.as_ref().map_or(0, |_| size);
        let access = viewer.and_then(|client| server.access(client, entity, field).ok()).map(|access| match access {
            Access::Full => "full",
            Access::First => "first",
            _ => "hidden",
        });
        Field { name: def.name.to_string(), ty: def.ty.to_string(), size, value, access }
    });
    Some(Component { name: def.name.to_string(), fields: fields.collect() })
}
