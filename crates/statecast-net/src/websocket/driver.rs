//! The WebSocket thread's loop.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use mio::net::TcpListener;
use mio::{Events, Interest, Poll, Token};

use super::FIRST_PEER;
use super::link::{Context, Link};
use crate::allowances::Allowances;
use crate::port::{Batch, Entry, STOP_TIME, WAKE};
use crate::signal::lock;
use crate::{PeerId, limits};

const LISTENER: Token = Token(0);
const ACCEPTS_PER_TURN: usize = 64;
/// A stranger keeps its place for this long, however many wait for it.
const STRANGER_TIME: Duration = Duration::from_secs(1);
/// The pause after a failed accept, as when the process is out of files.
const RETRY_TIME: Duration = Duration::from_millis(250);

struct Driver {
    listener: TcpListener,
    poll: Poll,
    context: Context,
    links: BTreeMap<PeerId, Link>,
    /// The links that the game has never heard of, oldest first, and when each came.
    strangers: BTreeMap<PeerId, Instant>,
    allowances: Allowances,
    ready: BTreeSet<PeerId>,
    timers: BTreeSet<(Instant, PeerId)>,
    last_peer: PeerId,
    orders: Batch,
    /// When to accept next; `None` while the system is known to hold no connection.
    accept_at: Option<Instant>,
    /// Set once every link has been closed: when to end at the latest.
    stop_by: Option<Instant>,
}

pub(super) fn run(listener: std::net::TcpListener, poll: Poll, context: Context) -> io::Result<()> {
    let mut listener = TcpListener::from_std(listener);
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    let mut driver = Driver {
        listener,
        poll,
        context,
        links: BTreeMap::new(),
        strangers: BTreeMap::new(),
        allowances: Allowances::of_handshakes(),
        ready: BTreeSet::new(),
        timers: BTreeSet::new(),
        last_peer: FIRST_PEER,
        orders: Batch::default(),
        accept_at: Some(Instant::now()),
        stop_by: None,
    };
    let mut events = Events::with_capacity(256);
    loop {
        driver.accept();
        driver.take_orders();
        driver.take_turns();
        driver.context.mailbox.notify();
        if driver.stop_by.is_some_and(|deadline| driver.links.is_empty() || deadline <= Instant::now()) {
            return Ok(());
        }
        driver.wait(&mut events)?;
    }
}

fn token_of(peer: PeerId) -> Token {
    Token(WAKE.0 + (peer.0 - FIRST_PEER.0) as usize)
}

fn peer_of(token: Token) -> PeerId {
    PeerId(FIRST_PEER.0 + (token.0 - WAKE.0) as u64)
}

impl Driver {
    fn accept(&mut self) {
        let now = Instant::now();
        if self.accept_at.is_none_or(|due| due > now) {
            return;
        }
        self.accept_at = self.stop_by.is_none().then_some(now);
        for _ in 0..self.accept_at.map_or(0, |_| ACCEPTS_PER_TURN) {
            let is_crowded = self.strangers.len() >= limits::MAX_WEBSOCKET_HANDSHAKES;
            let oldest = self.strangers.first_key_value().filter(|_| is_crowded).map(|(&peer, &came)| (peer, came));
            if oldest.is_some_and(|(_, came)| now < came + STRANGER_TIME) {
                self.accept_at = Some(now + RETRY_TIME / 10);
                return;
            }
            match self.add_next(now) {
                Ok(()) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => return self.accept_at = None,
                Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::Interrupted) => continue,
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a WebSocket. Check the limit on open files");
                    return self.accept_at = Some(now + RETRY_TIME);
                }
            }
            if let Some((peer, _)) = oldest {
                tracing::info!("a WebSocket handshake failed: it was the oldest of too many");
                self.remove(peer);
            }
        }
    }

    fn add_next(&mut self, now: Instant) -> io::Result<()> {
        let (mut tcp, remote) = self.listener.accept()?;
        let source = remote.ip().to_canonical();
        if !self.context.rules.proxies.contains(&source) && !self.allowances.take(Some(source), now, || true) {
            tracing::debug!(%remote, "closed: its address is past `MAX_HANDSHAKE_RATE`");
            return Err(ErrorKind::ConnectionAborted.into());
        }
        // It fails only on a socket that is gone, which the first read shows.
        tcp.set_nodelay(true).ok();
        self.last_peer.0 += 1;
        let peer = self.last_peer;
        self.poll.registry().register(&mut tcp, token_of(peer), Interest::READABLE | Interest::WRITABLE)?;
        self.links.insert(peer, Link::new(tcp, peer, remote, now));
        self.strangers.insert(peer, now);
        self.ready.insert(peer);
        Ok(())
    }

    fn remove(&mut self, peer: PeerId) {
        self.strangers.remove(&peer);
        if let Some(timer) = self.links.remove(&peer).and_then(|link| link.timer) {
            self.timers.remove(&(timer, peer));
        }
    }

    fn take_orders(&mut self) {
        let stop = self.context.mailbox.take_orders(&mut self.orders);
        let now = Instant::now();
        if !self.orders.is_empty() {
            self.orders.drain(|peer, entry| {
                match (self.links.get_mut(&peer), entry) {
                    (Some(link), Entry::Datagram(datagram)) => link.send(datagram),
                    (Some(link), Entry::Closed(reason)) => link.close(&reason, now),
                    _ => return,
                }
                self.ready.insert(peer);
            });
        }
        if let (Some(reason), None) = (stop, self.stop_by) {
            self.stop_by = Some(now + STOP_TIME);
            self.links.values_mut().for_each(|link| link.close(&reason, now));
            self.ready.extend(self.links.keys());
        }
    }

    fn take_turns(&mut self) {
        let now = Instant::now();
        self.ready.extend(self.timers.iter().take_while(|&&(due, _)| due <= now).map(|&(_, peer)| peer));
        for peer in std::mem::take(&mut self.ready) {
            let is_full = self.strangers.contains_key(&peer) && self.is_full();
            let Some(link) = self.links.get_mut(&peer) else { continue };
            link.take_turn(&self.context, is_full);
            if link.has_ended() {
                self.remove(peer);
                continue;
            }
            if link.was_opened {
                self.strangers.remove(&peer);
            }
            if link.is_readable {
                self.ready.insert(peer);
            }
            if link.timer != link.deadline {
                if let Some(old) = std::mem::replace(&mut link.timer, link.deadline) {
                    self.timers.remove(&(old, peer));
                }
                self.timers.extend(link.timer.map(|timer| (timer, peer)));
            }
        }
    }

    fn is_full(&self) -> bool {
        // Connections that come and go while the game is not reading would otherwise grow the inbox without end.
        let unread = lock(&self.context.mailbox.inbox).opened();
        unread.max(self.links.len() - self.strangers.len()) >= self.context.rules.max_connections
    }

    fn wait(&mut self, events: &mut Events) -> io::Result<()> {
        let now = Instant::now();
        let (at_once, timer) = ((!self.ready.is_empty()).then_some(now), self.timers.first().map(|&(due, _)| due));
        let due = [at_once, timer, self.accept_at, self.stop_by].into_iter().flatten().min();
        match self.poll.poll(events, due.map(|due| due.saturating_duration_since(now))) {
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
        for event in &*events {
            match event.token() {
                WAKE => {}
                LISTENER => _ = self.accept_at.get_or_insert(now),
                token => {
                    if let Some(link) = self.links.get_mut(&peer_of(token)) {
                        link.is_readable |= event.is_readable() || event.is_read_closed() || event.is_error();
                        self.ready.insert(peer_of(token));
                    }
                }
            }
        }
        Ok(())
    }
}
