//! What any thread may send to a scheduler without holding it: wake-ups, and word of dropped guards.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::behaviour::{CoroutineId, HoldId, PhaseId, Ticket};
use crate::collections::{Lock, Storage};

/// Something that sets items aside for the waiters that it wakes, as a channel does.
pub(crate) trait Reserves: Send + Sync {
    /// Gives up one reservation, and offers its item to the next waiter.
    fn release(self: Arc<Self>);

    /// Whether any of its waiters is at home in another phase than this one.
    fn has_waiter_outside(&self, home: PhaseId) -> bool;
}

/// The right to one reserved item. Dropping it passes the item on to the next waiter.
pub(crate) struct Claim(Option<Arc<dyn Reserves>>);

impl Claim {
    pub fn new(source: Arc<dyn Reserves>) -> Self {
        Self(Some(source))
    }

    /// Whether passing it on could help, if its holder is at home in a phase that is not being run.
    pub fn has_waiter_outside(&self, home: PhaseId) -> bool {
        self.0.as_ref().is_some_and(|source| source.has_waiter_outside(home))
    }

    /// Uses the claim up. The caller must account for its reservation.
    pub fn redeem(mut self) {
        self.0 = None;
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(source) = self.0.take() {
            source.release();
        }
    }
}

pub(crate) struct WakeUp {
    pub ticket: Ticket,
    pub claim: Option<Claim>,
}

/// A guard that has been dropped.
#[derive(Clone, Copy)]
pub(crate) enum Dropped {
    StopGuard(CoroutineId),
    Hold(HoldId),
}

/// A list that any thread can add to, and that the scheduler can find empty without taking a lock.
pub(crate) struct Mailbox<T> {
    items: Lock<Vec<T>>,
    /// It changes only under the lock.
    has_items: AtomicBool,
}

impl<T> Default for Mailbox<T> {
    fn default() -> Self {
        Self { items: Lock::default(), has_items: AtomicBool::new(false) }
    }
}

impl<T> Mailbox<T> {
    #[inline(always)]
    pub fn send(&self, items: impl IntoIterator<Item = T>) {
        let mut list = self.items.lock();
        // `extend` would copy each item by way of the stack, and stall the processor.
        items.into_iter().for_each(|item| list.push(item));
        self.has_items.store(true, Ordering::Release);
    }

    #[inline(always)]
    pub fn has_items(&self) -> bool {
        self.has_items.load(Ordering::Acquire)
    }

    /// Takes the items, and leaves an empty list in their place.
    pub fn swap(&self, empty: &mut Vec<T>) {
        let mut list = self.items.lock();
        std::mem::swap(&mut *list, empty);
        self.has_items.store(false, Ordering::Release);
    }

    pub fn fit(&self, items: usize) {
        self.items.lock().fit(items);
    }

    pub fn bytes(&self) -> usize {
        self.items.lock().bytes()
    }
}

#[derive(Default)]
pub(crate) struct Inbox {
    pub wake_ups: Mailbox<WakeUp>,
    pub drops: Mailbox<Dropped>,
}
