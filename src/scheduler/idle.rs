//! Lets a skip jump over the frames in which none of its nodes would take a step.

use super::Scheduler;
use super::queues::PhaseQueue;
use crate::behaviour::PhaseId;
use crate::clock::Clock;
use crate::raw::QueueId;
use crate::tree::{Flags, Queued, State};

impl Scheduler<'_> {
    /// Moves the skip's clocks over at most `most` frames of `dt`, in which a pass of each of these phases would do nothing.
    pub fn jump_idle_frames(
        self,
        phases: impl Iterator<Item = PhaseId> + Clone,
        dt: f64,
        most: f64,
    ) {
        let (skipped, used) = (self.skipped(), phases.filter(|&phase| self.phases.is_used(phase)));
        if !self.is_quiet(skipped) || used.clone().any(|phase| self.needs_every_pass(phase)) {
            return;
        }
        let (clocks, mut limits) = (&skipped.clocks, skipped.clocks.limits());
        let grace_left = skipped.graces.borrow().quiet_until() - clocks.time().time();
        let game = &mut limits[Clock::Game as usize];
        *game = game.min(clocks.now(Clock::Game) + grace_left);
        used.for_each(|home| skipped.timers.quiet_until(self.tree(), home, &mut limits));
        clocks.jump(dt, most, limits);
    }

    /// Whether any node of the skip waits for the next frame in this home, or for a pass of this phase.
    fn needs_every_pass(self, phase: PhaseId) -> bool {
        let queues = PhaseQueue::FIFO.map(|queue| self.queues.of_phase(phase, queue, true));
        self.frame_lists_of(phase, true).chain(queues).any(|queue| self.has_work(queue))
    }

    /// A paused listener stays in its queue, and is passed over.
    fn has_work(self, queue: QueueId) -> bool {
        let mut has_work = false;
        self.tree().scan(queue, |entry| {
            has_work = !(entry.node.is(Flags::PAUSED)
                && entry.node.state() == State::Queued(Queued::Listener));
            !has_work
        });
        has_work
    }
}
