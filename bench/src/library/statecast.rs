//! statecast through its public API, with default settings but for the lifted budget.

use std::time::Duration;

use anyhow::{Result, bail};
use statecast::{
    ClientEvent, ClientId, ClientSettings, EntityId, Replicate, ServerEvent, ServerSettings, Space, Viewpoint,
    Visibility, World,
};

use super::{Client, Packet, Server, Setup};
use crate::{
    scene::{Pose, State},
    workload::{Sampling, Workload},
};

#[derive(Replicate, Clone, Default)]
struct Placement {
    #[net(precision = 0.01, position)]
    position: [f32; 3],
    #[net(angle, bits = 10)]
    yaw: f32,
}

#[derive(Replicate, Clone, Default)]
struct Health {
    points: u8,
}

impl From<Pose> for Placement {
    fn from(Pose { position, yaw }: Pose) -> Self {
        Self { position, yaw }
    }
}

pub fn state(world: &World, entity: EntityId) -> Option<State> {
    let Placement { position, yaw } = world.get(entity).ok()?;
    Some(State { pose: Pose { position, yaw }, health: world.get::<Health>(entity).ok().map(|health| health.points) })
}

pub fn settings(setup: Setup) -> ServerSettings {
    let settings = ServerSettings::default().tick_rate(setup.tick_rate).budget(None).max_clients(setup.clients);
    let settings = settings.threads(setup.threads);
    match setup.view_radius {
        Some(radius) => settings.view_radius(radius.into()).hysteresis(0.0).space(Space::Xy),
        None => settings,
    }
}

pub struct StatecastServer {
    pub server: statecast::Server,
    visibility: Option<Visibility>,
    /// Each client, and the entity that it follows.
    clients: Vec<(ClientId, Option<EntityId>)>,
}

impl Server for StatecastServer {
    type Id = EntityId;
    type Client = StatecastClient;

    const IS_PEER: bool = false;

    fn sampling(workload: &Workload) -> Sampling {
        // The warm-up outlasts the store's history. Settling allows for a few keep-alives, which reveal a last loss.
        let usual = Sampling { warm_up: 90, measured: 300, settle: 150, replays: 5 };
        // The real clients of the derived workloads take up to half a second for each tick.
        if workload.original.is_some() { Sampling { warm_up: 70, measured: 64, replays: 3, ..usual } } else { usual }
    }

    fn new(setup: Setup) -> Result<Self> {
        let visibility = setup.view_radius.map(|_| Visibility::Distance);
        let mut server = statecast::Server::new(settings(setup))?;
        // A type first met while a client is connected would hold its entities back for a round trip.
        server.world_mut().register::<Placement>()?;
        server.world_mut().register::<Health>()?;
        Ok(Self { server, visibility, clients: Vec::new() })
    }

    fn spawn(&mut self, State { pose, health }: State) -> Result<EntityId> {
        let world = self.server.world_mut();
        let entity = match health {
            Some(points) => world.spawn((Placement::from(pose), Health { points }))?,
            None => world.spawn(Placement::from(pose))?,
        };
        if let Some(visibility) = self.visibility.clone() {
            self.server.set_visibility(entity, visibility)?;
        }
        Ok(entity)
    }

    fn despawn(&mut self, entity: EntityId) -> Result<()> {
        Ok(self.server.world_mut().despawn(entity)?)
    }

    fn write(&mut self, poses: &[(EntityId, Pose)]) -> Result<()> {
        Ok(self.server.world_mut().set_many(poses.iter().map(|&(entity, pose)| (entity, Placement::from(pose))))?)
    }

    fn connect(&mut self, follows: Option<EntityId>) -> Result<()> {
        self.clients.push((self.server.connect(), follows));
        Ok(())
    }

    fn receive(&mut self, client: usize, packet: Packet<'_>) {
        self.server.handle_datagram(self.clients[client].0, packet.bytes);
    }

    fn tick(&mut self, now: Duration, mut send: impl FnMut(usize, Packet<'_>)) -> Result<()> {
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Joined { client, .. } => {
                    if let Some(&(_, Some(entity))) = self.clients.iter().find(|(id, _)| *id == client) {
                        self.server.set_viewpoints(client, &[Viewpoint::of(entity)])?;
                    }
                }
                ServerEvent::Left { client, reason, .. } => bail!("{client} left: {reason}"),
                _ => {}
            }
        }
        self.server.tick(now.into());
        for (number, &(client, _)) in self.clients.iter().enumerate() {
            while let Some(bytes) = self.server.poll_transmit(client) {
                send(number, Packet { channel: 0, bytes });
            }
        }
        Ok(())
    }

    fn state(&self, entity: EntityId) -> Option<State> {
        state(self.server.world(), entity)
    }
}

pub struct StatecastClient(pub statecast::Client);

impl Client for StatecastClient {
    type Id = EntityId;

    fn new(_: Setup) -> Result<Self> {
        Ok(Self(statecast::Client::new(ClientSettings::default())))
    }

    fn receive(&mut self, packet: Packet<'_>) {
        self.0.handle_datagram(packet.bytes);
    }

    fn tick(&mut self, now: Duration, mut send: impl FnMut(Packet<'_>)) -> Result<()> {
        self.0.tick(now.into());
        while let Some(bytes) = self.0.poll_transmit() {
            send(Packet { channel: 0, bytes });
        }
        while let Some(event) = self.0.poll_event() {
            if let ClientEvent::Disconnected { reason, .. } = event {
                bail!("disconnected: {reason}");
            }
        }
        Ok(())
    }

    fn state(&self, entity: EntityId) -> Option<State> {
        state(self.0.world(), entity)
    }

    fn entities(&self) -> usize {
        self.0.world().iter::<Placement>().count()
    }
}
