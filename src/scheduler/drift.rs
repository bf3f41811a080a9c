//! Counting a wait from the deadline before it, as `no_drift` does.
//!
//! A node keeps its deadline after that has passed, and is `PAST_DEADLINE` until it waits for something else.
//! A child begins with its parent's deadline, and gives its own back when it ends. Pause and speed move such a
//! deadline like any other, so the time since then is always the node's own.

use super::Scheduler;
use super::drive::MOST_WORK;
use crate::behaviour::{AnchorKey, Ctx, Serial};
use crate::clock::{Clock, Deadline, gap_after, tolerance};
use crate::tree::{Flags, Node, Woken};

const NEVER_CATCHES_UP: &str = "it ended a million waits in one pass under `no_drift`, and was \
                                still behind; its waits are too short";

/// The latest pass in which a coroutine began a wait that was already over.
#[derive(Clone, Copy)]
pub(super) struct CatchUp {
    coroutine: AnchorKey,
    pass: u32,
    /// How many such waits it has begun in a row, and how many seconds ago the first of those ended.
    count: u32,
    first_behind: f32,
}

impl<'t> Scheduler<'t> {
    /// The deadline in game time at which a node's latest wait ended, if it did end at one.
    #[inline]
    fn last_deadline(self, node: Node<'t>) -> Option<Deadline> {
        Some(node.deadline())
            .filter(|last| node.is(Flags::PAST_DEADLINE) && last.clock == node.game_clock())
    }

    /// Gives a node inside `no_drift` the deadline that comes `length` after its last one, if that was on the
    /// same clock. Otherwise a new row of waits begins.
    pub(super) fn continue_row(self, node: Node<'t>, length: f64, clock: Clock) -> Serial {
        let Some(last) =
            self.last_deadline(node).filter(|last| last.clock == clock && length > 0.0)
        else {
            node.set_tally(length);
            return self.begin_deadline(node, length - tolerance(length), clock);
        };
        let gap = gap_after(node.set_tally(node.tally() + length), length);
        node.begin_deadline(last.postponed(gap, node.rate(clock)))
    }

    /// How much earlier than its exact end the deadline of a node's latest wait of `length` is.
    pub(super) fn tolerance_of(self, node: Node<'t>, length: f64) -> f64 {
        tolerance(if node.is(Flags::NO_DRIFT) { node.tally() } else { length })
    }

    /// Makes sure that an arm of an `all` that has just ended can be compared with those that end later. If no
    /// deadline ended it, it counts from now.
    #[inline]
    pub(super) fn ensure_last_deadline(self, arm: Node<'t>) {
        if self.last_deadline(arm).is_none() {
            arm.set_tally(0.0);
            self.begin_deadline(arm, 0.0, arm.game_clock());
            arm.set(Flags::PAST_DEADLINE, true);
        }
    }

    /// The arm of an `all` whose count its parent goes on from. Of those that tie, it is the earliest listed.
    pub(super) fn latest_arm(self, parent: Node<'t>) -> Node<'t> {
        let until = |arm| self.last_deadline(arm).map_or(0.0, |last| self.time_until(arm, last));
        let arms = parent.arms().map(|arm| (until(arm), arm));
        arms.reduce(|latest, arm| if arm.0 > latest.0 { arm } else { latest })
            .map_or(parent, |(_, arm)| arm)
    }

    /// Has a parent go on from the deadline of an arm that may run at another speed.
    pub(super) fn take_rebound_deadline(self, parent: Node<'t>, arm: Node<'t>) {
        parent.take_deadline(&arm);
        let deadline = arm.deadline();
        let (theirs, ours) = (arm.rate(deadline.clock), parent.rate(deadline.clock));
        // Inside `real_time`, a deadline in game time stands for the same own time as outside.
        let leaves_real_time = arm.is(Flags::REAL) && theirs != ours;
        if (theirs == 0.0 || ours == 0.0 || leaves_real_time) && arm.has_deadline() {
            self.set_time_until(parent, self.time_until(arm, deadline), deadline.clock);
        }
    }

    /// Has a `Running` node sleep until its deadline. Inside `no_drift`, one that has passed already ends the
    /// wait in this pass.
    #[inline(always)]
    pub(super) fn sleep_or_catch_up(self, node: Node<'t>) {
        if !(node.is(Flags::NO_DRIFT) && self.catch_up(node)) {
            self.sleep(node, None);
        }
    }

    fn coroutine_key(self, node: Node<'t>) -> Option<AnchorKey> {
        Some(self.targets.anchors.key_of(self.coroutine_of(node)?))
    }

    /// What a node's coroutine has done to catch up in this pass.
    fn catch_up_of(self, node: Node<'t>) -> Option<CatchUp> {
        let coroutine =
            (self.deadlines.catch_ups.end() > 0).then(|| self.coroutine_key(node))??;
        let latest = self.deadlines.catch_ups.get(coroutine.id)?.get()?;
        (latest.coroutine == coroutine && latest.pass == self.pass_number()).then_some(latest)
    }

    /// Handles a wait under `no_drift` whose deadline has passed already. It returns `false` if the caller must still put the
    /// node to sleep.
    fn catch_up(self, node: Node<'t>) -> bool {
        let (deadline, catch_ups) = (node.deadline(), &self.deadlines.catch_ups);
        let (behind, so_far) = (-self.time_until(node, deadline), self.catch_up_of(node));
        if behind < 0.0 {
            // A timeout around a row of overdue waits does not end that row.
            if let Some(so_far) = so_far.filter(|_| !node.is(Flags::LIMITED)) {
                catch_ups[so_far.coroutine.id].set(Some(CatchUp { count: 0, ..so_far }));
            }
            return false;
        }
        let Some(coroutine) = self.coroutine_key(node) else { return false };
        let first =
            CatchUp { coroutine, pass: self.pass_number(), count: 0, first_behind: behind as f32 };
        let mut row = so_far.filter(|row| row.count > 0).unwrap_or(first);
        row.count += 1;
        if row.count >= MOST_WORK {
            // If so many waits fit into one second, no frame is short enough for them.
            if f64::from(row.first_behind) - behind <= node.speed().max(1.0) {
                self.fail(node, Box::new(NEVER_CATCHES_UP));
                return true;
            }
            self.set_time_until(node, 0.0, deadline.clock);
            self.warn_of_long_frame(behind);
            row.count = 0;
        }
        catch_ups.cover(self.targets.anchors.end());
        catch_ups[coroutine.id].set(Some(row));

        // While the timers are firing, it takes its place among them, in the order of deadlines.
        // So it does if its home has no pass in this frame, since only a timer can end in `Update` instead.
        let (timeline, is_fixed) = (self.timeline_of(node), node.is(Flags::FIXED));
        let has_no_step = is_fixed && deadline.clock == Clock::Real && timeline.clocks.is_stalled();
        if !node.is(Flags::PAUSED)
            && (has_no_step || timeline.timers.is_firing(node.home(), is_fixed, deadline.clock))
        {
            return false;
        }
        self.reach_deadline(node);
        self.make_runnable(node, Woken::Plain, self.pass_number().wrapping_sub(1));
        true
    }

    /// Whether an arm that began in this pass may be waiting for another turn in it.
    #[inline]
    pub(super) fn is_catching_up(self, node: Node<'t>) -> bool {
        node.is(Flags::NO_DRIFT) && self.catch_up_of(node).is_some()
    }
}

impl Ctx {
    /// The seconds of this coroutine's own time between the deadline of its last wait and now.
    ///
    /// A wait ends in the first frame after its deadline, so this is usually a part of a frame. Use
    /// it to move a bullet on by the distance that it would have flown. It is 0 if the last wait had
    /// no deadline in seconds. Outside [`no_drift`](crate::no_drift) it may be too large by a
    /// millionth of the wait.
    #[must_use]
    #[track_caller]
    pub fn lateness(self) -> f64 {
        Scheduler::current(|scheduler| {
            let (node, last) = (scheduler.running(), scheduler.running().deadline());
            if !(node.is(Flags::PAST_DEADLINE) && last.clock.counts_seconds()) {
                return 0.0;
            }
            let is_in_row = last.clock == node.game_clock();
            let early = if is_in_row { scheduler.tolerance_of(node, 0.0) } else { 0.0 };
            (0.0 - scheduler.time_until(node, last) - early).max(0.0)
        })
    }
}
