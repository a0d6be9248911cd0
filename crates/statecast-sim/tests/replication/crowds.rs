//! Hundreds of entities that move for several clients, which is where clients share lists, blocks and threads.

use std::time::Duration;

use statecast::{EntityId, ErrorKind, Replicate, Server, ServerSettings, Visibility};
use statecast_sim::{Direction, LinkSettings, Sim};

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Body {
    #[net(precision = 0.01, position)]
    position: [f32; 3],
    #[net(angle, bits = 10)]
    yaw: f32,
}

fn body(number: usize, tick: usize) -> Body {
    let yaw = (number + tick * (number % 7)) as f32 / 50.0;
    Body { position: [number as f32 + 9.0 * yaw.cos(), 9.0 * yaw.sin(), (number % 3) as f32], yaw }
}

/// What each of five clients is sent. Entities rest, teleport and are replaced, and a hidden one may move too.
fn crowd(
    settings: ServerSettings,
    visibility: Visibility,
    is_secret_moving: bool,
    is_checked: bool,
) -> Vec<Vec<Vec<u8>>> {
    let mut sim = Sim::with_server(Server::new(settings).unwrap(), 1);
    if is_checked {
        sim.check_contract();
    }
    let spawn = |sim: &mut Sim, number, visibility: &Visibility| {
        let entity = sim.world_mut().spawn(body(number, 0)).unwrap();
        sim.server_mut().set_visibility(entity, visibility.clone()).unwrap();
        entity
    };
    let secret = spawn(&mut sim, 0, &Visibility::Clients(vec![]));
    let mut all: Vec<_> = (0..400).map(|number| spawn(&mut sim, number, &visibility)).collect();
    let link = |number: u64| {
        LinkSettings::default().delay(Duration::from_millis(10 + 60 * number)).loss(0.08).max_datagram(400)
    };
    let clients: Vec<_> = (0..5).map(|number| sim.add_client(link(number))).collect();
    sim.run(60);
    for (number, client) in clients.iter().enumerate() {
        sim.server_mut().set_viewpoints(*client, &[statecast::Viewpoint::of(all[1 + 80 * number])]).unwrap();
    }
    for tick in 1..200 {
        let is_moving = |(number, _): &(usize, &EntityId)| number % 5 != 0 || (number + tick) / 40 % 2 == 0;
        let writes = all.iter().enumerate().filter(is_moving).map(|(number, entity)| (*entity, body(number, tick)));
        sim.world_mut().set_many(writes).unwrap();
        sim.world_mut().set(secret, body(1, tick * usize::from(is_secret_moving))).unwrap();
        if tick % 23 == 0 {
            sim.world_mut().despawn(all[tick]).unwrap();
            all[tick] = spawn(&mut sim, tick, &visibility);
            sim.world_mut().force(all[tick + 100], Body::POSITION).unwrap();
        }
        sim.step();
    }
    let sent = clients.iter().map(|client| sim.sent(*client, Direction::ToClient).to_vec()).collect();
    clients.iter().for_each(|client| sim.set_link(*client, LinkSettings::default()));
    sim.run(90);
    for (client, entity) in clients.iter().flat_map(|client| all.iter().map(move |entity| (*client, *entity))) {
        let right = sim.world().get::<Body>(entity).ok().filter(|_| sim.server().sees(client, entity));
        assert_eq!(sim.client(client).world().get::<Body>(entity).ok(), right);
    }
    sent
}

#[test]
fn c1_c2_every_client_of_a_crowd_holds_true_states_with_and_without_a_budget() {
    for budget in [None, Some(15_000)] {
        crowd(ServerSettings::default().budget(budget), Visibility::Always, false, true);
    }
}

#[test]
fn c3_a_client_is_sent_the_same_bytes_whether_or_not_it_sees_all_that_changes() {
    let sent = |is_secret_moving| crowd(ServerSettings::default(), Visibility::Always, is_secret_moving, false);
    assert!(sent(false) == sent(true));
}

#[test]
fn c11_any_number_of_threads_sends_the_same_bytes() {
    for visibility in [Visibility::Always, Visibility::Distance] {
        let sent = |threads| crowd(ServerSettings::default().threads(threads), visibility.clone(), false, false);
        assert!([2, 7].map(sent) == [1, 1].map(sent));
    }
    assert!(Server::new(ServerSettings::default().threads(0)).unwrap_err().to_string().contains("`threads`"));
}

#[test]
fn many_writes_stop_at_the_first_that_fails_wherever_it_is_and_the_last_to_an_entity_counts() {
    for (bad, is_stale) in [0, 1, 31, 32, 33, 99].into_iter().flat_map(|bad| [(bad, false), (bad, true)]) {
        let mut sim = Sim::new(1);
        let mut all: Vec<_> = (0..100).map(|_| sim.world_mut().spawn(Body::default()).unwrap()).collect();
        sim.step();
        all[20] = sim.world_mut().spawn(Body::default()).unwrap();
        let at = |x: usize| Body { position: [x as f32, 0.0, 0.0], yaw: 0.0 };
        let mut writes: Vec<_> = all.iter().enumerate().map(|(number, entity)| (*entity, at(number + 1))).collect();
        sim.world_mut().set_many([(all[0], at(7)), (all[0], at(0))]).unwrap();
        match is_stale {
            true => writes[bad].0 = EntityId::NONE,
            false => writes[bad].1.yaw = f32::NAN,
        }
        let kind = sim.world_mut().set_many(writes).unwrap_err().kind();
        assert_eq!(kind, if is_stale { ErrorKind::NoEntity } else { ErrorKind::NotFinite });
        for (number, entity) in all.iter().enumerate() {
            assert_eq!(sim.world().get::<Body>(*entity).unwrap(), at(if number < bad { number + 1 } else { 0 }));
        }
    }
}
