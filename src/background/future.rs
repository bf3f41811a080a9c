use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake};

use crate::behaviour::{Behaviour, Ctx, Reason, Step};
use crate::collections::Lock;
use crate::scheduler::{Scheduler, Waker};

struct FutureWaker {
    /// Ends the current wait. The first wake-up takes it, so that many send only one.
    waker: Lock<Option<Waker>>,
    /// Set from a wake-up until the next poll.
    woken: AtomicBool,
}

impl Wake for FutureWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.woken.store(true, Ordering::Release);
        let waker = self.waker.lock().take();
        waker.into_iter().for_each(|waker| waker.wake());
    }
}

/// Runs a future as a behaviour.
///
/// It is polled at once, and after that only when woken: on the thread of the pass, in the home
/// phase, at most once a pass. Stopping the coroutine drops it. A future that needs a runtime, as
/// tokio's sockets do, should be spawned there, and its handle awaited here.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
/// fn answer() -> impl Behaviour<u32> {
///     #[coroutine]
///     |_: Ctx| 2 * yield_from!(future(async { 21 }))
/// }
/// ```
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
pub fn future<T: Send + 'static>(
    future: impl Future<Output = T> + Send + 'static,
) -> impl Behaviour<T> {
    #[coroutine]
    static move |_: Ctx| {
        let mut future = pin!(future);
        let shared = Arc::new(FutureWaker { waker: Lock::new(None), woken: AtomicBool::new(true) });
        let task_waker = std::task::Waker::from(shared.clone());
        loop {
            // The waker is stored before the poll, so that a wake-up during the poll is not lost.
            let waker = Scheduler::current(|scheduler| scheduler.waker());
            let ticket = waker.ticket;
            *shared.waker.lock() = Some(waker);
            if shared.woken.swap(false, Ordering::AcqRel)
                && let Poll::Ready(output) =
                    future.as_mut().poll(&mut Context::from_waker(&task_waker))
            {
                return output;
            }
            yield Step::Block(ticket, &Reason::Future).into();
        }
    }
}
