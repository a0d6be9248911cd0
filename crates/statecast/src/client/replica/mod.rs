//! Applies the server's state to the client's world.

mod arrivals;
mod reassembly;

use std::collections::VecDeque;

pub(super) use arrivals::Arrivals;
use reassembly::Reassembly;

use super::interpolation::Interpolator;
use super::requests::Requests;
use super::{ClientEvent, ClientSettings};
use crate::base::{EntityId, FIRST_LOCAL_PAGE, Slot, SlotSet, Tick};
use crate::bits::{BitReader, Malformed};
use crate::schema::PAWN;
use crate::wire::{Checksum, Decoder, Form, Fragment, Header, Kind, Samples};
use crate::world::{Departure, State};

#[derive(Debug)]
pub(super) struct Replica {
    pub(super) arrivals: Arrivals,
    pub(super) decoder: Decoder,
    pub(super) interpolator: Interpolator,
    reassembly: Reassembly,
    pub(super) owned: SlotSet,
    /// The slots that the server said something about owning, since the last step.
    told: Vec<(Slot, bool)>,
    pub(super) pawn: Option<EntityId>,
    pub(super) requests: Requests,
    /// The entities that did not match their checksums, since they were last reported.
    pub(super) desynced: Vec<EntityId>,
}

impl Replica {
    pub(super) fn new(settings: &ClientSettings) -> Replica {
        let (memory, interpolator) = (settings.memory_limit, Interpolator::new(settings.interpolation.clone()));
        let (arrivals, decoder, reassembly) = (Arrivals::default(), Decoder::new(memory), Reassembly::default());
        Replica {
            arrivals,
            decoder,
            interpolator,
            reassembly,
            owned: SlotSet::default(),
            told: Vec::new(),
            pawn: None,
            requests: Requests::default(),
            desynced: Vec::new(),
        }
    }

    /// Applies one item of a packet that is not late.
    pub(super) fn apply(
        &mut self,
        state: &mut State,
        header: &Header,
        kind: Kind,
        r: &mut BitReader,
    ) -> Result<(), Malformed> {
        if kind == Kind::Checksum {
            let (checksum, pages) = (Checksum::read(r)?, &state.store.pages);
            // Its record may have been in a packet that was lost.
            let is_comparable = pages.alive.contains(checksum.slot) && pages.seen(checksum.slot) == header.tick;
            self.desynced.extend((is_comparable && !checksum.matches(state)).then(|| pages.id(checksum.slot)));
            return Ok(());
        }
        if kind != Kind::Fragment {
            let form = Form::read(kind, Samples::usual(header.tick, header.horizon), r)?;
            return self.block(state, (header.tick, Some(header.horizon)), form, r);
        }
        let fragment = Fragment::read(r, header.tick)?;
        let tick = fragment.tick;
        if let Some(unit) = self.reassembly.add(fragment, self.decoder.memory)? {
            let r = &mut BitReader::new(&unit);
            while let Some(kind) = Kind::read(r)? {
                self.block(state, (tick, None), Form::read(kind, None, r)?, r)?;
            }
        }
        Ok(())
    }

    fn block(
        &mut self,
        state: &mut State,
        (tick, horizon): (Tick, Option<Tick>),
        form: Form,
        r: &mut BitReader,
    ) -> Result<(), Malformed> {
        state.store.now = tick;
        self.decoder.block(state, form, horizon, r)?;
        self.interpolator.record(state, form, self.decoder.slots(), self.decoder.memory)?;
        if let Form::Enter { owned } | Form::Refresh { owned, .. } = form {
            let news = self.decoder.slots().filter(|slot| self.owned.contains(*slot) != owned);
            self.told.extend(news.map(|slot| (slot, owned)));
        }
        Ok(())
    }

    /// Raises the events of all that has been applied or written since the last time.
    pub(super) fn finish_step(
        &mut self,
        state: &mut State,
        controller: Option<EntityId>,
        events: &mut VecDeque<ClientEvent>,
    ) {
        self.requests.settle(state, events);
        let ended = state.lives.ended.iter().map(|ended| ended.0);
        for slot in self.told.iter().filter(|told| !told.1).map(|told| told.0).chain(ended) {
            if self.owned.contains(slot) {
                self.owned.remove(slot.run());
                events.push_back(ClientEvent::OwnershipLost { entity: state.store.pages.id(slot) });
            }
        }
        let first = events.len();
        let lives = state.finish_step(|event| events.push_back(ClientEvent::World(event)));
        self.interpolator.finish_step(state, events, first);
        state.store.take_changes(|_, _| {});
        lives.ended.into_iter().for_each(|(slot, _)| state.release(slot));
        for (slot, owned) in self.told.drain(..) {
            if owned && state.store.pages.alive.contains(slot) && !self.owned.contains(slot) {
                self.owned.add(slot.run());
                events.push_back(ClientEvent::OwnershipGained { entity: state.store.pages.id(slot) });
            }
        }
        let slot = |entity: EntityId| state.store.pages.slot(entity);
        let pawn = controller.and_then(slot).and_then(|controller| state.link(controller, PAWN));
        let pawn = pawn.filter(|pawn| slot(*pawn).is_some_and(|slot| self.owned.contains(slot)));
        if std::mem::replace(&mut self.pawn, pawn) != pawn {
            events.push_back(ClientEvent::Possessed { pawn });
        }
        self.requests.finish_step(state, events);
    }

    /// Ends the server's entities of which there has been no record since a tick.
    pub(super) fn sweep(state: &mut State, since: Tick, why: Departure) {
        let slots =
            state.store.pages.alive.runs().filter(|run| run.page < FIRST_LOCAL_PAGE).flat_map(|run| run.slots());
        let strays: Vec<Slot> = slots.filter(|slot| state.store.pages.seen(*slot) < since).collect();
        strays.into_iter().for_each(|slot| state.end(slot, why));
    }

    /// The connection is over. The world is kept if its server's origin is given, and otherwise emptied of the server's.
    pub(super) fn end(&mut self, state: &mut State, keep: Option<u32>, events: &mut VecDeque<ClientEvent>) {
        self.requests.abandon(state, events);
        match keep {
            Some(origin) => state.keep(origin),
            None => {
                Replica::sweep(state, Tick(u64::MAX), Departure::Disconnected);
                state.is_whole = false;
            }
        }
        self.reassembly = Reassembly::default();
    }
}
