//! The vocabulary that gameplay code and the scheduler share.

mod id;
mod instruction;
mod line;
mod phase;
mod script_number;
mod seconds;
mod step;
mod tag;
pub(crate) mod wait;

use std::ops::Coroutine;

pub use id::CoroutineId;
pub(crate) use id::{AnchorId, AnchorKey, HoldId, OwnerKey, PhaseId, WatchId};
pub use instruction::YieldInstruction;
pub(crate) use instruction::{Launcher, Request};
pub(crate) use line::Line;
pub use phase::Phase;
pub(crate) use script_number::ScriptNumber;
pub use seconds::Seconds;
pub(crate) use step::{Kind, Reason, Serial, Step, Ticket};
pub(crate) use tag::Plain;
pub use tag::{Tag, TagValue};

/// Something that takes time and then gives a `T`.
///
/// Every `#[coroutine]` closure that takes a [`Ctx`] and yields [`YieldInstruction`]s is one,
/// movable or `static`, as long as it owns what it captures and is `Send`. Start one with
/// [`Coroutines::start`](crate::Coroutines::start), or run it inside another with
/// [`yield_from!`](crate::yield_from).
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
/// fn countdown() -> impl Behaviour<&'static str> {
///     #[coroutine]
///     |_: Ctx| {
///         yield wait::seconds(3.0);
///         "go"
///     }
/// }
/// ```
#[doc(alias = "IEnumerator", alias = "Behavior", alias = "UniTask")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Behaviour`",
    label = "not a behaviour",
    note = "write a behaviour as `#[coroutine] move |cx: Ctx| {{ yield wait::next_frame(); }}`",
    note = "`yield` takes only a `wait::..` and ends with `;`; run a behaviour with `yield_from!`",
    note = "if this is a function that returns a behaviour, call it: `flash()`, not `flash`",
    note = "`Behaviour` means `Behaviour<()>`; one that gives a `T`, as `race` does, is a `Behaviour<T>`",
    note = "to run an `async` block, wrap it in `segue::future`",
    note = "a script, which takes an `Sx`, is started with `start_script`"
)]
pub trait Behaviour<T: Send + 'static = ()>:
    Coroutine<Ctx, Yield = YieldInstruction, Return = T> + Send + 'static
{
}

#[diagnostic::do_not_recommend]
impl<B, T> Behaviour<T> for B
where
    B: Coroutine<Ctx, Yield = YieldInstruction, Return = T> + Send + 'static,
    T: Send + 'static,
{
}

/// The running coroutine's way to its entity, the world, the clock and the scheduler.
///
/// It holds nothing: each call asks the pass that is running on this thread. References to
/// components and resources exist only inside closures, which cannot yield.
///
/// # Panics
///
/// Every method panics if no pass is running on this thread.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Ctx;
