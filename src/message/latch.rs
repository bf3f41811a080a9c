//! A value that is set once and then remembered.

use std::collections::VecDeque;
use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;

use super::waiters::{Node, Source, Waiter, Waiters};
use crate::behaviour::{Behaviour, Ctx, Reason, Step, YieldInstruction};
use crate::collections::Lock;
use crate::raw::Name;
use crate::scheduler::{Named, Object, Scheduler};

/// Counts the times that a latch has been reset.
type Round = u64;

struct State<T> {
    value: Option<T>,
    round: Round,
    waiters: Waiters<Round>,
    /// How many waiters have been woken in this round and have not run yet.
    woken: usize,
    /// The values of earlier rounds, oldest first, each with how many waiters have yet to get it.
    owed: VecDeque<(Round, T, usize)>,
    made_at: &'static Location<'static>,
}

impl<T> State<T> {
    fn owed_at(&self, round: Round) -> usize {
        self.owed.partition_point(|(owed, ..)| *owed < round)
    }

    /// The value that woke a waiter in this round.
    fn value_of(&self, round: Round) -> Option<&T> {
        self.owed.get(self.owed_at(round)).map(|(_, value, _)| value).or(self.value.as_ref())
    }

    /// Counts off a waiter that was woken in this round. Returns a value that nobody needs any more.
    fn count_off(&mut self, round: Round) -> Option<T> {
        let at = self.owed_at(round);
        let count = self.owed.get_mut(at).map_or(&mut self.woken, |(.., count)| count);
        *count -= 1;
        (*count == 0).then(|| self.owed.remove(at))?.map(|(_, value, _)| value)
    }
}

/// A woken waiter is handed the round in which it was woken, and clones that round's value itself.
impl<T> Source for Lock<State<T>> {
    type Handed = Round;

    fn leave(&self, node: Pin<&mut Node<Round>>) {
        let mut state = self.lock();
        let unneeded = state.waiters.leave(node).and_then(|round| state.count_off(round.ok()?));
        drop(state);
        drop(unneeded);
    }
}

/// A value that is set once and then remembered, so it does not matter who comes first.
///
/// Clones are the same latch, and any thread may set it. It clones its value under its lock, so
/// the value's `Clone` must not use the latch.
///
/// ```
/// # use segue::Latch;
/// let winner = Latch::new();
/// assert!(winner.set("red"));
/// assert!(!winner.set("blue"));
/// assert_eq!(winner.get(), Some("red"));
/// ```
#[doc(alias = "UniTaskCompletionSource")]
pub struct Latch<T = ()>(Arc<Lock<State<T>>>);

impl<T: Clone + Send + 'static> Latch<T> {
    /// A latch that is not set.
    #[must_use]
    #[track_caller]
    pub fn new() -> Self {
        let ((waiters, owed), made_at) = (Default::default(), Location::caller());
        Self(Arc::new(Lock::new(State { value: None, round: 0, waiters, woken: 0, owed, made_at })))
    }

    /// Sets the value and wakes all who wait. If it was set already, this changes nothing and
    /// gives `false`.
    pub fn set(&self, value: T) -> bool {
        let mut state = self.0.lock();
        if state.value.is_some() {
            return false;
        }
        state.value = Some(value);
        state.woken = state.waiters.len();
        let round = state.round;
        state.waiters.wake_all(round);
        true
    }

    /// Forgets the value, so that the latch can be set again. The waiters that [`set`](Self::set)
    /// has already woken still get that value.
    pub fn reset(&self) {
        let mut state = self.0.lock();
        let Some(value) = state.value.take() else { return };
        let (round, woken) = (state.round, std::mem::take(&mut state.woken));
        state.round += 1;
        if woken > 0 {
            state.owed.push_back((round, value, woken));
        }
        // Otherwise the value is dropped after this, with no lock held.
        drop(state);
    }

    /// The value, if it is set.
    #[must_use]
    pub fn get(&self) -> Option<T> {
        self.0.lock().value.clone()
    }

    /// Waits until it is set, and gives the value. If it is set already, this costs no frame.
    #[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
    pub fn wait(&self) -> impl Behaviour<T> + use<T> {
        Wait { waiter: Waiter::new(self.0.clone()) }
    }
}

pin_project_lite::pin_project! {
    struct Wait<T> {
        #[pin]
        waiter: Waiter<Lock<State<T>>>,
    }
}

impl<T: Clone> Coroutine<Ctx> for Wait<T> {
    type Yield = YieldInstruction;
    type Return = T;

    fn resume(self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, T> {
        let (shared, mut node) = self.project().waiter.parts();
        let mut state = shared.lock();
        let handed = state.waiters.take_handed(node.as_mut());
        if let Some(value) = handed.and_then(|round| state.count_off(round)) {
            return CoroutineState::Complete(value);
        }
        if let Some(value) = state.value_of(handed.unwrap_or(state.round)) {
            return CoroutineState::Complete(value.clone());
        }
        let ticket = Scheduler::current(|it| state.waiters.wait(it, node, ()));
        CoroutineState::Yielded(Step::Block(ticket, &Reason::Latch).into())
    }
}

impl<T> Named for Wait<T> {
    fn name() -> Name {
        "Latch::wait".into()
    }

    fn object(self: Pin<&mut Self>) -> Option<Object> {
        Some(self.project().waiter.parts().0.lock().made_at.into())
    }
}

impl<T> Clone for Latch<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone + Send + 'static> Default for Latch<T> {
    #[track_caller]
    fn default() -> Self {
        Self::new()
    }
}

super::opaque_debug!(Latch<T>);
