//! Circular doubly linked lists through the rows of a slab. A ring is known by its first row.

use super::{NIL, Record, Slab};

#[derive(Clone, Copy)]
pub(crate) struct Links {
    pub prev: u32,
    pub next: u32,
}

impl Links {
    pub const NONE: Self = Self { prev: NIL, next: NIL };
}

pub(crate) trait Linked: Record {
    fn links(&self) -> Links;
    fn links_mut(&mut self) -> &mut Links;
}

impl<T: Linked> Slab<T> {
    /// Puts `row` last in the ring that begins at `first`, and gives the ring's first row.
    #[inline]
    #[must_use]
    pub fn link_last(&mut self, first: u32, row: u32) -> u32 {
        if first == NIL {
            *self[row].links_mut() = Links { prev: row, next: row };
            return row;
        }
        let prev = std::mem::replace(&mut self[first].links_mut().prev, row);
        self[prev].links_mut().next = row;
        *self[row].links_mut() = Links { prev, next: first };
        first
    }

    /// Takes `row` out of the ring that begins at `first`, and gives the ring's first row.
    #[inline]
    #[must_use]
    pub fn unlink(&mut self, first: u32, row: u32) -> u32 {
        let Links { prev, next } = std::mem::replace(self[row].links_mut(), Links::NONE);
        if next == row {
            return NIL;
        }
        self[prev].links_mut().next = next;
        self[next].links_mut().prev = prev;
        if first == row { next } else { first }
    }

    /// The row after `row` in the ring that begins at `first`, or `NIL` if it is the last.
    #[inline]
    pub fn after(&self, first: u32, row: u32) -> u32 {
        let next = self[row].links().next;
        if next == first { NIL } else { next }
    }

    /// The row before `row` in the ring that begins at `first`, or `NIL` if it is the first.
    #[inline]
    pub fn before(&self, first: u32, row: u32) -> u32 {
        if row == first { NIL } else { self[row].links().prev }
    }

    /// The last row of the ring that begins at `first`.
    #[inline]
    pub fn last(&self, first: u32) -> u32 {
        if first == NIL { NIL } else { self[first].links().prev }
    }
}
