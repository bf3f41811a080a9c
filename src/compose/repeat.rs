//! Behaviours that call a closure after a time, or again and again.

use std::ops::ControlFlow;
use std::panic::Location;

use super::titled::after_maker_of;
use crate::behaviour::{Behaviour, Ctx, Phase, Seconds, Step};
use crate::scheduler::{MOST_WORK, Scheduler, refuse_at};

/// What the closure of a repeat may return: `()` to go on, or a [`ControlFlow`].
#[diagnostic::on_unimplemented(
    message = "the closure of a repeat returns `{Self}`",
    note = "return `()` to go on until stopped, or a `ControlFlow` to be able to end"
)]
pub trait Flow {
    /// What the repeat gives when the closure ends it.
    type Output: Send + 'static;

    #[doc(hidden)]
    fn ended(self) -> Option<Self::Output>;
}

impl Flow for () {
    type Output = ();

    #[inline]
    fn ended(self) -> Option<()> {
        None
    }
}

impl<T: Send + 'static> Flow for ControlFlow<T> {
    type Output = T;

    #[inline]
    fn ended(self) -> Option<T> {
        self.break_value()
    }
}

/// Calls `action` once, after `time`, and gives its result.
///
/// The wait is a [`wait::seconds`](crate::wait::seconds), so zero or less means the next frame, and NaN fails the coroutine.
///
/// ```
/// # use segue::prelude::*;
/// # use legion::Entity;
/// fn fade_out(co: &mut Coroutines, corpse: Entity) {
///     co.start(corpse, after(5.0, |cx| cx.despawn(cx.entity())));
/// }
/// ```
#[doc(alias = "Invoke", alias = "DelayedCall")]
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[track_caller]
pub fn after<T: Send + 'static>(
    time: impl Into<Seconds>,
    action: impl FnOnce(Ctx) -> T + Send + 'static,
) -> impl Behaviour<T> {
    let wait = Step::timed(Step::Seconds, time.into().0);
    after_maker_of(&action)(
        #[coroutine]
        move |cx: Ctx| {
            yield wait.into();
            action(cx)
        },
    )
}

/// Calls `tick` once per `period` of game time, beginning one period from now.
///
/// It never drifts, and makes up missed periods within the pass, up to a million of them. A period of zero or less means
/// each frame. `tick` returns `()`, or a [`ControlFlow`] whose `Break` value is the result.
#[doc(alias = "InvokeRepeating", alias = "interval")]
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[track_caller]
pub fn every<F: Flow>(
    period: impl Into<Seconds>,
    mut tick: impl FnMut(Ctx) -> F + Send + 'static,
) -> impl Behaviour<F::Output> {
    let (period, call) = (period.into().0, Location::caller());
    after_maker_of(&tick)(
        #[coroutine]
        move |cx: Ctx| {
            if period.is_nan() {
                refuse_at(call, "the period of `every` is NaN");
            }
            let deadline = Scheduler::current(|scheduler| scheduler.begin_repeat(period));
            let mut in_a_row = 0;
            loop {
                yield if period > 0.0 {
                    Step::Deadline(deadline).into()
                } else {
                    Step::NextFrame.into()
                };
                if let Some(result) = tick(cx).ended() {
                    return result;
                }
                if period > 0.0 {
                    let is_behind =
                        Scheduler::current(|scheduler| scheduler.postpone(deadline, period));
                    in_a_row = if is_behind { in_a_row + 1 } else { 0 };
                    if in_a_row >= MOST_WORK {
                        give_up_catching_up(period, call);
                        in_a_row = 0;
                    }
                }
            }
        },
    )
}

/// Handles a repeat that has made up a million turns in one pass. After a very long frame it drops the others.
#[cold]
fn give_up_catching_up(period: f64, call: &'static Location<'static>) {
    Scheduler::current(|scheduler| {
        // If so many periods fit into one second, no frame is short enough for them.
        if period * f64::from(MOST_WORK) <= scheduler.running().speed().max(1.0) {
            let cause = format_args!("its period of {period:e} s is too short");
            refuse_at(call, format_args!("`every` repeated a million times in one pass; {cause}"));
        }
        scheduler.drop_missed_turns(period);
    });
}

/// Calls `tick` in each pass of `phase`, after the timers, in the order in which listeners started.
///
/// `tick` returns `()`, or a [`ControlFlow`] whose `Break` value is the result.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
pub fn every_pass<F: Flow>(
    phase: Phase,
    mut tick: impl FnMut(Ctx) -> F + Send + 'static,
) -> impl Behaviour<F::Output> {
    after_maker_of(&tick)(
        #[coroutine]
        move |cx: Ctx| {
            let phase = Scheduler::current(|scheduler| scheduler.phase_id(phase));
            let mut again = false;
            loop {
                yield Step::Listen { phase, again }.into();
                again = true;
                if let Some(result) = tick(cx).ended() {
                    return result;
                }
            }
        },
    )
}
