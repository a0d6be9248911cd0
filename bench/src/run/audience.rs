//! Real clients, and the links between them and the server.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use fastrand::Rng;

use super::tape::Inbox;
use crate::library::{Client, Packet, Setup};

const SEED: u64 = 2;

/// The whole of a round trip is spent on the way up: a server cannot tell the difference.
pub struct Audience<C> {
    pub clients: Vec<C>,
    /// For each client, how many ticks after sending a packet the server reads the answer. At least 1.
    round_trips: Vec<usize>,
    /// The share of packets that is lost, in each direction.
    loss: f64,
    rng: Rng,
    /// What reaches the server on each of the coming ticks.
    in_flight: VecDeque<Inbox>,
    /// The time in the clients' own code.
    pub spent: Duration,
}

impl<C: Client> Audience<C> {
    pub fn new(setup: Setup, room: usize, round_trip: impl Fn(usize) -> usize, loss: f64) -> Result<Self> {
        Ok(Self {
            clients: (0..setup.clients).map(|_| C::new(setup)).collect::<Result<_>>()?,
            round_trips: (0..setup.clients).map(round_trip).collect(),
            loss,
            rng: Rng::with_seed(SEED + room as u64),
            in_flight: VecDeque::new(),
            spent: Duration::ZERO,
        })
    }

    /// Takes the packets that reach the server before its next tick.
    pub fn arrivals(&mut self) -> Inbox {
        self.in_flight.pop_front().unwrap_or_default()
    }

    /// How many ticks the server needs to read everything that was sent so far.
    pub fn ticks_in_flight(&self) -> usize {
        self.in_flight.iter().rposition(|inbox| !inbox.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn deliver(&mut self, client: usize, packet: Packet<'_>) {
        if self.rng.f64() >= self.loss {
            let start = Instant::now();
            self.clients[client].receive(packet);
            self.spent += start.elapsed();
        }
    }

    pub fn tick(&mut self, now: Duration) -> Result<()> {
        for (number, (client, &round_trip)) in self.clients.iter_mut().zip(&self.round_trips).enumerate() {
            self.in_flight.resize_with(self.in_flight.len().max(round_trip), Inbox::default);
            let send = |packet: Packet<'_>| {
                if self.rng.f64() >= self.loss {
                    self.in_flight[round_trip - 1].push(number, packet);
                }
            };
            let start = Instant::now();
            client.tick(now, send).with_context(|| format!("client {number} failed"))?;
            self.spent += start.elapsed();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scene::State;

    /// Counts what it receives, and sends one packet a tick.
    struct Counter(usize);

    impl Client for Counter {
        type Id = ();

        fn new(_: Setup) -> Result<Self> {
            Ok(Self(0))
        }

        fn receive(&mut self, _: Packet<'_>) {
            self.0 += 1;
        }

        fn tick(&mut self, _: Duration, mut send: impl FnMut(Packet<'_>)) -> Result<()> {
            send(PACKET);
            Ok(())
        }

        fn state(&self, (): ()) -> Option<State> {
            None
        }

        fn entities(&self) -> usize {
            0
        }
    }

    const PACKET: Packet<'_> = Packet { channel: 0, bytes: &[7] };
    const SETUP: Setup = Setup { clients: 2, ..Setup::LONE_CLIENT };

    #[test]
    fn an_answer_arrives_one_round_trip_after_the_tick_that_it_answers() {
        let mut audience = Audience::<Counter>::new(SETUP, 0, |client| [3, 1][client], 0.0).unwrap();
        audience.tick(Duration::ZERO).unwrap();
        assert_eq!(audience.ticks_in_flight(), 3);
        let senders = [(); 4].map(|()| audience.arrivals().iter().map(|(client, _)| client).collect::<Vec<_>>());
        assert_eq!(senders, [vec![1], vec![], vec![0], vec![]]);
    }

    #[test]
    fn both_directions_lose_their_share() {
        let mut audience = Audience::<Counter>::new(Setup { clients: 1, ..SETUP }, 0, |_| 1, 0.02).unwrap();
        let mut arrived = 0;
        for _ in 0..10_000 {
            audience.deliver(0, PACKET);
            audience.tick(Duration::ZERO).unwrap();
            arrived += audience.arrivals().iter().count();
        }
        for count in [arrived, audience.clients[0].0] {
            assert!((9_750..9_850).contains(&count), "{count}");
        }
    }
}
