//! A client's side of the protocol: what it does with each datagram, and what it sends.

use std::collections::VecDeque;
use std::time::Duration;

use super::calls::Calls;
use super::replica::Replica;
use super::{ClientEvent, ClientSettings};
use crate::base::limits::MAX_SCHEMA;
use crate::base::{DisconnectReason, Time};
use crate::bits::{BitReader, Malformed};
use crate::link::{Delivery, Messages, Packer, Socket};
use crate::wire::{CallMessage, Control, Datagram, Header, Hello, Kind, Welcome, write_client_header};
use crate::world::World;

const HELLO_INTERVAL: Duration = Duration::from_millis(100);
const PING_INTERVAL: Duration = Duration::from_secs(5);
/// How far the server may fall behind on this client's receipts, in bytes.
const RECEIPT_BACKLOG: usize = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) enum Stage {
    /// Saying hello, with the schema as it was at the first.
    Greeting(Option<Hello>),
    /// Welcomed, and waiting for the rest of the schema.
    Learning(Welcome),
    Connected(Welcome),
    Ended,
}

#[derive(Debug)]
pub(super) struct Connection {
    pub(super) stage: Stage,
    pub(super) socket: Socket,
    pub(super) messages: Messages,
    pub(super) replica: Replica,
    pub(super) calls: Calls,
    pub(super) events: VecDeque<ClientEvent>,
    pub(super) progress: f32,
    packer: Packer,
    last_sent: Option<Time>,
    last_ping: Option<Time>,
}

impl Connection {
    pub(super) fn new(settings: &ClientSettings) -> Connection {
        Connection {
            stage: Stage::Greeting(None),
            socket: Socket::default(),
            messages: Messages::default(),
            replica: Replica::new(settings.memory_limit),
            calls: Calls::default(),
            events: VecDeque::new(),
            progress: 0.0,
            packer: Packer::default(),
            last_sent: None,
            last_ping: None,
        }
    }

    pub(super) fn welcome(&self) -> Option<&Welcome> {
        if let Stage::Connected(welcome) = &self.stage { Some(welcome) } else { None }
    }

    pub(super) fn receive(&mut self, world: &mut World, datagram: &[u8]) {
        self.replica.decoder.traffic.total += 8 * datagram.len() as u64;
        let result = match Datagram::open(datagram) {
            _ if matches!(self.stage, Stage::Ended) => Ok(()),
            Ok(Datagram::Bye(reason)) => return self.end(world, reason, Socket::close_quietly),
            Ok(Datagram::Packet(mut r)) => self.read_packet(world, &mut r),
            Ok(Datagram::Hello(_)) => Err(Malformed("the other end is a client too")),
            Err(malformed) => Err(malformed),
        };
        if let Err(Malformed(what)) = result {
            self.end(world, DisconnectReason::Protocol(what.into()), Socket::close);
        }
    }

    fn read_packet(&mut self, world: &mut World, r: &mut BitReader) -> Result<(), Malformed> {
        let Some(header) = Header::read(r, self.replica.arrivals.newest())? else { return Ok(()) };
        self.replica.decoder.complete = self.replica.arrivals.complete;
        let is_new = self.replica.arrivals.admit(&header);
        let mut start = r.position();
        while let Some(kind) = Kind::read(r)? {
            if self.messages.read(kind, r, (MAX_SCHEMA + 16, CallMessage::LONGEST))? {
                self.replica.decoder.traffic.messages += (r.position() - start) as u64;
            } else if !is_new {
                // State cannot be skipped without reading it. Messages beyond it will come again.
                self.replica.decoder.traffic.wasted += (r.position() - start + r.remaining()) as u64;
                break;
            } else if self.welcome().is_some() {
                self.replica.apply(&mut world.state, &header, kind, r)?;
            } else {
                return Err(Malformed("state came before the schema"));
            }
            start = r.position();
        }
        self.finish_step(world);
        while let Some(delivery) = self.messages.poll() {
            let memory = self.replica.decoder.memory;
            match delivery {
                Delivery::Control(control) => self.obey(world, control)?,
                Delivery::Reliable(channel, message) => self.calls.receive(Some(channel), message, memory)?,
                Delivery::Loose(message) if self.welcome().is_some() => {
                    self.calls.receive(None, Some(message), memory)?
                }
                Delivery::Loose(_) => {}
            }
        }
        if self.messages.control_backlog() > RECEIPT_BACKLOG {
            return Err(Malformed("the server does not acknowledge what became of its calls"));
        }
        match self.stage {
            Stage::Connected(_) => self.calls.release(&world.state, &mut self.messages, &mut self.events),
            _ => Ok(()),
        }
    }

    fn finish_step(&mut self, world: &mut World) {
        let controller = self.welcome().map(|welcome| welcome.controller);
        self.replica.finish_step(&mut world.state, controller, &mut self.events);
    }

    fn obey(&mut self, world: &mut World, control: Control) -> Result<(), Malformed> {
        match (control, self.stage) {
            (Control::Welcome(welcome), Stage::Greeting(hello)) => {
                world.follow_server(hello.filter(|_| welcome.keep_schema).map(|hello| hello.definitions))?;
                self.calls.max_size = welcome.max_call;
                self.stage = Stage::Learning(welcome);
            }
            (Control::Definition(bytes), Stage::Learning(_) | Stage::Connected(_)) => {
                world.learn(&bytes, self.replica.decoder.memory)?
            }
            (Control::Loading { left, total }, Stage::Connected(_)) if self.progress < 1.0 => {
                self.progress = if left == 0 { 1.0 } else { (1.0 - left as f32 / total.max(left) as f32).min(0.999) };
                self.events.extend((left == 0).then_some(ClientEvent::Loaded));
            }
            (receipt, _) => self.calls.receipt(world.schema(), receipt, &mut self.events)?,
        }
        if let Stage::Learning(welcome) = self.stage
            && world.schema().len() >= welcome.definitions
        {
            self.stage = Stage::Connected(welcome);
            self.events.push_back(ClientEvent::Connected { client: welcome.client, controller: welcome.controller });
        }
        Ok(())
    }

    /// Ends the connection, unless it is over. `close` says whether the server must be told.
    pub(super) fn end(
        &mut self,
        world: &mut World,
        reason: DisconnectReason,
        close: fn(&mut Socket, DisconnectReason),
    ) {
        if matches!(self.stage, Stage::Ended) {
            return;
        }
        close(&mut self.socket, reason.clone());
        self.finish_step(world);
        self.replica.end_all(&mut world.state);
        self.finish_step(world);
        self.calls.abandon(world.schema(), &mut self.events);
        self.events.push_back(ClientEvent::Disconnected { reason });
        (self.stage, self.messages) = (Stage::Ended, Messages::default());
    }

    pub(super) fn tick(&mut self, world: &mut World, settings: &ClientSettings, now: Time) {
        if let Some(reason) = self.socket.tick(now, settings.timeout) {
            self.end(world, reason, Socket::close);
        }
        // Writes to entities that were torn off raise events too.
        self.finish_step(world);
        if matches!(self.stage, Stage::Ended) {
            return;
        }
        self.calls.tick((world.schema(), &mut self.messages, &mut self.events), now);
        let is_ping_due = self.last_ping.is_none_or(|pinged| now.since(pinged) >= PING_INTERVAL);
        if is_ping_due && self.welcome().is_some() && self.messages.control_backlog() == 0 {
            self.messages.send_control(&Control::Ping);
            self.last_ping = Some(now);
        }
        let quiet = self.last_sent.map_or(Duration::MAX, |sent| now.since(sent));
        match (&mut self.stage, self.replica.arrivals.newest()) {
            (Stage::Greeting(hello), None) if quiet >= HELLO_INTERVAL => {
                let (schema, definitions) = (world.schema(), world.schema().len());
                let hello =
                    *hello.get_or_insert(Hello { definitions, hash: schema.hash(definitions).unwrap_or_default() });
                self.socket.send(|out| out.extend(hello.to_bytes()));
                self.last_sent = Some(now);
            }
            (_, None) => {}
            (_, Some(_)) => self.send_packets(now, quiet >= Socket::keep_alive(settings.timeout)),
        }
    }

    /// Sends whatever is due, and with `keep_alive` at least an acknowledgement.
    pub(super) fn send_packets(&mut self, now: Time, keep_alive: bool) {
        let (packer, arrivals) = (&mut self.packer, &mut self.replica.arrivals);
        packer.arena.clear();
        packer.begin(self.socket.capacity);
        let all_through = arrivals.all_through();
        if arrivals.owes_ack || keep_alive {
            let placed = if all_through.is_some() { packer.place(&[]) } else { packer.put(|w| arrivals.write_ack(w)) };
            arrivals.owes_ack = placed.is_none();
        }
        self.messages.write_acks(now, packer);
        self.messages.write(now, packer, usize::MAX);
        self.calls.dropped += self.messages.drop_loose() as u64;
        for index in 0..packer.packets() {
            self.socket.send(|out| packer.assemble(index, |w| write_client_header(all_through, w), out));
            self.last_sent = Some(now);
        }
    }
}
