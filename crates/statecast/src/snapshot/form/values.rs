//! Values, by their types. Rounded numbers are written as their steps, so they read back exactly.

use half::f16;

use super::bytes::{Input, Output, invalid};
use crate::base::Error;
use crate::base::limits::{MAX_NESTING, MAX_PARTS};
use crate::schema::{Bytes, FieldInfo, Float, Layout, Stored, Type, Value, list_key};
use crate::store::Edit;

impl Output {
    /// The value must be as its type reads back.
    pub(super) fn value(&mut self, ty: &Type, value: &Value) -> Result<(), Error> {
        let mut lanes = [0; 4];
        match (ty, value) {
            (Type::Bool, Value::Bool(flag)) => _ = self.flags([*flag]),
            (Type::Int { .. } | Type::NameHash | Type::Trigger, Value::Int(number)) => _ = self.int(*number),
            (Type::Float(Float::Half), Value::Float(number)) => _ = self.raw(&f16::from_f64(*number).to_le_bytes()),
            (Type::Float(Float::Single), Value::Float(number)) => _ = self.raw(&(*number as f32).to_le_bytes()),
            (Type::Float(Float::Double), Value::Float(number)) => _ = self.float(*number),
            (Type::Float(Float::Stepped { range: None, .. }), _) => {
                ty.quantise(value, &mut lanes[..1])?;
                self.int(lanes[0] as i32);
            }
            (Type::Float(_) | Type::Angle { .. } | Type::Quaternion { .. }, _) => {
                let lanes = &mut lanes[..ty.lane_count()];
                ty.quantise(value, lanes)?;
                lanes.iter().for_each(|lane| _ = self.uint(*lane));
            }
            (Type::Entity, Value::Entity(entity)) => _ = self.entity(*entity),
            (Type::Text, Value::Text(text)) => _ = self.text(text),
            (Type::Bytes | Type::Custom(_), Value::Bytes(bytes)) => _ = self.bytes(bytes),
            (Type::Option(_), Value::Nil) | (Type::Array(_, 0), _) => _ = self.byte(0),
            (Type::Option(item), _) => self.byte(1).value(item, value)?,
            (Type::Array(item, _), Value::List(items)) => items.iter().try_for_each(|value| self.value(item, value))?,
            (Type::List(item) | Type::Set(item), Value::List(items)) => {
                self.count(items.len());
                items.iter().try_for_each(|value| self.value(item, value))?;
            }
            (Type::Map(key, item), Value::Map(pairs)) => {
                self.count(pairs.len());
                pairs.iter().try_for_each(|pair| self.value(key, &pair.0).and_then(|()| self.value(item, &pair.1)))?;
            }
            (Type::Struct(members), _) if members.is_empty() => _ = self.byte(0),
            (Type::Struct(members), Value::Record(given)) => {
                members.iter().zip(given).try_for_each(|(member, given)| self.value(&member.1, &given.1))?;
            }
            (Type::Enum(variants), Value::Variant(name, data)) => {
                let index = variants.iter().position(|variant| variant.0 == *name).ok_or_else(|| ty.refuse(value))?;
                self.count(index);
                if !variants[index].1.is_unit() {
                    self.value(&variants[index].1, data)?;
                }
            }
            (Type::Dynamic, _) => self.dynamic(value),
            _ => return Err(ty.refuse(value)),
        }
        Ok(())
    }

    fn dynamic(&mut self, value: &Value) {
        match value {
            Value::Nil => _ = self.byte(0),
            Value::Bool(flag) => _ = self.byte(1).flags([*flag]),
            Value::Int(number) => _ = self.byte(2).int(*number),
            Value::Float(number) => _ = self.byte(3).float(*number),
            Value::Text(text) => _ = self.byte(4).text(text),
            Value::Bytes(bytes) => _ = self.byte(5).bytes(bytes),
            Value::Entity(entity) => _ = self.byte(6).entity(*entity),
            Value::List(items) => {
                self.byte(7).count(items.len());
                items.iter().for_each(|item| self.dynamic(item));
            }
            Value::Map(pairs) => {
                self.byte(8).count(pairs.len());
                pairs.iter().flat_map(|(key, item)| [key, item]).for_each(|part| self.dynamic(part));
            }
            Value::Record(members) => {
                self.byte(9).count(members.len());
                members.iter().for_each(|(name, member)| self.text(name).dynamic(member));
            }
            Value::Variant(name, data) => self.byte(10).text(name).dynamic(data),
        }
    }

    /// A field's value. A collection is written as the edits that fill an empty one, which keeps a list's places.
    pub(super) fn stored(&mut self, ty: &Type, value: &Stored) -> Result<(), Error> {
        match value {
            Stored::Items(items) => self.edits(ty, items.iter().map(|(key, value)| (key, Some(value)))),
            _ => self.value(ty, &ty.load(value)),
        }
    }

    pub(super) fn edits<'a>(
        &mut self,
        ty: &Type,
        edits: impl ExactSizeIterator<Item = (&'a Bytes, Option<&'a Bytes>)>,
    ) -> Result<(), Error> {
        let ((key_type, item_type), mut last) = (ty.entry_types(), FIRST_PLACE);
        self.count(edits.len());
        for (key, value) in edits {
            if let Some(ty) = key_type {
                self.value(ty, &ty.load_bytes(key))?;
            } else {
                let (whole, fraction) = list_key::split(key);
                self.int(i64::from(whole) - std::mem::replace(&mut last, whole.into())).bytes(fraction);
            }
            self.flags([value.is_some()]);
            item_type.zip(value).map_or(Ok(()), |(ty, value)| self.value(ty, &ty.load_bytes(value)))?;
        }
        Ok(())
    }
}

/// What the whole part of a list's first place is counted from.
const FIRST_PLACE: i64 = 1 << 31;

/// Whether the form has its lanes as they are, one for each number.
fn is_in_steps(ty: &Type) -> bool {
    let is_number = |ty: &Type| matches!(ty, Type::Angle { .. } | Type::Float(Float::Stepped { range: None, .. }));
    is_number(ty) || matches!(ty, Type::Array(item, 1..) if is_number(item))
}

impl Input<'_> {
    /// The type must be valid. Storing the value checks its range and size.
    pub(super) fn value(&mut self, ty: &Type) -> Result<Value, Error> {
        self.spend_part()?;
        Ok(match ty {
            Type::Bool => Value::Bool(self.flag()?),
            Type::Int { .. } | Type::NameHash | Type::Trigger => Value::Int(self.int()?),
            Type::Float(Float::Half) => Value::Float(f16::from_le_bytes(self.raw()?).into()),
            Type::Float(Float::Single) => Value::Float(f32::from_le_bytes(self.raw()?).into()),
            Type::Float(Float::Double) => Value::Float(self.float()?),
            Type::Float(Float::Stepped { range: None, .. }) => ty.restore(&[self.int::<i32>()? as u32]),
            Type::Float(_) | Type::Angle { .. } | Type::Quaternion { .. } => self.steps(ty)?,
            Type::Entity => Value::Entity(self.entity()?),
            Type::Text => self.text()?.into(),
            Type::Bytes | Type::Custom(_) => Value::Bytes(self.bytes()?.to_vec()),
            Type::Option(item) => self.flag()?.then(|| self.value(item)).transpose()?.unwrap_or_default(),
            Type::Array(_, 0) => self.flags::<0>().map(|_| Value::List(Vec::new()))?,
            Type::Array(item, len) => Value::List((0..*len).map(|_| self.value(item)).collect::<Result<_, _>>()?),
            Type::List(item) | Type::Set(item) => Value::List(self.many(|this| this.value(item))?),
            Type::Map(key, item) => Value::Map(self.many(|this| Ok((this.value(key)?, this.value(item)?)))?),
            Type::Struct(members) if members.is_empty() => self.flags::<0>().map(|_| Value::Record(Vec::new()))?,
            Type::Struct(members) => Value::Record(
                members.iter().map(|(name, ty)| Ok((name.clone(), self.value(ty)?))).collect::<Result<_, Error>>()?,
            ),
            Type::Enum(variants) => {
                let (name, ty) = self.choice(variants, "variant")?;
                Value::Variant(name.clone(), Box::new(if ty.is_unit() { Value::Nil } else { self.value(ty)? }))
            }
            Type::Dynamic => self.dynamic(0)?,
        })
    }

    /// What `value` and storing it would give, for a type that [`is_in_steps`]. Most of a large world is of those.
    fn lanes(&mut self, ty: &Type, out: &mut [u32]) -> Result<(), Error> {
        match ty {
            Type::Array(item, _) => return out.chunks_mut(1).try_for_each(|out| self.lanes(item, out)),
            Type::Angle { bits } => {
                out[0] = self.uint()?;
                if u64::from(out[0]) >> bits != 0 {
                    return Err(invalid("a number is outside its range"));
                }
            }
            _ => out[0] = self.int::<i32>()? as u32,
        }
        Ok(())
    }

    fn steps(&mut self, ty: &Type) -> Result<Value, Error> {
        let (mut lanes, widths) = ([0; 4], ty.widths().unwrap_or_default());
        for (lane, width) in lanes.iter_mut().zip(&widths) {
            *lane = self.uint()?;
            if u64::from(*lane) >> width != 0 {
                return Err(invalid("a number is outside its range"));
            }
        }
        Ok(ty.restore(&lanes[..widths.len()]))
    }

    fn dynamic(&mut self, depth: usize) -> Result<Value, Error> {
        self.spend_part()?;
        if depth >= MAX_NESTING {
            return Err(invalid("a value nests too deeply"));
        }
        let inner = |this: &mut Self| this.dynamic(depth + 1);
        Ok(match self.byte()? {
            0 => Value::Nil,
            1 => Value::Bool(self.flag()?),
            2 => Value::Int(self.int()?),
            3 => Value::Float(self.float()?),
            4 => self.text()?.into(),
            5 => Value::Bytes(self.bytes()?.to_vec()),
            6 => Value::Entity(self.entity()?),
            7 => Value::List(self.many(inner)?),
            8 => Value::Map(self.many(|this| Ok((inner(this)?, inner(this)?)))?),
            9 => Value::Record(self.many(|this| Ok((this.name()?, inner(this)?)))?),
            10 => Value::Variant(self.name()?, Box::new(inner(self)?)),
            _ => return Err(invalid("an unknown sort of value")),
        })
    }

    /// A value that has the limit on parts to itself.
    pub(super) fn lone_value(&mut self, ty: &Type) -> Result<Value, Error> {
        self.parts = MAX_PARTS;
        self.value(ty)
    }

    pub(super) fn stored(&mut self, info: &FieldInfo) -> Result<Stored, Error> {
        let ty = &info.def.ty;
        if matches!(info.layout, Layout::Lanes(_)) && is_in_steps(ty) {
            let mut stored = info.default.clone();
            if let Stored::Lanes(lanes) = &mut stored {
                return self.lanes(ty, lanes).map(|()| stored);
            }
        }
        if !matches!(info.layout, Layout::Items) {
            return ty.store(&info.layout, &self.lone_value(ty)?);
        }
        let items = self.edits(ty)?.into_iter().map(|(key, value)| Some((key, value?))).collect::<Option<Vec<_>>>();
        let items = items.ok_or_else(|| invalid("a whole collection removes an item"))?;
        Type::check_collection(items.len(), items.iter().map(|item| ty.entry_size(&item.0, &item.1)).sum())?;
        Ok(Stored::Items(items))
    }

    pub(super) fn edits(&mut self, ty: &Type) -> Result<Vec<Edit>, Error> {
        let ((key_type, item_type), mut last) = (ty.entry_types(), FIRST_PLACE);
        let item = |this: &mut Self, ty: &Type| ty.encode(&this.lone_value(ty)?).map(Bytes::from_vec);
        let mut edits: Vec<Edit> = self.many(|this| {
            let key = match key_type {
                Some(ty) => item(this, ty)?,
                None => {
                    last = last.saturating_add(this.int()?);
                    let mut key = list_key::whole(last.try_into().map_err(|_| invalid("a list's place is too far"))?);
                    key.extend_from_slice(this.bytes()?);
                    key
                }
            };
            let value = this.flag()?.then(|| item_type.map_or(Ok(Bytes::new()), |ty| item(this, ty)));
            Ok((key, value.transpose()?))
        })?;
        // The order of keys is the store's own affair, which the form does not fix.
        edits.sort_by(|a, b| a.0.cmp(&b.0));
        if !edits.is_sorted_by(|a, b| a.0 < b.0) {
            return Err(invalid("a collection has a key twice"));
        }
        Ok(edits)
    }
}
