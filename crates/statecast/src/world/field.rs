//! Ways to name one field.

use std::fmt;
use std::marker::PhantomData;

use super::{Component, World, lives::foreign};
use crate::base::{Error, ErrorKind};
use crate::schema::{FieldId, Replicate, Value};

/// Names a field of component `C` whose type is `T`. The derive makes one for each field: `Body::POSITION`.
pub struct Field<C, T> {
    index: usize,
    types: PhantomData<fn() -> (C, T)>,
}

impl<C, T> Field<C, T> {
    #[doc(hidden)]
    pub const fn at(index: usize) -> Field<C, T> {
        Field { index, types: PhantomData }
    }
}

impl<C, T> Clone for Field<C, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<C, T> Copy for Field<C, T> {}

impl<C, T> fmt::Debug for Field<C, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Field").field(&self.index).finish()
    }
}

mod sealed {
    pub trait Sealed {}
}

/// A field's name: a typed [`Field`], or, for [`Value`]s, a [`FieldId`] or a string such as `"Body.position"`.
pub trait FieldKey: Copy + sealed::Sealed {
    /// What the field is read and written as.
    type Value: Replicate;

    /// Its id in that world's schema.
    fn id(self, world: &World) -> Result<FieldId, Error>;
}

impl<C, T> sealed::Sealed for Field<C, T> {}
impl sealed::Sealed for FieldId {}
impl sealed::Sealed for &str {}

impl<C: Component, T: Replicate> FieldKey for Field<C, T> {
    type Value = T;

    fn id(self, world: &World) -> Result<FieldId, Error> {
        let field = world.types.find::<C>(world.schema())?.fields.get(self.index).cloned().transpose()?;
        field.flatten().ok_or_else(|| {
            let def = C::definition();
            let field = def.fields.get(self.index).map_or("", |field| &field.name);
            Error::new(ErrorKind::Unknown, format_args!("the server's `{}` has no field `{field}`", def.name))
        })
    }
}

impl FieldKey for FieldId {
    type Value = Value;

    fn id(self, world: &World) -> Result<FieldId, Error> {
        let known = world.schema().field(self).is_some() && !world.schema().is_presence(self);
        if known { Ok(self) } else { Err(foreign("field")) }
    }
}

impl FieldKey for &str {
    type Value = Value;

    fn id(self, world: &World) -> Result<FieldId, Error> {
        world.schema().find_title(self).ok_or_else(|| {
            Error::new(ErrorKind::Unknown, format_args!("the schema has no field {self:?}; write `Component.field`"))
        })
    }
}
