//! Prediction across a resume and a change of level.

use std::collections::VecDeque;

use statecast::{Client, ClientEvent, ClientId, ClientSettings, DisconnectReason, Error, Server, ServerSettings, Time};
use statecast_sim::Game;

use crate::arena::*;

/// A server and a client with two ticks between them each way, on a connection that can be cut and made again.
struct Pair {
    server: Server,
    client: Client,
    connection: Option<ClientId>,
    flights: [VecDeque<Vec<Vec<u8>>>; 2],
    events: Vec<ClientEvent>,
    game: Arena,
    frame: u64,
}

impl Pair {
    fn run(&mut self, ticks: u64) -> Result<(), Error> {
        for _ in 0..ticks {
            self.frame += 1;
            let now = Time::from_micros(self.frame * 1_000_000 / 30);
            let [down, up] = self.flights.each_mut().map(|flight| {
                flight.resize(2, Vec::new());
                flight.pop_front().unwrap_or_default()
            });
            if let Some(connection) = self.connection {
                up.iter().for_each(|datagram| self.server.handle_datagram(connection, datagram));
                down.iter().for_each(|datagram| self.client.handle_datagram(datagram));
            }
            while self.server.poll_event().is_some() {}
            self.game.tick(&mut self.server)?;
            self.server.tick(now);
            self.events.extend(std::iter::from_fn(|| self.client.poll_event()));
            let input = (self.game.script)(self.frame);
            self.client.run_steps(now, || input, |world, step, input| play(world, step, input, 5).map(drop))?;
            self.client.tick(now);
            let sent = std::iter::from_fn(|| self.server.poll_transmit(self.connection?).map(<[u8]>::to_vec));
            self.flights[0].push_back(sent.collect());
            self.flights[1].push_back(std::iter::from_fn(|| self.client.poll_transmit().map(<[u8]>::to_vec)).collect());
        }
        Ok(())
    }
}

#[test]
fn c8_prediction_goes_on_after_a_resume_and_what_was_never_heard_is_undone() -> Result<(), Error> {
    for outage in [3, 30, 300] {
        let (mut server, mut client) =
            (Server::new(ServerSettings::default())?, Client::new(ClientSettings::default()));
        server.add_input::<Move>()?;
        server.world_mut().register::<Shot>()?;
        client.set_resume_key([7; 16])?;
        let (id, pawn) = (server.connect(), server.world_mut().spawn((Body::default(), Gun::default()))?);
        let (flights, events, game) = (Default::default(), Vec::new(), Arena { shot_life: 5, ..Arena::new() });
        let mut pair = Pair { server, client, connection: Some(id), flights, events, game, frame: 0 };
        pair.run(10)?;
        pair.server.possess(id, pawn)?;
        pair.run(30)?;

        let reason = DisconnectReason::Transport("cut".into());
        pair.server.handle_close(id, reason.clone());
        pair.client.handle_close(reason);
        pair.connection = None;
        pair.game.press(Move { fire: true, ..RIGHT });
        pair.run(outage)?;
        pair.game.press(STILL);
        pair.flights = Default::default();
        pair.connection = Some(pair.server.connect());
        pair.run(45)?;
        assert!(pair.events.contains(&ClientEvent::Resumed));
        assert_eq!((x(pair.client.world(), pawn), pair.client.world().len()), (x(pair.server.world(), pawn), 2));

        let (rollbacks, before) = (pair.client.stats().rollbacks, x(pair.server.world(), pawn));
        pair.game.forget();
        pair.game.press(RIGHT);
        pair.run(30)?;
        assert_eq!((pair.game.missing(), pair.client.stats().rollbacks), (0, rollbacks), "after {outage} ticks");
        assert!(before < x(pair.server.world(), pawn) && x(pair.server.world(), pawn) < x(pair.client.world(), pawn));
    }
    Ok(())
}

#[test]
fn prediction_goes_on_after_a_change_of_level_with_a_pawn_that_is_kept_or_new() -> Result<(), Error> {
    for is_kept in [true, false] {
        let (mut sim, mut game, client, old) = start(slow());
        game.press(Move { fire: true, ..RIGHT });
        sim.play(&mut game, 20);
        sim.server_mut().change_level("caves", &[old][..usize::from(is_kept)])?;
        let pawn = if is_kept { old } else { sim.world_mut().spawn(Body::default())? };
        sim.server_mut().possess(client, pawn)?;
        sim.play(&mut game, 10);
        game.press(STILL);
        sim.freeze(client, ms(3000));
        sim.play(&mut game, 90);
        sim.client_mut(client).ready()?;
        sim.play(&mut game, 60);
        assert_eq!(sim.client(client).predicted().collect::<Vec<_>>(), [pawn]);
        assert_eq!(sim.client(client).world().len(), 2);

        game.forget();
        game.script = Box::new(weaving);
        sim.play(&mut game, 100);
        assert_eq!((game.missing(), game.rollbacks.len()), (0, 0));
    }
    Ok(())
}
