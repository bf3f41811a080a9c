//! What any thread may send to a scheduler without holding it.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use super::slot::Handle;
use crate::behaviour::{CoroutineId, Reason};
use crate::sync::Lock;
use crate::table::vec_bytes;

/// The bit of `Inbox::homes` that says that a frame has begun since the first wake-up came.
const AGED: u64 = 1 << 63;

/// A set of phases. It may hold more than were put in.
#[derive(Clone, Copy, Default)]
pub(super) struct Homes(u64);

impl Homes {
    pub const ALL: Self = Self(u64::MAX);

    #[inline(always)]
    pub fn and(self, home: u8) -> Self {
        Self(self.0 | 1 << home.min(62))
    }
}

/// The flags let a pass find it empty with a plain load. They change only under their lock.
#[derive(Default)]
pub(crate) struct Inbox {
    wakes: Lock<Vec<(Handle, Reason)>>,
    /// The `Homes` of the fibers in `wakes`. Passes of other phases leave them there.
    homes: AtomicU64,
    stops: Lock<Vec<CoroutineId>>,
    has_stops: AtomicBool,
}

impl Inbox {
    /// Wakes fibers that are at home in some of `homes`.
    #[inline]
    pub(super) fn wake_all(&self, fibers: &[Handle], Homes(homes): Homes, reason: Reason) {
        let mut wakes = self.wakes.lock();
        wakes.extend(fibers.iter().map(|&fiber| (fiber, reason)));
        self.homes.store(self.homes.load(Ordering::Relaxed) | homes, Ordering::Release);
    }

    pub(super) fn wake(&self, fiber: Handle, homes: Homes, reason: Reason) {
        self.wake_all(&[fiber], homes, reason);
    }

    /// Whether a pass of `phase` must take the wake-ups.
    #[inline]
    pub(super) fn has_wakes(&self, phase: u8) -> bool {
        self.homes.load(Ordering::Acquire) & Homes::default().and(phase).0 != 0
    }

    /// Called as a frame begins. Any pass takes wake-ups that have seen two begin, so that stale ones
    /// cannot pile up for a phase that is not being run.
    #[inline]
    pub(super) fn age_wakes(&self) {
        if self.homes.load(Ordering::Relaxed) != 0 {
            let _wakes = self.wakes.lock();
            let homes = self.homes.load(Ordering::Relaxed);
            let aged = if homes & AGED == 0 { homes | AGED } else { Homes::ALL.0 };
            self.homes.store(aged, Ordering::Release);
        }
    }

    pub(super) fn swap_wakes(&self, empty: &mut Vec<(Handle, Reason)>) {
        let mut wakes = self.wakes.lock();
        std::mem::swap(&mut *wakes, empty);
        self.homes.store(0, Ordering::Release);
    }

    #[inline]
    pub(super) fn forget_wakes(&self, fiber: u32, home: u8) {
        if self.has_wakes(home) {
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
