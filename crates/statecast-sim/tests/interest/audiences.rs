//! Who is sent which field.

use statecast::{Audience, ClientId, EntityId, Field, PrefabDef, Replicate, ServerSettings, Visibility};
use statecast_sim::{Direction, Sim};

use crate::support::*;

#[derive(Replicate, Clone, Default)]
struct Card {
    everyone: u32,
    #[net(to = owner)]
    owner: u32,
    #[net(to = all_but_owner)]
    others: u32,
    #[net(to = first_send)]
    first: u32,
    #[net(to = first_send_then_owner)]
    first_then_owner: u32,
    #[net(to = group("judges"))]
    judges: u32,
    #[net(to = chosen)]
    face: u32,
    #[net(to = server)]
    server: u32,
}

fn card(n: u32) -> Card {
    Card { everyone: n, owner: n, others: n, first: n, first_then_owner: n, judges: n, face: n, server: n }
}

/// Ann owns a card whose fields all arrived as 1 and were then set to 2.
fn table() -> (Sim, [ClientId; 2], EntityId) {
    let (mut sim, [ann, bob]) = game_with(ServerSettings::default(), rough(), 1);
    let entity = sim.spawn(card(1));
    sim.give(entity, ann);
    sim.settle();
    sim.run(30);
    sim.world_mut().set(entity, card(2)).unwrap();
    (sim, [ann, bob], entity)
}

/// Settles, and gives what each client reads.
fn readings(sim: &mut Sim, entity: EntityId, field: Field<Card, u32>) -> Vec<u32> {
    sim.settle();
    sim.clients().map(|client| sim.read(client, entity, field)).collect()
}

#[test]
fn u11_a_field_goes_to_everyone_nobody_the_owner_or_the_others() {
    let (mut sim, _, card) = table();
    assert_eq!(readings(&mut sim, card, Card::EVERYONE), [2, 2]);
    assert_eq!(readings(&mut sim, card, Card::SERVER), [0, 0]);
    assert_eq!(readings(&mut sim, card, Card::OWNER), [2, 0]);
    assert_eq!(readings(&mut sim, card, Card::OTHERS), [0, 2]);
}

#[test]
fn u11_a_first_send_field_is_as_it_was_on_arrival_unless_the_owner_is_to_follow_it() {
    let (mut sim, _, card) = table();
    sim.join(clean());
    assert_eq!(readings(&mut sim, card, Card::FIRST), [1, 1, 2]);
    assert_eq!(readings(&mut sim, card, Card::FIRST_THEN_OWNER), [2, 1, 2]);
}

#[test]
fn u11_coming_back_into_view_is_a_first_send_and_changing_hands_is_not() -> Outcome {
    let (mut sim, [_, bob], card) = table();
    sim.settle();
    sim.give(card, bob);
    sim.write(card, Card::FIRST_THEN_OWNER, 3);
    assert_eq!(readings(&mut sim, card, Card::FIRST), [1, 1]);
    assert_eq!(readings(&mut sim, card, Card::FIRST_THEN_OWNER), [2, 3]);

    sim.server_mut().set_visibility(card, Visibility::OwnerOnly)?;
    sim.settle();
    sim.server_mut().set_visibility(card, Visibility::Always)?;
    assert_eq!(readings(&mut sim, card, Card::FIRST), [2, 1]);
    Ok(())
}

#[test]
fn u12_fields_for_the_autonomous_and_the_simulated_copy_follow_possession() -> Outcome {
    let (mut sim, [ann, bob], card) = table();
    sim.server_mut().possess(ann, card)?;
    sim.settle();
    sim.server_mut().possess(bob, card)?;
    assert_eq!(readings(&mut sim, card, Card::OWNER), [0, 2]);
    assert_eq!(readings(&mut sim, card, Card::OTHERS), [2, 0]);
    Ok(())
}

#[test]
fn u13_u14_a_groups_field_comes_with_joining_it_and_goes_with_leaving() -> Outcome {
    let (mut sim, [_, bob], card) = table();
    assert_eq!(readings(&mut sim, card, Card::JUDGES), [0, 0]);
    sim.server_mut().join_group(bob, "judges")?;
    assert_eq!(readings(&mut sim, card, Card::JUDGES), [0, 2]);
    sim.write(card, Card::JUDGES, 3);
    assert_eq!(readings(&mut sim, card, Card::JUDGES), [0, 3]);
    sim.server_mut().leave_group(bob, "judges")?;
    assert_eq!(readings(&mut sim, card, Card::JUDGES), [0, 0]);
    Ok(())
}

#[test]
fn u14_a_fields_audience_is_swapped_or_switched_off_at_run_time() -> Outcome {
    let (mut sim, [ann, _], card) = table();
    sim.server_mut().join_group(ann, "red")?;
    let audiences = [
        (Audience::Everyone, [true, true]),
        (Audience::Server, [false, false]),
        (Audience::AllButOwner, [false, true]),
        (Audience::Group("red".into()), [true, false]),
        (Audience::Clients(vec![]), [false, false]),
        (Audience::Owner, [true, false]),
    ];
    for (value, (audience, gets)) in (10..).zip(audiences) {
        sim.server_mut().set_audience(card, Card::OWNER, audience.clone())?;
        assert_eq!(readings(&mut sim, card, Card::OWNER).iter().map(|read| *read != 0).collect::<Vec<_>>(), gets);
        sim.write(card, Card::OWNER, value);
        assert_eq!(readings(&mut sim, card, Card::OWNER), gets.map(|gets| u32::from(gets) * value), "{audience:?}");
    }
    Ok(())
}

#[test]
fn r11_showing_one_card_to_one_player_sends_its_old_value_with_the_next_update() -> Outcome {
    let (mut sim, [_, bob]) = game();
    let (shown, kept) = (sim.spawn(card(7)), sim.spawn(card(7)));
    sim.run(1000);
    sim.server_mut().set_audience(shown, Card::FACE, Audience::Clients(vec![bob]))?;
    sim.step();
    assert_eq!(sim.read(bob, shown, Card::FACE), 7);
    assert_eq!([shown, kept].map(|card| readings(&mut sim, card, Card::FACE)), [[0, 7], [0, 0]]);
    Ok(())
}

#[test]
fn c3_a_field_taken_away_and_given_back_unacknowledged_ends_with_its_current_value() -> Outcome {
    let (mut sim, [ann]) = game();
    let chest = sim.spawn(Chest { label: 0, gold: 5 });
    sim.give(chest, ann);
    sim.settle();
    sim.block(ann, Direction::ToServer);
    sim.world_mut().set_owner(chest, None)?;
    sim.step();
    assert_eq!(sim.read(ann, chest, Chest::GOLD), 0);
    sim.give(chest, ann);
    sim.step();
    assert_eq!(sim.read(ann, chest, Chest::GOLD), 5);
    Ok(())
}

#[test]
fn c3_outside_its_audience_a_field_reads_as_its_default_whatever_its_prefab_says() -> Outcome {
    #[derive(Replicate, Clone)]
    struct Hand {
        #[net(to = owner)]
        cards: Vec<u8>,
    }

    impl Default for Hand {
        fn default() -> Hand {
            Hand { cards: vec![1] }
        }
    }

    let (mut sim, [ann, bob]) = game();
    let prefab = sim.world_mut().add_prefab(PrefabDef::new("Dealt").with(Hand { cards: vec![2, 3] }))?;
    let hand = sim.world_mut().spawn_prefab(prefab, ())?;
    for (owner, other) in [(ann, bob), (bob, ann)] {
        sim.give(hand, owner);
        sim.settle();
        assert_eq!([owner, other].map(|client| sim.read(client, hand, Hand::CARDS)), [vec![2, 3], vec![1]]);
    }
    Ok(())
}

#[test]
fn a_server_only_field_cannot_be_opened_and_its_component_is_not_even_listed() {
    #[derive(Replicate, Default)]
    struct Traitor {
        #[net(to = server)]
        since: u32,
    }

    let (mut sim, [ann]) = game();
    let crewman = sim.spawn((Chest::default(), Traitor::default()));
    let error = sim.server_mut().set_audience(crewman, Traitor::SINCE, Audience::Everyone).unwrap_err();
    assert_says(error, "declare it `to = chosen` instead");
    sim.settle();
    assert!(sim.client(ann).world().has::<Chest>(crewman) && !sim.client(ann).world().has::<Traitor>(crewman));
}

#[test]
fn an_audience_is_not_inherited_by_a_later_entity() -> Outcome {
    let (mut sim, [ann]) = game();
    for _ in 0..3 {
        let cards: Vec<_> = (0..100).map(|_| sim.spawn(card(7))).collect();
        sim.settle();
        for card in cards {
            assert_eq!(sim.read(ann, card, Card::FACE), 0);
            sim.server_mut().set_audience(card, Card::FACE, Audience::Everyone)?;
            sim.world_mut().despawn(card)?;
        }
        sim.run(60);
    }
    Ok(())
}
