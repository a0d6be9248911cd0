//! A command's arguments. They are the game's, so each is checked, and an error says what was expected.

use std::time::Duration;

use statecast::{ComponentId, EntityId, Error, ErrorKind, FieldId, FieldKey, Name, PrefabId, Schema, Time, World};

use crate::js::Js;

pub(crate) struct Args(std::vec::IntoIter<Js>);

impl Args {
    pub(crate) fn new(args: Vec<Js>) -> Args {
        Args(args.into_iter())
    }

    pub(crate) fn next(&mut self) -> Js {
        self.0.next().unwrap_or(Js::Undefined)
    }

    /// Reads an argument that may be `null` or left out.
    pub(crate) fn optional<T>(&mut self, read: impl FnOnce(&mut Args) -> Result<T, Error>) -> Result<Option<T>, Error> {
        if matches!(self.0.as_slice().first(), None | Some(Js::Null | Js::Undefined)) {
            self.next();
            return Ok(None);
        }
        read(self).map(Some)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    pub(crate) fn flag(&mut self) -> Result<bool, Error> {
        match self.next() {
            Js::Bool(flag) => Ok(flag),
            other => Err(expected("true or false", &other)),
        }
    }

    pub(crate) fn text(&mut self, what: &str) -> Result<String, Error> {
        match self.next() {
            Js::Text(text) => Ok(text),
            other => Err(expected(what, &other)),
        }
    }

    pub(crate) fn bytes(&mut self) -> Result<Vec<u8>, Error> {
        match self.next() {
            Js::Bytes(bytes) => Ok(bytes),
            other => Err(expected("a Uint8Array", &other)),
        }
    }

    pub(crate) fn members(&mut self, what: &str) -> Result<Vec<(Name, Js)>, Error> {
        match self.next() {
            Js::Object(members) => Ok(members),
            Js::Undefined => Ok(Vec::new()),
            other => Err(expected(what, &other)),
        }
    }

    /// A finite number from zero up.
    pub(crate) fn amount(&mut self, name: &str) -> Result<f64, Error> {
        match self.next() {
            Js::Number(number) if (0.0..=f64::MAX).contains(&number) => Ok(number),
            other => Err(expected(&format!("`{name}` to be a finite number from zero up"), &other)),
        }
    }

    pub(crate) fn whole(&mut self, name: &str, max: u64) -> Result<u64, Error> {
        match self.next() {
            Js::Number(number) if (0.0..=max as f64).contains(&number) && number.fract() == 0.0 => Ok(number as u64),
            other => Err(expected(&format!("`{name}` to be a whole number from 0 to {max}"), &other)),
        }
    }

    pub(crate) fn millis(&mut self, name: &str) -> Result<Duration, Error> {
        Ok(Duration::from_micros((self.amount(name)? * 1000.0) as u64))
    }

    pub(crate) fn time(&mut self) -> Result<Time, Error> {
        self.millis("now").map(Time::from)
    }

    /// `null` is the entity that is never here, so a read through an empty reference finds nothing.
    pub(crate) fn entity(&mut self) -> Result<EntityId, Error> {
        entity(&self.next())
    }

    pub(crate) fn component(&mut self, schema: &Schema) -> Result<ComponentId, Error> {
        component(schema, &self.text("a component's name")?)
    }

    /// For a read. A server may add a component at any time, so one that it lacks is one that no entity has.
    pub(crate) fn any_component(&mut self, schema: &Schema) -> Result<Option<ComponentId>, Error> {
        Ok(schema.find_component(&self.text("a component's name")?))
    }

    pub(crate) fn field(&mut self, world: &World) -> Result<FieldId, Error> {
        self.text("a field's name, as in \"Body.position\"")?.as_str().id(world)
    }

    pub(crate) fn prefab(&mut self, schema: &Schema) -> Result<Option<PrefabId>, Error> {
        let name = self.optional(|args| args.text("a prefab's name"))?;
        name.map(|name| schema.find_prefab(&name).ok_or_else(|| unknown("prefab", &name))).transpose()
    }
}

pub(crate) fn component(schema: &Schema, name: &str) -> Result<ComponentId, Error> {
    schema.find_component(name).ok_or_else(|| unknown("component", name))
}

pub(crate) fn entity(value: &Js) -> Result<EntityId, Error> {
    let parse = |text: &str| {
        let (origin, counter) = text.split_once(':')?;
        let (origin, counter): (u32, u64) = (origin.parse().ok()?, counter.parse().ok()?);
        let entity = EntityId::from_bits(u64::from(origin) << 40 | counter);
        (entity.origin() == origin && entity.counter() == counter).then_some(entity)
    };
    let found = match value {
        Js::Null => Some(EntityId::NONE),
        Js::Text(text) => parse(text),
        _ => None,
    };
    found.ok_or_else(|| expected("an entity, as in \"1:52\"", value))
}

pub(crate) fn unknown(sort: &str, name: &str) -> Error {
    Error::new(ErrorKind::Unknown, format_args!("the schema has no {sort} {name:?}"))
}

pub(crate) fn expected(what: &str, found: &Js) -> Error {
    Error::new(ErrorKind::WrongType, format_args!("expected {what}, found {}", found.describe()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entity_reads_back_from_its_text_and_nothing_larger_does() {
        for id in [1, 1 << 40 | 52, u64::MAX].map(EntityId::from_bits) {
            assert_eq!(entity(&id.to_string().into()), Ok(id));
        }
        for text in ["", "1", "1:", "1:2:3", "-1:2", "16777216:1", "0:1099511627776"] {
            assert_eq!(entity(&text.into()).unwrap_err().kind(), ErrorKind::WrongType, "{text}");
        }
    }
}
