//! What the running fiber can ask of its pass.

use std::panic::Location;

use super::groups::Key;
use super::slot::Flags;
use super::{Pass, Sleeper, Waker, Wakers};
use crate::behaviour::{
    Behaviour, CoroutineId, Ctx, Reason, Request, Routine, Step, StepKind, YieldInstruction,
};
use crate::table::NIL;

/// The frame in which a wait that runs code does so.
fn condition(mut routine: Routine) -> impl Behaviour {
    #[coroutine]
    move |cx: Ctx| {
        let mut first = true;
        while let Some(step) = routine(cx, std::mem::take(&mut first)) {
            yield step.instruction();
        }
    }
}

impl Pass<'_> {
    /// Turns what the running fiber yielded into a step.
    #[inline(always)]
    pub(super) fn lower(&self, instruction: YieldInstruction) -> Step {
        match instruction.0 {
            Request::Step(step) => step,
            Request::Phase(phase) => {
                Step::new(StepKind::Phase, self.scheduler().phase_index(phase).into())
            }
            Request::Ended(id) => {
                self.scheduler().watch_end(self.fiber(), id);
                Step::block(Reason::Ended)
            }
            Request::Routine(routine, location) => self.lower_routine(routine, location),
        }
    }

    #[inline(never)]
    fn lower_routine(&self, routine: Routine, location: &'static Location<'static>) -> Step {
        self.set_callee(condition(routine), true, location);
        Step::bare(StepKind::Descend)
    }

    /// Makes the child that the running fiber is about to descend into.
    #[inline(always)]
    pub fn call<T: Send + 'static>(
        &self,
        child: impl Behaviour<T>,
        location: &'static Location<'static>,
    ) {
        self.set_callee(child, false, location);
    }

    /// Like `call`, from the line that made the running frame.
    #[inline]
    pub fn call_here<T: Send + 'static>(&self, child: impl Behaviour<T>) {
        self.call(child, self.location());
    }

    /// The line that made the running frame.
    #[inline]
    pub(super) fn location(&self) -> &'static Location<'static> {
        let scheduler = self.scheduler();
        let site = scheduler.slots.get(self.fiber()).map(|slot| &scheduler.sites[slot.site]);
        site.map_or(Location::caller(), |site| site.location)
    }

    /// The result of the child that has just returned, if there is one and it is a `T`.
    #[inline]
    pub fn take_result<T: 'static>(&self) -> Option<T> {
        self.scheduler().take_returned()
    }

    /// Like `take_result`, if that child was a `B`.
    #[inline(always)]
    pub fn take_result_of<B: 'static, T: 'static>(&self) -> Option<T> {
        // SAFETY: this only moves values.
        unsafe { self.briefly() }.take_returned_from::<B, T>()
    }

    /// Whether the running code has been stopped, or has timed out, or runs as no fiber.
    #[inline]
    pub(super) fn is_stopped(&self) -> bool {
        let scheduler = self.scheduler();
        let slot = scheduler.slots.get(self.fiber());
        scheduler.reaping || slot.is_none_or(|slot| slot.flags.has(Flags::STOPPED))
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.scheduler().slots[self.fiber()].flags.has(Flags::PAUSED)
    }

    /// Whether the running fiber is in a race that an earlier arm could still win in this pass.
    #[inline]
    pub fn may_be_beaten(&self) -> bool {
        self.scheduler().may_be_beaten(self.fiber())
    }

    /// Differs from one pass to the next.
    #[inline]
    pub fn number(&self) -> u32 {
        self.scheduler().pass
    }

    #[inline]
    pub fn waker(&self) -> Waker {
        let scheduler = self.scheduler();
        Waker { inbox: scheduler.inbox.clone(), fiber: scheduler.handle(self.fiber()) }
    }

    /// The running fiber, for `wakers` to wake. `is_first` says that they have no other to wake.
    #[inline(always)]
    pub fn sleeper(&self, wakers: &mut Wakers, is_first: bool) -> Sleeper {
        let scheduler = self.scheduler();
        wakers.add(
            &scheduler.inbox,
            scheduler.handle(self.fiber()),
            scheduler.slots[self.fiber()].home,
            is_first,
        )
    }

    /// Has the running fiber woken when `owner` is removed.
    pub fn watch_owner(&self, owner: u32) {
        self.scheduler().join_group(self.fiber(), Key::Despawned(owner));
    }

    /// Sets the running fiber's mark this far ahead in its game time.
    pub fn set_mark(&self, ahead: f64) {
        let mut scheduler = self.scheduler();
        let clock = scheduler.slots[self.fiber()].game_clock();
        scheduler.set_mark(self.fiber(), clock, ahead);
    }

    /// Moves the mark on, and says whether it has already passed.
    pub fn move_mark(&self, gap: f64) -> bool {
        self.scheduler().move_mark(self.fiber(), gap);
        self.until_mark() <= 0.0
    }

    #[inline]
    pub fn until_mark(&self) -> f64 {
        self.scheduler().until_mark(self.fiber())
    }

    /// The running fiber's flags and speed.
    #[inline]
    fn pace(&self) -> (Flags, f64) {
        let scheduler = self.scheduler();
        match scheduler.slots.get(self.fiber()) {
            None => (Flags::default(), 1.0),
            Some(slot) if slot.detail == NIL || slot.flags.has(Flags::REAL) => (slot.flags, 1.0),
            Some(slot) => (slot.flags, scheduler.details[slot.detail].speed),
        }
    }
}

impl Ctx {
    /// The game time that this pass stands for, times this coroutine's speed: the step's length in
    /// a fixed pass, else the frame's. Inside [`real_time`](crate::real_time), scale and speed do
    /// not count.
    #[doc(alias = "deltaTime")]
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn dt(self) -> f32 {
        Pass::current(|pass| {
            let (flags, speed) = pass.pace();
            let scheduler = pass.scheduler();
            let time = &scheduler.clocks.time;
            let dt = match (scheduler.in_fixed_phase, flags.has(Flags::REAL)) {
                (true, _) => time.fixed_dt(),
                (false, true) => time.real_dt(),
                (false, false) => time.dt(),
            };
            dt * speed as f32
        })
    }

    /// This frame's real length, neither cut nor scaled.
    #[doc(alias = "unscaledDeltaTime")]
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn real_dt(self) -> f32 {
        Pass::current(|pass| pass.scheduler().clocks.time.real_dt())
    }

    /// Game time so far. It is fixed time for a coroutine at home in a fixed phase, and real time
    /// inside [`real_time`](crate::real_time). Speed does not change it.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn time(self) -> f64 {
        Pass::current(|pass| {
            let (flags, _) = pass.pace();
            let time = &pass.scheduler().clocks.time;
            match (flags.has(Flags::REAL), flags.has(Flags::FIXED)) {
                (true, _) => time.real_time(),
                (false, true) => time.fixed_time(),
                (false, false) => time.time(),
            }
        })
    }

    /// This frame's number, from 1. For a coroutine at home in a fixed phase, it is the step's.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn frame(self) -> u64 {
        Pass::current(|pass| {
            let (flags, _) = pass.pace();
            let time = &pass.scheduler().clocks.time;
            if flags.has(Flags::FIXED) { time.steps() } else { time.frame() }
        })
    }

    /// The id that this coroutine was started with. Awaited children and arms share it.
    #[must_use]
    #[track_caller]
    pub fn id(self) -> CoroutineId {
        Pass::current(|pass| match pass.fiber() {
            NIL => pass.scheduler().stale_id(),
            fiber => pass.scheduler().id_of(fiber),
        })
    }
}
