#![cfg_attr(segue_host = "legion", doc = concat!(include_str!("host/legion/crate.md"), include_str!("host/topics.md")))]
#![cfg_attr(segue_host = "bevy", doc = concat!(include_str!("host/bevy/crate.md"), include_str!("host/topics.md")))]
#![cfg_attr(segue_host = "plain", doc = concat!(include_str!("host/plain/crate.md"), include_str!("host/topics.md")))]
#![feature(auto_traits, cfg_sanitize, coroutine_trait, coroutines, hint_prefetch, negative_impls)]
#![feature(cfg_target_thread_local, macro_attr, min_specialization)]
#![feature(drop_guard, nonpoison_mutex, sync_nonpoison, vec_push_within_capacity)]
#![cfg_attr(target_thread_local, feature(thread_local))]
#![cfg_attr(target_arch = "x86_64", feature(rust_cold_cc))]
#![cfg_attr(segue_host = "legion", feature(const_type_name))]
#![deny(unsafe_code)]
#![warn(unnameable_types)]
#![doc(test(attr(deny(unused_must_use))))]

#[macro_use]
mod cold;

mod background;
mod behaviour;
mod clock;
#[cfg(feature = "save")]
mod codec;
mod collections;
mod compose;
mod ecs;
#[cfg_attr(segue_host = "legion", path = "host/legion/mod.rs")]
#[cfg_attr(segue_host = "bevy", path = "host/bevy/mod.rs")]
#[cfg_attr(segue_host = "plain", path = "host/plain/mod.rs")]
mod host;
mod inspect;
mod message;
mod raw;
#[cfg(feature = "save")]
pub mod save;
mod scheduler;
mod scope;
mod skip;
mod target;
mod tree;

pub use background::{Job, Progress, TimeSlice, future, job};
pub use behaviour::{Behaviour, CoroutineId, Ctx, Phase, Seconds, Tag, TagValue, YieldInstruction};
pub use compose::{
    Boxed, Defer, Either, Flow, after, all, all_of, boxed, changed, during, every, every_pass,
    no_drift, race, race_of, real_time, timeout, tween, tween_frames,
};
pub use ecs::{Coroutines, Disconnected, Failure, Hold, Remote, Start, StopGuard, Target, on};
pub use host::api::*;
pub use inspect::{CoroutineInfo, HoldInfo, Inspection, Profile, ProfileRow, Stats, Waiting};
pub use message::{Channel, Latch, Permit, Semaphore, Signal, Subscription, Task, TaskOutcome};
pub use scheduler::{Config, StartError};

/// The waits that a behaviour can `yield`.
///
/// A `yield` always suspends. Frame, time and condition waits end in the coroutine's home phase,
/// and never in the frame that began them.
pub mod wait {
    pub use crate::behaviour::wait::{
        asked_to_stop, end_of_frame, ended, fixed_update, forever, frames, next_frame, phase,
        real_seconds, seconds,
    };
    pub use crate::compose::{until, while_};
    pub use crate::ecs::despawned;
}

/// The names that gameplay code uses.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::host::prelude::*;
    #[doc(no_inline)]
    pub use crate::{
        Behaviour, Channel, Config, CoroutineId, Coroutines, Ctx, Either, Hold, Latch, Permit,
        Phase, Progress, Semaphore, Signal, Start, Subscription, Task, TaskOutcome,
        YieldInstruction, after, all, all_of, boxed, changed, during, every, every_pass, future,
        job, no_drift, race, race_of, real_time, select, timeout, tween, tween_frames, wait,
        yield_from,
    };
}

/// What [`yield_from!`] and [`select!`] expand to. Not part of the interface.
#[doc(hidden)]
pub mod __private {
    pub use crate::compose::{Call, Choice, Room, Seat, Select, enter_child};
    #[cfg(feature = "save")]
    pub use crate::save::private as script;
}

/// Has `cargo test` compile and run the Rust blocks of the manual.
#[cfg(all(doctest, segue_host = "legion"))]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/architecture.md")]
    mod architecture {}
    #[doc = include_str!("../docs/debugging.md")]
    mod debugging {}
    #[doc = include_str!("../docs/guide.md")]
    mod guide {}
    #[doc = include_str!("../docs/interrupting.md")]
    mod interrupting {}
    #[doc = include_str!("../docs/legion.md")]
    mod legion {}
    #[doc = include_str!("../docs/limits.md")]
    mod limits {}
    #[doc = include_str!("../docs/messages.md")]
    mod messages {}
    #[doc = include_str!("../docs/migrating.md")]
    mod migrating {}
    #[doc = include_str!("../docs/nightly.md")]
    mod nightly {}
    #[doc = include_str!("../docs/performance.md")]
    mod performance {}
    #[doc = include_str!("../docs/platforms.md")]
    mod platforms {}
    #[doc = include_str!("../docs/recipes.md")]
    mod recipes {}
    #[cfg(feature = "save")]
    #[doc = include_str!("../docs/saving.md")]
    mod saving {}
    #[doc = include_str!("../docs/skipping.md")]
    mod skipping {}
    #[doc = include_str!("../docs/speed.md")]
    mod speed {}
    #[doc = include_str!("../docs/stopping.md")]
    mod stopping {}
    #[doc = include_str!("../docs/time.md")]
    mod time {}
}
