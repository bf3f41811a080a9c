//! Ways for coroutines, systems and threads to wake each other with a value.

mod channel;
mod holders;
mod latch;
mod line;
mod overflow;
mod semaphore;
mod signal;
mod subscription;
mod task;
mod waiters;

pub use channel::Channel;
#[cfg(feature = "save")]
pub(crate) use holders::Holders;
pub use latch::Latch;
pub use semaphore::{Permit, Semaphore};
pub use signal::Signal;
pub use subscription::Subscription;
pub use task::{Task, TaskOutcome};

/// Implements `Debug` for a type whose contents are behind a lock, and are not shown.
macro_rules! opaque_debug {
    ($name:ident $(<$item:ident>)?) => {
        impl$(<$item>)? std::fmt::Debug for $name$(<$item>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}
use opaque_debug;
