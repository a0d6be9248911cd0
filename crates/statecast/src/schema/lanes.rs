//! Quantisers. A value of fixed size becomes *lanes*: integers of up to 32 bits that can be delta-coded.
//!
//! Reading is total, because a client's lanes are a peer's bits: whatever they are, they give a value of the type.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use half::f16;

use super::{Float, NameHash, Type, Value};
use crate::base::{EntityId, Error, ErrorKind, Figure, Name, Within};
use crate::codec::MAX_LANES;

/// `f64::round` without the call into libm that it is on baseline x86-64. It saturates.
#[inline]
fn nearest(number: f64) -> i64 {
    (number + 0.5f64.copysign(number)) as i64
}

/// Kept out of line, or the compiler works out this slow remainder for every angle.
#[cold]
#[inline(never)]
fn within_a_turn(radians: f64) -> f64 {
    radians % TAU
}

fn bits_for(greatest: u128) -> u8 {
    (128 - greatest.leading_zeros()).max(1) as u8
}

fn last_step(step: f64, (min, max): (f64, f64)) -> i64 {
    nearest((max - min) / step)
}

#[cold]
pub(super) fn not_finite(number: f64) -> Error {
    Error::new(ErrorKind::NotFinite, format_args!("{} is not a finite number", Figure(number)))
}

#[cold]
fn outside<T: std::fmt::Display>(number: T, min: T, max: T) -> Error {
    Error::new(ErrorKind::OutOfRange, format_args!("{number} is outside the range {min}..={max}"))
}

#[cold]
fn float_outside(number: f64, min: f64, max: f64) -> Error {
    outside(Figure(number), Figure(min), Figure(max))
}

impl Float {
    /// Dividing by 100 gives the float nearest to the decimal, where multiplying by 0.01 may not.
    #[inline]
    pub(crate) fn scale(step: f64, steps: f64) -> f64 {
        if step < 1.0 { steps / step.recip() } else { steps * step }
    }
}

impl Type {
    /// A trigger's lane counts its firings, modulo this. A client that is not sent them holds this instead, so that it
    /// does not take the whole count for news when it gains the field.
    pub(crate) const UNTOLD: u32 = u16::MAX as u32;

    /// The width of each lane, or `None` if its size varies or it needs too many.
    pub(crate) fn widths(&self) -> Option<Vec<u8>> {
        let widths = match self {
            Type::Bool => vec![1],
            Type::Int { min, max } => match bits_for(max.abs_diff(*min)) {
                bits @ ..=32 => vec![bits],
                bits => vec![32, bits - 32],
            },
            Type::Float(Float::Half) | Type::Trigger => vec![16],
            Type::Float(Float::Double) | Type::Entity => vec![32, 32],
            Type::Float(Float::Stepped { step, range: Some(range) }) => {
                vec![bits_for(last_step(*step, *range) as u128)]
            }
            Type::Float(_) | Type::NameHash => vec![32],
            Type::Angle { bits } => vec![*bits],
            Type::Quaternion { bits } => vec![2, *bits, *bits, *bits],
            Type::Array(item, len) if *len as usize <= MAX_LANES => item.widths()?.repeat(*len as usize),
            Type::Option(item) => [vec![1], item.widths()?].concat(),
            Type::Struct(members) => members.iter().map(|part| part.1.widths()).collect::<Option<Vec<_>>>()?.concat(),
            Type::Enum(variants) if variants.iter().all(|part| part.1.is_unit()) => {
                vec![bits_for(variants.len() as u128 - 1)]
            }
            _ => return None,
        };
        (1..=MAX_LANES).contains(&widths.len()).then_some(widths)
    }

    /// The length of [`widths`](Self::widths), for a type that has them.
    #[inline]
    pub(crate) fn lane_count(&self) -> usize {
        match self {
            Type::Int { min, max } => 1 + usize::from(max.abs_diff(*min) > u32::MAX.into()),
            Type::Float(Float::Double) | Type::Entity => 2,
            Type::Quaternion { .. } => 4,
            Type::Array(item, len) => item.lane_count() * *len as usize,
            Type::Option(item) => 1 + item.lane_count(),
            Type::Struct(members) => members.iter().map(|part| part.1.lane_count()).sum(),
            _ => 1,
        }
    }

    /// Fills `out`, which has exactly this type's lanes.
    pub(crate) fn quantise(&self, value: &Value, out: &mut [u32]) -> Result<(), Error> {
        match (self, value) {
            (Type::Bool, Value::Bool(flag)) => out[0] = u32::from(*flag),
            (Type::Int { .. } | Type::Float(_) | Type::Angle { .. }, Value::Int(number)) => {
                self.quantise_int(*number, out)?;
            }
            (Type::Float(_) | Type::Angle { .. }, Value::Float(number)) => self.quantise_float(*number, out)?,
            (Type::NameHash, Value::Text(name)) => out[0] = NameHash::of(name).get(),
            (Type::NameHash, Value::Int(_)) => Type::int(0..=u32::MAX.into()).quantise(value, out)?,
            (Type::Trigger, Value::Int(_)) => Type::int(0..=u16::MAX.into()).quantise(value, out)?,
            (Type::Entity, Value::Entity(entity)) => out.copy_from_slice(&entity.to_lanes()),
            (Type::Quaternion { bits }, Value::List(parts)) => {
                let numbers: Option<Vec<f64>> = parts.iter().map(Value::number).collect();
                let parts = numbers.and_then(|numbers| numbers.try_into().ok()).ok_or_else(|| self.refuse(value))?;
                quantise_rotation(parts, *bits, out)?;
            }
            (Type::Array(item, len), Value::List(items)) => {
                check_len(*len, items)?;
                for (value, out) in items.iter().zip(out.chunks_exact_mut(item.lane_count())) {
                    item.quantise(value, out)?;
                }
            }
            (Type::Option(_), Value::Nil) => out.fill(0),
            (Type::Option(item), _) => {
                out[0] = 1;
                item.quantise(value, &mut out[1..])?;
            }
            (Type::Struct(members), _) => {
                let mut at = 0;
                each_member(members, value, |ty, value| {
                    let from = at;
                    at += ty.lane_count();
                    ty.quantise(value, &mut out[from..at])
                })?;
            }
            (Type::Enum(variants), Value::Variant(name, data)) => {
                out[0] = variant_index(variants, name)? as u32;
                each_member(&[], data, |_, _| Ok(())).map_err(|error| error.about(name))?;
            }
            _ => return Err(self.refuse(value)),
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn quantise_int(&self, number: i128, out: &mut [u32]) -> Result<(), Error> {
        let Type::Int { min, max } = *self else { return self.quantise_float(number as f64, out) };
        if number < min || number > max {
            return Err(outside(number, min, max));
        }
        let offset = (number - min) as u64;
        out[0] = offset as u32;
        if let Some(high) = out.get_mut(1) {
            *high = (offset >> 32) as u32;
        }
        Ok(())
    }

    #[inline(always)]
    pub(crate) fn quantise_float(&self, number: f64, out: &mut [u32]) -> Result<(), Error> {
        if !number.is_finite() {
            return Err(not_finite(number));
        }
        out[0] = match *self {
            Type::Float(Float::Stepped { step, range: None }) => match i32::try_from(nearest(number / step)) {
                Ok(steps) => steps as u32,
                Err(_) => return Err(float_outside(number, f64::from(i32::MIN) * step, f64::from(i32::MAX) * step)),
            },
            Type::Angle { bits } => {
                let turns = if number.abs() < 1e6 { number } else { within_a_turn(number) } * (1.0 / TAU);
                nearest(turns * f64::from(1u32 << bits)) as u32 & ((1 << bits) - 1)
            }
            _ => return self.quantise_other_float(number, out),
        };
        Ok(())
    }

    fn quantise_other_float(&self, number: f64, out: &mut [u32]) -> Result<(), Error> {
        // Adding zero turns -0 into 0, so that equal numbers have equal lanes.
        match *self {
            Type::Float(Float::Stepped { step, range: Some((min, max)) }) => {
                // An `f32` of a bound may lie just beyond it.
                if !(min..=max).contains(&number) && ![min, max].map(|bound| f64::from(bound as f32)).contains(&number)
                {
                    return Err(float_outside(number, min, max));
                }
                out[0] = nearest((number - min) / step).clamp(0, last_step(step, (min, max))) as u32;
            }
            Type::Float(Float::Half) => match f16::from_f64(number) {
                half if half.is_finite() => out[0] = (half + f16::ZERO).to_bits().into(),
                _ => return Err(float_outside(number, f16::MIN.into(), f16::MAX.into())),
            },
            Type::Float(Float::Single) => match number as f32 {
                single if single.is_finite() => out[0] = (single + 0.0).to_bits(),
                _ => {
                    return Err(Error::new(
                        ErrorKind::OutOfRange,
                        format_args!("{} does not fit an f32", Figure(number)),
                    ));
                }
            },
            Type::Float(Float::Double) => {
                let bits = (number + 0.0).to_bits();
                out.copy_from_slice(&[bits as u32, (bits >> 32) as u32]);
            }
            _ => return Err(self.refuse(&Value::Float(number))),
        }
        Ok(())
    }

    /// The value of exactly this type's lanes.
    pub(crate) fn restore(&self, lanes: &[u32]) -> Value {
        match self {
            Type::Bool => Value::Bool(lanes[0] != 0),
            Type::Int { .. } => self.restore_int(lanes).map_or(Value::Nil, Value::Int),
            Type::NameHash | Type::Trigger => Value::Int(lanes[0].into()),
            Type::Entity => Value::Entity(EntityId::from_lanes(lanes[0], lanes[1])),
            Type::Quaternion { bits } => restore_rotation(lanes, *bits).into(),
            Type::Array(item, _) => {
                Value::List(lanes.chunks_exact(item.lane_count()).map(|lanes| item.restore(lanes)).collect())
            }
            Type::Option(_) if lanes[0] == 0 => Value::Nil,
            Type::Option(item) => item.restore(&lanes[1..]),
            Type::Struct(members) => {
                let mut at = 0;
                Value::record(members.iter().map(|(name, ty)| {
                    let from = at;
                    at += ty.lane_count();
                    (name.clone(), ty.restore(&lanes[from..at]))
                }))
            }
            Type::Enum(variants) => {
                let (name, _) = variants.get(lanes[0] as usize).unwrap_or(&variants[0]);
                Value::Variant(name.clone(), Box::default())
            }
            _ => self.restore_float(lanes).map_or(Value::Nil, Value::Float),
        }
    }

    #[inline]
    pub(crate) fn restore_int(&self, lanes: &[u32]) -> Option<i128> {
        let Type::Int { min, max } = *self else { return None };
        Some((min + i128::from(wide(lanes))).min(max))
    }

    #[inline]
    pub(crate) fn restore_float(&self, lanes: &[u32]) -> Option<f64> {
        let number = match *self {
            Type::Float(Float::Stepped { step, range }) => {
                let scale = |steps: f64| Float::scale(step, steps);
                match range {
                    None => scale(f64::from(lanes[0] as i32)),
                    Some((min, max)) => scale(f64::from(lanes[0]) + min * step.recip()).within(min, max),
                }
            }
            Type::Angle { bits } => f64::from((lanes[0] << (32 - bits)) as i32) * (TAU / (1u64 << 32) as f64),
            Type::Float(Float::Half) => f16::from_bits(lanes[0] as u16).into(),
            Type::Float(Float::Single) => f32::from_bits(lanes[0]).into(),
            Type::Float(Float::Double) => f64::from_bits(wide(lanes)),
            _ => self.restore_int(lanes)? as f64,
        };
        Some(if number.is_finite() { number } else { 0.0 })
    }
}

fn wide(lanes: &[u32]) -> u64 {
    u64::from(lanes[0]) | lanes.get(1).map_or(0, |high| u64::from(*high) << 32)
}

pub(super) fn check_len(len: u32, items: &[Value]) -> Result<(), Error> {
    if items.len() != len as usize {
        return Err(Error::new(ErrorKind::WrongType, format_args!("expected {len} values, found {}", items.len())));
    }
    Ok(())
}

pub(super) fn variant_index(variants: &[(Name, Type)], name: &Name) -> Result<usize, Error> {
    let index = variants.iter().position(|variant| variant.0 == *name);
    index.ok_or_else(|| Error::new(ErrorKind::WrongType, format_args!("the enum has no variant {name:?}")))
}

/// Visits a struct's members in order. One that the value lacks is zero; one that the struct lacks is an error.
pub(super) fn each_member(
    members: &[(Name, Type)],
    value: &Value,
    mut visit: impl FnMut(&Type, &Value) -> Result<(), Error>,
) -> Result<(), Error> {
    match value {
        Value::Nil if members.is_empty() => {}
        Value::Record(given) => {
            if let Some((name, _)) = given.iter().find(|given| members.iter().all(|member| member.0 != given.0)) {
                return Err(Error::new(ErrorKind::WrongType, format_args!("there is no member {name:?}")));
            }
        }
        _ => return Err(Type::Struct(Vec::new()).refuse(value)),
    }
    members.iter().try_for_each(|(name, ty)| {
        match value.member(name) {
            Some(member) => visit(ty, member),
            None => visit(ty, &ty.zero()),
        }
        .map_err(|error| error.about(name))
    })
}

/// Keeps the index of the largest part and the other three, which lie within ±1/√2.
pub(super) fn quantise_rotation(parts: [f64; 4], bits: u8, out: &mut [u32]) -> Result<(), Error> {
    if let Some(part) = parts.into_iter().find(|part| !part.is_finite()) {
        return Err(not_finite(part));
    }
    let largest = (0..4).max_by(|a, b| parts[*a].abs().total_cmp(&parts[*b].abs())).unwrap_or(3);
    let length = parts.iter().map(|part| part * part).sum::<f64>().sqrt();
    // All zeros is what `Default` gives an array, so it stands for no rotation.
    let scale = if length.is_normal() { parts[largest].signum() / length } else { 0.0 };
    let middle = (1i64 << (bits - 1)) - 1;
    let step = FRAC_1_SQRT_2 / middle as f64;
    let mut small = [0, 1, 2].map(|index| nearest(parts[index + usize::from(index >= largest)] * scale / step));
    // Rounding must leave the largest part clearly largest, or writing back what was read would change the lanes.
    loop {
        let rest = 1.0 - small.iter().map(|steps| (*steps as f64 * step).powi(2)).sum::<f64>();
        let rival = (0..3).max_by_key(|index| small[*index].abs()).unwrap_or(0);
        if rest > (small[rival].abs() as f64 * step + 1e-6).powi(2) {
            break;
        }
        small[rival] -= small[rival].signum();
    }
    out[0] = largest as u32;
    out[1..].copy_from_slice(&small.map(|steps| (steps + middle) as u32));
    Ok(())
}

pub(super) fn restore_rotation(lanes: &[u32], bits: u8) -> [f64; 4] {
    let largest = lanes[0] as usize & 3;
    let middle = f64::from((1u32 << (bits - 1)) - 1);
    let mut parts = [0.0; 4];
    for index in 0..3 {
        parts[index + usize::from(index >= largest)] = (f64::from(lanes[index + 1]) - middle) * FRAC_1_SQRT_2 / middle;
    }
    parts[largest] = (1.0 - parts.iter().map(|part| part * part).sum::<f64>()).max(0.0).sqrt();
    parts
}
