use statecast::ErrorKind;
use statecast_save::SaveFile;
use statecast_shard::Published;

use crate::realm::{Item, Realm};

#[test]
fn a_published_entity_is_mirrored_read_only_on_every_shard_and_their_clients() {
    let mut realm = Realm::new(2);
    let clock = realm.node("surface").spawn("dawn");
    realm.node("surface").server.world_mut().insert(clock, Published).unwrap();
    let ann = realm.log_in("ann", "caves").0;
    realm.node("surface").server.world_mut().set(clock, Item("noon".into())).unwrap();
    realm.start("sky");
    realm.run(12);
    assert_eq!(realm.players[ann].client.world().get(clock), Ok(Item("noon".into())));
    assert_eq!(realm.homes(clock), ["caves", "sky", "surface"]);

    let error = realm.node("caves").server.world_mut().set(clock, Item("dusk".into())).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotAllowed);
    for (from, to) in [("caves", "sky"), ("surface", "sky")] {
        assert!(realm.node(from).hand_over(clock, to).unwrap_err().to_string().contains("published"));
    }
    realm.kill("sky");
    assert!(!SaveFile::open(realm.path("sky")).unwrap().world().contains(clock), "only its own shard saves it");

    realm.kill("surface");
    realm.run(12);
    assert_eq!(realm.homes(clock), ["caves"], "it stays while its shard is down");
    realm.start("surface");
    realm.node("surface").server.world_mut().remove::<Published>(clock).unwrap();
    realm.run(12);
    assert_eq!(realm.homes(clock), ["surface"]);
    assert!(!realm.players[ann].client.world().contains(clock));
}
