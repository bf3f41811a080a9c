use std::fmt;
use std::marker::PhantomData;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;
use std::sync::Arc;

use super::waiters::{Contents, Shared, Waiter};
use crate::behaviour::{Behaviour, Ctx, Reason, Step, YieldInstruction};

struct Nothing<T>(PhantomData<fn() -> T>);

impl<T: 'static> Contents for Nothing<T> {
    type Handed = T;

    const REASON: Reason = Reason::Signal;
}

/// An event that reaches whoever is waiting when it fires, and is then forgotten.
///
/// Clones are the same signal, and any thread may fire it. It clones a value under its lock, so
/// the value's `Clone` must not use the signal.
///
/// ```
/// #![feature(coroutines)]
/// use segue::prelude::*;
///
/// fn report(damage: Signal<u32>) -> impl Behaviour {
///     #[coroutine]
///     move |_: Ctx| loop {
///         let amount = yield_from!(damage.next());
///         println!("hit for {amount}");
///     }
/// }
/// ```
pub struct Signal<T: 'static = ()>(Arc<Shared<Nothing<T>>>);

impl<T: Clone + Send + 'static> Signal<T> {
    /// A signal that nobody waits for.
    #[must_use]
    pub fn new() -> Self {
        Self(Shared::new(Nothing(PhantomData)))
    }

    /// Wakes all who wait, in the order in which they began, each with a clone of `value`.
    pub fn emit(&self, value: T) {
        self.0.broadcast(value);
    }

    /// Waits for the next `emit`, and gives its value. Later ones do not overwrite it, even if the
    /// waiter is paused meanwhile.
    #[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
    #[inline]
    pub fn next(&self) -> impl Behaviour<T> + use<T> {
        Next { waiter: Waiter::new(self.0.clone()) }
    }

    /// How many are waiting. One that was stopped counts until it has cleaned up.
    #[must_use]
    pub fn waiters(&self) -> usize {
        self.0.lock().len()
    }
}

pin_project_lite::pin_project! {
    struct Next<T: 'static> {
        #[pin]
        waiter: Waiter<Nothing<T>>,
    }
}

impl<T> Coroutine<Ctx> for Next<T> {
    type Yield = YieldInstruction;
    type Return = T;

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, T> {
        let waiter = self.project().waiter;
        if !waiter.has_lined_up() {
            waiter.line_up();
        } else if let Some(value) = waiter.take() {
            return CoroutineState::Complete(value);
        }
        CoroutineState::Yielded(Step::block(Reason::Signal).instruction())
    }
}

impl<T> Clone for Signal<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone + Send + 'static> Default for Signal<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Signal<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signal").finish_non_exhaustive()
    }
}
