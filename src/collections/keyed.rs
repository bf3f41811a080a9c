//! A table whose rows are found by key. Its index grows a little at a time (linear hashing).
//!
//! An ordinary hash table rehashes all its entries at once, which takes many frames' worth of time
//! when there are a million. This one splits a bucket or two whenever it gains an entry.

use std::cell::Cell;
use std::hash::Hash;
use std::ops::Deref;

use super::{Hook, Id, Slab, Storage, Table, hash_of, hooks, ids};

ids! { struct BucketId; }

pub(crate) trait Key: Copy + Eq {
    /// The buckets for so many rows. More of them take memory, and make it rarer that a search meets another key's row.
    fn buckets_for(rows: usize) -> usize;

    fn bucket_hash(self) -> usize;
}

impl<K: Copy + Eq + Hash> Key for K {
    #[inline(always)]
    default fn buckets_for(rows: usize) -> usize {
        rows
    }

    #[inline(always)]
    default fn bucket_hash(self) -> usize {
        hash_of(self) as usize
    }
}

/// A value with its key. Each is also the head of a ring, which is empty when the row is added.
pub(crate) struct Row<I, K, V> {
    /// `None` in a vacant row.
    key: Cell<Option<K>>,
    value: V,
    pub ring: Hook,
    /// The next row in the same bucket.
    chain: Cell<Option<I>>,
}

hooks!(Row<I, K, V>.ring);

impl<I, K, V: Default> Default for Row<I, K, V> {
    fn default() -> Self {
        Self { key: None.into(), value: V::default(), ring: Hook::default(), chain: None.into() }
    }
}

impl<I, K, V> Deref for Row<I, K, V> {
    type Target = V;

    #[inline(always)]
    fn deref(&self) -> &V {
        &self.value
    }
}

/// As in a [`Slab`], a row that is added has the value that it was last left with.
pub(crate) struct Keyed<I, K, V> {
    rows: Slab<I, Row<I, K, V>>,
    /// The first row of each bucket.
    firsts: Table<BucketId, Cell<Option<I>>>,
    /// The number of buckets in use. It is at least `buckets_for` the rows.
    count: Cell<usize>,
    len: Cell<usize>,
}

impl<I, K, V> Default for Keyed<I, K, V> {
    fn default() -> Self {
        Self { rows: Slab::default(), firsts: Table::default(), count: 0.into(), len: 0.into() }
    }
}

impl<I: Id, K: Key, V: Default> Keyed<I, K, V> {
    #[inline]
    pub fn len(&self) -> usize {
        self.len.get()
    }

    #[inline]
    pub fn key(&self, id: I) -> K {
        self.rows[id].key.get().expect("segue bug: a row was used after it was removed")
    }

    /// The row that was just given may be removed without ending the walk.
    pub fn iter(&self) -> impl Iterator<Item = (I, K)> {
        self.rows.ids().filter_map(|id| Some((id, self.rows[id].key.get()?)))
    }

    #[inline(always)]
    fn bucket(&self, index: usize) -> Option<&Cell<Option<I>>> {
        self.firsts.get(BucketId::from_index(index as u32 + 1)?)
    }

    /// The low bits of a hash choose its bucket. If that has not been split off yet, the entry is
    /// in the bucket that it will be split from, which one bit fewer chooses.
    #[inline(always)]
    fn bucket_of(&self, key: K) -> Option<&Cell<Option<I>>> {
        let (count, hash) = (self.count.get(), key.bucket_hash());
        let mask = usize::MAX.checked_shr(count.leading_zeros())?;
        self.bucket(if hash & mask < count { hash & mask } else { hash & (mask >> 1) })
    }

    /// The row with this key that `matches` accepts.
    #[inline(always)]
    pub fn find_where(&self, key: K, matches: impl Fn(&V) -> bool) -> Option<(I, &Row<I, K, V>)> {
        let mut id = self.bucket_of(key)?.get()?;
        loop {
            let row = &self.rows[id];
            if row.key.get() == Some(key) && matches(row) {
                return Some((id, row));
            }
            id = row.chain.get()?;
        }
    }

    #[inline]
    pub fn find(&self, key: K) -> Option<I> {
        Some(self.find_where(key, |_| true)?.0)
    }

    /// The value with this key. An empty table answers without hashing.
    #[inline]
    pub fn value(&self, key: K) -> Option<&V> {
        if self.len() == 0 { None } else { Some(self.find_where(key, |_| true)?.1) }
    }

    /// Starts loading the first row that `find` would look at.
    #[inline(always)]
    pub fn prefetch(&self, key: K) {
        self.bucket_of(key).and_then(Cell::get).into_iter().for_each(|id| self.rows.prefetch(id));
    }

    /// Finds the row with this key, or adds one.
    #[inline(always)]
    pub fn intern(&self, key: K) -> (I, &Row<I, K, V>) {
        self.find_where(key, |_| true).unwrap_or_else(|| self.add(key))
    }

    /// Adds a row, even if another has the same key.
    #[inline(never)]
    #[cold_call]
    pub fn add(&self, key: K) -> (I, &Row<I, K, V>) {
        let (id, row) = self.rows.claim();
        row.ring.begin_ring(id);
        row.key.set(Some(key));
        self.len.update(|len| len + 1);
        while self.count.get() < K::buckets_for(self.len()) {
            self.split();
        }
        self.link(id, key);
        (id, row)
    }

    #[inline(always)]
    fn link(&self, id: I, key: K) {
        let bucket = self.bucket_of(key).expect("there is a bucket for each row");
        self.rows[id].chain.set(bucket.replace(Some(id)));
    }

    /// Adds a bucket, and moves into it the rows that now belong there.
    fn split(&self) {
        let new = self.count.get();
        self.firsts.cover(new + 2);
        self.count.set(new + 1);
        let Some(top_bit) = new.checked_ilog2() else { return };
        let mut next = self.bucket(new - (1 << top_bit)).and_then(Cell::take);
        while let Some(id) = next {
            next = self.rows[id].chain.get();
            self.link(id, self.key(id));
        }
    }

    /// Removes a row whose ring is empty. This compares no keys.
    pub fn remove(&self, id: I) {
        let row = &self.rows[id];
        let mut link = row.key.take().and_then(|key| self.bucket_of(key)).expect("it was added");
        while let Some(other) = link.get().filter(|other| *other != id) {
            link = &self.rows[other].chain;
        }
        link.set(row.chain.get());
        self.len.update(|len| len - 1);
        self.rows.release(id, row);
    }
}

impl<I: Id, K: Key, V: Default> Storage for Keyed<I, K, V> {
    fn fit(&mut self, rows: usize) {
        self.rows.fit(rows);
        let buckets = (0..self.count.replace(K::buckets_for(self.len())))
            .filter_map(|index| self.bucket(index));
        buckets.for_each(|first| first.set(None));
        let room = K::buckets_for(rows.max(self.len()));
        self.firsts.fit(if room == 0 { 0 } else { room + 1 });
        self.iter().for_each(|(id, key)| self.link(id, key));
    }

    fn bytes(&self) -> usize {
        self.rows.bytes() + self.firsts.bytes()
    }
}

impl<I, K, V> Deref for Keyed<I, K, V> {
    type Target = Table<I, Row<I, K, V>>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    ids! { struct RowId; }

    #[test]
    fn finds_exactly_what_is_in_it_as_it_grows_and_shrinks() {
        let mut table = Keyed::<RowId, usize, Cell<usize>>::default();
        let (mut rng, mut model) = (fastrand::Rng::with_seed(1), [None; 1500]);
        for step in 0..20_000 {
            // Three values share each key.
            let value = rng.usize(..1500);
            let found = table.find_where(value / 3, |it| it.get() == value).map(|(id, _)| id);
            assert_eq!(found, model[value].take());
            if let Some(id) = found {
                table.remove(id);
            } else {
                let (id, row) = table.add(value / 3);
                row.set(value);
                model[value] = Some(id);
            }
            if step % 3000 == 0 {
                table.fit(0);
            }
        }
    }
}
