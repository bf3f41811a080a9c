//! The spans of the `tracing` feature.

use tracing::span::EnteredSpan;

use super::{Scheduler, contain};
use crate::behaviour::Phase;

/// A subscriber is a user's code that runs as no coroutine, so it sees no pass, and its panics go
/// no further.
pub(super) struct Span(Option<EnteredSpan>);

impl Span {
    fn enter(make: impl FnOnce() -> tracing::Span) -> Self {
        let mut entered = None;
        Scheduler::hidden(|| contain(|| entered = Some(make().entered())));
        Self(entered)
    }

    pub fn of_pass(phase: Phase) -> Self {
        Self::enter(|| tracing::info_span!("pass", %phase))
    }

    pub fn of_step(scheduler: Scheduler<'_>) -> Self {
        Self::enter(|| {
            tracing::debug_span!("behaviour", name = scheduler.name_of(scheduler.running()))
        })
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        Scheduler::hidden(|| contain(|| drop(self.0.take())));
    }
}
