//! Behaviours that change how another keeps time.

use super::{add_arms, launch, rebind};
use crate::behaviour::Kind;
use crate::behaviour::{Behaviour, Ctx};
use crate::scheduler::Binding;

/// Runs `behaviour`, and all inside it, on the real clock: its waits, repeats, tweens and
/// [`Ctx::dt`] ignore scale and speed. Pause still holds it.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[inline]
pub fn real_time<T: Send + 'static>(behaviour: impl Behaviour<T>) -> impl Behaviour<T> {
    #[coroutine]
    move |_: Ctx| {
        let arm = add_arms!(Kind::Rebound; behaviour);
        rebind(Binding::RealTime);
        yield launch();
        arm.result()
    }
}

/// Runs `behaviour`, and all inside it, so that a row of waits takes as long as their sum.
///
/// A wait ends in the first frame after its deadline, and the next one usually counts from that frame.
/// So each loses a part of a frame. In here, a game-time wait, a tween, a repeat or a timeout counts
/// from the deadline that has just ended. If its own deadline has passed too, it ends in the same pass.
///
/// ```
/// #![feature(coroutines)]
/// # use segue::prelude::*;
/// /// Types 100 letters a second, at any frame rate.
/// fn type_out(text: &'static str) -> impl Behaviour {
///     no_drift(
///         #[coroutine]
///         move |cx: Ctx| {
///             for letter in text.chars() {
///                 yield wait::seconds(0.01);
///                 cx.with(|shown: &mut String| shown.push(letter));
///             }
///         },
///     )
/// }
/// ```
///
/// The count begins when `behaviour` does. It begins again after any other kind of wait, and after a
/// time of zero or less. A pause is never made up.
#[doc(alias = "Sequence")]
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[inline]
pub fn no_drift<T: Send + 'static>(behaviour: impl Behaviour<T>) -> impl Behaviour<T> {
    #[coroutine]
    move |_: Ctx| {
        let arm = add_arms!(Kind::Rebound; behaviour);
        rebind(Binding::NoDrift);
        yield launch();
        arm.result()
    }
}
