//! Waits that ask a closure whether they are over.

use std::mem::ManuallyDrop;
use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use smallbox::SmallBox;

use crate::behaviour::{Behaviour, Ctx, Launcher, Request, Step, YieldInstruction};
use crate::raw::Name;
use crate::scheduler::{Named, Scheduler};
use crate::tree::Flags;

/// A wait that runs `behaviour` in a node of its own. Its code is then compiled into that node's
/// resume, and waits of one type are resumed together.
#[inline]
#[track_caller]
pub(crate) fn wait_in_frame(behaviour: impl Behaviour) -> YieldInstruction {
    let mut behaviour = Some(behaviour);
    let launcher: Launcher = SmallBox::new(move || {
        Scheduler::current(|scheduler| {
            let behaviour = ManuallyDrop::new(behaviour.take().expect("a wait is launched once"));
            scheduler.tree().downgrade(scheduler.make(behaviour))
        })
    });
    Request::Child(launcher).here()
}

/// Waits until `condition` holds. It is asked in each frame, beginning with the next.
///
/// In an earlier arm of a [`select!`](crate::select) it is also asked before each step of a later arm, even in
/// the frame in which the wait began. So it should have no side effects.
///
/// A condition that captures more than 32 bytes is boxed.
#[doc(alias = "WaitUntil")]
#[inline]
#[track_caller]
pub fn until(condition: impl FnMut(Ctx) -> bool + Send + 'static) -> YieldInstruction {
    until_in::<false>(condition)
}

/// A script must not use a condition that can change what it has captured, since that is not saved.
#[inline]
#[track_caller]
pub(crate) fn until_in<const IS_FOR_SCRIPT: bool>(
    condition: impl FnMut(Ctx) -> bool + Send + 'static,
) -> YieldInstruction {
    wait_in_frame(Until::<_, IS_FOR_SCRIPT> { condition, has_begun: false })
}

struct Until<F, const IS_FOR_SCRIPT: bool> {
    condition: F,
    has_begun: bool,
}

impl<F, const IS_FOR_SCRIPT: bool> Named for Until<F, IS_FOR_SCRIPT> {
    fn name() -> Name {
        "until".into()
    }
}

impl<F, const IS_FOR_SCRIPT: bool> Unpin for Until<F, IS_FOR_SCRIPT> {}

impl<F: FnMut(Ctx) -> bool, const IS_FOR_SCRIPT: bool> Coroutine<Ctx> for Until<F, IS_FOR_SCRIPT> {
    type Yield = YieldInstruction;
    type Return = ();

    #[inline(always)]
    fn resume(mut self: Pin<&mut Self>, cx: Ctx) -> CoroutineState<YieldInstruction, ()> {
        if !self.has_begun {
            self.has_begun = true;
            let is_script = || Scheduler::current(|scheduler| scheduler.running().is(Flags::SAVED));
            assert!(
                IS_FOR_SCRIPT || !is_script(),
                "a script must take `until` and `while_` from `segue::save::wait`"
            );
        } else if (self.condition)(cx) {
            return CoroutineState::Complete(());
        }
        CoroutineState::Yielded(Step::NextFrame.into())
    }
}

/// Waits while `condition` holds: the opposite of [`until`].
#[doc(alias = "WaitWhile")]
#[inline]
#[track_caller]
pub fn while_(mut condition: impl FnMut(Ctx) -> bool + Send + 'static) -> YieldInstruction {
    until(move |cx| !condition(cx))
}

/// Waits until `value` gives something else than it did at first, and gives the new value.
///
/// It is asked at once, and then as the condition of an [`until`](crate::wait::until) is.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
/// struct Score(u32);
///
/// fn announce() -> impl Behaviour {
///     #[coroutine]
///     |_: Ctx| loop {
///         let score = yield_from!(changed(|cx| cx.resource(|score: &Score| score.0)));
///         println!("the score is now {score}");
///     }
/// }
/// ```
#[doc(alias = "WaitUntilValueChanged")]
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
pub fn changed<T: PartialEq + Send + 'static>(
    mut value: impl FnMut(Ctx) -> T + Send + 'static,
) -> impl Behaviour<T> {
    #[coroutine]
    move |cx: Ctx| {
        Scheduler::current(|scheduler| scheduler.running().set(Flags::CONDITION, true));
        let first = value(cx);
        loop {
            yield Step::NextFrame.into();
            let latest = value(cx);
            if latest != first {
                Scheduler::current(|scheduler| scheduler.running().set(Flags::CONDITION, false));
                return latest;
            }
        }
    }
}
