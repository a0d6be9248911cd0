//! Ways round the standard library's float formatting, which `f64::clamp` also brings in for its panic.

use std::fmt::{self, Display, Formatter};

use super::IS_COMPACT;

/// `clamp`, less its panic on bounds that cross.
pub(crate) trait Within: PartialOrd + Copy {
    #[inline]
    fn within(self, low: Self, high: Self) -> Self {
        let raised = if self < low { low } else { self };
        if raised > high { high } else { raised }
    }
}

impl Within for f32 {}
impl Within for f64 {}

/// A number in an error's text. A browser rounds it to nine decimals.
pub(crate) struct Figure(pub(crate) f64);

impl Figure {
    fn is_plain(number: f64) -> bool {
        number == 0.0 || !number.is_finite() || (1e-4..1e9).contains(&number.abs())
    }

    fn rounded(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (sign, mut size, mut exponent) = (if self.0 < 0.0 { "-" } else { "" }, self.0.abs(), 0);
        if !size.is_finite() {
            return write!(f, "{sign}{}", if size.is_nan() { "NaN" } else { "inf" });
        }
        while !Figure::is_plain(self.0) && !(0.999_999_999_5..9.999_999_999_5).contains(&size) {
            (size, exponent) = if size < 1.0 { (size * 10.0, exponent - 1) } else { (size / 10.0, exponent + 1) };
        }
        let billionths = (size.fract() * 1e9).round() as u64 + size as u64 * 1_000_000_000;
        let digits = format!("{}.{:09}", billionths / 1_000_000_000, billionths % 1_000_000_000);
        write!(f, "{sign}{}", digits.trim_end_matches('0').trim_end_matches('.'))?;
        if exponent == 0 { Ok(()) } else { write!(f, "e{exponent}") }
    }
}

impl Display for Figure {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if IS_COMPACT {
            self.rounded(f)
        } else if Figure::is_plain(self.0) {
            write!(f, "{}", self.0)
        } else {
            write!(f, "{:e}", self.0)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_browser_writes_short_numbers_as_other_builds_do_and_rounds_long_ones() {
        let rounded = |number| fmt::from_fn(|f| Figure(number).rounded(f)).to_string();
        for number in [0.0, 100.0, -0.25, 0.01, 1234.5, 1e9, -3.5e38, 1e300, 2e-7, 1e-300, f64::NAN, f64::NEG_INFINITY]
        {
            assert_eq!(rounded(number), Figure(number).to_string());
        }
        assert_eq!([2.0 / 3.0, f64::MAX, 5e-324].map(rounded), ["0.666666667", "1.797693135e308", "4.940656458e-324"]);
    }

    #[test]
    fn within_is_clamp_and_takes_bounds_that_cross() {
        assert_eq!([-2.0, 0.5, 2.0].map(|number: f64| number.within(0.0, 1.0)), [0.0, 0.5, 1.0]);
        assert!(f64::NAN.within(0.0, 1.0).is_nan());
        assert_eq!(0.5f64.within(1.0, 0.0), 0.0);
    }
}
