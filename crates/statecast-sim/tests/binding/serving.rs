//! A server's own objects.

use statecast::{ClientBinder, ClientSettings, ErrorKind, ServerBinder};
use statecast_sim::Direction;

use crate::support::*;

#[test]
fn l2_an_object_with_no_binding_costs_nothing_and_a_binder_adds_no_bytes() -> Outcome {
    let mut bare = server();
    let cost = allocation_counter::measure(|| {
        let mut binder = ServerBinder::<u32>::default();
        assert!((0..1000).all(|object| binder.entity(&object).is_none()));
        assert!(binder.poll(&mut bare).is_none());
    });
    assert_eq!(cost.count_total, 0);

    let sent = |is_bound: bool| {
        let (mut game, client) = Game::with_client();
        game.with_server_binder(|binder, world| match is_bound {
            true => binder.spawn(world, 1, Health(5)),
            false => world.spawn(Health(5)),
        })?;
        game.play();
        Ok(game.sent(client, Direction::ToClient).to_vec())
    };
    assert_eq!(sent(true)?, sent(false)?);
    Ok(())
}

#[test]
fn l3_an_object_is_replicated_from_when_it_is_bound_with_all_its_components() -> Outcome {
    let (mut game, client) = Game::with_client();
    let orc = game.with_server_binder(|binder, world| binder.spawn(world, 1, (Health(5), Bag { items: vec![3] })))?;
    game.play();
    assert_eq!(game.log.about(orc), ["appeared"]);
    assert!(game.binder.is_active(orc));
    let world = game.client(client).world();
    assert_eq!((world.get(orc)?, world.get(orc)?), (Health(5), Bag { items: vec![3] }));
    Ok(())
}

#[test]
fn l8_an_entity_has_one_id_everywhere_whatever_each_side_calls_its_object() -> Outcome {
    let (mut game, first) = Game::with_client();
    let second = game.add(ClientSettings::default(), ClientBinder::default());
    let orc = game.with_server_binder(|binder, world| binder.spawn(world, 10, Health(5)))?;
    game.play();
    game.provide(first, orc, 20);
    game.provide(second, orc, 30);
    let ids = [game.binder.entity(&10), game.player(first).binder.entity(&20), game.player(second).binder.entity(&30)];
    assert_eq!(ids, [Some(orc); 3]);

    let mut made = vec![orc];
    for client in [first, second] {
        made.push(game.with_client_binder(client, |binder, client| binder.spawn(client.world_mut(), 1, Health(1)))?);
    }
    game.with_server_binder(|binder, world| binder.despawn(world, &10))?;
    made.push(game.with_server_binder(|binder, world| binder.spawn(world, 10, Health(5)))?);
    assert_eq!(made.iter().collect::<std::collections::BTreeSet<_>>().len(), 4, "{made:?}");
    Ok(())
}

#[test]
fn r3_a_reference_to_an_object_with_no_binding_fails_by_the_fields_name() -> Outcome {
    let (mut game, client) = Game::with_client();
    let (hare, hound, scenery) = (1, 2, 3);
    let entity = game.with_server_binder(|binder, world| {
        binder.spawn(world, hare, Health(1))?;
        let entity = binder.spawn(world, hound, Follow::default())?;
        world.set_field(entity, Follow::TARGET, Some(binder.reference(world, Follow::TARGET, &hare)?))?;

        let error = binder.reference(world, Follow::TARGET, &scenery).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NoEntity);
        assert_says(error, "Follow.target: that object has no binding");
        world.set_field(entity, Follow::SPEED, 9).map(|()| entity)
    })?;
    game.play();
    let expected = Follow { target: game.binder.entity(&hare), speed: 9 };
    assert_eq!(game.client(client).world().get::<Follow>(entity)?, expected);
    Ok(())
}

#[test]
fn l5_despawning_an_object_unbinds_its_childrens() -> Outcome {
    let mut game = Game::on(server());
    let [knight, sword] = [1, 2].map(|object| game.with_server_binder(|binder, world| binder.spawn(world, object, ())));
    game.serve(|server| server.world_mut().set_parent(sword?, Some(knight?)));
    game.with_server_binder(|binder, world| binder.despawn(world, &1))?;
    assert_eq!(game.binder.entity(&1), None);
    game.play();
    assert_eq!(game.log.only(&["Delete", "Keep"]), ["Delete 2"]);
    Ok(())
}

#[test]
fn r4_an_object_is_unbound_even_if_its_entity_lived_within_one_tick() -> Outcome {
    let mut game = Game::on(server());
    let spark = game.with_server_binder(|binder, world| binder.spawn(world, 1, Health(1)))?;
    game.serve(|server| server.world_mut().despawn(spark));
    assert_eq!(game.log.about(spark), ["Delete 1"]);
    assert_eq!(game.binder.objects().count(), 0);
    Ok(())
}

#[test]
fn an_entity_that_comes_first_goes_through_the_same_steps_on_a_server() -> Outcome {
    let mut game = Game::on(server());
    game.world_mut().watch::<Follow>();
    let hare = game.arrive(Health(1));
    let hound = game.arrive(Follow { target: Some(hare), speed: 1 });
    game.serve(|server| server.world_mut().set_field(hound, Follow::SPEED, 2));
    for (entity, object) in [(hound, 2), (hare, 1)] {
        game.binder.provide(entity, object)?;
        game.play();
    }
    let story = ["appeared", "spawn", "made 2", "bound Follow", "activated", "changed Int(1) to Int(2)", "resolved"];
    assert_eq!(game.log.about(hound), story);
    Ok(())
}
