//! A line of source code or a number, in the room of one pointer.

use std::panic::Location;

/// The address of a `Location` is even, and a number is stored as an odd one.
#[derive(Clone, Copy)]
pub(crate) struct LineOrNumber(*const Location<'static>);

impl LineOrNumber {
    #[inline(always)]
    pub fn of_line(line: &'static Location<'static>) -> Self {
        const { assert!(align_of::<Location<'_>>() > 1) };
        Self(line)
    }

    /// The number must be below 2³¹.
    #[inline(always)]
    pub fn of_number(number: u32) -> Self {
        Self(std::ptr::without_provenance((number << 1 | 1) as usize))
    }

    #[inline]
    pub fn line(self) -> Option<&'static Location<'static>> {
        // SAFETY: only `of_line` makes an even address, from a static reference.
        self.0.addr().is_multiple_of(2).then(|| unsafe { &*self.0 })
    }

    /// It means nothing if this is a line.
    #[inline(always)]
    pub fn number(self) -> u32 {
        self.0.addr() as u32 >> 1
    }
}

// SAFETY: it is a number or a `&'static Location`, and both of those are `Send`.
unsafe impl Send for LineOrNumber {}
