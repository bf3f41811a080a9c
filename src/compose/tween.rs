//! Behaviours that call a closure with how far they have come.

use std::panic::Location;

use super::titled::{Title, Titled, after_maker_of};
use crate::behaviour::{Behaviour, Ctx, Seconds, Step};
use crate::raw::Name;
use crate::scheduler::{Scheduler, refuse_at};

/// Calls `apply` with a `t` that runs from 0 to 1 over `time`: at once with 0, then once a frame,
/// and last with exactly 1, in the frame in which `wait::seconds(time)` would end.
///
/// If `time` is zero or less, it calls `apply` with 1 and ends at once. Inside
/// [`no_drift`](crate::no_drift), one that begins late follows the 0 at once with how far it should
/// be. Pass `t` through any easing function:
///
/// ```
/// # use segue::prelude::*;
/// struct Height(f32);
///
/// fn drop_in() -> impl Behaviour {
///     tween(0.6, |cx, t| cx.with(|h: &mut Height| h.0 = 10.0 * (1.0 - simple_easing::bounce_out(t))))
/// }
/// ```
#[doc(alias = "lerp")]
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
#[track_caller]
pub fn tween(
    time: impl Into<Seconds>,
    mut apply: impl FnMut(Ctx, f32) + Send + 'static,
) -> impl Behaviour {
    let (length, call) = (time.into().0, Location::caller());
    after_maker_of(&apply)(
        #[coroutine]
        move |cx: Ctx| {
            if length.is_nan() {
                refuse_at(call, "the length of a `tween` is NaN");
            }
            let (deadline, mut is_late) =
                Scheduler::current(|scheduler| scheduler.begin_tween(length.max(0.0)));
            let mut t = (length > 0.0).then_some(0.0);
            if t.is_none() {
                Scheduler::current(|scheduler| scheduler.end_tween());
            }
            loop {
                apply(cx, t.unwrap_or(1.0));
                if t.is_none() {
                    return;
                } else if is_late {
                    is_late = false;
                } else {
                    yield Step::NextFrame.into();
                }
                t = Scheduler::current(
                    #[inline(always)]
                    |scheduler| scheduler.tween_progress(deadline, length),
                );
            }
        },
    )
}

/// Like [`tween`], over a number of frames: it calls `apply` at once with 0, and then once a frame
/// with 1/`count`, 2/`count` and so on up to 1. Scale and speed do not change it.
///
/// If `count` is zero, it calls `apply` with 1 and ends at once. For a fixed home, frames are fixed
/// steps.
#[must_use = "a behaviour does nothing until it is started or given to `yield_from!`"]
pub fn tween_frames(count: u32, apply: impl FnMut(Ctx, f32) + Send + 'static) -> impl Behaviour {
    Titled::<_, TweenFrames>::new(tween_frames_from(0, count, apply))
}

struct TweenFrames;

impl Title for TweenFrames {
    fn title(inner: Name) -> Name {
        Name { title: Some("tween_frames"), ..inner }
    }
}

/// A `tween_frames` that leaves out its calls before the one for the frame `first`.
#[inline]
pub(crate) fn tween_frames_from(
    first: u32,
    count: u32,
    mut apply: impl FnMut(Ctx, f32) + Send + 'static,
) -> impl Behaviour {
    after_maker_of(&apply)(
        #[coroutine]
        move |cx: Ctx| {
            for done in first..count {
                apply(cx, ((f64::from(done) / f64::from(count)) as f32).min(1f32.next_down()));
                yield Step::NextFrame.into();
            }
            apply(cx, 1.0);
        },
    )
}
