//! Cutting a fiber back to the frame whose alarm has rung.

use super::alarms::Alarm;
use super::groups::Key;
use super::pass::Runner;
use super::slot::Handle;
use super::{Pass, Scheduler};
use crate::behaviour::{Step, StepKind};
use crate::pool::Block;
use crate::table::NIL;

impl Scheduler {
    /// Ends a fiber's wait. If its top frame is `limited` and has nothing else under way, clears the
    /// alarm on that and says so.
    #[inline(always)]
    fn abandon_wait(&mut self, fiber: u32, limited: Block) -> bool {
        self.leave(fiber);
        let slot = &self.slots[fiber];
        let detail = &mut self.details[slot.detail];
        (detail.join, detail.work) = (None, 0);
        let is_all = slot.block == Some(limited) && detail.children == NIL;
        if is_all {
            self.alarms.clear_on(detail, limited);
        }
        if detail.memberships != NIL {
            self.leave_groups(fiber, Key::is_watch);
        }
        is_all
    }

    /// Clears the alarms of the frames from the top down to `limited`, and stops their children.
    fn abandon_frames(&mut self, fiber: u32, limited: Block) {
        let detail = self.slots[fiber].detail;
        let (mut frame, mut child) = (Some(self.slots[fiber].top()), self.details[detail].children);
        while let Some(at) = frame {
            child = self.stop_started(child, at.block);
            self.alarms.clear_on(&mut self.details[detail], at.block);
            frame = self.link(at).filter(|_| at.block != limited).and_then(|link| link.below());
        }
        self.stop_arms(detail);
    }
}

impl Pass<'_> {
    /// Cleans up what ran under an alarm that has rung, and has its fiber go on with `None`.
    ///
    /// # Safety
    ///
    /// The alarm is set, no fiber is running, nothing is doomed, and the scheduler is not borrowed.
    #[inline(always)]
    pub(super) unsafe fn expire(&self, alarm: u32) {
        // SAFETY: no reference to the scheduler is kept across a call. A frame has an alarm only while
        // it is on its fiber, and `limit` saw its type. Once cancelled, it is one that has returned.
        unsafe {
            let scheduler = self.between_steps();
            let Alarm { frame: Some((limited, kind)), fiber, .. } = scheduler.alarms.rows[alarm]
            else {
                return;
            };
            let handle = scheduler.handle(fiber);
            let runner = Runner::new(fiber, scheduler.slots[fiber].owner);
            if !scheduler.abandon_wait(fiber, limited) && !self.cut_back(handle, runner, limited) {
                return;
            }
            // A destructor may stop the fiber, but nothing is reaped or resumed during this.
            self.between_steps().reaping = true;
            self.set_runner(runner);
            self.guarded(|| kind.cancel.run(limited));
            self.between_steps().reaping = false;
            self.tidy();

            let scheduler = self.between_steps();
            if scheduler.is_live(handle) {
                // The cleanups may have woken it for the wait that it has left.
                scheduler.inbox.forget_wakes(fiber, scheduler.phase);
                self.set_runner(runner);
                self.carry_on_to_sleep(fiber, Step::bare(StepKind::Returned));
            }
        }
    }

    /// Drops a fiber's children and frames above `limited`, and says whether it still has that frame.
    /// If it does, `reaping` is left set.
    ///
    /// # Safety
    ///
    /// The fiber has that frame and is in no queue. Otherwise as for `expire`.
    #[inline(never)]
    unsafe fn cut_back(&self, handle: Handle, runner: Runner, limited: Block) -> bool {
        self.scheduler().abandon_frames(handle.fiber, limited);
        self.tidy();
        if !self.scheduler().is_live(handle) {
            return false;
        }
        self.scheduler().reaping = true;
        self.set_runner(runner);
        // SAFETY: as the caller promises.
        drop(unsafe { self.drop_frames(self.scheduler(), handle.fiber, Some(limited)) });
        true
    }
}
