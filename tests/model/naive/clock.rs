//! Time: each task adds up what has passed for it, frame by frame.

use super::Model;
use super::task::{Life, State};
use super::timer::{Timer, tolerance};
use crate::program::{Phase, STEPS_BEFORE_SKIPS};
use crate::trace::{Event, Rounded, Task};

/// The frames in game time or in real time, or the fixed steps.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub count: u64,
    pub time: f64,
    pub dt: f64,
}

impl Clock {
    fn tick(&mut self, dt: f64) {
        *self = Self { count: self.count + 1, time: self.time + dt, dt };
    }
}

/// A point in a frame: the part of the frame, and how many passes of that part have begun.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Place(pub usize, pub usize);

impl Place {
    pub const PARTS: [&[Phase]; 3] = [&[Phase::Early], &Phase::EACH_STEP, &Phase::AFTER_STEPS];
    pub const START: Self = Self(0, 0);
    pub const STEP: Self = Self(1, 0);
    pub const AFTER_STEPS: Self = Self(2, 0);
    pub const END: Self = Self(3, 0);
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Stage {
    #[default]
    Starts,
    Timers,
    Later,
}

/// A run of frames, and how far it has come.
#[derive(Clone, Copy, Default)]
pub struct Timeline {
    pub frames: Clock,
    pub steps: Clock,
    pub real: Clock,
    /// The game time that no fixed step will cover in this frame.
    unstepped: f64,
    pub steps_owed: u32,
    /// Whether a time scale under 1 has left this frame with no fixed step.
    is_stalled: bool,
    pub place: Place,
    /// The phase of the pass under way.
    pub phase: Option<Phase>,
    pub stage: Stage,
    pub pass_began: u64,
    pub starts_done: u64,
    /// When the latest pass or `start_now` began.
    pub entered: u64,
    /// When the task that the pass is running was woken, or 0 in the stages before the woken.
    pub turn: u64,
    /// Whether the late point of the pass has come, when no earlier arm can win any more.
    pub settling: bool,
    /// Whether the running step is part of a call that starts a coroutine.
    pub starting: bool,
}

impl Model<'_> {
    pub(super) fn begin_game_frame(&mut self, real_dt: f64) {
        self.skips.are_allowed = self.time.steps.count >= STEPS_BEFORE_SKIPS;
        self.heed_dropped_holds();
        self.pass_over_stalled_receivers();
        self.phases_run.clear();
        let is_slowed = self.time_scale() < 1.0;
        self.begin_frame(real_dt.min(self.longest_frame) * self.time_scale(), real_dt);
        self.time.is_stalled = self.time.steps_owed == 0 && is_slowed;
        self.log(Event::Frame(self.time.frames.count));
    }

    pub(super) fn begin_frame(&mut self, dt: f64, real_dt: f64) {
        let time = &mut self.time;
        (time.place, time.is_stalled) = (Place::START, false);
        time.real.tick(real_dt);
        time.unstepped += dt;
        let rounding = tolerance(time.unstepped);
        time.steps_owed = 0;
        while time.unstepped + rounding >= self.fixed_step {
            time.unstepped -= self.fixed_step;
            time.steps_owed += 1;
        }
        if time.unstepped <= rounding {
            time.unstepped = 0.0;
        }
        self.advance(false, dt);
        self.spend_graces(dt);
    }

    pub(super) fn begin_step(&mut self) {
        self.time.place = Place::STEP;
        self.time.steps_owed -= 1;
        self.advance(true, self.fixed_step);
    }

    fn advance(&mut self, fixed: bool, dt: f64) {
        let clock = if fixed { &mut self.time.steps } else { &mut self.time.frames };
        clock.tick(dt);
        let moves = |task| self.keeps_time(task) && self.is_playing(task) && !self.is_paused(task);
        for task in self.find(moves) {
            let speed = self.speed(task);
            let node = &mut self.tasks[task];
            if node.timer.real && !fixed {
                node.timer.left -= self.time.real.dt;
            }
            if node.home.is_fixed() != fixed {
                continue;
            }
            if !node.timer.real {
                node.timer.left -= dt * speed;
            }
            node.timer.cut = node.timer.cut.map(|_| 0);
            if let State::Frames { left } | State::Predicate { frames_left: left, .. } =
                &mut node.state
            {
                *left = left.saturating_sub(1);
            }
        }
    }

    /// Whether a task's timer is on the real clock, and the time scale has left its fixed home without a pass in this frame.
    pub(super) fn has_no_step(&self, task: Task) -> bool {
        self.time.is_stalled && self.tasks[task].home.is_fixed() && self.tasks[task].timer.real
    }

    /// Whether a task's timer is on the real clock, and ends in this pass in place of a fixed step.
    pub(super) fn ends_without_step(&self, task: Task) -> bool {
        let node = &self.tasks[task];
        self.has_no_step(task)
            && self.time.phase == Some(Phase::Update)
            && node.timer.cut.is_none()
            && node.timer.is_due()
    }

    /// An arm that has ended still counts the time since its last deadline, for its parent.
    fn keeps_time(&self, task: Task) -> bool {
        let node = &self.tasks[task];
        let is_waiting =
            |parent| self.tasks[parent].life == Life::Alive && self.composer(parent).is_some();
        node.life == Life::Alive
            || node.life == Life::Returned && node.parent.is_some_and(is_waiting)
    }

    pub(super) fn read_clock(&self, task: Task) -> Event {
        let own = if self.is_playing(task) { &self.time } else { self.game_time() };
        let home = if self.tasks[task].home.is_fixed() { own.steps } else { own.frames };
        let (time, frame_dt, speed) = if self.is_in_real_time(task) {
            (own.real.time, self.time.real.dt, 1.0)
        } else {
            (home.time, self.time.frames.dt, self.speed(task))
        };
        let dt = speed
            * if self.time.phase.is_some_and(Phase::is_fixed) { self.fixed_step } else { frame_dt };
        Event::Clock { frame: home.count, time: Rounded(time), dt: Rounded(dt) }
    }

    /// How many seconds a task's timer counts in one second of its clock.
    pub(super) fn timer_rate(&self, task: Task, timer: &Timer) -> f64 {
        match timer.real {
            _ if self.is_paused(task) => 0.0,
            true => 1.0,
            false => self.speed(task),
        }
    }
}
