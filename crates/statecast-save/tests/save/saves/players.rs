use statecast::{Admission, ClientId, EntityId, LeavePolicy, SecondLogin, Server, ServerSettings, Visibility};
use statecast_save::{ErrorKind, Persist, SaveFile, SaveSettings};

use super::{Game, chest, place};

/// A pawn, its bag, and a spark that does not persist.
fn equip(game: &mut Game, client: ClientId) -> [EntityId; 3] {
    let controller = game.server.controller(client).unwrap();
    let world = game.server.world_mut();
    let [pawn, bag] = [1, 2].map(|coins| world.spawn((chest(coins), Persist)).unwrap());
    let spark = world.spawn(()).unwrap();
    world.insert(controller, chest(7)).unwrap();
    world.set_parent(bag, Some(pawn)).unwrap();
    [bag, spark].into_iter().for_each(|entity| world.set_owner(entity, Some(pawn)).unwrap());
    game.server.possess(client, pawn).unwrap();
    game.server.set_visibility(bag, Visibility::Clients(vec![client])).unwrap();
    [pawn, bag, spark]
}

#[track_caller]
fn assert_comes_back(game: &mut Game, user: &str, [pawn, bag, _]: [EntityId; 3]) -> ClientId {
    let stranger = game.admit(None);
    let (client, is_known) = game.join(user);
    game.step();
    let (server, world) = (&game.server, game.server.world());
    assert!(is_known);
    assert_eq!(
        (server.pawn(client), world.owning_client(bag), world.parent(bag)),
        (Some(pawn), Some(client), Some(pawn))
    );
    assert_eq!((world.get(bag), world.get(server.controller(client).unwrap())), (Ok(chest(2)), Ok(chest(7))));
    assert!(server.sees(client, bag) && !server.sees(stranger, bag), "the bag is still for its owner alone");
    client
}

fn with(settings: ServerSettings, path: &std::path::Path) -> Game {
    Game::with(Server::new(settings.admission(Admission::Ask)).unwrap(), path, SaveSettings::default())
}

#[test]
fn a_players_entities_leave_with_the_user_and_come_back_in_this_run_and_the_next() {
    let (_folder, path) = place();
    let mut game = Game::open(&path);
    let (ann, is_known) = game.join("ann/../*");
    let entities = equip(&mut game, ann);
    game.leave(ann);
    assert!(!is_known && game.server.world().is_empty());

    for is_written in [false, true] {
        if is_written {
            game.save.flush(&mut game.server).unwrap();
        }
        let ann = assert_comes_back(&mut game, "ann/../*", entities);
        assert!(!game.server.world().contains(entities[2]));
        game.leave(ann);
    }
    game.close();
    let file = SaveFile::open(&path).unwrap();
    let (user, away) = file.users_away().next().unwrap().unwrap();
    assert_eq!((user, away.entities().len(), file.world().contains(entities[0])), ("ann/../*", 3, false));
    drop(file);

    let mut game = Game::open(&path);
    assert!(!game.join("bob").1);
    assert_comes_back(&mut game, "ann/../*", entities);
}

#[test]
fn after_a_kill_users_are_put_away_and_guests_are_gone() {
    let (_folder, path) = place();
    let mut game = Game::open(&path);
    let (ann, guest) = (game.join("ann").0, game.admit(None));
    let entities = equip(&mut game, ann);
    equip(&mut game, guest);
    game.kill();

    Game::open(&path).kill();
    let mut game = Game::open(&path);
    assert!(game.server.world().is_empty());
    assert_comes_back(&mut game, "ann", entities);
}

#[test]
fn under_the_keep_policy_a_players_entities_stay_in_the_world() {
    let (_folder, path) = place();
    let settings = ServerSettings::default().leave_policy(LeavePolicy::Keep);
    let mut game = with(settings.clone(), &path);
    let ann = game.join("ann").0;
    let entities = equip(&mut game, ann);
    game.leave(ann);
    game.close();

    let mut game = with(settings, &path);
    game.step();
    assert!(game.server.world().contains(entities[0]));
    assert_comes_back(&mut game, "ann", entities);
}

#[test]
fn under_the_to_server_policy_only_the_controller_is_put_away() {
    let (_folder, path) = place();
    let mut game = with(ServerSettings::default().leave_policy(LeavePolicy::ToServer), &path);
    let ann = game.join("ann").0;
    let [pawn, ..] = equip(&mut game, ann);
    game.leave(ann);
    let ann = game.join("ann").0;
    let (world, controller) = (game.server.world(), game.server.controller(ann).unwrap());
    assert_eq!((world.contains(pawn), world.owner(pawn), world.get(controller)), (true, None, Ok(chest(7))));
}

#[test]
fn a_second_login_gets_the_entities_of_the_client_that_it_displaces() {
    for rule in [SecondLogin::Replace, SecondLogin::TakeOver] {
        let (_folder, path) = place();
        let mut game = with(ServerSettings::default().second_login(rule), &path);
        let first = game.join("ann").0;
        let entities = equip(&mut game, first);
        game.step();
        let second = game.join("ann").0;
        game.step();
        assert_eq!((game.server.pawn(second), game.server.user(first)), (Some(entities[0]), None));
        assert!(game.server.sees(second, entities[1]), "{rule:?}");
    }
}

#[test]
fn a_user_who_is_here_twice_is_welcomed_once() {
    let (_folder, path) = place();
    let mut game = with(ServerSettings::default().second_login(SecondLogin::Allow), &path);
    let first = game.join("ann").0;
    let [pawn, ..] = equip(&mut game, first);
    let second = game.admit(Some("ann"));
    assert!(game.save.welcome(&mut game.server, second).unwrap_err().to_string().contains("another client"));
    assert_eq!(game.server.pawn(first), Some(pawn));
}

#[test]
fn a_passenger_does_not_leave_with_the_driver() {
    let (_folder, path) = place();
    let mut game = Game::open(&path);
    let (ann, bob) = (game.join("ann").0, game.join("bob").0);
    let ([cart, ..], [rider, bag, _]) = (equip(&mut game, ann), equip(&mut game, bob));
    game.server.world_mut().set_parent(rider, Some(cart)).unwrap();
    game.leave(ann);
    let world = game.server.world();
    assert_eq!((game.server.pawn(bob), world.parent(rider), world.parent(bag)), (Some(rider), None, Some(rider)));
}

#[test]
fn c3_what_a_hidden_parent_hid_stays_hidden_when_that_is_put_away_or_was_not_saved() {
    let (_folder, path) = place();
    let mut game = Game::open(&path);
    let (ann, bob) = (game.join("ann").0, game.join("bob").0);
    let ([cart, ..], deck) = (equip(&mut game, ann), game.server.world_mut().spawn(()).unwrap());
    let [card, stowaway] = [(); 2].map(|()| game.server.world_mut().spawn((chest(1), Persist)).unwrap());
    let (bobs, world) = (game.server.controller(bob), game.server.world_mut());
    world.set_parent(card, Some(deck)).and(world.set_parent(stowaway, Some(cart))).unwrap();
    world.set_owner(stowaway, bobs).unwrap();
    game.step();
    game.save.flush(&mut game.server).unwrap();
    [deck, cart].into_iter().for_each(|parent| game.server.set_visibility(parent, Visibility::Hidden).unwrap());
    game.leave(ann);
    assert!(game.server.world().contains(stowaway) && !game.server.sees(bob, stowaway));
    game.kill();

    let mut game = Game::open(&path);
    let (cat, open) = (game.join("cat").0, game.server.world_mut().spawn(()).unwrap());
    game.step();
    assert!(game.server.world().contains(card) && !game.server.sees(cat, card) && game.server.sees(cat, open));
}

#[test]
fn a_user_who_is_forgotten_starts_afresh() {
    let (_folder, path) = place();
    let mut game = Game::open(&path);
    let ann = game.join("ann").0;
    game.leave(ann);
    game.save.flush(&mut game.server).unwrap();
    game.save.forget_user(&mut game.server, "ann");
    game.close();
    assert!(!Game::open(&path).join("ann").1);
}

#[test]
fn c9_past_max_users_a_new_user_is_refused_and_those_that_are_kept_are_not() {
    let (_folder, path) = place();
    let mut game = Game::with(super::new_server(), &path, SaveSettings::default().max_users(2));
    let [ann, _] = ["ann", "bob"].map(|user| game.join(user).0);
    game.leave(ann);
    let cat = game.admit(Some("cat"));
    let error = game.save.welcome(&mut game.server, cat).unwrap_err();
    assert!(error.kind() == ErrorKind::Full && error.to_string().ends_with("`max_users` is 2"), "{error}");
    assert!(game.join("ann").1 && !game.save.has_user("cat"));

    game.save.forget_user(&mut game.server, "ann");
    assert_eq!(game.save.welcome(&mut game.server, cat), Ok(false));
}
