//! Types, components, prefabs and calls. The order of each table here is part of the form.

use std::time::Duration;

use super::bytes::{Input, Output, invalid};
use crate::base::limits::MAX_NESTING;
use crate::base::{Error, Name};
use crate::schema::{
    Audience, CallDef, ComponentDef, Definition, FieldDef, Float, Interpolation, PrefabDef, Recorded, Route, Schema,
    Type, Value,
};

/// The types without parameters. The others follow them.
const PLAIN: [Type; 10] = [
    Type::Bool,
    Type::Float(Float::Half),
    Type::Float(Float::Single),
    Type::Float(Float::Double),
    Type::Text,
    Type::Bytes,
    Type::NameHash,
    Type::Entity,
    Type::Trigger,
    Type::Dynamic,
];
/// A group follows them.
const AUDIENCES: [Audience; 7] = [
    Audience::Everyone,
    Audience::Owner,
    Audience::AllButOwner,
    Audience::FirstSend,
    Audience::FirstSendThenOwner,
    Audience::Clients(Vec::new()),
    Audience::Server,
];
const GROUP: u8 = 7;
const MODES: [Interpolation; 6] = {
    use Interpolation::{Angle, Custom, Linear, None, Slerp, Step};
    [None, Step, Linear, Angle, Slerp, Custom]
};
const RECORDED: [Recorded; 3] = [Recorded::Usual, Recorded::Never, Recorded::Only];
const ROUTES: [Route; 4] = [Route::Server, Route::Owner, Route::Viewers, Route::Clients];

fn component<'a>(schema: &'a Schema, name: &str) -> Result<&'a ComponentDef, Error> {
    let found = schema.find_component(name).and_then(|component| schema.component(component));
    found.ok_or_else(|| invalid(format_args!("a prefab has the unknown component {name:?}")))
}

impl Output {
    pub(super) fn definition(&mut self, schema: &Schema, definition: &Definition) -> Result<(), Error> {
        match definition {
            Definition::Component(def) => {
                self.byte(0).text(&def.name).flags([def.rate.is_some()]);
                def.rate.into_iter().for_each(|rate| _ = self.float(rate));
                self.count(def.fields.len());
                def.fields.iter().try_for_each(|field| self.field(field))
            }
            Definition::Prefab(def) => {
                self.byte(1).text(&def.name).count(def.components.len());
                for (name, record) in &def.components {
                    self.text(name);
                    for field in &component(schema, name)?.fields {
                        let value = record.member(&field.name);
                        self.flags([value.is_some()]);
                        value.map_or(Ok(()), |value| self.value(&field.ty, value))?;
                    }
                }
                Ok(())
            }
            Definition::Call(def) => {
                self.byte(2).text(&def.namespace).text(&def.name).choice(&ROUTES, &def.route)?;
                self.members(&def.args)?;
                self.flags([def.is_open, def.is_in_step, def.channel.is_some(), def.reply.is_some()]);
                def.channel.into_iter().for_each(|channel| _ = self.byte(channel));
                def.reply.iter().try_for_each(|(ty, timeout)| self.uint(timeout.as_nanos()).ty(ty))
            }
        }
    }

    fn field(&mut self, def: &FieldDef) -> Result<(), Error> {
        self.text(&def.name).ty(&def.ty)?;
        self.value(&def.ty, &def.default)?;
        match &def.audience {
            Audience::Group(name) => _ = self.byte(GROUP).text(name),
            audience => self.choice(&AUDIENCES, audience)?,
        }
        self.choice(&MODES, &def.interpolation)?;
        self.choice(&RECORDED, &def.recorded)?;
        self.flags([def.is_position, def.threshold != 0.0]);
        if def.threshold != 0.0 {
            self.float(def.threshold);
        }
        Ok(())
    }

    fn members(&mut self, members: &[(Name, Type)]) -> Result<(), Error> {
        self.count(members.len());
        members.iter().try_for_each(|(name, ty)| self.text(name).ty(ty))
    }

    fn ty(&mut self, ty: &Type) -> Result<(), Error> {
        match ty {
            Type::Int { min, max } => _ = self.byte(10).int(*min).int(*max),
            Type::Float(Float::Stepped { step, range: None }) => _ = self.byte(11).float(*step),
            Type::Float(Float::Stepped { step, range: Some((min, max)) }) => {
                self.byte(12).float(*step).float(*min).float(*max);
            }
            Type::Angle { bits } => _ = self.byte(13).byte(*bits),
            Type::Quaternion { bits } => _ = self.byte(14).byte(*bits),
            Type::Custom(name) => _ = self.byte(15).text(name),
            Type::Array(item, len) => self.byte(16).uint(*len).ty(item)?,
            Type::Option(item) => self.byte(17).ty(item)?,
            Type::List(item) => self.byte(18).ty(item)?,
            Type::Set(item) => self.byte(19).ty(item)?,
            Type::Map(key, item) => self.byte(20).ty(key).and_then(|()| self.ty(item))?,
            Type::Struct(members) => self.byte(21).members(members)?,
            Type::Enum(variants) => self.byte(22).members(variants)?,
            _ => self.choice(&PLAIN, ty)?,
        }
        Ok(())
    }
}

impl Input<'_> {
    /// The definition that follows those in `schema`. Adding it checks the rest.
    pub(super) fn definition(&mut self, schema: &Schema) -> Result<Definition, Error> {
        Ok(match self.byte()? {
            0 => {
                let (name, has_rate) = (self.name()?, self.flag()?);
                let rate = self.maybe(has_rate, Input::float)?;
                Definition::Component(ComponentDef { name, rate, fields: self.many(Input::field)? })
            }
            1 => {
                let mut def = PrefabDef::new(self.name()?);
                def.components = self.many(|this| this.starting_values(schema))?;
                Definition::Prefab(def)
            }
            2 => {
                let (namespace, name, route) = (self.name()?, self.name()?, *self.choice(&ROUTES, "route")?);
                let args = self.members(0)?;
                let [is_open, is_in_step, is_reliable, has_reply] = self.flags()?;
                let channel = self.maybe(is_reliable, Input::byte)?;
                let reply = self.maybe(has_reply, |this| Ok((Duration::from_nanos(this.uint()?), this.ty(0)?)))?;
                let reply = reply.map(|(timeout, ty)| (ty, timeout));
                Definition::Call(CallDef { namespace, name, route, args, channel, is_open, reply, is_in_step })
            }
            _ => return Err(invalid("an unknown sort of definition")),
        })
    }

    fn starting_values(&mut self, schema: &Schema) -> Result<(Name, Value), Error> {
        let (name, mut members) = (self.name()?, Vec::new());
        for field in &component(schema, &name)?.fields {
            if self.flag()? {
                members.push((field.name.clone(), self.value(&field.ty)?));
            }
        }
        Ok((name, Value::Record(members)))
    }

    fn field(&mut self) -> Result<FieldDef, Error> {
        let (name, ty) = (self.name()?, self.ty(0)?);
        ty.validate()?;
        let default = self.value(&ty)?;
        let audience = match self.byte()? {
            GROUP => Audience::Group(self.name()?),
            tag => AUDIENCES.get(usize::from(tag)).ok_or_else(|| invalid("an unknown audience"))?.clone(),
        };
        let interpolation = *self.choice(&MODES, "interpolation")?;
        let recorded = *self.choice(&RECORDED, "setting for recordings")?;
        let [is_position, has_threshold] = self.flags()?;
        let threshold = self.maybe(has_threshold, Input::float)?.unwrap_or(0.0);
        Ok(FieldDef { name, ty, default, audience, threshold, is_position, interpolation, recorded })
    }

    fn members(&mut self, depth: usize) -> Result<Vec<(Name, Type)>, Error> {
        self.many(|this| Ok((this.name()?, this.ty(depth + 1)?)))
    }

    fn ty(&mut self, depth: usize) -> Result<Type, Error> {
        self.spend_part()?;
        if depth >= MAX_NESTING {
            return Err(invalid("a type nests too deeply"));
        }
        let inner = |this: &mut Self| this.ty(depth + 1).map(Box::new);
        Ok(match self.byte()? {
            10 => Type::Int { min: self.int()?, max: self.int()? },
            11 => Type::stepped(self.float()?),
            12 => Type::Float(Float::Stepped { step: self.float()?, range: Some((self.float()?, self.float()?)) }),
            13 => Type::Angle { bits: self.byte()? },
            14 => Type::Quaternion { bits: self.byte()? },
            15 => Type::Custom(self.name()?),
            16 => self.uint().and_then(|len| Ok(Type::Array(inner(self)?, len)))?,
            17 => Type::Option(inner(self)?),
            18 => Type::List(inner(self)?),
            19 => Type::Set(inner(self)?),
            20 => Type::Map(inner(self)?, inner(self)?),
            21 => Type::Struct(self.members(depth)?),
            22 => Type::Enum(self.members(depth)?),
            tag => PLAIN.get(usize::from(tag)).ok_or_else(|| invalid("an unknown type"))?.clone(),
        })
    }
}
