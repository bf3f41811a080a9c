//! A node's header, and the handle through which safe code reaches it.
//!
//! ```text
//! ┌───────────────────── Header ─────────────────────┬────────── frame ──────────┐
//! │ links │ record: the scheduler's data │ contents  │ the body, then its output │
//! └──────────────────────────────────────────────────┴───────────────────────────┘
//! ```
//!
//! What a resume reads comes last in the header, so that it shares a cache line with the frame.

use std::any::{Any, TypeId};
use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;

use super::body::{Name, VTable};
use super::queue::Slot;
use crate::collections::prefetch;

/// Makes `'t` invariant, so that the handles of two calls of `Arena::enter` cannot be mixed.
pub(super) type Brand<'t> = PhantomData<fn(&'t ()) -> &'t ()>;

pub(super) type Link<R> = Cell<Option<NonNull<Header<R>>>>;

/// What a frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    /// Its body, which may be resumed.
    Body,
    /// A body or an output that is borrowed, because it is being resumed or dropped.
    Borrowed,
    Output,
    Nothing,
}

/// The address of a vtable, with a `Holds` in its low bits. In a free block it is the address of the
/// next free block instead, with the bit `FREE`.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Contents(*const u8);

impl Contents {
    const FREE: usize = 4;
    const BITS: usize = 7;

    /// A block that has left its free list, and belongs to a `Vacancy` or a `Frame`.
    pub const TAKEN: Self = Self(std::ptr::without_provenance(Self::FREE | 1));

    #[inline]
    pub fn new(vtable: &'static VTable, holds: Holds) -> Self {
        const { assert!(align_of::<VTable>() > Self::BITS) };
        Self(std::ptr::from_ref(vtable).cast::<u8>().wrapping_add(holds as usize))
    }

    #[inline]
    pub fn free<R>(next: Option<NonNull<Header<R>>>) -> Self {
        let next = next.map_or(std::ptr::null(), |next| next.as_ptr().cast_const());
        Self(next.cast::<u8>().wrapping_add(Self::FREE))
    }

    /// These contents of a node, for a frame that has gone from holding one thing to holding another.
    #[inline]
    pub fn changed(self, from: Holds, to: Holds) -> Self {
        Self(self.0.wrapping_sub(from as usize).wrapping_add(to as usize))
    }

    /// The next free block, if these are the contents of a free one.
    #[inline]
    pub fn next_free<R>(self) -> Option<NonNull<Header<R>>> {
        debug_assert!(self.is_free());
        NonNull::new(self.0.wrapping_sub(Self::FREE).cast_mut().cast())
    }

    pub fn is_free(self) -> bool {
        self.0.addr() & Self::BITS == Self::FREE
    }

    /// Whether the block is a node: neither free nor merely taken.
    #[inline]
    pub fn is_node(self) -> bool {
        self.0.addr() & Self::FREE == 0
    }

    /// The vtable, if the block is a node whose frame holds this.
    #[inline]
    pub fn vtable_if(self, holds: Holds) -> Option<&'static VTable> {
        let vtable = self.0.wrapping_sub(holds as usize);
        if vtable.addr() & Self::BITS == 0 {
            // SAFETY: the low bits were `holds`, so the bit `FREE` was not set. Only `new` makes such contents, from a static
            // vtable.
            Some(unsafe { vtable_at(vtable) })
        } else {
            std::hint::cold_path();
            None
        }
    }

    /// The vtable, if the block is a node.
    #[inline]
    pub fn vtable(self) -> Option<&'static VTable> {
        // SAFETY: as in `vtable_if`.
        self.is_node().then(|| unsafe { vtable_at(self.0.map_addr(|it| it & !Self::BITS)) })
    }

    /// The vtable, if the block is a node that can be freed without running any code.
    #[inline]
    pub fn vtable_if_inert(self) -> Option<&'static VTable> {
        self.vtable().filter(|vtable| vtable.is_inert[self.0.addr() % 4])
    }

    /// What the frame holds, if the block is a node.
    #[inline]
    pub fn holds(self) -> Holds {
        match self.0.addr() % 4 {
            0 => Holds::Body,
            1 => Holds::Borrowed,
            2 => Holds::Output,
            _ => Holds::Nothing,
        }
    }
}

/// # Safety
///
/// `address` is that of a static vtable.
#[inline(always)]
unsafe fn vtable_at(address: *const u8) -> &'static VTable {
    // SAFETY: the caller's promise is the one that is needed. The hint saves a test of each `Option` that this goes into.
    unsafe {
        std::hint::assert_unchecked(!address.is_null());
        &*address.cast()
    }
}

/// It is only ever shared. Each link is `None` or points to a header of the same arena.
#[repr(C, align(8))]
pub(super) struct Header<R> {
    pub parent: Link<R>,
    pub next: Link<R>,
    pub child: Link<R>,
    /// Its place in a queue.
    pub slot: Cell<Option<NonNull<Slot<R>>>>,
    pub earlier: Link<R>,
    pub record: R,
    pub contents: Cell<Contents>,
}

impl<R: Default> Header<R> {
    pub fn new(contents: Contents) -> Self {
        let (parent, child, next, earlier, slot, record) = Default::default();
        Self { parent, child, next, earlier, slot, record, contents: Cell::new(contents) }
    }
}

impl<R> Header<R> {
    pub fn links(&self) -> [&Link<R>; 4] {
        [&self.parent, &self.child, &self.next, &self.earlier]
    }
}

/// A handle to one running behaviour. It derefs to the node's record.
///
/// A handle to a node that has been freed is safe to use, but that is a bug, which debug builds report.
pub(crate) struct Node<'t, R>(pub(super) NonNull<Header<R>>, Brand<'t>);

impl<R> Clone for Node<'_, R> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<R> Copy for Node<'_, R> {}

impl<R> PartialEq for Node<'_, R> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<R> Deref for Node<'_, R> {
    type Target = R;

    #[inline]
    fn deref(&self) -> &R {
        debug_assert!(self.is_allocated(), "segue bug: a node was used after it was freed");
        &self.header().record
    }
}

/// Declares the getter and the setter of each link.
macro_rules! links {
    ($($(#[$doc:meta])* $link:ident, $set:ident;)+) => {$(
        $(#[$doc])*
        #[inline]
        pub fn $link(self) -> Option<Self> {
            // SAFETY: a link points to a header of the same arena.
            self.header().$link.get().map(|header| unsafe { Self::new(header) })
        }

        #[inline]
        pub fn $set(self, node: Option<Self>) {
            self.header().$link.set(node.map(|node| node.0));
        }
    )+};
}

impl<R> Node<'_, R> {
    /// # Safety
    ///
    /// `header` is one of the arena whose `enter` made `'t`.
    #[inline]
    pub(super) unsafe fn new(header: NonNull<Header<R>>) -> Self {
        Self(header, PhantomData)
    }

    #[inline]
    pub(super) fn header(&self) -> &Header<R> {
        // SAFETY: the arena is borrowed for `'t`, so it frees no chunk, and a block keeps its header.
        unsafe { self.0.as_ref() }
    }

    links! {
        parent, set_parent;
        /// The first of its children.
        child, set_child;
        /// The next child of the same parent.
        next, set_next;
        /// The last of the arms of a `select!` that may interrupt this node.
        earlier, set_earlier;
    }

    /// Whether it has not been freed, or else its block has been given to a new node.
    #[inline]
    pub fn is_allocated(self) -> bool {
        self.header().contents.get().is_node()
    }

    /// Tells apart the nodes that exist at one time.
    #[inline]
    pub fn address(self) -> usize {
        self.0.addr().get()
    }

    #[inline]
    pub(super) fn vtable(self) -> &'static VTable {
        self.header()
            .contents
            .get()
            .vtable()
            .expect("segue bug: a node was used after it was freed")
    }

    #[inline]
    pub fn holds(self) -> Holds {
        self.header().contents.get().holds()
    }

    /// Whether it can be freed without running any code. Its frame must hold nothing, or else something that is not
    /// borrowed and has no destructor.
    #[inline]
    pub fn is_inert(self) -> bool {
        self.header().contents.get().vtable_if_inert().is_some()
    }

    pub fn name(self) -> Name {
        (self.vtable().name)()
    }

    /// Calls `Body::describe`, if the frame holds a body that is not borrowed.
    pub fn describe(self) -> Option<Box<dyn Any>> {
        let contents = &self.header().contents;
        let vtable = contents.get().vtable_if(Holds::Body)?;
        contents.set(Contents::new(vtable, Holds::Borrowed));
        let _afterwards = Unborrow(contents, Holds::Body);
        // SAFETY: the vtable is for the body that the frame holds, and the frame is now borrowed.
        unsafe { (vtable.describe)(self.0.cast()) }
    }

    pub fn body_type(self) -> TypeId {
        self.vtable().body_type
    }

    /// A number that is quicker to get than `body_type`. Two nodes that have the same one have the
    /// same type of body, but one type may have several.
    #[inline]
    pub fn body_key(self) -> usize {
        self.header().contents.get().0.addr()
    }

    /// Starts loading what a resume reads: the last 72 bytes of the header, and the start of the frame.
    #[inline(always)]
    pub fn prefetch_frame(self) {
        prefetch_range(self.0.as_ptr(), size_of::<Header<R>>().saturating_sub(72), USUAL_FRAME);
    }

    /// Starts loading the link to the earlier arm.
    #[inline(always)]
    pub fn prefetch_earlier(self) {
        prefetch(&raw const self.header().earlier);
    }

    /// Starts loading the whole header, and the start of the frame.
    #[inline(always)]
    pub fn prefetch(self) {
        prefetch_range(self.0.as_ptr(), 0, USUAL_FRAME);
    }

    /// Starts loading more of its frame than `prefetch` does. This reads the header.
    #[inline]
    pub fn prefetch_rest(self) {
        let size = self.header().contents.get().vtable().map_or(0, |vtable| vtable.class.size());
        let mut offset = size.min(size_of::<Header<R>>() + LARGE_FRAME);
        while offset > size_of::<Header<R>>() + USUAL_FRAME {
            prefetch(self.0.as_ptr().wrapping_byte_add(offset - 1));
            offset -= 64;
        }
    }

    /// Drops what the frame holds, which may run any code. It holds nothing afterwards, even if that
    /// panics, in which case this gives the panic.
    ///
    /// # Panics
    ///
    /// If the frame is borrowed.
    #[inline]
    pub fn clear(self) -> std::thread::Result<()> {
        // SAFETY: it is given no store.
        unsafe { self.drop_frame(None) }.map(|_| ())
    }

    /// If it is given the node's own store, it also frees a node that has no children, and says whether it did.
    ///
    /// # Safety
    ///
    /// `store` is the `Store` that the node is in, if it is given.
    #[inline(always)]
    pub(super) unsafe fn drop_frame(self, store: Option<NonNull<()>>) -> std::thread::Result<bool> {
        // SAFETY: the function is that of the node's own type, and the caller vouches for the store.
        unsafe { (self.vtable().drop)(self.0.cast(), store) }
    }
}

/// How much of a frame of unknown size is prefetched.
pub(super) const USUAL_FRAME: usize = 32;
/// The most of a frame that is ever prefetched.
const LARGE_FRAME: usize = 256;

/// Starts loading a header from the offset `start` on, and so many bytes of its frame. It may be null, since it is never followed.
#[inline(always)]
pub(super) fn prefetch_range<R>(header: *const Header<R>, start: usize, frame_bytes: usize) {
    // A block is aligned to 16 bytes, so no cache line begins within its last 16.
    let last = (size_of::<Header<R>>() + frame_bytes).saturating_sub(1) / 16 * 16;
    let mut offset = start;
    while offset < last {
        prefetch(header.wrapping_byte_add(offset));
        offset += 64;
    }
    prefetch(header.wrapping_byte_add(last));
}

/// Has a borrowed frame hold something again when this is dropped, so that a panic cannot leave it borrowed.
pub(super) struct Unborrow<'a>(pub &'a Cell<Contents>, pub Holds);

impl Drop for Unborrow<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.update(|contents| contents.changed(Holds::Borrowed, self.1));
    }
}
