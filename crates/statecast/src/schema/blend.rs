//! Values between values. Everything here is pure and total: any values give one of the type.

use std::f64::consts::{PI, TAU};

use super::rotation::Rotation;
use super::{Float, Type, Value};
use crate::base::{Error, ErrorKind, Within};

/// How a field is shown between two of the server's ticks.
///
/// ```
/// use statecast::{Interpolation, Type, Value};
///
/// let halfway = Interpolation::Linear.blend(&Type::stepped(0.01), &Value::Float(1.0), &Value::Float(2.0), 0.5);
/// assert_eq!(halfway, Value::Float(1.5));
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// Not blended. Beside a field with any other mode, it behaves as [`Step`](Self::Step).
    #[default]
    None,
    /// Not blended: it changes when the moment shown reaches the change.
    Step,
    /// Each number moves in a straight line. Angles and quaternions inside the type take the short way round.
    Linear,
    /// Each float is radians, and takes the short way round.
    Angle,
    /// Each four floats are a rotation, and turn at a steady rate about one axis.
    Slerp,
    /// The game blends it.
    Custom,
}

impl Interpolation {
    /// Their order is their number in an encoded schema.
    pub(super) const ALL: [Interpolation; 6] = {
        use Interpolation::{Angle, Custom, Linear, None, Slerp, Step};
        [None, Step, Linear, Angle, Slerp, Custom]
    };

    /// The mode that suits a type, which is what a bare `#[net(interpolate)]` chooses.
    pub fn of(ty: &Type) -> Interpolation {
        match ty.scalar() {
            Type::Angle { .. } => Interpolation::Angle,
            Type::Quaternion { .. } => Interpolation::Slerp,
            _ if ty.contains(is_number) => Interpolation::Linear,
            _ => Interpolation::Step,
        }
    }

    /// Whether statecast itself makes values between two.
    pub(crate) fn blends(self) -> bool {
        matches!(self, Interpolation::Linear | Interpolation::Angle | Interpolation::Slerp)
    }

    /// Whether anyone does.
    pub(crate) fn moves(self) -> bool {
        self.blends() || self == Interpolation::Custom
    }

    pub(super) fn check(self, ty: &Type) -> Result<(), Error> {
        let needs = match self {
            Interpolation::Linear if !ty.contains(is_number) => "linear interpolation needs numbers",
            Interpolation::Angle if !ty.contains(|ty| matches!(ty, Type::Float(_) | Type::Angle { .. })) => {
                "interpolation as an angle needs floats"
            }
            Interpolation::Slerp if !ty.contains(is_rotation) => "slerp needs a quaternion or four floats",
            Interpolation::Custom if *ty == Type::Trigger => "custom interpolation needs a value",
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Invalid, format_args!("{needs}, and the type is {ty}; use `step`")))
    }

    /// The value that is `fraction` of the way between two values of a type. 0 gives `from` and 1 gives `to`, exactly,
    /// and more than 1 extrapolates, within the type's range.
    ///
    /// What cannot be blended, such as a string or an option that gains its value, is `from` until 1.
    pub fn blend(self, ty: &Type, from: &Value, to: &Value, fraction: f64) -> Value {
        if fraction < 1.0 {
            self.shift(ty, from, from, to, fraction.max(0.0))
        } else {
            self.shift(ty, to, from, to, fraction - 1.0)
        }
    }

    /// `base`, moved by `amount` times the difference between `from` and `to`. Taking `amount` from 1 to 0 fades an error
    /// out while `base` goes on moving.
    pub fn shift(self, ty: &Type, base: &Value, from: &Value, to: &Value, amount: f64) -> Value {
        let moves = self.blends() && amount != 0.0 && amount.is_finite() && from != to;
        moves.then(|| self.shift_part(ty, [base, from, to], amount)).flatten().unwrap_or_else(|| base.clone())
    }

    /// `None` where the three are not alike, or are not to be blended.
    fn shift_part(self, ty: &Type, values: [&Value; 3], amount: f64) -> Option<Value> {
        let inner = |ty: &Type, [base, from, to]: [&Value; 3]| self.shift(ty, base, from, to, amount);
        match (ty, values) {
            _ if matches!(ty, Type::Quaternion { .. }) || self == Interpolation::Slerp && is_rotation(ty) => {
                let [base, from, to] = values.map(Rotation::of);
                Some(to?.after(from?.inverse()).times(amount).after(base?).0.into())
            }
            (Type::Int { min, max }, [Value::Int(base), Value::Int(from), Value::Int(to)]) => {
                let change = (to.saturating_sub(*from) as f64 * amount).round() as i128;
                Some(Value::Int(base.saturating_add(change).max(*min).min(*max)))
            }
            (Type::Float(_) | Type::Angle { .. }, _) => {
                let [base, from, to] = values.map(Value::number);
                let (base, change) = (base?, to? - from?);
                let number = match ty {
                    Type::Float(_) if self == Interpolation::Angle => base + wrap(change) * amount,
                    Type::Float(float) => float.clamp(base + change * amount),
                    _ => wrap(base + wrap(change) * amount),
                };
                number.is_finite().then_some(Value::Float(number))
            }
            (Type::Option(item), _) => self.shift_part(item, values, amount),
            (Type::Array(item, _) | Type::List(item), [Value::List(base), Value::List(from), Value::List(to)]) => {
                Some(Value::List(side_by_side(base, from, to)?.map(|items| inner(item, items)).collect()))
            }
            (Type::Struct(members), [Value::Record(base), from, to]) => {
                Some(Value::record(base.iter().map(|(name, base)| {
                    let ty = members.iter().find(|member| member.0 == *name);
                    let parts = ty.zip(from.member(name).zip(to.member(name)));
                    (
                        name.clone(),
                        parts.map_or_else(|| base.clone(), |(ty, ends)| inner(&ty.1, [base, ends.0, ends.1])),
                    )
                })))
            }
            (Type::Enum(variants), [Value::Variant(name, base), Value::Variant(a, from), Value::Variant(b, to)]) => {
                let (_, ty) = variants.iter().find(|variant| [name, a, b].iter().all(|name| variant.0 == **name))?;
                Some(Value::Variant(name.clone(), Box::new(inner(ty, [base, from, to]))))
            }
            (Type::Map(_, item), [Value::Map(base), Value::Map(from), Value::Map(to)]) => {
                let pairs = side_by_side(base, from, to)?.map(|[base, from, to]| {
                    (base.0 == from.0 && base.0 == to.0)
                        .then(|| (base.0.clone(), inner(item, [&base.1, &from.1, &to.1])))
                });
                pairs.collect::<Option<_>>().map(Value::Map)
            }
            _ => None,
        }
    }
}

impl Float {
    fn clamp(self, number: f64) -> f64 {
        match self {
            Float::Stepped { range: Some((min, max)), .. } => number.max(min).min(max),
            Float::Single => number.within(f32::MIN.into(), f32::MAX.into()),
            _ => number,
        }
    }
}

fn is_number(ty: &Type) -> bool {
    matches!(ty, Type::Int { .. } | Type::Float(_) | Type::Angle { .. } | Type::Quaternion { .. })
}

fn is_rotation(ty: &Type) -> bool {
    matches!(ty, Type::Quaternion { .. }) || matches!(ty, Type::Array(item, 4) if matches!(**item, Type::Float(_)))
}

/// The same angle, from -π up to π.
fn wrap(radians: f64) -> f64 {
    if (-PI..PI).contains(&radians) { radians } else { (radians + PI).rem_euclid(TAU) - PI }
}

fn side_by_side<'a, T>(a: &'a [T], b: &'a [T], c: &'a [T]) -> Option<impl Iterator<Item = [&'a T; 3]>> {
    (a.len() == b.len() && a.len() == c.len()).then(|| a.iter().zip(b).zip(c).map(|((a, b), c)| [a, b, c]))
}

#[cfg(test)]
mod tests {
    use super::Interpolation::{Angle, Custom, Linear, Slerp, Step};
    use super::*;

    const SINGLE: Type = Type::Float(Float::Single);

    fn about_z(radians: f64) -> Value {
        [0.0, 0.0, (radians / 2.0).sin(), (radians / 2.0).cos()].into()
    }

    fn is_turn_about_z(value: &Value, radians: f64) -> bool {
        let [value, wanted] = [value, &about_z(radians)].map(|value| Rotation::of(value).unwrap());
        value.after(wanted.inverse()).0[3].abs() > 1.0 - 1e-12
    }

    #[test]
    fn the_ends_are_exact() {
        let (from, to) = (Value::from([0.1, 0.7]), Value::from([100.3, -0.3]));
        for mode in Interpolation::ALL {
            assert_eq!(mode.blend(&SINGLE.array(2), &from, &to, 0.0), from);
            assert_eq!(mode.blend(&SINGLE.array(2), &from, &to, 1.0), to);
        }
        for mode in [Interpolation::None, Step, Custom] {
            assert_eq!(mode.blend(&SINGLE.array(2), &from, &to, 0.99), from);
        }
    }

    #[test]
    fn an_angle_takes_the_short_way_round() {
        let blend = |mode: Interpolation, ty| mode.blend(&ty, &3.0.into(), &(-3.0).into(), 0.75).number().unwrap();
        let short = 3.0 + 0.75 * (TAU - 6.0);
        assert!((blend(Angle, SINGLE) - short).abs() < 1e-12);
        assert!((blend(Linear, Type::Angle { bits: 10 }) - (short - TAU)).abs() < 1e-12);
        assert_eq!(blend(Linear, SINGLE), -1.5);
    }

    #[test]
    fn slerp_turns_steadily_whichever_sign_a_quaternion_has() {
        for ty in [Type::Quaternion { bits: 12 }, SINGLE.array(4)] {
            for to in [about_z(2.5), about_z(2.5 - TAU)] {
                for fraction in [0.25, 0.5, 1.5] {
                    assert!(is_turn_about_z(&Slerp.blend(&ty, &about_z(0.5), &to, fraction), 0.5 + 2.0 * fraction));
                }
                assert!(is_turn_about_z(&Slerp.shift(&ty, &about_z(-1.0), &about_z(0.5), &to, 0.25), -0.5));
            }
        }
    }

    #[test]
    fn numbers_are_blended_inside_any_type_and_the_rest_steps() {
        let ty = Type::Struct(vec![
            ("name".into(), Type::Text),
            ("count".into(), Type::int(0..=9)),
            ("aim".into(), SINGLE.optional()),
            ("weights".into(), Type::Map(Box::new(Type::Text), Box::new(SINGLE))),
        ]);
        let value = |name: &str, count: u8, aim: Option<f64>, weight: f64| {
            let weights = Value::Map(vec![("walk".into(), weight.into())]);
            Value::record([("name", name.into()), ("count", count.into()), ("aim", aim.into()), ("weights", weights)])
        };
        let (from, to) = (value("a", 1, None, 0.0), value("b", 8, Some(2.0), 1.0));
        assert_eq!(Linear.blend(&ty, &from, &to, 0.25), value("a", 3, None, 0.25));
        assert_eq!(Linear.blend(&ty, &from, &to, 2.0), value("b", 9, Some(2.0), 2.0));
    }

    #[test]
    fn extremes_stay_finite_and_in_range() {
        let unit = Type::Float(Float::Stepped { step: 0.1, range: Some((0.0, 1.0)) });
        assert_eq!(Linear.blend(&unit, &0.5.into(), &0.9.into(), 3.0), 1.0.into());
        assert_eq!(Linear.blend(&SINGLE, &0f32.into(), &f32::MAX.into(), 3.0), f32::MAX.into());
        for fraction in [0.5, 3.0, f64::NAN, f64::INFINITY, -1.0] {
            for mode in [Linear, Angle] {
                let blended = mode.blend(&Type::Float(Float::Double), &f64::MIN.into(), &f64::MAX.into(), fraction);
                assert!(blended.number().unwrap().is_finite());
            }
        }
    }
}
