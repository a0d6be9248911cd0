//! What clients make, write and ask for, and the server's own say over authority.

use statecast::{Access, Audience, ClientId, ComponentId, EntityId, Error, RequestId, RequestKind, Role, Type, Value};

use crate::checker::brief;
use crate::checker::state::{State, is_server_only};
use crate::random::audit::read;
use crate::random::dealings::Asked;
use crate::random::game::Game;
use crate::random::model::Handle;
use crate::random::values::Source;

/// A client that is connected and staying, in a game that has requests.
fn dealer(game: &mut Game) -> Option<ClientId> {
    let client = game.client().filter(|client| game.profile.has_requests && game.stays(*client))?;
    game.sim.client(client).id()
}

/// One of a client's entities for which `test` holds.
fn choose(game: &mut Game, client: ClientId, test: impl Fn(&Game, EntityId) -> bool) -> Option<EntityId> {
    let mut entities: Vec<EntityId> = game.sim.client(client).world().entities().filter(|it| test(game, *it)).collect();
    entities.sort_unstable();
    game.dice.pick(entities)
}

/// One that was accepted and torn off may be on any client, whose own it then is, before its maker has the verdict.
fn is_offered(game: &Game, client: ClientId, entity: EntityId) -> bool {
    game.sim.client(client).confirmed_tick(entity).is_none()
        && game.dealings.asked.values().any(|asked| asked.entity == entity && asked.kind == RequestKind::Spawn)
}

fn is_servers(game: &Game, client: ClientId, entity: EntityId) -> bool {
    let client = game.sim.client(client);
    client.role(entity) != Some(Role::Authority) || client.has_authority(entity)
}

/// An entity whose writes the client sends.
fn writable(game: &mut Game) -> Option<(ClientId, EntityId)> {
    let client = dealer(game)?;
    let may_write = |game: &Game, entity| {
        game.sim.client(client).has_authority(entity)
            || !is_servers(game, client, entity) && is_offered(game, client, entity)
    };
    Some((client, choose(game, client, may_write)?))
}

fn source(game: &mut Game, client: ClientId) -> Source {
    let world = game.sim.client(client).world();
    let mut entities: Vec<EntityId> = world.entities().filter(|entity| is_servers(game, client, *entity)).collect();
    entities.sort_unstable();
    Source { dice: game.dice.fork(), entities, may_be_large: game.profile.has_large_values }
}

/// The components that a client has heard of and may write to.
fn known_components(game: &Game, client: ClientId) -> Vec<ComponentId> {
    let schema = game.sim.client(client).world().schema();
    let known = game.model.components.keys().copied().filter(|component| schema.component(*component).is_some());
    known.filter(|component| !is_server_only(schema, *component)).collect()
}

fn insert(game: &mut Game, client: ClientId, entity: EntityId, component: ComponentId) -> Option<()> {
    let mut source = source(game, client);
    let fields = game.dice.some(0.7, game.model.components[&component].iter().map(|field| &game.model.fields[field]));
    let plain = fields.into_iter().filter(|def| def.ty != Type::Trigger && def.audience != Audience::Server);
    let values = Value::record(plain.map(|def| (def.name.clone(), source.fresh(&def.ty))));
    game.tell(format_args!("client {client} inserts {component:?} into {entity} with {}", brief(&values)));
    let inserted = game.sim.client_mut(client).world_mut().insert_values(entity, component, &values);
    game.accept(inserted)
}

fn note(game: &mut Game, made: Result<RequestId, Error>, entity: EntityId, kind: RequestKind) -> Option<()> {
    let id = game.accept_unless_busy(made)?;
    game.tell(format_args!("request {id} is for {kind:?} of {entity}"));
    let made = (kind == RequestKind::Spawn).then(|| State::read_draft(game.sim.client(id.client()).world(), entity));
    game.dealings.asked.insert(id, Asked { entity, kind, made, is_accepted: None });
    Some(())
}

pub(super) fn offer(game: &mut Game) -> Option<()> {
    let client = dealer(game).filter(|_| game.model.living().count() < game.profile.entities + 12)?;
    let world = game.sim.client_mut(client).world_mut();
    let prefabs = game.model.prefabs.keys().copied().filter(|prefab| world.schema().prefab(*prefab).is_some());
    let spawned = match game.dice.pick(prefabs).filter(|_| game.dice.chance(0.4)) {
        Some(prefab) => world.spawn_prefab(prefab, ()),
        None => world.spawn(()),
    };
    let entity = game.accept(spawned)?;
    for component in game.dice.some(0.45, known_components(game, client)) {
        insert(game, client, entity, component);
    }
    let made = game.sim.client_mut(client).replicate(entity);
    note(game, made, entity, RequestKind::Spawn)
}

pub(crate) fn write_as_holder(game: &mut Game) -> Option<()> {
    let (client, entity) = writable(game)?;
    let (state, mut source) = (State::read_draft(game.sim.client(client).world(), entity), source(game, client));
    let is_undisputed = game.dealings.undisputed.is_some();
    let is_open = |field| match is_undisputed {
        true => game.sim.server().access(client, entity, field) == Ok(Access::Full),
        false => true,
    };
    let cells = state.cells().filter(|cell| game.model.fields[&cell.field].audience != Audience::Server);
    let cells: Vec<_> = cells.filter(|cell| is_open(cell.field)).collect();
    let cell = game.dice.pick(cells)?;
    let ty = &game.model.fields[&cell.field].ty;
    let mut value = if source.dice.chance(0.5) { source.near(ty, &cell.value) } else { source.fresh(ty) };
    if !source.names_only_known(&value) {
        value = source.fresh(ty);
    }
    game.tell(format_args!("client {client} sets {:?} of {entity} to {}", cell.field, brief(&value)));
    let world = game.sim.client_mut(client).world_mut();
    let written = world.set_field(entity, cell.field, value);
    if let Some((all, reads)) = game.dealings.undisputed.as_mut().zip(read(world, entity, cell.field)) {
        all.insert((client, entity, cell.field), reads);
    }
    game.accept(written)
}

pub(super) fn reshape_as_holder(game: &mut Game) -> Option<()> {
    let (client, entity) = writable(game)?;
    let component = game.dice.pick(known_components(game, client))?;
    let world = game.sim.client_mut(client).world_mut();
    if !world.components(entity).any(|has| has == component) {
        return insert(game, client, entity, component);
    }
    let removed = world.remove_component(entity, component);
    game.tell(format_args!("client {client} removes {component:?} from {entity}"));
    game.accept(removed)
}

pub(super) fn write_without_authority(game: &mut Game) -> Option<()> {
    let client = dealer(game)?;
    let entity = choose(game, client, |game, entity| {
        let client = game.sim.client(client);
        client.role(entity) != Some(Role::Authority) && !client.is_predicted(entity)
    })?;
    let world = game.sim.client_mut(client).world_mut();
    let field = State::read_draft(world, entity).cells().next()?.field;
    let written = world.set_field(entity, field, game.model.fields[&field].default.clone());
    game.accept_if(false, written);
    Some(())
}

pub(super) fn ask_for_authority(game: &mut Game) -> Option<()> {
    let client = dealer(game)?;
    let entity =
        choose(game, client, |game, entity| is_servers(game, client, entity) || is_offered(game, client, entity))?;
    let made = game.sim.client_mut(client).request_authority(entity);
    note(game, made, entity, RequestKind::Authority)
}

pub(super) fn ask_to_despawn(game: &mut Game) -> Option<()> {
    let client = dealer(game)?;
    let entity =
        choose(game, client, |game, entity| is_servers(game, client, entity) || is_offered(game, client, entity))?;
    let made = game.sim.client_mut(client).request_despawn(entity);
    note(game, made, entity, RequestKind::Despawn)
}

/// Asks for what is always refused. Verdicts come in order, so its own shows that the earlier ones have come.
pub(super) fn flush(game: &mut Game, client: ClientId) -> Option<()> {
    let controller = game.sim.client(client).controller()?;
    let made = game.sim.client_mut(client).request_despawn(controller);
    note(game, made, controller, RequestKind::Despawn)
}

pub(super) fn release(game: &mut Game) -> Option<()> {
    let client = dealer(game)?;
    let entity = choose(game, client, |game, entity| game.sim.client(client).has_authority(entity))?;
    let released = game.sim.client_mut(client).release_authority(entity);
    game.accept_unless_busy(released)?;
    game.tell(format_args!("client {client} gives back {entity}"));
    game.dealings.released.insert((client, entity));
    Some(())
}

pub(super) fn set_authority(game: &mut Game) -> Option<()> {
    let handle = game.entity().filter(|_| game.profile.has_requests)?;
    let holder = game.client().filter(|_| game.dice.chance(0.8));
    grant(game, handle, holder)
}

pub(super) fn grant(game: &mut Game, handle: Handle, holder: Option<ClientId>) -> Option<()> {
    let entity = &game.model[handle];
    let (id, is_valid) = (entity.id, holder.is_none() || !entity.is_controller && !entity.is_torn);
    let set = game.sim.server_mut().set_authority(id, holder);
    game.accept_if(is_valid, set)?;
    game.tell(format_args!("give authority over {id} to {holder:?}"));
    game.model.set_holder(handle, holder);
    Some(())
}

pub(super) fn trust(game: &mut Game) -> Option<()> {
    let handle = game.entity().filter(|_| game.profile.has_requests)?;
    let (entity, is_trusted) = (game.model[handle].id, game.dice.chance(0.7));
    let component = game.dice.pick(game.model.components.keys().copied()).filter(|_| game.dice.chance(0.4));
    game.tell(format_args!("accepting changes to {component:?}, or else {entity}, unasked is {is_trusted}"));
    let set = match component {
        Some(component) => game.sim.server_mut().auto_accept_component(component, is_trusted),
        None => game.sim.server_mut().auto_accept(entity, is_trusted),
    };
    game.accept(set)
}
