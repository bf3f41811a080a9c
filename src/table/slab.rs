use std::ops::{Index, IndexMut};

use super::{NIL, vec_bytes};

/// A row of a [`Slab`].
pub(crate) trait Record {
    /// An unused row. `floor` is the highest [`Record::floor`] that its page ever held.
    fn vacant(floor: u32) -> Self;

    /// A field that the slab may use while the row is vacant.
    fn link(&mut self) -> &mut u32;

    /// A counter that must survive the release of the row's page.
    fn floor(&self) -> u32 {
        0
    }
}

/// Rows in pages, so that growing moves nothing and a few survivors do not pin a burst's memory.
///
/// A released row keeps its contents, apart from its link.
pub(crate) struct Slab<T, const PAGE: usize = 1024> {
    /// Each holds `PAGE` rows, or none if it was given back.
    pages: Vec<Vec<T>>,
    /// The pages that were given back, with their floors, lowest last.
    gaps: Vec<(usize, u32)>,
    free: u32,
    len: usize,
}

impl<T, const PAGE: usize> Default for Slab<T, PAGE> {
    fn default() -> Self {
        Self { pages: Vec::new(), gaps: Vec::new(), free: NIL, len: 0 }
    }
}

impl<T: Record, const PAGE: usize> Slab<T, PAGE> {
    /// The number of claimed rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// One past the highest index there has been.
    pub fn end(&self) -> u32 {
        (self.pages.len() * PAGE) as u32
    }

    #[inline]
    pub fn claim(&mut self) -> (u32, &mut T) {
        if self.free == NIL {
            self.add_page();
        }
        let index = self.free;
        let row = &mut self.pages[index as usize / PAGE][index as usize % PAGE];
        self.free = *row.link();
        self.len += 1;
        (index, row)
    }

    #[inline]
    pub fn release(&mut self, index: u32) {
        self.release_with(index, |_| true);
    }

    /// Releases a row after showing it to `last`, which says whether it may ever be used again.
    #[inline]
    pub fn release_with(&mut self, index: u32, last: impl FnOnce(&mut T) -> bool) {
        let row = &mut self.pages[index as usize / PAGE][index as usize % PAGE];
        self.len -= 1;
        if last(row) {
            *row.link() = std::mem::replace(&mut self.free, index);
        }
    }

    /// The row at `index`, claimed or vacant, if its page exists.
    #[inline]
    pub fn get(&self, index: u32) -> Option<&T> {
        self.pages.get(index as usize / PAGE)?.get(index as usize % PAGE)
    }

    /// A pointer to a row that other uses of the slab leave valid, until its page is given back.
    #[inline]
    pub fn pointer(&mut self, index: u32) -> *mut T {
        let page = &mut self.pages[index as usize / PAGE];
        assert_eq!(page.len(), PAGE);
        page.as_mut_ptr().wrapping_add(index as usize % PAGE)
    }

    /// Holds room for `keep` rows, and gives back vacant pages beyond that. Low rows are then
    /// claimed first.
    pub fn fit(&mut self, keep: usize) {
        while self.capacity() < keep {
            self.add_page();
        }
        let mut vacant = Vec::new();
        let mut index = std::mem::replace(&mut self.free, NIL);
        while index != NIL {
            vacant.push(index);
            index = *self[index].link();
        }
        vacant.sort_unstable();
        for rows in vacant.chunk_by(|a, b| *a as usize / PAGE == *b as usize / PAGE).rev() {
            if rows.len() == PAGE && self.capacity() >= keep + PAGE {
                let page = rows[0] as usize / PAGE;
                let rows = std::mem::take(&mut self.pages[page]);
                self.gaps.push((page, rows.iter().map(T::floor).max().unwrap_or(0)));
            } else {
                for &index in rows.iter().rev() {
                    *self[index].link() = std::mem::replace(&mut self.free, index);
                }
            }
        }
        self.gaps.sort_unstable_by(|a, b| b.cmp(a));
    }

    pub fn bytes(&self) -> usize {
        self.capacity() * size_of::<T>() + vec_bytes(&self.pages) + vec_bytes(&self.gaps)
    }

    fn capacity(&self) -> usize {
        (self.pages.len() - self.gaps.len()) * PAGE
    }

    #[cold]
    fn add_page(&mut self) {
        let (page, floor) = self.gaps.pop().unwrap_or_else(|| {
            assert!(
                (self.pages.len() + 2) * PAGE < NIL as usize,
                "the scheduler's tables are full: they hold about four billion rows"
            );
            self.pages.push(Vec::new());
            (self.pages.len() - 1, 0)
        });
        let mut rows: Vec<T> = (0..PAGE).map(|_| T::vacant(floor)).collect();
        for (offset, row) in rows.iter_mut().enumerate().rev() {
            *row.link() = std::mem::replace(&mut self.free, (page * PAGE + offset) as u32);
        }
        self.pages[page] = rows;
    }
}

impl<T, const PAGE: usize> Index<u32> for Slab<T, PAGE> {
    type Output = T;

    #[inline]
    fn index(&self, index: u32) -> &T {
        &self.pages[index as usize / PAGE][index as usize % PAGE]
    }
}

impl<T, const PAGE: usize> IndexMut<u32> for Slab<T, PAGE> {
    #[inline]
    fn index_mut(&mut self, index: u32) -> &mut T {
        &mut self.pages[index as usize / PAGE][index as usize % PAGE]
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
    fn a_survivor_keeps_only_its_own_page_and_floors_outlive_theirs() {
        let mut slab = Slab::<Row, 4>::default();
        for expected in 0..12 {
            let (index, row) = slab.claim();
            row.generation = 100 + index;
            assert_eq!(index, expected);
        }
        (0..11).for_each(|index| slab.release(index));
        slab.fit(0);
        assert_eq!((slab.capacity(), slab.len()), (4, 1));
        assert!(slab.get(0).is_none());

        let claimed = [(); 4].map(|()| {
            let (index, row) = slab.claim();
            (index, row.generation)
        });
        assert_eq!(claimed, [(8, 108), (9, 109), (10, 110), (0, 103)]);
    }
}
