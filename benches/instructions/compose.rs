//! Children, races and the other combinators. Each operation ends after one frame.

use segue::prelude::*;

use crate::stage::{ENTITIES, Position, Stage, Work, count, each, stir};
use crate::steps::{long_tween, nap};

fn quick(state: u32) -> impl Behaviour<u32> {
    #[coroutine]
    move |_: Ctx| {
        yield wait::next_frame();
        stir(state)
    }
}

fn slow(state: u32) -> impl Behaviour<u32> {
    #[coroutine]
    move |_: Ctx| {
        yield wait::seconds(0.5);
        state
    }
}

/// Awaits one behaviour after another, and counts each. `next_state` is given each one's result.
fn looping<B: Behaviour<T>, T: Send + 'static>(
    mut state: u32,
    make: impl Fn(u32) -> B + Send + 'static,
    next_state: impl Fn(T) -> Option<u32> + Send + 'static,
) -> impl Behaviour {
    #[coroutine]
    move |_: Ctx| loop {
        let result = yield_from!(make(state));
        state = next_state(result).expect("the quick child ends first");
        count();
    }
}

/// A call, a frame's wait and the return.
pub fn child() -> Work {
    each(|state| looping(state, quick, Some))
}

pub fn race_of_two() -> Work {
    let left = |result| if let Either::Left(state) = result { Some(state) } else { None };
    each(|state| looping(state, |state| race(quick(state), slow(state)), left))
}

/// A `timeout` around a child that ends in time.
pub fn in_time() -> Work {
    each(|state| looping(state, |state| timeout(0.5, quick(state)), |result| result))
}

/// A `during` whose side sleeps.
pub fn beside() -> Work {
    each(|state| looping(state, |state| during(quick(state), slow(state)), Some))
}

/// An `all` of two children.
pub fn both() -> Work {
    each(|state| looping(state, |state| all(quick(state), quick(!state)), |(a, b)| Some(a ^ b)))
}

/// A child that runs `on` the next entity.
pub fn on_another() -> Work {
    let stage = Stage::with_each(|number, entities| {
        let other = entities[(number + 1) % ENTITIES];
        looping(number as u32, move |state| on(other, quick(state)), |result| result)
    });
    stage.frames()
}

/// A `no_drift` around a child that sleeps once.
pub fn exact() -> Work {
    let sleeper = |state| no_drift(after(nap(state), move |_| stir(state)));
    each(|state| looping(state, sleeper, Some))
}

/// A frame of a `select!` with a condition and a tween.
pub fn guarded() -> Work {
    each(|_| {
        #[coroutine]
        |_: Ctx| {
            select! {
                () = wait::until(|cx| cx.with(|at: &Position| at.1 > 1.0)) => {}
                () = long_tween() => {}
            }
        }
    })
}
