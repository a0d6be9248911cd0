//! Opens a client's connection.
//!
//! A name can stand for several addresses, of which the server may listen on only one. Each is tried a moment after the
//! one before, without giving that up, and the first handshake to finish wins.

use std::collections::VecDeque;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::{ClientConfig, ConnectionError, ConnectionHandle};
use statecast::DisconnectReason;

use super::driver::{Driver, Links, Role};
use super::link::Outcome;
use super::socket::{Bound, Socket};
use super::{config, reason};
use crate::JoinAddress;
use crate::port::{Mailbox, socket_failed};

const STAGGER: Duration = Duration::from_millis(250);
const MAX_ADDRESSES: usize = 8;

pub(super) struct Dialer {
    address: JoinAddress,
    config: ClientConfig,
    timeout: Duration,
    deadline: Instant,
    untried: VecDeque<SocketAddr>,
    next_attempt: Instant,
    attempts: Vec<ConnectionHandle>,
    /// The first failure that says more than silence does.
    failure: Option<DisconnectReason>,
    opened: bool,
}

impl Dialer {
    pub(super) fn new(address: JoinAddress, config: ClientConfig, timeout: Duration) -> Dialer {
        let now = Instant::now();
        Dialer {
            address,
            config,
            timeout,
            deadline: now + timeout,
            untried: VecDeque::new(),
            next_attempt: now,
            attempts: Vec::new(),
            failure: None,
            opened: false,
        }
    }

    /// The whole life of a client's network thread. `found` is what the host's name stands for.
    pub(super) fn run(
        mut self,
        found: std::io::Result<Vec<SocketAddr>>,
        poll: mio::Poll,
        mailbox: Arc<Mailbox>,
    ) -> Result<(), DisconnectReason> {
        let found = found.map_err(|error| {
            reason::transport(&format!("cannot find the host {}: {error}. Check its spelling", self.address.host()))
        })?;
        let (bound, targets) = bind_for(found).map_err(socket_failed)?;
        self.untried = targets;
        let socket = Socket::new(bound, poll).map_err(socket_failed)?;
        Driver::new(self, config::endpoint(None), socket, mailbox).run()
    }

    fn unreachable(&self, socket: &Socket) -> DisconnectReason {
        let place = self.address.place();
        reason::transport(&match &socket.send_error {
            Some(error) => format!("cannot reach the server at {place}: {error}"),
            None => format!(
                "cannot reach the server at {place}: no answer in {:?}. Check that it runs and that UDP gets through",
                self.timeout
            ),
        })
    }
}

/// A socket that reaches as many of `found` as this machine can, and those addresses, the two families in turn.
fn bind_for(found: Vec<SocketAddr>) -> std::io::Result<(Bound, VecDeque<SocketAddr>)> {
    let (v6, v4): (Vec<_>, Vec<_>) = found.into_iter().partition(SocketAddr::is_ipv6);
    if !v6.is_empty() {
        match Bound::new((Ipv6Addr::UNSPECIFIED, 0).into()) {
            Ok(bound) => {
                let mapped = |target: &SocketAddr| match target {
                    SocketAddr::V4(target) => (target.ip().to_ipv6_mapped(), target.port()).into(),
                    SocketAddr::V6(_) => *target,
                };
                let in_turn = (0..MAX_ADDRESSES).flat_map(|index| [v6.get(index), v4.get(index)]).flatten();
                return Ok((bound, in_turn.map(mapped).take(MAX_ADDRESSES).collect()));
            }
            Err(error) if v4.is_empty() => return Err(error),
            Err(_) => {}
        }
    }
    Ok((Bound::new((Ipv4Addr::UNSPECIFIED, 0).into())?, v4.into_iter().take(MAX_ADDRESSES).collect()))
}

impl Role for Dialer {
    fn handshake_ended(&mut self, links: &mut Links, handle: ConnectionHandle, outcome: Outcome) {
        self.attempts.retain(|&attempt| attempt != handle);
        let now = Instant::now();
        match outcome {
            Outcome::Opened => {
                self.opened = true;
                for loser in self.attempts.drain(..) {
                    if let Some(link) = links.touch(loser) {
                        link.close(&DisconnectReason::Left("another address answered first".into()), now);
                    }
                }
            }
            Outcome::Failed(ConnectionError::TimedOut) | Outcome::NoSession(_) => {}
            Outcome::Failed(error) => {
                self.failure.get_or_insert_with(|| reason::of_handshake(&error, &self.address.place()));
                self.next_attempt = now;
            }
        }
    }

    fn advance(&mut self, links: &mut Links, socket: &Socket) -> Result<Option<Instant>, DisconnectReason> {
        if self.opened {
            return Ok(None);
        }
        let now = Instant::now();
        while self.next_attempt <= now
            && let Some(target) = self.untried.pop_front()
        {
            match links.endpoint.connect(now, self.config.clone(), target, self.address.server_name()) {
                Ok((handle, quic)) => {
                    links.add(handle, quic, self.deadline, None);
                    self.attempts.push(handle);
                    self.next_attempt = now + STAGGER;
                }
                Err(error) => {
                    self.failure.get_or_insert(reason::transport(&format!("cannot connect to {target}: {error}")));
                }
            }
        }
        if self.attempts.is_empty() && (self.untried.is_empty() || self.deadline <= now) {
            return Err(self.failure.take().unwrap_or_else(|| self.unreachable(socket)));
        }
        Ok((!self.untried.is_empty()).then_some(self.next_attempt))
    }
}
