//! A shard's save of format 1, which every later release must open whole. Never write the file again.

use statecast::EntityId;

use crate::realm::{Item, Realm};

/// The surface had called the caves and handed them a player, and was killed before they had heard of either.
#[test]
fn c12_the_letters_and_trails_in_a_save_of_format_1_still_arrive() {
    let mut realm = Realm::new(0);
    std::fs::copy(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1.save"), realm.path("surface")).unwrap();
    ["surface", "caves"].into_iter().for_each(|name| realm.start(name));
    assert_eq!(realm.node("surface").shard.unconfirmed(), 2);
    realm.settle();
    assert_eq!(realm.node("caves").diary(), ["surface: rain"]);

    let (ann, pawn) = (realm.dial("ann", "surface"), EntityId::from_bits(1 << 40 | 3));
    realm.until_playing(ann, pawn, "caves");
    let client = &realm.players[ann].client;
    let owned: Vec<_> = client.owned().filter_map(|entity| client.world().get::<Item>(entity).ok()).collect();
    assert_eq!(owned, [Item("ann".into()), Item("ann's bag".into())]);
}
