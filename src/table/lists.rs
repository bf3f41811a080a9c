use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::slice;

use super::{NIL, Record, Slab, prefetch};

const CHUNK: u32 = 64;
/// The most items that [`Lists::front`] gives.
pub(crate) const CHUNK_ITEMS: usize = CHUNK as usize;

/// What a list holds. Lists of every kind share their chunks.
///
/// # Safety
///
/// It has the size of a [`Room`], and no stricter alignment or padding. Any bits are a valid value.
pub(crate) unsafe trait Item: Copy + Default {}

type Room = MaybeUninit<[u64; 2]>;

struct Chunk {
    next: u32,
    /// `CHUNK` items, which stay put when the slab grows. Empty if its memory was given back. Every
    /// byte is initialised.
    items: Vec<Room>,
}

impl Chunk {
    #[inline(always)]
    fn items<T: Item>(&self) -> &[T] {
        const { assert!(size_of::<T>() == size_of::<Room>() && align_of::<T>() <= align_of::<Room>()) };
        // SAFETY: any initialised `Room` is a valid `T`.
        unsafe { slice::from_raw_parts(self.items.as_ptr().cast(), self.items.len()) }
    }

    #[inline(always)]
    fn items_mut<T: Item>(&mut self) -> &mut [T] {
        // SAFETY: as in `items`, and a `T` leaves no byte of a `Room` uninitialised.
        unsafe {
            slice::from_raw_parts_mut(self.items.as_mut_ptr().cast(), self.items::<T>().len())
        }
    }
}

impl Record for Chunk {
    fn vacant(_: u32) -> Self {
        Self { next: NIL, items: vec![Room::zeroed(); CHUNK_ITEMS] }
    }

    fn link(&mut self) -> &mut u32 {
        &mut self.next
    }
}

/// A queue whose items live in a [`Lists`], which must be the same one for all its life.
/// Dropping one that has items leaks their chunks.
pub(crate) struct List<T> {
    /// The items of the last chunk, if `end` is inside one.
    last: NonNull<T>,
    /// The place of the first item: chunk × `CHUNK` + offset.
    head: u32,
    /// The place after the last item. It is a multiple of `CHUNK` if there is no room there.
    end: u32,
    len: u32,
}

// SAFETY: the pointer is used only through `&mut Lists`, which owns what it points to.
unsafe impl<T: Send> Send for List<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for List<T> {}

impl<T> Default for List<T> {
    #[inline]
    fn default() -> Self {
        Self { last: NonNull::dangling(), head: 0, end: 0, len: 0 }
    }
}

impl<T> List<T> {
    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether a push needs no new chunk.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        !self.end.is_multiple_of(CHUNK)
    }

    #[inline]
    pub fn first_place(&self) -> u32 {
        self.head
    }
}

/// Items that were the front of a list, and still have their places. They hold their chunk until it
/// is adopted or released.
#[must_use]
pub(crate) struct Detached {
    pub place: u32,
    pub len: u32,
}

impl Detached {
    pub fn is_full(&self) -> bool {
        self.len == CHUNK
    }
}

/// Storage for any number of queues, in shared chunks.
///
/// Items are dense and stay where they were pushed, and one reservation serves every queue,
/// however the items are spread among them.
#[derive(Default)]
pub(crate) struct Lists {
    chunks: Slab<Chunk>,
    /// How many chunks have given their memory back.
    hollow: usize,
}

impl Lists {
    /// Appends `item` and gives its place.
    #[inline(always)]
    pub fn push<T: Item>(&mut self, list: &mut List<T>, item: T) -> u32 {
        if !list.has_room() {
            self.add_chunk(list);
        }
        let place = list.end;
        (list.end, list.len) = (place + 1, list.len + 1);
        // SAFETY: `link_chunk` pointed `last` at the `CHUNK` items of a chunk that the list holds
        // until it is empty, when `end` is reset. The list belongs to these chunks, which we
        // hold exclusively. `Vec::as_mut_ptr` makes no reference, so other uses leave `last` valid.
        unsafe { list.last.add((place % CHUNK) as usize).write(item) };
        place
    }

    #[cold]
    #[inline(never)]
    fn add_chunk<T: Item>(&mut self, list: &mut List<T>) {
        let (index, chunk) = self.chunks.claim();
        assert!(index < NIL / CHUNK, "the scheduler's tables are full");
        if chunk.items.is_empty() {
            *chunk = Chunk::vacant(0);
            self.hollow -= 1;
        }
        self.link_chunk(list, index);
    }

    /// Has a list with no room go on at the start of a chunk that is in no list.
    #[inline]
    fn link_chunk<T: Item>(&mut self, list: &mut List<T>, index: u32) {
        list.last = NonNull::new(self.chunks[index].items.as_mut_ptr().cast::<T>())
            .expect("a `Vec` is never null");
        if list.len == 0 {
            list.head = index * CHUNK;
        } else {
            self.chunks[list.end / CHUNK - 1].next = index;
        }
        list.end = index * CHUNK;
    }

    #[inline(always)]
    pub fn pop<T: Item>(&mut self, list: &mut List<T>) -> Option<T> {
        if list.is_empty() {
            return None;
        }
        let item = *self.at(list.head);
        self.skip(list, 1);
        Some(item)
    }

    /// The items in the first chunk of a list.
    #[inline(always)]
    pub fn front<T: Item>(&self, list: &List<T>) -> &[T] {
        if list.is_empty() {
            return &[];
        }
        let offset = list.head % CHUNK;
        &self.chunks[list.head / CHUNK].items()[offset as usize..]
            [..list.len.min(CHUNK - offset) as usize]
    }

    /// Drops the first `count` items, which are some of those in `front`.
    #[inline(always)]
    pub fn skip<T: Item>(&mut self, list: &mut List<T>, count: usize) {
        debug_assert!((1..=self.front(list).len()).contains(&count));
        list.len -= count as u32;
        list.head += count as u32;
        if list.len == 0 || list.head.is_multiple_of(CHUNK) {
            self.drop_chunk(list);
        }
    }

    #[inline(never)]
    fn drop_chunk<T: Item>(&mut self, list: &mut List<T>) {
        let chunk = (list.head - 1) / CHUNK;
        if list.len == 0 {
            *list = List::default();
        } else {
            let next = self.chunks[chunk].next;
            list.head = next * CHUNK;
            // The chunk after that, since this one is needed at once.
            if list.len > CHUNK {
                self.prefetch_after(next);
            }
        }
        self.chunks.release(chunk);
    }

    #[inline]
    fn prefetch_after(&self, chunk: u32) {
        if let Some(next) = self.chunks.get(self.chunks[chunk].next) {
            let items = next.items.as_ptr();
            (0..CHUNK_ITEMS * size_of::<Room>())
                .step_by(64)
                .for_each(|at| prefetch(items.wrapping_byte_add(at)));
        }
    }

    #[inline(always)]
    pub fn at<T: Item>(&mut self, place: u32) -> &mut T {
        &mut self.chunks[place / CHUNK].items_mut()[(place % CHUNK) as usize]
    }

    /// Moves all of `from` to the end of `to`.
    #[inline]
    pub fn append<T: Item>(&mut self, to: &mut List<T>, from: &mut List<T>) {
        if to.is_empty() {
            std::mem::swap(to, from);
        }
        while let Some(item) = self.pop(from) {
            self.push(to, item);
        }
    }

    /// Keeps the items that `keep` accepts, in order.
    pub fn retain<T: Item>(&mut self, list: &mut List<T>, mut keep: impl FnMut(&T) -> bool) {
        let mut old = std::mem::take(list);
        let mut batch = [T::default(); CHUNK_ITEMS];
        while let items @ [_, ..] = self.front(&old) {
            let mut kept = 0;
            for item in items {
                batch[kept % CHUNK_ITEMS] = *item;
                kept += usize::from(keep(item));
            }
            self.skip(&mut old, items.len());
            batch[..kept].iter().for_each(|&item| _ = self.push(list, item));
        }
    }

    /// The place of a list's first item in each of its chunks, and how many it has there.
    #[inline]
    pub fn spans<T: Item>(&self, list: &List<T>) -> impl Iterator<Item = (u32, u32)> {
        let (mut place, mut left) = (list.head, list.len);
        std::iter::from_fn(move || {
            let span = (left > 0).then_some((place, left.min(CHUNK - place % CHUNK)))?;
            (place, left) = (self.chunks[place / CHUNK].next.wrapping_mul(CHUNK), left - span.1);
            Some(span)
        })
    }

    /// One past the highest place.
    pub fn places(&self) -> usize {
        self.chunks.end() as usize * CHUNK_ITEMS
    }

    /// The first place in the chunk that follows that of `place` in its list, which has one. Starts
    /// loading the chunk after that.
    #[inline]
    pub fn next_chunk(&self, place: u32) -> u32 {
        let next = self.chunks[place / CHUNK].next;
        self.prefetch_after(next);
        next * CHUNK
    }

    /// The address of an item. It and those after it in its chunk stay there while they have places.
    #[inline]
    pub fn address<T: Item>(&mut self, place: u32) -> *mut T {
        self.chunks[place / CHUNK]
            .items
            .as_mut_ptr()
            .cast::<T>()
            .wrapping_add((place % CHUNK) as usize)
    }

    /// Takes the items in the first chunk out of a list, unless that is empty.
    pub fn detach<T: Item>(&mut self, list: &mut List<T>) -> Option<Detached> {
        let (place, len) = self.spans(list).next()?;
        list.len -= len;
        if list.is_empty() {
            *list = List::default();
        } else {
            list.head = self.next_chunk(place);
        }
        Some(Detached { place, len })
    }

    pub fn detached<T: Item>(&self, chunk: &Detached) -> &[T] {
        &self.chunks[chunk.place / CHUNK].items()[(chunk.place % CHUNK) as usize..]
            [..chunk.len as usize]
    }

    /// Appends a full chunk as it lies. Gives how many default items had to fill the last one first.
    pub fn adopt<T: Item>(&mut self, list: &mut List<T>, chunk: Detached) -> usize {
        assert!(chunk.is_full());
        let before = list.len();
        while list.has_room() {
            self.push(list, T::default());
        }
        let padding = list.len() - before;
        self.link_chunk(list, chunk.place / CHUNK);
        (list.end, list.len) = (list.end + CHUNK, list.len + CHUNK);
        padding
    }

    pub fn release(&mut self, chunk: Detached) {
        self.chunks.release(chunk.place / CHUNK);
    }

    /// Makes room for `items` spread over `lists` queues, and gives back chunks beyond that.
    pub fn fit(&mut self, items: usize, lists: usize) {
        let keep = items.div_ceil(CHUNK_ITEMS) + lists;
        let spare = keep.saturating_sub(self.chunks.len());
        let vacant = self.chunks.fit(keep);
        self.hollow = vacant.len().saturating_sub(spare);
        for (rank, index) in vacant.into_iter().enumerate() {
            let items = &mut self.chunks[index].items;
            items.resize(if rank < spare { CHUNK_ITEMS } else { 0 }, Room::zeroed());
            items.shrink_to_fit();
        }
    }

    pub fn bytes(&self) -> usize {
        let full = self.chunks.end() as usize - self.hollow;
        self.chunks.bytes() + full * CHUNK_ITEMS * size_of::<Room>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    // SAFETY: it is two plain words.
    unsafe impl Item for [u64; 2] {}

    #[test]
    fn interleaved_lists_keep_their_order_and_return_their_chunks() {
        let mut lists = Lists::default();
        let (mut even, mut odd) = (List::default(), List::default());
        for n in 0..200 {
            lists.push(if n % 2 == 0 { &mut even } else { &mut odd }, [n, 0]);
        }
        lists.retain(&mut odd, |[n, _]| n % 3 == 0);
        lists.append(&mut even, &mut odd);

        let all: Vec<u64> = std::iter::from_fn(|| lists.pop(&mut even)).map(|[n, _]| n).collect();
        let expected: Vec<u64> = (0..200).step_by(2).chain((3..200).step_by(6)).collect();
        assert_eq!(all, expected);
        assert_eq!(lists.chunks.len(), 0);
    }
}
