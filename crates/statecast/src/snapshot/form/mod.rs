//! Snapshots and changes as bytes that every later release must read. `docs/recording-format.md` is the specification.
//!
//! Nothing here may depend on the wire's encoding or on how the store lays values out, since those are free to change.

mod bytes;
mod definitions;
mod entities;
mod values;

use std::borrow::Borrow;

use bytes::{Input, Output, invalid};
use entities::Ascending;

use super::{Changes, Known, Patch, Record, Snapshot};
use crate::base::limits::{MAX_PARTS, MAX_SCHEMA_PARTS};
use crate::base::{EntityId, Error, ErrorKind, Tick};
use crate::schema::{Schema, Type, Value, check_name};

const FORM: u8 = 1;

/// Sections come in the order of their tags. A reader skips an odd tag that it does not know, and refuses an even one.
const DEFINITIONS: u8 = 2;
const LEVEL: u8 = 4;
const PATCHES: u8 = 6;
const SIGNALS: u8 = 8;
const CALLS: u8 = 10;
const DEPARTURES: u8 = 12;

fn newer(what: std::fmt::Arguments) -> Error {
    Error::new(ErrorKind::Unknown, format_args!("{what} needs a newer version of statecast"))
}

impl Changes {
    /// Them as bytes, for [`Snapshot::apply_bytes`] in this or any later release. `schema` is that of a snapshot to which
    /// they have been applied.
    pub fn to_bytes(&self, schema: &Schema) -> Result<Vec<u8>, Error> {
        self.check(schema)?;
        let mut out = Output::default();
        out.byte(FORM).changes(schema, self, &self.patches)?;
        Ok(out.0)
    }
}

impl Snapshot {
    /// It as bytes, which this and every later release can [read](Self::from_bytes). They have no checksum.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        let definitions = Known::default().rest(&self.schema, |_| true);
        let changes = Changes { tick: self.tick, definitions, level: self.level.clone(), ..Changes::default() };
        let mut out = Output::default();
        out.byte(FORM).flags([self.is_whole, self.is_successors]).uint(self.last_origin);
        out.changes(&self.schema, &changes, self.records.values().map(Record::birth))?;
        Ok(out.0)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) made. Any other bytes are an error, whose kind is
    /// [`Unknown`](ErrorKind::Unknown) if a newer release may have made them.
    pub fn from_bytes(bytes: &[u8]) -> Result<Snapshot, Error> {
        let mut input = Input::open(bytes)?;
        let [is_whole, is_successors] = input.flags()?;
        let mut snapshot = Snapshot { is_whole, is_successors, last_origin: input.uint()?, ..Snapshot::default() };
        if snapshot.last_origin > EntityId::MAX_ORIGIN {
            return Err(invalid("an origin has more than 24 bits"));
        }
        snapshot.read(input).map(|_| snapshot)
    }

    /// Reads what [`Changes::to_bytes`] made, and [applies](Self::apply) it. Errors are as for
    /// [`from_bytes`](Self::from_bytes).
    pub fn apply_bytes(&mut self, bytes: &[u8]) -> Result<Changes, Error> {
        self.read(Input::open(bytes)?)
    }

    /// One entity as bytes, for a store that keeps each by itself. They lack its id, and use this schema's numbers.
    #[doc(hidden)]
    pub fn entity_to_bytes(&self, entity: EntityId) -> Result<Vec<u8>, Error> {
        let missing = || Error::new(ErrorKind::NoEntity, format_args!("the snapshot has no entity {entity}"));
        let (record, mut out) = (self.record(entity).ok_or_else(missing)?, Output::default());
        out.patch(&self.schema, &mut Ascending::before(entity), &record.birth())?;
        Ok(out.0)
    }

    /// Adds an entity from [its bytes](Self::entity_to_bytes). The schema must be theirs, or have grown from it.
    #[doc(hidden)]
    pub fn add_entity_bytes(&mut self, entity: EntityId, bytes: &[u8]) -> Result<(), Error> {
        let mut input = Input::new(bytes);
        let patch = input.patch(&self.schema, &mut Ascending::before(entity))?;
        if patch.id != entity || patch.birth.is_none() || !input.is_empty() {
            return Err(invalid(format_args!("the bytes are not those of entity {entity}")));
        }
        self.enter(patch)
    }

    fn read(&mut self, mut input: Input) -> Result<Changes, Error> {
        let mut changes = Changes { tick: Tick(input.uint()?), known: Known::of(&self.schema), ..Changes::default() };
        let mut last = 0;
        while !input.is_empty() {
            let (tag, mut section) = (input.byte()?, Input::new(input.bytes()?));
            if tag <= std::mem::replace(&mut last, tag) {
                return Err(invalid("sections are out of order"));
            }
            let ids = &mut Ascending::default();
            while tag % 2 == 0 && !section.is_empty() {
                match tag {
                    DEFINITIONS => {
                        section.parts = MAX_SCHEMA_PARTS;
                        let definition = section.definition(&self.schema)?;
                        self.define(definition.clone()).map_err(invalid)?;
                        changes.definitions.push(definition);
                    }
                    LEVEL => {
                        let (number, name) = (section.uint()?, section.name()?);
                        changes.level = Some(check_name(&name).map(|()| (number, name))?);
                    }
                    PATCHES => changes.patches.push(section.patch(&self.schema, ids)?),
                    SIGNALS => changes.signals.push(section.signal(&self.schema)?),
                    CALLS => changes.calls.push(section.call(&self.schema)?),
                    DEPARTURES => changes.left.push(section.departure(ids)?),
                    _ => return Err(newer(format_args!("section {tag}"))),
                }
            }
        }
        self.apply_defined(&changes).map(|()| changes)
    }
}

impl Value {
    /// It as bytes, which this and every later release can [read](Self::from_bytes).
    pub fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        // This refuses what is too deep or too large to read back.
        Type::Dynamic.encode(self)?;
        let mut out = Output::default();
        out.byte(FORM).value(&Type::Dynamic, self)?;
        Ok(out.0)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) made. Any other bytes are an error.
    pub fn from_bytes(bytes: &[u8]) -> Result<Value, Error> {
        let mut input = Input::open(bytes)?;
        input.parts = MAX_PARTS + 1;
        let value = input.value(&Type::Dynamic)?;
        if input.is_empty() { Ok(value) } else { Err(invalid("bytes follow the value")) }
    }
}

impl<'a> Input<'a> {
    fn open(bytes: &'a [u8]) -> Result<Input<'a>, Error> {
        let mut input = Input::new(bytes);
        match input.byte()? {
            FORM => Ok(input),
            0 => Err(invalid("there is no form 0")),
            form => Err(newer(format_args!("form {form}"))),
        }
    }
}

impl Output {
    /// The patches are apart, so that a snapshot's can be made one at a time.
    fn changes(
        &mut self,
        schema: &Schema,
        changes: &Changes,
        patches: impl IntoIterator<Item: Borrow<Patch>>,
    ) -> Result<(), Error> {
        let (patched, left) = (&mut Ascending::default(), &mut Ascending::default());
        self.uint(changes.tick.0);
        self.section(DEFINITIONS, &changes.definitions, |out, definition| out.definition(schema, definition))?;
        self.section(LEVEL, &changes.level, |out, (number, name)| {
            out.uint(*number).text(name);
            Ok(())
        })?;
        self.section(PATCHES, patches, |out, patch| out.patch(schema, patched, patch.borrow()))?;
        self.section(SIGNALS, &changes.signals, Output::signal)?;
        self.section(CALLS, &changes.calls, |out, call| out.call(schema, call))?;
        self.section(DEPARTURES, &changes.left, |out, departure| out.departure(left, departure))
    }

    /// An empty one is left out.
    fn section<T>(
        &mut self,
        tag: u8,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Output, T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut body = Output::default();
        items.into_iter().try_for_each(|item| write(&mut body, item))?;
        if !body.0.is_empty() {
            self.byte(tag).bytes(&body.0);
        }
        Ok(())
    }
}
