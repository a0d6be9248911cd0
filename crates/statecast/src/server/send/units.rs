//! Finds the entities that must reach a client together, and those that must wait.
//!
//! A unit is every entity that the client is not sure to have right, out of:
//!
//! - a tie, until the client has all of it as of the untie;
//! - an entering child and its entering ancestors, so that no child appears before its parent;
//! - all unacknowledged changes of parent, with every departure of a parent or child, so that the client never sees a
//!   cycle or an orphan.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::base::{Map, Run, Slot, SlotSet, Tick, append, tidy};
use crate::graph::Tie;
use crate::server::view::{Phase, View};
use crate::world::State;

/// Once an entering parent's unit is this large, further children wait until it is acknowledged.
const LARGEST_FAMILY: usize = 64;

/// The union of two lists of runs that are sorted by page.
pub(super) fn merge(owed: impl Iterator<Item = Run>, mut fresh: &[Run], out: &mut Vec<Run>) {
    for run in owed {
        let before;
        (before, fresh) = fresh.split_at(fresh.iter().take_while(|next| next.page <= run.page).count());
        out.extend_from_slice(before);
        append(out, run);
    }
    out.extend_from_slice(fresh);
}

fn binds(tie: &Tie, view: &View) -> bool {
    tie.until.is_none_or(|until: Tick| tie.members.iter().any(|member| view.lacks(*member, until)))
}

#[derive(Debug, Default)]
pub(super) struct Units {
    /// What is due and may go by itself.
    pub(super) free: Vec<Run>,
    /// Whether anything that is due must wait.
    pub(super) held_any: bool,
    /// Empty where one was merged into another, or must wait.
    lists: Vec<Vec<Run>>,
    membership: Map<Slot, usize>,
    pending: SlotSet,
}

impl Units {
    pub(super) fn all(&self) -> impl Iterator<Item = &[Run]> {
        self.lists.iter().map(Vec::as_slice).filter(|unit| !unit.is_empty())
    }

    /// Returns true, and does nothing else, if all that is due is free.
    pub(super) fn plan(&mut self, state: &State, view: &View, definitions: u32, due: &[Run]) -> bool {
        self.lists.clear();
        self.held_any = false;
        let graph = &state.graph;
        let may_wait = !view.transfers.is_empty() || definitions < state.schema.len();
        if !may_wait && graph.family.is_unused() && graph.ties.tied.is_unused() {
            return true;
        }
        let moved = |slot: Slot| graph.ties.reparented.get(&slot).is_some_and(|tick| view.lacks(slot, *tick));
        // A tie is remembered while any client lacks it, which must not show in what another is sent.
        let binding = RefCell::new(BTreeMap::new());
        let is_tied = |slot: Slot| {
            let mut ties = graph.ties.of(slot);
            ties.any(|(id, tie)| *binding.borrow_mut().entry(id).or_insert_with(|| binds(tie, view)))
        };
        let bound = |run: &Run| {
            let (family, tied) = (run.only(graph.family.page(run.page)), run.only(graph.ties.tied.page(run.page)));
            let mut mask = tied.slots().filter(|slot| is_tied(*slot)).fold(0, |mask, slot| mask | slot.bit());
            if family.mask != 0 {
                mask |= family.mask
                    & view.baselines.in_phase(run.page, |phase| matches!(phase, Phase::Entering | Phase::Leaving(_)));
                let slots = family.slots().filter(|slot| !graph.ties.reparented.is_empty() && moved(*slot));
                mask |= slots.fold(0, |mask, slot| mask | slot.bit());
            }
            run.only(mask)
        };
        let seeds: Vec<Slot> = due.iter().flat_map(|run| bound(run).slots()).collect();
        if !may_wait && seeds.is_empty() {
            return true;
        }

        let must_wait = |slot: Slot| {
            let is_unknown =
                definitions < state.schema.len() && view.visible.contains(slot) && needs(state, slot) > definitions;
            is_unknown || view.transfers.pinned.contains(slot)
        };
        self.free.clear();
        for run in due {
            let mut free = run.only(!bound(run).mask);
            for slot in free.slots().filter(|slot| may_wait && must_wait(*slot)) {
                free.mask &= !slot.bit();
                self.held_any = true;
            }
            self.free.extend(Some(free).filter(|run| run.mask != 0));
        }
        if !seeds.is_empty() {
            view.pending().chain(due.iter().copied()).for_each(|run| self.pending.add(run));
            self.gather(state, view, &seeds, (is_tied, moved));
            self.pending.clear();
            self.membership.clear();
        }
        for unit in &mut self.lists {
            if may_wait && unit.iter().flat_map(|run| run.slots()).any(must_wait) {
                unit.clear();
                self.held_any = true;
            }
            tidy(unit);
        }
        false
    }

    fn gather(
        &mut self,
        state: &State,
        view: &View,
        seeds: &[Slot],
        (is_tied, moved): (impl Fn(Slot) -> bool, impl Fn(Slot) -> bool),
    ) {
        let graph = &state.graph;
        let phase = |slot: Slot| view.baselines.standing(slot).map(|standing| standing.phase);
        let is_leaving = |slot: Slot| graph.family.contains(slot) && matches!(phase(slot), Some(Phase::Leaving(_)));
        let (mut ties_done, mut graph_done) = (BTreeSet::new(), false);
        for &seed in seeds {
            if self.membership.contains_key(&seed) {
                continue;
            }
            let is_only_a_child = !(moved(seed) || is_leaving(seed) || graph.ties.tied.contains(seed) && is_tied(seed));
            let family = graph.parents.chain(seed).find_map(|ancestor| {
                self.membership.get(&ancestor).filter(|_| phase(ancestor) == Some(Phase::Entering))
            });
            if is_only_a_child && family.is_some_and(|unit| self.lists[*unit].len() >= LARGEST_FAMILY) {
                self.held_any = true;
                continue;
            }
            self.lists.push(Vec::new());
            let (mut unit, mut queue) = (self.lists.len() - 1, vec![seed]);
            while let Some(slot) = queue.pop() {
                if let Some(&other) = self.membership.get(&slot) {
                    unit = self.join(unit, other);
                    continue;
                }
                self.membership.insert(slot, unit);
                self.lists[unit].push(slot.run());
                for (id, tie) in graph.ties.of(slot) {
                    if ties_done.insert(id) && binds(tie, view) {
                        queue.extend(tie.members.iter().filter(|member| self.pending.contains(**member)));
                    }
                }
                if (moved(slot) || is_leaving(slot)) && !std::mem::replace(&mut graph_done, true) {
                    queue.extend(
                        graph.ties.reparented.keys().filter(|slot| moved(**slot) && self.pending.contains(**slot)),
                    );
                    let leaving =
                        view.baselines.behind().iter().filter(|entry| matches!(entry.1.phase, Phase::Leaving(_)));
                    queue.extend(leaving.flat_map(|entry| entry.0.only(graph.family.page(entry.0.page)).slots()));
                }
                if view.visible.contains(slot) && (moved(slot) || phase(slot) == Some(Phase::Entering)) {
                    queue.extend(graph.parents.chain(slot).find(|ancestor| phase(*ancestor) == Some(Phase::Entering)));
                }
            }
        }
    }

    /// Moves the smaller unit into the larger, and returns that.
    fn join(&mut self, a: usize, b: usize) -> usize {
        let (into, from) = if self.lists[a].len() >= self.lists[b].len() { (a, b) } else { (b, a) };
        if into != from {
            for run in std::mem::take(&mut self.lists[from]) {
                run.slots().for_each(|slot| _ = self.membership.insert(slot, into));
                self.lists[into].push(run);
            }
        }
        into
    }
}

/// How many definitions a client must have to read a record of this entity, which may mention a removed component.
fn needs(state: &State, slot: Slot) -> u32 {
    let (schema, store) = (&state.schema, &state.store);
    let components = store.pages.components(slot.page()).iter().filter(|component| {
        let presence = store.column(schema.component_info(**component).presence());
        let rows = store.rows(**component, slot.page());
        rows.is_some_and(|(first, present)| {
            present & slot.bit() != 0 || presence.changed(first + slot.index()) > Tick(0)
        })
    });
    let prefab = store.pages.prefab(slot).map(|prefab| schema.prefabs[prefab.0 as usize].needs);
    components.map(|component| schema.component_info(*component).needs).chain(prefab).max().unwrap_or(0)
}
