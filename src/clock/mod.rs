//! Clocks, deadlines on them, the timers that fire when a deadline comes, and the phases of a frame.

mod clocks;
mod deadline;
mod due;
mod graces;
mod order;
mod phases;
mod timers;
mod wheel;

#[cfg(feature = "save")]
pub(crate) use clocks::ClockState;
pub use clocks::Time;
pub(crate) use clocks::{Clock, Clocks, FRAME, Readings};
pub(crate) use deadline::Deadline;

pub(crate) use due::{Due, Timer};
pub(crate) use graces::Graces;
pub(crate) use order::{Position, Section};
pub(crate) use phases::Phases;
pub(crate) use timers::{Firing, Timers};

#[cfg(not(feature = "wasm-bindgen"))]
pub(crate) use std::time::Instant;

#[cfg(feature = "wasm-bindgen")]
pub(crate) use web_time::Instant;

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
