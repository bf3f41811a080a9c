//! A hash map that grows a page at a time.

use std::cell::Cell;

use super::{Key, Keyed, ids, storage};

ids! { struct RowId; }

pub(crate) struct Map<K, V> {
    rows: Keyed<RowId, K, Cell<Option<V>>>,
}

storage!([K: Key, V] for Map<K, V>: rows);

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self { rows: Keyed::default() }
    }
}

impl<K: Key, V: Copy> Map<K, V> {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rows.len() == 0
    }

    #[inline]
    pub fn get(&self, key: K) -> Option<V> {
        self.rows.value(key)?.get()
    }

    /// The entry that was just given may be removed without ending the walk.
    pub fn iter(&self) -> impl Iterator<Item = (K, V)> {
        self.rows.iter().filter_map(|(id, key)| Some((key, self.rows[id].get()?)))
    }

    pub fn insert(&self, key: K, value: V) {
        self.rows.intern(key).1.set(Some(value));
    }

    pub fn remove(&self, key: K) -> Option<V> {
        let id = self.rows.find(key)?;
        self.rows.remove(id);
        self.rows[id].take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::collections::Storage;

    #[test]
    fn keeps_the_latest_value_of_each_key_across_pages() {
        let mut map = Map::default();
        (0..1000).chain(0..10).enumerate().for_each(|(value, key)| map.insert(key, value));
        (10..999).for_each(|key| assert_eq!(map.remove(key), Some(key)));
        map.fit(0);
        assert_eq!([9, 10, 999].map(|key| map.get(key)), [Some(1009), None, Some(999)]);
    }
}
