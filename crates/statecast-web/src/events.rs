//! The client's events as JavaScript objects. `package/types/events.d.ts` describes each.

use std::fmt::{Debug, Display};

use statecast::{
    ClientEvent, DisconnectReason, DropReason, EntityId, FieldId, Refusal, Schema, ShownEvent, Type, Value, WorldEvent,
};

use crate::js::{Js, named, object, word};
use crate::schema::component_name;
use crate::values::{entry_types, to_js};

type Members = Vec<(&'static str, Js)>;

fn event(name: &str, mut members: Members) -> Js {
    members.insert(0, ("type", name.into()));
    named(members)
}

fn about(name: &str, entity: EntityId, mut members: Members) -> Js {
    members.insert(0, ("entity", entity.into()));
    event(name, members)
}

/// What a `StatecastError` is made from. `words` are the other end's own.
fn failure(reason: &dyn Debug, message: &dyn Display, words: Option<&str>) -> (&'static str, Js) {
    let words = words.map_or(Js::Undefined, Js::from);
    ("error", object([("code", word(reason)), ("message", message.to_string().into()), ("reason", words)]))
}

fn ending(reason: &DisconnectReason) -> Members {
    vec![failure(reason, reason, Some(reason.to_parts().1).filter(|words| !words.is_empty()))]
}

pub(crate) fn field_names(schema: &Schema, field: FieldId) -> Members {
    let names = |(component, def): (_, &statecast::FieldDef)| {
        vec![("component", component_name(schema, component).into()), ("field", (&def.name).into())]
    };
    schema.field(field).map(names).unwrap_or_default()
}

/// `None` for what the session describes (welcomes, moves, calls and replies), and for what JavaScript has no name for.
pub(crate) fn describe(schema: &Schema, happened: ClientEvent) -> Option<Js> {
    use ClientEvent::*;
    Some(match happened {
        LevelChanged { level, .. } => event("levelChanged", vec![("level", (&level).into())]),
        Loaded => event("loaded", vec![]),
        Interrupted { reason, .. } => event("interrupted", ending(&reason)),
        Resumed => event("resumed", vec![]),
        Disconnected { reason, .. } => event("disconnected", ending(&reason)),
        SpawnPaired { predicted, entity, .. } => about("spawnPaired", entity, vec![("predicted", predicted.into())]),
        World(happened) => world(schema, happened)?,
        Shown(happened) => shown(schema, happened)?,
        OwnershipGained { entity, .. } => about("ownershipGained", entity, vec![]),
        OwnershipLost { entity, .. } => about("ownershipLost", entity, vec![]),
        Possessed { pawn, .. } => event("possessed", vec![("pawn", pawn.into())]),
        AuthorityGained { entity, .. } => about("authorityGained", entity, vec![]),
        AuthorityLost { entity, .. } => about("authorityLost", entity, vec![]),
        Accepted { request, entity, kind, .. } => {
            about("accepted", entity, vec![("id", request.to_string().into()), ("kind", word(&kind))])
        }
        Refused(refused) => {
            let words = if let Refusal::Declined(words) = &refused.reason { Some(words.as_str()) } else { None };
            let (id, error) = (refused.id.to_string(), failure(&refused.reason, &refused, words));
            about("refused", refused.entity, vec![("id", id.into()), ("kind", word(&refused.kind)), error])
        }
        Desync { entity, .. } => about("desync", entity, vec![]),
        Resynced => event("resynced", vec![]),
        CallDropped(dropped) => {
            let words = if let DropReason::Refused(words) = &dropped.reason { Some(words.as_str()) } else { None };
            let (id, error) = (dropped.id.map(|id| id.to_string()), failure(&dropped.reason, &dropped, words));
            let entity = dropped.entity.unwrap_or_default();
            about("callDropped", entity, vec![("id", id.into()), ("name", (&dropped.name).into()), error])
        }
        _ => return None,
    })
}

fn relinked(name: &str, entity: EntityId, old: Option<EntityId>, new: Option<EntityId>) -> Js {
    about(name, entity, vec![("old", old.into()), ("new", new.into())])
}

fn in_field(schema: &Schema, name: &str, entity: EntityId, field: FieldId, members: Members) -> Js {
    let mut all = field_names(schema, field);
    all.extend(members);
    about(name, entity, all)
}

fn world(schema: &Schema, happened: WorldEvent) -> Option<Js> {
    use WorldEvent::*;
    let entity = happened.entity();
    let ty = |field| schema.field(field).map_or(&Type::Dynamic, |(_, def)| &def.ty);
    let whole = |field, value: Value| to_js(ty(field), value);
    let key_of = |field, key: Value| ("key", to_js(entry_types(ty(field)).0, key));
    let item = |field, value: Value| to_js(entry_types(ty(field)).1, value);
    let in_field = |name, field, members| in_field(schema, name, entity, field, members);
    let component = |name, id| about(name, entity, vec![("component", component_name(schema, id).into())]);
    Some(match happened {
        Appeared { .. } => about("appeared", entity, vec![]),
        Disappeared { reason, .. } => about("disappeared", entity, vec![("reason", word(&reason))]),
        ParentChanged { old, new, .. } => relinked("parentChanged", entity, old, new),
        OwnerChanged { old, new, .. } => relinked("ownerChanged", entity, old, new),
        AuthorityChanged { old, new, .. } => relinked("authorityChanged", entity, old, new),
        Added { component: id, .. } => component("added", id),
        Removed { component: id, .. } => component("removed", id),
        Changed { field, old, new, .. } => {
            in_field("changed", field, vec![("old", whole(field, old)), ("new", whole(field, new))])
        }
        ItemAdded { field, key, new, .. } => {
            in_field("itemAdded", field, vec![key_of(field, key), ("new", item(field, new))])
        }
        ItemChanged { field, key, old, new, .. } => {
            let members = vec![key_of(field, key), ("old", item(field, old)), ("new", item(field, new))];
            in_field("itemChanged", field, members)
        }
        ItemRemoved { field, key, old, .. } => {
            in_field("itemRemoved", field, vec![key_of(field, key), ("old", item(field, old))])
        }
        Triggered { field, times, .. } => in_field("triggered", field, vec![("times", u64::from(times).into())]),
        Resolved { field, target, .. } => in_field("resolved", field, vec![("target", target.into())]),
        _ => return None,
    })
}

fn shown(schema: &Schema, happened: ShownEvent) -> Option<Js> {
    use ShownEvent::*;
    let entity = happened.entity();
    Some(match happened {
        Appeared { .. } => about("shownAppeared", entity, vec![]),
        Disappeared { reason, .. } => about("shownDisappeared", entity, vec![("reason", word(&reason))]),
        ParentChanged { old, new, .. } => relinked("shownParentChanged", entity, old, new),
        Teleported { .. } => about("shownTeleported", entity, vec![]),
        Triggered { field, times, .. } => {
            in_field(schema, "shownTriggered", entity, field, vec![("times", u64::from(times).into())])
        }
        _ => return None,
    })
}
