//! Saves and shards.

use mlua::Value as LuaValue;
use statecast::{Component, DynamicCall, EntityId, Server, Type, Value};
use statecast_save::Persist;
use statecast_shard::{Published, ToShards};

use super::args::Args;
use super::entities::has_of;
use super::{Answer, Native, done};
use crate::events::{self, Ticket};
use crate::host::{Fault, Host, Lent, Place, Post};
use crate::values::from_lua;

pub(super) const ALL: &[(&str, Native)] = &[
    ("is_new", |host, _| Ok(place(host)?.is_new.into())),
    ("is_kept", |host, args| {
        let controller = args.entity()?;
        Ok(place(host)?.shard().is_ok_and(|shard| shard.save().user_of(controller).is_some()).into())
    }),
    ("persist", |host, args| mark::<Persist>(host, args.entity()?, args)),
    ("publish", |host, args| {
        let entity = movable(host, args)?;
        mark::<Published>(host, entity, args)
    }),
    ("is_mirror", |host, args| Ok(host.server()?.is_mirror(args.entity()?).into())),
    ("shard", |host, _| Ok(place(host)?.name.as_str().into())),
    ("shards", |host, _| {
        let place = place(host)?;
        Ok(Value::List(match place.post {
            Post::Lone(_) => vec![place.name.as_str().into()],
            _ => place.shard()?.live().into_iter().map(|shard| shard.name.into()).collect(),
        }))
    }),
    ("call_shards", call_shards),
    ("hand_over", hand_over),
    ("refuse_offer", |host, args| {
        let Ticket::Offer(offer) = *args.ticket()? else { return Err("give the event of `offered`".into()) };
        Ok(done(place(host)?.shard()?.refuse(offer, &args.optional(Args::text)?.unwrap_or_default())?))
    }),
];

fn place(host: &mut Host) -> Result<&mut Place, Fault> {
    host.server()?;
    Ok(&mut host.place)
}

fn mark<M: Component>(host: &mut Host, entity: EntityId, args: &mut Args) -> Answer {
    let (is_marked, world) = (args.optional(Args::flag)?.unwrap_or(true), host.server()?.world_mut());
    let mark = world.register::<M>()?;
    if is_marked {
        world.insert_values(entity, mark, &Value::Record(Vec::new()))?;
    } else if has_of(world, entity)(mark) {
        world.remove_component(entity, mark)?;
    }
    Ok(Value::Nil)
}

/// A client could not tell another shard's `TheWorld` from its own.
fn movable(host: &mut Host, args: &mut Args) -> Result<EntityId, Fault> {
    let (entity, world) = (args.entity()?, host.server()?.world());
    if world.schema().find_component("dst.World").is_some_and(has_of(world, entity)) {
        return Err("each shard has its own TheWorld; use another entity".into());
    }
    Ok(entity)
}

fn call_shards(host: &mut Host, args: &mut Args) -> Answer {
    let (title, values) = (args.text()?, from_lua(&Type::Dynamic, &args.any())?);
    let (namespace, name) = title.split_once('.').unwrap_or(("", &title));
    let (call, to) = (DynamicCall::new(namespace, name, values), args.any());
    let name_of = |name: &LuaValue| Some(name.as_string()?.to_string_lossy());
    let names = match &to {
        LuaValue::Table(list) => list.pairs::<LuaValue, LuaValue>().map(|pair| name_of(&pair.ok()?.1)).collect(),
        LuaValue::Nil => Some(Vec::new()),
        one => name_of(one).map(|name| vec![name]),
    };
    let names = names.ok_or("send it to a shard's name, a list of names, or nil for all")?;
    let (names, place) = (names.iter().map(String::as_str).collect::<Vec<_>>(), place(host)?);
    if let Post::Lone(calls) = &mut place.post {
        let is_own = to.is_nil() || names.contains(&place.name.as_str());
        call.args().to_bytes()?;
        if calls.len() >= Post::MOST_CALLS {
            return Err(format!("{} shard calls are waiting for the next tick", calls.len()).into());
        }
        calls.extend(is_own.then(|| events::shard_call(&place.name, &call)));
        return Ok(Value::Nil);
    }
    let to = if to.is_nil() { ToShards::All } else { ToShards::List(&names) };
    Ok(done(place.shard()?.call_dynamic(to, &call)?))
}

/// Gives why it cannot go, since a shard that is down is no fault of the script's.
fn hand_over(host: &mut Host, args: &mut Args) -> Answer {
    let (entity, to, note) = (movable(host, args)?, args.text()?, from_lua(&Type::Dynamic, &args.any())?);
    let Host { end, place, .. } = host;
    let (Some(server), false) = (Server::within(end), matches!(place.post, Post::Lone(_))) else {
        return Ok(format!("entity {entity} cannot go to shard {to:?}: this server is the only shard").into());
    };
    let asked = place.shard()?.hand_over(server, entity, &to, &note);
    place.leaving.extend(asked.is_ok().then_some(entity));
    Ok(asked.err().map(|error| error.to_string()).into())
}
