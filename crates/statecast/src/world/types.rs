//! Which of the schema's fields each Rust type's fields are.

use std::any::TypeId;
use std::sync::{Arc, PoisonError, RwLock};

use super::{Component, Side, State};
use crate::base::{Error, ErrorKind, Map};
use crate::schema::{ComponentId, FieldId, Schema, Type};

/// The most lanes in a plain component.
pub(super) const PLAIN_LANES: usize = 32;

#[derive(Debug)]
pub(super) struct Mapping {
    pub(super) component: ComponentId,
    pub(super) presence: FieldId,
    /// Whether it is a few plain numbers, whose writes need no checks beyond their ranges.
    pub(super) is_plain: bool,
    /// For each of the type's fields: the schema's, none if the server lacks it, or why it cannot be read.
    pub(super) fields: Vec<Result<Option<FieldId>, Error>>,
}

/// Reading a type for the first time fills this in, and reads take `&self`; hence the lock.
#[derive(Debug, Default)]
pub(super) struct Types {
    known: RwLock<Map<TypeId, Result<Arc<Mapping>, Error>>>,
    /// The type that writes each component, so that two types of one name are not taken for the same.
    writers: Map<TypeId, Arc<Mapping>>,
}

impl Types {
    /// For reading. The error is `Unknown` if the schema has no such component.
    #[inline]
    pub(super) fn find<T: Component>(&self, schema: &Schema) -> Result<Arc<Mapping>, Error> {
        let id = TypeId::of::<T>();
        if let Some(mapping) = self.writers.get(&id) {
            return Ok(mapping.clone());
        }
        if let Some(mapping) = self.known.read().unwrap_or_else(PoisonError::into_inner).get(&id) {
            return mapping.clone();
        }
        let mapping = map::<T>(schema).map(Arc::new);
        self.known.write().unwrap_or_else(PoisonError::into_inner).insert(id, mapping.clone());
        mapping
    }

    /// For writing. Adds the type to the schema if that is this side's to do.
    #[inline]
    pub(super) fn register<T: Component>(&mut self, state: &mut State) -> Result<Arc<Mapping>, Error> {
        match self.writers.get(&TypeId::of::<T>()) {
            Some(mapping) => Ok(mapping.clone()),
            None => self.add::<T>(state),
        }
    }

    #[cold]
    fn add<T: Component>(&mut self, state: &mut State) -> Result<Arc<Mapping>, Error> {
        if state.side != Side::Replica || state.is_kept && state.schema.find_component(&T::definition().name).is_none()
        {
            let component = state.schema.add_component(T::checked_definition()?)?;
            state.grow();
            self.forget_unmapped();
            if self.writers.values().any(|mapping| mapping.component == component) {
                let name = T::definition().name;
                let text = format_args!("two types are named `{name}`; give one `#[net(name = \"..\")]`");
                return Err(Error::new(ErrorKind::Invalid, text));
            }
        }
        let mapping = self.find::<T>(&state.schema)?;
        mapping.fields.iter().try_for_each(|field| field.clone().map(drop))?;
        self.writers.insert(TypeId::of::<T>(), mapping.clone());
        Ok(mapping)
    }

    /// The schema has grown, so what was missing may be there now.
    pub(super) fn forget_unmapped(&mut self) {
        self.known.get_mut().unwrap_or_else(PoisonError::into_inner).retain(|_, mapping| mapping.is_ok());
    }
}

fn map<T: Component>(schema: &Schema) -> Result<Mapping, Error> {
    let def = T::definition();
    let Some(component) = schema.find_component(&def.name) else {
        let text = format_args!("the schema has no `{}`: the server has not registered or written one", def.name);
        return Err(Error::new(ErrorKind::Unknown, text));
    };
    let fields = def.fields.iter().map(|own| {
        let Some(field) = schema.find_field(component, &own.name) else { return Ok(None) };
        schema.info(field).def.ty.maps_to(&own.ty).map_err(|error| error.about(schema.title(field)))?;
        Ok(Some(field))
    });
    let fields: Vec<Result<Option<FieldId>, Error>> = fields.collect();
    let plain_lanes = |field: &Result<Option<FieldId>, Error>| {
        let info = schema.info((*field.as_ref().ok()?)?);
        let is_plain = !info.has_references && info.def.threshold == 0.0 && info.def.ty != Type::Trigger;
        Some(info.default.lanes().len()).filter(|lanes| is_plain && *lanes > 0)
    };
    let is_plain = fields.iter().map(plain_lanes).sum::<Option<usize>>().is_some_and(|lanes| lanes <= PLAIN_LANES);
    Ok(Mapping { component, presence: schema.component_info(component).presence(), is_plain, fields })
}
