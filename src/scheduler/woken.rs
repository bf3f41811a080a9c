//! Running the fibers that were blocked and have been woken, in the order woken.

use super::frames::Frame;
use super::pass::Runner;
use super::phases::Queue;
use super::run_lists::Seat;
use super::slot::{Flags, Handle, State};
use super::tree::Detail;
use super::{Pass, Scheduler};
use crate::behaviour::{Reason, StepKind};

impl Scheduler {
    /// Whether the current pass has woken fibers to run.
    #[inline(always)]
    pub(super) fn has_woken(&self) -> bool {
        !self.phases[usize::from(self.phase)].queues[Queue::Woken as usize].is_empty()
            || self.inbox.has_wakes(self.phase)
    }

    /// Moves a wake-up to a queue of the woken, unless it is stale.
    #[inline]
    fn queue_wake(&mut self, (handle, reason): (Handle, Reason)) {
        let Some(slot) = self.slots.get(handle.fiber) else { return };
        if slot.generation == handle.generation
            && slot.state == State::Blocked
            && slot.is_for(reason)
        {
            let has_run = slot.token == self.pass && slot.home == self.phase;
            let queue = if has_run { Queue::NextWoken } else { Queue::Woken };
            self.enqueue(handle.fiber, slot.home, queue);
        }
    }

    /// Takes a fiber that a signal has woken out of its wait, if it can go on here and now.
    #[inline(always)]
    fn take_signalled(&mut self, handle: Handle) -> Option<(Runner, Frame)> {
        let slot = self.slots.get_mut(handle.fiber)?;
        let can_run = slot.generation == handle.generation
            && slot.state == State::Blocked
            && slot.is_for(Reason::Signal)
            && slot.home == self.phase
            && slot.token != self.pass
            && !slot.flags.has(Flags::PAUSED);
        can_run.then(|| {
            slot.state = State::Running;
            (Runner::new(handle.fiber, slot.owner), slot.top())
        })
    }

    #[inline]
    fn next_woken(&mut self) -> Option<u32> {
        loop {
            let fiber = self.dequeue(Queue::Woken)?.fiber;
            let slot = &mut self.slots[fiber];
            slot.state = State::Running;
            // A receiver is resumed even while paused, only to pass its wake-up to the next in line.
            let is_receiver = slot.is_for(Reason::Channel) || slot.is_for(Reason::HeldReceiver);
            if slot.flags.has(Flags::PAUSED) && !is_receiver {
                self.hold(fiber, self.pass.wrapping_sub(1));
            } else if is_receiver && self.details.get(slot.detail).is_some_and(Detail::is_racing) {
                self.give_way(fiber);
            } else {
                return Some(fiber);
            }
        }
    }
}

impl Pass<'_> {
    #[inline(never)]
    pub(super) fn run_woken(&self) {
        loop {
            self.run_each(Scheduler::next_woken);
            let mut scheduler = self.scheduler();
            if !scheduler.inbox.has_wakes(scheduler.phase) {
                return;
            }
            let mut wakes = std::mem::take(&mut scheduler.spare_wakes);
            scheduler.inbox.swap_wakes(&mut wakes);
            drop(scheduler);
            let taken = self.run_signalled(&wakes);
            let mut scheduler = self.scheduler();
            wakes.drain(..).skip(taken).for_each(|wake| scheduler.queue_wake(wake));
            scheduler.spare_wakes = wakes;
        }
    }

    /// Runs the first of `wakes` with no queue in between, and counts them. A signal sends one
    /// wake-up for each wait, so none of its wake-ups can be taken for a later wait.
    #[inline(never)]
    fn run_signalled(&self, wakes: &[(Handle, Reason)]) -> usize {
        let scheduler = self.address();
        for (taken, &(handle, reason)) in wakes.iter().enumerate() {
            // SAFETY: between steps nothing runs or is borrowed, and no reference is kept across a
            // call. A fiber that was blocked is live. Each step is that of its top frame.
            unsafe {
                let signalled =
                    (reason == Reason::Signal).then(|| (*scheduler).take_signalled(handle));
                let Some((runner, top)) = signalled.flatten() else { return taken };
                self.set_runner(runner);
                let (fiber, mut work) = (handle.fiber, 0);
                let step = self.hop(fiber, self.resume(scheduler, top), &mut work);
                let slot = (*scheduler).slots.claimed(fiber);
                if step.kind == StepKind::Block
                    && step.value == Reason::Signal.value()
                    && !slot.flags.has(Flags::STOPPED)
                {
                    slot.block_for(step.value, (*scheduler).pass);
                } else {
                    self.carry_on(fiber, step, Seat::NONE, work);
                }
            }
            self.tidy();
        }
        wakes.len()
    }
}
