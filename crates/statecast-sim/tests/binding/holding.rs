//! What happens to an entity while its object is being made.

use statecast::{BindEvent, ClientBinder, ClientId, Component, To};

use crate::support::*;

/// Every value that a component has been bound with.
fn bound<T: Component>(game: &Game, client: ClientId) -> Vec<T> {
    let read = |event: &BindEvent<_, _>| match event {
        BindEvent::ComponentBound { component, .. } => component.get(game.client(client).world()),
        _ => None,
    };
    game.players.0[&client].log.events.iter().filter_map(read).collect()
}

#[test]
fn l4_changes_and_calls_that_come_meanwhile_follow_activation_in_their_order() {
    let (mut game, client) = Game::with_client();
    let orc = game.arrive((Health(5), Bag { items: vec![1] }, Horn::default()));
    game.serve(|server| server.world_mut().set(orc, Health(4)));
    game.serve(|server| server.call_on(orc, &Bang(1)));
    game.serve(|server| server.world_mut().list_push(orc, Bag::ITEMS, 2));
    game.serve(|server| server.world_mut().force(orc, Horn::HONK));
    game.serve(|server| server.possess(client, orc));
    game.serve(|server| server.set_authority(orc, Some(client)));
    game.serve(|server| server.call_on(orc, &Bang(2)));
    assert_eq!(game.story(client, orc), ["appeared", "spawn"]);

    game.provide(client, orc, 7);
    let mut story = game.story(client, orc);
    story.retain(|line| !line.starts_with("OwnerChanged") && !line.starts_with("AuthorityChanged"));
    assert_eq!(story[..5], ["made 7", "bound Health", "bound Bag", "bound Horn", "activated"]);
    let meanwhile = ["changed Int(5) to Int(4)", "Bang Int(1)", "item Int(2)", "triggered", "owned", "possessed"];
    assert_eq!(story[5..], [&meanwhile[..], &["authority", "Bang Int(2)"]].concat());
}

#[test]
fn r13_components_are_bound_with_the_values_that_the_held_changes_start_from() {
    let (mut game, client) = Game::with_client();
    let orc = game.arrive(Health(5));
    game.serve(|server| server.world_mut().insert(orc, Bag { items: vec![1] }));
    game.serve(|server| server.world_mut().list_push(orc, Bag::ITEMS, 2));
    game.serve(|server| server.world_mut().remove::<Health>(orc));
    game.provide(client, orc, 7);

    let story = ["bound Health", "activated", "bound Bag", "added Bag", "item Int(2)", "removed Health"];
    assert_eq!(game.story(client, orc)[3..], story);
    assert_eq!((bound(&game, client), bound(&game, client)), (vec![Health(5)], vec![Bag { items: vec![1] }]));
}

#[test]
fn a_component_that_is_not_watched_is_bound_with_its_newest_values() {
    #[derive(statecast::Replicate, Debug, Default, PartialEq)]
    struct Mood(u32);
    let (mut game, client) = Game::with_client();
    let orc = game.arrive(Mood(1));
    game.serve(|server| server.world_mut().set(orc, Mood(2)));
    game.provide(client, orc, 7);
    assert_eq!(bound::<Mood>(&game, client), [Mood(2)]);
}

#[test]
fn c6_a_held_call_keeps_its_channel_in_order_and_delays_nothing_else() {
    let (mut game, client) = Game::with_client();
    let quick = game.active(client, 1, Health(1));
    let slow = game.arrive(Health(2));
    game.serve(|server| {
        server.call(To::All, &Point(1, Some(slow)))?;
        server.call_on(quick, &Bang(2))?;
        server.call(To::All, &Chat(3))
    });
    game.serve(|server| server.world_mut().set(quick, Health(0)));
    let heard = |game: &mut Game| game.player(client).log.only(&["Point", "Bang", "Chat", "changed"]);
    assert_eq!(heard(&mut game), ["Chat Int(3)", "changed Int(1) to Int(0)"]);
    game.provide(client, slow, 2);
    assert_eq!(heard(&mut game)[2..], ["Point Int(1)", "Bang Int(2)"]);
}

#[test]
fn c6_a_call_on_a_cancelled_entity_comes_as_stranded_in_its_turn() {
    let (mut game, client) = Game::with_client();
    let bomb = game.arrive(Health(1));
    game.serve(|server| {
        server.call_on(bomb, &Bang(1))?;
        server.call(To::All, &Point(2, None))
    });
    game.serve(|server| server.world_mut().despawn(bomb));
    let heard = game.player(client).log.only(&["cancelled", "stranded", "Bang", "Point"]);
    assert_eq!(heard, ["cancelled", "stranded Bang Int(1)", "Point Int(2)"]);
}

#[test]
fn a_pawn_that_is_slow_to_load_does_not_replace_a_later_one() {
    let (mut game, client) = Game::with_client();
    let (slow, quick) = (game.arrive(Health(1)), game.active(client, 2, Health(2)));
    game.serve(|server| server.possess(client, slow));
    game.serve(|server| server.possess(client, quick));
    game.provide(client, slow, 1);
    assert_eq!(game.player(client).log.who("possessed"), [slow, quick]);
}

#[test]
fn c9_past_the_limit_changes_become_the_values_that_are_bound_and_calls_still_wait() -> Outcome {
    let (mut game, client) = Game::with_binder(ClientBinder::default().hold_limit(4000));
    let orc = game.arrive(Bag::default());
    game.serve(|server| server.call_on(orc, &Bang(1)));
    for item in 0..100 {
        game.world_mut().list_push(orc, Bag::ITEMS, item)?;
        game.frame();
        assert!(game.player(client).binder.held_bytes() <= 4000);
    }
    game.provide(client, orc, 7);
    assert_eq!(game.story(client, orc)[3..], ["bound Bag", "activated", "Bang Int(1)"]);
    assert_eq!(bound::<Bag>(&game, client), [Bag { items: (0..100).collect() }]);
    Ok(())
}

#[test]
fn c9_calls_past_the_limit_are_stranded_oldest_first_and_none_is_lost() -> Outcome {
    let (mut game, client) = Game::with_binder(ClientBinder::default().hold_limit(4000));
    let orc = game.arrive(Health(1));
    for number in 0..100 {
        game.server_mut().call_on(orc, &Bang(number))?;
        game.frame();
        assert!(game.player(client).binder.held_bytes() <= 4000);
    }
    game.provide(client, orc, 7);
    let heard = game.player(client).log.only(&["stranded", "Bang"]);
    let stranded = heard.iter().take_while(|line| line.starts_with("stranded")).count();
    assert!((1..100).contains(&stranded), "{stranded}");
    let expected =
        (0..100).map(|number| format!("{}Bang Int({number})", if number < stranded { "stranded " } else { "" }));
    assert_eq!(heard, expected.collect::<Vec<_>>());
    Ok(())
}

#[test]
fn c9_calls_that_fill_the_limit_are_held_and_with_a_byte_less_one_is_stranded() {
    let hold = |limit| {
        let (mut game, client) = Game::with_binder(ClientBinder::default().hold_limit(limit));
        let orc = game.arrive(Health(1));
        (0..10).for_each(|number| _ = game.serve(|server| server.call_on(orc, &Bang(number))));
        (game.player(client).binder.held_bytes(), game.player(client).log.only(&["stranded"]))
    };
    let all = hold(usize::MAX).0;
    assert_eq!(hold(all), (all, vec![]));
    // What was kept to bind the components with is given up before any call is.
    let (calls, stranded) = hold(all - 1);
    assert!(calls < all && stranded.is_empty());
    assert_eq!(hold(calls), (calls, vec![]));
    assert_eq!(hold(calls - 1).1, ["stranded Bang Int(0)"]);
}
