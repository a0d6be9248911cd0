//! The server's front for requests and authority.

use super::Sender;
use crate::base::{ClientId, EntityId, Error, ErrorKind};
use crate::requests::{Refusal, RequestId};
use crate::schema::ComponentId;
use crate::server::{Server, ServerEvent};

/// Requests and authority.
impl Server {
    /// Does what a [`Request`](crate::Request) asks, now or some ticks after its event. To amend it, write to the entity
    /// before the next tick: clients see only the result.
    ///
    /// An accepted spawn is owned by its maker's controller, is visible as any new entity is, and is under the server's
    /// authority. It is an error, and a refusal, if the request no longer holds, as when its entity has gone or its
    /// sender has lost the authority.
    pub fn accept(&mut self, request: RequestId) -> Result<(), Error> {
        self.answer(request, Ok(()))
    }

    /// Refuses a request. Its client is told these words, and returns to the server's values.
    pub fn refuse(&mut self, request: RequestId, why: &str) -> Result<(), Error> {
        self.answer(request, Err(Refusal::Declined(why.into())))
    }

    fn answer(&mut self, id: RequestId, verdict: Result<(), Refusal>) -> Result<(), Error> {
        let (state, session) = (&mut self.world.state, self.peers.session_mut(id.client)?);
        let mut entry = session.desk.open.remove(&id.number).ok_or_else(|| {
            Error::new(
                ErrorKind::Unknown,
                format_args!("request {id} has been answered, or has passed `request_timeout`"),
            )
        })?;
        let (is_accepted, sender) = (verdict.is_ok(), &mut Sender::new(id.client, session, &mut self.replicator));
        let verdict = verdict.and_then(|()| self.requests.check(state, sender, &mut entry));
        let outcome = self.requests.decide(state, sender, entry, verdict);
        self.intake.unpark(id.client, &sender.session.desk);
        if let Err(refused) = &outcome
            && !self.observers.is_empty()
        {
            self.tell_observers(&ServerEvent::Refused(refused.clone()));
        }
        outcome.or_else(|refused| if is_accepted { Err(Error::new(ErrorKind::NotAllowed, refused)) } else { Ok(()) })
    }

    /// Gives authority over an entity to a client, or with `None` takes it back. Giving it to its holder changes nothing.
    ///
    /// The holder may write to the entity's components while it sees it, and each batch of its writes is a request. The
    /// server may still write, and wins over what the holder wrote to the same field before it heard. Authority has
    /// nothing to do with owning or seeing, and returns to the server when its holder leaves.
    pub fn set_authority(&mut self, entity: EntityId, holder: Option<ClientId>) -> Result<(), Error> {
        let (state, slot) = (&self.world.state, self.world.state.writable(entity)?);
        let holder =
            holder.map(|client| Ok::<_, Error>((client, self.peers.session(client)?.controller))).transpose()?;
        if holder.is_some() {
            state.check_not_controller(slot, "put under a client's authority")?;
            if self.is_torn_off(entity) {
                let text = format_args!("entity {entity} was torn off, so no client can have authority over it");
                return Err(Error::new(ErrorKind::NotAllowed, text));
            }
        }
        self.requests.set_authority(&mut self.world.state, &mut self.replicator.pacing, slot, holder);
        Ok(())
    }

    /// The client that has authority over an entity, or `None` if the server has.
    pub fn authority(&self, entity: EntityId) -> Option<ClientId> {
        self.requests.holder(self.world.state.store.pages.slot(entity)?)
    }

    /// Sets whether changes to an entity by whichever client has authority over it are accepted with no event. They
    /// still pass the hook of [`poll_validated`](Self::poll_validated).
    pub fn auto_accept(&mut self, entity: EntityId, accept: bool) -> Result<(), Error> {
        let slot = self.world.state.slot(entity)?;
        match accept {
            true => self.requests.trusted.insert(slot, entity),
            false => self.requests.trusted.remove(&slot),
        };
        Ok(())
    }

    /// Like [`auto_accept`](Self::auto_accept), for the requests on any entity that change nothing but such components.
    pub fn auto_accept_component(&mut self, component: ComponentId, accept: bool) -> Result<(), Error> {
        self.world.state.presence(component)?;
        match accept {
            true => self.requests.trusted_components.insert(component),
            false => self.requests.trusted_components.remove(&component),
        };
        Ok(())
    }
}
