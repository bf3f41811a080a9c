//! Names the first-in, first-out queues, and moves nodes through them.
//!
//! Most queues come in pairs: one for the game's timeline, and its twin for a skip's.

use std::cell::Cell;

use super::Scheduler;
use super::prefetch::Outlook;
use crate::behaviour::{Phase, PhaseId};
use crate::raw::{Listing, QueueId};
use crate::tree::{Node, Place, Queued, Tree};

/// The starts that this pass runs, and those for the next pass. Each has a twin.
const STARTS: QueueId = QueueId(0);
const NEXT_STARTS: QueueId = QueueId(2);
/// Stopped nodes that are dropped as soon as nothing is running.
pub(super) const CLEANUPS: QueueId = QueueId(4);
pub(super) const NEXT_CLEANUPS: QueueId = QueueId(5);
/// Stopped nodes that cannot be dropped yet, because their code is further up the call stack.
pub(super) const AFTER_CALLER: QueueId = QueueId(6);
/// The coroutines that an immediate start is replacing. It is empty except during that start.
pub(super) const REPLACED: QueueId = QueueId(7);
/// The same, while the start is cleaning them up.
pub(super) const REPLACED_NOW: QueueId = QueueId(8);
/// Sleepers whose time stands still.
pub(super) const FROZEN: QueueId = QueueId(9);
const GENERAL: usize = 10;

/// The queues that each phase has. One named `Next` collects newcomers, and is moved to its namesake at one
/// point in a pass. So a node that queues itself again cannot keep that pass going.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PhaseQueue {
    /// Starts whose home is this fixed phase.
    Starts,
    /// The listeners, in the order in which they started.
    Listeners,
    /// The listeners whose turn in the running pass is still to come.
    DueListeners,
    NextListeners,
    /// Nodes that wait for a pass of this phase.
    Waiters,
    NextWaiters,
    Woken,
    NextWoken,
    /// The scripts at home here that wait for the next frame, in the order in which they run.
    Scripts,
    NextScripts,
}

impl PhaseQueue {
    /// Those whose nodes are `Queued`.
    pub const FIFO: [Self; 8] = [
        Self::Starts,
        Self::Listeners,
        Self::DueListeners,
        Self::NextListeners,
        Self::Waiters,
        Self::NextWaiters,
        Self::Woken,
        Self::NextWoken,
    ];

    /// How many queues a phase has, with their twins.
    pub const COUNT: usize = 2 * (Self::NextScripts as usize + 1);
}

pub(super) struct Queues {
    /// The first queue of each phase.
    firsts: [Cell<QueueId>; 256],
    /// Counts up with each wait that begins. It orders timers with equal deadlines, and lets a skip or a
    /// restore put nodes back into a queue in the order that they had.
    pub latest_order: Cell<u64>,
}

#[inline]
pub(super) fn starts(is_skip: bool) -> QueueId {
    STARTS.nth(is_skip.into())
}

#[inline]
pub(super) fn next_starts(is_skip: bool) -> QueueId {
    NEXT_STARTS.nth(is_skip.into())
}

/// A queue or its twin, whichever belongs to this timeline. Twins differ only in their lowest bit.
pub(super) fn on_timeline(QueueId(queue): QueueId, is_skip: bool) -> QueueId {
    QueueId(queue & !1 | u32::from(is_skip))
}

impl Queues {
    /// `tree` must have no queues yet.
    pub fn new(tree: Tree<'_>) -> Self {
        assert_eq!(tree.add_queues(GENERAL), STARTS);
        let queues =
            Self { firsts: [const { Cell::new(STARTS) }; 256], latest_order: Cell::new(0) };
        (0..Phase::BUILT_IN.len() as u8).for_each(|phase| queues.add_phase(tree, PhaseId(phase)));
        queues
    }

    pub fn add_phase(&self, tree: Tree<'_>, phase: PhaseId) {
        let QueueId(first) = tree.add_queues(PhaseQueue::COUNT + 1);
        self.firsts[phase.index()].set(QueueId(first.next_multiple_of(2)));
    }

    #[inline]
    pub fn of_phase(&self, phase: PhaseId, queue: PhaseQueue, is_skip: bool) -> QueueId {
        self.firsts[phase.index()].get().nth(2 * queue as usize + usize::from(is_skip))
    }

    #[inline]
    pub fn next_order(&self) -> u64 {
        self.latest_order.update(|order| order + 1);
        self.latest_order.get()
    }
}

impl<'t> Scheduler<'t> {
    /// # Panics
    ///
    /// If this is a new custom phase and there is no room for it.
    #[inline]
    pub fn phase_id(self, phase: Phase) -> PhaseId {
        phase.built_in_id().unwrap_or_else(|| self.custom_phase_id(phase))
    }

    fn custom_phase_id(self, phase: Phase) -> PhaseId {
        self.phases.find(phase).unwrap_or_else(|| {
            let id = self.phases.add(phase);
            self.queues.add_phase(self.tree(), id);
            self.reserve_phase(id);
            id
        })
    }

    /// Puts a node that is in no queue at the back of one.
    #[inline(always)]
    pub(super) fn enqueue(self, node: Node<'t>, why: Queued, queue: QueueId) {
        self.enqueue_as(node, why, queue, self.queues.next_order());
    }

    /// Like `enqueue`, for a wait that has its order already.
    #[inline(always)]
    pub(super) fn enqueue_as(self, node: Node<'t>, why: Queued, queue: QueueId, order: u64) {
        self.touch(node);
        self.tree().enqueue(node, why, queue, order);
    }

    /// Calls `turn` with each place in a queue until that is empty, and cleans up after each call. `turn` must leave its
    /// place empty.
    #[inline(always)]
    pub(super) fn drain(self, queue: QueueId, turn: impl FnMut(&Place<'t>) + Clone) {
        if self.tree().is_empty(queue) {
            return;
        }
        self.run_stage(move || {
            let (this, mut turn, attention) = (self, turn.clone(), self.inbox().attention());
            let (cursor, mut is_first) = (this.tree().cursor(queue), true);
            cursor.for_each(
                |_| {
                    this.prefetch_pieces(&cursor, &mut is_first, Outlook::Leave);
                    true
                },
                #[inline(always)]
                |place| {
                    turn(&place);
                    if attention.is_raised() {
                        this.run_cleanups();
                    }
                },
            );
        });
    }

    /// Moves all nodes of `from` to the back of `to`, as waits that have just begun.
    #[inline(always)]
    pub(super) fn requeue(self, from: QueueId, to: QueueId) {
        if !self.tree().is_empty(from) {
            self.requeue_each(from, to);
        }
    }

    #[inline(never)]
    fn requeue_each(self, from: QueueId, to: QueueId) {
        while let Some(node) = self.tree().first(from) {
            self.touch(node);
            self.tree().remove(node);
            self.tree().push(node, Listing { queue: to, key: 0, order: self.queues.next_order() });
        }
    }

    /// Each queue of the game's timeline whose nodes are `Queued`, but those of cleanups.
    #[cfg(feature = "save")]
    pub(super) fn fifo_queues(self) -> impl Iterator<Item = QueueId> {
        let of_phase =
            move |phase| PhaseQueue::FIFO.map(|queue| self.queues.of_phase(phase, queue, false));
        [STARTS, NEXT_STARTS].into_iter().chain(self.phases.ids().flat_map(of_phase))
    }
}
