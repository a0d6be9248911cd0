//! A client's side of the protocol: what it does with each datagram, and what it sends.

use std::collections::VecDeque;

use super::cadence::Cadence;
use super::calls::Calls;
use super::prediction::Stepper;
use super::replica::Replica;
use super::requests::Link;
use super::timeline::Clock;
use super::{ClientEvent, ClientSettings};
use crate::base::{Credentials, DisconnectReason, Run, Time};
use crate::bits::{BitReader, Longest, Malformed};
use crate::link::{Delivery, Messages, Packer, Socket};
use crate::schema::Schema;
use crate::wire::{
    CallMessage, Control, Datagram, Header, Hello, Kind, Level, Report, Ticket, Welcome, write_client_header,
};
use crate::world::{Departure, World};

/// How far the server may fall behind on this client's receipts, in bytes.
const RECEIPT_BACKLOG: usize = 4 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) enum Stage {
    /// Before the first tick.
    Silent,
    /// Saying hello, with the schema as it was at the first.
    Greeting,
    /// Welcomed, and waiting for the rest of the schema.
    Learning(Welcome),
    Connected(Welcome),
    Ended,
}

/// The link has failed, and the client is saying hello again.
#[derive(Debug)]
pub(super) struct Outage {
    reason: DisconnectReason,
    since: Option<Time>,
}

#[derive(Debug)]
pub(super) struct Connection {
    pub(super) stage: Stage,
    pub(super) socket: Socket,
    pub(super) messages: Messages,
    pub(super) replica: Replica,
    pub(super) calls: Calls,
    pub(super) stepper: Stepper,
    pub(super) events: VecDeque<ClientEvent>,
    pub(super) progress: f32,
    pub(super) hello: Hello,
    pub(super) outage: Option<Outage>,
    /// Where it has been sent, until that server welcomes it.
    pub(super) destination: Option<String>,
    pub(super) level: Level,
    /// The level of the last `LevelChanged` that the game has read, and those of the ones that it has not.
    pub(super) announced: u64,
    pub(super) unannounced: VecDeque<u64>,
    /// Whether the server is sending it everything.
    is_successor: bool,
    keep_world: bool,
    wants_ids: bool,
    pub(super) cadence: Cadence,
    packer: Packer,
}

impl Connection {
    pub(super) fn new(settings: &ClientSettings) -> Connection {
        Connection {
            stage: Stage::Silent,
            socket: Socket::default(),
            messages: Messages::default(),
            replica: Replica::new(settings),
            calls: Calls::default(),
            stepper: Stepper::default(),
            events: VecDeque::new(),
            progress: 0.0,
            hello: Hello::default(),
            outage: None,
            destination: None,
            level: Level::default(),
            announced: 0,
            unannounced: VecDeque::new(),
            is_successor: false,
            keep_world: settings.keep_world,
            wants_ids: false,
            cadence: Cadence::default(),
            packer: Packer::default(),
        }
    }

    pub(super) fn welcome(&self) -> Option<&Welcome> {
        if let Stage::Connected(welcome) = &self.stage { Some(welcome) } else { None }
    }

    pub(super) fn receive(&mut self, world: &mut World, datagram: &[u8]) {
        self.replica.decoder.traffic.total += 8 * datagram.len() as u64;
        let result = match Datagram::open(datagram) {
            _ if matches!(self.stage, Stage::Ended) => Ok(()),
            // It is from the connection that the client has just left.
            _ if self.destination.is_some() && self.socket.is_closing() => Ok(()),
            Ok(Datagram::Forward(None)) => Ok(()),
            Ok(Datagram::Forward(Some((ticket, address)))) => return self.follow(world, ticket, address),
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
        // The game's own writes are a step of their own.
        self.stepper.seal(&mut world.state);
        if world.state.is_in_step() {
            self.finish_step(world);
        }
        if self.outage.take_if(|_| self.replica.arrivals.newest() < Some(header.tick)).is_some() {
            self.messages.restart();
            self.events.push_back(ClientEvent::Resumed);
        }
        self.replica.decoder.complete = self.replica.arrivals.complete;
        let is_new = self.replica.arrivals.admit(&header);
        if is_new {
            self.replica.interpolator.begin_packet(&header);
        }
        self.messages.begin_packet();
        let mut start = r.position();
        while let Some(kind) = Kind::read(r)? {
            if self.messages.read(kind, r, [Longest::SCHEMA.and(16), CallMessage::LONGEST])? {
                self.replica.decoder.traffic.messages += (r.position() - start) as u64;
            } else if kind == Kind::Input {
                let report = Report::read(r)?;
                self.replica.decoder.traffic.messages += (r.position() - start) as u64;
                if is_new {
                    self.stepper.hear(header.tick, report);
                }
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
        if let Stage::Connected(welcome) = &self.stage {
            self.stepper.notice(&mut world.state, welcome, &mut self.events);
        }
        if is_new && self.replica.arrivals.is_whole() {
            self.replica.interpolator.complete_tick(world.schema(), header.settled);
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
                Delivery::Requests(_) => return Err(Malformed("the server sent what only a client may")),
            }
        }
        if self.replica.requests.has_verdicts() || world.state.is_in_step() {
            self.finish_step(world);
        }
        for entity in std::mem::take(&mut self.replica.desynced) {
            tracing::warn!("entity {entity} does not match the server's checksum");
            self.messages.send_control(&Control::Desync(entity));
            self.events.push_back(ClientEvent::Desync { entity });
        }
        if self.messages.control_backlog() > RECEIPT_BACKLOG {
            return Err(Malformed("the server has not acknowledged 4 MiB of receipts"));
        }
        self.release_calls(world)
    }

    fn release_calls(&mut self, world: &World) -> Result<(), Malformed> {
        match self.stage {
            Stage::Connected(_) => {
                self.calls.release((&world.state, &self.replica.interpolator), &mut self.messages, &mut self.events)
            }
            _ => Ok(()),
        }
    }

    /// Moves the moment shown, and raises the events and calls that it passes.
    pub(super) fn show(&mut self, world: &mut World, clock: &Clock, now: Time) {
        self.replica.interpolator.advance(&world.state, clock, now, &mut self.events);
        if self.calls.is_waiting()
            && let Err(Malformed(what)) = self.release_calls(world)
        {
            self.end(world, DisconnectReason::Protocol(what.into()), Socket::close);
        }
    }

    fn finish_step(&mut self, world: &mut World) {
        let controller = self.welcome().map(|welcome| welcome.controller);
        self.replica.finish_step(&mut world.state, controller, &mut self.events);
    }

    fn obey(&mut self, world: &mut World, control: Control) -> Result<(), Malformed> {
        match (control, self.stage) {
            (Control::Welcome(welcome), Stage::Silent | Stage::Greeting) => {
                world.follow_server(Some(self.hello.definitions).filter(|_| welcome.keep_schema))?;
                (self.hello.credentials, self.hello.ticket, self.destination) = (Credentials::default(), None, None);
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
            (Control::Level(level), _) if level.number > self.level.number => {
                (self.calls.level, self.level, self.progress) = (level.number, level, 0.0);
                self.announce_level();
            }
            (Control::Verdicts(waits, verdicts), Stage::Connected(_)) => {
                self.replica.requests.receive(waits, verdicts)?
            }
            (Control::Ids(first), Stage::Connected(_)) => {
                world.state.ids.lend(first);
                self.wants_ids = false;
            }
            (Control::Resynced { since, is_whole }, _) => {
                Replica::sweep(&mut world.state, since, Departure::OutOfView);
                self.finish_step(world);
                self.is_successor = is_whole;
                self.events.push_back(ClientEvent::Resynced);
            }
            (Control::NotWhole, _) => self.is_successor = false,
            (receipt, _) => self.calls.receipt(world.schema(), receipt, &mut self.events)?,
        }
        if let Stage::Learning(welcome) = self.stage
            && world.schema().len() >= welcome.definitions
        {
            self.stage = Stage::Connected(welcome);
            self.replica.requests.begin(&welcome);
            self.replica.interpolator.begin(&welcome);
            welcome.ids.into_iter().for_each(|first| world.state.ids.lend(first));
            self.events.push_back(ClientEvent::Connected { client: welcome.client, controller: welcome.controller });
            self.announce_level();
        }
        world.state.is_whole = self.is_successor && self.progress == 1.0;
        Ok(())
    }

    fn announce_level(&mut self) {
        if let Some(level) = self.level.name.clone().filter(|_| self.welcome().is_some()) {
            self.unannounced.push_back(self.level.number);
            self.events.push_back(ClientEvent::LevelChanged { level });
        }
    }

    pub(super) fn may_resume(&self) -> bool {
        self.hello.key.is_some() && self.welcome().is_some_and(|welcome| !welcome.grace.is_zero())
    }

    /// The transport's connection has closed.
    pub(super) fn lose_link(&mut self, world: &mut World, settings: &ClientSettings, reason: DisconnectReason) {
        // While it is closing, this is the connection that it has just left.
        let may_dial_again = self.destination.is_some() && (reason.is_interruption() || self.socket.is_closing());
        if !may_dial_again && !self.interrupt(&reason) {
            self.end(world, reason, Socket::close_quietly);
        } else if may_dial_again && matches!(self.stage, Stage::Greeting) && self.replica.arrivals.newest().is_some() {
            // The next hello starts another session, to which the packets that came before the welcome do not belong.
            self.succeed(settings);
        }
    }

    /// Starts an outage, or goes on with one, if the client can come back from this.
    fn interrupt(&mut self, reason: &DisconnectReason) -> bool {
        if !(self.may_resume() && reason.is_interruption()) {
            return false;
        }
        if self.outage.is_none() {
            self.outage = Some(Outage { reason: reason.clone(), since: None });
            self.events.push_back(ClientEvent::Interrupted { reason: reason.clone() });
        }
        self.hello.resumes = self.welcome().map(|welcome| welcome.client);
        self.socket.restart(self.socket.capacity);
        true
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
        self.stepper.stop(&mut world.state);
        self.finish_step(world);
        let keep = self.welcome().filter(|_| self.keep_world).map(|welcome| welcome.controller.origin());
        self.replica.end(&mut world.state, keep, &mut self.events);
        self.finish_step(world);
        self.replica.interpolator.end(&world.state, &mut self.events);
        self.calls.abandon(world.schema(), &mut self.events);
        self.events.push_back(ClientEvent::Disconnected { reason });
        (self.stage, self.messages, self.outage, self.destination) = (Stage::Ended, Messages::default(), None, None);
    }

    /// Ends this connection, for one to another server. [`succeed`](Self::succeed) follows when the game has heard.
    fn follow(&mut self, world: &mut World, ticket: Ticket, address: &str) {
        self.keep_world = false;
        self.end(world, DisconnectReason::Moved, Socket::close_quietly);
        self.events.pop_back();
        let own: Vec<_> = world.state.store.pages.alive.runs().flat_map(Run::slots).collect();
        own.into_iter().for_each(|slot| world.state.end(slot, Departure::Disconnected));
        self.finish_step(world);
        (self.hello.ticket, self.destination) = (Some(ticket), Some(address.into()));
        self.events.push_back(ClientEvent::Moving { address: address.into() });
    }

    /// Starts afresh, with only what the next server needs.
    pub(super) fn succeed(&mut self, settings: &ClientSettings) {
        let last = std::mem::replace(self, Connection::new(settings));
        (self.socket, self.destination) = (last.socket, last.destination);
        (self.hello.key, self.hello.ticket) = (last.hello.key, last.hello.ticket);
        self.socket.restart(self.socket.capacity);
    }

    /// Interrupts or ends a connection that has been silent for too long.
    fn check_clocks(&mut self, world: &mut World, settings: &ClientSettings, now: Time) {
        match self.socket.tick(now, settings.timeout) {
            Some(reason @ DisconnectReason::TimedOut) if self.interrupt(&reason) => self.socket.close_quietly(reason),
            Some(reason) => self.end(world, reason, Socket::close),
            None => {}
        }
        let grace = self.welcome().map(|welcome| welcome.grace).unwrap_or_default();
        if let Some(outage) = self.outage.take_if(|outage| now.since(*outage.since.get_or_insert(now)) > grace) {
            self.end(world, outage.reason, Socket::close_quietly);
        }
    }

    pub(super) fn tick(&mut self, world: &mut World, settings: &ClientSettings, now: Time) {
        self.check_clocks(world, settings, now);
        // The game's own writes raise events too.
        self.stepper.seal(&mut world.state);
        self.finish_step(world);
        if matches!(self.stage, Stage::Ended) {
            return;
        }
        self.calls.tick((world.schema(), &mut self.messages, &mut self.events), now);
        if self.outage.is_none() && self.replica.arrivals.newest().is_some() {
            self.cadence.note_answer(now);
            self.make_messages(world, settings, now);
            self.send_packets(world.schema(), now, self.cadence.quiet(now) >= Socket::keep_alive(settings.timeout));
        } else if !(self.destination.is_some() && self.socket.is_closing()) && self.cadence.take_hello(now) {
            self.say_hello(world);
        }
        self.calls.dropped += self.messages.drop_loose() as u64;
    }

    /// The next tick says it again, without waiting.
    pub(super) fn change_hello(&mut self) -> &mut Hello {
        self.cadence.last_sent = None;
        &mut self.hello
    }

    fn say_hello(&mut self, world: &mut World) {
        if let Stage::Silent = self.stage {
            let (schema, definitions) = (world.schema(), world.schema().len());
            (self.hello.definitions, self.hello.hash) = (definitions, schema.hash(definitions).unwrap_or_default());
            self.stage = Stage::Greeting;
        }
        let (hello, room) = (self.hello.to_bytes(), self.socket.capacity.datagram);
        if hello.len() > room {
            let text =
                format!("it carries {room} bytes at once, and with its credentials the hello is {}", hello.len());
            return self.end(world, DisconnectReason::Transport(text), Socket::close);
        }
        self.socket.send(|out| out.extend(hello));
    }

    fn make_messages(&mut self, world: &mut World, settings: &ClientSettings, now: Time) {
        let Some(rate) = self.welcome().map(|welcome| settings.send_rate.unwrap_or(welcome.tick_rate)) else { return };
        if self.messages.control_backlog() == 0 && self.cadence.take_ping(now, self.messages.doubts_round_trip()) {
            self.messages.send_control(&Control::Ping);
        }
        if world.state.ids.run_low() && !std::mem::replace(&mut self.wants_ids, true) {
            self.messages.send_control(&Control::WantIds);
        }
        if self.replica.requests.has_changes() && self.cadence.take_batch(now, rate) {
            self.send_changes(world);
        }
    }

    pub(super) fn send_changes(&mut self, world: &mut World) {
        let link = &mut Link { messages: &mut self.messages, level: self.level.number };
        self.replica.requests.send_changes(&mut world.state, link);
    }

    /// Sends whatever is due, and with `keep_alive` at least an acknowledgement.
    pub(super) fn send_packets(&mut self, schema: &Schema, now: Time, keep_alive: bool) {
        let (packer, arrivals) = (&mut self.packer, &mut self.replica.arrivals);
        packer.arena.clear();
        packer.begin(self.socket.capacity);
        let all_through = arrivals.all_through();
        if arrivals.owes_ack || keep_alive {
            let placed = if all_through.is_some() { packer.place(&[]) } else { packer.put(|w| arrivals.write_ack(w)) };
            arrivals.owes_ack = placed.is_none();
        }
        self.messages.write_acks(now, packer);
        self.stepper.write(schema, arrivals.newest().unwrap_or_default(), packer);
        let room = if self.socket.is_local { usize::MAX } else { 8 * self.socket.allowance.room(now) };
        self.messages.write(now, packer, room);
        for index in 0..packer.packets() {
            let len = self.socket.send(|out| packer.assemble(index, |w| write_client_header(all_through, w), out));
            self.socket.allowance.spend(len);
            self.cadence.last_sent = Some(now);
        }
    }
}
