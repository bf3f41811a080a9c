//! Resumes the fibers that wait for the next frame. Most resumes in a game happen here.

use super::Pass;
use crate::behaviour::{Outcome, PhaseId};
use crate::collections::{prefetch, recycle};
use crate::fiber::{Fiber, Flags, State};

/// Batches are listed until they hold this many fibers, and are then resumed. Listing several at
/// once lets the prefetching run on from one into the next.
pub(super) const LISTED_AT_ONCE: usize = 2048;
/// How many turns ahead a record is prefetched, and how many ahead what it points to.
pub(super) const RECORD_AHEAD: usize = 48;
const FRAME_AHEAD: usize = 24;

impl<'a> Pass<'a> {
    pub(super) fn run_frame_waiters(&self, home: PhaseId) {
        let key = self.timeline.key(home);
        let mut positions = 0..self.batches.borrow_mut().sort(key);
        while !positions.is_empty() {
            let mut waiters: Vec<&Fiber> = recycle(self.timeline.waiters.take());
            while waiters.len() < LISTED_AT_ONCE
                && let Some(position) = positions.next()
            {
                self.batches.borrow().list(key, position, &self.runtime.fibers, &mut waiters);
            }
            self.resume_waiters::<2>(home, waiters, |_| ());
        }
        if self.has_scripts() {
            self.run_script_waiters(home);
        }
    }

    /// Resumes a list of waiters, and keeps its memory for the next. Before each, `look_ahead` is given
    /// its position in the list. `CALLER` is as for `resume`.
    #[inline(always)]
    pub(super) fn resume_waiters<const CALLER: u8>(
        &self,
        home: PhaseId,
        mut waiters: Vec<&'a Fiber>,
        look_ahead: impl Fn(usize),
    ) {
        if let Some(&last) = waiters.last() {
            waiters.iter().take(RECORD_AHEAD).for_each(|fiber| prefetch(*fiber));
            waiters.iter().take(FRAME_AHEAD).for_each(|fiber| fiber.stack.prefetch(0));
            // The padding lets the loop look ahead without checking for the end.
            waiters.extend([last; RECORD_AHEAD]);
            match self.counts.has_selected.get() || self.timeline.is_skip {
                true => self.resume_listed::<CALLER, true>(home, &waiters, look_ahead),
                false => self.resume_listed::<CALLER, false>(home, &waiters, look_ahead),
            }
        }
        self.timeline.waiters.replace(recycle(waiters));
    }

    /// Resumes those of the listed fibers that are still waiting for this frame. An earlier one may
    /// have stopped or paused them, and their rows may even have been given to new fibers.
    ///
    /// A game that has never used `select!` is spared the look at each fiber's flags, except in a skip.
    #[inline(never)]
    fn resume_listed<const CALLER: u8, const READS_FLAGS: bool>(
        &self,
        home: PhaseId,
        waiters: &[&'a Fiber],
        look_ahead: impl Fn(usize),
    ) {
        let (now, has_cleanups) = (self.timeline.clocks.tick(self.is_fixed), self.cleanup_check());
        let base = self.scratch.ready.borrow().len();
        let wake_ups = &self.inbox().wake_ups;
        let usual = Flags::NONE.with(Flags::SKIPPING, self.timeline.is_skip);
        let is_due = |fiber: &Fiber| {
            matches!(fiber.state(), State::NextFrame { since, .. } if since != now)
                && fiber.home() == home
        };
        for (turn, window) in waiters.array_windows::<{ RECORD_AHEAD + 1 }>().enumerate() {
            let fiber = window[0];
            prefetch(window[RECORD_AHEAD]);
            window[FRAME_AHEAD].stack.prefetch(0);
            look_ahead(turn);
            self.upcoming_place.set(window[FRAME_AHEAD].place());
            // Quiet arms and fibers outside any `select!` are mixed, so they must take the same branch.
            let is_usual = fiber.flags() & (Flags::SKIPPING | Flags::CHECKED) == usual;
            let may_go_on = !READS_FLAGS || (is_usual && !wake_ups.has_items()) || {
                std::hint::cold_path();
                // In a skip, a row may have been given to a fiber that is not part of it.
                fiber.flags() & Flags::SKIPPING == usual
                    && is_due(fiber)
                    && (!fiber.is(Flags::IN_LATER_ARM) || self.run_earlier_arms(fiber))
            };
            if !(may_go_on && is_due(fiber)) {
                std::hint::cold_path();
                self.clean_up();
                continue;
            }
            fiber.take_turn_in_frame(now);
            match self.resume::<CALLER, READS_FLAGS>(fiber) {
                // A fiber that waits for one more frame is parked already.
                Outcome::NextFrame => {}
                outcome => {
                    std::hint::cold_path();
                    self.drive(base, fiber, outcome)
                }
            }
            if has_cleanups() {
                std::hint::cold_path();
                self.run_cleanups();
            }
        }
    }
}
