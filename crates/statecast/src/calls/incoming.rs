use super::{Call, CallId};
use crate::base::{ClientId, EntityId, Name};
use crate::bits::Malformed;
use crate::schema::{CallIndex, Replicate, Schema, Value};

/// Where a reply goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ReplyTo {
    /// To the peer, under the tag that it chose.
    Peer(u64),
    /// To this side, where the call was made.
    Local(u64),
}

/// A call to run here.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct IncomingCall {
    /// On a server, the client that really sent it, or `None` if the server made it. On a client it is `None`.
    pub sender: Option<ClientId>,
    /// The entity that it was made on. A client's plain call is made on its controller.
    pub entity: Option<EntityId>,
    /// Its namespace.
    pub namespace: Name,
    /// Its name.
    pub name: Name,
    /// A record of its arguments. Their types and ranges have been checked; entity ids have not, and may be stale.
    pub args: Value,
    pub(crate) reply_to: Option<ReplyTo>,
}

impl IncomingCall {
    pub(crate) fn decode(schema: &Schema, index: CallIndex, bytes: &[u8]) -> Result<IncomingCall, Malformed> {
        let info = schema.call(index).ok_or(Malformed("an unknown call"))?;
        let (namespace, name) = (info.def.namespace.clone(), info.def.name.clone());
        Ok(IncomingCall { sender: None, entity: None, namespace, name, args: info.args.decode(bytes)?, reply_to: None })
    }

    /// Its arguments as `C`, if it is that call. Arguments are matched by name, and one that the sender lacks is zero.
    pub fn get<C: Call>(&self) -> Option<C> {
        if self.name != *C::NAME || self.namespace != *C::NAMESPACE {
            return None;
        }
        let call = C::from_args(&self.args);
        if call.is_none() {
            tracing::warn!("the arguments of call `{}` do not fit this program's type", C::NAME);
        }
        call
    }
}

/// The answer to a call that this side made.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// The call that it answers.
    pub id: CallId,
    /// On a server, the client that answered, or `None` if the server did. On a client it is `None`.
    pub sender: Option<ClientId>,
    /// The answer.
    pub value: Value,
}

impl Reply {
    pub(crate) fn decode(schema: &Schema, index: CallIndex, id: CallId, bytes: &[u8]) -> Result<Reply, Malformed> {
        let reply = schema.call(index).and_then(|info| info.def.reply.as_ref());
        Ok(Reply { id, sender: None, value: reply.ok_or(Malformed("a reply to a call without one"))?.0.decode(bytes)? })
    }

    /// The answer as `T`, if it fits.
    pub fn get<T: Replicate>(&self) -> Option<T> {
        T::from_value(&self.value)
    }
}
