//! `time_left` and `set_time_left`.

use super::task::{Life, State};
use super::timer::{Tween, tolerance};
use super::{Effect, Model};
use crate::program::{Plan, Wait};
use crate::trace::Task;

impl Model<'_> {
    fn is_timed(&self, task: Task) -> bool {
        let node = &self.tasks[task];
        node.life == Life::Alive && (node.tween.is_some() || matches!(node.state, State::Timer))
    }

    /// The wait of a coroutine's outermost timeout, or else its first timed wait or tween.
    fn timed_task(&self, root: Task, is_reading: bool) -> Option<Task> {
        let mut parts = Vec::new();
        self.list_parts(root, &mut parts);
        // `time_left` passes over a timeout that was begun with no end.
        let counts = |task: Task| {
            let node = &self.tasks[task];
            let is_endless = matches!(*node.plan, Plan::Wait(Wait::Seconds(f64::INFINITY)))
                && !node.timer.is_retimed;
            !(is_reading && is_endless)
        };
        let limit = |&task: &Task| {
            let node = &self.tasks[task];
            let limit = node
                .arms
                .get(1)
                .copied()
                .filter(|&arm| node.begun && self.is_time_limit(arm) && counts(arm))?;
            (self.tasks[limit].life == Life::Alive || matches!(node.state, State::Unsettled))
                .then_some(limit)
        };
        parts
            .iter()
            .find_map(limit)
            .or_else(|| parts.iter().copied().find(|&task| self.is_timed(task) && counts(task)))
    }

    /// Lists a live task and then its arms, in the order listed.
    fn list_parts(&self, task: Task, parts: &mut Vec<Task>) {
        if self.tasks[task].life == Life::Alive {
            parts.push(task);
            self.tasks[task].arms.iter().for_each(|&arm| self.list_parts(arm, parts));
        }
    }

    pub(super) fn time_left(&mut self, root: Task) -> Option<f64> {
        let task = self.timed_task(root, true)?;
        self.note(Effect::TimeLeftRead, true);
        let timer = &self.tasks[task].timer;
        Some(timer.left.max(0.0))
    }

    pub(super) fn set_time_left(&mut self, root: Task, seconds: f64) -> bool {
        let Some(task) = self.timed_task(root, false).filter(|&task| self.is_timed(task)) else {
            return false;
        };
        self.note(
            if self.tasks[task].tween.is_some() { Effect::TweenMoved } else { Effect::WaitMoved },
            true,
        );
        let (seconds, restarts_count) = (seconds.max(0.0), self.is_in_no_drift(task));
        let given = seconds - tolerance(seconds);
        let node = &mut self.tasks[task];
        node.tween =
            node.tween.map(|tween| Tween::Moved { from: tween.progress(&node.timer), given });
        node.timer.left = given;
        node.timer.cut = (seconds == 0.0).then_some(1);
        (node.timer.moved, node.timer.is_retimed) = (true, true);
        node.timer.length = if restarts_count { seconds } else { 0.0 };
        true
    }
}
