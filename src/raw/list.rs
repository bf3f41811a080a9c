//! A growable list that is changed through a shared reference, with no flag to check.

use std::cell::UnsafeCell;

use crate::collections::Storage;

/// Items are only ever copied in and out, so no reference into the list outlives a method.
pub(crate) struct CellVec<T>(UnsafeCell<Vec<T>>);

impl<T> Default for CellVec<T> {
    fn default() -> Self {
        Self(UnsafeCell::default())
    }
}

impl<T: Copy> CellVec<T> {
    /// `body` must run no code from outside this file, and must not allocate.
    #[inline(always)]
    fn with<R>(&self, body: impl FnOnce(&mut Vec<T>) -> R) -> R {
        // SAFETY: the list is not `Sync`, and nothing that `body` runs can reach it again.
        body(unsafe { &mut *self.0.get() })
    }

    /// Takes the items out while `change` runs, so that may run any code.
    #[cold]
    #[cold_call]
    pub fn change(&self, change: impl FnOnce(&mut Vec<T>)) {
        let mut items = self.with(std::mem::take);
        change(&mut items);
        drop(self.with(|empty| std::mem::replace(empty, items)));
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.with(|items| items.len())
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<T> {
        self.with(|items| items.get(index).copied())
    }

    #[inline(always)]
    pub fn last(&self) -> Option<T> {
        self.with(|items| items.last().copied())
    }

    /// Does nothing if there is no such item.
    #[inline(always)]
    pub fn set(&self, index: usize, item: T) {
        self.with(|items| items.get_mut(index).map(|old| *old = item));
    }

    #[inline(always)]
    pub fn push(&self, item: T) {
        while self.with(|items| items.push_within_capacity(item).is_err()) {
            self.change(|items| items.reserve(1));
        }
    }

    #[inline(always)]
    pub fn pop(&self) -> Option<T> {
        self.with(Vec::pop)
    }

    /// The items, each as it is when its turn comes.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = T> {
        (0..).map_while(|index| self.get(index))
    }
}

impl<T: Copy> Storage for CellVec<T> {
    fn fit(&mut self, items: usize) {
        self.0.get_mut().fit(items);
    }

    fn bytes(&self) -> usize {
        self.with(|items| items.capacity()) * size_of::<T>()
    }
}
