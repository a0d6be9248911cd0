//! The hostile peers. Each runs on a thread of its own until its time is up.

use std::collections::VecDeque;
use std::net::{SocketAddr, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use serde::Serialize;
use statecast::{Client, ClientEvent, ClientSettings, DisconnectReason};
use statecast_net::{ClientNet, ClientTransport, Clock, Connection, JoinAddress, TransportEvent};
use tungstenite::Message;

use super::half_open::HalfOpener;
use super::host::{Counts, Nudge, Poke, Spot, TICK_RATE};
use super::liar::Liar;
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Attack {
    /// Nothing, to compare with
    Calm,
    /// As many calls as a client will send
    Calls,
    /// As many spawns and bids for authority
    Requests,
    /// QUIC handshakes and TCP connections that are never finished, and connections that say nothing
    HalfOpen,
    /// Acknowledgements of what never arrived, a thousand times over
    ForgedAcks,
    /// Spawns with another client's ids, and writes under an authority never given
    ForgedIds,
    /// WebSockets that join, keep sending and never read
    NeverReads,
    /// One ticket, again and again
    ReusedTicket,
}

pub(super) struct Attacker<'a> {
    pub(super) address: &'a JoinAddress,
    pub(super) end: Instant,
    /// The newest tick that an honest client has had.
    pub(super) tick: &'a AtomicU64,
}

impl Attacker<'_> {
    /// Returns what it saw of the outcome.
    pub(super) fn run(&self, attack: Attack) -> Result<Counts> {
        let seen = match attack {
            Attack::Calm => None,
            Attack::Calls => self.flood(|client| {
                (0..500).for_each(|number| _ = client.call(&Poke(number)));
                (0..2000).for_each(|_| _ = client.call(&Nudge));
            })?,
            Attack::Requests => self.flood(|client| {
                let wanted = client.world().iter::<Spot>().next().map(|spot| spot.0).unwrap_or_default();
                for _ in 0..300 {
                    let Ok(made) = client.world_mut().spawn(Spot(1)) else { break };
                    if client.replicate(made).and_then(|_| client.request_authority(wanted)).is_err() {
                        _ = client.world_mut().despawn(made);
                        break;
                    }
                }
            })?,
            Attack::HalfOpen => Some(("addresses proved", self.half_open()?)),
            Attack::ForgedAcks => self.lie(0.3, 1000, |_| {})?,
            Attack::ForgedIds => self.lie(0.0, 1, Liar::forge)?,
            Attack::NeverReads => Some(("messages sent", self.never_read()?)),
            Attack::ReusedTicket => Some(("tickets refused", self.reuse_ticket()?)),
        };
        Ok(seen.into_iter().map(|(what, times)| (what.into(), times)).collect())
    }

    fn each_tick(&self, mut act: impl FnMut(&Clock) -> Result<()>) -> Result<()> {
        let mut clock = Clock::new(TICK_RATE)?;
        while Instant::now() < self.end {
            act(&clock)?;
            clock.wait();
        }
        Ok(())
    }

    /// The server is this program's own, on loopback.
    fn socket_address(&self) -> SocketAddr {
        ([127, 0, 0, 1], self.address.port()).into()
    }

    fn liar(&self) -> Result<Liar> {
        Liar::new(self.tick.load(Ordering::Relaxed))
    }

    /// Four real clients, which overdo something.
    fn flood(&self, act: impl Fn(&mut Client)) -> Result<Option<(&'static str, u64)>> {
        let connect = |_| Ok((Client::new(ClientSettings::default()), ClientNet::connect(self.address)?));
        let mut clients = (0..4).map(connect).collect::<Result<Vec<_>>>()?;
        self.each_tick(|clock| {
            for (client, net) in &mut clients {
                net.receive(client);
                while client.poll_event().is_some() {}
                client.id().is_some().then(|| act(client));
                client.tick(clock.now());
                net.send(client);
            }
            Ok(())
        })?;
        Ok(None)
    }

    /// A liar that sends each datagram so many times, and comes again when it is thrown out.
    fn lie(&self, loss: f32, copies: usize, act: impl Fn(&mut Liar)) -> Result<Option<(&'static str, u64)>> {
        let (mut connection, mut liar, mut expulsions) = (Connection::open(self.address)?, None, 0);
        self.each_tick(|_| {
            let (mut has_opened, mut has_closed) = (false, false);
            connection.receive(&mut |event| {
                has_opened |= event == TransportEvent::Opened;
                has_closed |= matches!(event, TransportEvent::Closed(_));
            });
            if has_closed {
                (connection, liar, expulsions) = (Connection::open(self.address)?, None, expulsions + 1);
            } else if has_opened {
                liar = Some(self.liar()?);
            }
            let Some(liar) = &mut liar else { return Ok(()) };
            act(liar);
            liar.tick(loss)?.iter().for_each(|datagram| (0..copies).for_each(|_| connection.send(datagram)));
            connection.flush();
            Ok(())
        })?;
        Ok(Some(("expulsions", expulsions)))
    }

    fn half_open(&self) -> Result<u64> {
        let (opener, mut retries, mut streams) = (HalfOpener::new(self.socket_address())?, 0, VecDeque::new());
        let _silent = (0..50).map(|_| Connection::open(self.address)).collect::<std::result::Result<Vec<_>, _>>()?;
        self.each_tick(|_| {
            retries += opener.open(40)?;
            let patience = std::time::Duration::from_millis(5);
            streams.extend((0..10).map_while(|_| TcpStream::connect_timeout(&self.socket_address(), patience).ok()));
            streams.drain(..streams.len().saturating_sub(500));
            Ok(())
        })?;
        Ok(retries)
    }

    fn never_read(&self) -> Result<u64> {
        let connect = |_| {
            let stream = TcpStream::connect(self.socket_address())?;
            let (socket, _) = tungstenite::client("ws://localhost/", stream).map_err(|error| error.to_string())?;
            Ok((socket, self.liar()?))
        };
        let (mut readers, mut sent) = ((0..20).map(connect).collect::<Result<Vec<_>>>()?, 0);
        self.each_tick(|_| {
            for (socket, liar) in &mut readers {
                sent += liar.tick(0.0)?.into_iter().map(Message::binary).flat_map(|it| socket.send(it)).count() as u64;
            }
            Ok(())
        })?;
        Ok(sent)
    }

    fn reuse_ticket(&self) -> Result<u64> {
        let (mut travellers, mut refusals) = (Vec::new(), 0);
        self.each_tick(|clock| {
            if travellers.len() < 4 {
                let client = self.liar()?.into_traveller(&self.address.to_string())?;
                travellers.push((client, ClientNet::connect(self.address)?));
            }
            travellers.retain_mut(|(client, net)| {
                net.receive(client);
                let end = std::iter::from_fn(|| client.poll_event()).find_map(|event| match event {
                    ClientEvent::Disconnected { reason, .. } => Some(reason),
                    _ => None,
                });
                refusals += u64::from(matches!(&end, Some(DisconnectReason::Refused(why)) if why.contains("ticket")));
                client.tick(clock.now());
                net.send(client);
                end.is_none()
            });
            Ok(())
        })?;
        Ok(refusals)
    }
}
