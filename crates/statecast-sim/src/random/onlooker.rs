//! An observer for a world's second run, whose bytes must be those of the first, which has none (C11).

use statecast::{Observer, Server, Time};

/// Counts traffic for 50 ticks in every 64, and reads what a tool would.
#[derive(Debug, Default)]
pub(super) struct Onlooker {
    ticks: u64,
}

impl Observer for Onlooker {
    fn after_tick(&mut self, server: &Server, _: Time) {
        for client in server.clients() {
            assert_eq!(server.traffic(client).is_some(), self.wants_traffic(), "traffic is counted only if wanted");
            for entity in server.world().entities().filter(|entity| server.acknowledged(client, *entity).is_some()) {
                assert!(server.sees(client, entity), "client {client} has acknowledged {entity}, which it cannot see");
            }
        }
        self.ticks += 1;
    }

    fn wants_traffic(&self) -> bool {
        self.ticks % 64 < 50
    }
}
