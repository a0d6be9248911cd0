//! What changed on this tick, listed once for all clients by who may see it.

use super::{Frame, Pacing};
use crate::base::{Run, Slot, SlotSet, Tick, tidy};
use crate::schema::FieldId;
use crate::server::interest::{Audiences, Eyes};
use crate::server::view::View;
use crate::wire::Access;
use crate::world::State;

/// An entity stops being lively after between one and two of these many ticks without a change.
const ERA: u64 = 64;

#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// The slots that have news for their owner, and for others, and the pages that have either.
    for_owner: SlotSet,
    for_others: SlotSet,
    pages: Vec<u32>,
    /// Whether those two may differ.
    is_private: bool,
    /// The same two, held by a send rate until that tick.
    later: Vec<(Run, u64, Tick)>,
    /// Fields whose audience must be asked client by client.
    custom: Vec<(Slot, FieldId, Tick)>,
    /// All that was written, which is what a successor is sent. It is listed only if there is one.
    pub(crate) everything: Vec<Run>,
    /// What has changed lately, what has in this era, and what has just joined the first.
    lively: SlotSet,
    this_era: SlotSet,
    woken: Vec<Run>,
    is_new_era: bool,
}

impl Changes {
    pub(crate) fn begin(&mut self, now: Tick) {
        for page in self.pages.drain(..) {
            (*self.for_owner.page_mut(page), *self.for_others.page_mut(page)) = (0, 0);
        }
        self.later.clear();
        self.custom.clear();
        self.everything.clear();
        self.woken.clear();
        (self.is_private, self.is_new_era) = (false, now.0.is_multiple_of(ERA));
        if self.is_new_era {
            std::mem::swap(&mut self.lively, &mut self.this_era);
            self.this_era.clear();
        }
    }

    /// `runs` are all of one field.
    pub(crate) fn add(
        &mut self,
        state: &State,
        audiences: &Audiences,
        pacing: &Pacing,
        field: FieldId,
        runs: impl Iterator<Item = Run>,
    ) {
        let (info, now) = (state.schema.info(field), state.store.now);
        let interval = pacing.interval(state.schema.component_info(info.component).def.rate);
        let access = info.def.audience.by_ownership();
        let (owner, others) =
            access.map_or((false, false), |access| (access.0 == Access::Full, access.1 == Access::Full));
        self.is_private |= owner != others;
        for run in runs {
            pacing.schedule(run, interval, now, |run, due| {
                let custom = if access.is_some() { audiences.overriding(run, field) } else { run.mask };
                self.custom.extend(run.only(custom).slots().map(|slot| (slot, field, due)));
                let [owner, others] = [owner, others].map(|sees| if sees { run.mask & !custom } else { 0 });
                match owner | others {
                    0 => {}
                    _ if due == now => self.add_now(run.page, owner, others),
                    _ => self.later.push((Run { page: run.page, mask: owner }, others, due)),
                }
            });
        }
    }

    #[inline]
    fn add_now(&mut self, page: u32, owner: u64, others: u64) {
        let (for_owner, for_others) = (self.for_owner.page_mut(page), self.for_others.page_mut(page));
        if *for_owner | *for_others == 0 {
            self.pages.push(page);
        }
        *for_owner |= owner;
        *for_others |= others;
    }

    pub(crate) fn seal(&mut self) {
        for &page in &self.pages {
            let changed = Run { page, mask: self.for_owner.page(page) | self.for_others.page(page) };
            self.woken.extend(Some(changed.only(!self.lively.page(page))).filter(|run| run.mask != 0));
            self.lively.add(changed);
            self.this_era.add(changed);
        }
        tidy(&mut self.woken);
        tidy(&mut self.everything);
    }

    /// The changes that one client may see. `fresh` comes out sorted, with one run to a page.
    pub(super) fn collect(
        &self,
        frame: &Frame,
        eyes: &Eyes,
        view: &mut View,
        fresh: &mut Vec<Run>,
        later: &mut Vec<(Run, Tick)>,
    ) {
        let View { visible, lively, entered, .. } = view;
        if self.is_new_era {
            lively.prune(&self.lively);
        }
        let entered = std::mem::take(entered).into_iter().map(|run| run.only(self.lively.page(run.page)));
        entered.chain(self.woken.iter().copied()).for_each(|run| lively.add(run.only(visible.page(run.page))));

        if eyes.own.is_successor {
            later.clear();
            fresh.clear();
            return fresh.extend(
                self.everything.iter().map(|run| run.only(visible.page(run.page))).filter(|run| run.mask != 0),
            );
        }
        let seen = |page: u32, owner: u64, others: u64| owner & eyes.as_owner(page) | others & !eyes.as_owner(page);
        let lively = if self.pages.is_empty() { &[] } else { lively.runs() };
        fresh.clear();
        if self.is_private {
            let news = |page: u32| seen(page, self.for_owner.page(page), self.for_others.page(page));
            fresh.extend(lively.iter().map(|run| run.only(news(run.page))));
        } else {
            let news = self.for_others.words();
            fresh.extend(lively.iter().map(|run| run.only(news.get(run.page as usize).copied().unwrap_or(0))));
        }
        fresh.retain(|run| run.mask != 0);

        let held = self.later.iter().map(|&(Run { page, mask }, others, due)| {
            (Run { page, mask: visible.page(page) & seen(page, mask, others) }, due)
        });
        later.clear();
        later.extend(held.filter(|later| later.0.mask != 0));
        let shared = fresh.len();
        for &(slot, field, due) in self.custom.iter().filter(|custom| visible.contains(custom.0)) {
            match frame.interest.audiences.access(&frame.state.schema, eyes, slot, field) {
                Access::Full if due == frame.state.store.now => fresh.push(slot.run()),
                Access::Full => later.push((slot.run(), due)),
                Access::First | Access::Hidden => {}
            }
        }
        if fresh.len() > shared {
            tidy(fresh);
        }
    }
}
