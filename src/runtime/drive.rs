//! Drives a fiber: resumes it, and then whatever its step lets go on at once.
//!
//! Calls, returns and arms all go through one loop, so their depth takes no stack.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::select::Check;
use super::{Pass, STRAY};
use crate::behaviour::{FiberId, Outcome, Step};
use crate::fiber::{Fiber, Flags, State, Woken, marks};
use crate::raw::{FrameState, Resumed};

/// The most children, races or repeats that one coroutine may run in a pass without a real wait.
pub(crate) const MOST_WORK: u32 = 1_000_000;

const OVERWORKED: &str = "it ran a million children or races in one pass without a real wait; \
    yield `wait::next_frame()` in its loop";
pub(super) const ABANDONED: &str = "it resumed too many behaviours by hand and left them unfinished; \
    run behaviours with `yield_from!`";

/// The state of one call of `drive`. It counts the children and scopes that are entered without a
/// real wait, which is called *work*, so that an endless loop fails instead of hanging the pass.
#[derive(Default)]
pub(super) struct LoopGuard {
    /// The ready arms below this position belong to a drive further up the call stack.
    pub base: usize,
    /// The running fiber's work since it last waited, including its parents' work before it began.
    pub chain: u32,
    /// The work of all fibers in this drive.
    pub total: u32,
    /// How often an earlier arm of a `select!` has gone on ahead of a later one.
    pub preemptions: u32,
}

/// Something that a drive does once the running fiber waits.
#[derive(Clone, Copy)]
pub(super) enum Ready {
    /// Begin an arm, which has this count of work.
    Begin(FiberId, u32),
    /// The same, for a step before which the earlier arms have been checked.
    Step(FiberId, u32),
    Check(Check),
}

/// How a drive goes on.
pub(super) enum Next<'a> {
    Resume(&'a Fiber),
    /// The fiber has been resumed already.
    Follow(&'a Fiber, Outcome),
}

impl LoopGuard {
    /// Counts one more, which is an error if it reaches the limit.
    #[inline(always)]
    fn count(&mut self) -> Result<(), &'static str> {
        (self.chain, self.total) = (self.chain + 1, self.total.saturating_add(1));
        if self.chain < MOST_WORK { Ok(()) } else { Err(OVERWORKED) }
    }
}

impl<'a> Pass<'a> {
    /// Gives a fiber that has been taken out of its wait its turn.
    #[inline(always)]
    pub(super) fn run(&self, fiber: &'a Fiber) {
        self.run_fiber(fiber, false);
    }

    /// Like `run`. `is_checked` says that the arms before it have just had their chance to go on.
    #[inline(never)]
    pub(super) fn run_fiber(&self, fiber: &'a Fiber, is_checked: bool) {
        let base = self.scratch.ready.borrow().len();
        // A fiber that was paused on its way out of a child goes on from there. So does the timer
        // arm of a timeout, which has no frame at all.
        let outcome = if fiber.stack.top().is_none_or(|top| top.state == FrameState::Returned) {
            Outcome::Returned
        } else if is_checked || self.unless_preempted(fiber, 0).is_some() {
            self.resume::<0, false>(fiber)
        } else {
            Outcome::Nothing
        };
        self.drive(base, fiber, outcome);
    }

    /// Resumes a fiber's current frame. If that panics, the fiber fails.
    ///
    /// Each caller gives constants of its own. It then gets its own copy of `catch_unwind`, which the
    /// compiler inlines only if it has a single use.
    #[inline(always)]
    pub(super) fn resume<const CALLER: u8, const COPY: bool>(&self, fiber: &'a Fiber) -> Outcome {
        self.running.set(fiber);
        self.counts.resumes.update(|resumes| resumes + 1);
        #[cfg(feature = "tracing")]
        let _span = super::spans::Span::of_step(self, fiber);
        // Returning the result through `catch_unwind` would copy it in a way that stalls the processor.
        let mut resumed = Resumed::Refused;
        let caught = catch_unwind(AssertUnwindSafe(
            #[inline(always)]
            || resumed = fiber.stack.resume(),
        ));
        match (caught, resumed) {
            (Err(payload), _) => self.fail(fiber, payload),
            // Testing for this first saves the loop over next-frame waiters a branch.
            (_, Resumed::Yielded(Outcome::NextFrame)) => return Outcome::NextFrame,
            (_, Resumed::Yielded(outcome)) => return outcome,
            (_, Resumed::Returned(frame)) => {
                if fiber.stack.top().is_some_and(|top| top.key != frame) {
                    self.drop_abandoned(fiber, frame);
                }
                return Outcome::Returned;
            }
            (_, Resumed::Refused) => self.fail(fiber, Box::new(ABANDONED)),
        }
        Outcome::Nothing
    }

    /// Handles the outcome of a resume. It keeps resuming children, parents and new arms until all
    /// of them are waiting or have finished. The first `base` entries that are ready are not its own.
    #[inline(never)]
    pub(super) fn drive(&self, base: usize, mut fiber: &'a Fiber, mut outcome: Outcome) {
        let mut work = LoopGuard { base, ..LoopGuard::default() };
        loop {
            self.take_drops();
            let next = self.follow(fiber, outcome, &mut work).map(Next::Resume);
            (fiber, outcome) = match next.or_else(|| self.next_ready(&mut work)) {
                Some(Next::Resume(next)) => (next, self.resume::<1, false>(next)),
                Some(Next::Follow(next, outcome)) => (next, outcome),
                None => return,
            };
        }
    }

    /// Returns the fiber that goes on at once, if one does.
    ///
    /// An unoptimised build keeps it apart, since its locals would be on the stack of each nested start.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn follow(
        &self,
        fiber: &'a Fiber,
        outcome: Outcome,
        work: &mut LoopGuard,
    ) -> Option<&'a Fiber> {
        if fiber.is(Flags::STOPPED) {
            return None;
        }
        let next = match outcome {
            Outcome::Returned => return self.leave_frame(fiber, work),
            Outcome::Nothing => return None,
            Outcome::Call => work.count().and_then(|()| self.enter_child(fiber, work)),
            Outcome::NextFrame => self.park(fiber, &Step::NextFrame).map(|()| None),
            Outcome::Step => match *self.step.borrow() {
                Step::Join(scope) => {
                    work.count().and_then(|()| self.launch_arms(fiber, scope, work))
                }
                ref wait => self.park(fiber, wait).map(|()| None),
            },
        };
        next.unwrap_or_else(|message| {
            self.fail(fiber, Box::new(message));
            None
        })
    }

    #[inline(always)]
    fn enter_child(
        &self,
        fiber: &'a Fiber,
        work: &LoopGuard,
    ) -> Result<Option<&'a Fiber>, &'static str> {
        let marks = fiber.stack.top().map_or(0, |top| top.marks);
        if marks & marks::FIRST_ARM != 0 || !fiber.stack.enter_top() {
            return Err(STRAY);
        }
        // A wait begins where it is yielded, paused or not.
        Ok(if marks & marks::WAIT != 0 { Some(fiber) } else { self.go_on(fiber, work.chain) })
    }

    /// Handles a top frame that has returned. It is harmless to do so again, as `run` does after a pause.
    #[inline(always)]
    fn leave_frame(&self, fiber: &'a Fiber, work: &mut LoopGuard) -> Option<&'a Fiber> {
        let Some(top) = fiber.stack.top() else { return self.finish_arm(fiber, work) };
        if top.is_bottom && !fiber.is(Flags::ARM) {
            self.end(fiber);
            return None;
        }
        if top.marks & (marks::ARMS | marks::CHILDREN) != 0 && !self.close_scopes(fiber, top.key) {
            return None;
        }
        self.unless_paused(fiber)?;
        if top.is_bottom {
            return self.finish_arm(fiber, work);
        }
        if top.marks & marks::FIRST_ARM != 0 {
            return self.finish_first_arm(fiber, work);
        }
        if top.marks & marks::WAIT != 0 {
            // The earlier arms were checked just before the condition was asked.
            fiber.stack.pop_output::<()>(&self.pool);
            return Some(fiber);
        }
        self.unless_preempted(fiber, work.chain)
    }

    /// Returns a fiber that is about to take a step, unless it has to wait.
    #[inline(always)]
    pub(super) fn go_on(&self, fiber: &'a Fiber, chain: u32) -> Option<&'a Fiber> {
        self.unless_preempted(self.unless_paused(fiber)?, chain)
    }

    /// Entering a child and returning to a parent count as yields. So a paused fiber stops there,
    /// and goes on with the woken fibers once it is unpaused.
    #[inline(always)]
    pub(super) fn unless_paused(&self, fiber: &'a Fiber) -> Option<&'a Fiber> {
        if !fiber.is(Flags::PAUSED) {
            return Some(fiber);
        }
        self.make_runnable(fiber, Woken::Plain, self.number());
        None
    }

    #[inline(always)]
    fn next_ready(&self, work: &mut LoopGuard) -> Option<Next<'a>> {
        loop {
            let entry = {
                let mut ready = self.scratch.ready.borrow_mut();
                if ready.len() <= work.base {
                    return None;
                }
                ready.pop()?
            };
            let next = match entry {
                Ready::Begin(id, chain) => self
                    .take_ready(id, chain, work)
                    .and_then(|arm| self.unless_preempted(arm, chain))
                    .map(Next::Resume),
                Ready::Step(id, chain) => self.take_ready(id, chain, work).map(Next::Resume),
                Ready::Check(check) => self.check(check, work),
            };
            if next.is_some() {
                return next;
            }
        }
    }

    /// An arm that has lost since it became ready leaves its entry behind, and is not returned.
    #[inline(always)]
    fn take_ready(&self, id: FiberId, chain: u32, work: &mut LoopGuard) -> Option<&'a Fiber> {
        let arm =
            Some(&self.runtime.fibers[id]).filter(|arm| matches!(arm.state(), State::Ready))?;
        arm.set_state(State::Running);
        work.chain = chain;
        if arm.is(Flags::PAUSED) {
            // An earlier arm may have paused a receiver for which an item is reserved.
            self.pass_over(arm, Woken::Plain, self.number());
            return None;
        }
        Some(arm)
    }
}
