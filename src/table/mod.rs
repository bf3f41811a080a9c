//! Index-based containers that can be reserved ahead and can give memory back.

mod lists;
mod marks;
mod ring;
mod slab;

use std::hash::{Hash, Hasher};

pub(crate) use lists::{CHUNK_ITEMS, Detached, Item, List, Lists};
pub(crate) use marks::Marks;
pub(crate) use ring::{Linked, Links};
pub(crate) use slab::{Record, Slab};

/// The index of nothing.
pub(crate) const NIL: u32 = u32::MAX;
/// No row has this index or a higher one.
pub(crate) const ROWS: u32 = 1 << 31;

/// Asks the processor to load the cache line at `address`, which need not be valid.
#[inline(always)]
pub(crate) fn prefetch<T>(address: *const T) {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: SSE is part of x86-64, and a prefetch neither faults nor reads.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
    let _ = address;
}

/// Folds away if `value` is a constant. `BuildHasher::hash_one` would stay a call without LTO.
#[inline(always)]
pub(crate) fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = rustc_hash::FxHasher::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The heap bytes that `vec` holds.
pub(crate) fn vec_bytes<T>(vec: &Vec<T>) -> usize {
    vec.capacity() * size_of::<T>()
}
