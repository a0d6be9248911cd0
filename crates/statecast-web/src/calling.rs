//! Calls in both directions, and their replies.

use statecast::{CallId, Client, DynamicCall, Error, IncomingCall, Reply, Schema, Type, Value};

use crate::args::{Args, unknown};
use crate::js::{Js, object};
use crate::schema::{arg_type, find_call, title};
use crate::values::{from_js, record_from_js, record_to_js, to_js};

/// The calls that wait for a reply, each with the type of that reply.
#[derive(Default)]
pub(crate) struct Calling {
    /// Until the reply comes or the call is dropped. The core bounds how many there are.
    made: Vec<(CallId, Type)>,
    /// Until JavaScript answers or gives up, by the number under which it knows them.
    heard: Vec<(u64, IncomingCall, Type)>,
    last_heard: u64,
}

impl Calling {
    pub(crate) fn run(&mut self, client: &mut Client, command: &str, args: &mut Args) -> Result<Js, Error> {
        match command {
            "make" => self.make(client, args),
            "reply" => {
                let Some((_, call, ty)) = self.take_heard(args)? else {
                    return Ok(Js::Undefined);
                };
                client.reply(&call, &from_js(&ty, args.next())?).map(Js::from)
            }
            "ignore" => Ok(drop(self.take_heard(args)?).into()),
            _ => Err(unknown("command", command)),
        }
    }

    fn take_heard(&mut self, args: &mut Args) -> Result<Option<(u64, IncomingCall, Type)>, Error> {
        let id = args.whole("id", u64::MAX)?;
        Ok(self.heard.iter().position(|heard| heard.0 == id).map(|index| self.heard.remove(index)))
    }

    /// Gives the call's id if a reply will come.
    fn make(&mut self, client: &mut Client, args: &mut Args) -> Result<Js, Error> {
        let (name, given) = (args.text("a call's name")?, args.next());
        let entity = if args.is_empty() { None } else { Some(args.entity()?) };
        let (call, reply) = match find_call(client.world().schema(), &name) {
            Some(def) => {
                let values = record_from_js(&|arg| arg_type(def, arg), given, &format!("call `{name}`: "))?;
                (DynamicCall::new(def.namespace.clone(), def.name.clone(), values), def.reply.clone())
            }
            // The core says what is wrong.
            None => (DynamicCall::new("", name, Value::Nil), None),
        };
        let id = match entity {
            Some(entity) => client.call_on(entity, &call),
            None => client.call(&call),
        }?;
        let Some((ty, _)) = reply else { return Ok(Js::Null) };
        self.made.push((id, ty));
        Ok(id.to_string().into())
    }

    pub(crate) fn hear(&mut self, schema: &Schema, mut call: IncomingCall) -> Option<Js> {
        let def = schema.calls().find(|def| def.name == call.name && def.namespace == call.namespace)?;
        let args = record_to_js(&|arg| arg_type(def, arg), std::mem::take(&mut call.args));
        let (name, entity) = (title(&call.namespace, &call.name), call.entity);
        let id = def.reply.as_ref().map(|(ty, _)| {
            self.last_heard += 1;
            self.heard.push((self.last_heard, call, ty.clone()));
            self.last_heard
        });
        let id = ("id", id.into());
        Some(object([("type", "call".into()), id, ("name", name.into()), ("entity", entity.into()), ("args", args)]))
    }

    /// A slow handler's reply must not go to the next server.
    pub(crate) fn forget_heard(&mut self) {
        self.heard.clear();
    }

    pub(crate) fn answered(&mut self, reply: Reply) -> Option<Js> {
        let value = to_js(&self.settle(reply.id)?, reply.value);
        Some(object([("type", "reply".into()), ("id", reply.id.to_string().into()), ("value", value)]))
    }

    pub(crate) fn settle(&mut self, id: CallId) -> Option<Type> {
        Some(self.made.remove(self.made.iter().position(|made| made.0 == id)?).1)
    }
}
