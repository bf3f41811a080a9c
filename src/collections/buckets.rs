//! A hash index over the rows of a table, which grows by one bucket at a time (linear hashing).
//!
//! An ordinary hash table rehashes all its entries at once, which takes many frames' worth of time
//! when there are a million. This one splits a single bucket whenever it gains an entry.

use std::cell::Cell;

use super::{Id, Storage, Table, ids, prefetch};

ids! { struct BucketId; }

/// A row that can be in a bucket's chain.
pub(crate) trait Chained<I> {
    fn hash(&self) -> usize;

    /// The next row in the same bucket.
    fn chain(&self) -> &Cell<Option<I>>;
}

pub(crate) struct Buckets<I> {
    /// The first row of each bucket.
    firsts: Table<BucketId, Cell<Option<I>>>,
    /// The number of buckets in use. It is at least the number of entries.
    count: Cell<usize>,
    len: Cell<usize>,
}

impl<I> Default for Buckets<I> {
    fn default() -> Self {
        Self { firsts: Table::default(), count: Cell::new(0), len: Cell::new(0) }
    }
}

impl<I: Id> Buckets<I> {
    #[inline(always)]
    fn bucket(&self, index: usize) -> Option<&Cell<Option<I>>> {
        self.firsts.get(BucketId::from_index(index as u32 + 1)?)
    }

    /// The low bits of a hash choose its bucket. If that has not been split off yet, the entry is
    /// in the bucket that it will be split from, which one bit fewer chooses.
    #[inline(always)]
    fn bucket_of(&self, hash: usize) -> Option<&Cell<Option<I>>> {
        let count = self.count.get();
        let mask = usize::MAX.checked_shr(count.leading_zeros())?;
        self.bucket(if hash & mask < count { hash & mask } else { hash & (mask >> 1) })
    }

    /// The row with this hash that `matches` accepts.
    #[inline(always)]
    pub fn find<'a, T: Chained<I>>(
        &self,
        rows: &'a Table<I, T>,
        hash: usize,
        matches: impl Fn(&T) -> bool,
    ) -> Option<(I, &'a T)> {
        let mut id = self.bucket_of(hash)?.get()?;
        loop {
            let row = &rows[id];
            if matches(row) {
                return Some((id, row));
            }
            id = row.chain().get()?;
        }
    }

    /// Starts loading the first row that `find` would look at.
    #[inline(always)]
    pub fn prefetch<T>(&self, rows: &Table<I, T>, hash: usize) {
        let first = self.bucket_of(hash).and_then(Cell::get);
        first.and_then(|id| rows.get(id)).into_iter().for_each(|row| prefetch(row));
    }

    pub fn insert<T: Chained<I>>(&self, rows: &Table<I, T>, id: I) {
        self.len.update(|len| len + 1);
        if self.len.get() > self.count.get() {
            self.split(rows);
        }
        self.link(id, &rows[id]);
    }

    #[inline(always)]
    fn link(&self, id: I, row: &impl Chained<I>) {
        let bucket = self.bucket_of(row.hash()).expect("there is a bucket for each entry");
        row.chain().set(bucket.replace(Some(id)));
    }

    /// Adds a bucket, and moves into it the entries that now belong there.
    fn split<T: Chained<I>>(&self, rows: &Table<I, T>) {
        let new = self.count.get();
        self.firsts.cover(new + 2);
        self.count.set(new + 1);
        let Some(top_bit) = new.checked_ilog2() else { return };
        let mut next = self.bucket(new - (1 << top_bit)).and_then(Cell::take);
        while let Some(id) = next {
            next = rows[id].chain().get();
            self.link(id, &rows[id]);
        }
    }

    /// Takes out a row that was inserted.
    pub fn remove<T: Chained<I>>(&self, rows: &Table<I, T>, id: I) {
        let row = &rows[id];
        let mut link = self.bucket_of(row.hash()).expect("the row was inserted");
        while let Some(other) = link.get().filter(|other| *other != id) {
            link = rows[other].chain();
        }
        link.set(row.chain().get());
        self.len.update(|len| len - 1);
    }

    /// Holds room for `entries`, and gives back the buckets beyond those and the ones in use.
    pub fn fit<T: Chained<I>>(&mut self, rows: &Table<I, T>, entries: usize) {
        let chain = |first| std::iter::successors(first, |&id| rows[id].chain().get());
        let firsts = (0..self.count.get()).filter_map(|index| self.bucket(index));
        let all: Vec<I> = firsts.flat_map(|first| chain(first.take())).collect();
        self.count.set(all.len());
        let room = entries.max(all.len());
        self.firsts.fit(if room == 0 { 0 } else { room + 1 });
        all.into_iter().for_each(|id| self.link(id, &rows[id]));
    }

    pub fn bytes(&self) -> usize {
        self.firsts.bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collections::hash_of;

    ids! { struct RowId; }

    #[derive(Default)]
    struct Row {
        key: Cell<u32>,
        chain: Cell<Option<RowId>>,
    }

    impl Chained<RowId> for Row {
        fn hash(&self) -> usize {
            hash_of(self.key.get() / 3) as usize
        }

        fn chain(&self) -> &Cell<Option<RowId>> {
            &self.chain
        }
    }

    #[test]
    fn finds_exactly_what_is_in_it_as_it_grows_and_shrinks() {
        let (rows, mut buckets) = (Table::<RowId, Row>::default(), Buckets::default());
        rows.cover(1500);
        let (mut rng, mut is_in) = (fastrand::Rng::with_seed(1), [false; 1500]);
        for step in 0..20_000 {
            let key = rng.u32(1..1500);
            let id = RowId::from_index(key).unwrap();
            rows[id].key.set(key);
            let found = buckets.find(&rows, rows[id].hash(), |row| row.key.get() == key);
            assert_eq!(found.map(|(id, _)| id), is_in[key as usize].then_some(id));
            match found {
                Some(_) => buckets.remove(&rows, id),
                None => buckets.insert(&rows, id),
            }
            is_in[key as usize] ^= true;
            if step % 3000 == 0 {
                buckets.fit(&rows, 0);
            }
        }
    }
}
