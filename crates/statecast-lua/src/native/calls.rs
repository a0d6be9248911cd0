//! Calls and replies.

use mlua::Value as LuaValue;
use statecast::{DynamicCall, To, Type, Value};

use super::args::{Args, Crowd};
use super::{Answer, Native, done};
use crate::Side;
use crate::events::{Ticket, title};
use crate::host::Host;
use crate::values::{entity_of, from_lua, record_from_lua};

pub(super) const ALL: &[(&str, Native)] = &[("call", call), ("reply", reply)];

fn call(host: &mut Host, args: &mut Args) -> Answer {
    let def = host.call(&args.text()?)?;
    let mut values = record_from_lua(def.args.iter().map(|(name, ty)| (name, ty)), &args.any())?;
    if let Value::Record(members) = &mut values {
        // A table cannot hold nil, so these are what was left out on purpose.
        let absent = def.args.iter().filter(|(name, ty)| {
            matches!(ty, Type::Option(_) | Type::Entity | Type::Dynamic) && members.iter().all(|given| given.0 != *name)
        });
        members.extend(absent.map(|(name, ty)| (name.clone(), ty.zero())).collect::<Vec<_>>());
    }
    let call = DynamicCall::new(def.namespace, def.name, values);
    let id = match (args.any(), host.side()) {
        (LuaValue::Nil, Side::Client(client)) => client.call(&call)?,
        (LuaValue::Nil, Side::Server(server)) => server.call(To::All, &call)?,
        (LuaValue::LightUserData(on), Side::Client(client)) => client.call_on(entity_of(on), &call)?,
        (LuaValue::LightUserData(on), Side::Server(server)) => server.call_on(entity_of(on), &call)?,
        (LuaValue::Integer(number), Side::Server(_)) => {
            let client = host.client_id(number as f64)?;
            host.server()?.call(To::Client(client), &call)?
        }
        (LuaValue::Table(table), Side::Server(_)) => match Crowd::of(host, &table)? {
            Crowd::Clients(clients) => host.server()?.call(To::Clients(&clients), &call)?,
            Crowd::Group(name) => host.server()?.call(To::Group(&name), &call)?,
        },
        (other, _) => return Err(args.expected("an entity, or on the server a client's number or a table", &other)),
    };
    Ok(id.to_string().into())
}

fn reply(host: &mut Host, args: &mut Args) -> Answer {
    let ticket = args.ticket()?;
    let Ticket::Call(call) = &*ticket else { return Err("that is a request; `accept` or `refuse` it".into()) };
    let ty = host.call(&title(call))?.reply.map_or(Type::Dynamic, |(ty, _)| ty);
    let value = from_lua(&ty, &args.any())?;
    match host.side() {
        Side::Server(server) => Ok(done(server.reply(call, &value)?)),
        Side::Client(client) => Ok(done(client.reply(call, &value)?)),
    }
}
