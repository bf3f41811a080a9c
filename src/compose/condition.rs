//! Waits that ask a closure whether they are over.

use std::panic::Location;

use smallbox::SmallBox;

use crate::behaviour::{Behaviour, Ctx, Launcher, Request, YieldInstruction, wait};
use crate::fiber::Flags;
use crate::runtime::{Pass, Vacancy};

/// A wait that runs `behaviour` in a frame of its own. Its code is then compiled into that frame's
/// resume, and waits of one type are resumed together.
#[inline]
#[track_caller]
pub(crate) fn wait_in_frame(behaviour: impl Behaviour) -> YieldInstruction {
    let mut behaviour = Some(behaviour);
    let launcher: Launcher = SmallBox::new(move |location| {
        if let Some(behaviour) = behaviour.take() {
            Pass::current(|pass| {
                pass.push_wait(Vacancy::for_child(pass).fill(behaviour, location))
            });
        }
    });
    YieldInstruction(Request::Child(launcher, Location::caller()))
}

/// Waits until `condition` holds. It is asked once a frame, beginning with the next.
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
    mut condition: impl FnMut(Ctx) -> bool + Send + 'static,
) -> YieldInstruction {
    wait_in_frame(
        #[coroutine]
        move |cx: Ctx| {
            if cfg!(feature = "save") && !IS_FOR_SCRIPT {
                let is_script = Pass::current(|pass| pass.running().is(Flags::SAVED));
                assert!(
                    !is_script,
                    "a script must take `until` and `while_` from `segue::save::wait`"
                );
            }
            loop {
                yield wait::next_frame();
                if condition(cx) {
                    return;
                }
            }
        },
    )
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
/// use segue::prelude::*;
///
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
        Pass::current(|pass| pass.mark_as_condition(true));
        let first = value(cx);
        loop {
            yield wait::next_frame();
            let latest = value(cx);
            if latest != first {
                Pass::current(|pass| pass.mark_as_condition(false));
                return latest;
            }
        }
    }
}
