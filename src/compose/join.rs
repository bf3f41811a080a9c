//! Behaviours that run others side by side.

use std::any::Any;

use super::arms::{add_arm, take_arm, winner};
use super::call::{descend, finished};
use super::timeout::timeout;
use crate::behaviour::{Behaviour, Ctx, Request, Step, StepKind, YieldInstruction};
use crate::scheduler::{Join, Pass};
use crate::table::NIL;

/// The result of a [`race`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Either<A, B> {
    /// The first arm won.
    Left(A),
    /// The second arm won.
    Right(B),
}

/// Runs both until one ends. The loser is stopped, and has cleaned up when this returns.
///
/// If both end in one pass, `a` wins. If `a` ends without waiting, `b` never starts.
#[doc(alias = "WhenAny", alias = "select")]
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[inline]
pub fn race<A: Send + 'static, B: Send + 'static>(
    a: impl Behaviour<A>,
    b: impl Behaviour<B>,
) -> impl Behaviour<Either<A, B>> {
    let time = seconds_of(&b);
    #[coroutine]
    move |_: Ctx| {
        // The constant keeps a race whose second arm gives a value from being compiled both ways.
        if const { size_of::<B>() == 0 }
            && let Some(time) = time
        {
            Pass::current(|pass| pass.call_here(timeout(time, a)));
            yield descend();
            let in_time: Option<A> = finished(Pass::current(|pass| pass.take_result()));
            return in_time.map_or_else(|| Either::Right(nothing()), Either::Left);
        }
        add_arm(0, a);
        add_arm(1, b);
        yield Join::Race.wait();
        if winner() == 0 { Either::Left(take_arm()) } else { Either::Right(take_arm()) }
    }
}

/// The time of a `wait::seconds` that has a deadline. A race against one needs no arms.
#[inline]
fn seconds_of(behaviour: &dyn Any) -> Option<f64> {
    match behaviour.downcast_ref::<YieldInstruction>()?.0 {
        Request::Step(Step { kind: StepKind::Seconds, value })
            if value > 0.0 && value.is_finite() =>
        {
            Some(value)
        }
        _ => None,
    }
}

/// The result of a wait, under the name that generic code has for its type.
#[inline]
fn nothing<T: 'static>() -> T {
    let unit: &mut dyn Any = &mut Some(());
    unit.downcast_mut().and_then(Option::take).expect("a wait gives `()`")
}

/// Runs both until both have ended.
#[doc(alias = "WhenAll", alias = "join")]
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[inline]
pub fn all<A: Send + 'static, B: Send + 'static>(
    a: impl Behaviour<A>,
    b: impl Behaviour<B>,
) -> impl Behaviour<(A, B)> {
    #[coroutine]
    move |_: Ctx| {
        add_arm(0, a);
        add_arm(1, b);
        yield Join::All.wait();
        let second = take_arm();
        (take_arm(), second)
    }
}

/// Makes an arm of each, and counts them.
fn add_arms<T: Send + 'static>(arms: impl IntoIterator<Item: Behaviour<T>>) -> usize {
    (0..).zip(arms).map(|(index, arm)| add_arm(index, arm)).count()
}

/// A [`race`] of any number. It gives the winner's position and result, and fails if there are none.
///
/// The iterator is run when the race begins, so it must own its items: `collect` one that borrows.
/// To mix types, use [`boxed`](crate::boxed).
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
pub fn race_of<T: Send + 'static>(
    arms: impl IntoIterator<Item: Behaviour<T>> + Send + 'static,
) -> impl Behaviour<(usize, T)> {
    #[coroutine]
    move |_: Ctx| {
        assert!(add_arms(arms) > 0, "`race_of` was given no behaviours, so none could win");
        yield Join::Race.wait();
        (winner() as usize, take_arm())
    }
}

/// An [`all`] of any number. It gives their results in order.
///
/// The iterator is run when this begins, so it must own its items: `collect` one that borrows.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
pub fn all_of<T: Send + 'static>(
    arms: impl IntoIterator<Item: Behaviour<T>> + Send + 'static,
) -> impl Behaviour<Vec<T>> {
    #[coroutine]
    move |_: Ctx| {
        let count = add_arms(arms);
        if count > 0 {
            yield Join::All.wait();
        }
        let mut results: Vec<T> = (0..count).map(|_| take_arm()).collect();
        results.reverse();
        results
    }
}

/// Runs `side` for as long as `main` lasts, and gives the result of `main`.
///
/// `side` may end early, which changes nothing.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[inline]
pub fn during<T: Send + 'static, S: Send + 'static>(
    main: impl Behaviour<T>,
    side: impl Behaviour<S>,
) -> impl Behaviour<T> {
    #[coroutine]
    move |_: Ctx| {
        add_arm(0, main);
        add_arm(1, side);
        yield Join::First.wait();
        take_arm()
    }
}

/// Runs `behaviour`, and all inside it, on the real clock: its waits, repeats, tweens and
/// [`Ctx::dt`] ignore scale and speed. Pause still holds it.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[inline]
pub fn real_time<T: Send + 'static>(behaviour: impl Behaviour<T>) -> impl Behaviour<T> {
    #[coroutine]
    move |_: Ctx| {
        Pass::current(|pass| pass.add_arm(0, behaviour, NIL, true));
        yield Join::First.wait();
        take_arm()
    }
}
