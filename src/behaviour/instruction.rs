use std::fmt;
use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;

use smallbox::SmallBox;

use super::{CoroutineId, Ctx, Phase, Step};
use crate::raw::Weak;

/// What a behaviour yields: a plain wait. The functions in [`wait`](crate::wait) make them.
///
/// It is also a [`Behaviour`](crate::Behaviour) that waits once, so it can be the arm of a race.
#[must_use = "a wait does nothing until it is yielded: write `yield wait::...`"]
pub struct YieldInstruction {
    pub(crate) request: Request,
    /// The line that made it. The waits inside segue's own behaviours have none.
    pub(crate) line: Option<&'static Location<'static>>,
}

/// Holds a wait that runs code, such as a condition. Calling it moves that code into a new node, which the caller
/// must link into the tree. It is called only once.
///
/// A condition that captures up to 32 bytes stays off the heap.
pub(crate) type Launcher = SmallBox<dyn FnMut() -> Weak + Send, [u128; 3]>;

pub(crate) enum Request {
    Step(Step),
    /// These two become steps only when they are yielded, because that takes a scheduler.
    Phase(Phase),
    Ended(CoroutineId),
    Child(Launcher),
}

impl Request {
    /// A wait that the caller's line has asked for.
    #[inline(always)]
    #[track_caller]
    pub fn here(self) -> YieldInstruction {
        YieldInstruction { request: self, line: Some(Location::caller()) }
    }
}

impl From<Step> for YieldInstruction {
    #[inline]
    fn from(step: Step) -> Self {
        Self { request: Request::Step(step), line: None }
    }
}

// Nothing is pinned through an instruction: a condition is moved into the pool before it runs.
impl Unpin for YieldInstruction {}

impl Coroutine<Ctx> for YieldInstruction {
    type Yield = Self;
    type Return = ();

    #[inline]
    fn resume(mut self: Pin<&mut Self>, _: Ctx) -> CoroutineState<Self, ()> {
        match self.request {
            Request::Step(Step::Spent) => CoroutineState::Complete(()),
            _ => CoroutineState::Yielded(std::mem::replace(&mut *self, Step::Spent.into())),
        }
    }
}

impl fmt::Debug for YieldInstruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.request {
            Request::Step(Step::Seconds(time)) => write!(f, "Seconds({time})"),
            Request::Step(Step::RealSeconds(time)) => write!(f, "RealSeconds({time})"),
            Request::Step(Step::Nan(_)) => f.write_str("Seconds(NaN)"),
            Request::Step(step) => step.fmt(f),
            Request::Phase(phase) => write!(f, "Phase({phase})"),
            Request::Ended(id) => write!(f, "Ended({id:?})"),
            Request::Child(_) => f.write_str("Condition"),
        }
    }
}
