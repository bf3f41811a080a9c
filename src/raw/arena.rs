//! The owner of all nodes and queues, and the handles that lend them out.

use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use super::Node;
use super::node::{Brand, Holds};
use super::store::{Store, Weak};

/// Nodes that each have a record `R`, their queues, and the `P` that schedules them.
pub(crate) struct Arena<R, P> {
    store: Store<R>,
    pub parts: P,
    /// The nodes' vtables were made for exactly this `P`, so the arena must be invariant in it.
    invariant: PhantomData<fn(P) -> P>,
}

impl<R: Default, P> Arena<R, P> {
    /// `make` may add queues.
    pub fn new(make: impl FnOnce(Tree<'_, R>) -> P) -> Self {
        let store = Store::new();
        let parts = make(Tree { store: &store, brand: PhantomData });
        Self { store, parts, invariant: PhantomData }
    }
}

impl<R, P> Arena<R, P> {
    /// Lends the arena to `body`, which must work for any lifetime. So no handle can leave it, be stored
    /// in the parts, or meet a handle from another call.
    #[inline(always)]
    pub fn enter<T>(&self, body: impl for<'t> FnOnce(Handle<'t, R, P>) -> T) -> T {
        body(Handle { arena: self, brand: PhantomData })
    }

    /// Gives back the chunks in which nothing is in use.
    pub fn shrink(&mut self) {
        assert!(self.store.shrink(), "segue bug: a link leads to a node that has been freed");
    }

    /// Holds room for so many nodes, whose frames take so many bytes in all. They may be spread over up
    /// to `queues` queues at a time.
    pub fn reserve(&mut self, nodes: usize, frame_bytes: usize, queues: usize) {
        self.store.reserve(nodes, frame_bytes);
        self.store.queues.reserve(nodes, queues);
    }
}

/// A borrowed arena. It derefs to the parts.
pub(crate) struct Handle<'t, R, P> {
    arena: &'t Arena<R, P>,
    brand: Brand<'t>,
}

impl<'t, R, P> Handle<'t, R, P> {
    #[inline]
    pub fn tree(self) -> Tree<'t, R> {
        Tree { store: &self.arena.store, brand: PhantomData }
    }

    #[inline]
    pub fn parts(self) -> &'t P {
        &self.arena.parts
    }

    /// The arena, for entering it again further down the call stack.
    #[inline]
    pub fn arena(self) -> &'t Arena<R, P> {
        self.arena
    }

    #[inline]
    pub(super) fn erased(self) -> NonNull<()> {
        NonNull::from(self.arena).cast()
    }

    /// # Safety
    ///
    /// `erased` gave the pointer, from a handle of the same types that outlives `'t`. No handle of another
    /// arena has this `'t`.
    #[inline]
    pub(super) unsafe fn from_erased(arena: NonNull<()>) -> Self {
        // SAFETY: the caller's promise is the one that is needed.
        Self { arena: unsafe { arena.cast().as_ref() }, brand: PhantomData }
    }
}

impl<R, P> Clone for Handle<'_, R, P> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<R, P> Copy for Handle<'_, R, P> {}

impl<R, P> Deref for Handle<'_, R, P> {
    type Target = P;

    #[inline]
    fn deref(&self) -> &P {
        &self.arena.parts
    }
}

/// The nodes and queues of a borrowed arena, without its parts.
pub(crate) struct Tree<'t, R> {
    pub(super) store: &'t Store<R>,
    brand: Brand<'t>,
}

impl<R> Clone for Tree<'_, R> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Tree<'_, R> {}

impl<'t, R> Tree<'t, R> {
    /// The node that was last resumed or given to `set_running`.
    #[inline]
    pub fn running(self) -> Node<'t, R> {
        // SAFETY: it is `nobody`, or else `set_running` has taken it from a node of this arena since the
        // arena last shrank.
        unsafe { Node::new(self.store.running.get()) }
    }

    #[inline]
    pub fn set_running(self, node: Node<'t, R>) {
        self.store.running.set(node.0);
    }

    /// A node with a default record, which is never resumed or freed.
    #[inline]
    pub fn nobody(self) -> Node<'t, R> {
        // SAFETY: it is a header that lives as long as the store.
        unsafe { Node::new(self.store.nobody) }
    }

    #[inline]
    pub fn downgrade(self, node: Node<'t, R>) -> Weak {
        self.store.downgrade(node.0)
    }

    /// The node that is now in the block that `weak` names, if there is one.
    #[inline]
    pub fn upgrade(self, weak: Weak) -> Option<Node<'t, R>> {
        // SAFETY: the store gives only its own headers.
        let node = unsafe { Node::new(self.store.upgrade(weak)?) };
        node.is_allocated().then_some(node)
    }

    /// Like `upgrade`, and quicker, but it gives `None` for an address from before the arena last shrank.
    #[inline(always)]
    pub fn upgrade_recent(self, weak: Weak) -> Option<Node<'t, R>> {
        self.store.is_recent(weak).then(|| self.upgrade(weak))?
    }

    /// Starts loading the node that `weak` names, without looking at it.
    #[inline]
    pub fn prefetch(self, weak: Weak) {
        if let Some(header) = self.store.upgrade(weak) {
            // SAFETY: the store gives only its own headers.
            unsafe { Node::<'t, R>::new(header) }.prefetch();
        }
    }

    /// Frees a node if it `is_inert`, and says whether it did.
    #[inline(always)]
    pub fn try_free(self, node: Node<'t, R>) -> bool {
        debug_assert!(node.listing().is_none() && node.child().is_none());
        let Some(vtable) = node.header().contents.get().vtable_if_inert() else { return false };
        // SAFETY: the brand shows that this store cut the block, and it did so for the vtable's class. The
        // block is a node, so it is on no free list. Its frame is neither borrowed nor in need of a drop.
        unsafe { self.store.give_back(node.0, &vtable.class) };
        true
    }

    /// Moves a node's output out and frees the node, if its frame holds an output and that is a `T`.
    #[inline]
    pub fn take_output<T: 'static>(self, node: Node<'t, R>) -> Option<T> {
        debug_assert!(node.listing().is_none() && node.child().is_none());
        let vtable = node.header().contents.get().vtable_if(Holds::Output)?;
        (vtable.output_type == TypeId::of::<T>()).then(|| {
            // SAFETY: a `T` lies at that offset. Once it has been read the frame is not in use, and the rest is as in
            // `try_free`.
            unsafe {
                let output = node.0.byte_add(vtable.frame_offset).cast::<T>().read();
                self.store.give_back(node.0, &vtable.class);
                output
            }
        })
    }

    /// Drops what a node's frame holds, which may run any code. Then it frees the node unless that has children, and says
    /// whether it did. If the drop panics, it gives that panic instead, and leaves the node with an empty frame.
    ///
    /// # Panics
    ///
    /// If the frame is borrowed.
    #[inline(always)]
    pub fn dispose(self, node: Node<'t, R>) -> std::thread::Result<bool> {
        // SAFETY: the brand shows that this is the node's store.
        unsafe { node.drop_frame(Some(NonNull::from(self.store).cast())) }
    }

    /// Calls `visit` with every node, in no particular order. It must not make any.
    #[cfg(any(debug_assertions, test))]
    pub fn for_each_node(self, mut visit: impl FnMut(Node<'t, R>)) {
        // SAFETY: the store gives only its own headers.
        self.store.for_each_node(|header| visit(unsafe { Node::new(header) }));
    }

    /// Whether every link and every entry of a queue leads to a node that has not been freed.
    #[cfg(any(debug_assertions, test))]
    pub fn is_whole(self) -> bool {
        self.store.is_whole()
    }

    /// The bytes held for nodes, in use or not.
    pub fn pool_bytes(self) -> usize {
        self.store.pool_bytes()
    }

    /// The bytes held for queues.
    pub fn queue_bytes(self) -> usize {
        self.store.queues.bytes()
    }
}
