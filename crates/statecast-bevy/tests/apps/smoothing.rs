//! What the `Smooth` marker does.

use crate::prediction::{Place, game, pawn, steer, x};
use crate::support::*;

/// How far an entity moves in an app on each of that many frames.
fn moves(sim: &mut AppSim, frames: usize, read: impl Fn(&AppSim) -> [f32; 2]) -> [Vec<f32>; 2] {
    let mut moves = [Vec::new(), Vec::new()];
    for _ in 0..frames {
        let before = read(sim);
        sim.step();
        (0..2).for_each(|index| moves[index].push(read(sim)[index] - before[index]));
    }
    moves
}

fn share_within(moves: &[f32], range: std::ops::Range<f32>) -> f32 {
    moves.iter().filter(|it| range.contains(it)).count() as f32 / moves.len() as f32
}

#[test]
fn a_marked_entity_moves_evenly_on_every_frame_and_stops_exactly_and_an_unmarked_one_jumps() {
    let (mut sim, server, [ann, bob]) = served(game);
    let cid = sim.join(game(), server, lossy());
    let hero = pawn(&mut sim, server, cid, 0.0);
    sim.rest();
    sim.put(ann, sim.seen(server, hero, ann), Smooth);
    steer(&mut sim, cid, 1.0);
    sim.run(120);
    let [smooth, plain] = moves(&mut sim, 300, |sim| [ann, bob].map(|app| x(sim, server, hero, app)));
    assert!(share_within(&smooth, 0.04..0.06) > 0.97 && share_within(&plain, 0.04..0.06) == 0.0, "{smooth:?}");
    steer(&mut sim, cid, 0.0);
    sim.rest();
    assert_eq!((x(&sim, server, hero, ann), sim.errors(ann)), (x(&sim, server, hero, server), vec![]));
}

#[test]
fn a_correction_is_faded_out_for_a_marked_pawn_and_is_a_jump_for_an_unmarked_one() {
    let (mut sim, server, players) = served(game);
    let pawns = [(0, 0.0), (1, 50.0)].map(|(index, x)| pawn(&mut sim, server, players[index], x));
    sim.rest();
    sim.put(players[0], sim.seen(server, pawns[0], players[0]), Smooth);
    sim.put(server, pawns[0], Place(Vec2::new(2.0, 0.0)));
    sim.put(server, pawns[1], Place(Vec2::new(52.0, 0.0)));
    let read = |sim: &AppSim| [0, 1].map(|index| x(sim, server, pawns[index], players[index]));
    let [smooth, plain] = moves(&mut sim, 90, read).map(|moves| moves.into_iter().fold(0.0, f32::max));
    assert!(smooth < 0.4 && plain == 2.0, "{smooth}, {plain}");
    assert_eq!((read(&sim), sim.errors(players[0])), ([2.0, 52.0], vec![]));
}

#[test]
fn a_marked_entity_is_despawned_when_its_end_is_shown() {
    let (mut sim, server, [ann, _]) = served(game);
    let [marked, plain] = [0.0, 9.0].map(|x| sim.spawn(server, Place(Vec2::splat(x))));
    sim.rest();
    let copies = [marked, plain].map(|entity| sim.seen(server, entity, ann));
    sim.put(ann, copies[0], Smooth);
    sim.world_mut(server).despawn(marked);
    sim.world_mut(server).despawn(plain);
    sim.run_until(|sim| sim.world(ann).get_entity(copies[1]).is_err());
    assert!((1..30).contains(&sim.run_until(|sim| sim.world(ann).get_entity(copies[0]).is_err())));
}
