//! A race against the clock.

use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use super::arms::{add_arm, take_arm, winner};
use super::call::finished;
use crate::behaviour::{Behaviour, Ctx, Seconds, Step, StepKind, YieldInstruction, wait};
use crate::scheduler::{Join, Pass};
use crate::time::tolerance;

/// Runs `behaviour` for at most `time`, and gives `None` if it had to be stopped.
///
/// It is `race(behaviour, wait::seconds(time))`, so ending in the last frame still counts.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[inline]
pub fn timeout<T: Send + 'static>(
    time: impl Into<Seconds>,
    behaviour: impl Behaviour<T>,
) -> impl Behaviour<Option<T>> {
    let time = time.into().0;
    if time > 0.0 && time.is_finite() {
        Timeout::Fresh { length: time - tolerance(time), behaviour }
    } else {
        Timeout::Untimed { time, behaviour }
    }
}

pin_project_lite::pin_project! {
    #[project = Pinned]
    #[project_replace = Taken]
    enum Timeout<B> {
        Fresh { length: f64, behaviour: B },
        // It has a frame to itself, with an alarm on it.
        Limited { #[pin] behaviour: B },
        // It had none, as when it was started or wrapped, so it awaits a copy that has.
        Delegated,
        // Its time has no deadline, so a real wait is its second arm.
        Untimed { time: f64, behaviour: B },
        Racing,
    }
}

impl<B, T> Timeout<B>
where
    B: Coroutine<Ctx, Yield = YieldInstruction, Return = T> + Send + 'static,
    T: Send + 'static,
{
    /// Every step of a timeout that is not `Limited`.
    #[cold]
    fn resume_apart(mut self: Pin<&mut Self>) -> CoroutineState<Step, Option<T>> {
        match self.as_mut().project_replace(Self::Delegated) {
            Taken::Fresh { length, behaviour } => {
                Pass::current(|pass| pass.call_here(Self::Fresh { length, behaviour }));
                CoroutineState::Yielded(Step::bare(StepKind::Descend))
            }
            Taken::Untimed { time, behaviour } => {
                self.set(Self::Racing);
                add_arm(0, behaviour);
                add_arm(1, wait::seconds(time));
                CoroutineState::Yielded(Join::Race.step())
            }
            Taken::Racing if winner() == 0 => CoroutineState::Complete(Some(take_arm())),
            Taken::Racing => {
                take_arm::<()>();
                CoroutineState::Complete(None)
            }
            _ => CoroutineState::Complete(finished(Pass::current(|pass| pass.take_result()))),
        }
    }
}

impl<B, T> Coroutine<Ctx> for Timeout<B>
where
    B: Coroutine<Ctx, Yield = YieldInstruction, Return = T> + Send + 'static,
    T: Send + 'static,
{
    type Yield = YieldInstruction;
    type Return = Option<T>;

    #[inline(always)]
    fn resume(mut self: Pin<&mut Self>, cx: Ctx) -> CoroutineState<YieldInstruction, Option<T>> {
        if let Self::Fresh { length, .. } = *self
            && Pass::current(|pass| pass.limit::<Self, T, B>(length))
            && let Taken::Fresh { behaviour, .. } = self.as_mut().project_replace(Self::Delegated)
        {
            self.set(Self::Limited { behaviour });
        }
        let Pinned::Limited { behaviour } = self.as_mut().project() else {
            return match self.resume_apart() {
                CoroutineState::Yielded(step) => CoroutineState::Yielded(step.instruction()),
                CoroutineState::Complete(result) => CoroutineState::Complete(result),
            };
        };
        match behaviour.resume(cx) {
            CoroutineState::Yielded(instruction) => CoroutineState::Yielded(instruction),
            CoroutineState::Complete(result) => CoroutineState::Complete(Some(result)),
        }
    }
}
