//! What the manual says becomes of users' entities, worked out naively.

use std::collections::BTreeMap;

use statecast::{EntityId, LeavePolicy};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Thing {
    pub(super) coins: u32,
    pub(super) persists: bool,
    pub(super) parent: Option<EntityId>,
    pub(super) owner: Option<EntityId>,
    /// A controller's.
    pub(super) user: Option<&'static str>,
    pub(super) pawn: Option<EntityId>,
}

pub(super) type Things = BTreeMap<EntityId, Thing>;

#[derive(Clone, Default)]
pub(super) struct Ledger {
    pub(super) world: Things,
    pub(super) away: BTreeMap<&'static str, Things>,
}

/// Drops the links to all that is not there.
fn cut_links(things: &mut Things) {
    let here: Vec<_> = things.keys().copied().collect();
    for thing in things.values_mut() {
        for link in [&mut thing.parent, &mut thing.owner, &mut thing.pawn] {
            link.take_if(|other| !here.contains(other));
        }
    }
}

impl Ledger {
    pub(super) fn thing(&mut self, entity: EntityId) -> &mut Thing {
        self.world.get_mut(&entity).unwrap()
    }

    pub(super) fn controller(&self, user: &str) -> Option<EntityId> {
        self.world.iter().find(|it| it.1.user == Some(user)).map(|it| *it.0)
    }

    /// An entity that changes hands is nobody's pawn.
    pub(super) fn set_owner(&mut self, entity: EntityId, owner: Option<EntityId>) {
        if std::mem::replace(&mut self.thing(entity).owner, owner) != owner {
            self.world.values_mut().for_each(|thing| _ = thing.pawn.take_if(|pawn| *pawn == entity));
        }
    }

    pub(super) fn possess(&mut self, controller: EntityId, pawn: EntityId) {
        self.thing(controller).pawn.into_iter().for_each(|last| self.set_owner(last, None));
        self.set_owner(pawn, Some(controller));
        self.thing(controller).pawn = Some(pawn);
    }

    /// `top` and all that hangs from it, nearest first.
    fn below(&self, top: EntityId, with_owned: bool) -> Vec<EntityId> {
        let mut found = vec![top];
        let hangs = |thing: &Thing, found: &[EntityId]| {
            thing.parent.into_iter().chain(thing.owner.filter(|_| with_owned)).any(|above| found.contains(&above))
        };
        while let Some(next) = self.world.iter().find(|it| !found.contains(it.0) && hangs(it.1, &found)) {
            found.push(*next.0);
        }
        found
    }

    fn take(&mut self, entities: &[EntityId]) -> Things {
        let taken = self.world.extract_if(.., |entity, _| entities.contains(entity)).collect();
        cut_links(&mut self.world);
        taken
    }

    pub(super) fn despawn(&mut self, entity: EntityId) {
        self.take(&self.below(entity, false));
    }

    fn user_of(&self, entity: EntityId) -> Option<&str> {
        let thing = &self.world[&entity];
        thing.owner.map_or(thing.user, |owner| self.user_of(owner))
    }

    pub(super) fn leave(&mut self, user: &'static str, policy: LeavePolicy) {
        let Some(controller) = self.controller(user).filter(|_| policy != LeavePolicy::Keep) else { return };
        let is_anothers = |ledger: &Ledger, entity| ledger.user_of(entity).is_some_and(|other| other != user);
        let leaving = loop {
            let leaving = self.below(controller, policy == LeavePolicy::Despawn);
            let Some(passenger) = leaving.iter().find(|entity| is_anothers(self, **entity)) else { break leaving };
            self.thing(*passenger).parent = None;
        };
        self.thing(controller).pawn.take_if(|pawn| !leaving.contains(pawn));
        let mut things = self.take(&leaving);
        things.retain(|_, thing| thing.persists);
        self.away.insert(user, things);
    }

    /// Returns whether the user has been here before.
    pub(super) fn join(&mut self, user: &'static str, controller: EntityId) -> bool {
        self.world.extend(self.away.remove(user).into_iter().flatten());
        cut_links(&mut self.world);
        let former = self.controller(user);
        let new = Thing { persists: true, user: Some(user), ..Thing::default() };
        let thing = former.and_then(|former| self.world.remove(&former)).unwrap_or(new);
        self.world.insert(controller, thing);
        for link in self.world.values_mut().flat_map(|thing| [&mut thing.parent, &mut thing.owner]) {
            *link = link.map(|other| if Some(other) == former { controller } else { other });
        }
        former.is_some()
    }

    /// Those who were playing count as having left.
    pub(super) fn reopen(&mut self, policy: LeavePolicy) {
        self.world.retain(|_, thing| thing.persists);
        cut_links(&mut self.world);
        let users: Vec<_> = self.world.values().filter_map(|thing| thing.user).collect();
        users.into_iter().for_each(|user| self.leave(user, policy));
    }
}
