//! Memory for coroutine frames: bumpalo chunks, cut into blocks that free lists recycle.
//!
//! A block never moves. A chunk goes back to the heap only when every one of its blocks is in the
//! free lists of the pool that made it. So a block stays valid even if its pool is dropped first,
//! and freeing a block into another pool only leaks its chunk.

use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr::NonNull;

use bumpalo::Bump;

use super::sanitizer;

/// Blocks of one size are cut this many bytes at a time, so that they lie together. A small
/// reservation is cut in smaller batches, since each size in use may leave most of one unused.
const BATCH: usize = 4096;
const SMALLEST_BATCH: usize = 256;
const SMALLEST_CHUNK: usize = 15 << 10;
const LARGEST_CHUNK: usize = 255 << 10;
/// Every block's size and alignment are multiples of this, so it can hold a free list's link.
const GRAIN: usize = 8;
/// The number of small sizes, which are 8, 16 and so on up to 512 bytes.
const SMALL_SIZES: usize = 64;
/// A small block is aligned as strictly as its size allows, up to this.
const SMALL_ALIGN: usize = 64;
/// The most block sizes in use that a reservation allows for.
const RESERVED_SIZES: usize = 128;

/// The first of some free blocks. Each holds the address of the next in its first word.
type FreeList = Cell<Option<NonNull<u8>>>;

struct Chunk {
    /// Only `shrink` drops it, so not even a panic can free a block that is in use.
    bump: ManuallyDrop<Bump>,
    /// The addresses from its lowest block to the end of its highest. Empty until one is cut.
    span: Range<usize>,
    /// How many blocks have been cut from it.
    blocks: usize,
}

pub(crate) struct Pool {
    small: [FreeList; SMALL_SIZES],
    large: RefCell<Vec<(Layout, FreeList)>>,
    /// New blocks are cut from the last one.
    chunks: RefCell<Vec<Chunk>>,
    bytes: Cell<usize>,
    batch: usize,
}

// SAFETY: the free lists point to blocks that only this pool can reach, and that hold no value.
// Blocks in use may be on another thread, but the pool neither touches them nor frees their chunks.
unsafe impl Send for Pool {}

impl Default for Pool {
    fn default() -> Self {
        Self {
            small: [const { Cell::new(None) }; SMALL_SIZES],
            large: RefCell::default(),
            chunks: RefCell::default(),
            bytes: Cell::new(0),
            batch: BATCH,
        }
    }
}

/// The position in `Pool::small` of the blocks that fit `layout`, if small blocks do.
#[inline(always)]
fn small_index(layout: Layout) -> Option<usize> {
    let index = (layout.pad_to_align().size().max(layout.align()) - 1) / GRAIN;
    (index < SMALL_SIZES && layout.align() <= SMALL_ALIGN).then_some(index)
}

/// Names the free list that a small block belongs on, so that freeing it need not work that out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct SizeClass(u8);

impl SizeClass {
    #[inline(always)]
    pub fn of(layout: Layout) -> Self {
        Self(small_index(layout).map_or(u8::MAX, |index| index as u8))
    }
}

fn small_block(index: usize) -> Layout {
    let size = (index + 1) * GRAIN;
    checked_layout(size, SMALL_ALIGN.min(1 << size.trailing_zeros()))
}

/// The layout of the blocks that fit `layout`. Large sizes are rounded up by at most a sixteenth.
fn block_for(layout: Layout) -> Layout {
    small_index(layout).map(small_block).unwrap_or_else(|| {
        let align = layout.align().max(GRAIN);
        let step = (layout.size().next_power_of_two() / 32).max(align);
        checked_layout(layout.size().max(1).next_multiple_of(step), align)
    })
}

fn checked_layout(size: usize, align: usize) -> Layout {
    Layout::from_size_align(size, align).expect("a frame fits in memory")
}

/// Takes the first block of a list whose blocks fit `layout`.
#[inline(always)]
fn pop(list: &FreeList, layout: Layout) -> Option<NonNull<u8>> {
    let block = list.get()?;
    sanitizer::mark(block, || block_for(layout).size(), true);
    // SAFETY: `push` wrote the link, and nothing else has touched the block since.
    list.set(unsafe { block.cast().read() });
    Some(block)
}

/// # Safety
///
/// `block` was cut for `layout`, as were the blocks of `list`. Nothing else uses it from now on.
#[inline(always)]
unsafe fn push(list: &FreeList, block: NonNull<u8>, layout: Layout) {
    debug_assert!(block.addr().get().is_multiple_of(block_for(layout).align()));
    // SAFETY: the caller gives up the block, and every block has room for an aligned pointer.
    unsafe { block.cast().write(list.replace(Some(block))) };
    sanitizer::mark(block, || block_for(layout).size(), false);
}

impl Pool {
    /// An uninitialised block that fits `layout`. It is valid until it is freed.
    #[inline(always)]
    pub(super) fn alloc(&self, layout: Layout) -> NonNull<u8> {
        self.with_list(layout, |list| pop(list, layout)).unwrap_or_else(|| self.cut_batch(layout))
    }

    /// # Safety
    ///
    /// Some pool gave `block` for this `layout`, whose class is `class`. Nothing uses the block from
    /// now on.
    #[inline(always)]
    pub(super) unsafe fn free(
        &self,
        block: NonNull<u8>,
        class: SizeClass,
        layout: impl Fn() -> Layout,
    ) {
        debug_assert_eq!(class, SizeClass::of(layout()));
        // SAFETY: every pool cuts the same blocks for one layout, and the caller gives this one up.
        let push = |list: &FreeList| unsafe { push(list, block, layout()) };
        match self.small.get(usize::from(class.0)) {
            Some(list) => push(list),
            None => self.with_list(layout(), push),
        }
    }

    #[inline(always)]
    fn with_list<R>(&self, layout: Layout, body: impl FnOnce(&FreeList) -> R) -> R {
        match small_index(layout) {
            Some(index) => body(&self.small[index]),
            None => {
                let index = self.large_index(layout);
                body(&self.large.borrow()[index].1)
            }
        }
    }

    #[inline(never)]
    fn large_index(&self, layout: Layout) -> usize {
        let (block, mut lists) = (block_for(layout), self.large.borrow_mut());
        lists.iter().position(|(known, _)| *known == block).unwrap_or_else(|| {
            lists.push((block, Cell::new(None)));
            lists.len() - 1
        })
    }

    /// Cuts new blocks that fit `layout`. Returns the first, and puts the others on their free list.
    #[cold]
    fn cut_batch(&self, layout: Layout) -> NonNull<u8> {
        let block = block_for(layout);
        let count = (self.batch / block.size()).max(1);
        let batch = checked_layout(block.size() * count, block.align());
        let cut = || {
            let mut chunks = self.chunks.borrow_mut();
            let chunk = chunks.last_mut()?;
            let start = chunk.bump.try_alloc_layout(batch).ok()?;
            assert_eq!(Some(chunk.bump.allocated_bytes()), chunk.bump.allocation_limit());
            // A `Bump` grows downwards, so each batch lies below the one before.
            let address = start.addr().get();
            debug_assert!(chunk.blocks == 0 || address + batch.size() <= chunk.span.start);
            chunk.span = address..chunk.span.end.max(address + batch.size());
            chunk.blocks += count;
            Some(start)
        };
        let start = cut().unwrap_or_else(|| {
            let usual = self.bytes().clamp(SMALLEST_CHUNK, LARGEST_CHUNK);
            self.add_chunk(usual.max(batch.size() + 2 * batch.align()));
            cut().expect("a new chunk has room for the batch")
        });
        for index in (1..count).rev() {
            // SAFETY: the batch holds `count` unused blocks, each as long as a multiple of their
            // alignment.
            unsafe { self.free(start.add(index * block.size()), SizeClass::of(layout), || layout) };
        }
        start
    }

    fn add_chunk(&self, capacity: usize) {
        let bump = Bump::with_capacity(capacity);
        // The `Bump` must not grow by itself, because `shrink` takes it for one range of addresses.
        bump.set_allocation_limit(Some(bump.allocated_bytes()));
        self.bytes.update(|bytes| bytes + bump.allocated_bytes_including_metadata());
        self.chunks.borrow_mut().push(Chunk {
            bump: ManuallyDrop::new(bump),
            span: 0..0,
            blocks: 0,
        });
    }

    /// Gives back every chunk with no block in use, and then reserves room for `bytes` of frames.
    pub fn fit(&mut self, bytes: usize) {
        self.shrink();
        if bytes > 0 {
            self.large.get_mut().reserve(RESERVED_SIZES);
            self.batch = (bytes / RESERVED_SIZES).clamp(SMALLEST_BATCH, BATCH);
            let wanted = bytes + bytes / 8 + RESERVED_SIZES * self.batch;
            if self.bytes() < wanted {
                self.add_chunk(wanted - self.bytes());
            }
        }
    }

    fn shrink(&mut self) {
        let chunks = self.chunks.get_mut();
        chunks.sort_unstable_by_key(|chunk| chunk.span.end);
        let chunk_of = |block: NonNull<u8>| {
            let address = block.addr().get();
            let index = chunks.partition_point(|chunk| chunk.span.end <= address);
            chunks.get(index)?.span.contains(&address).then_some(index)
        };
        let small = self.small.iter().enumerate().map(|(index, list)| (small_block(index), list));
        let lists = small.chain(self.large.get_mut().iter().map(|(block, list)| (*block, list)));

        // Count each chunk's free blocks while moving them to another list, which reverses them.
        let mut in_use: Vec<usize> = chunks.iter().map(|chunk| chunk.blocks).collect();
        let mut counted = Vec::new();
        for (layout, list) in lists.filter(|(_, list)| list.get().is_some()) {
            let reversed = Cell::new(None);
            while let Some(block) = pop(list, layout) {
                chunk_of(block).into_iter().for_each(|chunk| in_use[chunk] -= 1);
                // SAFETY: the block was free, and goes to a list of blocks of the same layout.
                unsafe { push(&reversed, block, layout) };
            }
            counted.push((layout, list, reversed));
        }
        for (layout, list, reversed) in counted {
            while let Some(block) = pop(&reversed, layout) {
                if chunk_of(block).is_none_or(|chunk| in_use[chunk] > 0) {
                    // SAFETY: the block was free, came from this list, and its chunk stays.
                    unsafe { push(list, block, layout) };
                }
            }
        }

        let mut in_use = in_use.into_iter();
        let unused = chunks.extract_if(.., |_| in_use.next() == Some(0));
        unused.for_each(|chunk| drop(ManuallyDrop::into_inner(chunk.bump)));
        chunks.shrink_to_fit();
        let sizes = chunks.iter().map(|chunk| chunk.bump.allocated_bytes_including_metadata());
        self.bytes.set(sizes.sum());
    }

    /// The bytes held, in use or not.
    pub fn bytes(&self) -> usize {
        self.bytes.get()
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // The chunks that remain have blocks in use, and are leaked so that those stay valid.
        self.shrink();
    }
}

#[cfg(test)]
mod tests;
