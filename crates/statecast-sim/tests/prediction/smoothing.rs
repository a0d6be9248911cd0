use crate::arena::*;

fn strides(game: &Arena) -> Vec<f32> {
    game.drawn.windows(2).map(|pair| pair[1] - pair[0]).collect()
}

#[test]
fn a_correction_is_drawn_as_a_glide_that_ends_exactly_while_the_world_jumps() {
    let (mut sim, mut game, _, pawn) = start(slow());
    sim.world_mut().set(pawn, Body { x: 6.0 }).unwrap();
    sim.play(&mut game, 15);
    assert!(game.stepped.iter().all(|stepped| [0.0, 6.0].contains(&stepped.2)));
    assert!(strides(&game).iter().all(|stride| (0.0..1.0).contains(stride)), "{:?}", game.drawn);
    assert_eq!(game.drawn.last(), Some(&6.0));
}

#[test]
fn corrections_on_every_tick_do_not_make_a_moving_pawn_stutter() {
    let (mut sim, mut game, _, pawn) = start(slow());
    game.press(RIGHT);
    sim.play(&mut game, 10);
    game.forget();
    for _ in 0..60 {
        sim.world_mut().update(pawn, |body: &mut Body| body.x -= 0.5).unwrap();
        sim.play(&mut game, 1);
    }
    assert!(game.rollbacks.len() > 50);
    assert!(strides(&game).iter().all(|stride| (0.15..0.55).contains(stride)), "{:?}", strides(&game));
}

#[test]
fn a_teleport_and_a_correction_beyond_the_snap_distance_do_not_glide() {
    let (mut sim, mut game, client, pawn) = start(slow());
    sim.world_mut().set(pawn, Body { x: 3.0 }).unwrap();
    sim.world_mut().teleport(pawn).unwrap();
    sim.play(&mut game, 15);
    sim.client_mut(client).set_snap_distance(Body::X, 4.0).unwrap();
    sim.world_mut().set(pawn, Body { x: 8.0 }).unwrap();
    sim.play(&mut game, 15);
    game.drawn.dedup();
    assert_eq!(game.drawn, [0.0, 3.0, 8.0]);
}

#[test]
fn a_correction_on_a_link_with_no_delay_glides_too() {
    let (mut sim, mut game, _, pawn) = start(statecast_sim::LinkSettings::default());
    for x in [6.0, 12.0, 18.0] {
        sim.world_mut().set(pawn, Body { x }).unwrap();
        sim.play(&mut game, 15);
    }
    assert!(strides(&game).iter().all(|stride| (0.0..1.0).contains(stride)), "{:?}", game.drawn);
}
