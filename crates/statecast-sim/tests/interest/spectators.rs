//! Seeing as another client.

use statecast::{Audience, ClientId, DropReason, EntityId, Role, Spectate, To, Visibility};
use statecast_sim::Sim;

use crate::support::*;

/// Ann plays, with a pawn that carries 5 gold, and Sam has no pawn.
fn arena() -> (Sim, [ClientId; 2], EntityId) {
    let (mut sim, [ann, sam]) = game();
    let pawn = sim.pawn_at(ann, [0.0; 3]);
    sim.world_mut().insert(pawn, Chest { label: 0, gold: 5 }).unwrap();
    sim.settle();
    (sim, [ann, sam], pawn)
}

#[test]
fn a_spectator_without_a_pawn_follows_the_players_view() -> Outcome {
    let (mut sim, [ann, sam], pawn) = arena();
    let (here, there) = (sim.place([9.0; 3]), sim.place([900.0; 3]));
    let banner = sim.spawn_as(Visibility::Group("red".into()), ());
    assert_eq!(sim.viewers(here), [ann]);
    sim.server_mut().spectate(sam, Some(Spectate::Public(ann)))?;
    assert_eq!([pawn, here, there].map(|entity| sim.viewers(entity).contains(&sam)), [true, true, false]);

    sim.write(pawn, Body::POSITION, [900.0; 3]);
    sim.server_mut().join_group(ann, "red")?;
    assert_eq!([here, there, banner].map(|entity| sim.viewers(entity).contains(&sam)), [false, true, true]);
    sim.server_mut().spectate(sam, None)?;
    assert_eq!([there, banner].map(|entity| sim.viewers(entity)), [[ann], [ann]]);
    Ok(())
}

#[test]
fn only_a_private_spectator_gets_owner_fields_chosen_fields_and_private_entities() -> Outcome {
    let (mut sim, [ann, sam], pawn) = arena();
    let (diary, letter) = (sim.spawn_as(Visibility::OwnerOnly, ()), sim.spawn_as(Visibility::Clients(vec![ann]), ()));
    let card = sim.spawn(Chest { label: 7, gold: 0 });
    sim.give(diary, ann);
    sim.server_mut().set_audience(card, Chest::LABEL, Audience::Clients(vec![ann]))?;
    let (public, private) = ((Spectate::Public(ann), [0, 0], false), (Spectate::Private(ann), [5, 7], true));
    for (spectate, fields, entities) in [public, private, public] {
        sim.server_mut().spectate(sam, Some(spectate))?;
        sim.settle();
        assert_eq!([sim.read(sam, pawn, Chest::GOLD), sim.read(sam, card, Chest::LABEL)], fields, "{spectate:?}");
        assert_eq!([diary, letter].map(|entity| sim.sees(sam, entity)), [entities; 2], "{spectate:?}");
    }
    Ok(())
}

#[test]
fn a_private_spectator_follows_what_the_player_gains_changes_and_loses() -> Outcome {
    let (mut sim, [ann, sam], _) = arena();
    let chest = sim.spawn(Chest { label: 0, gold: 1 });
    sim.server_mut().spectate(sam, Some(Spectate::Private(ann)))?;
    sim.settle();
    sim.give(chest, ann);
    sim.step();
    assert_eq!(sim.read(sam, chest, Chest::GOLD), 1);
    sim.write(chest, Chest::GOLD, 2);
    sim.step();
    assert_eq!(sim.read(sam, chest, Chest::GOLD), 2);
    sim.world_mut().set_owner(chest, None)?;
    sim.step();
    assert_eq!(sim.read(sam, chest, Chest::GOLD), 0);
    Ok(())
}

#[test]
fn a_spectator_owns_nothing_of_the_players_and_neither_makes_nor_gets_its_calls() -> Outcome {
    let (mut sim, [ann, sam], pawn) = arena();
    sim.server_mut().join_group(ann, "red")?;
    sim.server_mut().spectate(sam, Some(Spectate::Private(ann)))?;
    sim.settle();
    assert_eq!((sim.client(sam).owns(pawn), sim.client(sam).role(pawn)), (false, Some(Role::Simulated)));
    sim.client_mut(sam).call_on(pawn, &Use(0))?;
    for (number, to) in (0..).zip([To::Owner(pawn), To::Group("red"), To::Client(ann), To::Viewers(pawn)]) {
        sim.server_mut().call(to, &News(number))?;
    }
    sim.run(5);
    assert_eq!((sim.incoming_on_server(), reasons(sim.drops(sam))), (vec![], vec![DropReason::NotOwner]));
    assert_eq!(sim.ran::<News>(sam), [News(3)]);
    Ok(())
}

#[test]
fn a_spectator_cannot_make_open_calls_on_what_it_sees_through_the_player() -> Outcome {
    let (mut sim, [ann, sam], _) = arena();
    let door = sim.place([9.0; 3]);
    sim.server_mut().spectate(sam, Some(Spectate::Public(ann)))?;
    assert_eq!(sim.viewers(door), [ann, sam]);
    _ = (sim.client_mut(sam).call_on(door, &Knock)?, sim.client_mut(sam).call(&Use(1))?);
    sim.run(5);
    assert_eq!((sim.ran_on_server::<Knock>(), sim.ran_on_server::<Use>()), (vec![], vec![Use(1)]));
    assert_eq!(reasons(sim.drops(sam)), [DropReason::Spectating]);
    Ok(())
}

#[test]
fn spectating_is_not_passed_on_and_ends_when_the_player_leaves() -> Outcome {
    let (mut sim, [ann, sam], _) = arena();
    let (tom, tree) = (sim.join(clean()), sim.place([9.0; 3]));
    sim.server_mut().spectate(sam, Some(Spectate::Private(ann)))?;
    sim.server_mut().spectate(tom, Some(Spectate::Private(sam)))?;
    assert_eq!(sim.viewers(tree), [ann, sam]);
    sim.server_mut().kick(ann, "bedtime");
    assert_eq!(sim.viewers(tree), []);
    assert_says(sim.server_mut().spectate(sam, Some(Spectate::Public(ann))).unwrap_err(), "is not connected");
    assert_says(sim.server_mut().spectate(sam, Some(Spectate::Public(sam))).unwrap_err(), "cannot spectate itself");
    Ok(())
}
