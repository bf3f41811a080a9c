//! Keeps the claims of woken receivers until those run, and passes on the claims of those that cannot.

use std::cell::{Cell, RefCell, RefMut};

use super::inbox::WakeUp;
use super::{Claim, Scheduler, contain};
use crate::behaviour::{PhaseId, Ticket};
use crate::collections::Storage;
use crate::tree::{Aside, Flags, Node, Queued, State, Woken};

#[derive(Default)]
pub(super) struct Claims {
    /// Wake-ups that have been delivered. Those with claims stay until their receivers run, which know their positions here.
    list: RefCell<Vec<WakeUp>>,
    /// How many claims have not been taken out.
    pub open: Cell<usize>,
}

impl Claims {
    /// Takes out the claim at a position, if it is for a ticket that `is_wanted` accepts.
    #[inline(always)]
    fn take(&self, position: usize, is_wanted: impl FnOnce(Ticket) -> bool) -> Option<Claim> {
        let mut claims = self.list.borrow_mut();
        let held =
            claims.get_mut(position).filter(|it| it.claim.is_some() && is_wanted(it.ticket))?;
        self.open.update(|open| open - 1);
        Some(std::mem::take(&mut held.claim))
    }

    /// The delivered wake-ups, for adding more.
    #[inline(always)]
    pub fn list_to_extend(&self) -> RefMut<'_, Vec<WakeUp>> {
        let mut claims = self.list.borrow_mut();
        if self.open.get() == 0 {
            // There is nothing to drop.
            claims.drain(..).for_each(std::mem::forget);
        }
        claims
    }

    /// Keeps a claim that has not come through the inbox.
    #[inline(never)]
    pub fn add(&self, receiver: Node<'_>, ticket: Ticket, claim: Claim) {
        let mut claims = self.list_to_extend();
        self.keep(receiver, claims.len());
        claims.push(WakeUp { ticket, claim });
    }

    /// Notes that the claim at a position is kept for a receiver.
    #[inline(always)]
    pub fn keep(&self, receiver: Node<'_>, position: usize) {
        receiver.set_claim(position);
        self.open.update(|open| open + 1);
    }
}

impl Storage for Claims {
    fn fit(&mut self, nodes: usize) {
        drop(self.list_to_extend());
        self.list.fit(nodes);
    }

    fn bytes(&self) -> usize {
        self.list.bytes()
    }
}

/// Dropping a claim may drop its channel, whose items' destructors are a user's code.
#[cold]
pub(super) fn give_up(claim: Claim) {
    Scheduler::hidden(|| contain(|| drop(claim)));
}

impl<'t> Scheduler<'t> {
    /// The claim that came with the wake-up for this ticket, unless it has been passed on. Otherwise it is a claim to nothing.
    #[inline(always)]
    pub fn take_claim(self, ticket: Ticket) -> Claim {
        self.take_delivered_claim(ticket).unwrap_or_else(|| self.take_undelivered_claim(ticket))
    }

    #[inline(always)]
    fn take_delivered_claim(self, ticket: Ticket) -> Option<Claim> {
        let position = self.tree().upgrade(ticket.node)?.claim();
        self.mail.claims.take(position, |its| its.number == ticket.number)
    }

    #[cold]
    #[inline(never)]
    #[cold_call]
    fn take_undelivered_claim(self, ticket: Ticket) -> Claim {
        self.take_wake_ups();
        self.take_delivered_claim(ticket).unwrap_or_default()
    }

    /// Sets aside a woken node that is paused. An item that was reserved for it goes to the next receiver.
    pub(super) fn pass_over(self, node: Node<'t>, woken: Woken, last_ran: u32) {
        self.touch(node);
        node.set_aside(Aside::Runnable(woken), last_ran);
        let claim = self.mail.claims.take(node.claim(), |it| it.node.address() == node.address());
        claim.into_iter().for_each(give_up);
        self.pass_over_script(node);
    }

    /// Called between frames. Passes on the items that are reserved for receivers who cannot run soon, most
    /// often because their home phase had no pass in the frame that has just ended.
    #[inline]
    pub(super) fn pass_on_stalled_claims(self) {
        let had_claims = self.mail.claims.open.get() > 0;
        self.take_wake_ups();
        if self.mail.claims.open.get() > 0
            && (had_claims || self.phases.ids().any(|home| self.has_stalled(home)))
        {
            while self.give_up_stalled_claims() {
                self.take_wake_ups();
            }
        }
    }

    /// Whether a phase had no pass in the frame that has just ended, and may be some node's home.
    fn has_stalled(self, home: PhaseId) -> bool {
        self.phases.is_used(home) && self.phases.last_ran(home).unwrap_or(0) < self.time().frame()
    }

    /// Says whether there were any. They are given up in the order in which their receivers began to wait.
    fn give_up_stalled_claims(self) -> bool {
        let (mail, mut kept) = (&self.mail, 0);
        let mut claims = mail.claims.list.borrow_mut();
        for position in 0..claims.len() {
            let WakeUp { ticket, claim } = &claims[position];
            if claim.is_some()
                && let Some(receiver) = self.tree().upgrade(ticket.node)
                && receiver.claim() == position
                && !self.is_stalled(receiver, claim)
            {
                receiver.set_claim(kept);
                claims.swap(kept, position);
                kept += 1;
            }
        }
        if mail.claims.open.replace(kept) == kept {
            claims.truncate(kept);
            return false;
        }
        let age = |ticket: &Ticket| ticket.number.wrapping_sub(mail.next_ticket.get());
        claims[kept..].sort_unstable_by_key(|held| age(&held.ticket));
        claims.drain(kept..).for_each(|held| give_up(held.claim));
        true
    }

    fn is_stalled(self, receiver: Node<'t>, claim: &Claim) -> bool {
        match receiver.state() {
            State::Queued(Queued::Woken(_)) => {
                self.has_stalled(receiver.home()) && claim.has_waiter_outside(receiver.home())
            }
            // A stopped receiver gives up its claim when it is dropped. In any other state, a hand-written
            // wrapper is holding the receiver without resuming it.
            _ => !receiver.is(Flags::STOPPED),
        }
    }
}
