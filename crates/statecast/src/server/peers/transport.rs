//! The server's front for transports, and how connections are interrupted, taken up again and ended.

use std::time::Duration;

use super::{Peer, Stage, is_key};
use crate::base::limits::MAX_WAITING_CONNECTIONS;
use crate::base::{Capacity, ClientId, DisconnectReason, Tick, Time};
use crate::bits::Malformed;
use crate::calls::DropReason;
use crate::schema::PAWN;
use crate::server::{Limit, Server, ServerEvent};
use crate::wire::{Control, Datagram, ResumeKey};

/// For transports. A transport names each connection by the id that [`connect`](Self::connect) gave it. That is also the
/// client's id, unless the connection takes up an earlier one: the game then goes on with the earlier id.
impl Server {
    /// A connection has opened. The client joins when its hello arrives.
    pub fn connect(&mut self) -> ClientId {
        let connection = self.peers.open();
        if let Some(text) = self.shutdown.clone() {
            self.close(connection, DisconnectReason::Shutdown(text));
        } else if self.peers.all.len() > self.settings.max_clients.saturating_add(MAX_WAITING_CONNECTIONS) {
            // The oldest that has said nothing makes way, so that silent connections keep nobody out.
            let is_silent = |peer: &Peer| matches!(peer.stage, Stage::Greeting(_)) && !peer.socket.is_local;
            let oldest = self.peers.all.iter().find(|peer| is_silent(peer.1)).map_or(connection, |peer| *peer.0);
            let text = format!("{MAX_WAITING_CONNECTIONS} connections are waiting (`MAX_WAITING_CONNECTIONS`)");
            self.close(oldest, DisconnectReason::Refused(text));
        }
        connection
    }

    /// A datagram arrived. Bytes that break the protocol end that connection, and do nothing else.
    pub fn handle_datagram(&mut self, connection: ClientId, datagram: &[u8]) {
        let client = self.peers.client_on(connection);
        if let Err(Malformed(what)) = self.receive(connection, datagram) {
            self.close(client, DisconnectReason::Protocol(what.into()));
        }
    }

    /// A connection has ended, and the transport has forgotten it.
    pub fn handle_close(&mut self, connection: ClientId, reason: DisconnectReason) {
        if let Some((client, _)) = self.peers.carried_by(connection)
            && !self.interrupt(client, &reason)
        {
            self.end_session(client, reason);
            self.peers.remove(client);
        }
        self.peers.dismissed.remove(&connection);
    }

    /// What a connection can carry, until this is called again.
    pub fn set_capacity(&mut self, connection: ClientId, capacity: Capacity) {
        self.peers.carried_by(connection).into_iter().for_each(|(_, peer)| peer.socket.capacity = capacity);
    }

    /// The next datagram for a connection.
    pub fn poll_transmit(&mut self, connection: ClientId) -> Option<&[u8]> {
        self.peers.carried_by(connection)?.1.socket.poll_transmit()
    }

    /// Whether to close a connection, and why. It says so once, and then forgets the connection.
    pub fn poll_close(&mut self, connection: ClientId) -> Option<DisconnectReason> {
        let Some((client, peer)) = self.peers.carried_by(connection) else {
            return self.peers.dismissed.remove(&connection).map(|dismissed| dismissed.0);
        };
        let reason = peer.socket.poll_close()?;
        self.peers.remove(client);
        Some(reason)
    }
}

impl Server {
    /// Ends a client's connection. It is told these words, and cannot resume.
    pub fn kick(&mut self, client: ClientId, why: &str) {
        self.close(client, DisconnectReason::Kicked(why.into()));
    }

    /// Ends every connection, and refuses new ones. Clients are told these words once the transport next sends.
    pub fn shutdown(&mut self, why: &str) {
        self.shutdown = Some(why.into());
        for client in self.peers.all.iter().map(|peer| *peer.0).collect::<Vec<_>>() {
            self.close(client, DisconnectReason::Shutdown(why.into()));
        }
    }

    /// Whether a client has been [interrupted](ServerEvent::Interrupted), and has neither resumed nor left.
    pub fn is_interrupted(&self, client: ClientId) -> bool {
        self.peers
            .all
            .get(&client)
            .is_some_and(|peer| peer.carrier.is_none() && matches!(peer.stage, Stage::Playing(_)))
    }

    fn receive(&mut self, connection: ClientId, datagram: &[u8]) -> Result<(), Malformed> {
        let Some((client, peer)) = self.peers.carried_by(connection) else { return Ok(()) };
        peer.socket.receive(datagram)?;
        if !peer.socket.is_local && !peer.socket.allowance.admit(datagram.len()) {
            peer.unread += 1;
            return Ok(());
        }
        match (Datagram::open(datagram)?, &mut peer.stage) {
            (
                Datagram::Bye(reason),
                Stage::Greeting(_) | Stage::Applying(..) | Stage::Playing(_) | Stage::Forwarding(_),
            ) => {
                peer.socket.close_quietly(reason.clone());
                self.end_session(client, reason);
            }
            (Datagram::Hello(hello), Stage::Greeting(_)) => self.greet(client, hello)?,
            (Datagram::Packet(mut r), Stage::Playing(session)) => {
                session.read(&mut r, (&self.world.state, &self.replicator.inputs), &self.settings)?;
                let from = (&mut **session, &mut peer.socket.stats);
                let controls = self.intake.receive(client, from, self.world.schema(), &self.settings)?;
                controls.into_iter().try_for_each(|control| self.obey(client, control))?;
            }
            _ => {}
        }
        Ok(())
    }

    fn obey(&mut self, client: ClientId, control: Control) -> Result<(), Malformed> {
        let Ok(session) = self.peers.session_mut(client) else { return Ok(()) };
        match control {
            Control::WantIds => session.desk.leases.is_wanted = true,
            Control::Predicting { entity, is_predicted } => {
                session.inputs.get_or_insert_default().set_predicted(entity, is_predicted)?;
            }
            Control::WantResync => session.repairs.ask(),
            Control::Desync(entity) => self.repair(client, entity),
            Control::Ready(level) => self.enter_level(client, level),
            _ => return Err(Malformed("a client sent what only a server may")),
        }
        Ok(())
    }

    /// Keeps a client's place without its connection, if it failed in a way that the client can come back from.
    fn interrupt(&mut self, client: ClientId, reason: &DisconnectReason) -> bool {
        // Also before the welcome is acknowledged: the client may have it, and be connected as far as it knows.
        let may_resume = self.peers.resume_key(client).is_some();
        let is_interrupted = may_resume && reason.is_interruption() && !self.settings.grace.is_zero();
        if is_interrupted && self.peers.detach(client, reason.clone()) && self.peers.session(client).is_ok() {
            tracing::debug!("client {client} is interrupted: {reason}");
            self.intake.push(ServerEvent::Interrupted { client, reason: reason.clone() });
        }
        is_interrupted
    }

    /// Moves a client to a new connection. All that either end knows still holds, so the outage is just loss.
    pub(super) fn resume(
        &mut self,
        connection: ClientId,
        client: ClientId,
        key: Option<ResumeKey>,
    ) -> Result<(), String> {
        let is_known = is_key(self.peers.resume_key(client), key);
        if !(is_known && self.interrupt(client, &DisconnectReason::Transport("the client has connected again".into())))
        {
            return Err("the server no longer has this client's place; connect afresh".into());
        }
        self.peers.attach(client, connection);
        if self.peers.session(client).is_ok() {
            self.intake.push(ServerEvent::Resumed { client });
        }
        Ok(())
    }

    pub(in crate::server) fn close(&mut self, client: ClientId, reason: DisconnectReason) {
        if let Some(peer) = self.peers.all.get_mut(&client).filter(|peer| !matches!(peer.stage, Stage::Closed(_))) {
            peer.socket.close(reason.clone());
            let is_carried = peer.carrier.is_some();
            self.end_session(client, reason);
            if !is_carried {
                self.peers.remove(client);
            }
        }
    }

    pub(super) fn end_session(&mut self, client: ClientId, reason: DisconnectReason) {
        let Some(peer) = self.peers.all.get_mut(&client) else { return };
        let Stage::Playing(mut session) = std::mem::replace(&mut peer.stage, Stage::Closed(None)) else { return };
        tracing::debug!("client {client} is gone: {reason}");
        let state = &mut self.world.state;
        for open in session.ledger.abandon() {
            self.intake.push_dropped(Some(client), open.dropped(&state.schema, DropReason::Disconnected));
        }
        self.intake.forget(client);
        self.requests.revoke(state, &mut self.replicator.pacing, client);
        let slot = self.replicator.interest.remove_viewer(client);
        self.vacancies.leavers.extend(slot);
        let pawn = slot.and_then(|slot| state.link(slot, PAWN));
        self.intake.push(ServerEvent::Left {
            client,
            controller: session.controller,
            pawn,
            user: session.user,
            reason,
        });
    }

    /// Keeps each connection's clocks, and interrupts or ends those that have failed.
    pub(in crate::server) fn check_connections(&mut self, now: Time, elapsed: Duration) {
        let (settings, timeout, state) = (&self.settings, self.settings.timeout, &mut self.world.state);
        let is_overdue = |since: &mut Option<Time>| now.since(*since.get_or_insert(now)) > timeout;
        let patience = settings.linger.saturating_add(timeout.saturating_mul(6));
        let long_ago = |patience: Duration| Tick(state.store.now.0.saturating_sub(settings.ticks(patience)));
        let long_ago = [long_ago(patience), long_ago(patience.saturating_add(settings.grace))];
        let (mut failed, mut forgotten) = (Vec::new(), Vec::new());
        for (&client, peer) in self.peers.all.iter_mut() {
            let is_carried = peer.carrier.is_some();
            let failure = peer.socket.tick(now, if is_carried { timeout } else { settings.grace });
            peer.socket.allowance.tick(now);
            let unread = std::mem::take(&mut peer.unread);
            let failure = match &mut peer.stage {
                Stage::Closed(_) | Stage::Greeting(_) if peer.socket.is_local => None,
                Stage::Closed(since) => {
                    forgotten.extend(is_overdue(since).then_some(client));
                    None
                }
                Stage::Greeting(since) | Stage::Applying(_, since) => {
                    failure.or(is_overdue(since).then_some(DisconnectReason::TimedOut))
                }
                Stage::Forwarding(forwarding) => {
                    let waited = forwarding.tick(is_carried.then_some(&mut peer.socket), now);
                    let lost = || DisconnectReason::Kicked("the server that has your player did not answer".into());
                    failure.or((waited > timeout.saturating_add(settings.grace)).then(lost))
                }
                Stage::Playing(session) => {
                    let calls = session.gate.tick(elapsed, &mut session.messages, settings);
                    for (limit, dropped) in calls.into_iter().chain((unread > 0).then_some((Limit::UploadRate, unread)))
                    {
                        tracing::warn!(dropped, "client {client} passed `{limit}`");
                        self.intake.push(ServerEvent::LimitPassed { client, limit, dropped });
                    }
                    session.renew_lease(state, now);
                    let is_deaf = is_carried
                        && !peer.socket.is_local
                        && session.view.flight.is_waiting_since(|since| now.since(since) > timeout);
                    let is_stuck =
                        self.replicator.graves.is_held_since(long_ago[usize::from(session.key.is_some())], session);
                    let stuck = || {
                        DisconnectReason::Protocol(
                            "the client is too far behind on despawns: its link or the server's `budget` is too slow"
                                .into(),
                        )
                    };
                    failure.or(is_deaf.then_some(DisconnectReason::TimedOut)).or(is_stuck.then(stuck))
                }
            };
            failed.extend(failure.map(|reason| (client, is_carried, reason)));
        }
        self.peers.dismissed.retain(|_, dismissed| !is_overdue(&mut dismissed.1));
        forgotten.into_iter().for_each(|client| self.peers.remove(client));
        for (client, is_carried, reason) in failed {
            if !(is_carried && reason == DisconnectReason::TimedOut && self.interrupt(client, &reason)) {
                self.close(client, reason);
            }
        }
    }
}
