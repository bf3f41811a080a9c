//! The queues that nodes wait in.
//!
//! A queue is an array of nodes in *pieces* of 1 KiB, which form a ring. All queues take their pieces
//! from one pool, so no queue is ever copied to grow. A node knows its slot, and leaves in constant time
//! by blanking it. A piece goes back to the pool when its last node has left.
//!
//! ```text
//!  queue ──────────────────────────────────┐ its tail
//!   ┌─▶ [ a │ · │ b │ c ] ◀──▶ [ d │ e │   │   ] ─┐        · is a node that has left
//!   └─────────────────────────────────────────────┘
//! ```

mod cursor;
mod piece;
mod rings;

pub(crate) use cursor::{Cursor, Place};
pub(crate) use piece::PIECE;
pub(super) use piece::Slot;
use piece::{Piece, prefetch_piece};
pub(super) use rings::Queues;

use super::{Node, Tree};
use crate::collections::{Storage, prefetch};

/// Names a queue. Those that were added together have consecutive numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct QueueId(pub u32);

impl QueueId {
    /// Marks a piece that is in no queue.
    const NONE: Self = Self(u32::MAX);

    #[inline]
    pub fn nth(self, offset: usize) -> Self {
        Self(self.0 + offset as u32)
    }
}

/// Where a node waits, and the two numbers that it was queued with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Listing {
    pub queue: QueueId,
    pub key: u64,
    pub order: u64,
}

/// A node, and the two numbers that it was queued with.
pub(crate) struct Entry<'t, R> {
    pub node: Node<'t, R>,
    pub key: u64,
    pub order: u64,
}

impl<R> Node<'_, R> {
    /// Where it waits, if it is in a queue.
    #[inline]
    pub fn listing(self) -> Option<Listing> {
        let slot = self.header().slot.get()?;
        // SAFETY: a node's slot is in a piece of its arena, which is borrowed.
        let (piece, slot) = unsafe { (Piece::around(slot), slot.as_ref()) };
        Some(Listing { queue: piece.queue.get(), key: slot.key.get(), order: slot.order.get() })
    }

    /// Starts loading what it needs in order to leave its queue.
    #[inline]
    pub fn prefetch_listing(self) {
        if let Some(slot) = self.header().slot.get() {
            prefetch(slot.as_ptr());
            prefetch(slot.as_ptr().map_addr(|address| address & !(size_of::<Piece<R>>() - 1)));
        }
    }
}

impl<'t, R> Tree<'t, R> {
    #[inline]
    fn node_in(self, slot: &Slot<R>) -> Option<Node<'t, R>> {
        // SAFETY: each caller has the slot from this arena, and a slot points to a header of its own arena.
        slot.node.get().map(|header| unsafe { Node::new(header) })
    }

    /// Adds so many empty queues, and gives the first.
    pub fn add_queues(self, count: usize) -> QueueId {
        let tails = &self.store.queues.tails;
        let first = tails.len();
        assert!(first + count < QueueId::NONE.0 as usize, "there are too many queues");
        tails.change(|tails| tails.resize(first + count, std::ptr::null_mut()));
        QueueId(first as u32)
    }

    /// Holds room for adding so many more queues.
    pub fn reserve_queues(self, count: usize) {
        self.store.queues.tails.change(|tails| tails.fit(tails.len() + count));
    }

    /// A queue that a cursor is on may not count as empty.
    #[inline]
    pub fn is_empty(self, queue: QueueId) -> bool {
        self.store.queues.tails.get(queue.0 as usize).is_none_or(|tail| tail.is_null())
    }

    /// Puts a node that is in no queue at the back of one.
    #[inline(always)]
    pub fn push(self, node: Node<'t, R>, Listing { queue, key, order }: Listing) {
        self.push_with(node, queue, Some(key), order);
    }

    /// Like `push`. If it is given no key, the node's key is arbitrary.
    #[inline(always)]
    pub fn push_with(self, node: Node<'t, R>, queue: QueueId, key: Option<u64>, order: u64) {
        debug_assert!(node.listing().is_none(), "segue bug: a node was put into two queues");
        let queues = &self.store.queues;
        let slot = match queues.tails.get(queue.0 as usize) {
            Some(tail) if !tail.addr().is_multiple_of(align_of::<Piece<R>>()) => {
                queues.tails.set(queue.0 as usize, tail.wrapping_add(1));
                tail
            }
            _ => queues.grow(queue),
        };
        // SAFETY: a tail that is not aligned is a slot in a piece of this arena, as is what `grow` gives.
        unsafe { Slot::fill(slot, node.0, key, order) };
    }

    /// Takes a node out of its queue, if it is in one.
    #[inline(always)]
    pub fn remove(self, node: Node<'t, R>) {
        if let Some(slot) = node.header().slot.take() {
            // SAFETY: a node's slot is in a piece of its arena, which is borrowed.
            let (piece, slot) = unsafe { (Piece::around(slot), slot.as_ref()) };
            slot.node.set(None);
            self.store.queues.release(piece);
        }
    }

    /// The node at the front of a queue.
    #[inline]
    pub fn first(self, queue: QueueId) -> Option<Node<'t, R>> {
        let last = self.store.queues.last(queue)?;
        let mut piece = last.next();
        loop {
            let mut index = piece.start.get() as usize;
            while index < PIECE {
                if let Some(node) = self.node_in(&piece.slots[index]) {
                    piece.start.set(index as u32);
                    return Some(node);
                }
                index += 1;
            }
            // Only a cursor keeps a piece that has no nodes.
            std::hint::cold_path();
            piece = self.store.queues.after(piece)?;
        }
    }

    /// Moves all the nodes of `from` to the back of `to`. It takes time for each piece.
    #[inline]
    pub fn append(self, to: QueueId, from: QueueId) {
        if !self.is_empty(from) && to != from {
            self.splice(to, from);
        }
    }

    #[inline(never)]
    fn splice(self, to: QueueId, from: QueueId) {
        let queues = &self.store.queues;
        let Some(last) = queues.last(from) else { return };
        queues.pieces(from).for_each(|piece| piece.queue.set(to));
        if let Some(old_last) = queues.last(to) {
            let (first, old_first) = (last.next(), old_last.next());
            old_last.link(first);
            last.link(old_first);
        }
        queues.set_last(to, Some(last));
        queues.set_last(from, None);
    }

    /// Adds nodes that are in no queue to one that is sorted by key and then by order, as they must be too. The nodes
    /// after a newcomer move back only until blank slots have made room. It uses `entries` to work in.
    pub fn merge(self, queue: QueueId, entries: &mut Vec<Entry<'t, R>>) {
        // The nodes that have had to leave their slots are listed behind the newcomers.
        let (mut new, mut moved) = (0..entries.len(), entries.len());
        let mut least_key = entries.first().map_or(u64::MAX, |entry| entry.key);
        // Takes the first entry if it goes before `end`, and otherwise gives its key.
        let mut next_before = |entries: &[Entry<'t, R>], end: (u64, u64)| {
            let rank = |at: usize| entries.get(at).map(|it| (it.key, it.order));
            let is_new =
                !new.is_empty() && rank(moved).is_none_or(|old| rank(new.start) < Some(old));
            let at = if is_new { &mut new.start } else { &mut moved };
            let Some(&Entry { node, key, order }) = entries.get(*at) else { return Err(u64::MAX) };
            if (key, order) >= end {
                return Err(key);
            }
            *at += 1;
            Ok(Entry { node, key, order })
        };
        let put = |piece: &Piece<R>, index: usize, Entry { node, key, order }: Entry<'t, R>| {
            piece.start.set(0);
            // SAFETY: the index is that of a slot, and the piece and the node are of this arena.
            unsafe { Slot::fill(piece.slot_at(index), node.0, Some(key), order) };
        };
        let mut blank = None;
        for piece in self.store.queues.pieces(queue) {
            for (index, slot) in piece.filled().iter().enumerate() {
                let Some(node) = self.node_in(slot) else {
                    blank = Some((piece, index));
                    continue;
                };
                let (mut blank, key, order) = (blank.take(), slot.key.get(), slot.order.get());
                while key >= least_key {
                    let Ok(entry) =
                        next_before(entries, (key, order)).inspect_err(|&it| least_key = it)
                    else {
                        break;
                    };
                    if let Some((piece, index)) = blank.take() {
                        piece.users.update(|users| users.wrapping_add(1));
                        put(piece, index, entry);
                    } else {
                        node.header().slot.set(None);
                        entries.push(Entry { node, key, order });
                        put(piece, index, entry);
                        break;
                    }
                }
            }
        }
        while let Ok(Entry { node, key, order }) = next_before(entries, (u64::MAX, u64::MAX)) {
            self.push(node, Listing { queue, key, order });
        }
    }

    /// Calls `visit` with the nodes of a queue in order, until it returns `false`. It must not change any
    /// queue. This does not read the nodes themselves.
    #[inline]
    pub fn scan(self, queue: QueueId, mut visit: impl FnMut(Entry<'t, R>) -> bool) {
        for piece in self.store.queues.pieces(queue) {
            if !self.store.queues.is_last(piece) {
                prefetch_piece(piece.next.get());
            }
            for slot in piece.filled() {
                if let Some(node) = self.node_in(slot)
                    && !visit(Entry { node, key: slot.key.get(), order: slot.order.get() })
                {
                    return;
                }
            }
        }
    }
}
