//! Write game behaviour as a straight line, and pay almost nothing for it.
//!
//! segue runs native nightly coroutines on [legion] entities. Its goals, in order:
//!
//! 1. **Safe.** segue gives safe code no way to reach undefined behaviour, and a panic ends one
//!    coroutine only. Neither promise covers the faults of legion 0.4. A few of its safe calls, such
//!    as `World::pack`, can corrupt memory, and a panic while it changes a world can damage that
//!    world or abort the process. The page `docs/legion.md` of the manual says what to avoid.
//! 2. **Exact.** A wait that is k frames long takes k frames, and the same calls run in the same
//!    order.
//! 3. **Fast.** Frames live in a pool, sleepers cost nothing, and a warm scheduler never allocates.
//!
//! ```
//! #![feature(coroutines)]
//! use legion::*;
//! use segue::prelude::*;
//!
//! struct Door { open: bool }
//!
//! fn open_after(delay: f32) -> impl Behaviour {
//!     #[coroutine]
//!     move |cx: Ctx| {
//!         yield wait::seconds(delay);
//!         cx.with(|door: &mut Door| door.open = true);
//!     }
//! }
//!
//! let (mut world, mut resources) = (World::default(), Resources::default());
//! resources.insert(Coroutines::new());
//! let door = world.push((Door { open: false },));
//! start_now(&mut world, &mut resources, door, open_after(0.5));
//!
//! let mut game = GameLoop::new();
//! for frame in 1..=30 {
//!     game.frame(&mut world, &mut resources, 1.0 / 60.0);
//!     assert_eq!(<&Door>::query().get(&world, door).unwrap().open, frame == 30);
//! }
//! ```
//!
//! Two ideas carry the interface. `yield` takes a plain wait from [`wait`]. Everything that takes
//! time and gives a value is a [`Behaviour`], and [`yield_from!`] runs it.
//!
//! | To | See |
//! | --- | --- |
//! | start and stop | [`Coroutines`], [`Start`], [`Target`], [`Task`], [`start_now`], [`stop_now`] |
//! | pause, slow and skip | [`Hold`], [`Coroutines::pause`], [`Coroutines::skip_ahead`] |
//! | reach components, resources and time | [`Ctx`], [`Time`] |
//! | run the frame | [`GameLoop`], [`Phase`], [`run_phase`] |
//! | compose | [`select!`], [`race`], [`all`], [`timeout`], [`during`], [`on`], [`Ctx::defer`] |
//! | keep time | [`no_drift`], [`real_time`], [`Coroutines::time_left`] |
//! | call a closure | [`after`], [`every`], [`every_pass`], [`tween`], [`changed`] |
//! | send messages | [`Signal`], [`Subscription`], [`Latch`], [`Channel`], [`Semaphore`] |
//! | work in the background | [`job`], [`future`], [`Remote`], [`TimeSlice`] |
//! | save and roll back | the module `save`, behind the feature of that name |
//! | see inside | [`Coroutines::inspect`], [`Coroutines::stats`], [`Failure`] |

#![feature(auto_traits, cfg_sanitize, coroutine_trait, coroutines, hint_prefetch, negative_impls)]
#![feature(cfg_target_thread_local, const_type_name, macro_attr, min_specialization)]
#![feature(drop_guard, nonpoison_mutex, sync_nonpoison, vec_push_within_capacity)]
#![cfg_attr(target_thread_local, feature(thread_local))]
#![cfg_attr(target_arch = "x86_64", feature(rust_cold_cc))]
#![deny(unsafe_code)]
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
pub use behaviour::{Behaviour, CoroutineId, Ctx, Phase, Seconds, Tag, YieldInstruction};
pub use clock::Time;
pub use compose::{
    Boxed, Defer, Either, after, all, all_of, boxed, changed, during, every, every_pass, no_drift,
    race, race_of, real_time, timeout, tween, tween_frames,
};
pub use ecs::{
    Access, Coroutines, Disconnected, Failure, GameLoop, Hold, Inactive, Remote, Start, StopGuard,
    Target, begin_frame, next_fixed_step, on, run_phase, start_now, stop_now,
};
pub use inspect::{CoroutineInfo, HoldInfo, Inspection, Stats, Waiting};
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
    pub use crate::{
        Behaviour, Channel, Config, CoroutineId, Coroutines, Ctx, Either, GameLoop, Hold, Inactive,
        Latch, Permit, Phase, Progress, Semaphore, Signal, Start, Subscription, Task, TaskOutcome,
        Time, YieldInstruction, after, all, all_of, boxed, changed, during, every, every_pass,
        future, job, no_drift, on, race, race_of, real_time, select, start_now, stop_now, timeout,
        tween, tween_frames, wait, yield_from,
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
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/architecture.md")]
    mod architecture {}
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
