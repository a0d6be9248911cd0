//! Faults that users of other netcode libraries have met.

use std::collections::{BTreeMap, VecDeque};

use statecast::{ClientEvent, ErrorKind, Replicate, ServerSettings, Tick, WorldEvent};
use statecast_sim::{Direction, Sim};

use crate::stage::*;

#[test]
fn r1_a_reference_whose_target_is_held_back_reads_as_not_here_and_then_resolves() {
    let (mut sim, client) = pair(perfect());
    sim.world_mut().register::<File>().unwrap();
    sim.world_mut().register::<Aim>().unwrap();
    sim.rest();
    // Only the target makes a datagram this large.
    let is_target = |datagram: &[u8]| datagram.len() > 500;
    sim.filter(client, Direction::ToClient, move |datagram| {
        if is_target(datagram) { statecast_sim::Fate::Hold } else { statecast_sim::Fate::Pass }
    });
    let target = sim.world_mut().spawn(file(600, 0)).unwrap();
    sim.step();
    let holder = sim.world_mut().spawn(Aim { target }).unwrap();
    sim.run_until(|sim| sim.replica(client).contains(holder));
    sim.run(10);
    assert_eq!(sim.replica(client).get(holder), Ok(Aim { target }));
    assert_refused(sim.replica(client).get::<File>(target), ErrorKind::NoEntity, "not on this client");

    sim.release(client, Direction::ToClient);
    sim.settle();
    let expected = lines!["{holder} appeared", "{target} appeared", "{holder} target resolved to {target}"];
    assert_eq!(sim.told(client), expected);
    assert_eq!(sim.replica(client).get(target), Ok(file(600, 0)));
}

#[test]
fn r2_a_joiner_is_told_once_that_a_managers_reference_resolves_when_the_avatar_can_be_read() {
    for crowd in [0, 3000] {
        let (mut sim, first) = pair(perfect());
        let manager = sim.world_mut().spawn(Aim::default()).unwrap();
        (0..crowd).for_each(|salt| _ = sim.world_mut().spawn(file(20, salt)).unwrap());
        let avatar = sim.world_mut().spawn(score(7)).unwrap();
        sim.server_mut().possess(first, avatar).unwrap();
        sim.world_mut().set(manager, Aim { target: avatar }).unwrap();
        sim.rest();

        let joiner = sim.add_client(distant());
        sim.watch::<Aim>();
        sim.run_until(|sim| {
            sim.events(joiner).iter().any(|e| matches!(e, ClientEvent::World(WorldEvent::Resolved { .. })))
        });
        assert_eq!(sim.replica(joiner).get(avatar), Ok(score(7)));
        sim.run(60);
        let mut told = sim.told(joiner);
        told.retain(|line| line.contains(&format!("{manager} target")) || *line == format!("{avatar} appeared"));
        assert_eq!(told, lines!["{avatar} appeared", "{manager} target resolved to {avatar}"]);
    }
}

#[test]
fn r4_an_entity_that_lives_within_one_tick_is_never_seen_with_its_default() {
    let (mut sim, client) = pair(perfect());
    sim.watch::<Score>();
    let spark = sim.world_mut().spawn(score(0)).unwrap();
    sim.world_mut().set(spark, score(10)).unwrap();
    sim.world_mut().despawn(spark).unwrap();
    sim.run(10);
    assert_eq!((sim.told_server(), sim.told(client)), (lines![], lines![]));
}

#[test]
fn r5_an_entity_that_replaces_another_has_none_of_its_values_or_handles() {
    let (mut sim, client) = pair(perfect());
    let mut old = sim.world_mut().spawn((score(9), Bag { items: vec![1] }, label("old"))).unwrap();
    // A slot rests before it is reused, so this goes on until several have been.
    for _ in 0..100 {
        sim.settle();
        sim.clear_logs();
        sim.world_mut().despawn(old).unwrap();
        let new = sim.world_mut().spawn((score(0), Bag::default())).unwrap();
        sim.settle();
        assert_eq!(sim.told(client), lines!["{old} despawned", "{new} appeared"]);
        let replica = sim.replica(client);
        assert_eq!((replica.get(new), replica.get(new)), (Ok(score(0)), Ok(Bag::default())));
        assert!(!replica.has::<Label>(new) && !replica.contains(old));
        assert_refused(sim.world_mut().set(old, score(5)), ErrorKind::NoEntity, &old.to_string());
        sim.world_mut().insert(new, (score(9), Bag { items: vec![1] }, label("old"))).unwrap();
        old = new;
    }
}

#[test]
fn r7_a_move_after_33_000_and_66_000_idle_ticks_is_as_prompt_as_the_first() {
    let (mut sim, client) = pair(distant());
    sim.watch::<Score>();
    let avatar = sim.world_mut().spawn(score(0)).unwrap();
    sim.server_mut().possess(client, avatar).unwrap();
    sim.rest();
    for (points, idle) in [(1, 33_000), (2, 33_000), (3, 10)] {
        sim.world_mut().set(avatar, score(points)).unwrap();
        assert_eq!(sim.run_until(|sim| sim.replica(client).get(avatar) == Ok(score(points))), 2);
        sim.run(idle);
        assert_eq!(sim.told(client), [format!("{avatar} points {} -> {points}", points - 1)]);
        sim.clear_logs();
    }
}

#[test]
fn r7_moves_stay_prompt_as_ticks_and_ids_pass_each_power_of_two() {
    for bits in [14, 16, 24, 32, 39] {
        let start = (1 << bits) - 50;
        let mut sim = sim_with(ServerSettings::default().first_tick(Tick::new(start)).first_counter(start));
        let client = sim.join(perfect());
        let avatar = sim.world_mut().spawn(score(0)).unwrap();
        sim.settle();
        for points in 1..100 {
            let footprint = sim.world_mut().spawn(score(points)).unwrap();
            sim.world_mut().set(avatar, score(points)).unwrap();
            sim.step();
            assert_eq!([avatar, footprint].map(|id| sim.replica(client).get(id).ok()), [Some(score(points)); 2]);
        }
    }
}

#[test]
fn r8_projectiles_on_a_link_that_stalls_are_each_despawned_at_most_once() {
    let (mut sim, client) = pair(rough().stalls(ms(2000), ms(900)));
    let mut flying = VecDeque::new();
    for points in 0..600 {
        flying.push_back(sim.world_mut().spawn(score(points)).unwrap());
        if flying.len() > 4 {
            sim.world_mut().despawn(flying.pop_front().unwrap()).unwrap();
        }
        sim.step();
    }
    sim.set_link(client, perfect());
    sim.settle();

    let mut lives = BTreeMap::<_, Vec<bool>>::new();
    for event in sim.events(client) {
        let ClientEvent::World(event) = event else { panic!("{event:?}") };
        lives.entry(event.entity()).or_default().push(matches!(event, WorldEvent::Appeared { .. }));
    }
    assert!((100..600).contains(&lives.len()), "some are seen, and some despawns are for entities never held");
    for (entity, life) in lives {
        assert_eq!(life, if flying.contains(&entity) { &[true][..] } else { &[true, false] });
    }
    assert_eq!(contents(sim.replica(client)), contents(sim.world()));
}

#[test]
fn r9_a_value_that_arrives_twice_is_one_notification() {
    let (mut sim, client) = pair(perfect().duplication(1.0));
    sim.watch::<Score>();
    let entity = sim.world_mut().spawn(score(10)).unwrap();
    sim.rest();
    let bits = |sim: &Sim| sim.client(client).traffic().fields().map(|field| field.1).sum::<u64>();
    sim.filter(client, Direction::ToServer, |_| statecast_sim::Fate::Drop);
    sim.world_mut().set(entity, score(100)).unwrap();
    sim.step();
    let original = bits(&sim);
    sim.run_until(|sim| bits(sim) > original);
    sim.release(client, Direction::ToServer);
    sim.run(30);
    assert_eq!(sim.told(client), lines!["{entity} points 10 -> 100"]);
}

#[test]
fn r13_an_item_added_in_the_spawn_tick_reaches_old_and_new_clients_once() {
    for head_start in 0..8 {
        let (mut sim, first) = pair(distant());
        let joiner = sim.add_client(distant());
        sim.watch::<Bag>();
        sim.run(head_start);
        let bag = sim.world_mut().spawn(Bag::default()).unwrap();
        sim.world_mut().list_push(bag, Bag::ITEMS, 7).unwrap();
        sim.run(10);
        for client in [first, joiner] {
            assert_eq!(sim.replica(client).get(bag), Ok(Bag { items: vec![7] }));
            assert!(!sim.told(client).iter().any(|line| line.contains("items")));
        }
    }
}

#[test]
fn r14_a_map_larger_than_a_packet_arrives_whole_or_not_at_all() {
    #[derive(Replicate, Default)]
    struct Atlas {
        places: BTreeMap<u8, String>,
    }

    for seed in 0..10 {
        let (mut sim, client) = seeded_pair(seed, rough().max_datagram(1200));
        let atlas = sim.world_mut().spawn(Atlas::default()).unwrap();
        sim.rest();
        for key in 0..100 {
            sim.world_mut().map_insert(atlas, Atlas::PLACES, key, format!("{key:>24}")).unwrap();
        }
        sim.run_until(|sim| sim.replica(client).count(atlas, Atlas::PLACES) != Ok(0));
        assert_eq!(contents(sim.replica(client)), contents(sim.world()));
        assert!(sim.bytes_to(client) > 2600);
        assert!(sim.sent(client, Direction::ToClient).iter().all(|datagram| datagram.len() <= 1200));
    }
}

#[test]
fn r26_types_registered_in_another_order_decode_as_themselves() {
    #[derive(Replicate, Default)]
    struct Penalty {
        points: i32,
    }

    let (mut sim, mut client) = (Sim::new(1), new_client());
    sim.world_mut().register::<Score>().unwrap();
    sim.world_mut().register::<Penalty>().unwrap();
    client.world_mut().register::<Penalty>().unwrap();
    client.world_mut().register::<Score>().unwrap();
    let client = sim.add_client_with(client, rough());
    let entity = sim.world_mut().spawn(score(5)).unwrap();
    sim.settle();
    assert_eq!(sim.replica(client).get(entity), Ok(score(5)));
    assert!(!sim.replica(client).has::<Penalty>(entity));
}
