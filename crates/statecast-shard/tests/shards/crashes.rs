//! Promise C12, with a kill after every step in turn, and at random.

use statecast_shard::ToShards;

use crate::calls::tell;
use crate::realm::{Item, NAMES, Node, Realm};

/// A shard hears, acts and begins a checkpoint, and then has that on the disk.
const STEPS: [fn(&mut Node); 3] = [Node::poll, Node::update, Node::flush];

#[test]
fn c12_a_player_lives_in_one_place_and_calls_run_once_whichever_shard_is_killed_after_whichever_step() {
    for victims in [&["surface"][..], &["caves"], &["surface", "caves"]] {
        let mut outcomes = Vec::new();
        for steps in 0.. {
            let mut realm = Realm::new(2);
            let pawn = realm.log_in("ann", "surface").1;
            tell(&mut realm, "surface", ToShards::One("caves"), "before");
            NAMES[..2].iter().for_each(|name| realm.node(name).flush());
            realm.node("surface").hand_over(pawn, "caves").unwrap();
            for step in 0..steps {
                STEPS[step % 3](realm.node(NAMES[step / 3 % 2]));
                assert!(realm.homes(pawn).len() <= 1);
                if step % 6 == 5 {
                    realm.tick();
                }
            }
            let was_over = realm.homes(pawn) == ["caves"] && realm.node("surface").shard.unconfirmed() == 0;
            victims.iter().for_each(|name| realm.kill(name));
            victims.iter().for_each(|name| realm.start(name));
            realm.players.clear();
            realm.until("it has an answer", |realm| !realm.node("surface").shard.is_leaving(pawn));
            realm.settle();

            let case = format!("{victims:?} killed after {steps} steps");
            let homes: Vec<_> =
                realm.nodes.iter().filter(|node| node.1.shard.save().has_user("ann")).map(|node| *node.0).collect();
            assert_eq!((homes.len(), realm.log_in("ann", "surface").1), (1, pawn), "{case}");
            let items = realm.nodes.values().flat_map(|node| node.server.world().iter::<Item>());
            assert_eq!((items.count(), &realm.homes(pawn)), (2, &homes), "{case}");
            assert_eq!(realm.node("caves").diary(), ["surface: before"], "{case}");
            outcomes.push(homes[0]);
            if was_over {
                break;
            }
        }
        assert!(outcomes.len() > 18 && outcomes[0] == "surface" && outcomes.last() == Some(&"caves"), "{outcomes:?}");
    }
}

#[test]
fn c12_items_that_are_passed_around_among_random_kills_each_end_in_one_place() {
    for seed in 1..=6_u64 {
        let mut state = seed;
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % bound
        };
        let mut realm = Realm::new(3);
        let items: Vec<_> = (0..12).map(|index| realm.node(NAMES[index % 3]).spawn("stone")).collect();
        realm.nodes.values_mut().for_each(Node::flush);
        let mut asked = 0;
        for _ in 0..1200 {
            let (name, item, other) = (NAMES[below(3)], items[below(12)], items[below(12)]);
            match below(40) {
                0 => {
                    realm.kill(name);
                    realm.start(name);
                }
                1..=10 => asked += usize::from(realm.node(name).hand_over(item, NAMES[below(3)]).is_ok()),
                11..=14 => _ = realm.node(name).server.world_mut().set_owner(item, Some(other)),
                15..=22 => realm.tick(),
                step => STEPS[..=step % 3].iter().for_each(|step| step(realm.node(name))),
            }
            assert!(items.iter().all(|item| realm.homes(*item).len() <= 1), "seed {seed}");
        }
        realm.run(70);
        realm.settle();
        assert!(asked > 20 && items.iter().all(|item| realm.homes(*item).len() == 1), "seed {seed}, {asked} handovers");
    }
}
