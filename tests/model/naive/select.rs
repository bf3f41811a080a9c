//! The earlier arms of a `select!` go on before a later one takes a step.

use super::task::{Life, State};
use super::{Effect, Model};
use crate::program::Composer;
use crate::trace::Task;

impl Model<'_> {
    /// The arms of `select!`s that a task is in, or is a child of, leaving out first arms.
    pub(super) fn later_arms(&self, task: Task) -> impl Iterator<Item = Task> {
        self.ancestors(task).filter(|&arm| {
            self.tasks[arm].parent.is_some_and(|parent| {
                self.composer(parent) == Some(Composer::Select) && self.tasks[parent].arms[0] != arm
            })
        })
    }

    /// Gives the earlier arms their chance before `task` steps.
    pub(super) fn check_earlier_arms(&mut self, task: Task) {
        self.check_before(task, task);
        self.note(Effect::StepPreempted, self.tasks[task].life != Life::Alive);
    }

    /// Checks the arms that come before `part`, outermost first, for as long as `stepping` lives.
    fn check_before(&mut self, part: Task, stepping: Task) {
        // A `select!` has no say in a skip that leaves it out, or in the first run of a child.
        let has_say = |&arm: &Task| {
            let select = self.tasks[arm].parent.unwrap();
            self.tasks[select].is_skipping == self.tasks[stepping].is_skipping
                && (!self.time.starting || self.root(select) == self.root(stepping))
        };
        let later: Vec<_> = self.later_arms(part).take_while(has_say).collect();
        let mut checks = Vec::new();
        for &arm in later.iter().rev() {
            let arms = &self.tasks[self.tasks[arm].parent.unwrap()].arms;
            for &earlier in arms.iter().take_while(|&&other| other != arm) {
                self.list_checks(earlier, earlier, &mut checks);
            }
        }
        for (arm, task, is_race) in checks {
            if self.tasks[stepping].life == Life::Alive && self.go_early(task, is_race) {
                self.check_before(arm, stepping);
            }
        }
    }

    /// Lists what waits inside `task` in the order listed, and each race after its arms.
    fn list_checks(&self, arm: Task, task: Task, checks: &mut Vec<(Task, Task, bool)>) {
        let node = &self.tasks[task];
        if node.life != Life::Alive || !node.begun {
            return checks.push((arm, task, false));
        }
        let listed = checks.len();
        let live = node.arms.iter().filter(|&&inner| self.tasks[inner].life == Life::Alive);
        live.for_each(|&inner| self.list_checks(arm, inner, checks));
        checks.push((arm, task, checks.len() > listed));
    }

    /// Has a task go on ahead of its turn if it can, and says whether it did.
    fn go_early(&mut self, task: Task, has_arms: bool) -> bool {
        let node = &self.tasks[task];
        if node.life != Life::Alive || self.is_paused(task) {
            return false;
        }
        let is_home = self.time.phase == Some(node.home);
        let is_seen = self.oracle.sees_step() == Some(task);
        let can_go = match node.state {
            State::Unsettled => true,
            // An `on` is woken when its arm is dropped, which an earlier check may have done.
            State::Woken { .. } if matches!(self.composer(task), Some(Composer::On(_))) => true,
            _ if has_arms => false,
            State::Predicate { .. } | State::Woken { .. } | State::GivingWay => true,
            State::Frames { left } => {
                is_home && left == 0 || node.tween.is_some() && self.ends_without_step(task)
            }
            State::Timer => is_home && node.timer.is_due() || self.ends_without_step(task),
            State::Phase(phase) | State::Listening { phase, .. } => {
                self.time.phase == Some(phase)
                    && node.yielded < self.time.pass_began
                    && node.skipped_in != self.time.entered
                    && (!self.may_have_missed_its_turn(task)
                        || self.oracle.guess(&[is_seen, !is_seen]) == Some(true))
            }
            _ => false,
        };
        if !can_go {
            return false;
        }
        let was = self.leave_wait(task);
        let has_gone_on = self.step(task, was, true);
        self.note(Effect::ConditionAskedEarly, matches!(was, State::Predicate { .. }));
        self.note(Effect::ArmWentEarly, has_gone_on);
        self.note(Effect::ArmWentEarlyInSkip, has_gone_on && self.tasks[task].is_skipping);
        has_gone_on
    }
}
