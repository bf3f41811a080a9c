//! Speeds, pauses and time scales that last as long as a guard.

use std::fmt;
use std::panic::Location;
use std::sync::Arc;

use super::{Coroutines, Target};
use crate::behaviour::{Ctx, HoldId};
use crate::scheduler::{Dropped, Inbox};
use crate::scheduler::{Scheduler, checked};
use crate::target::Effect;
use crate::tree::Node;

/// Keeps a speed, a pause or a time scale in effect until it is dropped, on any thread.
///
/// Holds do not disturb each other. Held speeds and scales multiply, with each other and with the one
/// that was set, and a target is paused while any hold or [`pause`](Coroutines::pause) says so. A hold
/// that is dropped between frames has no effect on the next one.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
/// /// Start this on its victim. Of two that overlap, the first to end does not end the other.
/// fn stun(seconds: f32) -> impl Behaviour {
///     #[coroutine]
///     move |cx: Ctx| {
///         let _stunned = cx.hold_pause(cx.entity());
///         yield wait::seconds(seconds);
///     }
/// }
/// ```
///
/// The *holder* is the coroutine whose [`Ctx`] took the hold, with its children and arms, wherever the
/// `Hold` is moved to. While the hold lasts, its holder is exempt from all holds on that very target.
/// So a stun or a buff belongs in a coroutine of its own. To change your own speed, hold
/// [`cx.id()`](Ctx::id): a hold on the id of the holder or of its child exempts nobody. Nor does a held
/// time scale. A child from [`start_child`](Ctx::start_child) that holds its parent's id is exempt.
///
/// A held pause lets a new start run to its first yield, and entering a child counts as one. A second
/// stun must take its hold before that.
///
/// A paused coroutine does nothing at all, so its [`select!`](crate::select) does not notice a death
/// until the stun is over. If it should, have the stun end on the same condition.
#[must_use = "the effect ends when the hold is dropped: keep it with `let _hold = ..`"]
pub struct Hold {
    /// `None` if its target was a stale id.
    id: Option<HoldId>,
    inbox: Arc<Inbox>,
}

impl Hold {
    /// A hold on a target, or else on the time scale.
    pub(crate) fn take<'t>(
        scheduler: Scheduler<'t>,
        target: Option<Target>,
        effect: Effect,
        taker: Option<Node<'t>>,
        location: &'static Location<'static>,
    ) -> Self {
        let id = scheduler.hold(target.map(|target| target.0), effect, taker, location);
        Self { id, inbox: scheduler.inbox().clone() }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let Some(id) = self.id else { return };
        self.inbox.note_drop(Dropped::Hold(id));
        // The rest of the step that drops it must not be affected by it.
        Scheduler::try_current(|scheduler| scheduler.take_drops());
    }
}

impl fmt::Debug for Hold {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hold").finish_non_exhaustive()
    }
}

/// Holds. One that is taken here has no holder, so nobody is exempt from it.
impl Coroutines {
    /// Multiplies the speed of `target` until the [`Hold`] is dropped. On an entity or a tag, this
    /// also covers later starts.
    ///
    /// # Panics
    ///
    /// If `speed` is NaN, infinite or negative. Nothing has changed.
    #[track_caller]
    pub fn hold_speed(&mut self, target: impl Into<Target>, speed: impl Into<f64>) -> Hold {
        self.hold(Some(target.into()), Effect::Speed(checked("a speed", speed.into())))
    }

    /// Pauses `target` until the [`Hold`] is dropped. On an entity or a tag, this also covers later
    /// starts, from their first yield on.
    #[track_caller]
    pub fn hold_pause(&mut self, target: impl Into<Target>) -> Hold {
        self.hold(Some(target.into()), Effect::Pause)
    }

    /// Multiplies the time scale, from the next frame until the [`Hold`] is dropped.
    ///
    /// # Panics
    ///
    /// If `scale` is NaN, infinite or negative. Nothing has changed.
    #[track_caller]
    pub fn hold_time_scale(&mut self, scale: impl Into<f64>) -> Hold {
        self.hold(None, Effect::Speed(checked("the time scale", scale.into())))
    }

    #[track_caller]
    fn hold(&mut self, target: Option<Target>, effect: Effect) -> Hold {
        let location = Location::caller();
        self.with(|scheduler| Hold::take(scheduler, target, effect, None, location))
    }
}

/// Holds. This coroutine is their holder: see [`Hold`] for what it is exempt from.
impl Ctx {
    /// See [`Coroutines::hold_speed`].
    #[track_caller]
    pub fn hold_speed(self, target: impl Into<Target>, speed: impl Into<f64>) -> Hold {
        self.hold(Some(target.into()), Effect::Speed(checked("a speed", speed.into())))
    }

    /// See [`Coroutines::hold_pause`].
    #[track_caller]
    pub fn hold_pause(self, target: impl Into<Target>) -> Hold {
        self.hold(Some(target.into()), Effect::Pause)
    }

    /// See [`Coroutines::hold_time_scale`]. It slows this coroutine too, so time it with
    /// [`wait::real_seconds`](crate::wait::real_seconds).
    #[track_caller]
    pub fn hold_time_scale(self, scale: impl Into<f64>) -> Hold {
        self.hold(None, Effect::Speed(checked("the time scale", scale.into())))
    }

    #[track_caller]
    fn hold(self, target: Option<Target>, effect: Effect) -> Hold {
        let location = Location::caller();
        Scheduler::current(|scheduler| {
            Hold::take(scheduler, target, effect, Some(scheduler.running()), location)
        })
    }
}
