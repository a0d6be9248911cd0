//! Who gets in, and as whom.

use statecast::limits::{MAX_CREDENTIALS, MAX_ROOM_CODE};
use statecast::{Admission, ClientId, DisconnectReason, SecondLogin, Server, ServerEvent, ServerSettings};
use statecast_sim::{Direction, Sim};

use crate::support::*;

fn guarded() -> ServerSettings {
    ServerSettings::default().admission(Admission::Ask)
}

fn apply(sim: &mut Sim) -> ClientId {
    let client = sim.add_client_with(keyed(sim.clients().count() as u8), slow());
    sim.run(5);
    client
}

fn log_in(sim: &mut Sim, user: &str) -> (ClientId, Outcome) {
    let client = apply(sim);
    let outcome = sim.server_mut().admit(client, Some(user));
    sim.run(15);
    (client, outcome)
}

#[test]
fn nothing_is_sent_before_admission_and_the_user_id_reaches_the_game() -> Outcome {
    let (mut sim, mut client) = (game(guarded(), 1), keyed(1));
    client.set_credentials(b"open sesame")?;
    client.set_room("cave")?;
    let (client, ball) = (sim.add_client_with(client, rough()), sim.world_mut().spawn(Ball(1))?);
    sim.run(150);
    let [ServerEvent::World(_), applied @ ServerEvent::Applied { credentials, room, .. }] = sim.server_events() else {
        panic!("{:?}", sim.server_events());
    };
    assert_eq!((credentials.as_bytes(), room.as_str()), (&b"open sesame"[..], "cave"));
    assert!(format!("{applied:?}").contains("Credentials(11 bytes)"));
    assert_eq!((bytes_to(&sim, client), sim.server().clients().count()), (0, 0));

    sim.server_mut().admit(client, Some("user-7"))?;
    sim.settle();
    let is_joined =
        |event: &ServerEvent| matches!(event, ServerEvent::Joined { user: Some(user), .. } if *user == *"user-7");
    assert!(sim.server_events().iter().any(is_joined) && sim.client(client).world().contains(ball));
    assert_eq!(sim.server().user(client), Some("user-7"));
    assert!(sim.server_mut().admit(client, None).is_err());
    Ok(())
}

#[test]
fn a_client_that_is_turned_away_finds_the_server_full_or_is_not_answered_is_told_which() -> Outcome {
    let mut sim = game(guarded().max_clients(1), 1);
    let (_, [unwanted, ignored]) = (log_in(&mut sim, "first"), [(); 2].map(|()| apply(&mut sim)));
    sim.server_mut().turn_away(unwanted, "banned")?;
    let (late, outcome) = log_in(&mut sim, "second");
    sim.run(320);
    assert!(outcome.unwrap_err().to_string().contains("the server is full"));
    let refused = |text: &str| Some(DisconnectReason::Refused(text.into()));
    let expected = [refused("banned"), refused("the server is full, with 1 clients"), Some(DisconnectReason::TimedOut)];
    assert_eq!([unwanted, late, ignored].map(|client| ending(&sim, client)), expected);
    assert!(sim.sent(unwanted, Direction::ToClient).iter().all(|datagram| datagram.ends_with(b"banned")));
    Ok(())
}

#[test]
fn a_policy_settles_a_second_login() -> Outcome {
    use SecondLogin::{Allow, Refuse, Replace, TakeOver};
    // Whether the older stays, whether the newer gets in, and whether it has the older's pawn.
    for (policy, expected) in [
        (Replace, (false, true, false)),
        (TakeOver, (false, true, true)),
        (Refuse, (true, false, false)),
        (Allow, (true, true, false)),
    ] {
        let mut sim = game(guarded().second_login(policy).max_clients(if policy == Allow { 2 } else { 1 }), 1);
        let (older, pawn) = (log_in(&mut sim, "same").0, sim.world_mut().spawn(Chest { gold: 5, ..Chest::default() })?);
        sim.server_mut().possess(older, pawn)?;
        let (newer, outcome) = log_in(&mut sim, "same");
        let inherits =
            sim.client(newer).pawn() == Some(pawn) && sim.client(newer).world().get::<Chest>(pawn)?.gold == 5;
        assert_eq!((ending(&sim, older).is_none(), outcome.is_ok(), inherits), expected, "{policy:?}");
        assert_eq!((ending(&sim, newer).is_none(), sim.world().contains(pawn)), (expected.1, policy != Replace));
    }
    Ok(())
}

#[test]
fn refusing_second_logins_does_not_lock_out_a_user_whose_client_crashed() {
    let mut sim = game(guarded().second_login(SecondLogin::Refuse), 1);
    let older = log_in(&mut sim, "same").0;
    let controller = sim.remove_client(older).controller();
    sim.run_until(|sim| sim.server().is_interrupted(older));
    let (newer, outcome) = log_in(&mut sim, "same");
    assert_eq!((outcome, sim.client(newer).controller()), (Ok(()), controller));
}

#[test]
fn the_longest_credentials_and_room_code_arrive_and_longer_ones_are_errors() -> Outcome {
    let (mut sim, mut client) = (game(guarded(), 1), keyed(1));
    assert!(
        client.set_credentials(&[7; MAX_CREDENTIALS + 1]).is_err()
            && client.set_room(&"r".repeat(MAX_ROOM_CODE + 1)).is_err()
    );
    assert!(client.set_room("two\nlines").is_err());
    client.set_credentials(&[7; MAX_CREDENTIALS])?;
    client.set_room(&"r".repeat(MAX_ROOM_CODE))?;
    let client = sim.add_client_with(client, slow());
    sim.run(5);
    let [ServerEvent::Applied { credentials, room, .. }] = sim.server_events() else {
        panic!("{:?}", sim.server_events())
    };
    assert_eq!((credentials.as_bytes(), room.len()), (&[7; MAX_CREDENTIALS][..], MAX_ROOM_CODE));
    assert!(Server::room_of(&sim.sent(client, Direction::ToServer)[0]).is_some() && Server::room_of(&[0, 0]).is_none());
    assert!(sim.server_mut().admit(client, Some("")).is_err() && sim.server_mut().admit(client, Some("valid")).is_ok());
    Ok(())
}
