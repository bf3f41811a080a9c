//! A fiber's deadline, and the timer that wakes it there.

use std::cell::Cell;

use super::prefetch::GROUP;
use super::{Pass, Runtime, Timeline};
use crate::behaviour::{PhaseId, Serial, TimerId};
use crate::fiber::{Fiber, Flags, State};
use crate::time::{Clock, Deadline, Timer, gap_after, tolerance};

/// A fiber has one deadline, so this is why it fails if a hand-written wrapper needs two at once.
pub(super) const LOST_DEADLINE: &str = "an `every` or a `tween` was resumed by hand, and another \
    timed wait ran between two of its steps; run it with `yield_from!`, beside others with `all`";

impl Runtime {
    /// How many seconds of a fiber's own time pass in one second of `clock`.
    #[inline(always)]
    pub(super) fn rate(&self, fiber: &Fiber, clock: Clock) -> f64 {
        if !fiber.is(Flags::PAUSED | Flags::SCALED) {
            1.0
        } else if fiber.is(Flags::PAUSED) {
            0.0
        } else if clock.heeds_speed() {
            self.speed_of(fiber).clamped()
        } else {
            1.0
        }
    }

    #[inline(always)]
    pub(super) fn begin_deadline(&self, fiber: &Fiber, length: f64, clock: Clock) -> Serial {
        fiber.begin_deadline(Deadline::after(
            length,
            clock,
            self.rate(fiber, clock),
            self.clocks_of(fiber),
        ))
    }

    /// Has the same wait or tween end after `left` instead. A sleeper's timer must have been cancelled.
    pub(super) fn move_deadline(&self, fiber: &Fiber, left: f64, clock: Clock) {
        if fiber.is(Flags::SAVED) {
            self.touch(fiber);
        }
        let rate = self.rate(fiber, clock);
        fiber.move_deadline(Deadline::after(left, clock, rate, self.clocks_of(fiber)));
        if let State::Timer { order, .. } = fiber.state() {
            self.start_timer(fiber, order);
        }
    }

    /// The fiber's own time until a deadline of its own. It is negative once that has passed.
    #[inline(always)]
    pub(super) fn time_until(&self, fiber: &Fiber, deadline: Deadline) -> f64 {
        deadline.left(self.rate(fiber, deadline.clock), self.clocks_of(fiber))
    }

    /// Gives a fiber the deadline of a wait or a tween of this length.
    #[inline(always)]
    pub(super) fn begin_timed_wait(&self, fiber: &Fiber, length: f64, clock: Clock) -> Serial {
        if fiber.is(Flags::NO_DRIFT) && clock == fiber.game_clock() {
            return self.continue_chain(fiber, length);
        }
        self.restart_chain(fiber, length);
        self.begin_deadline(fiber, length - tolerance(length), clock)
    }

    /// Has a `Running` fiber sleep until its deadline.
    #[inline(always)]
    pub(super) fn sleep(&self, fiber: &Fiber) {
        self.counts.sleepers.update(|sleepers| sleepers + 1);
        self.counts.sleeps.update(|order| order.wrapping_add(1));
        let order = if fiber.is(Flags::SAVED) {
            self.stamp(fiber) as u32
        } else {
            self.counts.sleeps.get()
        };
        self.start_timer(fiber, order);
    }

    /// Gives a sleeper its timer, unless its deadline cannot come as things stand.
    #[inline(always)]
    pub(super) fn start_timer(&self, fiber: &Fiber, order: u32) {
        let timer = self.firing_time(fiber).and_then(|(clock, reading)| {
            let timer = Timer { deadline: reading.into(), order, fiber: Some(fiber.id()) };
            let Timeline { timers, clocks, .. } = self.timeline_of(fiber);
            timers.borrow_mut().insert(fiber.home(), clock, timer, clocks)
        });
        fiber.set_state(State::Timer { timer, order });
    }

    /// The clock and the reading at which a sleeper's timer fires.
    #[inline(always)]
    pub(super) fn firing_time(&self, fiber: &Fiber) -> Option<(Clock, f64)> {
        let deadline = fiber.deadline().filter(|_| !fiber.is(Flags::PAUSED))?;
        Some((deadline.clock, deadline.reading(self.rate(fiber, deadline.clock))?))
    }

    /// Takes away a sleeper's timer. The caller must change the fiber's state.
    #[inline(always)]
    pub(super) fn cancel_timer(&self, fiber: &Fiber) {
        let State::Timer { timer: Some(id), .. } = fiber.state() else { return };
        let Timeline { timers, clocks, .. } = self.timeline_of(fiber);
        let mut timers = timers.borrow_mut();
        // A timer that is firing has left its wheel. `next_due` will find that it no longer matches.
        let is_firing = timers.any_firing()
            && self.firing_time(fiber).is_some_and(|(clock, reading)| {
                timers.is_firing(fiber.home(), clock, reading, clocks)
            });
        if !is_firing && let Some(moved) = timers.remove(id) {
            self.note_move(moved, id);
        }
    }

    #[inline(never)]
    pub(super) fn end_sleep(&self, fiber: &Fiber) {
        self.counts.sleepers.update(|sleepers| sleepers - 1);
        self.cancel_timer(fiber);
    }

    /// Tells a sleeper that its timer has a new id.
    #[inline(always)]
    pub(super) fn note_move(&self, timer: Timer, id: TimerId) {
        if let Some(fiber) = timer.fiber {
            self.fibers[fiber].set_state(State::Timer { timer: Some(id), order: timer.order });
        }
    }

    /// Takes the next sleeper whose timer is firing out of its wait.
    #[inline(always)]
    fn next_due(&self, timeline: &Timeline, home: PhaseId) -> Option<&Fiber> {
        loop {
            let timer = timeline.timers.borrow_mut().pop()?;
            let fiber = &self.fibers[timer.fiber?];
            let is_same_time = |(clock, at)| at - timeline.clocks.now(clock) == timer.deadline.0;
            if matches!(fiber.state(), State::Timer { order, .. } if order == timer.order)
                && self.firing_time(fiber).is_some_and(is_same_time)
            {
                debug_assert_eq!(fiber.home(), home);
                self.counts.sleepers.update(|sleepers| sleepers - 1);
                fiber.set_state(State::Running);
                self.reach_deadline(fiber);
                return Some(fiber);
            }
        }
    }

    /// Notes that a fiber's wait or tween has ended at its deadline.
    #[inline(always)]
    pub(super) fn reach_deadline(&self, fiber: &Fiber) {
        if fiber.is(Flags::RETIMED) {
            self.end_retiming(fiber);
        }
        self.unwatch(fiber);
        fiber.set(Flags::PAST_DEADLINE, true);
    }
}

impl Pass<'_> {
    /// Has a `Running` fiber sleep for a time that is above zero.
    #[inline(always)]
    pub(super) fn sleep_for(&self, fiber: &Fiber, length: f64, clock: Clock) {
        if length == f64::INFINITY {
            return fiber.set_state(State::Forever);
        }
        self.begin_timed_wait(fiber, length, clock);
        self.sleep_or_catch_up(fiber);
    }

    /// Runs the sleepers of a home phase whose deadlines on these clocks have come.
    #[inline(always)]
    pub(super) fn run_timers(&self, home: PhaseId, on: [Clock; 2]) {
        let moved = |timer, id| self.note_move(timer, id);
        let Timeline { timers, clocks, .. } = self.timeline;
        let any = timers.borrow_mut().fire(home, on, clocks, self.counts.sleeps.get(), moved);
        if any {
            self.run_firing(home);
        }
    }

    #[inline(never)]
    fn run_firing(&self, home: PhaseId) {
        loop {
            self.prefetch_group::<true>(self.timeline.timers.borrow().upcoming());
            for _ in 0..GROUP {
                let Some(fiber) = self.runtime.next_due(self.timeline, home) else { return };
                self.run(fiber);
                self.clean_up();
            }
        }
    }
}

/// What `every` needs. Its deadline is in the running fiber's game time.
impl Pass<'_> {
    #[inline]
    pub fn begin_repeat(&self, period: f64) -> Serial {
        let fiber = self.running();
        if fiber.is(Flags::SAVED) {
            self.memo(fiber).set(0.0);
        }
        self.begin_timed_wait(fiber, period, fiber.game_clock())
    }

    /// Moves the deadline that has this serial number on by one period, and says whether that has
    /// passed too. `calls` counts the periods since the repeat began or was last given a new end.
    #[inline]
    pub fn postpone(&self, serial: Serial, period: f64, calls: &mut f64) -> bool {
        let fiber = self.running();
        let deadline = fiber.deadline_numbered(serial).expect(LOST_DEADLINE);
        let calls = if fiber.is(Flags::SAVED) { self.memo(fiber) } else { Cell::from_mut(calls) };
        calls.update(|calls| if fiber.is(Flags::RETIMED) { 0.0 } else { calls + 1.0 });
        let gap = match fiber.is(Flags::NO_DRIFT) {
            true => self.lengthen_chain(fiber, period),
            false => gap_after(calls.get() * period, period),
        };
        let deadline = deadline.postponed(gap, self.rate(fiber, deadline.clock));
        fiber.move_deadline(deadline);
        fiber.set(Flags::PAST_DEADLINE | Flags::RETIMED, false);
        self.time_until(fiber, deadline) <= 0.0
    }
}
