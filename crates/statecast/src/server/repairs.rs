//! Finding and mending a client's copy when it is wrong: checksums and resyncs.
//!
//! To mend an entity is to have it enter again, which is the path that every other kind of catching up takes.

use std::time::Duration;

use super::view::{Phase, View};
use super::{Server, ServerEvent};
use crate::base::{ClientId, EntityId, Error, Run, Slot, Tick, Time};
use crate::wire::Control;
use crate::world::State;

/// How long after one resync starts a client's wish for another is granted.
const RESYNC_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Debug)]
struct Resync {
    since: Tick,
    /// What the client has yet to acknowledge the arrival or the departure of.
    left: Vec<Run>,
}

/// One client's.
#[derive(Debug, Default)]
pub(super) struct Repairs {
    is_ordered: bool,
    is_asked: bool,
    started: Option<Time>,
    resync: Option<Resync>,
    /// The checksums that are due, in fractions of one; the slot after the last; and how many might still be disputed.
    due: f64,
    cursor: u32,
    undisputed: u64,
}

impl Repairs {
    pub(super) fn ask(&mut self) {
        self.is_asked = true;
    }

    /// Starts a resync at the next tick, in place of any that is under way.
    pub(super) fn order(&mut self) {
        self.is_ordered = true;
    }

    #[inline]
    pub(super) fn is_busy(&self) -> bool {
        self.is_ordered || self.is_asked || self.resync.is_some()
    }

    /// Starts or follows a resync. Once it is done, returns the message that has the client sweep away the rest.
    pub(super) fn resync(&mut self, view: &mut View, (now, time): (Tick, Time), is_whole: bool) -> Option<Control> {
        let has_rested = self.resync.is_none() && self.started.is_none_or(|at| time.since(at) >= RESYNC_INTERVAL);
        if self.is_ordered || self.is_asked && has_rested {
            (self.is_ordered, self.is_asked, self.started) = (false, false, Some(time));
            let mut left: Vec<Run> = view.visible.runs().collect();
            left.iter().for_each(|run| view.enter_again(*run, now));
            left.extend(view.known.runs());
            self.resync = Some(Resync { since: now, left });
        }
        self.resync.as_mut()?.left.retain_mut(|run| {
            run.mask &= view.baselines.in_phase(run.page, |phase| matches!(phase, Phase::Entering | Phase::Leaving(_)));
            run.mask != 0
        });
        self.resync
            .take_if(|resync| resync.left.is_empty())
            .map(|resync| Control::Resynced { since: resync.since, is_whole })
    }

    /// Picks the next `count` entities in view, in turn, and makes sure that each has a record to go with its checksum.
    pub(super) fn choose(&mut self, state: &State, view: &mut View, count: f64, chosen: &mut Vec<Slot>) {
        self.due += count;
        let from = Slot(self.cursor);
        let runs = || view.visible.runs().map(|run| run.only(state.store.pages.alive.page(run.page)));
        let later = runs().skip_while(|run| run.page < from.page()).flat_map(Run::slots).filter(|slot| *slot >= from);
        let earlier = runs().flat_map(Run::slots).take_while(|slot| *slot < from);
        chosen.extend(later.chain(earlier).take(self.due as usize));
        self.due = self.due.fract();
        self.cursor = chosen.last().map_or(self.cursor, |last| last.0 + 1);
        self.undisputed += chosen.len() as u64;
        chosen.iter().for_each(|slot| view.touch(*slot, state.store.now));
    }
}

/// Repairs.
impl Server {
    /// Sends a client all that it may see afresh, within its budget, and has it drop anything else. The game there is told
    /// only of what differs, and both ends raise `Resynced` when it is done.
    pub fn resync(&mut self, client: ClientId) -> Result<(), Error> {
        self.peers.session_mut(client).map(|session| session.repairs.order())
    }

    /// A client says that an entity did not match its checksum.
    pub(super) fn repair(&mut self, client: ClientId, entity: EntityId) {
        let state = &self.world.state;
        let Some((session, slot)) = self.peers.session_mut(client).ok().zip(state.store.pages.slot(entity)) else {
            return;
        };
        if session.repairs.undisputed > 0 && session.view.visible.contains(slot) {
            tracing::warn!("client {client} held entity {entity} wrongly, and is sent it afresh");
            session.repairs.undisputed -= 1;
            session.view.enter_again(slot.run(), state.store.now);
            self.intake.push(ServerEvent::Desync { client, entity });
        }
    }
}
