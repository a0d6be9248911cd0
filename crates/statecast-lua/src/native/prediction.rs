//! Inputs, predicted steps, what is shown, and rewinds.

use statecast::{Next, Step, Value};

use super::args::Args;
use super::entities::{fill, has_of, read, record, records};
use super::{Answer, Native, done};
use crate::events::number;
use crate::host::{Fault, Host};

pub(super) const ALL: &[(&str, Native)] = &[
    ("predict", |host, args| Ok(done(host.client()?.predict(args.entity()?, args.optional(Args::flag)?)?))),
    ("is_predicted", |host, args| Ok(host.client()?.is_predicted(args.entity()?).into())),
    ("follow", |host, args| {
        let component = args.component(host)?;
        host.client()?.follow(component);
        Ok(Value::Nil)
    }),
    ("set_tolerance", |host, args| {
        let field = args.field(host)?;
        Ok(done(host.client()?.set_tolerance(field, args.number()?)?))
    }),
    ("aim_at", |host, args| Ok(done(host.client()?.aim_at(args.entity()?)?))),
    ("shown", |host, args| {
        let (entity, part, client) = (args.entity()?, args.part(host)?, &*host.client()?);
        read(
            client.world(),
            part,
            |component| client.shows_component(entity, component),
            |field| client.shown_field(entity, field),
        )
    }),
    ("rewound", |host, args| {
        let (client, entity, part, server) = (args.client(host)?, args.entity()?, args.part(host)?, &*host.server()?);
        let seen = server.rewind(client)?;
        read(server.world(), part, has_of(server.world(), entity), |field| seen.get_field(entity, field))
    }),
    ("may_write", |host, args| Ok(step(host)?.may_write(host.world(), args.entity()?).into())),
    ("once", |host, args| Ok(step(host)?.once(host.world(), args.whole("a whole number from 0")?).into())),
    ("spawn_predicted", |host, args| {
        let (step, key) = (step(host)?, args.whole("a whole number from 0 to 65,535")?);
        let (records, prefab) = (records(host, args.optional(Args::table)?)?, args.optional(|args| args.prefab(host))?);
        let world = host.world();
        let entity = match prefab {
            Some(prefab) => step.spawn_prefab(world, key, prefab, ())?,
            None => step.spawn(world, key, ())?,
        };
        fill(world, entity, &records)
    }),
];

/// For `lua/runtime/prediction.lua` alone.
pub(super) const STEPPING: &[(&str, Native)] = &[
    ("add_input", |host, args| {
        let component = args.component(host)?;
        Ok(done(host.server().ok().map(|server| server.add_input_component(component)).transpose()?))
    }),
    ("server_step", |host, args| {
        let (component, client) = (args.component(host)?, args.client(host)?);
        let (step, input) = host.server()?.input_value(client, component)?;
        Ok(Value::List(vec![begin(host, step), input]))
    }),
    ("client_step", client_step),
    ("end_steps", |host, _| Ok(done(host.step.take()))),
    ("set_input", |host, args| {
        let component = args.component(host)?;
        let input = record(host.world(), component, &args.any())?;
        Ok(done(host.client()?.set_input_value(component, &input)?))
    }),
    ("input", |host, args| {
        let component = args.component(host)?;
        Ok(host.client()?.input_value(component))
    }),
];

fn step(host: &Host) -> Result<Step, Fault> {
    host.step.ok_or_else(|| "this works only inside the `step` function of `statecast.start_prediction`".into())
}

fn begin(host: &mut Host, step: Step) -> Value {
    host.step = Some(step);
    Value::record([
        ("tick", step.tick.get().into()),
        ("seconds", step.seconds.into()),
        ("client", number(step.client)),
        ("controller", step.controller.into()),
        ("pawn", step.pawn.into()),
        ("is_replay", step.is_replay.into()),
        ("is_missing", step.is_missing.into()),
    ])
}

/// A step, the tick of a rollback, or nil when the frame has no more.
fn client_step(host: &mut Host, _: &mut Args) -> Answer {
    let now = host.now;
    loop {
        match host.client()?.next_step(now) {
            Some(Next::Step(step)) => return Ok(begin(host, step)),
            Some(Next::Rollback { to, .. }) => return Ok(to.get().into()),
            Some(_) => {}
            None => return Ok(Value::Nil),
        }
    }
}
