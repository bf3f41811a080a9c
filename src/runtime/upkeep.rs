//! Reserving memory, giving it back, and counting it.

use super::spawn::MOST_NESTED;
use super::{Runtime, Scratch, Timeline};
use crate::behaviour::{OwnerKey, PhaseId};
use crate::collections::Storage;
use crate::fiber::State;
use crate::group::{OwnerId, Presence, Watched};

impl Storage for Scratch {
    fn fit(&mut self, fibers: usize) {
        self.ready.fit(fibers);
        self.callers.fit(MOST_NESTED + 2);
        self.covered.fit(fibers);
        self.unvisited.fit(fibers);
        self.unvisited_arms.fit(2 * fibers);
        self.dropped.fit(fibers);
        self.path.fit(fibers);
        self.from_cleanup.fit(fibers);
    }

    fn bytes(&self) -> usize {
        let Self {
            ready,
            callers,
            covered,
            unvisited,
            unvisited_arms,
            dropped,
            path,
            from_cleanup,
        } = self;
        let lists: [&dyn Storage; 8] =
            [ready, callers, covered, unvisited, unvisited_arms, dropped, path, from_cleanup];
        lists.iter().map(|list| list.bytes()).sum()
    }
}

impl Runtime {
    /// Holds the configured capacity, and gives back what else is not in use. Only between passes.
    pub fn fit(&mut self) {
        let capacity = self.config.capacity;
        self.take_drops();
        self.take_wake_ups();
        for (id, key) in self.owners.iter().filter(|&(id, key)| self.is_idle_owner(id, key)) {
            self.remove_owner(id, key);
        }

        self.fibers.fit(capacity);
        let rows = self.fibers.end();
        self.pool.fit(self.config.reserved_frame_bytes());
        self.scopes.fit(capacity, rows);
        self.owners.fit(capacity, rows);
        self.labels.fit(capacity, rows);
        self.tunings.fit(capacity, rows);
        self.watches.fit(capacity);
        self.wake_ups.fit(capacity);
        self.holds.fit(capacity);
        // Rows that are in use are kept, so these shrink only with the table of fibers.
        self.chains.fit(if capacity > 0 { rows } else { rows.min(self.chains.end()) });
        self.retimings.fit(if capacity > 0 { rows } else { rows.min(self.retimings.end()) });
        self.skips.shrink();
        self.shrink_saving();
        self.timelines[0].fit(capacity);
        self.timelines[1] = Timeline::new(&self.config, true);
        self.scratch.fit(capacity);
        self.game().timers.borrow_mut().fit(capacity, |timer, id| self.note_move(timer, id));
        let homes = self.phases.ids().map(|phase| self.game().key(phase));
        self.batches.borrow_mut().fit(capacity, homes, |id, batch| {
            if let State::NextFrame { since, .. } = self.fibers[id].state() {
                self.fibers[id].set_state(State::NextFrame { batch, since });
            }
        });
        self.phases.ids().for_each(|phase| self.reserve_phase(phase));
    }

    /// Whether nothing would be lost by forgetting an owner.
    fn is_idle_owner(&self, id: OwnerId, key: OwnerKey) -> bool {
        self.owners.presence(id) == Presence::Active
            && self.owners.fibers(id).next().is_none()
            && !self.tunings.has_owner(key)
            && self.watches.first_watcher(Watched::Owner(key)).is_none()
    }

    pub(super) fn reserve_phase(&self, id: PhaseId) {
        if let Some(phase) = self.phases.get(id).filter(|_| self.config.capacity > 0) {
            let Timeline { timers, clocks, .. } = self.game();
            timers.borrow_mut().reserve_wheels(id, phase.is_fixed(), clocks);
        }
    }

    /// The number of fibers that sleep until a deadline.
    pub fn sleepers(&self) -> usize {
        self.counts.sleepers.get()
    }

    /// In the latest frame, and in the one before.
    pub fn resumes(&self) -> (u64, u64) {
        (self.counts.resumes.get(), self.counts.resumes_before)
    }

    pub fn pool_bytes(&self) -> usize {
        self.pool.bytes()
    }

    /// The heap bytes held besides the pool.
    pub fn table_bytes(&self) -> usize {
        let fibers = self.fibers.bytes() + self.scopes.bytes() + self.scratch.bytes();
        let timelines: usize = self.timelines.iter().map(Timeline::bytes).sum();
        let time = timelines + self.chains.bytes() + self.retimings.bytes() + self.skips.bytes();
        let waits = self.batches.borrow().bytes() + self.queues.bytes();
        let wakes = self.wake_ups.bytes() + self.watches.bytes();
        let groups = self.owners.bytes() + self.labels.bytes();
        fibers
            + time
            + waits
            + wakes
            + groups
            + self.tunings.bytes()
            + self.holds.bytes()
            + self.saving.bytes()
    }
}
