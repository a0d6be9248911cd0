//! An entity's values, in a form that belongs to no library.

use std::f32::consts::TAU;

/// Positions are replicated in centimetres.
pub const POSITION_STEP: f32 = 0.01;
/// Yaw is replicated in 10 bits.
pub const YAW_STEPS: u16 = 1 << 10;

/// Metres and radians, with z up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    pub position: [f32; 3],
    pub yaw: f32,
}

/// What a server or a client holds for one entity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct State {
    pub pose: Pose,
    /// Traces have none.
    pub health: Option<u8>,
}

impl Pose {
    pub fn position_steps(&self) -> [i32; 3] {
        self.position.map(|metres| (metres / POSITION_STEP).round() as i32)
    }

    pub fn yaw_steps(&self) -> u16 {
        (self.yaw / TAU * f32::from(YAW_STEPS)).round().rem_euclid(f32::from(YAW_STEPS)) as u16
    }

    pub fn from_steps(position: [i32; 3], yaw: u16) -> Self {
        Self {
            position: position.map(|steps| steps as f32 * POSITION_STEP),
            yaw: f32::from(yaw) * TAU / f32::from(YAW_STEPS),
        }
    }

    /// The pose at the precision that is replicated.
    pub fn rounded(&self) -> Self {
        Self::from_steps(self.position_steps(), self.yaw_steps())
    }

    /// Whether `self` is a rounding of `exact`: half a step away at most, give or take the error of an `f32`.
    pub fn is_rounding_of(&self, exact: &Self) -> bool {
        let close = |(a, b): (&f32, &f32)| (a - b).abs() <= 0.51 * POSITION_STEP + 4.0 * f32::EPSILON * b.abs();
        let turn = (self.yaw - exact.yaw).rem_euclid(TAU);
        self.position.iter().zip(&exact.position).all(close)
            && turn.min(TAU - turn) <= 0.51 * TAU / f32::from(YAW_STEPS)
    }

    pub fn ground_distance(&self, other: &Self) -> f32 {
        let (x, y) = (self.position[0] - other.position[0], self.position[1] - other.position[1]);
        (x * x + y * y).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rounding_is_within_half_a_step_even_where_yaw_wraps() {
        let exact = Pose { position: [-999.994, 0.004, 2.5], yaw: -0.001 };
        assert_eq!((exact.position_steps(), exact.yaw_steps()), ([-99_999, 0, 250], 0));
        assert!(exact.rounded().is_rounding_of(&exact));
        assert!(!Pose::from_steps([-99_999, 1, 250], 0).is_rounding_of(&exact));
        assert!(!Pose::from_steps([-99_999, 0, 250], 1_023).is_rounding_of(&exact));
    }
}
