//! A loop whose state is its checkpoint.

use super::call::Call as Child;
use super::context::recorded;
use super::journal::{Call, Kind};
use super::recorder::Recorder;
use super::script::{Script, Sx, Value};
use crate::scheduler::Scheduler;

/// Runs `turn` with `state`, and then again with each state that it returns, until it returns `None`.
///
/// This is to a loop inside a script what a checkpoint is to [`Saved::run`](super::Saved::run). Each turn begins with an empty
/// journal, so the loop costs the same to save or to roll back however long it has run.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::save::prelude::*;
/// struct Height(f32);
///
/// fn fall() -> impl Script {
///     iterate(0.0, |speed: f32| {
///         #[coroutine]
///         move |sx: Sx| {
///             yield wait::next_frame();
///             let dt = sx.dt();
///             let is_in_the_air = sx.with(|height: &mut Height| {
///                 height.0 -= speed * dt;
///                 height.0 > 0.0
///             });
///             is_in_the_air.then_some(speed + 9.8 * dt)
///         }
///     })
/// }
/// ```
#[doc(alias = "loop", alias = "fold")]
#[must_use = "a script does nothing until it is given to `yield_from!`"]
pub fn iterate<S: Value, T: Script<Option<S>>>(
    state: S,
    turn: impl Fn(S) -> T + Send + 'static,
) -> impl Script {
    #[coroutine]
    move |_: Sx| {
        let mut state = state;
        loop {
            // A replay takes the state from the journal. The one in hand must then go, since it may hold a permit.
            let current = {
                let in_hand = state;
                recorded!(Call::from(Kind::State), in_hand)
            };
            let line = Scheduler::current(|scheduler| scheduler.running().waits_at());
            let call = Child::at(b"turn", turn(current), line);
            yield call.enter();
            let Some(next) = call.result() else { return };
            Recorder::current(|recorder| recorder.journal.clear());
            state = next;
        }
    }
}
