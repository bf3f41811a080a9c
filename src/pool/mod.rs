//! Memory for coroutine frames: bumpalo chunks, cut into blocks that free lists recycle.
//!
//! A block never moves. Each chunk is a `Bump` of its own, so that it can be given back alone.

mod sanitizer;

use std::alloc::Layout;
use std::any::TypeId;
use std::ops::RangeInclusive;
use std::ptr::NonNull;

use bumpalo::Bump;

use crate::table::hash_of;

/// Blocks of one class are cut this many bytes at a time, so that they lie together.
const BATCH: usize = 4096;
const SMALLEST_CHUNK: usize = 15 << 10;
const LARGEST_CHUNK: usize = 255 << 10;
/// Sizes of 8, 16, .. 512 bytes, whose classes every pool has under the same numbers.
const SMALL_SIZES: usize = 64;
/// Each small size has this many classes, and a type picks one by its hash. So frames that one loop
/// resumes lie together, even if other types were started in between.
const COLOURS: usize = 16;
/// A small block is aligned as strictly as its size allows, up to this.
const SMALL_ALIGN: usize = 64;
const SMALL_CLASSES: usize = SMALL_SIZES * COLOURS;
/// The number of classes in use that a reservation allows for.
const RESERVED_CLASSES: usize = 256;

/// The address of a block. It owns nothing, and only `unsafe` code can reach through it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block(pub NonNull<u8>);

// SAFETY: a `Block` is only an address. Code that reads through it holds the scheduler exclusively,
// or reads only what is written while it is held exclusively, and every frame is `Send`.
unsafe impl Send for Block {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block {}

/// The first free block of a class. Each holds the address of the next in its first word.
#[derive(Clone, Copy)]
struct FreeList(Option<Block>);

struct Chunk {
    bump: Bump,
    /// Where its first batch lies. A `Bump` grows downwards, so no batch lies higher.
    top: usize,
    blocks: usize,
    /// The bytes it holds, kept here so that `&self` methods need not ask the `Bump`.
    bytes: usize,
}

pub(crate) struct Pool {
    small: [FreeList; SMALL_CLASSES],
    /// Numbered from `SMALL_CLASSES`, in the order of first use.
    large: Vec<(Layout, FreeList)>,
    /// The last one is being cut.
    chunks: Vec<Chunk>,
}

impl Default for Pool {
    fn default() -> Self {
        Self { small: [FreeList(None); SMALL_CLASSES], large: Vec::new(), chunks: Vec::new() }
    }
}

// SAFETY: `Bump` is the only part that is not `Sync`, and no `&self` method touches one.
unsafe impl Sync for Pool {}

impl Pool {
    /// The class of a small type. It folds to a constant, so that its free list has a fixed address.
    #[inline(always)]
    pub fn small_class(layout: Layout, id: TypeId) -> Option<u32> {
        let size = layout.pad_to_align().size().max(layout.align()).div_ceil(8) - 1;
        let class = size * COLOURS + hash_of(id) as usize % COLOURS;
        (size < SMALL_SIZES && layout.align() <= SMALL_ALIGN).then_some(class as u32)
    }

    /// The class whose blocks fit a type: in steps of 8 bytes up to 512, then within a sixteenth.
    pub fn class_of(&mut self, layout: Layout, id: TypeId) -> u32 {
        Self::small_class(layout, id).unwrap_or_else(|| {
            let step = (layout.size().next_power_of_two() / 32).max(layout.align()).max(8);
            let layout =
                fitting(layout.size().max(1).next_multiple_of(step), layout.align().max(8));
            let known = self.large.iter().position(|(known, _)| *known == layout);
            let index = known.unwrap_or_else(|| {
                self.large.push((layout, FreeList(None)));
                self.large.len() - 1
            });
            (SMALL_CLASSES + index) as u32
        })
    }

    fn layout(&self, class: u32) -> Layout {
        let size = (class as usize / COLOURS + 1) * 8;
        match (class as usize).checked_sub(SMALL_CLASSES) {
            None => fitting(size, SMALL_ALIGN.min(1 << size.trailing_zeros())),
            Some(index) => self.large[index].0,
        }
    }

    #[inline(always)]
    fn free_list(&mut self, class: u32) -> &mut FreeList {
        self.small.get_mut(class as usize).unwrap_or_else(|| {
            std::hint::cold_path();
            &mut self.large[class as usize - SMALL_CLASSES].1
        })
    }

    /// An uninitialised block of `class`, valid until it is freed or the pool is dropped.
    #[inline(always)]
    pub fn alloc(&mut self, class: u32) -> Block {
        self.reuse(class).unwrap_or_else(|| self.cut_batch(class))
    }

    /// Like `alloc`, if a block of `class` is free.
    #[inline(always)]
    pub fn reuse(&mut self, class: u32) -> Option<Block> {
        let block = self.free_list(class).0?;
        sanitizer::mark(block.0, || self.layout(class).size(), true);
        // SAFETY: `free` wrote the link, and nothing else has touched the block since.
        *self.free_list(class) = unsafe { block.0.cast::<FreeList>().read() };
        Some(block)
    }

    /// # Safety
    ///
    /// `block` is this pool's, has the layout of `class`, and is not used again.
    #[inline(always)]
    pub unsafe fn free(&mut self, block: Block, class: u32) {
        let next = std::mem::replace(self.free_list(class), FreeList(Some(block)));
        // SAFETY: the caller gives up the block, which is at least 8 bytes long and aligned to 8.
        unsafe { block.0.cast::<FreeList>().write(next) };
        sanitizer::mark(block.0, || self.layout(class).size(), false);
    }

    /// Gives the first block of a new batch, and lists the rest as free. It takes the blocks of another
    /// colour instead if that has more than a batch to spare, or if it would have to add a chunk.
    #[cold]
    fn cut_batch(&mut self, class: u32) -> Block {
        let block = self.layout(class);
        let count = (BATCH / block.size()).max(1);
        if let Some(block) = self.borrow_colour(class, count + 1..=count + 1) {
            return block;
        }
        let batch = fitting(block.size() * count, block.align());
        let cut = |chunk: &Chunk| chunk.bump.try_alloc_layout(batch).ok();
        let start = self.chunks.last().and_then(cut);
        if start.is_none()
            && let Some(block) = self.borrow_colour(class, 1..=count)
        {
            return block;
        }
        let start = start.unwrap_or_else(|| {
            let usual = self.bytes().clamp(SMALLEST_CHUNK, LARGEST_CHUNK);
            cut(self.add_chunk(usual.max(batch.size() + 2 * batch.align())))
                .expect("a new chunk has room for the batch")
        });
        let chunk = self.chunks.last_mut().expect("a chunk was just cut");
        chunk.top = chunk.top.max(start.addr().get() + batch.size());
        chunk.blocks += count;
        for index in (1..count).rev() {
            // SAFETY: the batch holds `count` unused blocks, and their size is a multiple of their
            // alignment.
            unsafe { self.free(Block(start.add(index * block.size())), class) };
        }
        Block(start)
    }

    /// Has a class with no free block take `wanted` from one other of its size, and gives the first.
    fn borrow_colour(&mut self, class: u32, wanted: RangeInclusive<usize>) -> Option<Block> {
        let first = class - class % COLOURS as u32;
        let colours = (first..first + COLOURS as u32).filter(|_| class < SMALL_CLASSES as u32);
        for other in colours.filter(|other| *other != class) {
            let moved = self.recolour(other, class, *wanted.end());
            if wanted.contains(&moved) {
                return self.reuse(class);
            }
            self.recolour(class, other, moved);
        }
        None
    }

    /// Moves up to `most` free blocks between two colours of one size, and counts them.
    fn recolour(&mut self, from: u32, to: u32, most: usize) -> usize {
        for moved in 0..most {
            let Some(block) = self.reuse(from) else { return moved };
            // SAFETY: the block is unused, and both classes have the same layout.
            unsafe { self.free(block, to) };
        }
        most
    }

    fn add_chunk(&mut self, capacity: usize) -> &Chunk {
        let bump = Bump::with_capacity(capacity);
        // The `Bump` must not grow by itself: `shrink` takes it for one stretch of memory.
        bump.set_allocation_limit(Some(bump.allocated_bytes()));
        let bytes = bump.allocated_bytes_including_metadata();
        self.chunks.push_mut(Chunk { bump, top: 0, blocks: 0, bytes })
    }

    /// Gives back every chunk with no block in use, then holds room for `bytes` of frames.
    pub fn fit(&mut self, bytes: usize) {
        self.shrink();
        if bytes > 0 {
            self.large.reserve(RESERVED_CLASSES);
            let held = self.bytes();
            let wanted = bytes + bytes / 8 + RESERVED_CLASSES * BATCH;
            if held < wanted {
                self.add_chunk(wanted - held);
            }
        }
    }

    fn shrink(&mut self) {
        self.chunks.sort_unstable_by_key(|chunk| chunk.top);
        let mut in_use: Vec<usize> = self.chunks.iter().map(|chunk| chunk.blocks).collect();
        let mut free = Vec::new();
        for class in 0..(SMALL_CLASSES + self.large.len()) as u32 {
            while let Some(block) = self.reuse(class) {
                let chunk = self.chunks.partition_point(|chunk| chunk.top <= block.0.addr().get());
                in_use[chunk] -= 1;
                free.push((block, class, chunk));
            }
        }
        for &(block, class, _) in free.iter().rev().filter(|(.., chunk)| in_use[*chunk] > 0) {
            // SAFETY: the block was just taken from this free list, and its chunk stays.
            unsafe { self.free(block, class) };
        }
        let mut in_use = in_use.into_iter();
        self.chunks.retain(|_| in_use.next() != Some(0));
        self.chunks.shrink_to_fit();
    }

    /// The bytes held, in use or not.
    pub fn bytes(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.bytes).sum()
    }
}

fn fitting(size: usize, align: usize) -> Layout {
    Layout::from_size_align(size, align).expect("a frame fits in memory")
}

#[cfg(test)]
mod tests;
