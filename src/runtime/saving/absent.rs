//! Stands in for this folder without the `save` feature. No fiber is `SAVED` then, so nothing here is
//! called, except to say so.

use std::cell::Cell;

use super::{Pass, Runtime};
use crate::behaviour::{BatchId, CoroutineId, FiberId, PhaseId};
use crate::fiber::Fiber;

#[derive(Default)]
pub(super) struct Saving {}

impl Saving {
    pub fn bytes(&self) -> usize {
        0
    }
}

impl Runtime {
    pub(super) fn shrink_saving(&mut self) {}

    #[inline(always)]
    pub(super) fn is_restoring(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(super) fn has_scripts(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(super) fn sort_scripts(&self, _: &mut [FiberId]) {}

    pub(super) fn prefetch_saved(&self, _: &[Option<&Fiber>]) {}

    pub(super) fn touch(&self, _: &Fiber) {}

    pub(super) fn note_held_id(&self, _: &Fiber) {}

    pub(super) fn stamp(&self, _: &Fiber) -> u64 {
        unreachable!()
    }

    pub(super) fn retune_later(&self, _: &Fiber) {}

    pub(super) fn forget_saved(&self, _: &Fiber) {}

    pub(super) fn script_id(&self, _: &Fiber) -> CoroutineId {
        unreachable!()
    }

    pub(super) fn memo(&self, _: &Fiber) -> &Cell<f64> {
        unreachable!()
    }

    pub(super) fn remove_script_waiter(&self, _: &Fiber, _: BatchId) {}

    pub(super) fn add_script_waiter(&self, _: &Fiber) -> BatchId {
        unreachable!()
    }
}

impl Pass<'_> {
    pub(super) fn fails_replay(&self) -> bool {
        false
    }

    #[inline(always)]
    pub(super) fn discards_defers(&self) -> bool {
        false
    }

    pub(super) fn run_script_waiters(&self, _: PhaseId) {}
}
