//! Ways to wake blocked fibers from any thread.

use std::sync::Arc;

use super::inbox::{Homes, Inbox};
use super::slot::Handle;
use crate::behaviour::Reason;

/// Wakes one blocked fiber from any thread. It does nothing unless the fiber is still blocked for
/// the same reason.
pub(crate) struct Waker {
    pub(super) inbox: Arc<Inbox>,
    pub(super) fiber: Handle,
}

impl Waker {
    pub fn wake(&self, reason: Reason) {
        self.inbox.wake(self.fiber, Homes::ALL, reason);
    }
}

/// A blocked fiber, as a [`Wakers`] knows it.
pub(crate) struct Sleeper {
    /// `None` for the usual one, which saves counting a reference.
    inbox: Option<Arc<Inbox>>,
    /// A `Handle` as one word, since two narrow stores would stall the wide load that copies them.
    fiber: u64,
}

/// Wakes the fibers that wait in one queue. They mostly share a scheduler.
#[derive(Default)]
pub(crate) struct Wakers {
    usual: Option<Arc<Inbox>>,
    homes: Homes,
}

impl Wakers {
    /// Adds a fiber at `home`. `is_first` says that no earlier one is still to be woken.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        inbox: &Arc<Inbox>,
        fiber: Handle,
        home: u8,
        is_first: bool,
    ) -> Sleeper {
        self.homes = self.homes.and(home);
        let is_usual = self.usual.as_ref().is_some_and(|usual| Arc::ptr_eq(usual, inbox));
        let inbox = if is_usual { None } else { self.meet(inbox, is_first) };
        Sleeper { inbox, fiber: fiber.to_bits() }
    }

    #[cold]
    fn meet(&mut self, inbox: &Arc<Inbox>, is_first: bool) -> Option<Arc<Inbox>> {
        if !is_first {
            return Some(inbox.clone());
        }
        self.usual = Some(inbox.clone());
        None
    }

    pub fn wake(&self, sleeper: Sleeper, reason: Reason) {
        if let Some(inbox) = sleeper.inbox.as_ref().or(self.usual.as_ref()) {
            inbox.wake(Handle::from_bits(sleeper.fiber), self.homes, reason);
        }
    }

    /// Wakes each that `next` gives, in order, taking the usual lock once for a whole batch.
    #[inline]
    pub fn wake_all(&self, reason: Reason, mut next: impl FnMut() -> Option<Sleeper>) {
        const BATCH: usize = 32;

        /// Sends when dropped, so that a panic in `next` loses no wake-up.
        struct Batch<'a> {
            inbox: &'a Inbox,
            homes: Homes,
            reason: Reason,
            fibers: [Handle; BATCH],
            len: usize,
        }

        impl Batch<'_> {
            fn send(&mut self) {
                if let fibers @ [_, ..] = &self.fibers[..std::mem::take(&mut self.len)] {
                    self.inbox.wake_all(fibers, self.homes, self.reason);
                }
            }
        }

        impl Drop for Batch<'_> {
            fn drop(&mut self) {
                self.send();
            }
        }

        let Some(inbox) = &self.usual else { return };
        let mut batch =
            Batch { inbox, homes: self.homes, reason, fibers: [Handle::default(); BATCH], len: 0 };
        while let Some(sleeper) = next() {
            if sleeper.inbox.is_some() || batch.len == BATCH {
                batch.send();
            }
            if sleeper.inbox.is_some() {
                self.wake(sleeper, reason);
            } else {
                batch.fibers[batch.len % BATCH] = Handle::from_bits(sleeper.fiber);
                batch.len += 1;
            }
        }
    }
}
