//! Running one behaviour inside another.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;

use crate::behaviour::{Behaviour, Ctx, Step, StepKind, YieldInstruction};
use crate::scheduler::Pass;

/// Runs a [`Behaviour`] as a child of this one, and gives its result.
///
/// Entering and leaving the child costs no frame. It lives in the pool and not in its parent, so
/// it may be recursive and takes no stack. Stopping the parent stops it, and its panic ends the
/// parent.
///
/// ```
/// #![feature(coroutines)]
/// use segue::prelude::*;
///
/// fn count_down(from: u32) -> impl Behaviour<u32> {
///     #[coroutine]
///     move |_: Ctx| {
///         yield wait::seconds(1.0);
///         if from == 1 { 1 } else { 1 + yield_from!(count_down(from - 1)) }
///     }
/// }
/// ```
#[doc(alias = "await")]
#[macro_export]
macro_rules! yield_from {
    ($behaviour:expr $(,)?) => {{
        let call = {
            // The argument's temporaries are dropped before the child is made.
            let child = $behaviour;
            $crate::__private::Call::new(child)
        };
        yield $crate::__private::descend();
        call.result()
    }};
}

/// Remembers the types of a child and its result. The scheduler holds the child, and checks them.
#[derive(Debug)]
pub struct Call<B, T>(PhantomData<fn(B) -> T>);

impl<B: Behaviour<T>, T: Send + 'static> Call<B, T> {
    /// Moves `child` into the pool.
    #[inline]
    #[track_caller]
    pub fn new(child: B) -> Self {
        let location = Location::caller();
        Pass::current(|pass| pass.call(child, location));
        Self(PhantomData)
    }

    /// Takes the result of the child that has just returned.
    #[inline(always)]
    pub fn result(self) -> T {
        finished(Pass::current(|pass| pass.take_result_of::<B, T>()))
    }
}

/// Hands over to the child that was just made.
#[inline]
pub fn descend() -> YieldInstruction {
    Step::bare(StepKind::Descend).instruction()
}

#[inline]
pub(super) fn finished<T>(result: Option<T>) -> T {
    result.expect(
        "a behaviour was resumed before its child had finished; \
         run behaviours with `start` or `yield_from!`, not by calling `resume`",
    )
}

type Launch = Box<dyn FnOnce() + Send>;

/// Any behaviour that gives a `T`. See [`boxed`].
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
pub struct Boxed<T = ()>(Option<Launch>, PhantomData<fn() -> T>);

/// Erases a behaviour's type, to keep different ones in one list or return them from one `match`.
///
/// This allocates. Recursion does not need it.
#[track_caller]
pub fn boxed<T: Send + 'static>(behaviour: impl Behaviour<T>) -> Boxed<T> {
    let location = Location::caller();
    let launch = move || Pass::current(|pass| pass.call(behaviour, location));
    Boxed(Some(Box::new(launch)), PhantomData)
}

impl<T: Send + 'static> Coroutine<Ctx> for Boxed<T> {
    type Yield = YieldInstruction;
    type Return = T;

    fn resume(mut self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, T> {
        match self.0.take() {
            Some(launch) => {
                launch();
                CoroutineState::Yielded(descend())
            }
            None => CoroutineState::Complete(finished(Pass::current(|pass| pass.take_result()))),
        }
    }
}

impl<T> fmt::Debug for Boxed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Boxed").finish_non_exhaustive()
    }
}
