//! Random values, as a game would write them: not yet rounded.

use statecast::{EntityId, Float, Type, Value};

use super::dice::Dice;
use super::model::round;
use crate::checker::state::references;

/// How far from the origin most positions are.
pub(super) const ARENA: f64 = 35.0;

#[derive(Debug)]
pub(super) struct Source {
    pub(super) dice: Dice,
    /// What references may name.
    pub(super) entities: Vec<EntityId>,
    /// Whether the next text, bytes or collection may be larger than a datagram.
    pub(super) may_be_large: bool,
}

impl Source {
    /// For the schema, which may name no entity.
    pub(super) fn plain(dice: Dice) -> Source {
        Source { dice, entities: Vec::new(), may_be_large: false }
    }

    pub(super) fn len(&mut self, usual: usize, large: usize) -> usize {
        let is_large = std::mem::take(&mut self.may_be_large) && self.dice.chance(0.3);
        self.dice.count(if is_large { large / 10..=large } else { 0..=usual })
    }

    pub(super) fn bytes(&mut self) -> Vec<u8> {
        (0..self.len(6, 5000)).map(|_| self.dice.bits() as u8).collect()
    }

    fn text(&mut self) -> String {
        (0..self.len(4, 2000)).map(|_| self.dice.one_of(['a', 'b', ' ', '\0', 'é', '猫', '🎲'])).collect()
    }

    pub(super) fn entity(&mut self) -> EntityId {
        self.dice.pick(self.entities.iter().copied()).filter(|_| self.dice.chance(0.9)).unwrap_or(EntityId::NONE)
    }

    pub(super) fn names_only_known(&self, value: &Value) -> bool {
        let mut named = Vec::new();
        references(value, &mut named);
        named.iter().all(|entity| self.entities.contains(entity))
    }

    fn items(&mut self, ty: &Type, len: usize) -> Vec<Value> {
        (0..len).map(|_| self.fresh(ty)).collect()
    }

    /// Keys that are still distinct once rounded.
    fn keys(&mut self, ty: &Type) -> Vec<Value> {
        let len = self.len(5, 150);
        let (mut keys, mut rounded) = (self.items(ty, len), Vec::new());
        keys.retain(|key| {
            let key = round(ty, key);
            let is_new = !rounded.contains(&key);
            rounded.push(key);
            is_new
        });
        keys
    }

    pub(super) fn fresh(&mut self, ty: &Type) -> Value {
        let dice = &mut self.dice;
        match ty {
            Type::Bool => Value::Bool(dice.chance(0.5)),
            &Type::Int { min, max } => {
                let (any, small) = (min + i128::from(dice.bits()) % (max - min + 1), dice.count(0..=5) as i128);
                Value::Int(dice.one_of([min, max, any, any, any, small.clamp(min, max)]))
            }
            Type::Float(float) => {
                let (low, high) = bounds(float);
                let (any, near) = (dice.between(low, high), dice.between(-ARENA, ARENA).clamp(low, high));
                plain_float(float, dice.one_of([low, high, any, near, near, near, 0f64.max(low)]))
            }
            Type::Angle { .. } => Value::Float(dice.between(-10.0, 10.0)),
            Type::Quaternion { .. } => {
                // One part is clearly the largest, so that there is only one right way to round.
                let (largest, scale) = (dice.count(0..=3), dice.one_of([1.0, -1.0, 2.5]));
                let part = |index| scale * if index == largest { 1.0 } else { dice.between(-0.6, 0.6) };
                [0, 1, 2, 3].map(part).into()
            }
            Type::Array(item, len) => Value::List(self.items(item, *len as usize)),
            Type::Option(item) if dice.chance(0.7) => self.fresh(item),
            Type::Struct(members) => Value::record(members.iter().map(|(name, ty)| (name.clone(), self.fresh(ty)))),
            Type::Enum(variants) => {
                let (name, ty) = &variants[dice.count(0..=variants.len() - 1)];
                let data = if *ty == Type::Struct(Vec::new()) { Value::Nil } else { self.fresh(ty) };
                Value::Variant(name.clone(), Box::new(data))
            }
            Type::Text => Value::Text(self.text()),
            Type::Bytes | Type::Custom(_) => Value::Bytes(self.bytes()),
            Type::NameHash if dice.chance(0.5) => Value::Text(self.text()),
            Type::NameHash => Value::from(dice.bits() as u32),
            Type::Entity => Value::Entity(self.entity()),
            Type::Trigger => Value::Int(dice.one_of([0, 1, 1, 1, 3])),
            Type::Dynamic => self.dynamic(0),
            Type::List(item) => {
                let len = self.len(4, 250);
                Value::List(self.items(item, len))
            }
            Type::Set(key) => Value::List(self.keys(key)),
            Type::Map(key, item) => Value::Map(self.keys(key).into_iter().map(|key| (key, self.fresh(item))).collect()),
            _ => Value::Nil,
        }
    }

    fn dynamic(&mut self, depth: usize) -> Value {
        let len = self.dice.count(0..=2);
        match self.dice.count(0..=if depth < 2 { 10 } else { 6 }) {
            0 => Value::Nil,
            1 => self.fresh(&Type::Bool),
            2 => self.fresh(&Type::int(i64::MIN.into()..=i64::MAX.into())),
            3 => self.fresh(&Type::Float(Float::Double)),
            4 => self.fresh(&Type::Text),
            5 => self.fresh(&Type::Bytes),
            6 => self.fresh(&Type::Entity),
            7 => Value::List((0..len).map(|_| self.dynamic(depth + 1)).collect()),
            8 => Value::Map((0..len as u32).map(|key| (key.into(), self.dynamic(depth + 1))).collect()),
            9 => Value::record((0..len).map(|index| (format!("m{index}"), self.dynamic(depth + 1)))),
            _ => Value::Variant("tag".into(), Box::new(self.dynamic(depth + 1))),
        }
    }

    /// A value that is close to `old`, or shares most of its parts.
    pub(super) fn near(&mut self, ty: &Type, old: &Value) -> Value {
        let dice = &mut self.dice;
        match (ty, old) {
            (&Type::Int { min, max }, Value::Int(old)) => {
                Value::Int((old + dice.count(0..=6) as i128 - 3).clamp(min, max))
            }
            (Type::Float(float), Value::Float(old)) => {
                let (low, high) = bounds(float);
                plain_float(float, (old + dice.between(-1.5, 1.5)).clamp(low, high))
            }
            (Type::Angle { .. }, Value::Float(old)) => Value::Float(old + dice.between(-0.5, 0.5)),
            (Type::Array(item, _), Value::List(items)) => {
                Value::List(items.iter().map(|old| self.near(item, old)).collect())
            }
            (Type::Option(item), old) if *old != Value::Nil => self.near(item, old),
            (Type::Struct(members), Value::Record(old)) => {
                let pairs = members.iter().zip(old);
                Value::record(pairs.map(|((name, ty), old)| (name.clone(), self.near(ty, &old.1))))
            }
            (Type::List(item), Value::List(old)) => {
                let mut items = dice.some(0.9, old.iter().cloned());
                let (index, turn) = (dice.count(0..=items.len()), dice.one_of([0, 0, 0, 1]));
                items.insert(index, self.fresh(item));
                items.rotate_left(turn);
                Value::List(items)
            }
            (Type::Set(_), Value::List(old)) => Value::List(dice.some(0.7, old.iter().rev().cloned())),
            (Type::Map(_, item), Value::Map(old)) => {
                let mut pairs = dice.some(0.9, old.iter().rev().cloned());
                pairs.iter_mut().take(1).for_each(|pair| pair.1 = self.near(item, &pair.1));
                Value::Map(pairs)
            }
            _ => self.fresh(ty),
        }
    }
}

fn bounds(float: &Float) -> (f64, f64) {
    match *float {
        Float::Stepped { range: Some(range), .. } => range,
        Float::Stepped { step, .. } => (f64::from(i32::MIN) * step, f64::from(i32::MAX) * step),
        Float::Half => (-65_504.0, 65_504.0),
        _ => (-1e30, 1e30),
    }
}

/// A half is made from 16 significant bits. With more, processors differ over a number that is nearly half-way.
fn plain_float(float: &Float, number: f64) -> Value {
    Value::Float(if *float == Float::Half { f64::from_bits(number.to_bits() & u64::MAX << 37) } else { number })
}
