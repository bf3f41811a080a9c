//! Memory in bumpalo chunks, which are cut into blocks. A block never moves or changes its size.

use std::alloc::Layout;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use bumpalo::Bump;

/// Blocks of one size are cut this many bytes at a time, so that they lie together. A small
/// reservation is cut in smaller batches, since each size in use may leave most of one unused.
const BATCH: usize = 8192;
const SMALLEST_BATCH: usize = 512;
const SMALLEST_CHUNK: usize = 15 << 10;
const LARGEST_CHUNK: usize = 255 << 10;

/// Blocks that were cut together.
#[derive(Clone, Copy)]
struct Batch {
    start: NonNull<u8>,
    block: Layout,
    count: usize,
}

impl Batch {
    fn blocks(self) -> impl DoubleEndedIterator<Item = NonNull<u8>> {
        // SAFETY: the batch is one allocation of `count` blocks.
        (0..self.count).map(move |index| unsafe { self.start.add(index * self.block.size()) })
    }
}

struct Chunk {
    /// Only `retain` drops it, so not even a panic can free a block that is in use.
    bump: ManuallyDrop<Bump>,
    /// A `Bump` grows downwards, so each batch lies below the one before.
    batches: Vec<Batch>,
}

impl Chunk {
    /// The address of its lowest block, or 0 if it has none.
    fn start(&self) -> usize {
        self.batches.last().map_or(0, |batch| batch.start.addr().get())
    }

    fn bytes(&self) -> usize {
        self.bump.allocated_bytes_including_metadata()
            + self.batches.capacity() * size_of::<Batch>()
    }
}

/// Dropping it leaks the chunks that `retain` has not freed.
pub(super) struct Pool {
    /// New blocks are cut from the last one.
    chunks: RefCell<Vec<Chunk>>,
    /// How many chunks the latest `retain` kept. Those come first, in the order of their addresses.
    kept: usize,
    bytes: Cell<usize>,
    batch: usize,
}

impl Default for Pool {
    fn default() -> Self {
        Self { chunks: RefCell::default(), kept: 0, bytes: Cell::new(0), batch: BATCH }
    }
}

impl Pool {
    /// Cuts at least one new block, and calls `prepare` with each. Only then does it record them, and give them, the highest first.
    /// The size of `block`
    /// must be a multiple of its alignment, and not zero.
    pub fn cut(
        &self,
        block: Layout,
        prepare: impl FnMut(NonNull<u8>),
    ) -> impl Iterator<Item = NonNull<u8>> {
        assert!(block.size() > 0 && block.size().is_multiple_of(block.align()));
        let mut chunks = self.chunks.borrow_mut();
        // A smaller batch uses up the rest of a chunk.
        let rest = chunks.last().map_or(0, |chunk| chunk.bump.chunk_capacity());
        let bytes = if rest >= self.batch / 4 { rest.min(self.batch) } else { self.batch };
        let count = (bytes / block.size()).max(1);
        let whole = Layout::from_size_align(block.size() * count, block.align());
        let whole = whole.expect("a batch is no larger than one block, or than `BATCH`");
        let start = chunks.last().and_then(|chunk| chunk.bump.try_alloc_layout(whole).ok());
        let start = start.unwrap_or_else(|| {
            let usual = self.bytes().clamp(SMALLEST_CHUNK, LARGEST_CHUNK);
            let chunk = self.new_chunk(usual.max(whole.size() + 2 * whole.align()));
            chunks.push_mut(chunk).bump.alloc_layout(whole)
        });
        let chunk = chunks.last_mut().expect("the batch came from it");
        assert_eq!(Some(chunk.bump.allocated_bytes()), chunk.bump.allocation_limit());
        let batch = Batch { start, block, count };
        // The batch is recorded last, so that `blocks` and `find` give only blocks that are prepared.
        batch.blocks().for_each(prepare);
        chunk.batches.push(batch);
        batch.blocks().rev()
    }

    fn new_chunk(&self, capacity: usize) -> Chunk {
        let bump = Bump::with_capacity(capacity);
        // The `Bump` must not grow by itself, because `find` takes it for one range of addresses.
        bump.set_allocation_limit(Some(bump.allocated_bytes()));
        // Each batch but the last two takes more than half of the usual size, so this list never has to grow.
        let batches = Vec::with_capacity(2 * bump.allocated_bytes() / self.batch + 3);
        let chunk = Chunk { bump: ManuallyDrop::new(bump), batches };
        self.bytes.update(|bytes| bytes + chunk.bytes());
        chunk
    }

    /// Calls `visit` with every block that has been cut, and its layout. Within a batch, the highest
    /// comes first. `visit` must not cut any.
    pub fn for_each_block(&self, mut visit: impl FnMut(NonNull<u8>, Layout)) {
        for batch in self.chunks.borrow().iter().flat_map(|chunk| &chunk.batches) {
            batch.blocks().rev().for_each(|block| visit(block, batch.block));
        }
    }

    /// The block that begins at this address, if it is in a chunk that the latest `retain` kept.
    pub fn find(&self, address: usize) -> Option<NonNull<u8>> {
        let chunks = &self.chunks.borrow()[..self.kept];
        let chunk = chunks[..chunks.partition_point(|chunk| chunk.start() <= address)].last()?;
        let above = chunk.batches.partition_point(|batch| batch.start.addr().get() > address);
        let batch = chunk.batches.get(above)?;
        let offset = address.checked_sub(batch.start.addr().get())?;
        let size = batch.block.size();
        batch.blocks().nth(offset / size).filter(|_| offset.is_multiple_of(size))
    }

    /// Frees each chunk in which no block `is_in_use`.
    ///
    /// # Safety
    ///
    /// No pointer to a block of such a chunk is followed again.
    pub unsafe fn retain(&mut self, is_in_use: impl Fn(NonNull<u8>) -> bool) {
        let chunks = self.chunks.get_mut();
        let is_unused = |chunk: &mut Chunk| {
            !chunk.batches.iter().flat_map(|batch| batch.blocks()).any(&is_in_use)
        };
        for chunk in chunks.extract_if(.., is_unused) {
            drop(ManuallyDrop::into_inner(chunk.bump));
        }
        chunks.sort_unstable_by_key(Chunk::start);
        chunks.shrink_to_fit();
        self.kept = chunks.len();
        self.bytes.set(chunks.iter().map(Chunk::bytes).sum());
    }

    /// Makes sure that it holds room for `bytes` of blocks, of up to `sizes` different sizes.
    pub fn reserve(&mut self, bytes: usize, sizes: usize) {
        if bytes > 0 {
            self.batch = (bytes / sizes).clamp(SMALLEST_BATCH, BATCH);
            let wanted = bytes + bytes / 8 + sizes * self.batch;
            if self.bytes() < wanted {
                let chunk = self.new_chunk(wanted - self.bytes());
                self.chunks.get_mut().push(chunk);
            }
        }
    }

    /// The bytes held, in use or not.
    pub fn bytes(&self) -> usize {
        self.bytes.get()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cut(pool: &Pool, size: usize, align: usize) -> Vec<NonNull<u8>> {
        let mut blocks = Vec::new();
        blocks.extend(pool.cut(Layout::from_size_align(size, align).unwrap(), |_| ()));
        blocks
    }

    #[test]
    fn blocks_are_aligned_and_do_not_overlap() {
        let (mut pool, mut spans) = (Pool::default(), Vec::new());
        for (size, align) in [(16, 16), (144, 16), (448, 64), (512, 512), (65_536, 4096)].repeat(9)
        {
            for block in cut(&pool, size, align) {
                // SAFETY: the block is `size` bytes long.
                unsafe { block.write_bytes(0xAB, size) };
                assert_eq!(block.addr().get() % align, 0);
                spans.push(block.addr().get()..block.addr().get() + size);
            }
        }
        spans.sort_unstable_by_key(|span| span.start);
        assert!(spans.is_sorted_by(|a, b| a.end <= b.start));
        // SAFETY: no block is used again.
        unsafe { pool.retain(|_| false) };
        assert_eq!(pool.bytes(), 0);
    }

    #[test]
    fn only_the_starts_of_blocks_in_the_chunks_that_were_kept_are_found() {
        let mut pool = Pool::default();
        let blocks: Vec<_> = (0..200).flat_map(|n| cut(&pool, 144 + n % 3 * 16, 16)).collect();
        let survivors = [blocks[10], blocks[7000]];
        // SAFETY: the blocks are only compared from here on.
        unsafe { pool.retain(|block| survivors.contains(&block)) };
        let mut kept = Vec::new();
        pool.for_each_block(|block, _| kept.push(block));
        assert!(pool.kept == 2 && survivors.iter().all(|block| kept.contains(block)));
        for block in blocks {
            assert_eq!(pool.find(block.addr().get()), kept.contains(&block).then_some(block));
            assert_eq!(pool.find(block.addr().get() + 16), None);
        }
        // SAFETY: no block is used again.
        unsafe { pool.retain(|_| false) };
    }
}
