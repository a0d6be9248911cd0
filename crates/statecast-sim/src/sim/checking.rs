//! The simulator's front for the checker.

use statecast::Tick;

use super::{PATIENCE, Sim};
use crate::checker::Witness;

/// Checking the contract.
impl Sim {
    /// From now on, checks every client on every step and after every packet, and panics with the first
    /// [`Violation`](crate::Violation). Call it before adding clients.
    ///
    /// Each entity is compared with a copy of the server's at its confirmed tick (C2, C3), and each packet's events are
    /// replayed (C4, C5, C7). For that, clients [watch](statecast::World::watch) every component. It reads every world whole each
    /// time, so it suits hundreds of entities and not a hundred thousand.
    ///
    /// ```
    /// # use statecast_sim::{LinkSettings, Sim};
    /// # #[derive(statecast::Replicate, Default)]
    /// # struct Score(u32);
    /// let mut sim = Sim::new(7);
    /// sim.check_contract();
    /// sim.join(LinkSettings::default().loss(0.3));
    /// let board = sim.world_mut().spawn(Score(0))?;
    /// for points in 1..100 {
    ///     sim.world_mut().set(board, Score(points))?;
    ///     sim.step();
    /// }
    /// sim.converge();
    /// # Ok::<(), statecast::Error>(())
    /// ```
    #[track_caller]
    pub fn check_contract(&mut self) {
        assert!(
            self.peers.is_empty(),
            "call `check_contract` before adding clients: it must see all that they are sent"
        );
        self.witness = Some(Witness::new(&self.server));
    }

    /// Like [`check_contract`](Self::check_contract), for a server that [plays](statecast::Server::play) a recording. A
    /// seek may then bring back an entity that was despawned.
    #[track_caller]
    pub fn check_contract_of_replay(&mut self) {
        self.check_contract();
        self.witness.iter_mut().for_each(|witness| witness.checker.is_replay = true);
    }

    /// Steps until every connected client holds exactly what it may see (C1, C8). If one does not after ten simulated
    /// minutes, it panics with what is missing. It needs [`check_contract`](Self::check_contract).
    #[track_caller]
    pub fn converge(&mut self) {
        let (mut written, end) = (self.server.current_tick(), self.now + PATIENCE);
        loop {
            if self.is_holding_back() {
                written = Tick::new(self.server.current_tick().get() + 1);
            }
            self.step();
            let Some(witness) = &self.witness else { panic!("call `check_contract` before `converge`") };
            match witness.checker.check_converged(written) {
                Ok(()) => return,
                Err(violation) => assert!(self.now < end, "{violation}"),
            }
        }
    }

    /// Whether an entity is back that a client will be sent only after it has acknowledged its earlier end.
    pub(crate) fn is_holding_back(&self) -> bool {
        let connected = self.peers.iter().filter(|peer| !peer.1.ended);
        connected.flat_map(|peer| self.server.earlier_lives(*peer.0)).any(|life| self.world().contains(life.0))
    }
}
