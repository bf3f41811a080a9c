use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use super::waiters::{Contents, Shared, Waiter};
use crate::behaviour::{Behaviour, Ctx, Reason, Step};

impl<T> Contents for Option<T> {
    type Handed = ();

    const REASON: Reason = Reason::Latch;
}

/// A value that is set once and then remembered, so it does not matter who comes first.
///
/// Clones are the same latch, and any thread may set it. It clones its value under its lock, so
/// the value's `Clone` must not use the latch.
///
/// ```
/// let winner = segue::Latch::new();
/// assert!(winner.set("red"));
/// assert!(!winner.set("blue"));
/// assert_eq!(winner.get(), Some("red"));
/// ```
#[doc(alias = "UniTaskCompletionSource")]
pub struct Latch<T = ()>(Arc<Shared<Option<T>>>);

impl<T: Clone + Send + 'static> Latch<T> {
    /// A latch that is not set.
    #[must_use]
    pub fn new() -> Self {
        Self(Shared::new(None))
    }

    /// Sets the value and wakes all who wait. If it was set already, this changes nothing and
    /// gives `false`.
    pub fn set(&self, value: T) -> bool {
        let mut queue = self.0.lock();
        if queue.contents.is_some() {
            return false;
        }
        queue.contents = Some(value);
        queue.wake_many(0, || ());
        true
    }

    /// The value, if it is set.
    #[must_use]
    pub fn get(&self) -> Option<T> {
        self.0.lock().contents.clone()
    }

    /// Waits until it is set, and gives the value. If it is set already, this costs no frame.
    #[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
    pub fn wait(&self) -> impl Behaviour<T> + use<T> {
        let shared = self.0.clone();
        #[coroutine]
        static move |_: Ctx| {
            let mut waiter = pin!(Waiter::new(shared));
            loop {
                {
                    let mut turn = waiter.as_mut().lock();
                    turn.take();
                    if let Some(value) = &turn.queue.contents {
                        return value.clone();
                    }
                    turn.line_up(false);
                }
                yield Step::block(Reason::Latch).instruction();
            }
        }
    }
}

impl<T> Clone for Latch<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Clone + Send + 'static> Default for Latch<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Latch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Latch").finish_non_exhaustive()
    }
}
