//! Simulated links, as the transports that `statecast-net` takes.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use statecast::{Capacity, DisconnectReason, Time};
use statecast_net::{ClientTransport, PeerId, ServerTransport, TransportEvent};
use statecast_sim::{Link, LinkSettings};

use super::AppId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    New,
    Open,
    /// The server has done with it. Its goodbye may still be on the way.
    Closed,
}

#[derive(Debug)]
struct Wire {
    client: AppId,
    server: AppId,
    to_server: Link,
    to_client: Link,
    settings: LinkSettings,
    stage: Stage,
}

#[derive(Debug)]
struct Wires {
    now: Time,
    seed: u64,
    all: Vec<Wire>,
}

#[derive(Clone, Debug)]
pub(super) struct Network(Arc<Mutex<Wires>>);

pub(super) struct Listening(Network, AppId);

pub(super) struct Dialled(Network, usize);

#[track_caller]
fn valid<T>(result: Result<T, impl std::fmt::Display>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

impl Network {
    pub(super) fn new(seed: u64) -> Network {
        Network(Arc::new(Mutex::new(Wires { now: Time::ZERO, seed, all: Vec::new() })))
    }

    fn lock(&self) -> MutexGuard<'_, Wires> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with_wire<T>(&self, index: usize, act: impl FnOnce(&mut Wire, Time) -> T) -> T {
        let Wires { now, all, .. } = &mut *self.lock();
        act(&mut all[index], *now)
    }

    pub(super) fn now(&self) -> Time {
        self.lock().now
    }

    pub(super) fn advance(&self, time: Duration) {
        self.lock().now += time;
    }

    pub(super) fn listen(&self, server: AppId) -> Listening {
        let mut wires = self.lock();
        let earlier = wires.all.iter_mut().filter(|wire| wire.server == server && wire.stage == Stage::Open);
        earlier.for_each(|wire| wire.stage = Stage::Closed);
        Listening(self.clone(), server)
    }

    #[track_caller]
    pub(super) fn dial(&self, client: AppId, server: AppId, link: LinkSettings) -> Dialled {
        let mut wires = self.lock();
        let seed = wires.seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(2 * wires.all.len() as u64);
        let (to_server, to_client) =
            (valid(Link::new(link.clone(), seed)), valid(Link::new(link.clone(), seed.wrapping_add(1))));
        wires.all.push(Wire { client, server, to_server, to_client, settings: link, stage: Stage::New });
        Dialled(self.clone(), wires.all.len() - 1)
    }

    #[track_caller]
    pub(super) fn set_link(&self, client: AppId, link: LinkSettings) {
        let mut wires = self.lock();
        let wire =
            valid(wires.all.iter_mut().rfind(|wire| wire.client == client).ok_or("that app has joined no server"));
        valid(wire.to_server.set_settings(link.clone()).and(wire.to_client.set_settings(link.clone())));
        wire.settings = link;
    }

    pub(super) fn server_of(&self, client: AppId) -> Option<AppId> {
        self.lock().all.iter().rfind(|wire| wire.client == client).map(|wire| wire.server)
    }
}

impl ServerTransport for Listening {
    fn receive(&mut self, report: &mut dyn FnMut(PeerId, TransportEvent<'_>)) {
        let Wires { now, all, .. } = &mut *self.0.lock();
        for (peer, wire) in (0..).map(PeerId).zip(all).filter(|it| it.1.server == self.1 && it.1.stage != Stage::Closed)
        {
            if std::mem::replace(&mut wire.stage, Stage::Open) == Stage::New {
                report(peer, TransportEvent::Opened);
            }
            while let Some(datagram) = wire.to_server.receive(*now) {
                report(peer, TransportEvent::Datagram(&datagram));
            }
        }
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        valid(self.0.with_wire(peer.0 as usize, |wire, now| wire.to_client.send(now, datagram)));
    }

    fn close(&mut self, peer: PeerId, _: &DisconnectReason) {
        self.0.with_wire(peer.0 as usize, |wire, _| wire.stage = Stage::Closed);
    }

    fn capacity(&mut self, peer: PeerId) -> Capacity {
        self.0.with_wire(peer.0 as usize, |wire, now| wire.to_client.capacity(now))
    }
}

impl ClientTransport for Dialled {
    fn receive(&mut self, report: &mut dyn FnMut(TransportEvent<'_>)) {
        while let Some(datagram) = self.0.with_wire(self.1, |wire, now| wire.to_client.receive(now)) {
            report(TransportEvent::Datagram(&datagram));
        }
    }

    fn send(&mut self, datagram: &[u8]) {
        valid(self.0.with_wire(self.1, |wire, now| wire.to_server.send(now, datagram)));
    }

    /// Links carry no close message: the other end reads the core's own goodbye, or times out.
    fn close(&mut self, _: &DisconnectReason) {}

    fn capacity(&mut self) -> Capacity {
        self.0.with_wire(self.1, |wire, now| wire.to_server.capacity(now))
    }

    fn redirect(&mut self, address: &str) -> Result<(), String> {
        let server = address.parse().map_err(|_| format!("{address:?} is not an address from `AppSim::address`"))?;
        let (client, link) = self.0.with_wire(self.1, |wire, _| (wire.client, wire.settings.clone()));
        *self = self.0.dial(client, AppId(server), link);
        Ok(())
    }
}
