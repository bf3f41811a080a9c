//! Keeping memory in bounds: purging stale tickets, reserving, shrinking and counting.

use super::Scheduler;
use super::phases::Queue;
use super::slot::{Flags, State};
use crate::table::{NIL, vec_bytes};
use crate::time::{Clock, Ticket, Wheel};

/// Stale tickets are purged once there may be this many more of them than there are fibers.
const STALE_SLACK: usize = 1024;
/// The behaviour types, and the lines that start or await one, that a reservation allows for.
const RESERVED_TYPES: usize = 256;
const RESERVED_SITES: usize = 1024;
/// The timer buckets in use at once that a reservation allows for.
const RESERVED_BUCKETS: usize = 2048;

pub(crate) fn fit_vec<T>(vec: &mut Vec<T>, capacity: usize) {
    vec.shrink_to(capacity);
    vec.reserve_exact(capacity.saturating_sub(vec.len()));
}

impl Scheduler {
    #[inline]
    pub fn purge_if_worthwhile(&mut self) {
        if self.cancelled > self.slots.len() + STALE_SLACK {
            self.purge();
        }
    }

    #[cold]
    fn purge(&mut self) {
        self.cancelled = 0;
        self.parity = !self.parity;
        self.compact_run_lists();
        self.compact_starts();
        let Self { slots, alarms, chunks, parity, .. } = self;
        let holds = |ticket: &Ticket, state| {
            slots.get(ticket.fiber).is_some_and(|slot| slot.holds(*ticket, state))
        };
        for phase in &mut self.phases {
            // Listeners that are being run are counted, and shed their stale tickets anyway.
            for queue in Queue::ALL
                .into_iter()
                .filter(|queue| !(self.listening && matches!(queue, Queue::Listeners)))
            {
                chunks.retain(&mut phase.queues[queue as usize], |ticket| {
                    holds(ticket, queue.state())
                });
            }
        }
        for wheel in self.phases.iter_mut().flat_map(|phase| phase.wheels.iter_mut().flatten()) {
            wheel.retain(chunks, |ticket| {
                let keep = slots.get(ticket.fiber).is_some_and(|slot| {
                    slot.holds(*ticket, State::Timer)
                        && slot.deadline() == Some(ticket.deadline.0)
                        && slot.flags.has(Flags::PARITY) != *parity
                });
                if keep {
                    slots[ticket.fiber].flags.set(Flags::PARITY, *parity);
                }
                keep || alarms.keep(*ticket)
            });
        }
    }

    /// Holds the configured capacity, and gives back what else is not in use. Only between passes.
    pub fn fit(&mut self) {
        self.purge();
        let fibers = self.config.capacity;
        let if_reserved = |count: usize| if fibers > 0 { count } else { 0 };
        let tickets = if_reserved(3 * fibers + STALE_SLACK);

        self.slots.fit(fibers);
        self.details.fit(fibers);
        self.alarms.rows.fit(fibers);
        self.groups.fit(fibers);
        self.pool.fit(self.config.reserved_frame_bytes());
        self.sites.reserve(if_reserved(RESERVED_SITES));
        let types = if_reserved(RESERVED_TYPES);
        self.chunks.fit(2 * tickets, tickets.min(RESERVED_BUCKETS) + types);
        self.run_lists.fit(&self.chunks, types);
        self.due.fit(tickets);
        (0..self.phases.len() as u8).for_each(|phase| self.reserve_phase(phase));

        let owners = self.owned.iter().rposition(|&first| first != NIL).map_or(0, |last| last + 1);
        self.owned.resize(owners.max(2 * fibers), NIL);
        self.owned.shrink_to_fit();
        self.inbox.fit(2 * fibers);
        fit_vec(&mut self.spare_wakes, 2 * fibers);
        fit_vec(&mut self.ready, fibers);
        fit_vec(&mut self.doomed_later, fibers);
        self.doomed.shrink_to(fibers);
        self.doomed.reserve(fibers.saturating_sub(self.doomed.len()));
        self.unsettled = std::collections::VecDeque::with_capacity(2 * fibers);
    }

    pub(super) fn reserve_phase(&mut self, phase: u8) {
        let queues = &mut self.phases[usize::from(phase)];
        if self.config.capacity > 0 {
            fit_vec(&mut queues.run_lists, RESERVED_TYPES);
            for (wheel, clock) in
                queues.wheels.iter_mut().zip(Clock::of_home(queues.phase.is_fixed()))
            {
                wheel.get_or_insert_with(|| Wheel::new(self.clocks.now(clock)));
            }
        }
    }

    /// Whether some stopped fiber still has its frames.
    pub fn has_doomed(&self) -> bool {
        !(self.doomed.is_empty() && self.doomed_later.is_empty())
    }

    pub fn timers(&self) -> usize {
        self.timers + self.alarms.set
    }

    /// In the latest frame, and in the one before.
    pub fn resumes(&self) -> (u64, u64) {
        (self.resumes, self.resumes_before)
    }

    pub fn pool_bytes(&self) -> usize {
        self.pool.bytes()
    }

    /// The heap bytes held besides the pool.
    pub fn table_bytes(&self) -> usize {
        let wheels = self.phases.iter().flat_map(|phase| phase.wheels.iter().flatten()).count();
        self.slots.bytes()
            + self.details.bytes()
            + self.alarms.rows.bytes()
            + self.groups.bytes()
            + self.sites.bytes()
            + self.run_lists.bytes()
            + self.chunks.bytes()
            + self.due.bytes()
            + self.inbox.bytes()
            + wheels * Wheel::BYTES
            + vec_bytes(&self.owned)
            + vec_bytes(&self.spare_wakes)
            + vec_bytes(&self.ready)
            + vec_bytes(&self.doomed_later)
            + self.doomed.capacity() * 4
            + self.unsettled.capacity() * 8
    }
}
