use std::fmt;

use super::IncomingCall;
use crate::base::limits::MAX_UNRELIABLE_CALL;
use crate::base::{EntityId, Error, ErrorKind, Name};
use crate::schema::{CallDef, CallIndex, Replicate, Schema, Type, Value};
use crate::world::{Side, World};

/// A remote procedure call whose arguments are a struct's fields. Derive it; see [the derive](macro@crate::Call).
pub trait Call: Sized {
    /// Whose it is; empty unless `#[net(namespace = "..")]` says.
    const NAMESPACE: &'static str;
    /// Its name.
    const NAME: &'static str;

    /// Its definition, for [`World::add_call`].
    fn definition() -> CallDef;

    #[doc(hidden)]
    fn to_args(&self) -> Result<Value, Error>;

    #[doc(hidden)]
    fn from_args(args: &Value) -> Option<Self>;
}

/// A call by name, for one that was [added](World::add_call) at run time.
#[derive(Clone, Debug, PartialEq)]
pub struct DynamicCall {
    namespace: Name,
    name: Name,
    args: Value,
}

impl DynamicCall {
    /// `args` is a [record](Value::record). An argument that it lacks is zero.
    pub fn new(namespace: impl Into<Name>, name: impl Into<Name>, args: Value) -> DynamicCall {
        DynamicCall { namespace: namespace.into(), name: name.into(), args }
    }

    /// A typed call as plain values.
    pub fn of<C: Call>(call: &C) -> Result<DynamicCall, Error> {
        Ok(DynamicCall::new(Name::from_static(C::NAMESPACE), Name::from_static(C::NAME), call.to_args()?))
    }

    /// Its arguments as `C`, if it is that call and they fit.
    pub fn get<C: Call>(&self) -> Option<C> {
        (self.name == *C::NAME && self.namespace == *C::NAMESPACE).then(|| C::from_args(&self.args))?
    }

    /// Its namespace.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its arguments.
    pub fn args(&self) -> &Value {
        &self.args
    }
}

/// A [`Call`] or a [`DynamicCall`].
#[diagnostic::on_unimplemented(message = "`{Self}` is not a call", note = "derive `Call` for it")]
pub trait Callable {
    #[doc(hidden)]
    fn encode(&self, world: &mut World) -> Result<Encoded, Error>;
}

/// A call's checked arguments.
#[derive(Clone, Debug)]
pub struct Encoded {
    pub(crate) index: CallIndex,
    pub(crate) bytes: Vec<u8>,
    /// The entities that it names, whose state must arrive first.
    pub(crate) named: Vec<EntityId>,
}

fn find(schema: &Schema, namespace: &Name, name: &Name) -> Result<CallIndex, Error> {
    schema.find_call(namespace, name).ok_or_else(|| {
        let title = CallDef::title_of(namespace, name);
        Error::new(ErrorKind::Unknown, format_args!("the schema has no call {title:?}; the server must `add_call` it"))
    })
}

impl Encoded {
    fn new(def: &CallDef, index: CallIndex, ty: &Type, value: &Value) -> Result<Encoded, Error> {
        let bytes = ty.encode(value).map_err(|error| error.about(format_args!("call `{}`", def.title())))?;
        if def.channel.is_none() && bytes.len() > MAX_UNRELIABLE_CALL {
            let (title, len) = (def.title(), bytes.len());
            let text = format_args!("call `{title}` is {len} bytes; past {MAX_UNRELIABLE_CALL} it must be reliable");
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        let mut named = Vec::new();
        value.references(&mut named);
        Ok(Encoded { index, bytes, named })
    }

    fn args(schema: &Schema, index: CallIndex, args: &Value) -> Result<Encoded, Error> {
        let info = &schema.calls[index.0 as usize];
        Encoded::new(&info.def, index, &info.args, args)
    }

    /// The answer to `call`, and where it goes.
    pub(crate) fn reply(
        schema: &Schema,
        call: &IncomingCall,
        value: &impl Replicate,
    ) -> Result<(Encoded, super::ReplyTo), Error> {
        let index = find(schema, &call.namespace, &call.name)?;
        let def = &schema.calls[index.0 as usize].def;
        let Some(((ty, _), to)) = def.reply.as_ref().zip(call.reply_to) else {
            return Err(Error::new(ErrorKind::Invalid, format_args!("call `{}` does not expect a reply", def.title())));
        };
        Ok((Encoded::new(def, index, ty, &value.to_value()?)?, to))
    }
}

impl<C: Call> Callable for C {
    fn encode(&self, world: &mut World) -> Result<Encoded, Error> {
        let (namespace, name) = (Name::from_static(C::NAMESPACE), Name::from_static(C::NAME));
        let is_server = matches!(world.state.side, Side::Server { .. });
        if is_server && world.schema().find_call(&namespace, &name).is_none() {
            world.add_call(C::definition())?;
        }
        let index = find(world.schema(), &namespace, &name)?;
        let mut args = self.to_args()?;
        if !is_server {
            world.schema().calls[index.0 as usize].args.trim(&mut args);
        }
        Encoded::args(world.schema(), index, &args)
    }
}

impl Callable for DynamicCall {
    fn encode(&self, world: &mut World) -> Result<Encoded, Error> {
        Encoded::args(world.schema(), find(world.schema(), &self.namespace, &self.name)?, &self.args)
    }
}

/// Names a call that this side made, in the events about its reply or its failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(pub(crate) u64);

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
