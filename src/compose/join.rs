//! Behaviours that run others side by side.

use std::any::Any;
use std::panic::Location;

use super::arms::Arms;
use crate::behaviour::{Behaviour, Ctx, Request, Seconds, Step, YieldInstruction};
use crate::runtime::{Pass, refuse_at};
use crate::scope::Kind;

/// The result of a [`race`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub enum Either<A, B> {
    /// The first arm won.
    Left(A),
    /// The second arm won.
    Right(B),
}

/// Runs both until one ends. The loser is stopped, and has cleaned up when this returns.
///
/// If both end in one pass, `a` wins. If `a` ends without waiting, `b` never starts.
///
/// **A race does not interrupt.** The arms take their turns in the usual order of a pass, where timers
/// come before conditions and messages. So in `race(dead, attack)`, the attack can land in the very
/// frame in which its owner died. Use [`select!`](crate::select) for that.
#[doc(alias = "WhenAny")]
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[inline]
pub fn race<A: Send + 'static, B: Send + 'static>(
    a: impl Behaviour<A>,
    b: impl Behaviour<B>,
) -> impl Behaviour<Either<A, B>> {
    let time = seconds_of(&b);
    #[coroutine]
    move |_: Ctx| {
        let arms = Arms::open(Kind::Race);
        arms.first().fill(a);
        match time {
            Some(time) => arms.add_timer_arm(time),
            None => arms.next().fill(b),
        }
        yield arms.launch();
        arms.close(match arms.winner() {
            0 => Either::Left(arms.first_result()),
            _ if time.is_some() => Either::Right(nothing()),
            _ => Either::Right(arms.next_result()),
        })
    }
}

/// Runs `behaviour` for at most `time`, and gives `None` if it had to be stopped.
///
/// It is `race(behaviour, wait::seconds(time))`, so ending in the last frame still counts.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[inline]
#[track_caller]
pub fn timeout<T: Send + 'static>(
    time: impl Into<Seconds>,
    behaviour: impl Behaviour<T>,
) -> impl Behaviour<Option<T>> {
    timeout_with(Step::timed(Step::Seconds, time.into().0), behaviour, |wait| wait)
}

/// A `timeout` whose limit is this wait. If that cannot be a timer arm, `make_arm` makes its arm.
#[inline]
pub(crate) fn timeout_with<T: Send + 'static, A: Behaviour>(
    limit: Step,
    behaviour: impl Behaviour<T>,
    make_arm: impl FnOnce(YieldInstruction) -> A + Send + 'static,
) -> impl Behaviour<Option<T>> {
    #[coroutine]
    move |_: Ctx| {
        let arms = Arms::open(Kind::Race);
        arms.first().fill(behaviour);
        match length_of(limit) {
            Some(time) => arms.add_timer_arm(time),
            None => arms.next().fill(make_arm(limit.into())),
        }
        yield arms.launch();
        let in_time = arms.winner() == 0;
        if !in_time && length_of(limit).is_none() {
            arms.next_result::<()>();
        }
        arms.close(in_time.then(|| arms.first_result()))
    }
}

/// The length of a `wait::seconds` that has a deadline. One of another length ends in the next
/// frame, never ends, or fails.
#[inline]
fn length_of(wait: Step) -> Option<f64> {
    match wait {
        // With `is_finite`, the compiler makes a much longer test.
        Step::Seconds(time) if time > 0.0 && time <= f64::MAX => Some(time),
        _ => None,
    }
}

/// Like `length_of`, for any behaviour. A race against such a wait is a timeout.
#[inline]
fn seconds_of(behaviour: &dyn Any) -> Option<f64> {
    match behaviour.downcast_ref::<YieldInstruction>()?.0 {
        Request::Step(step) => length_of(step),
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
        let arms = Arms::open(Kind::All);
        arms.first().fill(a);
        arms.next().fill(b);
        yield arms.launch();
        arms.close((arms.first_result(), arms.next_result()))
    }
}

/// The most arms of a `race_of` or an `all_of`, so that an endless iterator cannot use up the memory.
/// A game that has set `Config::limit` wants its memory bounded, and gets the lower one.
const MOST_ARMS: usize = 10_000_000;
const MOST_ARMS_WITH_LIMIT: usize = 1_000_000;

/// Opens a scope with an arm for each behaviour, and counts them. There is no scope if there are none.
fn open_with<T: Send + 'static>(
    kind: Kind,
    behaviours: impl IntoIterator<Item: Behaviour<T>>,
    call: &'static Location<'static>,
) -> Option<(Arms, usize)> {
    let has_limit = Pass::current(|pass| pass.config().limit < usize::MAX);
    let most = if has_limit { MOST_ARMS_WITH_LIMIT } else { MOST_ARMS };
    let check = |count: usize| {
        if count > most {
            let name = if kind == Kind::Race { "race_of" } else { "all_of" };
            refuse_at(call, format_args!("`{name}` was given more than {most} behaviours"));
        }
    };
    let mut behaviours = behaviours.into_iter();
    check(behaviours.size_hint().0);
    let first = behaviours.next()?;
    let (arms, mut count) = (Arms::open(kind), 1);
    arms.first().fill(first);
    for behaviour in behaviours {
        count += 1;
        check(count);
        arms.next().fill(behaviour);
    }
    Some((arms, count))
}

/// A [`race`] of any number. It gives the winner's position and result, and fails if there are none.
///
/// The iterator is run when the race begins, so it must own its items: `collect` one that borrows.
/// To mix types, use [`boxed`](crate::boxed). The coroutine fails if there are more than ten million,
/// or more than one million when [`Config::limit`](crate::Config::limit) is set.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[track_caller]
pub fn race_of<T: Send + 'static>(
    arms: impl IntoIterator<Item: Behaviour<T>> + Send + 'static,
) -> impl Behaviour<(usize, T)> {
    let call = Location::caller();
    #[coroutine]
    move |_: Ctx| {
        let Some((arms, _)) = open_with(Kind::Race, arms, call) else {
            refuse_at(call, "`race_of` was given no behaviours, so none could win")
        };
        yield arms.launch();
        arms.close(match arms.winner() {
            0 => (0, arms.first_result()),
            winner => (winner as usize, arms.next_result()),
        })
    }
}

/// An [`all`] of any number. It gives their results in order.
///
/// The iterator is run when this begins, so it must own its items: `collect` one that borrows.
/// It has the same limit as [`race_of`].
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[track_caller]
pub fn all_of<T: Send + 'static>(
    arms: impl IntoIterator<Item: Behaviour<T>> + Send + 'static,
) -> impl Behaviour<Vec<T>> {
    let call = Location::caller();
    #[coroutine]
    move |_: Ctx| {
        let Some((arms, count)) = open_with(Kind::All, arms, call) else { return Vec::new() };
        yield arms.launch();
        let result =
            |position| if position == 0 { arms.first_result() } else { arms.next_result() };
        arms.close((0..count).map(result).collect())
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
        let arms = Arms::open(Kind::During);
        arms.first().fill(main);
        arms.next().fill(side);
        yield arms.launch();
        arms.close(arms.first_result())
    }
}
