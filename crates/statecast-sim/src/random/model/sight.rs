//! Who may see what, worked out afresh for every client and entity on every tick.

use std::collections::{BTreeMap, BTreeSet};

use statecast::{Audience, ClientId, Departure, EntityId, FieldId, Forced, Space, Spectate, Value, Visibility};

use super::{Handle, Model, number};
use crate::checker::{Sight, Standing, View};
use crate::random::profile::Profile;

type Point = [f64; 3];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Source {
    Pawn,
    Entity(EntityId),
    Fixed(Point),
}

#[derive(Clone, Debug)]
pub(crate) struct Eye {
    pub(crate) source: Source,
    pub(crate) radius: Option<f64>,
    pub(crate) near: BTreeSet<Handle>,
}

#[derive(Debug)]
pub(crate) struct Viewer {
    pub(crate) controller: Handle,
    pub(crate) groups: BTreeSet<&'static str>,
    pub(crate) forced: BTreeMap<Handle, Forced>,
    pub(crate) approved: BTreeSet<Handle>,
    pub(crate) eyes: Vec<Eye>,
    pub(crate) spectates: Option<Spectate>,
    /// At the last tick. Of entities that ended before it, these are all that it can still see, and perhaps more.
    pub(crate) visible: BTreeSet<Handle>,
    /// Until it is ready for the level, the most that it may see.
    pub(crate) waiting: Option<BTreeSet<Handle>>,
    /// The life that it last saw of each entity.
    lives: BTreeMap<EntityId, Handle>,
    /// The entities that may come back, and whose end it has yet to acknowledge.
    pub(crate) unacknowledged: BTreeSet<EntityId>,
}

impl Viewer {
    pub(super) fn new(controller: Handle, is_waiting: bool) -> Viewer {
        let eyes = vec![Eye { source: Source::Pawn, radius: None, near: BTreeSet::new() }];
        let (groups, forced, approved, visible, lives, unacknowledged) = Default::default();
        Viewer {
            controller,
            groups,
            forced,
            approved,
            eyes,
            spectates: None,
            visible,
            lives,
            unacknowledged,
            waiting: is_waiting.then(BTreeSet::new),
        }
    }
}

/// One client's sight, part of which it may have borrowed.
struct Looker<'a> {
    model: &'a Model,
    own: &'a Viewer,
    /// Whose viewpoints, groups and rule count.
    through: &'a Viewer,
    /// Whose private sight counts: its own, and perhaps another's.
    selves: [ClientId; 2],
}

impl Model {
    /// Ends the tick, and reports what each client may hold.
    pub(crate) fn tick(&mut self, profile: &Profile, mut report: impl FnMut(ClientId, EntityId, Standing)) {
        self.release_leavers(profile.leave_policy);
        let clients: Vec<ClientId> = self.viewers.keys().copied().collect();
        clients.iter().for_each(|client| self.look_round(*client, profile));

        let is_kept = |handle: &Handle| {
            let entity = &self[*handle];
            !entity.is_torn && entity.ended.is_some_and(|(why, _)| why == Departure::TornOff || entity.is_called)
        };
        let lingering: BTreeSet<Handle> =
            self.current.iter().copied().filter(is_kept).flat_map(|handle| self.lineage(handle)).collect();
        for client in clients {
            let looker = self.looker(client);
            let visible = looker.visible();
            for &handle in self.current.iter().filter(|handle| !self[**handle].is_torn && looker.is_its_life(**handle))
            {
                let standing = match self[handle].ended {
                    _ if !visible.contains(&handle) => Standing::Unseen,
                    None => Standing::Seen(looker.view(handle)),
                    Some((why, _)) if lingering.contains(&handle) => {
                        Standing::Lingering(why, Some(looker.view(handle)))
                    }
                    Some((why, _)) => Standing::Gone(why),
                };
                if self[handle].ended.is_none() || standing != Standing::Unseen || looker.own.visible.contains(&handle)
                {
                    report(client, self[handle].id, standing);
                }
            }
            self.viewers.entry(client).and_modify(|viewer| {
                viewer.lives.extend(visible.iter().map(|handle| (self.entities[handle.0].id, *handle)));
                viewer.visible = visible;
            });
        }
        self.current.retain(|handle| self.entities[handle.0].ended.is_none() || lingering.contains(handle));
    }

    fn position(&self, handle: Handle, space: Space) -> Option<Point> {
        let cell = self[handle].state.cells().find(|cell| self.fields[&cell.field].is_position)?;
        let Value::List(parts) = &cell.value else { return None };
        let (x, y) = (number(&parts[0])?, number(&parts[1])?);
        Some(parts.get(2).and_then(number).map_or([x, y, 0.0], |z| project([x, y, z], space)))
    }

    /// Measures from each of a client's viewpoints to each entity that is seen by distance.
    fn look_round(&mut self, client: ClientId, profile: &Profile) {
        let mut eyes = self.viewers[&client].eyes.clone();
        for eye in &mut eyes {
            let from = match eye.source {
                Source::Pawn => self.pawn(client).and_then(|pawn| self.position(pawn, profile.space)),
                Source::Entity(id) => self.find(id).and_then(|handle| self.position(handle, profile.space)),
                Source::Fixed(point) => Some(project(point, profile.space)),
            };
            let is_near = |handle: &Handle| {
                let radius = self[*handle].radius.or(eye.radius).unwrap_or(profile.view_radius);
                let reach = if eye.near.contains(handle) { radius * (1.0 + profile.hysteresis) } else { radius };
                let apart = |(a, b): (Point, Point)| (a[0] - b[0]).hypot(a[1] - b[1]).hypot(a[2] - b[2]);
                from.zip(self.position(*handle, profile.space)).is_some_and(|pair| apart(pair) <= reach)
            };
            let ranged = self.current.iter().copied().filter(|handle| self[*handle].visibility == Visibility::Distance);
            eye.near = ranged.filter(is_near).collect();
        }
        self.viewers.entry(client).and_modify(|viewer| viewer.eyes = eyes);
    }

    fn looker(&self, client: ClientId) -> Looker<'_> {
        let own = &self.viewers[&client];
        let (target, private) = match own.spectates {
            Some(Spectate::Public(target)) => (target, client),
            Some(Spectate::Private(target)) => (target, target),
            _ => (client, client),
        };
        Looker { model: self, own, through: &self.viewers[&target], selves: [client, private] }
    }

    fn ended_earlier(&self, handle: Handle) -> bool {
        self[handle].ended.is_some_and(|(_, tick)| tick < self.now)
    }

    /// An entity that lingers loses its link to an owner that has ended, at a time that depends on the network.
    pub(crate) fn is_ownership_sure(&self, handle: Handle) -> bool {
        !self.owners(handle).skip(1).any(|owner| self.ended_earlier(owner))
    }
}

fn project([x, y, z]: Point, space: Space) -> Point {
    match space {
        Space::Xy => [x, y, 0.0],
        Space::Xz => [x, z, 0.0],
        _ => [x, y, z],
    }
}

impl Looker<'_> {
    fn owns(&self, handle: Handle) -> bool {
        self.model.owning_client(handle).is_some_and(|client| self.selves.contains(&client))
    }

    /// A client has one life of an entity at a time: the last that it saw until it has let go of that, then the newest.
    fn is_its_life(&self, handle: Handle) -> bool {
        let id = self.model[handle].id;
        let Some(newest) = self.model.newest.get(&id) else { return true };
        Some(&handle) == if self.own.unacknowledged.contains(&id) { self.own.lives.get(&id) } else { Some(newest) }
    }

    fn is_successor(&self) -> bool {
        self.model.successor == Some(self.selves[0])
    }

    fn is_among(&self, clients: &[ClientId]) -> bool {
        self.selves.iter().any(|client| clients.contains(client))
    }

    /// Its own exceptions come first. It shares what is forced off for another, and privately also what is forced on.
    fn forced(&self, handle: Handle) -> Option<Forced> {
        let is_private = self.selves[0] != self.selves[1];
        let borrowed = self.through.forced.get(&handle).filter(|forced| is_private || **forced == Forced::Off);
        self.own.forced.get(&handle).or(borrowed).copied()
    }

    /// The order that [`Visibility`] documents. `sees` answers for parents and owners.
    fn decide(&self, handle: Handle, sees: impl Fn(Handle) -> bool) -> bool {
        let entity = &self.model[handle];
        if handle == self.own.controller {
            return true;
        }
        let is_early = self.own.waiting.as_ref().is_some_and(|seen| !seen.contains(&handle));
        if entity.is_torn || is_early || !self.is_its_life(handle) || entity.parent.is_some_and(|parent| !sees(parent))
        {
            return false;
        }
        if self.is_successor() {
            return true;
        }
        if let Some(forced) = self.forced(handle) {
            return forced == Forced::On;
        }
        match &entity.visibility {
            Visibility::Hidden => false,
            Visibility::Clients(clients) => self.is_among(clients),
            _ if self.owns(handle) => true,
            Visibility::Always => true,
            Visibility::AsOwner => entity.owner.is_some_and(sees),
            Visibility::AsParent => entity.parent.is_some(),
            Visibility::Group(group) => self.through.groups.contains(group.as_str()),
            Visibility::Distance => self.through.eyes.iter().any(|eye| eye.near.contains(&handle)),
            Visibility::Rule => self.through.approved.contains(&handle),
            _ => false,
        }
    }

    /// Starts from everything and takes away, so a ring of parents and owners is seen unless one of them is hidden.
    fn visible(&self) -> BTreeSet<Handle> {
        let model = self.model;
        let may_enter = |handle: &Handle| !model.ended_earlier(*handle) || self.own.visible.contains(handle);
        let mut visible: BTreeSet<Handle> = model.current.iter().copied().filter(may_enter).collect();
        loop {
            let sees = |link: Handle| visible.contains(&link) || model.ended_earlier(link);
            let next: BTreeSet<Handle> = visible.iter().copied().filter(|handle| self.decide(*handle, sees)).collect();
            if next.len() == visible.len() {
                return next;
            }
            visible = next;
        }
    }

    fn sight(&self, handle: Handle, field: FieldId, owns: Option<bool>) -> Sight {
        let full_if = |holds: bool| if holds { Sight::Full } else { Sight::Hidden };
        match (self.model[handle].audiences.get(&field).unwrap_or(&self.model.fields[&field].audience), owns) {
            (Audience::Everyone, _) | (Audience::FirstSendThenOwner, Some(true)) => Sight::Full,
            (Audience::FirstSend, _) | (Audience::FirstSendThenOwner, Some(false)) => Sight::First,
            (Audience::Group(group), _) => full_if(self.through.groups.contains(group.as_str())),
            (Audience::Clients(clients), _) => full_if(self.is_among(clients)),
            (Audience::Owner, Some(owns)) => full_if(owns),
            (Audience::AllButOwner, Some(owns)) => full_if(!owns),
            (Audience::Owner | Audience::AllButOwner | Audience::FirstSendThenOwner, None) => Sight::Unsure,
            _ => Sight::Hidden,
        }
    }

    fn view(&self, handle: Handle) -> View {
        let (state, is_sure) = (self.model[handle].state.clone(), self.model.is_ownership_sure(handle));
        let owns = is_sure.then(|| self.owns(handle));
        let sight = |component, field| match self.sight(handle, field, owns) {
            _ if self.is_successor() => Sight::Full,
            Sight::Full if self.model[handle].unsynced.contains(&component) => Sight::First,
            sight => sight,
        };
        let fields = state.parts.iter().flat_map(|part| part.cells.iter().map(|cell| (part.component, cell.field)));
        let sights = fields.map(|(component, field)| sight(component, field)).collect();
        View {
            state,
            sights,
            is_whole: self.is_successor(),
            owned: is_sure.then(|| self.model.owning_client(handle) == Some(self.selves[0])),
        }
    }
}
