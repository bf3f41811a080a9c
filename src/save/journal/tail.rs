//! The latest entries of a journal, which lie in the journal itself so that most steps touch no other memory.

use std::cell::Cell;
use std::convert::Infallible;

use minicbor::encode::Write;

const CAPACITY: usize = 52;

/// An entry is written here only if there is this much room.
const WINDOW: usize = 20;

#[repr(C)]
pub struct Tail {
    length: Cell<u8>,
    bytes: Cell<[u8; CAPACITY]>,
}

impl Default for Tail {
    fn default() -> Self {
        Self { length: Cell::new(0), bytes: Cell::new([0; _]) }
    }
}

/// The room for one entry. Its size is a constant, so the compiler can leave out the checks for an entry of a known length.
pub struct Window<'a> {
    bytes: &'a [Cell<u8>; WINDOW],
    /// It goes on counting past the end.
    length: usize,
}

impl Write for Window<'_> {
    type Error = Infallible;

    #[inline(always)]
    fn write_all(&mut self, bytes: &[u8]) -> Result<(), Infallible> {
        if let Some(room) = self.bytes.get(self.length..self.length + bytes.len()) {
            room.iter().zip(bytes).for_each(|(cell, &byte)| cell.set(byte));
        }
        self.length += bytes.len();
        Ok(())
    }
}

impl Tail {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.length.get() == 0
    }

    #[inline(always)]
    pub fn clear(&self) {
        self.length.set(0);
    }

    /// Appends one byte, and says whether there was room.
    #[inline(always)]
    pub fn push(&self, byte: u8) -> bool {
        let Some(cell) = self.bytes.as_array_of_cells().get(usize::from(self.length.get())) else {
            return false;
        };
        cell.set(byte);
        self.length.update(|length| length + 1);
        true
    }

    /// Appends what `write` writes, unless that fails or there is no room. It says whether it did.
    #[inline(always)]
    pub fn append(&self, write: impl FnOnce(&mut Window<'_>) -> bool) -> bool {
        let start = usize::from(self.length.get());
        let room = self.bytes.as_array_of_cells().get(start..).and_then(<[_]>::first_chunk);
        let Some(mut window) = room.map(|bytes| Window { bytes, length: 0 }) else { return false };
        let is_written = write(&mut window) && window.length <= WINDOW;
        if is_written {
            self.length.set((start + window.length) as u8);
        }
        is_written
    }

    /// Gives its bytes to `read`.
    #[inline]
    pub fn read<R>(&self, read: impl FnOnce(&[u8]) -> R) -> R {
        read(&self.bytes.get()[..self.length.get().into()])
    }
}
