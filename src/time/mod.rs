//! Clocks, deadlines on them, and the timers that fire when a deadline comes.

mod chunks;
mod clocks;
mod deadline;
mod due;
mod graces;
mod timers;
mod wheel;

use ordered_float::OrderedFloat;

use crate::behaviour::FiberId;
#[cfg(feature = "save")]
pub(crate) use clocks::ClockState;
pub use clocks::Time;
pub(crate) use clocks::{Clock, Clocks, FRAME};
pub(crate) use deadline::Deadline;
pub(crate) use graces::Graces;
pub(crate) use timers::Timers;

/// One sleeping fiber's entry. Entries compare in the order in which they fire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timer {
    pub deadline: OrderedFloat<f64>,
    /// Counts up with each sleep, and wraps. It breaks ties in the order of yielding.
    pub order: u32,
    /// `None` only in unused storage.
    pub fiber: Option<FiberId>,
}

/// How much earlier than `length` a wait may end, so that rounding in dt never costs a frame.
#[inline]
pub(crate) fn tolerance(length: f64) -> f64 {
    let share = length * 1e-6;
    if share < 1e-3 { share } else { 1e-3 }
}

/// The time from the deadline of a wait of `so_far` to that of one that is longer by `more`. Waits
/// in a row use this, so that their tolerances do not add up.
#[inline]
pub(crate) fn gap_after(so_far: f64, more: f64) -> f64 {
    more - (tolerance(so_far + more) - tolerance(so_far))
}
