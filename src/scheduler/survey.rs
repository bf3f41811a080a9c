//! Describes live fibers, for inspection.

use std::fmt;
use std::panic::Location;

use super::Scheduler;
use super::alarms::Alarm;
use super::frames::Frame;
use super::groups::Key;
use super::names::behaviour_name;
use super::slot::{Flags, Slot, State};
use crate::behaviour::{CoroutineId, Phase, Reason, Tag};
use crate::table::NIL;
use crate::time::{Clock, FRAME};

/// What a coroutine waits for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Waiting {
    /// The pass that runs its queued start.
    Start,
    /// The next frame.
    NextFrame,
    /// This many more frames.
    Frames(u32),
    /// This many more seconds of its own game time, to within a millisecond.
    Seconds(f64),
    /// This many more real seconds, to within a millisecond.
    RealSeconds(f64),
    /// The next pass of this phase.
    Phase(Phase),
    /// The condition of a [`wait::until`](crate::wait::until) or a
    /// [`wait::while_`](crate::wait::while_).
    Condition,
    /// A [`Signal`](crate::Signal).
    Signal,
    /// A [`Latch`](crate::Latch).
    Latch,
    /// An item in a [`Channel`](crate::Channel).
    Channel,
    /// A [`job`](crate::job).
    Job,
    /// A [`future`](crate::future).
    Future,
    /// The end of this coroutine.
    Ended(CoroutineId),
    /// The removal of an entity.
    Despawned,
    /// The children listed below it.
    Children,
    /// Nothing but its turn.
    Turn,
    /// It is an arm that has finished, and its parent is not ready.
    Parent,
    /// To be stopped.
    Forever,
}

impl fmt::Display for Waiting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Frames(frames) => return write!(f, "{frames} more frames"),
            Self::Seconds(seconds) => return write!(f, "{seconds:.2} s more"),
            Self::RealSeconds(seconds) => return write!(f, "{seconds:.2} s more of real time"),
            Self::Phase(phase) => return write!(f, "for {phase}"),
            Self::Ended(id) => return write!(f, "for {id:?} to end"),
            Self::Start => "to start",
            Self::NextFrame => "for the next frame",
            Self::Condition => "for a condition",
            Self::Signal => "for a signal",
            Self::Latch => "for a latch",
            Self::Channel => "for a channel",
            Self::Job => "for a job",
            Self::Future => "for a future",
            Self::Despawned => "for a despawn",
            Self::Children => "for its children",
            Self::Turn => "for its turn",
            Self::Parent => "for its parent",
            Self::Forever => "forever",
        })
    }
}

fn time_left(left: f64, clock: Clock) -> Waiting {
    let left = left.max(0.0);
    match clock {
        Clock::Frames | Clock::Steps => Waiting::Frames((left / FRAME) as u32),
        Clock::Real => Waiting::RealSeconds(left),
        _ => Waiting::Seconds(left),
    }
}

/// One behaviour: a frame, with what its fiber knows.
pub(crate) struct Sighting {
    pub id: CoroutineId,
    pub depth: usize,
    pub name: &'static str,
    pub owner: u32,
    pub tags: Vec<Tag>,
    pub location: &'static Location<'static>,
    pub home: Phase,
    pub waiting: Waiting,
    /// The line of the condition or `despawned` that it waits for.
    pub waits_at: Option<&'static Location<'static>>,
    /// The owner whose removal it waits for, or `NIL`.
    pub watched: u32,
    pub paused: bool,
    pub speed: f64,
    /// The phase that must run for it to go on, if that is overdue for its first pass.
    pub never_run: Option<Phase>,
}

/// A behaviour on a fiber's stack. A frame with an alarm holds two: the `timeout` and its own.
struct Level<'a> {
    frame: Frame,
    name: &'static str,
    alarm: Option<&'a Alarm>,
}

impl Scheduler {
    /// The fiber's frames, from the top down.
    pub(super) fn frames(&self, slot: &Slot) -> impl Iterator<Item = Frame> {
        std::iter::successors(slot.block.map(|_| slot.top()), |&frame| self.link(frame)?.below())
    }

    /// The fiber's alarms, from the top down.
    pub(super) fn alarms_of(&self, slot: &Slot) -> impl Iterator<Item = &Alarm> {
        let innermost = self.details.get(slot.detail).map_or(NIL, |detail| detail.alarm);
        self.alarms.from(innermost).map(|(_, alarm)| alarm)
    }

    /// The fiber's behaviours, from the top down.
    fn levels(&self, slot: &Slot) -> Vec<Level<'_>> {
        let mut alarms = self.alarms_of(slot).peekable();
        let mut levels: Vec<Level<'_>> = Vec::new();
        let waits = |frame: &Frame| self.link(*frame).is_some_and(|link| link.is_wait);
        for frame in self.frames(slot).filter(|frame| !waits(frame)) {
            let alarm = alarms.next_if(|alarm| alarm.is_on(frame.block));
            let inner = alarm.and_then(|alarm| alarm.frame);
            let name = inner
                .map_or(self.frame_name(frame.site), |(_, inner)| behaviour_name((inner.name)()));
            // A `timeout` that awaits a copy of itself is listed once.
            let copy = levels.pop_if(|above| name == "timeout" && above.alarm.is_some());
            levels.push(Level { frame, name, alarm: copy.and_then(|copy| copy.alarm) });
            levels.extend(alarm.map(|_| Level { frame, name: "timeout", alarm }));
        }
        levels
    }

    /// Every live behaviour, each before its children.
    pub fn survey(&self, mut see: impl FnMut(Sighting)) {
        // A fiber, its depth, its levels that are still to be seen, and whether that is all of them.
        let mut stack: Vec<(u32, usize, Vec<Level<'_>>, bool)> = Vec::new();
        let open = |fiber: u32, depth| (fiber, depth, self.levels(&self.slots[fiber]), true);
        for root in 0..self.slots.end() {
            if self.slots.get(root).is_some_and(|slot| self.is_top_level(slot)) {
                stack.push(open(root, 0));
            }
            while let Some((fiber, depth, mut levels, is_first)) = stack.pop() {
                let Some(level) = levels.pop() else { continue };
                let is_top = levels.is_empty();
                see(self.sight(fiber, &level, depth, is_first, is_top));
                let is_starter = |starter| starter == level.frame.block && level.alarm.is_none();
                let start = stack.len();
                let mut child = self
                    .details
                    .get(self.slots[fiber].detail)
                    .map_or(NIL, |detail| detail.children);
                while let Some(detail) = self.details.get(child) {
                    let is_here = detail.starter.map_or(is_top, is_starter);
                    if is_here && !self.flags_of(child).has(Flags::STOPPED) {
                        stack.push(open(detail.fiber, depth + 1));
                    }
                    child = self.next_sibling(child);
                }
                stack.push((fiber, depth + 1, levels, false));
                stack[start..].reverse();
            }
        }
    }

    fn sight(
        &self,
        fiber: u32,
        &Level { frame, name, alarm }: &Level<'_>,
        depth: usize,
        is_first: bool,
        is_top: bool,
    ) -> Sighting {
        let slot = &self.slots[fiber];
        let detail = self.details.get(slot.detail);
        let keys = || {
            let groups = detail.into_iter().flat_map(|_| self.groups_of(slot.detail));
            groups.map(|group| self.groups.groups[group].key)
        };
        let tag = |key| if let Key::Tag(tag) = key { Some(tag) } else { None };
        let mut tags: Vec<Tag> = keys().filter_map(tag).filter(|_| is_first).collect();
        tags.reverse();
        let watched =
            keys().find_map(|key| if let Key::Despawned(owner) = key { Some(owner) } else { None });
        let ended =
            keys().find_map(|key| if let Key::Ended(fiber) = key { Some(fiber) } else { None });
        let waiting = match alarm.filter(|alarm| !alarm.has_rung) {
            Some(alarm) => time_left(self.until_alarm(alarm), slot.game_clock()),
            None if is_top => self.waiting(fiber, ended),
            None => Waiting::Children,
        };
        Sighting {
            id: self.id_of(fiber),
            depth,
            name: if is_first { self.name_of(fiber) } else { name },
            owner: slot.owner,
            tags,
            location: self.sites[frame.site].location,
            home: self.phases[usize::from(slot.home)].phase,
            waiting,
            waits_at: (is_top && slot.top() != frame).then(|| self.sites[slot.site].location),
            watched: watched.filter(|_| is_top).unwrap_or(NIL),
            paused: slot.flags.has(Flags::PAUSED),
            speed: detail.map_or(1.0, |detail| detail.speed),
            never_run: self.never_run(slot, waiting),
        }
    }

    fn waiting(&self, fiber: u32, ended: Option<u32>) -> Waiting {
        let slot = &self.slots[fiber];
        match slot.state {
            State::Queued | State::HeldStart => Waiting::Start,
            State::Listed | State::HeldFrame | State::HeldFrameDue => {
                let is_wait = self.link(slot.top()).is_some_and(|link| link.is_wait);
                if is_wait { Waiting::Condition } else { Waiting::NextFrame }
            }
            State::Timer => time_left(self.until_mark(fiber), slot.clock),
            State::Awaiting | State::HeldPhase | State::Listening => {
                Waiting::Phase(self.phases[slot.mark as usize].phase)
            }
            State::Blocked => [
                (Reason::Signal, Waiting::Signal),
                (Reason::Latch, Waiting::Latch),
                (Reason::Channel, Waiting::Channel),
                (Reason::Job, Waiting::Job),
                (Reason::Future, Waiting::Future),
                (Reason::Despawned, Waiting::Despawned),
                (
                    Reason::Ended,
                    ended.map_or(Waiting::Turn, |other| Waiting::Ended(self.id_of(other))),
                ),
            ]
            .into_iter()
            .find_map(|(reason, waiting)| slot.is_for(reason).then_some(waiting))
            .unwrap_or(Waiting::Turn),
            State::Joining | State::Settling => Waiting::Children,
            State::Finished => Waiting::Parent,
            State::Forever => Waiting::Forever,
            State::Running | State::Woken | State::Deferred | State::Unlaunched | State::Ready => {
                Waiting::Turn
            }
        }
    }

    fn never_run(&self, slot: &Slot, waiting: Waiting) -> Option<Phase> {
        let queues = match waiting {
            Waiting::Phase(_) => &self.phases[slot.mark as usize],
            Waiting::Start if !slot.flags.has(Flags::FIXED) => return None,
            Waiting::Children | Waiting::Parent | Waiting::Forever => return None,
            _ => &self.phases[usize::from(slot.home)],
        };
        // The frame under way may not have come to the phase, and short frames owe no fixed step.
        let time = &self.clocks.time;
        let before = time.time() - f64::from(time.dt());
        let had_chance =
            time.frame() > 1 && (!queues.phase.is_fixed() || before > 2.0 * self.config.fixed_step);
        (had_chance && !queues.has_run).then_some(queues.phase)
    }
}
