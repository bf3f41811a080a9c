//! The order of a pass. After the cleanups and the posts, it runs:
//!
//! 1. the queued starts, and after them the skips that had to wait;
//! 2. the sleepers whose time has come, by deadline;
//! 3. the listeners of `every_pass`;
//! 4. those that wait for a number of frames, for the next frame, and for this phase;
//! 5. the fibers that a message, a job or another's end has woken;
//! 6. the *last stage*, which settles the races that a later arm is winning.
//!
//! Whatever a resume stops is cleaned up before the next fiber gets its turn.

use super::{Pass, Runtime, Timeline};
use crate::behaviour::{Phase, PhaseId};
use crate::fiber::{Flags, Held, Queued, State};
use crate::queue::{PhaseQueue, Queue};
use crate::time::Clock;

/// How far the game's own pass has come.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Stage {
    #[default]
    BetweenPasses,
    /// It has been opened, and its posts are running.
    Posts(PhaseId),
    Starts(PhaseId),
    /// Stages 2 to 6.
    AfterStarts(PhaseId),
}

impl Runtime {
    /// Whether a pass of a phase that no fiber uses would have nothing to do.
    #[inline(always)]
    pub fn is_quiet(&self) -> bool {
        !self.has_work_for_any_phase(self.game()) && !self.skips.any_deferred()
    }

    /// Counts a pass of `phase` as run if no fiber uses that, and says whether it did. The scheduler must
    /// be quiet.
    #[inline(always)]
    pub fn count_if_unused(&self, phase: Phase) -> bool {
        let id = self.phase_id(phase);
        let is_unused = !self.phases.is_used(id);
        if is_unused {
            self.note_pass(id, phase);
            self.count_pass();
        }
        is_unused
    }

    /// Whether a pass of this phase might have anything to do.
    #[inline(always)]
    pub(super) fn has_work(&self, timeline: &Timeline, phase: PhaseId) -> bool {
        self.phases.is_used(phase) || self.has_work_for_any_phase(timeline)
    }

    #[inline(always)]
    fn has_work_for_any_phase(&self, timeline: &Timeline) -> bool {
        let [starts, next_starts] =
            [Queue::starts, Queue::next_starts].map(|of| of(timeline.is_skip));
        let general = [starts, next_starts, Queue::CLEANUPS, Queue::NEXT_CLEANUPS];
        general.into_iter().any(|queue| !self.queues.is_empty(queue))
            || !self.scratch.from_cleanup.borrow().is_empty()
            || self.inbox().drops.has_items()
    }

    #[inline(always)]
    fn note_pass(&self, id: PhaseId, phase: Phase) {
        self.phases.note_pass(id, self.time().frame());
        self.phase_order.note_pass(id, phase.is_fixed());
    }

    /// Gives the game's timeline a new pass number, as each pass and each `start_now` does. A
    /// `start_now` in a post is part of the pass that runs the post.
    #[inline]
    pub fn count_pass(&self) {
        if !matches!(self.counts.stage.get(), Stage::Posts(_)) {
            self.number_pass(self.game());
        }
    }

    #[inline(always)]
    fn number_pass(&self, timeline: &Timeline) {
        self.counts.passes.update(|passes| passes.wrapping_add(1));
        timeline.pass.set(self.counts.passes.get());
        self.note_change();
    }

    /// Begins a pass of `phase` in the game's own frame.
    #[inline]
    pub fn open_pass(&self, phase: Phase) {
        let id = self.phase_id(phase);
        self.note_pass(id, phase);
        self.counts.stage.set(Stage::Posts(id));
        self.skips.admit_deferred();
        self.open_pass_on(self.game(), id);
    }

    /// Starts, listeners and phase waits that are queued from here on wait for the next pass.
    #[inline]
    pub(super) fn open_pass_on(&self, timeline: &Timeline, phase: PhaseId) {
        let own = |queue| timeline.queue(phase, queue);
        // A hold that has just been dropped may let a fiber wait for this very pass.
        self.take_drops();
        self.number_pass(timeline);
        timeline.parity(phase).update(|parity| !parity);
        self.admit_delayed_cleanups();
        self.requeue(Queue::next_starts(timeline.is_skip), Queue::starts(timeline.is_skip));
        self.requeue(own(PhaseQueue::Listeners), own(PhaseQueue::DueListeners));
        self.requeue(own(PhaseQueue::NextWaiters), own(PhaseQueue::Waiters));
    }
}

impl Pass<'_> {
    /// Runs everything that is due in the pass that `open_pass` began.
    pub fn run_stages(&self, phase: Phase) {
        #[cfg(feature = "tracing")]
        let _span = super::spans::Span::of_pass(phase);
        let id = self.phase_id(phase);
        self.counts.stage.set(Stage::Starts(id));
        self.run_first_stage(id);
        self.counts.stage.set(Stage::AfterStarts(id));
        self.run_deferred_skips();
        self.run_later_stages(id);
        self.counts.stage.set(Stage::BetweenPasses);
    }

    pub(super) fn run_first_stage(&self, phase: PhaseId) {
        let own = |queue| self.timeline.queue(phase, queue);
        // The starts that have waited for this phase, their home, are the older ones.
        self.run_starts(own(PhaseQueue::Starts), phase);
        self.run_starts(Queue::starts(self.timeline.is_skip), phase);
        self.requeue(own(PhaseQueue::NextListeners), own(PhaseQueue::DueListeners));
    }

    pub(super) fn run_later_stages(&self, phase: PhaseId) {
        if !self.phases.is_used(phase) {
            // A start in a `select!` may have had a race go on, and left it to be settled.
            return self.run_turns(phase);
        }
        let own = |queue| self.timeline.queue(phase, queue);
        self.run_timers(phase, [Clock::game(self.is_fixed), Clock::Real]);
        self.run_listeners(phase);
        self.run_timers(phase, [Clock::frames(self.is_fixed); 2]);
        self.checked.set(Flags::CHECKED);
        self.run_frame_waiters(phase);
        self.run_phase_waiters(phase);
        self.run_woken(phase);
        self.run_turns(phase);
        self.requeue(own(PhaseQueue::NextWoken), own(PhaseQueue::Woken));
    }

    #[inline(never)]
    fn run_starts(&self, queue: Queue, phase: PhaseId) {
        while let Some((fiber, _)) = self.runtime.dequeue(queue) {
            if fiber.owner().is_some_and(|owner| self.owners.is_absent(owner)) {
                self.queue_start(fiber);
            } else if fiber.is(Flags::FIXED) && fiber.home() != phase {
                self.enqueue(fiber, Queued::Start, Queue::of(fiber.home_key(), PhaseQueue::Starts));
            } else if fiber.is(Flags::SET_PAUSED) {
                fiber.set_state(State::Paused(Held::Start));
            } else {
                self.run(fiber);
                self.clean_up();
            }
        }
    }

    /// Each listener that listens again goes to the back of `Listeners`, so all keep their order.
    fn run_listeners(&self, phase: PhaseId) {
        let due = self.timeline.queue(phase, PhaseQueue::DueListeners);
        while let Some(fiber) = self.dequeue_checked(due) {
            if fiber.is(Flags::PAUSED) {
                self.listen(fiber, phase, PhaseQueue::Listeners);
            } else {
                self.prefetch_queue(due);
                self.run_fiber(fiber, true);
                self.clean_up();
            }
        }
    }

    fn run_phase_waiters(&self, phase: PhaseId) {
        let due = self.timeline.queue(phase, PhaseQueue::Waiters);
        while let Some(fiber) = self.dequeue_checked(due) {
            if fiber.is(Flags::PAUSED) {
                fiber.set_state(State::Paused(Held::Phase(phase)));
            } else {
                self.prefetch_queue(due);
                self.run_fiber(fiber, true);
                self.clean_up();
            }
        }
    }
}
