//! Components, resources and change detection.

use std::time::Duration;

use statecast_bevy::statecast::Trigger;

use crate::support::*;

#[test]
fn c1_a_marked_entity_arrives_changes_and_goes() {
    let (mut sim, server, [ann, _]) = served(app);
    let unmarked = sim.world_mut(server).spawn(Health(1)).id();
    let troll = sim.spawn(server, (Health(80), Transform::from_xyz(1.0, 2.5, -3.0)));
    sim.settle();
    assert_eq!(sim.all::<Health>(ann), [sim.seen(server, troll, ann)]);
    assert_eq!(sim.read::<Transform>(server, troll, ann).unwrap().translation, Vec3::new(1.0, 2.5, -3.0));

    sim.world_mut(server).get_mut::<Health>(troll).unwrap().0 = 30;
    sim.world_mut(server).entity_mut(troll).remove::<Transform>();
    sim.settle();
    assert_eq!((sim.read(server, troll, ann), sim.read::<Transform>(server, troll, ann)), (Some(Health(30)), None));

    sim.put(server, unmarked, Replicated);
    sim.world_mut(server).despawn(troll);
    sim.settle();
    assert_eq!(sim.all::<Health>(ann), [sim.seen(server, unmarked, ann)]);
    sim.world_mut(server).entity_mut(unmarked).remove::<Replicated>();
    sim.settle();
    assert_eq!((sim.all::<Health>(ann).len(), sim.all::<Health>(server).len()), (0, 1));
    assert_eq!([sim.errors(server), sim.errors(ann)], [NONE; 2]);
}

#[test]
fn a_clients_change_detection_fires_for_what_changed_and_nothing_else() {
    let (mut sim, server, [ann, _]) = served(|| {
        let mut app = app();
        let note = |changed: Query<&Health, Changed<Health>>, mut log: ResMut<Log>| {
            changed.iter().for_each(|health| log.say(health.0));
        };
        app.add_systems(Update, note);
        app
    });
    let [hit, _] = [10, 20].map(|health| sim.spawn(server, (Health(health), Smooth, Transform::default())));
    sim.rest();
    assert_eq!(sim.lines(ann).len(), 2);
    sim.put(server, hit, (Health(9), Transform::from_xyz(1.0, 0.0, 0.0)));
    sim.rest();
    sim.put(server, hit, Health(9));
    sim.rest();
    assert_eq!(sim.lines(ann), ["9"]);
}

#[test]
fn a_removal_is_not_missed_when_many_frames_pass_between_ticks() {
    let (mut sim, server, [ann, _]) = served(app);
    let troll = sim.spawn(server, Health(1));
    sim.settle();
    sim.set_frame_time(Duration::from_millis(1));
    sim.world_mut(server).entity_mut(troll).remove::<Health>();
    sim.settle();
    assert_eq!(sim.all::<Health>(ann), []);
}

#[test]
fn c7_a_clients_write_without_authority_is_undone_with_an_error_that_says_so() {
    let (mut sim, server, [ann, _]) = served(app);
    let troll = sim.spawn(server, Health(80));
    sim.settle();
    let copy = sim.seen(server, troll, ann);
    sim.put(ann, copy, (Health(0), Transform::from_xyz(5.0, 0.0, 0.0)));
    sim.rest();
    assert_one_says(sim.errors(ann), &["`Health`", "no authority"]);
    assert_eq!(sim.read(server, troll, ann), Some(Health(80)));
    assert!(sim.world(ann).get::<Transform>(copy).is_some(), "what the server lacks is the client's own");
}

#[test]
fn a_value_that_cannot_be_sent_names_its_field_and_holds_nothing_else_up() {
    let (mut sim, server, [ann, _]) = served(app);
    let [bad, good] = [f32::NAN, 1.0].map(|x| sim.spawn(server, (Health(1), Transform::from_xyz(x, 0.0, 0.0))));
    sim.settle();
    assert!(sim.errors(server)[0].contains("Transform.translation"));
    assert!(sim.read::<Health>(server, bad, ann).is_some() && sim.read::<Transform>(server, good, ann).is_some());
}

#[test]
fn another_crates_component_and_bevys_maths_replicate() {
    #[derive(Replicate, PartialEq)]
    struct Label(String);
    #[derive(Component, Replicate, Clone, Debug, PartialEq)]
    struct Flight {
        #[net(precision = 0.5)]
        path: Vec<Vec2>,
        turn: Quat,
        #[net(skip)]
        frames: u32,
    }
    let (mut sim, server, [ann, _]) = served(|| {
        let mut app = app();
        app.replicate_with(|name: &Name| Label(name.to_string()), |label| Name::new(label.0)).replicate::<Flight>();
        app
    });
    let flight = |x| Flight { path: vec![Vec2::new(x, 2.0)], turn: Quat::from_rotation_y(1.0), frames: 7 };
    let bird = sim.spawn(server, (Name::new("gull"), flight(1.1)));
    sim.settle();
    let copy = sim.seen(server, bird, ann);
    assert_eq!(sim.read(server, bird, ann), Some(Name::new("gull")));
    sim.world_mut(ann).get_mut::<Flight>(copy).unwrap().frames = 99;
    sim.put(server, bird, flight(2.9));
    sim.settle();
    let read: Flight = sim.read(server, bird, ann).unwrap();
    assert_eq!((read.path, read.frames), (vec![Vec2::new(3.0, 2.0)], 99));
    assert!(read.turn.angle_between(Quat::from_rotation_y(1.0)) < 0.002);
    assert_eq!(sim.errors(ann), NONE, "a skipped field is each side's own");
}

#[test]
fn a_resource_arrives_changes_goes_and_comes_back() {
    #[derive(Resource, Replicate, Clone, Debug, PartialEq)]
    struct Score(u32);
    let game = || {
        let mut app = app();
        app.replicate_resource::<Score>();
        app
    };
    let (mut sim, server, [ann, _]) = served(game);
    for score in [Some(1), Some(2), None, Some(3)] {
        match score {
            Some(score) => sim.world_mut(server).insert_resource(Score(score)),
            None => _ = sim.world_mut(server).remove_resource::<Score>(),
        }
        sim.settle();
        assert_eq!(sim.world(ann).get_resource(), score.map(Score).as_ref());
    }
    let late = sim.join(game(), server, lossy());
    sim.settle();
    assert_eq!(sim.world(late).get_resource(), Some(&Score(3)));
}

#[test]
fn d10_a_server_only_component_feeds_a_smaller_replicated_one() {
    #[derive(Component)]
    struct Wounds(Vec<f32>);
    #[derive(Component, Replicate, Clone, Debug, PartialEq)]
    struct Limping(bool);
    let (mut sim, host, client) = hosted(|| {
        let mut app = app();
        app.feed(|wounds: &Wounds| Limping(wounds.0.iter().sum::<f32>() > 1.0));
        app
    });
    let troll = sim.spawn(host, Wounds(vec![0.6]));
    sim.settle();
    assert_eq!(sim.read(host, troll, client), Some(Limping(false)));
    sim.world_mut(host).get_mut::<Wounds>(troll).unwrap().0.push(0.6);
    sim.settle();
    assert_eq!([host, client].map(|app| sim.read(host, troll, app)), [Some(Limping(true)), Some(Limping(true))]);
    assert_eq!(sim.all::<Wounds>(client), []);
    sim.world_mut(host).entity_mut(troll).remove::<Wounds>();
    sim.settle();
    assert_eq!(sim.all::<Limping>(client), []);
}

#[test]
fn c4_a_trigger_fires_once_and_not_again_with_the_next_write() {
    #[derive(Component, Replicate, Clone, PartialEq, Default)]
    struct Gun {
        shot: Trigger,
        heat: u8,
    }
    let (mut sim, host, client) = hosted(|| {
        let mut app = app();
        app.replicate::<Gun>().add_observer(|fired: On<Triggered>, mut log: ResMut<Log>| log.say(fired.times));
        app
    });
    let gun = sim.spawn(host, Gun::default());
    sim.settle();
    sim.world_mut(host).get_mut::<Gun>(gun).unwrap().shot.fire();
    sim.settle();
    sim.world_mut(host).get_mut::<Gun>(gun).unwrap().heat = 3;
    sim.settle();
    assert_eq!([sim.lines(host), sim.lines(client)], [["1"]; 2]);
}

#[test]
#[should_panic(expected = "two components are replicated as `Health`")]
fn two_components_of_one_name_are_refused_as_they_are_registered() {
    #[derive(Component, Replicate, Clone, PartialEq)]
    struct Health(f32);
    app().replicate::<Health>();
}

#[test]
fn c1_a_disabled_entity_is_replicated_like_any_other() {
    let (mut sim, server, [ann, _]) = served(app);
    let troll = sim.spawn(server, (Health(1), bevy_ecs::entity_disabling::Disabled));
    sim.settle();
    assert_eq!(sim.read(server, troll, ann), Some(Health(1)));
    sim.put(server, troll, Health(2));
    sim.settle();
    assert_eq!(sim.read(server, troll, ann), Some(Health(2)));
    sim.put(server, troll, NetVisibility::Hidden);
    sim.settle();
    assert_eq!(sim.counterpart(server, troll, ann), None);
}
