//! A hash map that grows a page at a time.

use std::cell::Cell;
use std::hash::Hash;

use super::{Buckets, Chained, Hook, Linked, Links, Slab, Storage, hash_of, ids};

ids! { struct RowId; }

struct Row<K, V> {
    hook: Hook,
    chain: Cell<Option<RowId>>,
    /// `None` in a vacant row.
    entry: Cell<Option<(K, V)>>,
}

impl<K, V> Default for Row<K, V> {
    fn default() -> Self {
        Self { hook: Hook::default(), chain: Cell::default(), entry: Cell::default() }
    }
}

impl<K, V> Linked for Row<K, V> {
    fn links(&self) -> Links {
        self.hook.links()
    }

    fn set_links(&self, links: Links) {
        self.hook.set_links(links);
    }
}

impl<K: Copy + Hash, V: Copy> Chained<RowId> for Row<K, V> {
    fn hash(&self) -> usize {
        self.entry.get().map_or(0, |(key, _)| hash_of(key) as usize)
    }

    fn chain(&self) -> &Cell<Option<RowId>> {
        &self.chain
    }
}

pub(crate) struct Map<K, V> {
    rows: Slab<RowId, Row<K, V>>,
    by_key: Buckets<RowId>,
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self { rows: Slab::default(), by_key: Buckets::default() }
    }
}

impl<K: Copy + Eq + Hash, V: Copy> Map<K, V> {
    #[inline]
    fn find(&self, key: K) -> Option<(RowId, &Row<K, V>)> {
        if self.is_empty() {
            return None;
        }
        let matches = |row: &Row<K, V>| row.entry.get().is_some_and(|(its, _)| its == key);
        self.by_key.find(&self.rows, hash_of(key) as usize, matches)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows.len() == 0
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<V> {
        Some(self.find(key)?.1.entry.get()?.1)
    }

    /// The entry that was just given may be removed without ending the walk.
    pub fn iter(&self) -> impl Iterator<Item = (K, V)> {
        self.rows.ids().filter_map(|id| self.rows[id].entry.get())
    }

    pub fn insert(&self, key: K, value: V) {
        if let Some((_, row)) = self.find(key) {
            return row.entry.set(Some((key, value)));
        }
        let (id, row) = self.rows.claim();
        row.entry.set(Some((key, value)));
        self.by_key.insert(&self.rows, id);
    }

    pub fn remove(&self, key: K) -> Option<V> {
        let (id, row) = self.find(key)?;
        self.by_key.remove(&self.rows, id);
        self.rows.release(id, row);
        Some(row.entry.take()?.1)
    }
}

impl<K: Copy + Hash, V: Copy> Storage for Map<K, V> {
    fn fit(&mut self, entries: usize) {
        self.rows.fit(entries);
        self.by_key.fit(&self.rows, entries);
    }

    fn bytes(&self) -> usize {
        self.rows.bytes() + self.by_key.bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_the_latest_value_of_each_key_across_pages() {
        let mut map = Map::default();
        (0..1000).chain(0..10).enumerate().for_each(|(value, key)| map.insert(key, value));
        (10..999).for_each(|key| assert_eq!(map.remove(key), Some(key)));
        map.fit(0);
        assert_eq!([9, 10, 999].map(|key| map.get(key)), [Some(1009), None, Some(999)]);
    }
}
