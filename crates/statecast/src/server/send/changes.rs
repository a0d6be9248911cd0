//! What changed on this tick, listed once for all clients by who may see it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::blocks::cut;
use super::{Frame, Pacing};
use crate::base::{Run, Slot, SlotSet, Tick, tidy};
use crate::schema::FieldId;
use crate::server::interest::{Audiences, Eyes};
use crate::server::view::View;
use crate::store::Recent;
use crate::wire::Access;
use crate::world::State;

/// An entity stops being lively after between one and two of these many ticks without a change.
const ERA: u64 = 64;
/// How many earlier lists of news are kept to be used again.
const KEPT_LISTS: usize = 32;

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
    /// `for_others` as a sorted list, where each of its blocks ends, and the part that the last tick's list lacked.
    news: Arc<Vec<Run>>,
    ends: Vec<u32>,
    novel: Vec<Run>,
    /// Earlier ticks' lists, oldest first. Clients' logs may still refer to them.
    earlier: VecDeque<Arc<Vec<Run>>>,
    pub(crate) recent: Recent,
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
        self.pages.sort_unstable();
        self.list_news();
        for &page in &self.pages {
            let changed = Run { page, mask: self.for_owner.page(page) | self.for_others.page(page) };
            self.woken.extend(Some(changed.only(!self.lively.page(page))).filter(|run| run.mask != 0));
            self.lively.add(changed);
            self.this_era.add(changed);
        }
        tidy(&mut self.woken);
        tidy(&mut self.everything);
    }

    fn list_news(&mut self) {
        let news = self.pages.iter().map(|&page| Run { page, mask: self.for_others.page(page) });
        let news = news.filter(|run| run.mask != 0);
        self.novel.clear();
        if news.clone().eq(self.news.iter().copied()) {
            return;
        }
        let free = self.earlier.pop_front_if(|list| Arc::strong_count(list) == 1).unwrap_or_default();
        if self.earlier.len() == KEPT_LISTS {
            self.earlier.pop_front();
        }
        let mut last = self.earlier.push_back_mut(std::mem::replace(&mut self.news, free)).iter().peekable();
        let list = Arc::make_mut(&mut self.news);
        list.clear();
        list.extend(news);
        let novel = self.news.iter().map(|run| {
            while last.next_if(|last| last.page < run.page).is_some() {}
            run.only(!last.next_if(|last| last.page == run.page).map_or(0, |last| last.mask))
        });
        self.novel.extend(novel.filter(|run| run.mask != 0));
        self.ends.clear();
        self.ends.extend(cut(&self.news).scan(0, |end, block| {
            *end += block.len() as u32;
            Some(*end)
        }));
    }

    pub(super) fn news(&self) -> &Arc<Vec<Run>> {
        &self.news
    }

    /// Where each block of `runs` ends, if they are what a client that sees everything is sent. That saves cutting them.
    pub(super) fn shared_cut(&self, runs: &[Run]) -> Option<&[u32]> {
        (std::ptr::eq(runs, &self.news[..]) || runs == &self.news[..]).then_some(&self.ends)
    }

    /// Returns the changes that one client may see now, sorted, with one run to a page. `fresh` is room for them.
    pub(super) fn collect<'a>(
        &'a self,
        frame: &Frame,
        eyes: &Eyes,
        view: &mut View,
        fresh: &'a mut Vec<Run>,
        later: &mut Vec<(Run, Tick)>,
    ) -> &'a [Run] {
        let View { visible, lively, entered, .. } = view;
        let unchecked = if lively.sees_all_news { &self.novel } else { &*self.news };
        lively.sees_all_news = unchecked.iter().all(|run| run.mask & !visible.page(run.page) == 0);
        if self.is_new_era {
            lively.prune(&self.lively);
        }
        let stirring = entered.drain(..).map(|run| run.only(self.lively.page(run.page)));
        stirring.chain(self.woken.iter().copied()).for_each(|run| lively.add(run.only(visible.page(run.page))));
        entered.shrink_to(64);

        if eyes.own.is_successor {
            later.clear();
            fresh.clear();
            fresh
                .extend(self.everything.iter().map(|run| run.only(visible.page(run.page))).filter(|run| run.mask != 0));
            return fresh;
        }
        let seen = |page: u32, owner: u64, others: u64| owner & eyes.as_owner(page) | others & !eyes.as_owner(page);
        let is_shared = lively.sees_all_news && !self.is_private;
        let lively = if is_shared || self.pages.is_empty() { &[] } else { lively.runs() };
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
            fresh.extend(if is_shared { &self.news[..] } else { &[] });
            tidy(fresh);
        } else if is_shared {
            return &self.news;
        }
        fresh
    }
}
