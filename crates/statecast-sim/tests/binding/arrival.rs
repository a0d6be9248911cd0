//! From an entity's arrival on a client to the end of its object.

use statecast::{ClientBinder, ClientSettings, Disposal, ErrorKind, Visibility};

use crate::support::*;

#[test]
fn l4_an_entity_arrives_is_queued_made_bound_and_activated_in_that_order() {
    let (mut game, client) = Game::with_client();
    let orc = game.arrive((Health(5), Bag::default()));
    assert_eq!(game.story(client, orc), ["appeared", "spawn"]);
    assert_eq!((game.player(client).binder.waiting(), game.player(client).binder.is_active(orc)), (1, false));

    game.provide(client, orc, 7);
    assert_eq!(game.story(client, orc), ["made 7", "bound Health", "bound Bag", "activated"]);
    let binder = &game.player(client).binder;
    assert_eq!((binder.object(orc), binder.entity(&7), binder.is_active(orc)), (Some(&7), Some(orc), true));
    assert_eq!((binder.waiting(), binder.held_bytes()), (0, 0));
}

#[test]
fn l4_a_despawn_cancels_a_spawn_and_a_late_object_is_refused() {
    let (mut game, client) = Game::with_client();
    let orc = game.arrive(Health(5));
    game.serve(|server| server.world_mut().set(orc, Health(4)));
    game.serve(|server| server.world_mut().despawn(orc));
    assert_eq!(game.story(client, orc), ["appeared", "spawn", "cancelled", "disappeared Despawned"]);

    let binder = &mut game.player(client).binder;
    assert_eq!(binder.provide(orc, 7).unwrap_err().kind(), ErrorKind::NoEntity);
    assert_eq!((binder.entity(&7), binder.waiting(), binder.held_bytes()), (None, 0, 0));
}

#[test]
fn l4_an_entity_that_leaves_view_and_returns_starts_again_without_its_old_changes() {
    let (mut game, client) = Game::with_client();
    let orc = game.arrive(Health(5));
    game.serve(|server| server.world_mut().set(orc, Health(4)));
    game.serve(|server| server.set_visibility(orc, Visibility::Hidden));
    game.serve(|server| server.set_visibility(orc, Visibility::Always));
    game.provide(client, orc, 7);
    let again = ["appeared", "spawn", "made 7", "bound Health", "activated"];
    assert_eq!(
        game.story(client, orc),
        [&["appeared", "spawn", "cancelled", "disappeared OutOfView"][..], &again].concat()
    );
}

#[test]
fn c5_a_parent_is_activated_before_its_children_even_through_one_with_no_object() -> Outcome {
    let (mut game, client) = Game::with_client();
    let world = game.world_mut();
    let [knight, sword] = [world.spawn(Health(1))?, world.spawn(Health(2))?];
    let socket = world.spawn(())?;
    world.set_parent(socket, Some(knight))?;
    world.set_parent(sword, Some(socket))?;
    game.play();

    game.provide(client, sword, 2);
    assert_eq!(game.story(client, sword), ["appeared", "spawn", "made 2"]);
    game.provide(client, knight, 1);
    assert_eq!(game.player(client).log.who("activated"), [knight, sword]);

    game.serve(|server| server.world_mut().despawn(knight));
    assert_eq!(game.player(client).log.only(&["Delete"]), ["Delete 2", "Delete 1"]);
    Ok(())
}

#[test]
fn an_object_that_waits_for_its_parent_is_handed_back_if_both_go() -> Outcome {
    let (mut game, client) = Game::with_client();
    let [knight, sword] = [game.world_mut().spawn(Health(1))?, game.world_mut().spawn(Health(2))?];
    game.serve(|server| server.world_mut().set_parent(sword, Some(knight)));
    game.provide(client, sword, 2);
    game.serve(|server| server.world_mut().despawn(knight));
    assert_eq!(game.story(client, sword)[2..], ["made 2", "cancelled", "Delete 2", "disappeared Despawned"]);
    Ok(())
}

#[test]
fn a_child_that_is_taken_from_a_slow_parent_stops_waiting() -> Outcome {
    let (mut game, client) = Game::with_client();
    let [knight, sword] = [game.world_mut().spawn(Health(1))?, game.world_mut().spawn(Health(2))?];
    game.serve(|server| server.world_mut().set_parent(sword, Some(knight)));
    game.provide(client, sword, 2);
    game.serve(|server| server.world_mut().set_parent(sword, None));
    assert!(game.player(client).binder.is_active(sword));
    Ok(())
}

#[test]
fn an_active_object_hears_of_a_new_parent_once_that_is_active() {
    let (mut game, client) = Game::with_client();
    let sword = game.active(client, 2, Health(2));
    let knight = game.arrive(Health(1));
    game.serve(|server| server.world_mut().set_parent(sword, Some(knight)));
    game.serve(|server| server.world_mut().set(sword, Health(3)));
    assert_eq!(game.story(client, sword), ["changed Int(2) to Int(3)"]);
    game.provide(client, knight, 1);
    assert_eq!(game.story(client, sword), ["reparented"]);
}

#[test]
fn c5_a_reference_resolves_when_its_target_has_an_active_object() {
    let (mut game, client) = Game::with_client();
    let hare = game.arrive(Health(1));
    let hound = game.active(client, 2, Follow { target: Some(hare), speed: 1 });
    game.provide(client, hare, 1);
    assert_eq!(game.story(client, hound), ["resolved"]);
}

#[test]
fn loaded_waits_for_the_objects_of_all_that_was_there() {
    let mut game = Game::on(server());
    let (tree, rock) = (game.arrive(Health(1)), game.arrive(Health(2)));
    let client = game.add(ClientSettings::default(), ClientBinder::default());
    game.provide(client, tree, 1);
    game.arrive(Health(3));
    assert_eq!(game.player(client).log.only(&["Loaded"]), NOTHING);
    game.provide(client, rock, 2);
    assert_eq!(game.player(client).log.only(&["Loaded", "activated"]), ["activated", "activated", "Loaded"]);
}

#[test]
fn l5_an_object_is_deleted_by_default_when_its_entity_goes_for_any_reason() {
    let (mut game, client) = Game::with_client();
    let [dead, far, last] = [1, 2, 3].map(|object| game.active(client, object, Health(1)));
    game.serve(|server| server.world_mut().despawn(dead));
    game.serve(|server| server.set_visibility(far, Visibility::Hidden));
    game.server_mut().kick(client, "bye");
    game.play();
    assert_eq!(game.story(client, dead), ["Delete 1", "disappeared Despawned"]);
    assert_eq!(game.story(client, far), ["Delete 2", "disappeared OutOfView"]);
    assert_eq!(game.story(client, last), ["Delete 3", "disappeared Disconnected"]);
    assert_eq!(game.player(client).binder.objects().count(), 0);
}

#[test]
fn l6_objects_can_be_kept_when_they_are_unbound_all_of_them_or_one_by_one() -> Outcome {
    let (mut game, client) = Game::with_binder(ClientBinder::default().disposal(Disposal::Keep));
    let [_, spark] = [1, 2].map(|object| game.active(client, object, Health(1)));
    game.player(client).binder.set_disposal(spark, Disposal::Delete)?;
    game.server_mut().shutdown("bye");
    game.play();
    assert_eq!(game.player(client).log.only(&["Keep", "Delete"]), ["Keep 1", "Delete 2"]);
    Ok(())
}

#[test]
fn what_is_torn_off_keeps_its_object_until_the_client_despawns_it() -> Outcome {
    let (mut game, client) = Game::with_client();
    let corpse = game.active(client, 1, Health(0));
    game.serve(|server| server.tear_off(corpse));
    assert_eq!(game.story(client, corpse), ["disappeared TornOff"]);
    game.client_mut(client).world_mut().despawn(corpse)?;
    game.play();
    assert_eq!(game.story(client, corpse), ["Delete 1", "disappeared Despawned"]);
    Ok(())
}

#[test]
fn a_clients_own_entity_keeps_its_object_when_it_is_replicated() -> Outcome {
    let (mut game, maker) = Game::with_client();
    game.world_mut().register::<Health>()?;
    let other = game.add(ClientSettings::default(), ClientBinder::default());
    let arrow = game.with_client_binder(maker, |binder, client| {
        let arrow = binder.spawn(client.world_mut(), 7, Health(1))?;
        client.replicate(arrow).map(|_| arrow)
    })?;
    game.play();
    game.accept_all();
    game.serve(|server| server.world_mut().set(arrow, Health(2)));

    assert_eq!(game.player(maker).binder.object(arrow), Some(&7));
    let steps = game.player(maker).log.only(&["spawn", "made", "Delete", "changed"]);
    assert_eq!(steps, ["changed Int(1) to Int(2)"]);
    assert_eq!(game.story(other, arrow), ["appeared", "spawn"]);
    assert_eq!(game.log.about(arrow), ["appeared", "spawn"]);
    Ok(())
}

#[test]
fn one_object_has_one_entity_and_one_entity_one_object() {
    let (mut game, client) = Game::with_client();
    let (first, second) = (game.active(client, 1, Health(1)), game.arrive(Health(2)));
    game.with_client_binder(client, |binder, client| {
        assert_says(binder.provide(second, 1).unwrap_err(), &format!("already bound to entity {first}"));
        assert_says(binder.provide(first, 2).unwrap_err(), "not waiting for an object");
        assert_says(binder.bind(client.world(), first, 2).unwrap_err(), "already has an object");
        assert_says(binder.bind(client.world(), second, 2).unwrap_err(), "use `provide`");
        assert_eq!(binder.despawn(client.world_mut(), &1).unwrap_err().kind(), ErrorKind::NotAllowed);
        assert_eq!(binder.objects().collect::<Vec<_>>(), [(first, &1)]);
    });
}
