//! Puts a behaviour of any type into a node, and resumes it there.
//!
//! A body is written once, resumed in place and dropped in place. Its output then takes its place.

use std::alloc::Layout;
use std::any::{Any, TypeId};
use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::{DropGuard, ManuallyDrop, needs_drop, offset_of};
use std::ops::CoroutineState;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::ptr::NonNull;
use std::thread;

use super::node::{Contents, Header, Holds, Unborrow};
use super::store::{Class, Store};
use super::{Cursor, Handle, Node};

/// What reports call a type of body.
#[derive(Clone, Copy)]
pub(crate) struct Name {
    /// Without one, it is called after `body`.
    pub title: Option<&'static str>,
    /// The name of its type.
    pub body: &'static str,
    /// The same, or else the name of the type of the closure that it calls.
    pub maker: &'static str,
}

/// How a resume ended.
pub(crate) enum Resumed<Y> {
    Yielded(Y),
    /// The frame holds its output.
    Returned(Returned),
}

/// What is known of a node whose body has just returned. The compiler mostly folds it into constants.
#[derive(Clone, Copy)]
pub(crate) struct Returned {
    /// They say that the frame holds an output.
    contents: Contents,
    /// The class of the blocks that have those contents, unless the output has a destructor.
    class: Option<&'static Class>,
}

/// What a node of an `Arena<R, P>` can hold.
///
/// `follow` and `sweep` are compiled for each type, with the body's code inlined into them.
pub(crate) trait Body<R, P>: Send + Sized + 'static {
    type Yield;
    type Output: Send + 'static;

    fn name() -> Name;

    /// Says what it waits for, in a type that the caller knows.
    fn describe(self: Pin<&mut Self>) -> Option<Box<dyn Any>> {
        None
    }

    fn resume<'t>(
        self: Pin<&mut Self>,
        _: Handle<'t, R, P>,
        _: Node<'t, R>,
    ) -> CoroutineState<Self::Yield, Self::Output>;

    /// Acts on the end of a resume, and gives the node that goes on at once.
    fn follow<'t>(
        handle: Handle<'t, R, P>,
        node: Node<'t, R>,
        resumed: Resumed<Self::Yield>,
    ) -> Option<Node<'t, R>>;

    /// Resumes a queue of nodes, of which most are of this type. `is_by_arrival` says whether they are in the order in which they joined.
    fn sweep<'t>(handle: Handle<'t, R, P>, cursor: &Cursor<'t, R>, is_by_arrival: bool);

    /// It is called while a panic is leaving the resume of the running node.
    fn note_panic();
}

/// A pointer whose type only the vtable's functions know.
type Erased = NonNull<()>;

/// What the erased type of a body can do. A node's vtable was made for the `R` and `P` of its arena.
#[repr(C, align(8))]
pub(super) struct VTable {
    /// Takes the arena and the header.
    step: unsafe fn(Erased, Erased) -> Option<Erased>,
    pub class: Class,
    /// Whether the frame can be freed without running any code, for each kind of `Holds`.
    pub is_inert: [bool; 4],
    pub frame_offset: usize,
    pub output_type: TypeId,
    /// Takes the header, and the store if it is to free the node too.
    pub drop: unsafe fn(Erased, Option<Erased>) -> thread::Result<bool>,
    /// Takes the arena and a cursor.
    sweep: unsafe fn(Erased, Erased, bool),
    pub body_type: TypeId,
    pub name: fn() -> Name,
    /// Takes the header of a node whose frame holds a body, and has been borrowed for this call.
    pub describe: unsafe fn(Erased) -> Option<Box<dyn Any>>,
}

impl VTable {
    /// For a header that has no frame, and so always counts as borrowed.
    pub const NO_FRAME: &'static Self = &Self {
        step: |_, _| None,
        class: Class::of(Layout::new::<u8>()),
        is_inert: [false; 4],
        frame_offset: 0,
        output_type: TypeId::of::<()>(),
        drop: |_, _| Ok(false),
        sweep: |_, _, _| (),
        body_type: TypeId::of::<()>(),
        name: || Name { title: None, body: "", maker: "" },
        describe: |_| None,
    };
}

#[repr(C)]
union BodyOrOutput<B, T> {
    body: ManuallyDrop<B>,
    output: ManuallyDrop<T>,
}

#[repr(C)]
struct Block<B: Body<R, P>, R, P> {
    header: Header<R>,
    frame: BodyOrOutput<B, B::Output>,
}

impl<B: Body<R, P>, R, P> Block<B, R, P> {
    const CLASS: &'static Class = &Class::of(Layout::new::<Self>());
    const VTABLE: &'static VTable = &VTable {
        step: Self::step,
        class: *Self::CLASS,
        is_inert: [!needs_drop::<B>(), false, !needs_drop::<B::Output>(), true],
        frame_offset: offset_of!(Self, frame),
        output_type: TypeId::of::<B::Output>(),
        drop: Self::drop,
        sweep: Self::sweep,
        body_type: TypeId::of::<B>(),
        name: B::name,
        // SAFETY: the frame holds a `B`, which is pinned, and nothing else reaches a borrowed frame.
        describe: |block| unsafe { Pin::new_unchecked(&mut *Self::frame::<B>(block)).describe() },
    };

    /// # Safety
    ///
    /// `block` was taken for this type.
    #[inline]
    unsafe fn frame<T>(block: Erased) -> *mut T {
        // SAFETY: the frame is inside the block, and both fields of the union lie at its start.
        unsafe { block.byte_add(offset_of!(Self, frame)).cast().as_ptr() }
    }

    /// # Safety
    ///
    /// `block` is a node of this type in a borrowed arena, and `store` is that arena's.
    unsafe fn drop(block: Erased, store: Option<Erased>) -> thread::Result<bool> {
        // SAFETY: the block begins with its header.
        let header = unsafe { block.cast::<Header<R>>().as_ref() };
        let held = header.contents.get().holds();
        assert!(held != Holds::Borrowed, "segue bug: a frame was dropped while it was running");
        header.contents.set(Contents::new(Self::VTABLE, Holds::Borrowed));
        // This costs nothing if the compiler sees that the destructors cannot panic.
        // SAFETY: `held` says what the frame held, and nothing else reaches or frees a borrowed frame.
        let dropped = catch_unwind(AssertUnwindSafe(|| unsafe {
            match held {
                Holds::Body => Self::frame::<B>(block).drop_in_place(),
                Holds::Output => Self::frame::<B::Output>(block).drop_in_place(),
                Holds::Borrowed | Holds::Nothing => {}
            }
        }));
        header.contents.set(Contents::new(Self::VTABLE, Holds::Nothing));
        dropped?;
        let Some(store) = store.filter(|_| header.child.get().is_none()) else { return Ok(false) };
        // SAFETY: the store cut the block for this class. The block is a node, and its frame holds nothing.
        unsafe { store.cast::<Store<R>>().as_ref().give_back(block.cast(), Self::CLASS) };
        Ok(true)
    }

    /// Resumes the body. If it completes, its output takes its place.
    ///
    /// # Safety
    ///
    /// The node's frame holds a `B`.
    #[inline(always)]
    unsafe fn resume<'t>(handle: Handle<'t, R, P>, node: Node<'t, R>) -> Resumed<B::Yield> {
        /// Stores the output when dropped, so that it is kept even if the body's destructor panics.
        struct Keep<T>(*mut T, ManuallyDrop<T>);

        impl<T> Drop for Keep<T> {
            #[inline]
            fn drop(&mut self) {
                // SAFETY: the body has been dropped, so its place is free for the output. The output
                // is taken only here.
                unsafe { self.0.write(ManuallyDrop::take(&mut self.1)) }
            }
        }

        let (contents, on_panic) =
            (&node.header().contents, DropGuard::new((), |()| B::note_panic()));
        handle.tree().set_running(node);
        contents.update(|contents| contents.changed(Holds::Body, Holds::Borrowed));
        let mut afterwards = Unborrow(contents, Holds::Body);
        // SAFETY:
        // - Nothing else reaches or frees a borrowed frame, so the `&mut B` is unique and stays valid.
        // - The body is pinned: it never moves, and its block is reused only after it is dropped, or if it
        //   has no destructor.
        // - `_keep` is dropped before `afterwards`, so the frame holds its output when it says so.
        let resumed = unsafe {
            let body = Self::frame::<B>(node.0.cast());
            match Pin::new_unchecked(&mut *body).resume(handle, node) {
                CoroutineState::Yielded(value) => Resumed::Yielded(value),
                CoroutineState::Complete(output) => {
                    afterwards.1 = Holds::Output;
                    let _keep = Keep(body.cast(), ManuallyDrop::new(output));
                    body.drop_in_place();
                    Resumed::Returned(Returned {
                        contents: contents.get().changed(Holds::Borrowed, Holds::Output),
                        class: (!needs_drop::<B::Output>()).then_some(Self::CLASS),
                    })
                }
            }
        };
        std::mem::forget(on_panic);
        resumed
    }

    /// # Safety
    ///
    /// `arena` is an `Arena<R, P>` that is borrowed for this call. `header` is that of one of its nodes,
    /// whose frame holds a `B`.
    unsafe fn step(arena: Erased, header: Erased) -> Option<Erased> {
        // SAFETY: the caller vouches for both. `follow` works for any lifetime, so it cannot keep the
        // handles or mix them with others.
        let (handle, node) = unsafe { (Handle::from_erased(arena), Node::new(header.cast())) };
        // SAFETY: the frame holds a `B`.
        let resumed = unsafe { Self::resume(handle, node) };
        B::follow(handle, node, resumed).map(|next| next.0.cast())
    }

    /// # Safety
    ///
    /// `arena` is an `Arena<R, P>` and `cursor` is a `Cursor` on it. Both are borrowed for this call.
    unsafe fn sweep(arena: Erased, cursor: Erased, is_by_arrival: bool) {
        // SAFETY: as in `step`.
        unsafe { B::sweep(Handle::from_erased(arena), cursor.cast().as_ref(), is_by_arrival) }
    }
}

impl<'t, R, P> Handle<'t, R, P> {
    /// Resumes a node and has its type `follow` that. If its frame holds no body that can be resumed,
    /// this calls `otherwise` instead.
    #[inline(always)]
    pub fn step_or(
        self,
        node: Node<'t, R>,
        otherwise: impl FnOnce() -> Option<Node<'t, R>>,
    ) -> Option<Node<'t, R>> {
        let Some(vtable) = node.header().contents.get().vtable_if(Holds::Body) else {
            return otherwise();
        };
        // SAFETY: the brand shows that the node is one of this arena's, so its vtable is for `R` and `P`
        // and for the body that it holds. The node that comes back is one of the same arena.
        unsafe { (vtable.step)(self.erased(), node.0.cast()).map(|next| Node::new(next.cast())) }
    }

    /// Calls the `sweep` of this node's type.
    pub fn sweep_like(self, node: Node<'t, R>, cursor: &Cursor<'t, R>, is_by_arrival: bool) {
        // SAFETY: the brand shows that the vtable is for `R` and `P`, and the cursor is on this arena.
        unsafe { (node.vtable().sweep)(self.erased(), NonNull::from(cursor).cast(), is_by_arrival) }
    }

    /// Like `Tree::take_output`, if the node was made from a `B` by the same code as calls this. That is quicker.
    /// Otherwise it gives what `otherwise` does.
    #[inline(always)]
    pub fn take_output_or<B: Body<R, P>>(
        self,
        node: Node<'t, R>,
        otherwise: impl FnOnce() -> B::Output,
    ) -> B::Output {
        if node.header().contents.get() != Contents::new(Block::<B, R, P>::VTABLE, Holds::Output) {
            return otherwise();
        }
        // SAFETY: a vtable has the id of its type, so no two types share one, and the frame holds the output of a `B`. The rest
        // is as in `take_output`.
        unsafe {
            let output = Block::<B, R, P>::frame::<B::Output>(node.0.cast()).read();
            self.tree().store.give_back(node.0, Block::<B, R, P>::CLASS);
            output
        }
    }

    /// Like `Tree::try_free`, and quicker, but only for a node that is still as it `returned`.
    #[inline(always)]
    pub fn try_free_returned(self, node: Node<'t, R>, returned: Returned) -> bool {
        debug_assert!(node.listing().is_none() && node.child().is_none());
        let class = returned.class.filter(|_| node.header().contents.get() == returned.contents);
        // SAFETY: equal contents mean a node with the same vtable, and so with this class and an output that needs no drop.
        // The brand shows that this store cut the block.
        class.map(|class| unsafe { self.tree().store.give_back(node.0, class) }).is_some()
    }

    /// Takes a block for a `B`.
    #[inline(always)]
    pub fn vacancy<B: Body<R, P>>(self) -> Vacancy<B, R, P>
    where
        R: Default,
    {
        const { assert!(size_of::<Block<B, R, P>>() < 1 << 30, "a behaviour takes less than 1 GiB") };
        let store = self.tree().store;
        let block = store.take(Block::<B, R, P>::CLASS);
        Vacancy { block, epoch: store.epoch(), types: PhantomData }
    }

    /// Like `vacancy`, `fill` and `adopt` in one. A body that need not be dropped on a panic can be built right in its block.
    #[inline(always)]
    pub fn make<B: Body<R, P>>(self, body: ManuallyDrop<B>) -> Node<'t, R>
    where
        R: Default,
    {
        let vacancy = self.vacancy();
        // SAFETY: the block has just been taken from this arena.
        unsafe { vacancy.fill(ManuallyDrop::into_inner(body)).into_node() }
    }

    /// Makes a node of a frame. Its links and its record are as the block's last node left them.
    ///
    /// # Panics
    ///
    /// If the frame's block is from another arena, or was taken before the arena last shrank.
    #[inline(always)]
    pub fn adopt(self, frame: Frame<R, P>) -> Node<'t, R> {
        assert!(frame.epoch == self.tree().store.epoch(), "a frame was made for another scheduler");
        // SAFETY: no two arenas have the same epoch, so the block is one of this arena's.
        unsafe { frame.into_node() }
    }
}

/// Resumes the nodes of one type with no call through their vtables.
pub(crate) struct Resumer<'t, B, R, P> {
    arena: PhantomData<Handle<'t, R, P>>,
    /// Contents that are known to mean a `B` that can be resumed. The compiler may make several copies of a vtable.
    known: Cell<Contents>,
    body: Invariant<B>,
}

impl<'t, B: Body<R, P>, R, P> Resumer<'t, B, R, P> {
    #[inline]
    pub fn new() -> Self {
        Self {
            arena: PhantomData,
            known: Contents::new(Block::<B, R, P>::VTABLE, Holds::Body).into(),
            body: PhantomData,
        }
    }

    /// It gives `None` unless the node's frame holds a `B` that can be resumed.
    #[inline(always)]
    pub fn resume(&self, handle: Handle<'t, R, P>, node: Node<'t, R>) -> Option<Resumed<B::Yield>> {
        if node.header().contents.get() != self.known.get() && !self.learn(node) {
            return None;
        }
        // SAFETY: the frame holds a `B`.
        Some(unsafe { Block::<B, R, P>::resume(handle, node) })
    }

    #[cold]
    #[inline(never)]
    #[cold_call]
    fn learn(&self, node: Node<'t, R>) -> bool {
        let contents = node.header().contents.get();
        let is_known =
            contents.vtable_if(Holds::Body).is_some_and(|it| it.body_type == TypeId::of::<B>());
        if is_known {
            self.known.set(contents);
        }
        is_known
    }
}

type Invariant<T> = PhantomData<fn(T) -> T>;

/// An unused block for a node of `B`. Dropping it leaks the block.
///
/// Taking the block first lets the compiler write a large body straight into it. Otherwise the body
/// would wait on the call stack while the pool looks for memory.
#[must_use]
pub(crate) struct Vacancy<B, R, P> {
    /// It is `TAKEN`, so its chunk stays even if the arena shrinks or is dropped.
    block: NonNull<Header<R>>,
    epoch: u32,
    types: Invariant<(B, R, P)>,
}

impl<B: Body<R, P>, R, P> Vacancy<B, R, P> {
    #[inline(always)]
    pub fn fill(self, body: B) -> Frame<R, P> {
        // SAFETY: the block was taken for this type, and nothing else touches the frame of a taken block.
        unsafe { Block::<B, R, P>::frame::<B>(self.block.cast()).write(body) };
        let vtable = Block::<B, R, P>::VTABLE;
        Frame { block: self.block, vtable, epoch: self.epoch, types: PhantomData }
    }
}

/// A body in its block, which is not a node yet. Dropping it leaks both.
#[must_use]
pub(crate) struct Frame<R, P> {
    block: NonNull<Header<R>>,
    vtable: &'static VTable,
    epoch: u32,
    types: Invariant<(R, P)>,
}

impl<R, P> Frame<R, P> {
    /// # Safety
    ///
    /// The block is one of the arena whose `enter` made `'t`.
    #[inline(always)]
    unsafe fn into_node<'t>(self) -> Node<'t, R> {
        // SAFETY: the caller's promise is the one that is needed.
        let node = unsafe { Node::new(self.block) };
        // The frame holds the body that `fill` wrote, and `Frame` cannot be copied.
        node.header().contents.set(Contents::new(self.vtable, Holds::Body));
        node
    }

    #[cfg(test)]
    pub(super) fn block(&self) -> (NonNull<Header<R>>, &'static Class) {
        (self.block, &self.vtable.class)
    }
}
