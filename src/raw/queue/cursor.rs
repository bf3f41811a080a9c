//! Goes through a queue while nodes join and leave it, and closes its gaps on the way.

use std::cell::Cell;

use super::QueueId;
use super::piece::{PIECE, Piece, Slot, prefetch_piece};
use crate::raw::node::{Header, USUAL_FRAME, prefetch_range};
use crate::raw::{Node, Tree};

/// Moving the nodes of a piece costs more than passing over this many blank slots.
const MOST_GAPS: u32 = 8;

impl<'t, R> Tree<'t, R> {
    /// A cursor on the first piece of a queue.
    #[inline]
    pub fn cursor(self, queue: QueueId) -> Cursor<'t, R> {
        let first = self.store.queues.last(queue).map(Piece::next);
        first.inspect(|first| first.users.update(|users| users.wrapping_add(1)));
        Cursor { tree: self, piece: Cell::new(first) }
    }
}

/// Goes through a queue one piece at a time, while nodes join and leave it.
pub(crate) struct Cursor<'t, R> {
    tree: Tree<'t, R>,
    piece: Cell<Option<&'t Piece<R>>>,
}

/// One slot of the piece that a cursor is on.
pub(crate) struct Place<'t, R> {
    tree: Tree<'t, R>,
    piece: &'t Piece<R>,
    slot: &'t Slot<R>,
    /// The same slot of the next piece. After the last piece of a queue comes the first again.
    ahead: &'t Slot<R>,
}

impl<R> Clone for Place<'_, R> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self { ..*self }
    }
}

impl<'t, R> Place<'t, R> {
    #[inline(always)]
    pub fn node(&self) -> Option<Node<'t, R>> {
        self.tree.node_in(self.slot)
    }

    /// The node that is so many slots further on in this piece, if there is one.
    #[inline(always)]
    pub fn later(&self, slots: usize) -> Option<Node<'t, R>> {
        let index = self.piece.slots.element_offset(self.slot)?;
        self.tree.node_in(self.piece.slots.get(index + slots)?)
    }

    /// Starts loading a node that is further back in the queue.
    #[inline(always)]
    pub fn prefetch_node_ahead(&self) {
        prefetch_range(self.header_ahead(), 0, USUAL_FRAME);
    }

    /// The same for only the last 64 bytes of its header, and a frame of this size.
    #[inline(always)]
    pub fn prefetch_frame_ahead(&self, frame_bytes: usize) {
        prefetch_range(
            self.header_ahead(),
            size_of::<Header<R>>().saturating_sub(64),
            frame_bytes.min(80),
        );
    }

    #[inline(always)]
    fn header_ahead(&self) -> *const Header<R> {
        self.ahead.node.get().map_or(std::ptr::null(), |header| header.as_ptr().cast_const())
    }

    /// Takes its node out of the queue.
    #[inline(always)]
    pub fn take(&self) -> Option<Node<'t, R>> {
        self.node().filter(|&node| self.take_if(node))
    }

    /// Takes a node out of the queue if it is in this slot, and says whether it was.
    #[inline(always)]
    pub fn take_if(&self, node: Node<'t, R>) -> bool {
        let is_here = self.slot.node.get() == Some(node.0);
        if is_here {
            self.slot.node.set(None);
            // The cursor keeps the piece, so this need not free it.
            self.piece.users.update(|users| users.wrapping_sub(1));
            node.header().slot.set(None);
        }
        is_here
    }
}

impl<'t, R> Cursor<'t, R> {
    /// Calls `visit` with each slot from the start of its piece on, those that are filled meanwhile included.
    ///
    /// Before each piece it calls `enter` with the order that the first slot was filled with, and stops if that returns `false`.
    #[inline(always)]
    pub fn for_each(
        &self,
        mut enter: impl FnMut(u64) -> bool,
        mut visit: impl FnMut(Place<'t, R>),
    ) {
        let tree = self.tree;
        while let Some(piece) = self.piece.get().filter(|piece| enter(piece.slots[0].order.get())) {
            let (mut start, next) = (0, piece.next());
            let distance =
                std::ptr::from_ref(next).addr().wrapping_sub(std::ptr::from_ref(piece).addr());
            while start < PIECE
                && let end = self.filled(piece)
                && end > start
            {
                for slot in &piece.slots[start..end] {
                    let ahead = next
                        .slot_at(0)
                        .with_addr(std::ptr::from_ref(slot).addr().wrapping_add(distance));
                    // SAFETY: that is the same slot of the next piece, which stays a piece even if it is freed.
                    visit(Place { tree, piece, slot, ahead: unsafe { &*ahead } });
                }
                start = end;
            }
            self.advance(piece);
        }
    }

    /// The nodes of the piece that lies so many after its own.
    #[inline]
    pub fn ahead(&self, pieces: usize) -> impl Iterator<Item = Node<'t, R>> + use<'t, R> {
        let tree = self.tree;
        let piece = (0..pieces).fold(self.piece.get(), |piece, _| tree.store.queues.after(piece?));
        piece
            .map_or(&[][..], |piece| &piece.slots)
            .iter()
            .filter_map(move |slot| tree.node_in(slot))
    }

    #[inline]
    fn filled(&self, piece: &Piece<R>) -> usize {
        let queues = &self.tree.store.queues;
        if queues.is_last(piece) {
            queues.last(piece.queue.get());
        }
        piece.filled().len()
    }

    /// Closes the gaps in its piece if there are many, keeping the order, and goes on to the next piece.
    #[inline(never)]
    fn advance(&self, piece: &'t Piece<R>) {
        let queues = &self.tree.store.queues;
        let next = queues.after(piece);
        match next {
            Some(next) => next.users.update(|users| users.wrapping_add(1)),
            None => _ = queues.last(piece.queue.get()),
        }
        let (nodes, previous) = (piece.users.get().wrapping_sub(1), piece.previous());
        let fits_before = previous.end.get().saturating_add(nodes) as usize <= PIECE;
        if nodes > 0 && fits_before && !queues.is_last(previous) {
            pack(piece, previous);
        } else if nodes > 0 && nodes + MOST_GAPS < piece.end.get() {
            pack(piece, piece);
        }
        if next.is_none() {
            queues.set_last(piece.queue.get(), Some(piece));
        }
        self.piece.set(next);
        queues.release(piece);
        // The nodes of the two pieces after the next may be prefetched already.
        next.into_iter().for_each(|next| prefetch_piece(next.next().next().next.get()));
    }
}

/// Moves the nodes of `from`, in order, to the end of `to`, or to its front if those are the same piece.
fn pack<R>(from: &Piece<R>, to: &Piece<R>) {
    let is_same = std::ptr::eq(from, to);
    // The nodes before the first gap of a piece are in their places already.
    let slots = from.filled();
    let in_place = slots.iter().take_while(|slot| is_same && slot.node.get().is_some()).count();
    // The gaps cannot be predicted, so the slots that have nodes are first listed without a branch.
    const { assert!(PIECE <= 64) };
    let has_node = |(index, slot): (usize, &Slot<R>)| u64::from(slot.node.get().is_some()) << index;
    let mut left = slots.iter().enumerate().skip(in_place).map(has_node).sum::<u64>();
    from.start.set(0);
    from.end.set(in_place as u32);
    let before = to.end.get();
    let mut index = before as usize;
    // With no bit left, the index is 64, which no slot has.
    while let Some(slot) = slots.get(left.trailing_zeros() as usize)
        && let Some(node) = slot.node.take()
    {
        assert!(index < PIECE, "segue bug: the nodes of a piece were miscounted");
        // SAFETY: the index is that of a slot, and both pieces are of one arena.
        unsafe { Slot::fill(to.slot_at(index), node, Some(slot.key.get()), slot.order.get()) };
        (index, left) = (index + 1, left & (left - 1));
    }
    to.end.set(index as u32);
    let moved = to.end.get() - before;
    from.users.update(|users| users.wrapping_sub(moved));
    to.users.update(|users| users.wrapping_add(moved));
}

impl<R> Drop for Cursor<'_, R> {
    fn drop(&mut self) {
        if let Some(piece) = self.piece.get() {
            self.tree.store.queues.release(piece);
        }
    }
}
