//! Lists, maps and sets: what an edit costs, and what it reports.

use std::collections::{BTreeMap, BTreeSet};

use statecast::{ClientEvent, ClientId, EntityId, Replicate, Value, World, WorldEvent};
use statecast_sim::Sim;

use crate::stage::*;

const A_FEW_BYTES: std::ops::RangeInclusive<usize> = 1..=12;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Shop {
    prices: BTreeMap<String, u32>,
    visitors: BTreeSet<u32>,
}

fn bag_of_1000() -> (Sim, ClientId, EntityId) {
    let (mut sim, client) = pair(perfect());
    sim.watch::<Bag>();
    let bag = sim.world_mut().spawn(Bag { items: (0..1000).collect() }).unwrap();
    (sim, client, bag)
}

#[test]
fn u28_removing_the_first_of_1000_items_costs_a_few_bytes() {
    let (mut sim, client, bag) = bag_of_1000();
    let cost = sim.cost(client, |world| assert_eq!(world.list_remove(bag, Bag::ITEMS, 0), Ok(0)));
    assert!(A_FEW_BYTES.contains(&cost), "{cost} bytes");
    assert_eq!(sim.told(client), lines!["{bag} items[0] - 0"]);
    assert_eq!(sim.replica(client).get(bag), Ok(Bag { items: (1..1000).collect() }));
}

#[test]
fn u28_setting_the_whole_list_without_its_first_item_costs_as_little() {
    let (mut sim, client, bag) = bag_of_1000();
    let cost = sim.cost(client, |world| world.set(bag, Bag { items: (1..1000).collect() }).unwrap());
    assert!(A_FEW_BYTES.contains(&cost), "{cost} bytes");
    assert_eq!(sim.told(client), lines!["{bag} items[0] - 0"]);
    assert_eq!(sim.replica(client).get(bag), Ok(Bag { items: (1..1000).collect() }));
}

#[test]
fn u28_any_one_edit_to_a_long_list_costs_little_more_than_its_item() {
    let (mut sim, client, bag) = bag_of_1000();
    let costs = [
        sim.cost(client, |world| world.list_push(bag, Bag::ITEMS, 7).unwrap()),
        sim.cost(client, |world| world.list_insert(bag, Bag::ITEMS, 0, 7).unwrap()),
        sim.cost(client, |world| world.list_insert(bag, Bag::ITEMS, 500, 7).unwrap()),
        sim.cost(client, |world| world.list_set(bag, Bag::ITEMS, 900, 7).unwrap()),
        sim.cost(client, |world| world.update(bag, |bag: &mut Bag| bag.items.insert(250, 7)).unwrap()),
    ];
    assert!(costs.iter().all(|cost| (1..=16).contains(cost)), "{costs:?} bytes");
    assert_eq!(sim.replica(client).get::<Bag>(bag), sim.world().get(bag));
}

#[test]
fn u28_one_edit_to_a_large_map_or_set_costs_little_more_than_its_entry() {
    let (mut sim, client) = pair(perfect());
    let prices = (0..1000).map(|number| (number.to_string(), number)).collect();
    let shop = sim.world_mut().spawn(Shop { prices, visitors: (0..1000).collect() }).unwrap();
    let costs = [
        sim.cost(client, |world| assert_eq!(world.map_remove(shop, Shop::PRICES, &"0".into()), Ok(Some(0)))),
        sim.cost(client, |world| world.map_insert(shop, Shop::PRICES, "1".into(), 5).unwrap()),
        sim.cost(client, |world| assert_eq!(world.set_remove(shop, Shop::VISITORS, &0), Ok(true))),
        sim.cost(client, |world| world.update(shop, |shop: &mut Shop| _ = shop.visitors.insert(5000)).unwrap()),
    ];
    assert!(costs.iter().all(|cost| (1..=16).contains(cost)), "{costs:?} bytes");
    assert_eq!(sim.replica(client).get::<Shop>(shop), sim.world().get(shop));
}

#[test]
fn u28_a_list_reports_what_was_added_changed_and_removed_on_both_sides() {
    let (mut sim, client) = pair(rough());
    sim.watch::<Bag>();
    let bag = sim.world_mut().spawn(Bag { items: vec![10, 20, 30] }).unwrap();
    sim.rest();
    let world = sim.world_mut();
    world.list_push(bag, Bag::ITEMS, 40).unwrap();
    world.list_set(bag, Bag::ITEMS, 2, 31).unwrap();
    world.list_remove(bag, Bag::ITEMS, 0).unwrap();
    sim.run(60);
    assert_eq!(sim.told_server(), lines!["{bag} items[0] - 10", "{bag} items[1] 30 -> 31", "{bag} items[2] + 40"]);
    assert_eq!(sim.told(client), sim.told_server());
}

#[test]
fn u28_maps_and_sets_report_by_key_on_both_sides() {
    let (mut sim, client) = pair(rough());
    sim.watch::<Shop>();
    let shop = |prices: [(&str, u32); 3], visitors: [u32; 2]| Shop {
        prices: prices.map(|(name, price)| (name.into(), price)).into(),
        visitors: visitors.into(),
    };
    let id = sim.world_mut().spawn(shop([("a", 1), ("b", 2), ("c", 3)], [1, 2])).unwrap();
    sim.rest();
    sim.world_mut().set(id, shop([("b", 5), ("c", 3), ("d", 4)], [2, 3])).unwrap();
    sim.run(60);
    let mut told = sim.told(client);
    assert_eq!(told, sim.told_server());
    told.sort();
    let expected = lines![
        "{id} prices[a] - 1",
        "{id} prices[b] 2 -> 5",
        "{id} prices[d] + 4",
        "{id} visitors[1] - nil",
        "{id} visitors[3] + nil",
    ];
    assert_eq!(told, expected);
}

#[test]
fn one_item_is_read_without_the_rest() {
    let (mut sim, client, bag) = bag_of_1000();
    let shop = sim.world_mut().spawn(Shop { prices: [("tea".into(), 3)].into(), visitors: [8].into() }).unwrap();
    sim.settle();
    let replica = sim.replica(client);
    assert_eq!((replica.count(bag, Bag::ITEMS), replica.list_get(bag, Bag::ITEMS, 999)), (Ok(1000), Ok(999)));
    assert_eq!(replica.map_get(shop, Shop::PRICES, &"tea".into()), Ok(Some(3)));
    assert_eq!(replica.map_get(shop, "Shop.prices", &"jam".into()), Ok(None));
    assert_eq!([8, 9].map(|visitor| replica.set_contains(shop, Shop::VISITORS, &visitor)), [Ok(true), Ok(false)]);
}

/// Makes the same edit to a list and to a plain `Vec`. Inserts crowd into one gap, and the list is sometimes emptied.
fn churn(world: &mut World, bag: EntityId, model: &mut Vec<u32>, turn: u32) {
    let (middle, spot) = (model.len() / 2, turn as usize * 7 % model.len().max(1));
    match turn % 5 {
        _ if turn % 700 == 699 => {
            model.clear();
            world.set(bag, Bag::default()).unwrap();
        }
        3 if !model.is_empty() => assert_eq!(world.list_remove(bag, Bag::ITEMS, spot), Ok(model.remove(spot))),
        4 if turn % 100 == 4 => {
            model.rotate_left(spot);
            world.set(bag, Bag { items: model.clone() }).unwrap();
        }
        _ => {
            model.insert(middle, turn % 50);
            world.list_insert(bag, Bag::ITEMS, middle, turn % 50).unwrap();
        }
    }
}

#[test]
fn u28_a_mirror_kept_by_events_alone_matches_the_list_through_loss_and_outages() {
    let (mut sim, client) = pair(rough().outages(ms(8000), ms(3000)));
    sim.watch::<Bag>();
    let bag = sim.world_mut().spawn(Bag::default()).unwrap();
    sim.rest();
    let mut model = Vec::new();
    for turn in 0..2000 {
        churn(sim.world_mut(), bag, &mut model, turn);
        sim.run((turn % 3 == 0).into());
    }
    sim.settle();

    let mut mirror: Vec<Value> = Vec::new();
    for event in sim.take_events(client) {
        let ClientEvent::World(event) = event else { continue };
        match event {
            WorldEvent::ItemAdded { key: Value::Int(at), new, .. } => mirror.insert(at as usize, new),
            WorldEvent::ItemRemoved { key: Value::Int(at), old, .. } => assert_eq!(mirror.remove(at as usize), old),
            WorldEvent::ItemChanged { key: Value::Int(at), old, new, .. } => {
                assert_eq!(std::mem::replace(&mut mirror[at as usize], new), old);
            }
            other => panic!("{other:?}"),
        }
    }
    assert_eq!(sim.replica(client).get_field(bag, "Bag.items"), Ok(Value::List(mirror)));
    assert_eq!(sim.replica(client).get_field(bag, Bag::ITEMS), Ok(model));
}
