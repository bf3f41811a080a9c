use std::fmt;
use std::sync::Arc;

use crate::behaviour::CoroutineId;
use crate::scheduler::{Dropped, Inbox};

/// Stops a coroutine when it is dropped, on any thread or inside any callback.
///
/// See [`Coroutines::stop_on_drop`](crate::Coroutines::stop_on_drop).
#[must_use = "dropping the guard stops the coroutine: keep it for as long as that should run"]
pub struct StopGuard {
    pub(super) id: CoroutineId,
    pub(super) inbox: Arc<Inbox>,
}

impl StopGuard {
    /// The coroutine that it guards.
    #[must_use]
    pub fn id(&self) -> CoroutineId {
        self.id
    }
}

impl Drop for StopGuard {
    fn drop(&mut self) {
        self.inbox.note_drop(Dropped::StopGuard(self.id));
    }
}

impl fmt::Debug for StopGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("StopGuard").field(&self.id).finish()
    }
}
