//! Counting a wait from the deadline before it, as `no_drift` does.
//!
//! A fiber keeps its deadline after that has passed, and is `PAST_DEADLINE` until it waits for
//! something else. Pause and speed move such a deadline like any other, so the time since then is
//! always the fiber's own. A *chain* is a row of waits of which each counts from the one before.

use std::cell::Cell;

use super::drive::MOST_WORK;
use super::{Pass, Runtime};
use crate::behaviour::{Ctx, FiberId, FiberKey, ScopeId, Serial};
use crate::collections::Table;
use crate::fiber::{Fiber, Flags, Woken};
use crate::scope::Kind;
use crate::time::{Deadline, gap_after, tolerance};

const NEVER_CATCHES_UP: &str = "it ended a million waits in one pass under `no_drift`, and was \
    still behind; its waits are too short";

#[derive(Clone, Copy, Default)]
struct Chain {
    /// The length of all its waits, without their tolerance.
    length: f64,
    /// How many of its latest waits were over before they began.
    overdue: u32,
}

#[derive(Default)]
pub(super) struct ChainRow {
    chain: Cell<Chain>,
    /// For a coroutine, the latest pass in which it or an arm of it began an overdue wait.
    caught_up_in: Cell<Option<(u32, FiberKey)>>,
}

/// It has a row for each fiber that runs inside `no_drift`, and for that fiber's coroutine.
pub(super) type Chains = Table<FiberId, ChainRow>;

impl Runtime {
    fn chain(&self, fiber: &Fiber) -> &Cell<Chain> {
        &self.chains[fiber.id()].chain
    }

    #[cfg(feature = "save")]
    pub(super) fn chain_length(&self, fiber: &Fiber) -> f64 {
        if fiber.is(Flags::NO_DRIFT) { self.chain(fiber).get().length } else { 0.0 }
    }

    /// The deadline in game time at which a fiber's latest wait ended, if it did end at one.
    #[inline]
    fn last_deadline(&self, fiber: &Fiber) -> Option<Deadline> {
        let deadline = fiber.deadline().filter(|_| fiber.is(Flags::PAST_DEADLINE));
        deadline.filter(|deadline| deadline.clock == fiber.game_clock())
    }

    /// Gives a fiber inside `no_drift` the deadline that comes `length` after its last one.
    #[inline(never)]
    pub(super) fn continue_chain(&self, fiber: &Fiber, length: f64) -> Serial {
        let Some(last) = self.last_deadline(fiber).filter(|_| length > 0.0) else {
            self.restart_chain(fiber, length);
            return self.begin_deadline(fiber, length - tolerance(length), fiber.game_clock());
        };
        let gap = self.lengthen_chain(fiber, length);
        fiber.begin_deadline(last.postponed(gap, self.rate(fiber, last.clock)))
    }

    /// Adds a wait to a fiber's chain, and returns how much later its deadline is than the last.
    pub(super) fn lengthen_chain(&self, fiber: &Fiber, more: f64) -> f64 {
        let before = self.chain(fiber).get();
        self.chain(fiber).set(Chain { length: before.length + more, ..before });
        gap_after(before.length, more)
    }

    /// Makes a wait of this length the first of a new chain, if the fiber is inside `no_drift`.
    #[inline]
    pub(super) fn restart_chain(&self, fiber: &Fiber, length: f64) {
        if fiber.is(Flags::NO_DRIFT) {
            self.chain(fiber).set(Chain { length, overdue: 0 });
        }
    }

    /// How much earlier than its exact end the deadline of a fiber's latest wait of `length` is.
    #[inline]
    pub(super) fn tolerance_of(&self, fiber: &Fiber, length: f64) -> f64 {
        tolerance(if fiber.is(Flags::NO_DRIFT) { self.chain(fiber).get().length } else { length })
    }

    /// Has a fiber that is not asleep count its next wait from where another would.
    #[inline(always)]
    pub(super) fn copy_last_deadline(&self, from: &Fiber, to: &Fiber) {
        if to.is(Flags::NO_DRIFT) {
            self.chains.cover(self.fibers.end());
            let is_chained = from.is(Flags::NO_DRIFT);
            self.chain(to).set(if is_chained { self.chain(from).get() } else { Chain::default() });
        }
        let Some(last) = from.deadline().filter(|_| from.is(Flags::PAST_DEADLINE)) else {
            return to.set(Flags::PAST_DEADLINE, false);
        };
        let (theirs, ours) = (self.rate(from, last.clock), self.rate(to, last.clock));
        to.begin_deadline(match theirs == 0.0 || ours == 0.0 {
            true => {
                Deadline::after(self.time_until(from, last), last.clock, ours, self.clocks_of(to))
            }
            false => last,
        });
        to.set(Flags::PAST_DEADLINE, true);
    }

    /// For a coroutine that comes back from a skip, in which it has had all the turns that it was owed.
    pub(super) fn forget_catching_up(&self, fiber: &Fiber) {
        self.chains.get(fiber.id()).into_iter().for_each(|row| row.caught_up_in.set(None));
    }

    /// Makes sure that an arm of an `all` that has just ended can be compared with those that end
    /// later. If no deadline ended it, it counts from now.
    #[inline]
    pub(super) fn ensure_last_deadline(&self, arm: &Fiber) {
        if self.last_deadline(arm).is_none() {
            self.restart_chain(arm, 0.0);
            self.begin_deadline(arm, 0.0, arm.game_clock());
            arm.set(Flags::PAST_DEADLINE, true);
        }
    }

    /// Has the fiber of a scope that is over go on from the count of the arm that ended it.
    #[inline(always)]
    pub(super) fn take_last_deadline(
        &self,
        fiber: &Fiber,
        scope: ScopeId,
        kind: Kind,
        winner: u32,
    ) {
        let mut members = self.scopes.members(scope).map(|id| &self.fibers[id]);
        let arm = match kind {
            Kind::Rebound => members.next(),
            Kind::All => {
                let until =
                    |arm| self.last_deadline(arm).map_or(0.0, |at| self.time_until(arm, at));
                let later = |latest, arm| if until(arm) > until(latest) { arm } else { latest };
                Some(members.fold(fiber, later)).filter(|arm| !std::ptr::eq(*arm, fiber))
            }
            _ if winner == 0 => None,
            _ => members.find(|arm| self.scopes.parent_of(arm.id()) == Some((scope, winner))),
        };
        arm.into_iter().for_each(|arm| self.copy_last_deadline(arm, fiber));
    }
}

impl Pass<'_> {
    /// Has a `Running` fiber sleep until its deadline. Inside `no_drift`, one that has passed
    /// already ends the wait in this pass.
    #[inline(always)]
    pub(super) fn sleep_or_catch_up(&self, fiber: &Fiber) {
        if !(fiber.is(Flags::NO_DRIFT) && self.catch_up(fiber)) {
            self.sleep(fiber);
        }
    }

    /// Says whether it has dealt with the fiber.
    #[inline(never)]
    fn catch_up(&self, fiber: &Fiber) -> bool {
        let is_overdue = fiber.deadline().is_some_and(|at| self.time_until(fiber, at) <= 0.0);
        let chain = self.chain(fiber).get();
        let overdue = if is_overdue { chain.overdue + 1 } else { 0 };
        self.chain(fiber).set(Chain { overdue, ..chain });
        if !is_overdue {
            return false;
        }
        if overdue >= MOST_WORK {
            self.fail(self.running(), Box::new(NEVER_CATCHES_UP));
            return true;
        }
        let coroutine = self.coroutine_of(fiber);
        self.chains[coroutine.id()].caught_up_in.set(Some((self.number(), coroutine.key())));
        self.note_change();

        // While the timers are firing, it takes its place among them, in the order of deadlines.
        let timeline = self.timeline_of(fiber);
        let is_firing = |(clock, reading)| {
            timeline.timers.borrow().is_firing(fiber.home(), clock, reading, &timeline.clocks)
        };
        if self.firing_time(fiber).is_some_and(is_firing) {
            return false;
        }
        self.reach_deadline(fiber);
        self.make_runnable(fiber, Woken::Plain, self.number().wrapping_sub(1));
        true
    }

    /// Whether an arm that began in this pass may be waiting for another turn in it.
    #[inline]
    pub(super) fn is_catching_up(&self, fiber: &Fiber) -> bool {
        fiber.is(Flags::NO_DRIFT) && {
            let coroutine = self.coroutine_of(fiber);
            self.chains[coroutine.id()].caught_up_in.get() == Some((self.number(), coroutine.key()))
        }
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
        Pass::current(|pass| {
            let fiber = pass.running();
            let last = fiber.deadline().filter(|_| fiber.is(Flags::PAST_DEADLINE));
            let Some(last) = last.filter(|last| last.clock.counts_seconds()) else { return 0.0 };
            let is_chained = last.clock == fiber.game_clock();
            let early = if is_chained { pass.tolerance_of(fiber, 0.0) } else { 0.0 };
            (0.0 - pass.time_until(fiber, last) - early).max(0.0)
        })
    }
}
