use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake};

use crate::behaviour::{Behaviour, Ctx, Reason, Step};
use crate::scheduler::{Pass, Waker};

struct FutureWaker {
    waker: Waker,
    /// Set from a wake-up until the next poll, so that many wake-ups send only one.
    woken: AtomicBool,
}

impl Wake for FutureWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if !self.woken.swap(true, Ordering::AcqRel) {
            self.waker.wake(Reason::Future);
        }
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
/// use segue::prelude::*;
///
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
        let waker = Pass::current(|pass| pass.waker());
        let shared = Arc::new(FutureWaker { waker, woken: AtomicBool::new(true) });
        let waker = std::task::Waker::from(shared.clone());
        loop {
            // The fiber may also be woken through the waker of a future that it has finished with.
            if shared.woken.swap(false, Ordering::AcqRel)
                && let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker))
            {
                return output;
            }
            yield Step::block(Reason::Future).instruction();
        }
    }
}
