//! Looks inside each step of a random world, after every packet.

use std::collections::{BTreeMap, HashMap};

use statecast::{Client, ClientEvent, ClientId, IncomingCall, Server, Tick};

use super::ledger::Ledger;
use super::scene::Scene;
use super::traffic::fingerprint;
use crate::checker::{Checker, Verdict};
use crate::{Direction, Probe, Violation};

/// What a caller does after each of the server's ticks.
pub(super) struct Onlooker(pub(super) Box<dyn FnMut(&mut Server)>);

impl std::fmt::Debug for Onlooker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Onlooker")
    }
}

#[derive(Debug)]
pub(super) struct Judge {
    pub(super) onlooker: Option<Onlooker>,
    /// None in a rerun, of which only the bytes matter.
    pub(super) checker: Option<Checker>,
    pub(super) ledger: Ledger,
    pub(super) scenes: BTreeMap<ClientId, Scene>,
    pub(super) violation: Option<Violation>,
    /// The tick that is being sent.
    pub(super) now: Tick,
    /// When each datagram of the earlier ticks was sent, by its fingerprint.
    pub(super) sent: HashMap<(ClientId, u64), Tick>,
    /// When the datagram that is being handled was sent.
    in_hand: Option<Tick>,
    /// The clients that have been checked in this step.
    pub(super) checked: Vec<ClientId>,
    /// The calls that have run on clients in this step.
    pub(super) ran: Vec<(ClientId, IncomingCall)>,
    pub(super) packets: u64,
}

impl Judge {
    pub(super) fn new(checker: Option<Checker>) -> Judge {
        let (ledger, scenes, now, sent, checked, ran, packets) = Default::default();
        Judge {
            onlooker: None,
            checker,
            ledger,
            scenes,
            violation: None,
            now,
            sent,
            in_hand: None,
            checked,
            ran,
            packets,
        }
    }

    /// Keeps the first violation: all later ones may follow from it.
    pub(super) fn note(&mut self, verdict: Verdict) {
        self.violation = self.violation.take().or(verdict.err().map(|violation| violation.at(self.now)));
    }

    fn check(&mut self, id: ClientId, client: &Client, events: &[ClientEvent]) -> Verdict {
        let sent = self.in_hand.take();
        self.checker.as_mut().map_or(Ok(()), |checker| checker.check(id, client, events, sent))?;
        self.scenes.get_mut(&id).map_or(Ok(()), |scene| scene.read(client, events))?;
        events.iter().try_for_each(|event| match event {
            ClientEvent::Call(call) => {
                self.ran.push((id, call.clone()));
                self.ledger.ran_on_client(id, client, call)
            }
            ClientEvent::CallDropped(dropped) => self.ledger.dropped(Some(id), dropped),
            ClientEvent::Reply(reply) => self.ledger.replied(Some(id), reply),
            _ => Ok(()),
        })
    }
}

impl Probe for Judge {
    fn ticked(&mut self, server: &mut Server) {
        self.onlooker.iter_mut().for_each(|onlooker| onlooker.0(server));
    }

    fn carry(&mut self, id: ClientId, direction: Direction, datagram: Vec<u8>) -> Option<Vec<u8>> {
        if direction == Direction::ToClient {
            let sent = self.sent.get(&(id, fingerprint(&datagram))).copied().unwrap_or(self.now);
            self.ledger.delivered.insert((id, sent));
            self.in_hand = Some(sent);
            self.packets += 1;
        }
        Some(datagram)
    }

    fn handled(&mut self, id: ClientId, client: &Client, events: &[ClientEvent]) {
        if self.violation.is_none() {
            self.checked.push(id);
            let verdict = self.check(id, client, events);
            self.note(verdict.map_err(|violation| violation.client(id)));
        }
    }
}
