use std::ptr::NonNull;

use super::{NIL, Record, Slab, prefetch};

const CHUNK: u32 = 64;
/// The most items that [`Lists::front`] gives.
pub(crate) const CHUNK_ITEMS: usize = CHUNK as usize;

struct Chunk<T> {
    next: u32,
    /// `CHUNK` items, which stay put when the slab grows. Empty if its memory was given back.
    items: Vec<T>,
}

impl<T: Copy + Default> Record for Chunk<T> {
    fn vacant(_: u32) -> Self {
        Self { next: NIL, items: vec![T::default(); CHUNK_ITEMS] }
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

// SAFETY: the pointer is used only through `&mut Lists<T>`, which owns what it points to.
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

/// How far a walk over a growing list has come.
#[derive(Default)]
pub(crate) struct Cursor {
    seen: u32,
    end: u32,
}

/// Storage for any number of queues, in shared chunks.
///
/// Items are dense and stay where they were pushed, and one reservation serves every queue,
/// however the items are spread among them.
#[derive(Default)]
pub(crate) struct Lists<T> {
    chunks: Slab<Chunk<T>>,
    /// How many chunks have given their memory back.
    hollow: usize,
}

impl<T: Copy + Default> Lists<T> {
    /// Appends `item` and gives its place.
    #[inline(always)]
    pub fn push(&mut self, list: &mut List<T>, item: T) -> u32 {
        if !list.has_room() {
            self.add_chunk(list);
        }
        let place = list.end;
        (list.end, list.len) = (place + 1, list.len + 1);
        // SAFETY: `add_chunk` pointed `last` at the `CHUNK` items of a chunk that the list holds
        // until it is empty, when `end` is reset. The list belongs to these chunks, which we
        // hold exclusively. `Vec::as_mut_ptr` makes no reference, so other uses leave `last` valid.
        unsafe { list.last.add((place % CHUNK) as usize).write(item) };
        place
    }

    #[cold]
    #[inline(never)]
    fn add_chunk(&mut self, list: &mut List<T>) {
        let (index, chunk) = self.chunks.claim();
        assert!(index < NIL / CHUNK, "the scheduler's tables are full");
        if chunk.items.is_empty() {
            *chunk = Chunk::vacant(0);
            self.hollow -= 1;
        }
        list.last = NonNull::new(chunk.items.as_mut_ptr()).expect("a `Vec` is never null");
        if list.len == 0 {
            list.head = index * CHUNK;
        } else {
            self.chunks[list.end / CHUNK - 1].next = index;
        }
        list.end = index * CHUNK;
    }

    #[inline(always)]
    pub fn pop(&mut self, list: &mut List<T>) -> Option<T> {
        if list.is_empty() {
            return None;
        }
        let item = *self.at(list.head);
        self.skip(list, 1);
        Some(item)
    }

    /// The items in the first chunk of a list.
    #[inline(always)]
    pub fn front(&self, list: &List<T>) -> &[T] {
        if list.is_empty() {
            return &[];
        }
        let offset = list.head % CHUNK;
        &self.chunks[list.head / CHUNK].items[offset as usize..]
            [..list.len.min(CHUNK - offset) as usize]
    }

    /// Drops the first `count` items, which are some of those in `front`.
    #[inline(always)]
    pub fn skip(&mut self, list: &mut List<T>, count: usize) {
        debug_assert!((1..=self.front(list).len()).contains(&count));
        list.len -= count as u32;
        list.head += count as u32;
        if list.len == 0 || list.head.is_multiple_of(CHUNK) {
            self.drop_chunk(list);
        }
    }

    #[inline(never)]
    fn drop_chunk(&mut self, list: &mut List<T>) {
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
            (0..CHUNK_ITEMS * size_of::<T>())
                .step_by(64)
                .for_each(|at| prefetch(items.wrapping_byte_add(at)));
        }
    }

    #[inline(always)]
    pub fn at(&mut self, place: u32) -> &mut T {
        &mut self.chunks[place / CHUNK].items[(place % CHUNK) as usize]
    }

    /// Moves all of `from` to the end of `to`.
    #[inline]
    pub fn append(&mut self, to: &mut List<T>, from: &mut List<T>) {
        if to.is_empty() {
            std::mem::swap(to, from);
        }
        while let Some(item) = self.pop(from) {
            self.push(to, item);
        }
    }

    /// Keeps the items that `keep` accepts, in order.
    pub fn retain(&mut self, list: &mut List<T>, mut keep: impl FnMut(&T) -> bool) {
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
    pub fn spans(&self, list: &List<T>) -> impl Iterator<Item = (u32, u32)> {
        let (mut place, mut left) = (list.head, list.len);
        std::iter::from_fn(move || {
            let span = Some((place, left.min(CHUNK - place % CHUNK))).filter(|_| left > 0)?;
            (place, left) = (self.chunks[place / CHUNK].next.wrapping_mul(CHUNK), left - span.1);
            Some(span)
        })
    }

    /// One past the highest place.
    pub fn places(&self) -> usize {
        self.chunks.end() as usize * CHUNK_ITEMS
    }

    /// The next stretch, within one chunk, of a list that may be pushed to, but not popped, during
    /// the walk: the place of its first item, and its items. They stay valid as long as they are in
    /// the list.
    #[inline]
    pub fn stretch(&mut self, list: &List<T>, cursor: &mut Cursor) -> Option<(u32, *mut [T])> {
        let limit = list.len;
        if cursor.seen >= limit {
            return None;
        }
        let place = match cursor.end {
            _ if cursor.seen == 0 => list.head,
            end if end.is_multiple_of(CHUNK) => self.chunks[end / CHUNK - 1].next * CHUNK,
            end => end,
        };
        let count = (limit - cursor.seen).min(CHUNK - place % CHUNK);
        cursor.seen += count;
        cursor.end = place + count;
        if cursor.seen < limit {
            self.prefetch_after(place / CHUNK);
        }
        let first =
            self.chunks[place / CHUNK].items.as_mut_ptr().wrapping_add((place % CHUNK) as usize);
        Some((place, std::ptr::slice_from_raw_parts_mut(first, count as usize)))
    }

    /// Makes room for `items` spread over `lists` queues, and gives back chunks beyond that.
    pub fn fit(&mut self, items: usize, lists: usize) {
        let keep = items.div_ceil(CHUNK_ITEMS) + lists;
        let spare = keep.saturating_sub(self.chunks.len());
        let vacant = self.chunks.fit(keep);
        self.hollow = vacant.len().saturating_sub(spare);
        for (rank, index) in vacant.into_iter().enumerate() {
            let items = &mut self.chunks[index].items;
            items.resize(if rank < spare { CHUNK_ITEMS } else { 0 }, T::default());
            items.shrink_to_fit();
        }
    }

    pub fn bytes(&self) -> usize {
        let full = self.chunks.end() as usize - self.hollow;
        self.chunks.bytes() + full * CHUNK_ITEMS * size_of::<T>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_lists_keep_their_order_and_return_their_chunks() {
        let mut lists = Lists::<u32>::default();
        let (mut even, mut odd) = (List::default(), List::default());
        for n in 0..200 {
            lists.push(if n % 2 == 0 { &mut even } else { &mut odd }, n);
        }
        lists.retain(&mut odd, |n| n % 3 == 0);
        lists.append(&mut even, &mut odd);

        let all: Vec<u32> = std::iter::from_fn(|| lists.pop(&mut even)).collect();
        let expected: Vec<u32> = (0..200).step_by(2).chain((3..200).step_by(6)).collect();
        assert_eq!(all, expected);
        assert_eq!(lists.chunks.len(), 0);
    }
}
