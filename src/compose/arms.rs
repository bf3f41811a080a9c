//! Making the running fiber's arms, and taking their results.

use super::call::finished;
use crate::behaviour::Behaviour;
use crate::scheduler::Pass;
use crate::table::NIL;

#[inline]
pub(super) fn add_arm<T: Send + 'static>(index: u32, arm: impl Behaviour<T>) {
    Pass::current(|pass| pass.add_arm(index, arm, NIL, false));
}

/// The position of the arm that won.
#[inline]
pub(super) fn winner() -> u32 {
    finished(Pass::current(|pass| pass.last_arm()))
}

/// The result of the last arm that has not been taken.
#[inline]
pub(super) fn take_arm<T: 'static>() -> T {
    finished(Pass::current(|pass| pass.take_arm()))
}
