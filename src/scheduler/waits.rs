//! Putting a fiber to rest as its step asks, and waking it when it was blocked.

use super::Scheduler;
use super::groups::Key;
use super::inbox::Homes;
use super::phases::Queue;
use super::run_lists::{Seat, vacate};
use super::slot::{Flags, State};
use crate::behaviour::{CoroutineId, Reason, Step, StepKind};
use crate::time::{Clock, FRAME, Ticket, tolerance};

impl Scheduler {
    /// Takes a fiber out of whatever it waits in. Tickets are left to go stale.
    #[inline(always)]
    pub(super) fn leave(&mut self, fiber: u32) {
        if self.slots[fiber].state != State::Running {
            self.leave_wait(fiber);
        }
    }

    fn leave_wait(&mut self, fiber: u32) {
        let slot = &mut self.slots[fiber];
        match std::mem::replace(&mut slot.state, State::Running) {
            State::Listed | State::Queued => vacate(&mut self.chunks, slot.token),
            State::Timer => self.timers -= 1,
            State::Awaiting | State::Listening | State::Woken => {}
            _ => return,
        }
        self.cancelled += 1;
    }

    /// Has a fiber sleep for `length` on its game clock, if nothing about either is unusual.
    #[inline(always)]
    pub(super) fn sleep_plainly(&mut self, fiber: u32, length: f64) -> bool {
        let Some(slot) = self.slots.get_mut(fiber) else { return false };
        let (clock, home) = (slot.game_clock(), slot.home);
        let now = self.clocks.now(clock);
        let deadline = now + (length - tolerance(length));
        let is_plain = !slot.flags.has(Flags::STOPPED.or(Flags::PAUSED).or(Flags::FROZEN))
            && self
                .details
                .get(slot.detail)
                .is_none_or(|detail| detail.speed.to_bits() == 1f64.to_bits());
        if !(is_plain && deadline > now && deadline <= f64::MAX) {
            return false;
        }
        match slot.state {
            State::Running => {}
            State::Listed => {
                vacate(&mut self.chunks, slot.token);
                self.cancelled += 1;
            }
            _ => return false,
        }
        let token = self.token.wrapping_add(1);
        (self.token, self.timers) = (token, self.timers + 1);
        slot.flags.set(Flags::PARITY, self.parity);
        (slot.state, slot.token, slot.clock, slot.mark) = (State::Timer, token, clock, deadline);
        self.file_ahead(Ticket { deadline: deadline.into(), token, fiber }, home, clock);
        true
    }

    /// Has a fiber sleep for `length` seconds, above zero, on its game clock or on the real one.
    #[inline(never)]
    pub(super) fn wait_time(&mut self, fiber: u32, length: f64, real: bool) {
        let clock = if real { Clock::Real } else { self.slots[fiber].game_clock() };
        self.leave(fiber);
        if length == f64::INFINITY {
            return self.slots[fiber].state = State::Forever;
        }
        self.set_mark(fiber, clock, length - tolerance(length));
        self.sleep(fiber);
    }

    /// Handles the waits that the trampoline has no copy of.
    #[inline(never)]
    pub(super) fn wait_otherwise(&mut self, fiber: u32, step: Step) {
        let slot = &self.slots[fiber];
        if step.kind == StepKind::Listen
            && slot.state == State::Listening
            && slot.mark == step.value
        {
            return;
        }
        let [.., frames] = Clock::of_home(slot.flags.has(Flags::FIXED));
        let has_mark = slot.clock != Clock::None;
        self.leave(fiber);
        match step.kind {
            StepKind::Seconds | StepKind::RealSeconds => self.wait_frame(fiber, Seat::NONE),
            StepKind::Frames => {
                self.set_mark(fiber, frames, step.value * FRAME);
                self.sleep(fiber);
            }
            StepKind::Mark if has_mark => self.sleep(fiber),
            StepKind::Phase | StepKind::Listen => {
                let listens = step.kind == StepKind::Listen;
                let queue = if listens { Queue::NextListeners } else { Queue::NextWaiters };
                self.slots[fiber].note(queue.state(), step.value);
                self.enqueue(fiber, step.value as u8, queue);
            }
            StepKind::Block => self.hold(fiber, self.pass),
            _ => self.slots[fiber].state = State::Forever,
        }
    }

    /// Has a fiber go on among the woken as soon as it is not paused.
    pub(super) fn hold(&mut self, fiber: u32, last_ran: u32) {
        self.leave(fiber);
        self.slots[fiber].block_for(Reason::Held.value(), last_ran);
        if !self.slots[fiber].flags.has(Flags::PAUSED) {
            self.wake(fiber, Reason::Held);
        }
    }

    /// Every wake-up goes through the inbox, so that all are in one order.
    pub(super) fn wake(&self, fiber: u32, reason: Reason) {
        self.inbox.wake(self.handle(fiber), Homes::ALL, reason);
    }

    /// Has `fiber` woken when the coroutine `id` has cleaned up.
    pub(super) fn watch_end(&mut self, fiber: u32, id: CoroutineId) {
        let exists = id.scheduler == self.id
            && self.slots.get(id.slot).is_some_and(|slot| slot.generation == id.generation);
        if exists {
            self.detail_of(id.slot);
            self.join_group(fiber, Key::Ended(id.slot));
        } else {
            self.wake(fiber, Reason::Ended);
        }
    }

    /// Wakes the members of a group of watchers, and dissolves it.
    pub(super) fn wake_watchers(&mut self, key: Key, reason: Reason) {
        while let Some(fiber) = self.groups.first_member(key) {
            self.leave_groups(fiber, |joined| joined.is_same_watch(key));
            self.wake(fiber, reason);
        }
    }
}
