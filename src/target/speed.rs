//! A product of speeds.

use std::f64::consts::LN_2;
use std::ops::Mul;

/// A coroutine's speed is kept in this range, or at zero, so that no wait overflows.
const SLOWEST: f64 = 1e-12;
const FASTEST: f64 = 1e12;

/// 2^256. Scaling by it is exact, and the product of two numbers below it cannot overflow.
const STEP: f64 = f64::from_bits((1023 + 256) << 52);

/// A logarithm is a fixed-point number with this many bits after the point.
const POINT: u32 = 64;
const ONE: f64 = (1_u128 << POINT) as f64;

/// The series for a logarithm and for a power have converged after this many terms.
const TERMS: u8 = 18;

/// It has a wider exponent than an `f64`, so a huge factor and a tiny one cancel in any order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Speed {
    /// Zero, or from 1/`STEP` to `STEP`.
    fraction: f64,
    /// The power of `STEP` that the fraction is multiplied by.
    steps: i32,
}

impl Speed {
    pub const NORMAL: Self = Self { fraction: 1.0, steps: 0 };

    /// `fraction` is finite and not negative.
    fn new(mut fraction: f64, mut steps: i32) -> Self {
        while fraction > STEP {
            (fraction, steps) = (fraction / STEP, steps.saturating_add(1));
        }
        while fraction > 0.0 && fraction < 1.0 / STEP {
            (fraction, steps) = (fraction * STEP, steps.saturating_sub(1));
        }
        Self { fraction, steps: if fraction == 0.0 { 0 } else { steps } }
    }

    /// The binary logarithm of a factor above zero.
    ///
    /// This and `from_logarithm` sum their own series, because the standard library's functions round differently on different
    /// systems, and the peers of a network game must agree.
    pub fn logarithm(factor: f64) -> i128 {
        let Self { fraction, steps } = Self::new(factor, 0);
        let exponent = (fraction.to_bits() >> 52) as i32 - 1023;
        let mantissa = fraction / power_of_two(exponent);
        let z = (mantissa - 1.0) / (mantissa + 1.0);
        let series =
            (0..TERMS).rev().fold(0.0, |sum, term| sum * z * z + 1.0 / f64::from(2 * term + 1));
        (i128::from(256 * steps + exponent) << POINT) + (2.0 * z * series / LN_2 * ONE) as i128
    }

    pub fn from_logarithm(logarithm: i128) -> Self {
        let (whole, x) = (logarithm >> POINT, logarithm as u64 as f64 / ONE * LN_2);
        let mantissa = (1..=TERMS).rev().fold(1.0, |sum, term| 1.0 + sum * x / f64::from(term));
        let steps = (whole / 256).clamp(i32::MIN.into(), i32::MAX.into());
        Self::new(mantissa * power_of_two((whole % 256) as i32), steps as i32)
    }

    /// The nearest finite `f64`.
    pub fn value(self) -> f64 {
        let step = if self.steps < 0 { STEP.recip() } else { STEP };
        let steps = self.steps.unsigned_abs().min(6);
        (0..steps).fold(self.fraction, |value, _| value * step).min(f64::MAX)
    }

    /// The speed at which a coroutine runs if this covers it.
    #[inline]
    pub fn clamped(self) -> f64 {
        let speed = match self.steps {
            0 => self.fraction,
            steps => self.fraction * STEP.powi(steps.clamp(-2, 2)),
        };
        if speed < SLOWEST { 0.0 } else { speed.min(FASTEST) }
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

impl Default for Speed {
    fn default() -> Self {
        Self::NORMAL
    }
}

impl Mul for Speed {
    type Output = Self;

    fn mul(self, factor: Self) -> Self {
        Self::new(self.fraction * factor.fraction, self.steps.saturating_add(factor.steps))
    }
}

impl Mul<f64> for Speed {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        self * Self::new(factor, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sum_of_logarithms_gives_the_product() {
        let product = |factors: &[f64]| {
            Speed::from_logarithm(factors.iter().map(|&it| Speed::logarithm(it)).sum()).value()
        };
        assert_eq!(product(&[0.5, 8.0, 1.0, 2f64.powi(1000), 2f64.powi(-1000)]), 4.0);
        for [a, b] in [[0.3, 1.999], [1e-200, 7e150], [5e-324, 1e308]] {
            assert!((product(&[a, b]) / (a * b) - 1.0).abs() < 1e-15, "{a} and {b}");
        }
    }

    #[test]
    fn only_the_whole_product_is_clamped() {
        let product = |factors: &[f64]| factors.iter().fold(Speed::NORMAL, |a, b| a * *b).clamped();
        let (huge, tiny) = (2f64.powi(1000), 2f64.powi(-1000));
        assert_eq!(product(&[huge, huge, 3.0, tiny, tiny]), 3.0);
        assert_eq!(product(&[tiny, tiny, huge, huge]), 1.0);
        assert_eq!(product(&[huge, huge, 0.0]), 0.0);
        assert_eq!(
            [product(&[huge, huge]), product(&[1e13]), product(&[1e-13])],
            [1e12, 1e12, 0.0]
        );
    }
}
