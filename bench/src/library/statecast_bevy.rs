//! statecast's Bevy plugin as the server: a whole `App::update` is timed, and the game writes to Bevy components.
//!
//! Its clients are the plain ones, which speak the same protocol.

use std::{
    cell::RefCell,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use anyhow::{Result, bail, ensure};
use bevy_app::App;
use bevy_ecs::prelude::*;
use bevy_time::TimeUpdateStrategy;
use statecast::{DisconnectReason, EntityId, Viewpoint};
use statecast_bevy::{
    net::{PeerId, ServerTransport, TransportEvent},
    prelude::*,
};

use super::{
    Client, Packet, Server, Setup,
    statecast::{StatecastClient, StatecastServer, settings, state},
};
use crate::{
    scene::{Pose, State},
    workload::{Sampling, Workload},
};

#[derive(Component, Replicate, Clone, PartialEq)]
struct Placement {
    #[net(precision = 0.01, position)]
    position: [f32; 3],
    #[net(angle, bits = 10)]
    yaw: f32,
}

#[derive(Component, Replicate, Clone, PartialEq)]
struct Health {
    points: u8,
}

/// An entity, and its place in [`IDS`].
#[derive(Clone, Copy)]
pub struct Id(Entity, usize);

thread_local! {
    /// The harness names an entity as it is spawned, and the plugin gives it the id that clients know at the next tick.
    static IDS: RefCell<Vec<EntityId>> = const { RefCell::new(Vec::new()) };
}

fn net_id(id: Id) -> EntityId {
    IDS.with_borrow(|ids| ids[id.1])
}

#[derive(Default)]
struct Datagrams {
    bytes: Vec<u8>,
    all: Vec<(usize, Range<usize>)>,
}

impl Datagrams {
    fn push(&mut self, client: usize, datagram: &[u8]) {
        self.all.push((client, self.bytes.len()..self.bytes.len() + datagram.len()));
        self.bytes.extend_from_slice(datagram);
    }

    fn drain(&mut self, mut take: impl FnMut(usize, &[u8])) {
        self.all.drain(..).for_each(|(client, range)| take(client, &self.bytes[range]));
        self.bytes.clear();
    }
}

#[derive(Default)]
struct Queues {
    opened: Vec<usize>,
    received: Datagrams,
    sent: Datagrams,
}

#[derive(Clone, Default)]
struct Transport(Arc<Mutex<Queues>>);

impl Transport {
    fn queues(&self) -> MutexGuard<'_, Queues> {
        self.0.lock().expect("a panic ends the run")
    }
}

impl ServerTransport for Transport {
    fn receive(&mut self, report: &mut dyn FnMut(PeerId, TransportEvent<'_>)) {
        let mut queues = self.queues();
        queues.opened.drain(..).for_each(|client| report(PeerId(client as u64), TransportEvent::Opened));
        queues.received.drain(|client, datagram| report(PeerId(client as u64), TransportEvent::Datagram(datagram)));
    }

    fn send(&mut self, peer: PeerId, datagram: &[u8]) {
        self.queues().sent.push(peer.0 as usize, datagram);
    }

    fn close(&mut self, _: PeerId, _: &DisconnectReason) {}
}

#[derive(Resource, Default)]
struct Game {
    /// The entity that each client follows.
    followed: Vec<Option<Entity>>,
    failure: Option<String>,
}

fn follow(
    joined: On<Joined>,
    controllers: Query<&Controller>,
    ids: Query<&NetId>,
    game: Res<Game>,
    mut server: ResMut<NetServer>,
) -> bevy_ecs::error::Result {
    let client = controllers.get(joined.controller)?.client;
    if let Some(entity) = game.followed[client.get() as usize - 1] {
        server.set_viewpoints(client, &[Viewpoint::of(ids.get(entity)?.get())])?;
    }
    Ok(())
}

pub struct BevyServer {
    app: App,
    placements: QueryState<&'static mut Placement>,
    transport: Transport,
    has_radius: bool,
    unnamed: Vec<Id>,
}

impl Server for BevyServer {
    type Id = Id;
    type Client = PlainClient;

    const IS_PEER: bool = false;

    fn sampling(workload: &Workload) -> Sampling {
        StatecastServer::sampling(workload)
    }

    fn new(setup: Setup) -> Result<Self> {
        let (mut app, transport) = (App::new(), Transport::default());
        app.add_plugins(StatecastPlugin::default().server(settings(setup)))
            .insert_resource(TimeUpdateStrategy::FixedTimesteps(1))
            .init_resource::<Game>()
            .replicate::<Placement>()
            .replicate::<Health>()
            .add_observer(follow)
            .add_observer(|error: On<NetError>, mut game: ResMut<Game>| game.failure = Some(error.to_string()))
            .add_observer(|left: On<Left>, mut game: ResMut<Game>| game.failure = Some(left.reason.to_string()))
            .finish();
        app.world_mut().commands().serve(ServerNet::new(transport.clone()));
        app.world_mut().flush();
        app.update();
        let placements = app.world_mut().query();
        Ok(Self { app, placements, transport, has_radius: setup.view_radius.is_some(), unnamed: Vec::new() })
    }

    fn spawn(&mut self, State { pose: Pose { position, yaw }, health }: State) -> Result<Id> {
        let mut entity = self.app.world_mut().spawn((Replicated, Placement { position, yaw }));
        if let Some(points) = health {
            entity.insert(Health { points });
        }
        if self.has_radius {
            entity.insert(NetVisibility::Distance);
        }
        let id = Id(entity.id(), IDS.with_borrow(Vec::len));
        IDS.with_borrow_mut(|ids| ids.push(EntityId::NONE));
        self.unnamed.push(id);
        Ok(id)
    }

    fn despawn(&mut self, Id(entity, _): Id) -> Result<()> {
        ensure!(self.app.world_mut().despawn(entity), "entity {entity} does not exist");
        Ok(())
    }

    fn write(&mut self, poses: &[(Id, Pose)]) -> Result<()> {
        let mut placements = self.placements.query_mut(self.app.world_mut());
        for &(Id(entity, _), Pose { position, yaw }) in poses {
            placements.get_mut(entity)?.set_if_neq(Placement { position, yaw });
        }
        Ok(())
    }

    fn connect(&mut self, follows: Option<Id>) -> Result<()> {
        let followed = &mut self.app.world_mut().resource_mut::<Game>().into_inner().followed;
        self.transport.queues().opened.push(followed.len());
        followed.push(follows.map(|id| id.0));
        Ok(())
    }

    fn receive(&mut self, client: usize, packet: Packet<'_>) {
        self.transport.queues().received.push(client, packet.bytes);
    }

    fn tick(&mut self, _now: Duration, mut send: impl FnMut(usize, Packet<'_>)) -> Result<()> {
        self.app.update();
        self.transport.queues().sent.drain(|client, bytes| send(client, Packet { channel: 0, bytes }));
        let world = self.app.world();
        for Id(entity, index) in std::mem::take(&mut self.unnamed) {
            IDS.with_borrow_mut(|ids| ids[index] = world.get::<NetId>(entity).map_or(EntityId::NONE, |id| id.get()));
        }
        match &world.resource::<Game>().failure {
            Some(failure) => bail!("{failure}"),
            None => Ok(()),
        }
    }

    /// What statecast holds, which is rounded. The harness compares it with what the game wrote to Bevy.
    fn state(&self, entity: Id) -> Option<State> {
        state(self.app.world().resource::<NetServer>().world(), net_id(entity))
    }
}

pub struct PlainClient(StatecastClient);

impl Client for PlainClient {
    type Id = Id;

    fn new(setup: Setup) -> Result<Self> {
        StatecastClient::new(setup).map(Self)
    }

    fn receive(&mut self, packet: Packet<'_>) {
        self.0.receive(packet);
    }

    fn tick(&mut self, now: Duration, send: impl FnMut(Packet<'_>)) -> Result<()> {
        self.0.tick(now, send)
    }

    fn state(&self, entity: Id) -> Option<State> {
        self.0.state(net_id(entity))
    }

    fn entities(&self) -> usize {
        self.0.entities()
    }
}
