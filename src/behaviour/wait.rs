//! The constructors of [`YieldInstruction`] that run no code.

use super::{CoroutineId, Phase, Request, Seconds, Step, YieldInstruction};

/// Waits for the home phase of the next frame.
#[doc(alias = "NextFrame", alias = "Yield")]
#[inline]
#[track_caller]
pub fn next_frame() -> YieldInstruction {
    Request::Step(Step::NextFrame).here()
}

/// Waits `count` frames, or one if `count` is zero. For a fixed home, frames are fixed steps.
#[doc(alias = "DelayFrame")]
#[inline]
#[track_caller]
pub fn frames(count: u32) -> YieldInstruction {
    match count {
        0 | 1 => next_frame(),
        _ => Request::Step(Step::Frames(count)).here(),
    }
}

/// Waits for game time, which scale and speed stretch.
///
/// Zero or less means the next frame, and infinity means [`forever`]. NaN fails the coroutine.
#[doc(alias = "WaitForSeconds", alias = "Delay", alias = "sleep")]
#[inline]
#[track_caller]
pub fn seconds(time: impl Into<Seconds>) -> YieldInstruction {
    Request::Step(Step::timed(Step::Seconds, time.into().0)).here()
}

/// Like [`seconds`], but on the real clock, which ignores scale and speed. Pause still holds it.
#[doc(alias = "WaitForSecondsRealtime")]
#[inline]
#[track_caller]
pub fn real_seconds(time: impl Into<Seconds>) -> YieldInstruction {
    Request::Step(Step::timed(Step::RealSeconds, time.into().0)).here()
}

/// Waits for the next pass of `phase`, which may be in this frame. The home phase stays the same.
#[inline]
#[track_caller]
pub fn phase(phase: Phase) -> YieldInstruction {
    Request::Phase(phase).here()
}

/// Waits for the next pass of [`Phase::FixedUpdate`].
#[doc(alias = "WaitForFixedUpdate")]
#[inline]
#[track_caller]
pub fn fixed_update() -> YieldInstruction {
    phase(Phase::FixedUpdate)
}

/// Waits for the next pass of [`Phase::EndOfFrame`].
#[doc(alias = "WaitForEndOfFrame")]
#[inline]
#[track_caller]
pub fn end_of_frame() -> YieldInstruction {
    phase(Phase::EndOfFrame)
}

/// Waits until that coroutine has returned, been stopped or failed, and has cleaned up.
///
/// A stale id ends the wait at the next pass of the home phase.
#[inline]
#[track_caller]
pub fn ended(id: CoroutineId) -> YieldInstruction {
    Request::Ended(id).here()
}

/// Waits until this coroutine is asked to stop. See
/// [`Coroutines::ask_to_stop`](crate::Coroutines::ask_to_stop).
///
/// If it has been asked already, the wait ends at the next pass of the home phase.
#[inline]
#[track_caller]
pub fn asked_to_stop() -> YieldInstruction {
    Request::Step(Step::AskedToStop).here()
}

/// Sleeps until stopped.
#[inline]
#[track_caller]
pub fn forever() -> YieldInstruction {
    Request::Step(Step::Forever).here()
}
