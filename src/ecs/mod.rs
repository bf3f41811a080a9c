//! Ties the scheduler to legion. No other folder names it.

mod access;
mod coroutines;
mod ctx;
mod failure;
mod frame;
mod game_loop;
mod guard;
mod hold;
mod owners;
mod rate;
mod raw;
mod remote;
mod repeats;
#[cfg(feature = "save")]
pub(crate) mod saving;
mod session;
mod start;
mod stop;
mod target;
mod timing;
mod waits;

pub use coroutines::Coroutines;
pub use failure::Failure;
pub use frame::{begin_frame, next_fixed_step, run_phase, start_now};
pub use game_loop::GameLoop;
pub use guard::StopGuard;
pub use hold::Hold;
pub(crate) use legion::Entity;
pub use owners::Inactive;
pub use raw::Access;
pub(crate) use raw::entity_of;
pub use remote::{Disconnected, Remote};
pub use start::Start;
pub use stop::stop_now;
pub use target::Target;
pub use waits::{despawned, on};
