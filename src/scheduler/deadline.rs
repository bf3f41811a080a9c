//! A node's deadline, and the tweens and repeats that count towards one.

use std::cell::Cell;

use super::drift::CatchUp;
use super::retime::Retiming;
use super::{Scheduler, log_quietly};
use crate::behaviour::{AnchorId, Serial};
use crate::clock::{Clock, Deadline, gap_after, tolerance};
use crate::collections::{Map, Table};
use crate::raw::Weak;
use crate::tree::{Flags, Node};

/// A node has one deadline, so this is why it fails if a hand-written wrapper needs two at once.
pub(super) const LOST_DEADLINE: &str = "an `every` or a `tween` was resumed by hand, and another timed wait \
    ran between two of its steps; run it with `yield_from!`, beside others with `all`";

/// What only some deadlines need, and so is not in every node.
#[derive(Default)]
pub(super) struct Deadlines {
    /// The number of nodes whose state is `Timer`.
    pub sleepers: Cell<usize>,
    /// By address. An entry is valid while its node is `RETIMED`.
    pub retimings: Map<usize, (Weak, Retiming)>,
    /// It has a row for each coroutine that has begun an overdue wait under `no_drift`.
    pub catch_ups: Table<AnchorId, Cell<Option<CatchUp>>>,
    /// Whether a tween has ever run in real time while at home in a fixed phase.
    pub has_had_fixed_real_tween: Cell<bool>,
}

impl<'t> Scheduler<'t> {
    /// The node's own time until a deadline of its own. It is negative once that has passed.
    #[inline]
    pub fn time_until(self, node: Node<'t>, deadline: Deadline) -> f64 {
        deadline.left(node.rate(deadline.clock), &self.timeline_of(node).clocks)
    }

    #[inline(always)]
    fn deadline_after(self, node: Node<'t>, left: f64, clock: Clock) -> Deadline {
        let (rate, clocks) = (node.rate(clock), &self.timeline_of(node).clocks);
        // The caller has mostly tested these flags already.
        match node.is(Flags::PAUSED | Flags::STILL) {
            true => Deadline::after(left, clock, rate, clocks),
            false => Deadline::at_rate(left, clock, rate, clocks),
        }
    }

    #[inline(always)]
    pub(super) fn begin_deadline(self, node: Node<'t>, length: f64, clock: Clock) -> Serial {
        node.begin_deadline(self.deadline_after(node, length, clock))
    }

    /// Has the same wait or tween end after `left` instead. A sleeper's timer must then be moved.
    #[inline]
    pub(super) fn set_time_until(self, node: Node<'t>, left: f64, clock: Clock) {
        node.move_deadline(self.deadline_after(node, left, clock));
    }

    /// Gives a node the deadline of a wait or a tween of this length.
    #[inline(always)]
    pub(super) fn begin_timed_wait(self, node: Node<'t>, length: f64, clock: Clock) -> Serial {
        if node.is(Flags::NO_DRIFT) {
            return self.continue_row(node, length, clock);
        }
        self.begin_deadline(node, length - tolerance(length), clock)
    }

    /// Notes that a node's wait or tween has ended at its deadline.
    #[inline]
    pub(super) fn reach_deadline(self, node: Node<'t>) {
        if node.is(Flags::RETIMED | Flags::WATCHED) {
            self.end_retiming(node);
        }
        node.set(Flags::PAST_DEADLINE, true);
    }
}

/// What `tween` needs. Its end is the running node's deadline.
impl<'t> Scheduler<'t> {
    /// Gives the serial number of its deadline, and says whether it counts from a moment that has passed, as
    /// it may inside `no_drift`. `length` is not NaN or negative.
    pub fn begin_tween(self, length: f64) -> (Serial, bool) {
        let node = self.running();
        node.set(Flags::TWEEN, true);
        let serial = self.begin_timed_wait(node, length, node.game_clock());
        if node.is(Flags::REAL) && node.is(Flags::FIXED) {
            self.deadlines.has_had_fixed_real_tween.set(true);
        }
        if !node.is(Flags::NO_DRIFT) {
            node.set_tally(length - tolerance(length));
            return (serial, false);
        }
        let (left, early) = (self.time_until(node, node.deadline()), tolerance(node.tally()));
        (serial, left <= 0.0 || length - early - left > early)
    }

    /// The `t` of a tween of this length, or `None` if it is over, which this then notes.
    ///
    /// Each tween has a copy of this, from which the code for rare cases is left out.
    #[inline(always)]
    pub fn tween_progress(self, serial: Serial, length: f64) -> Option<f32> {
        let node = self.running();
        let unusual =
            Flags::PAUSED | Flags::STILL | Flags::SKIPPING | Flags::RETIMED | Flags::NO_DRIFT;
        match node.is(unusual) || node.serial() != serial {
            true => self.progress::<false>(node, serial, length),
            false => self.progress::<true>(node, serial, length),
        }
    }

    #[inline]
    fn progress<const IS_USUAL: bool>(
        self,
        node: Node<'t>,
        serial: Serial,
        length: f64,
    ) -> Option<f32> {
        assert!(IS_USUAL || node.serial() == serial, "{LOST_DEADLINE}");
        let deadline = if IS_USUAL { node.deadline_in_seconds() } else { node.deadline() };
        let left = match IS_USUAL {
            // The speed is 1 on the real clock, so it is the rate on any clock that a tween can have.
            true => (deadline.value - self.game().clocks.now(deadline.clock)) * node.speed(),
            false => self.time_until(node, deadline),
        };
        if left <= 0.0 {
            self.end_tween();
            return None;
        }
        let whole = match !IS_USUAL && node.is(Flags::NO_DRIFT) {
            true => length - tolerance(node.tally()),
            false => node.tally(),
        };
        // An endless tween divides infinities, which gives NaN.
        let t_at = |left: f64| Some((whole - left) / length).filter(|t| *t > 0.0).unwrap_or(0.0);
        Some(match if IS_USUAL { None } else { self.retiming(node) } {
            None => t_at(left) as f32,
            Some(moved) => {
                let t = 1.0 - (1.0 - t_at(moved.first_left)) * moved.share_left(left);
                (t as f32).min(1f32.next_down())
            }
        })
    }

    pub fn end_tween(self) {
        let node = self.running();
        node.set(Flags::TWEEN, false);
        self.reach_deadline(node);
    }
}

/// What `every` needs. Its deadline is in the running node's game time.
impl Scheduler<'_> {
    pub fn begin_repeat(self, period: f64) -> Serial {
        let node = self.running();
        let serial = self.begin_timed_wait(node, period, node.game_clock());
        if !node.is(Flags::NO_DRIFT) {
            node.set_tally(0.0);
        }
        serial
    }

    /// Moves the deadline that has this serial number on by one period, and says whether that has passed too.
    pub fn postpone(self, serial: Serial, period: f64) -> bool {
        let node = self.running();
        assert!(node.serial() == serial, "{LOST_DEADLINE}");
        let so_far = if node.is(Flags::NO_DRIFT) {
            node.set_tally(node.tally() + period)
        } else {
            // The count begins anew when `set_time_left` has moved the deadline.
            node.set_tally(if node.is(Flags::RETIMED) { 0.0 } else { node.tally() + 1.0 });
            node.tally() * period
        };
        let deadline = node.deadline();
        let deadline = deadline.postponed(gap_after(so_far, period), node.rate(deadline.clock));
        node.move_deadline(deadline);
        node.set(Flags::PAST_DEADLINE | Flags::RETIMED, false);
        self.time_until(node, deadline) <= 0.0
    }

    /// Moves the running repeat's deadline, which has passed, on by whole periods until it is in the future.
    #[cold]
    pub fn drop_missed_turns(self, period: f64) {
        let (node, deadline) = (self.running(), self.running().deadline());
        let behind = -self.time_until(node, deadline);
        let into_turn = Some(behind % period).filter(|it| it.is_finite()).unwrap_or(0.0);
        self.set_time_until(node, period - into_turn, deadline.clock);
        self.warn_of_long_frame(behind);
    }

    #[cold]
    pub(super) fn warn_of_long_frame(self, behind: f64) {
        let name = self.coroutine_of(self.running()).map(|it| self.name_of(self.node_of(it)));
        log_quietly(|| {
            log::warn!(
                "`{}` made up a million turns after a long frame, and dropped the other {behind:.0} seconds",
                name.unwrap_or_default()
            );
        });
    }
}
