//! Typed components from values that are not the store's: the past, or a moment between two ticks.

use super::{Component, Reader, World};
use crate::base::{EntityId, Error, ErrorKind};
use crate::schema::{FieldDef, FieldId, Replicate, Schema, Value};

/// A field at some moment.
#[derive(Clone, Debug)]
pub(crate) enum Sample {
    Value(Value),
    /// That fraction of the way between two values, for the field's mode or the game's own function to blend.
    Between(Value, Value, f64),
}

impl Sample {
    pub(crate) fn into_value(self, def: &FieldDef) -> Value {
        match self {
            Sample::Value(value) => value,
            Sample::Between(from, to, fraction) => def.interpolation.blend(&def.ty, &from, &to, fraction),
        }
    }
}

/// The game's own blend: `#[net(interpolate = with(function))]`.
pub(super) type Blend<U> = fn(&U, &U, f32) -> U;

/// Where a [`Reader`] gets an entity's fields, when that is not the store.
#[derive(Clone, Copy)]
pub(super) struct Sampler<'a> {
    entity: EntityId,
    sample: &'a dyn Fn(FieldId) -> Sample,
}

impl std::fmt::Debug for Sampler<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Sampler").field(&self.entity).finish()
    }
}

impl Sampler<'_> {
    #[inline(never)]
    pub(super) fn read<T: Replicate, U>(
        self,
        schema: &Schema,
        field: FieldId,
        convert: impl Fn(T) -> Option<U>,
        blend: Option<Blend<U>>,
    ) -> Result<U, Error> {
        let typed = |value: &Value| T::from_value(value).and_then(&convert);
        let read = match ((self.sample)(field), blend) {
            (Sample::Between(from, to, fraction), Some(blend)) => {
                typed(&from).zip(typed(&to)).map(|(from, to)| blend(&from, &to, fraction as f32))
            }
            (sample, _) => typed(&sample.into_value(&schema.info(field).def)),
        };
        read.ok_or_else(|| misfit(schema, field, self.entity))
    }
}

#[cold]
pub(crate) fn misfit(schema: &Schema, field: FieldId, entity: EntityId) -> Error {
    let (field, whose) = (schema.title(field), entity.some().map(|it| format!(" of entity {it}")).unwrap_or_default());
    let text = format_args!("{field}{whose} does not fit this program's type; read it as a `Value`");
    Error::new(ErrorKind::WrongType, text)
}

impl World {
    /// A component whose fields are what `sample` says. `entity` is only for errors, and need not be here or be any.
    pub(crate) fn read_sampled<T: Component>(
        &self,
        entity: EntityId,
        sample: &dyn Fn(FieldId) -> Sample,
    ) -> Result<T, Error> {
        let mapping = self.types.find::<T>(&self.state.schema)?;
        T::read(&mut Reader::sampling(&self.state, &mapping, Sampler { entity, sample }))
    }
}
