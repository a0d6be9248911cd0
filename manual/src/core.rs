//! What the blocks take for granted, but for Bevy's.

use std::collections::HashMap;
use std::path::Path;
use std::time::Duration;

use statecast::*;
use statecast_inspect::Inspector;
use statecast_net::{
    ClientNet, Clock, Connection, Doorkeeper, Identity, JoinAddress, Listener, ListenerSettings, Login, PlayerKey,
    Rooms, ServerNet,
};
use statecast_save::{Persist, Recorder, Save, SaveSettings};
use statecast_shard::{Cluster, Shard, ShardEvent, ShardSettings};
use statecast_sim::{Game, LinkSettings, Sim};

use crate::Outcome;

/// Types that a page has defined earlier, or that any game might have.
macro_rules! components {
    ($($item:item)*) => {$(#[derive(Replicate, Default)] $item)*};
}

components! {
    pub struct Aim { yaw: f32 }
    pub struct Ball { place: [f32; 2] }
    pub struct Body { position: [f32; 3], yaw: f32 }
    pub struct Card { face: u8 }
    pub struct Controls { fire: bool }
    pub struct Door { open: bool }
    pub struct Follow { target: Option<EntityId> }
    pub struct Health(u8);
    pub struct Holder { items: Vec<String> }
    pub struct Marker { place: [f32; 2] }
    pub struct Position([f32; 3]);
    pub struct Shot { speed: f32 }
    pub struct Sword { edge: u8 }
    pub struct Zone { number: u8 }
}

#[derive(Call)]
#[net(to = server)]
struct Open {
    door: EntityId,
}

#[derive(Call)]
#[net(to = server)]
struct Storm {
    strength: u8,
}

struct Visible;

const SHOT: u16 = 0;
const BANG: u64 = 1;

#[derive(Clone)]
pub struct Physics;

impl Physics {
    fn copy_from(&mut self, _: &World) {}

    fn step(&mut self, _: &mut World, _: &Step, _: &Controls) -> Outcome {
        Ok(())
    }
}

fn walk(_: &mut World, _: &Step, _: &Controls) -> Result<(), Error> {
    Ok(())
}

type Scene = hecs::World;
type Object = hecs::Entity;
type GivePawn = fn(&mut Server, ClientId) -> Outcome;
type Draw = fn(EntityId, [f32; 3]);

blocks! {
    readme_0(mut net: ServerNet, mut server: Server, mut clock: Clock);
    animation_0(mut server: Server, client: Client, hero: EntityId, sample: fn(NameHash, f64, f32));
    animation_1(world: &mut World, client: Client, rider: EntityId, bus: EntityId);
    animation_2(mut server: Server, client: Client);
    binding_0(mut binder: ClientBinder<Object>, mut client: Client, mut scene: Scene, mut loading: Vec<EntityId>);
    binding_1(mut binder: ServerBinder<Object>, world: &mut World, mut scene: Scene);
    binding_2(
        mut server_binder: ServerBinder<Object>, mut server: Server, server_door: Object,
        mut client_binder: ClientBinder<Object>, client_door: Object
    );
    browser_0();
    calls_0(mut server: Server, mut client: Client, door: EntityId);
    calls_1(mut server: Server, mut client: Client);
    calls_2(mut server: Server);
    connections_0(event: ServerEvent, net: ServerNet);
    connections_1(path: &Path, address: JoinAddress);
    connections_2(listener: Listener, address: JoinAddress);
    inspector_0(mut server: Server);
    interpolation_0(mut client: Client, now: Time, draw: fn(EntityId, [f32; 3], f32));
    interpolation_1();
    modes_0(mut server: Server, mut client: Client);
    modes_1(client: Client, register: fn(&mut World) -> Outcome);
    modes_2(mut server: Server, client_id: ClientId, old_controller: EntityId);
    network_0(mut server: Server);
    network_1(mut identity: Identity, path: &Path, mut listener: Listener);
    network_2(listener: Listener, my_server_transport: Listener, my_client_transport: Connection);
    ownership_0(mut server: Server, client: ClientId);
    prediction_0();
    prediction_1(mut server: Server);
    prediction_2(mut client: Client, now: Time, read_controls: fn() -> Controls, draw: Draw);
    prediction_3(world: &mut World, step: &Step, controls: &Controls, pawn: EntityId, play_sound: fn());
    prediction_4(
        client: &mut Client, now: Time, mut physics: Physics, mut history: History<Physics>, read_controls: fn() -> Controls
    );
    prediction_5(mut server: Server, step: Step, controls: &Controls, is_hit: fn(&Controls, &Body) -> bool);
    recordings_0(mut server: Server, clock: Clock, running: bool);
    requests_0(mut client: Client);
    requests_1(mut server: Server, event: ServerEvent, is_free: fn([f32; 2]) -> bool);
    requests_2(mut server: Server, event: ServerEvent, distance: fn([f32; 2], [f32; 2]) -> f32);
    requests_3(mut server: Server, ball: EntityId, within_reach: fn(&Request, &World) -> Result<(), String>);
    saves_0(mut net: ServerNet, clock: Clock, running: bool, give_pawn: GivePawn);
    saves_1();
    schema_0();
    schema_1();
    schema_2(world: &mut World);
    schema_3(world: &mut World);
    shards_0(
        listener: &Listener, mut net: ServerNet, clock: Clock, give_pawn: GivePawn,
        put_at_portal: fn(&mut Server, EntityId, &Value) -> Outcome
    );
    testing_0();
    testing_1(mut sim: Sim);
    visibility_0(mut server: Server, card: EntityId, player: ClientId);
    visibility_1(mut server: Server, zones: HashMap<ClientId, u8>);
    visibility_2(mut server: Server, client: ClientId, drone: EntityId, tower: [f64; 3]);
    visibility_3(world: &mut World, chest: EntityId, bag: EntityId);
    visibility_4(mut server: Server, mut cards: Vec<EntityId>, shuffle: fn(&mut [Card]));
    world_0(mut server: Server, client: Client, draw: Draw);
    world_1(mut client: Client);
}
