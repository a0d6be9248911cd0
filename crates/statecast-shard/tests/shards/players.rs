use crate::realm::{Item, Realm};

fn items(realm: &Realm, player: usize) -> Vec<String> {
    let client = &realm.players[player].client;
    client.owned().filter_map(|entity| client.world().get::<Item>(entity).ok()).map(|item| item.0).collect()
}

#[test]
fn d22_a_client_follows_its_player_there_and_back_with_no_new_login() {
    for (user, name) in [("ann", "ann"), ("", "guest")] {
        let mut realm = Realm::new(2);
        let (player, pawn) = realm.log_in(user, "surface");
        let controller = realm.players[player].client.controller();
        for (from, to) in [("surface", "caves"), ("caves", "surface"), ("surface", "caves")] {
            realm.node(from).hand_over(pawn, to).unwrap();
            realm.until_playing(player, pawn, to);
            realm.run(2);
            let client = &realm.players[player].client;
            let (id, own) = (client.id().unwrap(), client.controller());
            assert_eq!((own, items(&realm, player)), (controller, vec![name.into(), format!("{name}'s bag")]));
            assert_eq!(realm.node(to).server.user(id).unwrap_or_default(), user);
            assert_eq!((realm.node(from).server.clients().count(), realm.node(from).server.world().len()), (0, 1));
        }
    }
}

#[test]
fn a_client_that_is_cut_off_finds_its_player_however_far_that_has_gone() {
    let mut realm = Realm::new(3);
    let (ann, pawn) = realm.log_in("ann", "surface");
    realm.players[ann].is_cut_off = true;
    for (from, to) in [("surface", "caves"), ("caves", "sky")] {
        realm.node(from).hand_over(pawn, to).unwrap();
        realm.settle();
    }
    realm.run(30);
    realm.players[ann].is_cut_off = false;
    realm.until_playing(ann, pawn, "sky");
}

#[test]
fn a_user_who_logs_in_at_any_shard_is_taken_to_the_player() {
    let mut realm = Realm::new(3);
    let (first, pawn) = realm.log_in("ann", "surface");
    realm.node("surface").hand_over(pawn, "caves").unwrap();
    realm.until_playing(first, pawn, "caves");
    realm.players[first].client.disconnect("bye");
    realm.settle();
    assert_eq!(realm.homes(pawn), [""; 0], "it is put away in the caves' save");

    // The later ones displace a client that is playing.
    for at in ["sky", "surface", "caves"] {
        let (again, found) = realm.log_in("ann", at);
        assert_eq!((realm.players[again].at.as_str(), found, realm.homes(pawn)), ("caves", pawn, vec!["caves"]));
    }
}

#[test]
fn c12_a_new_user_who_logs_in_at_two_shards_at_once_gets_one_player() {
    let mut realm = Realm::new(2);
    ["surface", "caves"].into_iter().for_each(|at| _ = realm.dial("ann", at));
    realm.until("one is displaced", |realm| realm.players.iter().any(|player| player.ended.is_some()));
    let items = realm.nodes.values().flat_map(|node| node.server.world().iter::<Item>());
    assert_eq!(items.count(), 2);
}

#[test]
fn a_user_whose_shard_is_down_waits_for_it_and_is_not_made_again() {
    let mut realm = Realm::new(2);
    let pawn = realm.log_in("ann", "caves").1;
    realm.run(4);
    realm.kill("caves");
    realm.players.clear();
    let again = realm.dial("ann", "surface");
    realm.run(60);
    assert_eq!(realm.node("surface").server.world().len(), 1);
    realm.start("caves");
    realm.until_playing(again, pawn, "caves");
}

#[test]
fn players_who_ride_an_entity_go_with_it() {
    let mut realm = Realm::new(2);
    let riders = ["ann", "bob"].map(|user| realm.log_in(user, "surface"));
    let boat = realm.node("surface").spawn("boat");
    for (_, pawn) in riders {
        realm.node("surface").server.world_mut().set_parent(pawn, Some(boat)).unwrap();
    }
    realm.node("surface").hand_over(boat, "caves").unwrap();
    for (player, pawn) in riders {
        realm.until_playing(player, pawn, "caves");
        assert_eq!(realm.players[player].client.world().parent(pawn), Some(boat));
    }
}
