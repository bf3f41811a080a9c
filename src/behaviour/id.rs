//! The ids by which the parts of the scheduler refer to each other's rows.

use std::fmt;
use std::num::NonZeroU64;

use crate::collections::{Id, ids};

ids! {
    /// A started coroutine, or the arm of an `on`. It may be reused as soon as that has cleaned up.
    pub(crate) struct AnchorId;
    /// One node's wait for the end of a coroutine or the removal of an owner.
    pub(crate) struct WatchId;
    /// A held speed, pause or time scale. It is valid until its `Hold` is dropped.
    pub(crate) struct HoldId;
}

/// A phase, as numbered by one scheduler. The built-in phases have the same numbers in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct PhaseId(pub u8);

impl PhaseId {
    #[inline(always)]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// Names one anchor for good: once that has been freed, it names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct AnchorKey {
    pub id: AnchorId,
    pub generation: u32,
}

/// An entity, as a number that only the ECS layer can turn back into one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
pub(crate) struct OwnerKey(pub NonZeroU64);

/// Names one started coroutine.
///
/// It is safe to keep for ever: once its coroutine has ended, or on another scheduler, it names
/// nothing. Ids are never reused, because a slot whose 32-bit generation is spent is retired.
///
/// With the `save` feature, the id of a script can be serialised, and still names that script after a
/// restore, on any scheduler. Any other coroutine's id is read back as a stale one, and a script cannot keep it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CoroutineId {
    pub(crate) scheduler: NonZeroU64,
    /// `None` in an id that never named anything.
    pub(crate) anchor: Option<AnchorId>,
    pub(crate) generation: u32,
}

impl fmt::Debug for CoroutineId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(number) = self.script() {
            return write!(f, "CoroutineId(script {})", number.0);
        }
        write!(f, "CoroutineId({}v{})", self.anchor.map_or(0, Id::index), self.generation)
    }
}
