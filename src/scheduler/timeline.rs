//! A run of frames, with its clocks and timers, and how a behaviour reads those.
//!
//! There are two: the game's own, and the one that `skip_ahead` plays for its target. A node waits on the second
//! while it is `SKIPPING`, and a pass runs the nodes of just one of them.

use std::cell::{Cell, RefCell};
use std::panic::Location;

use super::{Config, Parts, Scheduler, Stage};
use crate::behaviour::{AnchorId, AnchorKey, CoroutineId, Ctx, PhaseId};
use crate::clock::{Clock, Clocks, Deadline, Graces, Timers};
use crate::collections::storage;
use crate::scope::Turns;
use crate::target::Aim;
use crate::tree::{Flags, Node};

pub(crate) struct Timeline {
    pub is_skip: bool,
    pub clocks: Clocks,
    pub(super) timers: Timers,
    pub graces: RefCell<Graces>,
    pub(super) turns: RefCell<Turns>,
    /// The number of its latest pass or `start_now`. A woken node compares this with the pass in which it last
    /// ran, so that it runs at most once in a pass.
    pub(super) pass: Cell<u32>,
    /// The phase of the pass that is running, if one is.
    pub(super) phase: Cell<Option<PhaseId>>,
    /// The order of the last wait that began before its latest pass did.
    pub(super) opened_at: Cell<u64>,
    /// A frame waiter whose order is higher than this is not due: for those that count frames, and fixed steps.
    pub(super) ticked_at: [Cell<u64>; 2],
    /// Only the game's timeline uses these two. The number counts the passes of both.
    pub(super) stage: Cell<Stage>,
    pub(super) latest_pass: Cell<u32>,
    /// Only the skip's timeline uses these two: the target of the skip that is under way, and the anchors that
    /// it names. Some of those may have been freed.
    pub target: Cell<Option<Aim>>,
    pub members: RefCell<Vec<AnchorKey>>,
}

impl Timeline {
    pub(super) fn new(config: &Config, is_skip: bool) -> Self {
        Self {
            is_skip,
            clocks: Clocks::new(config.fixed_step, config.longest_frame),
            timers: Timers::default(),
            graces: RefCell::default(),
            turns: RefCell::default(),
            pass: Cell::new(0),
            phase: Cell::new(None),
            opened_at: Cell::new(0),
            ticked_at: Default::default(),
            stage: Cell::default(),
            latest_pass: Cell::new(0),
            target: Cell::new(None),
            members: RefCell::default(),
        }
    }

    /// Makes this timeline stand where another does. No node may be on it.
    pub fn set_to(&self, other: &Self) {
        self.clocks.set_to(&other.clocks);
        Clock::ALL.into_iter().for_each(|clock| self.timers.jump(clock, &self.clocks));
        self.pass.set(other.pass.get());
        self.opened_at.set(other.opened_at.get());
    }
}

storage!(for Timeline: timers, graces, turns * 2, members * 0);

impl Parts {
    /// The game's own timeline.
    #[inline]
    pub fn game(&self) -> &Timeline {
        &self.timelines[0]
    }

    /// The timeline that `skip_ahead` plays.
    #[inline]
    pub fn skipped(&self) -> &Timeline {
        &self.timelines[1]
    }
}

impl<'t> Scheduler<'t> {
    #[inline]
    pub fn timeline_of(self, node: Node<'t>) -> &'t Timeline {
        &self.parts().timelines[usize::from(node.is(Flags::SKIPPING))]
    }

    /// The game's real time, as nodes note it when they come to a line.
    #[inline(always)]
    pub fn moment(self) -> f32 {
        self.game().clocks.moment()
    }

    /// Notes the line on which a node is about to wait, if that is a user's.
    #[inline(always)]
    pub fn note_line(self, node: Node<'t>, line: Option<&'static Location<'static>>) {
        if let Some(line) = line {
            node.wait_at(line, || self.moment());
        }
    }

    #[cfg(segue_own_clock)]
    pub fn begin_frame(self, dt: f64) {
        self.begin_frame_with(|clocks, scale| clocks.begin_frame(dt, scale));
    }

    /// `advance` moves the clocks, given the time scale.
    #[inline]
    pub fn begin_frame_with(self, advance: impl FnOnce(&Clocks, f64)) {
        #[cfg(feature = "save")]
        if self.is_resimulating() {
            self.follow_resimulation();
        }
        // This ends the holds that were dropped since the last frame, before the clocks move.
        let scale = self.time_scale();
        self.pass_on_stalled_claims();
        self.begin_frame_of_scripts();
        self.pass.resumes[1].set(self.pass.resumes[0].take());
        if self.is_profiling() {
            self.profile_frame();
        }
        self.phases.order.note_frame();
        advance(&self.game().clocks, scale);
        self.follow_clocks(self.game());
    }

    /// Does what is due once a timeline's clocks have moved on to a new frame.
    #[inline]
    pub fn follow_clocks(self, timeline: &Timeline) {
        Clock::ALL.into_iter().for_each(|clock| self.wind_back(timeline, clock));
        self.note_tick(timeline, false);
        self.end_graces(timeline);
    }

    /// Begins the next step that the game's frame is owed, if there is one.
    #[inline]
    pub fn next_fixed_step(self) -> bool {
        let has_begun = self.next_step_on(self.game());
        self.phases.order.note_step(has_begun);
        has_begun
    }

    #[inline]
    pub fn next_step_on(self, timeline: &Timeline) -> bool {
        let has_begun = timeline.clocks.next_fixed_step();
        if has_begun {
            self.note_tick(timeline, true);
            self.wind_back(timeline, Clock::Fixed);
        }
        has_begun
    }

    #[inline]
    fn wind_back(self, timeline: &Timeline, clock: Clock) {
        if let Some(shift) = timeline.clocks.wind_back(clock) {
            self.shift_deadlines(timeline, clock, shift);
        }
    }

    /// Has every deadline on a clock follow that clock back.
    #[cold]
    fn shift_deadlines(self, timeline: &Timeline, clock: Clock, shift: f64) {
        timeline.timers.jump(clock, &timeline.clocks);
        // The members of a skip may lie inside each other, so only the outermost are walked.
        let is_outermost = |node: &Node<'t>| node.parent().is_none_or(|it| !it.is(Flags::SKIPPING));
        let shift_tree = |root: Node<'t>| {
            root.walk(|node| {
                if node.is(Flags::SKIPPING) == timeline.is_skip && node.deadline().clock == clock {
                    self.shift_deadline(node, -shift);
                }
                true
            });
        };
        if timeline.is_skip {
            let members = timeline.members.borrow();
            let live = members.iter().filter(|&&key| self.targets.anchors.find_live(key).is_some());
            live.map(|key| self.node_of(key.id)).filter(is_outermost).for_each(shift_tree);
        } else {
            self.targets.roots().map(|root| self.node_of(root)).for_each(shift_tree);
        }
    }

    /// Has a node's deadline, if it has one, follow a clock whose reading has jumped by `shift`.
    pub(super) fn shift_deadline(self, node: Node<'t>, shift: f64) {
        let Deadline { clock, value } = node.deadline();
        if node.has_deadline() {
            if node.rate(clock) != 0.0 {
                node.move_deadline(Deadline { clock, value: value + shift });
            }
            self.touch(node);
            self.move_timer(node);
        }
    }

    /// Has a coroutine that has not run yet take part in the skip, if the target names it.
    #[cold]
    pub(super) fn join_skip(self, root: Node<'t>, id: AnchorId) {
        let mut is_named = false;
        self.targets
            .for_each_naming(id, |named| is_named |= self.skipped().target.get() == Some(named));
        if is_named {
            root.set(Flags::SKIPPING, true);
            let (anchors, mut members) =
                (&self.targets.anchors, self.skipped().members.borrow_mut());
            if members.len() == members.capacity() {
                members.retain(|&member| anchors.find(member).is_some());
                let kept = members.len();
                members.reserve(kept);
            }
            members.push(anchors.key_of(id));
        }
    }
}

impl Ctx {
    /// The game time that this pass stands for, times this coroutine's speed: the step's length in
    /// a fixed pass, else the frame's. Inside [`real_time`](crate::real_time), scale and speed do
    /// not count.
    #[doc(alias = "deltaTime")]
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn dt(self) -> f32 {
        Scheduler::current(|scheduler| {
            let node = scheduler.running();
            scheduler.pass.setting.get().dts[usize::from(node.is(Flags::REAL))]
                * node.speed() as f32
        })
    }

    /// This frame's real length, neither cut nor scaled.
    #[doc(alias = "unscaledDeltaTime")]
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn real_dt(self) -> f32 {
        Scheduler::current(|scheduler| {
            scheduler.timeline_of(scheduler.running()).clocks.time().real_dt()
        })
    }

    /// Game time so far. It is fixed time for a coroutine at home in a fixed phase, and real time
    /// inside [`real_time`](crate::real_time). Speed does not change it.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn time(self) -> f64 {
        Scheduler::current(|scheduler| {
            let time = scheduler.timeline_of(scheduler.running()).clocks.time();
            match scheduler.running().game_clock() {
                Clock::Real => time.real_time(),
                Clock::Fixed => time.fixed_time(),
                _ => time.time(),
            }
        })
    }

    /// This frame's number, from 1. For a coroutine at home in a fixed phase, it is the step's.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn frame(self) -> u64 {
        Scheduler::current(|scheduler| {
            let time = scheduler.timeline_of(scheduler.running()).clocks.time();
            if scheduler.running().is(Flags::FIXED) { time.steps() } else { time.frame() }
        })
    }

    /// The id that this coroutine was started with. Awaited children and arms share it.
    #[must_use]
    #[track_caller]
    pub fn id(self) -> CoroutineId {
        Scheduler::current(|scheduler| scheduler.id_of_node(scheduler.running()))
    }
}
