use std::fmt;
use std::num::NonZeroU64;

use crate::behaviour::Ctx;
use crate::scheduler::Scheduler;

/// Runs a cleanup when it is dropped. See [`Ctx::defer`].
#[must_use = "the cleanup runs when the guard is dropped: keep it with `let _guard = cx.defer(..)`"]
pub struct Defer<F: FnOnce(Ctx)> {
    cleanup: Option<F>,
    scheduler: NonZeroU64,
}

impl Ctx {
    /// Gives a guard that runs `cleanup` when it goes out of scope: on return, stop, replacement, a
    /// lost race, or a panic.
    ///
    /// The cleanup can reach the world. The owner may be gone by then, so use
    /// [`try_with`](Self::try_with) for its components. Starts made in it are queued. If the guard
    /// is dropped outside its scheduler's passes, as when [`Coroutines`](crate::Coroutines) is
    /// dropped, the cleanup is discarded.
    ///
    /// ```
    /// #![feature(coroutines)]
    /// # use segue::prelude::*;
    /// struct Shield(bool);
    ///
    /// fn shield() -> impl Behaviour {
    ///     #[coroutine]
    ///     |cx: Ctx| {
    ///         cx.with(|shield: &mut Shield| shield.0 = true);
    ///         let _lower = cx.defer(|cx| {
    ///             cx.try_with(|shield: &mut Shield| shield.0 = false);
    ///         });
    ///         yield wait::seconds(5.0);
    ///     }
    /// }
    /// ```
    #[doc(alias = "finally")]
    #[inline]
    #[track_caller]
    pub fn defer<F: FnOnce(Ctx)>(self, cleanup: F) -> Defer<F> {
        Defer { cleanup: Some(cleanup), scheduler: Scheduler::current(|scheduler| scheduler.id()) }
    }
}

impl<F: FnOnce(Ctx)> Defer<F> {
    /// Discards the cleanup.
    pub fn cancel(mut self) {
        self.cleanup = None;
    }
}

impl<F: FnOnce(Ctx)> Drop for Defer<F> {
    fn drop(&mut self) {
        Scheduler::try_current(|scheduler| {
            if let Some(cleanup) = self.cleanup.take_if(|_| scheduler.id() == self.scheduler) {
                scheduler.run_defer(|| cleanup(Ctx));
            }
        });
    }
}

impl<F: FnOnce(Ctx)> fmt::Debug for Defer<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Defer").finish_non_exhaustive()
    }
}
