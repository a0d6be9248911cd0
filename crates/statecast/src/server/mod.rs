//! The server: a thin front over parts that each own their state.

mod calling;
mod control;
mod dispatch;
mod event;
mod explain;
mod graves;
mod intake;
mod interest;
mod peers;
mod replicator;
mod send;
mod settings;
mod view;

use std::time::Duration;

pub use dispatch::To;
pub use event::ServerEvent;
use intake::{Intake, Violation};
pub use interest::{Forced, Space, Spectate, Viewpoint, Visibility};
use peers::{Peers, Session, Stage};
use replicator::Replicator;
use send::Budget;
pub use settings::{LeavePolicy, ServerSettings};

use crate::base::{Capacity, ClientId, DisconnectReason, EntityId, Error, Slot, Stats, Tick, Time};
use crate::bits::Malformed;
use crate::calls::{DropReason, IncomingCall};
use crate::schema::PAWN;
use crate::wire::{Datagram, Hello, VERSION};
use crate::world::{Side, World};

/// How many connections may be waiting to be admitted or to be closed, beyond the clients.
const SPARE_CONNECTIONS: usize = 4096;

/// Holds a game's [`World`] and keeps its clients in step with it. It has no sockets and no clock.
///
/// On each tick:
///
/// 1. the transport calls [`connect`](Self::connect), [`handle_datagram`](Self::handle_datagram),
///    [`handle_close`](Self::handle_close) and [`set_capacity`](Self::set_capacity);
/// 2. the game drains [`poll_event`](Self::poll_event) and writes to [`world_mut`](Self::world_mut);
/// 3. the game calls [`tick`](Self::tick);
/// 4. the transport drains [`poll_transmit`](Self::poll_transmit) and then asks [`poll_close`](Self::poll_close).
///
/// `statecast-net` does the first and last for QUIC, and `statecast-sim` for simulated links.
pub struct Server {
    settings: ServerSettings,
    world: World,
    peers: Peers,
    intake: Intake,
    replicator: Replicator,
    /// The controllers of clients that have left since the last tick.
    leavers: Vec<Slot>,
    time: Option<Time>,
    shutdown: Option<String>,
}

impl Server {
    /// A server with an empty world. The error names a setting that is out of range.
    pub fn new(settings: ServerSettings) -> Result<Server, Error> {
        settings.validate()?;
        let mut world = World::new(Side::Server { next: EntityId::new(settings.origin, settings.first_counter) });
        world.state.store.now = settings.first_tick;
        let (peers, intake, replicator) = (Peers::default(), Intake::default(), Replicator::new(&settings));
        Ok(Server { settings, world, peers, intake, replicator, leavers: Vec::new(), time: None, shutdown: None })
    }

    /// The world.
    pub fn world(&self) -> &World {
        &self.world
    }

    /// The world, to write to.
    pub fn world_mut(&mut self) -> &mut World {
        &mut self.world
    }

    /// The tick that writes now belong to, which the next call of [`tick`](Self::tick) sends.
    pub fn current_tick(&self) -> Tick {
        self.world.state.store.now
    }

    /// How many ticks make a second.
    pub fn tick_rate(&self) -> f64 {
        self.settings.tick_rate
    }

    /// The clients that have joined and not left, in the order of their ids.
    pub fn clients(&self) -> impl Iterator<Item = ClientId> {
        self.peers.sessions().map(|session| session.0)
    }

    /// Figures for a client's connection.
    pub fn stats(&self, client: ClientId) -> Option<Stats> {
        let session = self.peers.session(client).ok()?;
        let (round_trip, loss) = (session.messages.round_trip.get(), session.view.flight.loss());
        Some(Stats { round_trip, loss, ..self.peers.all.get(&client)?.socket.stats })
    }

    /// For a transport: it has opened a connection. The client joins when its hello arrives.
    pub fn connect(&mut self) -> ClientId {
        let client = self.peers.open();
        if let Some(text) = self.shutdown.clone() {
            self.close(client, DisconnectReason::Shutdown(text));
        } else if self.peers.all.len() > self.settings.max_clients.saturating_add(SPARE_CONNECTIONS) {
            self.close(client, DisconnectReason::Refused("too many connections are waiting".into()));
        }
        client
    }

    /// For a transport: a datagram arrived. Bytes that break the protocol end that connection, and do nothing else.
    pub fn handle_datagram(&mut self, client: ClientId, datagram: &[u8]) {
        if let Err(Malformed(what)) = self.receive(client, datagram) {
            self.close(client, DisconnectReason::Protocol(what.into()));
        }
    }

    fn receive(&mut self, client: ClientId, datagram: &[u8]) -> Result<(), Malformed> {
        let Some(peer) = self.peers.all.get_mut(&client) else { return Ok(()) };
        peer.socket.receive(datagram)?;
        match (Datagram::open(datagram)?, &mut peer.stage) {
            (Datagram::Bye(reason), Stage::Greeting(_) | Stage::Playing(_)) => {
                peer.socket.close_quietly(reason.clone());
                self.end_session(client, reason);
            }
            (Datagram::Hello(hello), Stage::Greeting(_)) => {
                if let Err(text) = self.admit(client, Hello::read(hello)?) {
                    self.close(client, DisconnectReason::Refused(text));
                }
            }
            (Datagram::Packet(mut r), Stage::Playing(session)) => {
                session.read(&mut r, self.world.state.store.now, &self.settings)?;
                self.intake.receive(client, (session, &mut peer.socket.stats), self.world.schema(), &self.settings)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn admit(&mut self, client: ClientId, hello: Result<Hello, u16>) -> Result<(), String> {
        let hello =
            hello.map_err(|theirs| format!("the server speaks protocol version {VERSION}, and the client {theirs}"))?;
        let (state, interest) = (&mut self.world.state, &mut self.replicator.interest);
        if interest.viewers.all.len() >= self.settings.max_clients {
            return Err(format!("the server is full, with {} clients", self.settings.max_clients));
        }
        let spawned = state.spawn(None, &Vec::new()).and_then(|controller| Ok((controller, state.slot(controller)?)));
        let (controller, slot) = spawned.map_err(|error| error.to_string())?;
        state.graph.set_controller(slot, Some(client));
        interest.rules.set(slot, Visibility::OwnerOnly);
        interest.viewers.add(client, slot);
        let budget = Budget::new(self.settings.budget, self.replicator.pacing.period());
        let session =
            Session::new((client, controller), hello, (&state.schema, state.store.now), &self.settings, budget);
        self.peers.all.entry(client).and_modify(|peer| peer.stage = Stage::Playing(Box::new(session)));
        self.intake.push(ServerEvent::Joined { client, controller });
        Ok(())
    }

    /// For a transport: a connection has ended, and the transport has forgotten it.
    pub fn handle_close(&mut self, client: ClientId, reason: DisconnectReason) {
        self.end_session(client, reason);
        self.peers.all.remove(&client);
    }

    /// For a transport: what a connection can carry, until this is called again.
    pub fn set_capacity(&mut self, client: ClientId, capacity: Capacity) {
        self.peers.all.entry(client).and_modify(|peer| peer.socket.capacity = capacity);
    }

    /// For a transport: the next datagram for a connection.
    pub fn poll_transmit(&mut self, client: ClientId) -> Option<&[u8]> {
        self.peers.all.get_mut(&client)?.socket.poll_transmit()
    }

    /// For a transport: whether to close a connection, and why. It says so once, and then forgets the connection.
    pub fn poll_close(&mut self, client: ClientId) -> Option<DisconnectReason> {
        let reason = self.peers.all.get_mut(&client)?.socket.poll_close()?;
        self.peers.all.remove(&client);
        Some(reason)
    }

    /// Ends a client's connection. It is told these words.
    pub fn kick(&mut self, client: ClientId, why: &str) {
        self.close(client, DisconnectReason::Kicked(why.into()));
    }

    /// Ends every connection, and refuses new ones. Clients are told these words once the transport next sends.
    pub fn shutdown(&mut self, why: &str) {
        self.shutdown = Some(why.into());
        for client in self.peers.all.keys().copied().collect::<Vec<_>>() {
            self.close(client, DisconnectReason::Shutdown(why.into()));
        }
    }

    fn close(&mut self, client: ClientId, reason: DisconnectReason) {
        if let Some(peer) = self.peers.all.get_mut(&client).filter(|peer| !matches!(peer.stage, Stage::Closed(_))) {
            peer.socket.close(reason.clone());
            self.end_session(client, reason);
        }
    }

    fn end_session(&mut self, client: ClientId, reason: DisconnectReason) {
        let Some(peer) = self.peers.all.get_mut(&client) else { return };
        let Stage::Playing(mut session) = std::mem::replace(&mut peer.stage, Stage::Closed(None)) else { return };
        tracing::debug!("client {client} is gone: {reason}");
        let state = &self.world.state;
        for open in session.ledger.abandon() {
            self.intake.push_dropped(Some(client), open.dropped(&state.schema, DropReason::Disconnected));
        }
        let slot = self.replicator.interest.remove_viewer(client);
        self.leavers.extend(slot);
        let pawn = slot.and_then(|slot| state.link(slot, PAWN));
        self.intake.push(ServerEvent::Left { client, controller: session.controller, pawn, reason });
    }

    /// The next event. Drain them on every tick: the world's own events are kept until they are read.
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        self.poll_validated(|_, _| Ok(()))
    }

    /// [`poll_event`](Self::poll_event), with a hook that sees each client's call after the check of ownership.
    ///
    /// If it returns an error, the call is dropped, the client is told those words, and the event is
    /// [`CallDropped`](ServerEvent::CallDropped), whose handler may also kick.
    pub fn poll_validated(
        &mut self,
        mut validate: impl FnMut(&IncomingCall, &World) -> Result<(), String>,
    ) -> Option<ServerEvent> {
        loop {
            match self.intake.poll(&self.world, (&mut self.peers, &self.replicator.interest.viewers), &mut validate)? {
                Ok(event) => return Some(event),
                Err(Violation(client, Malformed(what))) => self.close(client, DisconnectReason::Protocol(what.into())),
            }
        }
    }

    /// Ends the current tick: raises its events, and makes every client's packets.
    pub fn tick(&mut self, now: Time) {
        for controller in std::mem::take(&mut self.leavers) {
            self.release_leaver(controller);
        }
        let elapsed = self.time.replace(now).map_or(Duration::ZERO, |last| now.since(last));
        for (client, reason) in self.check_connections(now, elapsed) {
            self.close(client, reason);
        }
        self.replicator.tick(&mut self.world.state, &mut self.peers, &mut self.intake, &self.settings, now);
    }

    fn release_leaver(&mut self, controller: Slot) {
        let state = &mut self.world.state;
        let doomed = match self.settings.leave_policy {
            LeavePolicy::Despawn => state.graph.owners.tree(controller),
            LeavePolicy::ToServer => vec![(controller, 0)],
            LeavePolicy::Keep => Vec::new(),
        };
        state.graph.set_controller(controller, None);
        for (slot, _) in doomed.into_iter().rev() {
            if state.store.pages.alive.contains(slot) {
                state.despawn(slot);
            }
        }
    }

    /// Keeps each connection's clocks, and returns those that must end.
    fn check_connections(&mut self, now: Time, elapsed: Duration) -> Vec<(ClientId, DisconnectReason)> {
        let (settings, timeout) = (&self.settings, self.settings.timeout);
        let is_overdue = |since: &mut Option<Time>| now.since(*since.get_or_insert(now)) > timeout;
        let grace = settings.ticks(settings.linger.saturating_add(timeout.saturating_mul(6)));
        let long_ago = Tick(self.world.state.store.now.0.saturating_sub(grace));
        let mut ending = Vec::new();
        self.peers.all.retain(|&client, peer| {
            let failure = peer.socket.tick(now, timeout);
            let failure = match &mut peer.stage {
                Stage::Closed(since) => return !is_overdue(since),
                Stage::Greeting(since) => failure.or(is_overdue(since).then_some(DisconnectReason::TimedOut)),
                Stage::Playing(session) => {
                    if let Some((reason, dropped)) = session.gate.tick(elapsed, &mut session.messages, settings) {
                        tracing::warn!("dropped {dropped} calls from client {client}: {reason}");
                        self.intake.push(ServerEvent::LimitPassed { client, reason, dropped });
                    }
                    let is_deaf = session.view.flight.is_waiting_since(|since| now.since(since) > timeout);
                    let is_stuck = self.replicator.graves.is_held_since(long_ago, session);
                    let stuck = || DisconnectReason::Protocol("the client is too far behind on despawns".into());
                    failure.or(is_deaf.then_some(DisconnectReason::TimedOut)).or(is_stuck.then(stuck))
                }
            };
            ending.extend(failure.map(|reason| (client, reason)));
            true
        });
        ending
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let clients = self.clients().count();
        f.debug_struct("Server").field("tick", &self.current_tick()).field("clients", &clients).finish_non_exhaustive()
    }
}
