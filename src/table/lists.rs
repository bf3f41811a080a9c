use super::{NIL, Record, Slab, prefetch};

const CHUNK: u32 = 32;

#[repr(C)]
struct Chunk<T> {
    next: u32,
    items: [T; CHUNK as usize],
}

impl<T: Copy + Default> Record for Chunk<T> {
    fn vacant(_: u32) -> Self {
        Self { next: NIL, items: [T::default(); CHUNK as usize] }
    }

    fn link(&mut self) -> &mut u32 {
        &mut self.next
    }
}

/// A queue whose items live in a [`Lists`]. Dropping one that has items leaks their chunks.
#[derive(Default)]
pub(crate) struct List {
    /// The place of the first item: chunk × `CHUNK` + offset.
    head: u32,
    /// The place of the last item.
    tail: u32,
    len: u32,
}

impl List {
    #[inline]
    pub fn len(&self) -> usize {
        self.len as usize
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

/// How far a walk over a growing list has come.
#[derive(Default)]
pub(crate) struct Cursor {
    seen: u32,
    last: u32,
}

/// Storage for any number of queues, in shared chunks.
///
/// Items are dense and stay where they were pushed, and one reservation serves every queue,
/// however the items are spread among them.
#[derive(Default)]
pub(crate) struct Lists<T> {
    chunks: Slab<Chunk<T>, 64>,
}

impl<T: Copy + Default> Lists<T> {
    /// Appends `item` and gives its place.
    #[inline]
    pub fn push(&mut self, list: &mut List, item: T) -> u32 {
        let mut place = list.tail + 1;
        if list.len == 0 || place.is_multiple_of(CHUNK) {
            place = self.add_chunk(list);
        }
        *self.at(place) = item;
        list.tail = place;
        list.len += 1;
        place
    }

    fn add_chunk(&mut self, list: &mut List) -> u32 {
        let (chunk, _) = self.chunks.claim();
        let place = chunk.checked_mul(CHUNK).expect("the scheduler's queues are full");
        if list.len == 0 {
            list.head = place;
        } else {
            self.chunks[list.tail / CHUNK].next = chunk;
        }
        place
    }

    #[inline]
    pub fn pop(&mut self, list: &mut List) -> Option<T> {
        (!list.is_empty()).then(|| self.pop_some(list, 1)[0])
    }

    /// Takes the items of the first chunk from a list that is not empty, up to `most` of them.
    #[inline]
    pub fn pop_some(&mut self, list: &mut List, most: u32) -> &[T] {
        let (chunk, offset) = (list.head / CHUNK, list.head % CHUNK);
        let count = most.min(list.len).min(CHUNK - offset);
        list.len -= count;
        list.head += count;
        if list.len == 0 || offset + count == CHUNK {
            self.drop_chunk(list, chunk);
        }
        &self.chunks[chunk].items[offset as usize..][..count as usize]
    }

    fn drop_chunk(&mut self, list: &mut List, chunk: u32) {
        if list.len > 0 {
            let next = self.chunks[chunk].next;
            list.head = next * CHUNK;
            self.chunks[next].items.iter().step_by(4).for_each(|item| prefetch(item));
        }
        self.chunks.release(chunk);
    }

    #[inline]
    pub fn at(&mut self, place: u32) -> &mut T {
        &mut self.chunks[place / CHUNK].items[(place % CHUNK) as usize]
    }

    /// Moves all of `from` to the end of `to`.
    #[inline]
    pub fn append(&mut self, to: &mut List, from: &mut List) {
        if to.is_empty() {
            std::mem::swap(to, from);
        }
        while let Some(item) = self.pop(from) {
            self.push(to, item);
        }
    }

    /// Keeps the items that `keep` accepts, in order. They get new places.
    pub fn retain(&mut self, list: &mut List, mut keep: impl FnMut(&T) -> bool) {
        let mut old = std::mem::take(list);
        while let Some(item) = self.pop(&mut old) {
            if keep(&item) {
                self.push(list, item);
            }
        }
    }

    /// The next stretch of a list that may be pushed to, but not popped, during the walk: the place
    /// of its first item, and its items. They stay valid as long as they are in the list.
    #[inline]
    pub fn stretch(&mut self, list: &List, cursor: &mut Cursor) -> Option<(u32, *mut [T])> {
        if cursor.seen == list.len {
            return None;
        }
        let place = match cursor.last + 1 {
            _ if cursor.seen == 0 => list.head,
            next if next.is_multiple_of(CHUNK) => self.chunks[cursor.last / CHUNK].next * CHUNK,
            next => next,
        };
        let count = (list.len - cursor.seen).min(CHUNK - place % CHUNK);
        cursor.seen += count;
        cursor.last = place + count - 1;
        let chunk = self.chunks.pointer(place / CHUNK);
        let items = chunk.wrapping_byte_add(std::mem::offset_of!(Chunk<T>, items)).cast::<T>();
        let first = items.wrapping_add((place % CHUNK) as usize);
        Some((place, std::ptr::slice_from_raw_parts_mut(first, count as usize)))
    }

    /// Makes room for `items` spread over `lists` queues, and gives back chunks beyond that.
    pub fn fit(&mut self, items: usize, lists: usize) {
        self.chunks.fit(items.div_ceil(CHUNK as usize) + lists);
    }

    pub fn bytes(&self) -> usize {
        self.chunks.bytes()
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
