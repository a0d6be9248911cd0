//! The worlds of the simulator's random games, through a save's file, to a program with another schema and back.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::rc::Rc;

use statecast::{
    Access, Admission, ComponentDef, EntityId, FieldDef, LeavePolicy, Server, ServerSettings, Snapshot, Type,
};
use statecast_save::{Persist, SaveSettings};
use statecast_sim::RandomWorld;

use super::{Game, place};
use crate::support::{Picture, assert_same, dice, title, world_picture};

/// What the other program puts before each component's name.
const PREFIX: &str = "Other";
/// The field that it adds to each.
const ADDED: &str = "added";

/// Each value, and what a client in one of the games' groups is sent of it.
struct Seen {
    picture: Picture,
    sent: BTreeMap<(EntityId, String), Access>,
}

fn moments(seed: u64) -> Vec<Snapshot> {
    let (moments, mut roll) = (Rc::new(RefCell::new(Vec::new())), dice(seed));
    let shared = moments.clone();
    let report = RandomWorld::new(seed)
        .run_with(move |server| shared.borrow_mut().extend((roll(60) == 0).then(|| server.snapshot())));
    assert_eq!(report.violation, None, "seed {seed}");
    moments.take()
}

/// Under another name, with some fields gone, the rest in another order, their integers widened, and one more.
fn altered(def: &ComponentDef, roll: &mut impl FnMut(u64) -> u64) -> ComponentDef {
    let mut other = ComponentDef::new(format!("{PREFIX}{}", def.name)).field(FieldDef::new(ADDED, Type::Text));
    for mut field in def.fields.iter().cloned() {
        if let Type::Int { min, max } = &mut field.ty
            && *max < i128::from(i64::MAX)
        {
            (*min, *max) = (i64::MIN.into(), i64::MAX.into());
        }
        if roll(3) > 0 {
            other.fields.insert(roll(other.fields.len() as u64 + 1) as usize, field);
        }
    }
    other
}

/// Opens the save with a program that has these components, and had each under the name beside it.
fn run(path: &Path, version: u32, components: Vec<(String, ComponentDef)>) -> Game {
    let settings = ServerSettings::default().admission(Admission::Ask).leave_policy(LeavePolicy::Keep).origin(900);
    let mut server = Server::new(settings).unwrap();
    components.iter().for_each(|(_, def)| _ = server.world_mut().add_component(def.clone()).unwrap());
    let settings = SaveSettings::default().version(version, move |_, entity| {
        components.iter().for_each(|(old, def)| entity.rename_component(old, &def.name));
        Ok(())
    });
    Game::with(server, path, settings)
}

/// Under the first program's names, and without what statecast or the other program added.
fn seen(game: &mut Game, entities: &BTreeSet<EntityId>) -> Seen {
    let client = game.admit(None);
    game.server.join_group(client, "red").unwrap();
    (0..2).for_each(|_| game.step());
    let (server, sent) = (&game.server, RefCell::new(BTreeMap::new()));
    let plain = |name: &str| name.trim_start_matches(PREFIX).to_owned();
    let mut picture = world_picture(server.world(), |entity, field, def| {
        let access = server.access(client, entity, field).unwrap();
        if entities.contains(&entity) && def.name != *ADDED && access != Access::Hidden && server.sees(client, entity) {
            sent.borrow_mut().insert((entity, plain(&title(server.world().schema(), field))), access);
        }
        def.name != *ADDED
    });
    picture.retain(|entity, _| entities.contains(entity));
    for entity in picture.values_mut() {
        let values = std::mem::take(&mut entity.values).into_iter().filter(|it| !it.0.starts_with("statecast.Kept"));
        entity.values = values.map(|(name, value)| (plain(&name), value)).collect();
    }
    Seen { picture, sent: sent.into_inner() }
}

/// Returns how many values the other program had no field for, and how many fields the client was sent.
fn there_and_back(world: &Snapshot, seed: u64, name: &str) -> [usize; 2] {
    let ((_folder, path), mut roll) = (place(), dice(seed));
    let own = world.schema().components().map(|it| it.1).filter(|def| !def.name.starts_with("statecast."));
    let pairs: Vec<_> = own.map(|def| (def.clone(), altered(def, &mut roll))).collect();
    let first = || pairs.iter().map(|(def, other)| (other.name.to_string(), def.clone())).collect();
    let other = pairs.iter().map(|(def, other)| (def.name.to_string(), other.clone())).collect();

    // The second checkpoint has only what changed.
    let (mut game, entities) = (run(&path, 0, first()), world.entities().collect::<BTreeSet<_>>());
    game.server.import(world, None).unwrap();
    entities.iter().for_each(|entity| game.server.world_mut().insert(*entity, Persist).unwrap());
    game.step();
    game.save.flush(&mut game.server).unwrap();
    for entity in entities.iter().filter(|_| roll(10) == 0) {
        if game.server.world().contains(*entity) {
            game.server.world_mut().despawn(*entity).unwrap();
        }
    }
    let before = seen(&mut game, &entities);
    game.kill();

    let mut game = run(&path, 1, other);
    let (between, mut expected, mut kept) = (seen(&mut game, &entities), before.picture.clone(), 0);
    let schema = game.server.world().schema();
    let known: BTreeSet<_> =
        schema.components().flat_map(|it| schema.fields_of(it.0)).map(|it| title(schema, it)).collect();
    let is_known = |name: &str| {
        !name.contains('.') || name.starts_with("statecast.") || known.contains(&format!("{PREFIX}{name}"))
    };
    for entity in expected.values_mut() {
        kept += entity.values.extract_if(.., |name, _| !is_known(name)).count();
    }
    assert_same(&between.picture, &expected, format_args!("{name}, in the other program"));
    let mut sent = before.sent.clone();
    sent.retain(|(_, name), _| is_known(name));
    assert_eq!(between.sent, sent, "{name}, in the other program");
    game.close();

    let after = seen(&mut run(&path, 2, first()), &entities);
    assert_same(&after.picture, &before.picture, format_args!("{name}, back in the first program"));
    assert_eq!(after.sent, before.sent, "{name}, back in the first program");
    [kept, after.sent.len()]
}

fn check(seeds: std::ops::Range<u64>) {
    let (mut kept, mut sent) = (0, 0);
    for seed in seeds.clone() {
        for world in moments(seed) {
            let counts = there_and_back(&world, seed, &format!("seed {seed}, tick {}", world.tick()));
            (kept, sent) = (kept + counts[0], sent + counts[1]);
        }
    }
    assert!(kept.min(sent) >= seeds.count(), "only {kept} values were kept aside, and {sent} sent");
}

#[test]
fn c3_random_worlds_keep_their_values_and_secrets_through_a_save_and_another_schema() {
    check(0..40);
}

#[test]
#[ignore = "takes minutes"]
fn c3_many_more_random_worlds_keep_their_values_and_secrets() {
    check(40..3000);
}
