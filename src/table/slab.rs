use std::ops::{Index, IndexMut};

use super::{NIL, ROWS, vec_bytes};

/// A row of a [`Slab`].
pub(crate) trait Record {
    /// An unused row. `floor` is the highest [`Record::floor`] of any row that was given back.
    fn vacant(floor: u32) -> Self;

    /// A field that the slab may use while the row is vacant.
    fn link(&mut self) -> &mut u32;

    /// A counter that must survive when the row's memory is given back.
    fn floor(&self) -> u32 {
        0
    }
}

/// Rows with a free list through the vacant ones. A released row keeps all but its link.
///
/// It is one array, because pages would double the cost of each look-up.
pub(crate) struct Slab<T> {
    rows: Vec<T>,
    free: u32,
    len: usize,
    floor: u32,
}

impl<T> Default for Slab<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), free: NIL, len: 0, floor: 0 }
    }
}

impl<T: Record> Slab<T> {
    /// The number of claimed rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// One past the highest index.
    pub fn end(&self) -> u32 {
        self.rows.len() as u32
    }

    #[inline(always)]
    pub fn claim(&mut self) -> (u32, &mut T) {
        if !self.has_room() {
            // In small steps, so that little lies unused.
            self.grow((self.rows.len() / 12).max(64));
        }
        let index = self.free;
        let row = &mut self.rows[index as usize];
        self.free = *row.link();
        self.len += 1;
        (index, row)
    }

    /// Whether a claim needs no memory.
    #[inline(always)]
    pub fn has_room(&self) -> bool {
        (self.free as usize) < self.rows.len()
    }

    #[inline(always)]
    pub fn release(&mut self, index: u32) {
        self.release_with(index, |_| true);
    }

    /// Releases a row after showing it to `last`, which says whether it may ever be used again.
    #[inline(always)]
    pub fn release_with(&mut self, index: u32, last: impl FnOnce(&mut T) -> bool) {
        assert!((index as usize) < self.rows.len());
        // SAFETY: the row exists.
        unsafe { self.release_claimed(index, last) }
    }

    /// `release_with` without its check.
    ///
    /// # Safety
    ///
    /// The row exists, as one that is claimed does.
    #[inline(always)]
    pub unsafe fn release_claimed(&mut self, index: u32, last: impl FnOnce(&mut T) -> bool) {
        // SAFETY: as the caller promises.
        let row = unsafe { self.rows.get_unchecked_mut(index as usize) };
        self.len -= 1;
        if last(row) {
            *row.link() = std::mem::replace(&mut self.free, index);
        }
    }

    /// The row at `index`, claimed or vacant.
    #[inline(always)]
    pub fn get(&self, index: u32) -> Option<&T> {
        self.rows.get(index as usize)
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: u32) -> Option<&mut T> {
        self.rows.get_mut(index as usize)
    }

    /// # Safety
    ///
    /// The row is claimed.
    #[inline(always)]
    pub unsafe fn claimed(&mut self, index: u32) -> &mut T {
        // SAFETY: only vacant rows are ever cut off.
        unsafe { self.rows.get_unchecked_mut(index as usize) }
    }

    /// Starts loading a row, which need not exist.
    #[inline(always)]
    pub fn prefetch(&self, index: u32) {
        let row = self.rows.as_ptr().wrapping_add(index as usize);
        super::prefetch(row);
        if size_of::<T>() > 16 {
            super::prefetch(row.wrapping_add(1).wrapping_byte_sub(1));
        }
    }

    /// Holds room for `keep` rows, and gives back those above both that and the highest in use.
    /// Gives the vacant rows in the order in which they will be claimed, the lowest first.
    pub fn fit(&mut self, keep: usize) -> Vec<u32> {
        self.grow(keep.saturating_sub(self.rows.len()));
        let mut vacant = Vec::new();
        let mut index = std::mem::replace(&mut self.free, NIL);
        while index != NIL {
            vacant.push(index);
            index = *self[index].link();
        }
        vacant.sort_unstable();
        while self.rows.len() > keep && vacant.pop_if(|last| *last + 1 == self.end()).is_some() {
            self.floor = self.rows.pop().map_or(0, |row| row.floor()).max(self.floor);
        }
        self.rows.shrink_to_fit();
        for &index in vacant.iter().rev() {
            *self[index].link() = std::mem::replace(&mut self.free, index);
        }
        vacant
    }

    pub fn bytes(&self) -> usize {
        vec_bytes(&self.rows)
    }

    #[cold]
    fn grow(&mut self, more: usize) {
        let old = self.rows.len();
        assert!(
            more < ROWS as usize - old,
            "the scheduler's tables are full: they hold about two billion rows"
        );
        self.rows.reserve_exact(more);
        self.rows.resize_with(old + more, || T::vacant(self.floor));
        for (index, row) in self.rows.iter_mut().enumerate().skip(old).rev() {
            *row.link() = std::mem::replace(&mut self.free, index as u32);
        }
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, index: u32) -> &T {
        &self.rows[index as usize]
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline(always)]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.rows[index as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Row {
        link: u32,
        generation: u32,
    }

    impl Record for Row {
        fn vacant(generation: u32) -> Self {
            Self { link: NIL, generation }
        }

        fn link(&mut self) -> &mut u32 {
            &mut self.link
        }

        fn floor(&self) -> u32 {
            self.generation
        }
    }

    #[test]
    fn shrinks_to_its_last_survivor_and_remembers_the_floor() {
        let mut slab = Slab::<Row>::default();
        for expected in 0..12 {
            let (index, row) = slab.claim();
            row.generation = 100 + index;
            assert_eq!(index, expected);
        }
        (0..12).filter(|&index| index != 2).for_each(|index| slab.release(index));
        slab.fit(0);
        assert_eq!((slab.end(), slab.len()), (3, 1));

        let claimed = [(); 3].map(|()| {
            let (index, row) = slab.claim();
            (index, row.generation)
        });
        assert_eq!(claimed, [(0, 100), (1, 101), (3, 111)]);
    }
}
