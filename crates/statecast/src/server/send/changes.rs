//! What changed on this tick, listed once for all clients by who may see it.

use super::{Frame, Pacing};
use crate::base::{Run, Slot, SlotSet, Tick, tidy};
use crate::schema::FieldId;
use crate::server::interest::{Audiences, Eyes};
use crate::wire::Access;
use crate::world::State;

/// The slots of a page that have news for their owner, and for others.
#[derive(Clone, Copy, Debug)]
struct Change {
    page: u32,
    owner: u64,
    others: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// Sorted by page, one to a page.
    now: Vec<Change>,
    /// Held by a send rate until that tick.
    later: Vec<(Change, Tick)>,
    /// Fields whose audience must be asked client by client.
    custom: Vec<(Slot, FieldId, Tick)>,
    /// Whether owners and others have the same news.
    is_public: bool,
}

impl Changes {
    pub(crate) fn clear(&mut self) {
        self.now.clear();
        self.later.clear();
        self.custom.clear();
    }

    #[inline]
    pub(crate) fn add(&mut self, state: &State, audiences: &Audiences, pacing: &Pacing, field: FieldId, run: Run) {
        let (info, now) = (state.schema.info(field), state.store.now);
        let interval = pacing.interval(state.schema.component_info(info.component).def.rate);
        pacing.schedule(run, interval, now, |run, due| {
            let access = info.def.audience.by_ownership();
            let custom = if access.is_some() { audiences.overriding(run, field) } else { run.mask };
            self.custom.extend(run.only(custom).slots().map(|slot| (slot, field, due)));
            let Some((owner, others)) = access else { return };
            let news = |access| if access == Access::Full { run.mask & !custom } else { 0 };
            let change = Change { page: run.page, owner: news(owner), others: news(others) };
            match change.owner | change.others {
                0 => {}
                _ if due == now => self.now.push(change),
                _ => self.later.push((change, due)),
            }
        });
    }

    pub(crate) fn seal(&mut self) {
        self.now.sort_unstable_by_key(|change| change.page);
        self.now.dedup_by(|next, kept| {
            let same = next.page == kept.page;
            if same {
                kept.owner |= next.owner;
                kept.others |= next.others;
            }
            same
        });
        self.is_public = self.now.iter().all(|change| change.owner == change.others);
    }

    /// The changes that one client may see. `fresh` comes out sorted, with one run to a page.
    pub(super) fn collect(
        &self,
        frame: &Frame,
        eyes: &Eyes,
        visible: &SlotSet,
        fresh: &mut Vec<Run>,
        later: &mut Vec<(Run, Tick)>,
    ) {
        let seen = |change: &Change| {
            let owned = eyes.as_owner(change.page);
            Run { page: change.page, mask: visible.page(change.page) & (change.owner & owned | change.others & !owned) }
        };
        later.clear();
        if self.is_public {
            // Without branches, since in a large world whether a page is in sight cannot be predicted.
            fresh.resize(self.now.len(), Run { page: 0, mask: 0 });
            let (mut len, visible) = (0, visible.words());
            for change in &self.now {
                let mask = visible.get(change.page as usize).map_or(0, |visible| visible & change.others);
                fresh[len] = Run { page: change.page, mask };
                len += usize::from(mask != 0);
            }
            fresh.truncate(len);
        } else {
            fresh.clear();
            fresh.extend(self.now.iter().map(seen).filter(|run| run.mask != 0));
        }
        later.extend(self.later.iter().map(|(change, due)| (seen(change), *due)).filter(|later| later.0.mask != 0));
        let shared = fresh.len();
        for &(slot, field, due) in self.custom.iter().filter(|custom| visible.contains(custom.0)) {
            match frame.interest.audiences.of(&frame.state.schema, slot, field).access(eyes, slot) {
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
