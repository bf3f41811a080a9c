//! The bodies as plain coroutines, for the boxed schedulers and the floor.

use std::ops::{Coroutine, CoroutineState};
use std::pin::Pin;

use legion::Entity;

use super::lent::{advance, exists};
use crate::naps::{Napper, Rhythm};
use crate::work::{Expired, Race, stir, tick};

/// A coroutine that is resumed with the time, and yields the time at which to wake it.
pub trait Plain<T = ()>: Coroutine<f64, Yield = f64, Return = T> + Send + Unpin + 'static {
    /// Resumes it. Gives `None` when it ends.
    #[inline]
    fn step(&mut self, now: f64) -> Option<f64> {
        match Pin::new(self).resume(now) {
            CoroutineState::Yielded(due) => Some(due),
            CoroutineState::Complete(_) => None,
        }
    }
}

impl<T, C> Plain<T> for C where C: Coroutine<f64, Yield = f64, Return = T> + Send + Unpin + 'static {}

/// A time that has always passed.
pub const NEXT_FRAME: f64 = 0.0;

pub fn brief(seed: u32) -> impl Plain {
    #[coroutine]
    move |_| {
        tick(seed);
        yield NEXT_FRAME;
        tick(stir::<0>(seed));
    }
}

pub fn brief_on(owner: Entity, seed: u32) -> impl Plain {
    #[coroutine]
    move |_| {
        if exists(owner) {
            tick(seed);
            yield NEXT_FRAME;
            if exists(owner) {
                tick(stir::<0>(seed));
            }
        }
    }
}

pub fn ticker<const KIND: u32>(mut state: u32) -> impl Plain {
    #[coroutine]
    move |_| loop {
        state = stir::<KIND>(state);
        tick(state);
        yield NEXT_FRAME;
    }
}

pub fn mover(owner: Entity) -> impl Plain {
    #[coroutine]
    move |_| {
        while advance(owner).is_some() {
            yield NEXT_FRAME;
        }
    }
}

pub fn napper(mut napper: Napper) -> impl Plain {
    #[coroutine]
    move |mut now: f64| loop {
        now = yield now + napper.draw(Rhythm::TIMER);
        tick(1);
    }
}

pub fn sleeper(owner: Entity, seconds: f64) -> impl Plain {
    #[coroutine]
    move |now: f64| {
        tick(1);
        yield now + seconds;
        if exists(owner) {
            tick(1);
        }
    }
}

fn child(state: u32) -> impl Plain<u32> {
    #[coroutine]
    move |_| {
        yield NEXT_FRAME;
        stir::<0>(state)
    }
}

/// The child lives in its parent's frame, so a call allocates nothing.
pub fn caller(mut state: u32) -> impl Plain {
    #[coroutine]
    move |mut now: f64| loop {
        let mut child = child(state);
        state = loop {
            match Pin::new(&mut child).resume(now) {
                CoroutineState::Yielded(due) => now = yield due,
                CoroutineState::Complete(result) => break result,
            }
        };
        tick(state);
    }
}

fn runner<R: Race>(state: u32) -> impl Plain<u32> {
    #[coroutine]
    move |now: f64| {
        yield if R::EXPIRES { now + R::TOO_SLOW } else { NEXT_FRAME };
        stir::<0>(state)
    }
}

/// Sleeps until the earlier of two times, so the loser leaves no timer to cancel.
pub fn racer<R: Race>(mut state: u32) -> impl Plain {
    #[coroutine]
    move |mut now: f64| loop {
        let deadline = now + R::TIMEOUT;
        let mut runner = runner::<R>(state);
        let result = loop {
            match Pin::new(&mut runner).resume(now) {
                CoroutineState::Complete(result) => break Some(result),
                CoroutineState::Yielded(due) => {
                    now = yield due.min(deadline);
                    if now < due {
                        break None;
                    }
                }
            }
        };
        state = R::judge(state, result);
    }
}

/// Resumes each arm when it is due, and sleeps until the earlier of their times.
pub fn duellist(mut state: u32) -> impl Plain {
    #[coroutine]
    move |mut now: f64| loop {
        let (mut quick, mut slow) = (child(state), runner::<Expired>(state));
        let mut due = [NEXT_FRAME; 2];
        loop {
            if due[0] <= now {
                match Pin::new(&mut quick).resume(now) {
                    CoroutineState::Yielded(next) => due[0] = next,
                    CoroutineState::Complete(result) => {
                        state = result;
                        break tick(state);
                    }
                }
            }
            if due[1] <= now {
                let CoroutineState::Yielded(next) = Pin::new(&mut slow).resume(now) else { break };
                due[1] = next;
            }
            now = yield due[0].min(due[1]);
        }
    }
}
