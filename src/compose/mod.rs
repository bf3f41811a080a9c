//! Behaviours that are made of other behaviours, repeat, or wait for messages.

mod arms;
mod call;
mod channel;
mod defer;
mod join;
mod latch;
mod repeat;
mod signal;
mod timeout;
mod waiters;

pub use call::{Boxed, Call, boxed, descend};
pub use channel::Channel;
pub use defer::Defer;
pub use join::{Either, all, all_of, during, race, race_of, real_time};
pub use latch::Latch;
pub(crate) use repeat::Flow;
pub use repeat::{every, every_pass, tween};
pub use signal::Signal;
pub use timeout::timeout;
