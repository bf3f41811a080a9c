//! A limit on how many may do something at once.

use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;

use super::line::{Line, Recv};
use crate::behaviour::{Behaviour, Ctx, YieldInstruction};
use crate::raw::Name;
use crate::scheduler::{Named, Object, Scheduler};

/// A fixed number of permits, which are handed out in the order in which they were asked for.
///
/// Clones are the same semaphore, and any thread may take and drop its permits.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
/// /// With `Semaphore::new(2)`, at most two enemies attack at a time.
/// fn enemy(attack_tokens: Semaphore) -> impl Behaviour {
///     #[coroutine]
///     move |_: Ctx| loop {
///         let _token = yield_from!(attack_tokens.acquire());
///         yield wait::seconds(1.5);
///     }
/// }
/// ```
#[doc(alias = "Mutex")]
#[derive(Clone)]
pub struct Semaphore(Arc<Line<()>>);

/// One of a [`Semaphore`]'s permits. Dropping it gives it back, however its holder ends.
#[must_use = "dropping the permit gives it back: keep it with `let _permit = ..`"]
pub struct Permit {
    line: Arc<Line<()>>,
    slot: usize,
}

impl Permit {
    /// A permit that has just been taken from its line, by the running coroutine if there is one.
    #[inline]
    fn new(line: &Arc<Line<()>>, taken_at: &'static Location<'static>) -> Self {
        let taker = Scheduler::try_current(|scheduler| scheduler.id_of_node(scheduler.running()));
        Self { line: line.clone(), slot: line.add_holder((taker, taken_at)) }
    }
}

impl Semaphore {
    /// A semaphore with this many free permits.
    #[must_use]
    #[track_caller]
    pub fn new(permits: usize) -> Self {
        Self(Line::of_permits(permits))
    }

    /// Waits for a permit, and takes it. If one is free and not reserved for an earlier waiter, this
    /// costs no frame.
    ///
    /// If it is stopped or loses a race, its permit goes to the next in line.
    #[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
    pub fn acquire(&self) -> impl Behaviour<Permit> + use<> {
        Acquire { recv: self.0.recv() }
    }

    /// Takes a permit, if one is free and not reserved for a waiter.
    #[must_use = "dropping the permit gives it back"]
    #[track_caller]
    pub fn try_acquire(&self) -> Option<Permit> {
        self.0.take_unreserved()?;
        Some(Permit::new(&self.0, Location::caller()))
    }
}

pin_project_lite::pin_project! {
    struct Acquire {
        #[pin]
        recv: Recv<()>,
    }
}

impl Coroutine<Ctx> for Acquire {
    type Yield = YieldInstruction;
    type Return = Permit;

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, cx: Ctx) -> CoroutineState<YieldInstruction, Permit> {
        let mut recv = self.project().recv;
        match recv.as_mut().resume(cx) {
            CoroutineState::Yielded(wait) => CoroutineState::Yielded(wait),
            CoroutineState::Complete(()) => {
                let line = Scheduler::current(|scheduler| scheduler.running().waits_at());
                CoroutineState::Complete(Permit::new(recv.line(), line))
            }
        }
    }
}

impl Named for Acquire {
    fn name() -> Name {
        "Semaphore::acquire".into()
    }

    fn object(self: Pin<&mut Self>) -> Option<Object> {
        self.project().recv.object()
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.line.give_back(self.slot);
    }
}

super::opaque_debug!(Semaphore);
super::opaque_debug!(Permit);
