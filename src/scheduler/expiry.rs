//! Cutting a fiber back to the frame whose alarm has rung.

use super::groups::Key;
use super::pass::Runner;
use super::{Pass, Scheduler};
use crate::pool::Block;
use crate::table::NIL;

impl Scheduler {
    /// Stops all that runs below the frames from the top down to `limited`, and ends their wait.
    fn abandon(&mut self, fiber: u32, limited: Block) {
        let detail = self.slots[fiber].detail;
        self.leave(fiber);
        self.leave_groups(fiber, Key::is_watch);
        (self.details[detail].join, self.details[detail].work) = (None, 0);
        let (mut frame, mut child) = (Some(self.slots[fiber].top()), self.details[detail].children);
        let has_children = child != NIL;
        while let Some(at) = frame {
            child = self.stop_started(child, at.block);
            self.clear_alarm_on(detail, at.block);
            frame = if at.block == limited { None } else { self.link(at).and_then(|l| l.below()) };
        }
        if has_children {
            self.stop_arms(detail);
        }
    }
}

impl Pass<'_> {
    /// Cleans up what ran under an alarm that has rung, and readies its fiber to go on with `None`.
    ///
    /// # Safety
    ///
    /// The alarm is set, no fiber is running, and nothing is doomed.
    pub(super) unsafe fn expire(&self, alarm: u32) {
        let mut scheduler = self.scheduler();
        let (fiber, frame) = (scheduler.alarms[alarm].fiber, scheduler.alarms[alarm].frame);
        let (limited, kind) = frame.expect("segue bug: the alarm is not set");
        let handle = scheduler.handle(fiber);
        scheduler.abandon(fiber, limited);
        if !scheduler.doomed.is_empty() {
            drop(scheduler);
            self.reap();
            scheduler = self.scheduler();
            if !scheduler.is_live(handle) {
                return;
            }
        }

        // A destructor may stop the fiber, but nothing is reaped or resumed while `reaping` is set.
        scheduler.reaping = true;
        self.set_runner(Runner::new(fiber, scheduler.slots[fiber].owner));
        while scheduler.slots[fiber].top().block != limited {
            // SAFETY: the fiber is not running, and has left its run list.
            let Some(corpse) = (unsafe { scheduler.pop_frame(fiber) }) else { break };
            drop(scheduler);
            let emptied = corpse.drop_with(|drop| self.guarded(drop));
            scheduler = self.scheduler();
            scheduler.free_frame(emptied);
        }
        drop(scheduler);
        // SAFETY: a frame keeps its alarm only while it is on its fiber, and `limit` saw its type.
        self.guarded(|| unsafe { kind.cancel.run(limited) });
        self.set_runner(Runner::NONE);

        let mut scheduler = self.scheduler();
        scheduler.reaping = false;
        if scheduler.is_live(handle) {
            // The cleanups may have woken it for a wait that it has now left.
            scheduler.inbox.forget_wakes(fiber);
            scheduler.make_ready(fiber);
        }
    }
}
