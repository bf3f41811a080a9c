use std::fmt;
use std::num::NonZeroU64;

/// Names one started coroutine.
///
/// It is safe to keep for ever: once its coroutine has ended, or on another scheduler, it names
/// nothing. Ids are never reused, because a slot whose 32-bit generation is spent is retired.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CoroutineId {
    pub(crate) scheduler: NonZeroU64,
    pub(crate) slot: u32,
    pub(crate) generation: u32,
}

impl fmt::Debug for CoroutineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CoroutineId({}v{})", self.slot, self.generation)
    }
}
