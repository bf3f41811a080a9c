//! Setting and reading speeds, pauses and the time scale.

use super::session::Session;
use super::{Coroutines, Target};
use crate::behaviour::Ctx;
use crate::scheduler::{Scheduler, checked, or_refuse};
use crate::target::Tuning;

/// Speed, pause and the time scale.
impl Coroutines {
    /// Freezes `target` wholly, keeping what is left of each wait. On an entity or a tag, this also
    /// covers later starts. Pausing twice is pausing once, so for effects that may overlap use
    /// [`hold_pause`](Self::hold_pause).
    #[track_caller]
    pub fn pause(&mut self, target: impl Into<Target>) {
        self.tune(target.into(), |tuning| tuning.paused = true);
    }

    /// Undoes [`pause`](Self::pause) on the same target. A coroutine goes on once no target that
    /// covers it is paused.
    #[doc(alias = "resume")]
    #[track_caller]
    pub fn unpause(&mut self, target: impl Into<Target>) {
        self.tune(target.into(), |tuning| tuning.paused = false);
    }

    /// Whether this very target is paused, by [`pause`](Self::pause) or by a [`Hold`](crate::Hold).
    #[must_use]
    pub fn is_paused(&self, target: impl Into<Target>) -> bool {
        self.core.lock().with(|scheduler| scheduler.tuning(target.into().0)).paused
    }

    /// Sets how fast game time runs for `target`: its [`Ctx::dt`] and its waits, those under way too.
    /// On an entity or a tag, this also covers later starts. The speeds of all targets that cover a
    /// coroutine multiply.
    ///
    /// # Panics
    ///
    /// If `speed` is NaN, infinite or negative. Nothing has changed.
    #[track_caller]
    pub fn set_speed(&mut self, target: impl Into<Target>, speed: impl Into<f64>) {
        let speed = checked("a speed", speed.into());
        self.tune(target.into(), |tuning| tuning.speed = speed);
    }

    /// Forgets the speed and the pause that were set on `target`, as an entity from a pool needs. For
    /// an entity, that includes what was set on `(entity, tag)`. Holds go on.
    pub fn clear_speed_and_pause(&mut self, target: impl Into<Target>) {
        self.with(|scheduler| scheduler.clear_tuning(target.into().0));
    }

    #[track_caller]
    fn tune(&mut self, target: Target, change: impl FnOnce(&mut Tuning)) {
        or_refuse(self.core.get_mut().check_tag_of(target.0));
        self.core.get_mut().with(|scheduler| {
            self.presence.note_target(target, scheduler);
            scheduler.tune(target.0, change);
        });
    }

    /// The speed that was set on this very target, times those that are held on it.
    #[must_use]
    pub fn speed(&self, target: impl Into<Target>) -> f64 {
        self.core.lock().with(|scheduler| scheduler.tuning(target.into().0)).speed
    }

    /// Sets how fast game time runs for everything, from the next frame on. At 0 there are no fixed
    /// steps, but frame waits, real-time waits, jobs and posts go on.
    ///
    /// # Panics
    ///
    /// If `scale` is NaN, infinite or negative. Nothing has changed.
    #[doc(alias = "timeScale")]
    #[track_caller]
    pub fn set_time_scale(&mut self, scale: impl Into<f64>) {
        let scale = checked("the time scale", scale.into());
        self.with(|scheduler| scheduler.set_time_scale(scale));
    }

    /// The time scale that was last set, times those that are held.
    #[must_use]
    pub fn time_scale(&self) -> f64 {
        self.core.lock().with(|scheduler| scheduler.time_scale())
    }
}

/// Speed, pause and the time scale.
impl Ctx {
    /// See [`Coroutines::pause`]. If that covers this coroutine, it goes
    /// on to its next yield.
    #[track_caller]
    pub fn pause(self, target: impl Into<Target>) {
        self.tune(target.into(), |tuning| tuning.paused = true);
    }

    /// See [`Coroutines::unpause`].
    #[track_caller]
    pub fn unpause(self, target: impl Into<Target>) {
        self.tune(target.into(), |tuning| tuning.paused = false);
    }

    #[track_caller]
    fn tune(self, target: Target, change: impl FnOnce(&mut Tuning)) {
        or_refuse(Scheduler::current(|scheduler| scheduler.check_tag_of(target.0)));
        Session::current(|scheduler, session| {
            session.presence.borrow_mut().note_target(target, scheduler);
            scheduler.tune(target.0, change);
        });
    }

    /// See [`Coroutines::set_speed`].
    #[track_caller]
    pub fn set_speed(self, target: impl Into<Target>, speed: impl Into<f64>) {
        let speed = checked("a speed", speed.into());
        self.tune(target.into(), |tuning| tuning.speed = speed);
    }

    /// See [`Coroutines::set_time_scale`].
    #[track_caller]
    pub fn set_time_scale(self, scale: impl Into<f64>) {
        let scale = checked("the time scale", scale.into());
        Scheduler::current(|scheduler| scheduler.set_time_scale(scale));
    }

    /// See [`Coroutines::clear_speed_and_pause`].
    #[track_caller]
    pub fn clear_speed_and_pause(self, target: impl Into<Target>) {
        let target = target.into();
        Scheduler::current(|scheduler| scheduler.clear_tuning(target.0));
    }

    /// See [`Coroutines::is_paused`].
    #[must_use]
    #[track_caller]
    pub fn is_paused(self, target: impl Into<Target>) -> bool {
        let target = target.into();
        Scheduler::current(|scheduler| scheduler.tuning(target.0).paused)
    }

    /// See [`Coroutines::speed`].
    #[must_use]
    #[track_caller]
    pub fn speed(self, target: impl Into<Target>) -> f64 {
        let target = target.into();
        Scheduler::current(|scheduler| scheduler.tuning(target.0).speed)
    }

    /// See [`Coroutines::time_scale`].
    #[must_use]
    #[track_caller]
    pub fn time_scale(self) -> f64 {
        Scheduler::current(|scheduler| scheduler.time_scale())
    }
}
