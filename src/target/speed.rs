//! A product of speeds.

use std::ops::{Div, Mul};

/// A coroutine's speed is kept in this range, or at zero, so that no wait overflows.
const SLOWEST: f64 = 1e-12;
const FASTEST: f64 = 1e12;

/// 2^256. Scaling by it is exact, and the product of two numbers below it cannot overflow.
const STEP: f64 = f64::from_bits((1023 + 256) << 52);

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

impl Div<f64> for Speed {
    type Output = Self;

    /// `divisor` is above zero.
    fn div(self, divisor: f64) -> Self {
        let divisor = Self::new(divisor, 0);
        Self::new(self.fraction / divisor.fraction, self.steps.saturating_sub(divisor.steps))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
