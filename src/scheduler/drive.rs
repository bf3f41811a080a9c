//! The trampoline: resumes a fiber, and whatever that lets go on at once, on a flat stack.

use super::frames::{Frame, ResumeFn};
use super::pass::Runner;
use super::run_lists::Seat;
use super::slot::{Flags, State};
use super::{MOST_WORK, Pass, Scheduler};
use crate::behaviour::{Reason, Step, StepKind};
use crate::pool::Block;
use crate::table::NIL;

const OVERWORKED: &str = "it ran a million children or races in one pass without a real wait; \
    yield `wait::next_frame()` in its loop";
const STRAY: &str = "it yielded an instruction that belongs to another `yield_from!`; \
    run behaviours with `yield_from!`, and do not keep what they yield";
const NAN_WAIT: &str = "it waited for NaN seconds";

/// What follows a step.
enum Flow {
    /// The same fiber goes on, with another top frame.
    Resume(Frame),
    Rest,
    Fail(&'static &'static str),
}

impl Scheduler {
    /// # Safety
    ///
    /// `step` is what the fiber's top frame has just given.
    #[inline(always)]
    unsafe fn follow(&mut self, fiber: u32, step: Step, seat: Seat, work: &mut u32) -> Flow {
        if self.slots[fiber].flags.has(Flags::STOPPED) && step.kind != StepKind::Ended {
            if step.kind == StepKind::Descend {
                // SAFETY: it has just stepped.
                unsafe { self.push_callee(fiber) };
            }
            return Flow::Rest;
        }
        match step.kind {
            StepKind::NextFrame => self.wait_frame(fiber, seat),
            StepKind::Seconds if self.sleep_plainly(fiber, step.value) => {}
            StepKind::Seconds | StepKind::RealSeconds if step.value > 0.0 => {
                self.wait_time(fiber, step.value, step.kind == StepKind::RealSeconds);
            }
            StepKind::Seconds | StepKind::RealSeconds if step.value.is_nan() => {
                return Flow::Fail(&NAN_WAIT);
            }
            // SAFETY: as the caller promises.
            StepKind::Ended => unsafe { self.end(fiber) },
            // SAFETY: as the caller promises.
            StepKind::Returned => return unsafe { self.ascend(fiber, *work) },
            StepKind::Block if step.value != Reason::Held.value() => {
                self.leave(fiber);
                self.slots[fiber].block_for(step.value, self.pass);
            }
            // SAFETY: it has just stepped.
            StepKind::Descend => return unsafe { self.descend(fiber, work) },
            StepKind::Join if *work + 1 >= MOST_WORK => return Flow::Fail(&OVERWORKED),
            StepKind::Join if self.launch_arms(fiber, step, *work + 1) => {}
            StepKind::Listen if step.value as usize >= self.phases.len() => {
                return Flow::Fail(&STRAY);
            }
            StepKind::GiveWay if self.may_be_beaten(fiber) => self.give_way(fiber),
            StepKind::Join | StepKind::GiveWay | StepKind::Spent => return Flow::Fail(&STRAY),
            _ => self.wait_otherwise(fiber, step),
        }
        Flow::Rest
    }

    /// # Safety
    ///
    /// The fiber is running.
    #[inline(always)]
    unsafe fn descend(&mut self, fiber: u32, work: &mut u32) -> Flow {
        // SAFETY: as the caller promises.
        let Some(callee) = (unsafe { self.push_callee(fiber) }) else { return Flow::Fail(&STRAY) };
        *work += 1;
        if *work >= MOST_WORK {
            return Flow::Fail(&OVERWORKED);
        }
        // A wait begins where it is yielded, paused or not.
        if self.slots[fiber].flags.has(Flags::PAUSED)
            && !self.link(callee).is_some_and(|link| link.is_wait)
        {
            self.hold(fiber, self.pass);
            return Flow::Rest;
        }
        Flow::Resume(callee)
    }

    /// Handles a top frame that has its result. If it stays on top, resuming it leads here again.
    ///
    /// # Safety
    ///
    /// The frame has just given `StepKind::Returned`.
    #[inline(always)]
    unsafe fn ascend(&mut self, fiber: u32, work: u32) -> Flow {
        let slot = &self.slots[fiber];
        let (top, detail, flags) = (slot.top(), slot.detail, slot.flags);
        // SAFETY: as the caller promises.
        let link = unsafe { Self::link_of_returned(top.block) };
        if slot.state == State::Listening {
            self.leave(fiber);
        }
        let first = self.details.get(detail).map_or(NIL, |detail| detail.children);
        let started_some = self.stop_started(first, top.block) != first;
        if flags.has(Flags::PAUSED) {
            self.hold(fiber, self.pass);
        } else if started_some {
            self.leave(fiber);
            self.details[detail].work = work;
            self.make_ready(fiber);
        } else {
            if detail != NIL {
                self.alarms.clear_on(&mut self.details[detail], top.block);
            }
            let Some(below) = link.below() else {
                self.finish_arm(fiber);
                return Flow::Rest;
            };
            self.slots[fiber].set_top(below);
            self.set_returned(top);
            if link.is_wait {
                self.take_returned::<()>();
            }
            return Flow::Resume(below);
        }
        Flow::Rest
    }

    /// Stops the children, from `child` on, that `frame` made with `start_child`. Gives the next.
    #[inline]
    pub(super) fn stop_started(&mut self, mut child: u32, frame: Block) -> u32 {
        while child != NIL && self.details[child].starter == Some(frame) {
            self.details[child].starter = None;
            self.stop(self.details[child].fiber);
            child = self.next_sibling(child);
        }
        child
    }

    #[inline]
    pub(super) fn set_returned(&mut self, frame: Frame) {
        if let Some(unclaimed) = self.returned.replace(frame) {
            self.litter.push(unclaimed);
        }
    }

    /// Takes the next fiber above `base` on the ready stack, with its count of work.
    fn next_ready(&mut self, base: usize) -> Option<(u32, u32)> {
        while self.ready.len() > base {
            let handle = self.ready.pop()?;
            if !self.is_live(handle) || self.slots[handle.fiber].state != State::Ready {
                continue;
            }
            let slot = &mut self.slots[handle.fiber];
            slot.state = State::Running;
            if slot.flags.has(Flags::PAUSED) {
                self.hold(handle.fiber, self.pass);
            } else {
                return Some((handle.fiber, self.details[slot.detail].work));
            }
        }
        None
    }
}

impl Pass<'_> {
    /// Resumes one frame. A panic fails the fiber, and looks like a wait.
    ///
    /// # Safety
    ///
    /// `block` is the top frame of the runner, which is not running yet, and `resume` is for its type.
    /// The step must reach `follow` or `end_plainly`, since the frame may have dropped itself.
    #[inline(always)]
    pub(super) unsafe fn resume_with(&self, block: Block, resume: ResumeFn) -> Step {
        #[cfg(feature = "tracing")]
        let _span = super::spans::Span::of_step(self);
        // SAFETY: the frame is live, as the caller promises. Nothing else drops it meanwhile,
        // because `reap` passes over the fibers that are running.
        self.catching(Step::bare(StepKind::Forever), || unsafe { resume(block, self) })
    }

    /// Runs a fiber until it rests, and all that can then go on at once.
    ///
    /// # Safety
    ///
    /// The fiber is neither running nor stopped, every running fiber is among the starters, and the
    /// scheduler is not borrowed.
    #[inline(never)]
    pub(super) unsafe fn drive(&self, fiber: u32) {
        // SAFETY: as the caller promises.
        unsafe {
            self.trampoline(
                fiber,
                self.resume(self.address(), self.switch_to(fiber)),
                Seat::NONE,
                0,
            )
        }
    }

    /// Makes `fiber` the runner, and gives its top frame.
    ///
    /// # Safety
    ///
    /// The fiber is live, and the scheduler is not borrowed.
    #[inline(always)]
    pub(super) unsafe fn switch_to(&self, fiber: u32) -> Frame {
        // SAFETY: as the caller promises.
        let slot = unsafe { self.between_steps().slots.claimed(fiber) };
        let (top, owner) = (slot.top(), slot.owner);
        self.set_runner(Runner::new(fiber, owner));
        top
    }

    /// # Safety
    ///
    /// `top` is the top frame of the runner, which is not running yet. `scheduler` is `address()`,
    /// and is not borrowed.
    #[inline(always)]
    pub(super) unsafe fn resume(&self, scheduler: *mut Scheduler, top: Frame) -> Step {
        // SAFETY: as the caller promises, and the site has the frame's type.
        unsafe {
            (*scheduler).resumes += 1;
            let resume = (*scheduler).sites.known(top.site).resume;
            self.resume_with(top.block, resume)
        }
    }

    /// The rest of `drive`, after the first resume.
    ///
    /// # Safety
    ///
    /// `fiber` is the runner, and `step` is what its top frame has just given. Otherwise as for
    /// `drive`.
    #[inline(never)]
    pub(super) unsafe fn carry_on(&self, fiber: u32, step: Step, seat: Seat, work: u32) {
        // SAFETY: as the caller promises.
        unsafe { self.trampoline(fiber, step, seat, work) }
    }

    /// `carry_on`, with no call if the fiber hops and then sleeps.
    ///
    /// # Safety
    ///
    /// As for `carry_on`.
    #[inline(always)]
    pub(super) unsafe fn carry_on_to_sleep(&self, fiber: u32, mut step: Step) {
        // SAFETY: as the caller promises, and a running fiber is never freed.
        unsafe {
            let mut work = 0;
            if step.kind != StepKind::Seconds {
                step = self.hop(fiber, step, &mut work);
            }
            if step.kind != StepKind::Seconds
                || !self.between_steps().sleep_plainly(fiber, step.value)
            {
                self.carry_on(fiber, step, Seat::NONE, work);
            }
        }
    }

    /// # Safety
    ///
    /// As for `carry_on`.
    #[inline(always)]
    unsafe fn trampoline(&self, mut fiber: u32, mut step: Step, seat: Seat, mut work: u32) {
        // SAFETY: nothing is borrowed, as the caller promises, and no reference is kept. `step` is
        // the caller's or from the end of the loop. What is resumed is the fiber that has just
        // stepped, or one that was `Ready`, which a running fiber never is.
        unsafe {
            let base = self.between_steps().ready.len();
            loop {
                step = self.hop(fiber, step, &mut work);
                let top = match self.between_steps().follow(fiber, step, seat, &mut work) {
                    Flow::Resume(top) => top,
                    Flow::Rest if self.between_steps().ready.len() == base => return,
                    flow => {
                        if let Flow::Fail(message) = flow {
                            self.fail(Box::new(*message));
                        }
                        let Some(next) = self.take_ready(base) else { return };
                        (fiber, work) = next;
                        self.switch_to(fiber)
                    }
                };
                step = self.resume(self.address(), top);
            }
        }
    }

    /// Losers and ended children clean up before anything goes on.
    #[inline(never)]
    pub(super) fn take_ready(&self, base: usize) -> Option<(u32, u32)> {
        self.tidy();
        self.scheduler().next_ready(base)
    }
}
