//! Compares what the server itself reads with the model, and checks local values on both sides.

use std::collections::BTreeMap;
use std::sync::Arc;

use statecast::{ClientId, EntityId, FieldId, Value, World};

use super::model::{Entity, Handle, Model};
use crate::Sim;
use crate::checker::state::{State, definition, sort, title};
use crate::checker::{Verdict, brief, require};

/// A value that a client has laid over a field.
#[derive(Debug)]
pub(super) struct Local {
    pub(super) client: ClientId,
    pub(super) entity: EntityId,
    pub(super) field: FieldId,
    pub(super) value: Value,
    /// What was beneath it.
    pub(super) replicated: Value,
}

#[derive(Debug, Default)]
pub(super) struct Audit {
    /// Each entity's state when it was last compared.
    compared: BTreeMap<Handle, Arc<State>>,
    pub(super) locals: Vec<Local>,
}

/// What a game reads.
pub(super) fn read(world: &World, entity: EntityId, field: FieldId) -> Option<Value> {
    let mut value = world.get_field(entity, field).ok()?;
    sort(&definition(world.schema(), field).ty, &mut value);
    Some(value)
}

impl Audit {
    pub(super) fn check(&mut self, model: &Model, sim: &Sim) -> Verdict {
        let (world, living) = (sim.world(), model.living().count());
        require!(world.len() == living, Api, "the server has {} entities, not {living}", world.len());
        for handle in model.living() {
            let entity = &model[handle];
            let (owner, expected) = (world.owning_client(entity.id), model.owning_client(handle));
            require!(owner == expected, Api, "{} is owned by {owner:?}, not {expected:?}", entity.id);
            if self.compared.insert(handle, entity.state.clone()).is_none_or(|old| !Arc::ptr_eq(&old, &entity.state)) {
                compare(world, entity).map_err(|violation| violation.entity(entity.id))?;
            }
        }
        self.locals.retain(|local| {
            let is_here = sim.clients().any(|id| id == local.client);
            is_here && read(sim.client(local.client).world(), local.entity, local.field).as_ref() == Some(&local.value)
        });
        for &Local { client, entity, field, ref value, ref replicated } in &self.locals {
            let world = sim.client(client).world();
            let check = || {
                let beneath = State::read(world, entity).cell(field).map(|cell| cell.value.clone());
                let lasts = beneath.is_some_and(|beneath| beneath == *replicated || beneath == *value);
                require!(lasts, Converges, "the local value {} outlasts a change", brief(value));
                Ok(())
            };
            check().map_err(|violation| violation.client(client).entity(entity).field(title(world.schema(), field)))?;
        }
        Ok(())
    }
}

fn compare(world: &World, entity: &Entity) -> Verdict {
    let (has, model) = (State::read(world, entity.id), &entity.state);
    let shape = |state: &State| {
        let components: Vec<_> = state.parts.iter().map(|part| part.component).collect();
        (state.parent, state.owner, state.holder, state.prefab, components)
    };
    require!(shape(&has) == shape(model), Api, "the server has {:?}, not {:?}", shape(&has), shape(model));
    for (has, model) in has.cells().zip(model.cells()) {
        let check = || {
            require!(
                has.value == model.value,
                Api,
                "the server has {}, not {}",
                brief(&has.value),
                brief(&model.value)
            );
            let (reads, expected) = (read(world, entity.id, has.field), entity.locals.get(&has.field));
            let expected = expected.unwrap_or(&model.value);
            require!(
                reads.as_ref() == Some(expected),
                Api,
                "the server reads {}, not {}",
                brief(&reads),
                brief(expected)
            );
            Ok(())
        };
        check().map_err(|violation| violation.field(title(world.schema(), has.field)))?;
    }
    Ok(())
}
