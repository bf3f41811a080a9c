//! Waking a blocked node from any thread, and its way from there to its turn.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::claims::{Claims, give_up};
use super::inbox::WakeUp;
use super::queues::{CLEANUPS, PhaseQueue};
use super::{Claim, Dropped, Inbox, Parts, Scheduler};
use crate::behaviour::{PhaseId, Ticket};
use crate::collections::storage;
use crate::raw::QueueId;
use crate::scope;
use crate::target::Watched;
use crate::tree::{Aside, Flags, Node, Queued, State, Woken};

/// Ends one wait of one node, from any thread. It does nothing if that wait is already over.
pub(crate) struct Waker {
    inbox: Arc<Inbox>,
    pub ticket: Ticket,
}

impl Waker {
    pub fn wake(&self) {
        _ = self.inbox.send_one(self.ticket, Claim::default());
    }
}

impl Inbox {
    /// Like `send_one`, but a wake-up from inside a pass of the same scheduler is mostly delivered on the spot.
    #[inline(always)]
    pub fn wake(&self, ticket: Ticket, claim: Claim) -> bool {
        // Nothing below panics. A claim that had to be dropped then would be kept in memory.
        let mut claim = ManuallyDrop::new(claim);
        let is_delivered = Scheduler::try_current(
            #[inline(always)]
            |scheduler| {
                let is_here =
                    std::ptr::eq(&**scheduler.inbox(), self) && !self.wake_ups.has_items();
                let Some(receiver) = is_here.then(|| scheduler.deliver_now(ticket)).flatten()
                else {
                    return false;
                };
                if claim.is_some() {
                    scheduler.mail.claims.add(receiver, ticket, std::mem::take(&mut claim));
                }
                true
            },
        );
        is_delivered == Some(true) || self.send_one(ticket, ManuallyDrop::into_inner(claim))
    }
}

/// The scheduler's end of its inbox.
#[derive(Default)]
pub(super) struct Mail {
    inbox: Arc<Inbox>,
    /// It is swapped with the inbox's list, and is empty otherwise.
    dropped: RefCell<Vec<Dropped>>,
    /// The number of the next ticket, and what that was when the inbox was last emptied.
    pub next_ticket: Cell<u32>,
    first_fresh: Cell<u32>,
    pub claims: Claims,
}

storage!(for Mail: inbox, dropped, claims);

impl Parts {
    #[inline]
    pub fn inbox(&self) -> &Arc<Inbox> {
        &self.mail.inbox
    }
}

/// What the running behaviour calls.
impl Scheduler<'_> {
    /// A ticket for the wait that the running node is about to yield.
    #[inline]
    pub fn ticket(self) -> Ticket {
        let number = self.mail.next_ticket.replace(self.mail.next_ticket.get().wrapping_add(1));
        Ticket { node: self.tree().downgrade(self.running()), number }
    }

    /// A waker with a new ticket.
    pub fn waker(self) -> Waker {
        Waker { inbox: self.inbox().clone(), ticket: self.ticket() }
    }
}

impl<'t> Scheduler<'t> {
    /// Whether a ticket is this node's, and was issued after the inbox was last emptied. An older ticket's
    /// wake-up may have been thrown away, so blocking on it could last for ever.
    #[inline]
    pub(super) fn is_fresh(self, ticket: Ticket, node: Node<'t>) -> bool {
        let since_emptied = |number: u32| number.wrapping_sub(self.mail.first_fresh.get());
        ticket.node.address() == node.address()
            && since_emptied(ticket.number) < since_emptied(self.mail.next_ticket.get())
    }

    /// Like `is_fresh`, and quicker, but only for the ticket that was issued last.
    #[inline(always)]
    pub(super) fn is_latest(self, ticket: Ticket, node: Node<'t>) -> bool {
        ticket.node.address() == node.address()
            && ticket.number.wrapping_add(1) == self.mail.next_ticket.get()
    }

    /// Acts on all that is in the inbox. The call for attention stays raised only if there are cleanups to run.
    #[inline]
    pub(super) fn take_mail(self) {
        if self.inbox().attention().is_raised() {
            self.answer_attention();
        }
    }

    #[inline(never)]
    fn answer_attention(self) {
        if self.tree().is_empty(CLEANUPS) {
            self.inbox().attention().lower();
        }
        self.take_drops();
        self.take_wake_ups();
    }

    /// Acts on the guards and holds that have been dropped.
    #[inline]
    pub fn take_drops(self) {
        if self.inbox().drops.has_items() {
            self.take_sent_drops();
        }
    }

    #[inline(never)]
    fn take_sent_drops(self) {
        // Unpausing a node may drop a message, and a guard with it. So the inbox is not kept locked.
        let mut dropped = self.mail.dropped.borrow_mut();
        while self.inbox().drops.has_items() {
            self.inbox().drops.move_to(&mut dropped);
            for guard in dropped.drain(..) {
                match guard {
                    Dropped::StopGuard(id) => {
                        if let Some(key) = self.find_live(id) {
                            self.stop_anchor(key.id);
                        }
                    }
                    Dropped::Hold(id) => self.end_hold(id),
                }
            }
        }
    }

    /// Moves the nodes that have been woken through the inbox to their homes' queues.
    #[inline]
    pub fn take_wake_ups(self) {
        while self.inbox().wake_ups.has_items() {
            self.deliver_wake_ups();
        }
    }

    #[inline(never)]
    fn deliver_wake_ups(self) {
        let (mail, tree) = (&self.mail, self.tree());
        let mut claims = mail.claims.list_to_extend();
        let (start, open_before) = (claims.len(), mail.claims.open.get());
        mail.inbox.wake_ups.move_to(&mut claims);
        // Leaving out a number is what `is_latest` relies on.
        mail.next_ticket.update(|next| next.wrapping_add(1));
        mail.first_fresh.set(mail.next_ticket.get());
        if self.has_many() {
            let woken = || claims[start..].iter().map(|wake_up| wake_up.ticket.node);
            woken().for_each(|node| tree.prefetch(node));
            for node in woken().filter_map(|node| tree.upgrade(node)) {
                [node.parent(), node.next()].into_iter().flatten().for_each(Node::prefetch);
            }
        }
        for (position, wake_up) in (start..).zip(&mut claims[start..]) {
            match self.deliver(wake_up.ticket) {
                Some(receiver) if wake_up.claim.is_some() => mail.claims.keep(receiver, position),
                Some(_) => {}
                None => self.deliver_late(wake_up, position),
            }
        }
        if mail.claims.open.get() == open_before {
            claims.drain(start..).for_each(std::mem::forget);
        }
    }

    /// The copy of `deliver` for a wake-up that has not come through the inbox.
    #[inline(never)]
    fn deliver_now(self, ticket: Ticket) -> Option<Node<'t>> {
        self.deliver(ticket)
    }

    /// Wakes the node that is blocked on this ticket, if there is one, and gives it.
    #[inline(always)]
    fn deliver(self, ticket: Ticket) -> Option<Node<'t>> {
        let node = self.tree().upgrade(ticket.node)?;
        let State::Blocked(reason) = node.state() else { return None };
        if node.ticket_number() != ticket.number {
            return None;
        }
        self.enqueue_woken(node, reason.into(), node.last_ran());
        Some(node)
    }

    /// Handles a wake-up for a wait that is over. A stopped receiver keeps its claim until it is dropped.
    #[cold]
    #[inline(never)]
    #[cold_call]
    fn deliver_late(self, wake_up: &mut WakeUp, position: usize) {
        match self.tree().upgrade(wake_up.ticket.node).filter(|node| node.is(Flags::STOPPED)) {
            Some(receiver) if wake_up.claim.is_some() => self.mail.claims.keep(receiver, position),
            _ => give_up(std::mem::take(&mut wake_up.claim)),
        }
    }

    #[inline(always)]
    fn enqueue_woken(self, node: Node<'t>, woken: Woken, last_ran: u32) {
        if node.is(Flags::SKIPPING | Flags::WATCHED | Flags::SAVED | Flags::IN_RACE) {
            return self.enqueue_woken_with_care(node, woken, last_ran);
        }
        let queue = self.woken_queue(node, last_ran, false);
        self.tree().enqueue(node, Queued::Woken(woken), queue, self.queues.next_order());
    }

    #[inline(never)]
    #[cold_call]
    fn enqueue_woken_with_care(self, node: Node<'t>, woken: Woken, last_ran: u32) {
        self.enqueue(
            node,
            Queued::Woken(woken),
            self.woken_queue(node, last_ran, node.is(Flags::SKIPPING)),
        );
        node.prefetch_rest();
        node.parent().into_iter().for_each(Node::prefetch);
        scope::alert(node);
    }

    /// A node that has already run in this pass of its home waits for the next one.
    #[inline(always)]
    fn woken_queue(self, node: Node<'t>, last_ran: u32, is_skip: bool) -> QueueId {
        let timeline = &self.timelines[usize::from(is_skip)];
        let has_run = last_ran == timeline.pass.get() && timeline.phase.get() == Some(node.home());
        let queue = if has_run { PhaseQueue::NextWoken } else { PhaseQueue::Woken };
        self.queues.of_phase(node.home(), queue, is_skip)
    }

    /// Puts a node in its home phase's queue of the woken, or sets it aside until it is unpaused.
    pub fn make_runnable(self, node: Node<'t>, woken: Woken, last_ran: u32) {
        self.leave_wait(node);
        if node.is(Flags::PAUSED) {
            self.touch(node);
            return node.set_aside(Aside::Runnable(woken), last_ran);
        }
        // Those that were woken earlier must go first.
        self.take_wake_ups();
        self.enqueue_woken(node, woken, last_ran);
    }

    /// Wakes all that wait for a coroutine's end or an owner's removal.
    pub fn wake_watchers(self, watched: Watched) {
        let watches = &self.targets.watches;
        while let Some(watch) = watches.of(watched).next() {
            let watcher = self
                .tree()
                .upgrade(watches.get(watch).watcher)
                .expect("segue bug: a watcher was freed");
            self.make_runnable(watcher, Woken::Plain, watcher.last_ran());
        }
    }

    /// Runs the woken nodes of this pass, and those that they wake.
    #[inline]
    pub(super) fn run_woken(self, phase: PhaseId) {
        self.take_wake_ups();
        let queue = self.queues.of_phase(phase, PhaseQueue::Woken, self.timeline().is_skip);
        if self.tree().is_empty(queue) {
            return;
        }
        let unusual = Flags::IN_RACE | Flags::SAVED | self.profiler.needs_care.get();
        self.drain(
            queue,
            #[inline(always)]
            move |place| match place.node() {
                Some(node) if node.is(unusual) => self.run_woken_with_care(node),
                Some(node) => {
                    place.unpark_if(node);
                    self.take_plain_turn(node);
                }
                None => {}
            },
        );
    }

    #[inline(never)]
    fn run_woken_with_care(self, node: Node<'t>) {
        let State::Queued(Queued::Woken(woken)) = node.state() else {
            unreachable!("it is among the woken")
        };
        self.touch(node);
        self.tree().unpark(node);
        // Even in a race that began in this pass, an earlier arm may have been woken too.
        if node.is(Flags::IN_RACE) && woken == Woken::Receiver {
            self.give_way(node, true);
        } else if node.is(Flags::PAUSED) {
            // It has not run in this pass, so it still may if it is unpaused in time.
            // A receiver in a skip may have run in the game's pass, and still knows that.
            let last_ran = if woken == Woken::Receiver && node.is(Flags::SKIPPING) {
                node.last_ran()
            } else {
                self.pass_number().wrapping_sub(1)
            };
            self.pass_over(node, woken, last_ran);
        } else {
            self.take_turn(node);
        }
    }
}
