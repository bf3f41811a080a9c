//! A moment in a node's own time, which pause and speed can move.

use super::{Clock, Clocks};

/// A *rate* is how many seconds of a node's own time pass in one second of the clock. It is 0 for
/// a node that is paused. A deadline is only meaningful together with the rate it was made for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Deadline {
    pub clock: Clock,
    /// The clock's reading at the deadline. If the rate is 0, it is the own time left instead.
    pub value: f64,
}

impl Deadline {
    /// The deadline that comes after `left` more seconds of own time.
    #[inline(always)]
    pub fn after(left: f64, clock: Clock, rate: f64, clocks: &Clocks) -> Self {
        if rate == 0.0 {
            return Self { clock, value: left };
        }
        Self::at_rate(left, clock, rate, clocks)
    }

    /// Like `after`, for a rate above 0.
    #[inline(always)]
    pub fn at_rate(left: f64, clock: Clock, rate: f64, clocks: &Clocks) -> Self {
        let now = clocks.now(clock);
        let mut value = now + left / rate;
        if value == now {
            std::hint::cold_path();
            // A wait that is too short to change the reading must still not end in this frame.
            value = if left > 0.0 { now.next_up() } else { now };
        }
        Self { clock, value }
    }

    /// The own time until the deadline. It is negative once that has passed.
    #[inline(always)]
    pub fn left(self, rate: f64, clocks: &Clocks) -> f64 {
        if rate == 0.0 { self.value } else { (self.value - clocks.now(self.clock)) * rate }
    }

    /// The deadline that comes `gap` seconds of own time after this one.
    #[inline]
    pub fn postponed(self, gap: f64, rate: f64) -> Self {
        Self { value: self.value + if rate == 0.0 { gap } else { gap / rate }, ..self }
    }

    /// The reading at which a timer for this deadline fires, if that can ever come at this rate.
    #[inline(always)]
    pub fn reading(self, rate: f64) -> Option<f64> {
        // A wait that was over before the rate fell to 0 is still over.
        if rate == 0.0 { (self.value <= 0.0).then_some(0.0) } else { Some(self.value) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_what_is_left_through_changes_of_rate() {
        let clocks = Clocks::new(1.0, 1.0);
        let (mut deadline, mut rate) = (Deadline::after(4.0, Clock::Game, 1.0, &clocks), 1.0);
        let left = [0.0, 2.0, 0.5, 1.0].map(|next| {
            clocks.begin_frame(1.0, 1.0);
            let left = deadline.left(rate, &clocks);
            (deadline, rate) = (Deadline::after(left, Clock::Game, next, &clocks), next);
            left
        });
        assert_eq!(left, [3.0, 3.0, 1.0, 0.5]);
    }
}
