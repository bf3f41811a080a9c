use std::fmt;

use super::PhaseId;

/// A point in the frame at which systems, and then coroutines, run.
///
/// The built-in phases are listed in the order in which they run.
#[doc(alias = "PlayerLoopTiming")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Phase {
    /// First in the frame.
    EarlyUpdate,
    /// First in each fixed step.
    EarlyFixedUpdate,
    /// The middle of each fixed step.
    FixedUpdate,
    /// Last in each fixed step.
    LateFixedUpdate,
    /// After the fixed steps. A coroutine's home unless another is chosen.
    #[default]
    Update,
    /// After `Update`.
    LateUpdate,
    /// Last in the frame.
    EndOfFrame,
    /// A phase of your own that runs once a frame. Run it with `run_phase`, or add it to your game loop.
    Custom(&'static str),
    /// A phase of your own that runs once in each fixed step.
    CustomFixed(&'static str),
}

impl Phase {
    pub(crate) const BUILT_IN: [Self; 7] = [
        Self::EarlyUpdate,
        Self::EarlyFixedUpdate,
        Self::FixedUpdate,
        Self::LateFixedUpdate,
        Self::Update,
        Self::LateUpdate,
        Self::EndOfFrame,
    ];

    /// The phase's position in [`Self::BUILT_IN`].
    #[inline]
    pub(crate) const fn built_in_id(self) -> Option<PhaseId> {
        Some(PhaseId(match self {
            Self::EarlyUpdate => 0,
            Self::EarlyFixedUpdate => 1,
            Self::FixedUpdate => 2,
            Self::LateFixedUpdate => 3,
            Self::Update => 4,
            Self::LateUpdate => 5,
            Self::EndOfFrame => 6,
            Self::Custom(_) | Self::CustomFixed(_) => return None,
        }))
    }

    /// Panics if there is no room for this phase beside so many others.
    #[track_caller]
    pub(crate) fn assert_room_after(self, others: usize) {
        const MOST: usize = u8::MAX as usize;
        assert!(others < MOST, "cannot add the phase `{self}`: there can be {MOST} in all");
    }

    /// Whether the phase runs once per fixed step rather than once per frame.
    #[must_use]
    pub const fn is_fixed(self) -> bool {
        matches!(
            self,
            Self::EarlyFixedUpdate
                | Self::FixedUpdate
                | Self::LateFixedUpdate
                | Self::CustomFixed(_)
        )
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Custom(name) | Self::CustomFixed(name) => f.write_str(name),
            _ => fmt::Debug::fmt(self, f),
        }
    }
}
