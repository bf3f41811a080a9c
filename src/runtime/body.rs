//! Turns a behaviour into a frame.

use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;

use super::{Pass, Runtime};
use crate::behaviour::{Ctx, Outcome, Request, Step, YieldInstruction};
use crate::fiber::Frame;
use crate::raw;

pin_project_lite::pin_project! {
    /// A behaviour whose instructions come out as outcomes.
    pub(super) struct Stepping<B> {
        #[pin]
        behaviour: B,
    }
}

impl<B> raw::Body<Outcome> for Stepping<B>
where
    B: Coroutine<Ctx, Yield = YieldInstruction, Return: Send + 'static> + Send + 'static,
{
    type Output = B::Return;

    fn name() -> &'static str {
        std::any::type_name::<B>()
    }

    #[inline(always)]
    fn resume(self: Pin<&mut Self>) -> CoroutineState<Outcome, B::Return> {
        match self.project().behaviour.resume(Ctx) {
            CoroutineState::Yielded(instruction) => {
                CoroutineState::Yielded(outcome_of(instruction))
            }
            CoroutineState::Complete(result) => CoroutineState::Complete(result),
        }
    }
}

/// This is inlined after each `yield`, where the compiler mostly knows which arm applies.
#[cfg_attr(not(debug_assertions), inline(always))]
fn outcome_of(instruction: YieldInstruction) -> Outcome {
    match instruction.0 {
        Request::Step(Step::NextFrame) => Outcome::NextFrame,
        Request::Step(Step::Call) => Outcome::Call,
        Request::Step(step) => leave_with_pass(|_| step),
        Request::Phase(phase) => leave_with_pass(|pass| Step::Phase(pass.phase_id(phase))),
        Request::Ended(id) => leave_with_pass(|pass| {
            pass.find(id).map_or(Step::Reschedule, |fiber| Step::Ended(fiber.id()))
        }),
        Request::Child(mut launch, location) => {
            launch(location);
            Outcome::Call
        }
    }
}

#[inline(always)]
fn leave_with_pass(step: impl FnOnce(&Pass<'_>) -> Step) -> Outcome {
    Pass::current(
        #[inline(always)]
        |pass| *pass.step.borrow_mut() = step(pass),
    );
    Outcome::Step
}

/// A block of the pool that is about to become the frame of a `B`.
///
/// Take it before the behaviour is moved, so that a large one is copied only once.
#[must_use]
pub(crate) struct Vacancy<B>(raw::Vacancy<Stepping<B>, Outcome>);

impl<B> Vacancy<B>
where
    B: Coroutine<Ctx, Yield = YieldInstruction, Return: Send + 'static> + Send + 'static,
{
    /// For the bottom frame of a fiber.
    #[inline(always)]
    pub fn for_fiber(runtime: &Runtime) -> Self {
        Self(raw::Vacancy::new(&runtime.pool, true))
    }

    /// For a frame on top of another.
    #[inline(always)]
    pub fn for_child(runtime: &Runtime) -> Self {
        Self(raw::Vacancy::new(&runtime.pool, false))
    }

    /// `location` is the line that started or awaited the behaviour.
    #[inline(always)]
    pub fn fill(self, behaviour: B, location: &'static Location<'static>) -> Frame {
        self.0.fill(Stepping { behaviour }, location)
    }
}
