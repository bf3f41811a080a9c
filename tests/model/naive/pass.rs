//! One pass: its stages, and who is due in each.

use super::clock::{Stage, Timeline};
use super::order::Due;
use super::task::{Life, State};
use super::{Caller, Effect, Model, Post};
use crate::program::Phase;
use crate::trace::{Event, Task};

fn set_member(sorted: &mut Vec<Task>, task: Task, is_member: bool) {
    if sorted.is_empty() && !is_member {
        return;
    }
    match (sorted.binary_search(&task), is_member) {
        (Err(place), true) => sorted.insert(place, task),
        (Ok(place), false) => _ = sorted.remove(place),
        _ => {}
    }
}

impl Model<'_> {
    /// Runs a pass of the game's own.
    pub(super) fn pass(&mut self, phase: Phase) {
        let skips = std::mem::take(&mut self.skips.deferred);
        self.skips.are_due = !skips.is_empty();
        self.phases_run.push(phase);
        self.time.place.1 += 1;
        self.open_pass(phase);
        self.run_posts();
        self.run_starts(phase);
        for skip in skips {
            self.skip(skip.key, skip.seconds, Effect::StepInDeferredSkip);
            self.clean_up_all();
        }
        self.skips.are_due = false;
        self.run_later_stages(phase);
        self.time.phase = None;
    }

    pub(super) fn open_pass(&mut self, phase: Phase) {
        let began = self.now();
        let time = &mut self.time;
        (time.phase, time.stage, time.turn) = (Some(phase), Stage::Starts, 0);
        (time.pass_began, time.entered) = (began, began);
    }

    pub(super) fn run_starts(&mut self, phase: Phase) {
        self.stage(Self::start_precedes, |model, task| {
            let node = &model.tasks[task];
            matches!(node.state, State::Queued { at } if at <= model.time.pass_began)
                && (node.home == phase || !node.home.is_fixed())
                && !model.is_absent(node.owner)
        });
        self.time.starts_done = self.now();
        self.time.stage = Stage::Later;
    }

    pub(super) fn run_later_stages(&mut self, phase: Phase) {
        let Timeline { pass_began: began, starts_done, .. } = self.time;
        self.time.stage = Stage::Timers;
        self.stage(Self::timer_precedes, |model, task| {
            let node = &model.tasks[task];
            matches!(node.state, State::Timer)
                && (node.home == phase || model.ends_without_step(task))
                && node.timer.cut.is_none()
                && node.timer.is_due()
        });
        self.time.stage = Stage::Later;
        self.stage(Self::listener_precedes, |model, task| {
            let node = &model.tasks[task];
            matches!(node.state, State::Listening { phase: heard, .. } if heard == phase)
                && node.yielded < if node.progress == 0 { starts_done } else { began }
                && node.skipped_in != began
        });
        self.stage(
            |_, _, _| false,
            |model, task| {
                let node = &model.tasks[task];
                match node.state {
                    State::Frames { .. }
                        if node.tween.is_some() && model.ends_without_step(task) =>
                    {
                        true
                    }
                    State::Frames { left: 0 } | State::Predicate { frames_left: 0, .. } => {
                        node.home == phase
                    }
                    State::Timer => node.home == phase && node.timer.cut == Some(0),
                    State::Phase(awaited) => awaited == phase && node.yielded < began,
                    _ => false,
                }
            },
        );
        self.stage(Self::woken_precedes, |model, task| {
            let node = &model.tasks[task];
            match node.state {
                State::Woken { .. } => node.home == phase && node.ran_in != began,
                State::Unsettled | State::GivingWay => true,
                _ => false,
            }
        });
    }

    fn run_posts(&mut self) {
        let posts = std::mem::take(&mut self.posts);
        self.check_owners();
        self.clean_up_all();
        if posts.is_empty() {
            return;
        }
        for post in posts {
            match post {
                Post::Run(actions) => {
                    self.log(Event::Posted);
                    let _ = self.act_all(Caller::Post, actions);
                }
                Post::Start(launch, task) => {
                    self.enrol(launch, task);
                    if self.is_alive(task) {
                        self.tasks[task].state = State::Queued { at: self.time.pass_began };
                    }
                }
            }
        }
        self.check_owners();
        self.clean_up_all();
    }

    /// Runs tasks until none is due. The oracle picks among those that no other must precede.
    fn stage(
        &mut self,
        precedes: impl Fn(&Self, Task, Task) -> bool,
        is_due: impl Fn(&Self, Task) -> bool,
    ) {
        let mut due = Due::default();
        self.tasks.note_all_changed();
        loop {
            for task in self.tasks.take_changed() {
                let is_due = self.tasks[task].life == Life::Alive
                    && is_due(self, task)
                    && self.is_playing(task)
                    && !self.is_held(task);
                set_member(&mut due.all, task, is_due);
                set_member(&mut due.must_run, task, is_due && !self.may_have_missed_its_turn(task));
                set_member(&mut due.silent, task, is_due && self.may_step_silently(task));
            }
            let Some(task) = self.choose(&due, &precedes) else { return };
            self.time.settling = self.is_late(task);
            self.time.turn = match self.tasks[task].state {
                _ if self.time.settling => self.now(),
                State::Woken { at, .. } => at,
                _ => 0,
            };
            self.note_turn();
            self.take_turn(task);
            self.time.settling = false;
            self.clean_up_all();
        }
    }

    /// A paused race is still settled, and a paused receiver still passes its item on.
    fn is_held(&self, task: Task) -> bool {
        match self.tasks[task].state {
            State::Queued { .. } => self.is_set_paused(task),
            State::Unsettled => false,
            _ => self.is_paused(task) && !self.is_called(task),
        }
    }
}
