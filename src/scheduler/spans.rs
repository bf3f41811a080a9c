//! The spans of the `tracing` feature.

use tracing::span::EnteredSpan;

use super::{Scheduler, contain};
use crate::behaviour::{Line, Phase};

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
            let node = scheduler.running();
            tracing::debug_span!(
                "behaviour",
                name = scheduler.author_of(node).names().1,
                owner = node.owner().map(|owner| scheduler.with_host(|host| host.describe(owner))),
                line = %Line(node.waits_at()),
            )
        })
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        Scheduler::hidden(|| contain(|| drop(self.0.take())));
    }
}
