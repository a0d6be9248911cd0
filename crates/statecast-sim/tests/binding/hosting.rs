//! Going on without the server: alone, or as the new host.

use statecast::{
    Audience, Client, ClientBinder, ClientId, ClientSettings, EntityId, ErrorKind, LeavePolicy, PrefabDef, PrefabId,
    Replicate, Server, ServerSettings, Snapshot, Value, Visibility, World,
};

use crate::support::*;

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Purse {
    look: u32,
    #[net(to = owner)]
    gold: u32,
}

#[derive(Replicate, Clone, Debug, Default, PartialEq)]
struct Brain {
    #[net(to = server)]
    anger: u32,
}

/// What the game registers on every server that it starts.
fn register(world: &mut World) -> Outcome<PrefabId> {
    let def = PrefabDef::new("orc").with(Health(9)).with(Purse { look: 1, gold: 50 }).with(Brain { anger: 3 });
    world.add_prefab(def)
}

fn keeper() -> ClientSettings {
    ClientSettings::default().keep_world(true)
}

/// Two players with a pawn each, and an orc that the second cannot see.
struct Old {
    game: Game,
    clients: [ClientId; 2],
    controllers: [EntityId; 2],
    pawns: [EntityId; 2],
    secret: EntityId,
}

impl Old {
    fn new() -> Outcome<Old> {
        let mut game = Game::on(server());
        let orc = register(game.world_mut())?;
        let clients = [(); 2].map(|()| game.add(keeper(), ClientBinder::default()));
        let controllers = clients.map(|client| game.server().controller(client).unwrap());
        let pawns =
            [0, 70].map(|gold| game.world_mut().spawn_prefab(orc, (Purse { look: 2, gold }, Brain { anger: 8 })));
        let pawns = pawns.map(Result::unwrap);
        clients.iter().zip(pawns).try_for_each(|(client, pawn)| game.server_mut().possess(*client, pawn))?;
        let secret = game.world_mut().spawn_prefab(orc, ())?;
        game.serve(|server| server.set_visibility(secret, Visibility::Hidden));
        Ok(Old { game, clients, controllers, pawns, secret })
    }

    /// Stops the server, and returns what the first client is left with.
    fn stop(&mut self) -> Snapshot {
        self.game.server_mut().shutdown("bye");
        self.game.play();
        self.game.client(self.clients[0]).world().snapshot()
    }
}

fn host(snapshot: &Snapshot) -> Outcome<Game> {
    let mut server = server();
    register(server.world_mut())?;
    server.restore(snapshot)?;
    Ok(Game::on(server))
}

#[test]
fn l6_a_client_that_loses_its_server_keeps_its_objects_and_plays_on_alone() -> Outcome {
    let mut old = Old::new()?;
    let (client, pawn) = (old.clients[0], old.pawns[0]);
    old.game.provide(client, pawn, 1);
    old.game.player(client).log.clear();
    old.stop();

    let made = old.game.with_client_binder(client, |binder, client| {
        client.world_mut().set(pawn, Health(1))?;
        binder.spawn(client.world_mut(), 2, Health(2))
    })?;
    old.game.play();
    assert_ne!(made.origin(), pawn.origin());
    let player = old.game.player(client);
    assert_eq!(
        player.log.only(&["Delete", "Keep", "Disconnected", "changed"]),
        ["Disconnected", "changed Int(9) to Int(1)"]
    );
    assert_eq!(player.binder.objects().collect::<Vec<_>>(), [(pawn, &1), (made, &2)]);
    Ok(())
}

#[test]
fn l6_a_client_hosts_what_it_saw_with_the_same_ids_and_a_fresh_origin() -> Outcome {
    let mut old = Old::new()?;
    let sword = old.game.world_mut().spawn(Follow { target: Some(old.pawns[1]), speed: 4 })?;
    old.game.serve(|server| server.world_mut().set_parent(sword, Some(old.pawns[0])));
    let snapshot = old.stop();
    assert!(!snapshot.is_whole() && snapshot.contains(sword) && !snapshot.contains(old.secret));

    let mut game = host(&snapshot)?;
    game.world_mut().set_field(sword, Follow::SPEED, 5)?;
    let made = game.world_mut().spawn(Health(1))?;
    assert!(made.origin() > sword.origin());
    let guest = game.add(ClientSettings::default(), ClientBinder::default());
    let world = game.client(guest).world();
    assert_eq!(world.get::<Follow>(sword)?, Follow { target: Some(old.pawns[1]), speed: 5 });
    assert_eq!(world.parent(sword), Some(old.pawns[0]));
    assert_eq!(world.prefab(old.pawns[0]), world.schema().find_prefab("orc"));
    assert!(old.controllers.iter().all(|controller| !world.contains(*controller)));
    Ok(())
}

#[test]
fn what_a_client_was_not_sent_starts_from_the_new_servers_prefab() -> Outcome {
    let mut old = Old::new()?;
    old.game.serve(|server| server.world_mut().remove::<Health>(old.pawns[1]));
    let game = host(&old.stop())?;
    let (world, [own, other]) = (game.world(), old.pawns);
    assert_eq!((world.get(own)?, world.get(other)?), (Purse { look: 2, gold: 0 }, Purse { look: 2, gold: 50 }));
    assert_eq!((world.get(own)?, world.has::<Health>(other)), (Brain { anger: 3 }, false));
    Ok(())
}

#[test]
fn a_games_types_and_prefabs_still_register_after_a_restore() -> Outcome {
    let mut old = Old::new()?;
    old.game.serve(|server| server.call_on(old.pawns[0], &Bang(1)));
    let mut server = server();
    server.restore(&old.stop())?;
    let orc = register(server.world_mut())?;
    let new = server.world_mut().spawn_prefab(orc, ())?;
    assert_eq!((server.world().get(new)?, server.world().get(new)?), (Purse { look: 1, gold: 50 }, Brain { anger: 3 }));
    server.world_mut().insert(old.pawns[1], (Health(1), Brain { anger: 1 }))?;
    server.call_on(new, &Bang(2))?;

    let other = PrefabDef::new("orc").with(Health(9)).with(Purse { look: 1, gold: 51 }).with(Brain { anger: 3 });
    assert_says(server.world_mut().add_prefab(other).unwrap_err(), "already registered");
    Ok(())
}

#[test]
fn a_successor_hosts_the_whole_world_and_its_secrets_stay_secret() -> Outcome {
    let mut old = Old::new()?;
    old.game.serve(|server| {
        server.set_audience(old.pawns[1], Health::FIELD_0, Audience::Owner)?;
        server.world_mut().remove::<Brain>(old.secret)?;
        server.set_authority(old.pawns[1], Some(old.clients[1]))?;
        server.set_successor(Some(old.clients[0]))
    });
    let snapshot = old.stop();
    assert!(snapshot.is_whole());

    let mut game = host(&snapshot)?;
    let (world, other) = (game.world(), old.pawns[1]);
    assert_eq!((world.get(other)?, world.get(other)?), (Purse { look: 2, gold: 70 }, Brain { anger: 8 }));
    assert!(world.contains(old.secret) && !world.has::<Brain>(old.secret));
    assert_eq!((world.authority(other), game.server().authority(other)), (None, None));

    let guest = game.add(ClientSettings::default(), ClientBinder::default());
    let world = game.client(guest).world();
    assert_eq!((world.contains(old.secret), world.get(other)?), (false, Health(0)));
    Ok(())
}

#[test]
fn c3_a_servers_own_snapshot_keeps_who_sees_what() -> Outcome {
    let mut old = Old::new()?;
    old.game.server_mut().set_audience(old.pawns[1], Health::FIELD_0, Audience::Owner)?;
    let mut game = host(&old.game.server().snapshot())?;
    let guest = game.add(ClientSettings::default(), ClientBinder::default());
    let world = game.client(guest).world();
    assert_eq!((world.contains(old.secret), world.get(old.pawns[1])?), (false, Health(0)));
    assert!(game.world().contains(old.secret));
    Ok(())
}

#[test]
fn returning_players_reclaim_what_their_old_controllers_had() -> Outcome {
    for has_successor in [false, true] {
        let mut old = Old::new()?;
        old.game.serve(|server| {
            server.world_mut().insert(old.controllers[0], Health(77))?;
            server.set_successor(has_successor.then_some(old.clients[0]))
        });
        let mut game = host(&old.stop())?;
        let mut vacant: Vec<_> = game.server().vacant_controllers().collect();
        vacant.sort();
        assert_eq!(vacant, old.controllers);

        let clients = [(); 2].map(|()| game.add(ClientSettings::default(), ClientBinder::default()));
        for (client, controller) in clients.into_iter().zip(old.controllers) {
            game.serve(|server| server.reclaim(client, controller));
        }
        let [first, second] = clients.map(|client| game.client(client));
        assert_eq!((first.pawn(), first.world().get(first.controller().unwrap())?), (Some(old.pawns[0]), Health(77)));
        // Only a successor is sent the other player's controller, which says what it possessed.
        assert_eq!((second.owns(old.pawns[1]), second.pawn()), (true, has_successor.then_some(old.pawns[1])));
        assert_eq!(game.server().vacant_controllers().count(), 0);

        let taken = second.controller().unwrap();
        for entity in [taken, old.pawns[1]] {
            assert_says(game.server_mut().reclaim(clients[0], entity).unwrap_err(), "not one of `vacant_controllers`");
        }
    }
    Ok(())
}

#[test]
fn a_player_with_no_pawn_can_reclaim_a_controller_that_was_kept_when_it_left() -> Outcome {
    let mut game = Game::on(Server::new(ServerSettings::default().leave_policy(LeavePolicy::Keep))?);
    let leaver = game.add(ClientSettings::default(), ClientBinder::default());
    let (controller, chest) = (game.server().controller(leaver).unwrap(), game.arrive(Health(1)));
    game.world_mut().set_owner(chest, Some(controller))?;
    game.server_mut().kick(leaver, "bye");
    let back = game.add(ClientSettings::default(), ClientBinder::default());
    assert_eq!(game.server().vacant_controllers().collect::<Vec<_>>(), [controller]);
    game.serve(|server| server.reclaim(back, controller));
    assert!(game.client(back).owns(chest));
    Ok(())
}

#[test]
fn c5_no_id_is_used_again_however_often_the_host_changes() -> Outcome {
    let mut server = Server::new(ServerSettings::default().origin(5))?;
    let mut made = Vec::new();
    for _ in 0..4 {
        // Nothing of its origin is left in any snapshot.
        made.push(server.world_mut().spawn(())?);
        server.world_mut().despawn(made[made.len() - 1])?;
        let snapshot = server.snapshot();
        server = Server::new(ServerSettings::default())?;
        server.restore(&snapshot)?;
    }
    assert_eq!(made.iter().map(|entity| entity.origin()).collect::<Vec<_>>(), [5, 6, 7, 8]);

    let mut chosen = Server::new(ServerSettings::default().origin(40))?;
    chosen.restore(&server.snapshot())?;
    assert_eq!(chosen.world_mut().spawn(())?.origin(), 40);
    Ok(())
}

#[test]
fn a_snapshot_is_a_copy_that_can_be_read() -> Outcome {
    let mut server = server();
    let world = server.world_mut();
    let (knight, sword) = (world.spawn(())?, world.spawn((Health(3), Horn::default()))?);
    world.set_parent(sword, Some(knight)).and(world.set_owner(sword, Some(knight)))?;
    world.set_local(sword, Health::FIELD_0, 9)?;
    let snapshot = world.snapshot();
    world.despawn(knight)?;

    assert!(snapshot.is_whole());
    assert_eq!(snapshot.entities().collect::<Vec<_>>(), [knight, sword]);
    assert_eq!(
        (snapshot.parent(sword), snapshot.owner(sword), snapshot.prefab(sword)),
        (Some(knight), Some(knight), None)
    );
    let components: Vec<_> = snapshot.components(sword).collect();
    let field = snapshot.schema().find_field(components[0], "0").unwrap();
    assert_eq!(
        (components.len(), snapshot.value(sword, field), snapshot.value(knight, field)),
        (2, Some(Value::Int(3)), None)
    );
    Ok(())
}

#[test]
fn a_restore_converts_what_it_can_and_otherwise_changes_nothing() -> Outcome {
    #[derive(Replicate, Debug, Default, PartialEq)]
    #[net(name = "Health")]
    struct Narrow(u8);
    #[derive(Replicate, Default)]
    #[net(name = "Follow")]
    struct Aimless {
        speed: u32,
    }
    let mut old = server();
    let orc = old.world_mut().spawn((Bag::default(), Health(1000), Follow::default()))?;
    let mut new = server();
    new.world_mut().register::<Narrow>().and(new.world_mut().register::<Aimless>())?;

    assert_says(new.restore(&old.snapshot()).unwrap_err(), &format!("entity {orc}: Health.0"));
    assert_eq!((new.world().len(), new.world().schema().find_component("Bag")), (0, None));

    old.world_mut().insert(orc, (Health(200), Follow { target: Some(orc), speed: 1 }))?;
    new.restore(&old.snapshot())?;
    let mut next = server();
    next.world_mut().register::<Follow>()?;
    next.restore(&new.snapshot())?;
    assert_eq!(next.world().get_field(orc, Follow::TARGET)?, Some(orc), "a field that the program lacks is kept");
    assert_eq!((new.world().get(orc)?, new.world().has::<Bag>(orc)), (Narrow(200), true));
    assert_eq!(new.restore(&old.snapshot()).unwrap_err().kind(), ErrorKind::NotAllowed);

    assert!(!Client::new(keeper()).world().snapshot().is_whole());
    Ok(())
}

#[test]
fn a_new_host_loads_the_level_again_and_each_object_is_bound_gone_or_new() -> Outcome {
    let mut old = Old::new()?;
    let [door, vase, far] = [("door", 1), ("vase", 2), ("far", 3)].map(|(name, object)| old.game.place(name, object));
    old.game
        .serve(|server| server.set_visibility(far, Visibility::Hidden).and(server.world_mut().set(door, Health(6))));
    old.game.serve(|server| server.world_mut().despawn(vase));

    let mut game = host(&old.stop())?;
    let entities = [("door", 1), ("vase", 2), ("far", 3)]
        .map(|(name, object)| game.with_server_binder(|binder, world| binder.place(world, name, object, Health(0))));
    let [Ok(Some(same)), Ok(None), Ok(Some(new))] = entities else { panic!("{entities:?}") };
    assert!(same == door && new != far);

    game.serve(|server| server.change_level("cellar", &server.world().entities().collect::<Vec<_>>()));
    let guest = game.add(ClientSettings::default(), ClientBinder::default());
    for (name, object) in [("door", 1), ("vase", 2), ("far", 3)] {
        game.player(guest).binder.place(name, object)?;
    }
    game.client_mut(guest).ready()?;
    game.play();
    assert_eq!(game.log.about(door), ["appeared", "made 1", "bound Health", "activated"]);
    assert_eq!(game.log.only(&["gone"]), ["gone vase 2"]);
    assert_eq!(game.player(guest).log.only(&["gone", "made"]), ["made 1", "made 3", "gone vase 2"]);
    assert_eq!(game.client(guest).world().get::<Health>(door)?, Health(6));
    Ok(())
}

#[test]
fn a_player_who_follows_the_game_to_a_new_host_keeps_its_objects() -> Outcome {
    for carries_over in [true, false] {
        let mut old = Old::new()?;
        let (mover, pawn) = (old.clients[1], old.pawns[0]);
        old.game.serve(|server| server.force_visibility(old.secret, mover, Some(statecast::Forced::On)));
        old.game.provide(mover, pawn, 1);
        old.game.provide(mover, old.secret, 2);
        let mut game = host(&old.stop())?;

        let mut binder = std::mem::take(&mut old.game.player(mover).binder);
        if carries_over {
            binder.carry_over();
        }
        let mover = game.add(keeper(), binder);
        let heard = game.player(mover).log.only(&["made", "Delete"]);
        assert_eq!(heard, if carries_over { ["made 1", "Delete 2"] } else { ["Delete 2", "Delete 1"] });
        assert_eq!(game.player(mover).log.who("spawn").contains(&pawn), !carries_over);
    }
    Ok(())
}

#[test]
fn a_placed_object_that_a_new_host_despawns_before_its_first_tick_is_gone() -> Outcome {
    let mut old = Old::new()?;
    let door = old.game.place("door", 1);
    old.game.play();
    let mut game = host(&old.stop())?;
    game.place("door", 1);
    game.serve(|server| server.world_mut().despawn(door));
    let guest = game.add(ClientSettings::default(), placed(&[("door", 5)]));
    assert_eq!(game.log.about(door), ["Delete 1"]);
    assert_eq!(game.player(guest).log.only(&["gone"]), ["gone door 5"]);
    Ok(())
}

#[test]
fn l6_a_new_host_keeps_its_objects_and_makes_none_of_them_again() -> Outcome {
    let mut old = Old::new()?;
    let (heir, pawns) = (old.clients[0], old.pawns);
    old.game.provide(heir, pawns[0], 1);
    old.game.provide(heir, pawns[1], 2);
    let mut game = host(&old.stop())?;
    for (entity, object) in old.game.player(heir).binder.objects() {
        game.with_server_binder(|binder, world| binder.bind(world, entity, *object))?;
    }
    let own = game.add_own(true);
    game.serve(|server| server.reclaim(own, old.controllers[0]));

    assert!(pawns.iter().all(|pawn| !game.log.who("spawn").contains(pawn)));
    let log = &game.own().player.log;
    assert_eq!(
        (log.only(&["made", "spawn"]), log.who("possessed")),
        (vec!["made 1".into(), "made 2".into()], vec![pawns[0]])
    );
    Ok(())
}

#[test]
fn a_ring_of_owners_that_only_a_client_saw_is_broken_by_a_restore() -> Outcome {
    let mut game = Game::on(server());
    let client = game.add(keeper(), ClientBinder::default());
    let (slow, quick) = (game.arrive(Health(1)), game.arrive(Health(2)));
    game.serve(|server| server.world_mut().set_owner(slow, Some(quick)));
    game.server_mut().set_send_rate(slow, Some(0.01))?;
    game.serve(|server| server.world_mut().set_owner(slow, None).and(server.world_mut().set_owner(quick, Some(slow))));

    let snapshot = game.client(client).world().snapshot();
    assert_eq!((snapshot.owner(slow), snapshot.owner(quick)), (Some(quick), Some(slow)));
    let game = host(&snapshot)?;
    assert_eq!((game.world().owner(slow), game.world().owner(quick)), (Some(quick), None));
    Ok(())
}
