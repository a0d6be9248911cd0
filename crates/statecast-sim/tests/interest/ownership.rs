//! Controllers, chains of owners, pawns, and what a leaver leaves.

use statecast::{
    ClientEvent, ClientId, Departure, EntityId, ErrorKind, LeavePolicy, Role, ServerEvent, ServerSettings, Visibility,
};
use statecast_sim::Sim;

use crate::support::*;

/// What a client was told that it gained and lost, each sorted.
fn handovers(sim: &Sim, client: ClientId) -> (Vec<EntityId>, Vec<EntityId>) {
    let (mut gained, mut lost) = (Vec::new(), Vec::new());
    for event in sim.events(client) {
        match event {
            ClientEvent::OwnershipGained { entity, .. } => gained.push(*entity),
            ClientEvent::OwnershipLost { entity, .. } => lost.push(*entity),
            _ => {}
        }
    }
    gained.sort();
    lost.sort();
    (gained, lost)
}

fn pawns(sim: &Sim, client: ClientId) -> Vec<Option<EntityId>> {
    let pawn = |event: &ClientEvent| if let ClientEvent::Possessed { pawn, .. } = event { Some(*pawn) } else { None };
    sim.events(client).iter().filter_map(pawn).collect()
}

#[test]
fn u1_each_connection_gets_a_controller_that_it_alone_sees_and_owns() {
    let (mut sim, clients) = game::<2>();
    for client in clients {
        let controller = sim.server().controller(client).unwrap();
        assert_eq!(sim.client(client).controller(), Some(controller));
        assert_eq!(sim.viewers(controller), [client]);
        assert_eq!(sim.client(client).owned().collect::<Vec<_>>(), [controller]);
    }
}

#[test]
fn u1_a_controller_cannot_be_despawned_owned_possessed_or_torn_off() {
    let (mut sim, [ann, bob]) = game();
    let (controller, rock) = (sim.server().controller(ann).unwrap(), sim.spawn(()));
    let refusals = [
        sim.world_mut().despawn(controller),
        sim.world_mut().set_owner(controller, Some(rock)),
        sim.server_mut().possess(bob, controller),
        sim.server_mut().tear_off(controller),
    ];
    for refusal in refusals {
        assert_says(refusal.unwrap_err(), "is the controller of client 1");
    }
    assert_eq!(sim.viewers(controller), [ann]);
}

#[test]
fn u2_the_controller_at_the_top_of_a_chain_of_any_depth_owns_all_of_it() -> Outcome {
    let (mut sim, [ann]) = game();
    let chain: Vec<_> = (0..2000).map(|_| sim.spawn(())).collect();
    chain.windows(2).try_for_each(|pair| sim.world_mut().set_owner(pair[1], Some(pair[0])))?;
    assert_eq!(sim.world().owning_client(chain[1999]), None);

    sim.give(chain[0], ann);
    sim.settle();
    assert_eq!(sim.world().owning_client(chain[1999]), Some(ann));
    assert!(chain.iter().all(|link| sim.client(ann).owns(*link)));

    sim.world_mut().set_owner(chain[1000], None)?;
    sim.settle();
    assert_eq!(handovers(&sim, ann).1, chain[1000..]);
    Ok(())
}

#[test]
fn u2_a_cycle_of_owners_is_refused_and_changes_nothing() -> Outcome {
    let (mut sim, [ann]) = game();
    let [bag, purse, coin] = [(); 3].map(|()| sim.spawn(()));
    sim.give(bag, ann);
    sim.world_mut().set_owner(purse, Some(bag))?;
    sim.world_mut().set_owner(coin, Some(purse))?;
    for owner in [bag, purse, coin] {
        assert_eq!(sim.world_mut().set_owner(bag, Some(owner)).unwrap_err().kind(), ErrorKind::Cycle);
    }
    assert_eq!(sim.world().owning_client(coin), Some(ann));
    Ok(())
}

#[test]
fn u2_a_client_knows_what_it_owns_through_a_link_that_it_cannot_see() -> Outcome {
    let (mut sim, [ann]) = game();
    let (vault, chest) = (sim.spawn_as(Visibility::Hidden, ()), sim.spawn(Chest { label: 0, gold: 5 }));
    sim.give(vault, ann);
    sim.world_mut().set_owner(chest, Some(vault))?;
    sim.settle();
    assert!(!sim.sees(ann, vault) && sim.client(ann).owns(chest));
    assert_eq!(sim.read(ann, chest, Chest::GOLD), 5);
    Ok(())
}

#[test]
fn u2_what_a_despawned_entity_owned_goes_to_the_server() -> Outcome {
    let (mut sim, [ann]) = game();
    let (pawn, chest) = (sim.pawn_at(ann, [0.0; 3]), sim.spawn(Chest { label: 0, gold: 5 }));
    sim.world_mut().set_owner(chest, Some(pawn))?;
    sim.settle();
    sim.world_mut().despawn(pawn)?;
    sim.settle();
    assert_eq!(handovers(&sim, ann).1, [pawn, chest]);
    assert_eq!(pawns(&sim, ann), [Some(pawn), None]);
    assert_eq!((sim.world().owner(chest), sim.read(ann, chest, Chest::GOLD)), (None, 0));
    Ok(())
}

#[test]
fn u2_only_the_server_links_owners() {
    let (mut sim, [ann]) = game();
    let chest = sim.spawn(Chest::default());
    sim.settle();
    let controller = sim.client(ann).controller();
    assert_says(sim.client_mut(ann).world_mut().set_owner(chest, controller).unwrap_err(), "only the server");
}

#[test]
fn u3_possessing_owns_the_pawn_and_unpossessing_ends_that() -> Outcome {
    let (mut sim, [ann]) = game();
    let horse = sim.spawn(Body::default());
    sim.server_mut().possess(ann, horse)?;
    sim.settle();
    assert_eq!(sim.world().owner(horse), sim.server().controller(ann));
    assert_eq!((sim.server().pawn(ann), sim.client(ann).pawn()), (Some(horse), Some(horse)));

    sim.server_mut().unpossess(ann)?;
    sim.settle();
    assert_eq!((sim.world().owner(horse), sim.server().pawn(ann)), (None, None));
    assert_eq!(pawns(&sim, ann), [Some(horse), None]);
    assert_eq!(handovers(&sim, ann), (vec![horse], vec![horse]));
    Ok(())
}

#[test]
fn u3_taking_another_clients_pawn_frees_ones_own_and_unpossesses_the_other() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let (horse, mule) = (sim.pawn_at(ann, [0.0; 3]), sim.pawn_at(bob, [0.0; 3]));
    sim.settle();
    sim.server_mut().possess(bob, horse)?;
    sim.settle();
    assert_eq!(pawns(&sim, ann), [Some(horse), None]);
    assert_eq!(pawns(&sim, bob), [Some(mule), Some(horse)]);
    assert_eq!(sim.world().owning_client(mule), None);
    Ok(())
}

#[test]
fn u4_one_link_hands_over_calls_visibility_and_owner_fields_of_all_below_it_in_one_tick() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let (cart, chest) = (sim.spawn(()), sim.spawn(Chest { label: 0, gold: 5 }));
    let map = sim.spawn_as(Visibility::OwnerOnly, ());
    sim.world_mut().set_owner(chest, Some(cart))?;
    sim.world_mut().set_owner(map, Some(chest))?;
    sim.give(cart, ann);
    sim.settle();
    sim.clear_logs();

    sim.give(cart, bob);
    sim.server_mut().call_on(map, &Hint(1))?;
    sim.step();
    assert_eq!(handovers(&sim, ann), (vec![], vec![cart, chest, map]));
    assert_eq!(handovers(&sim, bob), (vec![cart, chest, map], vec![]));
    assert_eq!([ann, bob].map(|client| sim.read(client, chest, Chest::GOLD)), [0, 5]);
    assert_eq!([ann, bob].map(|client| sim.sees(client, map)), [false, true]);
    assert_eq!([ann, bob].map(|client| sim.ran::<Hint>(client)), [vec![], vec![Hint(1)]]);
    Ok(())
}

#[test]
fn u25_a_client_is_autonomous_for_what_it_controls_and_simulates_the_rest() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let (pawn, sword, ghost) = (sim.spawn(()), sim.spawn(()), sim.spawn_as(Visibility::Hidden, ()));
    sim.server_mut().possess(ann, pawn)?;
    sim.world_mut().set_owner(sword, Some(pawn))?;
    sim.settle();
    let controller = sim.client(ann).controller().unwrap();
    let roles = |client| [controller, pawn, sword, ghost].map(|entity| sim.client(client).role(entity));
    assert_eq!(roles(ann), [Some(Role::Autonomous), Some(Role::Autonomous), Some(Role::Simulated), None]);
    assert_eq!(roles(bob), [None, Some(Role::Simulated), Some(Role::Simulated), None]);
    Ok(())
}

#[test]
fn r16_a_new_owner_reads_the_owner_field_when_it_is_told_and_nobody_else_ever_does() {
    for seed in 0..20 {
        let (mut sim, [ann, bob]) = game_with(ServerSettings::default(), rough(), seed);
        let chest = sim.spawn(Chest { label: 0, gold: 5 });
        sim.settle();
        sim.give(chest, ann);
        let mut watch = Watch(|client, _| {
            let gold = client.world().get_field(chest, Chest::GOLD).unwrap();
            assert_eq!(gold, if client.owns(chest) { 5 } else { 0 }, "seed {seed}");
        });
        (0..90).for_each(|_| sim.step_with(&mut watch));
        assert_eq!([ann, bob].map(|client| handovers(&sim, client).0), [vec![chest], vec![]]);
    }
}

#[test]
fn r25_a_leaver_causes_no_gap_in_anothers_public_or_private_state() {
    let (mut sim, [ann, bob, cat]) = game();
    let chests = [ann, bob, cat].map(|client| {
        let chest = sim.spawn(Chest::default());
        sim.give(chest, client);
        (client, chest)
    });
    for tick in 1..=110 {
        if tick == 10 {
            sim.client_mut(bob).disconnect("bedtime");
        }
        for (_, chest) in chests {
            sim.world_mut().set(chest, Chest { label: tick, gold: tick }).ok();
        }
        sim.step();
        for (client, chest) in [chests[0], chests[2]] {
            assert_eq!([Chest::LABEL, Chest::GOLD].map(|field| sim.read(client, chest, field)), [tick, tick]);
        }
    }
    assert_eq!(sim.server().clients().collect::<Vec<_>>(), [ann, cat]);
}

/// Kicks a client whose controller owns a pawn that owns a sword. Returns those three, and a client that stays.
fn leave(policy: LeavePolicy) -> Outcome<(Sim, [EntityId; 3], ClientId)> {
    let (mut sim, [ann, bob]) = game_with(ServerSettings::default().leave_policy(policy), clean(), 1);
    let (controller, pawn, sword) = (sim.server().controller(ann).unwrap(), sim.spawn(()), sim.spawn(()));
    sim.server_mut().possess(ann, pawn)?;
    sim.world_mut().set_owner(sword, Some(pawn))?;
    sim.settle();
    sim.server_mut().kick(ann, "bedtime");
    sim.settle();
    Ok((sim, [controller, pawn, sword], bob))
}

#[test]
fn a_leavers_entities_are_despawned_by_default() -> Outcome {
    let (sim, entities, bob) = leave(LeavePolicy::default())?;
    assert_eq!(entities.map(|entity| sim.world().contains(entity)), [false; 3]);
    assert_eq!(sim.departures(bob, entities[2]), [Departure::Despawned]);
    Ok(())
}

#[test]
fn a_leavers_entities_can_be_kept_for_another_client_to_take_up() -> Outcome {
    let (mut sim, [controller, pawn, sword], bob) = leave(LeavePolicy::Keep)?;
    assert_eq!((sim.world().owner(pawn), sim.world().owning_client(sword)), (Some(controller), None));
    sim.server_mut().possess(bob, pawn)?;
    sim.world_mut().despawn(controller)?;
    sim.settle();
    assert_eq!(handovers(&sim, bob).0, [pawn, sword]);
    Ok(())
}

#[test]
fn a_leavers_entities_can_go_to_the_server() -> Outcome {
    let (sim, [controller, pawn, sword], bob) = leave(LeavePolicy::ToServer)?;
    assert!(!sim.world().contains(controller) && sim.sees(bob, pawn));
    assert_eq!((sim.world().owner(pawn), sim.world().owner(sword)), (None, Some(pawn)));
    Ok(())
}

#[test]
fn the_handler_of_left_can_rescue_an_entity_from_the_policy() -> Outcome {
    let (mut sim, [ann, bob]) = game();
    let (hero, flag) = (sim.pawn_at(ann, [0.0; 3]), sim.spawn(()));
    sim.world_mut().set_owner(flag, Some(hero))?;
    sim.server_mut().kick(ann, "bedtime");
    let left = sim.server_mut().poll_event();
    assert!(matches!(left, Some(ServerEvent::Left { pawn, .. }) if pawn == Some(hero)), "{left:?}");
    sim.give(flag, bob);
    sim.settle();
    assert!(!sim.world().contains(hero) && sim.client(bob).owns(flag));
    Ok(())
}
