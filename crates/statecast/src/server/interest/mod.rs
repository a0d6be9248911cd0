//! Who sees which entities and fields. It is kept up by what changed, so a still world costs nothing.

mod audiences;
mod commands;
mod grid;
mod rules;
mod viewer;

pub(super) use audiences::{Audiences, Looker, Sight};
pub(super) use grid::Grid;
pub use grid::{Space, Viewpoint};
pub(super) use rules::Rules;
pub use rules::Visibility;
pub(super) use viewer::{Eyes, Viewer, Viewers};
pub use viewer::{Forced, Spectate};

use super::view::View;
use crate::base::{ClientId, Run, Slot, SlotSet, append, tidy};
use crate::schema::FieldId;
use crate::world::{Departure, Lives, State};

#[derive(Debug)]
pub(super) struct Interest {
    pub(super) rules: Rules,
    pub(super) audiences: Audiences,
    pub(super) grid: Grid,
    pub(super) viewers: Viewers,
    pub(super) successor: Option<ClientId>,
    /// Slots to decide again for every client.
    pub(super) dirty: Vec<Run>,
    /// Despawned on this tick. These may still come into view, for the sake of a call that was made on them.
    dying: SlotSet,
    /// Owners that some entity is visible with.
    followed: SlotSet,
}

/// For the view at hand: the slots that are being decided, with what their pages were.
#[derive(Debug, Default)]
pub(super) struct Deciding {
    runs: Vec<Run>,
    before: Vec<u64>,
}

impl Interest {
    pub(super) fn new(grid: Grid) -> Interest {
        Interest {
            rules: Rules::default(),
            audiences: Audiences::default(),
            grid,
            viewers: Viewers::default(),
            successor: None,
            dirty: Vec::new(),
            dying: SlotSet::default(),
            followed: SlotSet::default(),
        }
    }

    /// Hears of a write, before [`prepare`](Self::prepare).
    pub(super) fn notice(&mut self, state: &State, field: FieldId, runs: impl Iterator<Item = Run> + Clone) {
        let is_presence = state.schema.is_presence(field);
        self.grid.carry(state, &self.rules, field, runs.clone());
        for run in runs.take_while(|_| is_presence || state.schema.info(field).def.is_position) {
            if is_presence {
                self.audiences.reshape(state, state.schema.info(field).component, run);
            }
            self.grid.moved(run.only(self.rules.ranged.page(run.page)));
        }
    }

    /// Does the part of a tick's upkeep that all clients share.
    pub(super) fn prepare(&mut self, state: &mut State, lives: &Lives, threads: usize) {
        for handover in state.graph.handovers.drain(..) {
            for (client, owns) in [(handover.from, false), (handover.to, true)] {
                if let Some(viewer) = client.and_then(|client| self.viewers.get(client).ok()) {
                    viewer.hand_over(handover.slot, owns);
                }
            }
        }

        let mut born = Vec::new();
        lives.born.iter().for_each(|slot| append(&mut born, slot.run()));
        tidy(&mut born);
        for run in &born {
            self.audiences.shed.remove(*run);
            self.audiences.reclassify(state, run.page);
        }
        for viewer in self.viewers.all.iter_mut().filter(|viewer| viewer.has_new_audiences) {
            viewer.refresh.extend(self.audiences.shed.runs());
        }
        self.dirty.extend(born);
        self.dirty.extend(state.graph.relinked.drain(..).map(Slot::run));
        tidy(&mut self.dirty);
        for slot in self.dirty.iter().flat_map(|run| run.only(self.rules.as_owner.page(run.page)).slots()) {
            state.graph.owners.above(slot).into_iter().for_each(|owner| self.followed.add(owner.run()));
        }
        let mut dirty = std::mem::take(&mut self.dirty);
        self.add_dependents(state, &mut dirty);
        self.dirty = dirty;
        lives.ended.iter().for_each(|ended| self.dying.add(ended.0.run()));
        self.grid.update(state, &self.rules, &mut self.viewers, threads);
        self.viewers.share_with_spectators();
    }

    /// The entities whose visibility hangs on this one's.
    fn dependents(&self, state: &State, slot: Slot) -> impl Iterator<Item = Slot> {
        let followers = state.graph.owners.below(slot).filter(|below| self.rules.as_owner.contains(*below));
        state.graph.parents.below(slot).chain(followers)
    }

    fn add_dependents(&self, state: &State, runs: &mut Vec<Run>) {
        if state.graph.family.is_unused() && self.followed.is_unused() {
            return tidy(runs);
        }
        let linked = |run: &Run| run.only(state.graph.family.page(run.page) | self.followed.page(run.page));
        let mut queue: Vec<Slot> = runs.iter().flat_map(|run| linked(run).slots()).collect();
        let mut seen: std::collections::BTreeSet<Slot> = queue.iter().copied().collect();
        while let Some(slot) = queue.pop() {
            for dependent in self.dependents(state, slot).filter(|dependent| seen.insert(*dependent)) {
                runs.push(dependent.run());
                queue.push(dependent);
            }
        }
        tidy(runs);
    }

    /// Brings one client's view up to date. `index` is its place among the viewers.
    pub(super) fn update(&self, state: &State, index: usize, view: &mut View, scratch: &mut Deciding) {
        let now = state.store.now;
        let (viewer, deciding) = (&self.viewers.all[index], &mut scratch.runs);
        if !viewer.all_dirty && viewer.dirty.is_empty() && viewer.refresh.is_empty() && self.dirty.is_empty() {
            return;
        }
        if viewer.all_dirty {
            deciding.extend(state.store.pages.used.runs());
        } else if !viewer.dirty.is_empty() {
            deciding.extend(&viewer.dirty);
            self.add_dependents(state, deciding);
            deciding.extend(&self.dirty);
            tidy(deciding);
        } else {
            deciding.extend(&self.dirty);
        }

        let eyes = self.viewers.eyes(index);
        scratch.before.clear();
        for run in &*deciding {
            let before = view.visible.page(run.page);
            let pages = &state.store.pages;
            let eligible = pages.alive.page(run.page) | self.dying.page(run.page) | before;
            let wanted = self.rules.wanted(state, &eyes, run.only(eligible));
            if wanted | before != 0 {
                *view.visible.page_mut(run.page) = before & !run.mask | wanted;
            }
            scratch.before.push(before);
        }
        self.hide_orphans(state, &eyes, deciding, &mut view.visible);
        for (run, before) in deciding.drain(..).zip(&scratch.before) {
            let after = view.visible.page(run.page);
            view.enter(run.only(after & !before), now);
            view.leave(run.only(before & !after), Departure::OutOfView, now);
        }
        viewer.refresh.iter().for_each(|run| view.refresh(*run, now));
    }

    /// Hides what needs a parent or an owner that is not visible. Starting from all that is wanted and only taking
    /// away, this ends even where the links of parents and owners together form a ring.
    fn hide_orphans(&self, state: &State, eyes: &Eyes, deciding: &[Run], visible: &mut SlotSet) {
        let needs = |slot: Slot| {
            let follows = self.rules.as_owner.contains(slot) && eyes.granted(slot.page()) & slot.bit() == 0;
            [state.graph.parents.above(slot), state.graph.owners.above(slot).filter(|_| follows)].into_iter().flatten()
        };
        let linked = |run: &Run| run.only(state.graph.family.page(run.page) | self.rules.as_owner.page(run.page));
        let mut queue: Vec<Slot> = deciding.iter().flat_map(|run| linked(run).slots()).collect();
        while let Some(slot) = queue.pop() {
            if visible.contains(slot) && needs(slot).any(|needed| !visible.contains(needed)) {
                visible.remove(slot.run());
                queue.extend(self.dependents(state, slot));
            }
        }
    }

    pub(super) fn finish(&mut self, lives: &Lives) {
        self.dirty.clear();
        self.viewers.all.iter_mut().for_each(Viewer::finish);
        lives.ended.iter().for_each(|ended| self.dying.remove(ended.0.run()));
    }

    /// Forgets slots that are about to be reused.
    pub(super) fn release(&mut self, run: Run) {
        for slot in run.slots() {
            self.rules.set(slot, Visibility::Always);
            self.grid.release(slot);
            self.audiences.release(slot);
        }
        self.rules.torn.remove(run);
        self.followed.remove(run);
        self.viewers.all.iter_mut().for_each(|viewer| viewer.release(run));
    }
}
