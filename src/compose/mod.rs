//! Behaviours that are made of other behaviours, or that repeat.

mod arms;
mod call;
mod condition;
mod defer;
mod join;
mod repeat;
mod select;
mod timing;
mod tween;

pub(crate) use arms::Arms;
pub use call::{Boxed, Call, Room, boxed, enter_child};
#[cfg(feature = "save")]
pub(crate) use condition::until_in;
pub(crate) use condition::wait_in_frame;
pub use condition::{changed, until, while_};
pub use defer::Defer;
#[cfg(feature = "save")]
pub(crate) use join::timeout_with;
pub use join::{Either, all, all_of, during, race, race_of, timeout};
pub(crate) use repeat::Flow;
pub use repeat::{after, every, every_pass};
pub use select::{Choice, Seat, Select};
pub use timing::{no_drift, real_time};
pub use tween::{tween, tween_frames};
