//! Commands for inputs and prediction.

use statecast::{Cause, Client, Error, ErrorKind, Next, Scope, Step, Tick};

use crate::args::{Args, expected, unknown};
use crate::events::field_names;
use crate::js::{Js, named, object, word};
use crate::schema::{field_type, fields_from_js};
use crate::values::record_to_js;
use crate::writing::spawn;

/// Keeps the step that is under way, which JavaScript has only a description of.
#[derive(Default)]
pub(crate) struct Stepping(Option<Step>);

impl Stepping {
    pub(crate) fn run(&mut self, client: &mut Client, command: &str, args: &mut Args) -> Result<Js, Error> {
        let schema = client.world().schema();
        Ok(match command {
            "next" => self.next(client, args)?,
            "setInput" => {
                let component = args.component(schema)?;
                client.set_input_value(component, &fields_from_js(schema, component, args.next())?)?.into()
            }
            "input" => {
                let component = args.component(schema)?;
                record_to_js(&|name| field_type(schema, component, name), client.input_value(component))
            }
            "mayWrite" => self.current()?.may_write(client.world(), args.entity()?).into(),
            "once" => self.current()?.once(client.world_mut(), args.whole("key", (1 << 53) - 1)?).into(),
            "spawn" => {
                let (step, key) = (self.current()?, args.whole("key", u16::MAX.into())? as u16);
                spawn(client.world_mut(), args, &|world, prefab| match prefab {
                    Some(prefab) => step.spawn_prefab(world, key, prefab, ()),
                    None => step.spawn(world, key, ()),
                })?
            }
            "aimAt" => client.aim_at(args.entity()?)?.into(),
            "predict" => client.predict(args.entity()?, args.optional(Args::flag)?)?.into(),
            "scope" => client.set_scope(scope(args.next())?).into(),
            "follow" => client.follow(args.component(schema)?).into(),
            "tolerance" => client.set_tolerance(args.field(client.world())?, args.amount("tolerance")?)?.into(),
            "snap" => client.set_snap_distance(args.field(client.world())?, args.amount("snapDistance")?)?.into(),
            "rollBack" => client.roll_back(Tick::new(args.whole("tick", (1 << 53) - 1)?)).into(),
            _ => return Err(unknown("command", command)),
        })
    }

    fn current(&self) -> Result<Step, Error> {
        self.0
            .ok_or_else(|| Error::new(ErrorKind::NotAllowed, "that step is over; use a step only inside its function"))
    }

    fn next(&mut self, client: &mut Client, args: &mut Args) -> Result<Js, Error> {
        self.0 = None;
        Ok(match client.next_step(args.time()?) {
            Some(Next::Step(step)) => {
                self.0 = Some(step);
                object([
                    ("tick", step.tick.into()),
                    ("seconds", f64::from(step.seconds).into()),
                    ("controller", step.controller.into()),
                    ("pawn", step.pawn.into()),
                    ("isReplay", step.is_replay.into()),
                    ("isMissing", step.is_missing.into()),
                ])
            }
            Some(Next::Rollback { to, cause, .. }) => {
                let mut members = vec![("to", to.into()), ("cause", word(&cause))];
                if let Cause::Mismatch { entity, .. } | Cause::Began { entity, .. } = cause {
                    members.push(("entity", entity.into()));
                }
                if let Cause::Mismatch { field, .. } = cause {
                    members.extend(field_names(client.world().schema(), field));
                }
                named(members)
            }
            _ => Js::Null,
        })
    }
}

fn scope(name: Js) -> Result<Scope, Error> {
    let found = [Scope::Owned, Scope::Pawn, Scope::Chosen].into_iter().find(|scope| word(scope) == name);
    found.ok_or_else(|| expected("`scope` to be \"owned\", \"pawn\" or \"chosen\"", &name))
}
