//! Rust types as components.

use smallvec::SmallVec;

use super::sampled::{Blend, Sample, Sampler, misfit};
use super::state::Staged;
use super::types::Mapping;
use super::{State, World};
use crate::base::{EntityId, Error};
use crate::schema::{ComponentDef, ComponentId, FieldId, Layout, PrefabDef, Replicate, Schema, Stored, Type, Value};
use crate::store::Cell;

/// A type that can be put on an entity. [`derive(Replicate)`](macro@crate::Replicate) implements it for every type
/// that also has a `Default`, which gives the fields' defaults.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component",
    note = "a component derives `Replicate` and implements `Default`"
)]
pub trait Component: Sized + 'static {
    /// Its definition, as the run-time builder would make it.
    fn definition() -> ComponentDef {
        let (def, _) = Self::describe();
        def
    }

    /// The definition, and whether every default could be turned into a value.
    #[doc(hidden)]
    fn describe() -> (ComponentDef, Result<(), Error>);

    #[doc(hidden)]
    fn checked_definition() -> Result<ComponentDef, Error> {
        let (def, defaults) = Self::describe();
        defaults.map_err(|error| error.about(format_args!("the default of `{}`", def.name))).map(|()| def)
    }

    /// Passes each field to the writer, in the definition's order.
    #[doc(hidden)]
    fn write(&self, writer: &mut Writer<'_>) -> Result<(), Error>;

    #[doc(hidden)]
    fn read(reader: &mut Reader<'_>) -> Result<Self, Error>;
}

/// One component, or a tuple of up to twelve bundles.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a component or a tuple of components",
    note = "a component derives `Replicate` and implements `Default`"
)]
pub trait Bundle {
    #[doc(hidden)]
    fn stage(&self, writer: &mut BundleWriter<'_>) -> Result<(), Error>;
}

/// Stages whole components.
#[derive(Debug)]
pub struct BundleWriter<'a> {
    world: &'a mut World,
    staged: &'a mut Staged,
}

impl<T: Component> Bundle for T {
    fn stage(&self, writer: &mut BundleWriter<'_>) -> Result<(), Error> {
        let mapping = writer.world.types.register::<T>(&mut writer.world.state)?;
        writer.staged.push((mapping.presence, Stored::present()));
        self.write(&mut Writer::staging(&writer.world.state.schema, &mapping, writer.staged))
    }
}

macro_rules! bundles {
    () => {
        impl Bundle for () {
            fn stage(&self, _: &mut BundleWriter<'_>) -> Result<(), Error> {
                Ok(())
            }
        }
    };
    ($first:ident $($rest:ident)*) => {
        impl<$first: Bundle, $($rest: Bundle),*> Bundle for ($first, $($rest),*) {
            #[allow(non_snake_case, reason = "each part is named after its type")]
            fn stage(&self, writer: &mut BundleWriter<'_>) -> Result<(), Error> {
                let ($first, $($rest),*) = self;
                $first.stage(writer)$(.and_then(|()| $rest.stage(writer)))*
            }
        }

        bundles!($($rest)*);
    };
}

bundles!(A B C D E F G H I J K L);

/// Takes a component's fields, one after another.
#[derive(Debug)]
pub struct Writer<'a>(Target<'a>);

#[derive(Debug)]
enum Target<'a> {
    Staging {
        schema: &'a Schema,
        fields: std::slice::Iter<'a, Result<Option<FieldId>, Error>>,
        staged: &'a mut Staged,
    },
    /// A plain component's lanes, one field after another.
    Lanes {
        schema: &'a Schema,
        fields: std::slice::Iter<'a, Result<Option<FieldId>, Error>>,
        lanes: &'a mut [u32],
    },
    Values(&'a mut Vec<Value>),
}

impl<'a> Writer<'a> {
    pub(super) fn bundle(world: &'a mut World, staged: &'a mut Staged) -> BundleWriter<'a> {
        BundleWriter { world, staged }
    }

    #[inline]
    pub(super) fn staging(schema: &'a Schema, mapping: &'a Mapping, staged: &'a mut Staged) -> Writer<'a> {
        Writer(Target::Staging { schema, fields: mapping.fields.iter(), staged })
    }

    #[inline]
    pub(super) fn plain(schema: &'a Schema, mapping: &'a Mapping, lanes: &'a mut [u32]) -> Writer<'a> {
        Writer(Target::Lanes { schema, fields: mapping.fields.iter(), lanes })
    }

    /// Takes the next field as its codec made it, or names it in the codec's error.
    pub fn coded<T: Replicate>(&mut self, coded: Result<T, Error>) -> Result<(), Error> {
        match (coded, &mut self.0) {
            (Ok(value), _) => self.field(&value),
            (Err(error), Target::Staging { schema, fields, .. }) => match fields.next() {
                Some(Ok(Some(field))) => Err(error.about(schema.title(*field))),
                _ => Err(error),
            },
            (Err(error), Target::Lanes { .. } | Target::Values(_)) => Err(error),
        }
    }

    /// Takes the next field.
    #[inline(always)]
    pub fn field<T: Replicate>(&mut self, value: &T) -> Result<(), Error> {
        match &mut self.0 {
            Target::Staging { schema, fields, staged } => {
                if let Some(Ok(Some(field))) = fields.next() {
                    staged.push((*field, stage(schema, *field, value)?));
                }
            }
            Target::Lanes { schema, fields, lanes } => {
                if let Some(Ok(Some(field))) = fields.next() {
                    let info = schema.info(*field);
                    let own = lanes.split_off_mut(..info.default.lanes().len()).unwrap_or_default();
                    value.to_lanes(&info.def.ty, own).map_err(|error| error.about(schema.title(*field)))?;
                }
            }
            Target::Values(values) => values.push(value.to_value()?),
        }
        Ok(())
    }
}

pub(super) fn stage<T: Replicate>(schema: &Schema, field: FieldId, value: &T) -> Result<Stored, Error> {
    let info = schema.info(field);
    let stored = match &info.layout {
        Layout::Lanes(widths) => {
            let mut lanes = match widths.len() {
                len @ ..=4 => SmallVec::from_buf_and_len([0; 4], len),
                len => SmallVec::from_elem(0, len),
            };
            value.to_lanes(&info.def.ty, &mut lanes).map(|()| Stored::Lanes(lanes))
        }
        layout => value.to_value().and_then(|value| info.def.ty.store(layout, &value)),
    };
    stored.map_err(|error| error.about(schema.title(field)))
}

/// Gives a component's fields, one after another.
#[derive(Debug)]
pub struct Reader<'a> {
    state: &'a State,
    fields: std::slice::Iter<'a, Result<Option<FieldId>, Error>>,
    source: Source<'a>,
}

#[derive(Debug)]
enum Source<'a> {
    /// Any of the component's cells.
    Store(Cell),
    Samples(Sampler<'a>),
}

impl<'a> Reader<'a> {
    /// `cell` is any of the component's.
    #[inline]
    pub(super) fn new(state: &'a State, mapping: &'a Mapping, cell: Cell) -> Reader<'a> {
        Reader { state, fields: mapping.fields.iter(), source: Source::Store(cell) }
    }

    pub(super) fn sampling(state: &'a State, mapping: &'a Mapping, sampler: Sampler<'a>) -> Reader<'a> {
        Reader { state, fields: mapping.fields.iter(), source: Source::Samples(sampler) }
    }

    /// The next field, passed through `convert`, or `None` if the server lacks it.
    #[inline]
    pub fn field<T: Replicate, U>(&mut self, convert: impl Fn(T) -> Option<U>) -> Result<Option<U>, Error> {
        self.blended(convert, None)
    }

    /// The same, for a field that may have a blend of the game's own.
    #[inline]
    pub fn blended<T: Replicate, U>(
        &mut self,
        convert: impl Fn(T) -> Option<U>,
        blend: Option<Blend<U>>,
    ) -> Result<Option<U>, Error> {
        match self.fields.next() {
            Some(&Ok(Some(field))) => match self.source {
                Source::Store(cell) => self.state.read(Cell { field, ..cell }, convert).map(Some),
                Source::Samples(sampler) => sampler.read(&self.state.schema, field, convert, blend).map(Some),
            },
            Some(Err(refusal)) => Err(refusal.clone()),
            _ => Ok(None),
        }
    }
}

impl World {
    /// A component type's id. It is an error if the schema has no component of its name.
    pub fn component_id<T: Component>(&self) -> Result<ComponentId, Error> {
        self.types.find::<T>(self.schema()).map(|mapping| mapping.component)
    }

    /// A component made of values that are not the store's.
    pub(crate) fn assemble<T: Component>(&self, value: impl FnMut(FieldId) -> Value) -> Result<T, Error> {
        let value = std::cell::RefCell::new(value);
        self.read_sampled(EntityId::NONE, &|field| Sample::Value(value.borrow_mut()(field)))
    }
}

impl State {
    #[inline]
    pub(super) fn read<T: Replicate, U>(&self, cell: Cell, convert: impl FnOnce(T) -> Option<U>) -> Result<U, Error> {
        let (info, column) = (self.schema.info(cell.field), self.store.column(cell.field));
        let plain = !matches!(info.def.ty, Type::Trigger) && column.local(cell.row).is_none();
        let value = match info.layout {
            Layout::Lanes(_) if plain => T::from_lanes(&info.def.ty, column.lanes(cell.row)),
            _ => T::from_value(&self.value(cell)),
        };
        value.and_then(convert).ok_or_else(|| self.misfit(cell))
    }

    #[cold]
    pub(super) fn misfit(&self, cell: Cell) -> Error {
        misfit(&self.schema, cell.field, self.store.pages.id(cell.slot))
    }
}

impl PrefabDef {
    /// Adds a component with these starting values, and registers its type along with the prefab.
    pub fn with<T: Component>(mut self, component: T) -> PrefabDef {
        let mut values = Vec::new();
        let written = component.write(&mut Writer(Target::Values(&mut values)));
        let def = T::definition();
        let failed = def.fields.get(values.len()).map_or("", |field| &field.name);
        let written = written.map_err(|error| error.about(format_args!("{}.{failed}", def.name)));
        self.typed.push(written.and_then(|()| T::checked_definition()));
        self.with_values(def.name, Value::record(def.fields.into_iter().map(|field| field.name).zip(values)))
    }
}
