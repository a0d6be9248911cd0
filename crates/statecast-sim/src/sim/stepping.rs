//! Ticks, and the deliveries between them.

use std::collections::BTreeSet;
use std::time::Duration;

use statecast::{ClientId, IncomingCall, Request, Time, World};

use super::{PATIENCE, Sim, Validator, known};
use crate::{Direction, Probe};

/// Letting time pass.
impl Sim {
    /// Ticks the server and each client, then runs up to the moment of the next tick, that moment included.
    ///
    /// Datagrams are delivered in the order of their arrival. A client ticks after each one, so that its
    /// acknowledgement leaves at once. On a link quicker than a tick, one step carries a write to the client.
    pub fn step(&mut self) {
        self.step_with(&mut ());
    }

    /// A [`step`](Self::step) that tells a probe what happens within it.
    pub fn step_with(&mut self, probe: &mut impl Probe) {
        self.sit_out_stall(probe);
        let now = self.now;
        self.prepare_connections();
        probe.server_work(|| self.server.tick(now));
        probe.ticked(&mut self.server);
        if let Some(witness) = &mut self.witness {
            witness.record(&self.server, |id| self.peers.contains_key(&id));
            self.peers.values_mut().for_each(|peer| witness.checker.watch(&mut peer.client));
        }
        for (&id, peer) in &mut self.peers {
            peer.collect(&mut self.server, now);
            let first = peer.events.len();
            peer.wake(now);
            peer.check(id, first, &mut self.witness);
            if peer.events.len() > first {
                probe.handled(id, &peer.client, &peer.events[first..]);
                probe.react(id, &mut peer.client, &peer.events[first..]);
            }
        }
        self.abandoned.retain(|&id| {
            while self.server.poll_transmit(id).is_some() {}
            self.server.poll_close(id).is_none()
        });
        self.log_server_events();

        self.steps += 1;
        self.pass(1.0 / self.timing.speed, probe);
    }

    /// That many steps.
    pub fn run(&mut self, steps: u64) {
        (0..steps).for_each(|_| self.step());
    }

    /// Steps until that much time has passed.
    pub fn run_for(&mut self, time: Duration) {
        let end = self.now + time;
        while self.now < end {
            self.step();
        }
    }

    /// Steps until `done`, and returns how many steps that took. Panics after ten simulated minutes.
    #[track_caller]
    pub fn run_until(&mut self, mut done: impl FnMut(&Sim) -> bool) -> u64 {
        let (first, end) = (self.steps, self.now + PATIENCE);
        while !done(self) {
            assert!(self.now < end, "still waiting after {PATIENCE:?} of simulated time; is a link cut or held?");
            self.step();
        }
        self.steps - first
    }

    /// Steps until every client has connected and has all that was written so far, or has been disconnected. Panics
    /// after ten simulated minutes.
    ///
    /// It waits for state, not for calls: for those, use [`run_until`](Self::run_until).
    #[track_caller]
    pub fn settle(&mut self) {
        let written = Some(self.server.current_tick());
        self.step();
        self.run_until(|sim| sim.peers.values().all(|peer| peer.ended || peer.client.complete_tick() >= written));
    }

    pub(super) fn deliver_until(&mut self, end: Time, probe: &mut impl Probe) {
        // A delivery changes only its own client's links, so one entry per client keeps the whole order.
        let mut due: BTreeSet<(Time, ClientId)> =
            self.peers.iter().filter_map(|(&id, peer)| Some((peer.next_due()?, id))).collect();
        while let Some((arrival, id)) = due.pop_first().filter(|&(arrival, _)| arrival <= end) {
            self.now = self.now.max(arrival);
            for direction in [Direction::ToServer, Direction::ToClient] {
                let datagram = self.route_mut(id, direction).link.receive(arrival);
                if let Some(datagram) = datagram.and_then(|datagram| probe.carry(id, direction, datagram)) {
                    self.hand_over(id, direction, &datagram, probe);
                }
            }
            known(self.peers.get_mut(&id), id).frame(id, self.now, &mut self.witness, probe);
            due.extend(self.peer(id).next_due().map(|next| (next, id)));
        }
    }

    #[track_caller]
    pub(super) fn hand_over(&mut self, id: ClientId, direction: Direction, datagram: &[u8], probe: &mut impl Probe) {
        let peer = known(self.peers.get_mut(&id), id);
        match direction {
            Direction::ToClient => {
                let first = peer.events.len();
                peer.client.handle_datagram(datagram);
                peer.wake(self.now);
                peer.check(id, first, &mut self.witness);
                probe.handled(id, &peer.client, &peer.events[first..]);
                probe.react(id, &mut peer.client, &peer.events[first..]);
            }
            Direction::ToServer => {
                let Some(connection) = peer.connection else { return };
                probe.server_work(|| self.server.handle_datagram(connection, datagram));
                self.log_server_events();
            }
        }
    }

    /// Has the server check clients' calls with the game's own hook from now on: see [`poll_validated`](statecast::Server::poll_validated).
    pub fn validate(&mut self, hook: impl FnMut(&IncomingCall, &World) -> Result<(), String> + Send + 'static) {
        self.validator.calls = Box::new(hook);
    }

    /// The same for the changes that the server [accepts automatically](statecast::Server::auto_accept).
    pub fn validate_changes(&mut self, hook: impl FnMut(&Request, &World) -> Result<(), String> + Send + 'static) {
        self.validator.changes = Box::new(hook);
    }

    fn log_server_events(&mut self) {
        let Validator { calls, changes } = &mut self.validator;
        self.server_events.extend(std::iter::from_fn(|| self.server.poll_validated(&mut *calls, &mut *changes)));
    }
}
