//! Clocks, and the queue of deadlines on them.

mod clocks;
mod due;
mod wheel;

use ordered_float::OrderedFloat;

use crate::table::Item;
pub use clocks::Time;
pub(crate) use clocks::{Clock, Clocks, FRAME};
pub(crate) use due::Due;
pub(crate) use wheel::Wheel;

/// A fiber's place in a queue. It is stale once the fiber's token has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket {
    /// Zero in queues that are not timers.
    pub deadline: OrderedFloat<f64>,
    /// Counts up with each wait, so it also breaks ties in the order of yielding.
    pub token: u32,
    pub fiber: u32,
}

// SAFETY: a float and two integers fill sixteen bytes.
unsafe impl Item for Ticket {}

/// How much earlier than `length` a wait may end, so that rounding in dt never costs a frame.
#[inline]
pub(crate) fn tolerance(length: f64) -> f64 {
    let share = length * 1e-6;
    if share < 1e-3 { share } else { 1e-3 }
}

/// Refuses a dt, scale or speed that is NaN, infinite or negative.
#[track_caller]
pub(crate) fn checked(name: &str, value: f64) -> f64 {
    assert!(
        value.is_finite() && value >= 0.0,
        "{name} must be finite and not negative, but it is {value}"
    );
    value.abs()
}
