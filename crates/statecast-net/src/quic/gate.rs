use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quinn_proto::{ConnectionHandle, Incoming, Transmit};
use statecast::DisconnectReason;

use super::driver::{Links, Role};
use super::link::Outcome;
use super::reason;
use super::socket::Socket;
use crate::allowances::Allowances;
use crate::listener::Rules;
use crate::signal::lock;
use crate::{CertificateHash, limits};

/// A handshake that has had this long makes way for a newer one, if there is no other room.
const PATIENCE: Duration = Duration::from_secs(1);

/// Lets clients in, within a listener's limits.
pub(super) struct Gate {
    rules: Arc<Rules>,
    /// Those under way and when each began, oldest first.
    handshakes: VecDeque<(ConnectionHandle, Instant)>,
    allowances: Allowances,
    /// The hashes that browsers were last told.
    announced: Arc<[CertificateHash]>,
}

#[derive(Debug, PartialEq, Eq)]
enum Verdict {
    Accept,
    /// Accept it, and close this one.
    Replace(ConnectionHandle),
    Retry,
    /// For passing this limit.
    Ignore(&'static str),
}

impl Gate {
    pub(super) fn new(rules: Arc<Rules>) -> Gate {
        let allowances = Allowances::of_handshakes();
        Gate { announced: rules.shown.hashes(), rules, handshakes: VecDeque::new(), allowances }
    }

    /// What becomes of a first packet from `source`, which is `None` unless it has proved its address.
    fn judge(&mut self, source: Option<IpAddr>, now: Instant) -> Verdict {
        let Some(source) = source else {
            // Forged senders cannot answer a retry, so they can hold only a few places, and never most of them.
            let has_room = self.handshakes.len() < limits::MAX_UNPROVEN_HANDSHAKES.min(self.rules.max_connections / 2);
            return if has_room && self.allowances.take(None, now, || true) { Verdict::Accept } else { Verdict::Retry };
        };
        let is_full = self.handshakes.len() >= limits::MAX_HANDSHAKES;
        if is_full && self.handshakes.front().is_some_and(|oldest| now - oldest.1 < PATIENCE) {
            return Verdict::Ignore("MAX_HANDSHAKES");
        }
        if !self.rules.proxies.contains(&source.to_canonical()) && !self.allowances.take(Some(source), now, || true) {
            return Verdict::Ignore("MAX_HANDSHAKE_RATE");
        }
        self.handshakes.pop_front_if(|_| is_full).map_or(Verdict::Accept, |oldest| Verdict::Replace(oldest.0))
    }
}

impl Role for Gate {
    fn incoming(&mut self, links: &mut Links, incoming: Incoming, buffer: &mut Vec<u8>) -> Option<Transmit> {
        let (remote, limit) = (incoming.remote_address(), self.rules.max_connections);
        // Connections that come and go while the game is not reading would otherwise grow the inbox without end.
        let unread = lock(&links.mailbox.inbox).opened();
        if links.len().max(unread) >= limit {
            tracing::debug!(%remote, limit, "refused: the listener is at `max_connections`");
            return Some(links.endpoint.refuse(incoming, buffer));
        }
        let now = Instant::now();
        match self.judge(incoming.remote_address_validated().then_some(remote.ip()), now) {
            Verdict::Accept => {}
            Verdict::Replace(oldest) => {
                links.touch(oldest).into_iter().for_each(|link| link.close(&DisconnectReason::TimedOut, now));
            }
            Verdict::Retry => {
                let retry = links.endpoint.retry(incoming, buffer);
                return retry.map_err(|error| links.endpoint.ignore(error.into_incoming())).ok();
            }
            Verdict::Ignore(limit) => {
                tracing::debug!(%remote, "a handshake is ignored: it passes `{limit}`");
                links.endpoint.ignore(incoming);
                return None;
            }
        }
        match links.endpoint.accept(incoming, now, buffer, None) {
            Ok((handle, quic)) => {
                self.handshakes.push_back((handle, now));
                links.add(handle, quic, now + limits::HANDSHAKE_TIME, Some(self.rules.clone()));
                None
            }
            Err(error) => {
                tracing::info!(%remote, error = ?error.cause.to_string(), "a handshake failed");
                error.response
            }
        }
    }

    fn handshake_ended(&mut self, links: &mut Links, handle: ConnectionHandle, outcome: Outcome) {
        self.handshakes.retain(|handshake| handshake.0 != handle);
        let Some(remote) = links.get(handle).map(|link| link.quic.remote_address()) else { return };
        match outcome {
            Outcome::Opened => {}
            Outcome::Failed(error) => tracing::info!(%remote, error = ?reason::for_log(&error), "a handshake failed"),
            Outcome::NoSession(why) => {
                tracing::info!(%remote, error = ?why.to_string(), "a WebTransport handshake failed");
            }
        }
    }

    /// It needs no timer: a connection that could be told anything has traffic.
    fn advance(&mut self, links: &mut Links, _socket: &Socket) -> Result<Option<Instant>, DisconnectReason> {
        let hashes = self.rules.shown.hashes();
        if hashes != self.announced {
            links.touch_all(|link| link.announce(&hashes));
            self.announced = hashes;
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use crate::Identity;
    use crate::identity::Shown;

    const PROXY: [u8; 4] = [192, 0, 2, 9];

    fn gate() -> Gate {
        let shown = Arc::new(Shown::new(Identity::generate().unwrap(), Arc::new(SystemTime::now)));
        Gate::new(Arc::new(Rules {
            shown,
            max_connections: 8192,
            origins: <_>::default(),
            proxies: vec![PROXY.into()],
        }))
    }

    fn fill(gate: &mut Gate, count: usize, now: Instant) {
        gate.handshakes = (0..count).map(|number| (ConnectionHandle(number), now)).collect();
    }

    #[test]
    fn c9_with_64_handshakes_under_way_a_client_must_prove_its_address() {
        let (mut gate, now) = (gate(), Instant::now());
        fill(&mut gate, limits::MAX_UNPROVEN_HANDSHAKES - 1, now);
        assert_eq!(gate.judge(None, now), Verdict::Accept);
        fill(&mut gate, limits::MAX_UNPROVEN_HANDSHAKES, now);
        assert_eq!(gate.judge(None, now), Verdict::Retry);
        assert_eq!(gate.judge(Some([192, 0, 2, 1].into()), now), Verdict::Accept);
    }

    #[test]
    fn c9_unproven_handshakes_take_at_most_half_of_max_connections() {
        let (mut gate, now) = (gate(), Instant::now());
        Arc::get_mut(&mut gate.rules).unwrap().max_connections = 10;
        for (count, verdict) in [(4, Verdict::Accept), (5, Verdict::Retry)] {
            fill(&mut gate, count, now);
            assert_eq!(gate.judge(None, now), verdict);
        }
    }

    #[test]
    fn c9_past_1024_handshakes_the_oldest_makes_way_once_it_has_had_a_second() {
        let (mut gate, source, now) = (gate(), Some([192, 0, 2, 1].into()), Instant::now());
        fill(&mut gate, limits::MAX_HANDSHAKES - 1, now);
        assert_eq!(gate.judge(source, now), Verdict::Accept);
        fill(&mut gate, limits::MAX_HANDSHAKES, now);
        assert_eq!(gate.judge(source, now + Duration::from_millis(999)), Verdict::Ignore("MAX_HANDSHAKES"));
        assert_eq!(gate.judge(source, now + Duration::from_secs(1)), Verdict::Replace(ConnectionHandle(0)));
    }

    #[test]
    fn c9_an_address_past_the_rate_of_handshakes_is_ignored_and_no_other_is() {
        let (mut gate, now) = (gate(), Instant::now());
        let mut accepted = |source: Option<[u8; 4]>, now| {
            (0..2000).take_while(|_| gate.judge(source.map(IpAddr::from), now) == Verdict::Accept).count() as u32
        };
        for source in [None, Some([192, 0, 2, 1]), Some([192, 0, 2, 2])] {
            assert_eq!(accepted(source, now), limits::MAX_HANDSHAKE_BURST);
            assert_eq!(accepted(source, now + Duration::from_secs(1)), limits::MAX_HANDSHAKE_RATE);
        }
        assert_eq!(accepted(Some(PROXY), now), 2000);
        assert_eq!(gate.judge(Some([192, 0, 2, 1].into()), now), Verdict::Ignore("MAX_HANDSHAKE_RATE"));
    }
}
