//! Puts a node into the wait that it has yielded, and takes it out again.

use super::Scheduler;
use super::call::STRAY;
use super::deadline::LOST_DEADLINE;
use super::queues::PhaseQueue;
use crate::behaviour::{PhaseId, Reason, Step, Ticket};
use crate::clock::{Clock, FRAME};
use crate::raw::QueueId;
use crate::target::{Marks, Watch, Watched};
use crate::tree::{Flags, Node, Queued, State, Woken};

const NAN_WAIT: &str = "it waited for NaN seconds";

impl<'t> Scheduler<'t> {
    /// Each handler of a step begins by sending a node that is not `Running` here. Either that has been stopped, or it
    /// was resumed from its list of frame waiters, which it then leaves.
    #[cold]
    #[inline(never)]
    pub(super) fn again_after_step(
        self,
        node: Node<'t>,
        handler: impl FnOnce(Self, Node<'t>) -> Option<Node<'t>>,
    ) -> Option<Node<'t>> {
        if node.is(Flags::STOPPED) {
            return None;
        }
        self.tree().unpark(node);
        handler(self, node)
    }

    /// Takes a node out of whatever it waits in, and leaves it `Running`.
    #[inline(always)]
    pub(super) fn leave_wait(self, node: Node<'t>) {
        match node.state() {
            State::Timer => self.deadlines.sleepers.update(|sleepers| sleepers - 1),
            State::Watching => self.end_watch(node),
            _ => {}
        }
        self.tree().unpark(node);
    }

    #[cold]
    #[inline(never)]
    #[cold_call]
    fn end_watch(self, node: Node<'t>) {
        self.targets.watches.remove(node.watch());
    }

    /// Handles `Step::NextFrame`. Like the other handlers, it gives the node that goes on at once.
    #[inline(never)]
    pub(super) fn park_for_frame(self, node: Node<'t>) -> Option<Node<'t>> {
        // In any other state it has been stopped, or was resumed from its list and is parked already.
        if node.state() == State::Running {
            if node.is(Flags::PAUSED | Flags::SAVED | Flags::SKIPPING) {
                return self.park(node, Step::NextFrame);
            }
            node.set(Flags::PAST_DEADLINE, false);
            self.wait_for_frame(node, false, None);
        }
        None
    }

    /// Like `park_for_frame`, for one of a row of new roots that have one type and count frames. `tick` is that of the
    /// game's frame. `known` is the home of the last one and the list that it has joined, which saves looking that up.
    #[inline(always)]
    pub(super) fn park_like_last(
        self,
        root: Node<'t>,
        tick: u32,
        known: &mut Option<(PhaseId, QueueId)>,
    ) {
        let is_plain =
            || !root.is(Flags::STOPPED | Flags::PAUSED | Flags::SKIPPING | Flags::PAST_DEADLINE);
        match *known {
            Some((home, list)) if is_plain() && root.home() == home => {
                self.tree().list_for_frame(root, (list, None), self.queues.next_order(), tick);
            }
            _ => {
                std::hint::cold_path();
                self.park_for_frame(root);
                *known = root
                    .listing()
                    .filter(|_| is_plain())
                    .map(|listing| (root.home(), listing.queue));
            }
        }
    }

    /// Handles `Step::Seconds`. The length is often a constant, which settles this test.
    #[inline(always)]
    pub(super) fn park_for_seconds(self, node: Node<'t>, length: f64) -> Option<Node<'t>> {
        // This is one comparison for a length that is above zero and finite.
        match (1..f64::INFINITY.to_bits()).contains(&length.to_bits()) {
            true => self.park_for_some_seconds(node, length),
            false => self.park_for_seconds_with_care(node, length),
        }
    }

    #[inline(never)]
    fn park_for_some_seconds(self, node: Node<'t>, length: f64) -> Option<Node<'t>> {
        if node.state() != State::Running || node.is(Flags::UNUSUAL_TIME) {
            return self.park_for_seconds_with_care(node, length);
        }
        self.sleep_for(node, length, node.game_clock());
        None
    }

    /// Handles the cases that the quicker functions leave.
    #[inline(never)]
    fn park_for_seconds_with_care(self, node: Node<'t>, length: f64) -> Option<Node<'t>> {
        if length > 0.0 {
            self.park(node, Step::Seconds(length))
        } else {
            self.park_for_frame(node)
        }
    }

    /// Handles `Step::Block`.
    #[inline(always)]
    pub(super) fn park_blocked(
        self,
        node: Node<'t>,
        reason: &'static Reason,
        ticket: Ticket,
    ) -> Option<Node<'t>> {
        if node.state() != State::Running || !self.is_latest(ticket, node) {
            return self.park(node, Step::Block(ticket, reason));
        }
        node.set(Flags::PAST_DEADLINE, false);
        node.block(*reason, ticket.number, self.pass_number());
        None
    }

    /// Handles any step but a join. The functions above, and `enter_child`, are quicker for the usual cases.
    #[inline(never)]
    pub(super) fn park(self, node: Node<'t>, step: Step) -> Option<Node<'t>> {
        if node.state() != State::Running {
            return self.again_after_step(node, |this, node| this.park(node, step));
        }
        if step == Step::Call {
            return self.enter_child(node);
        }
        self.fail_with(node, self.try_park(node, step).err()?)
    }

    /// The error says why the node must fail instead.
    #[inline]
    fn try_park(self, node: Node<'t>, step: Step) -> Result<(), &'static str> {
        // Giving way takes no time, and under `no_drift` a timed wait counts from the last deadline.
        if !matches!(step, Step::GiveWay | Step::Seconds(_) | Step::RealSeconds(_)) {
            node.set(Flags::PAST_DEADLINE, false);
        }
        match step {
            Step::Deadline(serial) if node.serial() == serial => self.sleep_or_catch_up(node),
            Step::Deadline(_) => return Err(LOST_DEADLINE),
            Step::Nan(call) => {
                self.blame(call, NAN_WAIT);
                return Err(NAN_WAIT);
            }
            Step::Forever | Step::Seconds(f64::INFINITY) | Step::RealSeconds(f64::INFINITY) => {
                node.wait_forever()
            }
            Step::Seconds(length) if length > 0.0 => {
                self.sleep_for(node, length, node.game_clock())
            }
            Step::RealSeconds(length) if length > 0.0 => self.sleep_for(node, length, Clock::Real),
            Step::NextFrame | Step::Seconds(_) | Step::RealSeconds(_) => {
                node.set(Flags::PAST_DEADLINE, false);
                self.wait_for_frame(node, false, None);
            }
            Step::Block(ticket, reason) if self.is_fresh(ticket, node) => {
                node.block(*reason, ticket.number, self.pass_number())
            }
            Step::Frames(count) => self.sleep_for_frames(node, count),
            Step::Phase(phase) => self.wait_for_phase(node, phase, self.queues.next_order()),
            Step::Listen { phase, again } if self.phases.contains(phase) => {
                self.listen(
                    node,
                    phase,
                    if again { PhaseQueue::Listeners } else { PhaseQueue::NextListeners },
                );
            }
            Step::Ended(other) => {
                self.watch(node, Watched::Coroutine(other), self.queues.next_order())
            }
            Step::Despawned(owner) => {
                self.watch(node, Watched::Owner(owner), self.queues.next_order())
            }
            Step::AskedToStop if !node.is(Flags::ASKED) => {
                node.wait_until_asked(self.pass_number())
            }
            Step::GiveWay if self.may_be_beaten(node) => self.give_way(node, false),
            // A ticket is stale if a hand-written wrapper has held on to its instruction. Its wake-up may have come and
            // gone, so the waiter is resumed to look for itself.
            Step::Block(..) | Step::GiveWay | Step::AskedToStop | Step::Reschedule => {
                self.make_runnable(node, Woken::Plain, self.pass_number());
            }
            _ => return Err(STRAY),
        }
        Ok(())
    }

    pub(super) fn sleep_for_frames(self, node: Node<'t>, count: u32) {
        self.begin_deadline(node, f64::from(count) * FRAME, node.frame_clock());
        self.sleep(node, None);
    }

    /// `length` is above zero.
    #[inline(always)]
    pub(super) fn sleep_for(self, node: Node<'t>, length: f64, clock: Clock) {
        self.begin_timed_wait(node, length, clock);
        self.sleep_or_catch_up(node);
    }

    pub(super) fn watch(self, node: Node<'t>, watched: Watched, order: u64) {
        if let Watched::Coroutine(other) = watched {
            self.targets.anchors[other].set(Marks::WATCHED, true);
        }
        let watcher = self.tree().downgrade(node);
        let (watch, ()) = self.targets.watches.insert(watched, Watch { watcher, order });
        node.begin_watch(watch, self.pass_number());
    }

    /// Has a node that is in no queue wait for the next pass of a phase.
    pub(super) fn wait_for_phase(self, node: Node<'t>, phase: PhaseId, order: u64) {
        self.phases.note_use(phase);
        node.set_phase(phase);
        let queue = self.queues.of_phase(phase, PhaseQueue::NextWaiters, node.is(Flags::SKIPPING));
        self.enqueue_as(node, Queued::Phase, queue, order);
    }

    /// The same for a listener, which joins this queue of the phase.
    #[inline]
    pub(super) fn listen(self, node: Node<'t>, phase: PhaseId, queue: PhaseQueue) {
        self.phases.note_use(phase);
        node.set_phase(phase);
        self.enqueue(
            node,
            Queued::Listener,
            self.queues.of_phase(phase, queue, node.is(Flags::SKIPPING)),
        );
    }
}
