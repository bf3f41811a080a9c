//! Containers with typed ids, which grow a page at a time and can give memory back.

mod groups;
mod id;
mod keyed;
mod map;
mod ring;
mod slab;
mod table;

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher};

pub(crate) use groups::Groups;
pub(crate) use id::{Id, ids};
pub(crate) use keyed::{Key, Keyed, Row};
pub(crate) use map::Map;
pub(crate) use ring::{Hook, Hooked, Rings, hooks};
pub(crate) use slab::Slab;
pub(crate) use table::Table;

/// A mutex that a panic does not poison. Whatever one guards in this crate is whole at each point where a
/// user's code could panic.
pub(crate) type Lock<T> = std::sync::nonpoison::Mutex<T>;

/// Storage that can be reserved ahead, given back and counted.
pub(crate) trait Storage {
    /// Holds room for `items` in all, and gives back any more that is not in use.
    fn fit(&mut self, items: usize);

    /// The heap bytes held.
    fn bytes(&self) -> usize;
}

/// Implements [`Storage`] for a struct by passing each call on to these fields. `field * n` holds `n` for each item.
macro_rules! storage {
    ($([$($generics:tt)+])? for $type:ty: $($($field:ident).+ $(* $each:literal)?),+) => {
        impl$(<$($generics)+>)? $crate::collections::Storage for $type {
            fn fit(&mut self, items: usize) {
                $($crate::collections::Storage::fit(&mut self.$($field).+, items $(* $each)?);)+
            }

            fn bytes(&self) -> usize {
                0 $(+ $crate::collections::Storage::bytes(&self.$($field).+))+
            }
        }
    };
}

pub(crate) use storage;

impl<T> Storage for Vec<T> {
    fn fit(&mut self, items: usize) {
        self.shrink_to(items);
        self.reserve_exact(items.saturating_sub(self.len()));
    }

    fn bytes(&self) -> usize {
        self.capacity() * size_of::<T>()
    }
}

impl<K: Eq + Hash, V, S: BuildHasher> Storage for HashMap<K, V, S> {
    fn fit(&mut self, items: usize) {
        // A table that is at most half full clears its tombstones without allocating.
        self.shrink_to(2 * items);
        self.reserve((2 * items).saturating_sub(self.len()));
    }

    fn bytes(&self) -> usize {
        self.capacity() * 8 / 7 * (size_of::<(K, V)>() + 1)
    }
}

impl<T: Storage> Storage for std::cell::RefCell<T> {
    fn fit(&mut self, items: usize) {
        self.get_mut().fit(items);
    }

    fn bytes(&self) -> usize {
        self.borrow().bytes()
    }
}

/// Folds away if `value` is a constant. `BuildHasher::hash_one` would stay a call without LTO.
#[inline(always)]
pub(crate) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Starts loading the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    std::hint::prefetch_read(address, std::hint::Locality::L1);
}

/// An empty list that has the memory of `list`, whose items must have the same size and alignment.
#[inline]
pub(crate) fn recycle<A, B>(list: Vec<A>) -> Vec<B> {
    // The standard library collects in place where it can.
    list.into_iter().filter_map(|_| None).collect()
}
