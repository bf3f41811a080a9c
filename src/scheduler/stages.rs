//! The order of a pass.

use super::phases::Queue;
use super::slot::{Flags, State};
use super::{Pass, Scheduler, Scope};
use crate::behaviour::{Phase, Reason};
use crate::table::{NIL, prefetch};

/// Roles of clocks, as bits.
const GAME_AND_REAL: u8 = 0b011;
const FRAMES: u8 = 0b100;

impl Scheduler {
    #[inline]
    pub(super) fn in_fixed_phase(&self) -> bool {
        self.phases.get(usize::from(self.phase)).is_some_and(|queues| queues.phase.is_fixed())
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
        self.phase = self.phase_index(phase);
        self.phases[usize::from(self.phase)].has_run = true;
        if !self.doomed_later.is_empty() {
            self.doomed_later.drain(..).rev().for_each(|fiber| self.doomed.push_front(fiber));
        }
        self.count_pass();
        if !self.queued.is_empty() {
            self.tickets.append(&mut self.starting, &mut self.queued);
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

    /// The next start to run. `is_absent` is asked about owners.
    #[inline]
    fn next_start(&mut self, is_absent: impl Fn(u32) -> bool) -> Option<u32> {
        loop {
            let ticket = match self.dequeue(Queue::Starts) {
                Some(ticket) => ticket,
                None => self.tickets.pop(&mut self.starting)?,
            };
            if !self.slots.get(ticket.fiber).is_some_and(|slot| slot.holds(ticket, State::Queued)) {
                continue;
            }
            let slot = &mut self.slots[ticket.fiber];
            let home = slot.home;
            if is_absent(slot.owner) {
                self.tickets.push(&mut self.queued, ticket);
            } else if slot.flags.has(Flags::FIXED) && home != self.phase {
                self.push_ticket(ticket, home, Queue::Starts);
            } else if slot.flags.has(Flags::PAUSED) {
                slot.state = State::HeldStart;
            } else {
                slot.state = State::Running;
                slot.flags.set(Flags::FROM_CLEANUP, false);
                return Some(ticket.fiber);
            }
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
            let ticket = self.tickets.pop(listeners)?;
            if let Some(slot) =
                self.slots.get(ticket.fiber).filter(|slot| slot.holds(ticket, State::Listening))
            {
                self.tickets.push(listeners, ticket);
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

    #[inline]
    fn next_woken(&mut self) -> Option<u32> {
        loop {
            let Some(ticket) = self.dequeue(Queue::Woken) else {
                if !self.inbox.has_wakes() {
                    return None;
                }
                self.take_wakes();
                continue;
            };
            let slot = &mut self.slots[ticket.fiber];
            slot.state = State::Running;
            // A receiver is resumed even while paused, only to pass its wake-up to the next in line.
            let is_receiver = slot.is_for(Reason::Channel) || slot.is_for(Reason::HeldReceiver);
            if slot.flags.has(Flags::PAUSED) && !is_receiver {
                self.hold(ticket.fiber, self.pass.wrapping_sub(1));
            } else if is_receiver
                && self.details.get(slot.detail).is_some_and(|arm| arm.race != NIL)
            {
                slot.state = State::Deferred;
                self.unsettled.push_back(self.handle(ticket.fiber));
            } else {
                return Some(ticket.fiber);
            }
        }
    }

    /// Loads what due timers will need, in the order in which each address becomes known.
    /// Gives the owners whose turn it is.
    #[inline]
    fn prefetch_due(&self) -> Option<(u32, u32)> {
        let slot = |distance| self.slots.get(self.due.ahead(distance)?);
        let far = slot(16)?;
        prefetch(far);
        prefetch(&raw const far.clock);
        let near = slot(8)?;
        prefetch(near.block?.0.as_ptr());
        Some((near.owner, slot(4)?.owner))
    }
}

impl Pass<'_> {
    /// Runs everything that is due in the pass that `open_pass` began.
    #[inline]
    pub fn run(&self, phase: Phase) {
        #[cfg(feature = "tracing")]
        let _span = tracing::info_span!("pass", %phase).entered();
        let mut scheduler = self.scheduler();
        scheduler.phase = scheduler.phase_index(phase);
        scheduler.take_stops();
        drop(scheduler);
        self.tidy();

        let some_absent = self.host.has_absent_owners();
        self.run_each(|scheduler| {
            scheduler.next_start(|owner| some_absent && self.host.is_absent(owner))
        });
        self.scheduler().requeue(Queue::NextListeners, Queue::Listeners);
        self.run_timers(GAME_AND_REAL);
        self.run_listeners();
        self.run_timers(FRAMES);
        self.run_frame_waiters();
        self.run_each(Scheduler::next_waiter);
        self.run_woken();
    }

    /// Drives the fibers that `next` takes from their queues, and cleans up after each.
    #[inline]
    fn run_each(&self, mut next: impl FnMut(&mut Scheduler) -> Option<u32>) {
        loop {
            let Some(fiber) = next(&mut self.scheduler()) else { return self.tidy() };
            // SAFETY: no fiber is running between steps, and a stopped one is in no queue.
            unsafe { self.drive(fiber) };
            self.tidy();
        }
    }

    #[inline]
    fn run_timers(&self, roles: u8) {
        if self.scheduler().ring(roles) {
            self.run_each(|scheduler| {
                if let Some((soon, very_soon)) =
                    scheduler.prefetch_due().filter(|&owners| owners != (NIL, NIL))
                {
                    self.host.prefetch(soon, very_soon);
                }
                scheduler.next_due()
            });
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

    #[inline]
    fn run_woken(&self) {
        let mut batch = 0;
        loop {
            self.run_each(Scheduler::next_woken);
            let mut scheduler = self.scheduler();
            if scheduler.unsettled.is_empty() {
                return scheduler.requeue(Queue::NextWoken, Queue::Woken);
            }
            if batch == 0 {
                batch = scheduler.order_unsettled();
            }
            batch -= 1;
            // Whatever could beat this one has had its turn.
            scheduler.decisive = true;
            let receiver = scheduler.settle_next();
            drop(scheduler);
            if let Some(fiber) = receiver.or_else(|| Some(self.take_ready(0)?.0)) {
                // SAFETY: no fiber is running between steps, and both sources give only live ones.
                unsafe { self.drive(fiber) };
            }
            self.scheduler().decisive = false;
            self.tidy();
        }
    }
}

impl Pass<'_> {
    /// Drops what was stopped before this pass. Inside a step it does nothing.
    pub fn clean_up(&self) {
        if self.fiber() == NIL && self.scheduler().starters.is_empty() {
            self.tidy();
        }
    }
}
