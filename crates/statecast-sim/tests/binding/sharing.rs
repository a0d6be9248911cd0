//! A host with one scene for its server and its own player.

use statecast::{ClientSettings, Visibility};

use crate::support::*;

fn host() -> Game {
    let mut game = Game::on(server());
    game.add_own(true);
    let controller = game.own().client.controller().unwrap();
    game.binder.skip(controller);
    game.play();
    assert_eq!(game.own().player.log.only(&["Loaded"]), ["Loaded"]);
    game.own().player.log.clear();
    game.log.clear();
    game
}

#[test]
fn a_hosts_player_shares_the_servers_object_which_is_made_and_deleted_once() -> Outcome {
    let mut game = host();
    let orc = game.with_server_binder(|binder, world| binder.spawn(world, 7, Health(5)))?;
    game.play();
    game.serve(|server| server.world_mut().set(orc, Health(4)));
    game.serve(|server| server.set_visibility(orc, Visibility::Hidden));
    game.serve(|server| server.set_visibility(orc, Visibility::Always));
    game.serve(|server| server.world_mut().despawn(orc));

    let stay = ["appeared", "made 7", "activated"];
    let story = [&stay[..], &["changed Int(5) to Int(4)", "Keep 7", "disappeared OutOfView"], &stay];
    assert_eq!(game.own().player.log.about(orc), [&story.concat()[..], &["Keep 7", "disappeared Despawned"]].concat());
    assert_eq!(game.log.about(orc), ["appeared", "Delete 7", "disappeared Despawned"]);
    Ok(())
}

#[test]
fn a_hosts_player_waits_for_an_object_that_the_server_is_still_making() -> Outcome {
    let mut game = host();
    let (slow, dud, visual) = (game.arrive(Health(1)), game.arrive(Health(2)), game.arrive(Health(3)));
    game.serve(|server| server.call_on(slow, &Bang(1)));
    assert_eq!(game.own().player.log.about(slow), ["appeared"]);
    game.binder.provide(slow, 7)?;
    game.binder.skip(visual);
    game.serve(|server| server.world_mut().despawn(dud));

    let log = &mut game.own().player.log;
    assert_eq!(log.about(slow), ["made 7", "activated", "Bang Int(1)"]);
    assert_eq!(log.about(dud), ["appeared", "disappeared Despawned"]);
    assert_eq!(log.about(visual), ["appeared", "spawn"]);
    Ok(())
}

#[test]
fn what_a_hosts_player_makes_is_lent_to_the_server_and_not_made_twice() -> Outcome {
    let mut game = host();
    game.serve(|server| server.world_mut().register::<Health>());
    let Own { client, player, .. } = game.own();
    let arrow = player.binder.spawn(client.world_mut(), 7, Health(1))?;
    client.replicate(arrow)?;
    game.play();
    game.accept_all();

    let object = game.own().player.binder.lend(arrow).unwrap();
    game.binder.provide(arrow, object)?;
    game.play();
    game.serve(|server| server.world_mut().despawn(arrow));
    assert_eq!(game.log.only(&["made", "Delete", "Keep"]), ["made 7", "Delete 7"]);
    assert_eq!(game.own().player.log.only(&["spawn", "made", "Delete", "Keep"]), ["Keep 7"]);
    Ok(())
}

#[test]
fn a_host_places_its_level_once_and_remote_clients_bind_their_own_copies() {
    let mut game = host();
    let door = game.place("door", 1);
    let remote = game.add(ClientSettings::default(), placed(&[("door", 50)]));
    assert_eq!(game.own().player.log.about(door), ["appeared", "made 1", "activated"]);
    assert_eq!(game.player(remote).binder.object(door), Some(&50));
}

#[test]
fn a_handle_that_the_server_uses_again_at_once_goes_to_its_new_entity() -> Outcome {
    let mut game = host();
    game.with_server_binder(|binder, world| binder.spawn(world, 7, Health(1)))?;
    game.play();
    let next = game.with_server_binder(|binder, world| binder.despawn(world, &7).and(binder.spawn(world, 7, ())))?;
    game.play();
    assert_eq!(game.own().player.binder.objects().collect::<Vec<_>>(), [(next, &7)]);
    Ok(())
}
