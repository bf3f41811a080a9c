//! A thread-local reference to something on the stack. It is what lets `Ctx` be an empty token.

use std::cell::Cell;
use std::marker::PhantomData;

/// Names a type that has a lifetime parameter, which a `static` could not otherwise mention.
pub(crate) trait Borrowing: 'static {
    type Of<'a>;
}

/// Holds a shared reference for the length of a call.
pub(crate) struct Scoped<T: Borrowing> {
    /// Null, or the reference that was given to the innermost call of `set` that has not returned.
    current: Cell<*const ()>,
    target: PhantomData<fn(T) -> T>,
}

// SAFETY: `set` borrows the slot for as long as the pointer is in it, so a slot that can be moved is empty.
unsafe impl<T: Borrowing> Send for Scoped<T> {}

impl<T: Borrowing> Default for Scoped<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Borrowing> Scoped<T> {
    pub const fn new() -> Self {
        Self { current: Cell::new(std::ptr::null()), target: PhantomData }
    }

    /// Runs `body` with `value` in this slot, and then puts back what was there, even on a panic.
    #[inline]
    pub fn set<R>(&self, value: Option<&T::Of<'_>>, body: impl FnOnce() -> R) -> R {
        struct Restore<'a>(&'a Cell<*const ()>, *const ());

        impl Drop for Restore<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.set(self.1);
            }
        }

        let value = value.map_or(std::ptr::null(), |value| std::ptr::from_ref(value).cast());
        let _restore = Restore(&self.current, self.current.replace(value));
        body()
    }

    /// Runs `body` with what is in this slot.
    #[inline(always)]
    pub fn with<R>(&self, body: impl FnOnce(Option<&T::Of<'_>>) -> R) -> R {
        // SAFETY:
        // - The pointer is null, or comes from a call of `set` that is still running. A `Scoped` is
        //   not `Sync`, so that call is further up this thread's stack and outlasts this one.
        // - The lifetime parameter is lost, but `body` must accept any lifetime. So it can neither
        //   keep a reference that it finds in the value, nor put a shorter-lived one there.
        body(unsafe { self.current.get().cast::<T::Of<'_>>().as_ref() })
    }
}

/// Declares `fn $name(body)`, which calls `body` with this thread's `Scoped<$target>`.
macro_rules! scoped_thread_local {
    ($name:ident: $target:ty) => {
        #[inline(always)]
        fn $name<R>(body: impl FnOnce(&$crate::raw::Scoped<$target>) -> R) -> R {
            use $crate::raw::Scoped;
            // Without LTO, each use of `thread_local!` from another crate costs a call.
            #[cfg(target_thread_local)]
            {
                #[thread_local]
                static SLOT: Scoped<$target> = Scoped::new();
                body(&SLOT)
            }
            #[cfg(not(target_thread_local))]
            {
                thread_local!(static SLOT: Scoped<$target> = const { Scoped::new() });
                SLOT.with(body)
            }
        }
    };
}

pub(crate) use scoped_thread_local;

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

    use super::*;

    struct Text;

    impl Borrowing for Text {
        type Of<'a> = &'a str;
    }

    #[test]
    fn a_panic_puts_back_the_outer_value() {
        let slot = Scoped::<Text>::new();
        let read = || slot.with(|text| text.map(|text| text.to_string()));
        slot.set(Some(&"outer"), || {
            let inner = || slot.set(Some(&"inner"), || resume_unwind(Box::new(())));
            assert!(catch_unwind(AssertUnwindSafe(inner)).is_err());
            assert_eq!(slot.set(None, read), None);
            assert_eq!(read().as_deref(), Some("outer"));
        });
        assert_eq!(read(), None);
    }
}
