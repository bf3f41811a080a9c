//! Links pieces into the ring of each queue, and keeps the free ones.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::NonNull;

use super::QueueId;
use super::piece::{PIECE, Piece, Slot};
use crate::collections::Storage;
use crate::raw::CellVec;
use crate::raw::node::Header;
use crate::raw::pool::Pool;

pub(in crate::raw) struct Queues<R> {
    /// For each queue, the `slot_at` the end of its last piece's filled slots, or null if it has no piece. So a tail is
    /// aligned like a piece exactly if there is no room at it.
    pub(super) tails: CellVec<*mut Slot<R>>,
    free: Cell<Option<NonNull<Piece<R>>>>,
    pool: Pool,
}

impl<R> Default for Queues<R> {
    fn default() -> Self {
        Self { tails: CellVec::default(), free: Cell::new(None), pool: Pool::default() }
    }
}

impl<R> Queues<R> {
    /// The last piece of a queue. This brings its `end` and its `users` up to date.
    #[inline]
    pub(super) fn last(&self, queue: QueueId) -> Option<&Piece<R>> {
        let tail = NonNull::new(self.tails.get(queue.0 as usize)?)?;
        // SAFETY: the byte before a tail is in a piece of this pool, which frees none while it is borrowed.
        let last = unsafe { Piece::around(tail.byte_sub(1)) };
        last.fill_to(((tail.addr().get() - last.slot_at(0).addr()) / size_of::<Slot<R>>()) as u32);
        Some(last)
    }

    #[inline]
    pub(super) fn set_last(&self, queue: QueueId, last: Option<&Piece<R>>) {
        let tail = last.map_or(std::ptr::null_mut(), |last| last.slot_at(last.end.get() as usize));
        self.tails.set(queue.0 as usize, tail);
    }

    #[inline]
    pub(super) fn is_last(&self, piece: &Piece<R>) -> bool {
        let tail = self.tails.get(piece.queue.get().0 as usize).unwrap_or_default();
        tail.addr().wrapping_sub(1) & !(size_of::<Piece<R>>() - 1)
            == std::ptr::from_ref(piece).addr()
    }

    /// The piece after this one in its queue.
    #[inline]
    pub(super) fn after<'a>(&self, piece: &'a Piece<R>) -> Option<&'a Piece<R>> {
        (!self.is_last(piece)).then(|| piece.next())
    }

    pub(super) fn pieces(&self, queue: QueueId) -> impl Iterator<Item = &Piece<R>> {
        let last = self.last(queue);
        let after = move |piece: &&Piece<R>| last.is_some_and(|last| !std::ptr::eq(last, *piece));
        std::iter::successors(last.map(Piece::next), move |piece| {
            after(piece).then(|| piece.next())
        })
    }

    /// Adds a piece to the end of a queue whose last piece is full. It gives the first slot, which the caller must fill.
    #[cold]
    #[inline(never)]
    #[cold_call]
    pub(super) fn grow(&self, queue: QueueId) -> *mut Slot<R> {
        let tail = self.tails.get(queue.0 as usize).expect("segue bug: there is no such queue");
        // SAFETY: the free list holds only pieces of this pool, which frees none while it is borrowed.
        let piece = unsafe { self.free.get().unwrap_or_else(|| self.cut()).as_ref() };
        self.free.set(Some(piece.next.get()).filter(|next| *next != piece.into()));
        piece.queue.set(queue);
        piece.start.set(0);
        piece.end.set(1);
        piece.users.set(1);
        // SAFETY: as in `last`.
        match NonNull::new(tail).map(|tail| unsafe { Piece::around(tail.byte_sub(1)) }) {
            Some(last) => {
                last.fill_to(PIECE as u32);
                piece.link(last.next());
                last.link(piece);
            }
            None => piece.link(piece),
        }
        self.tails.set(queue.0 as usize, piece.slot_at(1));
        piece.slot_at(0)
    }

    #[cold]
    #[inline(never)]
    #[cold_call]
    fn cut(&self) -> NonNull<Piece<R>> {
        let blocks = self.pool.cut(Layout::new::<Piece<R>>(), |block| {
            let (piece, zero) = (block.cast::<Piece<R>>(), || Cell::new(0));
            let blank = |_| Slot { node: Cell::new(None), key: Cell::new(0), order: Cell::new(0) };
            let (previous, next, queue) = (piece.into(), piece.into(), QueueId::NONE.into());
            let slots = std::array::from_fn(blank);
            let new = Piece {
                previous,
                next,
                queue,
                start: zero(),
                end: zero(),
                users: zero(),
                padding: [0; _],
                slots,
            };
            // SAFETY: the block is new, and has the layout of a piece.
            unsafe { piece.write(new) };
        });
        // SAFETY: each has just been made a piece.
        blocks.for_each(|block| self.list_as_free(unsafe { block.cast().as_ref() }));
        self.free.get().expect("at least one piece was cut")
    }

    fn list_as_free(&self, piece: &Piece<R>) {
        piece.queue.set(QueueId::NONE);
        piece.next.set(self.free.replace(Some(piece.into())).unwrap_or(piece.into()));
    }

    /// Counts off one user of a piece, and frees the piece if that was the last.
    #[inline]
    pub(super) fn release(&self, piece: &Piece<R>) {
        piece.users.update(|users| users.wrapping_sub(1));
        if piece.users.get().cast_signed() <= 0 {
            self.unlink_if_unused(piece);
        }
    }

    #[cold]
    #[inline(never)]
    #[cold_call]
    fn unlink_if_unused(&self, piece: &Piece<R>) {
        let previous = piece.previous();
        if self.is_last(piece) {
            self.last(piece.queue.get());
            if piece.users.get() != 0 {
                return;
            }
            self.set_last(piece.queue.get(), Some(previous).filter(|it| !std::ptr::eq(*it, piece)));
        }
        previous.link(piece.next());
        self.list_as_free(piece);
    }

    fn for_each_piece(&self, mut visit: impl FnMut(&Piece<R>)) {
        // SAFETY: every block of this pool is a piece.
        self.pool.for_each_block(|block, _| visit(unsafe { block.cast().as_ref() }));
    }

    /// Whether the slot that a node points to has that node, and is in a queue. It is `true` if the node has no slot.
    pub fn holds(&self, node: &Header<R>) -> bool {
        let Some(slot) = node.slot.get() else { return true };
        // SAFETY: a node's slot is in a piece of its arena, which lasts as long as the node is borrowed.
        let (piece, slot) = unsafe { (Piece::around(slot), slot.as_ref()) };
        piece.queue.get() != QueueId::NONE && slot.node.get() == Some(node.into())
    }

    /// Whether the queues lead only to pieces that are in use, and all pieces only to nodes.
    pub fn is_whole(&self, is_node: impl Fn(NonNull<Header<R>>) -> bool) -> bool {
        let is_used = |piece: &Piece<R>| piece.queue.get() != QueueId::NONE;
        let queues = (0..self.tails.len() as u32).map(QueueId);
        let mut is_whole = queues.filter_map(|queue| self.last(queue)).all(is_used);
        self.for_each_piece(|piece| {
            is_whole &= !is_used(piece) || is_used(piece.next()) && is_used(piece.previous());
            is_whole &= piece.slots.iter().filter_map(|slot| slot.node.get()).all(&is_node);
        });
        is_whole
    }

    /// Frees the chunks that have only free pieces.
    ///
    /// # Safety
    ///
    /// `is_whole` is true, and so is `holds` for each node that has a slot.
    pub unsafe fn shrink(&mut self) {
        self.free.set(None);
        // SAFETY: every block of this pool is a piece.
        let queue_of =
            |block: NonNull<u8>| unsafe { block.cast::<Piece<R>>().as_ref() }.queue.get();
        // SAFETY: only free pieces point to free pieces, and the links of those that stay are set anew.
        unsafe { self.pool.retain(|block| queue_of(block) != QueueId::NONE) };
        self.for_each_piece(|piece| {
            if piece.queue.get() == QueueId::NONE {
                piece.previous.set(piece.into());
                self.list_as_free(piece);
            }
        });
    }

    /// Holds room for so many nodes in so many queues. A piece may be left with one node, so this is
    /// enough only for the usual ways of leaving a queue.
    pub fn reserve(&mut self, nodes: usize, queues: usize) {
        let pieces = (4 * nodes.div_ceil(PIECE) + queues).min(nodes);
        self.pool.reserve(pieces * size_of::<Piece<R>>(), 1);
    }

    pub fn bytes(&self) -> usize {
        self.pool.bytes() + self.tails.bytes()
    }
}
