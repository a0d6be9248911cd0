//! Ordinary systems that are predicted and rolled back.

use bevy_time::Time;

use crate::support::*;

#[derive(Component, Replicate, Clone, Default)]
pub(crate) struct Steer {
    #[net(range = -1.0..=1.0, bits = 8)]
    pub(crate) way: Vec2,
    pub(crate) fire: bool,
}

#[derive(Component, Replicate, Clone, Copy, Debug, PartialEq)]
pub(crate) struct Place(#[net(precision = 0.01, interpolate)] pub(crate) Vec2);

#[derive(Component, Replicate, Clone, PartialEq)]
struct Shot;

/// Neither is replicated.
#[derive(Component, Clone, Default)]
pub(crate) struct Strides(u64);
#[derive(Resource, Clone, Default)]
struct Steps(u64);

const RADIUS: f32 = 0.5;

pub(crate) fn walk(
    mut pawns: Query<(Entity, &Steer, &mut Place, &mut Strides)>,
    time: Res<Time>,
    mut commands: Commands,
) {
    for (pawn, steer, mut place, mut strides) in &mut pawns {
        place.0 += steer.way * 3.1 * time.delta_secs();
        strides.0 += 1;
        if steer.fire {
            commands.spawn((PredictedSpawn { by: pawn, key: 0 }, Shot, *place));
        }
    }
}

fn fly(mut shots: Query<(Entity, &mut Place), (With<Shot>, Stepped)>, mut commands: Commands) {
    for (shot, mut place) in &mut shots {
        place.0.y += 1.0;
        if place.0.y > 40.0 {
            commands.entity(shot).despawn();
        }
    }
}

/// Pawns push each other apart by the same amount.
fn collide(mut pawns: Query<&mut Place, (Without<Shot>, Stepped)>) {
    let mut pairs = pawns.iter_combinations_mut();
    while let Some([mut a, mut b]) = pairs.fetch_next() {
        let push = (a.0 - b.0).normalize_or_zero() * (2.0 * RADIUS - a.0.distance(b.0)).max(0.0) / 2.0;
        (a.0, b.0) = (a.0 + push, b.0 - push);
    }
}

pub(crate) fn game() -> App {
    let mut app = app();
    app.replicate::<Place>().replicate::<Shot>().add_input::<Steer>().register_required_components::<Place, Strides>();
    app.init_resource::<Steps>().roll_back::<Strides>().roll_back_resource::<Steps>();
    app.add_systems(PredictedUpdate, (fly, walk, collide, |mut steps: ResMut<Steps>| steps.0 += 1).chain());
    app
}

pub(crate) fn pawn(sim: &mut AppSim, server: AppId, player: AppId, x: f32) -> Entity {
    sim.spawn(server, (Place(Vec2::new(x, 0.0)), PawnOf(sim.controller(player, server).unwrap())))
}

pub(crate) fn steer(sim: &mut AppSim, player: AppId, x: f32) {
    sim.world_mut(player).resource_mut::<LocalInput<Steer>>().way.x = x;
}

pub(crate) fn x(sim: &AppSim, server: AppId, entity: Entity, app: AppId) -> f32 {
    sim.read::<Place>(server, entity, app).unwrap().0.x
}

fn rollbacks(sim: &AppSim, player: AppId) -> u64 {
    sim.world(player).resource::<NetClient>().stats().rollbacks
}

/// Holds the trigger for exactly one step.
fn fire(sim: &mut AppSim, player: AppId) {
    let tick = sim.world(player).resource::<CurrentStep>().tick;
    sim.world_mut(player).resource_mut::<LocalInput<Steer>>().fire = true;
    sim.run_until(|sim| sim.world(player).resource::<CurrentStep>().tick > tick);
    sim.world_mut(player).resource_mut::<LocalInput<Steer>>().fire = false;
}

#[test]
fn a_player_moves_at_once_and_alone_hardly_ever_rolls_back() {
    let (mut sim, server, [ann, _]) = served(game);
    let hero = pawn(&mut sim, server, ann, 0.0);
    sim.rest();
    let before = rollbacks(&sim, ann);
    steer(&mut sim, ann, 1.0);
    sim.run(3);
    assert!(x(&sim, server, hero, ann) > 0.0 && x(&sim, server, hero, server) == 0.0);
    for frame in 0..1200 {
        steer(&mut sim, ann, (frame as f32 / 20.0).sin());
        sim.step();
    }
    steer(&mut sim, ann, 0.0);
    sim.rest();
    assert_eq!(x(&sim, server, hero, ann), x(&sim, server, hero, server));
    assert!(rollbacks(&sim, ann) - before <= 12, "{} rollbacks in 700 ticks", rollbacks(&sim, ann) - before);
    assert_eq!([sim.errors(server), sim.errors(ann)], [NONE; 2]);
}

#[test]
fn two_predicted_players_collide_are_corrected_and_agree_with_the_server() {
    let (mut sim, server, players) = served(|| {
        let mut app = game();
        app.register_required_components::<Place, Predict>();
        app
    });
    let pawns = [(0, -3.0), (1, 3.0)].map(|(index, x)| pawn(&mut sim, server, players[index], x));
    sim.rest();
    let before = players.map(|player| rollbacks(&sim, player));
    steer(&mut sim, players[0], 1.0);
    steer(&mut sim, players[1], -0.5);
    for _ in 0..300 {
        sim.step();
        for app in [server, players[0], players[1]] {
            let gap = x(&sim, server, pawns[1], app) - x(&sim, server, pawns[0], app);
            assert!(gap > 2.0 * RADIUS - 0.02, "they overlap or have passed each other, with a gap of {gap}");
        }
    }
    players.into_iter().for_each(|player| steer(&mut sim, player, 0.0));
    sim.rest();
    let truth = pawns.map(|pawn| x(&sim, server, pawn, server));
    assert!(truth[1] > 3.0, "the stronger has pushed the other back past its start: {truth:?}");
    for (player, before) in players.into_iter().zip(before) {
        assert_eq!(pawns.map(|pawn| x(&sim, server, pawn, player)), truth);
        assert!(rollbacks(&sim, player) > before && sim.all::<Predicted>(player).len() == 2);
        assert_eq!(sim.errors(player), NONE);
    }
}

#[test]
fn state_that_is_not_replicated_goes_back_and_effects_do_not_repeat() {
    let (mut sim, server, [ann, _]) = served(|| {
        let mut app = game();
        let note = |step: Res<CurrentStep>, mut log: ResMut<Log>| log.say(step.tick);
        app.add_systems(PredictedUpdate, note.run_if(is_new_step));
        app
    });
    let hero = pawn(&mut sim, server, ann, 0.0);
    sim.rest();
    let behind = |sim: &AppSim| {
        let (tick, steps) = (sim.world(ann).resource::<CurrentStep>().tick.get(), sim.world(ann).resource::<Steps>().0);
        [tick - steps, tick - sim.read::<Strides>(server, hero, ann).unwrap().0]
    };
    let (before, earlier) = (behind(&sim), rollbacks(&sim, ann));
    for shove in 1..=5 {
        sim.put(server, hero, Place(Vec2::splat(shove as f32)));
        sim.run(40);
    }
    assert!(rollbacks(&sim, ann) >= earlier + 5);
    assert_eq!((behind(&sim), x(&sim, server, hero, ann)), (before, 5.0));
    let ticks: Vec<u64> = sim.lines(ann).iter().map(|line| line.parse().unwrap()).collect();
    assert!(ticks.len() > 100 && ticks.is_sorted_by(|a, b| a < b));
}

#[test]
fn a_predicted_shot_is_one_entity_from_its_firing_through_a_rollback_to_its_predicted_end() {
    let (mut sim, server, [ann, bob]) = served(game);
    let hero = pawn(&mut sim, server, ann, 0.0);
    sim.rest();
    sim.put(server, hero, Place(Vec2::X));
    sim.run(2);
    fire(&mut sim, ann);
    let [shot] = sim.all::<Shot>(ann).try_into().unwrap();
    assert_eq!(sim.all::<Shot>(server), []);
    for _ in 0..50 {
        sim.step();
        assert_eq!(sim.all::<Shot>(ann), [shot]);
    }
    assert_eq!([server, ann, bob].map(|app| x(&sim, ann, shot, app)), [1.0; 3]);
    assert_eq!(sim.read(ann, shot, server), sim.controller(ann, server).map(Owner));
    sim.run_until(|sim| sim.world(ann).get_entity(shot).is_err());
    assert_eq!(sim.all::<Shot>(server).len(), 1);
    sim.rest();
    assert!([server, ann, bob].into_iter().all(|app| sim.all::<Shot>(app).is_empty() && sim.errors(app).is_empty()));
}

#[test]
fn a_despawn_that_was_wrongly_predicted_is_undone() {
    let (mut sim, server, [ann, _]) = served(game);
    pawn(&mut sim, server, ann, 0.0);
    sim.rest();
    fire(&mut sim, ann);
    sim.run_until(|sim| sim.world(ann).iter_entities().all(|entity| !entity.contains::<Shot>()));
    let [shot] = sim.all::<Shot>(server).try_into().unwrap();
    sim.put(server, shot, Place(Vec2::new(0.0, -500.0)));
    sim.run(60);
    assert_eq!(sim.all::<Shot>(ann), [sim.seen(server, shot, ann)]);
}

#[test]
fn c10_the_hosts_player_runs_the_same_systems_with_no_delay() {
    let (mut sim, host, client) = hosted(game);
    let hero = pawn(&mut sim, host, host, 0.0);
    sim.settle();
    steer(&mut sim, host, 1.0);
    sim.run(3);
    assert!(x(&sim, host, hero, host) > 0.0);
    fire(&mut sim, host);
    sim.settle();
    assert_eq!([host, client].map(|app| sim.all::<Shot>(app).len()), [1, 1]);
}

#[test]
fn writing_to_what_is_not_predicted_or_outside_the_schedule_says_what_to_do() {
    let (mut sim, server, [ann, _]) = served(game);
    let (hero, rock) = (pawn(&mut sim, server, ann, 0.0), sim.spawn(server, Health(1)));
    sim.rest();
    sim.put(ann, sim.seen(server, hero, ann), Place(Vec2::ONE));
    sim.step();
    assert_one_says(sim.errors(ann), &["`Place`", "only in `PredictedUpdate`"]);
    let erode = |mut all: Query<&mut Health>| all.iter_mut().for_each(|mut health| health.0 = 0);
    sim.world_mut(ann).resource_mut::<Schedules>().add_systems(PredictedUpdate, erode);
    sim.run(4);
    assert!(sim.errors(ann)[0].contains("`Stepped`"));
    assert_eq!((x(&sim, server, hero, ann), sim.read(server, rock, ann)), (0.0, Some(Health(1))));
}

#[test]
fn a_step_has_the_servers_fixed_time_on_every_side() {
    let (mut sim, server, [ann, _]) = served(|| {
        let mut app = game();
        let note =
            |time: Res<Time<bevy_time::Fixed>>, mut log: ResMut<Log>| log.lines = vec![format!("{:?}", time.delta())];
        app.add_systems(PredictedUpdate, note);
        app
    });
    sim.rest();
    assert_eq!([sim.lines(server), sim.lines(ann)], [["33.333333ms"]; 2]);
}

#[test]
fn presses_that_stay_set_until_a_new_step_each_arrive_once() {
    let (mut sim, server, [ann, _]) = served(|| {
        let mut app = game();
        let release = |mut input: ResMut<LocalInput<Steer>>| input.fire = false;
        let count =
            |steer: Single<&Steer, With<Place>>, mut log: ResMut<Log>| log.lines.extend(steer.fire.then(String::new));
        app.add_systems(PredictedUpdate, release.run_if(is_new_step));
        app.add_systems(PredictedUpdate, count.run_if(has_server));
        app
    });
    sim.set_link(ann, LinkSettings::default());
    pawn(&mut sim, server, ann, 0.0);
    sim.rest();
    for _ in 0..20 {
        sim.world_mut(ann).resource_mut::<LocalInput<Steer>>().fire = true;
        sim.run(7);
    }
    sim.rest();
    assert_eq!(sim.lines(server).len(), 20);
}
