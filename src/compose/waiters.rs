//! The queue of waiters behind each kind of message. Its nodes lie in the waiters' own frames, so
//! waiting allocates nothing, and a waiter that is dropped unlinks itself.

use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, MutexGuard};

use pin_list::id::Checked;
use pin_list::{Node, NodeData, PinList};

use crate::behaviour::Reason;
use crate::scheduler::{Pass, Sleeper, Wakers};
use crate::sync::Lock;

type Types<V> =
    dyn pin_list::Types<Id = Checked, Protected = Sleeper, Removed = V, Unprotected = ()>;

/// What a kind of message keeps beside its waiters.
pub(super) trait Contents: Sized {
    /// What a waiter is handed when it is woken.
    type Handed: 'static;

    const REASON: Reason;

    /// Called when a waiter was woken, but will not act on it.
    fn pass_on(_: &mut Queue<Self>) {}
}

pub(super) struct Shared<C: Contents> {
    queue: Lock<Queue<C>>,
    /// Counts the times that every waiter was woken. It changes only under the lock.
    rounds: AtomicU64,
}

impl<C: Contents> Shared<C> {
    pub fn new(contents: C) -> Arc<Self> {
        let (waiters, wakers) = (PinList::new(Checked::new()), Wakers::default());
        let queue = Lock::new(Queue { contents, waiters, wakers, len: 0 });
        Arc::new(Self { queue, rounds: AtomicU64::new(0) })
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, Queue<C>> {
        self.queue.lock()
    }

    /// Wakes all waiters, each with a clone of `value`, but the last with `value` itself.
    #[inline]
    pub fn broadcast(&self, value: C::Handed)
    where
        C::Handed: Clone,
    {
        let mut queue = self.lock();
        queue.wake_many(1, || value.clone());
        if queue.len == 1 {
            queue.wake_one(value);
        }
        if queue.waiters.is_empty() {
            self.rounds.store(self.rounds.load(Ordering::Relaxed) + 1, Ordering::Release);
        }
    }
}

pub(super) struct Queue<C: Contents> {
    pub contents: C,
    waiters: PinList<Types<C::Handed>>,
    wakers: Wakers,
    len: usize,
}

impl<C: Contents> Queue<C> {
    /// The number of waiters.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Wakes the longest waiter, if there is one.
    #[inline]
    pub fn wake_one(&mut self, value: C::Handed) {
        if let Ok(sleeper) = self.waiters.cursor_front_mut().remove_current(value) {
            self.len -= 1;
            self.wakers.wake(sleeper, C::REASON);
        }
    }

    /// Wakes all waiters but the last `spare`, each with a `value`.
    #[inline]
    pub fn wake_many(&mut self, spare: usize, mut value: impl FnMut() -> C::Handed) {
        if self.len <= spare {
            return;
        }
        let mut front = self.waiters.cursor_front_mut();
        self.wakers.wake_all(C::REASON, || {
            let sleeper = front.remove_current((self.len > spare).then(&mut value)?).ok()?;
            self.len -= 1;
            Some(sleeper)
        });
    }
}

pin_project_lite::pin_project! {
    /// One behaviour's place in a queue.
    pub(super) struct Waiter<C: Contents> {
        shared: Arc<Shared<C>>,
        // The queue's `rounds` when it lined up.
        round: u64,
        #[pin]
        node: Node<Types<C::Handed>>,
    }

    impl<C: Contents> PinnedDrop for Waiter<C> {
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            if this.has_lined_up() {
                this.leave();
            }
        }
    }
}

/// A waiter that holds its queue's lock.
pub(super) struct Turn<'a, C: Contents> {
    pub queue: MutexGuard<'a, Queue<C>>,
    rounds: &'a AtomicU64,
    round: &'a mut u64,
    node: Pin<&'a mut Node<Types<C::Handed>>>,
}

impl<C: Contents> Waiter<C> {
    #[inline]
    pub fn new(shared: Arc<Shared<C>>) -> Self {
        Self { shared, round: 0, node: Node::new() }
    }

    /// Whether it is in line, or has been handed something that it has not taken.
    #[inline]
    pub fn has_lined_up(&self) -> bool {
        !self.node.is_initial()
    }

    #[inline(always)]
    pub fn lock(self: Pin<&mut Self>) -> Turn<'_, C> {
        let this = self.project();
        let Shared { queue, rounds } = &**this.shared;
        Turn { queue: queue.lock(), rounds, round: this.round, node: this.node }
    }

    /// Like [`Turn::line_up`], at the back.
    #[inline(never)]
    pub fn line_up(self: Pin<&mut Self>) {
        self.lock().line_up(false);
    }

    /// Like [`Turn::take`]. After a broadcast, this needs no lock.
    #[inline(always)]
    pub fn take(self: Pin<&mut Self>) -> Option<C::Handed> {
        if self.shared.rounds.load(Ordering::Acquire) == self.round {
            return self.take_locked();
        }
        let node = self.project().node.initialized_mut()?;
        // SAFETY: the list was empty at some moment after this node joined it, and only its waiter
        // can put it back. The load above is ordered after every write that took it out.
        Some(unsafe { node.take_removed_unchecked() }.0)
    }

    #[cold]
    fn take_locked(self: Pin<&mut Self>) -> Option<C::Handed> {
        self.lock().take()
    }

    #[inline(never)]
    fn leave(self: Pin<&mut Self>) {
        let Turn { mut queue, node, .. } = self.lock();
        let Some(node) = node.initialized_mut() else { return };
        let (left, ()) = node.reset(&mut queue.waiters);
        match left {
            NodeData::Linked(_) => queue.len -= 1,
            NodeData::Removed(_) => C::pass_on(&mut queue),
        }
        // A value that was handed over is dropped after the lock is let go.
        drop(queue);
    }
}

impl<C: Contents> Turn<'_, C> {
    /// Has the running fiber woken through the queue, unless it is in line already.
    #[inline(always)]
    pub fn line_up(&mut self, at_front: bool) {
        if self.node.is_initial() {
            let queue = &mut *self.queue;
            let sleeper = Pass::current(|pass| pass.sleeper(&mut queue.wakers, queue.len == 0));
            *self.round = self.rounds.load(Ordering::Relaxed);
            if at_front {
                queue.waiters.push_front(self.node.as_mut(), sleeper, ());
            } else {
                queue.waiters.push_back(self.node.as_mut(), sleeper, ());
            }
            queue.len += 1;
        }
    }

    /// What it was handed, if it has been woken. It is then out of line.
    #[inline]
    pub fn take(&mut self) -> Option<C::Handed> {
        let node = self.node.as_mut().initialized_mut()?;
        Some(node.take_removed(&self.queue.waiters).ok()?.0)
    }
}
