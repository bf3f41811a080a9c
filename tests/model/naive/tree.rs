//! How tasks are related, and which targets cover them.

use super::Model;
use super::task::{Key, Life};
use crate::program::{Composer, Plan, Wait};
use crate::trace::Task;

impl Model<'_> {
    /// The task and those that await it, ending with the started coroutine.
    pub(super) fn awaiters(&self, task: Task) -> impl Iterator<Item = Task> {
        std::iter::successors(Some(task), |&task| self.tasks[task].parent)
    }

    /// The task and all those that it cannot outlive.
    pub(super) fn ancestors(&self, task: Task) -> impl Iterator<Item = Task> {
        std::iter::successors(Some(task), |&task| {
            self.tasks[task].parent.or(self.tasks[task].starter)
        })
    }

    /// The task and all those that cannot outlive it.
    pub(super) fn family(&self, task: Task) -> Vec<Task> {
        let mut family = vec![task];
        let mut visited = 0;
        while let Some(&member) = family.get(visited) {
            family.extend(&self.tasks[member].dependants);
            visited += 1;
        }
        family
    }

    pub(super) fn root(&self, task: Task) -> Task {
        self.awaiters(task).last().unwrap_or(task)
    }

    pub(super) fn is_under(&self, task: Task, ancestor: Task) -> bool {
        self.ancestors(task).any(|task| task == ancestor)
    }

    /// Whether this is a started coroutine that has neither ended nor been stopped.
    pub(super) fn is_alive(&self, task: Task) -> bool {
        self.tasks[task].life == Life::Alive && self.tasks[task].parent.is_none()
    }

    pub(super) fn is_named_by(&self, task: Task, key: Key) -> bool {
        let node = &self.tasks[task];
        match key {
            Key::All => node.parent.or(node.starter).is_none(),
            Key::Id(id) => task == id,
            Key::Entity(entity) => node.owner == Some(entity),
            Key::Tag(tag) => node.tags.contains(&tag),
            Key::Tagged(entity, tag) => node.owner == Some(entity) && node.tags.contains(&tag),
        }
    }

    pub(super) fn is_covered_by(&self, task: Task, key: Key) -> bool {
        self.ancestors(task).any(|task| self.is_named_by(task, key))
    }

    /// The live coroutines and arms of `on` that a target names. It covers their families.
    pub(super) fn heads(&self, key: Key) -> Vec<Task> {
        let is_head = |task: Task| match self.tasks[task].parent {
            Some(parent) => {
                matches!(self.composer(parent), Some(Composer::On(_))) && self.tasks[parent].begun
            }
            None => self.tasks[task].starter.is_none() || key == Key::Id(task),
        };
        self.find(|task| {
            self.tasks[task].life == Life::Alive && self.is_named_by(task, key) && is_head(task)
        })
    }

    pub(super) fn is_stale(&self, key: Key) -> bool {
        matches!(key, Key::Id(task) if !self.is_alive(task))
    }

    pub(super) fn composer(&self, task: Task) -> Option<Composer> {
        match self.tasks[task].plan {
            Plan::Compose(composer, _) => Some(*composer),
            _ => None,
        }
    }

    /// The outermost race that this is an arm of, or the task itself if it is that race.
    pub(super) fn outermost_race(&self, task: Task) -> Option<Task> {
        self.awaiters(task)
            .filter(|&task| matches!(self.composer(task), Some(Composer::Race | Composer::Timeout)))
            .last()
    }

    /// Whether the real trace cannot show this task: it has ended, or is the wait in a `timeout`.
    pub(super) fn is_hidden(&self, task: Task) -> bool {
        let is_limit =
            |parent| self.composer(parent) == Some(Composer::Timeout) && task != parent + 1;
        self.tasks[task].ended || self.tasks[task].parent.is_some_and(is_limit)
    }

    /// Whether this is the wait of a `timeout` that is not NaN, and so a bare timer.
    pub(super) fn is_time_limit(&self, task: Task) -> bool {
        let node = &self.tasks[task];
        matches!(*node.plan, Plan::Wait(Wait::Seconds(limit)) if !limit.is_nan())
            && node.parent.is_some_and(|parent| {
                self.composer(parent) == Some(Composer::Timeout) && task != parent + 1
            })
    }

    pub(super) fn is_inside(&self, task: Task, composer: Composer) -> bool {
        self.ancestors(task).skip(1).any(|task| self.composer(task) == Some(composer))
    }

    pub(super) fn is_in_real_time(&self, task: Task) -> bool {
        self.is_inside(task, Composer::RealTime)
    }
}
