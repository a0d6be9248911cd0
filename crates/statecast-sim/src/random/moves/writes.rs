//! Writing values.

use statecast::{ComponentId, EntityId, Error, FieldDef, FieldId, Type, Value, World};

use crate::checker::brief;
use crate::checker::state::{State, references};
use crate::random::audit::{Local, read};
use crate::random::definitions::Body;
use crate::random::game::Game;
use crate::random::model::{Handle, number, round};
use crate::random::values::{ARENA, Source};
use crate::{Promise, Violation};

/// A field of some entity, among those whose definition passes `test`.
pub(super) fn field(game: &mut Game, test: impl Fn(&FieldDef) -> bool) -> Option<(Handle, FieldId)> {
    // Half of the moves go to a few entities, so that their changes overlap in flight.
    let (model, among) = (&game.model, game.dice.one_of([3, usize::MAX]));
    let cells = |handle| model[handle].state.cells().map(move |cell| (handle, cell.field));
    game.dice.pick(model.own().take(among).flat_map(cells).filter(|(_, field)| test(&model.fields[field])))
}

fn set(game: &mut Game, handle: Handle, field: FieldId, value: Value) -> Option<()> {
    let entity = game.model[handle].id;
    game.tell(format_args!("set {field:?} of {entity} to {}", brief(&value)));
    game.model.write(handle, field, &value);
    let written = game.sim.world_mut().set_field(entity, field, value);
    game.accept(written)
}

pub(super) fn write(game: &mut Game) -> Option<()> {
    let (handle, field) = field(game, |_| true)?;
    write_field(game, handle, field)
}

pub(super) fn write_field(game: &mut Game, handle: Handle, field: FieldId) -> Option<()> {
    let mut source = game.source_for(handle, field);
    let (def, old) = (&game.model.fields[&field], game.model.value(handle, field));
    let value = match source.dice.count(0..=9) {
        0 => def.default.clone(),
        1 => old.clone(),
        2..=5 => source.near(&def.ty, old),
        _ => source.fresh(&def.ty),
    };
    set(game, handle, field, value)
}

/// A, B, A.
pub(super) fn write_back(game: &mut Game) -> Option<()> {
    let (handle, field) = field(game, |_| true)?;
    let (value, mut named) = (game.model[handle].previous.get(&field)?.clone(), Vec::new());
    references(&value, &mut named);
    named.iter().all(|entity| game.model.find(*entity).is_some()).then(|| set(game, handle, field, value))?
}

pub(super) fn edit(game: &mut Game) -> Option<()> {
    let (handle, field) = field(game, |def| matches!(def.ty, Type::List(_) | Type::Set(_) | Type::Map(..)))?;
    let mut source = game.source_for(handle, field);
    let (entity, mut value) = (game.model[handle].id, game.model.value(handle, field).clone());
    let editor = Editor { world: game.sim.world_mut(), entity, field, source: &mut source };
    let edited = match (&game.model.fields[&field].ty, &mut value) {
        (Type::List(item), Value::List(items)) => editor.list(item, items),
        (Type::Set(key), Value::List(keys)) => editor.set(key, keys),
        (Type::Map(key, item), Value::Map(pairs)) => editor.map(key, item, pairs),
        _ => return None,
    };
    game.tell(format_args!("edit {field:?} of {entity} into {}", brief(&value)));
    game.model.write(handle, field, &value);
    game.accept(edited)
}

/// Makes one edit to a collection, and the same to a copy of its value.
struct Editor<'a> {
    world: &'a mut World,
    entity: EntityId,
    field: FieldId,
    source: &'a mut Source,
}

impl Editor<'_> {
    fn list(self, ty: &Type, items: &mut Vec<Value>) -> Result<(), Error> {
        let Editor { world, entity, field, source } = self;
        let (index, item) = (source.dice.count(0..=items.len()), source.fresh(ty));
        match source.dice.count(0..=4) {
            _ if index == items.len() => {
                items.push(item.clone());
                world.list_push(entity, field, item)
            }
            0 | 1 => {
                items.remove(index);
                world.list_remove(entity, field, index).map(drop)
            }
            2 => {
                items[index] = item.clone();
                world.list_set(entity, field, index, item)
            }
            _ => {
                items.insert(index, item.clone());
                world.list_insert(entity, field, index, item)
            }
        }
    }

    fn set(self, ty: &Type, keys: &mut Vec<Value>) -> Result<(), Error> {
        let Editor { world, entity, field, source } = self;
        if let Some(index) = source.dice.pick(0..keys.len()).filter(|_| source.dice.chance(0.5)) {
            return world.set_remove(entity, field, &keys.remove(index)).map(drop);
        }
        let key = source.fresh(ty);
        let rounded = round(ty, &key);
        keys.retain(|other| *other != rounded);
        keys.push(rounded);
        world.set_insert(entity, field, key).map(drop)
    }

    fn map(self, key_type: &Type, ty: &Type, pairs: &mut Vec<(Value, Value)>) -> Result<(), Error> {
        let Editor { world, entity, field, source } = self;
        let known = source.dice.pick(pairs.iter().map(|pair| &pair.0)).filter(|_| source.dice.chance(0.6)).cloned();
        let key = known.unwrap_or_else(|| source.fresh(key_type));
        let (rounded, item) = (round(key_type, &key), source.fresh(ty));
        pairs.retain(|pair| pair.0 != rounded);
        if source.dice.chance(0.4) {
            return world.map_remove(entity, field, &key).map(drop);
        }
        pairs.push((rounded, item.clone()));
        world.map_insert(entity, field, key, item)
    }
}

/// Inserts in one place until there is no room between the neighbours, and takes most of it out again.
pub(super) fn crowd_list(game: &mut Game) -> Option<()> {
    let (handle, field) = field(game, |def| matches!(def.ty, Type::List(_)))?;
    let (entity, mut source) = (game.model[handle].id, game.source_for(handle, field));
    let (Type::List(ty), Value::List(items)) = (&game.model.fields[&field].ty, game.model.value(handle, field)) else {
        return None;
    };
    let (mut items, world) = (items.clone(), game.sim.world_mut());
    let (index, count) = (source.dice.count(0..=items.len()), source.dice.one_of([4, 20, 200]));
    source.may_be_large = false;
    let added: Vec<Value> = (0..count).map(|_| source.fresh(ty)).collect();
    let edited = added.iter().try_for_each(|item| world.list_insert(entity, field, index, item.clone()));
    let edited =
        edited.and_then(|()| (2..count).try_for_each(|_| world.list_remove(entity, field, index + 1).map(drop)));
    items.splice(index..index, [added[count - 1].clone(), added[0].clone()]);
    game.tell(format_args!("crowd {field:?} of {entity} into {}", brief(&items)));
    game.model.write(handle, field, &Value::List(items));
    game.accept(edited)
}

pub(super) fn force(game: &mut Game) -> Option<()> {
    let (handle, field) = field(game, |_| true)?;
    let entity = game.model[handle].id;
    game.tell(format_args!("force {field:?} of {entity}"));
    game.model.force(handle, field);
    let forced = game.sim.world_mut().force(entity, field);
    game.accept(forced)
}

/// A field that can have a local value, with one as written and as read.
fn local_value(game: &mut Game) -> Option<(Handle, FieldId, Value, Value)> {
    // One would hide a holder's own writes from the checker.
    let (handle, field) = field(game, |def| def.ty != Type::Trigger).filter(|_| !game.profile.has_requests)?;
    let value = game.source_for(handle, field).fresh(&game.model.fields[&field].ty);
    Some((handle, field, round(&game.model.fields[&field].ty, &value), value))
}

fn lay_over(
    world: &mut World,
    entity: EntityId,
    field: FieldId,
    value: Value,
    rounded: &Value,
) -> Result<(), Violation> {
    let reads = world.set_local(entity, field, value).map(|()| read(world, entity, field));
    if reads.as_ref().is_ok_and(|reads| reads.as_ref() == Some(rounded)) {
        return Ok(());
    }
    let text = format_args!("the local value {} reads as {}", brief(rounded), brief(&reads));
    Err(Violation::new(Promise::Api, text).entity(entity))
}

pub(super) fn set_local(game: &mut Game) -> Option<()> {
    let (handle, field, rounded, value) = local_value(game)?;
    let entity = game.model[handle].id;
    game.tell(format_args!("set {field:?} of {entity} locally"));
    game.judge.note(lay_over(game.sim.world_mut(), entity, field, value, &rounded));
    game.model[handle].locals.insert(field, rounded);
    Some(())
}

pub(super) fn set_client_local(game: &mut Game) -> Option<()> {
    // A prediction starts from what the client shows, local values included, which the checker cannot follow.
    if game.profile.has_steps {
        return None;
    }
    let ((handle, field, rounded, value), client) = (local_value(game)?, game.dice.pick(game.sim.clients())?);
    let (entity, world) = (game.model[handle].id, game.sim.client_mut(client).world_mut());
    let replicated = State::read(world, entity).cell(field)?.value.clone();
    game.judge.note(lay_over(world, entity, field, value, &rounded));
    game.tell(format_args!("client {client} sets {field:?} of {entity} locally"));
    game.judge.scenes.entry(client).and_modify(|scene| scene.stop_following(entity));
    game.audit.locals.retain(|local| (local.client, local.entity, local.field) != (client, entity, field));
    game.audit.locals.push(Local { client, entity, field, value: rounded, replicated });
    Some(())
}

pub(super) fn insert(game: &mut Game) -> Option<()> {
    let (handle, component) = (game.entity()?, game.dice.pick(game.model.components.keys().copied())?);
    insert_component(game, handle, component)
}

pub(super) fn insert_component(game: &mut Game, handle: Handle, component: ComponentId) -> Option<()> {
    let mut values = Vec::new();
    for field in game.dice.some(0.7, game.model.components[&component].iter().copied()) {
        let mut source = game.source_for(handle, field);
        let def = &game.model.fields[&field];
        if def.ty != Type::Trigger {
            values
                .push((field, if def.is_position { place(&mut source, &def.ty, 0.0) } else { source.fresh(&def.ty) }));
        }
    }
    let entity = game.model[handle].id;
    game.tell(format_args!("insert {component:?} into {entity} with {}", brief(&values)));
    game.model.insert(handle, component, &values);
    let record =
        Value::record(values.into_iter().map(|(field, value)| (game.model.fields[&field].name.clone(), value)));
    let inserted = game.sim.world_mut().insert_values(entity, component, &record);
    game.accept(inserted)
}

pub(super) fn remove(game: &mut Game) -> Option<()> {
    let handle = game.entity()?;
    let (entity, component) = (game.model[handle].id, game.dice.pick(&game.model[handle].state.parts)?.component);
    game.tell(format_args!("remove {component:?} from {entity}"));
    game.model.remove(handle, component);
    let removed = game.sim.world_mut().remove_component(entity, component);
    game.accept(removed)?;
    if game.dice.chance(0.2) { insert_component(game, handle, component) } else { Some(()) }
}

/// A position in an arena that is `away` from the origin, if the type reaches that far.
fn place(source: &mut Source, ty: &Type, away: f64) -> Value {
    let Type::Array(item, len) = ty else { return Value::Nil };
    let coordinate = |_| match (source.dice.between(-ARENA, ARENA), &**item) {
        (number, Type::Int { .. }) => Value::Int(number as i128),
        (number, _) => Value::Float(away + number),
    };
    Value::List((0..*len).map(coordinate).collect())
}

pub(super) fn teleport(game: &mut Game) -> Option<()> {
    let (handle, field) = field(game, |def| def.is_position)?;
    let away = game.dice.one_of([0.0, 0.0, 0.0, -2e7]);
    let value = place(&mut game.source_for(handle, field), &game.model.fields[&field].ty, away);
    set(game, handle, field, value)
}

pub(super) fn steer(game: &mut Game) -> Option<()> {
    let handle = game.entity()?;
    steer_entity(game, handle);
    Some(())
}

pub(super) fn steer_entity(game: &mut Game, handle: Handle) {
    let speed = game.dice.one_of([0.0, 0.1, 0.5, 2.0]);
    game.velocities.insert(handle, [(); 3].map(|()| game.dice.between(-speed, speed)));
}

/// Moves every body that has a velocity and is in the arena, by the typed way of writing.
pub(super) fn advance(game: &mut Game) -> Option<()> {
    let (_, fields) = game.model.components.first_key_value()?;
    let (place, facing, mut bodies) = (fields[0], fields[1], Vec::new());
    game.velocities.retain(|handle, velocity| game.model[*handle].ended.is_none() && *velocity != [0.0; 3]);
    for (&handle, velocity) in &mut game.velocities {
        let Some(Value::List(old)) = game.model[handle].state.cell(place).map(|cell| &cell.value) else { continue };
        let old: Vec<f64> = old.iter().filter_map(number).collect();
        if old.iter().any(|part| part.abs() > 2.0 * ARENA) {
            continue;
        }
        let position = [0, 1, 2].map(|axis| {
            velocity[axis] = if old[axis].abs() > ARENA { velocity[axis].copysign(-old[axis]) } else { velocity[axis] };
            // Never half-way between two steps, where either is right.
            (((old[axis] + velocity[axis]) * 100.0).round() / 100.0 + 0.003) as f32
        });
        let body = Body { position, yaw: (old[0] * 0.1) as f32 };
        game.model.write(handle, place, &position.into());
        game.model.write(handle, facing, &body.yaw.into());
        bodies.push((game.model[handle].id, body));
    }
    let world = game.sim.world_mut();
    let one = bodies.pop().map_or(Ok(()), |(entity, body)| world.update(entity, |old: &mut Body| *old = body));
    let all = one.and_then(|()| world.set_many(bodies));
    game.accept(all)
}
