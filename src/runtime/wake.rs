//! Waking a blocked fiber from any thread, and its way from there to its turn.

use std::cell::{Cell, RefCell};
use std::collections::hash_map::Entry;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::prefetch::GROUP;
use super::{Pass, Runtime, contain};
use crate::behaviour::{FiberId, PhaseId, Ticket};
use crate::collections::Storage;
use crate::fiber::{Fiber, Flags, Held, Queued, State, Woken};
use crate::group::Watched;
use crate::queue::{Claim, Inbox, PhaseQueue, Queue, WakeUp};

/// Ends one wait of one fiber, from any thread. It does nothing if that wait is already over.
pub(crate) struct Waker {
    inbox: Arc<Inbox>,
    pub ticket: Ticket,
}

impl Waker {
    pub fn wake(&self) {
        self.inbox.wake_ups.send([WakeUp { ticket: self.ticket, claim: None }]);
    }
}

#[derive(Default)]
pub(super) struct WakeUps {
    pub inbox: Arc<Inbox>,
    /// Swapped with the inbox's list.
    taken: RefCell<Vec<WakeUp>>,
    /// The number of the next ticket, and what that was when the inbox was last emptied.
    next_ticket: Cell<u32>,
    first_fresh: Cell<u32>,
    /// The claims that came with wake-ups, each with its ticket's number, until their waiters run.
    claims: RefCell<FxHashMap<FiberId, (u32, Claim)>>,
}

impl Storage for WakeUps {
    fn fit(&mut self, fibers: usize) {
        self.inbox.wake_ups.fit(fibers);
        self.inbox.drops.fit(fibers);
        self.taken.fit(fibers);
        self.claims.fit(fibers);
    }

    fn bytes(&self) -> usize {
        self.inbox.wake_ups.bytes()
            + self.inbox.drops.bytes()
            + self.taken.bytes()
            + self.claims.bytes()
    }
}

/// Dropping a claim may drop its channel, whose items' destructors are a user's code.
fn give_up(claim: Claim) {
    Pass::hidden(|| contain(|| drop(claim)));
}

impl Pass<'_> {
    /// A ticket for the wait that the running fiber is about to yield.
    #[inline(always)]
    pub fn ticket(&self) -> Ticket {
        let number = self.wake_ups.next_ticket.get();
        self.wake_ups.next_ticket.set(number.wrapping_add(1));
        Ticket { fiber: self.running().id(), number }
    }

    /// A waker with a new ticket.
    pub fn waker(&self) -> Waker {
        Waker { inbox: self.inbox().clone(), ticket: self.ticket() }
    }

    /// Runs the woken fibers of this pass, and those that they wake.
    #[inline(always)]
    pub(super) fn run_woken(&self, phase: PhaseId) {
        let queue = self.timeline.queue(phase, PhaseQueue::Woken);
        if !self.queues.is_empty(queue) || self.wake_ups.inbox.wake_ups.has_items() {
            self.run_woken_from(queue);
        }
    }

    #[inline(never)]
    fn run_woken_from(&self, queue: Queue) {
        loop {
            // Wake-ups go to the back of the queue, so they can stay in the inbox until it is empty.
            if self.queues.is_empty(queue) {
                self.take_wake_ups();
            }
            let Some((fiber, Queued::Woken(woken))) = self.runtime.dequeue(queue) else { return };
            self.prefetch_queue(queue);
            // Even in a race that began in this pass, an earlier arm may have been woken too.
            if woken == Woken::Receiver && self.is_racing(fiber) {
                self.give_way(fiber);
            } else if fiber.is(Flags::PAUSED) {
                // It has not run in this pass, so it still may if it is unpaused in time.
                self.pass_over(fiber, woken, self.number().wrapping_sub(1));
            } else {
                self.run(fiber);
                self.clean_up();
            }
        }
    }

    /// Sets aside a woken fiber that is paused. An item that was reserved for it goes to the next
    /// receiver.
    pub(super) fn pass_over(&self, fiber: &Fiber, woken: Woken, last_ran: u32) {
        fiber.set_state(State::Paused(Held::Runnable { woken, last_ran }));
        let claim = self.wake_ups.claims.borrow_mut().remove(&fiber.id());
        claim.into_iter().for_each(|(_, claim)| give_up(claim));
    }
}

impl Runtime {
    #[inline]
    pub fn inbox(&self) -> &Arc<Inbox> {
        &self.wake_ups.inbox
    }

    /// Whether a ticket is this fiber's, and was issued after the inbox was last emptied. An older
    /// ticket's wake-up may have been thrown away, so blocking on it could last for ever.
    #[inline(always)]
    pub(super) fn is_fresh(&self, ticket: Ticket, fiber: &Fiber) -> bool {
        let since_emptied = |number: u32| number.wrapping_sub(self.wake_ups.first_fresh.get());
        ticket.fiber == fiber.id()
            && since_emptied(ticket.number) < since_emptied(self.wake_ups.next_ticket.get())
    }

    /// Moves the fibers that have been woken through the inbox to their homes' queues.
    #[inline(always)]
    pub(super) fn take_wake_ups(&self) {
        while self.wake_ups.inbox.wake_ups.has_items() {
            self.deliver_wake_ups();
        }
    }

    #[inline(never)]
    fn deliver_wake_ups(&self) {
        let WakeUps { inbox, taken, next_ticket, first_fresh, claims } = &self.wake_ups;
        let mut taken = taken.borrow_mut();
        inbox.wake_ups.swap(&mut taken);
        first_fresh.set(next_ticket.get());
        for group in taken.chunks(GROUP) {
            self.prefetch_group::<true>(group.iter().map(|wake_up| wake_up.ticket.fiber));
        }
        for WakeUp { ticket, claim } in taken.drain(..) {
            if let Some(claim) = claim {
                let replaced = claims.borrow_mut().insert(ticket.fiber, (ticket.number, claim));
                replaced.into_iter().for_each(|(_, claim)| give_up(claim));
            }
            if let Some(fiber) = self.fibers.get(ticket.fiber)
                && let State::Blocked { reason, ticket: number, last_ran } = fiber.state()
                && number == ticket.number
            {
                let woken = if reason.is_receiving() { Woken::Receiver } else { Woken::Plain };
                self.enqueue_woken(fiber, woken, last_ran);
            }
        }
    }

    /// A fiber that has already run in this pass of its home waits for the next one.
    #[inline(always)]
    fn enqueue_woken(&self, fiber: &Fiber, woken: Woken, last_ran: u32) {
        let timeline = self.timeline_of(fiber);
        let has_run = last_ran == timeline.pass.get() && timeline.phase.get() == Some(fiber.home());
        let queue = if has_run { PhaseQueue::NextWoken } else { PhaseQueue::Woken };
        self.enqueue(fiber, Queued::Woken(woken), Queue::of(fiber.home_key(), queue));
        self.note_change();
        self.unwatch(fiber);
    }

    /// Puts a fiber in its home phase's queue of woken fibers, or holds it until it is unpaused.
    #[inline(never)]
    pub(super) fn make_runnable(&self, fiber: &Fiber, woken: Woken, last_ran: u32) {
        self.unpark(fiber);
        if fiber.is(Flags::PAUSED) {
            if fiber.is(Flags::SAVED) {
                self.touch(fiber);
            }
            return fiber.set_state(State::Paused(Held::Runnable { woken, last_ran }));
        }
        // Those that were woken earlier must go first.
        self.take_wake_ups();
        self.enqueue_woken(fiber, woken, last_ran);
    }

    /// Wakes all that wait for a fiber's end or an owner's removal.
    #[inline(always)]
    pub fn wake_watchers(&self, watched: Watched) {
        if !self.watches.is_empty() {
            self.wake_each_watcher(watched);
        }
    }

    #[inline(never)]
    fn wake_each_watcher(&self, watched: Watched) {
        while let Some(id) = self.watches.first_watcher(watched) {
            let watcher = &self.fibers[id];
            let State::Watching { last_ran, .. } = watcher.state() else {
                unreachable!("segue bug: a watcher is not `Watching`")
            };
            self.make_runnable(watcher, Woken::Plain, last_ran);
        }
    }

    /// The claim that came with the wake-up for this ticket, unless it has been passed on.
    pub fn take_claim(&self, ticket: Ticket) -> Option<Claim> {
        let take = || match self.wake_ups.claims.borrow_mut().entry(ticket.fiber) {
            Entry::Occupied(entry) if entry.get().0 == ticket.number => Some(entry.remove().1),
            _ => None,
        };
        take().or_else(|| {
            self.take_wake_ups();
            take()
        })
    }

    /// Called between frames. Passes on the items that are reserved for receivers who cannot run
    /// soon, most often because their home phase had no pass in the frame that has just ended.
    pub(super) fn pass_on_stalled_claims(&self) {
        self.take_wake_ups();
        while !self.wake_ups.claims.borrow().is_empty() {
            let mut stalled = self.scratch.covered.borrow_mut();
            let mut claims = self.wake_ups.claims.borrow_mut();
            let is_stalled =
                |(id, (_, claim)): &(&FiberId, &(u32, Claim))| self.is_stalled(**id, claim);
            stalled.extend(claims.iter().filter(is_stalled).map(|(id, _)| *id));
            if stalled.is_empty() {
                return;
            }
            let next_ticket = self.wake_ups.next_ticket.get();
            stalled.sort_unstable_by_key(|id| claims[id].0.wrapping_sub(next_ticket));
            stalled
                .drain(..)
                .filter_map(|id| claims.remove(&id))
                .for_each(|(_, claim)| give_up(claim));
            drop(claims);
            self.take_wake_ups();
        }
    }

    fn is_stalled(&self, id: FiberId, claim: &Claim) -> bool {
        let Some(fiber) = self.fibers.get(id).filter(|fiber| !fiber.is_vacant()) else {
            return true;
        };
        match fiber.state() {
            State::Queued(Queued::Woken(_), _) => {
                let last_ran = self.phases.last_ran(fiber.home()).unwrap_or(0);
                last_ran < self.time().frame() && claim.has_waiter_outside(fiber.home())
            }
            // A stopped receiver gives up its claim when it is dropped. In any other state, a
            // hand-written wrapper is holding the receiver without resuming it.
            _ => !fiber.is(Flags::STOPPED),
        }
    }
}
