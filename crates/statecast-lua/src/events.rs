//! The core's events, as the tables that `statecast.on` hands out. `types/statecast.lua` lists them.

use std::collections::HashSet;
use std::fmt::Debug;

use statecast::{
    Change, ClientEvent, ClientId, ComponentId, DroppedCall, DynamicCall, EntityId, FieldId, IncomingCall, Name,
    RefusedRequest, Reply, Request, RequestId, Schema, ServerEvent, Type, Value, World, WorldEvent,
};
use statecast_shard::{OfferId, ShardEvent};

pub(crate) struct Event {
    pub(crate) name: Name,
    pub(crate) data: Value,
    pub(crate) ticket: Option<Ticket>,
}

/// What it takes to answer an event.
pub(crate) enum Ticket {
    Request(RequestId),
    Call(IncomingCall),
    Offer(OfferId),
}

impl Event {
    pub(crate) fn new(name: &str, data: Value) -> Event {
        Event { name: name.into(), data, ticket: None }
    }

    pub(crate) fn with<const N: usize>(name: &str, members: [(&str, Value); N]) -> Event {
        Event::new(name, Value::record(members))
    }

    pub(crate) fn about(name: &str, entity: EntityId) -> Event {
        Event::with(name, [("entity", entity.into())])
    }
}

pub(crate) fn number(client: ClientId) -> Value {
    client.get().into()
}

pub(crate) fn list(entities: &[EntityId]) -> Value {
    Value::List(entities.iter().copied().map(Value::from).collect())
}

/// A variant's name as Lua spells it: `OutOfView` is `out_of_view`.
pub(crate) fn word(variant: &dyn Debug) -> String {
    let mut word = String::new();
    for letter in format!("{variant:?}").chars().take_while(char::is_ascii_alphanumeric) {
        word.extend((letter.is_ascii_uppercase() && !word.is_empty()).then_some('_'));
        word.push(letter.to_ascii_lowercase());
    }
    word
}

pub(crate) fn of_server(event: &ServerEvent, world: &World, watched: &HashSet<Name>) -> Option<Event> {
    let about = |name, client: &ClientId| Event::with(name, [("client", number(*client))]);
    Some(match event {
        ServerEvent::Joined { client, controller, user, .. } => Event::with(
            "joined",
            [("client", number(*client)), ("controller", (*controller).into()), ("user", user.as_deref().into())],
        ),
        ServerEvent::Left { client, controller, reason, .. } => Event::with(
            "left",
            [("client", number(*client)), ("controller", (*controller).into()), ("reason", reason.to_string().into())],
        ),
        ServerEvent::Loaded { client, .. } => about("loaded", client),
        ServerEvent::Interrupted { client, .. } => about("interrupted", client),
        ServerEvent::Resumed { client, .. } => about("resumed", client),
        ServerEvent::LimitPassed { client, limit, dropped, .. } => {
            let limit = ("limit", limit.to_string().into());
            Event::with("limit_passed", [("client", number(*client)), limit, ("dropped", (*dropped).into())])
        }
        ServerEvent::World(event) => of_world(event, world.schema(), watched)?,
        ServerEvent::Call(incoming) => call(incoming),
        ServerEvent::Reply(answer) => reply(answer),
        ServerEvent::CallDropped(call) => dropped(call),
        ServerEvent::Request(asked) => request(asked, world.schema()),
        _ => return None,
    })
}

pub(crate) fn of_client(event: &ClientEvent, world: &World, watched: &HashSet<Name>) -> Option<Event> {
    Some(match event {
        ClientEvent::Interrupted { .. } => Event::with("interrupted", []),
        ClientEvent::Resumed => Event::with("resumed", []),
        ClientEvent::Disconnected { reason, .. } => {
            Event::with("disconnected", [("reason", reason.to_string().into())])
        }
        ClientEvent::Moving { address, .. } => Event::with("moving", [("address", address.as_str().into())]),
        ClientEvent::World(event) => of_world(event, world.schema(), watched)?,
        ClientEvent::SpawnPaired { predicted, entity, .. } => {
            Event::with("spawn_paired", [("predicted", (*predicted).into()), ("entity", (*entity).into())])
        }
        ClientEvent::OwnershipGained { entity, .. } => Event::about("ownership_gained", *entity),
        ClientEvent::OwnershipLost { entity, .. } => Event::about("ownership_lost", *entity),
        ClientEvent::AuthorityGained { entity, .. } => Event::about("authority_gained", *entity),
        ClientEvent::AuthorityLost { entity, .. } => Event::about("authority_lost", *entity),
        ClientEvent::Possessed { pawn, .. } => Event::with("possessed", [("entity", (*pawn).into())]),
        ClientEvent::Accepted { entity, kind, .. } => {
            Event::with("accepted", [("entity", (*entity).into()), ("kind", word(kind).into())])
        }
        ClientEvent::Refused(RefusedRequest { entity, kind, reason, .. }) => Event::with(
            "refused",
            [("entity", (*entity).into()), ("kind", word(kind).into()), ("reason", refusal(reason).into())],
        ),
        ClientEvent::Call(incoming) => call(incoming),
        ClientEvent::Reply(answer) => reply(answer),
        ClientEvent::CallDropped(call) => dropped(call),
        _ => return None,
    })
}

pub(crate) fn of_shard(event: &ShardEvent) -> Option<Event> {
    let coming = |name, from: &str, entity: &EntityId, entities: &[EntityId], note: &Value| {
        let (entity, entities) = (("entity", (*entity).into()), ("entities", list(entities)));
        Event::with(name, [("from", from.into()), entity, entities, ("note", note.clone())])
    };
    let going = |name, to: &str, entity: &EntityId, reason: Option<String>| {
        Event::with(name, [("to", to.into()), ("entity", (*entity).into()), ("reason", reason.into())])
    };
    Some(match event {
        ShardEvent::Call { from, call, .. } => shard_call(from, call),
        ShardEvent::Offered { offer, from, entity, entities, note, .. } => {
            let offered = coming("offered", from, entity, &Vec::from_iter(entities.entities()), note);
            Event { ticket: Some(Ticket::Offer(*offer)), ..offered }
        }
        ShardEvent::Arrived { from, entity, entities, note, .. } => coming("arrived", from, entity, entities, note),
        ShardEvent::Departed { to, entity, .. } => going("departed", to, entity, None),
        ShardEvent::Stayed { to, entity, reason, .. } => going("stayed", to, entity, Some(reason.to_string())),
        ShardEvent::Returned { to, entity, reason, .. } => going("returned", to, entity, Some(reason.to_string())),
        ShardEvent::Up { shard, .. } => Event::with("shard_up", [("shard", shard.as_str().into())]),
        ShardEvent::Down { shard, .. } => Event::with("shard_down", [("shard", shard.as_str().into())]),
        _ => return None,
    })
}

pub(crate) fn shard_call(from: &str, call: &DynamicCall) -> Event {
    let name = dotted(call.namespace(), call.name());
    Event::with("shard_call", [("from", from.into()), ("name", name.into()), ("args", call.args().clone())])
}

fn refusal(reason: &statecast::Refusal) -> String {
    if let statecast::Refusal::Declined(words) = reason { words.clone() } else { reason.to_string() }
}

fn of_world(event: &WorldEvent, schema: &Schema, watched: &HashSet<Name>) -> Option<Event> {
    let entity = ("entity", Value::from(event.entity()));
    let link = |name, old: &Option<EntityId>, new: &Option<EntityId>| {
        Some(Event::with(name, [entity.clone(), ("old", (*old).into()), ("new", (*new).into())]))
    };
    let presence = |name, component: &ComponentId| {
        let component = watched.get(&schema.component(*component)?.name)?;
        Some(Event::with(name, [entity.clone(), ("component", component.as_str().into())]))
    };
    let edit = |name: &str, field: &FieldId, rest: &[(&str, &Value)]| {
        let (component, def) = schema.field(*field)?;
        let component = &schema.component(component)?.name;
        if !watched.contains(component) && !matches!(name, "triggered" | "resolved") {
            return None;
        }
        let names = [entity.clone(), ("component", component.as_str().into()), ("field", def.name.as_str().into())];
        let rest = rest.iter().map(|&(member, value)| match (member, &def.ty, value) {
            ("key", Type::List(_), Value::Int(index)) => (member, Value::Int(index + 1)),
            _ => (member, value.clone()),
        });
        Some(Event::new(name, Value::record(names.into_iter().chain(rest))))
    };
    match event {
        WorldEvent::Appeared { entity, .. } => Some(Event::about("appeared", *entity)),
        WorldEvent::Disappeared { reason, .. } => {
            Some(Event::with("disappeared", [entity, ("reason", word(reason).into())]))
        }
        WorldEvent::ParentChanged { old, new, .. } => link("parent_changed", old, new),
        WorldEvent::OwnerChanged { old, new, .. } => link("owner_changed", old, new),
        WorldEvent::AuthorityChanged { old, new, .. } => link("authority_changed", old, new),
        WorldEvent::Added { component, .. } => presence("added", component),
        WorldEvent::Removed { component, .. } => presence("removed", component),
        WorldEvent::Changed { field, old, new, .. } => edit("changed", field, &[("old", old), ("new", new)]),
        WorldEvent::ItemAdded { field, key, new, .. } => edit("item_added", field, &[("key", key), ("new", new)]),
        WorldEvent::ItemChanged { field, key, old, new, .. } => {
            edit("item_changed", field, &[("key", key), ("old", old), ("new", new)])
        }
        WorldEvent::ItemRemoved { field, key, old, .. } => edit("item_removed", field, &[("key", key), ("old", old)]),
        WorldEvent::Triggered { field, times, .. } => edit("triggered", field, &[("times", &(*times).into())]),
        WorldEvent::Resolved { field, target, .. } => edit("resolved", field, &[("target", &(*target).into())]),
        _ => None,
    }
}

pub(crate) fn title(call: &IncomingCall) -> String {
    dotted(&call.namespace, &call.name)
}

fn dotted(namespace: &str, name: &str) -> String {
    if namespace.is_empty() { name.into() } else { format!("{namespace}.{name}") }
}

fn call(call: &IncomingCall) -> Event {
    let (client, entity) = (call.sender.map(number).into(), call.entity.into());
    let members = [("name", title(call).into()), ("sender", client), ("entity", entity), ("args", call.args.clone())];
    // Answering needs no second copy of the arguments.
    let mut ticket = call.clone();
    ticket.args = Value::Nil;
    Event { ticket: Some(Ticket::Call(ticket)), ..Event::with("call", members) }
}

fn reply(reply: &Reply) -> Event {
    let (id, client) = (reply.id.to_string().into(), reply.sender.map(number).into());
    Event::with("reply", [("id", id), ("sender", client), ("value", reply.value.clone())])
}

fn dropped(call: &DroppedCall) -> Event {
    let (id, client) = (call.id.map(|id| id.to_string()).into(), call.client.map(number).into());
    let (name, reason) = (call.name.as_str().into(), call.to_string().into());
    Event::with("call_dropped", [("id", id), ("client", client), ("name", name), ("reason", reason)])
}

fn request(request: &Request, schema: &Schema) -> Event {
    let named = |component: ComponentId| Some(("component", schema.component(component)?.name.as_str().into()));
    let change = |change: &Change| {
        Some(match change {
            Change::Field { field, old, new, .. } => {
                let (component, def) = schema.field(*field)?;
                let (kind, field) = (("kind", "field".into()), ("field", def.name.as_str().into()));
                Value::record([kind, named(component)?, field, ("old", old.clone()), ("new", new.clone())])
            }
            Change::Added { component, .. } | Change::Removed { component, .. } => {
                Value::record([("kind", word(change).into()), named(*component)?])
            }
            _ => Value::record([("kind", word(change).into())]),
        })
    };
    let members = [
        ("sender", number(request.sender)),
        ("entity", request.entity.into()),
        ("kind", word(&request.kind).into()),
        ("prefab", request.prefab.and_then(|prefab| schema.prefab(prefab)).map(|def| def.name.as_str()).into()),
        ("changes", Value::List(request.changes.iter().filter_map(change).collect())),
    ];
    Event { ticket: Some(Ticket::Request(request.id)), ..Event::with("request", members) }
}
