//! Ties the scheduler to the entities of a game. This is the part that all hosts share, and `host` is the rest.

mod access;
mod coroutines;
mod ctx;
mod failure;
pub(crate) mod feed;
mod frame;
mod guard;
mod hold;
mod owners;
mod rate;
pub(crate) mod raw;
mod remote;
#[cfg(feature = "save")]
pub(crate) mod saving;
mod session;
mod start;
mod stop;
#[cfg(segue_tables)]
pub(crate) mod tables;
mod target;
mod timing;
mod waits;

pub(crate) use access::granted;
pub use coroutines::Coroutines;
pub use failure::Failure;
pub use guard::StopGuard;
pub use hold::Hold;
pub use remote::{Disconnected, Remote};
pub(crate) use session::Session;
pub use start::Start;
pub use target::Target;
pub use waits::{despawned, on};
