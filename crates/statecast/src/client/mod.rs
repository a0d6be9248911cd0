//! The client: a thin front over its connection and its world.

mod cadence;
mod calls;
mod connection;
mod event;
mod interpolation;
mod joining;
mod prediction;
mod replica;
mod requests;
mod settings;
mod timeline;

use std::collections::VecDeque;

use connection::Connection;
pub use event::{ClientEvent, Role};
pub use interpolation::{InterpolationSettings, ShownEvent};
pub use prediction::{Cause, History, Next, Scope};
pub use settings::ClientSettings;
use timeline::Clock;

use crate::base::{
    Capacity, ClientId, DisconnectReason, EntityId, Error, ErrorKind, FIRST_LOCAL_PAGE, Stats, Tick, Time,
};
use crate::bits::Malformed;
use crate::calls::{CallId, Callable, Encoded, IncomingCall};
use crate::link::Socket;
use crate::schema::{Replicate, Route};
use crate::wire::Traffic;
use crate::world::{Side, World};

/// How many datagrams may wait for the game to read earlier events.
const INBOX: usize = 4096;

#[derive(Debug)]
enum Arrival {
    Datagram(Vec<u8>),
    Close(DisconnectReason),
}

/// Holds a replica of a server's [`World`]. It has no sockets and no clock.
///
/// On each frame:
///
/// 1. the transport calls [`handle_datagram`](Self::handle_datagram), [`handle_close`](Self::handle_close) and
///    [`set_capacity`](Self::set_capacity);
/// 2. the game drains [`poll_event`](Self::poll_event), reads the [`world`](Self::world) and makes calls;
/// 3. the game calls [`tick`](Self::tick);
/// 4. the transport drains [`poll_transmit`](Self::poll_transmit) and then asks [`poll_close`](Self::poll_close).
///
/// A packet is not applied while events of an earlier one are unread, so a handler finds the world as the event's own
/// packet left it: an entity that appeared is there to read. A packet waits in this way for one tick at most.
pub struct Client {
    settings: ClientSettings,
    world: World,
    connection: Connection,
    inbox: VecDeque<Arrival>,
    /// How many of the inbox were there at the last tick.
    overdue: usize,
    time: Time,
    clock: Clock,
}

impl Client {
    /// A client that says hello at its first tick.
    pub fn new(settings: ClientSettings) -> Client {
        let (world, connection) = (World::new(Side::Unconnected), Connection::new(&settings));
        Client {
            settings,
            world,
            connection,
            inbox: VecDeque::new(),
            overdue: 0,
            time: Time::ZERO,
            clock: Clock::default(),
        }
    }

    /// The replica.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The replica, to [watch](World::watch) components, and to write to what this client made or has authority over.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// This client's id on the server, while it is connected.
    pub fn id(&self) -> Option<ClientId> {
        self.connection.welcome().map(|welcome| welcome.client)
    }

    /// The entity that the server made for this client. It is the first to arrive.
    pub fn controller(&self) -> Option<EntityId> {
        self.connection.welcome().map(|welcome| welcome.controller)
    }

    /// The entity that this client possesses, once that is here.
    pub fn pawn(&self) -> Option<EntityId> {
        self.connection.replica.pawn
    }

    /// How many of the server's ticks make a second.
    pub fn tick_rate(&self) -> Option<f64> {
        self.connection.welcome().map(|welcome| welcome.tick_rate)
    }

    /// Whether an entity is here and this client owns it. The server says so outright, since part of the chain of
    /// owners may be hidden.
    pub fn owns(&self, entity: EntityId) -> bool {
        self.world.state.store.pages.slot(entity).is_some_and(|slot| self.connection.replica.owned.contains(slot))
    }

    /// Every entity here that this client owns.
    pub fn owned(&self) -> impl Iterator<Item = EntityId> {
        self.connection
            .replica
            .owned
            .runs()
            .flat_map(|run| run.slots())
            .map(|slot| self.world.state.store.pages.id(slot))
    }

    /// What this client is to an entity; `None` if it is not here.
    pub fn role(&self, entity: EntityId) -> Option<Role> {
        Some(match self.world.state.store.pages.slot(entity)?.page() {
            FIRST_LOCAL_PAGE.. => Role::Authority,
            _ if self.world.state.is_kept || self.has_authority(entity) => Role::Authority,
            _ if [self.controller(), self.pawn()].contains(&Some(entity)) => Role::Autonomous,
            _ => Role::Simulated,
        })
    }

    /// The newest server tick at which an entity is known to have had the values that it has here. It moves on while
    /// the entity rests, as long as no packet is missing and the server is not holding anything back.
    pub fn confirmed_tick(&self, entity: EntityId) -> Option<Tick> {
        let pages = &self.world.state.store.pages;
        let slot = pages.slot(entity)?;
        Some(pages.seen(slot).max(self.complete_tick().filter(|_| slot.page() < FIRST_LOCAL_PAGE).unwrap_or_default()))
    }

    /// The newest server tick at which this client is known to have had all that it may see, and nothing else.
    pub fn complete_tick(&self) -> Option<Tick> {
        Some(self.connection.replica.arrivals.complete).filter(|tick| *tick > Tick(0))
    }

    /// How much of what this client could see when it joined has arrived, from 0 to 1.
    pub fn progress(&self) -> f32 {
        self.connection.progress
    }

    /// Figures for the connection. The round trip is measured on calls and on a ping every five seconds.
    pub fn stats(&self) -> Stats {
        let Connection { messages, replica, calls, socket, stepper, .. } = &self.connection;
        let (round_trip, loss) = (messages.round_trip.get(), replica.arrivals.loss());
        Stats {
            round_trip,
            loss,
            calls_dropped: calls.dropped,
            rollbacks: stepper.rollbacks,
            replayed_steps: stepper.replayed,
            ..socket.stats
        }
    }

    /// Where the bits that this client has been sent went.
    pub fn traffic(&self) -> &Traffic {
        &self.connection.replica.decoder.traffic
    }

    /// Makes a call on this client's controller.
    ///
    /// A reliable call runs once, in order on its channel. Otherwise [`CallDropped`](ClientEvent::CallDropped) says so.
    pub fn call(&mut self, call: &impl Callable) -> Result<CallId, Error> {
        self.make_call(None, call)
    }

    /// Makes a call on an entity. The server drops it unless this client owns the entity, or the call is open and the
    /// client sees the entity. A call that is not routed to the server runs here, and comes as an event.
    pub fn call_on(&mut self, entity: EntityId, call: &impl Callable) -> Result<CallId, Error> {
        self.make_call(Some(entity), call)
    }

    fn make_call(&mut self, entity: Option<EntityId>, call: &impl Callable) -> Result<CallId, Error> {
        self.check_connected()?;
        let encoded = call.encode(&mut self.world)?;
        let def = &self.world.schema().calls[encoded.index.0 as usize].def;
        let named = entity.into_iter().chain(encoded.named.iter().copied());
        let after = match def.route == Route::Server && def.channel.is_some() {
            true => self.with_requests(|requests, _, _| requests.before_call(named))?,
            false => 0,
        };
        let Connection { calls, messages, events, .. } = &mut self.connection;
        calls.make((self.world.schema(), messages, events), (entity, after), encoded, self.time)
    }

    /// Answers a call that expects a reply, now or later. Only the first answer counts.
    pub fn reply(&mut self, call: &IncomingCall, value: &impl Replicate) -> Result<(), Error> {
        self.check_connected()?;
        let Connection { calls, messages, events, .. } = &mut self.connection;
        calls.reply((self.world.schema(), messages, events), Encoded::reply(self.world.schema(), call, value)?)
    }

    fn check_connected(&self) -> Result<(), Error> {
        let text = "this client is not connected; make calls and requests between `Connected` and `Disconnected`";
        self.connection.welcome().map(drop).ok_or_else(|| Error::new(ErrorKind::NoClient, text))
    }

    /// Ends the connection. The server is told these words once the transport next sends. Calls that have not gone yet
    /// are sent first, once.
    pub fn disconnect(&mut self, why: &str) {
        if self.connection.welcome().is_some() && !self.is_resuming() {
            self.connection.send_changes(&mut self.world);
            self.connection.send_packets(self.world.schema(), self.time, false);
        }
        let reason = DisconnectReason::Left(why.into());
        self.connection.end(&mut self.world, reason.clone(), Socket::close);
        // It had been sent on, and the game had yet to hear.
        if self.connection.destination.take().is_some() {
            self.connection.socket.close(reason.clone());
            self.connection.events.push_back(ClientEvent::Disconnected { reason });
        }
    }

    /// For a transport: a datagram arrived. Bytes that break the protocol end the connection.
    pub fn handle_datagram(&mut self, datagram: &[u8]) {
        if let Err(Malformed(what)) = self.connection.socket.receive(datagram) {
            self.connection.end(&mut self.world, DisconnectReason::Protocol(what.into()), Socket::close);
        } else if self.inbox.is_empty() && self.connection.events.is_empty() {
            self.connection.receive(&mut self.world, datagram);
        } else {
            self.inbox.push_back(Arrival::Datagram(datagram.to_vec()));
            while self.inbox.len() > INBOX && self.open_next() {}
        }
    }

    /// For a transport: the connection has ended, or could not be made.
    pub fn handle_close(&mut self, reason: DisconnectReason) {
        self.inbox.push_back(Arrival::Close(reason));
        // The transport asks next whether to connect again, so an interruption does not wait behind unread events.
        while self.connection.may_resume() && self.open_next() {}
    }

    /// For a transport: what the connection can carry, until this is called again.
    pub fn set_capacity(&mut self, capacity: Capacity) {
        self.connection.socket.capacity = capacity;
    }

    /// For a transport: the next datagram to send.
    pub fn poll_transmit(&mut self) -> Option<&[u8]> {
        self.connection.socket.poll_transmit()
    }

    /// For a transport: whether to close the connection, and why. It says so once.
    pub fn poll_close(&mut self) -> Option<DisconnectReason> {
        self.connection.socket.poll_close()
    }

    /// The next event. Drain them on every frame: they are kept until they are read.
    pub fn poll_event(&mut self) -> Option<ClientEvent> {
        while self.connection.events.is_empty() && self.open_next() {}
        let event = self.connection.events.pop_front();
        match event {
            Some(ClientEvent::LevelChanged { .. }) => {
                self.connection.announced = self.connection.unannounced.pop_front().unwrap_or_default();
            }
            Some(ClientEvent::Moving { .. }) if self.connection.destination.is_some() => {
                self.connection.succeed(&self.settings);
                self.world.leave_server();
                (self.inbox, self.overdue, self.clock) = Default::default();
            }
            _ => {}
        }
        event
    }

    /// Acts on the oldest arrival, if there is one.
    fn open_next(&mut self) -> bool {
        self.overdue = self.overdue.saturating_sub(1);
        match self.inbox.pop_front() {
            Some(Arrival::Datagram(datagram)) => self.connection.receive(&mut self.world, &datagram),
            Some(Arrival::Close(reason)) => self.connection.lose_link(&mut self.world, &self.settings, reason),
            None => return false,
        }
        true
    }

    /// Keeps the connection's clocks, and makes the hello, acknowledgements and calls that are due. The sooner this
    /// follows a datagram, the fresher the server's baselines, and the less it sends.
    pub fn tick(&mut self, now: Time) {
        let _span = tracing::debug_span!("client_tick").entered();
        while (self.overdue > 0 || self.connection.events.is_empty()) && self.open_next() {}
        (self.overdue, self.time) = (self.inbox.len(), now);
        self.observe(now);
        self.connection.show(&mut self.world, &self.clock, now);
        self.connection.tick(&mut self.world, &self.settings, now);
    }

    /// Datagrams come without a time, so whatever next learns it dates the newest of them.
    fn observe(&mut self, now: Time) {
        if let Some((tick, welcome)) = self.connection.replica.arrivals.newest().zip(self.connection.welcome()) {
            self.clock.observe(now, tick, welcome.tick_rate);
        }
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("id", &self.id()).field("world", &self.world).finish_non_exhaustive()
    }
}

#[cfg(all(test, feature = "server"))]
impl Client {
    pub(crate) fn messages(&mut self) -> &mut crate::link::Messages {
        &mut self.connection.messages
    }
}
