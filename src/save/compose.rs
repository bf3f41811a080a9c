//! The combinators, repeats and conditions of scripts. Each runs the behaviour of the same name.
//!
//! Such a behaviour always stands at its first `yield`, or at one just like it, and the scheduler holds
//! the rest of its state. So its journal has a single entry, however long it runs, and at most a `Memory` beside that.

use std::ops::{Coroutine, CoroutineState};
use std::pin::pin;

use super::journal::Kind;
use super::memory::Memory;
use super::recorder::{Recorder, unrecorded};
use super::script::{Script, Sx, Value};
use super::stepped::Stepped;
use crate::behaviour::{Ctx, Phase, Seconds, Step, YieldInstruction};
use crate::compose::{self, Either, Flow};
use crate::host::Entity;
use crate::scheduler::Scheduler;

pub(super) fn begin_built_in(kind: Kind) {
    Recorder::current(|recorder| recorder.begin_built_in(kind.into()));
}

/// A script that makes a behaviour at its first step, and then runs it in its own frame. Its journal is
/// current only in that first step.
macro_rules! running {
    ($kind:ident, $behaviour:expr) => {
        running!(() = begin_built_in(Kind::$kind) => $behaviour)
    };
    ($begun:pat = $begin:expr => $behaviour:expr $(, before each wait $extra:expr)?) => {
        #[coroutine]
        static move |_: Sx| {
            let $begun = $begin;
            let mut behaviour = pin!($behaviour);
            loop {
                match behaviour.as_mut().resume(Ctx) {
                    CoroutineState::Yielded(instruction) => {
                        $($extra;)?
                        yield instruction;
                    }
                    CoroutineState::Complete(result) => return result,
                }
            }
        }
    };
}

/// The ordinary [`race`](crate::race), for scripts.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn race<A: Value, B: Value>(a: impl Script<A>, b: impl Script<B>) -> impl Script<Either<A, B>> {
    running!(Race, compose::race(Stepped::child(a), Stepped::child(b)))
}

/// The ordinary [`timeout`](crate::timeout), for scripts.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
#[track_caller]
pub fn timeout<T: Value>(
    time: impl Into<Seconds>,
    script: impl Script<T>,
) -> impl Script<Option<T>> {
    let limit = Step::timed(Step::Seconds, time.into().0);
    running!(Timeout, compose::timeout_after(limit, Stepped::child(script)))
}

/// The ordinary [`all`](crate::all), for scripts.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn all<A: Value, B: Value>(a: impl Script<A>, b: impl Script<B>) -> impl Script<(A, B)> {
    running!(All, compose::all(Stepped::child(a), Stepped::child(b)))
}

/// The ordinary [`race_of`](crate::race_of), for scripts.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn race_of<T: Value>(arms: Vec<impl Script<T>>) -> impl Script<(usize, T)> {
    running!(Race, compose::race_of(Vec::from_iter(arms.into_iter().map(Stepped::child))))
}

/// The ordinary [`all_of`](crate::all_of), for scripts.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn all_of<T: Value>(arms: Vec<impl Script<T>>) -> impl Script<Vec<T>> {
    running!(All, compose::all_of(Vec::from_iter(arms.into_iter().map(Stepped::child))))
}

/// The ordinary [`during`](crate::during), for scripts.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn during<T: Value, S: Value>(main: impl Script<T>, side: impl Script<S>) -> impl Script<T> {
    running!(During, compose::during(Stepped::child(main), Stepped::child(side)))
}

/// The ordinary [`no_drift`](crate::no_drift), for scripts.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn no_drift<T: Value>(script: impl Script<T>) -> impl Script<T> {
    running!(NoDrift, compose::no_drift(Stepped::child(script)))
}

/// The ordinary [`real_time`](crate::real_time), for scripts.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn real_time<T: Value>(script: impl Script<T>) -> impl Script<T> {
    running!(RealTime, compose::real_time(Stepped::child(script)))
}

/// The ordinary [`on`](crate::on), for scripts. While it runs, a message that is sent to `entity` reaches the script too.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn on<T: Value>(entity: Entity, script: impl Script<T>) -> impl Script<Option<T>> {
    running!(
        (memory, saved) = Memory::begin(Kind::On) => crate::on(entity, Stepped::child(script)),
        before each wait if let Some(number) = Scheduler::current(|scheduler| scheduler.number_arm(saved)) {
            memory.set(&number);
        }
    )
}

/// The ordinary [`tween`](crate::tween), for scripts. Its calls add nothing to the journal, and a replay does
/// not make them.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
#[track_caller]
pub fn tween(time: impl Into<Seconds>, apply: impl Fn(Ctx, f32) + Send + 'static) -> impl Script {
    let tween = compose::tween(time.into(), move |cx, t| {
        // A tween that goes on from a save has had its call with 0.
        let has_backlog = || Recorder::try_current(|it| it.journal.has_backlog.get()) == Some(true);
        if !(Scheduler::current(|scheduler| scheduler.is_restoring()) || t == 0.0 && has_backlog())
        {
            // A patch may have shortened it.
            unrecorded(|| apply(cx, t.min(1.0)));
        }
    });
    running!(Tween, tween)
}

/// The ordinary [`tween_frames`](crate::tween_frames), for scripts. Its calls add nothing to the journal, and a replay does
/// not make them.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn tween_frames(count: u32, apply: impl Fn(Ctx, f32) + Send + 'static) -> impl Script {
    running!((memory, saved) = Memory::begin::<u32>(Kind::TweenFrames) => {
        // It goes on from the frame of its latest call, which it does not make again. A patch may have shortened it.
        let latest = saved.zip(count.checked_sub(1)).map(|(latest, last)| latest.min(last));
        let mut frame = latest.unwrap_or(0);
        compose::tween_frames_from(frame, count, move |cx, t| {
            if Some(frame) != latest && !Scheduler::current(|scheduler| scheduler.is_restoring()) {
                memory.set(&frame);
                unrecorded(|| apply(cx, t));
            }
            frame = frame.saturating_add(1);
        })
    })
}

/// The ordinary [`changed`](crate::changed), for scripts. Only the first value goes into the journal.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn changed<T: Value + PartialEq>(value: impl Fn(Ctx) -> T + Send + 'static) -> impl Script<T> {
    running!((memory, mut saved) = Memory::begin(Kind::Changed) => {
        let mut memory = Some(memory);
        compose::changed(move |cx| match (memory.take(), saved.take()) {
            (_, Some(first)) => first,
            (memory, None) => {
                let value = unrecorded(|| value(cx));
                memory.into_iter().for_each(|memory| memory.set(&value));
                value
            }
        })
    })
}

/// The ordinary [`every_pass`](crate::every_pass), for scripts. Its calls add nothing to the journal, and a replay does
/// not make them.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn every_pass<F: Flow<Output: Value>>(
    phase: Phase,
    tick: impl Fn(Ctx) -> F + Send + 'static,
) -> impl Script<F::Output> {
    running!(EveryPass, compose::every_pass(phase, tick))
}

/// The ordinary [`every`](crate::every), for scripts. Its calls add nothing to the journal, and a replay does
/// not make them.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
#[track_caller]
pub fn every<F: Flow<Output: Value>>(
    period: impl Into<Seconds>,
    tick: impl Fn(Ctx) -> F + Send + 'static,
) -> impl Script<F::Output> {
    let every = compose::every(period.into(), tick);
    running!(Every, every)
}

/// The ordinary [`after`](crate::after), for scripts.
#[must_use = "a script does nothing until it is given to `yield_from!`"]
#[track_caller]
pub fn after<T: Value>(
    time: impl Into<Seconds>,
    action: impl FnOnce(Ctx) -> T + Send + 'static,
) -> impl Script<T> {
    let after = compose::after(time.into(), action);
    running!(After, after)
}

/// The ordinary [`wait::until`](crate::wait::until), for scripts. Its false answers add nothing to the journal.
#[track_caller]
pub fn until(condition: impl Fn(Ctx) -> bool + Send + 'static) -> YieldInstruction {
    compose::until_in::<true>(condition)
}

/// The ordinary [`wait::while_`](crate::wait::while_), for scripts.
#[track_caller]
pub fn while_(condition: impl Fn(Ctx) -> bool + Send + 'static) -> YieldInstruction {
    until(move |cx| !condition(cx))
}
