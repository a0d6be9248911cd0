//! The server: a thin front over parts that each own their state.

mod calling;
mod capture;
mod control;
mod dispatch;
mod event;
mod explain;
mod graves;
mod hosting;
mod ids;
mod inputs;
mod intake;
mod interest;
mod levels;
mod moving;
mod observer;
mod peers;
mod playback;
mod policy;
mod repairs;
mod replicator;
mod requests;
mod returns;
mod send;
mod settings;
mod succession;
mod threads;
mod tracker;
mod vacancies;
mod view;
mod worker;

use std::time::Duration;

pub use capture::{Capture, Subject};
pub use dispatch::To;
pub use event::{Limit, ServerEvent};
pub use ids::IdCount;
pub use inputs::{MissingInput, Rewind};
use intake::{Intake, Polled};
pub use interest::{Forced, Space, Spectate, Viewpoint, Visibility};
pub use moving::Migrate;
pub use observer::Observer;
use peers::Peers;
pub use peers::{Admission, SecondLogin};
use replicator::Replicator;
use requests::{Requests, Sender};
pub use settings::{LeavePolicy, ServerSettings};
pub use tracker::Tracker;
use vacancies::Vacancies;

use crate::base::{ClientId, DisconnectReason, EntityId, Error, Stats, Tick, Time};
use crate::bits::Malformed;
use crate::calls::IncomingCall;
use crate::requests::Request;
use crate::world::{Side, World};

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
    requests: Requests,
    replicator: Replicator,
    vacancies: Vacancies,
    time: Option<Time>,
    shutdown: Option<String>,
    observers: Vec<Box<dyn Observer>>,
}

impl Server {
    /// A server with an empty world. The error names a setting that is out of range.
    pub fn new(settings: ServerSettings) -> Result<Server, Error> {
        settings.validate()?;
        let mut world = World::new(Side::Server {
            next: EntityId::new(settings.origin, settings.first_counter),
            lent: EntityId::MAX_COUNTER,
            reserved: (u64::MAX, 0),
        });
        world.state.store.now = settings.first_tick;
        let (peers, intake, replicator) = (Peers::default(), Intake::default(), Replicator::new(&settings));
        Ok(Server {
            settings,
            world,
            peers,
            intake,
            requests: Requests::default(),
            replicator,
            vacancies: Vacancies::default(),
            time: None,
            shutdown: None,
            observers: Vec::new(),
        })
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

    /// The [current tick](Self::current_tick) as a moment, for a [`Timer`](crate::Timer) or an
    /// [`Animator`](crate::Animator).
    pub fn moment(&self) -> crate::Moment {
        crate::Moment::new(self.current_tick(), self.tick_rate())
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

    /// The next event. Drain them on every tick: the world's own events are kept until they are read.
    pub fn poll_event(&mut self) -> Option<ServerEvent> {
        self.next_event(&mut |_, _| Ok(()), None).inspect(|event| self.tell_observers(event))
    }

    /// [`poll_event`](Self::poll_event), with two hooks. `calls` sees each client's call after the check of ownership, and
    /// `changes` sees each request that would be [accepted automatically](Self::auto_accept).
    ///
    /// If a hook returns an error, the client is told those words, and the event is
    /// [`CallDropped`](ServerEvent::CallDropped) or [`Refused`](ServerEvent::Refused), whose handler may
    /// also kick.
    pub fn poll_validated(
        &mut self,
        mut calls: impl FnMut(&IncomingCall, &World) -> Result<(), String>,
        mut changes: impl FnMut(&Request, &World) -> Result<(), String>,
    ) -> Option<ServerEvent> {
        self.next_event(&mut calls, Some(&mut changes)).inspect(|event| self.tell_observers(event))
    }

    fn next_event(
        &mut self,
        calls: intake::Validator,
        mut changes: Option<requests::Validator>,
    ) -> Option<ServerEvent> {
        loop {
            let sights = (&self.replicator.interest.viewers, self.replicator.level.number);
            match self.intake.poll(&self.world, &mut self.peers, sights, calls)? {
                Polled::Event(event) => return Some(event),
                Polled::Violation(client, Malformed(what)) => {
                    self.close(client, DisconnectReason::Protocol(what.into()))
                }
                Polled::Request(client, entry) => {
                    let Ok(session) = self.peers.session_mut(client) else { continue };
                    let (sender, now) =
                        (Sender::new(client, session, &mut self.replicator), self.time.unwrap_or_default());
                    let changes = changes.as_mut().map(|changes| &mut **changes as requests::Validator);
                    let event = self.requests.surface(&mut self.world, sender, *entry, (&self.settings, now), changes);
                    self.intake.unpark(client, &session.desk);
                    if event.is_some() {
                        return event;
                    }
                }
            }
        }
    }

    /// Ends the current tick: raises its events, and makes every client's packets.
    pub fn tick(&mut self, now: Time) {
        if self.observers.is_empty() { self.run_tick(now) } else { self.tick_observed(now) }
    }

    fn run_tick(&mut self, now: Time) {
        let _span = tracing::debug_span!("server_tick", tick = self.current_tick().0).entered();
        self.release_leavers(now);
        let elapsed = self.time.replace(now).map_or(Duration::ZERO, |last| now.since(last));
        self.check_connections(now, elapsed);
        for refused in self.requests.tick(&self.world.state, &mut self.peers) {
            self.peers
                .session(refused.id.client)
                .into_iter()
                .for_each(|session| self.intake.unpark(refused.id.client, &session.desk));
            self.intake.push(ServerEvent::Refused(refused));
        }
        self.replicator.tick(&mut self.world.state, &mut self.peers, &mut self.intake, &self.settings, now);
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let clients = self.clients().count();
        f.debug_struct("Server").field("tick", &self.current_tick()).field("clients", &clients).finish_non_exhaustive()
    }
}

#[cfg(test)]
impl Server {
    pub(crate) fn messages(&mut self, client: ClientId) -> &mut crate::link::Messages {
        &mut self.peers.session_mut(client).unwrap().messages
    }
}
