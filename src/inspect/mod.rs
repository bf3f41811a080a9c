//! The view inside: counts, and a table of what is alive.

mod hold;
mod rows;
mod stats;
mod table;
mod waiting;

pub use hold::HoldInfo;
pub use stats::Stats;
pub use table::{CoroutineInfo, Inspection};
pub use waiting::Waiting;
