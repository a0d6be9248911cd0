//! The components that say how an entity is replicated: who owns it, who writes it, who sees it, and how urgently.
//!
//! They are immutable, so observers note each change and a tick searches for none.

use std::collections::BTreeSet;

use bevy_app::App;
use bevy_ecs::entity::EntityHashSet;
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use statecast::{ClientId, EntityId, Error, Name, Server, Visibility};

use crate::entities::{edit, entity_of, id_of};
use crate::error::{attempt, not_allowed};
use crate::{Controller, NetEntities, NetId, NetServer, Smooth, home};

/// The entity that owns this one. A player owns all that hangs from its controller, and may make calls on it.
///
/// The server sets it. A client has it while it sees the owner.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[relationship(relationship_target = Owns)]
pub struct Owner(pub Entity);

/// The entities whose [`Owner`] this is.
#[derive(Component, Debug, Default)]
#[relationship_target(relationship = Owner)]
pub struct Owns(Vec<Entity>);

/// On a server, makes the entity the pawn of that controller, which then owns it and gives it its input.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[relationship(relationship_target = Pawn)]
pub struct PawnOf(pub Entity);

/// On a server, the entity that a controller possesses.
#[derive(Component, Debug)]
#[relationship_target(relationship = PawnOf)]
pub struct Pawn(Entity);

impl Pawn {
    /// The pawn.
    pub fn get(&self) -> Entity {
        self.0
    }
}

/// On a server, gives the player of that controller authority over the entity. It goes when the player gives it back or
/// leaves.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable)]
pub struct Authority(pub Entity);

/// On a server, which players see an entity. The order of the rules is that of [`Visibility`].
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
#[component(immutable)]
#[non_exhaustive]
pub enum NetVisibility {
    /// Every player. It is so without this component.
    #[default]
    Always,
    /// The player that owns it.
    OwnerOnly,
    /// Nobody, not even its owner.
    Hidden,
    /// The players of these controllers, and no others.
    Clients(Vec<Entity>),
    /// The players in this [group](Server::join_group).
    Group(Name),
    /// Players whose pawn is in range of its `Transform`, or of another `#[net(position)]` field.
    Distance,
    /// Those that see its [`Owner`].
    AsOwner,
    /// Those that see its parent.
    AsParent,
    /// Those that the game's own [rule](Server::apply_rule) last approved.
    Rule,
}

/// On a server, the entity's share of a budget that is too small. It is 1 without this, and 2 is sent twice as often.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable)]
pub struct Priority(pub f32);

/// On a server, how many times a second, at most, the entity's changes are sent.
#[derive(Component, Clone, Copy, Debug, PartialEq)]
#[component(immutable)]
pub struct SendRate(pub f64);

/// In the order in which they are applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Link {
    Parent,
    Owner,
    Pawn,
    Authority,
    Visibility,
    Priority,
    SendRate,
}

#[derive(Resource, Default)]
pub(crate) struct Links {
    /// On a server, what the game has changed since statecast last heard.
    changed: BTreeSet<(Link, Entity)>,
    /// On a client, the entities whose owners are not here.
    ownerless: EntityHashSet,
}

pub(crate) fn plugin(app: &mut App) {
    app.init_resource::<Links>();
    follow::<ChildOf>(app, Link::Parent);
    follow::<Owner>(app, Link::Owner);
    follow::<PawnOf>(app, Link::Pawn);
    follow::<Authority>(app, Link::Authority);
    follow::<NetVisibility>(app, Link::Visibility);
    follow::<Priority>(app, Link::Priority);
    follow::<SendRate>(app, Link::SendRate);
}

fn follow<C: Component>(app: &mut App, link: Link) {
    type Seen<'w, 's> =
        (Query<'w, 's, (), (With<NetId>, Allow<Disabled>)>, Option<Res<'w, NetServer>>, ResMut<'w, Links>);
    let note = move |entity: Entity, (replicated, server, mut links): Seen| {
        if server.is_some() && replicated.contains(entity) {
            links.changed.insert((link, entity));
        }
    };
    app.add_observer(move |insert: On<Insert, C>, seen: Seen| note(insert.entity, seen));
    app.add_observer(move |remove: On<Remove, C>, seen: Seen| note(remove.entity, seen));
}

/// Notes all that an entity had before it was given its id, and the links of others to it.
pub(crate) fn note_all(world: &mut World, entity: Entity) {
    let Some(has) = world.get_entity(entity).ok().filter(|_| world.contains_resource::<NetServer>()) else { return };
    let own = [
        (Link::Parent, has.contains::<ChildOf>()),
        (Link::Owner, has.contains::<Owner>()),
        (Link::Pawn, has.contains::<PawnOf>()),
        (Link::Authority, has.contains::<Authority>()),
    ];
    let children = has.get::<Children>().into_iter().flat_map(|it| it.iter()).map(|child| (Link::Parent, child));
    let owned = has.get::<Owns>().into_iter().flat_map(|it| it.iter()).map(|owned| (Link::Owner, owned));
    let own = own.into_iter().chain(policy(has)).filter(|link| link.1).map(|link| (link.0, entity));
    let all: Vec<_> = own.chain(children).chain(owned).collect();
    world.resource_mut::<Links>().changed.extend(all);
}

/// Notes what an entity has that only a server acts on, for a client that has become one.
pub(crate) fn note_policy(world: &mut World, entity: Entity) {
    let Ok(has) = world.get_entity(entity) else { return };
    let own: Vec<_> = policy(has).into_iter().filter(|link| link.1).map(|link| (link.0, entity)).collect();
    world.resource_mut::<Links>().changed.extend(own);
}

fn policy(has: EntityRef) -> [(Link, bool); 3] {
    [
        (Link::Visibility, has.contains::<NetVisibility>()),
        (Link::Priority, has.contains::<Priority>()),
        (Link::SendRate, has.contains::<SendRate>()),
    ]
}

/// Notes the entities that list a controller among their viewers, since it stands for another client now.
pub(crate) fn note_audiences_of(world: &mut World, controller: Entity) {
    let mut all = world.query_filtered::<(Entity, &NetVisibility), Allow<Disabled>>();
    let lists = |rule: &NetVisibility| matches!(rule, NetVisibility::Clients(players) if players.contains(&controller));
    let listing: Vec<_> = all.iter(world).filter(|it| lists(it.1)).map(|it| (Link::Visibility, it.0)).collect();
    world.resource_mut::<Links>().changed.extend(listing);
}

/// On a server, tells statecast what the game has changed. What statecast refuses is put back.
pub(crate) fn apply(world: &mut World) {
    let mut changed = Vec::from_iter(std::mem::take(&mut world.resource_mut::<Links>().changed));
    changed.retain(|(_, entity)| world.get_entity(*entity).is_ok());
    let changed: Vec<_> = changed.into_iter().filter_map(|it| Some((it.0, it.1, id_of(world, it.1)?))).collect();
    if changed.is_empty() {
        return;
    }
    // Two that swap places would otherwise be a cycle halfway.
    for &(_, entity, id) in changed.iter().filter(|change| change.0 == Link::Parent) {
        let parent = world.get::<ChildOf>(entity).and_then(|parent| id_of(world, parent.0));
        let mut server = world.resource_mut::<NetServer>();
        if server.world().parent(id) != parent {
            _ = server.world_mut().set_parent(id, None);
        }
    }
    let mut unsure = Vec::new();
    for (link, entity, id) in changed {
        let set = |world: &mut World| {
            world.resource_scope(|world, mut server: Mut<NetServer>| set(world, &mut server, link, entity, id))
        };
        if attempt(world, Some(entity), set).is_none() || matches!(link, Link::Owner | Link::Pawn) {
            unsure.push((link, entity));
        }
    }
    unsure.into_iter().for_each(|(link, entity)| mirror(world, entity, link));
}

fn client_of(world: &World, controller: Entity, component: &str) -> Result<ClientId, Error> {
    let text = || format!("`{component}` names entity {controller}, which is not the `Controller` of a player");
    world.get::<Controller>(controller).map(|controller| controller.client).ok_or_else(|| not_allowed(text()))
}

fn possessor(server: &Server, id: EntityId) -> Option<ClientId> {
    server.world().owning_client(id).filter(|client| server.pawn(*client) == Some(id))
}

fn set(world: &World, server: &mut Server, link: Link, entity: Entity, id: EntityId) -> Result<(), Error> {
    let entities = world.resource::<NetEntities>();
    let is_despawned = |id| entities.entity(id).is_some_and(|entity| world.get_entity(entity).is_err());
    match link {
        _ if !server.world().contains(id) => Ok(()),
        // Bevy has taken the link off along with the owner. What follows from that is statecast's to say.
        Link::Owner | Link::Pawn
            if world.get::<Owner>(entity).is_none()
                && world.get::<PawnOf>(entity).is_none()
                && server.world().owner(id).is_some_and(is_despawned) =>
        {
            Ok(())
        }
        // A parent that is not replicated, such as the root of a scene, is this side's own business.
        Link::Parent => match world.get::<ChildOf>(entity).and_then(|parent| entities.id(parent.0)) {
            parent if parent == server.world().parent(id) => Ok(()),
            parent => server.world_mut().set_parent(id, parent),
        },
        Link::Owner => {
            let owner = world.get::<Owner>(entity).map(|owner| entities.require(owner.0)).transpose()?;
            server.world_mut().set_owner(id, owner)
        }
        Link::Pawn => match world.get::<PawnOf>(entity) {
            Some(pawn) => server.possess(client_of(world, pawn.0, "PawnOf")?, id),
            None => possessor(server, id).map_or(Ok(()), |client| server.unpossess(client)),
        },
        Link::Authority => {
            let holder = world.get::<Authority>(entity).map(|holder| client_of(world, holder.0, "Authority"));
            server.set_authority(id, holder.transpose()?)
        }
        Link::Visibility => server.set_visibility(id, visibility(world, entity)),
        Link::Priority => server.set_priority(id, world.get::<Priority>(entity).map_or(1.0, |priority| priority.0)),
        Link::SendRate => server.set_send_rate(id, world.get::<SendRate>(entity).map(|rate| rate.0)),
    }
}

fn visibility(world: &World, entity: Entity) -> Visibility {
    match world.get::<NetVisibility>(entity) {
        None if world.get::<Controller>(entity).is_some() => Visibility::OwnerOnly,
        None | Some(NetVisibility::Always) => Visibility::Always,
        Some(NetVisibility::OwnerOnly) => Visibility::OwnerOnly,
        Some(NetVisibility::Hidden) => Visibility::Hidden,
        Some(NetVisibility::Clients(players)) => Visibility::Clients(
            players.iter().filter_map(|player| Some(world.get::<Controller>(*player)?.client)).collect(),
        ),
        Some(NetVisibility::Group(group)) => Visibility::Group(group.clone()),
        Some(NetVisibility::Distance) => Visibility::Distance,
        Some(NetVisibility::AsOwner) => Visibility::AsOwner,
        Some(NetVisibility::AsParent) => Visibility::AsParent,
        Some(NetVisibility::Rule) => Visibility::Rule,
    }
}

pub(crate) fn mirror_all(world: &mut World, entity: Entity) {
    [Link::Parent, Link::Owner, Link::Authority].into_iter().for_each(|link| mirror(world, entity, link));
}

/// Makes a component say what statecast does. Possessing sets the owner, so those two go together.
pub(crate) fn mirror(world: &mut World, entity: Entity, link: Link) {
    let Some((id, home)) = id_of(world, entity).zip(home::world(world)) else { return };
    let server = world.get_resource::<NetServer>();
    let here = |id: Option<EntityId>| entity_of(world, id?).filter(|entity| world.get_entity(*entity).is_ok());
    match link {
        _ if !home.contains(id) => {}
        Link::Parent => {
            let screen = home::remote(world).filter(|_| world.get::<Smooth>(entity).is_some());
            let parent = screen.map_or_else(|| home.parent(id), |client| client.shown_parent(id));
            let is_local = world.get::<ChildOf>(entity).is_some_and(|parent| id_of(world, parent.0).is_none());
            // A parent that is only shown has lost its id already.
            if here(parent).is_some() || parent.is_none() && !is_local {
                put(world, entity, link, here(parent).map(ChildOf));
            }
        }
        Link::Owner | Link::Pawn => {
            let owner = here(home.owner(id));
            let is_pawn = server.is_some_and(|server| possessor(server, id).is_some());
            if server.is_none() && owner.is_none() && home.owner(id).is_some() {
                world.resource_mut::<Links>().ownerless.insert(entity);
            }
            put(world, entity, Link::Owner, owner.map(Owner));
            put(world, entity, Link::Pawn, owner.filter(|_| is_pawn).map(PawnOf));
        }
        Link::Authority => put(world, entity, link, here(server.and(home.authority(id))).map(Authority)),
        Link::Visibility | Link::Priority | Link::SendRate => {}
    }
}

/// A change of the game's that statecast has yet to hear of is newer, and stands.
fn put<C: Component + PartialEq>(world: &mut World, entity: Entity, link: Link, component: Option<C>) {
    if world.get::<C>(entity) == component.as_ref() || world.resource::<Links>().changed.contains(&(link, entity)) {
        return;
    }
    edit(world, entity, |entity| match component {
        Some(component) => _ = entity.insert(component),
        None => _ = entity.remove::<C>(),
    });
    world.resource_mut::<Links>().changed.remove(&(link, entity));
}

/// On a client, an owner is about to go. What it owns is linked to it again if it comes back.
pub(crate) fn orphan(world: &mut World, owner: Entity) {
    let owned: Vec<_> = world.get::<Owns>(owner).into_iter().flat_map(|owns| owns.iter()).collect();
    world.resource_mut::<Links>().ownerless.extend(owned);
}

/// On a client, links entities to the owners that have arrived.
pub(crate) fn find_owners(world: &mut World) {
    for entity in std::mem::take(&mut world.resource_mut::<Links>().ownerless) {
        mirror(world, entity, Link::Owner);
    }
}
