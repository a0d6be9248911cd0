//! Entities that clients make, and authority.

use crate::support::*;

/// The server refuses a health of 0, and amends one above 100.
fn game() -> App {
    let mut app = app();
    app.add_observer(|requested: On<Requested>, proposals: Proposals, mut commands: Commands| {
        match proposals.get::<Health>(&requested).map(|health| health.0) {
            Ok(0) => commands.refuse(&requested, "too weak"),
            Ok(101..) => _ = commands.accept(&requested).insert(Health(100)),
            _ => _ = commands.accept(&requested),
        }
    });
    app.add_observer(|it: On<Accepted>, mut log: ResMut<Log>| log.say(format!("accepted {:?}", it.kind)));
    app.add_observer(|it: On<Refused>, mut log: ResMut<Log>| log.say(&it.request.reason));
    app
}

#[test]
fn c7_a_clients_entity_is_accepted_amended_or_refused_and_its_maker_keeps_the_same_one() {
    let (mut sim, server, [ann, bob]) = served(game);
    let [fine, strong, weak] = [50, 200, 0].map(|health| sim.spawn(ann, Health(health)));
    sim.rest();
    for app in [server, ann, bob] {
        assert_eq!([fine, strong].map(|it| sim.read(ann, it, app)), [50, 100].map(|it| Some(Health(it))));
        assert_eq!((sim.all::<Health>(app).len(), sim.errors(app)), (2, vec![]));
    }
    assert!(sim.world(ann).get_entity(weak).is_err());
    assert_eq!(sim.read(ann, fine, server), sim.controller(ann, server).map(Owner));
    assert!(sim.world(ann).entity(fine).contains::<Replica>() && sim.world(ann).entity(fine).contains::<Owned>());
    let mut lines = sim.lines(ann);
    lines.sort();
    assert_eq!(lines, ["accepted Spawn", "accepted Spawn", "the server said: too weak"]);
}

#[test]
fn c7_authority_is_asked_for_used_within_the_servers_rules_and_given_back() {
    let (mut sim, server, [ann, bob]) = served(game);
    let ball = sim.spawn(server, Health(1));
    sim.settle();
    let copy = sim.seen(server, ball, ann);
    sim.command(ann, |commands| _ = commands.entity(copy).request_authority());
    sim.rest();
    assert_eq!(sim.world(server).get(ball).copied(), sim.controller(ann, server).map(Authority));
    assert_eq!([sim.all::<HasAuthority>(ann), sim.all::<HasAuthority>(bob)], [vec![copy], vec![]]);
    for (written, kept) in [(7, 7), (0, 7), (250, 100)] {
        sim.put(ann, copy, Health(written));
        sim.rest();
        assert!([server, ann, bob].iter().all(|app| sim.read(server, ball, *app) == Some(Health(kept))), "{written}");
    }
    sim.put(ann, copy, Health(42));
    sim.command(ann, |commands| _ = commands.entity(copy).release_authority());
    sim.rest();
    assert_eq!((sim.world(server).get::<Authority>(ball).copied(), sim.all::<HasAuthority>(ann)), (None, vec![]));
    assert_eq!((sim.read(server, ball, bob), sim.errors(ann)), (Some(Health(42)), vec![]));
}

#[test]
fn c7_a_holder_is_never_pulled_back_and_motion_below_the_precision_adds_up() {
    let (mut sim, server, [ann, bob]) = served(app);
    let holder = Authority(sim.controller(ann, server).unwrap());
    let snail = sim.spawn(server, (Transform::from_rotation(Quat::from_rotation_z(1.5)), holder, AutoAccept));
    sim.settle();
    let (copy, mut x) = (sim.seen(server, snail, ann), 0.0);
    for _ in 0..300 {
        let mut transform = sim.world_mut(ann).get_mut::<Transform>(copy).unwrap();
        assert_eq!(transform.translation.x, x);
        x += 0.0002;
        transform.translation.x = x;
        sim.step();
    }
    sim.rest();
    assert_eq!(sim.read::<Transform>(server, snail, bob).unwrap().translation.x, 0.06);
}

#[test]
fn c7_the_servers_write_wins_over_the_holders_that_are_on_their_way() {
    let (mut sim, server, [ann, _]) = served(app);
    let ball = sim.spawn(server, (Transform::default(), Authority(sim.controller(ann, server).unwrap()), AutoAccept));
    sim.settle();
    let copy = sim.seen(server, ball, ann);
    for frame in 0..120 {
        sim.world_mut(ann).get_mut::<Transform>(copy).unwrap().translation.x += 0.01;
        if frame == 60 {
            sim.put(server, ball, Transform::from_xyz(100.0, 0.0, 0.0));
        }
        sim.step();
    }
    sim.rest();
    let [here, there] = [server, ann].map(|app| sim.read::<Transform>(server, ball, app).unwrap().translation.x);
    assert!(here > 100.0 && (here - there).abs() < 0.001, "{here}, {there}");
}

#[test]
fn c7_a_clients_despawn_is_a_request_and_the_entity_comes_back_if_it_is_refused() {
    let (mut sim, server, [ann, _]) = served(game);
    let own = sim.spawn(server, (Health(1), Owner(sim.controller(ann, server).unwrap())));
    let others = sim.spawn(server, Health(2));
    sim.settle();
    for copy in sim.all::<Health>(ann) {
        sim.world_mut(ann).despawn(copy);
    }
    sim.rest();
    assert!(sim.world(server).get_entity(own).is_err());
    assert_eq!(sim.all::<Health>(ann), [sim.seen(server, others, ann)]);
}
