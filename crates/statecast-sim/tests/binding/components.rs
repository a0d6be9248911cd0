//! Which components are sent, and what a client builds from them.

use statecast::{BindEvent, ErrorKind, PrefabDef, Replicate};
use statecast_sim::Direction;

use crate::support::*;

/// The server's side of hunger, with the logic.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Stomach {
    #[net(to = server)]
    calories: u32,
}

/// All that clients need of it.
#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Hunger {
    is_starving: bool,
}

#[test]
fn l1_each_synced_component_is_bound_by_its_type_and_its_calls_reach_the_object() {
    let (mut game, client) = Game::with_client();
    let orc = game.arrive((Health(5), Bag { items: vec![3] }));
    game.provide(client, orc, 7);
    game.serve(|server| server.call_on(orc, &Bang(1)));

    let (world, player) = (game.client(client).world(), &game.players.0[&client]);
    let (mut components, mut called) = (Vec::new(), Vec::new());
    for event in &player.log.events {
        match event {
            BindEvent::ComponentBound { object, component, .. } => {
                components.push((*object, component.get::<Health>(world), component.get::<Bag>(world)));
            }
            BindEvent::Other(statecast::ClientEvent::Call(call)) => {
                called.push((player.binder.object(call.entity.unwrap()), call.get::<Bang>()));
            }
            _ => {}
        }
    }
    assert_eq!(components, [(7, Some(Health(5)), None), (7, None, Some(Bag { items: vec![3] }))]);
    assert_eq!(called, [(Some(&7), Some(Bang(1)))]);
}

#[test]
fn l7_sync_can_be_switched_off_for_one_component_of_one_entity() -> Outcome {
    let (mut game, client) = Game::with_client();
    let [ragdoll, walker] = [1, 2].map(|object| game.active(client, object, (Health(5), Bag::default())));
    let health = game.world_mut().register::<Health>()?;
    game.serve(|server| server.set_sync(ragdoll, health, false));
    for entity in [ragdoll, walker] {
        game.serve(|server| server.world_mut().insert(entity, (Health(4), Bag { items: vec![1] })));
    }
    assert_eq!(game.story(client, ragdoll), ["item Int(1)"]);
    assert_eq!(game.story(client, walker), ["changed Int(5) to Int(4)", "item Int(1)"]);
    assert_eq!(game.client(client).world().get::<Health>(ragdoll)?, Health(5));

    game.serve(|server| server.set_sync(ragdoll, health, true));
    assert_eq!(game.story(client, ragdoll), ["changed Int(5) to Int(4)"]);
    Ok(())
}

#[test]
fn d10_a_server_only_component_feeds_a_smaller_one_that_clients_read_and_cannot_write() -> Outcome {
    let (mut game, client) = Game::with_client();
    game.client_mut(client).world_mut().watch::<Hunger>();
    let wilson = game.arrive((Stomach { calories: 30 }, Hunger::default()));
    game.provide(client, wilson, 1);
    for calories in [20, 10, 0] {
        game.serve(|server| {
            server.world_mut().insert(wilson, (Stomach { calories }, Hunger { is_starving: calories == 0 }))
        });
    }
    assert_eq!(game.story(client, wilson)[3..], ["bound Hunger", "activated", "changed Bool(false) to Bool(true)"]);

    let world = game.client_mut(client).world_mut();
    assert!(!world.has::<Stomach>(wilson));
    assert_eq!(world.set(wilson, Hunger::default()).unwrap_err().kind(), ErrorKind::NotAllowed);
    Ok(())
}

#[test]
fn d11_a_client_chooses_its_object_by_the_prefab_and_tags_of_the_first_state() -> Outcome {
    #[derive(Replicate, Default)]
    struct Burnable;
    let (mut game, client) = Game::with_client();
    let prefab = game.world_mut().add_prefab(PrefabDef::new("tree").with(Health(9)))?;
    let tree = game.world_mut().spawn_prefab(prefab, Burnable)?;
    while game.player(client).log.who("spawn").is_empty() {
        game.frame();
    }
    let world = game.client(client).world();
    assert_eq!(world.prefab(tree), world.schema().find_prefab("tree"));
    assert!(world.has::<Burnable>(tree) && world.get::<Health>(tree)? == Health(9));

    game.provide(client, tree, 1);
    assert_eq!(game.story(client, tree)[3..], ["bound Health", "bound Burnable", "activated"]);
    Ok(())
}

#[test]
fn d12_a_prefab_is_the_state_that_both_sides_start_from_and_only_differences_are_sent() -> Outcome {
    let full = || Bag { items: (0..200).map(|item| item * 20_000_003).collect() };
    let bytes_for = |from_prefab: bool| {
        let (mut game, client) = Game::with_client();
        let def = PrefabDef::new("chest").with(full()).with(Health(9)).with(Stomach { calories: 5 });
        let prefab = game.serve(|server| server.world_mut().add_prefab(def));
        game.clear_logs();
        let chest = game.serve(|server| match from_prefab {
            true => server.world_mut().spawn_prefab(prefab, Health(3)),
            false => server.world_mut().spawn((full(), Health(3))),
        });
        let world = game.client(client).world();
        assert_eq!((world.get(chest)?, world.get(chest)?, world.has::<Stomach>(chest)), (full(), Health(3), false));
        Ok(game.sent(client, Direction::ToClient).iter().map(Vec::len).sum::<usize>())
    };
    let (with, without) = (bytes_for(true)?, bytes_for(false)?);
    assert!(with < 60 && without > 800, "{with} bytes with the prefab and {without} without");
    Ok(())
}
