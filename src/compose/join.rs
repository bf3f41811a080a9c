//! Behaviours that run others side by side.

use std::any::Any;
use std::marker::PhantomData;
use std::panic::Location;

use super::{Call, Title, Titled, add_arms, child_result, launch, winner};
use crate::behaviour::Kind;
use crate::behaviour::{Behaviour, Ctx, Request, Seconds, Step, YieldInstruction};
use crate::raw::Name;
use crate::scheduler::{Scheduler, finished, refuse_at};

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
    #[coroutine]
    move |_: Ctx| {
        // A race that never runs drops its arms in the order in which they are first named here.
        let (_, time) = (&a, seconds_of(&b));
        let (a, b) = match time {
            Some(_) => (add_arms!(Kind::Race; a), Call(PhantomData)),
            None => add_arms!(Kind::Race; a, b),
        };
        yield time.map_or(Step::Join, Step::JoinWithin).into();
        match winner() {
            Some(0) => Either::Left(a.result()),
            Some(_) => Either::Right(b.result()),
            None => Either::Right(finished(nothing())),
        }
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
    Titled::<_, Timeout>::new(timeout_after(Step::timed(Step::Seconds, time.into().0), behaviour))
}

struct Timeout;

impl Title for Timeout {
    fn title(_: Name) -> Name {
        "timeout".into()
    }
}

/// A `timeout` whose limit is this wait.
#[inline]
pub(crate) fn timeout_after<T: Send + 'static>(
    limit: Step,
    behaviour: impl Behaviour<T>,
) -> impl Behaviour<Option<T>> {
    // This makes the frame smaller than the step would.
    let limit = match limit {
        Step::Seconds(time) => Ok(time),
        Step::Nan(call) => Err(call),
        _ => unreachable!("the limit of a timeout is in seconds"),
    };
    #[coroutine]
    move |_: Ctx| {
        let arm = add_arms!(Kind::Race; behaviour);
        yield match limit {
            Ok(time) => Step::JoinWithin(time).into(),
            Err(call) => launch_with_failing_arm(Step::Nan(call)),
        };
        winner().map(
            #[inline(always)]
            |_| arm.result(),
        )
    }
}

/// A time of NaN fails the coroutine as a second arm would: once the first has begun to wait.
#[cold]
fn launch_with_failing_arm(nan: Step) -> YieldInstruction {
    let wait = YieldInstruction::from(nan);
    add_arms!(Kind::Race; 1 => wait);
    launch()
}

/// The length of a behaviour that is a `wait::seconds`. A race against such a wait is a timeout.
#[inline]
fn seconds_of(behaviour: &dyn Any) -> Option<f64> {
    match behaviour.downcast_ref::<YieldInstruction>()?.request {
        Request::Step(Step::Seconds(time)) => Some(time),
        _ => None,
    }
}

/// The result of a wait, under the name that generic code has for its type.
#[inline]
fn nothing<T: 'static>() -> Option<T> {
    (&mut Some(()) as &mut dyn Any).downcast_mut().and_then(Option::take)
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
        let (a, b) = add_arms!(Kind::All; a, b);
        yield launch();
        (a.result(), b.result())
    }
}

/// The most arms of a `race_of` or an `all_of`, so that an endless iterator cannot use up the memory.
/// A game that has set `Config::limit` wants its memory bounded, and gets the lower one.
const MOST_ARMS: usize = 10_000_000;
const MOST_ARMS_WITH_LIMIT: usize = 1_000_000;

/// Adds an arm for each behaviour, and counts them.
fn add_each<T: Send + 'static>(
    kind: Kind,
    behaviours: impl IntoIterator<Item: Behaviour<T>>,
    call: &'static Location<'static>,
) -> usize {
    let has_limit = Scheduler::current(|scheduler| scheduler.config().limit < usize::MAX);
    let most = if has_limit { MOST_ARMS_WITH_LIMIT } else { MOST_ARMS };
    let check = |count: usize| {
        if count > most {
            let name = if kind == Kind::Race { "race_of" } else { "all_of" };
            refuse_at(call, format_args!("`{name}` was given more than {most} behaviours"));
        }
    };
    let (behaviours, mut count) = (behaviours.into_iter(), 0);
    check(behaviours.size_hint().0);
    for behaviour in behaviours {
        check(count + 1);
        add_arms!(kind; count as u32 => behaviour);
        count += 1;
    }
    count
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
        if add_each(Kind::Race, arms, call) == 0 {
            refuse_at(call, "`race_of` was given no behaviours, so none could win");
        }
        yield launch();
        (finished(winner()) as usize, child_result())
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
        let count = add_each(Kind::All, arms, call);
        if count > 0 {
            yield launch();
        }
        (0..count).map(|_| child_result()).collect()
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
        let (main, _) = add_arms!(Kind::During; main, side);
        yield launch();
        main.result()
    }
}
