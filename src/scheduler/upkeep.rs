//! Reserving memory, giving it back, counting it, and checking that the structure is whole.

use super::frames::RESERVED_TYPES;
use super::{Core, Parts, Scheduler};
use crate::behaviour::{OwnerKey, PhaseId};
use crate::clock::Clock;
use crate::collections::{Storage, storage};
use crate::target::{OwnerId, Presence, Watched};

/// The most queues in use at once that a reservation allows for. Most of them are the buckets of timers.
const RESERVED_QUEUES: usize = 2048;

storage!(for Parts: targets, pass.from_cleanup, agenda, mail, listed, frame_lists, deadlines.retimings);

impl Core {
    /// Holds the configured capacity, and gives back what else is not in use. Only between passes.
    pub fn fit(&mut self) {
        self.with(|scheduler| {
            scheduler.take_drops();
            scheduler.take_wake_ups();
            for (id, key) in scheduler.targets.owners.iter() {
                if scheduler.is_idle_owner(id, key) {
                    scheduler.remove_owner(id, key);
                }
            }
            scheduler.forget_retimings();
        });

        let (capacity, frame_bytes) = (self.config.capacity, self.config.reserved_frame_bytes());
        self.0.shrink();
        self.0.reserve(capacity, frame_bytes, RESERVED_QUEUES);
        let parts = &mut self.0.parts;
        parts.fit(capacity);
        parts.timelines.iter_mut().for_each(|it| it.fit(if it.is_skip { 0 } else { capacity }));
        let rows = parts.targets.anchors.end();
        parts.deadlines.catch_ups.fit_beside(rows, capacity > 0);
        parts.scripts.shrink(rows);

        self.with(|scheduler| {
            // An address from before the pool shrank has to be searched for, so those that last are renewed.
            for (id, anchor) in scheduler.targets.anchors.iter() {
                anchor.node.set(scheduler.tree().downgrade(scheduler.node_of(id)));
            }
            scheduler.phases.ids().for_each(|phase| scheduler.reserve_phase(phase));
        });
    }
}

impl Scheduler<'_> {
    /// Whether nothing would be lost by forgetting an owner.
    fn is_idle_owner(self, id: OwnerId, key: OwnerKey) -> bool {
        let targets = &self.targets;
        targets.owners[id].presence() == Presence::Active
            && targets.owners.anchors(id).next().is_none()
            && !targets.has_tunings_of(key)
            && targets.watches.shared(Watched::Owner(key)).is_none()
    }

    /// Makes the wheels and the lists of a home phase now, so that its first waits need not allocate.
    pub(super) fn reserve_phase(self, home: PhaseId) {
        let (game, is_fixed, types) =
            (self.game(), self.phases.is_fixed(home), RESERVED_TYPES.min(self.config.capacity));
        if types > 0 {
            for clock in [Clock::game(is_fixed), Clock::Real, Clock::frames(is_fixed)] {
                game.timers.wheel(self.tree(), home, clock, &game.clocks);
            }
            self.frame_lists.reserve(home, types);
            self.tree().reserve_queues(types);
        }
    }

    /// The number of nodes that sleep until a deadline.
    pub fn sleepers(self) -> usize {
        self.deadlines.sleepers.get()
    }

    /// In the latest frame, and in the one before.
    pub fn resumes(self) -> [u64; 2] {
        self.pass.resumes.each_ref().map(|resumes| resumes.get())
    }

    /// The heap bytes held besides the pool.
    pub fn table_bytes(self) -> usize {
        let timelines = self.game().bytes() + self.skipped().bytes();
        let beside = self.deadlines.catch_ups.bytes() + self.scripts.bytes();
        self.parts().bytes() + self.tree().queue_bytes() + timelines + beside
    }

    /// Checks every node and queue after a pass. A large scheduler is checked after fewer of its passes, so that
    /// the checks take a bounded share of the time.
    #[cfg(debug_assertions)]
    pub(super) fn check_structure(self) {
        use crate::tree::{Flags, State};

        let (tree, mut sleepers) = (self.tree(), 0);
        let period = ((tree.pool_bytes() + tree.queue_bytes()) >> 14)
            .next_power_of_two()
            .pow(2)
            .min(1 << 20);
        if !(self.game().latest_pass.get() as usize).is_multiple_of(period) {
            return;
        }
        assert!(tree.is_whole(), "segue bug: a link leads to a node that has been freed");
        tree.for_each_node(|node| {
            let anchor = node.anchor().filter(|_| node.is(Flags::ANCHOR));
            let is_anchored = anchor.is_none_or(|id| self.node_of(id) == node);
            assert!(
                node.is_consistent() && is_anchored,
                "segue bug: a node is {:?} with {:?}",
                node.state(),
                node.flags()
            );
            sleepers += usize::from(node.state() == State::Timer);
        });
        assert_eq!(sleepers, self.sleepers(), "segue bug: the sleepers were miscounted");
    }
}
