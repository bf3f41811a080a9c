//! What any thread may send to a scheduler without holding it: wake-ups, and word of dropped guards.

use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use crate::behaviour::{CoroutineId, HoldId, PhaseId, Ticket};
use crate::collections::{Lock, Storage};
use crate::tree::Flags;

/// Something that sets items aside for the waiters that it wakes, as a channel does.
pub(crate) trait Reserves: Send + Sync {
    /// Gives up one reservation, and offers its item to the next waiter.
    fn release(self: Arc<Self>);

    /// Whether any of its waiters is at home in another phase than this one.
    fn has_waiter_outside(&self, home: PhaseId) -> bool;
}

/// The right to one reserved item. Dropping it passes the item on to the next waiter. The default is a claim
/// to nothing.
#[derive(Default)]
pub(crate) struct Claim(Option<Arc<dyn Reserves>>);

impl Claim {
    #[inline]
    pub fn new(source: Arc<dyn Reserves>) -> Self {
        Self(Some(source))
    }

    #[inline]
    pub fn is_some(&self) -> bool {
        self.0.is_some()
    }

    /// Whether passing it on could help, if its holder is at home in a phase that is not being run.
    pub fn has_waiter_outside(&self, home: PhaseId) -> bool {
        self.0.as_ref().is_some_and(|source| source.has_waiter_outside(home))
    }

    /// Uses the claim up, and says whether it was to anything. The caller must account for its reservation.
    #[inline(always)]
    pub fn redeem(mut self) -> bool {
        self.0.take().is_some()
    }
}

impl Drop for Claim {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(source) = self.0.take() {
            source.release();
        }
    }
}

pub(crate) struct WakeUp {
    pub ticket: Ticket,
    pub claim: Claim,
}

/// A guard that has been dropped.
#[derive(Clone, Copy)]
pub(crate) enum Dropped {
    StopGuard(CoroutineId),
    Hold(HoldId),
}

/// A list that any thread can add to, and that the scheduler can find empty without taking a lock.
pub(super) struct Mailbox<T> {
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
    fn send(&self, add: impl FnOnce(&mut Vec<T>)) {
        let mut list = self.items.lock();
        add(&mut list);
        self.has_items.store(true, Ordering::Release);
    }

    #[inline(always)]
    pub fn has_items(&self) -> bool {
        self.has_items.load(Ordering::Acquire)
    }

    /// Moves the items to the end of a list.
    #[inline]
    pub fn move_to(&self, taken: &mut Vec<T>) {
        let mut list = self.items.lock();
        if taken.is_empty() {
            std::mem::swap(&mut *list, taken)
        } else {
            taken.append(&mut list)
        }
        self.has_items.store(false, Ordering::Release);
    }
}

/// Says that the inbox has something in it, or that there are cleanups to run. One flag stands for all of that,
/// so that a step ends with one test.
///
/// It is stored as the flags of the nodes that may not simply be resumed, which are all flags while it is raised.
pub(super) struct Attention {
    flags: AtomicU32,
    /// What `flags` is while it is not raised.
    lowered: AtomicU32,
}

impl Default for Attention {
    fn default() -> Self {
        Self { flags: Flags::NEEDS_CARE.0.into(), lowered: Flags::NEEDS_CARE.0.into() }
    }
}

impl Attention {
    #[inline]
    pub fn is_raised(&self) -> bool {
        self.flags.load(Ordering::Relaxed) == u32::MAX
    }

    /// Whether it is raised, or else a node with these flags needs care anyway.
    #[inline]
    pub fn holds_up(&self, flags: Flags) -> bool {
        flags.has(Flags(self.flags.load(Ordering::Relaxed)))
    }

    #[inline]
    pub fn raise(&self) {
        self.flags.store(u32::MAX, Ordering::Release);
    }

    /// The caller must then look at all that the flag stands for. Swapping makes sure that it sees whatever
    /// another thread sent before raising the flag.
    #[inline]
    pub fn lower(&self) {
        self.flags.swap(self.lowered.load(Ordering::Relaxed), Ordering::AcqRel);
    }

    /// Has the nodes with these flags count as needing care, once it has next been lowered.
    pub fn watch(&self, flags: Flags) {
        self.lowered.store(flags.0, Ordering::Relaxed);
        self.raise();
    }
}

#[derive(Default)]
pub(crate) struct Inbox {
    attention: Attention,
    pub(super) wake_ups: Mailbox<WakeUp>,
    pub(super) drops: Mailbox<Dropped>,
    /// Whether the scheduler is gone. It changes only under the lock of `wake_ups`.
    is_closed: AtomicBool,
}

impl Inbox {
    /// Sends a wake-up, and says whether it did. If the scheduler is gone, it uses up the claim instead.
    #[inline(always)]
    pub fn send_one(&self, ticket: Ticket, claim: Claim) -> bool {
        // Nothing below panics. A claim that had to be dropped then would be copied by way of the stack.
        let claim = ManuallyDrop::new(claim);
        let mut list = self.wake_ups.items.lock();
        // A closed inbox has no room.
        if list.len() == list.capacity() && !self.make_room(&mut list) {
            ManuallyDrop::into_inner(claim).redeem();
            return false;
        }
        _ = list.push_within_capacity(WakeUp { ticket, claim: ManuallyDrop::into_inner(claim) });
        self.wake_ups.has_items.store(true, Ordering::Release);
        drop(list);
        self.attention.raise();
        true
    }

    /// Says whether it did, which it does unless the inbox is closed.
    #[cold]
    #[inline(never)]
    #[cold_call]
    fn make_room(&self, list: &mut Vec<WakeUp>) -> bool {
        let is_open = !self.is_closed.load(Ordering::Relaxed);
        list.reserve(is_open.into());
        is_open
    }

    /// Sends wake-ups that have no claims.
    #[inline]
    pub fn send_all(&self, tickets: &[Ticket]) {
        let wake_ups = tickets.iter().map(|&ticket| WakeUp { ticket, claim: Claim::default() });
        self.wake_ups.send(|list| {
            if !self.is_closed.load(Ordering::Relaxed) {
                list.extend(wake_ups)
            }
        });
        self.attention.raise();
    }

    pub fn note_drop(&self, dropped: Dropped) {
        self.drops.send(|list| list.push(dropped));
        self.attention.raise();
    }

    #[inline]
    pub(super) fn attention(&self) -> &Attention {
        &self.attention
    }

    /// Refuses wake-ups from now on, gives up the claims that are here, and frees the lists. A message or a guard may
    /// keep the inbox for long after its scheduler.
    pub(super) fn close(&self) {
        let mut list = self.wake_ups.items.lock();
        self.is_closed.store(true, Ordering::Relaxed);
        let undelivered = std::mem::take(&mut *list);
        drop(list);
        drop(undelivered);
        self.drops.items.lock().fit(0);
    }
}

impl Storage for Arc<Inbox> {
    fn fit(&mut self, items: usize) {
        self.wake_ups.items.lock().fit(items);
        self.drops.items.lock().fit(items);
    }

    fn bytes(&self) -> usize {
        self.wake_ups.items.lock().bytes() + self.drops.items.lock().bytes()
    }
}
