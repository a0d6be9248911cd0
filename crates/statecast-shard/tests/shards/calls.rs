use statecast::{DynamicCall, Server, ServerSettings, Value};
use statecast_save::{Save, SaveSettings};
use statecast_shard::limits::{MAX_MESSAGE, MAX_NAME, MAX_OFFERS, MAX_SHARDS, MAX_WAITING};
use statecast_shard::{Cluster, ErrorKind, Published, Shard, ShardEvent, ShardSettings, ToShards};

use crate::realm::{Item, Realm, Tell};

pub(crate) fn tell(realm: &mut Realm, from: &str, to: ToShards, word: impl ToString) {
    realm.node(from).shard.call(to, &Tell { word: word.to_string() }).unwrap();
}

#[test]
fn d15_a_call_goes_to_one_shard_a_list_or_all_once_each_and_in_order() {
    let mut realm = Realm::new(3);
    tell(&mut realm, "surface", ToShards::One("caves"), "one");
    tell(&mut realm, "surface", ToShards::List(&["sky", "caves", "sky"]), "list");
    tell(&mut realm, "surface", ToShards::All, "all");
    realm.settle();
    assert_eq!(realm.node("surface").diary(), ["surface: all"]);
    assert_eq!(realm.node("caves").diary(), ["surface: one", "surface: list", "surface: all"]);
    assert_eq!(realm.node("sky").diary(), ["surface: list", "surface: all"]);
}

#[test]
fn d15_calls_wait_for_a_shard_that_is_down_or_has_never_run_even_while_their_sender_restarts() {
    let mut realm = Realm::new(2);
    realm.run(10);
    realm.kill("caves");
    (0..3).for_each(|word| tell(&mut realm, "surface", ToShards::All, word));
    tell(&mut realm, "surface", ToShards::One("sky"), "early");
    realm.run(40);
    realm.kill("surface");
    ["surface", "caves", "sky"].into_iter().for_each(|name| realm.start(name));
    realm.settle();
    assert_eq!(realm.node("caves").diary(), ["surface: 0", "surface: 1", "surface: 2"]);
    assert_eq!(realm.node("sky").diary(), ["surface: early"]);
}

#[test]
fn shards_hear_of_each_other_starting_and_stopping() {
    let mut realm = Realm::new(2);
    realm.run(10);
    assert_eq!(realm.cluster.shards().unwrap().iter().map(|shard| shard.origin).collect::<Vec<_>>(), [2, 1]);
    realm.kill("caves");
    realm.run(10);
    let events = &realm.node("surface").events[..];
    assert!(
        matches!(events, [ShardEvent::Up { shard: up, .. }, ShardEvent::Down { shard, .. }] if up == shard && up == "caves")
    );
}

/// By how many bytes an error says that a message passes the limit.
#[track_caller]
fn excess(error: &statecast_shard::Error) -> usize {
    assert_eq!(error.kind(), ErrorKind::TooLarge, "{error}");
    let text = error.to_string();
    text.split_once("it takes ").unwrap().1.split(' ').next().unwrap().parse::<usize>().unwrap() - MAX_MESSAGE
}

#[test]
fn a_call_past_a_limit_is_refused_whole_and_a_shard_can_be_forgotten() {
    let mut realm = Realm::new(1);
    let node = realm.node("surface");
    let mut call = |to, bytes| node.shard.call_dynamic(to, &DynamicCall::new("", "big", Value::Bytes(vec![0; bytes])));
    let caves = ToShards::One("caves");
    let wrapping = excess(&call(caves, MAX_MESSAGE).unwrap_err());
    assert_eq!(excess(&call(caves, MAX_MESSAGE - wrapping + 1).unwrap_err()), 1);
    (0..66).try_for_each(|_| call(caves, MAX_MESSAGE - wrapping)).unwrap();
    // The rest goes in halves, whose lengths take as many bytes as those did.
    let half = (MAX_WAITING - 66 * MAX_MESSAGE) / 2 - wrapping;
    let sent = [half, half + 1, half - 256, 0, 0].map(|bytes| call(caves, bytes).is_ok());
    assert_eq!(sent, [true, false, true, true, false]);
    let error = call(ToShards::List(&["abyss", "caves"]), 0).unwrap_err();
    assert!(error.to_string().contains("waiting for shard \"caves\""), "{error}");
    node.shard.forget(&mut node.server, "caves").unwrap();
    assert_eq!(node.shard.unconfirmed(), 0);

    tell(&mut realm, "surface", ToShards::One("caves"), "later");
    realm.start("caves");
    realm.settle();
    assert_eq!(realm.node("caves").diary(), ["surface: later"]);
}

#[test]
fn a_handover_has_a_million_bytes() {
    let mut realm = Realm::new(2);
    let cart = realm.node("surface").spawn("cart");
    let mut offer = |bytes: usize, refusal| {
        let node = realm.node("surface");
        let outcome = node.shard.hand_over(&node.server, cart, "caves", &Value::Bytes(vec![0; bytes]));
        realm.node("caves").refusal = refusal;
        for node in realm.nodes.values_mut() {
            node.poll();
            node.update();
        }
        outcome.err().as_ref().map(excess)
    };
    // An offer holds a random number, which has its full length one time in two. So each size is tried many times.
    let fitting = MAX_MESSAGE - (0..30).filter_map(|_| offer(MAX_MESSAGE, None)).max().unwrap();
    assert_eq!((0..30).find_map(|_| offer(fitting + 1, Some("no"))), Some(1));
    assert_eq!((0..8).find_map(|_| offer(fitting, Some("no"))), None);
    assert_eq!(offer(fitting, None), None);
    realm.settle();
    assert_eq!(realm.homes(cart), ["caves"]);
}

#[test]
fn a_shard_publishes_a_million_bytes() {
    let publish = |bytes: usize| {
        let mut realm = Realm::new(2);
        let sign = realm.node("surface").server.world_mut().spawn((Item("x".repeat(bytes)), Published)).unwrap();
        realm.run(2);
        let failure =
            |event: &ShardEvent| if let ShardEvent::Failed(error) = event { Some(excess(error)) } else { None };
        (realm.node("surface").events.iter().find_map(failure), realm.homes(sign))
    };
    let fitting = MAX_MESSAGE - publish(MAX_MESSAGE).0.unwrap();
    assert_eq!(publish(fitting), (None, vec!["caves", "surface"]));
    assert_eq!(publish(fitting + 1), (Some(1), vec!["surface"]));
}

/// For a failure, whether it is one of too many shards.
fn names_the_limit(event: &ShardEvent) -> Option<bool> {
    let ShardEvent::Failed(error) = event else { return None };
    Some(error.kind() == ErrorKind::TooLarge && error.to_string().contains("`MAX_SHARDS`"))
}

#[test]
fn c9_the_calls_handovers_and_published_entities_of_a_1025th_shard_are_refused() {
    let mut realm = Realm::new(1);
    for number in 0..=MAX_SHARDS {
        let mut server = Server::new(ServerSettings::default().origin(2 + number as u32)).unwrap();
        let mut shard =
            Shard::join(&mut server, &realm.cluster, ShardSettings::new(&number.to_string()), None).unwrap();
        let sign = server.world_mut().spawn(Published).unwrap();
        shard.call(ToShards::One("surface"), &Tell { word: String::new() }).unwrap();
        let stone = server.world_mut().spawn(()).unwrap();
        if number >= MAX_SHARDS - 1 {
            shard.hand_over(&server, stone, "surface", &Value::Nil).unwrap();
        }
        shard.save_mut().flush(&mut server).unwrap();
        shard.update(&mut server);
        let surface = realm.node("surface");
        surface.events.clear();
        surface.poll();
        let calls = surface.events.iter().filter(|event| matches!(event, ShardEvent::Call { .. })).count();
        let heard = (calls, surface.server.world().contains(sign));
        assert_eq!(heard, if number < MAX_SHARDS { (1, true) } else { (0, false) }, "{number}");

        let complaints: Vec<_> = surface.events.iter().filter_map(names_the_limit).collect();
        assert_eq!(complaints, if number < MAX_SHARDS { &[][..] } else { &[true; 2] }, "{number}");
        let is_offered = surface.events.iter().any(|event| matches!(event, ShardEvent::Offered { .. }));
        assert_eq!(is_offered, number == MAX_SHARDS - 1, "{number}");
        if number == MAX_SHARDS {
            let mut events = std::iter::from_fn(|| shard.poll_event(&mut server));
            let stayed = events.find(|event| matches!(event, ShardEvent::Stayed { .. }));
            assert!(format!("{stayed:?}").contains("`MAX_SHARDS`") && server.world().contains(stone), "{stayed:?}");
        }
    }
}

#[test]
fn names_shards_and_offers_are_limited() {
    join(&Cluster::local(), &"x".repeat(MAX_NAME), 1).unwrap();
    assert!(join(&Cluster::local(), &"x".repeat(MAX_NAME + 1), 1).unwrap_err().to_string().contains("1 to 64"));

    let mut realm = Realm::new(2);
    let node = realm.node("surface");
    let mut tell = |number: usize| node.shard.call(ToShards::One(&number.to_string()), &Tell { word: String::new() });
    (0..MAX_SHARDS).try_for_each(&mut tell).unwrap();
    assert!(tell(MAX_SHARDS).unwrap_err().to_string().contains("1024"));

    let mut realm = Realm::new(3);
    let node = realm.node("surface");
    let mut offer = |_| {
        let item = node.spawn("a stone");
        node.hand_over(item, "caves")
    };
    (0..MAX_OFFERS).try_for_each(&mut offer).unwrap();
    assert!(offer(0).unwrap_err().to_string().contains("4096 handovers are waiting"));

    let kite = realm.node("sky").spawn("a kite");
    realm.node("sky").hand_over(kite, "caves").unwrap();
    ["caves", "sky"].into_iter().for_each(|name| realm.node(name).poll());
    let offers = realm.node("caves").events.iter().filter(|event| matches!(event, ShardEvent::Offered { .. }));
    assert_eq!(offers.count(), MAX_OFFERS);
    assert!(realm.node("sky").stayed().unwrap().to_string().contains("4096 handovers are on their way"));
}

pub(crate) fn join(cluster: &Cluster, name: &str, origin: u32) -> Result<Shard, statecast_shard::Error> {
    Shard::join(
        &mut Server::new(ServerSettings::default().origin(origin)).unwrap(),
        cluster,
        ShardSettings::new(name),
        None,
    )
}

pub(crate) fn assert_clashes_are_refused(cluster: &Cluster) {
    let first = join(cluster, "first", 7).unwrap();
    let error = join(cluster, "first", 8).unwrap_err();
    assert!(error.kind() == ErrorKind::Clash && error.to_string().contains("running already"), "{error}");
    drop(first);
    let error = join(cluster, "second", 7).unwrap_err();
    assert!(
        error.kind() == ErrorKind::Clash && error.to_string().contains("origin 7 is that of shard \"first\""),
        "{error}"
    );
    join(cluster, "first", 7).unwrap();
    for name in ["", "a.b", "*", ">", "a b", "\u{e9}", &"x".repeat(65)] {
        assert_eq!(join(cluster, name, 9).unwrap_err().kind(), ErrorKind::Invalid, "{name:?}");
    }
}

#[test]
fn l8_a_shard_whose_origin_or_name_is_anothers_is_refused() {
    assert_clashes_are_refused(&Cluster::local());
}

#[test]
fn a_save_belongs_to_one_shard() {
    let folder = tempfile::tempdir().unwrap();
    let outcomes = ["surface", "caves"].map(|name| {
        let mut server = Server::new(ServerSettings::default()).unwrap();
        let save = Save::open(&mut server, folder.path().join("save"), SaveSettings::default()).unwrap();
        let shard = Shard::join(&mut server, &Cluster::local(), ShardSettings::new(name), Some(save));
        shard.and_then(|shard| shard.close(&mut server)).map_err(|error| error.to_string())
    });
    assert_eq!(outcomes, [Ok(()), Err("the save is that of shard \"surface\", not \"caves\"".into())]);
}

pub(crate) fn assert_ids_are_not_issued_again(cluster: Cluster) {
    let mut realm = Realm::on(cluster.clone(), 2);
    let surface = realm.node("surface");
    let cart = surface.spawn("cart");
    surface.hand_over(cart, "caves").unwrap();
    realm.until("the cart has arrived", |realm| realm.homes(cart) == ["caves"]);
    realm.kill("surface");
    let error = join(&cluster, "surface", cart.origin()).unwrap_err();
    assert!(error.kind() == ErrorKind::Clash && error.to_string().contains("with another save"), "{error}");
    drop(join(&cluster, "surface", 99).unwrap());
    realm.start("surface");
}

#[test]
fn c5_a_shard_that_has_handed_over_cannot_start_with_its_origin_and_another_save() {
    assert_ids_are_not_issued_again(Cluster::local());
}
