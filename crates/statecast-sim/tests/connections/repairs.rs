//! Resyncs and checksums. A client is made wrong by giving it a packet of a twin server whose world differs.

use statecast::{ClientEvent, ClientId, Departure, EntityId, ServerEvent, ServerSettings, World, WorldEvent};
use statecast_sim::{Direction, LinkSettings, Sim};

use crate::support::*;

/// A game of 20 balls whose client has been sent what `wrong` did, where the server only moved the first ball.
fn misled(
    settings: ServerSettings,
    wrong: impl Fn(&mut World, &[EntityId]),
) -> Outcome<(Sim, ClientId, Vec<EntityId>)> {
    let [mut real, mut twin] = [(); 2].map(|()| {
        let mut sim = game(settings.clone(), 1);
        let client = sim.join(LinkSettings::default());
        let balls: Vec<_> = (0..20).map(|_| sim.world_mut().spawn(Ball(0)).unwrap()).collect();
        sim.client_mut(client).world_mut().watch::<Ball>();
        sim.run(31);
        sim.hold(client, Direction::ToClient);
        sim.world_mut().set(balls[0], Ball(1)).unwrap();
        (sim, client, balls)
    });
    wrong(twin.0.world_mut(), &twin.2);
    let (sim, client, _) = &mut real;
    [&mut *sim, &mut twin.0].into_iter().for_each(Sim::step);
    sim.take_held(*client, Direction::ToClient);
    sim.release(*client, Direction::ToClient);
    for datagram in twin.0.take_held(*client, Direction::ToClient) {
        sim.deliver(*client, Direction::ToClient, &datagram);
    }
    sim.clear_logs();
    Ok(real)
}

#[test]
fn d20_a_checksum_finds_a_desync_names_the_entity_on_both_ends_and_repairs_it() -> Outcome {
    let settings = ServerSettings::default().checksums(10.0);
    let (mut sim, client, balls) = misled(settings, |world, balls| world.set(balls[7], Ball(9)).unwrap())?;
    assert_eq!(sim.client(client).world().get(balls[7]), Ok(Ball(9)));
    sim.run(300);
    let [ClientEvent::Desync { entity, .. }, ClientEvent::World(change)] = sim.events(client) else {
        panic!("{:?}", sim.events(client))
    };
    let [ServerEvent::Desync { entity: named, .. }] = sim.server_events() else { panic!("{:?}", sim.server_events()) };
    assert_eq!([*entity, *named, change.entity()], [balls[7]; 3]);
    assert_eq!(sim.client(client).world().get(balls[7]), Ok(Ball(0)));
    Ok(())
}

#[test]
fn d20_c8_a_resync_asked_for_by_either_side_mends_values_and_drops_strays() -> Outcome {
    for is_by_client in [false, true] {
        let (mut sim, client, balls) = misled(ServerSettings::default(), |world, balls| {
            world.set(balls[7], Ball(9)).and(world.spawn(Ball(5))).unwrap();
        })?;
        sim.set_link(client, rough());
        sim.run(100);
        assert_eq!((sim.client(client).world().iter::<Ball>().count(), sim.events(client)), (21, &[][..]));
        if is_by_client {
            sim.client_mut(client).resync()?
        } else {
            sim.server_mut().resync(client)?
        };
        sim.run(200);
        assert_eq!(names(sim.events(client)), ["Changed", "Disappeared", "Resynced"]);
        assert!(matches!(
            sim.events(client)[1],
            ClientEvent::World(WorldEvent::Disappeared { reason: Departure::OutOfView, .. })
        ));
        assert_eq!(names(sim.server_events()), ["Resynced"]);
        assert!(sim.client(client).world().iter::<Ball>().eq(sim.world().iter()) && sim.world().contains(balls[7]));
    }
    Ok(())
}

#[test]
fn checksums_raise_no_false_alarm_under_loss_audiences_and_local_values() -> Outcome {
    let mut sim = game(ServerSettings::default().checksums(60.0), 1);
    let [owner, other] = [(); 2].map(|()| sim.join(rough()));
    let chest = sim.world_mut().spawn(Chest::default())?;
    sim.server_mut().possess(owner, chest)?;
    sim.settle();
    for tick in 0..300 {
        sim.world_mut()
            .set(chest, Chest { items: vec![tick.to_string(); tick as usize % 4], gold: tick, made: tick })?;
        sim.client_mut(other).world_mut().set_local(chest, Chest::GOLD, 77)?;
        sim.step();
    }
    assert!(!names(sim.server_events()).contains(&"Desync".into()));
    Ok(())
}

#[test]
fn a_checksum_costs_about_ten_bytes() -> Outcome {
    let cost = |checksums: f64| {
        let mut sim = game(ServerSettings::default().checksums(checksums), 1);
        let client = sim.join(slow());
        let balls: Vec<_> = (0..1000).map(|_| sim.world_mut().spawn(Ball(0)).unwrap()).collect();
        sim.run(30);
        sim.clear_logs();
        for tick in 0..300 {
            sim.world_mut().set(balls[0], Ball(tick)).unwrap();
            sim.step();
        }
        bytes_to(&sim, client)
    };
    let each = (cost(20.0) - cost(0.0)) / 200;
    assert!((5..=10).contains(&each), "{each} bytes");
    Ok(())
}

#[test]
fn c9_a_client_that_asks_for_resyncs_all_the_time_gets_one_a_second() -> Outcome {
    let mut sim = game(ServerSettings::default(), 1);
    let client = sim.join(slow());
    for _ in 0..300 {
        sim.client_mut(client).resync()?;
        sim.step();
    }
    assert_eq!(names(sim.events(client)).iter().filter(|name| *name == "Resynced").count(), 10);
    Ok(())
}
