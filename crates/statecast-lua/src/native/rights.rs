//! Clients, and what each owns and sees.

use mlua::Value as LuaValue;
use statecast::{Audience, Value, Visibility};

use super::args::{Args, Crowd, choose};
use super::definitions::AUDIENCES;
use super::{Answer, Native, done};
use crate::Side;
use crate::events::number;
use crate::host::Host;

pub(super) const ALL: &[(&str, Native)] = &[
    ("tick_rate", |host, _| match host.side() {
        Side::Server(server) => Ok(server.tick_rate().into()),
        Side::Client(client) => Ok(client.tick_rate().into()),
    }),
    ("client", |host, _| Ok(host.client().ok().and_then(|client| client.id()).map(number).into())),
    ("clients", |host, _| Ok(Value::List(host.server()?.clients().map(number).collect()))),
    ("is_connected", |host, args| Ok((!host.client_ids(&[args.number()?])?.is_empty()).into())),
    ("kick", |host, args| {
        let (client, why) = (args.client(host)?, args.optional(Args::text)?);
        host.server()?.kick(client, &why.unwrap_or_default());
        Ok(Value::Nil)
    }),
    ("controller", |host, args| match host.client() {
        Ok(client) => Ok(client.controller().into()),
        Err(_) => args.client(host).and_then(|client| Ok(host.server()?.controller(client).into())),
    }),
    ("pawn", |host, args| match host.client() {
        Ok(client) => Ok(client.pawn().into()),
        Err(_) => args.client(host).and_then(|client| Ok(host.server()?.pawn(client).into())),
    }),
    ("possess", |host, args| match (args.client(host)?, args.optional(Args::entity)?) {
        (client, Some(pawn)) => Ok(done(host.server()?.possess(client, pawn)?)),
        (client, None) => Ok(done(host.server()?.unpossess(client)?)),
    }),
    ("set_owner", |host, args| Ok(done(host.world().set_owner(args.entity()?, args.optional(Args::entity)?)?))),
    ("owner", |host, args| Ok(host.world().owner(args.entity()?).into())),
    ("owning_client", |host, args| Ok(host.server()?.world().owning_client(args.entity()?).map(number).into())),
    ("owns", |host, args| Ok(host.client()?.owns(args.entity()?).into())),
    ("set_visibility", set_visibility),
    ("set_audience", set_audience),
    ("set_radius", |host, args| Ok(done(host.server()?.set_radius(args.entity()?, args.optional(Args::number)?)?))),
    ("set_priority", |host, args| Ok(done(host.server()?.set_priority(args.entity()?, args.number()? as f32)?))),
    ("set_send_rate", |host, args| {
        Ok(done(host.server()?.set_send_rate(args.entity()?, args.optional(Args::number)?)?))
    }),
    ("join_group", |host, args| {
        let client = args.client(host)?;
        Ok(done(host.server()?.join_group(client, &args.text()?)?))
    }),
    ("leave_group", |host, args| {
        let client = args.client(host)?;
        Ok(done(host.server()?.leave_group(client, &args.text()?)?))
    }),
    ("sees", |host, args| {
        let client = args.client(host)?;
        Ok(host.server()?.sees(client, args.entity()?).into())
    }),
    ("explain", |host, args| {
        let client = args.client(host)?;
        Ok(host.server()?.explain(client, args.entity()?).into())
    }),
];

fn set_visibility(host: &mut Host, args: &mut Args) -> Answer {
    use Visibility::{Always, AsOwner, AsParent, Distance, Hidden, OwnerOnly};
    let entity = args.entity()?;
    let visibility = match args.any() {
        LuaValue::String(word) => choose(&word.to_str()?, [Always, OwnerOnly, AsOwner, AsParent, Hidden, Distance])?,
        LuaValue::Table(table) => match Crowd::of(host, &table)? {
            Crowd::Clients(clients) => Visibility::Clients(clients),
            Crowd::Group(name) => Visibility::Group(name.into()),
        },
        other => return Err(args.expected("a word such as \"owner_only\", or a table", &other)),
    };
    Ok(done(host.server()?.set_visibility(entity, visibility)?))
}

fn set_audience(host: &mut Host, args: &mut Args) -> Answer {
    let (entity, field) = (args.entity()?, args.field(host)?);
    let audience = match args.any() {
        LuaValue::String(word) => choose(&word.to_str()?, AUDIENCES)?,
        LuaValue::Table(table) => match Crowd::of(host, &table)? {
            Crowd::Clients(clients) => Audience::Clients(clients),
            Crowd::Group(name) => Audience::Group(name.into()),
        },
        other => return Err(args.expected("a word such as \"owner\", or a table", &other)),
    };
    Ok(done(host.server()?.set_audience(entity, field, audience)?))
}
