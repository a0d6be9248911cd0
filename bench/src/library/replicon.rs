//! bevy_replicon at its best: separate components of compact integers, written only when they differ.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bevy_app::{App, PluginGroup, PostUpdate};
use bevy_ecs::prelude::*;
use bevy_replicon::{
    prelude::*,
    server::visibility::{client_visibility::ClientVisibility, filters_mask::FilterBit, registry::FilterRegistry},
    shared::{replication::registry::ReplicationRegistry, server_entity_map::ServerEntityMap},
};
use bevy_state::{app::StatesPlugin, state::NextState};
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use serde::{Deserialize, Serialize};

use super::{Client, Packet, Server, Setup};
use crate::{
    scene::{Pose, State},
    workload::{Sampling, Timed, Workload},
};

/// The size that bevy_replicon's own backends and tests use.
const MAX_PACKET: usize = 1_200;

/// Centimetres, which go out as variable-length integers.
#[derive(Component, Serialize, Deserialize, PartialEq)]
struct Position([i32; 3]);

#[derive(Component, Serialize, Deserialize, PartialEq)]
struct Yaw(u16);

#[derive(Component, Serialize, Deserialize)]
struct Health(u8);

fn app(setup: Setup) -> App {
    let mut app = App::new();
    let replicon =
        RepliconPlugins.set(RepliconSharedPlugin { auth_method: AuthMethod::None }).set(ServerPlugin::new(PostUpdate));
    app.add_plugins((TimePlugin, StatesPlugin, replicon))
        // On the wall clock, slow ticks would run the fixed schedules many times and expire acknowledgements.
        .insert_resource(TimeUpdateStrategy::ManualDuration(Duration::from_secs_f64(1.0 / setup.tick_rate)))
        .replicate::<Position>()
        .replicate::<Yaw>()
        .replicate::<Health>()
        .finish();
    app
}

fn state(world: &World, entity: Entity) -> Option<State> {
    let entity = world.get_entity(entity).ok()?;
    let pose = Pose::from_steps(entity.get::<Position>()?.0, entity.get::<Yaw>()?.0);
    Some(State { pose, health: entity.get::<Health>().map(|health| health.0) })
}

/// The number by which the harness knows a client.
#[derive(Component)]
struct ClientNumber(usize);

pub struct RepliconServer {
    app: App,
    poses: QueryState<(&'static mut Position, &'static mut Yaw)>,
    clients: Vec<Entity>,
    /// Registered only where there is a view radius, so that other workloads pay nothing for it.
    radius_filter: Option<FilterBit>,
}

impl Server for RepliconServer {
    type Id = Entity;
    type Client = RepliconClient;

    const IS_PEER: bool = true;

    /// Its tick visits every pair of client and entity, and takes seconds when they are many.
    fn sampling(workload: &Workload) -> Sampling {
        let (warm_up, measured, replays) = match workload.clients * workload.entities {
            _ if workload.timed == Timed::Join => (0, 0, 5),
            ..1_000_000 => (10, 60, 3),
            1_000_000..20_000_000 => (1, 4, 1),
            _ => (1, 2, 1),
        };
        Sampling { warm_up, measured, settle: 0, replays }
    }

    fn new(setup: Setup) -> Result<Self> {
        let mut app = app(setup);
        let world = app.world_mut();
        world.resource_mut::<NextState<ServerState>>().set(ServerState::Running);
        let radius_filter = setup.view_radius.map(|_| {
            world.resource_scope(|world, mut filters: Mut<FilterRegistry>| {
                world.resource_scope(|world, mut registry: Mut<ReplicationRegistry>| {
                    filters.register_scope::<Entity>(world, &mut registry, ScopeLifetime::WhileVisible)
                })
            })
        });
        let poses = world.query();
        Ok(Self { app, poses, clients: Vec::new(), radius_filter })
    }

    fn spawn(&mut self, State { pose, health }: State) -> Result<Entity> {
        let components = (Replicated, Position(pose.position_steps()), Yaw(pose.yaw_steps()));
        let world = self.app.world_mut();
        Ok(match health {
            Some(health) => world.spawn((components, Health(health))).id(),
            None => world.spawn(components).id(),
        })
    }

    fn despawn(&mut self, entity: Entity) -> Result<()> {
        ensure!(self.app.world_mut().despawn(entity), "entity {entity} does not exist");
        Ok(())
    }

    fn write(&mut self, poses: &[(Entity, Pose)]) -> Result<()> {
        let mut query = self.poses.query_mut(self.app.world_mut());
        for (entity, pose) in poses {
            let (mut position, mut yaw) = query.get_mut(*entity)?;
            position.set_if_neq(Position(pose.position_steps()));
            yaw.set_if_neq(Yaw(pose.yaw_steps()));
        }
        Ok(())
    }

    fn connect(&mut self, _follows: Option<Entity>) -> Result<()> {
        let world = self.app.world_mut();
        let client = world.spawn((ConnectedClient { max_size: MAX_PACKET }, ClientNumber(self.clients.len()))).id();
        self.clients.push(client);
        if let Some(filter) = self.radius_filter {
            // Entities are visible until hidden.
            let entities: Vec<_> = world.query_filtered::<Entity, With<Replicated>>().iter(world).collect();
            let mut visibility = world.get_mut::<ClientVisibility>(client).context("the client was not authorised")?;
            entities.into_iter().for_each(|entity| visibility.set(entity, filter, false));
        }
        Ok(())
    }

    fn set_in_radius(&mut self, client: usize, entity: Entity, inside: bool) {
        let filter = self.radius_filter.expect("only workloads with a view radius have a radius query");
        let visibility = self.app.world_mut().get_mut::<ClientVisibility>(self.clients[client]);
        visibility.expect("checked on connecting").set(entity, filter, inside);
    }

    fn receive(&mut self, client: usize, packet: Packet<'_>) {
        let mut messages = self.app.world_mut().resource_mut::<ServerMessages>();
        messages.insert_received(self.clients[client], packet.channel, packet.bytes.to_vec());
    }

    fn tick(&mut self, _now: Duration, mut send: impl FnMut(usize, Packet<'_>)) -> Result<()> {
        self.app.update();
        self.app.world_mut().resource_scope(|world, mut messages: Mut<ServerMessages>| {
            for (client, channel, bytes) in messages.drain_sent() {
                let number = world.get::<ClientNumber>(client).context("a message went to an unknown client")?;
                send(number.0, Packet { channel: channel as u8, bytes: &bytes });
            }
            Ok(())
        })
    }

    fn state(&self, entity: Entity) -> Option<State> {
        state(self.app.world(), entity)
    }
}

pub struct RepliconClient {
    app: App,
}

impl Client for RepliconClient {
    type Id = Entity;

    fn new(setup: Setup) -> Result<Self> {
        let mut app = app(setup);
        app.world_mut().resource_mut::<NextState<ClientState>>().set(ClientState::Connected);
        app.update();
        Ok(Self { app })
    }

    fn receive(&mut self, packet: Packet<'_>) {
        self.app.world_mut().resource_mut::<ClientMessages>().insert_received(packet.channel, packet.bytes.to_vec());
    }

    fn tick(&mut self, _now: Duration, mut send: impl FnMut(Packet<'_>)) -> Result<()> {
        self.app.update();
        for (channel, bytes) in self.app.world_mut().resource_mut::<ClientMessages>().drain_sent() {
            send(Packet { channel: channel as u8, bytes: &bytes });
        }
        Ok(())
    }

    fn state(&self, entity: Entity) -> Option<State> {
        let world = self.app.world();
        state(world, *world.resource::<ServerEntityMap>().to_client().get(&entity)?)
    }

    fn entities(&self) -> usize {
        self.app.world().resource::<ServerEntityMap>().to_client().len()
    }
}
