//! What an entity kept from clients, it keeps from them on the next server too (C3).

use statecast::{Audience, EntityId, Forced, Migration, Replicate, Server, Snapshot, Visibility};
use statecast_sim::Sim;

use crate::support::*;

const NOBODY: Audience = Audience::Clients(Vec::new());

/// What a stranger reads of an entity once a new game has imported it, and shown it if `is_shown`.
fn read_chest(snapshot: &Snapshot, entity: EntityId, is_shown: bool) -> Option<Chest> {
    let (mut sim, client) = game(slow(), 1);
    sim.server_mut().import(snapshot, None).unwrap();
    if is_shown {
        sim.server_mut().set_visibility(entity, Visibility::Always).unwrap();
    }
    sim.server_mut().join_group(client, "red").unwrap();
    sim.converge();
    sim.client(client).world().get(entity).ok()
}

/// A server with a chest whose items are for nobody.
fn with_secret() -> Outcome<(Server, EntityId)> {
    let mut old = server(2);
    let entity = old.world_mut().spawn(chest(5))?;
    old.set_audience(entity, Chest::ITEMS, NOBODY)?;
    Ok((old, entity))
}

#[test]
fn c3_an_entity_that_comes_without_the_ancestor_that_hid_it_is_hidden() -> Outcome {
    use Visibility::{Always, AsParent, Distance, Group, Hidden, OwnerOnly};
    let [red, blue] = ["red", "blue"].map(|name| Group(name.into()));
    for (top, own, is_seen) in [
        (Always, Always, true),
        (Distance, Always, true),
        (red.clone(), red.clone(), true),
        (blue, red, false),
        (Hidden, Always, false),
        (OwnerOnly, Always, false),
        (AsParent, Always, false),
    ] {
        let mut old = server(2);
        let [room, deck, card] = [(); 3].map(|()| old.world_mut().spawn(chest(0)).unwrap());
        old.world_mut().set_parent(deck, Some(room)).and(old.world_mut().set_parent(card, Some(deck)))?;
        old.set_visibility(room, top.clone()).and(old.set_visibility(deck, AsParent))?;
        old.set_visibility(card, own)?;
        assert_eq!(read_chest(&old.export(&[card]), card, false).is_some(), is_seen, "under {top:?}");
    }
    Ok(())
}

#[test]
fn c3_an_entity_that_comes_with_its_parent_keeps_its_own_rule() -> Outcome {
    let ((mut sim, client), mut old) = (game(slow(), 1), server(2));
    let [deck, card] = [old.world_mut().spawn(())?, old.world_mut().spawn(Ball(1))?];
    old.world_mut().set_parent(card, Some(deck)).and(old.set_visibility(deck, Visibility::Hidden))?;
    sim.server_mut().import(&old.snapshot(), None)?;
    sim.server_mut().set_visibility(deck, Visibility::Always)?;
    sim.converge();
    assert_eq!(sim.client(client).world().get(card), Ok(Ball(1)));
    Ok(())
}

#[test]
fn c3_a_pawn_that_comes_without_its_secret_vehicle_is_seen_by_its_player_alone() -> Outcome {
    let (mut old, rider) = game(slow(), 1);
    old.converge();
    let [boat, pawn] = [old.world_mut().spawn(())?, old.world_mut().spawn(Ball(1))?];
    old.world_mut().set_parent(pawn, Some(boat)).and(old.server_mut().possess(rider, pawn))?;
    old.server_mut().set_visibility(boat, Visibility::Group("crew".into()))?;
    let controller = old.server().controller(rider).unwrap();

    let mut new = Sim::with_server(server(2), 1);
    let [player, stranger] = [new.join(slow()), new.join(slow())];
    new.settle();
    new.server_mut().import(&old.server().export(&[controller, pawn]), None)?;
    new.server_mut().reclaim(player, controller)?;
    new.settle();
    assert_eq!([player, stranger].map(|client| new.client(client).world().contains(pawn)), [true, false]);
    Ok(())
}

#[test]
fn c3_a_tracker_lists_the_descendants_of_an_entity_that_is_hidden_or_put_under_another() -> Outcome {
    let mut sim = Sim::new(1);
    let [room, deck, card] = [(); 3].map(|()| sim.world_mut().spawn(()).unwrap());
    sim.world_mut().set_parent(card, Some(deck))?;
    sim.step();
    let mut tracker = sim.server_mut().track();
    sim.world_mut().set_parent(deck, Some(room))?;
    sim.step();
    assert_eq!(tracker.take(sim.server()), [deck, card]);
    sim.server_mut().set_visibility(room, Visibility::Hidden)?;
    assert_eq!(tracker.take(sim.server()), [room, deck, card]);
    Ok(())
}

#[test]
fn c3_a_secret_field_is_secret_again_after_a_program_that_lacks_it_or_never_sends_it() -> Outcome {
    #[derive(Replicate, Default)]
    #[net(name = "Chest")]
    struct Lacking {
        gold: u32,
    }
    #[derive(Replicate, Default)]
    #[net(name = "Chest")]
    struct Silent {
        #[net(to = server)]
        items: Vec<String>,
        gold: u32,
    }

    let (old, entity) = with_secret()?;
    let (mut lacking, mut silent, mut again) = (server(3), server(4), server(5));
    lacking.world_mut().register::<Lacking>().and(silent.world_mut().register::<Silent>())?;
    again.world_mut().register::<Lacking>()?;
    lacking.import(&old.snapshot(), None).and(silent.import(&old.snapshot(), None))?;
    again.import(&lacking.snapshot(), None)?;
    for between in [lacking, silent, again] {
        assert_eq!(read_chest(&between.snapshot(), entity, false), Some(Chest::default()));
        let mut last = server(6);
        last.world_mut().register::<Chest>().and(last.import(&between.snapshot(), None))?;
        assert_eq!((last.world().get(entity), last.world().components(entity).count()), (Ok(chest(5)), 1));
    }
    Ok(())
}

#[test]
fn c3_a_field_that_a_migration_moves_to_another_component_takes_its_audience() -> Outcome {
    #[derive(Replicate, Debug, Default, PartialEq)]
    struct Bag {
        items: Vec<String>,
    }

    let ((old, entity), mut new) = (with_secret()?, Sim::new(1));
    new.world_mut().register::<Bag>()?;
    let migrate = |entity: &mut Migration| {
        entity.move_field("Chest", "items", "Bag");
        Ok(())
    };
    new.server_mut().import(&old.snapshot(), Some(&migrate))?;
    let client = new.join(slow());
    new.settle();
    let bags = [new.world(), new.client(client).world()].map(|world| world.get::<Bag>(entity).unwrap().items);
    assert_eq!(bags, [chest(0).items, Vec::new()]);
    Ok(())
}

#[test]
fn c3_the_servers_copy_of_what_was_torn_off_keeps_its_audiences() -> Outcome {
    let (mut old, entity) = with_secret()?;
    old.tear_off(entity)?;
    assert_eq!(read_chest(&old.snapshot(), entity, true), Some(Chest::default()));
    Ok(())
}

#[test]
fn c3_hiding_what_was_torn_off_or_is_a_mirror_is_an_error_since_it_would_not_hold() -> Outcome {
    let ((mut sim, client), (home, mirror)) = (game(slow(), 1), with_secret()?);
    sim.converge();
    let (torn, server) = (sim.world_mut().spawn(chest(1))?, sim.server_mut());
    server.tear_off(torn).and(server.mirror(&home.snapshot(), None))?;
    for (entity, words) in [(torn, "was torn off"), (mirror, "is read-only")] {
        assert_says(server.set_visibility(entity, Visibility::Hidden), words);
        assert_says(server.set_audience(entity, Chest::GOLD, NOBODY), words);
        assert_says(server.set_radius(entity, Some(1.0)), words);
        assert_says(server.set_priority(entity, 2.0), words);
        assert_says(server.set_send_rate(entity, Some(1.0)), words);
    }
    assert_says(server.force_visibility(torn, client, Some(Forced::Off)), "was torn off");
    server.force_visibility(mirror, client, Some(Forced::Off)).and(server.mirror(&home.snapshot(), None))?;
    sim.converge();
    assert!(!sim.client(client).world().contains(mirror));
    Ok(())
}

#[test]
fn c3_a_field_whose_sync_was_off_takes_the_narrower_audience_of_a_later_schema() -> Outcome {
    #[derive(Replicate, Default)]
    #[net(name = "Ball")]
    struct PrivateBall(#[net(to = owner)] i32);

    let (mut old, mut new) = (server(2), Sim::new(1));
    let (ball, component) = (old.world_mut().spawn(Ball(7))?, old.world().component_id::<Ball>()?);
    old.set_sync(ball, component, false)?;
    new.world_mut().register::<PrivateBall>()?;
    new.server_mut().import(&old.export(&[ball]), None)?;
    let client = new.join(slow());
    new.settle();
    assert_eq!([new.world(), new.client(client).world()].map(|it| it.get::<PrivateBall>(ball).unwrap().0), [7, 0]);
    Ok(())
}
