//! An array that grows a page at a time.

use std::marker::PhantomData;
use std::ops::Index;

use elsa::FrozenVec;

use super::{Id, Storage};

/// The number of rows in a page.
pub(super) const PAGE: usize = 256;

/// Rows that never move, so the table can grow while some are borrowed, and no frame pays for
/// copying it. Rows are changed through their `Cell`s.
pub(crate) struct Table<I, T> {
    pages: FrozenVec<Box<[T; PAGE]>>,
    id: PhantomData<fn(I)>,
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Self { pages: FrozenVec::new(), id: PhantomData }
    }
}

impl<I: Id, T> Table<I, T> {
    /// One more than the highest index that has a row.
    #[inline]
    pub fn end(&self) -> usize {
        self.pages.len() * PAGE
    }

    #[inline(always)]
    pub fn get(&self, id: I) -> Option<&T> {
        Some(&self.pages.get(id.index() / PAGE)?[id.index() % PAGE])
    }

    /// Starts loading a row, if there is one.
    #[inline]
    pub fn prefetch(&self, id: I) {
        self.get(id).into_iter().for_each(|row| super::prefetch(row));
    }
}

impl<I: Id, T: Default> Table<I, T> {
    /// Makes sure that every index below `end` has a row.
    #[inline(always)]
    pub fn cover(&self, end: usize) {
        if self.end() < end {
            self.grow(end);
        }
    }

    /// Fits a table that has rows for some of those of another, which ends at `end`. It gets a row for each if it
    /// `is_reserved`, and otherwise only gives back those past the end.
    pub fn fit_beside(&mut self, end: usize, is_reserved: bool) {
        self.fit(if is_reserved { end } else { end.min(self.end()) });
    }

    #[cold]
    #[cold_call]
    fn grow(&self, end: usize) {
        while self.end() < end {
            // The page is built on the heap, since an unoptimised build would copy it about the stack.
            let page: Box<[T]> = std::iter::repeat_with(T::default).take(PAGE).collect();
            self.pages.push(page.try_into().unwrap_or_else(|_| unreachable!("it has `PAGE` rows")));
        }
    }
}

impl<I: Id, T: Default> Storage for Table<I, T> {
    /// Keeps the rows whose index is below `end`, and drops the pages after theirs.
    fn fit(&mut self, end: usize) {
        let pages = self.pages.as_mut();
        pages.truncate(end.div_ceil(PAGE));
        pages.fit(end.div_ceil(PAGE));
        self.cover(end);
    }

    fn bytes(&self) -> usize {
        self.pages.len() * (size_of::<[T; PAGE]>() + size_of::<usize>())
    }
}

impl<I: Id, T> Index<I> for Table<I, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: I) -> &T {
        self.get(id).unwrap_or_else(|| no_such_row())
    }
}

#[cold]
fn no_such_row() -> ! {
    panic!("segue bug: an id has no row")
}
