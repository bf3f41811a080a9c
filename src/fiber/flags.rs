//! Facts about a fiber that hold whatever it waits for.

use std::ops::{BitAnd, BitOr};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Flags(u32);

impl Flags {
    pub const NONE: Self = Self(0);

    /// It will never be resumed again.
    pub const STOPPED: Self = Self(1);
    /// Some target that covers it is paused.
    pub const PAUSED: Self = Self(1 << 1);
    /// The speeds that cover it do not multiply to 1.
    pub const SCALED: Self = Self(1 << 2);
    /// It runs inside `real_time`.
    pub const REAL: Self = Self(1 << 3);
    /// Its home is a fixed phase.
    pub const FIXED: Self = Self(1 << 4);
    /// It is paused by `pause`, and not only by a hold.
    pub const SET_PAUSED: Self = Self(1 << 5);
    /// It is, or is below, an arm of a `select!` that is not the first.
    pub const IN_LATER_ARM: Self = Self(1 << 6);
    /// It runs inside `no_drift`.
    pub const NO_DRIFT: Self = Self(1 << 7);
    /// It is being skipped ahead.
    pub const SKIPPING: Self = Self(1 << 8);
    /// It has been asked to stop.
    pub const ASKED: Self = Self(1 << 9);
    /// The flags that an arm or a child takes over from its parent: all those from `PAUSED` to here,
    /// and `SAVED`.
    pub const INHERITED: Self = Self(0b1_1111_1111 << 1 | Self::SAVED.0);

    /// It is in a later arm that is not known to be quiet, so each of its steps is checked.
    pub const CHECKED: Self = Self(1 << 10);
    /// It is a later arm before which something sleeps, so its steps are checked until the timers of
    /// a pass have fired.
    pub const CHECKED_UNTIL_TIMERS: Self = Self(1 << 11);

    /// It is an arm, so it is part of its parent's coroutine.
    pub const ARM: Self = Self(1 << 12);
    /// It is a coroutine that `start_child` started.
    pub const CHILD: Self = Self(1 << 13);
    /// It has been an arm or a child, or has had some. So its row in the scopes' table is valid.
    pub const HAS_SCOPE_ROW: Self = Self(1 << 14);

    /// It is in its owner's ring. A fiber that has its owner from its parent is not.
    pub const OWNED: Self = Self(1 << 15);
    /// It was started with a name or with tags.
    pub const LABELLED: Self = Self(1 << 16);
    /// A speed or a pause has been set on its id.
    pub const TUNED: Self = Self(1 << 17);
    /// A cleanup started it, and no pass has begun since.
    pub const FROM_CLEANUP: Self = Self(1 << 18);
    /// The first arm of one of its races has lost, and that arm's frames are being dropped.
    pub const DROPPING_ARM: Self = Self(1 << 19);
    /// It has been stopped because it panicked, or waited for NaN seconds.
    pub const FAILED: Self = Self(1 << 20);

    /// A hold has been taken on its id.
    pub const HELD: Self = Self(1 << 21);
    /// It is a coroutine that has taken a hold that exempts it.
    pub const HOLDER: Self = Self(1 << 22);
    /// Its latest wait ended at its deadline, which is now in the past.
    pub const PAST_DEADLINE: Self = Self(1 << 23);
    /// `set_time_left` has moved its deadline.
    pub const RETIMED: Self = Self(1 << 24);
    /// A later arm of a `select!` may have been marked as quiet because this fiber waits.
    pub const WATCHED: Self = Self(1 << 25);
    /// It is a script, or an arm of one. Without the `save` feature it has no bit, so that each test of
    /// it compiles to nothing.
    pub const SAVED: Self = Self((cfg!(feature = "save") as u32) << 26);
    /// It has stepped since its script was last captured, and has noted that.
    #[cfg(feature = "save")]
    pub const STEPPED: Self = Self(1 << 27);

    /// Whether any of `flags` is set.
    #[inline(always)]
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    /// These flags, with `flags` switched on or off.
    #[inline(always)]
    #[must_use]
    pub fn with(self, flags: Self, on: bool) -> Self {
        Self(if on { self.0 | flags.0 } else { self.0 & !flags.0 })
    }
}

impl BitOr for Flags {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Flags {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
