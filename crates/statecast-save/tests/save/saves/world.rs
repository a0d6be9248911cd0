use std::time::Duration;

use statecast::{Audience, FieldKey, PrefabDef, Replicate, Timer, Visibility};
use statecast_save::{Persist, SaveEvent, SaveSettings};

use super::{Chest, Game, chest, new_server, place};

#[test]
fn l8_marked_entities_come_back_with_their_ids_links_references_and_server_only_fields() {
    let (_folder, path) = place();
    let mut game = Game::open(&path);
    assert!(game.save.is_new());
    let world = game.server.world_mut();
    let prefab = world.add_prefab(PrefabDef::new("vault").with(chest(5)).with(Persist)).unwrap();
    let (key, spark) = (world.spawn(Persist).unwrap(), world.spawn(chest(1)).unwrap());
    let full = Chest { coins: 9, code: "sesame".into(), key: Some(key) };
    let vault = world.spawn_prefab(prefab, full.clone()).unwrap();
    world.set_parent(key, Some(vault)).unwrap();
    world.set_owner(vault, Some(key)).unwrap();
    game.close();

    let game = Game::open(&path);
    let world = game.server.world();
    assert!(!game.save.is_new() && !world.contains(spark));
    assert_eq!((world.get(vault), world.parent(key), world.owner(vault)), (Ok(full), Some(vault), Some(key)));
    assert_eq!(world.prefab(vault), world.schema().find_prefab("vault"));
}

#[test]
fn each_checkpoint_follows_changes_despawns_and_the_mark_coming_and_going() {
    let (_folder, path) = place();
    let mut game = Game::open(&path);
    let world = game.server.world_mut();
    let [still, changed, despawned, unmarked] = [1, 2, 3, 4].map(|coins| world.spawn((chest(coins), Persist)).unwrap());
    let marked = world.spawn(chest(5)).unwrap();
    game.step();
    game.save.flush(&mut game.server).unwrap();
    game.server.world_mut().set(changed, chest(20)).unwrap();
    game.server.world_mut().despawn(despawned).unwrap();
    game.step();
    game.server.world_mut().remove::<Persist>(unmarked).unwrap();
    game.server.world_mut().insert(marked, Persist).unwrap();
    game.kill();

    let saved: Vec<_> = Game::open(&path).server.world().iter().collect();
    assert_eq!(saved, [(still, chest(1)), (changed, chest(20)), (marked, chest(5))]);
}

#[test]
fn checkpoints_come_by_themselves_once_in_each_interval() {
    let (_folder, path) = place();
    let mut game = Game::with(new_server(), &path, SaveSettings::default().interval(Duration::from_secs(2)));
    (0..70).for_each(|_| game.step());
    game.save.flush(&mut game.server).unwrap();
    let ticks = std::iter::from_fn(|| game.save.poll_event()).map(|event| match event {
        SaveEvent::Saved { tick, .. } => tick.get(),
        other => panic!("{other:?}"),
    });
    assert_eq!(ticks.collect::<Vec<_>>(), [61, 71]);
}

#[test]
fn l8_no_id_is_issued_twice_after_a_kill_and_none_is_skipped_after_a_close() {
    let (_folder, path) = place();
    let mut game = Game::open(&path);
    let unsaved = game.server.world_mut().spawn(()).unwrap();
    game.admit(None);
    let lent = game.server.ids_used().lent;
    drop(game);

    let mut game = Game::open(&path);
    let next = game.server.world_mut().spawn(()).unwrap();
    assert!(next > unsaved && lent > 0 && game.server.ids_used().lent >= lent);
    game.close();
    assert_eq!(Game::open(&path).server.world_mut().spawn(()).unwrap().counter(), next.counter() + 1);
}

#[test]
fn c5_what_was_secret_is_secret_after_a_restart() {
    let (_folder, path) = place();
    let mut game = Game::open(&path);
    let [hidden, shown] = [1, 2].map(|coins| game.server.world_mut().spawn((chest(coins), Persist)).unwrap());
    game.step();
    game.save.flush(&mut game.server).unwrap();
    game.server.set_visibility(hidden, Visibility::Hidden).unwrap();
    game.server.set_audience(shown, "Chest.coins", Audience::Owner).unwrap();
    game.kill();

    let mut game = Game::open(&path);
    let client = game.admit(None);
    game.step();
    let coins = "Chest.coins".id(game.server.world()).unwrap();
    assert!(!game.server.sees(client, hidden) && game.server.sees(client, shown));
    assert_eq!(game.server.access(client, shown, coins), Ok(statecast::Access::Hidden));
}

#[test]
fn the_level_and_running_timers_go_on() {
    #[derive(Replicate, Default)]
    struct Oven(Timer);

    let (_folder, path) = place();
    let mut game = Game::open(&path);
    game.server.change_level("bakery", &[]).unwrap();
    let timer = Timer::countdown(Duration::from_secs(10), game.server.moment());
    let oven = game.server.world_mut().spawn((Oven(timer), Persist)).unwrap();
    (0..90).for_each(|_| game.step());
    game.close();

    let server = Game::open(&path).server;
    assert_eq!(server.world().get::<Oven>(oven).unwrap().0.read(server.moment()), Duration::from_secs(7));
    assert_eq!(server.level(), Some("bakery"));
}

#[test]
fn a_reference_to_what_was_not_saved_is_stale_and_never_names_another_entity() {
    let (_folder, path) = place();
    let mut game = Game::open(&path);
    let key = game.server.world_mut().spawn(()).unwrap();
    let vault = game.server.world_mut().spawn((Chest { key: Some(key), ..chest(0) }, Persist)).unwrap();
    game.server.world_mut().set_parent(vault, Some(key)).unwrap();
    game.close();

    let mut game = Game::open(&path);
    let world = game.server.world_mut();
    world.spawn(()).unwrap();
    assert_eq!((world.get::<Chest>(vault).unwrap().key, world.parent(vault)), (Some(key), None));
    assert!(!world.contains(key));
}
