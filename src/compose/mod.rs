//! Behaviours that are made of other behaviours, or that repeat.

mod arms;
mod call;
mod condition;
mod defer;
mod join;
mod repeat;
mod select;
mod timing;
mod titled;
mod tween;

pub(crate) use arms::{Arm, add_arms, launch, rebind, winner};
pub use call::{Boxed, Call, Room, boxed, enter_child};
pub(crate) use call::{child_result, with_node};
#[cfg(feature = "save")]
pub(crate) use condition::until_in;
pub(crate) use condition::wait_in_frame;
pub use condition::{changed, until, while_};
pub use defer::Defer;
pub(crate) use titled::{Title, Titled};

#[cfg(feature = "save")]
pub(crate) use join::timeout_after;
pub use join::{Either, all, all_of, during, race, race_of, timeout};
pub use repeat::{Flow, after, every, every_pass};
pub use select::{Choice, Seat, Select};
pub use timing::{no_drift, real_time};
#[cfg(feature = "save")]
pub(crate) use tween::tween_frames_from;
pub use tween::{tween, tween_frames};
