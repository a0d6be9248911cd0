//! Who is sent which field of which entity.

use std::collections::{BTreeMap, BTreeSet};

use super::Eyes;
use crate::base::{ClientId, Run, Slot, SlotSet};
use crate::schema::{Audience, ComponentId, FieldDef, FieldId, Schema};
use crate::wire::{Access, Sights};
use crate::world::State;

/// Clients with the same sight of an entity are sent the same bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Sight {
    Others,
    Owner,
    /// The entity has a field for a group or for chosen clients.
    Client(ClientId),
    /// A successor's.
    Everything,
}

#[derive(Debug, Default)]
pub(crate) struct Audiences {
    /// An entry stays even if it is set back to the schema's, since clients may yet have to hear of the change.
    overrides: BTreeMap<(Slot, FieldId), Audience>,
    overridden: SlotSet,
    /// The fields whose sync is switched off. Each has an entry in `overrides`.
    frozen: BTreeSet<(Slot, FieldId)>,
    /// Entities with a field that depends on being the owner.
    private: SlotSet,
    /// Entities with a field that depends on more than that.
    custom: SlotSet,
    /// Entities that may have lost a component with such a field. A client can still hold it, or have past values of it
    /// that changes are coded against, so these are sent afresh whenever its groups or its eyes change.
    pub(super) shed: SlotSet,
}

impl Audiences {
    pub(crate) fn of<'a>(&'a self, schema: &'a Schema, slot: Slot, field: FieldId) -> &'a Audience {
        let own = self.overridden.contains(slot).then(|| self.overrides.get(&(slot, field)));
        own.flatten().unwrap_or(&schema.info(field).def.audience)
    }

    /// How much of a field a client is sent.
    pub(crate) fn access(&self, schema: &Schema, eyes: &Eyes, slot: Slot, field: FieldId) -> Access {
        match self.of(schema, slot, field).access(eyes, slot) {
            _ if eyes.own.is_successor => Access::Full,
            Access::Full if self.is_frozen(slot, field) => Access::First,
            access => access,
        }
    }

    pub(crate) fn is_frozen(&self, slot: Slot, field: FieldId) -> bool {
        self.frozen.contains(&(slot, field))
    }

    /// Returns whether that is a change.
    pub(crate) fn set_frozen(&mut self, schema: &Schema, slot: Slot, field: FieldId, is_frozen: bool) -> bool {
        if is_frozen {
            self.set(slot, field, self.of(schema, slot, field).clone());
        }
        if is_frozen { self.frozen.insert((slot, field)) } else { self.frozen.remove(&(slot, field)) }
    }

    /// An entity's audiences that differ from the schema's. The rest must follow the schema if that changes.
    pub(crate) fn own(&self, schema: &Schema, slot: Slot) -> impl Iterator<Item = (FieldId, &Audience)> {
        let all = self.overrides.range((slot, FieldId(0))..=(slot, FieldId(u32::MAX)));
        all.map(|(key, audience)| (key.1, audience)).filter(|(field, it)| **it != schema.info(*field).def.audience)
    }

    pub(crate) fn set(&mut self, slot: Slot, field: FieldId, audience: Audience) {
        self.overrides.insert((slot, field), audience);
        self.overridden.add(slot.run());
    }

    /// Those of `run` that have an audience of their own for a field.
    pub(crate) fn overriding(&self, run: Run, field: FieldId) -> u64 {
        let slots = run.only(self.overridden.page(run.page)).slots();
        slots.filter(|slot| self.overrides.contains_key(&(*slot, field))).fold(0, |mask, slot| mask | slot.bit())
    }

    /// Whether a client has the same sight of every entity as all but a successor do.
    pub(crate) fn are_uniform(&self, eyes: &Eyes) -> bool {
        !eyes.own.is_successor && self.private.is_unused() && self.custom.is_unused() && self.overridden.is_unused()
    }

    pub(crate) fn private(&self, page: u32) -> u64 {
        self.private.page(page)
    }

    pub(crate) fn custom(&self, page: u32) -> u64 {
        self.custom.page(page) | self.overridden.page(page)
    }

    /// The entities of which clients may have different sights.
    pub(crate) fn varied(&self) -> impl Iterator<Item = Run> {
        self.private.runs().chain(self.customised())
    }

    pub(crate) fn customised(&self) -> impl Iterator<Item = Run> {
        self.custom.runs().chain(self.overridden.runs())
    }

    /// For when these entities have gained or lost a component, or both within the tick.
    pub(super) fn reshape(&mut self, state: &State, component: ComponentId, run: Run) {
        let is_uniform =
            |field: &FieldDef| field.audience.by_ownership().is_some_and(|(owner, others)| owner == others);
        let shed = if state.schema.component_info(component).def.fields.iter().all(is_uniform) {
            self.overridden.page(run.page)
        } else {
            let holders = state.store.rows(component, run.page).map_or(0, |rows| rows.1);
            !holders | self.private(run.page) | self.custom(run.page)
        };
        if run.mask & shed != 0 {
            self.shed.add(run.only(shed));
        }
        self.reclassify(state, run.page);
    }

    /// For when a page's entities have gained or lost components.
    pub(super) fn reclassify(&mut self, state: &State, page: u32) {
        let whole = Run { page, mask: u64::MAX };
        self.private.remove(whole);
        self.custom.remove(whole);
        for &component in state.store.pages.components(page) {
            let holders = whole.only(state.store.rows(component, page).map_or(0, |rows| rows.1));
            for field in &state.schema.component_info(component).def.fields {
                match field.audience {
                    Audience::Owner | Audience::AllButOwner | Audience::FirstSendThenOwner => self.private.add(holders),
                    Audience::Group(_) | Audience::Clients(_) => self.custom.add(holders),
                    Audience::Everyone | Audience::FirstSend | Audience::Server => {}
                }
            }
        }
    }

    pub(super) fn release(&mut self, slot: Slot) {
        self.shed.remove(slot.run());
        if self.overridden.contains(slot) {
            self.overridden.remove(slot.run());
            self.frozen.extract_if((slot, FieldId(0))..=(slot, FieldId(u32::MAX)), |_| true).for_each(drop);
            self.overrides.extract_if((slot, FieldId(0))..=(slot, FieldId(u32::MAX)), |_, _| true).for_each(drop);
        }
    }
}

impl Audience {
    /// The access of the owner and of the others, if nothing else matters.
    pub(crate) fn by_ownership(&self) -> Option<(Access, Access)> {
        Some(match self {
            Audience::Everyone => (Access::Full, Access::Full),
            Audience::Owner => (Access::Full, Access::Hidden),
            Audience::AllButOwner => (Access::Hidden, Access::Full),
            Audience::FirstSend => (Access::First, Access::First),
            Audience::FirstSendThenOwner => (Access::Full, Access::First),
            Audience::Server => (Access::Hidden, Access::Hidden),
            Audience::Group(_) | Audience::Clients(_) => return None,
        })
    }

    pub(crate) fn access(&self, eyes: &Eyes, slot: Slot) -> Access {
        let chosen = match (self, self.by_ownership()) {
            (_, Some((owner, _))) if eyes.as_owner(slot.page()) & slot.bit() != 0 => return owner,
            (_, Some((_, others))) => return others,
            (Audience::Group(group), _) => eyes.through.groups.contains(group),
            (Audience::Clients(clients), _) => eyes.is_among(clients),
            _ => false,
        };
        if chosen { Access::Full } else { Access::Hidden }
    }
}

/// One client, looking at entities of which it has one sight.
#[derive(Debug)]
pub(crate) struct Looker<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) audiences: &'a Audiences,
    pub(crate) eyes: Eyes<'a>,
    pub(crate) sight: Sight,
}

impl Sights for Looker<'_> {
    fn has_overrides(&self) -> bool {
        matches!(self.sight, Sight::Client(_))
    }

    fn sees_all(&self) -> bool {
        self.sight == Sight::Everything
    }

    fn access(&self, slot: Slot, field: FieldId) -> Access {
        let audience = self.audiences.of(self.schema, slot, field);
        // A shared block must follow from its sight alone, not from the client that happened to need it first.
        match (self.sight, audience.by_ownership()) {
            (Sight::Client(_) | Sight::Everything, _) => self.audiences.access(self.schema, &self.eyes, slot, field),
            (Sight::Owner, Some((owner, _))) => owner,
            (Sight::Others, Some((_, others))) => others,
            (_, None) => Access::Hidden,
        }
    }

    fn is_overridden(&self, slot: Slot, field: FieldId) -> bool {
        self.audiences.overriding(slot.run(), field) != 0
    }
}
