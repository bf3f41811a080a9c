//! Reading and moving the ends of waits, and skipping ahead.

use super::session::Session;
use super::{Coroutines, Target};
use crate::behaviour::{CoroutineId, Ctx, Seconds};
use crate::scheduler::{Scheduler, checked, or_refuse, refuse};

const BUDGET: &str = "the `max_seconds` of `skip_ahead`";

#[track_caller]
fn checked_time_left(Seconds(seconds): Seconds) -> f64 {
    if seconds.is_nan() {
        refuse("the time given to `set_time_left` is NaN");
    }
    seconds
}

/// Waits that are under way.
impl Coroutines {
    /// The seconds until this coroutine's outermost [`timeout`](crate::timeout) ends. Without one, it
    /// is its first timed wait, repeat or tween, in the order in which the arms are listed.
    ///
    /// The seconds are on that wait's own clock, so pause holds them and speed makes them pass faster.
    /// It gives `None` if there is no such wait, or if the coroutine has ended or not begun.
    ///
    /// ```
    /// # use segue::prelude::*;
    /// # let (mut world, mut resources) = (legion::World::default(), legion::Resources::default());
    /// # resources.insert(Coroutines::new());
    /// let cooldown = start_now(&mut world, &mut resources, Start::global(), wait::seconds(3.0));
    /// GameLoop::new().frame(&mut world, &mut resources, 0.25);
    /// let left = resources.get::<Coroutines>().unwrap().time_left(cooldown);
    /// assert_eq!(format!("{:.2}", left.unwrap()), "2.75");
    /// ```
    #[must_use]
    pub fn time_left(&self, id: CoroutineId) -> Option<f64> {
        self.core.lock().with(|scheduler| scheduler.time_left(id))
    }

    /// Has the wait that [`time_left`](Self::time_left) reads end after `time` instead, to refresh a
    /// poison or to cut a cooldown. Says whether there was such a wait, and it had not ended.
    /// It also moves a `timeout` that was begun with infinite time, which `time_left` passes over.
    ///
    /// Zero or less means the next frame. A tween goes on from its present `t`, and reaches 1 at the
    /// new end.
    ///
    /// # Panics
    ///
    /// If `time` is NaN. Nothing has changed.
    #[track_caller]
    pub fn set_time_left(&mut self, id: CoroutineId, time: impl Into<Seconds>) -> bool {
        let seconds = checked_time_left(time.into());
        self.with(|scheduler| scheduler.set_time_left(id, seconds))
    }

    /// Plays the coroutines of `target` forward, until they end or have used `max_seconds`. Nobody
    /// else's time moves. This happens right after the starts of the next pass.
    ///
    /// It runs whole frames for them alone, with their phases and fixed steps, each as long as the last
    /// real one and at scale 1. So at a constant dt, the world ends up as it would after playing
    /// through. Speed and pause apply, and a start that is made meanwhile takes part if `target`
    /// covers it. It ends early once all that are left are paused, or wait for a message or a job.
    ///
    /// ```
    /// # use segue::prelude::*;
    /// fn on_escape_key(co: &mut Coroutines) {
    ///     co.skip_ahead("cutscene", 600.0);
    /// }
    /// ```
    ///
    /// It jumps over the frames in which nothing is due, so hours of timed waits take little time. Of the
    /// others it plays at most a million, with ten million fixed steps. If it stops there, it logs a warning.
    ///
    /// # Panics
    ///
    /// If `max_seconds` is NaN, infinite or negative. Nothing has changed.
    #[doc(alias = "Complete", alias = "fast_forward")]
    #[track_caller]
    pub fn skip_ahead(&mut self, target: impl Into<Target>, max_seconds: impl Into<Seconds>) {
        let (target, seconds) = (target.into(), checked(BUDGET, max_seconds.into().0));
        or_refuse(self.core.get_mut().check_tag_of(target.0));
        self.core
            .get_mut()
            .with(|scheduler| self.skips.get_mut().defer(scheduler, target.0, seconds));
    }
}

/// Waits that are under way.
impl Ctx {
    /// See [`Coroutines::time_left`].
    #[must_use]
    #[track_caller]
    pub fn time_left(self, id: CoroutineId) -> Option<f64> {
        Scheduler::current(|scheduler| scheduler.time_left(id))
    }

    /// See [`Coroutines::set_time_left`].
    #[track_caller]
    pub fn set_time_left(self, id: CoroutineId, time: impl Into<Seconds>) -> bool {
        let seconds = checked_time_left(time.into());
        Scheduler::current(|scheduler| scheduler.set_time_left(id, seconds))
    }

    /// See [`Coroutines::skip_ahead`]. From here, the skip happens before the call returns.
    ///
    /// It waits for the next pass instead if `target` covers a coroutine that is running, or if the
    /// call is made in an access closure, a condition, a cleanup or another skip.
    #[track_caller]
    pub fn skip_ahead(self, target: impl Into<Target>, max_seconds: impl Into<Seconds>) {
        let (target, seconds) = (target.into(), checked(BUDGET, max_seconds.into().0));
        or_refuse(Scheduler::current(|scheduler| scheduler.check_tag_of(target.0)));
        Session::current(|scheduler, session| {
            session.skips.skip_ahead(scheduler, target.0, seconds, session.lender.is_idle())
        });
    }
}
