//! The client's front for requests and authority.

use super::{Link, Requests};
use crate::base::{EntityId, Error};
use crate::client::Client;
use crate::client::connection::Connection;
use crate::requests::{Ask, RequestId};
use crate::world::State;

/// Requests. Each is answered by [`Accepted`](crate::ClientEvent::Accepted) or
/// [`Refused`](crate::ClientEvent::Refused), and reaches the server in order with the calls on channel 0.
impl Client {
    /// Asks the server to replicate an entity that this client [spawned](crate::World::spawn), with its values as they
    /// are now.
    ///
    /// It can be read and written meanwhile. Once accepted it is the same entity, which this client owns and the server
    /// has authority over. If the server grants authority as it accepts, the writes made meanwhile are sent; otherwise
    /// they are undone. If it is refused, the entity disappears.
    pub fn replicate(&mut self, entity: EntityId) -> Result<RequestId, Error> {
        self.with_requests(|requests, state, link| requests.replicate(state, entity, link))
    }

    /// Asks for authority over an entity, whoever has it now.
    pub fn request_authority(&mut self, entity: EntityId) -> Result<RequestId, Error> {
        self.with_requests(|requests, state, link| requests.ask(state, entity, Ask::Authority, link))
    }

    /// Asks the server to despawn an entity that this client owns, has authority over or has asked to replicate. It stays
    /// until the server does so.
    pub fn request_despawn(&mut self, entity: EntityId) -> Result<RequestId, Error> {
        self.with_requests(|requests, state, link| requests.ask(state, entity, Ask::Despawn, link))
    }

    /// Gives authority back to the server, after the writes made so far. Further writes are errors at once, and
    /// [`AuthorityLost`](crate::ClientEvent::AuthorityLost) follows when the server has heard.
    pub fn release_authority(&mut self, entity: EntityId) -> Result<(), Error> {
        self.with_requests(|requests, state, link| requests.release(state, entity, link))
    }

    /// Whether the server has given this client authority over an entity that is here, so that its writes are sent.
    pub fn has_authority(&self, entity: EntityId) -> bool {
        self.connection.replica.requests.epoch(&self.world.state, entity).is_some()
    }

    /// Does something once all the writes before it have been sent.
    pub(in crate::client) fn with_requests<T>(
        &mut self,
        act: impl FnOnce(&mut Requests, &mut State, &mut Link) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.check_connected()?;
        let Connection { replica, messages, level, .. } = &mut self.connection;
        let (state, link) = (&mut self.world.state, &mut Link { messages, level: level.number });
        replica.requests.send_changes(state, link);
        act(&mut replica.requests, state, link)
    }
}
