//! Two servers, and clients whose transports dial whichever they are told to.

use std::time::Duration;

use statecast::{
    Client, ClientEvent, ClientId, ClientSettings, DisconnectReason, EntityId, Server, ServerEvent, ServerSettings,
    Ticket, Time,
};
use statecast_sim::{Link, LinkSettings};

use crate::support::*;

const ADDRESSES: [&str; 2] = ["west", "east"];
const TICK: Duration = Duration::from_nanos(33_333_333);

struct Line {
    connection: ClientId,
    up: Link,
    down: Link,
}

pub(crate) struct Traveller {
    pub(crate) client: Client,
    pub(crate) events: Vec<ClientEvent>,
    /// It cannot dial.
    pub(crate) is_offline: bool,
    server: usize,
    line: Option<Line>,
}

pub(crate) struct Trip {
    pub(crate) servers: [Server; 2],
    pub(crate) heard: [Vec<ServerEvent>; 2],
    pub(crate) travellers: Vec<Traveller>,
    link: LinkSettings,
    seed: u64,
    now: Time,
}

impl Trip {
    /// The settings are the second server's.
    pub(crate) fn new(settings: ServerSettings, link: LinkSettings, seed: u64) -> Trip {
        let servers = [server(1), Server::new(settings.origin(2)).unwrap()];
        Trip { servers, heard: Default::default(), travellers: Vec::new(), link, seed: seed << 32, now: Time::ZERO }
    }

    /// Has a new traveller join the first server, and gives it a pawn.
    pub(crate) fn join(&mut self) -> Outcome<(ClientId, EntityId)> {
        let (mut client, index) = (Client::new(ClientSettings::default()), self.travellers.len());
        client.set_resume_key([index as u8; 16])?;
        let line = Some(self.dial(0));
        self.travellers.push(Traveller { client, events: Vec::new(), is_offline: false, server: 0, line });
        self.run_until(|trip| trip.travellers[index].client.id().is_some());
        let id = self.travellers[index].client.id().unwrap();
        let pawn = self.servers[0].world_mut().spawn(chest(5))?;
        self.servers[0].possess(id, pawn)?;
        self.run_until(|trip| trip.travellers[index].client.pawn() == Some(pawn));
        Ok((id, pawn))
    }

    /// Sends a client away from the first server, moves its player to the second, and returns its controller.
    pub(crate) fn move_player(&mut self, client: ClientId) -> Outcome<EntityId> {
        let [west, east] = &mut self.servers;
        let controller = west.controller(client).unwrap();
        let all = west.belongings(&[controller]);
        let snapshot = west.export(&all);
        west.send_away(client).and(west.withdraw(&all)).and(east.import(&snapshot, None))?;
        Ok(controller)
    }

    pub(crate) fn direct(&mut self, client: ClientId, ticket: Ticket) -> Outcome {
        self.servers[0].direct(client, ADDRESSES[1], ticket)
    }

    /// Breaks a traveller's connection, which both ends notice.
    pub(crate) fn cut(&mut self, index: usize) {
        let (traveller, reason) = (&mut self.travellers[index], DisconnectReason::Transport("cut".into()));
        if let Some(line) = traveller.line.take() {
            self.servers[traveller.server].handle_close(line.connection, reason.clone());
            traveller.client.handle_close(reason);
        }
    }

    /// Steps until a traveller has its controller on the second server, or else says why its connection ended.
    pub(crate) fn arrival(&mut self, index: usize) -> Result<EntityId, DisconnectReason> {
        let outcome = |trip: &Trip| {
            let Traveller { client, events, .. } = &trip.travellers[index];
            let has_moved = events.iter().any(|event| matches!(event, ClientEvent::Moving { .. }));
            match events.last() {
                Some(ClientEvent::Disconnected { reason, .. }) => Some(Err(reason.clone())),
                _ => client.controller().filter(|it| has_moved && client.world().contains(*it)).map(Ok),
            }
        };
        self.run_until(|trip| outcome(trip).is_some());
        self.run_for(3);
        outcome(self).unwrap()
    }

    pub(crate) fn run_for(&mut self, seconds: u32) {
        (0..30 * seconds).for_each(|_| self.step());
    }

    #[track_caller]
    pub(crate) fn run_until(&mut self, done: impl Fn(&Trip) -> bool) {
        let end = self.now + Duration::from_secs(120);
        while !done(self) {
            assert!(self.now < end, "still waiting: {:?}", self.travellers.last().map(|it| &it.events));
            self.step();
        }
    }

    fn dial(&mut self, server: usize) -> Line {
        self.seed += 2;
        let [up, down] = [0, 1].map(|way| Link::new(self.link.clone(), self.seed + way).unwrap());
        Line { connection: self.servers[server].connect(), up, down }
    }

    pub(crate) fn step(&mut self) {
        self.now += TICK;
        for (server, heard) in self.servers.iter_mut().zip(&mut self.heard) {
            heard.extend(std::iter::from_fn(|| server.poll_event()));
            server.tick(self.now);
        }
        for mut traveller in std::mem::take(&mut self.travellers) {
            let destination = ADDRESSES.iter().position(|address| traveller.client.destination() == Some(address));
            let wants_line = destination.is_some() || traveller.client.is_resuming();
            if wants_line && traveller.line.is_none() && !traveller.is_offline {
                traveller.server = destination.unwrap_or(traveller.server);
                traveller.line = Some(self.dial(traveller.server));
            }
            traveller.step(&mut self.servers, self.now);
            self.travellers.push(traveller);
        }
    }
}

impl Traveller {
    fn step(&mut self, servers: &mut [Server], now: Time) {
        let (client, server) = (&mut self.client, &mut servers[self.server]);
        if let Some(Line { connection, up, down }) = &mut self.line {
            while let Some(datagram) = server.poll_transmit(*connection) {
                down.send(now, datagram).unwrap();
            }
            server.poll_close(*connection);
            std::iter::from_fn(|| down.receive(now)).for_each(|datagram| client.handle_datagram(&datagram));
            std::iter::from_fn(|| up.receive(now)).for_each(|datagram| server.handle_datagram(*connection, &datagram));
        }
        self.events.extend(std::iter::from_fn(|| client.poll_event()));
        client.tick(now);
        while let Some(datagram) = client.poll_transmit() {
            self.line.iter_mut().for_each(|line| line.up.send(now, datagram).unwrap());
        }
        if let Some(reason) = client.poll_close() {
            self.line.take().into_iter().for_each(|line| server.handle_close(line.connection, reason.clone()));
        }
    }
}
