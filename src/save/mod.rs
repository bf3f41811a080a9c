//! Scripts: behaviours that can be saved in any frame, loaded in another process, and rolled back.
//!
//! A suspended function cannot be written to a file. So a script is kept as its last *checkpoint*, which
//! is a value of your own type, and a *journal* of all that it has learned since. A restore runs it again
//! from the checkpoint, answers its reads from the journal and leaves out its effects. It then stands
//! where it stood.
//!
//! ```
//! #![feature(coroutines)]
//! # use segue::save::prelude::*;
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Lamp { flashes: u32 }
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Blink;
//!
//! impl Saved for Blink {
//!     const NAME: &'static str = "blink";
//!
//!     fn run(self) -> impl Script<Option<Self>> {
//!         #[coroutine]
//!         |sx: Sx| {
//!             yield wait::seconds(1.0);
//!             sx.with(|lamp: &mut Lamp| lamp.flashes += 1);
//!             Some(self) // A checkpoint: forget the journal, and run again from this value.
//!         }
//!     }
//! }
//! ```
//!
//! Register it with [`Coroutines::register_script`](crate::Coroutines::register_script), and start it with
//! [`Coroutines::start_script`](crate::Coroutines::start_script). A [`History`] rolls a game back.
//!
//! A script uses the words of a behaviour, from this module's [`prelude`]. The page `docs/saving.md` of
//! the manual has the rules, and says what a script may not do.

mod call;
mod callee;
mod capture;
mod compose;
mod context;
mod declare;
mod defer;
mod format;
mod format_1;
pub(crate) mod history;
mod inbox;
mod iterate;
mod journal;
#[cfg(segue_host = "bevy")]
mod mapping;
mod memory;
mod message;
mod names;
mod others;
mod patch;
mod rebuild;
mod recorder;
mod registry;
mod replay;
mod report;
pub(crate) mod restore;
mod revive;
mod script;
mod semaphore;
pub(crate) mod snapshot;
mod start;
mod state;
mod stepped;
mod table;
pub(crate) mod whole;

pub use compose::{
    after, all, all_of, changed, during, every, every_pass, no_drift, on, race, race_of, real_time,
    timeout, tween, tween_frames,
};
pub use context::Labelled;
pub use iterate::iterate;
pub use message::{Message, next_message, recv};
pub use report::{Cause, Problem};
pub use script::{OldCheckpoint, Replayable, Saved, Script, Sx, Value};
pub use semaphore::{Permit, acquire};

pub use crate::codec::Error;
pub use crate::host::saving::api::*;
#[doc(inline)]
pub use crate::{__saved as saved, __script_select as select, __script_yield_from as yield_from};

/// The waits that a script can `yield`. They are those of [the ordinary `wait`](crate::wait), except that a
/// condition cannot change what it has captured.
pub mod wait {
    pub use super::compose::{until, while_};
    #[doc(no_inline)]
    pub use crate::wait::{
        asked_to_stop, despawned, end_of_frame, ended, fixed_update, forever, frames, next_frame,
        phase, real_seconds, seconds,
    };
}

/// The names that scripts use. It takes the place of [the ordinary `prelude`](crate::prelude), with which it
/// shares many names.
pub mod prelude {
    #[doc(no_inline)]
    pub use super::{
        History, Permit, Saved, Script, Sx, acquire, after, all, all_of, changed, during, every,
        every_pass, iterate, next_message, no_drift, race, race_of, real_time, recv, saved, select,
        timeout, tween, tween_frames, wait, yield_from,
    };
    #[doc(no_inline)]
    pub use crate::host::saving::prelude::*;
    #[doc(no_inline)]
    pub use crate::{Config, CoroutineId, Coroutines, Ctx, Either, Hold, Phase, Start};
}

/// What the macros for scripts expand to.
#[doc(hidden)]
pub mod private {
    pub use super::call::{Call, Choice, Seat, Select};
    pub use super::callee::Callee;
    pub use super::declare::with_checkpoints;
}
