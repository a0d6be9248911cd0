//! One checked client on a perfect link, which each story then spoils by hand.

use statecast::{Bundle, ClientId, EntityId, Replicate};
use statecast_sim::{Direction, LinkSettings, Sim};

#[derive(Replicate, Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Pair {
    pub(crate) x: u8,
    pub(crate) y: u8,
}

pub(crate) fn start(components: impl Bundle) -> (Sim, ClientId, EntityId) {
    let mut sim = Sim::new(1);
    sim.check_contract();
    let entity = sim.world_mut().spawn(components).unwrap();
    let client = sim.join(LinkSettings::default());
    sim.converge();
    sim.run(3);
    sim.clear_logs();
    (sim, client, entity)
}

pub(crate) fn set(sim: &mut Sim, entity: EntityId, x: u8, y: u8) {
    sim.world_mut().set(entity, Pair { x, y }).unwrap();
}

/// A step whose packets to the client do not arrive. Returns them.
pub(crate) fn step_unheard(sim: &mut Sim, client: ClientId) -> Vec<Vec<u8>> {
    sim.hold(client, Direction::ToClient);
    sim.step();
    let packets = sim.take_held(client, Direction::ToClient);
    assert!(!packets.is_empty(), "the step sent nothing");
    sim.release(client, Direction::ToClient);
    packets
}

/// Lets the link work until the client has converged, and returns what it then reads.
pub(crate) fn outcome(sim: &mut Sim, client: ClientId, entity: EntityId) -> Option<Pair> {
    sim.release(client, Direction::ToServer);
    sim.converge();
    assert!(sim.client(client).id().is_some(), "the connection ended: {:?}", sim.events(client).last());
    sim.client(client).world().get(entity).ok()
}
