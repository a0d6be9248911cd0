//! One save, opened by programs of different ages.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use statecast::{Component, EntityId, Replicate, Value};
use statecast_save::{ErrorKind, Persist, Save, SaveSettings};

use super::{Game, new_server, place};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
#[net(name = "Hero")]
struct First {
    level: u8,
    #[net(precision = 0.5)]
    speed: f32,
    title: String,
}

#[derive(Replicate, Debug, Default, PartialEq)]
#[net(name = "Hero")]
struct Second {
    #[net(precision = 0.01)]
    speed: f64,
    luck: u8,
    level: i32,
}

#[derive(Replicate, Debug, Default, PartialEq)]
struct Knight {
    rank: u16,
}

#[derive(Replicate, Debug, Default, PartialEq)]
struct Pet(String);

fn first() -> First {
    First { level: 200, speed: 2.5, title: "the Bold".into() }
}

fn open<T: Component>(path: &Path, settings: SaveSettings) -> Game {
    let mut server = new_server();
    server.world_mut().register::<T>().unwrap();
    Game::with(server, path, settings)
}

/// One hero in the world, and one of a user who is away.
fn begin(path: &Path) -> [EntityId; 2] {
    let mut game = Game::open(path);
    let heroes = [(); 2].map(|()| game.server.world_mut().spawn((first(), Pet("cat".into()), Persist)).unwrap());
    let ann = game.join("ann").0;
    game.server.possess(ann, heroes[1]).unwrap();
    game.leave(ann);
    game.close();
    heroes
}

#[test]
fn fields_can_be_added_removed_reordered_widened_and_refined_and_what_is_unknown_is_kept() {
    let (_folder, path) = place();
    let heroes = begin(&path);
    for run in 0..2 {
        let mut game = open::<Second>(&path, SaveSettings::default());
        game.join("ann");
        for hero in heroes {
            assert_eq!(
                game.server.world().get(hero),
                Ok(Second { speed: 2.5, luck: run, level: 200 + i32::from(run) })
            );
            game.server.world_mut().set(hero, Second { speed: 2.5, luck: 1, level: 201 }).unwrap();
        }
        game.close();
    }

    let mut game = open::<First>(&path, SaveSettings::default());
    game.join("ann");
    for hero in heroes {
        assert_eq!(game.server.world().get(hero), Ok(First { level: 201, ..first() }));
        assert_eq!(game.server.world().get(hero), Ok(Pet("cat".into())));
    }
}

#[test]
fn a_rename_takes_a_hook_which_sees_each_entity_once_even_one_that_was_away_for_a_run() {
    let (_folder, path) = place();
    let (heroes, runs) = (begin(&path), Arc::new(AtomicU32::new(0)));
    let count = runs.clone();
    let settings = SaveSettings::default().version(1, move |version, entity| {
        assert_eq!(version, 0);
        entity.rename_component("Hero", "Knight");
        if let Some(Value::Int(level)) = entity.take("Knight", "level") {
            entity.set("Knight", "rank", Value::Int(level * 10));
            count.fetch_add(1, Ordering::Relaxed);
        }
        Ok(())
    });
    open::<Knight>(&path, settings.clone()).close();
    for _ in 0..2 {
        let mut game = open::<Knight>(&path, settings.clone());
        game.join("ann");
        assert_eq!(heroes.map(|hero| game.server.world().get::<Knight>(hero).unwrap().rank), [2000; 2]);
        game.close();
    }
    assert_eq!(runs.load(Ordering::Relaxed), 2);

    let error = Save::open(&mut new_server(), &path, SaveSettings::default()).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Newer);
    assert!(error.to_string().contains("version 1 of the game wrote it, and this is version 0"), "{error}");
}

#[test]
fn a_value_that_no_longer_fits_is_named_and_the_file_is_untouched() {
    #[derive(Replicate, Default)]
    #[net(name = "Hero")]
    struct Narrow {
        level: i8,
    }

    let (_folder, path) = place();
    let (heroes, mut server) = (begin(&path), new_server());
    let before = std::fs::read(&path).unwrap();
    server.world_mut().register::<Narrow>().unwrap();
    let error = Save::open(&mut server, &path, SaveSettings::default()).unwrap_err().to_string();
    assert!(error.contains(&format!("entity {}: Hero.level", heroes[0])) && error.contains("world.save"), "{error}");
    assert!(server.world().is_empty() && std::fs::read(&path).unwrap() == before);
}

#[test]
fn a_player_who_cannot_be_brought_back_loses_nothing() {
    let (_folder, path) = place();
    let [_, hero] = begin(&path);
    let failing = SaveSettings::default().version(1, move |_, entity| {
        if entity.entity() == hero {
            entity.set("Hero", "level", "high");
        }
        Ok(())
    });
    let mut game = Game::with(new_server(), &path, failing);
    let ann = game.admit(Some("ann"));
    assert!(game.save.welcome(&mut game.server, ann).unwrap_err().to_string().contains("Hero.level"));
    game.leave(ann);
    game.close();

    let mut game = Game::with(new_server(), &path, SaveSettings::default().version(1, |_, _| Ok(())));
    game.join("ann");
    assert_eq!(game.server.world().get(hero), Ok(first()));
}
