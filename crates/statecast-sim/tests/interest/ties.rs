//! Entities that change together.

use statecast::{Replicate, ServerSettings, Visibility};

use crate::support::*;

#[derive(Replicate, Default)]
struct Holder {
    items: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Tied {
    Never,
    ForEachMove,
    ForGood,
}

/// Moves an item between a chest and a bag, in a crowd, on a bad link and a tight budget. Returns how often the client
/// had the item twice or not at all.
fn torn_moments(tied: Tied, item: &str, seed: u64) -> Outcome<u32> {
    let (mut sim, [ann]) = game_with(ServerSettings::default().budget(Some(8000)), rough(), seed);
    let chest = sim.spawn(Holder { items: vec![item.into()] });
    let crowd: Vec<_> = (0..200).map(|_| sim.spawn(Chest::default())).collect();
    let bag = sim.spawn((Chest::default(), Holder::default()));
    sim.server_mut().set_send_rate(chest, Some(2.0))?;
    sim.server_mut().set_priority(bag, 5.0)?;
    sim.settle();
    if tied == Tied::ForGood {
        sim.world_mut().tie(&[chest, bag])?;
    }
    let (mut torn, mut moves_seen, mut was_in_bag) = (0, 0, false);
    let mut watch = Watch(|client, _| {
        let [in_chest, in_bag] = [chest, bag].map(|holder| client.world().count(holder, Holder::ITEMS).unwrap());
        torn += u32::from(in_chest + in_bag != 1);
        moves_seen += u32::from(std::mem::replace(&mut was_in_bag, in_bag == 1) != was_in_bag);
    });
    let (mut from, mut to) = (chest, bag);
    for tick in 0..400 {
        crowd.iter().for_each(|chest| sim.write(*chest, Chest::LABEL, noise(chest.to_bits() * 1000 + tick)));
        if tick % 19 == 0 {
            let world = sim.world_mut();
            let tie = (tied == Tied::ForEachMove).then(|| world.tie(&[chest, bag])).transpose()?;
            let item = world.list_remove(from, Holder::ITEMS, 0)?;
            world.list_push(to, Holder::ITEMS, item)?;
            tie.into_iter().for_each(|tie| world.untie(tie));
            (from, to) = (to, from);
        }
        sim.step_with(&mut watch);
    }
    sim.settle();
    assert!(moves_seen >= 2, "the client saw {moves_seen} moves");
    assert_eq!(sim.read(ann, from, Holder::ITEMS), [item]);
    Ok(torn)
}

#[test]
fn c2_an_item_leaves_a_chest_and_enters_a_bag_in_one_step_only_if_they_are_tied() -> Outcome {
    for seed in 0..8 {
        assert!(torn_moments(Tied::Never, "axe", seed)? > 0, "seed {seed}");
        assert_eq!(torn_moments(Tied::ForEachMove, "axe", seed)?, 0, "seed {seed}");
        assert_eq!(torn_moments(Tied::ForGood, "axe", seed)?, 0, "seed {seed}");
    }
    Ok(())
}

#[test]
fn c2_a_tie_holds_for_an_item_larger_than_a_datagram() -> Outcome {
    for seed in 0..8 {
        for tied in [Tied::ForEachMove, Tied::ForGood] {
            assert_eq!(torn_moments(tied, &"saga".repeat(400), seed)?, 0, "seed {seed}");
        }
    }
    Ok(())
}

#[test]
fn c2_a_despawn_and_a_spawn_can_be_tied() -> Outcome {
    for seed in 0..20 {
        let (mut sim, [ann]) = game_with(ServerSettings::default().budget(Some(1000)), rough(), seed);
        let egg = sim.spawn(());
        sim.settle();
        (0..200).for_each(|n| _ = sim.spawn(Chest { label: noise(n), gold: 0 }));
        let hen = sim.spawn(Body::default());
        let tie = sim.world_mut().tie(&[egg, hen])?;
        sim.world_mut().despawn(egg)?;
        sim.world_mut().untie(tie);
        let mut watch = Watch(|client, _| assert_ne!(client.world().contains(egg), client.world().contains(hen)));
        (0..200).for_each(|_| sim.step_with(&mut watch));
        assert!(sim.sees(ann, hen), "seed {seed}");
    }
    Ok(())
}

#[test]
fn c3_a_tie_neither_shows_a_hidden_member_nor_waits_for_it() -> Outcome {
    let (mut sim, [ann]) = game();
    let (chest, bag) = (sim.spawn(Chest::default()), sim.spawn_as(Visibility::Hidden, Chest::default()));
    sim.world_mut().tie(&[chest, bag])?;
    sim.settle();
    [chest, bag].into_iter().for_each(|holder| sim.write(holder, Chest::LABEL, 7));
    sim.step();
    assert_eq!((sim.read(ann, chest, Chest::LABEL), sim.sees(ann, bag)), (7, false));
    Ok(())
}
