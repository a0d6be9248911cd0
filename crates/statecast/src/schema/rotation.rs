//! Unit quaternions as `[x, y, z, w]`.

use super::Value;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Rotation(pub(crate) [f64; 4]);

impl Rotation {
    pub(crate) const NONE: Rotation = Rotation([0.0, 0.0, 0.0, 1.0]);

    /// Parts that have no direction stand for no rotation, as they do in a field.
    pub(crate) fn new(parts: [f64; 4]) -> Rotation {
        let length = parts.iter().map(|part| part * part).sum::<f64>().sqrt();
        if length.is_normal() { Rotation(parts.map(|part| part / length)) } else { Rotation::NONE }
    }

    pub(super) fn of(value: &Value) -> Option<Rotation> {
        let Value::List(parts) = value else { return None };
        let [x, y, z, w] = &parts[..] else { return None };
        Some(Rotation::new([x.number()?, y.number()?, z.number()?, w.number()?]))
    }

    pub(crate) fn inverse(self) -> Rotation {
        let [x, y, z, w] = self.0;
        Rotation([-x, -y, -z, w])
    }

    /// The rotation that is `first` and then this.
    pub(crate) fn after(self, first: Rotation) -> Rotation {
        let ([x, y, z, w], [a, b, c, d]) = (self.0, first.0);
        Rotation([
            w * a + x * d + y * c - z * b,
            w * b - x * c + y * d + z * a,
            w * c + x * b - y * a + z * d,
            w * d - x * a - y * b - z * c,
        ])
    }

    /// That many times as far about the same axis, the short way round.
    pub(super) fn times(self, amount: f64) -> Rotation {
        let [x, y, z, w] = self.0;
        let sine = (x * x + y * y + z * z).sqrt();
        let (new_sine, cosine) = (sine.atan2(w.abs()) * amount).sin_cos();
        let scale = if sine > 0.0 { new_sine / sine.copysign(w) } else { 0.0 };
        Rotation::new([x * scale, y * scale, z * scale, cosine])
    }
}
