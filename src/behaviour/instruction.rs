use std::fmt;
use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;

use smallbox::SmallBox;

use super::{CoroutineId, Ctx, Phase};

/// What a behaviour yields: a plain wait. The functions in [`wait`](crate::wait) make them.
///
/// It is also a [`Behaviour`](crate::Behaviour) that waits once, so it can be the arm of a race.
#[must_use = "a wait does nothing until it is yielded: write `yield wait::...`"]
pub struct YieldInstruction(pub(crate) Request);

/// A wait that runs code. It is told whether this is its first call, and gives the next wait, or
/// `None` when it is over. Up to 32 captured bytes stay off the heap.
pub(crate) type Routine = SmallBox<dyn FnMut(Ctx, bool) -> Option<Step> + Send, [u128; 2]>;

pub(crate) enum Request {
    Step(Step),
    Phase(Phase),
    Ended(CoroutineId),
    Routine(Routine, &'static Location<'static>),
}

/// How a resume ended, small enough to come back in two registers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Step {
    pub kind: StepKind,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StepKind {
    NextFrame,
    /// `value` frames.
    Frames,
    /// `value` seconds.
    Seconds,
    /// `value` seconds.
    RealSeconds,
    /// Until the mark that the fiber has set on its clock.
    Mark,
    /// The phase with index `value`.
    Phase,
    /// Like `Phase`, but in the order of listeners.
    Listen,
    /// Until woken for the [`Reason`] in `value`.
    Block,
    Forever,
    /// Until the earlier arms of the races that it is in have had their turn in this pass.
    GiveWay,
    /// Run the child that was just made.
    Descend,
    /// Run the arms that were just made.
    Join,
    /// What an instruction becomes once it has yielded itself.
    Spent,
    /// A child or an arm has its result. No instruction holds this or `Ended`.
    Returned,
    /// A started behaviour has returned and has been dropped.
    Ended,
}

/// Why a fiber is blocked. A wake-up for any other reason is stale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    /// It could run, but is paused.
    Held,
    Signal,
    Latch,
    Channel,
    /// Like `Held`, for a receiver, which must still wait for earlier arms when it goes on.
    HeldReceiver,
    Job,
    Future,
    Ended,
    Despawned,
}

impl Reason {
    #[inline]
    pub fn value(self) -> f64 {
        f64::from(self as u8)
    }
}

impl Step {
    #[inline]
    pub fn new(kind: StepKind, value: f64) -> Self {
        Self { kind, value }
    }

    #[inline]
    pub fn bare(kind: StepKind) -> Self {
        Self::new(kind, 0.0)
    }

    #[inline]
    pub fn block(reason: Reason) -> Self {
        Self::new(StepKind::Block, reason.value())
    }

    #[inline]
    pub fn instruction(self) -> YieldInstruction {
        YieldInstruction(Request::Step(self))
    }
}

impl YieldInstruction {
    #[inline]
    #[track_caller]
    pub(crate) fn routine(routine: impl FnMut(Ctx, bool) -> Option<Step> + Send + 'static) -> Self {
        Self(Request::Routine(SmallBox::new(routine), Location::caller()))
    }
}

// Nothing is pinned through an instruction: a routine is moved into the pool before it runs.
impl Unpin for YieldInstruction {}

impl Coroutine<Ctx> for YieldInstruction {
    type Yield = Self;
    type Return = ();

    #[inline]
    fn resume(mut self: Pin<&mut Self>, _: Ctx) -> CoroutineState<Self, ()> {
        match self.0 {
            Request::Step(Step { kind: StepKind::Spent, .. }) => CoroutineState::Complete(()),
            _ => {
                let spent = Step::bare(StepKind::Spent).instruction();
                CoroutineState::Yielded(std::mem::replace(&mut *self, spent))
            }
        }
    }
}

impl fmt::Debug for YieldInstruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Request::Step(Step { kind, value: 0.0 }) => write!(f, "{kind:?}"),
            Request::Step(Step { kind, value }) => write!(f, "{kind:?}({value})"),
            Request::Phase(phase) => write!(f, "Phase({phase})"),
            Request::Ended(id) => write!(f, "Ended({id:?})"),
            Request::Routine(..) => f.write_str("Condition"),
        }
    }
}
