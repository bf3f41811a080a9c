//! What a resumed behaviour asks of the scheduler.

use std::panic::Location;

use super::{AnchorId, OwnerKey, PhaseId};
use crate::raw::Weak;

/// What a node has yielded. Unlike a [`YieldInstruction`](super::YieldInstruction), it owns nothing.
///
/// The tag is a whole word because steps are copied by the word, and the processor stalls when it
/// reads a word of which one byte has just been written.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(u64)]
pub(crate) enum Step {
    NextFrame,
    Frames(u32),
    Seconds(f64),
    RealSeconds(f64),
    /// Fail, because this call asked for a wait of NaN seconds.
    Nan(&'static Location<'static>),
    /// Sleep until the node's deadline, which must still be the one that has this serial number.
    Deadline(Serial),
    /// Wait for the next pass of a phase.
    Phase(PhaseId),
    /// Like `Phase`, but among the listeners. One that listens `again` keeps its place.
    Listen {
        phase: PhaseId,
        again: bool,
    },
    /// Wait for the wake-up that carries this ticket. The reason is a reference so that it too is a whole word.
    Block(Ticket, &'static Reason),
    /// Go on with the woken nodes, in the next pass of the home phase.
    Reschedule,
    /// Wait until this coroutine has cleaned up.
    Ended(AnchorId),
    /// Wait until this owner has been removed.
    Despawned(OwnerKey),
    /// Wait until the node has been asked to stop.
    AskedToStop,
    Forever,
    /// Wait until the earlier arms of the enclosing races have had their turn in this pass.
    GiveWay,
    /// Run the child that was just made.
    Call,
    /// Run the arms that were just made.
    Join,
    /// The same, for at most this many seconds, which is not NaN.
    JoinWithin(f64),
    /// What an instruction becomes once it has yielded itself.
    Spent,
}

impl Step {
    /// The wait that `kind` makes of `length`, unless that is NaN.
    #[inline(always)]
    #[track_caller]
    pub fn timed(kind: fn(f64) -> Self, length: f64) -> Self {
        if length.is_nan() { Self::Nan(Location::caller()) } else { kind(length) }
    }
}

/// What a group of arms is for, and so when their parent goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// The parent goes on when any arm has finished. Of those that finish in one pass, the earliest wins.
    Race,
    /// Like `Race`, but an earlier arm goes on before a later one does, and the first to finish wins.
    Select,
    /// The parent goes on when all have finished.
    All,
    /// The parent goes on when the first one listed has finished.
    During,
    /// The one arm of `on`, `real_time` or `no_drift`, which has another owner or keeps time in another way.
    Rebound,
}

/// What a blocked node waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    Signal,
    Latch,
    Channel,
    Subscription,
    Semaphore,
    Task,
    Job,
    Future,
}

/// Names one wait of one node, so that a late wake-up cannot be mistaken for that of a later wait.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Ticket {
    pub node: Weak,
    /// Counts up with each ticket that a scheduler issues, and wraps.
    pub number: u32,
}

/// Counts the times that a node's deadline has been set, and wraps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Serial(pub u16);
