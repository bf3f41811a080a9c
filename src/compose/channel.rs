use std::collections::VecDeque;
use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use super::waiters::{Contents, Queue, Shared, Waiter};
use crate::behaviour::{Behaviour, Ctx, Reason, Step, StepKind};
use crate::scheduler::Pass;

/// A woken receiver is handed nothing. The item stays here until it runs, so stopping it loses none.
impl<T> Contents for VecDeque<T> {
    type Handed = ();

    const REASON: Reason = Reason::Channel;

    fn pass_on(queue: &mut Queue<Self>) {
        if !queue.contents.is_empty() {
            queue.wake_one(());
        }
    }
}

/// An unbounded queue in which each item goes to one receiver, in the order sent.
///
/// Clones are the same channel, and any thread may send and receive.
///
/// ```
/// #![feature(coroutines)]
/// use segue::prelude::*;
///
/// fn announcer(lines: Channel<String>) -> impl Behaviour {
///     #[coroutine]
///     move |_: Ctx| loop {
///         let line = yield_from!(lines.recv());
///         println!("{line}");
///         yield wait::seconds(2.0);
///     }
/// }
/// ```
pub struct Channel<T>(Arc<Shared<VecDeque<T>>>);

impl<T: Send + 'static> Channel<T> {
    /// An empty channel.
    #[must_use]
    pub fn new() -> Self {
        Self::with_capacity(0)
    }

    /// An empty channel that holds this many items without allocating again.
    #[must_use]
    pub fn with_capacity(items: usize) -> Self {
        Self(Shared::new(VecDeque::with_capacity(items)))
    }

    /// Queues `item`, and wakes the receiver that has waited longest.
    pub fn send(&self, item: T) {
        let mut queue = self.0.lock();
        queue.contents.push_back(item);
        queue.wake_one(());
    }

    /// Takes the oldest item, if there is one.
    pub fn try_recv(&self) -> Option<T> {
        self.0.lock().contents.pop_front()
    }

    /// Waits for an item, and takes it. If one is queued, this costs no frame.
    ///
    /// If it is stopped or loses a race, it takes nothing.
    #[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
    pub fn recv(&self) -> impl Behaviour<T> + use<T> {
        let shared = self.0.clone();
        #[coroutine]
        static move |_: Ctx| {
            let mut waiter = pin!(Waiter::new(shared));
            loop {
                let step = {
                    let mut turn = waiter.as_mut().lock();
                    let was_woken = turn.take().is_some();
                    if Pass::current(|pass| pass.is_paused()) {
                        Contents::pass_on(&mut turn.queue);
                        Step::block(Reason::HeldReceiver)
                    } else if !turn.queue.contents.is_empty()
                        && Pass::current(|pass| pass.may_be_beaten())
                    {
                        Step::bare(StepKind::GiveWay)
                    } else if let Some(item) = turn.queue.contents.pop_front() {
                        return item;
                    } else {
                        turn.line_up(was_woken);
                        Step::block(Reason::Channel)
                    }
                };
                yield step.instruction();
            }
        }
    }
}

impl<T> Clone for Channel<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Send + 'static> Default for Channel<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for Channel<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Channel").finish_non_exhaustive()
    }
}
