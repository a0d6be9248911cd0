//! Clients whose schema is older or newer than the server's, and a schema that grows.

use statecast::{ClientId, ComponentDef, ErrorKind, FieldDef, PrefabDef, Replicate, Type, Value, World};
use statecast_sim::Sim;

use crate::stage::*;

mod old {
    use statecast::Replicate;

    #[derive(Replicate, Debug, Default, PartialEq)]
    pub(super) struct Unit {
        pub(super) health: u8,
        #[net(precision = 0.1)]
        pub(super) speed: f32,
        pub(super) morale: u8,
        pub(super) weapon: Weapon,
    }

    #[derive(Replicate, Debug, Default, PartialEq)]
    pub(super) enum Weapon {
        #[default]
        Fists,
        Bow {
            arrows: u8,
        },
    }
}

mod new {
    use statecast::Replicate;

    #[derive(Replicate, Debug, PartialEq)]
    pub(super) struct Unit {
        pub(super) weapon: Weapon,
        pub(super) shield: u8,
        #[net(precision = 0.001)]
        pub(super) speed: f64,
        #[net(name = "health")]
        pub(super) life: u16,
    }

    impl Default for Unit {
        fn default() -> Unit {
            Unit { weapon: Weapon::Fists, shield: 25, speed: 0.0, life: 0 }
        }
    }

    #[derive(Replicate, Debug, PartialEq)]
    pub(super) enum Weapon {
        Wand,
        Bow { burning: bool, arrows: u8 },
        Fists,
    }
}

/// Connects a client that has registered its own types.
fn join_with(sim: &mut Sim, register: impl FnOnce(&mut World)) -> ClientId {
    let mut client = new_client();
    register(client.world_mut());
    let id = sim.add_client_with(client, rough());
    sim.settle();
    id
}

#[test]
fn an_older_client_reads_the_fields_that_it_knows() {
    let mut sim = Sim::new(1);
    let weapon = new::Weapon::Bow { burning: true, arrows: 9 };
    let unit =
        sim.world_mut().spawn((label("unknown"), new::Unit { weapon, shield: 1, speed: 1.25, life: 80 })).unwrap();
    let client = join_with(&mut sim, |world| _ = world.register::<old::Unit>().unwrap());
    let expected = old::Unit { health: 80, speed: 1.25, morale: 0, weapon: old::Weapon::Bow { arrows: 9 } };
    assert_eq!(sim.replica(client).get(unit), Ok(expected));
}

#[test]
fn a_newer_client_reads_its_own_defaults_for_what_the_server_lacks() {
    let mut sim = Sim::new(1);
    let weapon = old::Weapon::Bow { arrows: 9 };
    let unit = sim.world_mut().spawn(old::Unit { health: 80, speed: 1.5, morale: 3, weapon }).unwrap();
    let client = join_with(&mut sim, |world| {
        world.register::<Label>().unwrap();
        world.register::<new::Unit>().unwrap();
    });
    let (replica, weapon) = (sim.replica(client), new::Weapon::Bow { burning: false, arrows: 9 });
    assert_eq!(replica.get(unit), Ok(new::Unit { weapon, shield: 25, speed: 1.5, life: 80 }));
    assert!(!replica.has::<Label>(unit) && replica.iter::<Label>().next().is_none());
    assert_refused(replica.get_field(unit, new::Unit::SHIELD), ErrorKind::Unknown, "shield");
}

#[test]
fn a_value_that_an_older_type_cannot_hold_is_refused_by_name_only_while_it_lasts() {
    let (mut sim, client) = pair(rough());
    let giant = sim.world_mut().spawn(new::Unit { life: 300, ..new::Unit::default() }).unwrap();
    let wizard = sim.world_mut().spawn(new::Unit { weapon: new::Weapon::Wand, ..new::Unit::default() }).unwrap();
    sim.settle();
    assert_refused(sim.replica(client).get::<old::Unit>(giant), ErrorKind::WrongType, "Unit.health");
    assert_refused(sim.replica(client).get::<old::Unit>(wizard), ErrorKind::WrongType, "Unit.weapon");
    assert_eq!(sim.replica(client).get_field(wizard, old::Unit::HEALTH), Ok(0));

    sim.world_mut().set_field(giant, new::Unit::LIFE, 200).unwrap();
    sim.settle();
    assert_eq!(sim.replica(client).iter::<old::Unit>().map(|unit| unit.1.health).collect::<Vec<_>>(), [200]);
}

#[test]
fn a_field_whose_type_cannot_be_mapped_is_refused_by_name_and_the_client_plays_on() {
    #[derive(Replicate, Default)]
    #[net(name = "Score")]
    struct Grade {
        points: String,
    }

    let mut sim = Sim::new(1);
    let entity = sim.world_mut().spawn((score(3), label("pupil"))).unwrap();
    let client = join_with(&mut sim, |world| _ = world.register::<Grade>().unwrap());
    let replica = sim.client_mut(client).world_mut();
    assert_refused(replica.register::<Grade>(), ErrorKind::WrongType, "Score.points");
    assert_refused(replica.get::<Grade>(entity), ErrorKind::WrongType, "Score.points");
    assert_eq!((replica.get_field(entity, "Score.points"), replica.get(entity)), (Ok(3.into()), Ok(label("pupil"))));
}

fn add_netvars(world: &mut World, numbers: std::ops::Range<i32>) {
    for number in numbers {
        let value = FieldDef::new("value", Type::int(0..=9999)).default(number);
        world.add_component(ComponentDef::new(format!("mod.netvar_{number}")).field(value)).unwrap();
    }
}

#[test]
fn a_client_is_sent_only_the_definitions_that_follow_those_it_shares() {
    let mut sim = Sim::new(1);
    add_netvars(sim.world_mut(), 0..200);
    let [same, older, bare] = [200, 190, 0].map(|count| {
        let mut client = new_client();
        add_netvars(client.world_mut(), 0..count);
        let id = sim.add_client_with(client, perfect());
        sim.settle();
        assert_eq!(sim.replica(id).schema().components().count(), 200);
        sim.bytes_to(id)
    });
    assert!(same < 100 && older < 600 && bare > 5000, "{same}, {older} and {bare} bytes");
}

#[test]
fn the_schema_grows_while_the_game_runs_and_an_entity_waits_for_what_it_uses() {
    for seed in 0..10 {
        let (mut sim, client) = seeded_pair(seed, rough());
        sim.watch::<Label>();
        let veteran = sim.world_mut().spawn(score(1)).unwrap();
        sim.rest();
        assert!(!sim.replica(client).has::<Label>(veteran));

        let world = sim.world_mut();
        world.insert(veteran, (score(2), label("patched"))).unwrap();
        let prefab = world.add_prefab(PrefabDef::new("sack").with(Bag { items: vec![4] })).unwrap();
        let sack = world.spawn_prefab(prefab, ()).unwrap();
        sim.run_until(|sim| {
            let replica = sim.replica(client);
            assert_eq!(replica.has::<Label>(veteran), replica.get(veteran) == Ok(score(2)), "seed {seed}");
            assert_eq!(replica.contains(sack), replica.get(sack) == Ok(Bag { items: vec![4] }), "seed {seed}");
            replica.has::<Label>(veteran) && replica.contains(sack)
        });
        assert!(sim.told(client).contains(&format!("{veteran} gained Label")));
    }
}

#[test]
fn a_schema_of_thousands_of_components_works_and_grows_during_a_handshake() {
    let mut sim = Sim::new(1);
    add_netvars(sim.world_mut(), 0..2000);
    let client = sim.add_client(rough());
    let entity = sim.world_mut().spawn(()).unwrap();
    for batch in 20..50 {
        let world = sim.world_mut();
        add_netvars(world, batch * 100..(batch + 1) * 100);
        let newest = world.schema().components().last().unwrap().0;
        world.insert_values(entity, newest, &Value::Nil).unwrap();
        sim.step();
    }
    sim.settle();
    assert_eq!(sim.replica(client).get_field(entity, "mod.netvar_4999.value"), Ok(4999.into()));
    assert_eq!(contents(sim.replica(client)), contents(sim.world()));
}

#[test]
fn a_connected_client_cannot_add_to_the_schema() {
    let (mut sim, client) = pair(perfect());
    let added = sim.client_mut(client).world_mut().add_component(ComponentDef::new("Mine"));
    assert_refused(added, ErrorKind::NotAllowed, "server");
}

#[test]
fn a_client_may_read_a_field_as_a_wider_sort_of_type() {
    #[derive(Replicate, Default)]
    struct Crop(u8, u8, [u16; 2], std::collections::BTreeSet<u8>, Vec<u32>, #[net(quaternion)] [f32; 4]);
    #[derive(Replicate, Debug, Default, PartialEq)]
    #[net(name = "Crop")]
    struct Wider(f32, Option<i64>, Vec<u16>, std::collections::VecDeque<u8>, Vec<f64>, [f64; 4]);

    let (mut sim, client) = pair(rough());
    let crop = sim.world_mut().spawn(Crop(1, 2, [3, 4], [5].into(), vec![6], [1.0, 0.0, 0.0, 0.0])).unwrap();
    sim.settle();
    let expected = Wider(1.0, Some(2), vec![3, 4], [5].into(), vec![6.0], [1.0, 0.0, 0.0, 0.0]);
    assert_eq!(sim.replica(client).get(crop), Ok(expected));
}
