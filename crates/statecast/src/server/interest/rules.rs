//! Each entity's own rule of visibility, kept as masks so that a page is decided at once.

use super::Eyes;
use crate::base::{ClientId, Map, Name, Run, Slot, SlotSet};
use crate::world::State;

/// Which clients see an entity.
///
/// For one client, the first of these that applies decides:
///
/// 1. A client sees its own controller.
/// 2. It does not see an entity whose parent it does not see, one that was torn off, or anything new while it is not
///    ready for the level. A successor sees all the rest.
/// 3. What was [forced](crate::Server::force_visibility) on or off for it.
/// 4. [`Hidden`](Self::Hidden) and [`Clients`](Self::Clients).
/// 5. It sees what it owns.
/// 6. The other rules.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Visibility {
    /// Every client.
    #[default]
    Always,
    /// The client that owns it.
    OwnerOnly,
    /// Those that see its owner; nobody if it has none.
    AsOwner,
    /// Those that see its parent; nobody if it has none.
    AsParent,
    /// Nobody, not even its owner.
    Hidden,
    /// These clients and no others: a classified entity.
    Clients(Vec<ClientId>),
    /// The clients in this group, such as a team or a room.
    Group(Name),
    /// Clients with a [viewpoint](crate::Viewpoint) in range of its `#[net(position)]` field.
    Distance,
    /// Those that the game's own rule last approved: see [`Server::apply_rule`](crate::Server::apply_rule).
    Rule,
}

#[derive(Debug, Default)]
pub(crate) struct Rules {
    /// Every rule but `Always` and `Distance`.
    rare: Map<Slot, Visibility>,
    /// Not `Always`.
    closed: SlotSet,
    /// Not seen for being owned.
    strict: SlotSet,
    /// Decided one by one.
    singly: SlotSet,
    pub(crate) ranged: SlotSet,
    pub(crate) judged: SlotSet,
    pub(super) as_owner: SlotSet,
    /// Entities that were torn off, in their new slots.
    pub(crate) torn: SlotSet,
}

impl Rules {
    pub(crate) fn get(&self, slot: Slot) -> &Visibility {
        let common = if self.ranged.contains(slot) { &Visibility::Distance } else { &Visibility::Always };
        self.rare.get(&slot).unwrap_or(common)
    }

    pub(crate) fn set(&mut self, slot: Slot, rule: Visibility) {
        use Visibility::{Always, AsOwner, AsParent, Clients, Distance, Group, Hidden, Rule};
        self.closed.set(slot, rule != Always);
        self.strict.set(slot, matches!(rule, Hidden | Clients(_)));
        self.singly.set(slot, matches!(rule, AsOwner | AsParent | Clients(_) | Group(_)));
        self.ranged.set(slot, rule == Distance);
        self.judged.set(slot, rule == Rule);
        self.as_owner.set(slot, rule == AsOwner);
        match rule {
            Always | Distance if self.rare.is_empty() => None,
            Always | Distance => self.rare.remove(&slot),
            rule => self.rare.insert(slot, rule),
        };
    }

    /// The slots whose rule may name a group.
    pub(crate) fn naming_groups(&self) -> impl Iterator<Item = Run> {
        self.singly.runs()
    }

    /// Those of `run` that a client would see if it saw every parent and owner.
    pub(crate) fn wanted(&self, state: &State, eyes: &Eyes, run: Run) -> u64 {
        let page = run.page;
        let mut wanted = !self.closed.page(page);
        if wanted & run.mask != run.mask {
            wanted |= self.ranged.page(page) & eyes.through.near(page)
                | self.judged.page(page) & eyes.through.judged.page(page);
            wanted |= eyes.as_owner(page) & !self.strict.page(page);
            for slot in run.only(self.singly.page(page) & !wanted).slots() {
                let passes = match self.get(slot) {
                    Visibility::AsOwner => state.graph.owners.above(slot).is_some(),
                    Visibility::AsParent => state.graph.parents.above(slot).is_some(),
                    Visibility::Clients(clients) => eyes.is_among(clients),
                    Visibility::Group(group) => eyes.through.groups.contains(group),
                    _ => false,
                };
                wanted |= u64::from(passes) << slot.index();
            }
        }
        let controller = if eyes.own.controller.page() == page { eyes.own.controller.bit() } else { 0 };
        let wanted =
            if eyes.own.is_successor { u64::MAX } else { (wanted | eyes.forced_on(page)) & !eyes.forced_off(page) };
        let allowed = eyes.own.waiting.as_ref().map_or(u64::MAX, |seen| seen.page(page));
        (wanted & allowed & !(self.torn.page(page) | eyes.own.held_back.page(page)) | controller) & run.mask
    }
}
