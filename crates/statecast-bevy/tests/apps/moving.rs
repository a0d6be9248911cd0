//! Players and entities that go to another server.

use bevy_state::state::State;
use statecast::{Departure, Ticket};

use crate::prediction::{Place, Steer, Strides, game, pawn, steer, walk, x};
use crate::support::*;

/// Only the second server has it, so the two number their components differently.
#[derive(Component, Replicate, Clone, PartialEq)]
struct Torch;

fn state(sim: &AppSim, player: AppId) -> ClientState {
    *sim.world(player).resource::<State<ClientState>>().get()
}

#[test]
fn a_player_follows_to_another_server_and_plays_on_with_nothing_left_over() {
    let mut sim = AppSim::new(1);
    let mut other = App::new();
    other.add_plugins(StatecastPlugin::default()).replicate::<Torch>().replicate::<Place>().replicate::<Health>();
    other.add_input::<Steer>().add_systems(PredictedUpdate, walk);
    other.register_required_components::<Place, Strides>();
    let (first, second) = (sim.serve(game()), sim.serve(other));
    let mut app = game();
    app.register_required_components::<Place, Smooth>();
    let ann = sim.join(app, first, lossy());
    pawn(&mut sim, first, ann, 0.0);
    sim.spawn(first, (Health(1), Place(Vec2::splat(9.0))));
    let troll = sim.spawn(second, Health(2));
    steer(&mut sim, ann, 1.0);
    sim.rest();

    let (id, address) = (sim.world(ann).resource::<NetClient>().id().unwrap(), sim.address(second));
    sim.world_mut(second).resource_mut::<NetServer>().issue_ticket(Ticket([7; 16]), Some("ann"), None).unwrap();
    let mut server = sim.world_mut(first).resource_mut::<NetServer>();
    server.send_away(id).and_then(|()| server.direct(id, &address, Ticket([7; 16]))).unwrap();
    sim.run_until(|sim| state(sim, ann) == ClientState::Connecting);
    assert_eq!((sim.all::<Place>(ann), sim.all::<Replicated>(ann)), (vec![], vec![]));
    sim.run_until(|sim| state(sim, ann) == ClientState::Connected);

    let body = pawn(&mut sim, second, ann, 100.0);
    sim.rest();
    assert_eq!(sim.all::<Health>(ann), [sim.seen(second, troll, ann)]);
    assert_eq!(sim.read(second, troll, ann), Some(Health(2)));
    assert_eq!([sim.all::<Place>(ann), sim.all::<Possessed>(ann)], [[sim.seen(second, body, ann)]; 2]);
    let (served, predicted) = (x(&sim, second, body, second), x(&sim, second, body, ann));
    assert!(101.0 < served && served < predicted, "{served} on the server, and {predicted} ahead of it");
    assert_eq!(sim.errors(ann), NONE);
}

#[test]
fn an_entity_that_moves_away_is_despawned_and_comes_back_as_a_new_one() {
    let (mut sim, server, [ann, _]) = served(|| {
        let mut app = app();
        app.add_observer(|gone: On<Disappeared>, mut log: ResMut<Log>| log.say(gone.reason == Departure::Moved));
        app
    });
    let troll = sim.spawn(server, Health(80));
    sim.settle();
    let (id, before) = (sim.world(server).resource::<NetEntities>().id(troll).unwrap(), sim.seen(server, troll, ann));
    let mut net = sim.world_mut(server).resource_mut::<NetServer>();
    let luggage = net.export(&[id]);
    net.withdraw(&[id]).unwrap();
    sim.rest();
    assert_eq!((sim.all::<Health>(server), sim.all::<Health>(ann)), (vec![], vec![]));
    assert_eq!(sim.lines(ann), ["true"]);

    sim.world_mut(server).resource_mut::<NetServer>().import(&luggage, None).unwrap();
    sim.rest();
    let after = sim.world(ann).resource::<NetEntities>().entity(id).unwrap();
    assert_eq!((sim.all::<Health>(ann), sim.world(ann).get(after)), (vec![after], Some(&Health(80))));
    assert_ne!(before, after);
}
