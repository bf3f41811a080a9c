//! One step of a coroutine that has no children.

use std::hint::black_box;

use segue::prelude::*;

use crate::stage::{DT, Position, Stage, Work, count, each, stir};

pub fn resume() -> Work {
    each(|mut state| {
        #[coroutine]
        move |_: Ctx| loop {
            count();
            state = stir(state);
            yield wait::next_frame();
        }
    })
}

/// A resume with `cx.with` and `cx.dt`.
pub fn write() -> Work {
    each(|_| {
        #[coroutine]
        |cx: Ctx| loop {
            count();
            cx.with(|at: &mut Position| at.0 += cx.dt());
            yield wait::next_frame();
        }
    })
}

/// One poll that reads a component.
pub fn condition() -> Work {
    each(|_| {
        #[coroutine]
        |_: Ctx| {
            yield wait::until(|cx| {
                count();
                cx.with(|at: &Position| at.0 > 1.0)
            });
        }
    })
}

pub fn long_tween() -> impl Behaviour {
    tween(50.0, |cx, t| {
        count();
        cx.with(|at: &mut Position| at.0 = t);
    })
}

/// One step of a tween that writes a component.
pub fn tween_step() -> Work {
    each(|_| long_tween())
}

/// Between 20 and 145 ms.
pub fn nap(state: u32) -> f64 {
    0.02 + f64::from(state >> 8) / f64::from(1 << 27)
}

/// A sleep and its wake-up.
pub fn timer() -> Work {
    each(|mut state| {
        #[coroutine]
        move |_: Ctx| loop {
            count();
            state = stir(state);
            yield wait::seconds(nap(state));
        }
    })
}

/// One turn of an `every`.
pub fn repeat() -> Work {
    each(|state| every(nap(stir(stir(state))), |_| count()))
}

/// One call of a listener.
pub fn listener() -> Work {
    each(|_| every_pass(Phase::LateUpdate, |_| count()))
}

/// A frame of all seven phases in which 10,000 coroutines sleep.
pub fn idle_frame() -> Work {
    let mut stage = Stage::with_each(|_, _| wait::seconds(black_box(1e6 * DT)));
    Work::new(move || {
        stage.frame();
        count();
    })
}
