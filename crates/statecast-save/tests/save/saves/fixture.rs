//! A save of format 1, which every later release must open whole. Never write the file again.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use statecast::{EntityId, Replicate, Timer};
use statecast_save::SaveSettings;

use super::{Chest, Game, chest, new_server, place};

#[derive(Replicate, Debug, Default, PartialEq)]
struct Farm {
    #[net(precision = 0.01)]
    place: [f32; 2],
    crops: Vec<String>,
    stock: BTreeMap<String, u16>,
    harvest: Timer,
}

fn fixture() -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/fixtures/format-1.save"].iter().collect()
}

fn id(counter: u64) -> EntityId {
    EntityId::from_bits(1 << 40 | counter)
}

fn settings() -> SaveSettings {
    SaveSettings::default().version(3, |_, _| panic!("it is of this version"))
}

#[test]
fn a_save_of_format_1_opens_whole() {
    let (_folder, path) = place();
    std::fs::copy(fixture(), &path).unwrap();
    let mut game = Game::with(new_server(), &path, settings());
    let [farm, cellar] = [1, 2].map(id);
    let (server, world) = (&game.server, game.server.world());
    let Farm { place, crops, stock, harvest } = world.get(farm).unwrap();
    assert_eq!((place, crops, stock), ([1.25, -3.5], vec!["rye".into(), "oats".into()], [("eggs".into(), 12)].into()));
    assert_eq!(harvest.read(server.moment()), Duration::from_secs(59));
    assert_eq!((world.len(), world.prefab(farm)), (2, world.schema().find_prefab("farm")));
    assert_eq!(world.get(cellar), Ok(Chest { coins: 5, code: "sesame".into(), key: Some(farm) }));
    assert_eq!((world.parent(cellar), world.owner(cellar)), (Some(farm), Some(farm)));
    assert_eq!((server.level(), game.save.note("weather")), (Some("valley"), Some(&b"fair"[..])));

    // The first was away at the last checkpoint, and the second was playing.
    for (user, counter, coins) in [("ann", 4, 10), ("bob", 6, 20)] {
        let (client, pawn) = (game.join(user).0, id(counter));
        assert_eq!((game.server.pawn(client), game.server.world().get(pawn)), (Some(pawn), Ok(chest(coins))));
    }
    assert_eq!(game.server.world_mut().spawn(()).unwrap(), id(9));

    let mut copy = new_server();
    copy.import(&game.server.export(&[farm, cellar]), None).unwrap();
    game.server = copy;
    let onlooker = game.admit(None);
    game.server.tick(statecast::Time::ZERO);
    assert!(game.server.sees(onlooker, farm) && !game.server.sees(onlooker, cellar));
}
