//! The layout of a piece and its slots.

use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::NonNull;

use super::QueueId;
use crate::collections::prefetch;
use crate::raw::node::{Header, Link};

/// The number of slots in a piece.
pub(crate) const PIECE: usize = 41;

#[repr(C, align(8))]
pub(in crate::raw) struct Slot<R> {
    pub(super) node: Link<R>,
    pub(super) key: Cell<u64>,
    pub(super) order: Cell<u64>,
}

/// It is only ever shared. Its pointers lead to pieces and headers of the same arena.
#[repr(C, align(1024))]
pub(super) struct Piece<R> {
    pub(super) previous: Cell<NonNull<Self>>,
    /// In a free piece this is the next free one, or the piece itself if it is the last.
    pub(super) next: Cell<NonNull<Self>>,
    pub(super) queue: Cell<QueueId>,
    /// The slots before `start`, and those from `end` on, are blank. In the last piece of a queue, `end` is up to date
    /// only after `Queues::last`.
    pub(super) start: Cell<u32>,
    pub(super) end: Cell<u32>,
    /// The number of its nodes, and of the cursors that are on it. A node is counted in when `end` passes its slot, which
    /// spares a push the start of the piece. It is counted off when it leaves, so until then the number may wrap below zero.
    pub(super) users: Cell<u32>,
    /// It makes the slots end where the piece does.
    pub(super) padding: [u8; 24 - 2 * size_of::<usize>()],
    pub(super) slots: [Slot<R>; PIECE],
}

impl<R> Piece<R> {
    /// The piece that a slot is in.
    ///
    /// # Safety
    ///
    /// `slot` came from `slot_at`, for a piece that exists during `'a`.
    #[inline]
    pub unsafe fn around<'a>(slot: NonNull<Slot<R>>) -> &'a Self {
        const { assert!(size_of::<Self>() == align_of::<Self>()) };
        const { assert!(offset_of!(Self, slots) + PIECE * size_of::<Slot<R>>() == size_of::<Self>()) };
        // SAFETY: a piece is as large as its alignment, and `slot_at` kept the right to reach all of it.
        unsafe { &*slot.as_ptr().map_addr(|address| address & !(size_of::<Self>() - 1)).cast() }
    }

    /// The address of a slot, or of the end of the piece.
    #[inline(always)]
    pub fn slot_at(&self, index: usize) -> *mut Slot<R> {
        let offset = offset_of!(Self, slots) + index.min(PIECE) * size_of::<Slot<R>>();
        std::ptr::from_ref(self).cast::<Slot<R>>().cast_mut().wrapping_byte_add(offset)
    }

    #[inline]
    pub fn next(&self) -> &Self {
        // SAFETY: the link leads to a piece of the same arena. Only `shrink` frees one, and it leaves no
        // link to it.
        unsafe { self.next.get().as_ref() }
    }

    #[inline]
    pub fn previous(&self) -> &Self {
        // SAFETY: as in `next`.
        unsafe { self.previous.get().as_ref() }
    }

    /// Moves `end` on, and counts in the nodes that have been pushed since it last moved.
    #[inline]
    pub fn fill_to(&self, end: u32) {
        let pushed = end.wrapping_sub(self.end.replace(end));
        self.users.update(|users| users.wrapping_add(pushed));
    }

    /// Makes `next` the piece after this one.
    #[inline]
    pub fn link(&self, next: &Self) {
        self.next.set(next.into());
        next.previous.set(self.into());
    }

    #[inline]
    pub fn filled(&self) -> &[Slot<R>] {
        &self.slots[..PIECE.min(self.end.get() as usize)]
    }
}

impl<R> Slot<R> {
    /// # Safety
    ///
    /// `slot` came from `slot_at`, and is not the end of its piece. That piece and the node are of one borrowed arena.
    #[inline(always)]
    pub(super) unsafe fn fill(
        slot: *mut Self,
        node: NonNull<Header<R>>,
        key: Option<u64>,
        order: u64,
    ) {
        // SAFETY: the caller's promise is the one that is needed.
        let (slot, filled, header) =
            unsafe { (NonNull::new_unchecked(slot), &*slot, node.as_ref()) };
        filled.node.set(Some(node));
        key.into_iter().for_each(|key| filled.key.set(key));
        filled.order.set(order);
        header.slot.set(Some(slot));
    }
}

#[inline]
pub(super) fn prefetch_piece<R>(piece: NonNull<Piece<R>>) {
    for line in (0..size_of::<Piece<R>>()).step_by(64) {
        prefetch(piece.as_ptr().wrapping_byte_add(line));
    }
}
