//! Shows AddressSanitizer which blocks are free. To the allocator, a whole chunk is in use.

#[cfg(sanitize = "address")]
unsafe extern "C" {
    fn __asan_poison_memory_region(start: *const u8, size: usize);
    fn __asan_unpoison_memory_region(start: *const u8, size: usize);
}

/// Marks `size` bytes of a chunk as free or in use. Does nothing without the sanitizer.
#[inline(always)]
pub(super) fn mark(start: *const u8, size: usize, in_use: bool) {
    #[cfg(sanitize = "address")]
    // SAFETY: these write only to the sanitizer's own shadow memory.
    unsafe {
        if in_use {
            __asan_unpoison_memory_region(start, size);
        } else {
            __asan_poison_memory_region(start, size);
        }
    }
    let _ = (start, size, in_use);
}
