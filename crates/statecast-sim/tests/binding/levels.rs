//! Objects that both sides load with the level.

use statecast::{ClientBinder, ClientId, ClientSettings, Server, ServerSettings, To, Value, Visibility};

use crate::support::*;

fn join(game: &mut Game, objects: &[(&str, u32)]) -> ClientId {
    game.add(ClientSettings::default(), placed(objects))
}

#[test]
fn a_placed_object_binds_by_its_name_and_is_not_spawned_again() {
    let mut game = Game::on(server());
    let (door, gate) = (game.place("door", 1), game.place("gate", 2));
    let client = join(&mut game, &[("gate", 20), ("door", 10)]);
    assert_eq!(game.story(client, door), ["appeared", "made 10", "bound Health", "activated"]);
    assert_eq!(game.player(client).binder.object(gate), Some(&20));
    assert_eq!(game.player(client).log.who("spawn"), [game.client(client).controller().unwrap()]);
    assert_eq!(game.log.who("spawn"), [game.client(client).controller().unwrap()]);
}

#[test]
fn a_late_joiner_learns_which_placed_objects_are_gone_and_keeps_those_out_of_view() -> Outcome {
    let mut game = Game::on(server());
    let [smashed, _, far, _] = [("vase", 1), ("urn", 2), ("far", 3), ("door", 4)].map(|(name, o)| game.place(name, o));
    game.serve(|server| server.set_visibility(far, Visibility::Hidden));
    game.serve(|server| server.world_mut().despawn(smashed));
    game.with_server_binder(|binder, world| binder.despawn(world, &2))?;

    let client = join(&mut game, &[("vase", 1), ("urn", 2), ("far", 3), ("door", 4)]);
    let heard = game.player(client).log.only(&["gone", "made", "Delete", "Loaded"]);
    assert_eq!(heard, ["made 4", "gone vase 1", "gone urn 2", "Loaded"]);
    game.serve(|server| server.set_visibility(far, Visibility::Always));
    assert_eq!(game.story(client, far), ["appeared", "made 3", "bound Health", "activated"]);
    Ok(())
}

#[test]
fn a_placed_object_is_kept_out_of_view_and_deleted_once_whenever_it_is_despawned() {
    let mut game = Game::on(server());
    let (near, far) = (game.place("near", 1), game.place("far", 2));
    let client = join(&mut game, &[("near", 1), ("far", 2)]);
    game.player(client).log.clear();
    for visibility in [Visibility::Hidden, Visibility::Always, Visibility::Hidden] {
        game.serve(|server| server.set_visibility(far, visibility));
    }
    game.serve(|server| server.world_mut().despawn(near).and(server.world_mut().despawn(far)));
    let heard = game.player(client).log.only(&["Keep", "Delete", "made", "gone", "spawn"]);
    assert_eq!(heard, ["Keep 2", "made 2", "Keep 2", "Delete 1", "gone far 2"]);
}

#[test]
fn a_placed_object_that_is_despawned_on_its_first_tick_is_gone_too() {
    let mut game = Game::on(server());
    let dud = game.place("dud", 1);
    game.serve(|server| server.world_mut().despawn(dud));
    let client = join(&mut game, &[("dud", 1)]);
    assert_eq!(game.player(client).log.only(&["gone"]), ["gone dud 1"]);
}

#[test]
fn a_client_can_place_objects_late_as_it_streams_the_level_in() -> Outcome {
    let mut game = Game::on(server());
    let (door, vase) = (game.place("door", 1), game.place("vase", 2));
    game.serve(|server| server.world_mut().despawn(vase));
    let client = join(&mut game, &[]);
    game.player(client).binder.place("door", 10)?;
    game.player(client).binder.place("vase", 20)?;
    game.play();
    assert_eq!(game.story(client, door), ["appeared", "spawn door", "made 10", "bound Health", "activated"]);
    assert_eq!(game.player(client).log.only(&["gone"]), ["gone vase 20"]);
    Ok(())
}

#[test]
fn a_name_must_be_valid_and_used_once_and_a_refusal_changes_nothing() {
    let mut game = Game::on(server());
    game.place("door", 1);
    let before = game.world().len();
    game.with_server_binder(|binder, world| {
        assert_says(binder.place(world, "door", 2, ()).unwrap_err(), "already has an object named \"door\"");
        assert_says(binder.place(world, "gate", 1, ()).unwrap_err(), "already bound");
        assert_says(binder.place(world, &"x".repeat(129), 2, ()).unwrap_err(), "1 to 128 bytes");
    });
    assert_eq!(game.world().len(), before);
    assert_says(placed(&[("door", 1)]).place("door", 2).unwrap_err(), "already has an object named \"door\"");
    assert_says(placed(&[]).place("", 2).unwrap_err(), "1 to 128 bytes");
}

#[test]
fn c7_a_client_cannot_name_an_entity_or_say_that_one_is_gone() -> Outcome {
    let mut game = Game::on(server());
    game.place("door", 1);
    for component in ["statecast.Placed", "statecast.Roster"] {
        let client = join(&mut game, &[("door", 1)]);
        let world = game.client_mut(client).world_mut();
        let (forged, component) = (world.spawn(())?, world.schema().find_component(component).unwrap());
        world.insert_values(forged, component, &Value::Nil)?;
        game.client_mut(client).replicate(forged)?;
        game.play();
        game.accept_all();
        assert!(!game.world().contains(forged));
    }
    Ok(())
}

#[test]
fn a_new_level_has_its_own_names_and_a_kept_entity_keeps_its_object() -> Outcome {
    let mut game = Game::on(server());
    let (door, vase, key) = (game.place("door", 1), game.place("vase", 2), game.place("key", 3));
    let client = join(&mut game, &[("door", 1), ("vase", 2), ("key", 3), ("unseen", 4)]);
    game.serve(|server| server.world_mut().despawn(vase));
    game.player(client).log.clear();

    game.server_mut().change_level("cave", &[key])?;
    let new = [("door", 11), ("vase", 12), ("key", 13), ("unseen", 14)];
    let entities = new.map(|(name, object)| game.place(name, object));
    game.play();
    assert_eq!(game.log.about(door), ["appeared", "Delete 1", "disappeared Despawned"]);
    assert_eq!(game.player(client).log.only(&["LevelChanged", "made"]), ["LevelChanged"]);

    new.iter().try_for_each(|(name, object)| game.player(client).binder.place(name, *object))?;
    game.client_mut(client).ready()?;
    game.play();
    let heard = game.player(client).log.only(&["Delete", "Keep", "gone", "spawn", "Loaded"]);
    assert_eq!(heard, ["Delete 1", "Loaded"]);
    let objects: Vec<_> = game.player(client).binder.objects().map(|(entity, object)| (entity, *object)).collect();
    assert_eq!(objects, [(key, 3)].into_iter().chain(entities.into_iter().zip(11..)).collect::<Vec<_>>());

    let late = join(&mut game, &[("door", 1)]);
    new.iter().try_for_each(|(name, object)| game.player(late).binder.place(name, *object))?;
    game.client_mut(late).ready()?;
    game.play();
    assert_eq!(game.story(late, key), ["appeared", "spawn"]);
    assert_eq!(game.player(late).binder.entity(&13), Some(entities[2]));
    assert_eq!(game.player(late).log.only(&["gone"]), NOTHING);
    Ok(())
}

#[test]
fn a_call_that_was_held_in_the_old_level_does_not_run_in_the_new_one() -> Outcome {
    let (mut game, client) = Game::with_binder(ClientBinder::default());
    let pet = game.arrive(Health(1));
    game.serve(|server| server.call(To::All, &Point(1, Some(pet))));
    game.serve(|server| server.change_level("cave", &[pet]));
    game.client_mut(client).ready()?;
    game.provide(client, pet, 1);
    let heard = game.player(client).log.only(&["stranded", "Point", "LevelChanged", "activated"]);
    assert_eq!(heard, ["stranded Point Int(1)", "LevelChanged", "activated"]);
    Ok(())
}

#[test]
fn c9_a_joiner_is_told_of_4_mebibytes_of_names_that_are_gone() -> Outcome {
    let mut game = Game::on(Server::new(ServerSettings::default().budget(None))?);
    // Each name's length takes 2 bytes, so these leave room for one of 112.
    let full = (4 << 20) / 130;
    let mut names: Vec<String> = (0..full).map(|number| format!("{number:0128}")).collect();
    names.extend([113, 112, 1].map(|len| "x".repeat(len)));
    for (object, name) in (0..).zip(&names) {
        game.place(name, object);
        game.with_server_binder(|binder, world| binder.despawn(world, &object))?;
    }
    let client = join(&mut game, &names.iter().map(String::as_str).zip(0..).collect::<Vec<_>>());
    let told = game.player(client).log.only(&["gone"]);
    let short: Vec<_> = told.iter().map(|line| line.matches('x').count()).filter(|len| *len > 0).collect();
    assert_eq!((told.len(), short), (full + 1, vec![112]));
    Ok(())
}
