//! What a field reads as once a value has been written to it, worked out from the types' documentation.

use std::f64::consts::{FRAC_1_SQRT_2, PI, TAU};

use statecast::{Float, Type, Value};

use crate::checker::state::sort;

pub(crate) fn round(ty: &Type, value: &Value) -> Value {
    let mut rounded = round_parts(ty, value);
    sort(ty, &mut rounded);
    rounded
}

fn round_parts(ty: &Type, value: &Value) -> Value {
    match (ty, value) {
        (Type::Float(float), Value::Float(number)) => Value::Float(round_float(float, *number)),
        (Type::Angle { bits }, Value::Float(angle)) => {
            let steps = 2f64.powi((*bits).into());
            let step = ((angle / TAU * steps).round() + steps / 2.0).rem_euclid(steps) - steps / 2.0;
            Value::Float(step * TAU / steps)
        }
        (Type::Quaternion { bits }, Value::List(parts)) => round_rotation(parts, *bits),
        (Type::NameHash, Value::Text(name)) => {
            name.bytes().fold(2_166_136_261, |hash: u32, byte| (hash ^ u32::from(byte)).wrapping_mul(16_777_619)).into()
        }
        (Type::Trigger, _) => Value::Int(0),
        (Type::Option(item), value) => round_parts(item, value),
        (Type::Array(item, _) | Type::List(item) | Type::Set(item), Value::List(items)) => {
            Value::List(items.iter().map(|value| round_parts(item, value)).collect())
        }
        (Type::Map(key, item), Value::Map(pairs)) => {
            Value::Map(pairs.iter().map(|pair| (round_parts(key, &pair.0), round_parts(item, &pair.1))).collect())
        }
        (Type::Struct(members), Value::Record(values)) => {
            let pairs = members.iter().zip(values);
            Value::record(pairs.map(|((name, ty), value)| (name.clone(), round_parts(ty, &value.1))))
        }
        (Type::Enum(variants), Value::Variant(name, data)) => {
            let data = variants.iter().find(|variant| variant.0 == *name).map(|variant| round_parts(&variant.1, data));
            Value::Variant(name.clone(), Box::new(data.unwrap_or_default()))
        }
        _ => value.clone(),
    }
}

fn round_float(float: &Float, number: f64) -> f64 {
    match *float {
        Float::Half => {
            let step = 2f64.powf(number.abs().log2().floor().max(-14.0) - 10.0);
            (number / step).round_ties_even() * step
        }
        Float::Single => f64::from(number as f32),
        // Every range here starts at a whole number of steps.
        Float::Stepped { step, .. } => (number / step).round() / step.recip(),
        _ => number,
    }
}

/// The three smallest parts are kept to `bits`, and the largest is what makes the length 1.
fn round_rotation(parts: &[Value], bits: u8) -> Value {
    let parts: Vec<f64> = parts.iter().filter_map(number).collect();
    let length = parts.iter().map(|part| part * part).sum::<f64>().sqrt();
    let largest = (0..4).max_by(|a, b| parts[*a].abs().total_cmp(&parts[*b].abs())).unwrap_or(3);
    let steps = 2f64.powi(i32::from(bits) - 1) - 1.0;
    let kept = |part: f64| (part / length.copysign(parts[largest]) / FRAC_1_SQRT_2 * steps).round();
    let mut rounded = [0, 1, 2, 3].map(|at| if at == largest { 0.0 } else { kept(parts[at]) * FRAC_1_SQRT_2 / steps });
    rounded[largest] = (1.0 - rounded.iter().map(|part| part * part).sum::<f64>()).sqrt();
    rounded.into()
}

pub(crate) fn number(value: &Value) -> Option<f64> {
    match *value {
        Value::Float(number) => Some(number),
        Value::Int(number) => Some(number as f64),
        _ => None,
    }
}

/// How far the number that moves most does move.
pub(super) fn distance(ty: &Type, old: &Value, new: &Value) -> f64 {
    match (ty, old, new) {
        (Type::Array(item, _), Value::List(old), Value::List(new)) => {
            old.iter().zip(new).map(|(old, new)| distance(item, old, new)).fold(0.0, f64::max)
        }
        (_, Value::Int(old), Value::Int(new)) => old.abs_diff(*new) as f64,
        (Type::Angle { .. }, Value::Float(old), Value::Float(new)) => PI - ((old - new).abs() - PI).abs(),
        _ => number(old).zip(number(new)).map_or(f64::INFINITY, |(old, new)| (old - new).abs()),
    }
}
