//! Every field type, from a write on the server to a read on a client.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::f32::consts::{PI, TAU};
use std::fmt::Debug;
use std::net::Ipv4Addr;

use glam::{DVec2, IVec2, Mat2, Quat, Vec3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use statecast::{Codec, Coded, Component, EntityId, Error, NameHash, Replicate, Value};
use statecast_sim::Sim;

use crate::stage::*;

/// Spawns an entity with `value` and changes another to it, on a rough link. Asserts that server and client then read
/// the same, and that writing that back is no change. Returns what they read.
#[track_caller]
fn carry<T: Component + Clone + Debug + Default + PartialEq>(value: T) -> T {
    let (mut sim, client) = pair(rough());
    sim.watch::<T>();
    let changed = sim.world_mut().spawn(T::default()).unwrap();
    sim.settle();
    assert_eq!(sim.replica(client).get::<T>(changed), sim.world().get::<T>(changed));

    let spawned = sim.world_mut().spawn(value.clone()).unwrap();
    sim.world_mut().set(changed, value).unwrap();
    sim.rest();
    let read = sim.world().get::<T>(changed).unwrap();
    for entity in [changed, spawned] {
        assert_eq!(sim.world().get::<T>(entity).unwrap(), read);
        assert_eq!(sim.replica(client).get::<T>(entity).unwrap(), read);
    }

    sim.world_mut().set(changed, read.clone()).unwrap();
    sim.settle();
    assert_eq!((sim.told_server(), sim.told(client)), (lines![], lines![]));
    read
}

#[track_caller]
fn assert_exact<T: Component + Clone + Debug + Default + PartialEq>(value: T) {
    assert_eq!(carry(value.clone()), value);
}

#[test]
fn d3_d4_bools_and_whole_integers_are_exact_at_both_ends() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Whole(bool, u8, u16, u32, u64, usize, i8, i16, i32, i64);

    let (a, b, c, d) = (u8::MAX, u16::MAX, u32::MAX, u64::MAX);
    assert_exact(Whole(true, a, b, c, d, usize::MAX, i8::MAX, i16::MAX, i32::MAX, i64::MAX));
    assert_exact(Whole(false, 0, 0, 0, 0, 0, i8::MIN, i16::MIN, i32::MIN, i64::MIN));
}

#[test]
fn l13_d3_integers_by_range_or_bit_count_are_exact_at_both_ends() {
    const LEVELS: u8 = 60;
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Narrow {
        #[net(range = -40..=50)]
        degrees: i8,
        #[net(range = 0..=LEVELS)]
        level: u8,
        #[net(bits = 3)]
        tiny: u8,
        #[net(bits = 40)]
        wide: i64,
        #[net(range = 0..=0)]
        fixed: u8,
    }

    assert_exact(Narrow { degrees: 50, level: LEVELS, tiny: 7, wide: (1 << 39) - 1, fixed: 0 });
    assert_exact(Narrow { degrees: -40, level: 0, tiny: 0, wide: -(1 << 39), fixed: 0 });
}

#[test]
fn whole_floats_are_exact() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Floats(f32, f64);

    assert_exact(Floats(f32::MAX, f64::MIN));
    assert_exact(Floats(-1e-45, 5e-324));
    assert_exact(Floats(-0.0, 0.1));
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Rounded {
    #[net(half)]
    half: f32,
    #[net(precision = 0.01)]
    metres: f32,
    #[net(precision = 0.25, range = -10.0..=10.0)]
    lean: f64,
    #[net(range = -1.0..=1.0, bits = 8)]
    stick: f32,
    #[net(angle, bits = 10)]
    yaw: f32,
    #[net(quaternion)]
    turn: [f32; 4],
}

#[test]
fn l13_floats_read_as_they_were_rounded_on_both_sides() {
    let read = carry(Rounded { half: 1000.3, metres: -12.3456, lean: 9.9, stick: -1.0, ..Rounded::default() });
    assert_eq!((read.half, read.metres, read.lean, read.stick), (1000.5, -12.35, 10.0, -1.0));
    assert_eq!(carry(Rounded::default()).stick, 0.0);
}

#[test]
fn an_angle_wraps_into_one_turn() {
    assert_eq!(carry(Rounded { yaw: 3.0 * TAU + PI / 2.0, ..Rounded::default() }).yaw, PI / 2.0);
    assert_eq!(carry(Rounded { yaw: 1.5 * PI, ..Rounded::default() }).yaw, -PI / 2.0);
}

#[test]
fn a_quaternion_is_normalised_and_all_zeros_is_no_rotation() {
    assert_eq!(carry(Rounded { turn: [0.0, -5.0, 0.0, 0.0], ..Rounded::default() }).turn, [0.0, 1.0, 0.0, 0.0]);
    assert_eq!(carry(Rounded::default()).turn, [0.0, 0.0, 0.0, 1.0]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_float_is_rounded_to_within_half_a_step_and_only_once(
        half in -65_504f32..65_504.0,
        metres in prop_oneof![-100f32..100.0, -2e7f32..2e7],
        lean in -10f64..=10.0,
        stick in -1f32..=1.0,
        yaw in -100f32..100.0,
        turn in prop::array::uniform4(prop_oneof![-1f32..1.0, Just(0.5), Just(-0.5), Just(0.0)]),
    ) {
        let mut sim = Sim::new(1);
        let world = sim.world_mut();
        let entity = world.spawn(Rounded { half, metres, lean, stick, yaw, turn })?;
        let read = world.get::<Rounded>(entity)?;
        prop_assert!((read.half - half).abs() <= half.abs() / 2048.0 + 1e-7);
        prop_assert!((read.metres - metres).abs() <= 0.005 + metres.abs() * f32::EPSILON);
        prop_assert!((read.lean - lean).abs() <= 0.125);
        prop_assert!((read.stick - stick).abs() <= 1.0 / 254.0 + 1e-6);
        prop_assert!(((read.yaw - yaw + PI).rem_euclid(TAU) - PI).abs() <= PI / 1024.0 + 1e-4);
        if let Some(turn) = glam::Vec4::from(turn).try_normalize() {
            prop_assert!(turn.dot(read.turn.into()).abs() > 0.99999);
        }
        world.set(entity, read.clone())?;
        prop_assert_eq!(world.get::<Rounded>(entity)?, read);
    }
}

#[test]
fn a_maths_librarys_types_travel_through_arrays() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Transform {
        #[net(via = [f32; 3], precision = 0.01, position)]
        translation: Vec3,
        #[net(via = [f32; 4], from = Quat::from_array, quaternion)]
        rotation: Quat,
        #[net(via = [i32; 2], range = -512..=511)]
        tile: IVec2,
        #[net(via = [f64; 2])]
        chart: DVec2,
    }

    let (rotation, tile, chart) = (Quat::from_rotation_y(4.0), IVec2::new(-512, 7), DVec2::new(0.1, 1e100));
    let read = carry(Transform { translation: Vec3::new(1.234, -5.678, 9.0), rotation, tile, chart });
    assert_eq!((read.translation, read.tile, read.chart), (Vec3::new(1.23, -5.68, 9.0), tile, chart));
    assert!((read.rotation * Vec3::X).distance(rotation * Vec3::X) < 0.001);
}

#[test]
fn a_maths_librarys_types_go_in_lists_and_options_and_through_functions() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Patrol {
        #[net(via = Vec<[f32; 3]>, precision = 0.5)]
        path: Vec<Vec3>,
        #[net(via = Option<[f32; 3]>)]
        goal: Option<Vec3>,
        #[net(via = [f32; 4], from = |parts| Mat2::from_cols_array(&parts), into = Mat2::to_cols_array)]
        shear: Mat2,
    }

    let shear = Mat2::from_cols_array(&[1.0, 0.0, 0.5, 1.0]);
    assert_exact(Patrol { path: vec![Vec3::X, Vec3::splat(-2.5)], goal: Some(Vec3::Z), shear });
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
enum Order {
    #[default]
    Idle,
    Walk(#[net(precision = 0.5)] [f32; 2]),
    Say {
        words: String,
        #[net(range = 0..=10)]
        volume: u8,
    },
}

#[test]
fn an_enum_with_data_is_a_field_or_a_component() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Orders(Order, Vec<Order>);

    let say = Order::Say { words: "halt".into(), volume: 10 };
    assert_exact(Orders(say.clone(), vec![Order::Idle, Order::Walk([1.5, -2.0]), say]));
    assert_eq!(carry(Order::Walk([1.4, 0.1])), Order::Walk([1.5, 0.0]));
}

#[test]
fn an_option_tells_none_from_zero_and_from_empty() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Maybe(Option<u8>, #[net(precision = 0.1)] Option<[f32; 2]>, Option<String>, Option<Vec<u16>>, Option<()>);

    assert_exact(Maybe(Some(0), Some([0.0; 2]), Some(String::new()), Some(Vec::new()), Some(())));
    assert_exact(Maybe(None, Some([0.1, 0.2]), None, Some(vec![1]), None));
}

#[test]
fn structs_nest_with_their_own_attributes() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Span<T> {
        low: T,
        high: T,
    }
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Weapon {
        damage: Span<u16>,
        name: Box<Label>,
        mount: Rounded,
        slot: (u8, bool),
        grid: [[u8; 20]; 3],
    }

    let (damage, mount) = (Span { low: 3, high: 9 }, Rounded { metres: 1.004, ..Rounded::default() });
    let weapon = Weapon { damage, name: label("axe").into(), mount, slot: (2, true), grid: [[7; 20]; 3] };
    let mount = Rounded { metres: 1.0, turn: [0.0, 0.0, 0.0, 1.0], ..Rounded::default() };
    assert_eq!(carry(weapon.clone()), Weapon { mount, ..weapon });
}

#[test]
fn d5_strings_bytes_and_name_hashes_are_exact() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Sign(String, Vec<u8>, NameHash, #[net(bits = 6)] Vec<u8>);

    assert_exact(Sign("naïve 世界 🎲\0\n".into(), (0..=255).collect(), NameHash::of("run"), vec![0, 63]));
}

#[test]
fn d5_a_name_hash_is_set_by_string_and_read_as_fnv_1a() {
    #[derive(Replicate, Default)]
    struct Animation {
        clip: NameHash,
    }

    let (mut sim, client) = pair(rough());
    let actor = sim.world_mut().spawn(Animation::default()).unwrap();
    sim.world_mut().set_field(actor, "Animation.clip", "foobar".into()).unwrap();
    sim.settle();
    assert_eq!(sim.replica(client).get_field(actor, Animation::CLIP).unwrap().get(), 0xbf9c_f968);
}

#[test]
fn d5_references_are_exact_wherever_they_are_held() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Party(EntityId, Option<EntityId>, Vec<EntityId>, BTreeMap<EntityId, u8>);

    let controller = pair(rough()).0.world().entities().next().unwrap();
    assert_exact(Party(controller, Some(controller), vec![EntityId::NONE, controller], [(controller, 1)].into()));
}

#[test]
fn a_dynamic_value_keeps_its_shape() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Script(Value);

    assert_exact(Script(Value::record([
        ("numbers", vec![u64::MAX.into(), i64::MIN.into(), 0.1.into(), 2.0.into()].into()),
        ("table", Value::Map(vec![("b".into(), true.into()), (1.into(), Value::Nil)])),
        ("state", Value::Variant("Open".into(), Box::new(Value::Bytes(vec![1, 2])))),
    ])));
}

#[test]
fn every_standard_collection_is_exact_and_may_hold_others() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Stock {
        queue: VecDeque<i16>,
        sorted: BTreeSet<i32>,
        tags: HashSet<String>,
        prices: HashMap<String, Vec<u32>>,
        shelves: BTreeMap<(u8, u8), HashMap<u8, bool>>,
    }

    assert_exact(Stock {
        queue: [3, -1, 3].into(),
        sorted: [-5, 0, 1 << 20].into(),
        tags: ["a".into(), String::new()].into(),
        prices: [("tea".into(), vec![1, 2]), ("air".into(), vec![])].into(),
        shelves: [((1, 2), (0..50).map(|key| (key, key % 3 == 0)).collect())].into(),
    });
}

#[test]
fn a_component_without_fields_is_a_tag() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Burning;

    let (mut sim, client) = pair(rough());
    let [log, stone] = [sim.world_mut().spawn(Burning).unwrap(), sim.world_mut().spawn(()).unwrap()];
    sim.settle();
    assert!(sim.replica(client).has::<Burning>(log));
    assert!(sim.replica(client).contains(stone) && !sim.replica(client).has::<Burning>(stone));
}

#[test]
fn a_skipped_field_reads_as_its_default() {
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Sprite(#[net(skip)] u64, u8);

    assert_eq!(carry(Sprite(99, 3)), Sprite(0, 3));
}

#[test]
fn a_skipped_field_needs_no_default_of_its_own() {
    #[derive(Replicate, Clone, Debug, PartialEq)]
    struct Socket(#[net(skip)] Ipv4Addr, u16);

    impl Default for Socket {
        fn default() -> Socket {
            Socket(Ipv4Addr::LOCALHOST, 0)
        }
    }

    assert_eq!(carry(Socket(Ipv4Addr::BROADCAST, 80)), Socket(Ipv4Addr::LOCALHOST, 80));
}

struct Octets;

impl Codec for Octets {
    type Value = Option<Ipv4Addr>;
    const NAME: &'static str = "ipv4";

    fn encode(address: &Option<Ipv4Addr>) -> Result<Vec<u8>, Error> {
        Ok(address.iter().flat_map(Ipv4Addr::octets).collect())
    }

    fn decode(bytes: &[u8]) -> Option<Option<Ipv4Addr>> {
        if bytes.is_empty() { Some(None) } else { <[u8; 4]>::try_from(bytes).ok().map(|octets| Some(octets.into())) }
    }
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Portal {
    #[net(codec = Octets)]
    address: Option<Ipv4Addr>,
}

#[test]
fn l13_a_games_own_codec_carries_any_type() {
    assert_exact(Portal { address: Some(Ipv4Addr::LOCALHOST) });
}

#[test]
fn a_coded_field_is_bytes_to_a_program_without_the_codec() {
    let (mut sim, client) = pair(rough());
    let portal = sim.world_mut().spawn(Portal::default()).unwrap();
    sim.world_mut().set_field(portal, Portal::ADDRESS, Coded::new(&Some(Ipv4Addr::LOCALHOST)).unwrap()).unwrap();
    sim.settle();
    assert_eq!(sim.replica(client).get_field(portal, "Portal.address"), Ok(Value::Bytes(vec![127, 0, 0, 1])));
}

#[test]
fn a_serde_type_is_a_field_even_if_it_is_recursive() {
    #[derive(serde::Serialize, serde::Deserialize, Clone, Debug, Default, PartialEq)]
    struct Topic {
        line: String,
        replies: Vec<Topic>,
    }
    #[derive(Replicate, Clone, Debug, Default, PartialEq)]
    struct Dialogue(#[net(serde)] Topic);

    assert_exact(Dialogue(Topic { line: "Who goes there?".into(), replies: vec![Topic::default()] }));
}
