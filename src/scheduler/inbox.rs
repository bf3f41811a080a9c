//! What any thread may send to a scheduler without holding it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::slot::Handle;
use crate::behaviour::{CoroutineId, Reason};
use crate::sync::Lock;
use crate::table::vec_bytes;

/// The flags let a pass find it empty with a plain load. They change only under their lock.
#[derive(Default)]
pub(crate) struct Inbox {
    wakes: Lock<Vec<(Handle, Reason)>>,
    has_wakes: AtomicBool,
    stops: Lock<Vec<CoroutineId>>,
    has_stops: AtomicBool,
}

impl Inbox {
    pub(super) fn wake(&self, fiber: Handle, reason: Reason) {
        let mut wakes = self.wakes.lock();
        wakes.push((fiber, reason));
        self.has_wakes.store(true, Ordering::Release);
    }

    #[inline]
    pub(super) fn has_wakes(&self) -> bool {
        self.has_wakes.load(Ordering::Acquire)
    }

    pub(super) fn swap_wakes(&self, empty: &mut Vec<(Handle, Reason)>) {
        let mut wakes = self.wakes.lock();
        std::mem::swap(&mut *wakes, empty);
        self.has_wakes.store(false, Ordering::Release);
    }

    #[inline]
    pub(super) fn forget_wakes(&self, fiber: u32) {
        if self.has_wakes() {
            self.wakes.lock().retain(|(woken, _)| woken.fiber != fiber);
        }
    }

    pub fn stop(&self, id: CoroutineId) {
        let mut stops = self.stops.lock();
        stops.push(id);
        self.has_stops.store(true, Ordering::Release);
    }

    #[inline]
    pub fn has_stops(&self) -> bool {
        self.has_stops.load(Ordering::Acquire)
    }

    pub fn will_stop(&self, id: CoroutineId) -> bool {
        self.has_stops() && self.stops.lock().contains(&id)
    }

    pub(super) fn drain_stops(&self, stop: impl FnMut(CoroutineId)) {
        let mut stops = self.stops.lock();
        self.has_stops.store(false, Ordering::Release);
        stops.drain(..).for_each(stop);
    }

    pub(super) fn fit(&self, wakes: usize) {
        super::upkeep::fit_vec(&mut self.wakes.lock(), wakes);
    }

    pub(super) fn bytes(&self) -> usize {
        vec_bytes(&self.wakes.lock())
    }
}

/// Wakes one blocked fiber from any thread. It does nothing unless the fiber is still blocked for
/// the same reason.
pub(crate) struct Waker {
    pub(super) inbox: Arc<Inbox>,
    pub(super) fiber: Handle,
}

impl Waker {
    pub fn wake(&self, reason: Reason) {
        self.inbox.wake(self.fiber, reason);
    }

    /// Wakes each that `next` gives, in order, taking a scheduler's lock once for a whole batch.
    #[inline]
    pub fn wake_all(reason: Reason, mut next: impl FnMut() -> Option<Self>) {
        /// Sends when dropped, so that a panic in `next` loses no wake-up.
        struct Batch {
            inbox: Arc<Inbox>,
            wakes: [(Handle, Reason); 32],
            len: usize,
        }

        impl Drop for Batch {
            fn drop(&mut self) {
                let mut wakes = self.inbox.wakes.lock();
                wakes.extend_from_slice(&self.wakes[..self.len]);
                self.inbox.has_wakes.store(true, Ordering::Release);
            }
        }

        let mut waker = next();
        while let Some(Self { inbox, fiber }) = waker {
            let mut batch = Batch { inbox, wakes: [(fiber, reason); 32], len: 1 };
            waker = next();
            while let Some(same) =
                waker.take_if(|w| batch.len < 32 && Arc::ptr_eq(&w.inbox, &batch.inbox))
            {
                batch.wakes[batch.len].0 = same.fiber;
                batch.len += 1;
                waker = next();
            }
        }
    }
}
