//! Memory for coroutine frames: bumpalo chunks, cut into blocks that free lists recycle.
//!
//! A block never moves. Each chunk is a `Bump` of its own, so that it can be given back alone.

mod sanitizer;

use std::alloc::Layout;
use std::ptr::NonNull;

use bumpalo::Bump;

/// Blocks of one class are cut this many bytes at a time, so that they lie together.
const BATCH: usize = 4096;
const SMALLEST_CHUNK: usize = 15 << 10;
const LARGEST_CHUNK: usize = 255 << 10;
/// The number of size classes that a reservation allows for.
const RESERVED_CLASSES: usize = 64;

/// The address of a block. It owns nothing, and only `unsafe` code can reach through it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Block(pub NonNull<u8>);

// SAFETY: a `Block` is only an address. Code that reads through it holds the scheduler exclusively,
// or reads only what is written while it is held exclusively, and every frame is `Send`.
unsafe impl Send for Block {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block {}

struct Class {
    layout: Layout,
    /// The first free block. Each holds the address of the next in its first word.
    free: Option<Block>,
}

struct Chunk {
    bump: Bump,
    /// Where its first batch lies. A `Bump` grows downwards, so no batch lies higher.
    top: usize,
    blocks: usize,
    /// The bytes it holds, kept here so that `&self` methods need not ask the `Bump`.
    bytes: usize,
}

#[derive(Default)]
pub(crate) struct Pool {
    classes: Vec<Class>,
    /// The last one is being cut.
    chunks: Vec<Chunk>,
}

// SAFETY: `Bump` is the only part that is not `Sync`, and no `&self` method touches one.
unsafe impl Sync for Pool {}

impl Pool {
    /// The class whose blocks fit `layout`: in steps of 8 bytes up to 512, then within a sixteenth.
    pub fn class_of(&mut self, layout: Layout) -> u32 {
        let align = layout.align().max(8);
        let step = if layout.size() <= 512 { 8 } else { layout.size().next_power_of_two() / 32 };
        let size = layout.size().max(1).next_multiple_of(step.max(align));
        let layout = Layout::from_size_align(size, align).expect("a frame fits in memory");
        let known = self.classes.iter().position(|class| class.layout == layout);
        known.unwrap_or_else(|| {
            self.classes.push(Class { layout, free: None });
            self.classes.len() - 1
        }) as u32
    }

    /// An uninitialised block of `class`, valid until it is freed or the pool is dropped.
    #[inline]
    pub fn alloc(&mut self, class: u32) -> Block {
        loop {
            match self.classes[class as usize].pop() {
                Some(block) => return block,
                None => self.cut_batch(class),
            }
        }
    }

    /// # Safety
    ///
    /// `block` came from `alloc(class)` on this pool, and is not used again.
    #[inline]
    pub unsafe fn free(&mut self, block: Block, class: u32) {
        // SAFETY: the caller gives up a block of this class.
        unsafe { self.classes[class as usize].push(block) }
    }

    #[cold]
    fn cut_batch(&mut self, class: u32) {
        let block = self.classes[class as usize].layout;
        let count = (BATCH / block.size()).max(1);
        let batch = Layout::from_size_align(block.size() * count, block.align())
            .expect("a batch is one block, or small");
        let cut = |chunk: &Chunk| chunk.bump.try_alloc_layout(batch).ok();
        let start = self.chunks.last().and_then(cut).unwrap_or_else(|| {
            let usual = self.bytes().clamp(SMALLEST_CHUNK, LARGEST_CHUNK);
            cut(self.add_chunk(usual.max(batch.size() + 2 * batch.align())))
                .expect("a new chunk has room for the batch")
        });
        let chunk = self.chunks.last_mut().expect("a chunk was just cut");
        chunk.top = chunk.top.max(start.addr().get() + batch.size());
        chunk.blocks += count;
        for index in (0..count).rev() {
            // SAFETY: the batch holds `count` unused blocks, and their size is a multiple of their
            // alignment.
            unsafe { self.classes[class as usize].push(Block(start.add(index * block.size()))) };
        }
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
            self.classes.reserve(RESERVED_CLASSES);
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
        for (index, class) in self.classes.iter_mut().enumerate() {
            while let Some(block) = class.pop() {
                let chunk = self.chunks.partition_point(|chunk| chunk.top <= block.0.addr().get());
                in_use[chunk] -= 1;
                free.push((block, index, chunk));
            }
        }
        for &(block, class, _) in free.iter().rev().filter(|(.., chunk)| in_use[*chunk] > 0) {
            // SAFETY: the block was just taken from this free list, and its chunk stays.
            unsafe { self.classes[class].push(block) };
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

impl Class {
    #[inline]
    fn pop(&mut self) -> Option<Block> {
        let block = self.free?;
        sanitizer::mark(block.0, self.layout.size(), true);
        // SAFETY: `push` wrote the link, and nothing else has touched the block since.
        self.free = unsafe { block.0.cast::<Option<Block>>().read() };
        Some(block)
    }

    /// # Safety
    ///
    /// `block` has this class's layout, lies in one of the pool's chunks, and is unused.
    #[inline]
    unsafe fn push(&mut self, block: Block) {
        // SAFETY: the block is ours, at least 8 bytes long and aligned to 8.
        unsafe { block.0.cast::<Option<Block>>().write(self.free) };
        sanitizer::mark(block.0, self.layout.size(), false);
        self.free = Some(block);
    }
}

#[cfg(test)]
mod tests;
