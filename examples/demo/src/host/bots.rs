//! Runs the bots as native clients, over QUIC.

use std::sync::atomic::{AtomicBool, Ordering};

use statecast::{Client, ClientEvent, ClientSettings, Time};
use statecast_demo::bot::Bot;
use statecast_demo::game::TICK_RATE;
use statecast_net::{ClientNet, Clock, JoinAddress, Login, PlayerKey};

struct Seat {
    bot: Bot,
    client: Client,
    net: ClientNet,
}

/// Plays `count` bots on this thread until the demo stops.
pub(crate) fn run_bots(address: &JoinAddress, count: usize, is_stopping: &AtomicBool) -> anyhow::Result<()> {
    let mut seats = Vec::new();
    let mut clock = Clock::new(TICK_RATE.into())?;
    while !is_stopping.load(Ordering::Relaxed) {
        // One joins on each frame, which also replaces any that has lost its place, as when the machine slept.
        if let Some(number) = (0..count).find(|number| seats.iter().all(|(taken, _)| taken != number)) {
            let net = ClientNet::connect(address)?.with_login(Login::default().key(PlayerKey::generate()?))?;
            seats.push((number, Seat { bot: Bot::new(number), client: Client::new(ClientSettings::default()), net }));
        }
        seats.retain_mut(|(number, seat)| match seat.frame(clock.now()) {
            Ok(()) => true,
            Err(_) if is_stopping.load(Ordering::Relaxed) => false,
            Err(error) => {
                eprintln!("warning: bot {number} starts again: {error}");
                false
            }
        });
        clock.wait();
    }
    Ok(())
}

impl Seat {
    /// A client's loop has the same shape in any engine.
    fn frame(&mut self, now: Time) -> anyhow::Result<()> {
        self.net.receive(&mut self.client);
        while let Some(event) = self.client.poll_event() {
            if let ClientEvent::Disconnected { reason, .. } = event {
                return Err(reason.into());
            }
        }
        self.bot.frame(&mut self.client, now)?;
        self.client.tick(now);
        self.net.send(&mut self.client);
        Ok(())
    }
}
