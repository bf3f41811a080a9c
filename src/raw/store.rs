//! Hands out the blocks of nodes, takes them back, and gives chunks back to the heap.

use std::alloc::Layout;
use std::cell::{Cell, OnceCell};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};

use elsa::FrozenVec;

use super::body::VTable;
use super::node::{Contents, Header, Holds, Link};
use super::pool::Pool;
use super::queue::Queues;
use super::sanitizer;

/// The size of a small block is a multiple of this.
const GRAIN: usize = 8;
const SMALL_SIZES: usize = 256;
/// A small block is aligned as strictly as its size allows, up to this.
const SMALL_ALIGN: usize = 64;
/// The most sizes of block that a reservation allows for.
const RESERVED_SIZES: usize = 128;

/// The blocks that share a free list.
#[derive(Clone, Copy, PartialEq)]
#[repr(C)]
pub(super) struct Class {
    /// Its position among the small sizes. It is out of range for any other.
    small: usize,
    block: Layout,
}

impl Class {
    /// The class whose blocks fit `layout`. A large size is rounded up by at most a sixteenth.
    pub const fn of(layout: Layout) -> Self {
        const fn max(a: usize, b: usize) -> usize {
            if a > b { a } else { b }
        }

        let size = layout.size().next_multiple_of(max(layout.align(), GRAIN));
        let (small, size, align) = if size < SMALL_SIZES * GRAIN && layout.align() <= SMALL_ALIGN {
            (size / GRAIN, size, 1 << (size | SMALL_ALIGN).trailing_zeros())
        } else {
            let step = max(size.next_power_of_two() / 32, layout.align());
            (usize::MAX, size.next_multiple_of(step), layout.align())
        };
        let Ok(block) = Layout::from_size_align(size, align) else {
            panic!("a frame fits in memory")
        };
        Self { small, block }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.block.size()
    }
}

/// The address of a node, which may be kept for any time and sent to any thread.
///
/// It does not keep the node alive. Once that is freed, it may come to name another in the same block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C, packed(4))]
pub(crate) struct Weak {
    header: *mut (),
    epoch: u32,
}

// SAFETY: the pointer is followed only by `Store::upgrade`, on the thread that has its arena.
unsafe impl Send for Weak {}
// SAFETY: as for `Send`.
unsafe impl Sync for Weak {}

impl Default for Weak {
    /// One that names no node, since no arena has this epoch.
    fn default() -> Self {
        Self { header: std::ptr::null_mut(), epoch: 0 }
    }
}

impl Weak {
    #[inline]
    pub fn address(self) -> usize {
        self.header.addr()
    }
}

/// A number that no other call has given, and that is not zero.
fn new_epoch() -> u32 {
    static LATEST: AtomicU64 = AtomicU64::new(0);
    let epoch = u32::try_from(LATEST.fetch_add(1, Ordering::Relaxed) + 1);
    epoch.expect("a process can make and shrink schedulers four billion times")
}

/// The free list of a class that is not small. It has no layout until it is first used.
struct LargeList<R> {
    block: OnceCell<Layout>,
    first: Link<R>,
}

/// All the nodes and queues of one arena.
pub(super) struct Store<R> {
    /// The node whose code is running or ran last. It may have been freed since.
    pub running: Cell<NonNull<Header<R>>>,

    /// It is unique to this store, and changes whenever chunks may have been freed.
    epoch: u32,
    pub queues: Queues<R>,
    /// Each free list runs through the `contents` of its blocks.
    small: [Link<R>; SMALL_SIZES],
    large: FrozenVec<Box<[LargeList<R>; RESERVED_SIZES]>>,
    pool: Pool,
    /// A header from a `Box`, which stands for the running node when there is none.
    pub nobody: NonNull<Header<R>>,
}

// SAFETY: a store owns all that its pointers lead to, and every body and output is `Send`. It cannot be
// moved while a `Node` exists. A `Vacancy` that stays behind touches only its own frame.
unsafe impl<R: Send> Send for Store<R> {}

impl<R: Default> Store<R> {
    pub fn new() -> Self {
        let nobody = Box::new(Header::new(Contents::new(VTable::NO_FRAME, Holds::Borrowed)));
        let nobody = NonNull::from(Box::leak(nobody));
        Self {
            running: Cell::new(nobody),

            epoch: new_epoch(),
            queues: Queues::default(),
            small: [const { Cell::new(None) }; SMALL_SIZES],
            large: FrozenVec::new(),
            pool: Pool::default(),
            nobody,
        }
    }

    /// A block of this class, whose contents are `TAKEN`.
    #[inline(always)]
    pub fn take(&self, class: &Class) -> NonNull<Header<R>> {
        let list = self.list_of(class);
        let block = list.get().unwrap_or_else(|| self.cut(class));
        // SAFETY: a free list holds only free blocks of this store, which have headers.
        list.set(unsafe { block.as_ref() }.contents.replace(Contents::TAKEN).next_free());
        mark_frame(block, class.block, true);
        block
    }

    /// Fills the free list of a class, and gives its first block.
    #[cold]
    #[inline(never)]
    #[cold_call]
    fn cut(&self, class: &Class) -> NonNull<Header<R>> {
        assert!(class.block.size() >= size_of::<Header<R>>());
        assert!(class.block.align() >= align_of::<Header<R>>());
        // SAFETY: the block is new, and fits a header. Nothing else points to it.
        let prepare =
            |block: NonNull<u8>| unsafe { block.cast().write(Header::<R>::new(Contents::TAKEN)) };
        for block in self.pool.cut(class.block, prepare) {
            // SAFETY: the block has just been cut for this class.
            unsafe { self.give_back(block.cast(), class) };
        }
        self.list_of(class).get().expect("at least one block was cut")
    }
}

/// Shows AddressSanitizer whether the part of a block after its header is in use.
#[inline]
fn mark_frame<R>(header: NonNull<Header<R>>, block: Layout, in_use: bool) {
    let frame = header.as_ptr().wrapping_add(1).cast();
    sanitizer::mark(frame, block.size() - size_of::<Header<R>>(), in_use);
}

impl<R> Store<R> {
    #[inline]
    pub fn epoch(&self) -> u32 {
        self.epoch
    }

    #[inline(always)]
    fn list_of(&self, class: &Class) -> &Link<R> {
        self.small.get(class.small).unwrap_or_else(|| self.large_list(class))
    }

    #[cold]
    #[inline(never)]
    #[cold_call]
    fn large_list(&self, class: &Class) -> &Link<R> {
        loop {
            for LargeList { block, first } in self.large.iter().flatten() {
                if *block.get_or_init(|| class.block) == class.block {
                    return first;
                }
            }
            self.add_large_lists();
        }
    }

    fn add_large_lists(&self) {
        self.large.push(Box::new(std::array::from_fn(|_| LargeList {
            block: OnceCell::new(),
            first: Cell::new(None),
        })));
    }

    /// Puts a block on its free list.
    ///
    /// # Safety
    ///
    /// This store cut the block for this class. It is on no free list, and its frame is not in use.
    #[inline(always)]
    pub unsafe fn give_back(&self, block: NonNull<Header<R>>, class: &Class) {
        // SAFETY: every block of this store has a header.
        let contents = &unsafe { block.as_ref() }.contents;
        contents.set(Contents::free(self.list_of(class).replace(Some(block))));
        mark_frame(block, class.block, false);
    }

    #[inline]
    pub fn downgrade(&self, header: NonNull<Header<R>>) -> Weak {
        Weak { header: header.as_ptr().cast(), epoch: self.epoch }
    }

    #[inline(always)]
    pub fn is_recent(&self, weak: Weak) -> bool {
        weak.epoch == self.epoch
    }

    /// The block of this store that a `Weak` names, unless its chunk has been freed.
    #[inline]
    pub fn upgrade(&self, weak: Weak) -> Option<NonNull<Header<R>>> {
        if self.is_recent(weak) {
            // SAFETY: only `downgrade` gives a `Weak` this epoch, and it does so for a header.
            Some(unsafe { NonNull::new_unchecked(weak.header.cast()) })
        } else {
            self.search(weak.address())
        }
    }

    #[cold]
    #[cold_call]
    fn search(&self, address: usize) -> Option<NonNull<Header<R>>> {
        self.pool.find(address).map(NonNull::cast)
    }

    /// Calls `visit` with each block that is a node. `visit` must not take any.
    pub fn for_each_node(&self, mut visit: impl FnMut(NonNull<Header<R>>)) {
        self.pool.for_each_block(|block, _| {
            // SAFETY: the block is one of this store's.
            if unsafe { contents_of::<R>(block.cast()) }.is_node() {
                visit(block.cast());
            }
        });
    }

    /// Whether all the pointers in nodes and in queues lead to nodes and to pieces that are in use.
    pub fn is_whole(&self) -> bool {
        // SAFETY: each link of a node, and each entry of a queue, points to a header of this store.
        let is_linkable = |header| unsafe { contents_of(header) }.is_node();
        let mut is_whole = self.queues.is_whole(is_linkable);
        self.for_each_node(|node| {
            // SAFETY: every block of this store has a header.
            let header = unsafe { node.as_ref() };
            is_whole &= header.links().into_iter().filter_map(Cell::get).all(is_linkable);
            is_whole &= self.queues.holds(header);
        });
        is_whole
    }

    /// Frees the chunks that have nothing in use. If the store is not whole, it frees nothing and
    /// returns `false`.
    pub fn shrink(&mut self) -> bool {
        self.running.set(self.nobody);

        // SAFETY: `nobody` lives as long as the store.
        let nobody = unsafe { self.nobody.as_ref() };
        nobody.links().into_iter().for_each(|link| link.set(None));
        if nobody.slot.get().is_some() || !self.is_whole() {
            return false;
        }
        self.epoch = new_epoch();
        self.small.fill(Cell::new(None));
        self.large.as_mut().clear();
        // SAFETY: every block of this store has a header.
        let is_free = |block: NonNull<u8>| unsafe { contents_of::<R>(block.cast()) }.is_free();
        // SAFETY: no pointer to a free block is followed again.
        // - `&mut self` rules out a `Node`, and the new epoch has each `Weak` looked up in the pool.
        // - The free lists are empty, and `is_whole` has checked the links of nodes and the queues.
        // - The other blocks lose their links below.
        unsafe {
            self.pool.retain(|block| !is_free(block));
            self.queues.shrink();
        }
        self.pool.for_each_block(|block, layout| {
            // SAFETY: every block of this store has a header.
            let header = unsafe { block.cast::<Header<R>>().as_ref() };
            if !header.contents.get().is_node() {
                header.links().into_iter().for_each(|link| link.set(None));
                header.slot.set(None);
            }
            if is_free(block) {
                // SAFETY: the lists were emptied, and the class of a class's layout is that class.
                unsafe { self.give_back(block.cast(), &Class::of(layout)) };
            }
        });
        true
    }

    /// Holds room for so many nodes, whose frames take so many bytes in all.
    pub fn reserve(&mut self, nodes: usize, frame_bytes: usize) {
        if nodes > 0 || frame_bytes > 0 {
            if self.large.is_empty() {
                self.add_large_lists();
            }
            self.pool.reserve(nodes * size_of::<Header<R>>() + frame_bytes, RESERVED_SIZES);
        }
    }

    pub fn pool_bytes(&self) -> usize {
        self.pool.bytes()
    }
}

/// # Safety
///
/// `header` is one of a store that is borrowed.
unsafe fn contents_of<R>(header: NonNull<Header<R>>) -> Contents {
    // SAFETY: a store that is borrowed frees no chunk, and a block keeps its header.
    unsafe { header.as_ref() }.contents.get()
}

impl<R> Drop for Store<R> {
    /// The chunks that still have nodes are leaked, so that a pinned frame is never freed undropped.
    fn drop(&mut self) {
        self.shrink();
        // SAFETY: `new` made it from a `Box`, and nothing follows a pointer of this store again.
        drop(unsafe { Box::from_raw(self.nobody.as_ptr()) });
    }
}
