//! An event that is forgotten once it has fired.

use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;

use super::subscription::{Ended, Subscribers, Subscription};
use super::waiters::{Node, Source, Waiter, Waiters};
use crate::behaviour::{Behaviour, Ctx, Reason, Step, YieldInstruction};
use crate::collections::Lock;
use crate::raw::Name;
use crate::scheduler::{Named, Object, Scheduler};

struct State<T: 'static> {
    waiters: Waiters<T>,
    subscribers: Subscribers<T>,
    made_at: &'static Location<'static>,
}

/// A woken waiter is handed its own clone of the value.
impl<T: 'static> Source for Lock<State<T>> {
    type Handed = T;

    fn leave(&self, node: Pin<&mut Node<T>>) {
        // A value that was handed over is dropped after the lock is let go.
        let handed = self.lock().waiters.leave(node);
        drop(handed);
    }
}

/// An event that reaches whoever is waiting when it fires, and is then forgotten.
///
/// Clones are the same signal, and any thread may fire it. It clones a value under its lock, so
/// the value's `Clone` must not use the signal.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
/// fn report(damage: &Signal<u32>) -> impl Behaviour + use<> {
///     // A loop on `damage.next()` would see only the first hit of each frame.
///     let hits = damage.subscribe();
///     #[coroutine]
///     move |_: Ctx| loop {
///         let amount = yield_from!(hits.next());
///         println!("hit for {amount}");
///     }
/// }
/// ```
pub struct Signal<T: 'static = ()>(Arc<Lock<State<T>>>);

impl<T: Clone + Send + 'static> Signal<T> {
    /// A signal that nobody waits for.
    #[must_use]
    #[track_caller]
    pub fn new() -> Self {
        let (waiters, subscribers) = Default::default();
        Self(Arc::new(Lock::new(State { waiters, subscribers, made_at: Location::caller() })))
    }

    /// Wakes all who wait, in the order in which they began, each with a clone of `value`. Each
    /// subscription gets a clone before they do.
    pub fn emit(&self, value: T) {
        // This is declared first, so that it is dropped after the lock is released.
        let mut ended = Ended::default();
        let mut state = self.0.lock();
        state.subscribers.send(&value, &mut ended);
        if state.waiters.len() == 0 {
            // The value's destructor may use the signal.
            return drop(state);
        }
        state.waiters.wake_all(value);
    }

    /// Waits for the next `emit`, and gives its value. Later ones do not overwrite it, even if the
    /// waiter is paused meanwhile. To get them too, use [`subscribe`](Self::subscribe).
    #[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
    #[inline]
    pub fn next(&self) -> impl Behaviour<T> + use<T> {
        Next { waiter: Waiter::new(self.0.clone()) }
    }

    /// Gives a queue that keeps every value from now on, in order, until it is dropped.
    #[track_caller]
    pub fn subscribe(&self) -> Subscription<T> {
        self.0.lock().subscribers.add()
    }

    /// How many are waiting in [`next`](Self::next). One that was stopped counts until it has cleaned
    /// up.
    #[must_use]
    pub fn waiters(&self) -> usize {
        self.0.lock().waiters.len()
    }
}

pin_project_lite::pin_project! {
    struct Next<T: 'static> {
        #[pin]
        waiter: Waiter<Lock<State<T>>>,
    }
}

impl<T> Coroutine<Ctx> for Next<T> {
    type Yield = YieldInstruction;
    type Return = T;

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, T> {
        let (shared, mut node) = self.project().waiter.parts();
        let mut state = shared.lock();
        if let Some(value) = state.waiters.take_handed(node.as_mut()) {
            drop(state);
            return CoroutineState::Complete(value);
        }
        let ticket = Scheduler::current(
            #[inline(always)]
            |it| state.waiters.wait(it, node, ()),
        );
        drop(state);
        CoroutineState::Yielded(Step::Block(ticket, &Reason::Signal).into())
    }
}

impl<T> Named for Next<T> {
    fn name() -> Name {
        "Signal::next".into()
    }

    fn object(self: Pin<&mut Self>) -> Option<Object> {
        Some(self.project().waiter.parts().0.lock().made_at.into())
    }
}

impl<T> Clone for Signal<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone + Send + 'static> Default for Signal<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

super::opaque_debug!(Signal<T>);
