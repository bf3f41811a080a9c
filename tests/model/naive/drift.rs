//! The count that `no_drift` keeps from one deadline to the next, and `lateness`.

use super::clock::Stage;
use super::task::{Life, State};
use super::timer::{Timer, tolerance};
use super::{Effect, Model};
use crate::program::Composer;
use crate::trace::Task;

impl Model<'_> {
    pub(super) fn is_in_no_drift(&self, task: Task) -> bool {
        self.is_inside(task, Composer::NoDrift)
    }

    /// Whether the task's latest wait ended at a deadline on the clock of its `wait::seconds`.
    fn has_count(&self, task: Task) -> bool {
        let timer = &self.tasks[task].timer;
        timer.is_over && timer.real == self.is_in_real_time(task)
    }

    pub(super) fn start_timer(&mut self, task: Task, length: f64, real: bool) {
        let real = real || self.is_in_real_time(task);
        let continues = length > 0.0
            && self.has_count(task)
            && self.tasks[task].timer.real == real
            && self.is_in_no_drift(task);
        self.note(Effect::ChainContinued, continues);
        self.note(Effect::ChainContinuedInSkip, continues && self.tasks[task].is_skipping);
        let timer = &mut self.tasks[task].timer;
        if continues {
            timer.extend(length);
            (timer.moved, timer.is_retimed) = (true, false);
        } else {
            *timer = Timer::new(length.max(0.0), real);
        }
    }

    /// Has a task wait for its deadline. Inside `no_drift`, one that has passed ends in this pass.
    pub(super) fn sleep(&mut self, task: Task) {
        self.tasks[task].state = State::Timer;
        let node = &self.tasks[task];
        if node.life != Life::Alive || !node.timer.is_due() || !self.is_in_no_drift(task) {
            return;
        }
        let is_firing = self.time.stage == Stage::Timers && self.time.phase == Some(node.home);
        let joins_timers = (is_firing || self.has_no_step(task)) && !self.is_paused(task);
        self.note(Effect::WaitOverdue, true);
        let root = self.root(task);
        self.tasks[root].caught_up_in = self.time.entered;
        if !joins_timers {
            self.tasks[task].state = self.woken(None);
            self.tasks[task].timer.expire();
            self.tasks[task].ran_in = 0;
        }
    }

    /// Whether the arms before `arm` may yet run in this pass. In the pass that began a race they
    /// have had their turn, unless the coroutine is catching up.
    pub(super) fn may_be_beaten(&self, arm: Task, race: Task) -> bool {
        let is_catching_up = self.tasks[self.root(arm)].caught_up_in == self.time.entered
            && self.is_in_no_drift(race);
        !self.time.settling && (self.tasks[race].ran_in != self.time.entered || is_catching_up)
    }

    /// The deadline stays at the same point of the clock, so the time since then goes by the speed.
    pub(super) fn copy_count(&mut self, from: Task, to: Task) {
        let mut timer = self.tasks[from].timer;
        if !timer.is_over {
            return self.tasks[to].timer.is_over = false;
        }
        let (theirs, ours) = (self.timer_rate(from, &timer), self.timer_rate(to, &timer));
        if theirs != 0.0 && ours != 0.0 {
            timer.left *= ours / theirs;
        }
        self.tasks[to].timer = timer;
    }

    /// Gives a task's count to the arms or the child that it is about to enter.
    pub(super) fn hand_down_count(&mut self, task: Task) {
        if self.composer(task) == Some(Composer::NoDrift) && !self.is_in_no_drift(task) {
            self.tasks[task].timer.is_over = false;
        }
        self.tasks[task].arms.clone().into_iter().for_each(|arm| self.copy_count(task, arm));
        self.tasks[task].timer.is_over = false;
    }

    /// An arm of an `all` that did not end at a deadline counts from the moment that it ended.
    pub(super) fn count_from_end(&mut self, arm: Task) {
        if !self.has_count(arm) {
            self.tasks[arm].timer =
                Timer { is_over: true, ..Timer::new(0.0, self.is_in_real_time(arm)) };
        }
    }

    /// Has a composer go on from the count of its winner, or from the latest for `all`.
    pub(super) fn take_count(&mut self, task: Task) {
        let left = |arm| if self.has_count(arm) { self.tasks[arm].timer.left } else { 0.0 };
        let is_all = self.composer(task) == Some(Composer::All);
        let arms = self.tasks[task].arms.iter().copied();
        let returned = arms.filter(|&arm| self.tasks[arm].life == Life::Returned);
        let last =
            returned.reduce(|best, arm| if is_all && left(arm) > left(best) { arm } else { best });
        self.copy_count(last.unwrap(), task);
    }

    pub(super) fn lateness(&self, task: Task) -> f64 {
        let timer = &self.tasks[task].timer;
        let is_exact = self.has_count(task) && self.is_in_no_drift(task);
        let late = -timer.left - if is_exact { tolerance(timer.length) } else { 0.0 };
        if timer.is_over { late.max(0.0) } else { 0.0 }
    }
}
