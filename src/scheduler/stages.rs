//! The order of a pass.

use super::failure::without_unwinding;
use super::phases::Queue;
use super::slot::{Flags, State};
use super::{NO_PHASE, Pass, Scheduler, Scope};
use crate::behaviour::Phase;
use crate::table::NIL;

/// Roles of clocks, as bits.
const GAME_AND_REAL: u8 = 0b011;
const FRAMES: u8 = 0b100;

impl Scheduler {
    #[inline]
    fn enter_phase(&mut self, phase: Phase) {
        (self.phase, self.in_fixed_phase) = (self.phase_index(phase), phase.is_fixed());
    }

    #[inline]
    pub(super) fn leave_phase(&mut self) {
        (self.phase, self.in_fixed_phase) = (NO_PHASE, false);
    }

    /// Counts a pass of `phase` as run if it would have nothing to do, and says whether it did.
    #[inline(always)]
    pub fn skip_if_idle(&mut self, phase: Phase) -> bool {
        let index = self.phase_index(phase);
        let queues = &mut self.phases[usize::from(index)];
        let is_idle = !queues.is_used
            && self.queued.is_empty()
            && self.starting.is_empty()
            && self.doomed.is_empty()
            && self.doomed_later.is_empty()
            && !self.inbox.has_stops()
            && !self.inbox.has_wakes(index);
        if is_idle {
            (queues.has_run, self.pass) = (true, self.pass.wrapping_add(1));
        }
        is_idle
    }

    /// Begins a pass, or a `start_now`, as far as "has already run in this one" goes.
    #[inline]
    pub fn count_pass(&mut self) {
        self.pass = self.pass.wrapping_add(1);
        self.take_stops();
    }

    /// Begins a pass of `phase`: what is queued from here on waits for the next.
    #[inline]
    pub fn open_pass(&mut self, phase: Phase) {
        self.enter_phase(phase);
        self.phases[usize::from(self.phase)].has_run = true;
        if !self.doomed_later.is_empty() {
            self.doomed_later.drain(..).rev().for_each(|fiber| self.doomed.push_front(fiber));
        }
        self.count_pass();
        if !self.queued.is_empty() {
            self.take_queued();
        }
        self.requeue(Queue::NextWaiters, Queue::Waiters);
    }

    /// Carries out the stops that dropped guards have sent.
    #[inline]
    pub fn take_stops(&mut self) {
        if self.inbox.has_stops() {
            self.inbox.clone().drain_stops(|id| self.stop_scope(Scope::Id(id)));
        }
    }

    /// The next of the first `left` listeners. Its ticket goes to the back, so all keep their order.
    #[inline]
    fn next_listener(&mut self, left: &mut usize) -> Option<u32> {
        while *left > 0 {
            *left -= 1;
            self.take_stops();
            let listeners =
                &mut self.phases[usize::from(self.phase)].queues[Queue::Listeners as usize];
            let ticket = self.chunks.pop(listeners)?;
            if let Some(slot) =
                self.slots.get(ticket.fiber).filter(|slot| slot.holds(ticket, State::Listening))
            {
                self.chunks.push(listeners, ticket);
                if !slot.flags.has(Flags::PAUSED) {
                    return Some(ticket.fiber);
                }
            }
        }
        None
    }

    #[inline]
    fn next_waiter(&mut self) -> Option<u32> {
        loop {
            let fiber = self.dequeue(Queue::Waiters)?.fiber;
            let slot = &mut self.slots[fiber];
            if slot.flags.has(Flags::PAUSED) {
                slot.state = State::HeldPhase;
            } else {
                slot.state = State::Running;
                return Some(fiber);
            }
        }
    }
}

impl Pass<'_> {
    /// Runs everything that is due in the pass that `open_pass` began.
    #[inline]
    pub fn run(&self, phase: Phase) {
        #[cfg(feature = "tracing")]
        let _span = super::spans::Span::of_pass(phase);
        without_unwinding(|| self.run_stages(phase));
    }

    #[inline(always)]
    fn run_stages(&self, phase: Phase) {
        let mut scheduler = self.scheduler();
        scheduler.enter_phase(phase);
        scheduler.take_stops();
        drop(scheduler);
        self.tidy();

        self.run_starts();
        self.scheduler().requeue(Queue::NextListeners, Queue::Listeners);
        self.run_timers(GAME_AND_REAL);
        self.run_listeners();
        self.run_timers(FRAMES);
        self.run_frame_waiters();
        self.run_each(Scheduler::next_waiter);
        if self.scheduler().has_woken() {
            self.run_woken();
        }
        if !self.scheduler().unsettled.is_empty() {
            self.run_unsettled();
        }
        self.scheduler().requeue(Queue::NextWoken, Queue::Woken);
    }

    /// Drives the fibers that `next` takes from their queues, and cleans up after each.
    #[inline]
    pub(super) fn run_each(&self, mut next: impl FnMut(&mut Scheduler) -> Option<u32>) {
        loop {
            let Some(fiber) = next(&mut self.scheduler()) else { return self.tidy() };
            // SAFETY: between steps nothing runs or is borrowed, and a stopped one is in no queue.
            unsafe { self.drive(fiber) };
            self.tidy();
        }
    }

    #[inline(always)]
    fn run_timers(&self, roles: u8) {
        if self.scheduler().ring(roles) {
            self.run_due();
        }
    }

    #[inline]
    fn run_listeners(&self) {
        let mut scheduler = self.scheduler();
        let mut left =
            scheduler.phases[usize::from(scheduler.phase)].queues[Queue::Listeners as usize].len();
        if left > 0 {
            scheduler.listening = true;
            drop(scheduler);
            self.run_each(|scheduler| scheduler.next_listener(&mut left));
            self.scheduler().listening = false;
        }
    }

    /// Drops what was stopped before this pass. Inside a step it does nothing.
    pub fn clean_up(&self) {
        if self.fiber() == NIL && self.scheduler().starters.is_empty() {
            without_unwinding(|| self.tidy());
        }
    }
}
