//! Which events come, and in what order.

use statecast::{ClientEvent, Replicate, WorldEvent};
use statecast_sim::Direction;

use crate::stage::*;

#[test]
fn one_steps_events_come_in_the_documented_order_on_both_sides() {
    let (mut sim, client) = pair(perfect());
    sim.watch::<Score>();
    sim.watch::<Label>();
    sim.watch::<Bag>();
    let world = sim.world_mut();
    let first = world.spawn((score(1), label("a"))).unwrap();
    let second = world.spawn((score(2), Bag::default())).unwrap();
    let doomed = world.spawn(()).unwrap();
    sim.rest();

    let world = sim.world_mut();
    world.list_push(second, Bag::ITEMS, 9).unwrap();
    world.remove::<Score>(second).unwrap();
    world.insert(first, (Bag { items: vec![1] }, label("b"), score(5))).unwrap();
    world.set_owner(first, Some(second)).unwrap();
    world.set_parent(first, Some(second)).unwrap();
    let born = world.spawn(score(3)).unwrap();
    world.despawn(doomed).unwrap();
    sim.step();

    let expected = lines![
        "{doomed} despawned",
        "{born} appeared",
        "{first} parent none -> {second}",
        "{first} owner none -> {second}",
        "{first} points 1 -> 5",
        "{first} text a -> b",
        "{first} gained Bag",
        "{second} lost Score",
        "{second} items[0] + 9",
    ];
    assert_eq!(sim.told_server(), expected);
    assert_eq!(sim.told(client), expected);
}

#[test]
fn writes_within_a_tick_count_as_one() {
    let (mut sim, client) = pair(perfect());
    sim.watch::<Score>();
    let [moved, returned] = [1, 1].map(|points| sim.world_mut().spawn(score(points)).unwrap());
    sim.rest();
    let writes = [(moved, 2), (moved, 3), (returned, 2), (returned, 1)];
    sim.world_mut().set_many(writes.map(|(entity, points)| (entity, score(points)))).unwrap();
    sim.settle();
    assert_eq!(sim.told_server(), lines!["{moved} points 1 -> 3"]);
    assert_eq!(sim.told(client), sim.told_server());
}

#[test]
fn each_side_hears_only_of_the_components_that_it_watches() {
    let (mut sim, client) = pair(perfect());
    let entity = sim.world_mut().spawn((score(1), label("a"))).unwrap();
    sim.rest();
    sim.world_mut().watch::<Score>();
    sim.client_mut(client).world_mut().watch_named("Label");
    sim.world_mut().insert(entity, (score(2), label("b"))).unwrap();
    sim.settle();
    assert_eq!(sim.told_server(), lines!["{entity} points 1 -> 2"]);
    assert_eq!(sim.told(client), lines!["{entity} text a -> b"]);
}

#[test]
fn a_handler_reads_typed_old_and_new_values_and_finds_the_whole_packet_applied() {
    let (mut sim, id) = pair(perfect());
    sim.watch::<Score>();
    let [payer, payee] = [10, 0].map(|points| sim.world_mut().spawn(score(points)).unwrap());
    sim.rest();
    sim.hold(id, Direction::ToClient);
    sim.world_mut().set_many([(payer, score(7)), (payee, score(3))]).unwrap();
    sim.step();
    sim.world_mut().despawn(payee).unwrap();
    sim.step();

    let datagrams = sim.take_held(id, Direction::ToClient);
    let client = sim.client_mut(id);
    datagrams.iter().for_each(|datagram| client.handle_datagram(datagram));
    let Some(ClientEvent::World(event)) = client.poll_event() else { panic!("no event") };
    assert_eq!((event.entity(), event.change(client.world(), Score::POINTS)), (payer, Some((10, 7))));
    assert_eq!(client.world().get(payee), Ok(score(3)), "the next packet waits for this one's events");

    let last = std::iter::from_fn(|| client.poll_event()).last();
    assert!(matches!(last, Some(ClientEvent::World(WorldEvent::Disappeared { entity, .. })) if entity == payee));
}

#[test]
fn changes_on_a_rough_link_form_an_unbroken_chain_from_the_first_value_to_the_last() {
    for seed in 0..10 {
        let (mut sim, client) = seeded_pair(seed, rough());
        sim.watch::<Score>();
        let entity = sim.world_mut().spawn(score(0)).unwrap();
        sim.rest();
        for points in 1..=100 {
            sim.world_mut().set(entity, score(points)).unwrap();
            sim.step();
        }
        sim.settle();
        let mut known = 0;
        for event in sim.events(client) {
            let ClientEvent::World(event) = event else { continue };
            let (old, new) = event.change(sim.replica(client), Score::POINTS).unwrap();
            assert!(old == known && new > old, "seed {seed}: {old} -> {new} after {known}");
            known = new;
        }
        assert_eq!(known, 100);
    }
}

#[test]
fn a_spawn_that_is_sent_again_raises_events_only_for_what_changed() {
    #[derive(Replicate, Default)]
    struct Chest {
        gold: u32,
        name: String,
        items: Vec<u32>,
        opened: bool,
    }

    let (mut sim, client) = pair(perfect());
    sim.watch::<Chest>();
    sim.world_mut().register::<Chest>().unwrap();
    sim.rest();
    sim.hold(client, Direction::ToServer);
    let chest = Chest { gold: 5, name: "oak".into(), items: vec![1, 2], opened: true };
    let chest = sim.world_mut().spawn(chest).unwrap();
    sim.run(30);
    sim.world_mut().set_field(chest, Chest::GOLD, 0).unwrap();
    sim.run(30);
    assert_eq!(sim.told(client), lines!["{chest} appeared", "{chest} gold 5 -> 0"]);
}
