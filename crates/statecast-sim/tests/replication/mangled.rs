//! No bytes from a peer cause a panic, or an allocation beyond the limits.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use statecast::{
    Call, Client, ClientId, ClientSettings, ComponentDef, DisconnectReason, EntityId, FieldDef, PrefabDef, Replicate,
    Server, ServerEvent, ServerSettings, Trigger, Type, Value, World, limits,
};
use statecast_sim::{Direction, Sim};

use crate::stage::*;

/// A `memory_limit` is rough: it applies to each of three things, and buffers grow by doubling.
const SLACK: usize = 4;
const MEMORY_LIMIT: usize = 1 << 20;
/// Beside that, a client has indexes that reach to the highest slot that it has been told of.
const INDEXES: usize = 3 * limits::MAX_ENTITIES;

#[derive(Replicate, Clone, Default)]
enum Mood {
    #[default]
    Calm,
    Chasing(EntityId, String),
}

#[derive(Replicate, Clone, Default)]
struct Beast {
    #[net(precision = 0.01)]
    place: [f32; 3],
    #[net(quaternion)]
    turn: [f32; 4],
    #[net(range = 0..=100)]
    health: Option<u8>,
    mass: f64,
    mood: Mood,
    roar: Trigger,
    #[net(to = owner)]
    tricks: BTreeMap<String, u16>,
    herd: BTreeSet<EntityId>,
    script: Value,
}

#[derive(Call)]
#[net(to = server, reply = bool)]
struct Tame(Mood, Vec<f32>, Value);

#[derive(Call)]
#[net(to = server, unreliable)]
struct Whistle(u8);

#[derive(Call)]
#[net(to = viewers)]
struct Growl(EntityId);

fn small_client() -> Client {
    Client::new(ClientSettings::default().memory_limit(MEMORY_LIMIT))
}

/// One tick of a game that puts every sort of item on the wire within a few ticks.
fn play(sim: &mut Sim, client: ClientId, beasts: &mut Vec<EntityId>, turn: u16) {
    let world = sim.world_mut();
    let prefab = world.add_prefab(PrefabDef::new("beast").with(Beast::default()).with(Bag { items: vec![1] })).unwrap();
    let newest = world.spawn_prefab(prefab, ()).unwrap();
    beasts.retain(|beast| world.contains(*beast));
    for &beast in beasts.iter() {
        let change = |beast: &mut Beast| {
            beast.place[usize::from(turn % 3)] += f32::from(turn);
            beast.turn[usize::from(turn % 4)] += 0.3;
            (beast.health, beast.mass) = (Some(turn as u8), turn.into());
            if turn % 4 == 1 {
                beast.mood = Mood::Chasing(newest, turn.to_string());
                beast.roar.fire();
                beast.tricks.insert(turn.to_string(), turn);
                beast.herd = [newest].into();
                beast.script = Value::record([("prey", vec![newest.into(), 0.5.into()].into())]);
            }
        };
        world.update(beast, change).unwrap();
    }
    beasts.push(newest);
    match turn % 6 {
        0 => world.list_insert(beasts[0], Bag::ITEMS, 1, turn.into()).unwrap(),
        1 => world.set_parent(newest, Some(beasts[0])).unwrap(),
        2 => world.insert(newest, file(1500, 0)).unwrap(),
        3 => world.despawn(beasts.remove(1)).unwrap(),
        4 => sim.server_mut().tear_off(beasts.remove(1)).unwrap(),
        _ => _ = sim.server_mut().possess(client, newest),
    }
    // These fail once the connection has ended, which a mangled datagram may rightly bring about.
    _ = sim.server_mut().call_on(newest, &Growl(newest));
    _ = sim.client_mut(client).call(&Tame(Mood::Chasing(newest, "x".into()), vec![1.0], [1, 2].into()));
    _ = sim.client_mut(client).call(&Whistle(1));
    deal(sim, client, (beasts[0], newest), turn);
}

/// Adds requests and their verdicts, a resync and a change of level. Any of it may rightly fail.
fn deal(sim: &mut Sim, client: ClientId, (oldest, newest): (EntityId, EntityId), turn: u16) {
    for event in sim.take_server_events() {
        _ = match event {
            ServerEvent::Request(request) if turn.is_multiple_of(3) => sim.server_mut().refuse(request.id, "no"),
            ServerEvent::Request(request) => sim.server_mut().accept(request.id),
            _ => Ok(()),
        };
    }
    _ = sim.server_mut().set_authority(oldest, Some(client));
    let everything: Vec<_> = sim.world().entities().collect();
    _ = match turn {
        8 => sim.server_mut().resync(client),
        13 => sim.server_mut().change_level("den", &everything),
        _ => Ok(()),
    };
    let player = sim.client_mut(client);
    _ = player.world_mut().list_insert(oldest, Bag::ITEMS, 0, turn.into());
    _ = player.world_mut().update(oldest, |beast: &mut Beast| {
        beast.place[0] += 1.0;
        beast.tricks.insert("sit".into(), turn);
        beast.roar.fire();
    });
    _ = match turn % 4 {
        0 => player.world_mut().spawn(Beast::default()).and_then(|pet| player.replicate(pet)).map(drop),
        1 => player.request_authority(newest).map(drop),
        2 => player.resync(),
        _ => player.ready(),
    };
}

#[derive(Clone, Debug)]
enum Damage {
    Flip(Vec<Index>),
    Cut(Index),
    Overwrite(Index, Vec<u8>),
    Tail(Index, Vec<u8>),
    Noise(Vec<u8>),
}

impl Damage {
    fn any() -> impl Strategy<Value = Damage> {
        let bytes = |most| prop::collection::vec(prop_oneof![3 => any::<u8>(), 1 => Just(0), 1 => Just(255)], 0..most);
        prop_oneof![
            6 => prop::collection::vec(any::<Index>(), 1..4).prop_map(Damage::Flip),
            1 => any::<Index>().prop_map(Damage::Cut),
            2 => (any::<Index>(), bytes(10)).prop_map(|(at, bytes)| Damage::Overwrite(at, bytes)),
            1 => (any::<Index>(), bytes(100)).prop_map(|(at, bytes)| Damage::Tail(at, bytes)),
            1 => bytes(limits::MAX_DATAGRAM + 100).prop_map(Damage::Noise),
        ]
    }

    fn apply(&self, datagram: &mut Vec<u8>) {
        let len = datagram.len();
        match self {
            Damage::Flip(bits) => {
                bits.iter().map(|bit| bit.index(8 * len)).for_each(|bit| datagram[bit / 8] ^= 1 << (bit % 8));
            }
            Damage::Cut(at) => datagram.truncate(at.index(len)),
            Damage::Overwrite(at, bytes) => {
                datagram[at.index(len)..].iter_mut().zip(bytes).for_each(|(old, new)| *old = *new);
            }
            Damage::Tail(at, bytes) => _ = datagram.splice(at.index(len).., bytes.iter().copied()),
            Damage::Noise(bytes) => datagram.clone_from(bytes),
        }
    }
}

/// Reads all that a game might, since bad state could also panic later.
fn read_everything(world: &World) {
    contents(world);
    world.iter::<Beast>().for_each(drop);
    world.entities().flat_map(|entity| world.children(entity)).for_each(drop);
}

/// Plays a short game in which some of one client's datagrams are damaged, each chosen by tick and by place in it.
fn play_damaged(direction: Direction, damages: &[(u16, Index, Damage)]) {
    let mut sim = Sim::with_server(Server::new(ServerSettings::default().checksums(60.0)).unwrap(), 1);
    sim.world_mut().add_call(Tame::definition()).unwrap();
    sim.world_mut().add_call(Whistle::definition()).unwrap();
    let (victim, bystander) = (sim.add_client_with(small_client(), perfect()), sim.add_client(perfect()));
    sim.watch::<Beast>();
    sim.watch::<Bag>();
    sim.hold(victim, direction);
    let mut beasts = Vec::new();
    let allocated = allocation_counter::measure(|| {
        for turn in 0..20 {
            play(&mut sim, victim, &mut beasts, turn);
            sim.step();
            let datagrams = sim.take_held(victim, direction);
            for (place, mut datagram) in datagrams.iter().cloned().enumerate() {
                let hit = damages.iter().find(|hit| hit.0 == turn && hit.1.index(datagrams.len()) == place);
                hit.inspect(|hit| hit.2.apply(&mut datagram));
                sim.deliver(victim, direction, &datagram);
                hit.inspect(|_| read_everything(sim.replica(victim)));
            }
        }
    });
    assert!(
        allocated.bytes_max < (SLACK * MEMORY_LIMIT + INDEXES) as u64,
        "{} bytes were allocated",
        allocated.bytes_max
    );
    read_everything(sim.replica(victim));
    assert!(!damages.is_empty() || sim.client(victim).pawn().is_some() && sim.client(victim).has_authority(beasts[0]));

    _ = sim.client_mut(bystander).ready();
    sim.run(4);
    for beast in beasts.into_iter().filter(|beast| sim.world().contains(*beast)) {
        assert_eq!(sim.replica(bystander).get_field(beast, Beast::PLACE), sim.world().get_field(beast, Beast::PLACE));
    }
}

fn damages() -> impl Strategy<Value = Vec<(u16, Index, Damage)>> {
    prop::collection::vec((0..16u16, any::<Index>(), Damage::any()), 1..4)
}

#[test]
fn undamaged_the_game_runs_to_its_end() {
    play_damaged(Direction::ToClient, &[]);
    play_damaged(Direction::ToServer, &[]);
}

proptest! {
    // `PROPTEST_CASES` and `PROPTEST_RNG_SEED` make a longer or another search.
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_client_survives_damaged_datagrams(damages in damages()) {
        play_damaged(Direction::ToClient, &damages);
    }

    #[test]
    fn a_server_and_its_other_clients_survive_damaged_datagrams(damages in damages()) {
        play_damaged(Direction::ToServer, &damages);
    }
}

#[test]
fn nonsense_ends_the_connection_and_both_ends_are_told() {
    for direction in [Direction::ToClient, Direction::ToServer] {
        for nonsense in [vec![], vec![3; 20], vec![0; limits::MAX_DATAGRAM + 1]] {
            let (mut sim, client) = pair(perfect());
            sim.deliver(client, direction, &nonsense);
            sim.run(2);
            assert!(matches!(sim.farewell(client), Some(DisconnectReason::Protocol(_))));
            assert_eq!(sim.farewell_on_server(client), sim.farewell(client));
        }
    }
}

/// Asserts that a small client leaves the world that `build` makes, and says why, before it has allocated too much.
#[track_caller]
fn is_too_much(build: impl FnOnce(&mut World)) {
    let mut sim = Sim::new(1);
    build(sim.world_mut());
    let client = sim.add_client_with(small_client(), perfect());
    sim.hold(client, Direction::ToClient);
    let (mut held, mut most) = (0, 0);
    for _ in 0..600 {
        sim.step();
        for datagram in sim.take_held(client, Direction::ToClient) {
            let allocated = allocation_counter::measure(|| sim.client_mut(client).handle_datagram(&datagram));
            most = most.max(held + allocated.bytes_max as i64);
            held += allocated.bytes_current;
        }
    }
    assert!(most < (SLACK * MEMORY_LIMIT) as i64, "{most} bytes were allocated");
    let farewell = sim.farewell(client);
    assert!(matches!(&farewell, Some(DisconnectReason::Protocol(why)) if why.contains("memory_limit")), "{farewell:?}");
}

#[test]
fn too_many_entities_end_the_connection_at_the_memory_limit() {
    is_too_much(|world| (0..100_000).for_each(|_| _ = world.spawn(score(0)).unwrap()));
}

#[test]
fn too_large_a_value_ends_the_connection_at_the_memory_limit() {
    is_too_much(|world| _ = world.spawn(file(3 << 20, 0)).unwrap());
}

#[test]
fn a_long_list_of_small_items_ends_the_connection_at_the_memory_limit() {
    is_too_much(|world| _ = world.spawn(Bag { items: vec![0; 150_000] }).unwrap());
}

#[test]
fn a_schema_with_huge_defaults_ends_the_connection_at_the_memory_limit() {
    let fog = ComponentDef::new("Fog").field(FieldDef::new("cells", Type::Bool.array(500_000)));
    is_too_much(|world| _ = world.add_component(fog).unwrap());
}

#[test]
fn many_copies_of_a_prefabs_long_list_end_the_connection_at_the_memory_limit() {
    is_too_much(|world| {
        let hoard = world.add_prefab(PrefabDef::new("hoard").with(Bag { items: vec![0; 3000] })).unwrap();
        (0..64).for_each(|_| _ = world.spawn_prefab(hoard, ()).unwrap());
    });
}
