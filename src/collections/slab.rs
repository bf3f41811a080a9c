//! A table that hands out its rows, and takes them back for reuse.

use std::cell::Cell;
use std::ops::Deref;

use super::ring::Node;
use super::{Hook, Id, Storage, Table};

/// No row has this index or a higher one. It leaves a bit for [`Node`].
const MOST_ROWS: u32 = 1 << 31;

/// A [`Table`] with a free list. The list runs through the ring links of the vacant rows.
///
/// A released row keeps its other fields, so whoever claims a row must set all that it relies on.
pub(crate) struct Slab<I, T> {
    rows: Table<I, T>,
    /// The row that was released last. It is reused first, because it is probably in the cache.
    free: Cell<Option<I>>,
    /// Rows from this index on have never been claimed.
    unused: Cell<u32>,
}

impl<I, T> Default for Slab<I, T> {
    fn default() -> Self {
        Self { rows: Table::default(), free: Cell::new(None), unused: Cell::new(1) }
    }
}

impl<I: Id, T: AsRef<Hook> + Default> Slab<I, T> {
    /// The ids of all rows that have ever been claimed, in order, whether or not they still are.
    pub fn ids(&self) -> impl Iterator<Item = I> + use<I, T> {
        (1..self.unused.get()).filter_map(I::from_index)
    }

    #[inline(always)]
    pub fn claim(&self) -> (I, &T) {
        self.claim_or_add(|_| ())
    }

    /// Like `claim`, but it first calls `prepare` with a row that has never been used.
    #[inline(always)]
    pub fn claim_or_add(&self, prepare: impl FnOnce(&T)) -> (I, &T) {
        let id = self.free.get().unwrap_or_else(|| self.add_row(prepare));
        let row = &self.rows[id];
        self.free.set(row.as_ref().next.get().free_row());
        (id, row)
    }

    /// Gives a row that has never been used, and is linked to no other.
    #[cold]
    #[cold_call]
    fn add_row(&self, prepare: impl FnOnce(&T)) -> I {
        let index = self.unused.get();
        let id = I::from_index(index).filter(|_| index < MOST_ROWS);
        let id = id.expect("the scheduler's tables are full: they hold about two billion rows");
        self.unused.set(index + 1);
        self.rows.cover(id.index() + 1);
        self.rows[id].as_ref().next.set(Node::NONE);
        prepare(&self.rows[id]);
        id
    }

    /// Takes back the row `id`, which must be `row` and must not be in a ring.
    #[inline(always)]
    pub fn release(&self, id: I, row: &T) {
        debug_assert!(std::ptr::eq(row, &self.rows[id]));
        let next = self.free.replace(Some(id)).map_or(Node::NONE, Node::of_member);
        row.as_ref().next.set(next);
    }
}

impl<I: Id, T: AsRef<Hook> + Default> Storage for Slab<I, T> {
    /// It cannot cut below the last row in use. Afterwards, the lowest rows are claimed first.
    fn fit(&mut self, rows: usize) {
        let next = |id: &I| self.rows[*id].as_ref().next();
        let mut vacant: Vec<I> = std::iter::successors(self.free.take(), next).collect();
        vacant.sort_unstable_by_key(|id| id.index());
        let unused = self.unused.get_mut();
        while vacant.pop_if(|last| last.raw().get() + 1 == *unused).is_some() {
            *unused -= 1;
        }
        let highest = rows.max(*unused as usize - 1);
        self.rows.fit(if highest == 0 { 0 } else { highest + 1 });
        vacant.into_iter().rev().for_each(|id| self.release(id, &self.rows[id]));
    }

    fn bytes(&self) -> usize {
        self.rows.bytes()
    }
}

impl<I, T> Deref for Slab<I, T> {
    type Target = Table<I, T>;

    #[inline(always)]
    fn deref(&self) -> &Table<I, T> {
        &self.rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collections::table::PAGE;
    use crate::collections::{Hooked, ids};

    ids! { struct Row; }

    #[test]
    fn shrinks_to_the_page_of_its_last_survivor_and_then_fills_from_the_bottom() {
        let mut slab = Slab::<Row, Hooked<()>>::default();
        let ids: Vec<Row> = (0..4 * PAGE).map(|_| slab.claim().0).collect();
        let survivor = ids[PAGE + 7];
        ids.iter().filter(|&&id| id != survivor).for_each(|&id| slab.release(id, &slab[id]));
        slab.fit(0);
        assert_eq!(slab.end(), 2 * PAGE);

        let claimed: Vec<Row> = (0..4 * PAGE - 1).map(|_| slab.claim().0).collect();
        assert!(claimed.iter().eq(ids.iter().filter(|&&id| id != survivor)));
    }
}
