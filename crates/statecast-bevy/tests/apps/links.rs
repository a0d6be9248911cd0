//! Owner, authority, visibility and priority as components.

use crate::support::*;

#[test]
fn owner_and_pawn_are_components_and_the_player_is_told_by_markers() {
    let (mut sim, server, [ann, bob]) = served(app);
    let [anns, bobs] = [ann, bob].map(|player| sim.controller(player, server).unwrap());
    let hero = sim.spawn(server, PawnOf(anns));
    let sword = sim.spawn(server, Owner(hero));
    sim.settle();
    assert_eq!(sim.world(server).get(hero), Some(&Owner(anns)));
    assert_eq!(sim.all::<Possessed>(ann), [sim.seen(server, hero, ann)]);
    assert_eq!(sim.all::<LocalController>(ann), [sim.seen(server, anns, ann)]);
    assert_eq!(sim.read(server, sword, bob), Some(Owner(sim.seen(server, hero, bob))));
    assert_eq!([ann, bob].map(|player| sim.read::<Owned>(server, sword, player).is_some()), [true, false]);

    sim.put(server, hero, Owner(bobs));
    sim.settle();
    assert_eq!((sim.world(server).get::<PawnOf>(hero).copied(), sim.all::<Possessed>(ann)), (None, vec![]));
    assert_eq!([ann, bob].map(|player| sim.read::<Owned>(server, sword, player).is_some()), [false, true]);

    sim.command(bob, |commands| commands.leave("bored"));
    sim.run_until(|sim| sim.world(server).get_entity(bobs).is_err());
    assert!([hero, sword].iter().all(|owned| sim.world(server).get_entity(*owned).is_err()));
    assert_eq!(sim.errors(server), NONE);
}

#[test]
fn c3_visibility_is_a_component_and_a_secret_never_arrives() {
    let (mut sim, server, [ann, bob]) = served(|| {
        let mut app = app();
        app.add_observer(|_: On<Add, Health>, mut log: ResMut<Log>| log.say("health"));
        app
    });
    let [anns, bobs] = [ann, bob].map(|player| sim.controller(player, server).unwrap());
    let secret = sim.spawn(server, (Health(1), Owner(anns), NetVisibility::OwnerOnly));
    let sees = |sim: &AppSim| [ann, bob].map(|player| sim.counterpart(server, secret, player).is_some());
    sim.settle();
    assert_eq!((sees(&sim), sim.lines(bob)), ([true, false], vec![]));
    sim.put(server, secret, NetVisibility::Clients(vec![bobs]));
    sim.settle();
    assert_eq!(sees(&sim), [false, true]);
    sim.world_mut(server).entity_mut(secret).remove::<NetVisibility>();
    sim.settle();
    assert_eq!(sees(&sim), [true, true]);
}

#[test]
fn what_is_visible_nearby_goes_by_transforms() {
    let (mut sim, server, [ann, _]) = served(app);
    let hero = sim.spawn(server, (PawnOf(sim.controller(ann, server).unwrap()), Transform::default()));
    let tower = sim.spawn(server, (NetVisibility::Distance, Transform::from_xyz(500.0, 0.0, 0.0)));
    sim.settle();
    assert_eq!(sim.counterpart(server, tower, ann), None);
    sim.put(server, hero, Transform::from_xyz(400.0, 0.0, 0.0));
    sim.settle();
    assert!(sim.counterpart(server, tower, ann).is_some());
}

#[test]
fn priority_and_send_rate_decide_how_often_an_entity_is_sent() {
    #[derive(Component, Replicate, Clone, PartialEq)]
    struct Noise([u64; 8]);
    #[derive(Component, Default)]
    struct Updates(u32);
    let game = || {
        let mut app = app_with(StatecastPlugin::default().server(ServerSettings::default().budget(Some(20_000))));
        let shake =
            |mut all: Query<&mut Noise>| all.iter_mut().for_each(|mut it| it.0 = [(); 8].map(|()| fastrand::u64(..)));
        let count =
            |mut all: Query<&mut Updates, Changed<Noise>>| all.iter_mut().for_each(|mut updates| updates.0 += 1);
        app.replicate::<Noise>().register_required_components::<Noise, Updates>();
        app.add_systems(FixedUpdate, shake.run_if(has_server)).add_systems(Update, count);
        app
    };
    fastrand::seed(1);
    let (mut sim, server, [ann, _]) = served(game);
    let crowd: Vec<_> = (0..60).map(|_| sim.spawn(server, Noise([0; 8]))).collect();
    sim.put(server, crowd[0], Priority(4.0));
    sim.put(server, crowd[1], SendRate(1.0));
    sim.run(600);
    let [urgent, slow, plain] =
        [0, 1, 2].map(|it| sim.world(ann).get::<Updates>(sim.seen(server, crowd[it], ann)).unwrap().0);
    assert!(urgent > 2 * plain && plain > 2 * slow && slow > 4, "{urgent}, {plain}, {slow}");
}

#[test]
fn a_link_that_cannot_hold_is_an_error_and_is_taken_off() {
    let (mut sim, server, _) = served(app);
    let rock = sim.spawn(server, ());
    let ball = sim.spawn(server, Authority(rock));
    sim.settle();
    assert_one_says(sim.errors(server), &["`Authority`", "not the `Controller`"]);
    assert_eq!(sim.world(server).get::<Authority>(ball), None);
}

#[test]
fn despawning_a_controller_kicks_its_player() {
    let (mut sim, server, [ann, _]) = served(|| {
        let mut app = app();
        app.add_observer(|lost: On<Disconnected>, mut log: ResMut<Log>| log.say(&lost.reason));
        app
    });
    sim.set_link(ann, LinkSettings::default());
    let controller = sim.controller(ann, server).unwrap();
    let hero = sim.spawn(server, PawnOf(controller));
    sim.settle();
    sim.world_mut(server).despawn(controller);
    sim.rest();
    assert_one_says(sim.lines(ann), &["kicked"]);
    assert!(sim.world(server).get_entity(hero).is_err());
    assert_eq!((sim.all::<Controller>(server).len(), sim.errors(server)), (1, vec![]));
}
