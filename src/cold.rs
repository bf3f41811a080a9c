//! The calling convention for functions that hot code seldom calls.

/// Has a function save the registers that it uses, so that its callers need not save theirs.
///
/// This applies only on x86-64. LLVM does not support the convention on every target, and it
/// crashes on it for 32-bit x86.
macro_rules! cold_call {
    attr() ($(#[$attribute:meta])* $visibility:vis fn $($function:tt)*) => {
        #[cfg(target_arch = "x86_64")]
        $(#[$attribute])*
        $visibility extern "rust-cold" fn $($function)*

        #[cfg(not(target_arch = "x86_64"))]
        $(#[$attribute])*
        $visibility fn $($function)*
    };
}
