use std::time::Duration;

use statecast::{Replicate, ServerSettings, Timer, Value};
use statecast_save::SaveSettings;
use statecast_shard::{ErrorKind, ShardEvent};

use crate::realm::{Item, Realm};

#[test]
fn l16_an_entity_goes_with_its_children_and_all_that_it_owns_under_the_same_ids() {
    let mut realm = Realm::new(2);
    let surface = realm.node("surface");
    let [field, cart, wheel, horse, shoe] = ["field", "cart", "wheel", "horse", "shoe"].map(|name| surface.spawn(name));
    let world = surface.server.world_mut();
    [(cart, field), (wheel, cart), (shoe, horse)]
        .into_iter()
        .for_each(|(child, parent)| world.set_parent(child, Some(parent)).unwrap());
    world.set_owner(horse, Some(cart)).unwrap();
    surface.hand_over(cart, "caves").unwrap();
    surface.server.world_mut().set(cart, Item("a loaded cart".into())).unwrap();
    realm.settle();

    assert_eq!(
        [field, cart, wheel, horse, shoe].map(|it| realm.homes(it)),
        [["surface"], ["caves"], ["caves"], ["caves"], ["caves"]]
    );
    let caves = realm.node("caves");
    let world = caves.server.world();
    assert_eq!([cart, wheel, shoe].map(|it| world.parent(it)), [None, Some(cart), Some(horse)]);
    assert_eq!((world.owner(horse), world.get(cart)), (Some(cart), Ok(Item("a loaded cart".into()))));
    let Some(ShardEvent::Arrived { from, entity, entities, note, .. }) = caves.events.last() else {
        panic!("{:?}", caves.events)
    };
    assert_eq!((from.as_str(), *entity, entities.len(), note), ("surface", cart, 4, &Value::from("the well")));
    assert!(
        matches!(realm.node("surface").events.last(), Some(ShardEvent::Departed { entity, .. }) if *entity == cart)
    );
}

#[test]
fn d22_a_target_that_is_unknown_full_refusing_or_silent_leaves_the_player_where_it_was_with_a_reason() {
    let mut realm = Realm::new(1);
    realm.start_with("caves", ServerSettings::default().max_clients(0), SaveSettings::default());
    realm.start("sky");
    realm.node("sky").refusal = Some("no wings");
    let (ann, pawn) = realm.log_in("ann", "surface");
    assert_eq!(realm.node("surface").hand_over(pawn, "moon").unwrap_err().kind(), ErrorKind::NotLive);
    assert_eq!(realm.node("surface").hand_over(pawn, "surface").unwrap_err().kind(), ErrorKind::Invalid);

    let cases = [
        ("caves", ErrorKind::Full, "room for 0"),
        ("sky", ErrorKind::Refused, "no wings"),
        ("sky", ErrorKind::NotLive, "did not answer"),
    ];
    for (to, kind, words) in cases {
        realm.node("surface").hand_over(pawn, to).unwrap();
        assert!(realm.node("surface").hand_over(pawn, to).unwrap_err().to_string().contains("already"));
        if kind == ErrorKind::NotLive {
            realm.kill(to);
        }
        realm.until("it has an answer", |realm| !realm.node("surface").shard.is_leaving(pawn));
        realm.step();
        let reason = realm.node("surface").stayed().unwrap();
        assert!(reason.kind() == kind && reason.to_string().contains(words), "{reason:?}");
        assert_eq!((realm.homes(pawn), realm.players[ann].client.pawn()), (vec!["surface"], Some(pawn)));
    }
}

#[test]
fn an_offer_waits_two_seconds_for_its_answer() {
    let mut realm = Realm::new(2);
    let cart = realm.node("surface").spawn("cart");
    realm.node("surface").hand_over(cart, "caves").unwrap();
    realm.kill("caves");
    realm.run(60);
    assert!(realm.node("surface").shard.is_leaving(cart));
    realm.run(3);
    assert_eq!(realm.node("surface").stayed().map(|reason| reason.kind()), Some(ErrorKind::NotLive));
}

#[test]
fn the_last_place_is_promised_to_one_player() {
    let mut realm = Realm::new(1);
    realm.start_with("caves", ServerSettings::default().max_clients(1), SaveSettings::default());
    let pawns = ["ann", "bob"].map(|user| realm.log_in(user, "surface").1);
    pawns.iter().for_each(|pawn| realm.node("surface").hand_over(*pawn, "caves").unwrap());
    realm.until_playing(0, pawns[0], "caves");
    assert_eq!(
        (realm.homes(pawns[1]), realm.node("surface").stayed().unwrap().kind()),
        (vec!["surface"], ErrorKind::Full)
    );
}

#[test]
fn c12_a_player_whom_the_target_can_no_longer_take_comes_back_with_its_client() {
    let mut realm = Realm::new(0);
    let newer = SaveSettings::default().version(1, |_, _| Ok(()));
    realm.start_with("surface", ServerSettings::default(), newer.clone());
    realm.start_with("caves", ServerSettings::default(), newer);
    let (ann, pawn) = realm.log_in("ann", "surface");
    realm.node("surface").hand_over(pawn, "caves").unwrap();
    realm.node("caves").poll();
    realm.node("caves").update();
    realm.kill("caves");
    realm.until("it has left", |realm| realm.homes(pawn).is_empty());
    let node = realm.node("surface");
    assert!(node.shard.forget(&mut node.server, "caves").unwrap_err().to_string().contains("on their way"));

    let failing = SaveSettings::default().version(2, |_, entity| {
        entity.set("Dragon", "size", 1);
        Ok(())
    });
    std::fs::remove_file(realm.path("caves")).unwrap();
    realm.start_with("caves", ServerSettings::default(), failing);
    realm.until("it is back", |realm| realm.homes(pawn) == ["surface"]);
    realm.until_playing(ann, pawn, "surface");
    assert!(realm.node("surface").stayed().unwrap().to_string().contains("Dragon"));
}

#[test]
fn what_an_older_version_sends_is_migrated_and_what_a_newer_one_offers_is_refused() {
    let mut realm = Realm::new(1);
    let newer = SaveSettings::default().version(1, |_, entity| {
        entity.set("Item", "0", "polished");
        Ok(())
    });
    realm.start_with("caves", ServerSettings::default(), newer);
    let stone = realm.node("surface").spawn("rough");
    realm.node("surface").hand_over(stone, "caves").unwrap();
    realm.settle();
    assert_eq!(realm.node("caves").server.world().get(stone), Ok(Item("polished".into())));
    realm.node("caves").hand_over(stone, "surface").unwrap();
    realm.settle();
    assert!(realm.node("caves").stayed().unwrap().to_string().contains("version 1 of the game sent it, to version 0"));
}

#[test]
fn a_timer_reads_the_same_on_a_shard_with_another_clock() {
    #[derive(Replicate, Default)]
    struct Fuse(Timer);

    let mut realm = Realm::new(1);
    realm.run(60);
    realm.start("caves");
    let server = &mut realm.node("surface").server;
    let timer = Timer::countdown(Duration::from_secs(100), server.moment());
    let bomb = server.world_mut().spawn(Fuse(timer)).unwrap();
    realm.node("surface").hand_over(bomb, "caves").unwrap();
    realm.run(30);
    let server = &realm.node("caves").server;
    let left = server.world().get::<Fuse>(bomb).unwrap().0.read(server.moment()).as_secs_f64();
    assert!((99.0..99.2).contains(&left), "{left}");
}
