//! Imports into a program whose definitions have changed. None loses a value (C12).

use std::time::Duration;

use statecast::{
    Audience, Error, ErrorKind, Migration, PrefabDef, Replicate, Server, ServerSettings, Snapshot, Tick, Time, Timer,
};

use crate::support::*;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Item {
    kind: u8,
    wear: u8,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Hero {
    level: u8,
    #[net(precision = 0.01)]
    height: f32,
    title: String,
    bag: Vec<Item>,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct PlainItem {
    kind: u8,
}

/// Its fields are in another order. One is wider, one coarser, one new and one gone, and its items lack a member.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
#[net(name = "Hero")]
struct OtherHero {
    bag: Vec<PlainItem>,
    luck: u8,
    #[net(precision = 0.5)]
    height: f32,
    level: u32,
}

fn hero() -> Hero {
    let bag = vec![Item { kind: 1, wear: 10 }, Item { kind: 2, wear: 20 }];
    Hero { level: 7, height: 1.9, title: "the bold".into(), bag }
}

/// As a save or a shard carries it.
fn carried(server: &Server) -> Outcome<Snapshot> {
    Snapshot::from_bytes(&server.snapshot().pruned()?.to_bytes()?)
}

#[test]
fn c12_fields_are_matched_by_name_and_those_that_a_program_lacks_come_back_in_one_that_has_them() -> Outcome {
    let [mut first, mut second, mut third] = [1, 2, 3].map(server);
    let entity = first.world_mut().spawn((hero(), Ball(4)))?;
    second.world_mut().register::<OtherHero>()?;
    second.import(&carried(&first)?, None)?;
    let bag = vec![PlainItem { kind: 1 }, PlainItem { kind: 2 }];
    assert_eq!(second.world().get(entity), Ok(OtherHero { bag, luck: 0, height: 2.0, level: 7 }));

    second.world_mut().update(entity, |hero: &mut OtherHero| (hero.bag[0].kind, hero.luck, hero.level) = (3, 5, 8))?;
    third.world_mut().register::<Hero>().and(third.world_mut().register::<Ball>())?;
    third.import(&carried(&second)?, None)?;
    let bag = vec![Item { kind: 3, wear: 0 }, Item { kind: 2, wear: 20 }];
    assert_eq!(third.world().get(entity), Ok(Hero { level: 8, height: 2.0, bag, ..hero() }));
    assert_eq!(third.world().get(entity), Ok(Ball(4)));

    second.withdraw(&[entity]).and(second.import(&carried(&third)?, None))?;
    assert_eq!(second.world().get_field(entity, OtherHero::LUCK), Ok(5));
    Ok(())
}

#[test]
fn c3_what_is_kept_is_sent_to_no_client() -> Outcome {
    let ((mut sim, client), mut old) = (game(slow(), 1), server(2));
    let entity = old.world_mut().spawn(hero())?;
    sim.world_mut().register::<OtherHero>()?;
    sim.server_mut().import(&old.snapshot(), None)?;
    sim.converge();
    assert!(sim.world().get_field(entity, "statecast.Kept.values").is_ok());
    assert_eq!(sim.client(client).world().snapshot().components(entity).count(), 1);
    Ok(())
}

#[test]
fn c12_an_import_that_fails_changes_nothing() -> Outcome {
    let [mut old, mut new] = [1, 2].map(server);
    old.world_mut().spawn((Ball(1), OtherHero::default()))?;
    let giant = old.world_mut().spawn(OtherHero { level: 300, ..OtherHero::default() })?;
    new.world_mut().register::<Hero>()?;
    let (snapshot, before) = (old.snapshot(), new.snapshot().to_bytes()?);

    assert_says(new.check_import(&snapshot, None), &format!("entity {giant}: Hero.level"));
    assert_says(new.import(&snapshot, None), &format!("entity {giant}: Hero.level"));
    assert_says(new.import(&snapshot, Some(&|_| Err(Error::new(ErrorKind::Invalid, "too old")))), "too old");
    assert_eq!(new.snapshot().to_bytes()?, before);

    let cap = |entity: &mut statecast::Migration| {
        entity.set("Hero", "level", 99);
        Ok(())
    };
    new.import(&snapshot, Some(&cap))?;
    assert_eq!(new.world().get_field(giant, Hero::LEVEL), Ok(99));
    Ok(())
}

#[test]
fn c12_an_entity_gains_what_is_new_in_its_prefab_and_not_what_it_had_lost() -> Outcome {
    #[derive(Replicate, Debug, Default, PartialEq)]
    struct Brain(#[net(to = server)] u8);

    let [mut old, mut new] = [1, 2].map(server);
    old.world_mut().register::<Brain>()?;
    let prefab = old.world_mut().add_prefab(PrefabDef::new("orc").with(Ball(1)).with(chest(1)))?;
    let orc = old.world_mut().spawn_prefab(prefab, Ball(0))?;
    old.world_mut().remove::<Chest>(orc)?;
    new.world_mut().add_prefab(PrefabDef::new("orc").with(Ball(2)).with(chest(2)).with(Brain(3)))?;
    new.import(&old.snapshot(), None)?;
    let world = new.world();
    assert_eq!((world.get(orc)?, world.has::<Chest>(orc), world.get(orc)?), (Ball(0), false, Brain(3)));
    Ok(())
}

#[test]
fn c12_a_timer_reads_the_same_on_another_servers_clock() -> Outcome {
    #[derive(Replicate, Default)]
    struct Fuses(Vec<Timer>);

    let mut old = server(1);
    let mut new = Server::new(ServerSettings::default().origin(2).tick_rate(60.0).first_tick(Tick::new(9000)))?;
    let mut fuses = [10, 4].map(|seconds| Timer::countdown(Duration::from_secs(seconds), old.moment()));
    fuses[1].pause(old.moment());
    let bomb = old.world_mut().spawn(Fuses(fuses.into()))?;
    (0..90).for_each(|_| old.tick(Time::ZERO));

    let (there, here) = (old.moment(), new.moment());
    let retime = |entity: &mut statecast::Migration| {
        entity.retime(there, here);
        Ok(())
    };
    new.import(&old.snapshot(), Some(&retime))?;
    (0..60).for_each(|_| new.tick(Time::ZERO));
    new.world_mut().register::<Fuses>()?;
    let readings: Vec<_> = new.world().get::<Fuses>(bomb)?.0.iter().map(|fuse| fuse.read(new.moment())).collect();
    assert_eq!(readings, [6, 4].map(Duration::from_secs));
    Ok(())
}

#[test]
fn c3_an_audience_outlasts_its_components_removal_a_move_and_a_rename() -> Outcome {
    #[derive(Replicate, Default)]
    struct Coffer {
        things: Vec<String>,
    }
    let mut home = server(2);
    let entity = home.world_mut().spawn(chest(0))?;
    home.set_audience(entity, Chest::ITEMS, Audience::Owner).and(home.world_mut().remove::<Chest>(entity))?;
    let mut stranger = server(3);
    stranger.import(&home.snapshot().pruned()?, None)?;

    let (mut sim, client) = game(slow(), 1);
    sim.world_mut().register::<Coffer>()?;
    let rename = |entity: &mut Migration| {
        entity.rename_component("Chest", "Coffer");
        entity.rename_field("Coffer", "items", "things");
        Ok(())
    };
    sim.server_mut().import(&stranger.snapshot(), Some(&rename))?;
    sim.world_mut().insert(entity, Coffer { things: vec!["map".into()] })?;
    sim.converge();
    assert_eq!(sim.client(client).world().get::<Coffer>(entity)?.things, [""; 0]);
    Ok(())
}
