//! The ways in which a field can be shown.

use std::f64::consts::{PI, TAU};

use statecast::{Client, ComponentDef, ErrorKind, FieldDef, Interpolation, Replicate, Type, Value};
use statecast_sim::{Direction, Sim};

use crate::support::*;

fn ease(from: &f32, to: &f32, share: f32) -> f32 {
    from + (to - from) * share * share
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Puppet {
    #[net(interpolate = none)]
    stepped: f32,
    #[net(interpolate = linear)]
    linear: f32,
    #[net(interpolate = with(ease))]
    eased: f32,
    #[net(angle, interpolate)]
    yaw: f64,
    #[net(interpolate = angle)]
    heading: f64,
    #[net(quaternion, bits = 16, interpolate)]
    turn: [f64; 4],
    #[net(interpolate = slerp)]
    raw_turn: [f64; 4],
    label: String,
}

fn about_z(radians: f64) -> [f64; 4] {
    [0.0, 0.0, (radians / 2.0).sin(), (radians / 2.0).cos()]
}

fn puppet(number: f32, angle: f64, label: &str) -> Puppet {
    let (turn, label) = (about_z(angle), label.into());
    Puppet { stepped: number, linear: number, eased: number, yaw: angle, heading: angle, turn, raw_turn: turn, label }
}

#[test]
fn l14_each_field_is_stepped_linear_short_way_round_slerped_or_the_games_own() -> Outcome {
    let mut game = Game::new(steady());
    game.sim.set_frame_rate(game.player, Some(300.0));
    let entity = game.sim.world_mut().spawn(puppet(0.0, 2.0, "old"))?;
    game.sim.run(60);
    let change = game.tick();
    game.sim.world_mut().set(entity, puppet(8.0, -2.0, "new"))?;
    let look = |client: &Client| {
        let share = (client.shown_moment().unwrap().ticks_after(change) + 1.0).clamp(0.0, 1.0);
        (share, client.shown::<Puppet>(entity).unwrap(), client.shown_between(entity, Puppet::EASED).unwrap())
    };
    let frames = game.film(15, |_, _| Ok(()), look);
    assert!(frames.iter().filter(|frame| frame.0 > 0.0 && frame.0 < 1.0).count() >= 8);
    for (share, shown, between) in frames {
        let angle = 2.0 + (TAU - 4.0) * share;
        assert_eq!((shown.stepped, &*shown.label), if share < 1.0 { (0.0, "old") } else { (8.0, "new") });
        assert!((f64::from(shown.linear) - 8.0 * share).abs() < 1e-5);
        assert!((f64::from(shown.eased) - 8.0 * share * share).abs() < 1e-5);
        assert_eq!(ease(&between.0, &between.1, between.2 as f32), shown.eased);
        for shown in [shown.yaw, shown.heading] {
            assert!(((shown - angle + PI).rem_euclid(TAU) - PI).abs() < 1e-3, "{shown} at {share}");
        }
        for shown in [shown.turn, shown.raw_turn] {
            let agreement: f64 = shown.iter().zip(about_z(angle)).map(|(a, b)| a * b).sum();
            assert!(agreement.abs() > 1.0 - 1e-7, "{shown:?} at {share}");
        }
    }
    Ok(())
}

#[test]
fn the_mode_is_schema_data_so_a_client_needs_no_type() -> Outcome {
    let mut game = Game::new(steady());
    let def =
        ComponentDef::new("Body").field(FieldDef::new("x", Type::stepped(0.01)).interpolate(Interpolation::Linear));
    assert_eq!(def, <Body as statecast::Component>::definition());
    let (body, origin) = (game.spawn(), game.tick());
    game.walk(body, 1.0, 30);
    let ticks = game.client().shown_moment().unwrap().ticks_after(origin);
    let Value::Float(x) = game.client().shown_field(body, "Body.x")? else { panic!("it is a float") };
    assert!((x - ticks - 1.0).abs() < 1e-6 && x.fract() != 0.0);
    Ok(())
}

#[test]
fn a_mode_that_does_not_suit_its_type_is_refused_by_name() {
    let mut sim = Sim::new(1);
    for (ty, mode) in [
        (Type::Text, Interpolation::Linear),
        (Type::int(0..=9), Interpolation::Angle),
        (Type::stepped(0.1).array(3), Interpolation::Slerp),
        (Type::Trigger, Interpolation::Custom),
    ] {
        let def = ComponentDef::new("Sign").field(FieldDef::new("words", ty).interpolate(mode));
        let error = sim.world_mut().add_component(def).unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains("Sign.words"), "{error}");
    }
}

#[derive(Replicate, Default)]
#[net(name = "Body")]
struct PlainBody {
    #[net(precision = 0.01)]
    x: f64,
}

#[test]
fn interpolation_costs_no_bytes_and_a_plain_component_shows_what_is_newest() -> Outcome {
    let (mut smooth, mut plain) = (Game::new(steady()), Game::new(steady()));
    let (body, plain_body) = (smooth.spawn(), plain.sim.world_mut().spawn(PlainBody::default())?);
    plain.sim.run(90);
    [&mut smooth, &mut plain].into_iter().for_each(|game| game.sim.clear_logs());
    smooth.walk(body, 1.0, 50);
    let write = |sim: &mut Sim, tick: u32| sim.world_mut().set(plain_body, PlainBody { x: tick.into() });
    let look = |client: &Client| (client.shown::<Body>(plain_body), client.world().get::<Body>(plain_body));
    assert!(plain.film(50, write, look).iter().all(|(shown, newest)| shown.is_ok() && shown == newest));
    assert_eq!(smooth.sim.sent(smooth.player, Direction::ToClient), plain.sim.sent(plain.player, Direction::ToClient));
    assert_eq!(plain.shown_events(), []);
    Ok(())
}
