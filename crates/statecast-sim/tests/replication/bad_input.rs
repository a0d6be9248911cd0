//! A bad write is an error that names the field, and changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use statecast::{
    Codec, ComponentDef, EntityId, Error, ErrorKind, FieldDef, Float, PrefabDef, Replicate, Type, Value, World, limits,
};

use crate::stage::*;

struct Ascii;

impl Codec for Ascii {
    type Value = String;
    const NAME: &'static str = "ascii";

    fn encode(text: &String) -> Result<Vec<u8>, Error> {
        text.is_ascii().then(|| text.clone().into()).ok_or_else(|| Error::new(ErrorKind::OutOfRange, "not ASCII"))
    }

    fn decode(bytes: &[u8]) -> Option<String> {
        String::from_utf8(bytes.to_vec()).ok()
    }
}

#[derive(Replicate, Clone, Default)]
struct Engine {
    heat: f32,
}

#[derive(Replicate, Clone, Default)]
struct Ship {
    /// It comes first, so a write that stopped half way would change it.
    voyages: u32,
    mass: f64,
    #[net(half)]
    glow: f32,
    #[net(precision = 0.01)]
    place: [f32; 3],
    #[net(precision = 0.1, range = 0.0..=1.0)]
    throttle: f32,
    #[net(angle)]
    yaw: f32,
    #[net(quaternion)]
    turn: [f32; 4],
    #[net(range = 0..=100)]
    hull: u8,
    #[net(bits = 4)]
    trim: i8,
    engine: Option<Engine>,
    name: String,
    wake: Vec<f32>,
    #[net(range = 0..=9)]
    cargo: BTreeMap<String, u8>,
    escort: EntityId,
    crew: BTreeSet<EntityId>,
    script: Value,
    #[net(codec = Ascii)]
    sign: String,
}

/// Gives `act` a world, a ship and a despawned entity, and asserts that it leaves no trace on either side.
#[track_caller]
fn changes_nothing(act: impl FnOnce(&mut World, EntityId, EntityId)) {
    let (mut sim, client) = pair(perfect());
    sim.watch::<Ship>();
    let ship = sim.world_mut().spawn(Ship { wake: vec![1.0], ..Ship::default() }).unwrap();
    let gone = sim.world_mut().spawn((score(0), label(""))).unwrap();
    sim.world_mut().despawn(gone).unwrap();
    let before = (sim.world().len(), contents(sim.world()));
    assert_eq!(sim.cost(client, |world| act(world, ship, gone)), 0);
    assert_eq!((sim.told_server(), sim.told(client)), (lines![], lines![]));
    assert_eq!((sim.world().len(), contents(sim.world())), before);
}

/// Every way of writing a whole component refuses the ship that `spoil` makes, given a despawned entity.
#[track_caller]
fn is_refused(kind: ErrorKind, field: &str, spoil: impl Fn(&mut Ship, EntityId)) {
    changes_nothing(|world, ship, gone| {
        let mut bad = Ship { voyages: 1, ..Ship::default() };
        spoil(&mut bad, gone);
        assert_refused(world.set(ship, bad.clone()), kind, field);
        assert_refused(world.update(ship, |ship: &mut Ship| *ship = bad.clone()), kind, field);
        assert_refused(world.insert(ship, (score(1), bad.clone())), kind, field);
        assert_refused(world.spawn((score(1), bad.clone())), kind, field);
        if kind != ErrorKind::NoEntity {
            assert_refused(world.add_prefab(PrefabDef::new("wreck").with(bad)), kind, field);
        }
    });
}

#[test]
fn nan_and_infinity_are_refused_wherever_they_hide() {
    for bad in [f32::NAN, f32::INFINITY, f32::NEG_INFINITY] {
        let kind = ErrorKind::NotFinite;
        is_refused(kind, "Ship.mass", |ship, _| ship.mass = bad.into());
        is_refused(kind, "Ship.glow", |ship, _| ship.glow = bad);
        is_refused(kind, "Ship.place", |ship, _| ship.place[2] = bad);
        is_refused(kind, "Ship.throttle", |ship, _| ship.throttle = bad);
        is_refused(kind, "Ship.yaw", |ship, _| ship.yaw = bad);
        is_refused(kind, "Ship.turn", |ship, _| ship.turn[1] = bad);
        is_refused(kind, "Ship.engine: heat", |ship, _| ship.engine = Some(Engine { heat: bad }));
        is_refused(kind, "Ship.wake: item 1", |ship, _| ship.wake = vec![2.0, bad]);
        is_refused(kind, "Ship.script", |ship, _| ship.script = Value::record([("x", [bad].into())]));
    }
}

#[test]
fn a_number_just_outside_its_range_is_refused_not_clamped() {
    let kind = ErrorKind::OutOfRange;
    is_refused(kind, "Ship.hull: 101 is outside the range 0..=100", |ship, _| ship.hull = 101);
    is_refused(kind, "Ship.trim", |ship, _| ship.trim = 8);
    is_refused(kind, "Ship.trim", |ship, _| ship.trim = -9);
    is_refused(kind, "Ship.throttle", |ship, _| ship.throttle = 1.001);
    is_refused(kind, "Ship.glow", |ship, _| ship.glow = 66_000.0);
    is_refused(kind, "Ship.place", |ship, _| ship.place[0] = 2.2e7);
    is_refused(kind, "Ship.cargo", |ship, _| ship.cargo = [("tea".into(), 10)].into());
    is_refused(kind, "Ship.script", |ship, _| ship.script = Value::Int(1 << 64));
}

#[test]
fn an_oversized_value_is_refused() {
    let kind = ErrorKind::TooLarge;
    let nested = (0..limits::MAX_NESTING).fold(Value::Nil, |inner, _| [inner].into());
    is_refused(kind, "Ship.name", |ship, _| ship.name = "x".repeat(limits::MAX_VALUE + 1));
    is_refused(kind, "Ship.script", |ship, _| ship.script = nested.clone());
    is_refused(kind, "Ship.script", |ship, _| ship.script = vec![Value::Nil; limits::MAX_PARTS].into());
}

#[test]
fn a_new_reference_to_a_stale_id_is_refused() {
    let kind = ErrorKind::NoEntity;
    is_refused(kind, "Ship.escort", |ship, gone| ship.escort = gone);
    is_refused(kind, "Ship.escort", |ship, _| ship.escort = EntityId::from_bits(u64::MAX));
    is_refused(kind, "Ship.crew", |ship, gone| ship.crew = [gone].into());
    is_refused(kind, "Ship.script", |ship, gone| ship.script = [gone].into());
}

#[test]
fn a_codecs_own_error_names_the_field() {
    is_refused(ErrorKind::OutOfRange, "Ship.sign: not ASCII", |ship, _| ship.sign = "é".into());
}

#[test]
fn a_reference_that_went_stale_in_place_does_not_block_other_writes() {
    let (mut sim, client) = pair(perfect());
    let world = sim.world_mut();
    let [mate, cook] = [(); 2].map(|()| world.spawn(()).unwrap());
    let ship = world.spawn(Ship { escort: mate, crew: [mate].into(), ..Ship::default() }).unwrap();
    world.despawn(mate).unwrap();
    world.update(ship, |ship: &mut Ship| ship.crew.insert(cook)).unwrap();
    sim.settle();
    assert_eq!(sim.replica(client).get_field(ship, Ship::CREW), Ok([mate, cook].into()));
}

#[test]
fn a_write_to_a_stale_id_is_refused() {
    changes_nothing(|world, ship, gone| {
        let (kind, id) = (ErrorKind::NoEntity, &gone.to_string());
        assert_refused(world.set_field(gone, Ship::HULL, 1), kind, &format!("Ship.hull: entity {gone}"));
        assert_refused(world.list_push(gone, Ship::WAKE, 1.0), kind, "Ship.wake");
        assert_refused(world.set_local(gone, Ship::HULL, 1), kind, "Ship.hull");
        assert_refused(world.force(gone, Ship::HULL), kind, "Ship.hull");
        assert_refused(world.set(gone, Ship::default()), kind, "Ship");
        assert_refused(world.update(gone, |_: &mut Ship| unreachable!()), kind, "Ship");
        assert_refused(world.insert(gone, score(1)), kind, id);
        assert_refused(world.remove::<Score>(gone), kind, id);
        assert_refused(world.despawn(gone), kind, id);
        assert_refused(world.set_parent(ship, Some(gone)), kind, id);
        assert_refused(world.tie(&[ship, gone]), kind, id);
    });
}

#[test]
fn a_bad_edit_to_one_field_or_item_is_refused() {
    changes_nothing(|world, ship, gone| {
        assert_refused(world.set_field(ship, Ship::HULL, 101), ErrorKind::OutOfRange, "Ship.hull");
        assert_refused(world.set_local(ship, Ship::YAW, f32::NAN), ErrorKind::NotFinite, "Ship.yaw");
        assert_refused(world.list_push(ship, Ship::WAKE, f32::NAN), ErrorKind::NotFinite, "Ship.wake");
        assert_refused(world.list_insert(ship, Ship::WAKE, 2, 0.0), ErrorKind::OutOfRange, "Ship.wake: index 2");
        assert_refused(world.list_set(ship, Ship::WAKE, 1, 0.0), ErrorKind::OutOfRange, "Ship.wake: index 1");
        assert_refused(world.list_remove(ship, Ship::WAKE, usize::MAX), ErrorKind::OutOfRange, "Ship.wake");
        assert_refused(world.map_insert(ship, Ship::CARGO, "tea".into(), 10), ErrorKind::OutOfRange, "Ship.cargo");
        assert_refused(world.set_insert(ship, Ship::CREW, gone), ErrorKind::NoEntity, "Ship.crew");
        assert_refused(world.set(ship, score(1)), ErrorKind::NoComponent, "Score");
    });
}

#[test]
fn a_scripts_wrong_name_or_type_is_refused() {
    changes_nothing(|world, ship, _| {
        let (kind, component) = (ErrorKind::WrongType, world.schema().find_component("Ship").unwrap());
        assert_refused(world.set_field(ship, "Ship.hull", "full".into()), kind, "Ship.hull");
        assert_refused(world.set_field(ship, "Ship.hull", 1.5.into()), kind, "Ship.hull");
        assert_refused(world.set_field(ship, "Ship.place", [1.0, 2.0].into()), kind, "Ship.place");
        assert_refused(world.set_field(ship, "Ship.engine", Value::record([("hot", 1.into())])), kind, "hot");
        assert_refused(world.list_push(ship, "Ship.cargo", 1.into()), kind, "Ship.cargo");
        assert_refused(world.set_field(ship, "Ship.hul", 1.into()), ErrorKind::Unknown, "Ship.hul");
        let half_right = Value::record([("voyages", 1.into()), ("hull", 101.into())]);
        assert_refused(world.insert_values(ship, component, &half_right), ErrorKind::OutOfRange, "Ship.hull");
    });
}

#[test]
fn a_range_far_from_zero_is_as_strict_as_any() {
    let time = Type::Float(Float::Stepped { step: 0.001, range: Some((1.7e9, 1.7001e9)) });
    let mut sim = statecast_sim::Sim::new(1);
    let world = sim.world_mut();
    let clock = ComponentDef::new("Clock").field(FieldDef::new("time", time));
    let (clock, entity) = (world.add_component(clock).unwrap(), world.spawn(()).unwrap());
    let early = Value::record([("time", (1.7e9 - 150.0).into())]);
    assert_refused(world.insert_values(entity, clock, &early), ErrorKind::OutOfRange, "Clock.time");
}
