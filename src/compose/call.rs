//! Running one behaviour inside another.
//!
//! What `yield_from!` calls is inlined only in an optimised build. Any other build gives each inlined
//! copy stack space of its own, and a behaviour with many children would need tens of kilobytes.

use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Coroutine, CoroutineState};
use std::panic::Location;
use std::pin::Pin;

use crate::behaviour::{Behaviour, Ctx, Step, YieldInstruction};
use crate::raw::Name;
use crate::scheduler::{MOST_COPIED, Named, Scheduler, Vacancy, no_pass};
use crate::tree::{Node, Role, Seat};

/// Runs a [`Behaviour`] as a child of this one, and gives its result.
///
/// Entering and leaving the child costs no frame. It lives in the pool and not in its parent, so
/// it may be recursive and takes no stack. Stopping the parent stops it, and its panic ends the
/// parent.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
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
                // It has no value during the `yield`. Otherwise the child's type would be part of the parent's, which the next trait
        // solver refuses in a behaviour that calls itself through a race.
        let call;
        {
            // The argument's temporaries are dropped before the child is made.
            let child = $behaviour;
            if false {
                call = $crate::__private::Call::like(&child);
                call.never();
            }
            $crate::__private::Room::for_child(&child).call(child);
        }
        yield $crate::__private::enter_child();
        call = $crate::__private::Call::returned();
        call.result()

    }};
}

/// Room in the pool for a child of type `B`. The block for a large child is taken before the child is moved, so that it is
/// copied only once.
#[must_use]
pub struct Room<B>(Option<Vacancy<B>>);

impl<B> Room<B> {
    /// The child is only there to name its type.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[track_caller]
    pub fn for_child<T: Send + 'static>(_: &B) -> Self
    where
        B: Behaviour<T>,
    {
        if size_of::<B>() <= MOST_COPIED {
            return Self(None);
        }
        Self(Some(Scheduler::current(
            #[inline(always)]
            |scheduler| scheduler.vacancy(),
        )))
    }

    /// Moves `child` into the pool, as a child of the running node.
    #[inline(always)]
    #[track_caller]
    pub fn call<T: Send + 'static>(self, child: B)
    where
        B: Behaviour<T>,
    {
        self.fill(child, Role::Called.into(), Some(Location::caller()));
    }

    /// `location` is the line on which the parent is about to wait for the child, if that is a user's.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn fill<T: Send + 'static>(
        self,
        child: B,
        seat: Seat,
        location: Option<&'static Location<'static>>,
    ) where
        B: Behaviour<T>,
    {
        self.with_node(
            child,
            #[inline(always)]
            move |scheduler, node| scheduler.add_child(node, seat, location),
        );
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn with_node<T: Send + 'static, R>(
        self,
        child: B,
        link: impl for<'t> FnOnce(Scheduler<'t>, Node<'t>) -> R,
    ) -> R
    where
        B: Behaviour<T>,
    {
        if const { size_of::<B>() <= MOST_COPIED } {
            let child = ManuallyDrop::new(child);
            if Scheduler::try_current(|_| ()).is_none() {
                drop_outside_pass(Some(ManuallyDrop::into_inner(child)));
            }
            Scheduler::current(
                #[inline(always)]
                move |it| link(it, it.make(child)),
            )
        } else {
            let frame = self.0.expect("a large child has a block").fill(child);
            Scheduler::current(
                #[inline(always)]
                move |it| link(it, it.adopt(frame)),
            )
        }
    }
}

/// Moves a behaviour into a new node of the pass that is running on this thread, and calls `link` with that.
#[inline(always)]
pub(crate) fn with_node<T: Send + 'static, B: Behaviour<T>, R>(
    behaviour: B,
    link: impl for<'t> FnOnce(Scheduler<'t>, Node<'t>) -> R,
) -> R {
    Room::for_child(&behaviour).with_node(behaviour, link)
}

/// It takes a copy of the child, so that the usual path need not keep that in memory.
#[cold]
#[inline(never)]
fn drop_outside_pass<B>(child: Option<B>) -> ! {
    drop(child);
    no_pass()
}

/// Remembers the type of a child. The scheduler holds the child, and checks that type.
#[derive(Debug)]
pub struct Call<B>(pub(super) PhantomData<fn() -> B>);

impl<B> Call<B> {
    /// With `never`, it lets code that does not run tell the compiler the child's type.
    pub fn like(_: &B) -> Self {
        Self(PhantomData)
    }

    /// See `like`.
    pub fn never(self) -> ! {
        unreachable!("this call is only there for its type")
    }

    /// Stands for the child that has just returned.
    #[inline(always)]
    pub fn returned() -> Self {
        Self(PhantomData)
    }

    /// Takes the result of the child that has just returned.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn result<T: Send + 'static>(self) -> T
    where
        B: Behaviour<T>,
    {
        Scheduler::current(
            #[inline(always)]
            |scheduler| {
                scheduler.take_result(
                    #[inline(always)]
                    |child| scheduler.take_output_or::<B>(child, || scheduler.take_output(child)),
                )
            },
        )
    }
}

/// Like `Call::result`, for a child of any type.
pub(crate) fn child_result<T: 'static>() -> T {
    Scheduler::current(|scheduler| scheduler.take_result(|child| scheduler.take_output(child)))
}

/// Hands over to the child that was just made.
#[inline(always)]
pub fn enter_child() -> YieldInstruction {
    Step::Call.into()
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
    let launch =
        move || Room::for_child(&behaviour).fill(behaviour, Role::Called.into(), Some(location));
    Boxed(Some(Box::new(launch)), PhantomData)
}

impl<T: Send + 'static> Coroutine<Ctx> for Boxed<T> {
    type Yield = YieldInstruction;
    type Return = T;

    fn resume(mut self: Pin<&mut Self>, _: Ctx) -> CoroutineState<YieldInstruction, T> {
        match self.0.take() {
            Some(launch) => {
                launch();
                CoroutineState::Yielded(enter_child())
            }
            None => CoroutineState::Complete(child_result()),
        }
    }
}

impl<T> Named for Boxed<T> {
    fn name() -> Name {
        "boxed".into()
    }
}

impl<T> fmt::Debug for Boxed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Boxed").finish_non_exhaustive()
    }
}
