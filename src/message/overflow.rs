//! Waiters that are woken in the order of their numbers, in whatever order they come.
//!
//! The list of `waiters` can only be searched, and its nodes cannot be sorted, since only a node's own
//! frame can link it. These waiters have no nodes, so they take memory here, which is kept for reuse.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::behaviour::{PhaseId, Ticket};
use crate::scheduler::{Claim, Inbox};

#[derive(Default)]
pub(super) struct Overflow {
    waiters: FxHashMap<u64, (Arc<Inbox>, Ticket, PhaseId)>,
    /// It may have the numbers of waiters that have left, but never on top.
    order: BinaryHeap<Reverse<u64>>,
}

impl Overflow {
    pub fn first(&self) -> Option<u64> {
        self.order.peek().map(|first| first.0)
    }

    pub fn contains(&self, number: u64) -> bool {
        self.waiters.contains_key(&number)
    }

    /// Adds the running node or renews its wait.
    pub fn wait(&mut self, inbox: &Arc<Inbox>, ticket: Ticket, number: u64, home: PhaseId) {
        if self.waiters.insert(number, (inbox.clone(), ticket, home)).is_none() {
            self.order.push(Reverse(number));
        }
    }

    /// Takes out a waiter, unless it has been woken.
    pub fn remove(&mut self, number: u64) -> Option<(Arc<Inbox>, Ticket, PhaseId)> {
        let waiter = self.waiters.remove(&number);
        while self.first().is_some_and(|first| !self.contains(first)) {
            self.order.pop();
        }
        waiter
    }

    /// Wakes the first waiter with a claim, and returns its home. There must be one.
    pub fn wake_first(&mut self, claim: Claim) -> (PhaseId, bool) {
        let first = self.first().and_then(|first| self.remove(first));
        let (inbox, ticket, home) = first.expect("the caller has seen a waiter");
        (home, inbox.wake(ticket, claim))
    }
}
