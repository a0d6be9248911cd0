//! Components as inputs.

use super::{ComponentId, FieldId, Layout, Schema, Stored, Type, Value};
use crate::base::limits::MAX_INPUT;
use crate::base::{Error, ErrorKind};

impl Schema {
    /// Refuses a component that cannot be an input.
    pub(crate) fn check_input(&self, component: ComponentId) -> Result<(), Error> {
        let def = self.component(component).filter(|_| !Schema::is_built_in(component));
        let def =
            def.ok_or_else(|| Error::new(ErrorKind::Unknown, "that component id is not from this world's schema"))?;
        if let Some(field) = def.fields.iter().find(|field| field.ty == Type::Trigger) {
            let text = format_args!("{}.{}: an input cannot have a trigger; use a bool", def.name, field.name);
            return Err(Error::new(ErrorKind::WrongType, text));
        }
        self.input_values(component, Vec::new()).map(drop)
    }

    /// An input's fields as they travel: lanes, or else bytes. Those that are not given have their defaults.
    pub(crate) fn input_values(
        &self,
        component: ComponentId,
        given: Vec<(FieldId, Stored)>,
    ) -> Result<Vec<Stored>, Error> {
        let value = |field: FieldId| {
            let info = self.info(field);
            let stored = given.iter().rfind(|given| given.0 == field).map_or(&info.default, |given| &given.1);
            match info.layout {
                Layout::Items => Ok(Stored::Blob(info.def.ty.encode(&info.def.ty.load(stored))?.into())),
                Layout::Lanes(_) | Layout::Blob => Ok(stored.clone()),
            }
        };
        let values = self.fields_of(component).map(value).collect::<Result<Vec<_>, Error>>()?;
        let size = self.input_size(component, &values);
        if size > MAX_INPUT {
            let name = &self.component_info(component).def.name;
            let text =
                format_args!("input `{name}` is {size} bytes, and the limit is {MAX_INPUT}; send the rest in a call");
            return Err(Error::new(ErrorKind::TooLarge, text));
        }
        Ok(values)
    }

    /// The most bytes that it takes to send.
    pub(crate) fn input_size(&self, component: ComponentId, values: &[Stored]) -> usize {
        let bits =
            self.fields_of(component).zip(values).map(|(field, value)| match (&self.info(field).layout, value) {
                (Layout::Lanes(widths), _) => 1 + widths.iter().map(|width| usize::from(*width)).sum::<usize>(),
                (_, Stored::Blob(bytes)) => 16 + 8 * bytes.len(),
                _ => 0,
            });
        bits.sum::<usize>().div_ceil(8)
    }

    /// One field of an input.
    pub(crate) fn input_value(&self, field: FieldId, values: &[Stored]) -> Value {
        let info = self.info(field);
        let index = field.0 - self.component_info(info.component).fields.start - 1;
        info.def.ty.load(&values[index as usize])
    }
}
