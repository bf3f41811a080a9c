//! The short way into a child and back to its parent, for a fiber that has nothing else to see to.
//!
//! What these decline, `drive` handles in full.

use super::frames::Frame;
use super::slot::{Flags, State};
use super::{MOST_WORK, Pass, Scheduler};
use crate::behaviour::{Step, StepKind};
use crate::pool::Block;
use crate::table::NIL;

impl Scheduler {
    /// Returns to the frame below, and gives that.
    ///
    /// # Safety
    ///
    /// The fiber is running, and `top`, its top frame, has just given `StepKind::Returned`.
    #[inline(always)]
    pub(super) unsafe fn hop_up(&mut self, fiber: u32, top: Block) -> Option<Frame> {
        // SAFETY: a running fiber is never freed. The rest the caller promises.
        let (slot, link) = unsafe { (self.slots.claimed(fiber), Self::link_of_returned(top)) };
        let below = link.below()?;
        if link.is_wait || self.returned.is_some() {
            return None;
        }
        if slot.detail != NIL {
            // SAFETY: a fiber keeps its detail for as long as it has its slot.
            let detail = unsafe { self.details.claimed(slot.detail) };
            if detail.children != NIL {
                return None;
            }
            self.alarms.clear_on(detail, top);
        }
        self.returned = Some(Frame { block: top, site: slot.site });
        slot.set_top(below);
        Some(below)
    }

    /// Whether a running fiber may hop: it is not stopped, paused or listening.
    ///
    /// # Safety
    ///
    /// The fiber is running.
    #[inline(always)]
    unsafe fn may_hop(&mut self, fiber: u32) -> bool {
        // SAFETY: a running fiber is never freed.
        let slot = unsafe { self.slots.claimed(fiber) };
        !slot.flags.has(Flags::STOPPED.or(Flags::PAUSED)) && slot.state != State::Listening
    }
}

impl Pass<'_> {
    /// Follows calls and returns for as long as they are plain, and gives the first other step.
    ///
    /// # Safety
    ///
    /// `fiber` is the runner, `step` is what its top frame has just given, and the scheduler is not
    /// borrowed. The result must reach `follow`, as for `resume_with`.
    #[inline(always)]
    pub(super) unsafe fn hop(&self, fiber: u32, mut step: Step, work: &mut u32) -> Step {
        // SAFETY: as the caller promises, and each step is that of the frame just made the top one.
        // Returns and calls have a `resume` each, which helps the processor to predict its target.
        unsafe {
            let scheduler = self.address();
            loop {
                if step.kind == StepKind::Returned {
                    if (*scheduler).may_hop(fiber)
                        && let Some(top) = (*scheduler).slots.claimed(fiber).block
                        && let Some(parent) = (*scheduler).hop_up(fiber, top)
                    {
                        step = self.resume(scheduler, parent);
                    } else {
                        return step;
                    }
                }
                if step.kind == StepKind::Descend {
                    if (*scheduler).may_hop(fiber)
                        && *work + 1 < MOST_WORK
                        && let Some(child) = (*scheduler).push_callee(fiber)
                    {
                        *work += 1;
                        step = self.resume(scheduler, child);
                    } else {
                        return step;
                    }
                }
                if step.kind != StepKind::Returned && step.kind != StepKind::Descend {
                    return step;
                }
            }
        }
    }
}
