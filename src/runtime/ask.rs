//! Asking fibers to stop, and stopping those that outlast their grace.

use super::{Pass, Runtime, Target, Timeline};
use crate::behaviour::Ctx;
use crate::fiber::{Fiber, Flags, State, Woken};
use crate::time::tolerance;

impl Runtime {
    /// `grace` is not NaN or negative.
    pub fn ask_to_stop(&self, target: Target, grace: f64) {
        let Some(target) = self.resolve(target) else { return };
        self.for_each_named(target, |named| {
            let Timeline { clocks, graces, .. } = self.timeline_of(named);
            graces
                .borrow_mut()
                .limit(named.id(), clocks.time().time() + (grace - tolerance(grace)));
            self.walk_tree(named, |fiber| self.ask(fiber));
        });
    }

    /// Says whether the fiber is live.
    fn ask(&self, fiber: &Fiber) -> bool {
        if fiber.is(Flags::SAVED) {
            self.touch(fiber);
        }
        fiber.set(Flags::ASKED, true);
        if let State::UntilAsked { last_ran } = fiber.state() {
            self.make_runnable(fiber, Woken::Plain, last_ran);
        }
        !fiber.is(Flags::STOPPED)
    }

    /// Stops the fibers whose grace has ended by the frame that has just begun.
    #[inline]
    pub(super) fn end_graces(&self, timeline: &Timeline) {
        let now = timeline.clocks.time().time();
        while let Some(id) = timeline.graces.borrow_mut().pop_ended(now) {
            // The arm of an `on` keeps its result while its parent is paused.
            if self.fibers[id].state() != State::Finished {
                self.stop(&self.fibers[id]);
            }
        }
    }
}

impl Ctx {
    /// Whether this coroutine has been asked to stop. See
    /// [`Coroutines::ask_to_stop`](crate::Coroutines::ask_to_stop).
    #[doc(alias = "IsCancellationRequested")]
    #[must_use]
    #[track_caller]
    pub fn is_asked_to_stop(self) -> bool {
        Pass::current(|pass| pass.running().is(Flags::ASKED))
    }
}
