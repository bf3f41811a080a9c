//! The queue of waiters behind each kind of message. Its nodes lie in the waiters' own frames, so
//! waiting allocates nothing, and a waiter that is dropped unlinks itself.

use std::pin::Pin;
use std::sync::MutexGuard;

use pin_list::id::Checked;
use pin_list::{Node, NodeData, PinList};

use crate::behaviour::Reason;
use crate::scheduler::{Pass, Waker};
use crate::sync::Lock;

type Types<V> = dyn pin_list::Types<Id = Checked, Protected = Waker, Removed = V, Unprotected = ()>;

/// What a kind of message keeps beside its waiters.
pub(super) trait Contents: Sized {
    /// What a waiter is handed when it is woken.
    type Handed: 'static;

    const REASON: Reason;

    /// Called when a waiter was woken, but will not act on it.
    fn pass_on(_: &mut Queue<Self>) {}
}

pub(super) struct Queue<C: Contents> {
    pub contents: C,
    waiters: PinList<Types<C::Handed>>,
    len: usize,
}

impl<C: Contents> Queue<C> {
    pub fn shared(contents: C) -> Lock<Self> {
        Lock::new(Self { contents, waiters: PinList::new(Checked::new()), len: 0 })
    }

    /// The number of waiters.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Hands `value` to the longest waiter, if there is one, and gives its waker.
    #[inline]
    fn hand_over(&mut self, value: C::Handed) -> Option<Waker> {
        let waker = self.waiters.cursor_front_mut().remove_current(value).ok()?;
        self.len -= 1;
        Some(waker)
    }

    /// Wakes the longest waiter, if there is one.
    #[inline]
    pub fn wake_one(&mut self, value: C::Handed) {
        self.hand_over(value).inspect(|waker| waker.wake(C::REASON));
    }

    /// Wakes all waiters but the last `spare`, each with a `value`.
    #[inline]
    pub fn wake_many(&mut self, spare: usize, mut value: impl FnMut() -> C::Handed) {
        Waker::wake_all(
            C::REASON,
            || if self.len > spare { self.hand_over(value()) } else { None },
        );
    }
}

pin_project_lite::pin_project! {
    /// One behaviour's place in a queue.
    pub(super) struct Waiter<'a, C: Contents> {
        queue: &'a Lock<Queue<C>>,
        #[pin]
        node: Node<Types<C::Handed>>,
    }

    impl<C: Contents> PinnedDrop for Waiter<'_, C> {
        fn drop(this: Pin<&mut Self>) {
            let this = this.project();
            if let Some(node) = this.node.initialized_mut() {
                let mut queue = this.queue.lock();
                let (left, ()) = node.reset(&mut queue.waiters);
                match left {
                    NodeData::Linked(_) => queue.len -= 1,
                    NodeData::Removed(_) => C::pass_on(&mut queue),
                }
                // A value that was handed over is dropped after the lock is let go.
                drop(queue);
            }
        }
    }
}

impl<'a, C: Contents> Waiter<'a, C> {
    #[inline]
    pub fn new(queue: &'a Lock<Queue<C>>) -> Self {
        Self { queue, node: Node::new() }
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'a, Queue<C>> {
        self.queue.lock()
    }

    /// Has the running fiber woken through `queue`, unless it is in line already.
    #[inline]
    pub fn line_up(self: Pin<&mut Self>, queue: &mut Queue<C>, at_front: bool) {
        let node = self.project().node;
        if node.is_initial() {
            let waker = Pass::current(|pass| pass.waker());
            if at_front {
                queue.waiters.push_front(node, waker, ());
            } else {
                queue.waiters.push_back(node, waker, ());
            }
            queue.len += 1;
        }
    }

    /// What it was handed, if it has been woken. It is then out of line.
    #[inline]
    pub fn take(self: Pin<&mut Self>, queue: &Queue<C>) -> Option<C::Handed> {
        let (handed, ()) =
            self.project().node.initialized_mut()?.take_removed(&queue.waiters).ok()?;
        Some(handed)
    }
}
