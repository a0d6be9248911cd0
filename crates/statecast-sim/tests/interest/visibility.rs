//! Who is sent which entity.

use statecast::{
    ClientEvent, ClientId, Departure, EntityId, ErrorKind, Forced, Replicate, ServerSettings, Visibility, World,
    WorldEvent,
};

use crate::support::*;

const FAR: [f64; 3] = [1e4, 0.0, 0.0];

#[test]
fn u15_a_client_sees_what_is_always_visible_its_pawn_and_what_it_owns_at_any_distance() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let (pawn, moon, rocket) = (sim.pawn_at(ann, [0.0; 3]), sim.spawn(Body { position: FAR }), sim.place(FAR));
    sim.world_mut().set_owner(rocket, Some(pawn))?;
    assert_eq!([moon, pawn, rocket].map(|entity| sim.viewers(entity)), [vec![ann, bob], vec![ann], vec![ann]]);
    Ok(())
}

#[test]
fn u16_an_entity_can_be_visible_as_its_owner_is_down_a_chain() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    _ = (sim.pawn_at(ann, [0.0; 3]), sim.pawn_at(bob, FAR));
    let guard = sim.place([0.0; 3]);
    let [gun, scope] = [(); 2].map(|()| sim.spawn_as(Visibility::AsOwner, ()));
    sim.world_mut().set_owner(scope, Some(gun))?;
    assert_eq!(sim.viewers(scope), []);
    sim.world_mut().set_owner(gun, Some(guard))?;
    assert_eq!(sim.viewers(scope), [ann]);
    sim.write(guard, Body::POSITION, FAR);
    assert_eq!(sim.viewers(scope), [bob]);
    sim.world_mut().despawn(guard)?;
    assert_eq!(sim.viewers(scope), []);
    Ok(())
}

#[test]
fn u17_an_owner_only_entity_goes_where_its_ownership_goes() {
    let (mut sim, [ann, bob]) = game();
    let diary = sim.spawn_as(Visibility::OwnerOnly, ());
    assert_eq!(sim.viewers(diary), []);
    for client in [ann, bob] {
        sim.give(diary, client);
        assert_eq!(sim.viewers(diary), [client]);
    }
}

#[test]
fn u18_an_attached_entity_is_visible_as_its_parent_is_wherever_it_lies_itself() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    _ = (sim.pawn_at(ann, [0.0; 3]), sim.pawn_at(bob, FAR));
    let (guard, hat) = (sim.place(FAR), sim.spawn_as(Visibility::AsParent, Body::default()));
    assert_eq!(sim.viewers(hat), []);
    sim.world_mut().set_parent(hat, Some(guard))?;
    assert_eq!(sim.viewers(hat), [bob]);
    sim.write(guard, Body::POSITION, [0.0; 3]);
    assert_eq!(sim.viewers(hat), [ann]);
    Ok(())
}

#[test]
fn u19_u21_a_hidden_entity_leaves_view_at_once_and_returns_with_its_current_state() -> Outcome {
    let (mut sim, [ann]) = game();
    let chest = sim.spawn(Chest::default());
    sim.settle();
    sim.server_mut().set_visibility(chest, Visibility::Hidden)?;
    sim.step();
    assert_eq!(sim.departures(ann, chest), [Departure::OutOfView]);
    sim.write(chest, Chest::LABEL, 7);
    sim.run(100);
    sim.server_mut().set_visibility(chest, Visibility::Always)?;
    sim.step();
    assert_eq!(sim.read(ann, chest, Chest::LABEL), 7);
    Ok(())
}

#[test]
fn d13_a_classified_child_is_seen_by_nobody_until_it_has_a_target_and_reports_changes() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let (player, classified) = (sim.spawn(()), sim.spawn_as(Visibility::Clients(vec![]), Chest::default()));
    sim.world_mut().set_parent(classified, Some(player))?;
    assert_eq!(sim.viewers(classified), []);
    sim.server_mut().set_visibility(classified, Visibility::Clients(vec![bob]))?;
    assert_eq!(sim.viewers(classified), [bob]);

    sim.client_mut(bob).world_mut().watch::<Chest>();
    sim.write(classified, Chest::LABEL, 7);
    sim.settle();
    let (Some(ClientEvent::World(event)), world) = (sim.events(bob).last(), sim.client(bob).world()) else { panic!() };
    assert_eq!((world.parent(event.entity()), event.change(world, Chest::LABEL)), (Some(player), Some((0, 7))));

    sim.server_mut().set_visibility(classified, Visibility::AsParent)?;
    assert_eq!(sim.viewers(classified), [ann, bob]);
    Ok(())
}

#[test]
fn a_room_is_seen_by_those_in_its_group() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let [hall, cellar] = ["hall", "cellar"].map(|room| sim.spawn_as(Visibility::Group(room.into()), ()));
    sim.server_mut().join_group(ann, "hall")?;
    sim.server_mut().join_group(bob, "hall")?;
    sim.server_mut().join_group(bob, "cellar")?;
    assert_eq!([hall, cellar].map(|room| sim.viewers(room)), [vec![ann, bob], vec![bob]]);
    sim.server_mut().leave_group(bob, "hall")?;
    assert_eq!([hall, cellar].map(|room| sim.viewers(room)), [[ann], [bob]]);
    Ok(())
}

#[test]
fn r12_an_entity_that_leaves_the_avatars_zone_is_gone_and_leaves_no_frozen_copy() -> Outcome {
    #[derive(Replicate, Default, PartialEq)]
    struct Zone {
        number: u8,
    }

    let (mut sim, [ann]) = game();
    let (avatar, wolf) = (sim.spawn(Zone { number: 1 }), sim.spawn_as(Visibility::Rule, Zone { number: 1 }));
    sim.server_mut().possess(ann, avatar)?;
    let same_zone = |world: &World, _: ClientId, entity: EntityId| world.get::<Zone>(entity) == world.get(avatar);
    assert_eq!(sim.viewers(wolf), [], "the rule has not been asked yet");
    sim.server_mut().apply_rule(same_zone);
    assert_eq!(sim.viewers(wolf), [ann]);
    sim.write(wolf, Zone::NUMBER, 2);
    sim.server_mut().apply_rule(same_zone);
    assert_eq!(sim.viewers(wolf), []);
    assert_eq!(sim.departures(ann, wolf), [Departure::OutOfView]);
    Ok(())
}

#[test]
fn the_rules_apply_in_the_documented_order() -> Outcome {
    use Visibility::{Always, AsOwner, AsParent, Clients, Distance, Group, Hidden, OwnerOnly, Rule};
    let (mut sim, [ann]) = game();
    let (shown, unseen) = (sim.spawn(()), sim.spawn_as(Hidden, ()));
    let (parents, forces) = ([None, Some(shown), Some(unseen)], [None, Some(Forced::On), Some(Forced::Off)]);
    let cases = parents.into_iter().flat_map(|parent| forces.map(|forced| (parent, forced)));
    let cases: Vec<_> = cases.flat_map(|case| [(case, false), (case, true)]).collect();
    let rules = [Always, OwnerOnly, AsOwner, AsParent, Hidden, Clients(vec![]), Clients(vec![ann]), Distance, Rule];
    let entity = sim.spawn(Body::default());
    for rule in rules.into_iter().chain([Group("red".into())]) {
        for &((parent, forced), owned) in &cases {
            sim.server_mut().set_visibility(entity, rule.clone())?;
            sim.server_mut().force_visibility(entity, ann, forced)?;
            sim.world_mut().set_parent(entity, parent)?;
            let owner = sim.server().controller(ann).filter(|_| owned);
            sim.world_mut().set_owner(entity, owner)?;
            let expected = match (&rule, forced) {
                _ if parent == Some(unseen) => false,
                (_, Some(forced)) => forced == Forced::On,
                (Hidden, _) => false,
                (Clients(clients), _) => clients.contains(&ann),
                _ if owned => true,
                (AsParent, _) => parent.is_some(),
                (rule, _) => *rule == Always,
            };
            assert_eq!(sim.viewers(entity) == [ann], expected, "{rule:?}, {forced:?}, {parent:?}, owned: {owned}");
            assert_says(sim.server().explain(ann, entity), if expected { "1 sees" } else { "1 does not see" });
        }
    }
    Ok(())
}

#[test]
fn a_client_sees_its_controller_whatever_the_rules_say() -> Outcome {
    let (mut sim, [ann]) = game();
    let controller = sim.server().controller(ann).unwrap();
    sim.server_mut().set_visibility(controller, Visibility::Hidden)?;
    sim.server_mut().force_visibility(controller, ann, Some(Forced::Off))?;
    assert_eq!(sim.viewers(controller), [ann]);
    Ok(())
}

#[test]
fn forcing_touches_one_client_and_is_not_inherited_by_a_later_entity() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    for _ in 0..3 {
        let [spy, rock] = [Visibility::Hidden, Visibility::Always].map(|visibility| sim.spawn_as(visibility, ()));
        assert_eq!([spy, rock].map(|entity| sim.viewers(entity)), [vec![], vec![ann, bob]]);
        sim.server_mut().force_visibility(spy, ann, Some(Forced::On))?;
        sim.server_mut().force_visibility(rock, ann, Some(Forced::Off))?;
        assert_eq!([spy, rock].map(|entity| sim.viewers(entity)), [[ann], [bob]]);
        [spy, rock].into_iter().try_for_each(|entity| sim.world_mut().despawn(entity))?;
        sim.run(60);
    }
    Ok(())
}

#[test]
fn c4_an_entity_that_flickers_on_a_bad_link_appears_and_disappears_in_turn() -> Outcome {
    let (mut sim, [ann]) = game_with(ServerSettings::default(), rough(), 1);
    let ghost = sim.spawn(Chest::default());
    for round in 0..=200 {
        sim.server_mut().set_visibility(ghost, if round % 2 == 0 { Visibility::Always } else { Visibility::Hidden })?;
        sim.write(ghost, Chest::LABEL, round);
        sim.run(1 + u64::from(noise(round.into()) % 4));
    }
    sim.settle();
    let appeared = |event: &ClientEvent| matches!(event, ClientEvent::World(WorldEvent::Appeared { .. }));
    let turns: Vec<_> = sim.events(ann).iter().map(appeared).collect();
    assert!(turns.len() > 50 && turns[0] && turns.windows(2).all(|pair| pair[0] != pair[1]), "{turns:?}");
    assert_eq!(sim.read(ann, ghost, Chest::LABEL), 200);
    Ok(())
}

#[test]
fn a_rule_for_an_entity_or_client_that_is_gone_is_an_error() -> Outcome {
    let (mut sim, [ann]) = game();
    let (rock, gone) = (sim.spawn(()), sim.spawn(()));
    sim.world_mut().despawn(gone)?;
    let server = sim.server_mut();
    server.kick(ann, "bedtime");
    assert_eq!(server.set_visibility(gone, Visibility::Hidden).unwrap_err().kind(), ErrorKind::NoEntity);
    assert_eq!(server.force_visibility(rock, ann, None).unwrap_err().kind(), ErrorKind::NoClient);
    assert_eq!(server.join_group(ann, "red").unwrap_err().kind(), ErrorKind::NoClient);
    Ok(())
}
