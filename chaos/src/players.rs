//! Real clients, over QUIC.

use std::time::Instant;

use statecast::{Client, ClientEvent, ClientSettings, Time};
use statecast_net::ClientNet;

use crate::Result;
use crate::game::TIMEOUT;
use crate::processes::Site;

/// A user who logs in again, at any shard, whenever the connection ends.
pub(crate) struct Player {
    pub(crate) user: String,
    link: Option<(Client, ClientNet)>,
    start: Instant,
    pub(crate) follows: u64,
}

impl Player {
    pub(crate) fn new(number: usize) -> Player {
        Player { user: format!("user {number}"), link: None, start: Instant::now(), follows: 0 }
    }

    /// Its client, while that has its pawn.
    pub(crate) fn playing(&mut self) -> Option<&mut Client> {
        self.link.as_mut().map(|link| &mut link.0).filter(|client| client.pawn().is_some() && !client.is_resuming())
    }

    pub(crate) fn frame(&mut self, site: &Site) -> Result<()> {
        let Some((client, net)) = &mut self.link else {
            if let Some(address) = &site.shards[fastrand::usize(..3)].address {
                let mut client = Client::new(ClientSettings::default().timeout(TIMEOUT));
                client.set_credentials(self.user.as_bytes())?;
                self.link = Some((client, ClientNet::connect(address)?));
            }
            return Ok(());
        };
        net.receive(client);
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Moving { .. } => self.follows += 1,
                ClientEvent::Disconnected { .. } => {
                    self.link = None;
                    return Ok(());
                }
                _ => {}
            }
        }
        client.tick(Time::from(self.start.elapsed()));
        net.send(client);
        Ok(())
    }
}
