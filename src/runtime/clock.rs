//! Moving the clocks, and reading them from a behaviour.

use super::{Pass, Runtime, Timeline};
use crate::behaviour::{CoroutineId, Ctx};
use crate::fiber::{Flags, State};
use crate::time::{Clock, Deadline};

impl Runtime {
    pub fn begin_frame(&mut self, dt: f64) {
        // This ends the holds that were dropped since the last frame, before the clocks move.
        let scale = self.time_scale();
        self.pass_on_stalled_claims();
        self.counts.resumes_before = self.counts.resumes.take();
        self.phase_order.note_frame();
        self.game().clocks.begin_frame(dt, scale);
        self.follow_clocks(self.game());
    }

    /// Does what is due once a timeline's clocks have moved on to a new frame.
    #[inline]
    pub(super) fn follow_clocks(&self, timeline: &Timeline) {
        Clock::ALL.into_iter().for_each(|clock| self.wind_back(timeline, clock));
        self.end_graces(timeline);
    }

    /// Begins the next step that the game's frame is owed, if there is one.
    pub fn next_fixed_step(&mut self) -> bool {
        let has_begun = self.next_step_on(self.game());
        self.phase_order.note_step(has_begun);
        has_begun
    }

    #[inline]
    pub(super) fn next_step_on(&self, timeline: &Timeline) -> bool {
        let has_begun = timeline.clocks.next_fixed_step();
        if has_begun {
            self.wind_back(timeline, Clock::Fixed);
        }
        has_begun
    }

    #[inline]
    fn wind_back(&self, timeline: &Timeline, clock: Clock) {
        if let Some(shift) = timeline.clocks.wind_back(clock) {
            self.shift_deadlines(timeline, clock, shift);
        }
    }

    /// Has every deadline on a clock follow that clock back.
    #[cold]
    fn shift_deadlines(&self, timeline: &Timeline, clock: Clock, shift: f64) {
        timeline.timers.borrow_mut().clear(clock, &timeline.clocks);
        for fiber in
            self.fibers.iter().filter(|fiber| fiber.is(Flags::SKIPPING) == timeline.is_skip)
        {
            let Some(deadline) = fiber.deadline().filter(|deadline| deadline.clock == clock) else {
                continue;
            };
            if fiber.is(Flags::SAVED) {
                self.touch(fiber);
            }
            if self.rate(fiber, clock) != 0.0 {
                fiber.move_deadline(Deadline { value: deadline.value - shift, ..deadline });
            }
            if let State::Timer { order, .. } = fiber.state() {
                self.start_timer(fiber, order);
            }
        }
    }
}

impl Ctx {
    /// The game time that this pass stands for, times this coroutine's speed: the step's length in
    /// a fixed pass, else the frame's. Inside [`real_time`](crate::real_time), scale and speed do
    /// not count.
    #[doc(alias = "deltaTime")]
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn dt(self) -> f32 {
        Pass::current(|pass| {
            let fiber = pass.running();
            pass.dts[usize::from(fiber.is(Flags::REAL))] * fiber.dt_factor()
        })
    }

    /// This frame's real length, neither cut nor scaled.
    #[doc(alias = "unscaledDeltaTime")]
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn real_dt(self) -> f32 {
        Pass::current(|pass| pass.clocks_of(pass.running()).time().real_dt())
    }

    /// Game time so far. It is fixed time for a coroutine at home in a fixed phase, and real time
    /// inside [`real_time`](crate::real_time). Speed does not change it.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn time(self) -> f64 {
        Pass::current(|pass| {
            let time = pass.clocks_of(pass.running()).time();
            match pass.running().game_clock() {
                Clock::Real => time.real_time(),
                Clock::Fixed => time.fixed_time(),
                _ => time.time(),
            }
        })
    }

    /// This frame's number, from 1. For a coroutine at home in a fixed phase, it is the step's.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn frame(self) -> u64 {
        Pass::current(|pass| {
            let time = pass.clocks_of(pass.running()).time();
            if pass.running().is(Flags::FIXED) { time.steps() } else { time.frame() }
        })
    }

    /// The id that this coroutine was started with. Awaited children and arms share it.
    #[must_use]
    #[track_caller]
    pub fn id(self) -> CoroutineId {
        Pass::current(|pass| pass.id_of(pass.running()))
    }
}
