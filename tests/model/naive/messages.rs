//! Waking, and the line of receivers at a channel.

use std::collections::VecDeque;

use super::Model;
use super::task::{Source, State};
use crate::trace::Task;

/// The end of a span that is still open.
const OPEN: u64 = u64::MAX;

#[derive(Default)]
pub struct Channel {
    pub items: VecDeque<u32>,
    /// Each item wakes the first of these.
    line: VecDeque<Task>,
    /// Those that an item has woken. One that will not take it wakes the next.
    called: Vec<Task>,
}

impl Model<'_> {
    pub(super) fn woken(&mut self, by: Option<Source>) -> State<'static> {
        let at = self.now();
        State::Woken { at, until: at, by }
    }

    /// Woken at some moment between now and the end of the cleanups that follow this step.
    pub(super) fn woken_in_cleanup(&mut self) -> State<'static> {
        State::Woken { at: self.now(), until: OPEN, by: None }
    }

    pub(super) fn close_wakes(&mut self) {
        let now = self.now();
        for node in &mut self.tasks {
            if let State::Woken { until: until @ OPEN, .. } = &mut node.state {
                *until = now;
            }
        }
    }

    fn waiting_for(&self, source: Source) -> Vec<Task> {
        let mut waiting =
            self.find(|task| matches!(self.tasks[task].state, State::Message(s) if s == source));
        waiting.sort_by_key(|&task| self.tasks[task].yielded);
        waiting
    }

    /// Wakes all that wait for `source`, in the order in which they began, and lists them.
    pub(super) fn wake(&mut self, source: Source) -> Vec<Task> {
        let waiting = self.waiting_for(source);
        for &task in &waiting {
            self.tasks[task].state = self.woken(None);
        }
        waiting
    }

    pub(super) fn wake_in_cleanup(&mut self, source: Source) {
        for task in self.waiting_for(source) {
            self.tasks[task].state = self.woken_in_cleanup();
        }
    }

    pub(super) fn wake_receiver(&mut self, name: usize) {
        let channel = &mut self.channels[name];
        if let Some(task) = channel.line.pop_front_if(|_| !channel.items.is_empty()) {
            channel.called.push(task);
            self.tasks[task].state = self.woken(Some(Source::Channel(name)));
        }
    }

    /// Says whether an item had woken this receiver, and forgets it.
    fn take_call(&mut self, task: Task, name: usize) -> bool {
        self.channels[name].called.extract_if(.., |other| *other == task).count() > 0
    }

    /// Takes an item, or gives the wait for one. A receiver that was called in vain keeps its place.
    pub(super) fn receive(&mut self, task: Task, name: usize) -> Result<u32, State<'static>> {
        let was_called = self.take_call(task, name);
        if self.is_paused(task) {
            self.wake_receiver(name);
            return Err(State::HeldRecv);
        }
        let is_older = |race: Task| self.tasks[race].yielded <= self.entered;
        let may_lose = !self.settling && self.outermost_race(task).is_some_and(is_older);
        let channel = &mut self.channels[name];
        if may_lose && !channel.items.is_empty() {
            return Err(State::GivingWay);
        }
        channel.items.pop_front().ok_or_else(|| {
            channel.line.insert(if was_called { 0 } else { channel.line.len() }, task);
            State::Message(Source::Channel(name))
        })
    }

    pub(super) fn leave_channel(&mut self, task: Task, name: usize) {
        self.channels[name].line.retain(|&other| other != task);
        if self.take_call(task, name) {
            self.wake_receiver(name);
        }
    }
}
