//! The timers that wake sleeping nodes at their deadlines.

use super::queues::FROZEN;
use super::{Scheduler, Timeline};
use crate::behaviour::{Phase, PhaseId};
use crate::clock::{Clock, Firing, Timer};
use crate::raw::Listing;
use crate::tree::{Flags, Node, State};

impl<'t> Scheduler<'t> {
    /// The reading of its deadline's clock at which a sleeper's timer fires, if that can come as things stand.
    #[inline(always)]
    pub fn firing_time(self, node: Node<'t>) -> Option<f64> {
        let deadline = node.deadline();
        match node.is(Flags::PAUSED | Flags::STILL) {
            false => Some(deadline.value),
            true => deadline.reading(node.rate(deadline.clock)).filter(|_| !node.is(Flags::PAUSED)),
        }
    }

    /// Has a node that is in no queue sleep until its deadline. It keeps the `order` of an earlier wait, if it is given one.
    #[inline(always)]
    pub(super) fn sleep(self, node: Node<'t>, order: Option<u64>) {
        let (tree, timeline, clock) = (self.tree(), self.timeline_of(node), node.deadline().clock);
        let reading = self.firing_time(node);
        self.touch(node);
        self.deadlines.sleepers.update(|sleepers| sleepers + 1);
        if order.is_some() {
            self.timelines.iter().for_each(|it| it.timers.note_move());
        }
        let order = order.unwrap_or_else(|| self.queues.next_order());
        let Some(reading) = reading else {
            return tree.list_as_timer(
                node,
                Listing { queue: FROZEN, key: f64::INFINITY.to_bits(), order },
            );
        };
        match timeline.timers.near_bucket((node.home(), clock), reading) {
            Some(queue) => {
                tree.list_as_timer(node, Listing { queue, key: reading.to_bits(), order })
            }
            None => self.list_far_timer(node, reading, order),
        }
    }

    /// Lists a timer that is due already, or very soon, or not for seconds.
    #[inline(never)]
    fn list_far_timer(self, node: Node<'t>, reading: f64, order: u64) {
        let (Timeline { timers, clocks, .. }, clock) =
            (self.timeline_of(node), node.deadline().clock);
        let now = clocks.now(clock);
        if reading <= now && timers.is_firing(node.home(), node.is(Flags::FIXED), clock) {
            timers.join_firing(self.tree(), node, reading - now, order);
        }
        let queue = timers.wheel(self.tree(), node.home(), clock, clocks).bucket_for(reading);
        self.tree().list_as_timer(node, Listing { queue, key: reading.to_bits(), order });
    }

    /// Has the timer of a sleeper follow a change of its deadline, rate or timeline. It keeps its place among
    /// equal deadlines. Any other node is left alone.
    pub(super) fn move_timer(self, node: Node<'t>) {
        if let Some(listing) = node.listing().filter(|_| node.state() == State::Timer) {
            self.leave_wait(node);
            self.sleep(node, Some(listing.order));
        }
    }

    /// Takes a sleeper whose deadline has come out of its wait.
    #[inline]
    pub(super) fn end_sleep(self, node: Node<'t>) {
        self.deadlines.sleepers.update(|sleepers| sleepers - 1);
        self.tree().unpark(node);
        self.reach_deadline(node);
    }

    /// Whether the pass of this phase ends the real-time waits that are at home in fixed phases. It does if
    /// the time scale has left the frame with no fixed step, which might otherwise never come.
    #[inline]
    fn stands_in_for_fixed(self, phase: Option<PhaseId>) -> bool {
        self.timeline().clocks.is_stalled() && phase == Phase::Update.built_in_id()
    }

    /// Whether a sleeper's timer fires in this pass.
    pub(super) fn is_timer_due(self, node: Node<'t>) -> bool {
        let (timeline, clock) = (self.timeline_of(node), node.deadline().clock);
        let is_its_pass = timeline.phase.get() == Some(node.home())
            || clock == Clock::Real
                && node.is(Flags::FIXED)
                && self.stands_in_for_fixed(timeline.phase.get());
        is_its_pass
            && self.firing_time(node).is_some_and(|reading| reading <= timeline.clocks.now(clock))
    }

    /// Runs the sleepers of a home phase whose deadlines on these clocks have come.
    #[inline(always)]
    pub(super) fn run_timers(self, home: PhaseId, clocks: [Clock; 2]) {
        let stands_in_for_fixed = clocks[1] == Clock::Real && self.stands_in_for_fixed(Some(home));
        let firing = Firing { home, clocks, stands_in_for_fixed };
        if self.timeline().timers.may_fire(firing) {
            self.fire_timers(firing);
        }
    }

    #[inline(never)]
    fn fire_timers(self, firing: Firing) {
        let (timeline, is_fixed) = (self.timeline(), |it| self.phases.is_fixed(it));
        let Some(due) = timeline.timers.fire(self.tree(), firing, is_fixed, &timeline.clocks)
        else {
            return;
        };
        self.run_stage(|| {
            let (this, due) = (self, &due);
            due.for_each(
                |is_first| this.prefetch_timers(due, is_first),
                #[inline(always)]
                |Timer { node, order, deadline }, may_have_moved| {
                    // It may have been cancelled or moved since it was listed, and its node may have been freed.
                    let left =
                        |key| f64::from_bits(key) - timeline.clocks.now(node.deadline().clock);
                    if let Some(listing) = node.listing()
                        && listing.order == order
                        && (!may_have_moved || left(listing.key) == deadline)
                    {
                        this.end_sleep(node);
                        this.take_turn(node);
                        this.clean_up();
                    }
                },
            );
        });
        timeline.timers.end_firing();
    }

    /// Whether a `Frame` is a real-time tween that ends in this pass, in place of a fixed one.
    pub(super) fn is_stalled_tween_over(self, node: Node<'t>) -> bool {
        [Flags::TWEEN, Flags::REAL, Flags::FIXED].into_iter().all(|flag| node.is(flag))
            && self.stands_in_for_fixed(self.timeline_of(node).phase.get())
            && self.time_until(node, node.deadline()) <= 0.0
    }

    /// Gives such tweens their last step.
    #[inline]
    pub(super) fn run_stalled_tweens(self, phase: PhaseId) {
        if self.deadlines.has_had_fixed_real_tween.get() && self.stands_in_for_fixed(Some(phase)) {
            self.end_stalled_tweens();
        }
    }

    #[cold]
    fn end_stalled_tweens(self) {
        let (tree, mut over) = (self.tree(), Vec::new());
        for home in self.phases.ids().filter(|&home| self.phases.is_fixed(home)) {
            self.for_each_frame_waiter(home, |node| {
                if let Some(listing) = node.listing().filter(|_| self.is_stalled_tween_over(node)) {
                    over.push((listing.order, tree.key_of(node)));
                }
            });
        }
        over.sort_unstable_by_key(|(order, _)| *order);
        for (_, key) in over {
            let is_over =
                |node: &Node<'t>| node.state() == State::Frame && self.is_stalled_tween_over(*node);
            if let Some(node) = tree.find(key).filter(is_over) {
                self.leave_wait(node);
                self.catching(|| self.take_turn(node));
                self.clean_up();
            }
        }
    }
}
