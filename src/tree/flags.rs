//! Facts about a node that hold whatever it waits for.

use std::ops::{BitAnd, BitOr, Not};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags(pub u32);

/// The flags that a child takes over from its parent.
impl Flags {
    /// Its home is a fixed phase.
    pub const FIXED: Self = Self(1);
    /// It runs inside `real_time`.
    pub const REAL: Self = Self(1 << 1);
    /// It will never be resumed again.
    pub const STOPPED: Self = Self(1 << 2);
    /// Some target that covers it is paused.
    pub const PAUSED: Self = Self(1 << 3);
    /// Its speed is 0.
    pub const STILL: Self = Self(1 << 4);
    /// It is in a later arm of a `select!`, and an earlier arm may be able to go on.
    pub const CHECKED: Self = Self(1 << 5);
    /// The same, but only until the timers of a pass have fired, because the earlier arms all sleep.
    pub const CHECKED_UNTIL_TIMERS: Self = Self(1 << 6);
    /// It runs inside `no_drift`.
    pub const NO_DRIFT: Self = Self(1 << 7);
    /// It is being skipped ahead.
    pub const SKIPPING: Self = Self(1 << 8);
    /// It has been asked to stop.
    pub const ASKED: Self = Self(1 << 9);
    /// It is in an arm of a race of its own coroutine.
    pub const IN_RACE: Self = Self(1 << 10);
    /// It is part of a script. Without the `save` feature it has no bit, so that each test of it compiles
    /// to nothing.
    pub const SAVED: Self = Self((cfg!(feature = "save") as u32) << 11);
    /// It has a deadline, which is on the clock whose number is in `CLOCK`.
    pub(super) const HAS_DEADLINE: Self = Self(1 << 12);
    pub(super) const CLOCK: Self = Self(7 << 13);
    /// Its latest wait ended at its deadline, which is now in the past.
    pub const PAST_DEADLINE: Self = Self(1 << 16);

    /// It is part of a script that is known to have changed since it was last captured.
    pub const TOUCHED: Self = Self(1 << 17);

    /// It or a descendant is in a later arm of a `select!`, and has stopped being `CHECKED` because the earlier arms are
    /// quiet. When one of those is woken, the walk that sets `CHECKED` again goes down only through nodes with this flag.
    pub const SPARED: Self = Self(1 << 18);

    /// Every node has it, so that a test for any flag at all is true.
    pub const ALWAYS: Self = Self(1 << 28);

    pub(super) const INHERITED: Self = Self(((1 << 19) - 1) | Self::ALWAYS.0);
}

/// The flags that are a node's own.
impl Flags {
    /// It has a row among the targets: it is a started coroutine, or the arm of an `on`.
    pub const ANCHOR: Self = Self(1 << 19);
    /// No arm of the same scope follows it.
    pub const LAST_ARM: Self = Self(1 << 20);
    /// It awaits an arm with a timeout, whose end is its own deadline.
    pub const LIMITED: Self = Self(1 << 21);
    /// Each of its resumes only asks a condition.
    pub const CONDITION: Self = Self(1 << 22);
    /// It runs the code of a wait such as `until`, and nothing else.
    pub const BARE_WAIT: Self = Self(1 << 23);
    /// It runs a tween, whose end is its deadline.
    pub const TWEEN: Self = Self(1 << 24);
    /// `set_time_left` has moved its deadline.
    pub const RETIMED: Self = Self(1 << 25);
    /// It is in an earlier arm of a `select!`, and a later arm may be going unchecked while it waits.
    pub const WATCHED: Self = Self(1 << 26);
    /// It is an earlier arm of a `select!` in which everything waits to be woken.
    pub const QUIET: Self = Self(1 << 27);
    /// It is a root that was started as `cosmetic`. It has no bit without the `save` feature.
    pub const COSMETIC: Self = Self((cfg!(feature = "save") as u32) << 29);
    /// It is a root that a script has started.
    #[cfg(feature = "save")]
    pub const FROM_SCRIPT: Self = Self(1 << 30);
}

impl Flags {
    pub const NONE: Self = Self(0);
    pub const ANY_CHECK: Self = Self(Self::CHECKED.0 | Self::CHECKED_UNTIL_TIMERS.0);
    /// A node with none of these keeps plain game time, at some speed above 0.
    pub const UNUSUAL_TIME: Self = Self(
        Self::REAL.0
            | Self::PAUSED.0
            | Self::STILL.0
            | Self::NO_DRIFT.0
            | Self::SKIPPING.0
            | Self::SAVED.0,
    );
    /// A node with any of these may not simply be resumed.
    pub const NEEDS_CARE: Self =
        Self(Self::STOPPED.0 | Self::PAUSED.0 | Self::LIMITED.0 | Self::ANY_CHECK.0);
    /// What describes a node's deadline.
    pub(super) const DEADLINE: Self =
        Self(Self::HAS_DEADLINE.0 | Self::CLOCK.0 | Self::PAST_DEADLINE.0);

    /// Whether any of `flags` is set.
    #[inline]
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    /// These flags, with `flags` switched on or off.
    #[inline]
    #[must_use]
    pub fn with(self, flags: Self, on: bool) -> Self {
        if on { self | flags } else { self & !flags }
    }
}

impl BitOr for Flags {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Flags {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Not for Flags {
    type Output = Self;

    #[inline]
    fn not(self) -> Self {
        Self(!self.0)
    }
}
