//! A real client of a server of its own. Sent to the real server as well, its packets are well-formed lies: they
//! acknowledge what it never got, and use ids and an authority that it was never given.

use std::time::Instant;

use statecast::{Client, ClientEvent, ClientId, ClientSettings, ServerEvent, ServerSettings, Tick, Time};

use super::host::{Game, Spot, TICKET};
use crate::Result;

pub(super) struct Liar {
    game: Game,
    id: ClientId,
    client: Client,
    start: Instant,
}

impl Liar {
    /// `tick` is the real server's, so that its acknowledgements are of ticks that were sent.
    pub(super) fn new(tick: u64) -> Result<Liar> {
        let mut game = Game::new(ServerSettings::default().first_tick(Tick::new(tick + 1)))?;
        let id = game.server.connect();
        Ok(Liar { game, id, client: Client::new(ClientSettings::default()), start: Instant::now() })
    }

    /// One tick, on a link that loses that share of its server's packets. Returns the client's datagrams.
    pub(super) fn tick(&mut self, loss: f32) -> Result<Vec<Vec<u8>>> {
        self.game.advance()?;
        let (now, Liar { game: Game { server, .. }, id, client, .. }) = (Time::from(self.start.elapsed()), self);
        while let Some(event) = server.poll_event() {
            if let ServerEvent::Request(request) = event {
                _ = server.accept(request.id);
            }
        }
        server.tick(now);
        while let Some(datagram) = server.poll_transmit(*id) {
            (fastrand::f32() >= loss).then(|| client.handle_datagram(datagram));
        }
        while client.poll_event().is_some() {}
        client.tick(now);
        let sent: Vec<_> = std::iter::from_fn(|| client.poll_transmit().map(<[u8]>::to_vec)).collect();
        sent.iter().for_each(|datagram| server.handle_datagram(*id, datagram));
        Ok(sent)
    }

    /// Writes to the gem under ever new epochs, and spawns with ids that the real server lent to another client.
    pub(super) fn forge(&mut self) {
        let Liar { game: Game { server, gem, .. }, id, client, .. } = self;
        _ = server.set_authority(*gem, (!server.current_tick().get().is_multiple_of(10)).then_some(*id));
        _ = client.world_mut().set(*gem, Spot(fastrand::u32(1..)));
        _ = client.world_mut().spawn(Spot(1)).and_then(|made| client.replicate(made));
    }

    /// A client that is about to show the ticket at `address`.
    pub(super) fn into_traveller(mut self, address: &str) -> Result<Client> {
        while self.client.id().is_none() {
            self.tick(0.0)?;
            std::thread::yield_now();
        }
        let Liar { game: Game { mut server, .. }, id, mut client, start } = self;
        server.send_away(id).and_then(|()| server.direct(id, address, TICKET))?;
        server.tick(start.elapsed().into());
        while let Some(datagram) = server.poll_transmit(id) {
            client.handle_datagram(datagram);
        }
        let is_moving = std::iter::from_fn(|| client.poll_event()).any(|it| matches!(it, ClientEvent::Moving { .. }));
        is_moving.then_some(client).ok_or("the liar was not sent on".into())
    }
}
