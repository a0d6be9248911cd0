//! Clients that follow their players to another server, and controllers that wait for them.

use statecast::{Admission, ClientEvent, DisconnectReason, SecondLogin, ServerEvent, ServerSettings, Ticket};

use crate::support::*;
use crate::trip::Trip;

const TICKET: Ticket = Ticket([7; 16]);

/// The second server admits nobody without a ticket.
fn trip() -> Trip {
    Trip::new(ServerSettings::default().admission(Admission::Ask), slow(), 1)
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T, DisconnectReason>, words: &str) {
    assert!(matches!(&outcome, Err(DisconnectReason::Refused(text)) if text.contains(words)), "{outcome:?}");
}

#[test]
fn c8_a_client_follows_its_player_to_another_server_under_loss() -> Outcome {
    for seed in 0..20 {
        let mut trip = Trip::new(ServerSettings::default().admission(Admission::Ask), rough(), seed);
        let rock = trip.servers[0].world_mut().spawn(Ball(1))?;
        let tree = trip.servers[1].world_mut().spawn(Ball(2))?;
        let (client, pawn) = trip.join()?;
        let controller = trip.move_player(client)?;
        trip.run_for(seed as u32 % 2 * 15);
        assert_eq!(trip.servers[0].needs_directions(client), Some(true));
        trip.servers[1].issue_ticket(TICKET, Some("ann"), Some(controller)).and(trip.direct(client, TICKET))?;

        assert_eq!(trip.arrival(0), Ok(controller));
        let (traveller, world) = (&trip.travellers[0], trip.travellers[0].client.world());
        assert_eq!((traveller.client.pawn(), world.get(pawn)?), (Some(pawn), chest(5)));
        assert_eq!((world.contains(rock), world.get(tree)?), (false, Ball(2)));
        assert!(!traveller.events.iter().any(|event| matches!(event, ClientEvent::Interrupted { .. })));
        assert_eq!(trip.servers[1].user(traveller.client.id().unwrap()), Some("ann"));
        let has_left = |event: &ServerEvent| matches!(event, ServerEvent::Left { reason: DisconnectReason::Moved, .. });
        assert!(trip.heard[0].iter().any(has_left) && trip.servers[0].needs_directions(client).is_none());
    }
    Ok(())
}

#[test]
fn c8_a_client_that_is_cut_off_while_it_waits_resumes_and_is_directed_again() -> Outcome {
    for seed in 0..10 {
        let mut trip = Trip::new(ServerSettings::default(), rough(), seed);
        let (client, pawn) = trip.join()?;
        let controller = trip.move_player(client)?;
        trip.servers[1].hold_controller(controller).and(trip.direct(client, Ticket([0; 16])))?;
        trip.cut(0);
        trip.travellers[0].is_offline = true;
        trip.run_for(15);
        assert_eq!(trip.servers[0].needs_directions(client), Some(false));

        trip.travellers[0].is_offline = false;
        trip.run_until(|trip| trip.servers[0].needs_directions(client) == Some(true));
        trip.servers[1].issue_ticket(TICKET, None, Some(controller)).and(trip.direct(client, TICKET))?;
        assert_eq!((trip.arrival(0), trip.travellers[0].client.pawn()), (Ok(controller), Some(pawn)));
    }
    Ok(())
}

#[test]
fn c8_a_client_that_is_cut_off_before_its_welcome_comes_again_with_the_same_ticket() -> Outcome {
    for seed in 0..20 {
        let mut trip = Trip::new(ServerSettings::default(), rough(), seed);
        let (client, pawn) = trip.join()?;
        let controller = trip.move_player(client)?;
        trip.servers[1].issue_ticket(TICKET, Some("ann"), Some(controller)).and(trip.direct(client, TICKET))?;
        trip.run_until(|trip| trip.servers[1].clients().count() == 1);
        trip.cut(0);
        assert_eq!((trip.arrival(0), trip.travellers[0].client.pawn()), (Ok(controller), Some(pawn)));
        assert_eq!(trip.servers[1].clients().count(), 1);
    }
    Ok(())
}

#[test]
fn c9_a_client_that_is_never_directed_is_let_go() -> Outcome {
    let mut trip = trip();
    let (client, _) = trip.join()?;
    assert_says(trip.direct(client, TICKET), "is not waiting to be sent on");
    trip.move_player(client)?;
    assert_says(trip.servers[0].direct(client, "far away", TICKET), "visible ASCII");
    trip.run_for(39);
    assert!(trip.servers[0].needs_directions(client).is_some());
    trip.run_for(2);
    assert!(matches!(trip.travellers[0].events.last(), Some(ClientEvent::Disconnected { .. })));
    assert!(matches!(trip.arrival(0), Err(DisconnectReason::Kicked(_))));
    assert_eq!(trip.servers[0].needs_directions(client), None);
    Ok(())
}

#[test]
fn c7_a_ticket_works_once() -> Outcome {
    let mut trip = trip();
    let [(first, _), (second, _)] = [trip.join()?, trip.join()?];
    let controller = trip.move_player(first)?;
    trip.servers[1].issue_ticket(TICKET, None, Some(controller)).and(trip.direct(first, TICKET))?;
    assert_eq!(trip.arrival(0), Ok(controller));
    trip.servers[0].send_away(second).and(trip.direct(second, TICKET))?;
    assert_refused(trip.arrival(1), "the ticket is unknown, too old or used");
    assert_eq!(trip.arrival(0), Ok(controller));
    Ok(())
}

#[test]
fn c9_a_ticket_keeps_a_controller_and_a_place_for_30_seconds() -> Outcome {
    let mut trip = Trip::new(ServerSettings::default().max_clients(1), slow(), 1);
    let (client, pawn) = trip.join()?;
    let controller = trip.move_player(client)?;
    assert!(trip.servers[1].is_abandoned(controller));
    assert_says(trip.servers[1].issue_ticket(TICKET, None, Some(pawn)), "is not a controller");
    trip.servers[1].issue_ticket(TICKET, None, Some(controller))?;
    trip.servers[1].release_controller(controller);
    trip.run_for(29);
    let state = |trip: &Trip| (trip.servers[1].world().contains(pawn), trip.servers[1].free_places());
    assert_eq!((state(&trip), trip.servers[1].is_abandoned(controller)), ((true, 0), false));
    trip.run_for(2);
    assert_eq!(state(&trip), (false, 1));
    trip.direct(client, TICKET)?;
    assert_refused(trip.arrival(0), "the ticket is unknown, too old or used");
    Ok(())
}

#[test]
fn c9_the_controller_of_a_bearer_that_is_refused_does_not_stay_for_ever() -> Outcome {
    let mut trip = Trip::new(ServerSettings::default().second_login(SecondLogin::Refuse), slow(), 1);
    let mut controllers = Vec::new();
    for index in 0..2 {
        let (client, _) = trip.join()?;
        controllers.push(trip.move_player(client)?);
        trip.servers[1].issue_ticket(TICKET, Some("ann"), Some(controllers[index])).and(trip.direct(client, TICKET))?;
        trip.run_for(2);
    }
    assert_refused(trip.arrival(1), "already connected");
    assert!(trip.servers[1].world().contains(controllers[0]) && !trip.servers[1].world().contains(controllers[1]));
    Ok(())
}

#[test]
fn c12_a_held_controller_outlasts_its_client_and_a_level_until_it_is_released() -> Outcome {
    let (mut sim, client) = game(slow(), 1);
    let (controller, pawn) = (sim.server().controller(client).unwrap(), sim.world_mut().spawn(Ball(1))?);
    sim.server_mut().possess(client, pawn).and(sim.server_mut().hold_controller(controller))?;
    assert_says(sim.server_mut().hold_controller(pawn), "is not a controller");
    sim.server_mut().kick(client, "bye");
    sim.run(30);
    sim.server_mut().change_level("next", &[pawn])?;
    sim.step();
    assert!(sim.server().is_abandoned(controller) && sim.world().possessor(pawn) == Some(controller));
    sim.server_mut().release_controller(controller);
    assert_eq!(sim.world().len(), 0);
    Ok(())
}

#[test]
fn c12_releasing_a_controller_that_has_its_client_only_ends_the_hold() -> Outcome {
    let (mut sim, client) = game(slow(), 1);
    let controller = sim.server().controller(client).unwrap();
    sim.server_mut().hold_controller(controller)?;
    sim.server_mut().release_controller(controller);
    sim.converge();
    assert!(sim.world().contains(controller));
    sim.server_mut().kick(client, "bye");
    sim.step();
    assert!(!sim.world().contains(controller));
    Ok(())
}
