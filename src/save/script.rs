//! What a script is.

use std::cell::Cell;
use std::fmt;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::format_1::read_value;
use super::journal::Order;
use crate::behaviour::{Ctx, YieldInstruction};
use crate::host::saving::Portable;

/// What a script may learn, return or send: anything that serde can write and read back.
///
/// It is stored exactly, and with the names of its fields. So a patch may reorder those, widen their numbers, and add
/// ones that have a `#[serde(default)]`.
#[diagnostic::on_unimplemented(
    message = "a script cannot keep a `{Self}`, because that could not be saved",
    note = "all that a script reads or returns goes into its journal: derive `Serialize` and `Deserialize`",
    note = "to leave a closure's result out, end the closure with `;`"
)]
#[cfg_attr(
    segue_host = "bevy",
    diagnostic::on_unimplemented(note = "wrap each `Entity` in it in a `SavedEntity`")
)]
pub trait Value: Serialize + DeserializeOwned + Portable + Send + 'static {}

#[diagnostic::do_not_recommend]
impl<T: Serialize + DeserializeOwned + Portable + Send + 'static> Value for T {}

/// A closure that only reads what it captures. A replay does not call it, and the script's locals must still come out the same.
///
/// Every `Copy` closure is one. To give away a value that is not `Copy`, clone it inside the closure.
#[diagnostic::on_unimplemented(
    message = "a replay does not call this closure, so it may only read the script's locals",
    label = "this takes or changes a local",
    note = "to give a value away, leave out `move` and clone it inside the closure: `sx.with(|bag: &mut Bag| bag.0.push(item.clone()))`",
    note = "to change a local, return the new value from the closure: `total += sx.with(|hp: &Hp| hp.0)`"
)]
pub trait Replayable: Copy {}

#[diagnostic::do_not_recommend]
impl<F: Copy> Replayable for F {}

/// Something that takes time, gives a `T`, and can be saved at any point.
///
/// Every `#[coroutine]` closure that takes an [`Sx`] and yields [waits](super::wait) is one, and so is a
/// wait. Run it inside another with [`yield_from!`](super::yield_from). To start one, see [`Saved`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `Script`",
    label = "not a script that gives this result",
    note = "the closure of `Saved::run` must end with `Some(checkpoint)` or `None`",
    note = "write a script as `#[coroutine] move |sx: Sx| {{ yield wait::next_frame(); }}`",
    note = "take `race`, `tween` and their kin from `segue::save`",
    note = "a script cannot await a behaviour, a job, a future, or a signal, latch or channel; have a behaviour `send` it the result",
    note = "for a semaphore, use `segue::save::acquire`"
)]
pub trait Script<T: Value = ()>:
    Coroutine<Sx, Yield = YieldInstruction, Return = T> + Send + 'static
{
}

#[diagnostic::do_not_recommend]
impl<S, T: Value> Script<T> for S where
    S: Coroutine<Sx, Yield = YieldInstruction, Return = T> + Send + 'static
{
}

impl Coroutine<Sx> for YieldInstruction {
    type Yield = Self;
    type Return = ();

    #[inline]
    fn resume(self: Pin<&mut Self>, _: Sx) -> CoroutineState<Self, ()> {
        self.resume(Ctx)
    }
}

/// A checkpoint: all that a script needs in order to run from that point.
///
/// Register the type with [`Coroutines::register_script`](crate::Coroutines::register_script), and start
/// it with [`Coroutines::start_script`](crate::Coroutines::start_script). [`saved!`](super::saved) implements this for you.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be started as a script",
    note = "a script starts from a value that can be saved: declare one with `saved!(Walk = \"walk\", || walk());`, and give `Walk`",
    note = "to run a function's script as a child, use `yield_from!`"
)]
pub trait Saved: Value {
    /// Names it in snapshots, failures and inspections.
    const NAME: &'static str;

    /// Says how the checkpoint is laid out. Raise it when old checkpoints need an [`upgrade`](Self::upgrade). A change to
    /// what `run` does needs no new version, and a new version does no harm.
    const VERSION: u32 = 1;

    /// The names that it had in earlier releases of the game.
    const FORMER_NAMES: &'static [&'static str] = &[];

    /// The [`Message::NAME`](super::Message::NAME) of each message that is kept for it.
    const RECEIVES: &'static [&'static str] = &[];

    /// Runs from this checkpoint. To go on from a new one at once, return `Some`. To end, return `None`.
    fn run(self) -> impl Script<Option<Self>>;

    /// Makes a checkpoint from one that was saved with another `VERSION`, or gives `None` to drop the
    /// script. Write it when serde alone cannot read the old fields. The script then goes on as if it had begun from the new
    /// checkpoint.
    fn upgrade(old: OldCheckpoint<'_>) -> Option<Self> {
        old.read()
    }
}

/// A checkpoint that was saved with another `VERSION`. See [`Saved::upgrade`].
pub struct OldCheckpoint<'a> {
    pub(super) version: u32,
    pub(super) entry: &'a [u8],
    pub(super) order: &'a Cell<Order>,
}

impl OldCheckpoint<'_> {
    /// The `VERSION` that it was saved with.
    #[must_use]
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Reads it as a type with the fields that the script had then, unless it does not decode as that. A struct can also be read
    /// as a tuple of its fields.
    #[must_use]
    pub fn read<T: Value>(self) -> Option<T> {
        let whole = read_value::<Option<T>>(self.entry, self.order);
        whole.ok().flatten().or_else(|| super::journal::read_sole_field(self.entry, self.order))
    }
}

impl fmt::Debug for OldCheckpoint<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OldCheckpoint").field("version", &self.version).finish_non_exhaustive()
    }
}

/// A running script's way to its entity, the world, the clock and the scheduler.
///
/// Its methods are those of [`Ctx`], but their results go into the journal. A replay takes the results
/// from there, and does not make the calls again.
///
/// A closure that is given to a method may read the script's locals, and it may use the `Sx`. It may not take or change them,
/// because a replay does not call it. See [`Replayable`].
///
/// # Panics
///
/// As the methods of [`Ctx`] do, and if a result cannot be serialised.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sx;
