//! A global allocator that counts what the current thread does.

#![allow(dead_code, reason = "each test target uses a part")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::panic;
use std::sync::Once;

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    static CALLS: Cell<u64> = const { Cell::new(0) };
    static BYTES: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
    static LARGEST: Cell<usize> = const { Cell::new(0) };
    static CEILING: Cell<isize> = const { Cell::new(isize::MAX) };
}

/// Notes that a block of `old` bytes has become one of `new` bytes.
fn record(old: usize, new: usize) {
    CALLS.set(CALLS.get() + 1);
    BYTES.set(BYTES.get() + new as isize - old as isize);
    PEAK.set(PEAK.get().max(BYTES.get()));
    LARGEST.set(LARGEST.get().max(new));
}

// SAFETY: each call is passed on to `System` as it is, or fails with a null pointer.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if BYTES.get().saturating_add_unsigned(layout.size()) > CEILING.get() {
            return std::ptr::null_mut();
        }
        record(0, layout.size());
        // SAFETY: the caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        record(layout.size(), 0);
        // SAFETY: as for `alloc`.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        record(layout.size(), size);
        // SAFETY: as for `alloc`.
        unsafe { System.realloc(block, layout, size) }
    }
}

/// Leaves the panic hook out of the counts. With `RUST_BACKTRACE` set, it loads tens of megabytes of symbols
/// to print a panic, even one that is then caught.
fn exempt_panic_hook() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let (calls, bytes, peak, largest) =
                (CALLS.get(), BYTES.get(), PEAK.get(), LARGEST.get());
            let ceiling = CEILING.replace(isize::MAX);
            print(info);
            CALLS.set(calls);
            BYTES.set(bytes);
            PEAK.set(peak);
            LARGEST.set(largest);
            CEILING.set(ceiling);
        }));
    });
}

/// How often `body` allocates, reallocates or frees.
pub fn calls_in(body: impl FnOnce()) -> u64 {
    exempt_panic_hook();
    let before = CALLS.get();
    body();
    CALLS.get() - before
}

/// The bytes that this thread has allocated and not freed.
pub fn bytes_held() -> isize {
    BYTES.get()
}

/// The most bytes that `body` holds at once, beyond those held before it.
pub fn peak_in(body: impl FnOnce()) -> usize {
    exempt_panic_hook();
    let before = BYTES.get();
    PEAK.set(before);
    body();
    (PEAK.get() - before) as usize
}

/// The size of the largest block that `body` allocates or reallocates.
pub fn largest_block_in(body: impl FnOnce()) -> usize {
    exempt_panic_hook();
    LARGEST.set(0);
    body();
    LARGEST.get()
}

/// Runs `body` with an allocator that refuses new blocks once it has given this many more bytes.
pub fn with_only(bytes: isize, body: impl FnOnce()) {
    exempt_panic_hook();
    CEILING.set(BYTES.get() + bytes);
    body();
    CEILING.set(isize::MAX);
}
