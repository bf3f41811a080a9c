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

use std::alloc::Layout;
use std::cell::Cell;
use std::mem::offset_of;
use std::ptr::NonNull;

use super::node::{Header, Link, USUAL_FRAME, prefetch_range};
use super::pool::Pool;
use super::{CellVec, Node, Tree};
use crate::collections::{Storage, prefetch};

/// The number of slots in a piece.
pub(crate) const PIECE: usize = 41;

/// Moving the nodes of a piece costs more than passing over this many blank slots.
const MOST_GAPS: u32 = 8;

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

#[repr(C, align(8))]
pub(super) struct Slot<R> {
    node: Link<R>,
    key: Cell<u64>,
    order: Cell<u64>,
}

/// It is only ever shared. Its pointers lead to pieces and headers of the same arena.
#[repr(C, align(1024))]
struct Piece<R> {
    previous: Cell<NonNull<Self>>,
    /// In a free piece this is the next free one, or the piece itself if it is the last.
    next: Cell<NonNull<Self>>,
    queue: Cell<QueueId>,
    /// The slots before `start`, and those from `end` on, are blank. In the last piece of a queue, `end` is up to date
    /// only after `Queues::last`.
    start: Cell<u32>,
    end: Cell<u32>,
    /// The number of its nodes, and of the cursors that are on it.
    users: Cell<u32>,
    /// It makes the slots end where the piece does.
    padding: [u8; 24 - 2 * size_of::<usize>()],
    slots: [Slot<R>; PIECE],
}

impl<R> Piece<R> {
    /// The piece that a slot is in.
    ///
    /// # Safety
    ///
    /// `slot` came from `slot_at`, for a piece that exists during `'a`.
    #[inline]
    unsafe fn around<'a>(slot: NonNull<Slot<R>>) -> &'a Self {
        const { assert!(size_of::<Self>() == align_of::<Self>()) };
        const { assert!(offset_of!(Self, slots) + PIECE * size_of::<Slot<R>>() == size_of::<Self>()) };
        // SAFETY: a piece is as large as its alignment, and `slot_at` kept the right to reach all of it.
        unsafe { &*slot.as_ptr().map_addr(|address| address & !(size_of::<Self>() - 1)).cast() }
    }

    /// The address of a slot, or of the end of the piece.
    #[inline(always)]
    fn slot_at(&self, index: usize) -> *mut Slot<R> {
        let offset = offset_of!(Self, slots) + index.min(PIECE) * size_of::<Slot<R>>();
        std::ptr::from_ref(self).cast::<Slot<R>>().cast_mut().wrapping_byte_add(offset)
    }

    #[inline]
    fn next(&self) -> &Self {
        // SAFETY: the link leads to a piece of the same arena. Only `shrink` frees one, and it leaves no
        // link to it.
        unsafe { self.next.get().as_ref() }
    }

    #[inline]
    fn previous(&self) -> &Self {
        // SAFETY: as in `next`.
        unsafe { self.previous.get().as_ref() }
    }

    /// Makes `next` the piece after this one.
    #[inline]
    fn link(&self, next: &Self) {
        self.next.set(next.into());
        next.previous.set(self.into());
    }

    #[inline]
    fn filled(&self) -> &[Slot<R>] {
        &self.slots[..PIECE.min(self.end.get() as usize)]
    }
}

impl<R> Slot<R> {
    /// # Safety
    ///
    /// `slot` came from `slot_at`, and is not the end of its piece. That piece and the node are of one borrowed arena.
    #[inline(always)]
    unsafe fn fill(slot: *mut Self, node: NonNull<Header<R>>, key: Option<u64>, order: u64) {
        // SAFETY: the caller's promise is the one that is needed.
        let (slot, filled, header) =
            unsafe { (NonNull::new_unchecked(slot), &*slot, node.as_ref()) };
        filled.node.set(Some(node));
        key.into_iter().for_each(|key| filled.key.set(key));
        filled.order.set(order);
        header.slot.set(Some(slot));
    }
}

pub(super) struct Queues<R> {
    /// For each queue, the `slot_at` the end of its last piece's filled slots, or null if it has no piece. So a tail is
    /// aligned like a piece exactly if there is no room at it.
    tails: CellVec<*mut Slot<R>>,
    free: Cell<Option<NonNull<Piece<R>>>>,
    pool: Pool,
}

impl<R> Default for Queues<R> {
    fn default() -> Self {
        Self { tails: CellVec::default(), free: Cell::new(None), pool: Pool::default() }
    }
}

impl<R> Queues<R> {
    #[inline]
    fn last(&self, queue: QueueId) -> Option<&Piece<R>> {
        let tail = NonNull::new(self.tails.get(queue.0 as usize)?)?;
        // SAFETY: the byte before a tail is in a piece of this pool, which frees none while it is borrowed.
        let last = unsafe { Piece::around(tail.byte_sub(1)) };
        last.end.set(((tail.addr().get() - last.slot_at(0).addr()) / size_of::<Slot<R>>()) as u32);
        Some(last)
    }

    #[inline]
    fn set_last(&self, queue: QueueId, last: Option<&Piece<R>>) {
        let tail = last.map_or(std::ptr::null_mut(), |last| last.slot_at(last.end.get() as usize));
        self.tails.set(queue.0 as usize, tail);
    }

    #[inline]
    fn is_last(&self, piece: &Piece<R>) -> bool {
        let tail = self.tails.get(piece.queue.get().0 as usize).unwrap_or_default();
        tail.addr().wrapping_sub(1) & !(size_of::<Piece<R>>() - 1)
            == std::ptr::from_ref(piece).addr()
    }

    /// The piece after this one in its queue.
    #[inline]
    fn after<'a>(&self, piece: &'a Piece<R>) -> Option<&'a Piece<R>> {
        (!self.is_last(piece)).then(|| piece.next())
    }

    fn pieces(&self, queue: QueueId) -> impl Iterator<Item = &Piece<R>> {
        let last = self.last(queue);
        let after = move |piece: &&Piece<R>| last.is_some_and(|last| !std::ptr::eq(last, *piece));
        std::iter::successors(last.map(Piece::next), move |piece| {
            after(piece).then(|| piece.next())
        })
    }

    /// Adds a piece to the end of a queue whose last piece is full. It gives the first slot, which the caller must fill.
    #[cold]
    #[inline(never)]
    extern "rust-cold" fn grow(&self, queue: QueueId) -> *mut Slot<R> {
        let tail = self.tails.get(queue.0 as usize).expect("segue bug: there is no such queue");
        // SAFETY: the free list holds only pieces of this pool, which frees none while it is borrowed.
        let piece = unsafe { self.free.get().unwrap_or_else(|| self.cut()).as_ref() };
        self.free.set(Some(piece.next.get()).filter(|next| *next != piece.into()));
        piece.queue.set(queue);
        piece.start.set(0);
        // SAFETY: as in `last`.
        match NonNull::new(tail).map(|tail| unsafe { Piece::around(tail.byte_sub(1)) }) {
            Some(last) => {
                last.end.set(PIECE as u32);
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
    extern "rust-cold" fn cut(&self) -> NonNull<Piece<R>> {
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
    fn release(&self, piece: &Piece<R>) {
        piece.users.update(|users| users.wrapping_sub(1));
        if piece.users.get() == 0 {
            self.unlink(piece);
        }
    }

    #[cold]
    #[inline(never)]
    extern "rust-cold" fn unlink(&self, piece: &Piece<R>) {
        let previous = piece.previous();
        if self.is_last(piece) {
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
        unsafe {
            Slot::fill(slot, node.0, key, order);
            Piece::around(NonNull::new_unchecked(slot)).users.update(|users| users.wrapping_add(1));
        }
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

    /// A cursor on the first piece of a queue.
    #[inline]
    pub fn cursor(self, queue: QueueId) -> Cursor<'t, R> {
        let first = self.store.queues.last(queue).map(Piece::next);
        first.inspect(|first| first.users.update(|users| users.wrapping_add(1)));
        Cursor { tree: self, piece: Cell::new(first) }
    }
}

#[inline]
fn prefetch_piece<R>(piece: NonNull<Piece<R>>) {
    for line in (0..size_of::<Piece<R>>()).step_by(64) {
        prefetch(piece.as_ptr().wrapping_byte_add(line));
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

impl<'t, R> Place<'t, R> {
    #[inline(always)]
    pub fn node(&self) -> Option<Node<'t, R>> {
        self.tree.node_in(self.slot)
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
            // While the cursor is on the piece, the count stays above zero.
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
        if let Some(next) = next {
            next.users.update(|users| users.wrapping_add(1));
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
    let mut slots = from.filled();
    // The nodes before the first gap of a piece are in their places already.
    let in_place = match std::ptr::eq(from, to) {
        true => slots.iter().take_while(|slot| slot.node.get().is_some()).count(),
        false => 0,
    };
    slots = &slots[in_place..];
    from.start.set(0);
    from.end.set(in_place as u32);
    let before = to.end.get();
    for slot in slots {
        if let Some(node) = slot.node.take() {
            let index = to.end.replace(to.end.get() + 1) as usize;
            assert!(index < PIECE, "segue bug: the nodes of a piece were miscounted");
            // SAFETY: the index is that of a slot, and both pieces are of one arena.
            unsafe { Slot::fill(to.slot_at(index), node, Some(slot.key.get()), slot.order.get()) };
        }
    }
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
