use std::collections::BTreeSet;
use std::time::Duration;

use statecast::ClientEvent;
use statecast_demo::bag::Bag;
use statecast_demo::ball::Ball;
use statecast_demo::bot::Bot;
use statecast_demo::cart::Cart;
use statecast_demo::chat::Said;
use statecast_demo::door::Door;
use statecast_demo::marker::Marker;
use statecast_demo::shoot::Shot;
use statecast_sim::LinkSettings;

use crate::support::Island;

#[test]
fn c3_bots_on_poor_links_do_all_that_the_game_offers_and_each_is_sent_one_bag() {
    let mut island = Island::new(1);
    let ms = Duration::from_millis;
    for number in 0..5 {
        let (client, _) = island.join(LinkSettings::default().delay(ms(75)).jitter(ms(20)).loss(0.05));
        island.bots.0.insert(client, Bot::new(number));
    }

    let mut done = BTreeSet::new();
    for _ in 0..30 * 180 {
        island.run(1);
        let world = island.sim.world();
        let seen = [
            ("door", world.iter::<Door>().any(|(_, door)| door.is_open)),
            ("cart", world.iter::<Cart>().any(|(_, cart)| world.contains(cart.driver))),
            ("gem", world.iter::<Bag>().any(|(_, bag)| !bag.stones.is_empty())),
            ("marker", world.iter::<Marker>().next().is_some()),
            ("goal", world.iter::<Ball>().any(|(_, ball)| ball.goals > 0)),
        ];
        done.extend(seen.into_iter().filter(|it| it.1).map(|it| it.0));
        for &client in island.bots.0.keys() {
            assert_eq!(island.sim.client(client).world().iter::<Bag>().count(), 1);
            for event in island.sim.take_events(client) {
                let ClientEvent::Call(call) = event else { continue };
                done.extend(call.get::<Said>().map(|_| "chat"));
                done.extend(call.get::<Shot>().filter(|shot| shot.target != Default::default()).map(|_| "hit"));
            }
        }
    }
    assert_eq!(Vec::from_iter(done), ["cart", "chat", "door", "gem", "goal", "hit", "marker"]);
}
