//! The network thread's loop.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::{Connection, ConnectionHandle, DatagramEvent, EcnCodepoint, Endpoint, Incoming, Transmit};
use statecast::DisconnectReason;

use super::link::{Link, Next, Outcome};
use super::socket::{ReadBuffer, Socket};
use crate::PeerId;
use crate::listener::Rules;
use crate::port::{Batch, Entry, Mailbox, STOP_TIME, socket_failed};

/// A turn reads far more than it can send, so that the system's buffer does not overflow under load, but not without
/// end, so that a flood does not stop the sending.
const READS_PER_TURN: usize = 256;
const READ_TIME: Duration = Duration::from_millis(5);
const LINKS_PER_TURN: usize = 32;
/// Waking costs more than the packet that it is for. So with this many connections, a turn that read something is
/// followed by a nap in which packets gather. The game's sends end it.
const CROWD: usize = 16;
const NAP: Duration = Duration::from_millis(2);

/// How connections begin: what differs between a listener and a client.
pub(super) trait Role {
    /// Answers a client's first packet, perhaps with a packet written to `buffer`.
    fn incoming(&mut self, links: &mut Links, incoming: Incoming, _buffer: &mut Vec<u8>) -> Option<Transmit> {
        links.endpoint.ignore(incoming);
        None
    }

    fn handshake_ended(&mut self, links: &mut Links, handle: ConnectionHandle, outcome: Outcome);

    /// Does what is due, and says when to be asked again. An error ends the thread, after a last turn.
    fn advance(&mut self, _links: &mut Links, _socket: &Socket) -> Result<Option<Instant>, DisconnectReason> {
        Ok(None)
    }
}

/// The connections on one socket, and which of them need a turn. A turn costs nothing for the others.
pub(super) struct Links {
    pub(super) endpoint: Endpoint,
    pub(super) mailbox: Arc<Mailbox>,
    slots: HashMap<ConnectionHandle, Slot>,
    handles: HashMap<PeerId, ConnectionHandle>,
    ready: VecDeque<ConnectionHandle>,
    timers: BTreeSet<(Instant, ConnectionHandle)>,
    /// quinn uses a handle again, so the game gets numbers of our own.
    last_peer: u64,
}

struct Slot {
    link: Link,
    ready: bool,
    timer: Option<Instant>,
}

impl Links {
    pub(super) fn len(&self) -> usize {
        self.slots.len()
    }

    pub(super) fn get(&self, handle: ConnectionHandle) -> Option<&Link> {
        self.slots.get(&handle).map(|slot| &slot.link)
    }

    /// `rules` are a listener's.
    pub(super) fn add(
        &mut self,
        handle: ConnectionHandle,
        quic: Connection,
        deadline: Instant,
        rules: Option<Arc<Rules>>,
    ) {
        self.last_peer += 1;
        let link = Link::new(quic, PeerId(self.last_peer), deadline, rules);
        self.handles.insert(link.peer, handle);
        self.slots.insert(handle, Slot { link, ready: false, timer: None });
        self.touch(handle);
    }

    /// Lends a link, and gives it a turn for what that may change.
    pub(super) fn touch(&mut self, handle: ConnectionHandle) -> Option<&mut Link> {
        let slot = self.slots.get_mut(&handle)?;
        if !std::mem::replace(&mut slot.ready, true) {
            self.ready.push_back(handle);
        }
        Some(&mut slot.link)
    }

    pub(super) fn touch_all(&mut self, mut change: impl FnMut(&mut Link)) {
        for handle in self.slots.keys().copied().collect::<Vec<_>>() {
            self.touch(handle).into_iter().for_each(&mut change);
        }
    }

    fn set_timer(&mut self, handle: ConnectionHandle, timer: Option<Instant>) {
        let Some(slot) = self.slots.get_mut(&handle).filter(|slot| slot.timer != timer) else { return };
        if let Some(old) = std::mem::replace(&mut slot.timer, timer) {
            self.timers.remove(&(old, handle));
        }
        self.timers.extend(timer.map(|timer| (timer, handle)));
    }

    /// Gives the next ready link its turn at the socket.
    fn transmit_next(&mut self, socket: &mut Socket, buffer: &mut Vec<u8>) -> io::Result<()> {
        let Some(handle) = self.ready.pop_front() else { return Ok(()) };
        let Some(slot) = self.slots.get_mut(&handle) else { return Ok(()) };
        slot.ready = false;
        while let Some(event) = slot.link.quic.poll_endpoint_events() {
            if let Some(event) = self.endpoint.handle_event(handle, event) {
                slot.link.quic.handle_event(event);
            }
        }
        // The endpoint has just freed the handle, and may give it to the next connection.
        if slot.link.quic.is_drained() {
            self.handles.remove(&slot.link.peer);
            self.set_timer(handle, None);
            self.slots.remove(&handle);
            return Ok(());
        }
        match slot.link.transmit(Instant::now(), socket, buffer)? {
            Next::Again => _ = self.touch(handle),
            Next::At(timer) => self.set_timer(handle, timer),
        }
        Ok(())
    }
}

pub(super) struct Driver<R> {
    role: R,
    links: Links,
    socket: Socket,
    mailbox: Arc<Mailbox>,
    orders: Batch,
    buffer: Vec<u8>,
    /// Set once every link has been closed: when to end at the latest.
    stop_by: Option<Instant>,
}

impl<R: Role> Driver<R> {
    pub(super) fn new(role: R, endpoint: Endpoint, socket: Socket, mailbox: Arc<Mailbox>) -> Driver<R> {
        let links = Links {
            endpoint,
            mailbox: mailbox.clone(),
            slots: HashMap::new(),
            handles: HashMap::new(),
            ready: VecDeque::new(),
            timers: BTreeSet::new(),
            last_peer: 0,
        };
        Driver { role, links, socket, mailbox, orders: Batch::default(), buffer: Vec::new(), stop_by: None }
    }

    pub(super) fn run(mut self) -> Result<(), DisconnectReason> {
        let mut read_buffer = ReadBuffer::new();
        loop {
            let has_read = self.read(&mut read_buffer).map_err(socket_failed)?;
            self.take_orders();
            self.expire_timers();
            let due = if self.stop_by.is_none() { self.role.advance(&mut self.links, &self.socket) } else { Ok(None) };
            self.mailbox.notify();
            self.transmit().map_err(socket_failed)?;
            if self.has_stopped() {
                return Ok(());
            }
            let timeout = self.timeout(due?);
            if has_read && self.links.len() >= CROWD && self.socket.is_idle() {
                self.socket.nap(timeout.map_or(NAP, |timeout| timeout.min(NAP)));
            } else {
                self.socket.wait(timeout).map_err(socket_failed)?;
            }
        }
    }

    /// Returns whether there was anything.
    fn read(&mut self, buffer: &mut ReadBuffer) -> io::Result<bool> {
        let (start, mut has_read) = (Instant::now(), false);
        for _ in 0..READS_PER_TURN {
            let Some(packets) = self.socket.read(buffer) else { break };
            let now = Instant::now();
            has_read = true;
            for (meta, packet) in packets {
                let ecn = meta.ecn.and_then(|ecn| EcnCodepoint::from_bits(ecn as u8));
                self.buffer.clear();
                let event =
                    self.links.endpoint.handle(now, meta.addr, meta.dst_ip, ecn, packet.into(), &mut self.buffer);
                if let Some(reply) = event.and_then(|event| self.route(event, now)) {
                    self.socket.send(reply, &self.buffer)?;
                }
            }
            if now - start > READ_TIME {
                break;
            }
        }
        Ok(has_read)
    }

    fn route(&mut self, event: DatagramEvent, now: Instant) -> Option<Transmit> {
        match event {
            DatagramEvent::ConnectionEvent(handle, event) => {
                self.step(handle, now, |quic| quic.handle_event(event));
                None
            }
            DatagramEvent::NewConnection(incoming) if self.stop_by.is_some() => {
                Some(self.links.endpoint.refuse(incoming, &mut self.buffer))
            }
            DatagramEvent::NewConnection(incoming) => self.role.incoming(&mut self.links, incoming, &mut self.buffer),
            DatagramEvent::Response(reply) => Some(reply),
        }
    }

    fn step(&mut self, handle: ConnectionHandle, now: Instant, change: impl FnOnce(&mut Connection)) {
        let Some(link) = self.links.touch(handle) else { return };
        change(&mut link.quic);
        if let Some(outcome) = link.deliver(now, &self.mailbox) {
            self.role.handshake_ended(&mut self.links, handle, outcome);
        }
    }

    fn take_orders(&mut self) {
        let stop = self.mailbox.take_orders(&mut self.orders);
        let now = Instant::now();
        if !self.orders.is_empty() {
            self.orders.drain(|peer, entry| {
                let handle = self.links.handles.get(&peer).copied();
                match (handle.and_then(|handle| self.links.touch(handle)), entry) {
                    (Some(link), Entry::Datagram(datagram)) => link.send(datagram, &self.mailbox),
                    (Some(link), Entry::Closed(reason)) => link.close(&reason, now),
                    _ => {}
                }
            });
        }
        if let (Some(reason), None) = (stop, self.stop_by) {
            self.stop_by = Some(now + STOP_TIME);
            self.links.touch_all(|link| link.close(&reason, now));
        }
    }

    fn expire_timers(&mut self) {
        let now = Instant::now();
        while let Some(&(due, handle)) = self.links.timers.first()
            && due <= now
        {
            self.links.set_timer(handle, None);
            self.step(handle, now, |quic| quic.handle_timeout(now));
        }
    }

    fn transmit(&mut self) -> io::Result<()> {
        for _ in 0..self.links.ready.len().min(LINKS_PER_TURN) {
            if !self.socket.is_blocked() {
                self.links.transmit_next(&mut self.socket, &mut self.buffer)?;
            }
        }
        Ok(())
    }

    fn has_stopped(&self) -> bool {
        self.stop_by.is_some_and(|deadline| {
            let idle = self.links.ready.is_empty() && !self.socket.is_blocked();
            deadline <= Instant::now() || idle && self.links.slots.values().all(|slot| slot.link.is_finished())
        })
    }

    fn timeout(&self, due: Option<Instant>) -> Option<Duration> {
        if !self.links.ready.is_empty() && !self.socket.is_blocked() {
            return Some(Duration::ZERO);
        }
        let first = [due, self.stop_by, self.links.timers.first().map(|&(due, _)| due)].into_iter().flatten().min()?;
        Some(first.saturating_duration_since(Instant::now()))
    }
}
