//! Slow work that must not stall a frame.

mod future;
mod job;
mod slice;
mod workers;

pub use future::future;
pub use job::{Job, Progress, job};
pub use slice::TimeSlice;
pub(crate) use workers::Workers;
