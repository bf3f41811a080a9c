//! Reading and moving the end of a wait that is under way.

use std::cell::Cell;

use super::Runtime;
use super::tree::Visit;
use crate::behaviour::{CoroutineId, FiberId};
use crate::collections::Table;
use crate::fiber::{Fiber, Flags, State, marks};
use crate::time::{Clock, FRAME, tolerance};

/// How a deadline has been moved.
#[derive(Clone, Copy)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Retiming {
    /// The wait's own clock. A wait that was cut to nothing is on a clock of frames until it ends.
    clock: Clock,
    /// What was left of the wait when it was first moved.
    pub first_left: f64,
    /// The part of that which was still to go when it was last moved, and the time that it was given.
    share: f64,
    given: f64,
}

impl Default for Retiming {
    fn default() -> Self {
        Self { clock: Clock::Game, first_left: 0.0, share: 1.0, given: 0.0 }
    }
}

impl Retiming {
    #[cfg(feature = "save")]
    pub fn is_valid(self) -> bool {
        self.first_left >= 0.0 && self.given >= 0.0 && (0.0..=1.0).contains(&self.share)
    }

    /// The part of `first_left` that is still to go, if `left` is the time until the new deadline.
    pub fn share_left(self, left: f64) -> f64 {
        // This is NaN for an endless wait, of which all is still to go.
        let part = left.max(0.0) / self.given;
        self.share * if part < 1.0 { part } else { 1.0 }
    }
}

/// The row of a fiber is valid while the fiber is `RETIMED`.
pub(super) type Retimings = Table<FiberId, Cell<Retiming>>;

impl Runtime {
    #[inline]
    pub(super) fn retiming(&self, fiber: &Fiber) -> Option<Retiming> {
        fiber.is(Flags::RETIMED).then(|| self.retimings[fiber.id()].get())
    }

    pub(super) fn set_retiming(&self, fiber: &Fiber, retiming: Option<Retiming>) {
        fiber.set(Flags::RETIMED, retiming.is_some());
        if let Some(retiming) = retiming {
            self.retimings.cover(self.fibers.end());
            self.retimings[fiber.id()].set(retiming);
        }
    }

    /// The seconds until a coroutine's outermost timeout, or else its first timed wait, ends.
    pub fn time_left(&self, id: CoroutineId) -> Option<f64> {
        let fiber = self.timed_fiber(id)?;
        let left = fiber.deadline().filter(|at| at.clock.counts_seconds());
        let left = left.map_or(0.0, |deadline| self.time_until(fiber, deadline));
        Some(if left > 0.0 { left + self.tolerance_of(fiber, left) } else { 0.0 })
    }

    /// Has that wait end in `seconds`, which is not NaN. Says whether there was one.
    pub fn set_time_left(&self, id: CoroutineId, seconds: f64) -> bool {
        let fiber = self.timed_fiber(id).filter(|fiber| self.is_timed(fiber));
        let Some((fiber, deadline)) = fiber.and_then(|fiber| Some((fiber, fiber.deadline()?)))
        else {
            return false;
        };
        let left = self.time_until(fiber, deadline).max(0.0);
        let first = Retiming { clock: deadline.clock, first_left: left, share: 1.0, given: left };
        let before = self.retiming(fiber).unwrap_or(first);
        let (given, clock) = match seconds > 0.0 {
            true => (seconds - tolerance(seconds), before.clock),
            false => (FRAME, Clock::frames(fiber.is(Flags::FIXED))),
        };
        self.set_retiming(
            fiber,
            Some(Retiming { share: before.share_left(left), given, ..before }),
        );
        self.restart_chain(fiber, seconds.max(0.0));

        self.cancel_timer(fiber);
        self.move_deadline(fiber, given, clock);
        true
    }

    /// Puts a wait that has ended back on its own clock, so that a repeat can go on from there.
    #[cold]
    pub(super) fn end_retiming(&self, fiber: &Fiber) {
        let clock = self.retimings[fiber.id()].get().clock;
        if fiber.deadline().is_some_and(|deadline| deadline.clock != clock) {
            self.move_deadline(fiber, 0.0, clock);
        }
    }

    /// The timer arm of a coroutine's outermost timeout, even if that has just expired. Without one,
    /// the first of its fibers that is in a timed wait or a tween.
    fn timed_fiber(&self, id: CoroutineId) -> Option<&Fiber> {
        self.take_drops();
        let (mut timeout, mut first) = (None, None);
        self.walk_arms(self.find_live(id)?, None, |visit| {
            if let Visit::Fiber(id) = visit {
                let fiber = &self.fibers[id];
                timeout = timeout.or_else(|| self.outermost_timer_arm(fiber));
                first = first.or_else(|| self.is_timed(fiber).then_some(fiber));
            }
        });
        timeout.or(first)
    }

    fn outermost_timer_arm(&self, fiber: &Fiber) -> Option<&Fiber> {
        let innermost = fiber.is(Flags::HAS_SCOPE_ROW).then(|| self.scopes.arms_of(fiber.id()))?;
        self.scopes.outwards(innermost).filter_map(|scope| self.timer_arm(scope)).last()
    }

    /// Whether a fiber is in a tween, or sleeps for a number of seconds.
    fn is_timed(&self, fiber: &Fiber) -> bool {
        match fiber.state() {
            _ if fiber.is(Flags::STOPPED) => false,
            State::Timer { .. } => {
                fiber.is(Flags::RETIMED)
                    || fiber.deadline().is_some_and(|at| at.clock.counts_seconds())
            }
            _ => fiber.stack.top().is_some_and(|top| top.marks & marks::TWEEN != 0),
        }
    }
}
