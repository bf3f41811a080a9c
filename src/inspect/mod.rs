//! The view inside: counts, a table of what is alive, and one of where the time goes.

mod hold;
mod profile;
mod rows;
mod stats;
mod table;
mod waiting;

pub use hold::HoldInfo;
pub use profile::{Profile, ProfileRow};
pub use stats::Stats;
pub use table::{CoroutineInfo, Inspection};
pub use waiting::Waiting;
