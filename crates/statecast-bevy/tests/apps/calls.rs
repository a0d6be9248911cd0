//! Calls, and the order in which observers hear of things.

use statecast_bevy::statecast::ClientEvent;

use crate::support::*;

#[derive(Call)]
#[net(to = server)]
struct Hit(Entity, u8);

#[derive(Call)]
#[net(to = server, reply = u8)]
struct Weigh(Entity);

#[derive(Call)]
#[net(to = viewers)]
struct Roar;

#[derive(Call)]
#[net(to = clients)]
struct Praise(u8);

fn game() -> App {
    let mut app = app();
    app.add_call::<Hit>().add_call::<Roar>().add_call::<Praise>().add_call_with_reply::<Weigh, u8>();
    app.add_observer(|hit: On<Called<Hit>>, mut health: Query<&mut Health>, mut commands: Commands| {
        health.get_mut(hit.0).unwrap().0 = hit.1;
        commands.call_to(To::Client(hit.sender.unwrap()), Praise(hit.1));
    });
    app.add_observer(|call: On<Called<Weigh>>, health: Query<&Health>, mut commands: Commands| {
        commands.reply(&call, health.get(call.0).unwrap().0);
    });
    app.add_observer(|it: On<Replied<Weigh, u8>>, mut log: ResMut<Log>| log.say(format!("weighs {}", it.reply)));
    app.add_observer(|it: On<Called<Praise>>, mut log: ResMut<Log>| log.say(format!("praise {}", it.0)));
    app.add_observer(|it: On<Called<Roar>>, health: Query<&Health>, mut log: ResMut<Log>| {
        log.say(format!("roar at {}", health.get(it.entity).unwrap().0));
    });
    app
}

#[test]
fn c6_calls_run_once_each_in_order_with_their_true_sender_and_mapped_entities() {
    let (mut sim, server, [ann, bob]) = served(game);
    let troll = sim.spawn(server, Health(99));
    sim.settle();
    let copy = sim.seen(server, troll, ann);
    for left in 0..30 {
        sim.command(ann, |commands| commands.call(Hit(copy, left)));
        sim.step();
    }
    sim.command(ann, |commands| commands.call(Weigh(copy)));
    sim.rest();
    let expected: Vec<_> = (0..30).map(|left| format!("praise {left}")).chain(["weighs 29".into()]).collect();
    assert_eq!([sim.lines(ann), sim.lines(bob)], [expected, vec![]]);
}

#[test]
fn c6_a_call_comes_after_its_entitys_activation_and_state_and_before_its_departure() {
    let (mut sim, server, clients) = served(game);
    for client in clients {
        let world = sim.world_mut(client);
        world.add_observer(|_: On<Activated>, mut log: ResMut<Log>| log.say("activated"));
        world.add_observer(|it: On<Disappeared>, health: Query<&Health>, mut log: ResMut<Log>| {
            log.say(format!("{:?} at {}", it.reason, health.get(it.entity).unwrap().0));
        });
    }
    for round in 0..20 {
        let troll = sim.command(server, |commands| commands.spawn((Replicated, Health(0))).call(Roar).id());
        sim.put(server, troll, Health(round));
        sim.run(2);
        sim.world_mut(server).despawn(troll);
        sim.run_until(|sim| clients.iter().all(|client| sim.world(*client).resource::<Log>().lines.len() >= 3));
        let expected = ["activated".into(), format!("roar at {round}"), format!("Despawned at {round}")];
        clients.into_iter().for_each(|client| assert_eq!(sim.lines(client), expected));
    }
}

#[test]
fn c10_a_host_hears_each_call_once_as_a_client_does() {
    let (mut sim, host, client) = hosted(game);
    let troll = sim.spawn(host, Health(9));
    sim.settle();
    sim.command(host, |commands| _ = commands.entity(troll).call(Roar));
    sim.rest();
    for player in [host, client] {
        let copy = sim.seen(host, troll, player);
        sim.command(player, |commands| commands.call(Hit(copy, 4)));
        sim.command(player, |commands| commands.call(Weigh(copy)));
    }
    sim.rest();
    assert_eq!([sim.lines(host), sim.lines(client)], [["roar at 9", "praise 4", "weighs 4"]; 2]);
}

#[test]
fn a_call_that_cannot_be_made_says_why() {
    #[derive(Call)]
    #[net(to = server)]
    struct Unknown;
    let (mut sim, server, [ann, _]) = served(game);
    let (troll, local) = (sim.spawn(server, Health(9)), sim.world_mut(ann).spawn_empty().id());
    sim.settle();
    sim.command(ann, |commands| commands.call(Unknown));
    assert_one_says(sim.errors(ann), &["`Unknown`", "add_call"]);
    sim.command(ann, |commands| commands.call(Hit(local, 0)));
    assert_one_says(sim.errors(ann), &["is not replicated"]);
    sim.command(ann, |commands| commands.call_to(To::All, Praise(0)));
    assert_one_says(sim.errors(ann), &["only a server"]);

    sim.world_mut(ann).add_observer(|event: On<CoreEvent<ClientEvent>>, mut log: ResMut<Log>| {
        if let ClientEvent::CallDropped(dropped) = &event.0 {
            log.say(dropped);
        }
    });
    let copy = sim.seen(server, troll, ann);
    sim.command(ann, |commands| _ = commands.entity(copy).call(Hit(copy, 0)));
    sim.rest();
    assert_one_says(sim.lines(ann), &["does not own"]);
    assert_eq!(sim.world(server).get(troll), Some(&Health(9)));
}

#[test]
fn c6_a_call_is_judged_by_what_the_observer_of_the_last_one_did() {
    #[derive(Call)]
    #[net(to = server)]
    struct Sell;

    let ends: [fn(&mut EntityCommands); 2] = [|item| item.despawn(), |item| _ = item.remove::<Owner>()];
    for end in ends {
        let (mut sim, server, [ann, _]) = served(|| {
            let mut app = app();
            app.add_call::<Sell>().add_observer(
                move |sell: On<Called<Sell>>, mut log: ResMut<Log>, mut commands: Commands| {
                    log.say("sold");
                    end(&mut commands.entity(sell.entity));
                },
            );
            app
        });
        let item = sim.spawn(server, Owner(sim.controller(ann, server).unwrap()));
        sim.settle();
        let copy = sim.seen(server, item, ann);
        sim.command(ann, |commands| (0..5).for_each(|_| _ = commands.entity(copy).call(Sell)));
        sim.rest();
        assert_eq!(sim.lines(server), ["sold"]);
    }
}
