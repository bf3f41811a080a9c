//! The view inside: counts, and a table of what is alive.

mod stats;
mod table;

pub use stats::Stats;
pub use table::{CoroutineInfo, Inspection};
