//! Ways for coroutines, systems and threads to wake each other with a value.

mod channel;
mod latch;
mod line;
mod overflow;
mod semaphore;
mod signal;
mod subscription;
mod task;
mod waiters;

pub use channel::Channel;
pub use latch::Latch;
pub use semaphore::{Permit, Semaphore};
pub use signal::Signal;
pub use subscription::Subscription;
pub use task::{Task, TaskOutcome};
