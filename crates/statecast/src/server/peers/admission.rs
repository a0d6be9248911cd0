//! The server's front for who may join, and as whom.

use super::{Session, Stage, is_key};
use crate::base::{ClientId, DisconnectReason, EntityId, Error, ErrorKind, Name, Slot};
use crate::bits::Malformed;
use crate::schema::check_name;
use crate::server::send::Budget;
use crate::server::{Server, ServerEvent, Visibility};
use crate::wire::{Datagram, Hello, Ticket, VERSION};

/// Who decides whether a client may join.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Admission {
    /// Anyone may, while there is room.
    #[default]
    Open,
    /// The game does, by answering each [`Applied`](ServerEvent::Applied).
    Ask,
}

/// What happens when a user who is already here is admitted again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum SecondLogin {
    /// The older client is kicked, and the newer starts afresh.
    #[default]
    Replace,
    /// The older client is kicked, and the newer gets its controller and all that it owns. What of that was classified
    /// to the older alone is then for its owner.
    TakeOver,
    /// The newer is refused. If the older is interrupted it is taken over, so that a crash locks nobody out.
    Refuse,
    /// Both stay.
    Allow,
}

/// Admission.
impl Server {
    /// Lets in a client that has [applied](ServerEvent::Applied), as a user if the game knows who it is.
    ///
    /// If the server is full, or [`second_login`](crate::ServerSettings::second_login) forbids it, the client is refused
    /// and this is an error.
    pub fn admit(&mut self, client: ClientId, user: Option<&str>) -> Result<(), Error> {
        user.map_or(Ok(()), check_name).map_err(|error| error.about("user id"))?;
        let hello = self.application(client)?.clone();
        self.join(client, &hello, user.map(Name::from), None).map_err(|text| {
            self.close(client, DisconnectReason::Refused(text.clone()));
            Error::new(ErrorKind::NotAllowed, format_args!("client {client} was refused: {text}"))
        })
    }

    /// Refuses a client that has [applied](ServerEvent::Applied). It is told these words, and nothing else.
    pub fn turn_away(&mut self, client: ClientId, why: &str) -> Result<(), Error> {
        self.application(client)?;
        self.close(client, DisconnectReason::Refused(why.into()));
        Ok(())
    }

    /// The user that a client was admitted as.
    pub fn user(&self, client: ClientId) -> Option<&str> {
        self.peers.session(client).ok()?.user.as_deref()
    }

    /// For a transport that serves several servers: the room code in a client's hello, which is empty if it named none.
    /// `None` if the datagram is no hello. A hello that cannot be read names no room; any server will tell its sender why.
    pub fn room_of(datagram: &[u8]) -> Option<String> {
        let Ok(Datagram::Hello(hello)) = Datagram::open(datagram) else { return None };
        Some(Hello::read(hello).ok().and_then(Result::ok).map(|hello| hello.room).unwrap_or_default())
    }

    /// Opens a connection from this process, which needs no admission.
    pub(crate) fn connect_locally(&mut self, user: Option<Name>) -> ClientId {
        let client = self.connect();
        self.peers.all.modify(client, |peer| (peer.socket.is_local, peer.local_user) = (true, user));
        client
    }

    /// Whether a client is the host's own player, on a [`LocalLink`](crate::LocalLink).
    pub fn is_local(&self, client: ClientId) -> bool {
        self.peers.all.get(&client).is_some_and(|peer| peer.socket.is_local)
    }

    fn application(&self, client: ClientId) -> Result<&Hello, Error> {
        match self.peers.all.get(&client).map(|peer| &peer.stage) {
            Some(Stage::Applying(hello, _)) => Ok(hello),
            _ => Err(Error::new(ErrorKind::NoClient, format_args!("client {client} is not waiting to be admitted"))),
        }
    }

    /// Answers the first hello on a connection.
    pub(super) fn greet(&mut self, client: ClientId, hello: &[u8]) -> Result<(), Malformed> {
        let outcome = match Hello::read(hello)? {
            Err(theirs) => Err(format!("the server speaks protocol version {VERSION}, and the client {theirs}")),
            Ok(Hello { resumes: Some(old), key, .. }) => self.resume(client, old, key),
            Ok(hello @ Hello { ticket: Some(ticket), .. }) => self.redeem(client, &hello, ticket),
            Ok(hello) if self.is_local(client) => {
                self.join(client, &hello, self.peers.all.get(&client).and_then(|peer| peer.local_user.clone()), None)
            }
            Ok(hello) if self.settings.admission == Admission::Open => self.join(client, &hello, None, None),
            Ok(hello) => {
                let (credentials, room) = (hello.credentials.clone(), hello.room.clone());
                self.intake.push(ServerEvent::Applied { client, credentials, room });
                self.peers.all.modify(client, |peer| peer.stage = Stage::Applying(Box::new(hello), None));
                Ok(())
            }
        };
        outcome.unwrap_or_else(|text| self.close(client, DisconnectReason::Refused(text)));
        Ok(())
    }

    /// Makes way for a user's new client, and returns the controller that it inherits.
    fn displace(&mut self, user: &Name) -> Result<Option<Slot>, String> {
        let older = self.peers.sessions().find(|session| session.1.user.as_ref() == Some(user));
        let Some((older, is_interrupted)) = older.map(|(client, _)| (client, self.is_interrupted(client))) else {
            return Ok(None);
        };
        let inherits = match self.settings.second_login {
            SecondLogin::Allow => return Ok(None),
            SecondLogin::Refuse if !is_interrupted => return Err("this user is already connected".into()),
            SecondLogin::Refuse | SecondLogin::TakeOver => true,
            SecondLogin::Replace => false,
        };
        self.close(older, DisconnectReason::Kicked("this user has connected from somewhere else".into()));
        Ok(self.vacancies.leavers.pop_if(|_| inherits))
    }

    /// Admits the bearer of a ticket. If its first connection failed before it was welcomed, it comes again with the
    /// same ticket, and its resume key shows that it is the same client.
    fn redeem(&mut self, client: ClientId, hello: &Hello, ticket: Ticket) -> Result<(), String> {
        let is_same = |session: &Session| session.ticket == Some(ticket) && is_key(session.key, hello.key);
        let earlier = self.peers.sessions().find(|session| is_same(session.1));
        let (user, controller) = match earlier.map(|(id, session)| (id, session.user.clone(), session.controller)) {
            Some((earlier, user, controller)) => {
                self.close(earlier, DisconnectReason::Transport("the client has connected again".into()));
                (user, Some(controller))
            }
            None => {
                let booking =
                    self.vacancies.find(ticket).ok_or("the ticket is unknown, too old or used; log in again")?;
                (booking.user.clone(), booking.controller)
            }
        };
        self.vacancies.spend(ticket);
        let joined = self.join(client, hello, user, controller);
        // The client may have been refused, or have taken over another controller, and no ticket is left to lapse.
        controller.into_iter().for_each(|controller| self.release_unless_held(controller));
        joined
    }

    fn join(
        &mut self,
        client: ClientId,
        hello: &Hello,
        user: Option<Name>,
        kept: Option<EntityId>,
    ) -> Result<(), String> {
        let displaced = user.as_ref().map_or(Ok(None), |user| self.displace(user))?;
        displaced.into_iter().for_each(|controller| self.vacate(controller));
        let inherited = displaced.or_else(|| self.take_vacant(kept?));
        let is_full = inherited.is_none() && self.free_places() == 0;
        let budget = self.settings.budget.filter(|_| !self.is_local(client));
        let (state, interest) = (&mut self.world.state, &mut self.replicator.interest);
        if is_full {
            return Err(format!("the server is full, with {} clients", self.settings.max_clients));
        }
        let slot = inherited.map_or_else(|| state.spawn(None, &Vec::new()).and_then(|new| state.slot(new)), Ok);
        let slot = slot.map_err(|error| error.to_string())?;
        let (controller, level) = (state.store.pages.id(slot), &self.replicator.level);
        state.graph.set_controller(slot, Some(client));
        if inherited.is_none() {
            state.mark_controller(slot);
            interest.rules.set(slot, Visibility::OwnerOnly);
        }
        interest.viewers.add(client, slot, level.name.is_some());
        let budget = Budget::new(budget, self.replicator.pacing.period());
        let mut session = Session::new((client, controller), hello, (state, level), &self.settings, budget);
        session.user.clone_from(&user);
        self.peers.all.modify(client, |peer| peer.stage = Stage::Playing(Box::new(session)));
        self.record_policy(slot);
        self.intake.push(ServerEvent::Joined { client, controller, user });
        Ok(())
    }
}
