//! Controllers whose clients have left, and what the next client gets with one.

use statecast::{Audience, ClientEvent, ClientId, EntityId, LeavePolicy, Refusal, Server, ServerSettings, Visibility};
use statecast_sim::Sim;

use crate::support::*;

/// A checked game that keeps what leavers had, with one who will leave, its controller, and one who stays.
fn keeping() -> (Sim, (ClientId, EntityId), ClientId) {
    let mut sim = Sim::with_server(Server::new(ServerSettings::default().leave_policy(LeavePolicy::Keep)).unwrap(), 1);
    sim.world_mut().register::<Chest>().unwrap();
    sim.check_contract();
    let [leaver, heir] = [sim.join(slow()), sim.join(slow())];
    sim.converge();
    let controller = sim.server().controller(leaver).unwrap();
    (sim, (leaver, controller), heir)
}

fn leave(sim: &mut Sim, client: ClientId) {
    sim.server_mut().kick(client, "bye");
    sim.converge();
}

#[test]
fn u1_a_vacant_controller_can_be_despawned_but_not_owned_parented_held_or_torn_off() -> Outcome {
    let (mut sim, (leaver, vacant), other) = keeping();
    let rock = sim.world_mut().spawn(())?;
    sim.server_mut().set_visibility(vacant, Visibility::Always)?;
    leave(&mut sim, leaver);
    let server = sim.server_mut();
    let refusals = [
        server.world_mut().set_owner(vacant, Some(rock)),
        server.world_mut().set_parent(vacant, Some(rock)),
        server.possess(other, vacant),
        server.set_authority(vacant, Some(other)),
        server.tear_off(vacant),
    ];
    refusals.into_iter().for_each(|refused| assert_says(refused, "is a controller, so it cannot be"));

    sim.client_mut(other).request_authority(vacant)?;
    sim.run(30);
    let refusal = Refusal::NotAllowed("that is a controller".into());
    assert!(sim.events(other).iter().any(|event| matches!(event, ClientEvent::Refused(it) if it.reason == refusal)));
    sim.world_mut().despawn(vacant)
}

#[test]
fn c3_a_secret_field_of_a_controller_stays_secret_when_it_is_reclaimed() -> Outcome {
    let (mut sim, (leaver, vacant), heir) = keeping();
    sim.world_mut().insert(vacant, chest(5))?;
    sim.server_mut().set_audience(vacant, Chest::ITEMS, Audience::Clients(Vec::new()))?;
    leave(&mut sim, leaver);
    sim.server_mut().reclaim(heir, vacant)?;
    sim.converge();
    let controller = sim.server().controller(heir).unwrap();
    assert_eq!(sim.world().get(controller), Ok(chest(5)));
    assert_eq!(sim.client(heir).world().get(controller), Ok(Chest { items: Vec::new(), gold: 5 }));
    Ok(())
}

#[test]
fn d13_what_was_classified_to_a_leaver_is_for_whoever_reclaims_its_controller() -> Outcome {
    let (mut sim, (leaver, vacant), heir) = keeping();
    let [hidden, open] = [sim.world_mut().spawn(chest(1))?, sim.world_mut().spawn(chest(2))?];
    [hidden, open].into_iter().try_for_each(|entity| sim.world_mut().set_owner(entity, Some(vacant)))?;
    sim.server_mut().set_visibility(hidden, Visibility::Clients(vec![leaver]))?;
    sim.server_mut().set_audience(open, Chest::ITEMS, Audience::Clients(vec![leaver]))?;
    leave(&mut sim, leaver);
    let chests = |sim: &Sim| [hidden, open].map(|entity| sim.client(heir).world().get::<Chest>(entity).ok());
    assert_eq!(chests(&sim), [None, Some(Chest::default())]);
    sim.server_mut().reclaim(heir, vacant)?;
    sim.converge();
    assert_eq!(chests(&sim), [Some(chest(1)), Some(chest(2))]);
    Ok(())
}

#[test]
fn c3_a_tracker_lists_what_changes_hands_with_its_owner_so_that_a_save_does_not_give_it_to_the_new_one() -> Outcome {
    let (mut sim, (first, _), second) = keeping();
    let [pawn, diary] = [sim.world_mut().spawn(())?, sim.world_mut().spawn(chest(1))?];
    sim.world_mut().set_owner(diary, Some(pawn))?;
    sim.server_mut().possess(first, pawn)?;
    sim.server_mut().set_visibility(diary, Visibility::Clients(vec![first]))?;
    sim.step();
    let mut tracker = sim.server_mut().track();
    sim.server_mut().possess(second, pawn)?;
    sim.step();
    assert!(tracker.take(sim.server()).contains(&diary));
    Ok(())
}

#[test]
fn c3_an_audience_outlasts_both_its_components_removal_and_a_reclaim() -> Outcome {
    let (mut sim, (leaver, vacant), heir) = keeping();
    sim.world_mut().insert(vacant, chest(5))?;
    sim.server_mut().set_audience(vacant, Chest::ITEMS, Audience::Clients(Vec::new()))?;
    sim.world_mut().remove::<Chest>(vacant)?;
    leave(&mut sim, leaver);
    let controller = sim.server().controller(heir).unwrap();
    sim.server_mut().reclaim(heir, vacant).and(sim.world_mut().insert(controller, chest(5)))?;
    sim.converge();
    assert_eq!(sim.client(heir).world().get(controller), Ok(Chest { items: Vec::new(), gold: 5 }));
    Ok(())
}

#[test]
fn c8_a_vacant_controller_outlasts_a_change_of_level() -> Outcome {
    let (mut sim, (leaver, vacant), heir) = keeping();
    let pawn = sim.world_mut().spawn(())?;
    sim.server_mut().possess(leaver, pawn)?;
    leave(&mut sim, leaver);
    sim.server_mut().change_level("two", &[pawn])?;
    sim.server_mut().reclaim(heir, vacant)?;
    assert_eq!(sim.server().pawn(heir), Some(pawn));
    Ok(())
}

#[test]
fn d13_what_is_classified_to_its_owner_is_its_owners_in_a_servers_snapshot() -> Outcome {
    let (mut old, (player, controller), _) = keeping();
    let diary = old.world_mut().spawn(chest(1))?;
    old.world_mut().set_owner(diary, Some(controller))?;
    old.server_mut().set_visibility(diary, Visibility::Clients(vec![player]))?;
    let mut new = Sim::new(1);
    new.server_mut().restore(&old.server().snapshot())?;
    let [back, stranger] = [new.join(slow()), new.join(slow())];
    new.settle();
    new.server_mut().reclaim(back, controller)?;
    new.settle();
    assert_eq!([back, stranger].map(|client| new.client(client).world().contains(diary)), [true, false]);
    Ok(())
}
