//! The trampoline: resumes a fiber, and whatever that lets go on at once, on a flat stack.

use super::frames::Frame;
use super::run_lists::Seat;
use super::slot::{Flags, State};
use super::{MOST_WORK, Pass, Scheduler};
use crate::behaviour::{Step, StepKind};
use crate::pool::Block;
use crate::table::NIL;

const OVERWORKED: &str = "it ran a million children or races in one pass without a real wait; \
    yield `wait::next_frame()` in its loop";
const STRAY: &str = "it yielded an instruction that belongs to another `yield_from!`; \
    run behaviours with `yield_from!`, and do not keep what they yield";
const NAN_WAIT: &str = "it waited for NaN seconds";

/// What follows a step.
enum Flow {
    /// The same fiber goes on, with this top frame.
    Resume(Frame),
    Rest,
    Fail(&'static str),
}

impl Scheduler {
    /// # Safety
    ///
    /// `step` is what the fiber's top frame has just given.
    #[inline]
    unsafe fn follow(&mut self, fiber: u32, step: Step, seat: Seat, work: &mut u32) -> Flow {
        if step.kind == StepKind::Ended {
            // SAFETY: a frame that gives `Ended` has been dropped.
            unsafe { self.free_ended(fiber) };
            self.end(fiber);
            return Flow::Rest;
        }
        if self.slots[fiber].flags.has(Flags::STOPPED) {
            if step.kind == StepKind::Descend {
                self.push_callee(fiber);
            }
            return Flow::Rest;
        }
        match step.kind {
            StepKind::NextFrame => self.wait_frame(fiber, seat),
            StepKind::Seconds | StepKind::RealSeconds if step.value.is_nan() => {
                return Flow::Fail(NAN_WAIT);
            }
            StepKind::Seconds | StepKind::RealSeconds => {
                self.wait_time(fiber, step.value, step.kind == StepKind::RealSeconds, seat);
            }
            StepKind::Returned => return self.ascend(fiber, *work),
            StepKind::Descend => return self.descend(fiber, work),
            StepKind::Join if *work + 1 >= MOST_WORK => return Flow::Fail(OVERWORKED),
            StepKind::Join if self.launch_arms(fiber, step, *work + 1) => {}
            StepKind::Join => return Flow::Fail(STRAY),
            _ => self.wait_otherwise(fiber, step),
        }
        Flow::Rest
    }

    #[inline]
    fn descend(&mut self, fiber: u32, work: &mut u32) -> Flow {
        let Some(callee) = self.push_callee(fiber) else { return Flow::Fail(STRAY) };
        *work += 1;
        if *work >= MOST_WORK {
            return Flow::Fail(OVERWORKED);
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
    #[inline]
    fn ascend(&mut self, fiber: u32, work: u32) -> Flow {
        let slot = &self.slots[fiber];
        let (top, detail, flags) = (slot.top(), slot.detail, slot.flags);
        let Some(link) = self.link(top).filter(|link| !link.running) else {
            return Flow::Fail(STRAY);
        };
        if slot.state == State::Listening {
            self.leave(fiber);
        }
        let started_some = detail != NIL && self.stop_started_by(detail, top.block);
        if flags.has(Flags::PAUSED) {
            self.hold(fiber, self.pass);
        } else if started_some {
            self.leave(fiber);
            self.details[detail].work = work;
            self.make_ready(fiber);
        } else if let Some(below) = link.below() {
            self.slots[fiber].set_top(below);
            self.set_returned(top);
            if link.is_wait {
                self.take_returned::<()>();
            }
            return Flow::Resume(below);
        } else {
            self.finish_arm(fiber);
        }
        Flow::Rest
    }

    /// Stops the children that `frame` made with `start_child`, and says whether there were any.
    fn stop_started_by(&mut self, detail: u32, frame: Block) -> bool {
        let mut any = false;
        let mut child = self.details[detail].children;
        while child != NIL && self.details[child].starter == Some(frame) {
            self.details[child].starter = None;
            self.stop(self.details[child].fiber);
            child = self.next_sibling(child);
            any = true;
        }
        any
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
    /// Resumes one frame as `fiber`. A panic fails the fiber, and looks like a wait.
    ///
    /// # Safety
    ///
    /// `block` is the top frame of `fiber`, which is not running, and `resume` is for its type.
    #[inline(always)]
    pub(super) unsafe fn resume_with(
        &self,
        fiber: u32,
        block: Block,
        resume: unsafe fn(Block, &Pass<'_>) -> Step,
    ) -> Step {
        self.set_fiber(fiber);
        #[cfg(feature = "tracing")]
        let _span = self.step_span(fiber);
        // SAFETY: the frame is live, as the caller promises. It stays so, because a fiber's frames
        // are dropped only by `reap`, which passes over those that are running.
        let step = self.catching(|| unsafe { resume(block, self) });
        step.unwrap_or(Step::bare(StepKind::Forever))
    }

    /// Runs a fiber until it rests, and all that can then go on at once.
    ///
    /// # Safety
    ///
    /// The fiber is neither running nor stopped, and every running fiber is among the starters.
    #[inline]
    pub(super) unsafe fn drive(&self, fiber: u32) {
        let top = self.scheduler().slots[fiber].top();
        // SAFETY: as the caller promises.
        unsafe { self.carry_on(fiber, self.resume(fiber, top), Seat::NONE) }
    }

    /// # Safety
    ///
    /// `top` is the top frame of `fiber`, which is not running.
    #[inline]
    unsafe fn resume(&self, fiber: u32, top: Frame) -> Step {
        let resume = {
            let mut scheduler = self.scheduler();
            scheduler.resumes += 1;
            scheduler.sites[top.site].frame_type.resume
        };
        // SAFETY: as the caller promises, and the site has the frame's type.
        unsafe { self.resume_with(fiber, top.block, resume) }
    }

    /// The rest of `drive`, after the first resume.
    ///
    /// # Safety
    ///
    /// `step` is what the fiber's top frame has just given, and every running fiber is among the
    /// starters.
    pub(super) unsafe fn carry_on(&self, mut fiber: u32, mut step: Step, seat: Seat) {
        let base = self.scheduler().ready.len();
        let mut work = 0;
        loop {
            // SAFETY: `step` is the caller's, or from the end of this loop.
            let flow = unsafe { self.scheduler().follow(fiber, step, seat, &mut work) };
            let top = match flow {
                Flow::Resume(top) => top,
                Flow::Rest | Flow::Fail(_) => {
                    if let Flow::Fail(message) = flow {
                        self.fail(Box::new(message));
                    }
                    if self.scheduler().ready.len() == base {
                        return;
                    }
                    let Some(next) = self.take_ready(base) else { return };
                    (fiber, work) = next;
                    self.scheduler().slots[fiber].top()
                }
            };
            // SAFETY: this is the top frame of the fiber that has just stepped, or of one that was
            // `Ready`, which a running fiber never is.
            step = unsafe { self.resume(fiber, top) };
        }
    }

    /// Losers and ended children clean up before anything goes on.
    pub(super) fn take_ready(&self, base: usize) -> Option<(u32, u32)> {
        self.tidy();
        self.scheduler().next_ready(base)
    }
}
