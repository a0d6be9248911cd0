//! The server's front for making calls.

use super::{Server, To};
use crate::base::{EntityId, Error, ErrorKind};
use crate::calls::{CallId, Callable, Encoded, IncomingCall};
use crate::link::Open;
use crate::schema::{Replicate, Route};

impl Server {
    /// Sends a call to clients, with the next tick.
    ///
    /// A reliable call runs once on each, in order on its channel, after the state that was written before it to the
    /// entities that it names. Otherwise [`CallDropped`](crate::ServerEvent::CallDropped) says so.
    pub fn call(&mut self, to: To<'_>, call: &impl Callable) -> Result<CallId, Error> {
        let encoded = call.encode(&mut self.world)?;
        self.replicator.dispatch.call(&self.world.state, &self.peers, to, encoded)
    }

    /// Makes a call on an entity, which goes where its [`Route`] says. What runs on the server comes as an event.
    pub fn call_on(&mut self, entity: EntityId, call: &impl Callable) -> Result<CallId, Error> {
        let encoded = call.encode(&mut self.world)?;
        let (state, dispatch) = (&self.world.state, &mut self.replicator.dispatch);
        let def = &state.schema.calls[encoded.index.0 as usize].def;
        let about = |error: Error| error.about(format_args!("call `{}`", def.title()));
        let is_owned = state.graph.owning(state.slot(entity).map_err(about)?).is_some();
        let id = match def.route {
            Route::Owner if is_owned => return dispatch.call(state, &self.peers, To::Owner(entity), encoded),
            Route::Viewers => dispatch.call(state, &self.peers, To::Viewers(entity), encoded.clone())?,
            Route::Server | Route::Owner => dispatch.next_id(),
            Route::Clients => {
                return Err(about(Error::new(
                    ErrorKind::NotAllowed,
                    "it is declared `to = clients`; name them with `call`",
                )));
            }
        };
        let open = Open { id, call: encoded.index, entity: Some(entity) };
        dispatch.call_locally(&state.schema, open, &encoded.bytes, self.time.unwrap_or_default(), &mut self.intake);
        Ok(id)
    }

    /// Answers a call that expects a reply, now or on a later tick. Only the first answer counts.
    pub fn reply(&mut self, call: &IncomingCall, value: &impl Replicate) -> Result<(), Error> {
        let reply = Encoded::reply(self.world.schema(), call, value)?;
        self.replicator.dispatch.reply(&self.world.state, call.sender, reply, &mut self.intake);
        Ok(())
    }
}
