//! The ways to stop coroutines.

use super::session::Session;
use super::{Coroutines, StopGuard, Target};
use crate::behaviour::{CoroutineId, Ctx, Seconds};
use crate::scheduler::{Scheduler, refuse};

#[track_caller]
fn checked_grace(Seconds(grace): Seconds) -> f64 {
    if grace.is_nan() || grace < 0.0 {
        refuse(format_args!(
            "the grace of `ask_to_stop` must not be NaN or negative, but it is {grace}"
        ));
    }
    grace
}

/// Stopping.
impl Coroutines {
    /// Stops `target` for good. Its body never runs again, and it cleans up in the next pass.
    ///
    /// A stale id, or a target that covers nothing, is no error.
    #[doc(alias = "StopCoroutine")]
    #[inline]
    pub fn stop(&mut self, target: impl Into<Target>) {
        self.with(|scheduler| scheduler.stop_target(target.into().0));
    }

    /// Stops every coroutine, listeners included.
    #[doc(alias = "StopAllCoroutines")]
    pub fn stop_all(&mut self) {
        self.with(|scheduler| scheduler.stop_all());
    }

    /// Gives a guard that stops this coroutine when it is dropped.
    pub fn stop_on_drop(&self, id: CoroutineId) -> StopGuard {
        StopGuard { id, inbox: self.core.lock().inbox().clone() }
    }

    /// Asks `target` to stop, and stops whatever of it is still alive after `grace`.
    ///
    /// In the coroutines that it covers now, [`wait::asked_to_stop`](crate::wait::asked_to_stop) ends
    /// and [`Ctx::is_asked_to_stop`] turns true. Later starts are not affected. The grace runs on the
    /// scaled game clock, whatever the target's speed or pause, and may be infinite. If a coroutine is
    /// asked twice, the grace that ends first counts.
    ///
    /// ```
    /// #![feature(coroutines)]
    /// # use segue::prelude::*;
    /// struct Door { open: f32 }
    ///
    /// fn stand_open() -> impl Behaviour {
    ///     #[coroutine]
    ///     |_: Ctx| {
    ///         yield wait::asked_to_stop();
    ///         yield_from!(tween(0.5, |cx, t| cx.with(|door: &mut Door| door.open = 1.0 - t)));
    ///     }
    /// }
    ///
    /// # use legion::Entity;
    /// fn lock_up(co: &mut Coroutines, door: Entity) {
    ///     co.ask_to_stop(door, 1.0);
    /// }
    /// ```
    ///
    /// # Panics
    ///
    /// If `grace` is NaN or negative. Nothing has changed.
    #[doc(alias = "Cancel")]
    #[track_caller]
    pub fn ask_to_stop(&mut self, target: impl Into<Target>, grace: impl Into<Seconds>) {
        let (target, grace) = (target.into(), checked_grace(grace.into()));
        self.with(|scheduler| scheduler.ask_to_stop(target.0, grace));
    }
}

/// Stopping.
impl Ctx {
    /// See [`Coroutines::stop`]. If that covers this coroutine, it goes on
    /// to its next yield.
    #[doc(alias = "StopCoroutine")]
    #[track_caller]
    pub fn stop(self, target: impl Into<Target>) {
        let target = target.into();
        Scheduler::current(|scheduler| scheduler.stop_target(target.0));
    }

    /// See [`Coroutines::stop_all`]. This coroutine goes on to its next
    /// yield.
    #[track_caller]
    pub fn stop_all(self) {
        Scheduler::current(|scheduler| scheduler.stop_all());
    }

    /// See [`Coroutines::stop_on_drop`].
    #[track_caller]
    pub fn stop_on_drop(self, id: CoroutineId) -> StopGuard {
        StopGuard { id, inbox: Scheduler::current(|scheduler| scheduler.inbox().clone()) }
    }

    /// See [`Coroutines::ask_to_stop`].
    #[track_caller]
    pub fn ask_to_stop(self, target: impl Into<Target>, grace: impl Into<Seconds>) {
        let (target, grace) = (target.into(), checked_grace(grace.into()));
        Scheduler::current(|scheduler| scheduler.ask_to_stop(target.0, grace));
    }

    /// Stops `target`, and runs its cleanups before returning. A coroutine that is running, such as this one, cleans up at its next yield,
    /// together with its children and arms. In an access closure or a cleanup, this is just [`stop`](Self::stop).
    #[track_caller]
    pub fn stop_now(self, target: impl Into<Target>) {
        let target = target.into();
        Session::current(|scheduler, session| {
            scheduler.stop_now(target.0, session.lender.is_idle())
        });
    }
}
